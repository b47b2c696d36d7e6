//! Chooses a module for each new test, and writes the tests into it in the project's own format.

use super::candidates::{Candidate, Form};
use super::patch::{Insertion, Suggested};
use anyhow::Result;
use invmine_calls::api::TestModule;
use invmine_calls::explore::test_file::{Imports, snake_case, test_name};
use invmine_calls::model::Example;
use invmine_model::{End, Event, Events, Origin, TestTarget};
use invmine_source::WorkingCopy;
use invmine_system::Limits;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

/// Stands between the pieces that go to rustfmt together.
const SEPARATOR: &str = "// ---";
/// A test with more is hard to take in.
const EXAMPLES_PER_TEST: usize = 16;

#[derive(Clone)]
pub struct NewTest<'a> {
    pub name: String,
    pub test_module: &'a TestModule,
    pub examples: Vec<Example>,
    /// Its place among the new tests.
    pub order: usize,
}

impl<'a> NewTest<'a> {
    /// Its name serves only until it is [`grouped`].
    pub fn of(test_module: &'a TestModule, example: Example) -> Self {
        let name = format!("example_{}", invmine_model::data_hash(&(&example.lines, &example.kills)));
        Self { name, test_module, examples: vec![example], order: 0 }
    }

    pub fn path(&self) -> String {
        format!("{}{}", self.test_module.prefix, self.name)
    }

    fn text(&self, imports: &mut Imports) -> String {
        imports.test(&self.name, &Vec::from_iter(&self.examples))
    }
}

fn can_hold(test_module: &TestModule, example: &Example) -> bool {
    match &example.origin {
        _ if test_module.is_conditional => false,
        // A module beside the code needs no change to the manifest.
        Origin::Library if test_module.manifest_entry.is_some() => false,
        Origin::Library => test_module.target == TestTarget::Lib || test_module.target.is_integration(),
        Origin::Program { .. } => test_module.target.is_integration(),
        Origin::Tests(module) => *module == test_module.module(),
    }
}

/// The module whose tests speak most of the function. A new one is the last resort.
pub fn test_module_for<'m>(test_modules: &'m [TestModule], example: &Example) -> Option<&'m TestModule> {
    let (owner, name) = example.function.rsplit_once("::").unwrap_or(("", &example.function));
    let worth = |module: &&TestModule| {
        let mentions = |name: &str| module.words.get(name).copied().unwrap_or(0);
        let is_beside = module.tested.as_ref() == Some(&example.file);
        let is_outside = module.tested.is_none();
        let stem = module.source.path.file_stem().unwrap_or_default().to_string_lossy();
        let is_named_for_it = stem.ends_with(&format!("_{}", snake_case(owner)));
        let subject = mentions(if owner.is_empty() { name } else { owner });
        let fitness = match module.is_new() {
            true => u8::from(is_outside) * 2 + u8::from(is_beside),
            false => 3 + u8::from(is_outside || is_beside),
        };
        let style = (mentions("test") > 0, mentions("assert") + mentions("assert_eq") > 0);
        (style, subject > 0 || is_beside, fitness, is_named_for_it, is_outside, subject, mentions("test"))
    };
    test_modules.iter().filter(|module| can_hold(module, example)).max_by_key(worth)
}

/// Examples of one topic share a test, with a name that its module does not have yet.
pub fn grouped(singles: Vec<Candidate>) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let mut groups = BTreeMap::new();
    for single in singles {
        let Form::Test(NewTest { test_module, mut examples, .. }) = single.form else {
            candidates.push(single);
            continue;
        };
        let Example { function, topic, conditions, runtime, is_item, .. } = examples[0].clone();
        let key = (test_module.module(), function, topic, conditions, runtime.is_some(), is_item, single.is_asked);
        groups.entry(key).or_insert((test_module, Vec::new())).1.append(&mut examples);
    }
    let mut taken = BTreeSet::new();
    for ((.., is_item, is_asked), (test_module, mut all)) in groups {
        all.sort_by_cached_key(|it| (it.detail.clone(), it.lines.len(), it.on_one_line().len()));
        // A detail that several share is worth a name of its own.
        let sharing = |detail: &str| all.iter().filter(|it| it.detail == detail && !detail.is_empty()).count();
        let (common, rest): (Vec<_>, Vec<_>) = all.iter().partition(|it| sharing(&it.detail) >= EXAMPLES_PER_TEST / 4);
        let kinds = common.chunk_by(|a, b| a.detail == b.detail).chain([&rest[..]]);
        for examples in kinds.flat_map(|alike| alike.chunks(if is_item { 1 } else { EXAMPLES_PER_TEST })) {
            let wanted = test_name(examples);
            let mut names = [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}")));
            let name = names.find(|name| !test_module.words.contains_key(name) && taken.insert(name.clone()));
            let examples = examples.iter().copied().cloned().collect();
            let test = NewTest { name: name.unwrap_or(wanted), test_module, examples, order: candidates.len() };
            candidates.push(Candidate { form: Form::Test(test), guesses: Vec::new(), is_asked });
        }
    }
    candidates
}

fn indented(test_module: &TestModule, text: &str) -> String {
    let indent = if test_module.is_nested { "    " } else { "" };
    Vec::from_iter(text.trim_end().lines().map(|line| format!("{indent}{line}").trim_end().to_owned())).join("\n")
}

/// Adds a test that holds its own imports. Where the test module is no module yet, the test gets one of its own.
fn alone(NewTest { name, test_module, .. }: &NewTest, snippet: &str) -> Option<Insertion> {
    let test = indented(test_module, snippet);
    let text = match test_module.new_module {
        Some(_) => format!("\n\n#[cfg(test)]\nmod {name} {{\n{test}\n}}"),
        None => format!("\n\n{test}"),
    };
    (!test_module.source.text.is_empty()).then_some(Insertion { offset: test_module.end, rank: 0, text })
}

/// The `extern crate` that these imports need, if any, and the imports as they must then be.
fn with_crate(test_module: &TestModule, imports: &Imports) -> [String; 2] {
    let lines = imports.lines("");
    let is_old = imports.edition == "2015";
    let lacks = |name: &str| lines.contains(&format!("use {name}::")) && !test_module.words.contains_key(name);
    if imports.is_no_std && lacks("std") && !(test_module.library.names_std && is_old) {
        ["extern crate std;\n\n".into(), if is_old { lines.replace("use std::", "use self::std::") } else { lines }]
    } else if is_old && test_module.target.is_integration() && lacks(imports.root) {
        [format!("extern crate {};\n\n", imports.root), lines]
    } else {
        [String::new(), lines]
    }
}

/// What opens and closes a module's new tests.
fn frame(test_module: &TestModule, head: &str) -> Vec<Insertion> {
    let at = |offset: usize, rank: usize, text: String| Insertion { offset, rank, text };
    let TestModule { source, end, .. } = test_module;
    match (&test_module.new_module, test_module.imports) {
        (Some(name), _) => {
            let open = format!("\n\n#[cfg(test)]\nmod {name} {{\n{head}");
            vec![at(*end, 0, open.trim_end().into()), at(*end, usize::MAX, "\n}".into())]
        }
        _ if test_module.is_new() => vec![at(*end, 0, head.into()), at(*end, usize::MAX, "\n".into())],
        _ if head.is_empty() => Vec::new(),
        // A blank line keeps rustfmt from sorting them in among the others.
        (_, (offset, true)) => vec![at(offset, 0, format!("\n\n{head}"))],
        (_, (offset, false)) => {
            let line = source.line(offset);
            let margin =
                source.text[source.lines(line, line).start..offset].replace(|it: char| !it.is_whitespace(), "");
            vec![at(offset, 0, format!("{}\n\n{margin}", head.trim_start()))]
        }
    }
}

pub struct Placer<'a> {
    pub copy: &'a WorkingCopy,
    pub events: &'a dyn Events,
    /// Whether rustfmt is to run.
    pub formats: bool,
}

impl Placer<'_> {
    /// In the same order.
    pub fn place(&self, candidates: &[Candidate]) -> Result<Vec<Suggested>> {
        let mut placed = BTreeMap::new();
        let mut by_module = BTreeMap::<_, (Vec<usize>, Vec<&NewTest>)>::new();
        for (index, candidate) in candidates.iter().enumerate() {
            match &candidate.form {
                Form::Assertion(assertion) => _ = placed.insert(index, (**assertion).clone()),
                Form::Test(test) => by_module.entry(test.test_module.module()).or_default().extend([(index, test)]),
            }
        }
        for (positions, tests) in by_module.into_values() {
            placed.extend(positions.into_iter().zip(self.in_one_module(&tests)?));
        }
        Ok(placed.into_values().collect())
    }

    fn in_one_module(&self, tests: &[&NewTest]) -> Result<Vec<Suggested>> {
        let test_module = tests[0].test_module;
        let naming = &|path: &str| test_module.naming(path);
        let no_imports = || Imports {
            root: if test_module.target.is_integration() { &test_module.library.name } else { "crate" },
            edition: &test_module.library.edition,
            is_no_std: test_module.target == TestTarget::Lib && test_module.library.is_no_std,
            naming,
            added: BTreeMap::new(),
            helpers: BTreeSet::new(),
        };
        let mut imports = no_imports();
        let mut pieces = Vec::from_iter(tests.iter().map(|test| test.text(&mut imports)));
        let [extern_crate, uses] = with_crate(test_module, &imports);
        pieces.extend([extern_crate.clone() + &uses, Vec::from_iter(imports.helpers).join("\n\n")]);
        // rustfmt leaves alone a statement that it cannot fit, so each must stand right already.
        let mut pieces =
            self.formatted(test_module, pieces.iter().map(|piece| indented(test_module, piece)).collect())?;
        let helpers = pieces.pop().unwrap_or_default();
        let head = pieces.pop().unwrap_or_default();

        let at_end = |rank: usize, text: String| Insertion { offset: test_module.end, rank, text };
        let mut shared = frame(test_module, &head);
        if !helpers.is_empty() {
            shared.push(at_end(usize::MAX - 1, format!("\n\n{helpers}")));
        }
        let mut gap = match (test_module.is_new() && head.is_empty(), &test_module.new_module) {
            (true, None) => "",
            (true, Some(_)) => "\n",
            (false, _) => "\n\n",
        };
        let mut placed = Vec::new();
        for (index, (test, piece)) in tests.iter().zip(pieces).enumerate() {
            let own = at_end(index + 10, format!("{gap}{piece}"));
            gap = "\n\n";
            let margin = &piece[..piece.len() - piece.trim_start().len()];
            let code = Vec::from_iter(piece.lines().map(|line| line.strip_prefix(margin).unwrap_or(line))).join("\n");
            let mut own_imports = no_imports();
            test.text(&mut own_imports);
            let snippet = extern_crate.clone() + &own_imports.inside(&code);
            placed.push(Suggested {
                function: test.examples[0].function.clone(),
                source: test_module.source.clone(),
                scope: 0..0,
                alone: alone(test, &snippet),
                manifest_entry: test_module.manifest_entry.clone(),
                code,
                snippet,
                insertions: shared.iter().cloned().chain([own]).collect(),
                kills: test.examples.iter().flat_map(|example| example.kills.clone()).collect(),
            });
        }
        Ok(placed)
    }

    /// The file stands beside the test module, so that the same settings apply.
    fn formatted(&self, test_module: &TestModule, pieces: Vec<String>) -> Result<Vec<String>> {
        if !self.formats {
            return Ok(pieces);
        }
        let body = format!("{SEPARATOR}\n{}\n{SEPARATOR}\nfn end() {{}}\n", pieces.join(&format!("\n{SEPARATOR}\n")));
        let path = test_module.source.path.with_file_name("invmine_format.rs");
        self.copy.write(&path, Some(if test_module.is_nested { format!("mod tests {{\n{body}}}\n") } else { body }))?;
        let mut command = Command::new(std::env::var_os("RUSTFMT").unwrap_or("rustfmt".into()));
        command
            .args(["--quiet", "--emit=stdout", "--edition", &test_module.library.edition])
            .arg(self.copy.path(&path));
        let output = invmine_system::output(command, Limits::default()).ok().filter(|it| it.end == End::Passed);
        self.copy.write(&path, None::<&str>)?;
        let text = output.map(|it| it.stdout.replace("\r\n", "\n")).unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        let parts = Vec::from_iter(lines.split(|line| line.trim() == SEPARATOR).skip(1));
        if parts.len() != pieces.len() + 1 {
            self.events.send(Event::CannotFormat);
            return Ok(pieces);
        }
        Ok(parts[..pieces.len()].iter().map(|part| part.join("\n").trim_matches('\n').to_owned()).collect())
    }
}
