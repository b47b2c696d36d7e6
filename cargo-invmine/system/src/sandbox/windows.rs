//! The sandbox on Windows: low integrity. Such a process can write only to what is labelled low, and can neither end nor
//! steer any other process.
//!
//! It can still use sockets. So unless the network is allowed, a program that imports them does not run, and none may
//! start another.

use super::{Access, Protection, Runs, Sandbox};
use crate::locked;
use crate::process::{Finished, Limits, Process, output, run_process};
use anyhow::{Result, bail, ensure};
use invmine_model::{End, Refusal};
use object::Object;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::{null, null_mut};
use std::{io, sync::Mutex, time::SystemTime};
use windows_sys::Win32::Security::{
    CreateWellKnownSid, SECURITY_MAX_SID_SIZE, SID_AND_ATTRIBUTES, SetTokenInformation, TOKEN_ADJUST_DEFAULT,
    TOKEN_MANDATORY_LABEL, TokenIntegrityLevel, WinLowLabelSid,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOBOBJECT_BASIC_LIMIT_INFORMATION,
    JobObjectBasicLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::SystemServices::SE_GROUP_INTEGRITY;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

pub const CANDIDATES: &[Protection] = &[Protection::WithoutSockets];
pub const REQUIREMENT: &str = "a process of low integrity does not start, or cannot write to its own folder";
pub const FLAG: &str = "--invmine-lowers-its-integrity";

const ALONE: &str = "alone";
/// The libraries through which a program reaches a server, or another user's service.
const NETWORK_LIBRARIES: [&str; 6] = ["ws2_32", "wsock32", "mswsock", "winhttp", "wininet", "odbc32"];

fn imports_sockets(program: &OsStr) -> bool {
    let is_network = |library: &[u8]| {
        let library = String::from_utf8_lossy(library).to_lowercase();
        // What a library outside the system's folder imports in turn is not known.
        let is_of_system = std::env::var_os("SystemRoot").is_some_and(|root| {
            library.starts_with("api-ms-") || Path::new(&root).join("System32").join(&library).exists()
        });
        !is_of_system || NETWORK_LIBRARIES.iter().any(|name| library.starts_with(name))
    };
    let read = || {
        let bytes = std::fs::read(program).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let imports: Vec<_> = file.imports().ok()?.collect::<Result<_, _>>().ok()?;
        Some(imports.iter().any(|import| is_network(import.library())))
    };
    read().unwrap_or(true)
}

/// What is made in the folder later inherits the label.
fn label_low(path: PathBuf) -> Result<()> {
    static LABELLED: Mutex<BTreeMap<PathBuf, SystemTime>> = Mutex::new(BTreeMap::new());
    let Ok(created) = path.metadata().and_then(|metadata| metadata.created()) else { return Ok(()) };
    let mut labelled = locked(&LABELLED);
    if labelled.get(&path) != Some(&created) {
        let mut command = Command::new("icacls");
        command.arg(&path).arg("/setintegritylevel").arg(if path.is_dir() { "(OI)(CI)low" } else { "low" });
        let done = output(command, Limits::default())?;
        ensure!(done.end == End::Passed, "cannot open {} to the sandbox: {}", path.display(), done.stderr);
        labelled.insert(path, created);
    }
    Ok(())
}

pub fn run(sandbox: &Sandbox, mut process: Process, access: &Access, started: impl FnOnce(u32)) -> Result<Finished> {
    if access.outside.allowed_writes().is_none() {
        return run_process(process, started);
    }
    let inner = &process.command;
    if !sandbox.allows_network && (access.runs == Runs::Cargo || imports_sockets(inner.get_program())) {
        let mut refused = Finished { end: End::Failed, ..Finished::default() };
        refused.effects.refused = Some(Refusal::Sockets);
        return Ok(refused);
    }
    sandbox.own_folders(access).into_iter().try_for_each(label_low)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args([FLAG, if sandbox.allows_network { "" } else { ALONE }]);
    command.arg(inner.get_program()).args(inner.get_args());
    command.current_dir(inner.get_current_dir().unwrap_or(".".as_ref()));
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    process.command = command;
    run_process(process, started)
}

/// The side of the process that stands between us and the run. Its child inherits its token and its job.
pub fn lower_and_run(arguments: &[OsString]) -> Result<ExitCode> {
    let [company, program, arguments @ ..] = arguments else { bail!("only invmine itself passes {FLAG}") };
    if company == ALONE {
        allow_one_child()?;
    }
    lower_integrity()?;
    let status = Command::new(program).args(arguments).status()?;
    // A status has 32 bits here, and an `ExitCode` eight.
    std::process::exit(status.code().unwrap_or(1))
}

fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn lower_integrity() -> io::Result<()> {
    let mut token = null_mut();
    let mut sid = [0u32; SECURITY_MAX_SID_SIZE as usize / size_of::<u32>()];
    let mut size = SECURITY_MAX_SID_SIZE;
    // SAFETY: each pointer is to a local of the size that its call is told. The token stays open until the process ends.
    unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_DEFAULT, &mut token))?;
        succeeded(CreateWellKnownSid(WinLowLabelSid, null_mut(), sid.as_mut_ptr().cast(), &mut size))?;
        let group = SID_AND_ATTRIBUTES { Sid: sid.as_mut_ptr().cast(), Attributes: SE_GROUP_INTEGRITY as u32 };
        let label = TOKEN_MANDATORY_LABEL { Label: group };
        let length = size_of_val(&label) as u32 + size;
        succeeded(SetTokenInformation(token, TokenIntegrityLevel, (&raw const label).cast(), length))
    }
}

fn allow_one_child() -> io::Result<()> {
    let limits = JOBOBJECT_BASIC_LIMIT_INFORMATION {
        LimitFlags: JOB_OBJECT_LIMIT_ACTIVE_PROCESS,
        ActiveProcessLimit: 2,
        ..Default::default()
    };
    // SAFETY: null is allowed for the job's security and name, a job that was not made fails the next call, and the
    // limits have the size that is given.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        let length = size_of_val(&limits) as u32;
        succeeded(SetInformationJobObject(job, JobObjectBasicLimitInformation, (&raw const limits).cast(), length))?;
        succeeded(AssignProcessToJobObject(job, GetCurrentProcess()))
    }
}

pub fn was_refused(_: ExitStatus) -> bool {
    false
}
