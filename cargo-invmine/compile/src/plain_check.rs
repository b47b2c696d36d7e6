//! Has the compiler check a crate as it stands, while it builds the instrumented one.
//!
//! Lints are off in an instrumented build, so this is where one that the project denies shows.

use anyhow::{Context, Result};
use invmine_system::TempFolder;
use std::process::{Child, Command, Stdio};
use std::{ffi::OsString, path::Path};

/// The code of the warning by which a failed check is told to whoever reads cargo's output.
pub const FAILED: &str = "invmine_plain_check";

pub struct PlainCheck {
    rustc: Child,
    _output: TempFolder,
}

impl PlainCheck {
    /// `search` is the flag by which the instrumented dependencies find the runtime.
    pub fn start(rustc: &Path, arguments: &[OsString], search: &OsString, checkout: &Path) -> Result<Self> {
        let output = TempFolder::new()?;
        let mut lines = vec!["--emit=metadata".into(), format!("--out-dir={}", output.0.display())];
        let mut words = arguments.iter().chain([search]).map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            if word == "--out-dir" {
                words.next();
            } else if word.starts_with("incremental=") {
                lines.push(format!("{word}/plain"));
            } else if !word.starts_with("--emit=") {
                lines.push(word.into());
            }
        }
        let file = output.0.join("arguments");
        std::fs::write(&file, lines.join("\n"))?;
        let mut command = Command::new(rustc);
        command.arg(format!("@{}", file.display())).current_dir(checkout).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { rustc: command.spawn().context("cannot run the compiler")?, _output: output })
    }

    /// It matters only if the instrumented crate `compiled`.
    pub fn report(mut self, compiled: bool) -> Result<()> {
        if !self.rustc.wait()?.success() && compiled {
            let warning = serde_json::json!({
                "message": FAILED, "code": { "code": FAILED }, "level": "warning",
                "spans": [], "children": [], "rendered": FAILED,
            });
            eprintln!("{warning}");
        }
        Ok(())
    }
}
