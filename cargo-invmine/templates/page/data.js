// The report, and the lookups that views share. docs/formats.md describes its fields.

const { report, findings, sources } = JSON.parse(document.getElementById("data").textContent);
const { mutants = [], functions = [], types = [], suspects = [], protocols = [], rules = [], suggestions = [], panics = [] } = report;

const OUTCOMES = ["killed", "hung", "statistical", "survived", "unreached", "unviable", "skipped"];
/** For each diagnosis: its name, its colour, and what to do. */
const DIAGNOSES = new Map([
  ["broke-invariant", ["Breaks an invariant", "statistical", "Assert the invariant. `cargo invmine suggest --invariants` writes it."]],
  ["changed-value", ["Changes a value", "survived", "Assert the value that changed."]],
  ["same-result", ["Input never tried", "link", "Add the input that tells the mutant apart."]],
  ["unreached", ["Never run", "unreached", "Add a test that gets there."]],
  ["masked", ["No effect seen", "dim", "Look once: many of these are harmless."]],
]);

const lines = new Map(Object.entries(sources).map(([file, text]) => [file, text.split(/\r?\n/)]));
const mutantsByFile = Map.groupBy(mutants, (mutant) => mutant.file);
const mutantsByFunction = Map.groupBy(mutants, (mutant) => `${mutant.file} ${mutant.function}`);
const suggestionFor = new Map(suggestions.flatMap((suggestion) => suggestion.kills.map((id) => [id, suggestion])));

/** @type {(mutant: any) => boolean} */
const isMissed = (mutant) => mutant.diagnosis !== undefined;
/** @type {(mutant: any) => boolean} */
const isCaught = (mutant) => mutant.outcome === "killed" || mutant.outcome === "hung";

/** The items that hold every word in the search box. @template T @param {T[]} items @param {(item: T) => any[]} texts */
function searched(items, texts) {
  const words = document.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  return words.length ? items.filter((item) => matches(texts(item).join(" ").toLowerCase())) : items;
}
