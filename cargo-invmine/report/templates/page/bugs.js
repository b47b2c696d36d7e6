// What `bugs` found, or what a change brings in.

/** @param {any} bug @param {number} index */
function bugCard({ id, title, file, line, message, sides, test }, index) {
  const body = () => [
    html("pre", {}, excerpt(file, [line - 2, line + 2], [line, line])),
    Boolean(message) && html("pre", {}, message),
    Boolean(sides) && html("pre", {}, ` left: ${sides[0]}\nright: ${sides[1]}`),
    dim("This test fails:"),
    copyable(test),
    dim("If that is meant:"),
    copyable(`cargo invmine accept ${id.slice(0, 8)} --reason TEXT`),
  ];
  return fold(id, prose(title), `${file}:${line}`, body, index === 0);
}

function bugsView() {
  return [dim("The likeliest come first."), paged(searched(report.bugs, (bug) => [bug.title, bug.file, bug.call]), bugCard)];
}
