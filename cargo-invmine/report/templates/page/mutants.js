// Mutants one at a time, and grouped into findings.

/** @param {string} kind @param {string} gutter @param {Child} content */
const codeLine = (kind, gutter, content) => html("div", { class: kind }, html("span", { class: "dim" }, gutter), content);
/** @type {(line: number | "…", sign?: string) => string} */
const gutter = (line, sign = " ") => `${String(line).padStart(4)} ${sign} `;

/** Some lines of a file, of which those in `marked` stand out. @param {string} file @param {number[]} shown @param {number[]} marked */
function excerpt(file, [first, last], marked = [0, 0]) {
  const from = Math.max(first, 1);
  const line = (text, at) => codeLine(at >= marked[0] && at <= marked[1] ? "removed" : "", gutter(at), highlight(text));
  return (lines.get(file) ?? []).slice(from - 1, Math.min(last, from + 15)).map((text, index) => line(text, from + index));
}

/** @param {any} mutant */
function diff({ file, line, column, end_line, end_column, from, to }) {
  const source = lines.get(file);
  const before = source ? [...source[line - 1]].slice(0, column - 1).join("") : "";
  const after = source ? [...source[end_line - 1]].slice(end_column - 1).join("") : "";
  const side = (kind, sign, text) => {
    const parts = text.split(/\r?\n/);
    const row = (part, index) => codeLine(kind, gutter(line + index, sign), [
      index === 0 && before, html("mark", {}, part), index === parts.length - 1 && after,
    ]);
    const rows = parts.map(row);
    return rows.length > 12 ? [rows.slice(0, 8), codeLine(kind, gutter("…", sign), ""), rows.at(-1)] : rows;
  };
  const added = (before + to + after).trim() && side("added", "+", to);
  return html("pre", {}, excerpt(file, [line - 2, line - 1]), side("removed", "-", from), added, excerpt(file, [end_line + 1, end_line + 2]));
}

/** @type {(kind: string, sign: string, code: string) => Child} */
const codeLines = (kind, sign, code) => code.trimEnd().split("\n").map((text) => codeLine(kind, sign, highlight(text)));

/** A call, and what it gives without and with a change. @param {{call: string, before: string, after: string}} witness */
function witnessView({ call, before, after }, [without, having] = ["before ", "after  "]) {
  return [
    html("p", {}, "This call shows it:"),
    html("pre", {}, codeLines("", "", call), codeLines("removed", without, before), codeLines("added", having, after)),
  ];
}

/** To all the mutants of a mutant's function. @type {(mutant: any) => string} */
const functionRoute = ({ file, function: name }) => `${route("mutants")}?${new URLSearchParams({ file, function: name })}`;

/** @param {any} panic */
function panicCard({ function: name, message, file, line, test }) {
  const body = () => [
    file && html("pre", {}, excerpt(file, [line - 2, line + 2], [line, line])),
    html("p", {}, prose("This test fails. If that is meant, say so under `# Panics`.")),
    copyable(test),
  ];
  return fold(`panic ${name} ${line}`, [tag("survived", "Possible bug"), html("b", {}, name), `: ${message}`], file ? `${file}:${line}` : "", body);
}

/** @param {any} suggestion @param {string} id */
function fixView({ file, function: name, code, snippet = code }, id) {
  const how = code.includes("#[test]") ? `Paste it among the tests of ${file} (at its end, if it has none)` : `Paste it over \`${name}\` in ${file}`;
  const command = `cargo invmine suggest --apply ${id.slice(0, 8)}`;
  return [html("p", {}, prose(`This was verified to catch it. ${how}.`)), copyable(snippet), dim("Or have it written:"), copyable(command)];
}

/** @param {any} mutant @param {Child} code @param {string} [help] */
function mutantBody(mutant, code = diff(mutant), help = mutant.help) {
  const suggestion = suggestionFor.get(mutant.id);
  return [
    code,
    isCaught(mutant) && mutant.test && html("p", {}, "Caught by ", html("code", {}, mutant.test), "."),
    mutant.witness ? witnessView(mutant.witness, ["your code  ", "the mutant "]) : bullets((mutant.notes ?? []).map(prose)),
    mutant.generated_calls > 0 && dim(`${mutant.generated_calls} generated calls ran it, and none showed a difference.`),
    mutant.harmless ? dim("Harmless: ", prose(mutant.harmless), ".") : help && !suggestion && html("p", { class: "help" }, html("b", {}, "To do: "), prose(help)),
    suggestion && fixView(suggestion, mutant.id),
    dim(sourceLink(mutant.file, mutant.line), " in ", html("a", { href: functionRoute(mutant) }, mutant.function), ` · ${mutant.operator} · ${mutant.id.slice(0, 8)}`),
  ];
}

/** @param {any} mutant @param {boolean} [open] */
function mutantCard(mutant, open) {
  const replaced = mutant.operator !== "BODY" && [html("code", {}, oneLine(mutant.from)), " "];
  const title = [tag(mutant.outcome, mutant.outcome), mutant.known && tag("dim", "known"), mutant.harmless && tag("dim", "harmless"), mutant.is_out_of_date && tag("dim", "out of date"), replaced, prose(mutant.label)];
  return fold(mutant.id.slice(0, 8), title, `${mutant.file}:${mutant.line}`, () => mutantBody(mutant), open);
}

/** @param {any} finding @param {boolean} [open] */
function findingCard(finding, open) {
  const [lead, ...others] = finding.mutants;
  const [[name, tone], region] = [DIAGNOSES.get(finding.diagnosis), lead.region];
  const title = [
    tag(tone, name), finding.known && tag("dim", "known"), prose(finding.title),
    others.length > 0 && html("span", { class: "dim" }, ` · ${others.length + 1} mutants`),
  ];
  const body = () => {
    const rest = region ? finding.mutants : others;
    const code = region && html("pre", {}, excerpt(lead.file, [Math.min(region.line, region.lines[0]), region.lines[1]], region.lines));
    const recheck = [dim("Once you have added a test:"), copyable(`cargo invmine run ${finding.id.slice(0, 8)}`)];
    return [mutantBody(lead, code, finding.help), recheck, rest.length > 0 && [dim(region ? "Its mutants:" : "Likewise:"), paged(rest, (mutant) => mutantCard(mutant))]];
  };
  return fold(`finding-${finding.id.slice(0, 8)}`, title, `${lead.file}:${region?.line ?? lead.line}`, body, open);
}

/** What a mutant is, and not what is said of it, which names other functions. @type {(mutant: any) => string[]} */
const mutantTexts = (it) => [it.id, `${it.file}:${it.line}`, it.function, it.operator, it.outcome, it.label, it.operator === "BODY" ? "" : it.from];

/** @param {string} [kind] */
function findingsView(kind) {
  const isChosen = exactly();
  const found = searched(findings.filter((finding) => finding.mutants.some(isChosen)), (finding) => [finding.title, ...finding.mutants.flatMap(mutantTexts)]);
  const byKind = Map.groupBy(found, (finding) => finding.diagnosis);
  /** @type {[string, string, number][]} */
  const kinds = [...DIAGNOSES].map(([key, [name]]) => [key, name, byKind.get(key)?.length ?? 0]);
  return [
    filters("findings", kind, [["", "All", found.length], ...kinds]),
    dim(prose(DIAGNOSES.get(kind)?.[2] ?? "A finding is the missed mutants that have one cause. Those come first where a caller would suffer most, and one test would catch most.")),
    !kind && searched(panics.filter(isChosen), (panic) => [panic.function, panic.message]).map(panicCard),
    paged(kind ? byKind.get(kind) ?? [] : found, (finding, index) => findingCard(finding, index === 0)),
  ];
}

/** @param {string} [kind] An outcome, or `harmless`. */
function mutantsView(kind) {
  const found = searched(mutants.filter(exactly()), mutantTexts);
  const ofKind = (wanted) => found.filter((mutant) => !wanted || (wanted === "harmless" ? mutant.harmless : mutant.outcome === wanted));
  return [
    filters("mutants", kind, ["", ...OUTCOMES, "harmless"].map((name) => [name, name || "All", ofKind(name).length])),
    paged(ofKind(kind), (mutant) => mutantCard(mutant, found.length === 1)),
  ];
}
