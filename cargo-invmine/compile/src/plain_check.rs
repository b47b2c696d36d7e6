//! Has the compiler check a crate as it stands, while it builds the instrumented one.
//!
//! Lints are off in an instrumented build, so this is where one that the project denies shows.

use anyhow::{Context, Result};
use invmine_system::TempFolder;
use std::process::{Child, Command, Stdio};
use std::{ffi::OsString, path::Path};

/// The codes of the warnings that tell whoever reads cargo's output which of the two builds has failed, if only one has.
pub const FAILED: &str = "invmine_plain_check";
pub const PASSED: &str = "invmine_plain_check_passed";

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

    pub fn report(mut self, has_instrumented_compiled: bool) -> Result<()> {
        if self.rustc.wait()?.success() != has_instrumented_compiled {
            let code = if has_instrumented_compiled { FAILED } else { PASSED };
            let warning = serde_json::json!({
                "message": code, "code": { "code": code }, "level": "warning",
                "spans": [], "children": [], "rendered": code,
            });
            eprintln!("{warning}");
        }
        Ok(())
    }
}
