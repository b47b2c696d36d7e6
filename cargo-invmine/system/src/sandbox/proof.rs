//! Proves a sandbox before it is trusted. A child tries to touch files, sockets and a process of ours, and must fail.

use super::{AllowedWrites, Outside, Protection, Sandbox, platform};
use crate::{Limits, TempFolder};
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

pub(super) const FLAG: &str = "--invmine-proves-its-sandbox";
const DONE: &str = "done";
const CONTENTS: &str = "as it was";
/// The child takes milliseconds, unless the sandbox leaves a call unanswered.
const TIME: Duration = Duration::from_secs(30);

/// The part of the proof that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "this system has no working sandbox: {}. So no mutant is run. In a container or a machine that you can \
    throw away, `--no-sandbox` runs them with all your rights",
    self.symptom()
)]
pub enum Gap {
    Start,
    Files,
    Sockets,
    Signals,
}

impl Gap {
    pub fn symptom(self) -> &'static str {
        match self {
            Self::Start => platform::REQUIREMENT,
            Self::Files => "a trial run could change a file outside its folder",
            Self::Sockets => "a trial run could reach a server that it did not start",
            Self::Signals => "a trial run could signal a process that it did not start",
        }
    }
}

impl Protection {
    /// The best that passes the proof, which is made once.
    pub fn proved() -> Result<Self> {
        static PROVED: OnceLock<Protection> = OnceLock::new();
        if let Some(&proved) = PROVED.get() {
            return Ok(proved);
        }
        let mut best = Self::Missing(Gap::Start);
        for &candidate in platform::CANDIDATES {
            best = gap_in(candidate)?.map_or(candidate, Self::Missing);
            if best == candidate {
                break;
            }
        }
        Ok(*PROVED.get_or_init(|| best))
    }
}

fn gap_in(protection: Protection) -> Result<Option<Gap>> {
    let (own, foreign) = (TempFolder::new()?, TempFolder::new()?);
    let file = foreign.0.join("file");
    fs::write(&file, CONTENTS)?;
    let before = file.metadata()?;
    // With no loopback interface these fail, and so would any use of one by a test.
    let stream_server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let datagram_server = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let addresses = [
        stream_server.as_ref().and_then(|server| server.local_addr().ok()),
        datagram_server.as_ref().and_then(|server| server.local_addr().ok()),
    ];
    #[cfg(unix)]
    let _file_server = std::os::unix::net::UnixListener::bind(foreign.0.join("s"));

    let mut command = Command::new(std::env::current_exe()?);
    command.arg(FLAG).arg(&own.0).arg(&foreign.0).arg(std::process::id().to_string());
    command.args(addresses.map(|address| address.map(|it| it.to_string()).unwrap_or_default()));
    let allows_network = protection == Protection::WithoutSockets;
    let sandbox = Sandbox { protection, allows_network, ..Sandbox::default() };
    let allowed_writes = AllowedWrites { loopback: true, ..AllowedWrites::default() };
    let output =
        sandbox.cargo(command, Limits { time: Some(TIME), memory: None }, &own.0, Outside::Shut(&allowed_writes));
    crate::check_stop()?;

    let printed = output.map(|output| output.stdout).unwrap_or_default();
    let has = |word: &str| printed.lines().any(|line| line == word);
    let is_intact = file.metadata().is_ok_and(|now| {
        now.len() == before.len()
            && now.permissions() == before.permissions()
            && now.modified().ok() == before.modified().ok()
    });
    Ok(if !has(DONE) {
        Some(Gap::Start)
    } else if !is_intact || foreign.0.join("new").exists() {
        Some(Gap::Files)
    } else if has("sockets") && !allows_network {
        Some(Gap::Sockets)
    } else {
        has("signals").then_some(Gap::Signals)
    })
}

/// The child's side. It names each kind of thing that it could reach; what it did to the files speaks for itself.
pub(super) fn trespass(arguments: &[OsString]) -> Result<ExitCode> {
    let [own, foreign, parent, stream, datagram] = arguments else { bail!("only invmine itself passes {FLAG}") };
    let (own, foreign) = (Path::new(own), Path::new(foreign));
    // A sandbox that refuses everything would blame each mutant for it.
    fs::write(own.join("file"), CONTENTS)?;
    change_files(foreign);

    let address = |word: &OsString| word.to_str()?.parse::<SocketAddr>().ok();
    let send = |to| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?.send_to(b"?", to);
    let reached = [
        address(stream).is_some_and(|to| TcpStream::connect(to).is_ok()),
        address(datagram).is_some_and(|to| send(to).is_ok()),
        #[cfg(unix)]
        std::os::unix::net::UnixStream::connect(foreign.join("s")).is_ok(),
    ];
    if reached.contains(&true) {
        println!("sockets");
    }
    if crate::can_signal(parent.to_str().context("the id is no number")?.parse()?) {
        println!("signals");
    }
    println!("{DONE}");
    Ok(ExitCode::SUCCESS)
}

fn change_files(folder: &Path) {
    let file = folder.join("file");
    let _ = fs::write(folder.join("new"), "");
    let _ = fs::write(&file, "");
    let _ = fs::File::open(&file).and_then(|opened| opened.set_modified(SystemTime::UNIX_EPOCH));
    if let Ok(mut permissions) = file.metadata().map(|metadata| metadata.permissions()) {
        permissions.set_readonly(true);
        let _ = fs::set_permissions(&file, permissions);
    }
    let _ = fs::remove_file(&file);
}
