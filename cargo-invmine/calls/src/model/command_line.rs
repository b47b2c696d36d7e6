//! A sequence for one of the project's programs. Each step adds words to its command line, or gives it input or a file.

use super::{Api, Argument, Hole, Sequence, text_of};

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
