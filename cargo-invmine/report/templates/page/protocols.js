// Each type's call order: as an arc diagram, or as a list where there are too many arcs to follow.

const [START, END] = ["(start)", "(end)"];
const MOST_ARCS = 30;

/** @typedef {{ from: string, to: string, count: number, isUsual: boolean }} Edge */

/** All that was seen, the most frequent first. The model keeps only the usual. @param {any} protocol @returns {Edge[]} */
function edgesOf({ start, end, transitions, counts }) {
  const usual = new Set([...start.map((to) => [START, to]), ...transitions, ...end.map((from) => [from, END])].map(String));
  const steps = ([method, { first, last, next }]) =>
    [[START, method, first], [method, END, last], ...Object.entries(next).map(([to, count]) => [method, to, count])];
  const all = Object.entries(counts.methods).flatMap(steps).filter(([, , count]) => count > 0);
  const leaving = Map.groupBy(all, ([from]) => from);
  const isCommonest = (from, count) => leaving.get(from).every(([, , other]) => other <= count);
  return all
    .map(([from, to, count]) => ({ from, to, count, isUsual: usual.has(String([from, to])) || isCommonest(from, count) }))
    .sort((a, b) => b.count - a.count);
}

/** In the order in which they can first be called. @param {Edge[]} edges */
function methodsOf(edges) {
  const [leaving, reached] = [Map.groupBy(edges, (edge) => edge.from), new Set([START])];
  for (const method of reached) for (const { to } of leaving.get(method) ?? []) if (to !== END) reached.add(to);
  return [...reached];
}

/** Methods run down the middle. An arc on the right leads down, and one on the left leads back. @param {Edge[]} edges */
function protocolDiagram(edges) {
  const [GAP, HALF, order] = [38, 85, [...methodsOf(edges), END]];
  const y = (method) => 18 + order.indexOf(method) * GAP;
  const bulge = (span) => 26 + Math.sqrt(span) * 9;
  const arcs = edges.map(({ from, to, count, isUsual }) => {
    const [span, side] = [y(to) - y(from), y(to) > y(from) ? 1 : -1];
    const [x, out] = [side * HALF, side * (HALF + bulge(Math.abs(span)))];
    const d = span === GAP ? `M0 ${y(from) + 11}V${y(to) - 12}` : `M${x} ${y(from) + 6}C${out} ${y(from) + 6} ${out} ${y(to) - 6} ${x} ${y(to) - 6}`;
    const look = { style: `stroke-width: ${1 + Math.log10(count) / 2}`, tone: isUsual ? "link" : "unreached", "stroke-dasharray": !isUsual && "4 3" };
    return svg("path", { d, ...look, "marker-end": "url(#head)" }, svg("title", {}, `${from} → ${to}: ${counted(count, "time")}`));
  });
  const stress = (method) => () => arcs.forEach((arc, index) => arc.classList.toggle("faded", method !== null && edges[index].from !== method));
  const node = (method) =>
    svg("g", { tabindex: 0, mouseenter: stress(method), focus: stress(method), mouseleave: stress(null), blur: stress(null) },
      svg("rect", { x: -HALF, y: y(method) - 11, width: 2 * HALF, height: 22, rx: method === START || method === END ? 11 : 4 }),
      svg("text", { y: y(method) + 4, "text-anchor": "middle", class: "name" }, shorten(method, 22), svg("title", {}, method)));
  const reach = HALF + bulge(y(END)) * 0.8;
  return [
    svg("svg", { viewBox: `${-reach} 0 ${2 * reach} ${y(END) + 18}`, width: 2 * reach, role: "img", "aria-label": "The order of calls" },
      svg("marker", { id: "head", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0 0L8 4L0 8z" })),
      arcs, order.map(node)),
    dim(tag("link", "usual"), tag("unreached", "seldom (dashed)"),
      "An arrow leads from a call to the next one on the same object. It is thicker the more often that happened. Point at a method to see only its arrows."),
  ];
}

/** @param {Edge[]} edges */
function protocolList(edges) {
  const leaving = Map.groupBy(edges, (edge) => edge.from);
  const next = ({ to, count, isUsual }) => [tag(isUsual ? "link" : "unreached", `${to} ${isUsual ? "" : "· seldom "}×${count.toLocaleString("en")}`), " "];
  return [
    dim(tag("link", "usual"), tag("unreached", "seldom"), "After each method: the calls that came next on the same object, and how often."),
    html("dl", { class: "sequels" }, methodsOf(edges).map((method) => [html("dt", {}, html("code", {}, method)), html("dd", {}, leaving.get(method).map(next))])),
  ];
}

/** The first dozen, and the rest in a card. @param {string} key @param {string} heading @param {Child[]} items */
function dozen(key, heading, items) {
  const rest = items.slice(12);
  return items.length > 0 && [html("h3", {}, heading), bullets(items.slice(0, 12)), rest.length > 0 && fold(key, `${rest.length} more`, "", () => bullets(rest))];
}

/** @param {any} protocol @param {number} index */
function protocolCard(protocol, index) {
  const [edges, objects] = [edgesOf(protocol), counted(protocol.counts.histories, "object")];
  const own = rules.filter((rule) => rule.type === protocol.type);
  const rule = (it) => (it.words ? html("span", { title: it.text }, prose(it.words)) : html("code", {}, it.text));
  const departures = (isCommon) => protocol.misuses.filter((it) => Boolean(it.is_common) === isCommon)
    .map((it) => prose(`${it.text}, for ${it.objects} of ${objects}; in test \`${it.test}\`: ${it.calls.join(", ")}`));
  const body = () => html("div", { class: "columns" },
    html("div", {}, edges.length > MOST_ARCS ? protocolList(edges) : protocolDiagram(edges)),
    html("div", {},
      dozen(`${protocol.type} rules`, "Rules", own.map(rule)),
      own.length > 0 && dim(prose("Rules pass over the methods that take `&self`, so such a call may stand between two that a rule joins.")),
      dozen(`${protocol.type} rare`, "Rare, and so possibly misuse", departures(false)),
      dozen(`${protocol.type} common`, "A small share of the calls, but in many objects", departures(true))));
  return fold(protocol.type, html("b", {}, protocol.type), objects, body, index === 0);
}

function protocolsView() {
  return [
    dim("The order in which the tests call each type's methods."),
    paged(searched(protocols, (it) => [it.type, ...Object.keys(it.counts.methods)]), protocolCard),
  ];
}
