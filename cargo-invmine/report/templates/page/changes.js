// What `review` or `check --against` found.

/** @param {any} difference @param {number} index */
function differenceCard(difference, index) {
  const { function: name, places, pinned_by, called_by, is_cause_known, test } = difference;
  const shown = ({ file, lines: [first, last] }) => html("pre", {}, excerpt(file, [first - 2, last + 2], [first, last]));
  const body = () => [
    witnessView(difference),
    Boolean(called_by) && html("p", {}, "The test ", html("code", {}, called_by), " makes that call."),
    places.length > 0 && dim(is_cause_known ? "Undoing this gives the old result:" : "The call runs these changes:"),
    places.slice(0, 3).map(shown),
    Boolean(pinned_by) && html("p", {}, "Pinned by ", html("code", {}, pinned_by), "."),
    Boolean(test) && !pinned_by && [dim("This test holds the old result:"), copyable(test)],
  ];
  const title = [pinned_by ? tag("dim", "Intended") : tag("survived", "No test shows it"), html("b", {}, name)];
  return fold(String(index), title, places.length > 0 ? `${places[0].file}:${places[0].lines[0]}` : "", body, index === 0);
}

function changesView() {
  const { revision, differences, intended, compared = [], uncompared = [], unreached } = report.check;
  const listed = (heading, lines) => lines.length > 0 && [dim(heading), bullets(lines.map((line) => prose(line)))];
  return [
    dim(`The working tree against ${revision}.`),
    [...differences, ...intended].map(differenceCard),
    listed("Not compared:", uncompared.map((it) => `\`${it.function}\`: ${it.reason}`)),
    listed("Calls that gave the same:", compared.map((it) => `\`${it.function}\`: ${it.test_calls} in tests, ${it.generated_calls} generated`)),
    listed("No call reached:", unreached.map((it) => `${it.file}:${it.lines[0]}, in \`${it.function}\``)),
  ];
}
