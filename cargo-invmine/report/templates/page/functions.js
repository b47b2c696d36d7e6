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

/** Parallel coordinates: an axis for each value, and a line for each call, in its cluster's colour. @param {any} picture */
function clusterPicture({ clusters, axes, conditions = [] }) {
  const [LEFT, WIDTH, GAP] = [175, 330, 44];
  const x = (digit) => LEFT + (parseInt(digit, 36) / 35) * WIDTH;
  const y = (axis) => 22 + axis * GAP;
  const axis = ({ term, low, high }, index) => [
    svg("path", { d: `M${LEFT} ${y(index)}h${WIDTH}` }),
    svg("text", { x: LEFT - 10, y: y(index) + 4, "text-anchor": "end", class: "name" }, shorten(term, 22), svg("title", {}, term)),
    svg("text", { x: LEFT, y: y(index) - 7 }, shorten(low, 22)),
    svg("text", { x: LEFT + WIDTH, y: y(index) - 7, "text-anchor": "end" }, shorten(high, 22)),
  ];
  const call = (cluster, row) => {
    const points = axes.flatMap(({ places }, index) => (places[row] === "-" ? [] : [[x(places[row]), y(index)]]));
    return points.length > 0 && svg("g", { tone: TONES[cluster], opacity: 0.35 },
      svg("path", { d: "M" + points.join("L") }), points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 })));
  };
  const name = (condition) => (condition ? [!condition.is_exact && "mostly ", html("code", {}, condition.text)] : "no simple condition fits");
  const groups = [...Map.groupBy(clusters, Number)].sort();
  return html("div", {},
    svg("svg", { viewBox: `0 0 ${LEFT + WIDTH + 10} ${y(axes.length - 1) + 12}`, width: LEFT + WIDTH + 10, role: "img", "aria-label": "Calls by cluster" }, [...clusters].map(call), axes.map(axis)),
    groups.length > 1 && groups.map(([cluster, calls]) => html("div", {}, tag(TONES[cluster], counted(calls.length, "call")), name(conditions[cluster]))),
    dim(`Each axis is one traced value, in rank order from the least on the left to the greatest on the right. `,
      `A line joins the values of one of ${counted(clusters.length, "different call")}`, groups.length > 1 ? ", in its cluster's colour." : ". Splitting them gave no further invariant."));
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
    html("div", { class: "columns" }, invariantList(`${it.file}:${it.line}`, it), it.picture && clusterPicture(it.picture)),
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
    dim("What always held while the tests ran, with the number of traced calls behind it. It is evidence, not proof."),
    shownTypes.length > 0 && [html("h2", {}, "Types"), paged(shownTypes, typeCard)],
    laws.length > 0 && [html("h2", {}, "Laws"), bullets(laws.map(lawItem))],
    html("h2", {}, "Functions"),
    paged(searched(functions.filter((it) => isChosen({ file: it.file, function: it.name })), texts).toSorted((a, b) => worth(b) - worth(a)), (it, index) => functionCard(it, index === 0)),
  ];
}
