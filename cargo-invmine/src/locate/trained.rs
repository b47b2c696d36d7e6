//! The trained model: every failure of every mutant, labelled with the mutant's block.

use super::output::Places;
use crate::mutate::BlockId;
use crate::project::Project;
use crate::report::progress;
use crate::store;
use anyhow::{Context, Result, ensure};
use invmine_analysis::locate::bayes::{Classifier, FRAMES, Failure};
use invmine_analysis::locate::mutants::{Effect, Likeness};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    format: u32,
    /// Each distinct failure, once.
    failures: Vec<Failure>,
    mutants: Vec<Example>,
    #[serde(skip)]
    positions: HashMap<Failure, usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub id: String,
    pub function: String,
    /// What makes a test enter the block.
    pub block: String,
    /// A position among the model's failures, and the digest of the message.
    pub failures: Vec<(usize, u32)>,
}

impl Model {
    pub fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub fn path(project: &Project, given: Option<&Path>) -> PathBuf {
        given.map_or_else(|| project.output_folder().join("model.json"), Path::to_owned)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let model: Self = serde_json::from_slice(&std::fs::read(path)?)?;
            ensure!(model.format == FORMAT, "it has format {}, and this release reads format {FORMAT}", model.format);
            ensure!(
                model.mutants.iter().flat_map(|it| &it.failures).all(|(at, _)| *at < model.failures.len()),
                "it is damaged"
            );
            Ok(model)
        };
        read()
            .with_context(|| format!("cannot read the model {}, which `cargo invmine --train` writes", path.display()))
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        let (path, size) = (Self::path(project, None), self.mutants.iter().map(|example| example.failures.len()).sum());
        store::write_atomically(&path, &serde_json::to_vec(self)?)?;
        progress::status("Trained", &format!("{} on {}", project.relative(&path), progress::count(size, "failure")));
        Ok(())
    }

    /// One model from those of several shards.
    pub fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::new();
        for Self { failures, mutants, .. } in parts {
            for mut example in mutants {
                let own = example
                    .failures
                    .drain(..)
                    .filter_map(|(at, digest)| Some((failures.get(at)?.clone(), digest)))
                    .collect();
                whole.add(example, own);
            }
        }
        whole
    }

    pub fn add(&mut self, mut example: Example, failures: Vec<(Failure, u32)>) {
        for (failure, digest) in failures {
            let position = *self.positions.entry(failure).or_insert_with_key(|failure| {
                self.failures.push(failure.clone());
                self.failures.len() - 1
            });
            example.failures.push((position, digest));
        }
        self.mutants.push(example);
    }

    /// Each mutant whose function is still there, with its block, or else with the function's body.
    fn placed(&self, places: &Places) -> Vec<(BlockId, &Example)> {
        let mut blocks = HashMap::new();
        for (id, block) in places.program.blocks.iter().enumerate() {
            let key = &*places.keys[block.function];
            [Some(&*block.entered_when), None].into_iter().for_each(|name| _ = blocks.entry((key, name)).or_insert(id));
        }
        let block = |it: &Example| {
            blocks.get(&(&*it.function, Some(&*it.block))).or(blocks.get(&(&*it.function, None))).copied()
        };
        self.mutants.iter().filter_map(|example| Some((block(example)?, example))).collect()
    }

    /// For each failure, the probability of each block by Naive Bayes.
    pub fn predict(&self, places: &Places, failures: &[(Failure, u32)]) -> Vec<BTreeMap<BlockId, f64>> {
        let mut classifier = Classifier::default();
        for (block, example) in self.placed(places) {
            example.failures.iter().for_each(|(at, _)| classifier.learn(block, &self.failures[*at]));
        }
        failures.iter().map(|(failure, _)| classifier.predict(failure)).collect()
    }

    /// How the mutants' failures compare with these. Every other test is taken to pass.
    pub fn effects(&self, places: &Places, failures: &[(Failure, u32)]) -> Vec<Effect> {
        let effect = |(block, example): (BlockId, &Example)| {
            let alike = |&(at, digest): &(usize, u32)| {
                let test = failures.iter().position(|(failure, _)| failure.test == self.failures[at].test)?;
                let is_same_place = failures[test].0.place == self.failures[at].place;
                let likeness = if is_same_place { Likeness::SamePlace } else { Likeness::Elsewhere };
                Some((test, if is_same_place && failures[test].1 == digest { Likeness::Exact } else { likeness }))
            };
            let failing: BTreeMap<usize, Likeness> = example.failures.iter().filter_map(alike).collect();
            Effect {
                block,
                broken: (example.failures.len() - failing.len()) as f64,
                failing: failing.into_iter().collect(),
            }
        };
        self.placed(places).into_iter().map(effect).filter(|effect| !effect.failing.is_empty()).collect()
    }

    /// A row for each failure, as in Hulette's section 3.5.1. The last column is the label.
    pub fn write_arff(&self, output: &mut dyn Write) -> Result<()> {
        let quote = |text: &str| {
            let escape = |c: char| {
                if "\\'\"%".contains(c) {
                    format!("\\{c}")
                } else if c.is_control() {
                    " ".into()
                } else {
                    c.to_string()
                }
            };
            format!("'{}'", text.chars().map(escape).collect::<String>())
        };
        let row = |example: &Example, at: usize| -> Vec<Option<String>> {
            let features = self.failures[at].features().map(|value| value.map(quote));
            [Some(quote(&example.id))]
                .into_iter()
                .chain(features)
                .chain([Some(quote(&format!("{}: {}", example.function, example.block)))])
                .collect()
        };
        let rows: Vec<_> =
            self.mutants.iter().flat_map(|example| example.failures.iter().map(|(at, _)| row(example, *at))).collect();
        let frames = (1..=FRAMES).map(|number| format!("frame{number}"));
        writeln!(output, "% Written by invmine, export format {FORMAT}\n@relation failures\n")?;
        for (column, name) in ["mutant", "test", "kind", "place"]
            .map(String::from)
            .into_iter()
            .chain(frames)
            .chain(["block".into()])
            .enumerate()
        {
            let values: BTreeSet<&str> = rows.iter().filter_map(|row| row[column].as_deref()).chain(["'NA'"]).collect();
            writeln!(output, "@attribute {name} {{{}}}", Vec::from_iter(values).join(","))?;
        }
        writeln!(output, "\n@data")?;
        Ok(rows.iter().try_for_each(|row| {
            writeln!(output, "{}", row.iter().map(|it| it.as_deref().unwrap_or("?")).collect::<Vec<_>>().join(","))
        })?)
    }
}
