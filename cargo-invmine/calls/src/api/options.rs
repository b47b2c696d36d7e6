//! A program's command line as calls. Its help and its tests propose the words, and the program judges each.

use crate::code;
use crate::model::{Api, Argument, Call, CallId, Code, Hole, Made, Object, ObjectId, Passed, Passing};
use crate::model::{Row, Seeds, Sequence, Step, View, symbols_of};
use cargo_metadata::{Package, Target};
use invmine_model::Origin;
use invmine_source::{Project, WorkingCopy, is_rust};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use syn::visit::{self, Visit};

/// A longer text in a test is an output, and no argument.
const LONGEST_WORD: usize = 60;
/// Of the texts in its source, those up to this length may be the values of options.
const LONGEST_VALUE: usize = 12;
/// The output on a larger file is too long to pin.
const LARGEST_FIXTURE: u64 = 4_096;
const MOST_FIXTURES: usize = 24;
const MOST_SUBCOMMANDS: usize = 16;
/// The calls that stand for a word of its own, and for the input.
const WORD: &str = "argument";
const INPUT: &str = "input";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The names that a help text lists under a heading such as `Commands:`.
pub fn subcommands(help: &str) -> Vec<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s{1,4}([a-z][\w-]*)(?:\s{2}|,|$)"));
    let listed = help.lines().skip_while(|line| !line.to_lowercase().ends_with("commands:")).skip(1);
    let names =
        listed.take_while(|line| line.starts_with(' ')).filter_map(|line| Some(NAME.captures(line)?.get(1)?.as_str()));
    names.filter(|name| *name != "help").take(MOST_SUBCOMMANDS).collect()
}

/// The short texts of each test function, in order.
#[derive(Default)]
struct Texts(Vec<Vec<String>>);

impl Visit<'_> for Texts {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.0.push(Vec::new());
        visit::visit_item_fn(self, function);
    }

    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        let text = Some(text.value()).filter(|text| text.len() <= LONGEST_WORD);
        self.0.last_mut().iter_mut().for_each(|texts| texts.extend(text.clone()));
    }
}

#[derive(Default)]
struct Options {
    /// Each with the values that it may take, if it takes any.
    flags: BTreeMap<String, Option<BTreeSet<String>>>,
    /// Whether `--flag=value` is understood.
    has_equals: bool,
}

impl Options {
    fn read_help(&mut self, help: &str) {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^\s*(?:-\w(?: <?[A-Z]\w*>?)?,\s*)?(--?[A-Za-z][\w-]*)(\[?=| <| \[<| [A-Z]{2})?")
        });
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"^\s*- ([\w-]+)|\[(?:possible values|default): ([^\]]+)\]|['"`]([^\s'"`]{1,20})['"`]"#)
        });
        let mut values = None;
        for line in help.lines() {
            if let Some(found) = FLAG.captures(line) {
                values = self.flags.entry(found[1].into()).or_insert(found.get(2).map(|_| BTreeSet::new())).as_mut();
            }
            for found in VALUE.captures_iter(line) {
                let words = found.iter().skip(1).flatten().flat_map(|it| it.as_str().split(", "));
                values.iter_mut().for_each(|all| all.extend(words.clone().map(str::to_owned)));
            }
        }
    }

    /// The flags in a test's texts, with their values. Any other text has no flag.
    fn read_test<'t>(&mut self, texts: &'t [String]) -> Vec<(&'t str, Option<&'t str>)> {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(--?[A-Za-z][\w-]*)(?:=(.*))?$"));
        let (mut texts, mut line) = (texts.iter(), Vec::new());
        while let Some(text) = texts.next() {
            let Some((flag, attached)) = FLAG.captures(text).and_then(|it| Some((it.get(1)?.as_str(), it.get(2))))
            else {
                line.push(("", Some(&**text)));
                continue;
            };
            self.has_equals |= attached.is_some();
            let values = self.flags.entry(flag.into()).or_insert(attached.map(|_| BTreeSet::new()));
            let value = values.as_ref().and_then(|_| attached.map(|it| it.as_str()).or_else(|| Some(texts.next()?)));
            values.iter_mut().for_each(|all| all.extend(value.map(str::to_owned)));
            line.push((flag, value));
        }
        line
    }
}

/// The small data files that git tracks under `tests/`, from the package's folder, and the texts of the tests there.
fn read_tests(package: &Package, copy: &WorkingCopy) -> (Vec<String>, Texts) {
    let (folder, mut fixtures, mut texts) =
        (package.manifest_path.as_std_path().with_file_name(""), Vec::new(), Texts::default());
    for path in copy.files().iter().filter(|path| path.starts_with(folder.join("tests"))) {
        if is_rust(path) {
            let code = std::fs::read_to_string(path).unwrap_or_default();
            syn::parse_file(&code).iter().for_each(|file| texts.visit_file(file));
        } else if copy.untracked.all.contains(&copy.path(path)) {
            continue;
        } else if path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FIXTURE) {
            let name = path.strip_prefix(&folder).ok().and_then(|it| it.to_str());
            fixtures.extend(name.map(|it| it.replace('\\', "/")));
        }
    }
    // Those that tests name come first.
    fixtures.sort_by_cached_key(|path| (!texts.0.iter().flatten().any(|text| is_named(path, text)), path.clone()));
    fixtures.truncate(MOST_FIXTURES);
    (fixtures, texts)
}

fn is_named(fixture: &str, text: &str) -> bool {
    !text.is_empty() && std::path::Path::new(fixture).ends_with(text)
}

/// `helps` are what it prints for `--help`, and then for that of each subcommand.
pub fn read_options(
    project: &Project,
    package: &Package,
    target: &Target,
    copy: &WorkingCopy,
    helps: &[String],
    literals: &Seeds,
) -> (Api, Seeds) {
    let ((fixtures, texts), mut options) = (read_tests(package, copy), Options::default());
    helps.iter().for_each(|help| options.read_help(help));
    let lines = Vec::from_iter(texts.0.iter().map(|texts| options.read_test(texts)));

    let (command, mut api, mut seeds) = (ObjectId::new(0), Api::default(), Seeds::default());
    api.objects.push(Object { spelling: Code::default(), variable: String::new(), has_drop: false });
    let start = Call {
        owner: target.name.clone(),
        file: project.relative(target.src_path.as_ref()),
        view: View::Result { views: [View::Literal, View::Literal].into(), has_debug: [true; 2] },
        ..Call::default()
    };
    let made = Made { object: command, variant: None, is_reference: false, borrows: false, is_successor: false };
    api.calls.push(Call { makes: Some(made), ..start.clone() });
    let mut add = |name: &str, words: Vec<Code>, value: Option<Hole>| {
        let own = Hole::Object(Passed { object: command, by: Passing::Exclusive, is_bare: true, is_kept: false });
        api.calls.push(Call {
            name: name.into(),
            words,
            holes: [own].into_iter().chain(value).collect(),
            ..start.clone()
        })
    };
    let input = add(INPUT, Vec::new(), Some(Hole::Bytes));
    add(WORD, vec![Code::Argument(1)], Some(Hole::Text));
    let mut known = BTreeMap::<&str, CallId>::new();
    for (flag, values) in options.flags.iter().filter(|(flag, _)| !["--help", "-h", "--version"].contains(&&***flag)) {
        let words = match values {
            None => vec![flag.into()],
            Some(_) if options.has_equals && flag.starts_with("--") => vec![code![flag, "=", Code::Argument(1)]],
            Some(_) => vec![flag.into(), Code::Argument(1)],
        };
        known.insert(flag, add(flag, words, values.as_ref().map(|_| Hole::Text)));
        let values = values.iter().flat_map(|all| all.iter().map(|it| &**it).chain(["0", "1", "2", "8", "10", "16"]));
        seeds.rows.extend(values.map(|value| Row { name: flag.clone(), texts: vec![symbols_of(value)] }));
    }
    for name in helps.first().into_iter().flat_map(|help| subcommands(help)) {
        known.insert(name, add(name, vec![name.into()], None));
    }
    let files = Vec::from_iter(fixtures.iter().map(|path| (path, add("", vec![path.into()], None))));

    let step = |&(flag, value): &(&str, Option<&str>)| {
        let text = value.unwrap_or_default();
        let file = || files.iter().find(|(path, _)| is_named(path, text)).map(|it| it.1);
        let call =
            if flag.is_empty() { known.get(text).copied().or_else(file).unwrap_or(input) } else { *known.get(flag)? };
        let arguments = [Argument::Variable(0), Argument::Sequence(symbols_of(text))];
        Some(Step { call, arguments: arguments[..api.calls[call].holes.len()].into(), label: 0 })
    };
    let first = Step { call: CallId::new(0), arguments: Vec::new(), label: 0 };
    let sequences =
        lines.iter().map(|line| Sequence([first.clone()].into_iter().chain(line.iter().filter_map(step)).collect()));
    api.starts = BTreeSet::from_iter(sequences).into_iter().collect();
    for (_, word) in lines.iter().flatten().filter(|(flag, _)| flag.is_empty()) {
        let texts = Vec::from_iter(word.map(symbols_of));
        seeds.rows.extend([WORD, INPUT].map(|name| Row { name: name.into(), texts: texts.clone() }));
    }
    for text in literals.rows.iter().flat_map(|row| &row.texts).filter(|text| text.len() <= LONGEST_VALUE) {
        seeds.rows.push(Row { name: String::new(), texts: vec![text.clone()] });
    }
    seeds.rows.sort();
    seeds.rows.dedup();
    seeds.keywords.clone_from(&literals.keywords);
    (seeds.integers, seeds.symbols) = (literals.integers.clone(), literals.symbols.clone());
    (Api { name: target.name.clone(), origin: Origin::Program { name: target.name.clone(), fixtures }, ..api }, seeds)
}

#[test]
fn help_gives_flags_with_their_values_and_subcommands() {
    let help = "Commands:\n  add   Adds one\n  help  This\n\nOptions:\n  -n, --length <N>  Takes \"2kB\" [default: 8]\n  \
                -q  Be quiet\n      --color <WHEN>\n          - always: In pipes too\n  -o FILE, --out=FILE\n";
    let mut options = Options::default();
    options.read_help(help);
    let expected = r#"{"--color": Some({"always"}), "--length": Some({"2kB", "8"}), "--out": Some({}), "-q": None}"#;
    assert_eq!((format!("{:?}", options.flags), subcommands(help)), (expected.into(), vec!["add"]));
}
