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
