//! Reads failures out of what tests print: one test's own output, or a whole log from CI.

use crate::execute::conformance;
use crate::mutate::{FunctionId, Program};
use invmine_analysis::locate::bayes::Failure;
use regex::Regex;
use std::sync::LazyLock;

const MAX_MESSAGE_LINES: usize = 40;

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

/// A test's name without its binary or its line, which a log lacks or an edit changes.
pub fn plain_name(test: &str) -> String {
    test.split(" (").next().unwrap_or(test).trim().replace('\\', "/")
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
        let test = plain_name(test);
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
            printed
                .frames
                .extend(FRAME.captures(line).and_then(|frame| Some((frame[1].to_owned(), frame[2].parse().ok()?))));
        }
    }
    found
}

impl Printed {
    /// From one test's own output.
    pub fn of_test(test: &str, output: &str, is_hung: bool) -> Self {
        let printed =
            failures(output).into_iter().find(|it| !it.message.is_empty() || it.place.is_some()).filter(|_| !is_hung);
        let otherwise = || Self { message: vec![if is_hung { "hang" } else { "no panic" }.into()], ..Self::default() };
        Self { test: plain_name(test), ..printed.unwrap_or_else(otherwise) }
    }

    /// A short hash of the whole message.
    pub fn digest(&self) -> u32 {
        let hash = blake3::hash(self.message.join("\n").as_bytes());
        u32::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// For a failed `assert_eq!`, how far apart its sides are.
    pub fn gap(&self) -> Option<f64> {
        let side = |label: &str| {
            self.message
                .iter()
                .find_map(|line| line.strip_prefix(label))
                .map(|text| crate::report::text::shorten(text, 500))
        };
        let (left, right) = (side("left: ")?, side("right: ")?);
        Some(
            left.parse()
                .ok()
                .zip(right.parse().ok())
                .map_or_else(|| strsim::levenshtein(&left, &right) as f64, |(a, b): (f64, f64)| (a - b).abs()),
        )
    }
}

/// Names places in the project's code so that the names outlive edits elsewhere.
pub struct Places<'a> {
    pub program: &'a Program,
    pub keys: Vec<String>,
}

impl<'a> Places<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, keys: conformance::keys(program) }
    }

    /// The innermost function around a line. The path may be another machine's.
    pub fn function(&self, (path, line): &(String, usize)) -> Option<FunctionId> {
        let path = path.replace('\\', "/");
        let is_foreign = path.starts_with("/rustc/") || path.contains("/.cargo/") || path.contains("/.rustup/");
        let is_ours = |name: &str| path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        let around = self.program.functions.iter().enumerate().filter(|(_, function)| {
            let source = self.program.source(function.file);
            !is_foreign && function.line <= *line && is_ours(&source.name) && *line <= source.line(function.range.end)
        });
        around
            .max_by_key(|(_, function)| (self.program.source(function.file).name.len(), function.line))
            .map(|(id, _)| id)
    }

    /// The functions of its backtrace, or else the one that it panicked in.
    pub fn stack(&self, printed: &Printed) -> Vec<FunctionId> {
        let mut stack: Vec<FunctionId> =
            printed.place.iter().chain(&printed.frames).filter_map(|frame| self.function(frame)).collect();
        stack.dedup();
        stack
    }

    /// `stack` is `None` where only the place of the panic is known.
    pub fn failure(&self, printed: &Printed, stack: Option<&[FunctionId]>) -> Failure {
        static DETAIL: LazyLock<Regex> = LazyLock::new(|| regex(r#"(: |; |").*|\d+"#));
        let place = printed.place.as_ref().map(|place| match self.function(place) {
            Some(id) => format!("{}+{}", self.keys[id], place.1 - self.program.functions[id].line),
            None => format!("{}:{}", place.0.rsplit(['/', '\\']).next().unwrap_or_default(), place.1),
        });
        Failure {
            test: printed.test.clone(),
            kind: crate::report::text::shorten(
                &DETAIL.replace_all(printed.message.first().map_or("", String::as_str), ""),
                60,
            ),
            place: place.unwrap_or_default(),
            frames: stack.map(|stack| stack.iter().map(|&id| self.keys[id].clone()).collect()),
        }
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
