//! Gets the runtime ready for the project's own compiler, so that no manifest has to name it.

use anyhow::{Context, Result, ensure};
use invmine_runtime::source;
use invmine_source::Project;
use invmine_source::RUNTIME_CRATE;
use invmine_store::SLOTS_FOLDER;
use invmine_system::{lock_file, locked, write_atomically};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{process::Command, sync::Mutex};

pub const RUNTIME_FOLDER: &str = "runtime";
const SHARED: &str = "-shared";
const IDLE: &str = "idle-";
const FRONT_FILE: &str = "src/front.rs";

/// From the compiler that built this program.
const PREBUILT_IDLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/idle.rlib"));
const PREBUILT_DRIVING: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/driving.rlib"));

/// The folder that holds the runtime's source and its builds. Its name is a hash of them.
pub struct Runtime(pub PathBuf);

impl Runtime {
    /// `toolchain` is anything that changes when the compiler does. Two `dylib` crates cannot each
    /// hold the runtime, so for them it `is_shared`: a library of that kind too. Unless it `drives`, it takes no generated calls.
    pub fn unpack(project: &Project, toolchain: &str, is_shared: bool, drives: bool) -> Result<Self> {
        let output_folder = &project.output_folder;
        let dependencies = dependencies(project);
        let files = source::FILES.iter().copied().chain([("dependencies", &*dependencies)]);
        let mut hasher = blake3::Hasher::new();
        hasher.update(toolchain.as_bytes()).update(output_folder.as_os_str().as_encoded_bytes());
        for (_, text) in files.clone() {
            hasher.update(text.as_bytes());
        }
        let name =
            [if drives { "" } else { IDLE }, &hasher.finalize().to_hex()[..16], if is_shared { SHARED } else { "" }]
                .concat();
        let folder = output_folder.join(RUNTIME_FOLDER).join(name);
        for (path, text) in files {
            let path = folder.join("src").join(path);
            if !std::fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
                write_atomically(&path, text.as_bytes())?;
            }
        }
        Ok(Self(folder))
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where its libraries for a target, or for the host, are or will be.
    pub fn folder(&self, target: Option<&str>) -> PathBuf {
        self.0.join(target.and_then(|target| Path::new(target).file_name()).unwrap_or("host".as_ref()))
    }

    /// Where the loader must look for it.
    pub fn shared_folders(&self, target: Option<&str>) -> Vec<PathBuf> {
        if self.name().ends_with(SHARED) { vec![self.folder(target), self.folder(None)] } else { Vec::new() }
    }

    /// Its libraries. Callers wait for each other.
    pub fn compile(&self, rustc: &Path, target: Option<&str>) -> Result<Vec<PathBuf>> {
        static THREADS: Mutex<()> = Mutex::new(());
        let folder = self.folder(target);
        if !folder.exists()
            && let _turn = locked(&THREADS)
            && let _lock = lock_file(&self.0.join("lock"), || ())?
            && !folder.exists()
        {
            // A compiler may live on from a run that was killed, so each writes to a folder of its own.
            let unfinished = tempfile::tempdir_in(&self.0)?;
            self.compile_in(unfinished.path(), rustc, target)?;
            std::fs::rename(unfinished.path(), &folder)?;
        }
        let is_library = |path: &PathBuf| {
            path.extension().is_some_and(|it| ["rlib", "so", "dylib", "dll"].iter().any(|known| it == *known))
        };
        let files = std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
        Ok(files.filter(|path| is_library(path) && *path != core_in(&folder)).collect())
    }

    fn compile_in(&self, folder: &Path, rustc: &Path, target: Option<&str>) -> Result<()> {
        let drives = !self.name().starts_with(IDLE);
        let run = |flags: &[&str], source: &str| {
            let (slots, mut command) =
                (self.0.ancestors().nth(2).unwrap_or(&self.0).join(SLOTS_FOLDER), Command::new(rustc));
            command.args(flags).arg(self.0.join(source)).arg("--out-dir").arg(folder).env("INVMINE_SLOTS", slots);
            command.arg(format!("-Cmetadata={}", self.name())).args(target.map(|target| format!("--target={target}")));
            let output = command.output().with_context(|| format!("cannot run {}", rustc.display()))?;
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "cannot compile invmine's runtime:\n{errors}");
            Ok(())
        };
        let core = format!("--extern={}={}", source::CORE, core_in(folder).display());
        let mut front = vec!["--crate-name", RUNTIME_CRATE, "--crate-type=rlib", "--edition=2024", &core];
        if self.name().ends_with(SHARED) {
            front.extend(["--crate-type=dylib", "-Cprefer-dynamic"]);
        }
        std::fs::write(core_in(folder), if drives { PREBUILT_DRIVING } else { PREBUILT_IDLE })?;
        // Any other compiler, or target, refuses that at once.
        run(&front, FRONT_FILE)
            .or_else(|_| run(&source::flags(drives), "src/lib.rs").and_then(|()| run(&front, FRONT_FILE)))
    }
}

/// The crates from elsewhere that the workspace names, whose types a trace may show.
fn dependencies(project: &Project) -> String {
    let all = project.members.iter().flat_map(|member| &member.dependencies);
    let others = all.filter(|it| it.path.is_none() && project.members.iter().all(|member| *member.name != it.name));
    Vec::from_iter(BTreeSet::from_iter(others.map(|it| it.name.replace('-', "_")))).join(" ")
}

fn core_in(folder: &Path) -> PathBuf {
    folder.join(format!("lib{}.rlib", source::CORE))
}
