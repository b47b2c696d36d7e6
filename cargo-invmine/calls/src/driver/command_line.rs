//! Runs one of the project's programs on a generated command line, and answers as a driver would.

use super::{Job, starter::Starter};
use crate::model::{Api, CommandLine};
use anyhow::Result;
use invmine_model::End;
use invmine_runtime::driver::wire::{self, Answer, Ending, Manner};
use invmine_runtime::driver::{alone, show};
use invmine_system::Output;
use std::path::Path;

/// Starting a process takes about as long as so many allocations, and waiting for it in vain as long as that many.
const START_COST: u64 = 2_000;
const STALL_COST: u64 = 4_000_000;
/// What Rust exits with after a panic, whatever hook the program has set.
const PANIC_CODE: i32 = 101;

/// Whether a word leads to a file that is no fixture, and so may be another tomorrow.
fn names_stray_file(folder: &Path, fixtures: &[String], word: &str) -> bool {
    let value = word.split_once('=').map_or(word, |(_, value)| value);
    let is_stray = |path: &str| !path.is_empty() && folder.join(path).exists() && !fixtures.iter().any(|it| it == path);
    is_stray(word) || is_stray(value)
}

/// All that is seen of it stands at the sequence's last step.
pub(super) fn run_program(
    starter: &mut Starter,
    (api, fixtures): (&Api, &[String]),
    Job { sequence, switch, budget }: &Job,
    manner: Manner,
) -> Result<Answer> {
    let line = CommandLine::of(api, sequence);
    let last = sequence.0.len().saturating_sub(1);
    let launch = starter.launch;
    let temp = starter.empty_folder()?;
    // A test that gives it a file runs it beside that, and so not where the fixtures are.
    let folder = if line.file.is_some() { &temp } else { &launch.folder };
    // The version is another after each release.
    let is_unfit = |word: &String| {
        word == "--version" || word == "-V" || word.contains('\0') || names_stray_file(folder, fixtures, word)
    };
    if line.words.len() > alone::MOST_WORDS || line.words.iter().any(is_unfit) {
        return Ok(Answer { looked_outside: Some(last), ..Answer::default() });
    }
    let (site, alternative) = switch.map_or((u32::MAX, 0), |it| (it.site.raw(), it.alternative));
    let [is_watched, is_detailed, is_traced] = [manner.is_watched, manner.is_detailed, manner.is_traced].map(u8::from);
    let orders = format!("{site} {alternative} {budget} {is_watched} {is_detailed} {is_traced}");
    line.file.iter().try_for_each(|(name, contents)| std::fs::write(folder.join(name), contents))?;
    let Output { end, status, mut stdout, stderr, effects } = starter.run(&orders, folder, &line)?;
    if let Some((name, contents)) = &line.file {
        let now = std::fs::read(folder.join(name)).unwrap_or_default();
        stdout += &String::from_utf8_lossy(if now == *contents { &[] } else { &now });
    }

    let told = stderr.rsplit_once(alone::MARK).and_then(|(own, answer)| Some((own, hex::decode(answer).ok()?)));
    let (stderr, mut answer) = told.as_ref().map_or(("", Answer::default()), |(own, it)| (own, Answer::from_bytes(it)));
    answer.ending = match status {
        _ if effects.refused.is_some() => Ending::Refused,
        None => Ending::Stalled,
        Some(_) if told.is_none() => Ending::Crashed,
        Some(status) if status.code() == Some(PANIC_CODE) => answer.ending.max(Ending::Panicked),
        Some(_) => answer.ending,
    };
    let (mark, printed) = if end == End::Passed { ("O", &*stdout) } else { ("E", stderr) };
    let is_local = [launch.program.with_file_name(""), launch.folder.clone(), temp.clone()]
        .iter()
        .any(|path| [&*stdout, stderr].iter().any(|text| text.contains(&*path.to_string_lossy())));
    answer.looked_outside = (is_local || answer.looked_outside.is_some()).then_some(last);
    answer.allocations = if answer.ending == Ending::Stalled { STALL_COST } else { START_COST };
    answer.printed = match status.and_then(|status| status.code()) {
        Some(0) => stderr.into(),
        code => format!("{stdout}(exit status {})", code.unwrap_or(-1)),
    };

    let mut texts = vec![String::new(); last];
    if answer.ending == Ending::Finished {
        texts.push(mark.into());
        show::quoted(printed, '"', &mut texts[last]);
    }
    answer.seen = texts.iter().map(|text| wire::hash(text.as_bytes())).collect();
    answer.texts = if manner.is_detailed { texts } else { Vec::new() };
    Ok(answer)
}
