//! Gives a run a loopback network of its own, so that tests which bind the same port can run at once.
//!
//! Containers often forbid that. The run then shares the machine's network, and its supervisor sees that it does.

use super::{caller::Caller, restriction::keep_capabilities};
use rustix::fs::{Mode, OFlags, open};
use rustix::thread::CapabilitySet;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::{ffi::CStr, fs, io, process::Command};

pub fn isolate(command: &mut Command) {
    let user = format!("{0} {0} 1", rustix::process::geteuid().as_raw());
    let group = format!("{0} {0} 1", rustix::process::getegid().as_raw());
    let enter = move || {
        // A failure shows in what the test then does.
        let _ = enter(&user, &group);
        // Root kept this only to get in.
        keep_capabilities(!CapabilitySet::SETFCAP)
    };
    // SAFETY: the closure allocates nothing, and only makes system calls.
    unsafe { command.pre_exec(enter) };
}

pub fn is_isolated(caller: &Caller) -> bool {
    let namespaces = fs::read_link(caller.entry("ns/net")).ok().zip(fs::read_link("/proc/thread-self/ns/net").ok());
    namespaces.is_some_and(|(theirs, ours)| theirs != ours)
}

/// See `user_namespaces(7)`. The maps let it keep its ids.
fn enter(user: &str, group: &str) -> io::Result<()> {
    // SAFETY: it takes plain flags, and these share no memory or descriptor differently.
    checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) })?;
    write(c"/proc/self/setgroups", "deny")?;
    write(c"/proc/self/uid_map", user)?;
    write(c"/proc/self/gid_map", group)?;
    bring_up_loopback()
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

/// See `netdevice(7)`.
fn bring_up_loopback() -> io::Result<()> {
    // SAFETY: it takes plain numbers.
    let socket = checked(unsafe { libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0) })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    let socket = unsafe { OwnedFd::from_raw_fd(socket) };
    // SAFETY: it holds only integers and a pointer, for all of which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
