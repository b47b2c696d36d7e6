//! A sequence for one of the project's programs. Each step adds words to its command line, or gives it input.

use super::{Api, Argument, Hole, Sequence, code, text_of};

/// Stands between two words in the code of a call.
pub const NEXT_WORD: char = '\u{1f}';

#[derive(Default)]
pub struct CommandLine {
    pub words: Vec<String>,
    pub input: Vec<u8>,
}

impl CommandLine {
    pub fn of(api: &Api, sequence: &Sequence) -> Self {
        let mut line = Self::default();
        for step in &sequence.0 {
            let (call, mut value) = (&api.calls[step.call], String::new());
            match (call.holes.last(), step.arguments.last()) {
                (Some(Hole::Bytes), Some(Argument::Sequence(bytes))) => {
                    line.input = bytes.iter().map(|&byte| byte as u8).collect()
                }
                (_, Some(Argument::Sequence(symbols))) => value = text_of(symbols),
                _ => {}
            }
            let words = call.code.split(NEXT_WORD).filter(|word| !word.is_empty());
            line.words.extend(words.map(|word| code::with_arguments(word, |_| value.clone())));
        }
        line
    }
}
