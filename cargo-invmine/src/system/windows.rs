use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use win32job::{ExtendedLimitInfo, Job};

/// A child and everything that it starts. They end when the job is closed, even by our death.
pub struct Group(Mutex<Option<Job>>);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child = command.spawn()?;
        // It fails if the child has already ended.
        let _ = job.assign_process(child.as_raw_handle() as isize);
        Ok((child, Self(Mutex::new(Some(job)))))
    }

    pub fn kill(&self) {
        super::locked(&self.0).take();
    }

    pub fn clear(&self) {
        self.kill();
    }
}

/// No process leaves a job, so there are no orphans to adopt.
pub fn adopt_orphans() {}

/// Windows writes no dump unless asked to.
pub fn forbid_core_dumps() {}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Makes a program runnable under another name. A symlink would need a privilege.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<()> {
    std::fs::copy(program, alias).map(drop)
}

/// Runs the command in our place.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}
