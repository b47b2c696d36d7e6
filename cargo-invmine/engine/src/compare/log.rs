//! Reads the calls that a run described.

use super::value::Value;
use invmine_model::{BlockId, Blocks, FunctionId};
use invmine_run::normalised;
use invmine_runtime::describe::{Stream, record};
use regex::{Captures, Regex};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unfinished,
    Returned,
    Panicked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    Function(FunctionId),
    /// The process of the test itself.
    Test,
    /// A process that it started.
    Program,
}

/// Its blocks and what it wrote include those of the calls inside it.
pub struct Call {
    pub callee: Callee,
    /// It comes earlier in the run.
    pub parent: Option<usize>,
    pub inputs: Vec<(String, Value)>,
    pub outputs: Vec<(String, Value)>,
    pub ending: Ending,
    pub wrote: BTreeMap<Stream, String>,
    pub blocks: Blocks,
    /// Those of the blocks that ran in no described call inside it.
    pub own_blocks: Blocks,
    /// Whether `wrote` is all that it did.
    pub sees_writes: bool,
}

impl Call {
    fn new(callee: Callee, parent: Option<usize>) -> Self {
        let (inputs, outputs, ending, wrote, blocks, own_blocks, sees_writes) = Default::default();
        Self { callee, parent, inputs, outputs, ending, wrote, blocks, own_blocks, sees_writes }
    }
}

/// A time that is nearer than this to the start of a call is told by how far it is from that, in these steps.
const NEAR_SECONDS: f64 = 400.0 * 86_400.0;
const STEP_SECONDS: f64 = 0.5;

static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(Instant|SystemTime) \{ tv_sec: (\d+), tv_nsec: (\d+) \}").expect("a valid pattern"));

fn seconds(time: &Captures) -> f64 {
    time[2].parse().unwrap_or(0.0) + time[3].parse().unwrap_or(0.0) / 1e9
}

/// A deadline is another in each run, though its distance from the `clocks` is not.
fn with_relative_times<'t>(text: &'t str, clocks: &str) -> Cow<'t, str> {
    TIME.replace_all(text, |time: &Captures| {
        let now = TIME.captures_iter(clocks).find(|now| now[1] == time[1]);
        match now.map(|now| seconds(time) - seconds(&now)).filter(|distance| distance.abs() < NEAR_SECONDS) {
            // Adding zero makes a negative zero a plain one.
            Some(distance) => format!("now{:+}s", (distance / STEP_SECONDS).round() * STEP_SECONDS + 0.0),
            None => time[0].into(),
        }
    })
}

/// Each record's kind, call, number and bytes.
fn records(mut log: &[u8]) -> impl Iterator<Item = (u8, u32, u32, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, ref numbers @ ..], rest) = log.split_first_chunk::<13>()?;
        let [call, number, length] = std::array::from_fn(|at| u32::from_le_bytes(numbers.as_chunks().0[at]));
        let bytes;
        (bytes, log) = rest.split_at_checked(length as usize)?;
        Some((kind, call, number, bytes))
    })
}

/// `logs` has one for each process, that of the test first.
pub fn read((logs, output): &(Vec<Vec<u8>>, String), folders: &[String]) -> Vec<Call> {
    let mut calls = Vec::new();
    for log in logs {
        read_process(log, folders, &mut calls);
    }
    for text in calls.iter_mut().flat_map(|call| call.wrote.values_mut()) {
        *text = normalised(text, folders);
    }
    if let Some(test) = calls.first_mut() {
        // The order in which threads talk to each other is chance, and libtest counts the tests that it leaves out.
        test.wrote.retain(|stream, _| *stream == Stream::Files);
        let own = output.lines().filter(|line| !line.starts_with("test result:"));
        let printed = if output.contains(" panicked at ") { String::new() } else { Vec::from_iter(own).join("\n") };
        test.wrote.insert(Stream::Output, normalised(&printed, folders));
    }
    calls
}

fn read_process(log: &[u8], folders: &[String], calls: &mut Vec<Call>) {
    let root = calls.len();
    calls.push(Call::new(if root == 0 { Callee::Test } else { Callee::Program }, None));
    let mut positions = HashMap::from([(0, root)]);
    let mut clocks = HashMap::<u32, &str>::new();
    let (mut is_watched, mut is_cut) = (false, false);
    for (kind, call, number, bytes) in records(log) {
        if kind == record::ENTER {
            let parent = bytes.try_into().ok().and_then(|bytes| positions.get(&u32::from_le_bytes(bytes)).copied());
            positions.insert(call, calls.len());
            calls.push(Call::new(Callee::Function(FunctionId::from_raw(number)), parent));
        }
        let Some(&at) = positions.get(&call) else { continue };
        let around = Vec::from_iter(std::iter::successors(Some(at), |&at| calls[at].parent));
        let labelled = || {
            let text = String::from_utf8_lossy(bytes);
            let (label, value) = text.split_once('\0').unwrap_or_default();
            let value = with_relative_times(value, clocks.get(&call).unwrap_or(&""));
            (label.to_owned(), Value::parse(&normalised(&value, folders)))
        };
        match kind {
            record::INPUT => calls[at].inputs.push(labelled()),
            record::OUTPUT => calls[at].outputs.push(labelled()),
            record::RETURN => calls[at].ending = Ending::Returned,
            record::PANIC => calls[at].ending = Ending::Panicked,
            record::MARK => {
                calls[at].own_blocks.insert(BlockId::from_raw(number));
                around.iter().for_each(|&at| _ = calls[at].blocks.insert(BlockId::from_raw(number)));
            }
            record::WROTE if let Some(&stream) = Stream::ALL.get(number as usize) => {
                // Bytes that are no text must not all read alike.
                let text = std::str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), Into::into);
                around.iter().for_each(|&at| calls[at].wrote.entry(stream).or_default().push_str(&text));
            }
            record::CLOCKS => _ = clocks.insert(call, std::str::from_utf8(bytes).unwrap_or_default()),
            record::WATCHES => is_watched = true,
            record::CUT => is_cut = true,
            _ => {}
        }
    }
    calls[root].ending = if is_cut { Ending::Unfinished } else { Ending::Returned };
    for call in &mut calls[root..] {
        // What the test's own process prints is compared as a whole.
        call.sees_writes = is_watched || root == 0;
    }
}
