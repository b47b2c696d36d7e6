//! The examples in a library's documentation, as a source of values.

use super::passages::{Passage, imports_of};
use crate::model::Api;
use invmine_model::SourceFile;
use invmine_source::parse_source;
use syn::{Item, Stmt};

/// Those that rustdoc runs and expects to pass, with the lines that it hides.
fn examples(docs: &str) -> impl Iterator<Item = String> {
    docs.split("```").skip(1).step_by(2).filter_map(|block| {
        let (tags, code) = block.split_once('\n')?;
        let is_run =
            tags.split(',').map(str::trim).all(|tag| ["", "rust"].contains(&tag) || tag.starts_with("edition"));
        let shown = code.lines().map(|line| match line.trim() {
            "#" => "",
            trimmed => trimmed.strip_prefix("# ").unwrap_or(line),
        });
        is_run.then(|| Vec::from_iter(shown).join("\n"))
    })
}

pub fn add_values(api: &mut Api, docs: &[String]) {
    for example in docs.iter().flat_map(|text| examples(text)) {
        let source = &SourceFile::new(String::new(), Default::default(), format!("fn example() {{\n{example}\n}}"));
        let Ok((file, _)) = parse_source(source) else { continue };
        let Some(Item::Fn(whole)) = file.items.first() else { continue };
        let main = whole.block.stmts.iter().find_map(|statement| match statement {
            Stmt::Item(Item::Fn(function)) if function.sig.ident == "main" => Some(function),
            _ => None,
        });
        let statements = &main.unwrap_or(whole).block.stmts;
        let mut imports = imports_of(&whole.block.stmts);
        imports.extend(imports_of(statements));
        imports.entry(api.name.clone()).or_insert(api.name.clone());
        for path in imports.values_mut() {
            if let Some(rest) = path.strip_prefix(&api.name).filter(|rest| rest.is_empty() || rest.starts_with("::")) {
                *path = format!("crate{rest}");
            }
        }
        Passage { source, name: String::new(), statements, imports }.add_values(api);
    }
}
