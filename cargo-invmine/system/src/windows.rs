use process_wrap::std::{CommandWrap, JobObject, KillOnDrop};
use std::process::{Command, ExitStatus};
use std::{io, path::Path};

/// The child and everything that it starts end when the job is closed, even by our death.
pub fn in_own_group(command: Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    command.wrap(KillOnDrop).wrap(JobObject);
    command
}

/// No process leaves a job, so there are no orphans to adopt.
pub fn adopt_orphans() {}

/// Windows writes no dump unless asked to.
pub fn forbid_core_dumps() {}

/// It asks only for the right to end the process.
pub fn can_signal(process: u32) -> bool {
    use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE};
    // SAFETY: it takes plain numbers. The caller is about to exit, which closes the handle.
    !unsafe { OpenProcess(PROCESS_TERMINATE, 0, process) }.is_null()
}

pub fn used_up_cpu(_: ExitStatus) -> bool {
    false
}

/// `false` if another process has the lock.
pub fn try_lock(file: &std::fs::File) -> std::io::Result<bool> {
    match file.try_lock() {
        Err(std::fs::TryLockError::Error(error)) => Err(error),
        tried => Ok(tried.is_ok()),
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)?;
    } else {
        std::os::windows::fs::symlink_file(target, link)?;
    }
    // Wine reports success, and makes nothing.
    link.symlink_metadata().map(drop)
}

/// Makes a program runnable under another name. A symlink would need a privilege.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<()> {
    std::fs::copy(program, alias).map(drop)
}

/// Runs the command in our place.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

/// Fails if there is one already. Each user has a temporary folder of their own.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir(path)
}

/// Gives the right to change a file or a folder.
pub fn unlock(path: &Path) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    #[expect(clippy::permissions_set_readonly_false, reason = "on Windows it opens the file to nobody else")]
    permissions.set_readonly(false);
    std::fs::set_permissions(path, permissions)
}

/// Windows has no hang-up.
pub fn keeping_nohup<T>(set_handlers: impl FnOnce() -> T) -> T {
    set_handlers()
}

/// The variable that tells the loader where to find libraries.
pub const LIBRARY_PATH: &str = "PATH";
pub const NULL_DEVICE: &str = "NUL";

pub fn exit_status(raw: i32) -> std::process::ExitStatus {
    std::os::windows::process::ExitStatusExt::from_raw(raw as u32)
}
