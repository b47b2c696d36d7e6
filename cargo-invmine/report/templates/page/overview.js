// Both rates, and what to do first.

/** The share of each outcome among the mutants that count. @param {any[]} some */
function outcomeBar(some) {
  const counts = Map.groupBy(some.filter((mutant) => isCaught(mutant) || isMissed(mutant)), (mutant) => mutant.outcome);
  const part = (name) => html("span", { style: `flex: ${counts.get(name).length}`, tone: name, title: `${counts.get(name).length} ${name}` });
  return html("div", { class: "bar" }, OUTCOMES.filter((name) => counts.has(name)).map(part));
}

function rates() {
  const { summary } = report;
  const [caught, missed] = [mutants.filter(isCaught).length, mutants.filter(isMissed).length];
  const card = (...children) => html("div", { class: "card" }, children);
  const figure = (percent, estimate) => (estimate ? `${estimate.low.toFixed(1)}% to ${estimate.high.toFixed(1)}%` : `${percent.toFixed(1)}%`);
  const pending = summary.pending > 0 ? ` With ${counted(summary.pending, "mutant")} pending, this is a 95% interval.` : "";
  const rate = (name, percent, text) => card(html("h3", {}, name), html("div", { class: "figure" }, percent), dim(text + pending));
  const outcome = (name) => summary.outcomes[name] > 0 && [html("a", { href: route("mutants", name) }, tag(name, `${summary.outcomes[name].toLocaleString("en")} ${name}`)), " "];
  return html("div", { class: "columns" },
    rate("Kill rate", figure(summary.kill_rate, summary.estimate), `${caught.toLocaleString("en")} of ${counted(caught + missed, "mutant")} fail one of ${counted(summary.tests, "test")}.`),
    rate("Detection rate", figure(summary.detection_rate, summary.detection_estimate), `This adds the mutants that fail no test but break an invariant: ${summary.outcomes.statistical || "none"}.`),
    card(html("h3", {}, "Mutants"), outcomeBar(mutants), OUTCOMES.map(outcome)),
  );
}

function fileTable() {
  const rows = [...mutantsByFile].map(([file, own]) => ({ file, own, missed: own.filter(isMissed).length, caught: own.filter(isCaught).length }));
  const cells = ({ file, own, missed, caught }) => [
    html("a", { href: route("source", file), "data-step": "" }, file), missed, caught,
    missed + caught ? `${(Math.floor((caught * 1000) / (missed + caught)) / 10).toFixed(1)}%` : "", outcomeBar(own),
  ];
  return table(["File", "Missed", "Caught", "Kill rate", ""], rows.sort((a, b) => b.missed - a.missed).map(cells));
}

/** The table of files comes after the findings, so its first rows are named at the top. */
function weakestFiles() {
  const all = [...mutantsByFile].map(([file, own]) => ({ file, missed: own.filter(isMissed).length }));
  const weakest = all.filter(({ missed }) => missed > 0).sort((a, b) => b.missed - a.missed).slice(0, 3);
  const link = ({ file, missed }, index) => [index > 0 && ", ", html("a", { href: route("source", file) }, file), ` (${missed})`];
  return all.length > 1 && weakest.length > 0 && html("p", { id: "weakest" }, "The most missed mutants are in ", weakest.map(link), ".");
}

/** One for each reason why mutants were not judged. */
function unjudgedCards() {
  const byReason = Map.groupBy(mutants.filter((mutant) => mutant.unjudged), (mutant) => mutant.unjudged);
  const card = ([reason, own]) => html("div", { class: "card" }, tag("unreached", "Not judged"), prose(`${counted(own.length, "mutant")}: ${reason}; ${own[0].help}`));
  return [...byReason].map(card);
}

function overviewView() {
  const [best, harmless] = [findings.filter((finding) => !finding.known).slice(0, 10), mutants.filter((mutant) => mutant.harmless).length];
  return [
    rates(),
    weakestFiles(),
    unjudgedCards(),
    report.hidden && html("div", { class: "card" }, tag("skipped", "Hidden"), prose(report.hidden)),
    (report.warnings ?? []).map((warning) => html("div", { class: "card" }, tag("unreached", "Warning"), prose(warning))),
    html("h2", {}, "What to do first"),
    best.map((finding, index) => findingCard(finding, index === 0)),
    best.length === 0 && dim(findings.length ? "Nothing new: invmine.lock knows every survivor." : "Nothing: the tests miss no mutant that is worth a test."),
    findings.length > best.length && html("p", {}, html("a", { href: route("findings") }, `All ${counted(findings.length, "finding")}`)),
    harmless > 0 && dim(html("a", { href: route("mutants", "harmless") }, counted(harmless, "harmless mutant")), " set apart. That changes no rate."),
    mutants.length > 0 && [html("h2", {}, "Files"), fileTable()],
  ];
}
