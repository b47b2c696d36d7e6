// Each type's call order, as an arc diagram, which stays readable however many methods there are.

/** Methods run down the middle. An arc on the right leads down, and one on the left leads back. @param {any} protocol */
function protocolDiagram({ start, end, transitions, counts }) {
  const [START, END, GAP, HALF] = ["(start)", "(end)", 38, 85];
  const edges = [
    ...start.map((to) => [START, to, counts.methods[to].first]),
    ...transitions.map(([from, to]) => [from, to, counts.methods[from].next[to]]),
    ...end.map((from) => [from, END, counts.methods[from].last]),
  ];
  const leaving = Map.groupBy(edges.toSorted((a, b) => b[2] - a[2]), ([from]) => from);
  const reached = new Set([START]);
  for (const method of reached) for (const [, to] of leaving.get(method) ?? []) if (to !== END) reached.add(to);
  const order = [...reached, END];
  const y = (method) => 18 + order.indexOf(method) * GAP;
  const bulge = (span) => 26 + Math.sqrt(span) * 9;
  const arcs = edges.map(([from, to, count]) => {
    const [span, side] = [y(to) - y(from), y(to) > y(from) ? 1 : -1];
    const [x, out] = [side * HALF, side * (HALF + bulge(Math.abs(span)))];
    const d = span === GAP ? `M0 ${y(from) + 11}V${y(to) - 12}` : `M${x} ${y(from) + 6}C${out} ${y(from) + 6} ${out} ${y(to) - 6} ${x} ${y(to) - 6}`;
    return svg("path", { d, style: `stroke-width: ${1 + Math.log10(count) / 2}`, tone: side > 0 ? "link" : "unreached", "marker-end": "url(#head)" },
      svg("title", {}, `${from} → ${to}: ${counted(count, "time")}`));
  });
  const stress = (method) => () => arcs.forEach((arc, index) => arc.classList.toggle("faded", method !== null && edges[index][0] !== method));
  const node = (method) =>
    svg("g", { tabindex: 0, mouseenter: stress(method), focus: stress(method), mouseleave: stress(null), blur: stress(null) },
      svg("rect", { x: -HALF, y: y(method) - 11, width: 2 * HALF, height: 22, rx: method === START || method === END ? 11 : 4 }),
      svg("text", { y: y(method) + 4, "text-anchor": "middle", class: "name" }, shorten(method, 22), svg("title", {}, method)));
  const reach = HALF + bulge(y(END)) * 0.8;
  return svg("svg", { viewBox: `${-reach} 0 ${2 * reach} ${y(END) + 18}`, width: 2 * reach, role: "img", "aria-label": "The order of calls" },
    svg("marker", { id: "head", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0 0L8 4L0 8z" })),
    arcs, order.map(node));
}

function protocolsView() {
  const card = (protocol, index) => {
    const own = rules.filter((rule) => rule.type === protocol.type);
    const rule = (it) => [it.words && [prose(it.words), html("br")], html("code", { class: "dim" }, it.text)];
    const misuse = (it) => prose(`${it.text}, for ${counted(it.objects, "object")}; in test \`${it.test}\`: ${it.calls.join(", ")}`);
    const body = () => html("div", { class: "columns" }, html("div", {}, protocolDiagram(protocol)), html("div", {},
      own.length > 0 && [html("h3", {}, "Rules"), bullets(own.slice(0, 12).map(rule))],
      protocol.misuses.length > 0 && [html("h3", {}, "Rare, and so possibly misuse"), bullets(protocol.misuses.slice(0, 12).map(misuse))]));
    return fold(html("b", {}, protocol.type), counted(protocol.counts.histories, "object"), body, index === 0);
  };
  return [
    dim("The order in which the tests call each type's methods. Point at a method to see what may follow it."),
    paged(searched(protocols, (it) => [it.type, ...Object.keys(it.counts.methods)]), card),
  ];
}
