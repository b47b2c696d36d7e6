//! `--on slurm`: runs the shards as a job array, on nodes that share our file system.
//!
//! Each task runs our own command line again, and a variable tells it that it is a task.

use anyhow::{Context, Result, bail, ensure};
use invmine_model::{Event, Events, Keys, Program, Shard, Status};
use invmine_source::{Broken, Project};
use invmine_store::REPORT_FILE;
use invmine_system::{Supervisor, TICK, check_stop, lock_file, tail, write_atomically};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{cell::RefCell, num::NonZeroUsize};

const FOLDER_VARIABLE: &str = "INVMINE_SLURM_FOLDER";
/// The number of shards, and the keys of all their mutants.
const PLAN: &str = "plan.json";
/// Slurm asks its clients not to call often. We wait one such part of the time so far, within bounds.
const POLL_PARTS: u32 = 30;
const POLL_INTERVAL: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(20)];
/// A node may fail or be preempted, but a shard that is lost this often is at fault itself.
const ATTEMPTS: usize = 3;
/// A network file system may show a task's report this long after the task has ended.
const FILE_DELAY: Duration = Duration::from_secs(5);
/// How long the controller may be out of reach.
const OUTAGE: Duration = Duration::from_secs(300);
/// The end of a task's log holds its error.
const LOG_BYTES: u64 = 8 << 10;

/// This process, if it is one task of an array.
pub struct SlurmTask {
    pub shard: Shard,
    /// Those of all shards.
    pub mutants: Keys,
    pub folder: PathBuf,
}

impl SlurmTask {
    pub fn current() -> Result<Option<Self>> {
        let Some(folder) = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from) else { return Ok(None) };
        let index: usize = std::env::var("SLURM_ARRAY_TASK_ID").context("SLURM_ARRAY_TASK_ID is not set")?.parse()?;
        let plan = std::fs::read(folder.join(PLAN));
        let plan = plan.with_context(|| format!("cannot read {}; every node must share it", folder.display()))?;
        let (count, mutants) = serde_json::from_slice(&plan)?;
        Ok(Some(Self { shard: Shard { index, count }, mutants, folder: folder.join(index.to_string()) }))
    }
}

pub struct SlurmSettings<'a> {
    pub shards: usize,
    pub cpus: Option<NonZeroUsize>,
    pub sbatch_flags: &'a [String],
}

struct Array<'a> {
    settings: SlurmSettings<'a>,
    events: &'a dyn Events,
    folder: PathBuf,
    /// Unique to this run, and shared by all that it submits.
    name: String,
    /// Those that took a job, if `sbatch` was told of any.
    clusters: RefCell<BTreeSet<String>>,
}

/// Gives each shard's report to `read`, while no other run can replace it.
pub fn run<T>(
    project: &Project,
    program: &Program,
    settings: SlurmSettings,
    events: &dyn Events,
    read: impl Fn(&Path) -> Result<T>,
) -> Result<Vec<T>> {
    let (_supervisor, folder) = (Supervisor::start()?, project.output_folder.join("slurm"));
    let _lock = lock_file(&folder.join("lock"), || events.send(Event::WaitsForOtherRun { on_slurm: true }))?;
    let keys = program.keys();
    let count = settings.shards.min(keys.len().max(1));
    write_atomically(&folder.join(PLAN), &serde_json::to_vec(&(count, keys))?)?;
    let array = Array {
        settings,
        events,
        folder,
        name: format!("invmine-{:08x}", fastrand::u32(..)),
        clusters: RefCell::default(),
    };
    write_atomically(&array.folder.join("task.sh"), array.script()?.as_bytes())?;
    array.submit(&Vec::from_iter(0..count))?;
    array.watch(count).inspect_err(|_| {
        let failure = call(&mut array.about_jobs("scancel")).err();
        events.send(Event::Cancelled { jobs: &array.name, failure });
    })?;
    (0..count).map(|index| read(&array.report(index))).collect()
}

/// Not through `run_process`, which refuses to start anything after an interrupt.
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
        self.folder.join(index.to_string()).join(REPORT_FILE)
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
        command.current_dir(&self.folder).args(self.settings.cpus.map(|cpus| format!("--cpus-per-task={cpus}")));
        command.args(self.settings.sbatch_flags).args(["--parsable", "--output=%a.log"]);
        command.args([format!("--job-name={}", self.name), format!("--array={}", indices.join(","))]).arg("task.sh");
        let job = call(&mut command)?;
        let (job, cluster) = job.trim().split_once(';').map_or((job.trim(), None), |(job, it)| (job, Some(it)));
        self.clusters.borrow_mut().extend(cluster.map(Into::into));
        self.events.send(Event::Submitted { shards: shards.len(), job });
        Ok(())
    }

    /// A command that means all our jobs. Variables such as `SQUEUE_PARTITION` would hide some.
    fn about_jobs(&self, program: &str) -> Command {
        let (mut command, own) = (Command::new(program), format!("{}_", program.to_uppercase()));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(&own)) {
            command.env_remove(name);
        }
        let clusters = Vec::from_iter(self.clusters.borrow().iter().cloned()).join(",");
        command
            .arg(format!("--name={}", self.name))
            .args((!clusters.is_empty()).then(|| format!("--clusters={clusters}")));
        command
    }

    /// Whether each task that is still in the queue is running.
    fn queue(&self) -> Result<BTreeMap<usize, bool>> {
        let flags = ["--noheader", "--array", "--all", "--format=%K %T"];
        let listed = call(self.about_jobs("squeue").args(flags))?;
        let tasks = listed.lines().filter_map(|line| line.trim().split_once(' '));
        Ok(tasks.filter_map(|(index, state)| Some((index.parse().ok()?, state != "PENDING"))).collect())
    }

    fn log(&self, index: usize) -> String {
        let file = std::fs::File::open(self.file(index, "log")).ok();
        file.and_then(|file| tail(file, LOG_BYTES).ok()).unwrap_or_else(|| "it left no log".into())
    }

    /// Waits for every shard.
    fn watch(&self, count: usize) -> Result<()> {
        let (started, mut answered, mut shown) = (Instant::now(), Instant::now(), None);
        let (mut attempts, mut last_seen) = (vec![1; count], vec![started; count]);
        loop {
            let next = Instant::now() + (started.elapsed() / POLL_PARTS).clamp(POLL_INTERVAL[0], POLL_INTERVAL[1]);
            while Instant::now() < next {
                check_stop()?;
                std::thread::sleep(TICK);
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
                        bail!(Broken(format!("shard {index}/{count} found the project broken:\n{}", self.log(index))))
                    }
                    _ if queue.contains_key(&index) => last_seen[index] = answered,
                    _ if last_seen[index].elapsed() < FILE_DELAY => {}
                    _ if attempts[index] < ATTEMPTS => lost.push(index),
                    _ => bail!("shard {index}/{count} failed {ATTEMPTS} times; its log ends:\n{}", self.log(index)),
                }
            }
            let running = queue.values().filter(|&&is_running| is_running).count();
            let queued = queue.len() - running;
            if done == count {
                return Ok(());
            } else if shown.replace([done, running, queued]) != Some([done, running, queued]) {
                self.events.send(Event::WaitsForShards { done, count, running, queued });
            }
            for &index in &lost {
                self.events.send(Event::LostShard(Shard { index, count }));
                (attempts[index], last_seen[index]) = (attempts[index] + 1, answered);
            }
            if !lost.is_empty() {
                self.submit(&lost)?;
            }
        }
    }
}
