// Which view is shown, and the keys.

/** @typedef {{ name: string, title: string, make: (...rest: string[]) => Child }} View */

/** @type {[string, View["make"], unknown][]} */
const VIEWS = [
  ["Changes", changesView, report.check?.revision],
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

/** The view that the address names, and its arguments. @returns {[View, string[]]} */
function current() {
  const [name, ...rest] = location.hash.slice(1).split("/").map(decodeURIComponent);
  return [views.find((view) => view.name === name) ?? views[0], rest];
}

function show() {
  const [view, rest] = current();
  const link = ({ name, title }) => html("a", { href: route(name), "aria-current": name === view.name && "page" }, title);
  document.querySelector("nav").replaceChildren(...views.map(link));
  main.replaceChildren(html("div", {}, view?.make(...rest) ?? dim("There is nothing to show.")));
  scrollTo(0, 0);
  main.querySelector(".target")?.scrollIntoView({ block: "center" });
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** @param {1 | -1} direction */
function step(direction) {
  const stops = [...main.querySelectorAll("[data-step]")].filter((stop) => stop.checkVisibility());
  const next = stops[stops.indexOf(document.activeElement) + direction];
  if (next instanceof HTMLElement) next.focus();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const view = views[Number(event.key) - 1];
  const keys = event.target === search
    ? { Escape: () => main.focus(), Enter: () => step(1) }
    : { "/": () => search.focus(), j: () => step(1), k: () => step(-1), t: switchTheme };
  const action = keys[event.key] ?? (event.target !== search && view && (() => (location.hash = route(view.name))));
  if (!action) return;
  event.preventDefault();
  action();
});
search.addEventListener("input", () => {
  // The overview has nothing to search.
  if (current()[0]?.name === "overview") location.replace(route(findings.length ? "findings" : "mutants"));
  else show();
});
main.addEventListener("click", ({ target }) => {
  // A link leads to one thing, which the search might hide.
  if (target instanceof Element && target.closest("a")) search.value = "";
});
document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", show);
show();
