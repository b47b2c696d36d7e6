//! Puts the words of the command line into the form that clap reads.

use clap::Command;
use std::{ffi::OsString, path::Path};

/// libtest has none of these. After `--` they are meant for cargo, as in cargo-mutants.
const FOR_CARGO: [&str; 10] = [
    "--all-features",
    "--all-targets",
    "--bins",
    "--doc",
    "--features",
    "--lib",
    "--no-default-features",
    "--release",
    "--tests",
    "--workspace",
];

pub fn rewritten(mut words: Vec<OsString>, root: &Command) -> Vec<OsString> {
    // Cargo passes the subcommand's name as the first argument.
    if words.get(1).is_some_and(|word| word == "invmine") {
        words.remove(1);
    }
    let mut rest = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    // To cargo-mutants, `-V` asks for more output. Printing the version would pass a job that ran nothing.
    if words.len() > 2 {
        words.retain(|word| word != "-V");
    }
    words.iter_mut().filter(|word| *word == "-vV" || *word == "-Vv").for_each(|word| *word = "-v".into());

    let matches = root.clone().ignore_errors(true).try_get_matches_from(&words).unwrap_or_default();
    let command = matches.subcommand_name().and_then(|name| root.find_subcommand(name)).unwrap_or(root);
    if let [_, first, ..] = &rest[..]
        && command.get_arguments().any(|flag| flag.get_id() == "test_args")
        && (command.get_positionals().next().is_none() || is_flag(first))
    {
        let name = first.to_string_lossy().split('=').next().map(str::to_owned).unwrap_or_default();
        let is_for_cargo = FOR_CARGO.contains(&&*name) || rest[1..].iter().any(|word| word == "--");
        let flag = OsString::from(if is_for_cargo { "--cargo-test-arg=" } else { "--test-args=" });
        rest = rest[1..].iter().map(|word| OsString::from_iter([&*flag, word])).collect();
    }
    [words, rest].concat()
}

fn is_flag(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"--") && !Path::new(word).exists()
}
