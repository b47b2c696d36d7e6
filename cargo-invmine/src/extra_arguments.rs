//! The words that cargo-mutants would hand to `cargo test` or nextest. Many cargo commands run here, so each word must be
//! understood.

use super::cargo_options::{BuildOptions, TargetOptions, flags};
use anyhow::{Result, anyhow};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};

/// These change what is printed, or how many things run at once. The second kind takes a value.
const IDLE: [&str; 6] = ["no-fail-fast", "fail-fast", "no-capture", "nocapture", "hide-progress-bar", "keep-going"];
const IDLE_WITH_VALUE: [&str; 10] = [
    "color",
    "test-threads",
    "build-jobs",
    "retries",
    "max-fail",
    "no-tests",
    "status-level",
    "final-status-level",
    "failure-output",
    "success-output",
];

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct Extra {
    #[arg(short, long)]
    pub package: Vec<String>,
    #[arg(long, alias = "all")]
    pub workspace: bool,
    #[arg(long)]
    pub exclude: Vec<String>,
    #[command(flatten)]
    build: BuildOptions,
    #[command(flatten)]
    pub targets: TargetOptions,
    #[arg(long)]
    frozen: bool,
    #[arg(long)]
    ignore_rust_version: bool,
    #[arg(long)]
    config: Vec<String>,
    #[arg(short = 'Z')]
    unstable: Vec<String>,
    #[arg(long)]
    cargo_profile: Option<String>,
    #[arg(short = 'P')]
    nextest_profile: Option<String>,
    #[arg(short = 'E', long, alias = "filter-expr")]
    filterset: Vec<String>,
    #[arg(long)]
    run_ignored: Option<String>,
    #[arg(long)]
    ignore_default_filter: bool,
    #[arg(short, long)]
    jobs: Option<String>,
    #[arg(short, long)]
    quiet: bool,
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    pub names: Vec<String>,
    #[arg(last = true)]
    pub for_harness: Vec<String>,
}

impl Extra {
    pub fn flags() -> clap::Command {
        let idle = IDLE.map(|name| clap::Arg::new(name).long(name).action(ArgAction::SetTrue));
        let command = Self::command().args(idle).args(IDLE_WITH_VALUE.map(|name| clap::Arg::new(name).long(name)));
        let command = command.mut_arg("features", |it| it.short('F')).mut_arg("release", |it| it.short('r'));
        // To nextest, `--profile` names one of its own.
        command.mut_arg("release", |it| it.conflicts_with(clap::builder::Resettable::Reset))
    }

    pub fn read(words: &[String], is_for_nextest: bool) -> Result<Self> {
        let read = Self::flags().try_get_matches_from(words).and_then(|matches| Self::from_arg_matches(&matches));
        let mut extra = read.map_err(|error| {
            let advice = "take it out of `--cargo-arg`, or of the additional arguments in .cargo/mutants.toml";
            anyhow!("cannot pass `{}` to cargo: {}\n{advice}", words.join(" "), super::first_line(&error))
        })?;
        if is_for_nextest {
            let own = std::mem::replace(&mut extra.build.profile, extra.cargo_profile.take());
            extra.nextest_profile = extra.nextest_profile.or(own);
        }
        Ok(extra)
    }

    pub fn for_cargo(&self) -> Vec<String> {
        let switches = [("--frozen", self.frozen), ("--ignore-rust-version", self.ignore_rust_version)];
        [self.build.flags(), flags(&switches, &[("--config", &self.config), ("-Z", &self.unstable)])].concat()
    }

    pub fn for_nextest(&self) -> Vec<String> {
        let (profile, ignored) = (self.nextest_profile.as_slice(), self.run_ignored.as_slice());
        let values = [("--profile", profile), ("--filterset", &self.filterset), ("--run-ignored", ignored)];
        flags(&[("--ignore-default-filter", self.ignore_default_filter)], &values)
    }
}
