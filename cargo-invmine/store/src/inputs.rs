//! The trace files that a user names: invmine's own, or Daikon's.

use super::Traces;
use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use invmine_analysis::daikon;
use std::path::{Path, PathBuf};
use std::{fs::File, io::Read};

pub enum Inputs {
    /// One for each file.
    Own(Vec<Traces>),
    Daikon(Box<daikon::Trace>),
}

fn is_daikon(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains(".dtrace") || name.contains(".decls")
}

/// Opens a file, and unpacks it if its name ends in `.gz`.
pub fn open_unpacked(path: &Path) -> Result<Box<dyn Read + Send>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    Ok(if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

impl Inputs {
    /// `paths` are files, or folders of them.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            ensure!(path.exists(), "there is no {}; name trace files, or folders of them", path.display());
            files.extend(if path.is_dir() { in_folder(path)? } else { vec![path.clone()] });
        }
        let (mut foreign, own): (Vec<PathBuf>, Vec<PathBuf>) = files.into_iter().partition(|file| is_daikon(file));
        let Some(first) = foreign.first() else {
            return Ok(Self::Own(own.into_iter().map(|file| vec![file].into()).collect()));
        };
        if let Some(other) = own.first() {
            let (first, other) = (first.display(), other.display());
            bail!("{first} is a file of Daikon's, but {other} is not named `.dtrace` or `.decls`; mine them apart");
        }
        foreign.sort_by_key(|file| !file.to_string_lossy().to_lowercase().contains(".decls"));
        let mut trace = daikon::Trace::default();
        for file in &foreign {
            trace.read(open_unpacked(file)?).map_err(|daikon::Malformed { line, cause }| {
                anyhow::anyhow!("{}:{line}: {cause}\nmend that record, or trace the program again", file.display())
            })?;
        }
        let first = foreign[0].display();
        ensure!(!trace.is_empty(), "{first} holds no finished call; pass the `.dtrace` file with the samples");
        Ok(Self::Daikon(trace.into()))
    }
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Traces::in_folder(folder)?.files;
    if found.is_empty() {
        found = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| is_daikon(path)).collect();
        found.sort();
    }
    let advice = "run `INVMINE_TRACE=DIR cargo test` with an absolute DIR and invmine-runtime's `record` feature on";
    ensure!(!found.is_empty(), "{} holds no trace; {advice}", folder.display());
    Ok(found)
}
