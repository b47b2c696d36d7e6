// The parts that every view is made of. Data enters the page only as text nodes and attribute values.

/** @typedef {Node | string | number | false | null | undefined | unknown[]} Child */

/** @template {HTMLElement | SVGElement} E @param {E} node @param {Record<string, any>} attributes @param {any[]} children */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "tone") node.style.setProperty("--tone", `var(--${value})`);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

/** @type {(name: string, attributes?: Record<string, any>, ...children: Child[]) => HTMLElement} */
const html = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
/** @type {(...parts: Parameters<typeof html>) => SVGElement} */
const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

/** The colours of series, in order. */
const TONES = ["link", "unreached", "killed", "survived", "statistical"];

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @type {(text: string, limit: number) => string} */
const shorten = (text, limit) => (text.length > limit ? text.slice(0, limit - 1) + "…" : text);
/** @type {(code: string) => string} */
const oneLine = (code) => shorten(code.replace(/\s+/g, " "), 60);
/** A message, with what it has in backticks as code. @type {(text: string) => Child[]} */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
/** @type {(...children: Child[]) => HTMLElement} */
const dim = (...children) => html("p", { class: "dim" }, children);
/** @type {(tone: string, text: string | number) => Element} */
const tag = (tone, text) => html("span", { class: "tag", tone }, text);
/** @type {(items: Child[]) => Child} */
const bullets = (items) => items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, item)));
/** @type {(...parts: (string | number)[]) => string} */
const route = (...parts) => "#" + parts.map(encodeURIComponent).join("/");
/** @type {(file: string, line: number) => Element} */
const sourceLink = (file, line) => html("a", { href: route("source", file, line) }, `${file}:${line}`);

/** @param {string[]} headings @param {Child[][]} rows */
function table(headings, rows) {
  const row = (cell, cells) => html("tr", {}, cells.map((content) => html(cell, {}, content)));
  return html("div", { class: "card" }, html("table", {}, row("th", headings), rows.map((cells) => row("td", cells))));
}

/** A card whose body is made when it is first opened. @type {(title: Child, place: string, body: () => Child, open?: boolean) => Element} */
function fold(title, place, body, open = false) {
  const summary = html("summary", { "data-step": "" }, html("span", { class: "place" }, place), title);
  const card = html("details", { class: "card", open }, summary);
  const build = () => card.children.length === 1 && card.append(html("div", {}, body()));
  if (open) build();
  card.addEventListener("toggle", build);
  return card;
}

/** Makes the items a page at a time, as the reader nears the end. @template T @param {T[]} items @param {(item: T, index: number) => Element} make */
function paged(items, make) {
  const PAGE = 50;
  const [list, more] = [html("div"), html("button", { click: grow })];
  const observer = new IntersectionObserver(([seen]) => seen.isIntersecting && grow(), { rootMargin: "400px" });
  function grow() {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + PAGE).map((item, index) => make(item, shown + index)));
    more.textContent = `Show more, of ${items.length.toLocaleString("en")}`;
    more.hidden = shown + PAGE >= items.length;
  }
  grow();
  observer.observe(more);
  return items.length ? [list, more] : dim("Nothing matches.");
}

/** A link for each kind that occurs. @param {string} view @param {string | undefined} chosen @param {[string, string, number][]} kinds */
function filters(view, chosen, kinds) {
  const all = ["", "All", kinds.reduce((sum, kind) => sum + kind[2], 0)];
  const button = ([kind, name, count]) =>
    html("button", { "aria-pressed": String(kind === (chosen ?? "")), click: () => (location.hash = route(view, kind)) },
      name, " ", html("span", { class: "dim" }, count.toLocaleString("en")));
  return html("div", { class: "filters" }, [all, ...kinds.filter((kind) => kind[2] > 0)].map(button));
}
