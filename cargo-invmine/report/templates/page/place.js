// The reader's place. What a view shows is in the address, as `#view/argument?name=value`, so that it can be
// shared. The scroll position and the focus are in the history's entry. Both outlast Back and a reload.

/** What narrows every view, and so goes along from one to the next. */
const FILTERS = ["search", "file", "function"];
const FOCUSABLE = "a, button, summary, input";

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
  // Parts of a listing that are out of view have only a guessed height, so a line is a better mark than a distance.
  const row = document.elementFromPoint(document.querySelector(".listing")?.getBoundingClientRect().left + 9 || 0, innerHeight / 2)?.closest(".row");
  const mark = row && { line: row.getAttribute("data-line"), top: row.getBoundingClientRect().top };
  history.replaceState({ scroll: scrollY, focus, mark }, "");
}

/** @param {{scroll: number, focus: number, mark?: {line: string, top: number}}} position */
function restorePosition({ scroll, focus, mark }) {
  const isAbove = (more) => more.checkVisibility() && more.getBoundingClientRect().top + scrollY < scroll + innerHeight;
  for (let more; (more = [...document.querySelectorAll("button.more")].find(isAbove)); ) more.dispatchEvent(new Event("click"));
  (focusable()[focus] ?? document.querySelector("main")).focus({ preventScroll: true });
  scrollTo(0, scroll);
  const row = mark && document.querySelector(`.row[data-line="${Number(mark.line)}"]`);
  const align = (frames) => {
    scrollBy(0, row.getBoundingClientRect().top - mark.top);
    if (frames > 0) requestAnimationFrame(() => align(frames - 1));
  };
  if (row) align(3);
}
