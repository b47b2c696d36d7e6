// Cards, tables and filters, each of which keeps its state in the address.

/**
 * A card whose body is made when it is first opened.
 * @param {string} key Tells it from the view's other cards.
 * @param {Child} title @param {string} place @param {() => Child} body
 */
function fold(key, title, place, body, byDefault = false) {
  const summary = html("summary", { "data-step": "" }, html("span", { class: "place" }, place), title);
  const card = document.createElement("details");
  fill(card, { class: "card", open: isOpen(key, byDefault) && "" }, [summary]);
  const build = () => card.open && card.children.length === 1 && card.append(html("div", {}, body()));
  build();
  card.addEventListener("toggle", () => {
    build();
    if (card.isConnected) noteOpen(key, byDefault, card.open);
  });
  return card;
}

/** Says which filters hide everything, and offers to drop them. */
function nothingFound() {
  const set = [...settings()].filter(([name]) => FILTERS.includes(name)).map(([name, value]) => `the ${name} “${value}”`);
  const clear = html("a", { href: "#" + pathText() }, "Show all");
  return html("p", { class: "dim", role: "status" }, set.length ? [`Nothing matches ${set.join(" and ")}. `, clear] : "There is none.");
}

/** Makes the items a page at a time, as the reader nears the end. @template T @param {T[]} items @param {(item: T, index: number) => Element} make */
function paged(items, make) {
  const PAGE = 50;
  const [list, more] = [html("div"), html("button", { class: "more", click: grow })];
  const observer = new IntersectionObserver(([seen]) => seen.isIntersecting && grow(), { rootMargin: "400px" });
  function grow() {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + PAGE).map((item, index) => make(item, shown + index)));
    more.textContent = `Show more, of ${items.length.toLocaleString("en")}`;
    more.hidden = shown + PAGE >= items.length;
  }
  grow();
  observer.observe(more);
  return items.length ? [list, more] : nothingFound();
}

/** Numbers by their value, and before all that is no number. @param {string} a @param {string} b */
function compareCells(a, b) {
  const [x, y] = [a, b].map((text) => (text === "∞" ? Infinity : /^[\d.]+%?$/.test(text) ? parseFloat(text) : NaN));
  return Number(isNaN(x)) - Number(isNaN(y)) || (isNaN(x) ? a.localeCompare(b) : Number(x > y) - Number(x < y));
}

/** A click on a heading sorts by its column. A view has at most one. @param {string[]} headings @param {Child[][]} cells */
function table(headings, cells) {
  const rows = cells.map((row) => html("tr", {}, row.map((content) => html("td", {}, content))));
  const body = html("tbody", {}, rows);
  const choose = (name) => {
    noteValue("sort", settings().get("sort") === name ? `-${name}` : name);
    sort();
  };
  const heads = headings.map((name) => html("th", {}, name && html("button", { click: () => choose(name) }, name)));
  function sort() {
    const [, sign, name] = (settings().get("sort") ?? "").match(/^(-?)(.*)$/s);
    const column = name ? headings.indexOf(name) : -1;
    heads.forEach((head, index) => (head.ariaSort = index === column ? (sign ? "descending" : "ascending") : null));
    const order = (a, b) => compareCells(a.children[column].textContent, b.children[column].textContent) * (sign ? -1 : 1);
    if (column >= 0) body.replaceChildren(...rows.toSorted(order));
  }
  sort();
  return html("div", { class: "card" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body));
}

/** A field that keeps just the mutants of one file or function. @param {"file" | "function"} name @param {any[]} some */
function exactFilter(name, some) {
  const names = html("datalist", { id: `names-${name}` });
  const change = ({ target }) => {
    // The function may not be in another file.
    const all = new URLSearchParams([...settings()].filter(([other]) => ![name, "function"].includes(other) && FILTERS.includes(other)));
    if (target.value) all.set(name, target.value);
    location.hash = `${pathText()}?${all}`;
  };
  // A large project has thousands of functions, so they are listed only when they are asked for.
  const focus = () => names.replaceChildren(...[...new Set(some.map((it) => it[name]))].sort().map((value) => html("option", { value })));
  const look = { id: `filter-${name}`, type: "search", list: names.id, placeholder: `Any ${name}`, "aria-label": `Filter by ${name}` };
  return [html("input", { ...look, value: settings().get(name) ?? "", change, focus }), names];
}

/** For a view that has no fields for them. */
function activeFilters() {
  const set = ["file", "function"].filter((name) => settings().has(name)).map((name) => `the ${name} “${settings().get(name)}”`);
  return set.length > 0 && html("p", { class: "card", role: "status" }, `Filtered by ${set.join(" and ")}. `, html("a", { href: "#" + pathText() }, "Show all"));
}

/** A button for each kind that occurs. @param {string} view @param {string | undefined} chosen @param {[string, string, number][]} kinds */
function filters(view, chosen, kinds) {
  const button = ([kind, name, count]) =>
    html("button", { id: `kind-${kind}`, "aria-pressed": String(kind === (chosen ?? "")), click: () => (location.hash = filteredRoute(view, kind)) },
      name, " ", html("span", { class: "dim" }, count.toLocaleString("en")));
  const file = settings().get("file");
  return html("div", { class: "filters" },
    kinds.filter(([kind, , count]) => count > 0 || kind === "" || kind === chosen).map(button),
    exactFilter("file", mutants), exactFilter("function", file ? mutantsByFile.get(file) ?? [] : mutants));
}
