//! Signals, crashes, runs at once, and runs repeated.

use crate::support::{BINARY, Project, Run};
use std::process::{Child, Stdio};

/// Under its last mutant, and while `$OUTSIDE/hold` exists, the test starts a daemon and waits.
const WAITING: &str = r#"pub fn first(a: u8) -> u8 { a + 1 }
    pub fn last(a: u8) -> u8 { a << 1 }
    #[test] fn checks_first() { assert_eq!(first(1), 2); }
    #[test] fn waits() {
        let outside = std::path::PathBuf::from(std::env::var("OUTSIDE").unwrap());
        if last(8) == 4 && outside.join("hold").exists() {
            let mut daemon = std::process::Command::new("sleep");
            #[cfg(target_os = "linux")] std::os::unix::process::CommandExt::process_group(&mut daemon, 0);
            let pids = format!("{} {}", std::process::id(), daemon.arg("60").spawn().unwrap().id());
            std::fs::write(outside.join("pids.new"), pids).unwrap();
            std::fs::rename(outside.join("pids.new"), outside.join("pids")).unwrap();
            std::thread::sleep(std::time::Duration::from_secs(60));
        }
    }"#;

/// With this, that mutant is also the last to be judged.
#[cfg(unix)]
const SEED: &str = "--seed=4";

fn start(project: &Project, arguments: &[&str]) -> Child {
    project.command(BINARY).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[cfg(unix)]
mod signals {
    use super::*;
    use crate::support::wait_for;
    use rustix::process::{Pid, Signal, kill_process, test_kill_process};

    /// Signals a run while its test waits. Gives the ids of the test and of its daemon.
    fn interrupt(project: &Project, signal: Signal) -> (Run, Vec<Pid>) {
        project.write("../outside/hold", "");
        let (before, run) = (project.snapshot(), start(project, &["-j", "1", SEED]));
        let pids = wait_for("the waiting test", || std::fs::read_to_string(project.outside().join("pids")).ok());
        kill_process(Pid::from_child(&run), signal).unwrap();
        let run = Run::of(run.wait_with_output().unwrap());
        assert!(before == project.snapshot());
        std::fs::remove_file(project.outside().join("hold")).unwrap();
        (run, pids.split(' ').map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()).collect())
    }

    fn is_running(pid: Pid) -> bool {
        let state = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        test_kill_process(pid).is_ok() && !state.contains(") Z ")
    }

    #[test]
    fn no_process_outlives_an_interrupt_and_the_next_run_resumes() {
        for signal in [Signal::INT, Signal::TERM] {
            let project = Project::with_lib(WAITING).allowing_outside();

            let (run, pids) = interrupt(&project, signal);

            run.exits(1).says("interrupted; the next run picks up from here");
            assert!(!pids.into_iter().any(is_running));
            project.text(["show", "--all"]).exits(0).prints("pending");
            let resumed = project.invmine([]).exits(0).says("Reusing 6 verdicts").says("Testing 1 mutant");
            assert_eq!(resumed.stdout, project.invmine(["--fresh"]).says("Testing 7 mutants").stdout);
        }
    }

    #[test]
    fn after_kill_9_verdicts_are_kept_up_to_a_torn_line_unless_the_project_changed() {
        let project = Project::with_lib(WAITING).allowing_outside();
        let (_, pids) = interrupt(&project, Signal::KILL);
        // Nothing was left to clean up after the test.
        for pid in pids {
            let _ = kill_process(pid, Signal::KILL);
        }
        let mut entries = std::fs::read_dir(project.root.join("target/invmine/cache")).unwrap().flatten();
        let context = entries.find(|entry| entry.path().is_dir()).unwrap();
        let path = context.path().join("verdicts.jsonl");
        let journal = std::fs::read_to_string(&path).unwrap();

        project.write(&path, &journal[..journal.len() - 9]);
        project.text([]).exits(0).says("Reusing 5 verdicts");

        project.write(&path, &journal);
        project.write(".cargo/config.toml", "[env]\nOTHER = '1'");
        assert!(!project.text([]).exits(0).stderr.contains("Reusing"));
    }

    #[test]
    fn under_nohup_a_hang_up_is_ignored() {
        let project = Project::with_lib(&WAITING.replace("from_secs(60)", "from_secs(1)")).allowing_outside();
        project.write("../outside/hold", "");
        let run = project.command("nohup").arg(BINARY).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for("the waiting test", || project.outside().join("pids").exists().then_some(()));

        kill_process(Pid::from_child(&run), Signal::HUP).unwrap();

        Run::of(run.wait_with_output().unwrap()).exits(0).prints("Kill rate");
    }

    #[test]
    fn a_run_follows_one_that_was_killed_while_it_compiled_the_runtime() {
        let project = Project::with_lib(WAITING).cleaned();
        let mut run = start(&project, &[]);
        let compiles = |folder: std::fs::DirEntry| std::fs::read_dir(folder.path()).unwrap().count() > 2;
        wait_for("the runtime", || {
            std::fs::read_dir(project.root.join("target/invmine/runtime")).ok()?.flatten().any(compiles).then_some(())
        });

        run.kill().unwrap();
        run.wait().unwrap();

        assert_eq!(project.invmine([]).exits(0).outcome("+", "-"), "killed");
    }

    #[test]
    fn children_that_a_mutant_leaves_are_ended() {
        let project =
            Project::with_lib(&WAITING.replace("std::thread::sleep(std::time::Duration::from_secs(60));", ""))
                .allowing_outside();
        project.write("../outside/hold", "");

        assert_eq!(project.invmine([]).exits(0).outcome("<<", ">>"), "survived");

        let pids = project.read("../outside/pids");
        assert!(!pids.split(' ').any(|pid| is_running(Pid::from_raw(pid.parse().unwrap()).unwrap())));
    }
}

#[test]
fn a_second_run_waits_for_the_first() {
    let project = Project::with_lib(WAITING).file("target/invmine/lock", "");
    let held = invmine_system::lock_file(&project.root.join("target/invmine/lock"), || ()).unwrap();

    let mut runs = [(); 2].map(|()| start(&project, &["--format", "json"]));
    for run in &mut runs {
        let mut first_line = String::new();
        std::io::BufRead::read_line(&mut std::io::BufReader::new(run.stderr.as_mut().unwrap()), &mut first_line)
            .unwrap();
        assert!(first_line.contains("waiting for another run of invmine"), "{first_line}");
    }
    drop(held);

    let [a, b] = runs.map(|run| Run::of(run.wait_with_output().unwrap()).exits(0));
    assert_eq!((a.outcome("+", "-"), &a.stdout), ("killed".into(), &b.stdout));
}

#[test]
fn one_seed_gives_one_report_whatever_the_number_of_jobs() {
    let project = crate::examples::quick_queue();
    let seeded = "thread_local!(static STATE: std::cell::Cell<usize> = const { std::cell::Cell::new(1) });
        STATE.set(STATE.get() * 75 % 65537); STATE.get() % limit";
    project.write(
        "tests/random.rs",
        project.read("tests/random.rs").replace("RandomState::new().hash_one(0) as usize % limit", seeded),
    );

    let [one, four] = ["1", "4"].map(|jobs| {
        project.invmine(["--fresh", "--seed", "7", "--operators", "AOR,ROR,ASR,STMT", "-j", jobs]).exits(0)
    });

    assert_eq!(one.outcome("self.pushed += 1;", ""), "statistical");
    assert!(one.stdout == four.stdout);
}
