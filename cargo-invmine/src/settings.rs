//! `.cargo/invmine.toml`: defaults for the flags, under the flags' own names.

use super::{Cli, cargo_options::TargetOptions, mutants_toml};
use anyhow::{Result, anyhow, bail, ensure};
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches, Parser, parser::ValueSource};
use invmine_source::{SETTINGS_FILE, normalize};
use invmine_system::read_text;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const VERSION: i64 = 1;

pub fn manifest_path(matches: &ArgMatches) -> Option<&PathBuf> {
    matches.subcommand().map_or(matches, |(_, given)| given).try_get_one("manifest_path").ok().flatten()
}

/// The command line, read again with the settings that it does not override.
pub struct Settled {
    pub cli: Cli,
    /// If they are cargo-mutants', the keys that have no effect here.
    pub idle_keys: Option<Vec<String>>,
}

/// The file is the nearest one at or above the project, and else that of cargo-mutants.
pub fn apply(mut arguments: Vec<OsString>, matches: &ArgMatches) -> Result<Settled> {
    let mut root = Cli::command();
    root.build();
    let (command, given) = match matches.subcommand() {
        Some((name, given)) => (root.find_subcommand(name).unwrap_or(&root), given),
        None => (&root, matches),
    };
    let start = normalize(&std::path::absolute(manifest_path(matches).map_or(Path::new("."), PathBuf::as_path))?);
    let named = given.try_get_one::<PathBuf>("config").ok().flatten();
    let own = start.ancestors().map(|folder| folder.join(SETTINGS_FILE)).find(|path| path.is_file() && named.is_none());
    let builds = command.get_arguments().any(|flag| flag.get_id() == "package");
    let borrowed = || builds.then(|| mutants_toml::find(&start, manifest_path(matches))).flatten();
    let is_wanted = given.try_get_one::<bool>("no_config").ok().flatten() != Some(&true);
    let Some(path) = own.clone().or(named.cloned()).or_else(borrowed).filter(|_| is_wanted) else {
        return Ok(Settled { cli: Cli::from_arg_matches(matches)?, idle_keys: None });
    };
    let read = || -> Result<Settled> {
        let (mut table, mut idle_keys, mut added_to) = (read_text(&path)?.parse()?, None, &[][..]);
        if own.is_none() {
            let (ours, idle) = mutants_toml::translate(table);
            (table, idle_keys, added_to) = (ours, Some(idle), &mutants_toml::ADDED_TO);
        }
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        let folder = path.ancestors().nth(2).unwrap_or(&start);
        arguments.splice(end..end, flags(&table, added_to, folder, &root, command, given)?);
        let cli = Cli::try_parse_from(arguments).map_err(|error| anyhow!("{}", super::first_line(&error)))?;
        Ok(Settled { cli, idle_keys })
    };
    read().map_err(|error| anyhow!("cannot use {}: {error:#}\ncorrect or remove the setting", path.display()))
}

fn is_target(flag: &Arg) -> bool {
    flag.get_id() == "doc" || TargetOptions::OTHERS.contains(&flag.get_id().as_str())
}

/// `folder` is the one that holds `.cargo`.
fn flags(
    table: &toml::Table,
    added_to: &[&str],
    folder: &Path,
    root: &Command,
    command: &Command,
    given: &ArgMatches,
) -> Result<Vec<OsString>> {
    let known: Vec<&str> = root.get_subcommands().flat_map(Command::get_arguments).filter_map(Arg::get_long).collect();
    let is_given = |flag: &Arg| given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    let mut flags = Vec::new();
    for (key, value) in table {
        let name = key.replace('_', "-");
        if key == "version" {
            let is_known = value.as_integer() == Some(VERSION);
            ensure!(is_known, "it has version {value}, and this release reads version {VERSION}");
            continue;
        } else if !known.contains(&&*name) {
            let closest = known.iter().max_by(|a, b| strsim::jaro(&name, a).total_cmp(&strsim::jaro(&name, b)));
            bail!("there is no setting `{key}`; did you mean `{}`?", closest.unwrap_or(&""));
        }
        let is_setting = !["apply", "config", "help", "manifest-path", "no-config"].contains(&&*name);
        ensure!(is_setting, "`{key}` can be given only on the command line");
        // A rate is that of the whole project, so `merge` judges it.
        if name.starts_with("min-") && given.try_contains_id("shard").unwrap_or(false) {
            continue;
        }
        // A setting for another command is no fault, and the command line wins.
        let Some(flag) = command.get_arguments().find(|flag| flag.get_long() == Some(&name)) else { continue };
        let conflicts = |other: &Arg| {
            command.get_arg_conflicts_with(other).contains(&flag)
                || command.get_arg_conflicts_with(flag).contains(&other)
                || (is_target(flag) && is_target(other))
        };
        if command.get_arguments().any(|other| {
            (other == flag || conflicts(other))
                && !added_to.contains(&&*name)
                && other.get_long() != Some("help")
                && other.get_long() != Some("version")
                && is_given(other)
        }) {
            continue;
        }
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            flags.extend(match (item, flag.get_action().takes_values()) {
                (toml::Value::Boolean(on), false) => on.then(|| format!("--{name}")),
                (_, false) => bail!("`{key}` must be `true` or `false`"),
                // What it opens must not depend on where the command is run.
                (toml::Value::String(path), true) if name == "allow-write" => {
                    Some(format!("--{name}={}", folder.join(path).display()))
                }
                (toml::Value::String(text), true) => Some(format!("--{name}={text}")),
                (other, true) => Some(format!("--{name}={other}")),
            });
        }
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}
