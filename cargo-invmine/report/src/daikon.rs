//! Daikon's formats: its trace files, and what was mined by its standard, as its text or as a report.

use super::document::{FunctionRecord, InvariantRecord, Report, TypeRecord};
use super::text::printable;
use anyhow::Result;
use invmine_analysis::daikon::{Listing, Trace, export::Exporter};
use invmine_engine::learn;
use invmine_run::TestRuns;
use std::cmp::Reverse;
use std::io::{BufWriter, Seek, Write};

/// Of the line of `=` before each program point.
const RULE_WIDTH: usize = 75;

/// Writes the first run of each test.
pub fn write_traces(runs: &[TestRuns], output: impl Write) -> Result<()> {
    let mut output = BufWriter::new(output);
    let (mut exporter, mut written) = (Exporter::new(&learn::sample(runs)?.0, &mut output)?, Ok(()));
    for traces in runs.iter().filter_map(|(_, runs)| runs.first()) {
        traces.read(|call| written = std::mem::replace(&mut written, Ok(())).and_then(|()| exporter.write(&call)))?;
    }
    Ok(written.and_then(|()| output.flush())?)
}

/// invmine's own traces, as Daikon would read them.
pub fn converted(runs: &[TestRuns]) -> Result<Trace> {
    let (mut file, mut trace) = (tempfile::tempfile()?, Trace::default());
    write_traces(runs, &mut file)?;
    file.rewind()?;
    trace.read(file)?;
    Ok(trace)
}

pub fn text(listings: &[Listing]) -> String {
    let lines = listings.iter().flat_map(|listing| {
        ["=".repeat(RULE_WIDTH), listing.point.clone()]
            .into_iter()
            .chain(listing.lines.iter().map(|line| line.text.clone()))
    });
    lines.map(|line| printable(&line) + "\n").collect()
}

/// Numbered and conditional exits are left out: the combined exit has their implications.
pub fn report(listings: Vec<Listing>) -> Report {
    let (mut functions, mut types) = (Vec::<FunctionRecord>::new(), Vec::new());
    for Listing { point, samples, mut lines } in listings {
        let (name, place) = point.rsplit_once(":::").unwrap_or((&point, ""));
        let at = match place {
            "ENTER" => "entry",
            "EXIT" => "exit",
            _ if place.starts_with("EXIT") => continue,
            _ => "type",
        };
        lines.sort_by_key(|line| Reverse(line.interest));
        let calls = samples as u64;
        let invariant = |text| InvariantRecord { at: at.into(), text, support: calls, ..Default::default() };
        let invariants: Vec<InvariantRecord> = lines.into_iter().map(|line| invariant(line.text)).collect();
        match functions.last_mut() {
            _ if at == "type" => {
                types.extend((!invariants.is_empty()).then(|| TypeRecord { name: point.clone(), invariants }))
            }
            Some(entered) if entered.name == name => drop(entered.invariants.splice(0..0, invariants)),
            _ => functions.push(FunctionRecord { name: name.into(), calls, invariants, ..Default::default() }),
        }
    }
    Report { functions: Some(functions), types: Some(types), ..Report::new() }
}
