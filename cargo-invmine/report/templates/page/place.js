// The reader's place. What a view shows is in the address, as `#view/argument?name=value`, so that it can be
// shared. The scroll position and the focus are in the history's entry. Both outlast Back and a reload.

/** What narrows every view, and so goes along from one to the next. */
const FILTERS = ["search", "file", "function"];
const FOCUSABLE = "a, button, summary, select";

/** An address that was typed may hold a stray `%`. @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const pathText = () => location.hash.slice(1).split("?")[0];
const path = () => pathText().split("/").map(decoded);
const settings = () => new URLSearchParams(location.hash.slice(1 + pathText().length));

/** Changes the address, with no new entry in the history. @param {(all: URLSearchParams) => void} change */
function note(change) {
  const all = settings();
  change(all);
  const hash = `#${pathText()}${all.size ? "?" : ""}${all}`;
  if (hash !== (location.hash || "#")) history.replaceState(history.state, "", hash);
}

/** @type {(name: string, value: string) => void} */
const noteValue = (name, value) => note((all) => (value ? all.set(name, value) : all.delete(name)));

/** @type {(...parts: (string | number)[]) => string} */
const route = (...parts) => "#" + parts.map(encodeURIComponent).join("/");

/** As `route`, with the filters that are set. @param {string[]} parts */
function filteredRoute(...parts) {
  const kept = new URLSearchParams([...settings()].filter(([name]) => FILTERS.includes(name)));
  return `${route(...parts)}${kept.size ? "?" : ""}${kept}`;
}

/** @type {(key: string, byDefault: boolean) => boolean} */
const isOpen = (key, byDefault) => settings().has(byDefault ? "shut" : "open", key) !== byDefault;

/** @param {string} key @param {boolean} byDefault @param {boolean} open */
function noteOpen(key, byDefault, open) {
  const name = byDefault ? "shut" : "open";
  if (open !== isOpen(key, byDefault)) note((all) => (open === byDefault ? all.delete(name, key) : all.append(name, key)));
}

/** @type {() => HTMLElement[]} */
const focusable = () => [...document.querySelector("main").querySelectorAll(FOCUSABLE)].filter((it) => it instanceof HTMLElement);

function savePosition() {
  const focus = focusable().findIndex((element) => element === document.activeElement);
  history.replaceState({ scroll: scrollY, focus }, "");
}

/** @param {{scroll: number, focus: number}} position */
function restorePosition({ scroll, focus }) {
  const isAbove = (more) => more.checkVisibility() && more.getBoundingClientRect().top + scrollY < scroll + innerHeight;
  for (let more; (more = [...document.querySelectorAll("button.more")].find(isAbove)); ) more.dispatchEvent(new Event("click"));
  (focusable()[focus] ?? document.querySelector("main")).focus({ preventScroll: true });
  scrollTo(0, scroll);
}
