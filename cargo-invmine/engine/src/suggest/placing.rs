//! Chooses a module for each new test, and writes the tests into it in the project's own format.

use super::patch::Insertion;
use anyhow::Result;
use invmine_calls::api::{Home, Homes};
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
    pub home: usize,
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

fn can_hold(home: &Home, example: &Example) -> bool {
    match &example.origin {
        Origin::Library => home.target == TestTarget::Lib || home.target.is_integration(),
        Origin::Program { .. } => home.target.is_integration(),
        Origin::Tests(module) => *module == home.module() && !home.is_new(),
    }
}

/// The module whose tests speak most of the function. A new one is the last resort.
pub fn home_for(homes: &Homes, example: &Example, is_open: impl Fn(&Home) -> bool) -> Option<usize> {
    let mentions = |home: &Home, name: &str| home.words.get(name).copied().unwrap_or(0);
    let (owner, name) = example.function.rsplit_once("::").unwrap_or(("", &example.function));
    let worth = |home: &Home| {
        let (is_beside, is_outside) = (home.tested.as_ref() == Some(&example.file), home.tested.is_none());
        let is_named_for_it = home
            .source
            .path
            .file_stem()
            .is_some_and(|it| it.to_string_lossy().ends_with(&format!("_{}", snake_case(owner))));
        let subject = mentions(home, if owner.is_empty() { name } else { owner });
        let fitness = if home.is_new() {
            u8::from(is_outside) * 2 + u8::from(is_beside)
        } else {
            3 + u8::from(is_outside || is_beside)
        };
        (
            mentions(home, "test") > 0,
            ["assert", "assert_eq"].iter().any(|it| mentions(home, it) > 0),
            subject > 0 || is_beside,
            fitness,
            is_named_for_it,
            is_outside,
            subject,
            mentions(home, "test"),
        )
    };
    homes
        .all
        .iter()
        .enumerate()
        .filter(|(_, home)| is_open(home) && can_hold(home, example))
        .max_by_key(|(_, home)| worth(home))
        .map(|(index, _)| index)
}

/// Adds a test that holds its own imports. Where the home is no module yet, the test gets one of its own.
pub fn alone(home: &Home, name: &str, snippet: &str) -> Option<Insertion> {
    let indent = |line: &str| format!("{}{line}", if home.is_nested && !line.is_empty() { "    " } else { "" });
    let test = Vec::from_iter(snippet.lines().map(indent)).join("\n");
    let text = match home.new_module {
        Some(_) => format!("\n\n#[cfg(test)]\nmod {name} {{\n{test}\n}}"),
        None => format!("\n\n{test}"),
    };
    (!home.source.text.is_empty()).then_some(Insertion { offset: home.end, rank: 0, text })
}

pub struct Placer<'a> {
    pub homes: &'a Homes,
    pub copy: &'a WorkingCopy,
}

impl Placer<'_> {
    /// The tests of one home. Also tells whether rustfmt ran.
    pub fn place(&self, tests: &[&NewTest], formats: bool) -> Result<(Vec<Placed>, bool)> {
        let (homes, home) = (self.homes, &self.homes.all[tests[0].home]);
        let is_inside = !home.target.is_integration();
        let (root, is_no_std) =
            (if is_inside { "crate" } else { &homes.library }, home.target == TestTarget::Lib && homes.is_no_std);
        let naming = &|path: &str| home.naming(path);
        let no_imports = || Imports {
            root,
            edition: &homes.edition,
            is_no_std,
            naming,
            added: BTreeMap::new(),
            helpers: Default::default(),
        };
        let mut imports = no_imports();
        let mut pieces = Vec::from_iter(
            tests.iter().map(|it| imports.test(&it.name, &Vec::from_iter(it.examples.iter().map(|it| &it.0)))),
        );
        let (is_old, mut head) = (homes.edition == "2015", imports.lines(""));
        if is_no_std && head.contains("use std::") && !home.words.contains_key("std") && !(homes.names_std && is_old) {
            head = format!(
                "extern crate std;\n\n{}",
                head.replace("use std::", if is_old { "use self::std::" } else { "use std::" })
            );
        } else if is_old && head.contains(&format!("{root}::")) && !is_inside && !home.words.contains_key(root) {
            head.insert_str(0, &format!("extern crate {root};\n\n"));
        }
        let crates =
            String::from_iter(head.lines().filter(|it| it.starts_with("extern crate")).map(|it| format!("{it}\n\n")));
        pieces.extend([head, Vec::from_iter(imports.helpers).join("\n\n")]);
        // rustfmt leaves alone a statement that it cannot fit, so each must stand right already.
        let indent = if home.is_nested { "    " } else { "" };
        for piece in &mut pieces {
            *piece =
                Vec::from_iter(piece.trim_end().lines().map(|line| format!("{indent}{line}").trim_end().to_owned()))
                    .join("\n");
        }
        let formatted = if formats { self.formatted(home, &pieces)? } else { None };
        let (was_formatted, mut pieces) = (formatted.is_some(), formatted.unwrap_or(pieces));
        let (helper, head) = (pieces.pop().unwrap_or_default(), pieces.pop().unwrap_or_default());

        let at_end = |rank: usize, text: String| Insertion { offset: home.end, rank, text };
        let mut shared = Vec::from_iter((!helper.is_empty()).then(|| at_end(usize::MAX - 1, format!("\n\n{helper}"))));
        let mut gap =
            if home.is_new() && head.is_empty() { &"\n"[usize::from(home.new_module.is_none())..] } else { "\n\n" };
        shared.extend(match (&home.new_module, home.imports) {
            (Some(name), _) => {
                let open = format!("\n\n#[cfg(test)]\nmod {name} {{{}{head}", if head.is_empty() { "" } else { "\n" });
                vec![at_end(0, open), at_end(usize::MAX, "\n}".into())]
            }
            _ if home.is_new() => vec![at_end(0, head), at_end(usize::MAX, "\n".into())],
            _ if head.is_empty() => Vec::new(),
            // A blank line keeps rustfmt from sorting them in among the others.
            (_, (offset, true)) => vec![Insertion { offset, rank: 0, text: format!("\n\n{head}") }],
            (_, (offset, false)) => {
                let line = home.source.lines(home.source.line(offset), home.source.line(offset));
                vec![Insertion {
                    offset,
                    rank: 0,
                    text: format!(
                        "{}\n\n{}",
                        head.trim_start(),
                        &home.source.text[line.start..offset].replace(|it: char| !it.is_whitespace(), "")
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

    /// `None` if there is no rustfmt. The file stands beside the home, so that the same settings apply.
    fn formatted(&self, home: &Home, pieces: &[String]) -> Result<Option<Vec<String>>> {
        let body = format!("{SEPARATOR}\n{}\n{SEPARATOR}\nfn end() {{}}\n", pieces.join(&format!("\n{SEPARATOR}\n")));
        let path = home.source.path.with_file_name("invmine_format.rs");
        self.copy.write(&path, Some(if home.is_nested { format!("mod tests {{\n{body}}}\n") } else { body }))?;
        let mut command = Command::new(std::env::var_os("RUSTFMT").unwrap_or("rustfmt".into()));
        command.args(["--quiet", "--emit=stdout", "--edition", &self.homes.edition]).arg(self.copy.path(&path));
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
