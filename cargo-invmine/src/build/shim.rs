//! What this program does when cargo runs it under another name: in place of rustc, of rustdoc,
//! or of a test binary.

use super::{Launch, runtime::Runtime};
use crate::source::RUNTIME_CRATE;
use crate::system::{self, write_atomically};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, ffi::OsString};

/// Hands rustc the runtime.
pub const RUSTC: &str = "invmine-rustc";
/// Only keeps lints from failing a build.
pub const LENIENT_RUSTC: &str = "invmine-lenient";
pub const RUSTDOC: &str = "invmine-rustdoc";
/// Notes how cargo would have run a test binary, and does not run it.
pub const RECORDER: &str = "invmine-record";

pub const RUNTIME_VARIABLE: &str = "INVMINE_RUNTIME";
pub const RUSTC_VARIABLE: &str = "INVMINE_RUSTC";
pub const RUSTDOC_VARIABLE: &str = "INVMINE_RUSTDOC";
/// Set if the tests may read their own debug information.
pub const DEBUG_VARIABLE: &str = "INVMINE_DEBUG";
/// Set if the tests compute for so long that optimising pays.
pub const OPTIMISE_VARIABLE: &str = "INVMINE_OPTIMISE";
/// The folder for each [`Launch`].
pub const RECORDS_VARIABLE: &str = "INVMINE_RECORDS";
/// The folder for doctest binaries, which rustdoc would delete. Set only for doctests.
pub const DOCTESTS_VARIABLE: &str = "INVMINE_DOCTESTS";
/// Printed with the record's name, for rustdoc to show beside the doctest's name.
pub const RECORD_MARK: &str = "INVMINE-RECORD ";

/// What a process that panics exits with.
const PANIC_STATUS: u8 = 101;

/// In a binary of merged doctests: the one to run, and the program that runs each.
pub const MERGED_INDEX: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";
const MERGED_RUNNER: &str = "RUSTDOC_DOCTEST_BIN_PATH";
const MERGED_BINARY: &str = "INVMINE_MERGED";

/// The lints by which rustc refuses `0u8 - 1` or `x / 0`. Unlike others, they make a mutant unviable.
pub const CERTAIN_PANICS: [&str; 2] = ["arithmetic_overflow", "unconditional_panic"];

/// `None` if the program was run under its own name.
pub fn dispatch() -> Option<Result<ExitCode>> {
    let mut arguments = env::args_os();
    let own_name = PathBuf::from(arguments.next()?);
    let arguments: Vec<OsString> = arguments.collect();
    let (program, rest) =
        arguments.split_first().map_or((Path::new(""), &[][..]), |(first, rest)| (Path::new(first), rest));
    Some(match own_name.file_stem()?.to_str()? {
        RUSTC => rustc(program, rest),
        LENIENT_RUSTC => run(Command::new(program).args(rest).arg("--cap-lints=warn")),
        RUSTDOC => rustdoc(&arguments),
        RECORDER => record(&own_name, program, rest),
        _ => return None,
    })
}

fn run(command: &mut Command) -> Result<ExitCode> {
    let status =
        system::hand_over(command).with_context(|| format!("cannot run {}", command.get_program().display()))?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

fn variable(name: &str) -> Result<PathBuf> {
    Ok(env::var_os(name).with_context(|| format!("{name} is not set; only `cargo invmine` runs this program"))?.into())
}

fn is_set(arguments: &[OsString], option: &str) -> bool {
    arguments.iter().filter_map(|each| each.to_str()).any(|each| each.trim_start_matches("-C").starts_with(option))
}

/// The flags that add the runtime. There are none for a mere query or probe of the compiler.
fn injected(rustc: &Path, arguments: &[OsString]) -> Result<Vec<OsString>> {
    let values = |flag: &'static str| {
        arguments.windows(2).filter(move |pair| pair[0] == flag).filter_map(|pair| pair[1].to_str())
    };
    let Some(dependencies) = values("-L").find_map(|value| value.strip_prefix("dependency=")) else {
        return Ok(Vec::new());
    };
    let library =
        Runtime(variable(RUNTIME_VARIABLE)?).install(rustc, values("--target").next(), dependencies.as_ref())?;
    let mut flags = vec![format!("--extern={RUNTIME_CRATE}={}", library.display()).into()];
    flags.extend((!is_set(arguments, "--cap-lints")).then(|| "--cap-lints=allow".into()));
    if env::var_os(DEBUG_VARIABLE).is_none() {
        flags.extend(["-Cdebuginfo=0", "-Cstrip=debuginfo"].map(OsString::from));
    }
    Ok(flags)
}

fn rustc(program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let mut flags = injected(program, arguments)?;
    let is_set = |option| is_set(arguments, option);
    if !flags.is_empty() && env::var_os(OPTIMISE_VARIABLE).is_some() && !is_set("opt-level=") {
        flags.push("-Copt-level=1".into());
        // Optimising would turn these off, and overflow checks with them.
        flags.extend((!is_set("debug-assertions")).then(|| "-Cdebug-assertions=on".into()));
    }
    // The markers that tell which code `cfg` kept are uses of a deprecated constant.
    if !flags.is_empty() && env::var_os(RECORDS_VARIABLE).is_some() {
        let lints = ["deprecated"].iter().chain(&CERTAIN_PANICS);
        flags.extend(lints.map(|lint| format!("--force-warn={lint}").into()));
    }
    run(Command::new(program).args(arguments).args(flags))
}

fn rustdoc(arguments: &[OsString]) -> Result<ExitCode> {
    let flags = injected(&variable(RUSTC_VARIABLE)?, arguments)?;
    run(Command::new(variable(RUSTDOC_VARIABLE)?).args(arguments).args(flags))
}

fn record(own_name: &Path, program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let name = format!("{}-{:x}", std::process::id(), fastrand::u64(..));
    let doctests = env::var_os(DOCTESTS_VARIABLE).map(PathBuf::from);
    let mut program = program.to_owned();
    if let Some(merged) = env::var_os(MERGED_BINARY) {
        program = merged.into();
    } else if let Some(folder) = &doctests {
        let copy = folder.join(&name).with_extension(env::consts::EXE_EXTENSION);
        std::fs::copy(&program, &copy).with_context(|| format!("cannot write {}", copy.display()))?;
        // A binary of merged doctests starts a process for each, which brings us back here.
        if memchr::memmem::find(&std::fs::read(&copy)?, MERGED_INDEX.as_bytes()).is_some() {
            return run(Command::new(&program).args(arguments).env(MERGED_RUNNER, own_name).env(MERGED_BINARY, &copy));
        }
        program = copy;
    }
    let environment = env::vars_os().filter(|(name, _)| name != MERGED_RUNNER && name != MERGED_BINARY).collect();
    let launch = Launch { program, arguments: arguments.to_vec(), folder: env::current_dir()?, environment };
    write_atomically(&variable(RECORDS_VARIABLE)?.join(&name), &serde_json::to_vec(&launch)?)?;
    eprintln!("{RECORD_MARK}{name}");
    // rustdoc shows the output of a doctest that fails, unless it was meant to panic.
    Ok(ExitCode::from(if doctests.is_some() { PANIC_STATUS } else { 0 }))
}
