// The invariants of each type and function, and a picture of each function's clusters.

/** The best few guaranteed invariants, then the simplest inputs never tried. @param {any[]} invariants */
function handful(invariants) {
  return [...invariants.filter((it) => !it.never_tried).slice(0, 6), ...invariants.filter((it) => it.never_tried).slice(0, 2)];
}

/** @type {(at: string) => string} */
const lack = (at) => (at === "entry" ? "never tried: " : "never seen: ");

/** @param {string} key @param {any} it A function or a type. */
function invariantList(key, { invariants, no_invariant }) {
  const item = ({ at, text, support, never_tried, broken_by }) => [
    never_tried && html("span", { class: "dim" }, lack(at)),
    html("code", {}, never_tried ?? text), html("span", { class: "dim", title: "The traced calls behind it" }, ` (${support.toLocaleString("en")})`),
    broken_by && [html("span", { class: "dim" }, " as in "), html("code", {}, broken_by)],
  ];
  const best = handful(invariants);
  const rest = invariants.filter((invariant) => !best.includes(invariant));
  return html("div", {},
    no_invariant && dim(`No invariant: ${no_invariant}.`),
    bullets(best.map(item)),
    rest.length > 0 && fold(`${key} more`, `${rest.length} more`, "", () => bullets(rest.map(item))));
}

/** Parallel coordinates: an axis for each value, and a line for each of some calls. @param {any[]} axes @param {number[]} rows @param {string} tone */
function clusterPicture(axes, rows, tone) {
  const [WIDTH, GAP] = [300, 58];
  const x = (digit) => (parseInt(digit, 36) / 35) * WIDTH;
  const y = (axis) => 24 + axis * GAP;
  // Terms differ at their ends.
  const name = (term) => (term.length > 40 ? "…" + term.slice(-39) : term);
  const axis = ({ term, low, high }, index) => [
    svg("path", { d: `M0 ${y(index)}h${WIDTH}` }),
    svg("text", { x: WIDTH / 2, y: y(index) - 9, "text-anchor": "middle", class: "name" }, name(term), svg("title", {}, term)),
    svg("text", { x: 0, y: y(index) + 16 }, shorten(low, 18)),
    svg("text", { x: WIDTH, y: y(index) + 16, "text-anchor": "end" }, shorten(high, 18)),
  ];
  const call = (row) => {
    const points = axes.flatMap(({ places }, index) => (places[row] === "-" ? [] : [[x(places[row]), y(index)]]));
    return points.length > 0 && svg("g", { tone, opacity: 0.35 },
      svg("path", { d: "M" + points.join("L") }), points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 })));
  };
  const box = { viewBox: `-6 0 ${WIDTH + 12} ${y(axes.length - 1) + 22}`, width: WIDTH + 12 };
  return svg("svg", { ...box, role: "img", "aria-label": "The values of these calls", class: "cluster" }, rows.map(call), axes.map(axis));
}

/** A picture for each cluster, with what sets it apart and what holds under that condition. @param {any} it A function. */
function clusterCards({ calls, invariants, picture: { clusters, axes, conditions = [] } }) {
  // Clusters that no condition tells apart share a picture.
  const firstLike = (cluster) => (conditions[cluster] ? conditions.findIndex((it) => it?.text === conditions[cluster].text) : cluster);
  const groups = [...Map.groupBy([...clusters].keys(), (row) => firstLike(parseInt(clusters[row], 36)))].sort(([a], [b]) => a - b);
  const card = ([cluster, rows]) => {
    const [condition, tone] = [conditions[cluster], TONES[cluster % TONES.length]];
    const start = `${condition?.text} => `;
    const own = invariants.filter(({ text, never_tried }) => !never_tried && text.startsWith(start));
    const heading = condition ? [condition.is_exact ? "where " : "mostly where ", html("code", {}, condition.text)] : "no simple condition fits";
    return html("div", { class: "card" },
      groups.length > 1 && html("p", {}, tag(tone, `${rows.length} of ${clusters.length}`), heading),
      clusterPicture(axes, rows, tone),
      bullets(own.map(({ text }) => html("code", {}, text.slice(start.length)))),
      groups.length > 1 && own.length === 0 && dim("No invariant came of it."));
  };
  return [
    html("div", { class: "columns clusters" }, groups.map(card)),
    dim("Each axis is one traced value, in rank order from the least to the greatest. ",
      `A line joins the values of one call. The pictures show ${clusters.length} different calls, out of ${calls.toLocaleString("en")} that the tests made. `,
      "The number after an invariant counts the traced calls that it applies to.", groups.length === 1 && " Splitting the calls gave no further invariant."),
  ];
}

/** @param {any} it @param {boolean} open */
function functionCard(it, open) {
  const [own, guaranteed] = [mutantsByFunction.get(`${it.file} ${it.name}`) ?? [], it.invariants.filter((each) => !each.never_tried).length];
  const missed = own.filter(isMissed);
  const title = [
    html("b", {}, it.name), html("span", { class: "dim" }, ` ${it.calls ? counted(it.calls, "call") : "no traced call"} `),
    guaranteed > 0 && tag("statistical", counted(guaranteed, "invariant")), it.clusters > 1 && tag("link", `${it.clusters} clusters`),
    missed.length > 0 && tag("survived", `${missed.length} missed`),
  ];
  const body = () => [
    invariantList(`${it.file}:${it.line}`, it),
    it.picture && clusterCards(it),
    it.stepped_down && dim("It ", prose(it.stepped_down), "."),
    missed.length > 0 && paged(missed, (mutant) => mutantCard(mutant)),
    dim(sourceLink(it.file, it.line)),
  ];
  return fold(`${it.file}:${it.line}`, title, `${it.file}:${it.line}`, body, open);
}

/** @param {any} law */
function lawItem({ text, support, broken_by }) {
  const count = html("span", { class: "dim" }, ` (${support.toLocaleString("en")})`);
  return broken_by ? [tag("survived", "Likely bug"), prose(text), count, ", but this fails: ", html("code", {}, broken_by)] : [prose(text), count];
}

/** @param {string} [file] @param {string} [line] */
function functionsView(file, line) {
  const texts = (it) => [it.name, it.file, ...it.invariants.map((invariant) => invariant.text)];
  const worth = (it) => it.invariants.filter((each) => !each.never_tried).length * 2 + Math.sign(it.calls);
  const isChosen = exactly();
  const chosen = functions.filter((it) => it.file === file && it.line === Number(line));
  if (chosen.length) return [chosen.map((it) => functionCard(it, true)), html("a", { href: route("functions") }, "All functions")];
  const typeCard = (it, index) => fold(it.name, html("b", {}, it.name), "before and after each public method", () => invariantList(it.name, it), index === 0);
  const laws = searched(report.laws ?? [], (law) => [law.text]);
  const shownTypes = searched(types, texts).filter((it) => it.invariants.some((each) => !each.never_tried));
  return [
    activeFilters(),
    dim("What always held while the tests ran, with the number of traced calls behind it. It is evidence, not proof."),
    shownTypes.length > 0 && [html("h2", {}, "Types"), paged(shownTypes, typeCard)],
    laws.length > 0 && [html("h2", {}, "Laws"), bullets(laws.map(lawItem))],
    html("h2", {}, "Functions"),
    paged(searched(functions.filter((it) => isChosen({ file: it.file, function: it.name })), texts).toSorted((a, b) => worth(b) - worth(a)), (it, index) => functionCard(it, index === 0)),
  ];
}
