// What `check --against` found.

/** @param {any} difference @param {number} index */
function differenceCard(difference, index) {
  const { function: name, places, pinned_by, is_cause_known, test } = difference;
  const shown = ({ file, lines: [first, last] }) => html("pre", {}, excerpt(file, [first - 2, last + 2], [first, last]));
  const body = () => [
    witnessView(difference),
    places.length > 0 && dim(is_cause_known ? "Undoing this gives the old result:" : "The call runs these changes:"),
    places.slice(0, 3).map(shown),
    pinned_by ? html("p", {}, "Pinned by ", html("code", {}, pinned_by), ".") : [dim("This test holds the old result:"), copyable(test)],
  ];
  const title = [pinned_by ? tag("dim", "Intended") : tag("survived", "No test shows it"), html("b", {}, name)];
  return fold(String(index), title, places.length > 0 ? `${places[0].file}:${places[0].lines[0]}` : "", body, index === 0);
}

function changesView() {
  const { revision, differences, intended, unreached, scripts } = report.check;
  return [
    dim(`${scripts} generated scripts ran on both ${revision} and the working tree.`),
    [...differences, ...intended].map(differenceCard),
    unreached.length > 0 && [dim("They did not reach:"), bullets(unreached.map((it) => prose(`${it.file}:${it.lines[0]}, in \`${it.function}\``)))],
  ];
}
