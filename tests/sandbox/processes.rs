use super::unjudged;
use crate::support::Project;
use std::process::{Child, Command};

/// A process that was there before the tests.
pub struct Helper(Child);

impl Helper {
    /// In a group of its own, so that no signal to that can reach anything else.
    pub fn start() -> Self {
        Self(std::os::unix::process::CommandExt::process_group(Command::new("sleep").arg("600"), 0).spawn().unwrap())
    }

    /// A library in which a mutant stops the helper. No mutant can change which process it signals.
    pub fn stopper(&self) -> String {
        format!(
            r#"pub fn stop_if_idle(idle_seconds: u64) -> bool {{
                if idle_seconds > 3600 {{
                    let script = "kill {0} || kill -s TERM -- -{0}";
                    assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success(), "{{}}", std::io::Error::from_raw_os_error(1));
                }}
                false
            }}
            #[test] fn leaves_a_busy_one_alone() {{ stop_if_idle(5); }}"#,
            self.0.id()
        )
    }

    pub fn is_alive(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_run_signals_its_own_processes_and_no_other() {
    let mut helper = Helper::start();
    let own = r#"pub fn double(n: u8) -> u8 { n * 2 }
        #[test] fn stops_its_children() {
            use std::os::unix::process::CommandExt;
            for mut child in [false, true].map(|leaves| {
                let mut command = std::process::Command::new("sleep");
                if leaves { command.process_group(0); }
                command.arg("60").spawn().unwrap()
            }) {
                child.kill().unwrap();
                child.wait().unwrap();
            }
            assert_eq!(double(3), 6);
        }"#;
    let project = Project::with_lib(&(helper.stopper() + own));

    let run = project.invmine(["--operators", "ROR,AOR"]).exits(0);

    assert!(helper.is_alive());
    assert_eq!(run.outcome("*", "+"), "killed");
    let reason = unjudged(&run, ">", "<");
    assert!(!cfg!(target_os = "linux") || reason.contains("signal a process that it did not start"), "{reason}");
}
