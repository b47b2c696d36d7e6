//! Reads failures out of what tests print: one test's own output, or a whole log from CI.

use index_vec::IndexVec;
use invmine_analysis::locate::bayes::Failure;
use invmine_model::{End, FunctionId, Program, TestName, shorten};
use invmine_run::Profile;
use regex::Regex;
use std::sync::LazyLock;

/// Stored models hold what these give, so they are part of that format.
const MAX_MESSAGE_LINES: usize = 40;
const KIND_WIDTH: usize = 60;
const HANG: &str = "hang";
const NO_PANIC: &str = "no panic";
/// The edit distance of two sides costs the square of their length.
const SIDE_WIDTH: usize = 500;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// One test's failure, as it was printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    pub test: String,
    pub message: Vec<String>,
    pub place: Option<(String, usize)>,
    /// The files and lines of its backtrace, innermost first.
    pub frames: Vec<(String, usize)>,
}

/// One for each test that failed, in order. A test's first panic is the one that counts.
pub fn failures(log: &str) -> Vec<Printed> {
    static STAMP: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(?:[^\t]*\t){0,2}\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.]*Z?\]? ?"));
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^test (.+) \.\.\. FAILED|^(?:TRY \d+ )?(?:FAIL|TIMEOUT|SIG[A-Z]+|ABORT) \[.*\] .* (\S+)$|^---- (.+) stdout ----$",
        )
    });
    static PANIC: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"thread '(.*?)' (?:\(\d+\) )?(?:panicked at (?:'(.*)', )?(.+?):(\d+):\d+:?$|(has overflowed its stack))")
    });
    static FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r"^at (.+?):(\d+)(?::\d+)?$"));
    let (mut found, mut section, mut open) = (Vec::<Printed>::new(), None, None);
    let entry = |found: &mut Vec<Printed>, test: &str| {
        // An edit changes a doctest's line.
        let test = test.split(" (").next().unwrap_or(test).trim().replace('\\', "/");
        found.iter().position(|known| known.test == test).unwrap_or_else(|| {
            found.push(Printed { test, ..Printed::default() });
            found.len() - 1
        })
    };
    let mut in_message = false;
    for line in anstream::adapter::strip_str(log).to_string().lines() {
        let line = STAMP.replace(line, "");
        let line = line.trim();
        if let Some(name) = VERDICT.captures(line).and_then(|verdict| verdict.iter().skip(1).flatten().next()) {
            (section, open) = (Some(entry(&mut found, name.as_str())).filter(|_| !line.starts_with("test ")), None);
        } else if let Some(panic) = PANIC.captures(line) {
            let index = section.unwrap_or_else(|| entry(&mut found, &panic[1]));
            open = Some(index).filter(|&index| found[index].place.is_none() && found[index].message.is_empty());
            in_message = panic.get(2).or(panic.get(5)).is_none();
            if let Some(printed) = open.map(|index| &mut found[index]) {
                printed.place = panic.get(3).and_then(|file| Some((file.as_str().to_owned(), panic[4].parse().ok()?)));
                printed.message.extend(panic.get(2).or(panic.get(5)).map(|text| text.as_str().to_owned()));
            }
        } else if let Some(printed) = open.map(|index| &mut found[index]) {
            in_message &=
                !line.is_empty() && !["note: ", "stack backtrace:"].iter().any(|start| line.starts_with(start));
            printed.message.extend((in_message && printed.message.len() < MAX_MESSAGE_LINES).then(|| line.to_owned()));
            let frame = FRAME.captures(line).and_then(|frame| Some((frame[1].to_owned(), frame[2].parse().ok()?)));
            printed.frames.extend(frame);
        }
    }
    found
}

impl Printed {
    /// From one test's own output.
    pub fn of_test(test: &TestName, end: End, output: &str) -> Self {
        let panic = failures(output).into_iter().find(|it| !it.message.is_empty() || it.place.is_some());
        let otherwise =
            || Self { message: vec![if end.ran_out() { HANG } else { NO_PANIC }.into()], ..Self::default() };
        Self { test: test.in_log(), ..panic.filter(|_| !end.ran_out()).unwrap_or_else(otherwise) }
    }

    /// How a test fails with no mutant, if it does.
    pub fn of_failing(test: &Profile) -> Option<Self> {
        test.failure.as_ref().map(|(end, output)| Self::of_test(test.name(), *end, output))
    }

    fn headline(&self) -> &str {
        self.message.first().map_or("", String::as_str)
    }

    /// The message without the values in it.
    pub fn kind(&self) -> String {
        static DETAIL: LazyLock<Regex> = LazyLock::new(|| regex(r#"(: |; |").*|\d+"#));
        shorten(&DETAIL.replace_all(self.headline(), ""), KIND_WIDTH)
    }

    /// A short hash of the whole message.
    pub fn digest(&self) -> u32 {
        let hash = blake3::hash(self.message.join("\n").as_bytes());
        u32::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// What a failed `assert_eq!` compared.
    pub fn sides(&self) -> Option<[&str; 2]> {
        let side = |label| self.message.iter().find_map(|line| line.strip_prefix(label));
        Some([side("left: ")?, side("right: ")?])
    }

    /// How far apart those are.
    pub fn gap(&self) -> Option<f64> {
        let [left, right] = self.sides()?.map(|side| shorten(side, SIDE_WIDTH));
        Some(match (left.parse::<f64>(), right.parse::<f64>()) {
            (Ok(left), Ok(right)) => (left - right).abs(),
            _ => strsim::levenshtein(&left, &right) as f64,
        })
    }
}

/// Names places in the project's code so that the names outlive edits elsewhere.
pub struct FailurePlaces<'a> {
    pub program: &'a Program,
    pub keys: IndexVec<FunctionId, String>,
}

/// A failure, fitted to the project's code.
pub struct PlacedFailure {
    /// As the trained model holds them.
    pub features: Failure,
    pub headline: String,
    pub digest: u32,
    /// Innermost first.
    pub stack: Vec<FunctionId>,
    /// The function and line of the panic.
    pub panic: Option<(FunctionId, usize)>,
}

impl<'a> FailurePlaces<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, keys: program.function_keys() }
    }

    /// The innermost function around a line. The path may be another machine's.
    fn function(&self, (path, line): &(String, usize)) -> Option<FunctionId> {
        let (program, path) = (self.program, path.replace('\\', "/"));
        let is_foreign = path.starts_with("/rustc/") || path.contains("/.cargo/") || path.contains("/.rustup/");
        let is_ours = |name: &str| path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        let around = program.functions.iter_enumerated().filter(|(_, function)| {
            let source = program.source(function.file);
            !is_foreign && function.line <= *line && is_ours(&source.name) && *line <= source.line(function.range.end)
        });
        around.max_by_key(|(_, it)| (program.source(it.file).name.len(), it.line)).map(|(id, _)| id)
    }

    /// The functions of its backtrace, or else the one that it panicked in.
    pub fn stack(&self, printed: &Printed) -> Vec<FunctionId> {
        let mut stack: Vec<FunctionId> =
            printed.place.iter().chain(&printed.frames).filter_map(|frame| self.function(frame)).collect();
        stack.dedup();
        stack
    }

    /// `stack` is `None` where only the place of the panic is known.
    pub fn place(&self, printed: &Printed, stack: Option<Vec<FunctionId>>) -> PlacedFailure {
        let panic = printed.place.as_ref().and_then(|place| Some((self.function(place)?, place.1)));
        let place = match (panic, &printed.place) {
            (Some((id, line)), _) => format!("{}+{}", self.keys[id], line - self.program.functions[id].line),
            (_, Some((path, line))) => format!("{}:{line}", path.rsplit(['/', '\\']).next().unwrap_or_default()),
            _ => String::new(),
        };
        let frames = stack.as_ref().map(|stack| stack.iter().map(|&id| self.keys[id].clone()).collect());
        let features = Failure { test: printed.test.clone(), kind: printed.kind(), place, frames };
        let (headline, stack) = (shorten(printed.headline(), KIND_WIDTH), stack.unwrap_or_else(|| self.stack(printed)));
        PlacedFailure { features, headline, digest: printed.digest(), stack, panic }
    }
}

#[test]
fn a_log_from_ci_is_read_through_its_colours_and_stamps() {
    let log = "test fine ... ok\ntest a::wraps ... \u{1b}[31mFAILED\u{1b}[0m\ntest src/lib.rs - f (line 3) ... FAILED\n\n\
        ---- a::wraps stdout ----\n\nthread 'a::wraps' (71) panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: 4\n right: 7\n\
        stack backtrace:\n   3: q::push\n             at ./src/lib.rs:9:5\n   4: q::fill\n             at ./src/lib.rs:20:1\n\n\
        ---- src/lib.rs - f (line 3) stdout ----\nthread 'main' panicked at 'old style', src/lib.rs:2:1\n\
        \x20    TIMEOUT [  60.002s] (3/3) queue::random spins\n";
    let stamped: String =
        log.lines().map(|line| format!("test\tRun\t2026-01-02T03:04:05.6789012Z {line}\r\n")).collect();
    let found = failures(&stamped);
    assert_eq!(found, failures(log));
    assert_eq!(found.iter().map(|it| &*it.test).collect::<Vec<_>>(), ["a::wraps", "src/lib.rs - f", "spins"]);
    assert_eq!(
        (found[0].gap(), found[0].frames.len(), &found[0].place),
        (Some(3.0), 2, &Some(("src/lib.rs".into(), 9)))
    );
    assert_eq!(found[1].message, ["old style"]);
}
