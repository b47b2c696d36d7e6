//! Tells the gaps that a change makes from those that chance does, by whether the very same come in every pair of runs.

use super::pairs::{self, Pair};
use super::value::Gap;
use invmine_model::Uncompared;
use std::collections::{BTreeMap, BTreeSet};

pub enum Likeness<'a> {
    Same,
    Differs(&'a Gap),
    Unknown(Uncompared),
}

/// A function, the hash of its arguments if they were equal, whether the place is in those, and the place.
type Key = (String, Option<u64>, bool, String);

/// Among many random calls some one gap comes in every run. So all the gaps at a place must come again, and no others.
pub struct Lasting {
    gaps: BTreeMap<Key, Vec<[String; 2]>>,
    /// The functions and arguments for which some call gave another result. Equal results of theirs may be luck.
    sensitive: BTreeSet<(String, Option<u64>)>,
}

fn key(pair: &Pair, is_input: bool, gap: &Gap) -> Key {
    (pair.identity.clone(), pair.equal_inputs, is_input, gap.place.clone())
}

impl Lasting {
    pub fn new(pairs: &[Pair]) -> Self {
        let (mut gaps, mut sensitive) = (BTreeMap::<Key, Vec<_>>::new(), BTreeSet::new());
        for pair in pairs {
            for (is_input, own) in [(true, &pair.in_inputs), (false, &pair.in_effects)] {
                own.iter().for_each(|gap| gaps.entry(key(pair, is_input, gap)).or_default().push(gap.values.clone()));
            }
            let has_effect = pair.in_effects.iter().any(|gap| !pairs::is_printed_word(gap));
            sensitive.extend(has_effect.then(|| (pair.identity.clone(), pair.equal_inputs)));
        }
        gaps.values_mut().for_each(|values| values.sort());
        Self { gaps, sensitive }
    }

    pub fn is_empty(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Keeps what another pair of runs shows too.
    pub fn confirm(&mut self, pairs: &[Pair]) {
        let again = Self::new(pairs);
        self.gaps.retain(|key, values| again.gaps.get(key) == Some(values));
        self.sensitive.extend(again.sensitive);
    }

    /// The pair is of the first runs.
    pub fn likeness<'a>(&self, pair: &'a Pair) -> Likeness<'a> {
        let lasts = |is_input: bool, gap: &Gap| self.gaps.contains_key(&key(pair, is_input, gap));
        let is_sensitive = self.sensitive.contains(&(pair.identity.clone(), pair.equal_inputs));
        if pair.in_inputs.iter().any(|gap| lasts(true, gap)) {
            Likeness::Unknown(Uncompared::OtherArguments)
        } else if let Some(gap) = pair.in_effects.iter().find(|gap| lasts(false, gap)) {
            Likeness::Differs(gap)
        } else if is_sensitive && !pair.in_inputs.is_empty() {
            Likeness::Unknown(Uncompared::OtherArguments)
        } else if let Some(gap) = pair.in_effects.iter().find(|gap| !pairs::is_printed_word(gap)) {
            // The rest of the place may hold a key of the user's.
            let name = gap.place.split(['.', '[', '#']).next().unwrap_or_default();
            Likeness::Unknown(Uncompared::Varies(name.trim().into()))
        } else if is_sensitive {
            Likeness::Unknown(Uncompared::Varies(pairs::RESULT.into()))
        } else {
            pair.unseen.clone().map_or(Likeness::Same, Likeness::Unknown)
        }
    }
}
