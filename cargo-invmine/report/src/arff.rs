//! The trained model's failures, as ARFF for Weka.

use anyhow::Result;
use invmine_analysis::locate::bayes::FRAMES;
use invmine_store::{Example, MODEL_FORMAT, TrainedModel};
use std::{collections::BTreeSet, io::Write};

fn quote(text: &str) -> String {
    let escape = |c: char| if "\\'\"%".contains(c) { format!("\\{c}") } else { c.to_string() };
    format!("'{}'", text.replace(char::is_control, " ").chars().map(escape).collect::<String>())
}

pub fn write(model: &TrainedModel, output: &mut dyn Write) -> Result<()> {
    let mut rows: Vec<Vec<Option<String>>> = Vec::new();
    for Example { id, function, block, failures } in &model.mutants {
        let label = format!("{function}: {block}");
        for &(at, _) in failures {
            let cells = [Some(&*id.0)].into_iter().chain(model.failures[at].features()).chain([Some(&*label)]);
            rows.push(cells.map(|cell| cell.map(quote)).collect());
        }
    }
    writeln!(output, "% Written by invmine, export format {MODEL_FORMAT}\n@relation failures\n")?;
    let names = ["mutant", "test", "kind", "place"].map(String::from).into_iter();
    for (column, name) in names.chain((1..=FRAMES).map(|it| format!("frame{it}"))).chain(["block".into()]).enumerate() {
        let values: BTreeSet<&str> = rows.iter().filter_map(|row| row[column].as_deref()).chain(["'NA'"]).collect();
        writeln!(output, "@attribute {name} {{{}}}", Vec::from_iter(values).join(","))?;
    }
    writeln!(output, "\n@data")?;
    for row in &rows {
        writeln!(output, "{}", Vec::from_iter(row.iter().map(|cell| cell.as_deref().unwrap_or("?"))).join(","))?;
    }
    Ok(())
}
