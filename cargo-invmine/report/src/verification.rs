//! What `verify` found.

use super::mutant::MutantRecord;
use super::text::{count, json_name, printable};
use invmine_engine::verify::Plainly;
use serde::Serialize;

#[derive(Serialize)]
pub struct Checked<'a> {
    #[serde(flatten)]
    pub mutant: &'a MutantRecord,
    pub cargo_test: Plainly,
    pub agrees: bool,
}

pub fn json(checked: &[Checked]) -> String {
    format!("{:#}\n", serde_json::json!({ "format": super::document::FORMAT, "mutants": checked }))
}

pub fn text(checked: &[Checked]) -> String {
    let (differing, mut text) = (checked.iter().filter(|each| !each.agrees), String::new());
    for Checked { mutant, cargo_test, .. } in differing.clone() {
        let (id, place, label, outcome) = (&mutant.id.0, mutant.place(), &mutant.label, json_name(mutant.outcome));
        let plainly = json_name(cargo_test).replace('-', " ");
        text += &printable(&format!("{id} {place} {label}: invmine says {outcome}, but `cargo test` {plainly}\n"));
    }
    text + &format!("{} checked against `cargo test`: {} differ\n", count(checked.len(), "verdict"), differing.count())
}
