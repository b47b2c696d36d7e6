//! The conditions that fail a run with exit status 2.

use crate::cli::GateOptions;
use crate::report::model::{Mutant, Report, Summary};
use crate::report::progress::count;
use crate::report::terminal::SHORT_ID;
use crate::store::lock;

const LISTED: usize = 20;

/// Why each gate that fails does so.
pub fn failed(options: &GateOptions, report: &Report) -> Vec<String> {
    let rates = report.summary.iter().flat_map(|summary| {
        let gates = [
            ("kill", options.min_kill_rate, summary.killed()),
            ("detection", options.min_detection_rate, summary.detected()),
        ];
        gates.into_iter().filter_map(|(name, least, caught)| rate(name, least?, caught, summary))
    });
    rates.chain(options.deny_new_survivors.then(|| new_survivors(report)).flatten()).collect()
}

fn rate(name: &str, least: f64, caught: usize, summary: &Summary) -> Option<String> {
    // The allowance keeps a float's error from asking for one mutant too many.
    let needed = (least * summary.judged() as f64 / 100.0 - 1e-9).ceil() as usize;
    let lacking = count(needed.checked_sub(caught).filter(|&lacking| lacking > 0)?, "more mutant");
    Some(format!(
        "the {name} rate is {:.1}%, below `--min-{name}-rate {least}`; the tests must catch {lacking}",
        summary.rate(caught)
    ))
}

fn new_survivors(report: &Report) -> Option<String> {
    let new: Vec<&Mutant> = report.mutants().iter().filter(|mutant| mutant.is_missed() && !mutant.known).collect();
    let line = |it: &&Mutant| {
        format!("\n  {}  {}:{}:{}: {} in {}", &it.id[..SHORT_ID], it.file, it.line, it.column, it.edit(), it.function)
    };
    let more = if new.len() > LISTED { format!("\n  and {} more", new.len() - LISTED) } else { String::new() };
    (!new.is_empty()).then(|| {
        format!(
            "`--deny-new-survivors`: the tests miss {} that {} does not know{}{more}\n\
             add tests (`cargo invmine suggest` helps), or run `cargo invmine accept ID --reason TEXT`",
            count(new.len(), "mutant"),
            lock::FILE_NAME,
            new.iter().take(LISTED).map(line).collect::<String>()
        )
    })
}
