//! What was mined by Daikon's standard, as Daikon's text or as a report.

use super::model::{Function, Invariant, Report, Type};
use super::text::printable;
use invmine_analysis::daikon::Listing;
use std::cmp::Reverse;

pub fn text(listings: &[Listing]) -> String {
    let lines = listings.iter().flat_map(|listing| {
        ["=".repeat(75), listing.point.clone()].into_iter().chain(listing.lines.iter().map(|line| line.text.clone()))
    });
    lines.map(|line| printable(&line) + "\n").collect()
}

/// Numbered and conditional exits are left out: the combined exit has their implications.
pub fn report(listings: Vec<Listing>) -> Report {
    let (mut functions, mut types) = (Vec::<Function>::new(), Vec::new());
    for Listing { point, samples, mut lines } in listings {
        let (name, place) = point.rsplit_once(":::").unwrap_or((&point, ""));
        let at = match place {
            "ENTER" => "entry",
            "EXIT" => "exit",
            _ if place.starts_with("EXIT") => continue,
            _ => "type",
        };
        lines.sort_by_key(|line| Reverse(line.interest));
        let invariant = |text| Invariant { at: at.into(), text, support: samples as u64, ..Invariant::default() };
        let invariants: Vec<Invariant> = lines.into_iter().map(|line| invariant(line.text)).collect();
        match functions.last_mut() {
            _ if at == "type" => {
                types.extend((!invariants.is_empty()).then(|| Type { name: point.clone(), invariants }))
            }
            Some(entered) if entered.name == name => drop(entered.invariants.splice(0..0, invariants)),
            _ => {
                functions.push(Function { name: name.into(), calls: samples as u64, invariants, ..Function::default() })
            }
        }
    }
    Report { functions: Some(functions), types: Some(types), ..Report::new() }
}
