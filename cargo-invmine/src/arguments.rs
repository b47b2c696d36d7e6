//! Puts the words of the command line into the form that clap reads.

use super::extra_arguments::Extra;
use clap::Command;
use std::{ffi::OsString, path::Path};

/// cargo-mutants' names for flags of ours.
const SYNONYMS: [(&str, &str); 2] = [("-t", "--timeout"), ("--colors", "--color")];
/// Both cargo and libtest know these, and they mean the same to either.
const SHARED: [&str; 4] = ["color", "nocapture", "no-capture", "test-threads"];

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
    let words = in_our_spelling(words);

    let matches = root.clone().ignore_errors(true).try_get_matches_from(&words).unwrap_or_default();
    let command = matches.subcommand_name().and_then(|name| root.find_subcommand(name)).unwrap_or(root);
    if let [_, first, ..] = &rest[..]
        && command.get_arguments().any(|flag| flag.get_id() == "test_args")
        && (command.get_positionals().next().is_none() || command.get_name() == "run" || is_flag(first))
    {
        let is_for_cargo = rest[1..].iter().any(|word| word == "--" || is_only_cargos(&word.to_string_lossy()));
        let flag = OsString::from(if is_for_cargo { "--cargo-test-arg=" } else { "--test-args=" });
        rest = rest[1..].iter().map(|word| OsString::from_iter([&*flag, word])).collect();
    }
    [words, rest].concat()
}

fn in_our_spelling(words: Vec<OsString>) -> Vec<OsString> {
    let mut ours = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value.into())));
        if let Some((_, own)) = SYNONYMS.iter().find(|(theirs, _)| *theirs == name) {
            ours.push(own.into());
            ours.extend(value);
        } else if name == "-d" || name == "--dir" {
            ours.push("--manifest-path".into());
            ours.extend(value.or_else(|| words.next()).map(|folder| Path::new(&folder).join("Cargo.toml").into()));
        } else {
            ours.push(word);
        }
    }
    ours
}

/// After `--`, such a flag shows that the words are meant for cargo, as in cargo-mutants.
fn is_only_cargos(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default().strip_prefix("--");
    let is_named = |flag: &clap::Arg| flag.get_long().is_some_and(|own| Some(own) == name && own != "quiet");
    let is_long = Extra::flags().get_arguments().any(is_named) && name.is_some_and(|name| !SHARED.contains(&name));
    is_long || ["-p", "-F", "-r", "-j", "-E", "-P"].contains(&word)
}

fn is_flag(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"--") && !Path::new(word).exists()
}
