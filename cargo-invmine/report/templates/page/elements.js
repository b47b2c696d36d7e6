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
/** @type {(file: string, line: number) => Element} */
const sourceLink = (file, line) => html("a", { href: route("source", file, line) }, `${file}:${line}`);

/** Code with nothing beside it, and a button that copies it. @param {string} code */
function copyable(code) {
  const block = html("pre", {}, code.trimEnd().split("\n").map((text) => html("div", {}, text ? highlight(text) : html("br"))));
  const click = async ({ currentTarget: button }) => {
    try {
      await navigator.clipboard.writeText(code.trimEnd() + "\n");
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(block);
      button.textContent = "Selected: copy it with your keys";
    }
  };
  return html("div", { class: "copyable" }, html("button", { click, "aria-live": "polite" }, "Copy"), block);
}
