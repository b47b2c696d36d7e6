// The report, and the lookups that views share. docs/formats.md describes its fields.

const { report, sources } = JSON.parse(document.getElementById("data").textContent);
const { mutants = [], functions = [], types = [], suspects = [], protocols = [], rules = [], suggestions = [], panics = [] } = report;

const OUTCOMES = ["killed", "hung", "statistical", "survived", "unreached", "unviable", "skipped"];
/** For each diagnosis: its name, its colour, and what to do. */
const DIAGNOSES = new Map([
  ["broke-invariant", ["Breaks an invariant", "statistical", "Assert what a caller sees of the invariant."]],
  ["changed-value", ["Changes a value", "survived", "Assert the value that changed, or what a caller sees of it."]],
  ["same-result", ["Input never tried", "link", "Add the input that tells the mutant apart."]],
  ["unreached", ["Never run", "unreached", "Add a test that gets there."]],
  ["masked", ["No effect seen", "dim", "Look once: many of these are harmless."]],
]);

const lines = new Map(Object.entries(sources).map(([file, text]) => [file, text.split(/\r?\n/)]));
const mutantById = new Map(mutants.map((mutant) => [mutant.id, mutant]));
/** Each with its mutants themselves, the one to show first. */
const findings = (report.findings ?? []).map((finding) => ({ ...finding, mutants: finding.mutants.map((id) => mutantById.get(id)) }));
const mutantsByFile = Map.groupBy(mutants, (mutant) => mutant.file);
const mutantsByFunction = Map.groupBy(mutants, (mutant) => `${mutant.file} ${mutant.function}`);
const suggestionFor = new Map(suggestions.flatMap((suggestion) => suggestion.kills.map((id) => [id, suggestion])));

/** @type {(mutant: any) => boolean} */
const isMissed = (mutant) => mutant.diagnosis !== undefined;
/** @type {(mutant: any) => boolean} */
const isCaught = (mutant) => mutant.outcome === "killed" || mutant.outcome === "hung";

/** The items that hold every word in the search box. @template T @param {T[]} items @param {(item: T) => any[]} texts */
function searched(items, texts) {
  const words = (settings().get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  return words.length ? items.filter((item) => matches(texts(item).join(" ").toLowerCase())) : items;
}

/** Whether a mutant is of the file and function that the address names, if it names any. @returns {(mutant: any) => boolean} */
function exactly() {
  const [file, name] = [settings().get("file"), settings().get("function")];
  return (mutant) => (!file || mutant.file === file) && (!name || mutant.function === name);
}
