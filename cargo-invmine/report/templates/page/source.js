// A file, with its mutants in the left margin, its invariants in the right, and suspects as heat.

const KEYWORDS = "as|async|await|break|const|continue|dyn|else|enum|fn|for|if|impl|in|let|loop|match|mod|move|mut|pub|ref|return|static|struct|trait|type|unsafe|use|where|while";
const TOKEN = new RegExp(`(//.*)|("(?:[^"\\\\]|\\\\.)*"|'(?:[^'\\\\]|\\\\.)')|\\b(${KEYWORDS})\\b`);

/** Colours one line by itself, which is right but for strings and comments that span lines. @param {string} text */
function highlight(text) {
  const kinds = ["", "comment", "string", "keyword"];
  return text.length > 2000 ? text : text.split(TOKEN).map((part, index) => part && (index % 4 ? html("span", { class: kinds[index % 4] }, part) : part));
}

/** Each function's best invariants, one to a line, down to the next function. @param {string} file */
function marginNotes(file) {
  const [notes, own] = [new Map(), functions.filter((it) => it.file === file).sort((a, b) => a.line - b.line)];
  own.forEach((it, index) => {
    const cases = Map.groupBy(handful(it.invariants), ({ text, never_tried }) => (never_tried ? "" : text.match(/^(.*?) => /)?.[1] ?? ""));
    const texts = [...cases].flatMap(([premise, claims]) => premise
      ? [[`if ${premise}:`, "dim"], ...claims.map(({ text }) => [`  ${text.slice(premise.length + 4)}`])]
      : claims.map(({ at, text, never_tried }) => (never_tried ? [lack(at) + never_tried, "dim"] : [text])));
    const room = (own[index + 1]?.line ?? Infinity) - it.line - 1;
    const shown = texts.slice(0, Math.max(room, 1));
    if (shown.at(-1)?.[0].endsWith(":")) shown.pop();
    shown.forEach(([text, look], offset) => {
      notes.set(it.line + offset, html("a", { href: route("functions", file, it.line), title: text, class: look, tabindex: -1 }, text));
    });
  });
  return notes;
}

/** The score of the best suspect around each line, from 0 to 1. @param {string} file */
function heat(file) {
  const [scores, best] = [new Map(), suspects.reduce((most, suspect) => Math.max(most, suspect.score), 0)];
  for (const { lines: [first, last], score } of suspects.filter((suspect) => suspect.file === file)) {
    for (let line = first; line <= last; line++) scores.set(line, Math.max(scores.get(line) ?? 0, (score / best) ** 2));
  }
  return scores;
}

/** @type {(suspect: any) => number} */
const likeliestLine = (suspect) => suspect.suspect_lines?.[0] ?? suspect.lines[0];

/** A button, and the panel that it opens under the line. @param {any[]} own The mutants of one line. */
function mutantButton(own) {
  const [missed, caught, key] = [own.filter(isMissed), own.filter(isCaught), `line-${own[0]?.line}`];
  if (missed.length + caught.length === 0) return [html("span")];
  const [label, panel] = [`${missed.length} missed, ${caught.length} caught`, html("div", { class: "inline" })];
  const button = html("button", { title: label, "aria-label": label, "data-step": missed.length > 0 && "" },
    missed.length > 0 && tag(missed[0].outcome, `✗${missed.length}`), caught.length > 0 && tag("killed", `✓${caught.length}`));
  const draw = (open) => {
    [panel.hidden, button.ariaExpanded] = [!open, String(open)];
    if (open && !panel.firstChild) fill(panel, {}, [paged([...missed, ...caught], (mutant, index) => mutantCard(mutant, index === 0))]);
  };
  button.addEventListener("click", () => {
    noteOpen(key, false, Boolean(panel.hidden));
    draw(panel.hidden);
  });
  draw(isOpen(key, false));
  return [button, panel];
}

/** @param {string} file @param {number} target */
function listing(file, target) {
  const [notes, scores] = [marginNotes(file), heat(file)];
  const likeliest = suspects[0]?.file === file && likeliestLine(suspects[0]);
  const byLine = Map.groupBy(mutantsByFile.get(file) ?? [], (mutant) => mutant.line);
  const row = ([line, text]) => {
    const [button, panel] = mutantButton(byLine.get(line) ?? []);
    const look = { class: `row${line === target ? " target" : ""}${line === likeliest ? " likeliest" : ""}`, "data-line": line, tabindex: line === target && -1, style: scores.has(line) && `--heat: ${scores.get(line)}` };
    const number = html("a", { href: route("source", file, line), tabindex: -1 }, line);
    return [html("div", look, number, button, html("span", { class: "text" }, highlight(text)), html("span", { class: "margin" }, line === likeliest ? tag("survived", "The likeliest line") : notes.get(line))), panel];
  };
  const shown = searched(lines.get(file).map((text, index) => [index + 1, text]), ([, text]) => [text]);
  if (shown.length === 0) return nothingFound();
  // The browser lays out only the chunks that are in view.
  const chunks = [...Map.groupBy(shown, (_, index) => Math.floor(index / 100)).values()];
  return html("div", { class: "card listing" }, chunks.map((chunk) => html("div", { class: "chunk" }, chunk.map(row))));
}

/** @param {string} [file] @param {string} [line] */
function sourceView(file = settings().get("file") ?? suspects[0]?.file ?? findings[0]?.mutants[0].file ?? [...lines.keys()][0], line) {
  const link = (name) => html("a", { href: route("source", name), "aria-current": name === file && "page" }, name, outcomeBar(mutantsByFile.get(name) ?? []));
  return [activeFilters(), html("div", { class: "split" },
    html("div", { class: "card files" }, [...lines.keys()].map(link)),
    html("div", {}, html("h3", {}, file), lines.has(file) ? listing(file, Number(line)) : dim(`This report does not hold ${file}.`)))];
}

/** How a test failed. @param {any} failure */
function failureCard({ test, file, line, code, message, call, origin, wrong_value }) {
  return html("div", { class: "card" },
    html("p", {}, tag("survived", "Fails"), html("b", {}, test), file && html("span", { class: "dim" }, ` ${file}:${line}`)),
    html("pre", {}, code && codeLines("removed", "", code), message.map((text) => html("div", {}, text))),
    bullets([call && prose(`the test calls \`${call}\``), wrong_value && prose(`\`${wrong_value}\` first comes from \`${origin}\``)].filter(Boolean)));
}

function suspectsView() {
  const causes = new Set(suspects.map((suspect) => suspect.cause)).size;
  const card = (suspect, index) => {
    const { file, lines: range, fix } = suspect;
    const body = () => [
      html("pre", {}, excerpt(file, [range[0] - 1, range[1] + 1], range)),
      bullets([prose(`run by ${suspect.failing_tests.map((test) => `\`${test}\``).join(", ")}, and by ${counted(suspect.passing_tests, "passing test")}`), ...suspect.notes.map(prose)]),
      fix && [html("p", { class: "help" }, html("b", {}, "A possible fix: "), "with this edit, those tests pass and no other fails."), diff(fix)],
      dim("On the heat map: ", sourceLink(file, likeliestLine(suspect))),
    ];
    const title = [tag("survived", suspect.score.toFixed(2)), causes > 1 && tag("dim", `cause ${suspect.cause}`), html("b", {}, suspect.function)];
    return fold(`${file}:${range}`, title, `${file}:${range[0]}`, body, index === 0);
  };
  const about = "Tests fail. These blocks may be at fault, the likeliest first. A score weighs all the evidence against a block, "
    + "such as which tests run it and which edits of it mend them. It orders the suspects, and is no probability.";
  return [(report.failures ?? []).map(failureCard), dim(about), paged(searched(suspects, (it) => [it.function, it.file, it.failing_tests, it.notes]), card)];
}
