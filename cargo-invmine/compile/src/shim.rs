//! What this program does when cargo runs it under another name: in place of rustc, of rustdoc,
//! or of a test binary.

use super::{Launch, plain_check::PlainCheck, runtime::Runtime};
use anyhow::{Context, Result};
use invmine_source::RUNTIME_CRATE;
use invmine_system::write_atomically;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, ffi::OsString, time::UNIX_EPOCH};

/// Hands rustc the runtime.
pub const RUSTC: &str = "invmine-rustc";
/// Tells rustc where the runtime is, which any crate downstream of the project must know.
pub const ANY_RUSTC: &str = "invmine-any";
/// Changes nothing.
pub const PLAIN_RUSTC: &str = "invmine-plain";
/// Only keeps lints from failing a build.
pub const LENIENT_RUSTC: &str = "invmine-lenient";
/// Likewise, with clippy in place of rustc.
pub const CLIPPY: &str = "invmine-clippy";
/// As [`RUSTC`]. Cargo keeps the builds of each wrapper apart.
pub const DRIVER_RUSTC: &str = "invmine-driver";
pub const RUSTDOC: &str = "invmine-rustdoc";
/// Notes how cargo would have run a test binary, and does not run it.
pub const RECORDER: &str = "invmine-record";

pub const ALL: [&str; 8] = [RUSTC, CLIPPY, DRIVER_RUSTC, ANY_RUSTC, PLAIN_RUSTC, LENIENT_RUSTC, RUSTDOC, RECORDER];

pub const RUNTIME_VARIABLE: &str = "INVMINE_RUNTIME";
pub const RUSTC_VARIABLE: &str = "INVMINE_RUSTC";
pub const RUSTDOC_VARIABLE: &str = "INVMINE_RUSTDOC";
/// Such as 95, for Rust 1.95.
pub const RELEASE_VARIABLE: &str = "INVMINE_RELEASE";
/// The packages whose doctests `cargo test` runs, with commas between. `--doc` would run the others' too.
pub const DOCTESTED_VARIABLE: &str = "INVMINE_DOCTESTED";
/// Likewise the packages that need the runtime, if a test runs cargo itself.
pub const MEMBERS_VARIABLE: &str = "INVMINE_MEMBERS";
/// The packages that only benchmarks need, each as `NAME@VERSION`.
pub const UNUSED_VARIABLE: &str = "INVMINE_UNUSED";
/// The stack for each of the compiler's threads, if it needs more than usual.
pub const STACK_VARIABLE: &str = "INVMINE_STACK";
/// Set if the tests may read their own debug information.
pub const DEBUG_VARIABLE: &str = "INVMINE_DEBUG";
/// The level, if the tests compute for so long that optimising pays.
pub const OPTIMISE_VARIABLE: &str = "INVMINE_OPTIMISE";
/// Set if a mutant may keep the evaluation of a constant from ending.
pub const MAY_LOOP_VARIABLE: &str = "INVMINE_MAY_LOOP";
/// The folder for each [`Launch`].
pub const RECORDS_VARIABLE: &str = "INVMINE_RECORDS";
/// The folder for doctest binaries, which rustdoc would delete. Set only for doctests.
pub const DOCTESTS_VARIABLE: &str = "INVMINE_DOCTESTS";
/// Printed with the record's name, for rustdoc to show beside the doctest's name.
pub const RECORD_MARK: &str = "INVMINE-RECORD ";

/// From these releases on, rustdoc takes a runner for doctests, and cargo passes it one.
const RUSTDOC_TAKES_RUNNER: u32 = 88;
const CARGO_PASSES_RUNNER: u32 = 89;
/// Set if `RUSTC_BOOTSTRAP` is ours, and so not for the tests. It holds the user's own value, if any.
const BOOTSTRAP_VARIABLE: &str = "INVMINE_BOOTSTRAP";

/// Without the second, each build script and macro would hold the debug information of the standard library.
const LEAN: [&str; 2] = ["-Cdebuginfo=0", "-Cstrip=debuginfo"];

/// What a process that panics exits with.
const PANIC_STATUS: u8 = 101;

/// In a binary of merged doctests: the one to run, and the program that runs each.
pub const MERGED_INDEX: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";
const MERGED_RUNNER: &str = "RUSTDOC_DOCTEST_BIN_PATH";
const MERGED_BINARY: &str = "INVMINE_MERGED";

/// The lints by which rustc refuses `0u8 - 1` or `x / 0`. Unlike others, they make a mutant unviable.
pub const CERTAIN_PANICS: [&str; 2] = ["arithmetic_overflow", "unconditional_panic"];

/// The lint by which rustc gives up on a constant. Where it is capped, rustc goes on for ever.
pub const SLOW_CONSTANT: &str = "long_running_const_eval";

/// The folder of the workspace itself, if the compiler is also to check the code that is there.
pub const CHECKOUT_VARIABLE: &str = "INVMINE_CHECKOUT";

/// `None` if the program was run under its own name.
pub fn dispatch() -> Option<Result<ExitCode>> {
    let mut arguments = env::args_os();
    let own_name = PathBuf::from(arguments.next()?);
    let arguments: Vec<OsString> = arguments.collect();
    let (program, rest) =
        arguments.split_first().map_or((Path::new(""), &[][..]), |(first, rest)| (Path::new(first), rest));
    Some(match own_name.file_stem()?.to_str()? {
        RUSTC | DRIVER_RUSTC => rustc(program, rest),
        ANY_RUSTC if is_listed(MEMBERS_VARIABLE) => rustc(program, rest),
        ANY_RUSTC => any_rustc(program, rest),
        PLAIN_RUSTC => run(Command::new(program).args(rest)),
        LENIENT_RUSTC => run_until_slow(Command::new(program).args(rest).arg("--cap-lints=warn")),
        CLIPPY => {
            // rustup puts it beside each toolchain's rustc, and on the `PATH` too.
            let driver = program.with_file_name("clippy-driver").with_extension(env::consts::EXE_EXTENSION);
            run(Command::new(driver).arg(program).args(rest).arg("--cap-lints=warn"))
        }
        RUSTDOC => rustdoc(&own_name, &arguments),
        RECORDER => record(&own_name, program, rest),
        _ => return None,
    })
}

fn run(command: &mut Command) -> Result<ExitCode> {
    let status = invmine_system::hand_over(command)
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    Ok(exit_code(status))
}

/// Runs rustc, and fails where it would have if [`SLOW_CONSTANT`] were not capped.
fn run_until_slow(command: &mut Command) -> Result<ExitCode> {
    let mut rustc = command.stderr(Stdio::piped()).spawn().context("cannot run the compiler")?;
    for line in rustc.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).split(b'\n')) {
        let line = line?;
        match serde_json::from_slice::<serde_json::Value>(&line) {
            Ok(mut diagnostic) if diagnostic["code"]["code"] == SLOW_CONSTANT => {
                diagnostic["level"] = "error".into();
                eprintln!("{diagnostic}");
                return Ok(rustc.kill().and_then(|()| rustc.wait()).map(|_| ExitCode::FAILURE)?);
            }
            _ => std::io::stderr().write_all(&[&line[..], b"\n"].concat())?,
        }
    }
    Ok(compilers_exit_code(rustc.wait()?))
}

fn compilers_exit_code(status: ExitStatus) -> ExitCode {
    if status.code().is_none() {
        // As cargo would have said it.
        eprintln!("the compiler ended early ({status})");
    }
    exit_code(status)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

fn variable(name: &str) -> Result<PathBuf> {
    Ok(env::var_os(name).with_context(|| format!("{name} is not set; only `cargo invmine` runs this program"))?.into())
}

fn is_set(arguments: &[OsString], option: &str) -> bool {
    arguments.iter().filter_map(|each| each.to_str()).any(|each| each.trim_start_matches("-C").starts_with(option))
}

fn value<'a>(arguments: &'a [OsString], flag: &str) -> Option<&'a str> {
    arguments.windows(2).find(|pair| pair[0] == flag)?[1].to_str()
}

/// Whether the package that is being built is in a list.
fn is_listed(variable: &str) -> bool {
    let (list, package) = (env::var(variable).unwrap_or_default(), env::var("CARGO_PKG_NAME"));
    package.is_ok_and(|package| list.split(',').any(|name| name == package))
}

/// Where to look for the runtime. `None` for a mere query of the compiler, or a build script's probe:
/// cargo names the crate only for a real build.
fn search_flag(arguments: &[OsString]) -> Result<Option<OsString>> {
    if env::var("CARGO_CRATE_NAME").ok().is_none_or(|name| value(arguments, "--crate-name") != Some(&name)) {
        return Ok(None);
    }
    let folder = Runtime(variable(RUNTIME_VARIABLE)?).folder(value(arguments, "--target"));
    Ok(Some(format!("-Ldependency={}", folder.display()).into()))
}

/// Cargo puts the arguments into a file if they are too long for a command line.
fn expanded(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    for argument in arguments {
        match argument.to_str().and_then(|word| word.strip_prefix('@')) {
            Some(file) => words.extend(invmine_system::read_text(file.as_ref())?.lines().map(OsString::from)),
            None => words.push(argument.clone()),
        }
    }
    Ok(words)
}

fn is_unused() -> bool {
    let [list, name, version] =
        [UNUSED_VARIABLE, "CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|it| env::var(it).unwrap_or_default());
    list.split(',').any(|package| package == format!("{name}@{version}"))
}

/// The crate names the list, so cargo builds the real one as soon as the list is another.
fn with_empty_crate(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let empty = variable(RUNTIME_VARIABLE)?.join("empty.rs");
    if !empty.exists() {
        let text = format!("fn main() {{}} const _: Option<&str> = option_env!({UNUSED_VARIABLE:?});");
        write_atomically(&empty, text.as_bytes())?;
    }
    let mut arguments = arguments.to_vec();
    if let Some(source) = arguments.iter_mut().find(|word| word.as_encoded_bytes().ends_with(b".rs")) {
        *source = empty.into();
    }
    Ok(arguments)
}

fn any_rustc(program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let search = search_flag(&expanded(arguments)?)?;
    let arguments = if search.is_some() && is_unused() { &with_empty_crate(arguments)? } else { arguments };
    // Our binaries are stripped of it, so a dependency's would be written for nothing. A test's own builds keep theirs.
    let is_lean = search.is_some() && env::var_os(RECORDS_VARIABLE).is_some() && env::var_os(DEBUG_VARIABLE).is_none();
    run(Command::new(program).args(arguments).args(search).args(if is_lean { &LEAN[..] } else { &[] }))
}

/// The flags that add the runtime.
fn injected(rustc: &Path, arguments: &[OsString]) -> Result<Vec<OsString>> {
    let Some(mut flags) = search_flag(arguments)?.map(|flag| vec![flag]) else { return Ok(Vec::new()) };
    let libraries = Runtime(variable(RUNTIME_VARIABLE)?).compile(rustc, value(arguments, "--target"))?;
    flags.extend(libraries.iter().map(|library| format!("--extern={RUNTIME_CRATE}={}", library.display()).into()));
    flags.extend((!is_set(arguments, "--cap-lints")).then(|| "--cap-lints=allow".into()));
    if env::var_os(DEBUG_VARIABLE).is_none() {
        flags.extend(LEAN.map(OsString::from));
    }
    Ok(flags)
}

fn rustc(program: &Path, given: &[OsString]) -> Result<ExitCode> {
    let arguments = &expanded(given)?;
    let mut flags = injected(program, arguments)?;
    let is_set = |option| is_set(arguments, option);
    if let Some(level) = env::var(OPTIMISE_VARIABLE).ok().filter(|_| !flags.is_empty() && !is_set("opt-level=")) {
        flags.push(format!("-Copt-level={level}").into());
        // A build at another level would throw away all that this one could reuse.
        let cache = arguments.iter().find_map(|it| it.to_str()?.strip_prefix("incremental="));
        flags.extend(cache.map(|cache| format!("-Cincremental={cache}/level-{level}").into()));
        // Optimising would turn these off, and overflow checks with them.
        flags.extend((!is_set("debug-assertions")).then(|| "-Cdebug-assertions=on".into()));
    }
    let mut command = Command::new(program);
    // Behind the wrapper for every crate, the compiler's own path comes first.
    let (compiler, given) = given.split_at(usize::from(is_wrapper(program)));
    command.args(compiler);
    // The markers that tell which code `cfg` kept are uses of a deprecated constant. A `--forbid` that came first would win.
    if !flags.is_empty() && env::var_os(RECORDS_VARIABLE).is_some() {
        let lints = ["deprecated", SLOW_CONSTANT].iter().chain(&CERTAIN_PANICS);
        command.args(lints.map(|lint| format!("--force-warn={lint}")));
    }
    command.args(given).args(&flags).envs(env::var_os(STACK_VARIABLE).map(|it| ("RUST_MIN_STACK", it)));
    match env::var_os(CHECKOUT_VARIABLE) {
        _ if flags.is_empty() => run(&mut command),
        Some(checkout) if !is_wrapper(program) => {
            let check = PlainCheck::start(program, arguments, &flags[0], checkout.as_ref())?;
            let status = command.status().context("cannot run the compiler")?;
            check.report(status.success()).map(|()| compilers_exit_code(status))
        }
        _ if env::var_os(MAY_LOOP_VARIABLE).is_some() => run_until_slow(&mut command),
        _ => run(&mut command),
    }
}

fn is_wrapper(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| ALL.iter().any(|own| name == *own))
}

fn rustdoc(own_name: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(variable(RUSTDOC_VARIABLE)?);
    let flags = injected(&variable(RUSTC_VARIABLE)?, &expanded(arguments)?)?;
    if flags.is_empty() {
        return run(command.args(arguments));
    } else if !is_listed(DOCTESTED_VARIABLE) {
        return Ok(ExitCode::SUCCESS);
    }
    // Only captured output appears under its doctest's name.
    command.args(arguments).args(flags).env_remove("RUST_TEST_NOCAPTURE");
    let release: u32 = env::var(RELEASE_VARIABLE)?.parse()?;
    if release < CARGO_PASSES_RUNNER {
        // Asking for the output keeps these releases from merging doctests, which they run in another way.
        command.arg("--test-args=--show-output");
        if release < RUSTDOC_TAKES_RUNNER {
            let users = env::var_os("RUSTC_BOOTSTRAP").unwrap_or_default();
            command.env("RUSTC_BOOTSTRAP", "1").env(BOOTSTRAP_VARIABLE, users);
        }
        command.args(if release < RUSTDOC_TAKES_RUNNER {
            &["-Zunstable-options", "--runtool"][..]
        } else {
            &["--test-runtool"]
        });
        command.arg(own_name.with_file_name(RECORDER).with_extension(env::consts::EXE_EXTENSION));
    }
    run(&mut command)
}

fn record(own_name: &Path, program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    // nextest asks each binary for its tests through the runner.
    if arguments.first().is_some_and(|first| first == "--list") {
        return run(Command::new(program).args(arguments));
    }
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
    let mut ours = vec![MERGED_RUNNER, MERGED_BINARY, BOOTSTRAP_VARIABLE];
    ours.extend(env::var_os(BOOTSTRAP_VARIABLE).map(|_| "RUSTC_BOOTSTRAP"));
    let users = env::var_os(BOOTSTRAP_VARIABLE).filter(|it| !it.is_empty()).map(|it| ("RUSTC_BOOTSTRAP".into(), it));
    let environment = env::vars_os().filter(|(name, _)| ours.iter().all(|own| name != own)).chain(users).collect();
    let turn = UNIX_EPOCH.elapsed()?;
    let folder = env::current_dir()?;
    let launch = Launch { program, arguments: arguments.to_vec(), folder, environment, turn, secret: None };
    write_atomically(&variable(RECORDS_VARIABLE)?.join(&name), &serde_json::to_vec(&launch)?)?;
    eprintln!("{RECORD_MARK}{name}");
    // rustdoc shows the output of a doctest that fails, unless it was meant to panic.
    Ok(ExitCode::from(if doctests.is_some() { PANIC_STATUS } else { 0 }))
}
