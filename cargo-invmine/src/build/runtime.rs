//! Compiles the runtime with the project's own compiler, so that no manifest has to name it.

use crate::source::RUNTIME_CRATE;
use crate::store::SLOTS_FOLDER;
use crate::system::{lock_file, write_atomically};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const RUNTIME_FOLDER: &str = "runtime";
const SHARED: &str = "-shared";
const IDLE: &str = "idle-";

/// The folder that holds the runtime's source and its builds. Its name is a hash of them.
pub struct Runtime(pub PathBuf);

impl Runtime {
    /// `toolchain` is anything that changes when the compiler does. Two `dylib` crates cannot each
    /// hold the runtime, so for them it `is_shared`: a library of that kind too. Unless it `drives`, it takes no generated calls.
    pub fn unpack(output_folder: &Path, toolchain: &str, is_shared: bool, drives: bool) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(toolchain.as_bytes()).update(output_folder.as_os_str().as_encoded_bytes());
        for (_, text) in invmine_runtime::source::FILES {
            hasher.update(text.as_bytes());
        }
        let name =
            [if drives { "" } else { IDLE }, &hasher.finalize().to_hex()[..16], if is_shared { SHARED } else { "" }]
                .concat();
        let folder = output_folder.join(RUNTIME_FOLDER).join(name);
        for (path, text) in invmine_runtime::source::FILES {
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

    /// Its libraries. Callers in other processes wait for each other.
    pub fn compile(&self, rustc: &Path, target: Option<&str>) -> Result<Vec<PathBuf>> {
        let folder = self.folder(target);
        if !folder.exists()
            && let _lock = lock_file(&self.0.join("lock"), || ())?
            && !folder.exists()
        {
            // A compiler may live on from a run that was killed, so each writes to a folder of its own.
            let unfinished = tempfile::tempdir_in(&self.0)?;
            let output = self.command(rustc, target).arg("--out-dir").arg(unfinished.path()).output();
            let output = output.with_context(|| format!("cannot run {}", rustc.display()))?;
            ensure!(
                output.status.success(),
                "cannot compile invmine's runtime:\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
            std::fs::rename(unfinished.path(), &folder)?;
        }
        let is_library = |path: &PathBuf| {
            path.extension().is_some_and(|it| ["rlib", "so", "dylib", "dll"].iter().any(|known| it == *known))
        };
        Ok(std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_library).collect())
    }

    fn command(&self, rustc: &Path, target: Option<&str>) -> Command {
        let (slots, mut command) =
            (self.0.ancestors().nth(2).unwrap_or(&self.0).join(SLOTS_FOLDER), Command::new(rustc));
        command.arg(self.0.join("src/lib.rs")).env("INVMINE_SLOTS", slots);
        command.args(["--crate-type=rlib", "--edition=2024", "--cap-lints=allow"]);
        if self.name().ends_with(SHARED) {
            command.args(["--crate-type=dylib", "-Cprefer-dynamic"]);
        }
        command.args(["-Copt-level=2", "-Ccodegen-units=1", "-Cembed-bitcode=yes"]);
        command.args(["--crate-name", RUNTIME_CRATE, "--cfg=invmine_injected", "--cfg=feature=\"record\""]);
        command.args(self.name().starts_with(IDLE).then_some("--cfg=invmine_idle"));
        command.arg(format!("-Cmetadata={}", self.name())).args(target.map(|target| format!("--target={target}")));
        command
    }
}
