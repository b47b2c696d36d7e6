//! The sandbox on macOS: `sandbox-exec`, with a profile for each run. Of the rules that match, the last one counts.

use super::{Access, Protection, Runs, Sandbox};
use crate::process::{Finished, Limits, Process, output, run_process};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

pub const CANDIDATES: &[Protection] = &[Protection::Unsupervised];
pub const REQUIREMENT: &str = "`sandbox-exec` does not start, as inside another sandbox";

/// A denial then ends the process, and so is seen.
const FATAL: &str = "(with send-signal SIGSYS)";
/// Where users' files lie. The rest is the system's, which any program needs.
const USERS_FOLDERS: [&str; 5] = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/root"];

#[derive(Default)]
struct Profile {
    rules: String,
    /// Paths are parameters, so that none needs quoting.
    paths: Vec<PathBuf>,
}

impl Profile {
    fn add(&mut self, rule: &str) {
        self.rules += &format!("({rule})");
    }

    fn add_below(&mut self, rule: &str, folders: impl IntoIterator<Item = impl Into<PathBuf>>) {
        for folder in folders {
            self.add(&format!("{rule} (subpath (param \"P{}\"))", self.paths.len()));
            self.paths.push(folder.into());
        }
    }

    fn of(sandbox: &Sandbox, access: &Access, command: &Command) -> Result<Self> {
        let mut profile = Self::default();
        profile.add("version 1");
        profile.add("allow default");
        let Some(allowed_writes) = access.outside.allowed_writes() else {
            profile.add_below("deny file-write*", &sandbox.checkout);
            profile.add_below("allow file-write*", sandbox.own_folders(access));
            return Ok(profile);
        };
        profile.add("deny signal lsopen appleevent-send job-creation");
        profile.add("allow signal (target same-sandbox)");
        if access.runs == Runs::GeneratedCalls {
            profile.add(&format!("deny file-write* network* process-fork {FATAL}"));
            let folders = USERS_FOLDERS.map(PathBuf::from).into_iter().chain(sandbox.checkout.clone());
            profile.add_below("deny file-read-data", folders);
            profile.add_below("allow file-read-data", sandbox.generated_inputs(command));
            profile.add_below("allow file-read-data", [access.temp]);
        } else {
            profile.add("deny file-write*");
            profile.add_below("allow file-write*", sandbox.own_folders(access));
            profile.add_below("allow file-write*", sandbox.cargo_bookkeeping());
        }
        profile.add(r#"allow file-write-data (regex #"^/dev/(null|zero|u?random|tty.*|ptmx|fd/.*|dtracehelper)$")"#);
        if access.runs != Runs::GeneratedCalls && !sandbox.allows_network {
            profile.shut_network(sandbox, access, allowed_writes.loopback)?;
        }
        Ok(profile)
    }

    /// A profile cannot name a run's own listeners, so it shuts the ports that others hold as the run starts.
    fn shut_network(&mut self, sandbox: &Sandbox, access: &Access, uses_loopback: bool) -> Result<()> {
        let denial = format!("deny network-outbound {}", if access.runs == Runs::Test { FATAL } else { "" });
        self.add(&format!("{denial} (remote ip)"));
        // The system's libraries try its logger and its name service, and get on without them.
        self.add("deny network-outbound (remote unix-socket)");
        self.add_below("allow network-outbound", sandbox.copy.iter().map(|folder| &**folder).chain([access.temp]));
        if uses_loopback {
            self.add("allow network-outbound (remote ip \"localhost:*\")");
            for port in held_ports()? {
                self.add(&format!("{denial} (remote ip \"localhost:{port}\")"));
            }
        }
        Ok(())
    }
}

/// From such lines as `tcp4 0 0 127.0.0.1.5432 *.* LISTEN` and `udp6 0 0 *.5353 *.*`.
fn held_ports() -> Result<BTreeSet<u16>> {
    let mut command = Command::new("/usr/sbin/netstat");
    command.arg("-an");
    let listing = output(command, Limits::default())?;
    ensure!(listing.status.is_some_and(|status| status.success()), "cannot list the ports in use: {}", listing.stderr);
    let port = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [protocol, _, _, local, "*.*", ..] if protocol.starts_with("tcp") || protocol.starts_with("udp") => {
            local.rsplit('.').next()?.parse().ok()
        }
        _ => None,
    };
    Ok(listing.stdout.lines().filter_map(port).collect())
}

fn assignment(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> OsString {
    [name.as_ref(), value.as_ref()].join("=".as_ref())
}

pub fn run(sandbox: &Sandbox, mut process: Process, access: &Access, started: impl FnOnce(u32)) -> Result<Finished> {
    let inner = &process.command;
    let profile = Profile::of(sandbox, access, inner)?;
    let mut command = Command::new("/usr/bin/sandbox-exec");
    for (index, path) in profile.paths.iter().enumerate() {
        command.arg("-D").arg(assignment(format!("P{index}"), path));
    }
    command.args(["-p", &profile.rules, "/usr/bin/env"]);

    let mut variables = BTreeMap::from_iter(std::env::vars_os());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    command.env_clear();
    for (name, value) in variables {
        // The system takes the loader's variables from its own programs, so `env` must put them back.
        if name.as_encoded_bytes().starts_with(b"DYLD_") {
            command.arg(assignment(name, value));
        } else {
            command.env(name, value);
        }
    }
    command.arg(inner.get_program()).args(inner.get_args());
    command.current_dir(inner.get_current_dir().unwrap_or(".".as_ref()));
    process.command = command;
    run_process(process, started)
}

pub fn was_refused(status: ExitStatus) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGSYS)
}
