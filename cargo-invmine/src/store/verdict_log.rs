//! The cached verdicts. The file grows by a line of JSON at a time, so an interruption loses one at most.

use crate::model::{Evidence, FunctionId, MutantKey, Program, TestName, Verdict};
use crate::source::Outline;
use crate::system::{locked, write_atomically};
use anyhow::{Context, Result};
use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{collections::HashMap, io::Write, path::PathBuf, sync::Mutex};

/// The project as it was when the entries were written. One context has one list of functions.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The hash of each one's code, and its line.
    functions: IndexVec<FunctionId, (String, usize)>,
    /// In the order of their lines, which may move.
    doctests: Vec<TestName>,
}

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    pub key: MutantKey,
    pub verdict: Verdict,
    /// The functions that ran with the mutant, which may be others than run without it.
    #[serde(serialize_with = "write_set", deserialize_with = "read_set")]
    pub functions: FixedBitSet,
    /// A hash of all else that the verdict rests on.
    pub grounds: String,
}

fn write_set<S: Serializer>(set: &FixedBitSet, output: S) -> Result<S::Ok, S::Error> {
    set.as_slice().serialize(output)
}

fn read_set<'de, D: Deserializer<'de>>(input: D) -> Result<FixedBitSet, D::Error> {
    let words = Vec::<usize>::deserialize(input)?;
    Ok(FixedBitSet::with_capacity_and_blocks(words.len() * usize::BITS as usize, words))
}

pub struct VerdictLog {
    path: PathBuf,
    file: Mutex<std::fs::File>,
    /// Those of earlier runs whose functions are unchanged, with today's lines.
    pub entries: HashMap<MutantKey, LogEntry>,
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

impl VerdictLog {
    pub fn open(path: PathBuf, program: &Program, outline: &Outline, mut doctests: Vec<TestName>) -> Result<Self> {
        doctests.sort_by(|a, b| (a.doctest(), a.in_log()).cmp(&(b.doctest(), b.in_log())));
        let functions = outline.functions.iter().cloned().zip(program.functions.iter().map(|it| it.line)).collect();
        let header = Header { functions, doctests };
        let entries = header.carry_over(&std::fs::read(&path).unwrap_or_default(), program).unwrap_or_default();
        let text = [line(&header)].into_iter().chain(entries.values().map(line)).collect::<Result<String>>()?;
        write_atomically(&path, text.as_bytes())?;
        Ok(Self { file: Mutex::new(std::fs::File::options().append(true).open(&path)?), path, entries })
    }

    pub fn append(&self, entry: &LogEntry) -> Result<()> {
        let line = line(entry)?;
        locked(&self.file).write_all(line.as_bytes()).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Header {
    /// Reads an earlier log, up to any line that is torn.
    fn carry_over(&self, log: &[u8], program: &Program) -> Option<HashMap<MutantKey, LogEntry>> {
        let mut log = log.split(|&byte| byte == b'\n');
        let old: Self = serde_json::from_slice(log.next()?).ok()?;
        if (old.functions.len(), old.doctests.len()) != (self.functions.len(), self.doctests.len()) {
            return None;
        }
        let (mut changed, mut lines) = (FixedBitSet::with_capacity(self.functions.len()), HashMap::new());
        for (id, (code, line)) in old.functions.iter_enumerated() {
            changed.set(id.index(), *code != self.functions[id].0);
            lines.insert((&*program.source(program.functions[id].file).name, *line), self.functions[id].1);
        }
        let names: HashMap<_, _> = old.doctests.iter().zip(&self.doctests).collect();
        let entries = log.map_while(|line| serde_json::from_slice::<LogEntry>(line).ok());
        let mut entries: HashMap<_, _> = entries.map(|entry| (entry.key.clone(), entry)).collect();
        entries.retain(|_, entry| entry.functions.is_disjoint(&changed));
        for LogEntry { verdict, .. } in entries.values_mut() {
            let shown = if let Evidence::ChangedValue(call) = &mut verdict.evidence { Some(call) } else { None };
            for call in verdict.repeatable.iter_mut().chain(shown) {
                call.line = lines.get(&(&*call.file, call.line)).copied().unwrap_or(call.line);
            }
            verdict.test = verdict.test.take().map(|test| names.get(&test).map_or(test.clone(), |&now| now.clone()));
        }
        Some(entries)
    }
}
