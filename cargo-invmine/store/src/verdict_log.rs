//! The cached verdicts. The file grows by a line of JSON at a time, so an interruption loses one at most.

use anyhow::{Context, Result};
use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use invmine_model::{
    Evidence, Fact, Facts, FunctionId, MutantKey, Program, TestName, Variables, Verdict, first_difference,
};
use invmine_source::Outline;
use invmine_system::{locked, write_atomically};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{collections::HashMap, io::Write, path::PathBuf, sync::Mutex};

/// The project as it was when the entries were written.
#[derive(Serialize, Deserialize)]
struct Header {
    facts: Vec<(Fact, String)>,
    functions: IndexVec<FunctionId, FunctionState>,
    /// Each with the hash of its source, since its line may move.
    doctests: Vec<(TestName, String)>,
}

#[derive(Serialize, Deserialize)]
struct FunctionState {
    key: String,
    /// From the [`Outline`].
    hash: String,
    place: (String, usize),
}

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    pub key: MutantKey,
    pub verdict: Verdict,
    /// The functions that ran with the mutant, which may be others than run without it.
    #[serde(serialize_with = "write_set", deserialize_with = "read_set")]
    pub functions: FixedBitSet,
    pub variables: Variables,
    /// A hash of all else that the verdict rests on. `None` if it is only a hint.
    pub grounds: Option<String>,
    /// A hash of the series of runs that gave it, and of the variables. Within that, it holds whatever its tests open.
    pub series: String,
    /// It is a survivor that was held to no invariant, for lack of time.
    pub lacks_invariants: bool,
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
    /// Those of earlier runs, with today's functions and lines. One that ran edited code has lost its grounds.
    pub entries: HashMap<MutantKey, LogEntry>,
    /// What took the grounds of them all.
    pub changed: Option<Fact>,
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

impl VerdictLog {
    pub fn open(
        path: PathBuf,
        program: &Program,
        outline: &Outline,
        facts: &Facts,
        doctests: Vec<TestName>,
    ) -> Result<Self> {
        let state = |(id, key): (FunctionId, &String)| {
            let place = (program.source(program.functions[id].file).name.clone(), program.functions[id].line);
            FunctionState { key: key.clone(), hash: outline.functions[id].clone(), place }
        };
        let header = Header {
            facts: facts.clone().into_iter().collect(),
            functions: program.function_keys().iter_enumerated().map(state).collect(),
            doctests: doctests.into_iter().map(|name| (name.clone(), outline.of_test(&name))).collect(),
        };
        let (entries, changed) =
            header.carry_over(&std::fs::read(&path).unwrap_or_default(), facts).unwrap_or_default();
        // A hint for a mutant that is gone would stay for ever.
        let present = program.keys();
        let kept = entries.values().filter(|entry| entry.grounds.is_some() || present.contains(&entry.key));
        let text = [line(&header)].into_iter().chain(kept.map(line)).collect::<Result<String>>()?;
        write_atomically(&path, text.as_bytes())?;
        Ok(Self { file: Mutex::new(std::fs::File::options().append(true).open(&path)?), path, entries, changed })
    }

    pub fn append(&self, entry: &LogEntry) -> Result<()> {
        let line = line(entry)?;
        locked(&self.file).write_all(line.as_bytes()).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Header {
    /// Reads an earlier log, up to any line that is torn.
    fn carry_over(&self, log: &[u8], facts: &Facts) -> Option<(HashMap<MutantKey, LogEntry>, Option<Fact>)> {
        let mut log = log.split(|&byte| byte == b'\n');
        let old: Self = serde_json::from_slice(log.next()?).ok()?;
        let changed = first_difference(&old.facts.into_iter().collect(), facts);
        let by_key = HashMap::<_, _>::from_iter(self.functions.iter_enumerated().map(|(id, it)| (&it.key, id)));
        let unedited =
            |it: &FunctionState| by_key.get(&it.key).copied().filter(|&id| self.functions[id].hash == it.hash);
        let ids = Vec::from_iter(old.functions.iter().map(unedited));
        let places =
            old.functions.iter().zip(&ids).filter_map(|(it, id)| Some((&it.place, &self.functions[(*id)?].place)));
        let places = HashMap::<_, _>::from_iter(places);
        let moved = |(name, hash): &(TestName, String)| {
            self.doctests.iter().find(|now| now.1 == *hash && now.0.in_log() == name.in_log())
        };
        let names = HashMap::<_, _>::from_iter(old.doctests.iter().filter_map(|it| Some((&it.0, &moved(it)?.0))));

        let entries = log.map_while(|line| serde_json::from_slice::<LogEntry>(line).ok());
        let mut entries: HashMap<_, _> = entries.map(|entry| (entry.key.clone(), entry)).collect();
        for LogEntry { verdict, functions, grounds, .. } in entries.values_mut() {
            let now = functions.ones().map(|old| Some((*ids.get(old)?)?.index())).collect::<Option<FixedBitSet>>();
            grounds.take_if(|_| now.is_none() || changed.is_some());
            *functions = now.unwrap_or_default();
            let shown = if let Evidence::ChangedValue(call) = &mut verdict.evidence { Some(call) } else { None };
            for call in verdict.repeatable.iter_mut().chain(shown) {
                if let Some(&place) = places.get(&(call.file.clone(), call.line)) {
                    (call.file, call.line) = place.clone();
                }
            }
            verdict.test = verdict.test.take().map(|test| names.get(&test).map_or(test.clone(), |&now| now.clone()));
        }
        Some((entries, changed))
    }
}
