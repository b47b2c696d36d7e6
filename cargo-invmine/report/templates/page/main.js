// Which view is shown, and the keys.

/** @typedef {{ name: string, title: string, make: (...rest: string[]) => Child }} View */

/** @type {[string, View["make"], unknown][]} */
const VIEWS = [
  ["Changes", changesView, report.check?.revision],
  ["Bugs", bugsView, report.bugs?.length],
  ["Suspects", suspectsView, suspects.length],
  ["Overview", overviewView, report.summary],
  ["Findings", findingsView, findings.length],
  ["Mutants", mutantsView, mutants.length],
  ["Source", sourceView, lines.size],
  ["Functions", functionsView, functions.length],
  ["Protocols", protocolsView, protocols.length],
  ["Study", studyView, report.study],
];
const views = VIEWS.filter(([, , hasData]) => hasData).map(([title, make]) => ({ name: title.toLowerCase(), title, make }));
const [main, search] = [document.querySelector("main"), document.querySelector("input")];

const { style: rootStyle } = document.documentElement;
/** Some browsers limit how often a page may write its history. */
const SAVE_DELAY = 200;
let saving = 0;

/** The view that the address names, and its arguments. @returns {[View, string[]]} */
function current() {
  const [name, ...rest] = path();
  const view = views.find((it) => it.name === name);
  return view ? [view, rest] : [views[0], []];
}

function draw() {
  const [view, rest] = current();
  const link = ({ name, title }) => html("a", { href: filteredRoute(name), "aria-current": name === view.name && "page" }, title);
  document.querySelector("nav").replaceChildren(...views.map(link));
  main.replaceChildren(html("div", {}, view?.make(...rest) ?? dim("There is nothing to show.")));
}

/** Shows what the address says, at the place that the reader had there, if any. */
function arrive() {
  const [control, position] = [document.activeElement?.id, history.state];
  clearTimeout(saving);
  noteValue("theme", rootStyle.colorScheme);
  search.value = settings().get("search") ?? "";
  draw();
  if (position) return restorePosition(position);
  const target = main.querySelector(".target");
  const focused = target ?? (control ? document.getElementById(control) : null) ?? main;
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  scrollTo(0, 0);
  target?.scrollIntoView({ block: "center" });
}

function switchTheme() {
  const isDark = rootStyle.colorScheme ? rootStyle.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  rootStyle.colorScheme = isDark ? "light" : "dark";
  noteValue("theme", rootStyle.colorScheme);
}

/** To the next stop after whatever has the focus, or the last one before it. @param {1 | -1} direction */
function step(direction) {
  const from = main.contains(document.activeElement) ? document.activeElement : main;
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const stops = [...main.querySelectorAll("[data-step]")].filter((stop) => from.compareDocumentPosition(stop) & side && stop.checkVisibility());
  const next = stops.at(direction > 0 ? 0 : -1);
  if (next instanceof HTMLElement) next.focus();
}

/** @param {View} view */
function switchTo(view) {
  savePosition();
  location.hash = filteredRoute(view.name);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof HTMLInputElement && event.target !== search)) return;
  const view = views[Number(event.key) - 1];
  const keys = event.target === search
    ? { Escape: () => main.focus(), Enter: () => step(1) }
    : { "/": () => search.focus(), j: () => step(1), k: () => step(-1), t: switchTheme };
  const action = keys[event.key] ?? (event.target !== search && view && (() => switchTo(view)));
  if (!action) return;
  event.preventDefault();
  action();
});
search.addEventListener("input", () => {
  // The overview has nothing to search.
  if (current()[0]?.name === "overview") history.pushState(null, "", route(findings.length ? "findings" : "mutants"));
  noteValue("theme", rootStyle.colorScheme);
  noteValue("search", search.value);
  draw();
  scrollTo(0, 0);
});
for (const name of ["scroll", "focusin"]) {
  addEventListener(name, () => {
    clearTimeout(saving);
    saving = setTimeout(savePosition, SAVE_DELAY);
  });
}
for (const name of ["click", "change", "beforeunload"]) addEventListener(name, savePosition, { capture: true });
document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", arrive);
history.scrollRestoration = "manual";
rootStyle.colorScheme = ["light", "dark"].find((theme) => theme === settings().get("theme")) ?? "";
arrive();
