// What clustering does for this project, by the number of clusters.

const STUDY_COLUMNS = [
  ["k", "the number of clusters that each function's calls are split into."],
  ["Detected", "the share of mutants that break more invariants than any correct run."],
  ["Added", "the invariants that clustering adds to those of k = 1."],
  ["False positives", "how many invariants another correct run breaks, on average."],
  ["Implications", "the rules of the form “if this, then that” that tell a cluster from the rest."],
  ["Quality", "added invariants for each false positive; ∞ if there is none."],
];

/** @param {string} title @param {string} key @param {any[][]} series @param {any} own invmine's row */
function studyChart(title, key, series, own) {
  const [WIDTH, HEIGHT, LEFT] = [480, 200, 44];
  const ks = series[0].map((row) => row.k);
  const highest = Math.max(1, own[key], ...series.flat().map((row) => row[key]));
  const unit = 10 ** Math.floor(Math.log10(highest));
  const top = Math.ceil(highest / unit) * unit;
  const x = (k) => LEFT + ((k - 1) / Math.max(1, Math.max(...ks) - 1)) * WIDTH;
  const y = (value) => 10 + HEIGHT * (1 - value / top);
  const level = (value) => [svg("path", { d: `M${LEFT} ${y(value)}h${WIDTH}` }), svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, value)];
  const line = (rows, index) => svg("g", { tone: TONES[index] },
    svg("path", { d: "M" + rows.map((row) => [x(row.k), y(row[key])]).join("L") }),
    rows.map((row) => svg("circle", { cx: x(row.k), cy: y(row[key]), r: 3 }, svg("title", {}, row[key].toFixed(1)))));
  return html("div", { class: "card" }, html("h3", {}, title),
    svg("svg", { viewBox: `0 0 ${LEFT + WIDTH + 20} ${HEIGHT + 34}`, role: "img", "aria-label": title },
      [0, top / 2, top].map(level), ks.map((k) => svg("text", { x: x(k), y: HEIGHT + 28, "text-anchor": "middle" }, `k=${k}`)),
      series.map(line), svg("path", { d: `M${LEFT} ${y(own[key])}h${WIDTH}`, tone: "statistical", "stroke-dasharray": "6 4" })));
}

function studyView() {
  const { rows, runs, mutants: tried, unchanged_runs, false_kills } = report.study;
  const name = (row) => (row.distance === "-" || row.k === null ? row.algorithm : `${row.algorithm}, ${row.distance}`);
  const [series, own] = [[...Map.groupBy(rows.filter((row) => row.k !== null), name).values()], rows.find((row) => row.k === null)];
  const cells = (row) => [name(row), row.k ?? "auto", `${row.detected.toFixed(1)}%`, row.invariants_added, row.false_positives.toFixed(1), row.implications, row.quality?.toFixed(2) ?? "∞"];
  return [
    dim(`From ${counted(runs, "run")} of the correct program and ${counted(tried, "mutant")}. Of ${counted(unchanged_runs, "further run")} with no change, invmine calls ${false_kills} a statistical kill.`),
    html("p", {}, series.map(([row], index) => tag(TONES[index], name(row))), tag("statistical", "invmine's default (dashed)")),
    html("div", { class: "columns" }, studyChart("Mutants detected, in percent", "detected", series, own), studyChart("False positives in a correct run", "false_positives", series, own)),
    table(["Algorithm", "k", "Detected", "Added", "False positives", "Implications", "Quality"], rows.map(cells)),
    bullets(STUDY_COLUMNS.map(([column, meaning]) => [html("b", {}, column), ": ", meaning])),
  ];
}
