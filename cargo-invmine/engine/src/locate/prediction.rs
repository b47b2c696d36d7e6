//! What the trained model makes of some failures.

use super::output::{FailurePlaces, PlacedFailure};
use invmine_analysis::locate::bayes::Classifier;
use invmine_analysis::locate::mutants::{Effect, Likeness};
use invmine_model::BlockId;
use invmine_store::{TrainedModel, block_key};
use std::collections::{BTreeMap, HashMap};

#[derive(Default)]
pub struct Prediction {
    /// For each failure, the probability of each block by Naive Bayes.
    pub probabilities: Vec<BTreeMap<BlockId, f64>>,
    /// How the trained mutants' failures compare with these. Every other test is taken to pass.
    pub effects: Vec<Effect<BlockId>>,
}

impl Prediction {
    pub fn new(model: &TrainedModel, places: &FailurePlaces, failures: &[PlacedFailure]) -> Self {
        let mut blocks = HashMap::new();
        for (id, block) in places.program.blocks.iter_enumerated() {
            for key in [Some(block_key(places.program, id)), None] {
                blocks.entry((&places.keys[block.function], key)).or_insert(id);
            }
        }
        let (mut labelled, mut effects) = (Vec::new(), Vec::new());
        for example in &model.mutants {
            // A mutant whose block is gone counts for its function's body.
            let mut keys = [Some(example.block.clone()), None].into_iter();
            let Some(&block) = keys.find_map(|key| blocks.get(&(&example.function, key))) else { continue };
            let mut failing = BTreeMap::new();
            for (trained, digest) in example.failures.iter().map(|&(at, digest)| (&model.failures[at], digest)) {
                labelled.push((block, trained));
                let Some(test) = failures.iter().position(|it| it.features.test == trained.test) else { continue };
                let likeness = match failures[test].features.place == trained.place {
                    true if failures[test].digest == digest => Likeness::Exact,
                    true => Likeness::SamePlace,
                    false => Likeness::Elsewhere,
                };
                failing.insert(test, likeness);
            }
            let broken = (example.failures.len() - failing.len()) as f64;
            effects.extend((!failing.is_empty()).then(|| Effect { block, broken, failing: Vec::from_iter(failing) }));
        }
        let classifier = Classifier::learn(labelled.into_iter());
        Self { probabilities: failures.iter().map(|failure| classifier.predict(&failure.features)).collect(), effects }
    }
}
