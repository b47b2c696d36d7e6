use process_wrap::std::{CommandWrap, ProcessGroup};
use rustix::process::{self, Resource};
use std::process::{Command, ExitStatus};
use std::{io, os::unix::process::CommandExt, path::Path};

/// The child and everything that it starts can then be ended together.
pub fn in_own_group(command: Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    command.wrap(ProcessGroup::leader());
    command
}

/// Has orphans that left their group handed to us, where the system can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Thousands of crashing mutants would fill the disk with core dumps.
pub fn forbid_core_dumps() {
    let _ =
        process::setrlimit(Resource::Core, process::Rlimit { current: Some(0), ..process::getrlimit(Resource::Core) });
}

/// It tries with a signal that nothing acts on.
pub fn can_signal(process: u32) -> bool {
    process::Pid::from_raw(process as i32).is_some_and(|id| process::kill_process(id, process::Signal::URG).is_ok())
}

pub fn used_up_cpu(status: ExitStatus) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGXCPU)
}

/// `false` if another process has the lock. Unlike `flock`, this kind does not pass to a child. One that is still
/// starting when we are killed waits for its supervisor for ever, and would hold the lock that long.
pub fn try_lock(file: &std::fs::File) -> io::Result<bool> {
    match rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(true),
        Err(rustix::io::Errno::AGAIN | rustix::io::Errno::ACCESS) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes a program runnable under another name.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<()> {
    symlink(program, alias)
}

/// Runs the command in our place.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    Err(command.exec())
}

/// Fails if there is one already. No other user can look into it.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().mode(0o700).create(path)
}

/// Gives the owner the right to change a file or a folder.
pub fn unlock(path: &Path) -> io::Result<()> {
    let metadata = path.metadata()?;
    let (mode, needed) = (metadata.permissions().mode(), if metadata.is_dir() { 0o700 } else { 0o600 });
    if mode & needed == needed {
        Ok(())
    } else {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode | needed))
    }
}

/// Sets handlers of signals. If `nohup` has had hang-ups ignored, they stay so.
pub fn keeping_nohup<T>(set_handlers: impl FnOnce() -> T) -> T {
    // SAFETY: ignoring a signal runs no code. A process starts with no handler that this could lose.
    let ignore = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let (before, result) = (ignore(), set_handlers());
    if before == libc::SIG_IGN {
        ignore();
    }
    result
}

/// The variable that tells the loader where to find libraries.
pub const LIBRARY_PATH: &str = if cfg!(target_os = "macos") { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
pub const NULL_DEVICE: &str = "/dev/null";
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

#[test]
fn a_child_that_has_the_file_does_not_keep_its_lock() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock");
    let held = crate::lock_file(&path, || ()).unwrap();
    let mut child = Command::new("sleep").arg("60").stdout(held).spawn().unwrap();

    let is_free = try_lock(&std::fs::File::create(&path).unwrap()).unwrap();

    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(is_free);
}

/// From what `waitpid` gave.
pub fn exit_status(raw: i32) -> std::process::ExitStatus {
    std::os::unix::process::ExitStatusExt::from_raw(raw)
}
