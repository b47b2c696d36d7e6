//! Chooses a module for each new test, and writes the tests into it in the project's own format.

use super::patch::Insertion;
use anyhow::Result;
use invmine_calls::api::{TestModule, TestModules};
use invmine_calls::explore::test_file::{Imports, snake_case};
use invmine_calls::model::Example;
use invmine_model::{End, MutantKey, Origin, TestTarget};
use invmine_source::WorkingCopy;
use invmine_system::Limits;
use std::{collections::BTreeMap, process::Command};

/// Stands between the pieces that go to rustfmt together.
const SEPARATOR: &str = "// ---";

#[derive(Clone)]
pub struct NewTest {
    pub name: String,
    pub test_module: usize,
    pub examples: Vec<(Example, Vec<MutantKey>)>,
}

/// A test as it stands in its module.
pub struct Placed {
    pub code: String,
    /// As `code`, with its imports and helpers inside it.
    pub snippet: String,
    /// Its own, and those that it shares with the module's other new tests.
    pub insertions: Vec<Insertion>,
}

fn can_hold(test_module: &TestModule, example: &Example) -> bool {
    match &example.origin {
        Origin::Library => test_module.target == TestTarget::Lib || test_module.target.is_integration(),
        Origin::Program { .. } => test_module.target.is_integration(),
        Origin::Tests(module) => *module == test_module.module() && !test_module.is_new(),
    }
}

/// The module whose tests speak most of the function. A new one is the last resort.
pub fn test_module_for(
    test_modules: &TestModules,
    example: &Example,
    is_open: impl Fn(&TestModule) -> bool,
) -> Option<usize> {
    let mentions = |test_module: &TestModule, name: &str| test_module.words.get(name).copied().unwrap_or(0);
    let (owner, name) = example.function.rsplit_once("::").unwrap_or(("", &example.function));
    let worth = |test_module: &TestModule| {
        let (is_beside, is_outside) =
            (test_module.tested.as_ref() == Some(&example.file), test_module.tested.is_none());
        let is_named_for_it = test_module
            .source
            .path
            .file_stem()
            .is_some_and(|it| it.to_string_lossy().ends_with(&format!("_{}", snake_case(owner))));
        let subject = mentions(test_module, if owner.is_empty() { name } else { owner });
        let fitness = if test_module.is_new() {
            u8::from(is_outside) * 2 + u8::from(is_beside)
        } else {
            3 + u8::from(is_outside || is_beside)
        };
        (
            mentions(test_module, "test") > 0,
            ["assert", "assert_eq"].iter().any(|it| mentions(test_module, it) > 0),
            subject > 0 || is_beside,
            fitness,
            is_named_for_it,
            is_outside,
            subject,
            mentions(test_module, "test"),
        )
    };
    test_modules
        .all
        .iter()
        .enumerate()
        .filter(|(_, test_module)| is_open(test_module) && can_hold(test_module, example))
        .max_by_key(|(_, test_module)| worth(test_module))
        .map(|(index, _)| index)
}

/// Adds a test that holds its own imports. Where the test module is no module yet, the test gets one of its own.
pub fn alone(test_module: &TestModule, name: &str, snippet: &str) -> Option<Insertion> {
    let indent = |line: &str| format!("{}{line}", if test_module.is_nested && !line.is_empty() { "    " } else { "" });
    let test = Vec::from_iter(snippet.lines().map(indent)).join("\n");
    let text = match test_module.new_module {
        Some(_) => format!("\n\n#[cfg(test)]\nmod {name} {{\n{test}\n}}"),
        None => format!("\n\n{test}"),
    };
    (!test_module.source.text.is_empty()).then_some(Insertion { offset: test_module.end, rank: 0, text })
}

pub struct Placer<'a> {
    pub test_modules: &'a TestModules,
    pub copy: &'a WorkingCopy,
}

impl Placer<'_> {
    /// The tests of one test module. Also tells whether rustfmt ran.
    pub fn place(&self, tests: &[&NewTest], formats: bool) -> Result<(Vec<Placed>, bool)> {
        let (test_modules, test_module) = (self.test_modules, &self.test_modules.all[tests[0].test_module]);
        let is_inside = !test_module.target.is_integration();
        let (root, is_no_std) = (
            if is_inside { "crate" } else { &test_modules.library },
            test_module.target == TestTarget::Lib && test_modules.is_no_std,
        );
        let naming = &|path: &str| test_module.naming(path);
        let no_imports = || Imports {
            root,
            edition: &test_modules.edition,
            is_no_std,
            naming,
            added: BTreeMap::new(),
            helpers: Default::default(),
        };
        let mut imports = no_imports();
        let mut pieces = Vec::from_iter(
            tests.iter().map(|it| imports.test(&it.name, &Vec::from_iter(it.examples.iter().map(|it| &it.0)))),
        );
        let (is_old, mut head) = (test_modules.edition == "2015", imports.lines(""));
        if is_no_std
            && head.contains("use std::")
            && !test_module.words.contains_key("std")
            && !(test_modules.names_std && is_old)
        {
            head = format!(
                "extern crate std;\n\n{}",
                head.replace("use std::", if is_old { "use self::std::" } else { "use std::" })
            );
        } else if is_old && head.contains(&format!("{root}::")) && !is_inside && !test_module.words.contains_key(root) {
            head.insert_str(0, &format!("extern crate {root};\n\n"));
        }
        let crates =
            String::from_iter(head.lines().filter(|it| it.starts_with("extern crate")).map(|it| format!("{it}\n\n")));
        pieces.extend([head, Vec::from_iter(imports.helpers).join("\n\n")]);
        // rustfmt leaves alone a statement that it cannot fit, so each must stand right already.
        let indent = if test_module.is_nested { "    " } else { "" };
        for piece in &mut pieces {
            *piece =
                Vec::from_iter(piece.trim_end().lines().map(|line| format!("{indent}{line}").trim_end().to_owned()))
                    .join("\n");
        }
        let formatted = if formats { self.formatted(test_module, &pieces)? } else { None };
        let (was_formatted, mut pieces) = (formatted.is_some(), formatted.unwrap_or(pieces));
        let (helper, head) = (pieces.pop().unwrap_or_default(), pieces.pop().unwrap_or_default());

        let at_end = |rank: usize, text: String| Insertion { offset: test_module.end, rank, text };
        let mut shared = Vec::from_iter((!helper.is_empty()).then(|| at_end(usize::MAX - 1, format!("\n\n{helper}"))));
        let mut gap = if test_module.is_new() && head.is_empty() {
            &"\n"[usize::from(test_module.new_module.is_none())..]
        } else {
            "\n\n"
        };
        shared.extend(match (&test_module.new_module, test_module.imports) {
            (Some(name), _) => {
                let open = format!("\n\n#[cfg(test)]\nmod {name} {{{}{head}", if head.is_empty() { "" } else { "\n" });
                vec![at_end(0, open), at_end(usize::MAX, "\n}".into())]
            }
            _ if test_module.is_new() => vec![at_end(0, head), at_end(usize::MAX, "\n".into())],
            _ if head.is_empty() => Vec::new(),
            // A blank line keeps rustfmt from sorting them in among the others.
            (_, (offset, true)) => vec![Insertion { offset, rank: 0, text: format!("\n\n{head}") }],
            (_, (offset, false)) => {
                let line = test_module.source.lines(test_module.source.line(offset), test_module.source.line(offset));
                vec![Insertion {
                    offset,
                    rank: 0,
                    text: format!(
                        "{}\n\n{}",
                        head.trim_start(),
                        &test_module.source.text[line.start..offset].replace(|it: char| !it.is_whitespace(), "")
                    ),
                }]
            }
        });
        let mut placed = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            let own = at_end(index + 10, format!("{}{piece}", std::mem::replace(&mut gap, "\n\n")));
            let margin = &piece[..piece.len() - piece.trim_start().len()];
            let code = Vec::from_iter(piece.lines().map(|line| line.strip_prefix(margin).unwrap_or(line))).join("\n");
            let mut alone = no_imports();
            alone.test(&tests[index].name, &Vec::from_iter(tests[index].examples.iter().map(|it| &it.0)));
            let snippet = crates.clone() + &alone.inside(&code);
            placed.push(Placed { code, snippet, insertions: shared.iter().cloned().chain([own]).collect() });
        }
        Ok((placed, was_formatted))
    }

    /// `None` if there is no rustfmt. The file stands beside the test module, so that the same settings apply.
    fn formatted(&self, test_module: &TestModule, pieces: &[String]) -> Result<Option<Vec<String>>> {
        let body = format!("{SEPARATOR}\n{}\n{SEPARATOR}\nfn end() {{}}\n", pieces.join(&format!("\n{SEPARATOR}\n")));
        let path = test_module.source.path.with_file_name("invmine_format.rs");
        self.copy.write(&path, Some(if test_module.is_nested { format!("mod tests {{\n{body}}}\n") } else { body }))?;
        let mut command = Command::new(std::env::var_os("RUSTFMT").unwrap_or("rustfmt".into()));
        command.args(["--quiet", "--emit=stdout", "--edition", &self.test_modules.edition]).arg(self.copy.path(&path));
        let output = invmine_system::output(command, Limits::default()).ok().filter(|it| it.end == End::Passed);
        self.copy.write(&path, None::<&str>)?;
        let text = output.map(|it| it.stdout.replace("\r\n", "\n")).unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        let parts = Vec::from_iter(
            lines
                .split(|line| line.trim() == SEPARATOR)
                .skip(1)
                .map(|part| part.join("\n").trim_matches('\n').to_owned()),
        );
        Ok((parts.len() == pieces.len() + 1).then(|| parts[..pieces.len()].into()))
    }
}
