//! Writes what a sequence shows, in the form that suits a library, a program, or a varied test.

use super::contrast::{Parting, gave};
use super::cover::Exposure;
use super::literals::literal;
use super::{naming, statements::Statements};
use crate::code;
use crate::model::{Api, Call, CallId, Code, CommandLine, Example, Hole, Sequence, Step, View, helpers};
use invmine_model::{Origin, Witness};
use invmine_runtime::driver::{show, wire::Answer};
use regex::Regex;
use std::sync::LazyLock;

fn quoted(text: &str) -> String {
    let mut output = String::new();
    show::quoted(text, '"', &mut output);
    output
}

/// The words as an array, and the input as bytes.
fn spelled_line(api: &Api, sequence: &Sequence) -> [String; 2] {
    let CommandLine { words, input } = CommandLine::of(api, sequence);
    let words = Vec::from_iter(words.iter().map(|word| quoted(word))).join(", ");
    [format!("[{words}]"), format!("b\"{}\"", input.escape_ascii())]
}

fn program_call(api: &Api, sequence: &Sequence) -> Code {
    let [words, input] = spelled_line(api, sequence);
    helpers::program_output(&api.name).call([code!["&", words], input.into()])
}

/// A varied test's set-up, and the value that it looks at.
fn spelled_test(api: &Api, Step { call, arguments, .. }: &Step) -> (Vec<Code>, Code) {
    let Call { setup, code, holes, .. } = &api.calls[*call];
    let spell = |code: &Code| code.with_arguments(|index| literal(holes[index], &arguments[index], false));
    (setup.iter().map(spell).collect(), spell(code))
}

/// As one call, with this code, which gave the last text of each answer.
fn as_one_call(api: &Api, Exposure { sequence, before, kills }: &Exposure, code: Code) -> Vec<Code> {
    let view = api.calls[sequence.0[0].call].view.clone();
    let view = if view == View::Debug { View::Literal } else { view };
    let api = Api { calls: [Call { code, view, ..Call::default() }].into_iter().collect(), ..Api::default() };
    let last = |answer: &Answer| Answer {
        texts: Vec::from_iter(answer.texts.get(sequence.0.len() - 1).cloned()),
        ..Answer::default()
    };
    let kills = Vec::from_iter(kills.values().map(|(parting, after)| (Parting { step: 0, ..*parting }, last(after))));
    let sequence = Sequence(vec![Step { call: CallId::new(0), arguments: Vec::new(), label: 0 }]);
    Statements::new(&api, &sequence, &last(before)).asserting(kills.iter(), &[]).lines
}

fn is_import(line: &Code) -> bool {
    line.to_string().starts_with("use ")
}

/// The compiler tells whether a `Debug` text is an expression there, and whether the test's own imports are needed.
fn varied(api: &Api, exposure: &Exposure) -> Vec<Vec<Code>> {
    static ROUNDED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d\.\d{6}").expect("a valid pattern"));
    let (step, text) = (&exposure.sequence.0[0], &exposure.before.texts[0]);
    let (setup, value) = spelled_test(api, step);
    let is_expression = syn::parse_str::<syn::Expr>(text).is_ok();
    let mut endings = Vec::from_iter(is_expression.then(|| as_one_call(api, exposure, value.clone())));
    if api.calls[step.call].view == View::Debug {
        let flags = if ROUNDED.is_match(text) { ".6?" } else { "?" };
        let shown = code!["assert_eq!(", Code::from("result").formatted(flags), ", ", quoted(text), ");"];
        endings.push(vec![code!["let result = ", value, ";"], shown]);
    }
    let keeping = |only: Option<&Code>| {
        Vec::from_iter(setup.iter().filter(|line| !is_import(line) || Some(*line) == only).cloned())
    };
    let mut setups = vec![keeping(None)];
    setups.extend(setup.iter().filter(|line| is_import(line)).map(|only| keeping(Some(only))));
    if setups.len() > 2 {
        setups.push(setup.clone());
    }
    endings.iter().flat_map(|ending| setups.iter().map(move |setup| [&setup[..], ending].concat())).collect()
}

/// The ways to write it, the best first. `hosts` are the functions that hold its mutants.
pub fn asserting(api: &Api, exposure: &Exposure, hosts: &[&str]) -> Vec<Example> {
    let Exposure { sequence, before, kills } = exposure;
    let (named, ways) = match &api.origin {
        Origin::Library => return vec![Statements::new(api, sequence, before).asserting(kills.values(), hosts)],
        Origin::Program { .. } => (
            naming::of_command_line(api, sequence, before),
            vec![as_one_call(api, exposure, program_call(api, sequence))],
        ),
        Origin::Tests(_) => (naming::of_variation(api, sequence, hosts), varied(api, exposure)),
    };
    ways.into_iter().map(|lines| Example { lines, origin: api.origin.clone(), ..named.clone() }).collect()
}

/// Up to the call that does not return.
pub fn failing(api: &Api, sequence: &Sequence, answer: &Answer) -> Example {
    if api.origin == Origin::Library {
        return Statements::new(api, sequence, answer).failing();
    }
    let lines = vec![
        code!["let (Ok(output) | Err(output)) = ", program_call(api, sequence), ";"],
        "assert!(!output.contains(\"panicked\"), \"{}\", output);".into(),
    ];
    Example { lines, origin: api.origin.clone(), ..naming::of_command_line(api, sequence, answer) }
}

/// On one line, and ending in the last call.
pub fn shown(api: &Api, sequence: &Sequence, answer: &Answer) -> String {
    match &api.origin {
        Origin::Library => Statements::new(api, sequence, answer).shown(),
        Origin::Program { name, .. } => {
            let [words, input] = spelled_line(api, sequence);
            let has_input = sequence.0.iter().any(|step| api.calls[step.call].holes.contains(&Hole::Bytes));
            let input = if has_input { format!(".write_stdin({input})") } else { String::new() };
            format!("Command::new({}).args({words}){input}", quoted(name))
        }
        Origin::Tests(_) => {
            let (mut lines, value) = spelled_test(api, &sequence.0[0]);
            lines.retain(|line| !is_import(line));
            let text = Vec::from_iter(lines.iter().chain([&value]).map(Code::readable)).join("\n");
            Vec::from_iter(text.lines().map(str::trim)).join(" ")
        }
    }
}

pub fn witness(api: &Api, Exposure { sequence, before, kills }: &Exposure, aim: usize) -> Witness {
    let (parting, after) = &kills[&aim];
    let sequence = sequence.up_to(parting.step);
    let is_at_end = after.texts.get(parting.step) == before.texts.get(parting.step);
    let [before_it, after_it] = [(before, false), (after, is_at_end)]
        .map(|(answer, is_at_end)| gave(api, &sequence, answer, parting.step, is_at_end));
    Witness { call: shown(api, &sequence, before), before: before_it, after: after_it }
}
