//! What generated calls showed: the call that exposes a mutant, calls that fail, and functions out of reach.

use super::document::Report;
use super::terminal::Terminal;
use super::text::{contrasted, count, printable};
use annotate_snippets::{Group, Level};
use invmine_calls::model::{Bug, Code, Explored, Fault, Obstacle};
use invmine_model::{Gave, Witness};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::BTreeMap;

const VALUE_WIDTH: usize = 120;
/// So many functions are named for each reason; the JSON has them all.
const NAMED: usize = 6;

#[derive(Clone, Serialize, Deserialize)]
pub struct WitnessRecord {
    pub call: String,
    pub before: String,
    pub after: String,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct PanicRecord {
    pub function: String,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The statements of `test`.
    pub call: String,
    pub test: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UncalledRecord {
    pub function: String,
    pub reason: String,
}

pub(super) fn words(gave: &Gave) -> String {
    match gave {
        Gave::Value(value) => Code::shown(value).readable(),
        // A program's own hook may keep the message.
        Gave::Panic(message) if message.is_empty() => "panics".into(),
        Gave::Panic(message) => format!("panics: {message}"),
        Gave::Return => "returns".into(),
        Gave::Printed(text) => format!("prints {text:?}"),
        Gave::Refused => "uses a file, a port or a program that is not its own".into(),
        Gave::Hang => "does not return".into(),
        Gave::Crash => "crashes".into(),
    }
}

fn reason(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Unsafe => "it is `unsafe`".into(),
        Obstacle::Hidden => "it is deprecated, or hidden from the docs".into(),
        Obstacle::NeedsFormat => "there is no format to try it with; add `serde_json` as a dev-dependency".into(),
        Obstacle::Needs(name) => format!("no value of `{name}` can be made; bind one with `let` in a test"),
        Obstacle::NeedsBarred { ty, maker } => format!("its `{ty}` would come from `{maker}`, which cannot be called"),
        Obstacle::NeverGiven(name) => format!("no generated call gave a `{name}`; bind one with `let` in a test"),
        Obstacle::AlwaysPanics => {
            "each generated call of it panicked; add a test with arguments that it accepts".into()
        }
        Obstacle::ChangesStatic => "it changes a static, which would disturb the other tests".into(),
        Obstacle::DoesNotCompile(error) => format!("the call does not compile: {error}"),
        Obstacle::Refused => "it uses a file, a port or a program that is not its own".into(),
        Obstacle::Stalls => "it waits for something".into(),
        Obstacle::NeedsRuntime => "it needs an async runtime".into(),
        Obstacle::Varies => "its result depends on chance or a static".into(),
        Obstacle::LooksOutside => "it reads files, variables, standard input or the date".into(),
    }
}

fn panic_record(Bug { function, call, fault, place, test, .. }: &Bug) -> Option<PanicRecord> {
    let message = match fault {
        Fault::Fails(Gave::Panic(message)) if !message.is_empty() => message.clone(),
        Fault::Fails(gave) => format!("it {}", words(gave)),
        Fault::Breaks(..) => return None,
    };
    let (file, line) = place.clone().unzip();
    Some(PanicRecord { function: function.clone(), message, file, line, call: call.clone(), test: test.clone() })
}

pub fn uncalled_records(explored: &Explored) -> Vec<UncalledRecord> {
    let record = |(function, obstacle): &(String, Obstacle)| UncalledRecord {
        function: function.clone(),
        reason: reason(obstacle),
    };
    explored.uncalled.iter().map(record).collect()
}

pub fn add(report: &mut Report, explored: &Explored) {
    for mutant in report.mutants.iter_mut().flatten() {
        let Some([_, tried]) = explored.tries.get(&mutant.id) else { continue };
        mutant.witness = explored.witnesses.get(&mutant.id).map(WitnessRecord::new);
        mutant.generated_calls = mutant.witness.is_none().then_some(*tried);
        if mutant.witness.is_some() && mutant.harmless_rule.is_some_and(|rule| !rule.allows_a_difference()) {
            mutant.set_apart(None);
        }
    }
    if !explored.examples.is_empty() || !explored.uncalled.is_empty() {
        report.panics = Some(explored.bugs.iter().filter_map(panic_record).collect());
        report.uncalled = Some(uncalled_records(explored));
    }
}

impl PanicRecord {
    pub fn title(&self) -> String {
        format!("possible bug: `{}` fails on a generated call", self.function)
    }
}

impl WitnessRecord {
    pub fn new(Witness { call, before, after }: &Witness) -> Self {
        Self { call: call.clone(), before: words(before), after: words(after) }
    }

    pub fn notes(&self) -> Vec<String> {
        self.labelled(["as it stands:   ", "with the mutant:"])
    }

    pub fn labelled(&self, labels: [&str; 2]) -> Vec<String> {
        let [before, after] = contrasted([&self.before, &self.after], VALUE_WIDTH);
        vec![
            format!("this call shows it: {}", self.call),
            format!("{} {before}", labels[0]),
            format!("{} {after}", labels[1]),
        ]
    }
}

pub fn tried(calls: u64) -> String {
    match calls {
        0 => "no generated call made it give another value".into(),
        _ => format!("{} ran it, and none showed a difference", count(calls as usize, "generated call")),
    }
}

/// One line for each reason.
pub fn uncalled(report: &Report) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, Vec<String>>::new();
    for UncalledRecord { function, reason } in report.uncalled.iter().flatten() {
        by_reason.entry(reason).or_default().push(format!("`{function}`"));
    }
    let line = |(reason, mut names): (&str, Vec<String>)| {
        let more = names.split_off(NAMED.min(names.len())).len();
        format!("{}{}: {reason}", names.join(", "), if more > 0 { format!(" and {more} more") } else { String::new() })
    };
    by_reason.into_iter().map(line).collect()
}

impl Terminal<'_> {
    /// Of those with one message, only the first is shown whole.
    pub fn panics(&self, report: &Report) -> String {
        let (all, mut text) = (report.panics.as_deref().unwrap_or_default(), String::new());
        for (index, PanicRecord { message, file, line, call, .. }) in all.iter().enumerate() {
            let is_alike = |it: &&PanicRecord| it.message == *message;
            if all[..index].iter().any(|it| is_alike(&it)) {
                continue;
            }
            let snippet = file.as_ref().zip(*line).and_then(|(file, line)| self.lines(file, [line, line], message));
            let title = printable(&all[index].title());
            let mut notes = vec![format!("the call: {call}")];
            notes.extend(snippet.is_none().then(|| message.clone()));
            notes.extend(all[index + 1..].iter().filter(is_alike).map(|it| format!("likewise: {}", it.call)));
            let help = "if that is meant, say so under `# Panics`; if not, `panics` in report.json has a test for it";
            text += &self.render(
                Group::with_title(Level::WARNING.primary_title(title)).elements(snippet),
                &notes,
                Some(help),
            );
        }
        text
    }
}
