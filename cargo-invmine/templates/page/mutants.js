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
function witnessView({ call, before, after }) {
  return [
    html("p", {}, "This call shows it:"),
    html("pre", {}, codeLines("", "  ", call), codeLines("removed", "- ", before), codeLines("added", "+ ", after)),
  ];
}

/** @param {any} panic */
function panicCard({ function: name, message, file, line, test }) {
  const body = () => [
    file && html("pre", {}, excerpt(file, [line - 2, line + 2], [line, line])),
    html("p", {}, prose("This test fails. If that is meant, say so under `# Panics`.")),
    html("pre", {}, codeLines("", "  ", test)),
  ];
  return fold([tag("survived", "Possible bug"), html("b", {}, name), `: ${message}`], file ? `${file}:${line}` : "", body);
}

/** @param {any} mutant @param {Child} code */
function mutantBody(mutant, code = diff(mutant)) {
  const suggestion = suggestionFor.get(mutant.id);
  return [
    code,
    isCaught(mutant) && mutant.test && html("p", {}, "Caught by ", html("code", {}, mutant.test), "."),
    mutant.witness ? witnessView(mutant.witness) : bullets((mutant.notes ?? []).map(prose)),
    mutant.generated_calls > 0 && dim(`${mutant.generated_calls} generated calls ran it, and none showed a difference.`),
    mutant.help && html("p", { class: "help" }, html("b", {}, "To do: "), prose(mutant.help)),
    suggestion && [
      html("p", {}, prose(`This was verified to catch it. \`cargo invmine suggest --apply ${mutant.id.slice(0, 8)}\` adds it to ${suggestion.file}.`)),
      html("pre", {}, codeLines("added", "+ ", suggestion.code)),
    ],
    dim(sourceLink(mutant.file, mutant.line), " in ", html("code", {}, mutant.function), ` · ${mutant.operator} · ${mutant.id.slice(0, 8)}`),
  ];
}

/** @param {any} mutant @param {boolean} [open] */
function mutantCard(mutant, open) {
  const replaced = mutant.operator !== "BODY" && [html("code", {}, oneLine(mutant.from)), " "];
  const title = [tag(mutant.outcome, mutant.outcome), mutant.known && tag("dim", "known"), replaced, prose(mutant.label)];
  return fold(title, `${mutant.file}:${mutant.line}`, () => mutantBody(mutant), open);
}

/** @param {any} finding @param {boolean} [open] */
function findingCard(finding, open) {
  const [lead, ...others] = finding.mutants.map((index) => mutants[index]);
  const [[name, tone], region] = [DIAGNOSES.get(finding.kind), lead.region];
  const { invariant, value, before, after, untried_input } = lead.evidence ?? {};
  const gist = invariant ? `\`${invariant}\``
    : value ? `\`${value}\` goes from \`${shorten(before, 30)}\` to \`${shorten(after, 30)}\``
    : untried_input ? `no test in which ${untried_input}`
    : lead.operator === "BODY" ? lead.label : `\`${oneLine(lead.from)}\` ${lead.label}`;
  const title = [
    tag(tone, name), lead.known && tag("dim", "known"),
    region ? prose(finding.title) : [html("b", {}, lead.function), ": ", prose(gist)],
    !region && others.length > 0 && html("span", { class: "dim" }, ` · ${others.length + 1} mutants`),
  ];
  const body = () => {
    const rest = region ? [lead, ...others] : others;
    const code = region && html("pre", {}, excerpt(lead.file, [Math.min(region.line, region.lines[0]), region.lines[1]], region.lines));
    return [mutantBody(lead, code), rest.length > 0 && [dim(region ? "Its mutants:" : "Likewise:"), paged(rest, (mutant) => mutantCard(mutant))]];
  };
  return fold(title, `${lead.file}:${region?.line ?? lead.line}`, body, open);
}

/** @type {(mutant: any) => string[]} */
const mutantTexts = (it) => [it.id, `${it.file}:${it.line}`, it.function, it.operator, it.from, it.label, it.test, it.notes];

/** @param {string} [kind] */
function findingsView(kind) {
  const found = searched(findings, (finding) => [finding.title, ...finding.mutants.flatMap((index) => mutantTexts(mutants[index]))]);
  const byKind = Map.groupBy(found, (finding) => finding.kind);
  /** @type {[string, string, number][]} */
  const kinds = [...DIAGNOSES].map(([key, [name]]) => [key, name, byKind.get(key)?.length ?? 0]);
  return [
    filters("findings", kind, kinds),
    dim(prose(DIAGNOSES.get(kind)?.[2] ?? "Each finding is a group of missed mutants that one new test or assertion is likely to catch.")),
    !kind && panics.map(panicCard),
    paged(kind ? byKind.get(kind) ?? [] : found, (finding, index) => findingCard(finding, index === 0)),
  ];
}

/** @param {string} [outcome] */
function mutantsView(outcome) {
  const found = searched(mutants, mutantTexts);
  const byOutcome = Map.groupBy(found, (mutant) => mutant.outcome);
  return [
    filters("mutants", outcome, OUTCOMES.map((name) => [name, name, byOutcome.get(name)?.length ?? 0])),
    paged(outcome ? byOutcome.get(outcome) ?? [] : found, (mutant) => mutantCard(mutant, found.length === 1)),
  ];
}
