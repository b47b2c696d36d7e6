//! Where a copy lies. It is as deep as the checkout, so that `../` leads as far, but each folder above
//! it has a name of one letter, so that a socket's path still fits.

use anyhow::{Context, Result};
use invmine_model::text_hash;
use invmine_system::{create_private_folder, remove};
use std::path::{Path, PathBuf};

/// With a longer temporary folder than this, as on macOS, `/tmp` is tried first.
const SHORT_BYTES: usize = 16;
const NAME_DIGITS: usize = 8;

pub struct Place {
    pub base: PathBuf,
    /// The top of the checkout and then each folder above it, with what stands for it.
    pub folders: Vec<(PathBuf, PathBuf)>,
}

/// Cargo obeys the configuration in every folder above the one that it runs in, and anyone may write to `/tmp`.
fn has_foreign_configuration(folder: &Path, top: &Path) -> bool {
    let is_configured =
        |folder: &Path| ["config", "config.toml"].iter().any(|it| folder.join(".cargo").join(it).exists());
    let is_home = |folder: &Path| std::env::home_dir().is_some_and(|home| home == folder);
    folder.ancestors().any(|folder| !top.starts_with(folder) && !is_home(folder) && is_configured(folder))
}

impl Place {
    /// Each `owner` gets the same place every time, which cargo's cache depends on.
    pub fn create(top: &Path, owner: &Path) -> Result<Self> {
        let mut choices = vec![std::env::temp_dir()];
        choices.extend(cfg!(unix).then(|| "/tmp".into()));
        choices.sort_by_key(|folder| folder.as_os_str().len() > SHORT_BYTES);
        let name = format!("iv-{:.NAME_DIGITS$}", text_hash(owner.as_os_str().as_encoded_bytes()));
        let real = choices
            .iter()
            .flat_map(dunce::canonicalize)
            .filter(|it| !it.starts_with(top) && !has_foreign_configuration(it, top));
        let mut bases = real.map(|folder| folder.join(&name));
        let base = bases.find(|base| remove(base).and_then(|()| create_private_folder(base)).is_ok());
        let advice = "set TMPDIR to a folder that you may write to, outside the project and with no `.cargo` above it";
        let base =
            base.with_context(|| format!("cannot make a copy of the project in {}; {advice}", choices[0].display()))?;

        let (mut copy, mut folders) = (base.clone(), Vec::new());
        for original in Vec::from_iter(top.ancestors()).into_iter().rev() {
            let is_free = |name: &String| original.with_file_name(name).symlink_metadata().is_err();
            let short = ('a'..='z').map(String::from).find(is_free).filter(|_| original != top);
            copy.extend(original.file_name().map(|own| short.map_or(own.into(), PathBuf::from)));
            folders.insert(0, (original.to_owned(), copy.clone()));
        }
        Ok(Self { base, folders })
    }

    pub fn top(&self) -> &Path {
        &self.folders[0].0
    }

    pub fn path(&self, original: &Path) -> PathBuf {
        self.folders.iter().find_map(|(real, copy)| moved(original, real, copy)).unwrap_or(original.into())
    }

    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        self.folders.iter().find_map(|(real, copy)| moved(path, copy, real))
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}
