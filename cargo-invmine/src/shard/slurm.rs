//! `--on slurm`: runs the shards as a job array, on nodes that share our file system.
//!
//! Each task runs our own command line again, and a variable tells it that it is a task.

use super::Shard;
use crate::cli::RunOptions;
use crate::mutate::Program;
use crate::process::{self, Supervisor};
use crate::project::Project;
use crate::report::model::{self, Report};
use crate::report::progress;
use crate::status::Status;
use crate::store;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const FOLDER_VARIABLE: &str = "INVMINE_SLURM_FOLDER";
/// The number of shards, and the ids of all their mutants.
const PLAN: &str = "plan.json";
const ATTEMPTS: usize = 3;
/// A network file system may show a task's report this long after the task has ended.
const FILE_DELAY: Duration = Duration::from_secs(5);
/// How long the controller may be out of reach.
const OUTAGE: Duration = Duration::from_secs(300);
const LOG_BYTES: u64 = 8 << 10;

/// This process, if it is one task of an array.
pub struct Task {
    pub shard: Shard,
    /// Those of all shards.
    pub mutants: BTreeSet<String>,
    pub folder: PathBuf,
}

impl Task {
    pub fn current() -> Result<Option<Self>> {
        let Some(folder) = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from) else { return Ok(None) };
        let index: usize = std::env::var("SLURM_ARRAY_TASK_ID").context("SLURM_ARRAY_TASK_ID is not set")?.parse()?;
        let plan = std::fs::read(folder.join(PLAN));
        let plan = plan.with_context(|| format!("cannot read {}; every node must share it", folder.display()))?;
        let (count, mutants) = serde_json::from_slice(&plan)?;
        Ok(Some(Self { shard: Shard { index, count }, mutants, folder: folder.join(index.to_string()) }))
    }
}

struct Array<'a> {
    options: &'a RunOptions,
    folder: PathBuf,
    /// Unique to this run, and shared by all that it submits.
    name: String,
}

/// The report of each shard, by the name of its file. `None` if the project does not build or pass.
pub fn run(project: &Project, program: &Program, options: &RunOptions) -> Result<Option<Vec<(String, Report)>>> {
    let (_supervisor, folder) = (Supervisor::start()?, project.output_folder().join("slurm"));
    let _lock = store::lock(&folder.join("lock"), || progress::status("Blocking", "waiting for another run on Slurm"))?;
    let ids: Vec<&str> = program.mutants.iter().map(|mutant| &*mutant.id).collect();
    let count = usize::from(options.cluster.shards).min(ids.len().max(1));
    store::write_atomically(&folder.join(PLAN), &serde_json::to_vec(&(count, ids))?)?;
    let array = Array { options, folder, name: format!("invmine-{:08x}", fastrand::u32(..)) };
    store::write_atomically(&array.folder.join("task.sh"), array.script()?.as_bytes())?;
    array.submit(&Vec::from_iter(0..count))?;
    let finished = array.watch(count);
    if !matches!(finished, Ok(true)) {
        match call(Command::new("scancel").arg(format!("--name={}", array.name))) {
            Ok(_) => progress::status("Cancelled", "the jobs that were left"),
            Err(error) => progress::warn(&format!("{error:#}\nrun `scancel --name={}` yourself", array.name)),
        }
    }
    let read = |index| Ok((project.relative(&array.report(index)), Report::read(&array.report(index))?));
    finished?.then(|| (0..count).map(read).collect()).transpose()
}

/// Not through [`process::run`], which refuses to start anything after an interrupt.
fn call(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("cannot run `{name}`; `--on slurm` needs Slurm's commands on the PATH"))?;
    ensure!(output.status.success(), "`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Array<'_> {
    fn report(&self, index: usize) -> PathBuf {
        self.folder.join(index.to_string()).join(model::FILE_NAME)
    }

    fn file(&self, index: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{index}.{extension}"))
    }

    fn script(&self) -> Result<String> {
        let quote = |word: &std::ffi::OsStr| -> Result<String> {
            Ok(shlex::try_quote(word.to_str().with_context(|| format!("{} is not UTF-8", word.display()))?)?
                .into_owned())
        };
        let words = [std::env::current_exe()?.into()].into_iter().chain(std::env::args_os().skip(1));
        let command = words.map(|word| quote(&word)).collect::<Result<Vec<_>>>()?.join(" ");
        let (here, folder) = (quote(std::env::current_dir()?.as_ref())?, quote(self.folder.as_ref())?);
        Ok(format!(
            "#!/bin/sh\ncd {here} && {FOLDER_VARIABLE}={folder} {command}\necho $? > {folder}/\"$SLURM_ARRAY_TASK_ID\".status\n"
        ))
    }

    fn submit(&self, shards: &[usize]) -> Result<()> {
        for stale in shards.iter().flat_map(|&index| [self.report(index), self.file(index, "status")]) {
            if stale.exists() {
                std::fs::remove_file(stale)?;
            }
        }
        let indices: Vec<String> = shards.iter().map(usize::to_string).collect();
        let mut command = Command::new("sbatch");
        command.current_dir(&self.folder).args(self.options.tests.jobs.map(|jobs| format!("--cpus-per-task={jobs}")));
        command.args(&self.options.cluster.sbatch).args(["--parsable", "--output=%a.log"]);
        command.args([format!("--job-name={}", self.name), format!("--array={}", indices.join(","))]).arg("task.sh");
        let job = call(&mut command)?;
        let job = job.trim().split(';').next().unwrap_or_default();
        progress::status("Submitted", &format!("{} as job {job}", progress::count(shards.len(), "shard")));
        Ok(())
    }

    /// Whether each task that is still in the queue is running.
    fn queue(&self) -> Result<BTreeMap<usize, bool>> {
        let flags = ["--noheader", "--array", "--all", "--format=%K %T"];
        let listed = call(Command::new("squeue").args(flags).arg(format!("--name={}", self.name)))?;
        let tasks = listed.lines().filter_map(|line| line.trim().split_once(' '));
        Ok(tasks.filter_map(|(index, state)| Some((index.parse().ok()?, state != "PENDING"))).collect())
    }

    fn log(&self, index: usize) -> String {
        let file = std::fs::File::open(self.file(index, "log")).ok();
        file.and_then(|file| process::tail(file, LOG_BYTES).ok()).unwrap_or_else(|| "it left no log".into())
    }

    /// Waits for every shard. `false` if one finds the project broken.
    fn watch(&self, count: usize) -> Result<bool> {
        let (started, mut answered, mut shown) = (Instant::now(), Instant::now(), String::new());
        let (mut attempts, mut last_seen) = (vec![1; count], vec![started; count]);
        loop {
            // Slurm asks its clients not to call often.
            let next = Instant::now() + (started.elapsed() / 30).clamp(Duration::from_secs(1), Duration::from_secs(20));
            while Instant::now() < next {
                process::check_interrupt()?;
                std::thread::sleep(Duration::from_millis(50));
            }
            let queue = match self.queue() {
                Err(_) if answered.elapsed() < OUTAGE => continue,
                queue => queue?,
            };
            answered = Instant::now();
            let (mut done, mut lost) = (0, Vec::new());
            for index in 0..count {
                let status = std::fs::read_to_string(self.file(index, "status")).unwrap_or_default();
                match status.trim().parse::<u8>() {
                    Ok(0) if self.report(index).exists() => done += 1,
                    Ok(code) if code == Status::Broken as u8 => {
                        progress::error(&format!(
                            "shard {index}/{count} found the project broken:\n{}",
                            self.log(index)
                        ));
                        return Ok(false);
                    }
                    _ if queue.contains_key(&index) => last_seen[index] = answered,
                    _ if last_seen[index].elapsed() < FILE_DELAY => {}
                    _ if attempts[index] < ATTEMPTS => lost.push(index),
                    _ => bail!("shard {index}/{count} failed {ATTEMPTS} times; its log ends:\n{}", self.log(index)),
                }
            }
            let running = queue.values().filter(|&&is_running| is_running).count();
            let state = format!("{done} of {count} shards done, {running} running, {} queued", queue.len() - running);
            if done == count {
                return Ok(true);
            } else if state != std::mem::replace(&mut shown, state.clone()) {
                progress::status("Waiting", &state);
            }
            for &index in &lost {
                progress::warn(&format!("shard {index}/{count} was lost, and is submitted again"));
                (attempts[index], last_seen[index]) = (attempts[index] + 1, answered);
            }
            if !lost.is_empty() {
                self.submit(&lost)?;
            }
        }
    }
}
