//! `cargo invmine temporal`.

use super::objects::{Detail, Objects};
use super::{Status, publish};
use crate::cli::{Format, TemporalOptions};
use crate::report::model::Report;
use crate::report::rules::{self, Rule};
use crate::store::{self, inputs};
use anyhow::{Context, Result, anyhow, ensure};
use invmine_analysis::temporal::{self, Formula, Log, SyntaxError, Thresholds};
use invmine_runtime::trace::format::EXTENSION;
use std::path::Path;

const MAX_LOG_BYTES: u64 = 512 << 20;

pub fn temporal(options: &TemporalOptions, format: Format) -> Result<Status> {
    ensure!((0.0..=1.0).contains(&options.confidence), "`--confidence` takes a number from 0 to 1");
    let formula = options.formula.as_deref().map(|text| parse(text, &options.constant)).transpose()?;
    let constants: Vec<&str> =
        formula.iter().flat_map(|it| &it.atoms).filter(|atom| atom.is_constant).map(|atom| &*atom.name).collect();
    let mut logs = match &options.log {
        Some(path) if !path.is_dir() && path.extension().is_none_or(|it| it != EXTENSION) => {
            vec![(String::new(), read(path, options.multi_prop)?)]
        }
        traces => Objects::gather(traces.as_slice(), &options.types, Detail::Values, &options.cargo, &options.tests)?
            .logs(&constants),
    };
    for constant in &constants {
        logs.retain(|(_, log)| log.find(constant).is_some());
        ensure!(
            !logs.is_empty(),
            "no event has the proposition \"{constant}\"; `--formula 'F x' --confidence 0` lists those there are"
        );
    }
    let thresholds =
        Thresholds { support: options.support.unwrap_or((!options.vacuous).into()), confidence: options.confidence };
    let mut found = Vec::new();
    for (type_name, log) in &logs {
        let Some(formula) = &formula else {
            let rules = log
                .builtin(thresholds, options.vacuous)
                .context("cannot mine the built-in templates; pass a `--formula`")?;
            found.extend(rules.iter().map(|(pattern, rule)| Rule {
                pattern: Some(format!("{pattern:?}").to_lowercase()),
                words: Some(pattern.words(&names(log, rule))),
                ..describe(type_name, log, &pattern.formula(), rule)
            }));
            continue;
        };
        let choices = |atom: &temporal::Atom| {
            if atom.is_constant { Vec::from_iter(log.find(&atom.name)) } else { (0..log.propositions.len()).collect() }
        };
        let mut rules = log
            .mine(formula, &formula.atoms.iter().map(choices).collect::<Vec<_>>(), thresholds)
            .context("cannot mine the formula")?;
        rules.sort_by(|a, b| b.confidence.total_cmp(&a.confidence).then(b.support.cmp(&a.support)));
        found.extend(rules.iter().map(|rule| describe(type_name, log, formula, rule)));
    }
    let text = rules::text(&found, options.all);
    publish(&Report { rules: Some(found), ..Report::new() }, format, || text)?;
    Ok(Status::Done)
}

fn parse(text: &str, constants: &[String]) -> Result<Formula> {
    let mut formula: Formula = text.parse().map_err(|SyntaxError { offset, cause }| {
        let line = text.replace(char::is_control, " ");
        anyhow!("cannot read the formula\n  {line}\n  {}^ {cause}", " ".repeat(text[..offset].chars().count()))
    })?;
    formula.atoms.iter_mut().for_each(|atom| atom.is_constant |= constants.contains(&atom.name));
    Ok(formula)
}

fn read(path: &Path, is_multiple: bool) -> Result<Log> {
    let input = if path == "-" { Box::new(std::io::stdin()) } else { inputs::open(path)? };
    let text = store::decode(input, MAX_LOG_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let log = Log::parse(&text, is_multiple);
    ensure!(!log.propositions.is_empty(), "{} holds no event; a log has one proposition on each line", path.display());
    if log.find("..").is_some() {
        crate::report::progress::warn("the log has lines of `..`, which end an event only with `--multi-prop`");
    }
    Ok(log)
}

fn names(log: &Log, rule: &temporal::Rule) -> Vec<String> {
    rule.binding.iter().map(|&proposition| log.propositions[proposition].name.clone()).collect()
}

fn describe(type_name: &str, log: &Log, formula: &Formula, rule: &temporal::Rule) -> Rule {
    let names = names(log, rule);
    let variables = formula.atoms.iter().zip(&names).filter(|(atom, _)| !atom.is_constant);
    Rule {
        text: formula.text_with(&names),
        support: rule.support,
        support_potential: rule.potential,
        confidence: if rule.support == rule.potential {
            rule.confidence.into()
        } else {
            rule.support as f64 / rule.potential as f64
        },
        bindings: variables.map(|(atom, name)| (atom.name.clone(), name.clone())).collect(),
        type_name: type_name.into(),
        pattern: None,
        words: None,
    }
}
