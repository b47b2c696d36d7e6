// What `check --against` found.

/** @param {any} difference @param {boolean} open */
function differenceCard(difference, open) {
  const { function: name, places, pinned_by, is_cause_known, test } = difference;
  const shown = ({ file, lines: [first, last] }) => html("pre", {}, excerpt(file, [first - 2, last + 2], [first, last]));
  const body = () => [
    witnessView(difference),
    places.length > 0 && dim(is_cause_known ? "Undoing this gives the old result:" : "The call runs these changes:"),
    places.slice(0, 3).map(shown),
    pinned_by ? html("p", {}, "Pinned by ", html("code", {}, pinned_by), ".") : [dim("This test holds the old result:"), html("pre", {}, codeLines("", "  ", test))],
  ];
  const title = [pinned_by ? tag("dim", "Intended") : tag("survived", "No test shows it"), html("b", {}, name)];
  return fold(title, places.length > 0 ? `${places[0].file}:${places[0].lines[0]}` : "", body, open);
}

function changesView() {
  const { revision, differences, intended, unreached, scripts } = report.check;
  return [
    dim(`${scripts} generated scripts ran on both ${revision} and the working tree.`),
    [...differences, ...intended].map((difference, index) => differenceCard(difference, index === 0)),
    unreached.length > 0 && [dim("They did not reach:"), bullets(unreached.map((it) => prose(`${it.file}:${it.lines[0]}, in \`${it.function}\``)))],
  ];
}
