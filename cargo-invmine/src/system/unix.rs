use rustix::process::{self, Pid, Resource, Signal, WaitOptions};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

/// A child and everything that it starts.
pub struct Group(Pid);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self(Pid::from_child(&child));
        Ok((child, group))
    }

    pub fn kill(&self) {
        // It fails only if the group is already empty.
        let _ = process::kill_process_group(self.0, Signal::KILL);
    }

    /// Ends what the leader left behind, and waits until its files and ports are free.
    pub fn clear(&self) {
        self.kill();
        while matches!(process::waitpgid(self.0, WaitOptions::empty()), Ok(Some(_))) {}
    }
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
