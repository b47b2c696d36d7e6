//! Compiles the runtime with the project's own compiler, so that no manifest has to name it.

use crate::source::RUNTIME_CRATE;
use crate::store::SLOTS_FOLDER;
use crate::system::{lock_file, write_atomically};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder that holds the runtime's source and its builds. Its name is a hash of them.
pub struct Runtime(pub PathBuf);

impl Runtime {
    /// `toolchain` is anything that changes when the compiler does.
    pub fn unpack(output_folder: &Path, toolchain: &str) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(toolchain.as_bytes()).update(output_folder.as_os_str().as_encoded_bytes());
        for (_, text) in invmine_runtime::source::FILES {
            hasher.update(text.as_bytes());
        }
        let folder = output_folder.join("runtime").join(&hasher.finalize().to_hex()[..16]);
        for (path, text) in invmine_runtime::source::FILES {
            write_atomically(&folder.join("src").join(path), text.as_bytes())?;
        }
        Ok(Self(folder))
    }

    fn hash(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn file_name(&self) -> String {
        format!("lib{RUNTIME_CRATE}-{}.rlib", self.hash())
    }

    /// The library for a target, or for the host. Callers in other processes wait for each other.
    pub fn compile(&self, rustc: &Path, target: Option<&str>) -> Result<PathBuf> {
        let folder = self.0.join(target.and_then(|target| Path::new(target).file_name()).unwrap_or("host".as_ref()));
        let library = folder.join(self.file_name());
        let _lock = lock_file(&folder.join("lock"), || ())?;
        if library.exists() {
            return Ok(library);
        }
        let slots = self.0.ancestors().nth(2).unwrap_or(&self.0).join(SLOTS_FOLDER);
        let unfinished = folder.join("unfinished.rlib");
        let mut command = Command::new(rustc);
        command.arg(self.0.join("src/lib.rs")).arg("-o").arg(&unfinished).env("INVMINE_SLOTS", slots);
        command.args(["--crate-type=rlib", "--edition=2024", "--cap-lints=allow"]);
        command.args(["-Copt-level=2", "-Ccodegen-units=1", "-Cembed-bitcode=yes"]);
        command.args(["--crate-name", RUNTIME_CRATE, "--cfg=invmine_injected", "--cfg=feature=\"record\""]);
        command.arg(format!("-Cmetadata={}", self.hash())).args(target.map(|target| format!("--target={target}")));
        let output = command.output().with_context(|| format!("cannot run {}", rustc.display()))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "cannot compile invmine's runtime:\n{errors}");
        std::fs::rename(unfinished, &library)?;
        Ok(library)
    }

    /// Puts the library among cargo's dependencies, where crates further downstream find it too.
    pub fn install(&self, rustc: &Path, target: Option<&str>, dependencies: &Path) -> Result<PathBuf> {
        let installed = dependencies.join(self.file_name());
        if !installed.exists() {
            write_atomically(&installed, &std::fs::read(self.compile(rustc, target)?)?)?;
        }
        Ok(installed)
    }
}
