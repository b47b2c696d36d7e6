//! A sequence for one of the project's programs. Each step adds words to its command line, or gives it input or a file.

use super::{Api, Argument, Code, Hole, Sequence, text_of};
use invmine_model::TestModulePath;

#[derive(Default)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub input: Vec<u8>,
    /// The name and contents of a file that one of the words names.
    pub file: Option<(String, Vec<u8>)>,
}

impl CommandLine {
    pub fn of(api: &Api, sequence: &Sequence) -> Self {
        let mut line = Self::default();
        for step in &sequence.0 {
            let (call, mut value) = (&api.calls[step.call], String::new());
            match (call.holes.last(), step.arguments.last()) {
                (Some(Hole::Bytes), Some(Argument::Sequence(bytes))) => {
                    let bytes = bytes.iter().map(|&byte| byte as u8).collect();
                    match call.words.first() {
                        Some(name) => line.file = Some((name.to_string(), bytes)),
                        None => line.input = bytes,
                    }
                }
                (_, Some(Argument::Sequence(symbols))) => value = text_of(symbols),
                _ => {}
            }
            line.words.extend(call.words.iter().map(|word| word.with_arguments(|_| (&value).into()).to_string()));
        }
        line
    }
}

/// One of the project's tests of its program, with holes for the last words, the output and the input, in that order.
#[derive(Clone)]
pub struct Template {
    pub module: TestModulePath,
    /// A test's statements. Or one item: the call of a macro that makes a test, whose name stands at the binding.
    pub lines: Vec<Code>,
    pub is_item: bool,
    /// The run that it makes, and what it expects, as a driver shows it.
    pub run: Sequence,
    pub output: String,
    /// What it gives the program in any case.
    pub leading: Vec<String>,
    pub file: Option<Vec<u8>>,
    pub input: Option<Vec<u8>>,
}

impl Template {
    pub fn fits(&self, line: &CommandLine) -> bool {
        let has_input = self.input.as_ref().map_or(str::from_utf8(&line.input).is_ok(), |own| *own == line.input);
        let file = line.file.as_ref();
        let rest = line.words.strip_prefix(&self.leading[..]).filter(|rest| !rest.is_empty());
        let names_file = |word: &String| file.is_some_and(|(name, _)| name == word);
        has_input
            && file.map(|(_, text)| text) == self.file.as_ref()
            && rest.is_some_and(|it| !it.iter().any(names_file))
    }
}
