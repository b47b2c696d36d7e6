//! The report as one page that works offline. The page holds the data, and its scripts draw it.

use super::document::Report;
use anyhow::Result;
use askama::Template;
use invmine_model::Program;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

pub const FILE_NAME: &str = "report.html";
const STYLE: &str = include_str!("../templates/page/style.css");
const SCRIPTS: [&str; 13] = [
    include_str!("../templates/page/elements.js"),
    include_str!("../templates/page/place.js"),
    include_str!("../templates/page/lists.js"),
    include_str!("../templates/page/data.js"),
    include_str!("../templates/page/mutants.js"),
    include_str!("../templates/page/changes.js"),
    include_str!("../templates/page/bugs.js"),
    include_str!("../templates/page/overview.js"),
    include_str!("../templates/page/source.js"),
    include_str!("../templates/page/functions.js"),
    include_str!("../templates/page/protocols.js"),
    include_str!("../templates/page/study.js"),
    include_str!("../templates/page/main.js"),
];

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    name: &'a str,
    data: String,
}

pub fn render(name: &str, report: &Report, program: &Program) -> Result<String> {
    let compared = report.check.iter().flat_map(|check| &check.against);
    let files: BTreeSet<&String> = (report.mutants().iter().map(|mutant| &mutant.file))
        .chain(report.functions.iter().flatten().map(|function| &function.file))
        .chain(report.bugs.iter().flatten().map(|bug| &bug.file))
        .chain(report.suspects.iter().flatten().map(|suspect| &suspect.file))
        .chain(
            compared
                .flat_map(|it| it.differences.iter().chain(&it.intended))
                .flat_map(|it| &it.places)
                .map(|it| &it.file),
        )
        .collect();
    let sources: BTreeMap<_, _> =
        files.into_iter().filter_map(|file| Some((file, program.source_named(file)?.code()))).collect();
    let data = json!({ "report": report.published(), "sources": sources });
    // Only a `<` can end a script element, and in JSON one can stand only inside a string.
    Ok(Page { name, data: data.to_string().replace('<', "\\u003c") }.render()?)
}
