//! The conditions that fail a run with exit status 2. Each gives its reason if it fails.

use super::document::{Interval, Report, Summary};
use super::text::count;
use anyhow::{Result, ensure};
use invmine_model::{Outcome, Status};

/// More new survivors than this call for the report.
const LISTED: usize = 20;
/// Keeps a float's error from asking for one mutant too many.
const ROUNDING: f64 = 1e-9;
const GO_ON: &str = "run again to go on from here, or raise `--time-limit`";

pub fn kill_rate(summary: &Summary, least: f64) -> Option<String> {
    rate("kill", least, summary.killed(), summary.estimate, summary)
}

pub fn detection_rate(summary: &Summary, least: f64) -> Option<String> {
    rate("detection", least, summary.detected(), summary.detection_estimate, summary)
}

/// A gate on a rate passes only if the whole estimate meets it.
pub fn check_estimate(estimate: Option<Interval>, least: Option<f64>) -> Result<()> {
    let Some((Interval { low, high }, least)) = estimate.zip(least) else { return Ok(()) };
    ensure!(low >= least, "the gate at {least}% cannot decide on a rate between {low:.1}% and {high:.1}%; {GO_ON}");
    Ok(())
}

/// A pending mutant may be a new survivor, unless the lock has it.
pub fn check_finished(report: &Report) -> Result<()> {
    let pending = report.mutants().iter().filter(|mutant| mutant.pending && !mutant.known).count();
    ensure!(pending == 0, "the gate cannot decide, with {} pending; {GO_ON}", count(pending, "mutant"));
    Ok(())
}

/// A gate knows nothing of a mutant that was not judged.
pub fn check_judged(report: &Report) -> Result<()> {
    let unjudged = report.summary.as_ref().map_or(0, |summary| summary.unjudged);
    let reasons = String::from_iter(super::unjudged::reasons(report).iter().map(|reason| format!("  {reason}\n")));
    let advice = "allow that, or pass `--allow-unjudged` to gate on the other mutants";
    ensure!(unjudged == 0, "the gate cannot decide, with {} not judged\n{reasons}{advice}", count(unjudged, "mutant"));
    Ok(())
}

/// For a comparison with a revision, with or without mutants and invariants. What is known to be wrong comes first.
pub fn review(report: &Report, allows_unjudged: bool) -> Result<Status> {
    let (against, has_violations) = (report.against(), report.check.iter().any(|check| !check.violations.is_empty()));
    let has_bugs = report.bugs.iter().any(|bugs| !bugs.is_empty());
    if has_bugs
        || has_violations
        || against.is_some_and(|it| !it.differences.is_empty())
        || report.new_survivors().next().is_some()
    {
        return Ok(Status::GateFailed);
    }
    check_finished(report)?;
    ensure!(!against.is_some_and(|it| it.is_stopped), "the time limit came before the comparison ended; raise it");
    if allows_unjudged {
        return Ok(Status::Done);
    }
    let names = Vec::from_iter(
        against.iter().flat_map(|it| &it.uncompared).map(|it| format!("\n  `{}`: {}", it.function, it.reason)),
    );
    let (functions, listed) = (count(names.len(), "changed function"), names[..names.len().min(LISTED)].concat());
    ensure!(
        names.is_empty(),
        "the gate cannot decide, with {functions} not compared{listed}\npass `--allow-unjudged` to gate on the rest"
    );
    check_judged(report).map(|()| Status::Done)
}

/// Why a run has measured nothing. `is_whole` unless only a part of the mutants was asked for.
pub fn check_measured(report: &Report, is_whole: bool, would_pass_gate: bool) -> Result<()> {
    let (Some(summary), mutants) = (&report.summary, report.mutants()) else { return Ok(()) };
    let is_left_out = summary.judged() == 0
        && mutants.iter().any(|it| it.is_left_out)
        && mutants.iter().all(|it| it.outcome == Some(Outcome::Skipped) && it.unjudged.is_none() && !it.pending);
    ensure!(
        !(is_whole && is_left_out),
        "`cfg` leaves out every mutant; choose features or a target that build the code"
    );
    let is_unmeasured = summary.judged() > 0 && summary.killed() == 0 && summary.called_functions == 0;
    ensure!(
        !(would_pass_gate && is_unmeasured),
        "no test calls any of the project's functions, so the gate would mean nothing"
    );
    let is_unread =
        mutants.is_empty() && !report.warnings.is_empty() && report.functions.iter().flatten().next().is_none();
    ensure!(!(would_pass_gate && is_unread), "no function could be read, so the gate would mean nothing");
    Ok(())
}

fn rate(name: &str, least: f64, caught: usize, estimate: Option<Interval>, summary: &Summary) -> Option<String> {
    if let Some(Interval { high, .. }) = estimate {
        return (high < least)
            .then(|| format!("the {name} rate is at most {high:.1}%, below `--min-{name}-rate {least}`"));
    }
    let needed = (least * summary.judged() as f64 / 100.0 - ROUNDING).ceil() as usize;
    let (rate, lacking) =
        (summary.rate(caught), count(needed.checked_sub(caught).filter(|&it| it > 0)?, "more mutant"));
    Some(format!("the {name} rate is {rate:.1}%, below `--min-{name}-rate {least}`; the tests must catch {lacking}"))
}

pub fn new_survivors(report: &Report) -> Option<String> {
    let new = Vec::from_iter(report.new_survivors());
    let (mutants, lock) = (count(new.len(), "mutant"), invmine_store::lock::FILE_NAME);
    let mut text = format!("`--deny-new-survivors`: the tests miss {mutants} that {lock} does not know\n");
    for mutant in new.iter().take(LISTED) {
        text += &format!("  {}  {}: {} in {}\n", mutant.id.short(), mutant.place(), mutant.edit(), mutant.function);
        text.extend(
            mutant.former_killer.iter().map(|test| format!("            test `{test}` killed it before this change\n")),
        );
    }
    text.extend((new.len() > LISTED).then(|| format!("  and {} more\n", new.len() - LISTED)));
    text += "add tests (`cargo invmine suggest` helps), or run `cargo invmine accept ID --reason TEXT`";
    (!new.is_empty()).then_some(text)
}
