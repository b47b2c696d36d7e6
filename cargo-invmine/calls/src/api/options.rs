//! A program's command line as calls. Its help and its tests' runs propose the words, and the program judges each.

use crate::code;
use crate::model::{Api, Argument, Call, CallId, Code, Hole, Made, Object, ObjectId, Passed, Passing};
use crate::model::{Row, Seeds, Sequence, Step, View, symbols_of};
use cargo_metadata::{Package, Target};
use invmine_model::{Origin, ProgramRun};
use invmine_runtime::command::LARGEST_INPUT;
use invmine_source::{Project, WorkingCopy, default_features, is_rust};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// Of the texts in its source, those up to this length may be the values of options.
const LONGEST_VALUE: usize = 12;
const MOST_FIXTURES: usize = 24;
const MOST_DOCUMENTED: usize = 32;
const MOST_WITH_FLAGS: usize = 300;
const MOST_SUBCOMMANDS: usize = 16;
const USUAL_NUMBERS: [&str; 6] = ["0", "1", "2", "8", "10", "16"];
/// The calls that stand for a word of its own, for the input, and for a file that the test writes.
const WORD: &str = "argument";
const INPUT: &str = "input";
const FILE: &str = "file";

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

#[derive(Default)]
struct Options {
    /// Each with the values that it may take, if it takes any.
    flags: BTreeMap<String, Option<BTreeSet<String>>>,
    /// The long form of each flag that has both.
    short: BTreeMap<String, String>,
    /// Whether `--flag=value` is understood.
    has_equals: bool,
}

impl Options {
    fn read_help(&mut self, help: &str) {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^\s*(?:(-\w)(?: <?[A-Z]\w*>?)?,\s*)?(--?[A-Za-z][\w-]*)(\[?=| <| \[<| [A-Z]{2})?")
        });
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"^\s*- ([\w-]+)|\[(?:possible values|default): ([^\]]+)\]|['"`]([^\s'"`]{1,20})['"`]"#)
        });
        let mut values = None;
        for line in help.lines() {
            if let Some(found) = FLAG.captures(line) {
                self.short.extend(found.get(1).map(|short| (short.as_str().into(), found[2].into())));
                values = self.flags.entry(found[2].into()).or_insert(found.get(3).map(|_| BTreeSet::new())).as_mut();
            }
            for found in VALUE.captures_iter(line) {
                let words = found.iter().skip(1).flatten().flat_map(|it| it.as_str().split(", "));
                values.iter_mut().for_each(|all| all.extend(words.clone().map(str::to_owned)));
            }
        }
    }

    /// Each flag with its value. Any other word has no flag, and is given by its position.
    fn read_run<'r>(&mut self, run: &'r ProgramRun) -> Vec<(String, Option<&'r str>, usize)> {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(--?[A-Za-z][\w-]*)(?:=(.*))?$"));
        let mut words = run.words.iter().map(|(word, _)| &**word).enumerate();
        let mut line = Vec::new();
        while let Some((position, word)) = words.next() {
            let Some((flag, attached)) = FLAG.captures(word).and_then(|it| Some((it.get(1)?.as_str(), it.get(2))))
            else {
                line.push((String::new(), Some(word), position));
                continue;
            };
            self.has_equals |= attached.is_some();
            let flag = self.short.get(flag).cloned().unwrap_or(flag.into());
            let values = self.flags.entry(flag.clone()).or_insert(attached.map(|_| BTreeSet::new()));
            let value = values.as_ref().and_then(|_| attached.map(|it| it.as_str()).or_else(|| Some(words.next()?.1)));
            values.iter_mut().for_each(|all| all.extend(value.map(str::to_owned)));
            line.push((flag, value, position));
        }
        line
    }
}

/// The known runs with one more flag. Chance would be slow to get through these.
fn with_each_flag(api: &Api, options: &Options, named: &BTreeMap<String, CallId>) -> Vec<Sequence> {
    let mut steps = Vec::new();
    for (&call, values) in options.flags.iter().filter_map(|(flag, values)| Some((named.get(flag)?, values))) {
        let step = |value: Option<&String>| {
            let value = value.map(|value| Argument::Sequence(symbols_of(value)));
            Step { call, arguments: [Argument::Variable(0)].into_iter().chain(value).collect(), label: 0 }
        };
        match values {
            None => steps.push(step(None)),
            Some(values) => steps.extend(values.iter().map(Some).map(step)),
        }
    }
    let pairs = steps.iter().flat_map(|step| api.starts.iter().map(move |start| (start, step)));
    let stride = (steps.len() * api.starts.len()).div_ceil(MOST_WITH_FLAGS).max(1);
    pairs.step_by(stride).map(|(start, step)| Sequence([&start.0[..], std::slice::from_ref(step)].concat())).collect()
}

/// The words and the input of a line such as `$ echo text | program --flag`.
fn command_in(line: &str, program: &str) -> Option<(Vec<String>, String)> {
    let words = shlex::split(line.trim_start_matches([' ', '$', '>', '❯']))?;
    let mut input = String::new();
    for command in words.split(|word| word == "|") {
        match command.split_first()? {
            (name, rest) if name == "echo" => input = rest.join(" ") + "\n",
            (name, rest) if name == program => {
                return Some((
                    rest.iter().take_while(|word| !["<", ">"].contains(&&***word)).cloned().collect(),
                    input,
                ));
            }
            _ => {}
        }
    }
    None
}

/// The small files of a package that git tracks, but for its source.
fn data_files<'c>(folder: &'c Path, copy: &'c WorkingCopy) -> impl Iterator<Item = &'c PathBuf> {
    copy.files().iter().filter(move |path| {
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_INPUT as u64);
        path.starts_with(folder) && !is_rust(path) && !copy.untracked.all.contains(&copy.path(path)) && is_small
    })
}

fn bytes_of(bytes: &[u8]) -> Arc<[i64]> {
    bytes.iter().copied().map(i64::from).collect()
}

/// What a package's program is known to take.
pub struct Usage<'a> {
    pub project: &'a Project,
    pub package: &'a Package,
    pub target: &'a Target,
    pub copy: &'a WorkingCopy,
    /// What it prints for `--help`, and then for that of each subcommand.
    pub helps: Vec<String>,
    pub runs: Vec<ProgramRun>,
}

impl Usage<'_> {
    fn folder(&self) -> PathBuf {
        self.package.manifest_path.as_std_path().with_file_name("")
    }

    /// The data under `tests/`, from the package's folder. Those that tests name come first.
    fn fixtures(&self) -> Vec<String> {
        let folder = self.folder();
        let own = data_files(&folder, self.copy).filter_map(|path| path.strip_prefix(&folder).ok());
        let mut fixtures = Vec::from_iter(
            own.filter(|path| path.starts_with("tests")).filter_map(Path::to_str).map(|it| it.replace('\\', "/")),
        );
        let is_named =
            |fixture: &str| self.runs.iter().flat_map(|run| &run.words).any(|(word, _)| word.ends_with(fixture));
        fixtures.sort_by_cached_key(|fixture| (!is_named(fixture), fixture.clone()));
        fixtures.truncate(MOST_FIXTURES);
        fixtures
    }

    /// With the extension of the files that its tests give it.
    fn file_name(&self) -> PathBuf {
        let mut files = self.runs.iter().flat_map(|run| &run.words).filter(|(_, contents)| contents.is_some());
        let extension = files.find_map(|(word, _)| Path::new(word).extension());
        Path::new("input").with_extension(extension.unwrap_or("txt".as_ref()))
    }

    /// The commands in its README. A word like a file's name stands for that file, or else for one that a test gives.
    fn documented_runs(&self) -> Vec<ProgramRun> {
        let folder = self.folder();
        let text = self.package.readme().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let sample = self.runs.iter().flat_map(|run| &run.words).find_map(|(_, contents)| contents.clone());
        let contents = |word: &str| match data_files(&folder, self.copy).find(|path| **path == folder.join(word)) {
            Some(path) => std::fs::read(path).ok(),
            None => sample.clone().filter(|_| Path::new(word).extension() == self.file_name().extension()),
        };
        let run = |(words, input): (Vec<String>, String)| ProgramRun {
            program: self.target.name.clone(),
            words: words.into_iter().map(|word| (word.clone(), contents(&word))).collect(),
            input: input.into(),
        };
        text.lines().filter_map(|line| command_in(line, &self.target.name)).take(MOST_DOCUMENTED).map(run).collect()
    }

    pub fn read(&self, literals: &Seeds) -> (Api, Seeds) {
        let mut options = Options::default();
        self.helps.iter().for_each(|help| options.read_help(help));
        let documented = self.documented_runs();
        let lines = Vec::from_iter(self.runs.iter().chain(&documented).map(|run| (run, options.read_run(run))));
        let fixtures = self.fixtures();
        let name = self.target.name.clone();
        let mut api =
            Api { origin: Origin::Program { name: name.clone(), fixtures: fixtures.clone() }, name, ..Api::default() };
        let named = self.add_calls(&mut api, &options, fixtures);

        let step = |call: CallId, symbols: Arc<[i64]>| {
            let arguments = [Argument::Variable(0), Argument::Sequence(symbols)];
            Step { call, arguments: arguments[..api.calls[call].holes.len()].into(), label: 0 }
        };
        let mut starts = BTreeSet::new();
        for (run, line) in lines {
            let mut steps = vec![step(CallId::new(0), Arc::default())];
            steps.extend(line.into_iter().filter_map(|(flag, value, position)| {
                let text = value.unwrap_or_default();
                Some(match &run.words[position].1 {
                    _ if !flag.is_empty() => step(*named.get(&flag)?, symbols_of(text)),
                    Some(contents) => step(named[FILE], bytes_of(contents)),
                    None => step(
                        *named.get(text).filter(|call| api.calls[**call].holes.len() == 1).unwrap_or(&named[WORD]),
                        symbols_of(text),
                    ),
                })
            }));
            steps.extend((!run.input.is_empty()).then(|| step(named[INPUT], bytes_of(&run.input))));
            starts.insert(Sequence(steps));
        }
        api.starts = starts.into_iter().collect();
        api.templates = super::templates::of_tests(&api, &super::test_modules(self.project, self.package));
        api.starts.extend(with_each_flag(&api, &options, &named));
        let seeds = self.seeds(&api, &options, literals);
        (api, seeds)
    }

    /// A plain `cargo test` does not build a program that requires more than the default features.
    fn conditions(&self) -> Vec<String> {
        let usual = default_features(self.package);
        let others = self.target.required_features.iter().filter(|name| !usual.contains(name.as_str()));
        others.map(|name| format!("#[cfg(feature = {name:?})]")).collect()
    }

    /// Gives the call for each name.
    fn add_calls(&self, api: &mut Api, options: &Options, fixtures: Vec<String>) -> BTreeMap<String, CallId> {
        let command = ObjectId::new(0);
        api.objects.push(Object {
            spelling: Code::default(),
            variable: String::new(),
            traits: Default::default(),
            is_own: true,
        });
        let start = Call {
            owner: self.target.name.clone(),
            file: self.project.relative(self.target.src_path.as_ref()),
            view: View::Result { views: [View::Literal, View::Literal].into(), has_debug: [true; 2] },
            conditions: self.conditions(),
            ..Call::default()
        };
        let made = Made { object: command, variant: None, lent: None, borrows: false, is_successor: false };
        api.calls.push(Call { makes: Some(made), ..start.clone() });
        let mut named = BTreeMap::new();
        let mut add = |name: &str, words: Vec<Code>, value: Option<Hole>| {
            let own = Hole::Object(Passed { object: command, by: Passing::Exclusive, is_bare: true, is_kept: false });
            let call =
                Call { name: name.into(), words, holes: [own].into_iter().chain(value).collect(), ..start.clone() };
            named.entry(name.to_owned()).or_insert(api.calls.push(call));
        };
        add(INPUT, Vec::new(), Some(Hole::Bytes));
        add(WORD, vec![Code::Argument(1)], Some(Hole::Text));
        add(FILE, vec![self.file_name().to_string_lossy().into()], Some(Hole::Bytes));
        for (flag, values) in
            options.flags.iter().filter(|(flag, _)| !["--help", "-h", "--version"].contains(&&***flag))
        {
            let words = match values {
                None => vec![flag.into()],
                Some(_) if options.has_equals && flag.starts_with("--") => vec![code![flag, "=", Code::Argument(1)]],
                Some(_) => vec![flag.into(), Code::Argument(1)],
            };
            add(flag, words, values.as_ref().map(|_| Hole::Text));
        }
        for name in self.helps.first().into_iter().flat_map(|help| subcommands(help)) {
            add(name, vec![name.into()], None);
        }
        for fixture in fixtures {
            add("", vec![fixture.into()], None);
        }
        named
    }

    fn seeds(&self, api: &Api, options: &Options, literals: &Seeds) -> Seeds {
        let mut rows = BTreeSet::new();
        let mut add = |name: &str, text: Arc<[i64]>| rows.insert(Row { name: name.into(), texts: vec![text] });
        for step in api.starts.iter().flat_map(|start| &start.0) {
            if let Some(Argument::Sequence(text)) = step.arguments.get(1) {
                add(&api.calls[step.call].name, text.clone());
            }
        }
        for (flag, values) in &options.flags {
            for value in values.iter().flat_map(|all| all.iter().map(String::as_str).chain(USUAL_NUMBERS)) {
                add(flag, symbols_of(value));
            }
        }
        // The source's own texts and letters may be what it compares a value with.
        let texts = literals.rows.iter().flat_map(|row| &row.texts).cloned();
        for text in texts.chain(literals.symbols.iter().map(|&symbol| [symbol].into())) {
            add(if text.len() <= LONGEST_VALUE { "" } else { WORD }, text);
        }
        // Other files of that kind show more of its syntax.
        let extension = self.file_name().extension().map(ToOwned::to_owned);
        for path in data_files(&self.folder(), self.copy).filter(|path| path.extension() == extension.as_deref()) {
            for paragraph in std::fs::read_to_string(path).unwrap_or_default().split_inclusive("\n\n") {
                add(FILE, bytes_of(paragraph.as_bytes()));
            }
        }
        Seeds { rows: rows.into_iter().collect(), ..literals.clone() }
    }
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

#[test]
fn a_documented_command_gives_its_words_and_input() {
    let found = command_in("  $ echo 'a b' | cut -d ' ' > out | less", "cut");
    assert_eq!(found, Some((vec!["-d".into(), " ".into()], "a b\n".into())));
    assert_eq!(command_in("Use cut -d to cut", "cut"), None);
}
