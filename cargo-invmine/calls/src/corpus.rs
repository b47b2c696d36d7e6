//! The explorer's best sequences, kept for its next run.

use crate::model::{Api, Argument, CallId, Label, Sequence, Step};
use anyhow::Result;
use invmine_model::{Origin, data_hash};
use invmine_source::Project;
use invmine_system::write_atomically;
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, path::PathBuf};

const FORMAT: u32 = 1;

/// Each step names its call by a hash, which holds while the function's signature does.
type Stored = Vec<(String, Vec<Argument>, Label)>;

#[derive(Default, Serialize, Deserialize)]
struct File {
    format: u32,
    /// A hash of all that decided the last search.
    occasion: String,
    /// What that search started from, and what it ended with.
    before: Vec<Stored>,
    after: Vec<Stored>,
}

pub struct Corpus {
    path: PathBuf,
    file: File,
    keys: Vec<String>,
}

impl Corpus {
    /// A search that is repeated starts where it did before, and so gives the same result. With no `occasion` it goes on.
    pub fn open(project: &Project, api: &Api, occasion: Option<String>) -> Self {
        let path = project
            .output_folder
            .join("corpus")
            .join(format!("{}.json", data_hash(&(&api.name, api.origin == Origin::Library))));
        let read = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<File>(&bytes).ok());
        let old = read.filter(|file| file.format == FORMAT).unwrap_or_default();
        let before = if occasion.as_ref() == Some(&old.occasion) { old.before } else { old.after };
        let keys = api
            .calls
            .iter()
            .map(|call| data_hash(&(&call.owner, &call.setup, &call.code, &call.words, format!("{:?}", call.holes))))
            .collect();
        Self {
            path,
            file: File { format: FORMAT, occasion: occasion.unwrap_or_default(), before, after: Vec::new() },
            keys,
        }
    }

    /// Those that can still be made.
    pub fn sequences(&self, api: &Api) -> Vec<Sequence> {
        let ids: HashMap<&String, CallId> = self.keys.iter().zip(api.calls.indices()).collect();
        let step = |(key, arguments, label): &(String, Vec<Argument>, Label)| {
            let call = *ids.get(key).filter(|call| api.calls[**call].holes.len() == arguments.len())?;
            Some(Step { call, arguments: arguments.clone(), label: *label })
        };
        let sequences =
            self.file.before.iter().filter_map(|steps| steps.iter().map(step).collect::<Option<_>>().map(Sequence));
        sequences.filter(|sequence| sequence.is_valid(api)).collect()
    }

    pub fn keep<'a>(mut self, sequences: impl Iterator<Item = &'a Sequence>) -> Result<()> {
        let step = |it: &Step| (self.keys[it.call.index()].clone(), it.arguments.clone(), it.label);
        self.file.after = sequences.map(|sequence| sequence.0.iter().map(step).collect()).collect();
        write_atomically(&self.path, &serde_json::to_vec(&self.file)?)
    }
}
