//! `cargo invmine temporal`.

use crate::{console::Console, options::TemporalOptions};
use anyhow::{Context, Result, anyhow, ensure};
use invmine_analysis::temporal::{Atom, Formula, Log, SyntaxError, Thresholds};
use invmine_model::Status;
use invmine_report::rules::{self, RuleRecord};
use invmine_report::{document::Report, notices::Notice};
use invmine_runtime::trace::format::EXTENSION;
use invmine_store::open_unpacked;
use invmine_system::decode;
use std::path::Path;

/// The log is held in memory.
const MAX_LOG_BYTES: u64 = 512 << 20;

pub fn temporal(options: &TemporalOptions, console: &Console) -> Result<Status> {
    ensure!((0.0..=1.0).contains(&options.confidence), "`--confidence` takes a number from 0 to 1");
    let formula = options.formula.as_deref().map(|text| parse(text, &options.constant)).transpose()?;
    let atoms = formula.iter().flat_map(|formula| &formula.atoms);
    let constants = Vec::from_iter(atoms.filter(|atom| atom.is_constant).map(|atom| &*atom.name));
    let mut logs = match &options.log {
        Some(path) if !path.is_dir() && path.extension().is_none_or(|it| it != EXTENSION) => {
            vec![(String::new(), read(path, options.multi_prop, console)?)]
        }
        traces => options.traced.objects(traces.as_slice(), &options.types, true, console)?.logs(&constants),
    };
    for constant in &constants {
        logs.retain(|(_, log)| log.find(constant).is_some());
        let advice = "`--formula 'F x' --confidence 0` lists those there are";
        ensure!(!logs.is_empty(), "no event has the proposition \"{constant}\"; {advice}");
    }
    let (support, mut found) = (options.support.unwrap_or((!options.vacuous).into()), Vec::new());
    let thresholds = Thresholds { support, confidence: options.confidence };
    for (name, log) in &logs {
        let Some(formula) = &formula else {
            let rules = log.builtin(thresholds, options.vacuous);
            for (pattern, rule) in rules.context("cannot mine the built-in templates; pass a `--formula`")? {
                found.push(RuleRecord::new(name, log, &pattern.formula(), Some(pattern), &rule));
            }
            continue;
        };
        let every = || Vec::from_iter(0..log.propositions.len());
        let choices = |atom: &Atom| if atom.is_constant { Vec::from_iter(log.find(&atom.name)) } else { every() };
        let choices = Vec::from_iter(formula.atoms.iter().map(choices));
        let mut rules = log.mine(formula, &choices, thresholds).context("cannot mine the formula")?;
        rules.sort_by(|a, b| b.confidence.total_cmp(&a.confidence).then(b.support.cmp(&a.support)));
        found.extend(rules.iter().map(|rule| RuleRecord::new(name, log, formula, None, rule)));
    }
    let text = rules::text(&found, options.all);
    console.publish(&Report { rules: Some(found), ..Report::new() }, || text)
}

fn parse(text: &str, constants: &[String]) -> Result<Formula> {
    let mut formula: Formula = text.parse().map_err(|SyntaxError { offset, cause }| {
        let line = text.replace(char::is_control, " ");
        anyhow!("cannot read the formula\n  {line}\n  {}^ {cause}", " ".repeat(text[..offset].chars().count()))
    })?;
    for atom in &mut formula.atoms {
        atom.is_constant |= constants.contains(&atom.name);
    }
    Ok(formula)
}

fn read(path: &Path, is_multiple: bool, console: &Console) -> Result<Log> {
    let input = if path == "-" { Box::new(std::io::stdin()) } else { open_unpacked(path)? };
    let text = decode(input, MAX_LOG_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let log = Log::parse(&text, is_multiple);
    ensure!(!log.propositions.is_empty(), "{} holds no event; a log has one proposition on each line", path.display());
    if log.find("..").is_some() {
        console.progress.notice(Notice::LogHasEventEnds);
    }
    Ok(log)
}
