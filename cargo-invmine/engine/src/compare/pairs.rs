//! Matches the calls of one test on two revisions, and tells how each pair differs.

use super::log::{Call, Callee, Ending};
use super::value::{Contrast, Gap, Value};
use index_vec::IndexVec;
use invmine_model::{FunctionId, NEW, Names, OLD, Program, Uncompared};
use invmine_runtime::describe::Stream;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub const ENDING: &str = "ending";
pub const RESULT: &str = "result";

pub struct Pair {
    pub calls: [usize; 2],
    /// The same in both revisions.
    pub identity: String,
    /// Their hash, if both calls have the same.
    pub equal_inputs: Option<u64>,
    pub in_inputs: Vec<Gap>,
    pub in_effects: Vec<Gap>,
    /// Why not all of its effects could be read.
    pub unseen: Option<Uncompared>,
}

pub struct Pairing<'a> {
    /// The working tree's.
    pub program: &'a Program,
    pub identities: &'a [IndexVec<FunctionId, String>; 2],
    pub reshaped: &'a Names,
    /// The identities of the functions that give another type than they did.
    pub retyped: &'a BTreeSet<String>,
}

pub fn stream_name(stream: Stream) -> &'static str {
    match stream {
        Stream::Output => "standard output",
        Stream::Errors => "standard error",
        Stream::Files => "files",
        Stream::Peers => "sockets and pipes",
        Stream::ExitStatus => "exit status",
    }
}

/// Whether it is about one word of what was printed. One that varies, as the time in a log does, hides no other.
pub fn is_printed_word(gap: &Gap) -> bool {
    [Stream::Output, Stream::Errors].iter().any(|&it| gap.place.starts_with(&format!("{} #", stream_name(it))))
}

fn in_stream(stream: Stream, texts: [&str; 2]) -> Vec<Gap> {
    let [old, new] = texts.map(|text| Vec::from_iter(text.split_inclusive(char::is_whitespace)));
    if old.len() != new.len() {
        return vec![Gap {
            place: stream_name(stream).into(),
            values: [old.len(), new.len()].map(|it| it.to_string()),
        }];
    }
    let gap = |(index, (old, new)): (usize, (&str, &str))| Gap {
        place: format!("{} #{index}", stream_name(stream)),
        values: [old.into(), new.into()],
    };
    old.into_iter().zip(new).enumerate().filter(|(_, (old, new))| old != new).map(gap).collect()
}

fn variable(label: &str) -> &str {
    label.trim_start_matches("&mut ").trim_start_matches('&')
}

impl Pairing<'_> {
    fn identity(&self, side: usize, call: &Call) -> &str {
        match call.callee {
            Callee::Function(id) => self.identities[side].get(id).map_or("", String::as_str),
            Callee::Test => "test",
            Callee::Program => "program",
        }
    }

    /// Calls with the same arguments go together. The rest of a function's go by their order, if there are as many.
    pub fn pairs(&self, runs: [&[Call]; 2]) -> Vec<Pair> {
        let key = |side: usize, at: usize| {
            let call = &runs[side][at];
            (self.identity(side, call), Vec::from_iter(call.inputs.iter().map(|(_, value)| value)))
        };
        let mut waiting = BTreeMap::<_, VecDeque<usize>>::new();
        for at in 0..runs[OLD].len() {
            waiting.entry(key(OLD, at)).or_default().push_back(at);
        }
        let (mut matched, mut left) = (Vec::new(), BTreeMap::<&str, [BTreeSet<usize>; 2]>::new());
        for new in 0..runs[NEW].len() {
            let key = key(NEW, new);
            match waiting.get_mut(&key).and_then(VecDeque::pop_front) {
                Some(old) => matched.push([old, new]),
                None => _ = left.entry(key.0).or_default()[NEW].insert(new),
            }
        }
        for ((identity, _), olds) in waiting {
            left.entry(identity).or_default()[OLD].extend(olds);
        }
        for [olds, news] in left.into_values().filter(|[olds, news]| olds.len() == news.len()) {
            matched.extend(olds.into_iter().zip(news).map(<[usize; 2]>::from));
        }
        matched.sort_by_key(|calls| calls[NEW]);
        matched.into_iter().map(|calls| self.pair(calls, [&runs[OLD][calls[OLD]], &runs[NEW][calls[NEW]]])).collect()
    }

    fn pair(&self, calls: [usize; 2], both @ [old, new]: [&Call; 2]) -> Pair {
        let identity = self.identity(NEW, new).to_owned();
        let mut pair =
            Pair { calls, identity, equal_inputs: None, in_inputs: Vec::new(), in_effects: Vec::new(), unseen: None };
        if old.inputs.len() != new.inputs.len() {
            let values = both.map(|call| call.inputs.len().to_string());
            pair.in_inputs.push(Gap { place: String::new(), values });
        }
        for ((_, was), (label, value)) in old.inputs.iter().zip(&new.inputs) {
            pair.in_inputs.extend(self.contrast(label, [was, value]).gaps);
            // It may be a writer or a callback, through which the call has any effect.
            if !label.starts_with('&') && value.is_unknown() {
                pair.unseen = Some(self.unseen(new, format!("what it does with `{label}`")));
            }
        }
        let values = Vec::from_iter(new.inputs.iter().map(|(_, value)| value));
        pair.equal_inputs =
            pair.in_inputs.is_empty().then(|| BuildHasherDefault::<DefaultHasher>::new().hash_one(values));
        let has_exited = |call: &Call| call.wrote.contains_key(&Stream::ExitStatus);
        if both.iter().any(|call| call.ending == Ending::Unfinished && !has_exited(call)) {
            pair.unseen = Some(Uncompared::NeverEnds);
            return pair;
        } else if old.ending != new.ending {
            let word = |call: &Call| if call.ending == Ending::Panicked { "panics" } else { "returns" }.to_owned();
            pair.in_effects.push(Gap { place: ENDING.into(), values: both.map(word) });
            return pair;
        }
        self.add_outputs(&mut pair, both);
        for stream in Stream::ALL.into_iter().filter(|&it| it != Stream::Errors || new.ending != Ending::Panicked) {
            pair.in_effects
                .extend(in_stream(stream, both.map(|call| call.wrote.get(&stream).map_or("", String::as_str))));
        }
        if both.iter().any(|call| !call.sees_writes) {
            pair.unseen = Some(self.unseen(new, "what it writes".into()));
        }
        pair
    }

    fn unseen(&self, call: &Call, effect: String) -> Uncompared {
        let function = match call.callee {
            Callee::Function(id) => self.program.functions.get(id),
            Callee::Test | Callee::Program => None,
        };
        Uncompared::Unseen { function: function.map(|it| it.title.clone()), effect }
    }

    fn contrast(&self, label: &str, values: [&Value; 2]) -> Contrast {
        Contrast::of(variable(label), values, self.reshaped)
    }

    fn add_outputs(&self, pair: &mut Pair, [old, new]: [&Call; 2]) {
        let by_place = |call: &Call, label: &str| call.inputs.iter().position(|(own, _)| own == label);
        // An argument may have another name now.
        let former =
            |label: &'_ String| by_place(new, label).and_then(|at| old.inputs.get(at)).map(|(own, _)| own.clone());
        for (label, now) in new.outputs.iter().rev() {
            let wanted = former(label).unwrap_or_else(|| label.clone());
            let then = old.outputs.iter().find(|(own, _)| *own == wanted);
            let unseen = Contrast { gaps: Vec::new(), is_partial: true };
            let mut contrast = then.map_or(unseen, |(_, then)| self.contrast(label, [then, now]));
            if label == RESULT && self.retyped.contains(&pair.identity) && !contrast.gaps.is_empty() {
                contrast = Contrast { gaps: Vec::new(), is_partial: true };
            }
            // What was another before the call, and still is, is no effect of it.
            pair.in_effects.extend(contrast.gaps.into_iter().filter(|gap| !pair.in_inputs.contains(gap)));
            if contrast.is_partial && label == RESULT {
                pair.unseen = Some(self.unseen(new, "its result".into()));
            } else if contrast.is_partial && label.starts_with("&mut ") {
                pair.unseen = Some(self.unseen(new, format!("what it does to `{}`", variable(label))));
            }
        }
    }
}
