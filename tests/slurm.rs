//! `--on slurm`, against a real Slurm on loopback.

use crate::shards::LIBRARY;
use crate::support::{BINARY, Project, Run, repository, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// The first task to run this test, while `$OUTSIDE/hold` exists, says who it is and waits.
const HOLDS: &str = r#"#[test] fn holds() {
    let outside = std::path::PathBuf::from(std::env::var("OUTSIDE").unwrap());
    if std::fs::remove_file(outside.join("hold")).is_ok() {
        let id = ["SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"].map(|name| std::env::var(name).unwrap());
        std::fs::write(outside.join("task.new"), id.join("_")).unwrap();
        std::fs::rename(outside.join("task.new"), outside.join("task")).unwrap();
        std::thread::sleep(std::time::Duration::from_secs(200));
    }
}"#;

struct Slurm {
    script: Child,
    folder: tempfile::TempDir,
}

impl Slurm {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
        let mut command = Command::new(repository().join("tests/slurm.sh"));
        command.arg(folder.path()).args(ports).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut script, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(script.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        Self { script, folder }
    }

    fn spawn(&self, project: &Project, program: &str, arguments: &[&str]) -> Child {
        let mut command = project.command(program);
        command.args(arguments).env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        // It would hide every job from invmine's own `squeue`.
        command.envs((program == BINARY).then_some(("SQUEUE_PARTITION", "other")));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Starts a run, and gives it with the id of a task that is waiting.
    fn held_run(&self, project: &Project, arguments: &[&str]) -> (Child, String) {
        let _ = std::fs::remove_file(project.outside().join("task"));
        project.write("../outside/hold", "");
        let run = self.spawn(project, BINARY, &[&["--on", "slurm", "--shards", "2", "--fresh"], arguments].concat());
        (run, wait_for("a task", || std::fs::read_to_string(project.outside().join("task")).ok()))
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        self.script.wait().unwrap();
    }
}

fn finish(child: Child) -> Run {
    Run::of(child.wait_with_output().unwrap())
}

#[test]
fn jobs_are_followed_on_the_cluster_that_took_them() {
    let project = Project::with_lib(LIBRARY);
    project.script("sbatch", "(sleep 8; SLURM_ARRAY_TASK_ID=0 sh task.sh) >/dev/null 2>&1 &\necho '7;far'");
    project.script("squeue", r#"case "$*" in *--clusters=far*) printf 'CLUSTER: far\n0 RUNNING\n';; esac"#);
    let path = format!("{}:{}", project.outside().display(), std::env::var("PATH").unwrap());
    let mut command = project.command(BINARY);

    let run = Run::of(
        command.args(["--on=slurm", "--shards=1", "--sbatch=--clusters=far"]).env("PATH", path).output().unwrap(),
    );

    assert!(!run.exits(0).says("as job 7").says("1 running").stderr.contains("was lost"));
}

#[test]
#[ignore = "needs Slurm"]
fn an_array_survives_a_lost_shard_and_is_cancelled_by_an_interrupt() {
    let (slurm, project) = (Slurm::start(), Project::with_lib(&format!("{LIBRARY}{HOLDS}")).allowing_outside());

    let (run, task) = slurm.held_run(&project, &["--format", "json", "--min-kill-rate", "100"]);
    finish(slurm.spawn(&project, "scancel", &[&task])).exits(0);
    let merged = finish(run).exits(2).says("was lost, and is submitted again").says("1 of 2 shards done");
    assert_eq!(merged.list("mutants"), project.invmine([]).list("mutants"));

    let (run, _) = slurm.held_run(&project, &[]);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    finish(run).exits(1).says("Cancelled");
    wait_for("an empty queue", || finish(slurm.spawn(&project, "squeue", &["-h"])).stdout.is_empty().then_some(()));

    let documented =
        crate::manual::commands("docs/many-machines.md").into_iter().find(|line| line.contains("--on slurm")).unwrap();
    finish(slurm.spawn(&project, BINARY, &Vec::from_iter(documented.split_whitespace().skip(1))))
        .exits(0)
        .prints("Kill rate");

    project.edit("src/lib.rs", "area(2, 3), 6", "area(2, 3), 7");
    finish(slurm.spawn(&project, BINARY, &["--on", "slurm", "--shards", "1"])).exits(4).says("own tests fail");
    finish(slurm.spawn(&project, BINARY, &["--on=slurm", "--sbatch=--partition=none"])).exits(1).says("partition");
}
