//! The subcommand's source keeps to its layers.

use crate::support::{files, repository};
use std::collections::BTreeSet;
use syn::visit::{self, Visit};

const LAYERS: [&str; 9] = ["model", "system", "source", "store", "build", "run", "engine", "report", "cli"];

/// The start of each path in some code, with `crate` and `super` resolved. Macros and attributes count too.
fn roots(code: &str, module: &[&str]) -> BTreeSet<String> {
    struct Paths(Vec<Vec<String>>);
    impl Paths {
        fn import(&mut self, mut prefix: Vec<String>, tree: &syn::UseTree) {
            match tree {
                syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.import(prefix.clone(), tree)),
                syn::UseTree::Path(path) => self.import([prefix, vec![path.ident.to_string()]].concat(), &path.tree),
                syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                    prefix.push(ident.to_string());
                    self.0.push(prefix);
                }
                syn::UseTree::Glob(_) => self.0.push([prefix, vec!["*".into()]].concat()),
            }
        }
    }
    impl Visit<'_> for Paths {
        fn visit_item_use(&mut self, import: &syn::ItemUse) {
            self.import(Vec::new(), &import.tree);
        }
        fn visit_visibility(&mut self, _: &syn::Visibility) {}
        fn visit_path(&mut self, path: &syn::Path) {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
            visit::visit_path(self, path);
        }
        fn visit_token_stream(&mut self, tokens: &proc_macro2::TokenStream) {
            let text = tokens.to_string().replace(" :: ", "::");
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).filter(|it| it.contains("::"));
            self.0.extend(words.map(|path| path.split("::").map(String::from).collect()));
        }
    }
    let mut paths = Paths(Vec::new());
    paths.visit_file(&syn::parse_file(code).unwrap());
    let resolve = |path: Vec<String>| match path.iter().take_while(|part| *part == "super").count() {
        0 if path[0] == "crate" => Some(format!("crate::{}", path.get(1)?)),
        0 => Some(path[..path.len().min(2)].join("::")),
        up => Some(format!("crate::{}", path.get(up).filter(|_| up >= module.len())?)),
    };
    paths.0.into_iter().filter_map(resolve).collect()
}

/// What a module uses that it may not.
fn trespasses(code: &str, module: &[&str]) -> Vec<String> {
    let rank =
        LAYERS.iter().position(|layer| *layer == module[0]).unwrap_or_else(|| panic!("{module:?} is in no layer"));
    let is_forbidden = |root: &String| match root.strip_prefix("crate::") {
        Some(layer) => !LAYERS[..=rank].contains(&layer),
        None if ["std::fs", "std::env", "std::io"].contains(&&**root) => module[0] == "model",
        None => {
            root.starts_with("clap") && module[0] != "cli"
                || root.starts_with("anstream::eprint") && module[0] != "report"
        }
    };
    roots(code, module).into_iter().filter(is_forbidden).collect()
}

#[test]
fn no_layer_uses_one_that_comes_after_it() {
    let sources = files(&repository().join("cargo-invmine/src"));
    assert!(sources.len() > LAYERS.len());
    // Unit tests hold sample code, with paths of its own.
    for (path, bytes) in sources.iter().filter(|(path, _)| **path != *"main.rs" && !path.ends_with("tests.rs")) {
        let stem = path.with_extension("");
        let module = Vec::from_iter(stem.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod"));
        assert_eq!(trespasses(str::from_utf8(bytes).unwrap(), &module), [""; 0], "{}", path.display());
    }
}

#[test]
fn a_step_back_is_seen_however_it_is_written() {
    for code in [
        "use crate::{model::End, report::text};",
        "use super::super::report;",
        "fn f() { crate::report::text::print(); }",
        "fn f() { vec![crate::report::text::print()]; }",
    ] {
        assert_eq!(trespasses(code, &["engine", "judge"]), ["crate::report"], "{code}");
    }
    assert_eq!(trespasses("use crate::*; use super::*;", &["engine", "judge"]), ["crate::*"]);
    assert_eq!(trespasses("use std::{fs, fmt};", &["model", "ids"]), ["std::fs"]);
}
