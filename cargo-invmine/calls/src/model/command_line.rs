//! A sequence for one of the project's programs. Each step adds words to its command line, or gives it input.

use super::{Api, Argument, Hole, Sequence, text_of};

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
            line.words.extend(call.words.iter().map(|word| word.with_arguments(|_| (&value).into()).to_string()));
        }
        line
    }
}
