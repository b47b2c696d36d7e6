//! Puts examples into test functions, with the imports that they need where they are to stand.

pub use super::naming::{snake_case, test_name};

use crate::api::Naming;
use crate::model::{Api, Code, Example, Runtime, last_name};
use invmine_model::TestText;
use std::collections::{BTreeMap, BTreeSet};

/// What the prelude of `std` has and that of `core` lacks, with the code that shows a use of each.
const ALLOCATING: [(&str, &str); 6] = [
    ("std::boxed::Box", "Box::"),
    ("std::format", "format!("),
    ("std::string::String", "String::"),
    ("std::string::ToString", ".to_string()"),
    ("std::vec", "vec!["),
    ("std::vec::Vec", "Vec"),
];
const PRELUDE: [&str; 5] =
    ["std::option::Option", "std::result::Result", "std::vec::Vec", "std::string::String", "std::boxed::Box"];
/// In the prelude since edition 2021.
const NEWER_PRELUDE: [&str; 2] = ["std::convert::TryFrom", "std::iter::FromIterator"];

/// The imports of one module's new tests.
pub struct Imports<'a> {
    /// What stands for `crate`.
    pub root: &'a str,
    pub edition: &'a str,
    pub is_no_std: bool,
    pub naming: &'a dyn Fn(&str) -> Naming,
    /// Each name with its path.
    pub added: BTreeMap<String, String>,
    /// The source of each.
    pub helpers: BTreeSet<String>,
}

impl Imports<'_> {
    fn in_full(&self, path: &str) -> String {
        path.strip_prefix("crate::").map_or(path.into(), |rest| format!("{}::{rest}", self.root))
    }

    fn name(&mut self, path: &str, is_trait: bool) -> String {
        let (name, full) = (last_name(path), self.in_full(path));
        let is_known = (PRELUDE.contains(&path) && !(self.is_no_std && ALLOCATING.iter().any(|it| it.0 == path)))
            || (NEWER_PRELUDE.contains(&path) && self.edition >= "2021");
        match (self.naming)(path) {
            _ if is_known => {}
            Naming::InScope => {}
            _ if name == "*" => _ = self.added.insert(full.clone(), full),
            Naming::Import if !path.contains("::") => {}
            Naming::Import if *self.added.entry(name.into()).or_insert(full.clone()) == full => {}
            _ if is_trait => _ = self.added.insert(format!("_{full}"), format!("{full} as _")),
            // There a path starts in the module that holds it.
            _ => return if self.edition == "2015" && !full.starts_with("crate") { format!("::{full}") } else { full },
        }
        name.into()
    }

    fn line(&mut self, code: &Code) -> String {
        for (name, source) in code.helpers() {
            if (self.naming)(name) != Naming::InScope {
                let source = self.line(source);
                self.helpers.insert(source);
            }
        }
        let mut line = code.with_paths(|path| self.name(path, false)).to_string();
        for (path, sign) in ALLOCATING {
            if self.is_no_std && line.contains(sign) && !line.contains(path) {
                let name = self.name(path, path.ends_with("ToString"));
                line = line.replace(sign, &sign.replacen(last_name(path), &name, 1));
            }
        }
        line
    }

    /// As a test function, unformatted.
    pub fn test(&mut self, name: &str, examples: &[&Example]) -> String {
        if examples[0].is_item {
            let call = examples[0].lines[0].with_binding(name).to_string();
            return examples[0].conditions.iter().chain([&call]).map(|line| format!("{line}\n")).collect();
        }
        if examples[0].conditions.is_empty() {
            return self.function(name, examples);
        }
        // Where `cfg` leaves a test out, its imports and helpers must go with it.
        let mut own = Imports { added: BTreeMap::new(), helpers: BTreeSet::new(), ..*self };
        let test = own.function(name, examples);
        own.inside(&test)
    }

    fn function(&mut self, name: &str, examples: &[&Example]) -> String {
        let mut body = String::new();
        let mut had_setup = false;
        for (index, example) in examples.iter().enumerate() {
            example.traits.iter().for_each(|path| _ = self.name(path, true));
            let lines = Vec::from_iter(example.lines.iter().map(|line| self.line(line)));
            let has_setup = lines.iter().any(|line| !line.starts_with("assert") && !line.starts_with("let result"));
            if index > 0 && (has_setup || had_setup) {
                body.push('\n');
            }
            had_setup = has_setup;
            body.extend(lines.iter().flat_map(|line| line.lines()).map(|line| format!("    {line}\n")));
        }
        let lints = BTreeSet::from_iter(examples.iter().flat_map(|example| &example.allowed_lints).cloned());
        let allowance = (!lints.is_empty()).then(|| format!("#[allow({})]", Vec::from_iter(lints).join(", ")));
        let attributes = String::from_iter(examples[0].conditions.iter().chain(&allowance).map(|it| format!("{it}\n")));
        match examples.iter().find_map(|example| example.runtime.as_ref()) {
            None => format!("{attributes}#[test]\nfn {name}() {{\n{body}}}\n"),
            Some(Runtime { attribute: Some(test), .. }) => {
                format!("{attributes}{test}\nasync fn {name}() {{\n{body}}}\n")
            }
            Some(Runtime { executor, .. }) => {
                let body = String::from_iter(body.lines().map(|line| format!("    {line}\n")));
                format!(
                    "{attributes}#[test]\nfn {name}() {{\n    {}(async {{\n{body}    }});\n}}\n",
                    self.line(executor)
                )
            }
        }
    }

    /// Puts the imports and helpers at the start of a test's body.
    pub fn inside(&self, test: &str) -> String {
        let helpers = self.helpers.iter().flat_map(|source| source.lines()).map(|line| format!("    {line}\n"));
        test.replacen("() {\n", &format!("() {{\n{}{}", self.lines("    "), String::from_iter(helpers)), 1)
    }

    /// One `use` for each module.
    pub fn lines(&self, indent: &str) -> String {
        let mut by_module = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (module, name) in self.added.values().filter_map(|path| path.rsplit_once("::")) {
            by_module.entry(module).or_default().insert(name);
        }
        let line = |(module, names): (&str, BTreeSet<&str>)| match &Vec::from_iter(names)[..] {
            [only] => format!("{indent}use {module}::{only};\n"),
            names => format!("{indent}use {module}::{{{}}};\n", names.join(", ")),
        };
        by_module.into_iter().map(line).collect()
    }
}

/// A test that holds its own imports. Unless it belongs in a module of the project's, it is a whole file for `tests/`.
pub fn standalone(example: &Example, api: &Api, edition: &str) -> TestText {
    let name = test_name(&[example]);
    let root = api.root.trim_start_matches(':');
    let (added, helpers) = Default::default();
    let mut imports = Imports { root, edition, is_no_std: false, naming: &|_| Naming::Import, added, helpers };
    let test = imports.test(&name, &[&Example { conditions: Vec::new(), ..example.clone() }]);
    if api.module().is_some() {
        return TestText { name, text: imports.inside(&test) };
    }
    let mut text = test.replacen("() {\n", &format!("() {{\n{}", imports.lines("    ")), 1);
    text.extend(imports.helpers.iter().map(|source| format!("\n{source}\n")));
    text.extend((edition == "2015" && !root.is_empty()).then(|| format!("\nextern crate {root};\n")));
    TestText { name, text }
}
