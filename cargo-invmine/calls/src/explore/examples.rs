//! Writes what a sequence shows, in the form that suits a library, a program, or a varied test.

use super::contrast::{Parting, gave};
use super::cover::Exposure;
use super::literals::quoted;
use super::{naming, statements::Statements};
use crate::code;
use crate::model::{Api, Call, CallId, Code, CommandLine, Example, Sequence, Step, Template, View, helpers};
use invmine_model::{Origin, Witness};
use invmine_runtime::driver::wire::Answer;

fn array(words: &[String]) -> String {
    format!("[{}]", Vec::from_iter(words.iter().map(|word| quoted(word))).join(", "))
}

fn bytes(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.escape_ascii())
}

fn program_call(api: &Api, sequence: &Sequence) -> Code {
    let CommandLine { words, input, file } = CommandLine::of(api, sequence);
    let function = helpers::program_output(&api.name, file.is_some());
    let file = file.map(|(name, contents)| Code::tuple(vec![quoted(&name).into(), bytes(&contents).into()]));
    function.call(file.into_iter().chain([code!["&", array(&words)], bytes(&input).into()]))
}

/// A run of the program as one call, which gave the last text of each answer.
fn program_lines(api: &Api, Exposure { sequence, before, kills, .. }: &Exposure) -> Vec<Code> {
    let call =
        Call { code: program_call(api, sequence), view: api.calls[sequence.0[0].call].view.clone(), ..Call::default() };
    let api = Api { calls: [call].into_iter().collect(), ..Api::default() };
    let last = |answer: &Answer| Answer {
        texts: Vec::from_iter(answer.texts.get(sequence.0.len() - 1).cloned()),
        ..Answer::default()
    };
    let kills = Vec::from_iter(kills.values().map(|(parting, after)| (Parting { step: 0, ..*parting }, last(after))));
    let sequence = Sequence(vec![Step { call: CallId::new(0), arguments: Vec::new(), label: 0 }]);
    Statements::new(&api, &sequence, &last(before)).asserting(kills.iter(), &[]).lines
}

/// The ways to write it, the best first. `hosts` are the functions that hold its mutants.
pub fn asserting(api: &Api, exposure: &Exposure, hosts: &[&str]) -> Vec<Example> {
    let Exposure { sequence, before, kills, .. } = exposure;
    if api.is_program() {
        let named = naming::of_command_line(api, sequence, before);
        let plain = Example { lines: program_lines(api, exposure), origin: api.origin.clone(), ..named };
        return like_a_test(api, exposure, &plain).into_iter().chain([plain]).collect();
    }
    let write = |uses_checkers: bool, pins_debug: bool| {
        let mut statements = Statements::new(api, sequence, before);
        statements.uses_checkers = uses_checkers;
        statements.pins_debug = pins_debug;
        statements.asserting(kills.values(), hosts)
    };
    // The compiler tells whether a `Debug` text is an expression there.
    let mut in_debug =
        sequence.0.iter().zip(&before.texts).filter(|(step, _)| api.calls[step.call].view == View::Debug);
    let mut ways = match in_debug.next() {
        None => vec![write(false, false)],
        Some((_, text)) if syn::parse_str::<syn::Expr>(text).is_ok() => vec![write(false, false), write(false, true)],
        Some(_) => vec![write(false, true)],
    };
    if sequence.0.iter().any(|step| api.calls[step.call].checker.is_some()) {
        ways.insert(0, write(true, true));
    }
    ways
}

/// As a copy of one of the project's tests of its program, if one fits the run.
fn like_a_test(api: &Api, Exposure { sequence, before, kills, .. }: &Exposure, plain: &Example) -> Option<Example> {
    let line = CommandLine::of(api, sequence);
    let (mark, output) = before.texts.last()?.split_at_checked(1)?;
    // A test that leaves out the last line break may only look for its text in the output.
    let inside = output.strip_prefix('"')?.strip_suffix('"')?.trim_end_matches("\\n").trim();
    let mut rivals = kills.values().filter_map(|(_, after)| after.texts.get(sequence.0.len() - 1));
    let needs_whole = rivals.any(|text| text.contains(inside));
    let suits = |template: &&Template| {
        template.output.starts_with(mark)
            && template.fits(&line)
            && (!needs_whole || template.output.ends_with("\\n\""))
    };
    let template = api.templates.iter().find(suits)?;
    let words = array(&line.words[template.leading.len()..]);
    let values = [words, output.into(), quoted(&String::from_utf8_lossy(&line.input))];
    let lines = template.lines.iter().map(|line| line.with_arguments(|index| (&values[index]).into())).collect();
    Some(Example { lines, is_item: template.is_item, origin: Origin::Tests(template.module.clone()), ..plain.clone() })
}

/// Up to the call that does not return.
pub fn failing(api: &Api, sequence: &Sequence, answer: &Answer) -> Example {
    if !api.is_program() {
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
    if !api.is_program() {
        return Statements::new(api, sequence, answer).shown();
    }
    let CommandLine { words, input, file } = CommandLine::of(api, sequence);
    let file = file.map(|(name, contents)| format!("fs::write({}, {}); ", quoted(&name), bytes(&contents)));
    let input = if input.is_empty() { String::new() } else { format!(".write_stdin({})", bytes(&input)) };
    format!("{}Command::new({}).args({}){input}", file.unwrap_or_default(), quoted(&api.name), array(&words))
}

pub fn witness(api: &Api, Exposure { sequence, before, kills, .. }: &Exposure, aim: usize) -> Witness {
    let (parting, after) = &kills[&aim];
    let sequence = sequence.up_to(parting.step);
    let is_at_end = after.texts.get(parting.step) == before.texts.get(parting.step);
    let [before_it, after_it] = [(before, false), (after, is_at_end)]
        .map(|(answer, is_at_end)| gave(api, &sequence, answer, parting.step, is_at_end));
    Witness { call: shown(api, &sequence, before), before: before_it, after: after_it }
}
