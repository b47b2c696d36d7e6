//! Findings as the lines that cargo prints for the compiler's messages, which editors read.

use super::document::Report;
use super::remarks::{self, Remark};
use super::text::printable;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use invmine_engine::suggest::{Patch, Suggested};
use invmine_model::SourceFile;
use invmine_source::{Project, is_product, normalize, read_source};
use serde_json::{Value, json};
use std::{collections::HashMap, ops::Range};

fn span(source: &SourceFile, range: Range<usize>, replacement: Option<String>) -> Value {
    let [(line_start, column_start), (line_end, column_end)] = [range.start, range.end].map(|at| source.position(at));
    let lines = (line_start..=line_end).map(|line| {
        let text = &source.text[source.lines(line, line)];
        let (start, end) = ((line == line_start).then_some(column_start), (line == line_end).then_some(column_end));
        json!({ "text": text, "highlight_start": start.unwrap_or(1), "highlight_end": end.unwrap_or(text.chars().count() + 1) })
    });
    json!({
        "file_name": source.name,
        "byte_start": range.start,
        "byte_end": range.end,
        "line_start": line_start,
        "line_end": line_end,
        "column_start": column_start,
        "column_end": column_end,
        "is_primary": true,
        "text": Vec::from_iter(lines),
        "label": null,
        // It pins what the code does today, which only the user can know to be right.
        "suggestion_applicability": replacement.as_ref().map(|_| "MaybeIncorrect"),
        "suggested_replacement": replacement,
        "expansion": null,
    })
}

fn child(level: &str, message: &str, spans: &[Value]) -> Value {
    json!({ "message": message, "code": null, "level": level, "spans": spans, "children": [], "rendered": null })
}

/// One insertion, which compiles whichever other suggestions are taken.
fn fix(suggested: &Suggested) -> Option<Value> {
    let (insertion, source) = (suggested.alone.as_ref()?, &suggested.source);
    let text = insertion.text.replace('\n', if source.text.contains("\r\n") { "\r\n" } else { "\n" });
    let edit = span(source, insertion.offset..insertion.offset, Some(text));
    Some(child("help", &format!("add a test of `{}` that catches this", suggested.function), &[edit]))
}

fn diagnostic(remark: &Remark, source: &SourceFile, patch: &Patch) -> Value {
    let Remark { rule, start, end, title, details, mutants, .. } = remark;
    let end = end.unwrap_or((start.0, usize::MAX));
    let range = source.offset(start.0, start.1)..source.offset(end.0, end.1);
    let (name, level) = match &**rule {
        remarks::LEFT_BASELINE | remarks::DIFFERS => ("error", Level::ERROR),
        _ => ("warning", Level::WARNING),
    };
    let lines = source.lines(start.0, end.0);
    let marked = AnnotationKind::Primary.span(range.start - lines.start..range.end - lines.start);
    let snippet = Snippet::source(&source.text[lines]).line_start(start.0).path(&source.name).annotation(marked);
    let group = Group::with_title(level.primary_title(printable(title))).element(snippet);
    let rendered =
        Renderer::plain().render(&[group.elements(details.iter().map(|it| Level::NOTE.message(printable(it))))]);

    let caught = |it: &&Suggested| mutants.iter().filter(|key| it.kills.contains(key)).count();
    let best = patch.suggestions.iter().filter(|it| it.alone.is_some() && caught(it) > 0).max_by_key(caught);
    let children = details.iter().map(|note| child("note", note, &[])).chain(best.and_then(fix));
    json!({
        "$message_type": "diagnostic",
        "message": title,
        "code": { "code": format!("invmine::{}", rule.replace('-', "_")), "explanation": null },
        "level": name,
        "spans": [span(source, range, None)],
        "children": Vec::from_iter(children),
        "rendered": rendered + "\n\n",
    })
}

pub fn render(report: &Report, project: &Project, patch: &Patch) -> String {
    let (mut text, mut sources) = (String::new(), HashMap::new());
    for remark in remarks::to_act_on(report).into_iter().chain(remarks::suspects(report)) {
        let path = normalize(&project.root.join(&remark.file));
        let source = sources.entry(remark.file.clone()).or_insert_with(|| read_source(remark.file.clone(), &path).ok());
        let package = project.package_of(&path).or(project.members.first());
        let Some((source, package)) = source.as_ref().zip(package) else { continue };
        let own = package.targets.iter().find(|target| target.src_path == path);
        let line = json!({
            "reason": "compiler-message",
            "package_id": package.id,
            "manifest_path": package.manifest_path,
            "target": own.or(package.targets.iter().find(|target| is_product(target))).or(package.targets.first()),
            "message": diagnostic(&remark, source, patch),
        });
        text += &format!("{line}\n");
    }
    text + &format!("{}\n", json!({ "reason": "build-finished", "success": true }))
}
