//! `invmine.lock`: the accepted behaviour and the known survivors. It is sorted TOML, and holds no
//! line number.

use anyhow::{Context, Result, anyhow, bail, ensure};
use invmine_model::MutantKey;
use invmine_source::Project;
use invmine_system::{read_text, write_in_checkout};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub const FILE_NAME: &str = "invmine.lock";
const VERSION: i64 = 1;
const HEADER: &str =
    "# Written by `cargo invmine accept`. You may edit a survivor's reason, and delete an invariant.\n";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    pub version: i64,
    /// The [`GENERATION`](invmine_model::GENERATION) of mutants that was accepted. `None` is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<u32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, Type>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub functions: BTreeMap<String, Function>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub survivors: Survivors,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub bugs: Dismissals,
    /// For a test that varies: the most invariants that a correct run of it broke.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub thresholds: BTreeMap<String, usize>,
    /// The fingerprint of each test's source.
    pub tests: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Type {
    pub invariants: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    /// The fingerprint of its source.
    pub code: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub invariants: BTreeSet<String>,
    /// What held for the tests' inputs, but may not for others.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub observed: BTreeSet<String>,
    /// Results that a test gets and does not assert.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unasserted: BTreeSet<Unasserted>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unasserted {
    pub test: String,
    pub call: String,
    /// Such as `result == 3`.
    pub gives: String,
}

/// By the id of each bug.
pub type Dismissals = BTreeMap<String, Dismissal>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Dismissal {
    pub bug: String,
    pub reason: String,
}

pub type Survivors = BTreeMap<MutantKey, Survivor>;

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Survivor {
    pub mutant: String,
    pub reason: Option<String>,
    /// Its anchor, and hashes of its function's body and name. A lock of the first generation has neither.
    pub statement: Option<String>,
    pub function: Option<String>,
}

impl Lock {
    pub fn path(project: &Project) -> PathBuf {
        project.root.join(FILE_NAME)
    }

    /// `None` if there is no baseline, as in a lock that only dismisses bugs.
    pub fn load(project: &Project) -> Result<Option<Self>> {
        Ok(Self::read(project)?
            .filter(|lock| lock.bugs.is_empty() || lock.generation.is_some() || !lock.functions.is_empty()))
    }

    /// With whatever it has, to be written again.
    pub fn load_or_new(project: &Project) -> Result<Self> {
        Ok(Self::read(project)?.unwrap_or_default())
    }

    fn read(project: &Project) -> Result<Option<Self>> {
        let path = Self::path(project);
        let read = || Self::parse(&read_text(&path)?);
        path.exists().then(read).transpose().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn require(project: &Project) -> Result<Self> {
        let missing =
            || format!("there is no baseline in {}; `cargo invmine accept` writes it", Self::path(project).display());
        Self::load(project)?.with_context(missing)
    }

    fn parse(text: &str) -> Result<Self> {
        const CONFLICT_MARKS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];
        const MEND: &str = "restore it from version control, or delete it and run `cargo invmine accept`";
        if let Some((_, line)) =
            text.lines().zip(1..).find(|(it, _)| CONFLICT_MARKS.iter().any(|mark| it.starts_with(mark)))
        {
            let choose = format!("keep one side (`git checkout --theirs {FILE_NAME}`)");
            bail!("line {line} is in a merge conflict; {choose}, then run `cargo invmine accept`");
        }
        let mend = |error| anyhow!("{error}{MEND}");
        let table: toml::Table = text.parse().map_err(mend)?;
        let found = table.get("version").and_then(toml::Value::as_integer);
        let found = found.with_context(|| format!("it has no `version`; {MEND}"))?;
        ensure!(found == VERSION, "it has version {found}, and this release reads version {VERSION}; update invmine");
        toml::from_str(text).map_err(mend)
    }

    /// Takes out the invariants and results with these texts, and gives how many there were.
    pub fn forget(&mut self, texts: &BTreeSet<String>) -> usize {
        let mut count = 0;
        let mut lists = Vec::from_iter(self.types.values_mut().map(|of_type| &mut of_type.invariants));
        for Function { invariants, observed, unasserted, .. } in self.functions.values_mut() {
            lists.extend([invariants, observed]);
            count += unasserted.extract_if(.., |it| texts.contains(&it.call) || texts.contains(&it.gives)).count();
        }
        for list in lists {
            count += list.extract_if(.., |text| texts.contains(text)).count();
        }
        count
    }

    pub fn save(mut self, project: &Project) -> Result<()> {
        self.version = VERSION;
        write_in_checkout(&[(&Self::path(project), &format!("{HEADER}{}", toml::to_string_pretty(&self)?))])
    }
}
