//! Object histories: the calls on each object, in order.
//!
//! Objects move, and addresses are reused, so calls are linked by address and state together. Where
//! that leaves a doubt, no link is made, and the histories on both sides are dropped.

use crate::by_function::ByFunction;
use crate::invariant::{Frame, Scalar};
use crate::{fingerprint, is_type_named};
use invmine_runtime::trace::{Invocation, Signature, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Any object may be printed or compared at any time.
const UNREMARKABLE: [&str; 6] = ["fmt", "eq", "ne", "hash", "cmp", "partial_cmp"];

/// One call on an object.
#[derive(Clone)]
pub struct Event {
    /// The method.
    pub function: Arc<Signature>,
    /// The object after the call, and the call's result, if the linker keeps values.
    pub state: Option<Value>,
    /// `None` where it is not a plain value.
    pub result: Option<Scalar>,
    /// Whether no traced function made the call, so that a test probably did.
    pub is_direct: bool,
}

impl Event {
    /// The method's name, without its type.
    pub fn name(&self) -> &str {
        short_name(&self.function)
    }
}

/// A function's name, without its type.
pub fn short_name(function: &Signature) -> &str {
    function.name.rsplit("::").next().unwrap_or_default()
}

/// The life of one object, from its constructor if that was traced.
#[derive(Clone)]
pub struct History {
    /// Empty if the trace does not name it.
    pub test: Arc<str>,
    /// In the order of the calls.
    pub events: Vec<Event>,
}

/// By type.
pub type Histories = BTreeMap<String, Vec<History>>;

struct Node {
    event: Event,
    test: Arc<str>,
    /// 0 if the object is passed or returned by value.
    address: u32,
    /// Fingerprints of the state. A new object has none before, and one that is gone none after.
    before: Option<u64>,
    after: Option<u64>,
    is_last: bool,
    previous: Option<usize>,
    is_continued: bool,
    is_doubtful: bool,
}

#[derive(Default)]
struct OfType {
    nodes: Vec<Node>,
    /// The first node after which calls may be missing.
    thinned_from: Option<usize>,
}

/// Takes in the calls of one run.
pub struct Linker {
    /// How many calls of a function the trace has in full.
    whole_calls: u32,
    keeps_values: bool,
    counts: ByFunction<u32>,
    types: BTreeMap<String, OfType>,
}

/// The object of a type in a result, which may be wrapped in `Ok` or `Some`.
fn made<'a>(result: &'a Value, owner: &str) -> Option<&'a Value> {
    match result {
        Value::Data(shape, _) if is_type_named(owner, &shape.type_name) => Some(result),
        Value::Data(shape, fields) if ["Ok", "Some"].contains(&&*shape.variant) => made(fields.first()?, owner),
        _ => None,
    }
}

impl Linker {
    /// A function's calls are all in the trace up to `whole_calls`, and thinned after that.
    pub fn new(whole_calls: u32, keeps_values: bool) -> Self {
        Self { whole_calls, keeps_values, counts: ByFunction::default(), types: BTreeMap::new() }
    }

    /// Takes the next call of the trace.
    pub fn add(&mut self, call: &Invocation) {
        let (function, frame) = (&call.function, Frame::of(call));
        let named = |name: &str| {
            function.outputs.iter().zip(frame.outputs).find(|(it, _)| it.name == name).map(|(_, value)| value)
        };
        let state = call.inputs.first().filter(|it| matches!(it, Value::Data(..)));
        let receiver = function.inputs.first().filter(|it| it.name == "self").zip(state);
        let result = named("result").and_then(|result| made(result, &function.owner));
        if function.owner.is_empty() || (receiver.is_none() && result.is_none()) {
            return;
        }
        if !self.types.contains_key(&function.owner) {
            self.types.insert(function.owner.clone(), OfType::default());
        }
        let (Some(of_type), count) = (self.types.get_mut(&function.owner), self.counts.entry(function)) else { return };
        *count += 1;
        if of_type.thinned_from.is_none() && *count >= self.whole_calls {
            of_type.thinned_from = Some(of_type.nodes.len());
        }
        // What a type's methods do with each other is not how it is used.
        if call.place.is_inside_own_type || of_type.thinned_from.is_some() {
            return;
        }
        let mut push = |address, before: Option<&Value>, after: Option<&Value>, is_last| {
            let kept = |value: Option<&Value>| value.filter(|_| self.keeps_values).cloned();
            let (state, result) = (kept(after), kept(named("result")).as_ref().and_then(Scalar::of));
            let event = Event { function: function.clone(), state, result, is_direct: call.depth == 0 };
            let (before, after, test) = (before.map(fingerprint), after.map(fingerprint), call.test.clone());
            let (previous, is_continued, is_doubtful) = (None, false, false);
            of_type.nodes.push(Node {
                event,
                test,
                address,
                before,
                after,
                is_last,
                previous,
                is_continued,
                is_doubtful,
            });
        };
        match receiver {
            // A builder's method hands the object on.
            Some((receiver, state)) if !receiver.by_reference => push(0, Some(state), result, result.is_none()),
            Some((receiver, state)) => {
                let after = if receiver.mutable { named("self") } else { Some(state) };
                push(call.place.address, Some(state), after, short_name(function) == "drop");
                // A result that is just the object again, as `&mut Self` is, is nothing new.
                let is_new = |result: &&Value| !receiver.mutable || named("self").is_some_and(|after| after != *result);
                if let Some(copy) = result.filter(is_new) {
                    push(0, None, Some(copy), false);
                }
            }
            None => push(0, None, result, false),
        }
    }

    /// The histories that are free of doubt.
    pub fn finish(self) -> Histories {
        let linked = self.types.into_iter().map(|(name, of_type)| (name, of_type.histories()));
        linked.filter(|(_, histories)| !histories.is_empty()).collect()
    }
}

impl OfType {
    fn link(&mut self, earlier: usize, later: usize) {
        (self.nodes[earlier].is_continued, self.nodes[later].previous) = (true, Some(earlier));
    }

    /// Links each call to the last at its address, or else to the object that has moved there.
    fn link_in_order(&mut self) {
        let mut latest: HashMap<u32, usize> = HashMap::new();
        // By state: objects that were returned and not yet seen, and objects that lie somewhere.
        let (mut returned, mut lying) = (HashMap::<u64, Vec<usize>>::new(), HashMap::<u64, BTreeSet<usize>>::new());
        for index in 0..self.nodes.len() {
            let Node { address, before, after, is_last, .. } = self.nodes[index];
            let resident = latest.remove(&address).filter(|&it| !self.nodes[it].is_continued);
            if let Some(it) = resident
                && let Some(alike) = self.nodes[it].after.and_then(|state| lying.get_mut(&state))
            {
                alike.remove(&it);
            }
            let source = before.and_then(|state| {
                let stays = resident.filter(|&it| self.nodes[it].after == before);
                let known = stays.or_else(|| self.take_returned(returned.get_mut(&state)?));
                known.or_else(|| self.take_moved(lying.get_mut(&state)?, resident.is_some())).or(resident)
            });
            if let Some(source) = source {
                self.link(source, index);
            }
            match after.filter(|_| !is_last) {
                Some(state) if address == 0 => returned.entry(state).or_default().push(index),
                Some(state) => _ = lying.entry(state).or_default().insert(index),
                None => {}
            }
            latest.extend((address != 0 && !is_last).then_some((address, index)));
        }
    }

    /// Objects in one state from one constructor are interchangeable, so the latest will do.
    fn take_returned(&mut self, waiting: &mut Vec<usize>) -> Option<usize> {
        let last = waiting.pop()?;
        let maker = |node: usize| &self.nodes[node].event.function;
        if let Some(&rival) = waiting.last().filter(|&&it| maker(it) != maker(last)) {
            (self.nodes[rival].is_doubtful, self.nodes[last].is_doubtful) = (true, true);
        }
        Some(last)
    }

    /// Of several in one state, it is not known which has moved.
    fn take_moved(&mut self, lying: &mut BTreeSet<usize>, has_other_source: bool) -> Option<usize> {
        if lying.len() > 1 && !has_other_source {
            let last = lying.pop_last();
            for it in std::mem::take(lying).into_iter().chain(last) {
                self.nodes[it].is_doubtful = true;
            }
            return last;
        }
        (lying.len() == 1).then(|| lying.pop_last()).flatten()
    }

    /// A new object that was never seen again, while one in the same state lived on at an old
    /// address, is taken to have replaced that one there.
    fn link_replacements(&mut self) {
        let mut unseen: HashMap<u64, usize> = HashMap::new();
        for index in 0..self.nodes.len() {
            let Node { address, before, after, previous, is_continued, .. } = self.nodes[index];
            let old = previous.filter(|&it| address != 0 && self.nodes[it].address == address);
            let new = before.and_then(|state| Some((state, *unseen.get(&state)?)));
            if let Some((old, (state, new))) = old.zip(new).filter(|(old, (_, new))| old < new) {
                self.nodes[old].is_continued = false;
                self.link(new, index);
                unseen.remove(&state);
            }
            unseen.extend(after.filter(|_| address == 0 && !is_continued).map(|state| (state, index)));
        }
    }

    fn histories(mut self) -> Vec<History> {
        self.link_in_order();
        self.link_replacements();
        let has_constructor = self.nodes.iter().any(|node| node.before.is_none());
        let last_at: HashMap<u32, usize> =
            self.nodes.iter().enumerate().map(|(index, node)| (node.address, index)).collect();
        let history = |last: usize| {
            let mut nodes: Vec<&Node> =
                std::iter::successors(Some(&self.nodes[last]), |node| Some(&self.nodes[node.previous?])).collect();
            nodes.reverse();
            // Once calls go missing, only an object that was consumed or replaced is known to be over.
            let node = &self.nodes[last];
            let is_over =
                self.thinned_from.is_none() || node.is_last || (node.address != 0 && last_at[&node.address] != last);
            let is_whole = is_over
                && (nodes[0].before.is_none() || !has_constructor)
                && nodes.iter().all(|node| !node.is_doubtful);
            let events: Vec<Event> =
                nodes.iter().map(|node| &node.event).filter(|it| !UNREMARKABLE.contains(&it.name())).cloned().collect();
            (is_whole && !events.is_empty()).then(|| History { test: nodes[0].test.clone(), events })
        };
        (0..self.nodes.len()).filter(|&index| !self.nodes[index].is_continued).filter_map(history).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{call, data, int};

    /// Each step is a method, the object's address, and its state before and after.
    fn linked(whole_calls: u32, steps: &[(&str, u32, i64, i64)]) -> Vec<String> {
        let (mut linker, state) = (Linker::new(whole_calls, false), |n| data("T", "", &[("n", int(n))]));
        for &(name, address, before, after) in steps {
            let mut call = match name {
                "new" | "load" => call(&format!("T::{name}"), &[], &[("result", state(after))]),
                "close" => call("T::close", &[("self", state(before))], &[]),
                _ => call(&format!("T::{name}"), &[("&mut self", state(before))], &[("&mut self", state(after))]),
            };
            call.place.address = address;
            linker.add(&call);
        }
        let histories = linker.finish().into_values().flatten();
        histories.map(|history| history.events.iter().map(Event::name).collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn objects_are_followed_through_moves_and_told_apart_by_address() {
        let steps =
            [("new", 0, 0, 0), ("new", 0, 0, 0), ("a", 1, 0, 1), ("b", 2, 0, 5), ("c", 3, 1, 2), ("close", 0, 5, 0)];
        assert_eq!(linked(99, &steps), ["new a c", "new b close"]);
    }

    #[test]
    fn a_reused_address_starts_a_new_history_even_in_the_same_state() {
        assert_eq!(
            linked(99, &[("new", 0, 0, 0), ("a", 1, 0, 0), ("new", 0, 0, 0), ("b", 1, 0, 0)]),
            ["new a", "new b"]
        );
        let both_live = [("new", 0, 0, 0), ("a", 1, 0, 0), ("new", 0, 0, 0), ("b", 1, 0, 0), ("c", 2, 0, 0)];
        assert_eq!(linked(99, &both_live), ["new a b", "new c"]);
    }

    #[test]
    fn a_doubtful_link_or_a_thinned_trace_gives_no_history() {
        let const_copies = [("new", 0, 0, 0), ("a", 1, 0, 7), ("new", 0, 0, 0), ("b", 2, 0, 7), ("close", 0, 7, 0)];
        assert_eq!(linked(99, &const_copies), [""; 0]);
        assert_eq!(linked(99, &[("new", 0, 0, 0), ("load", 0, 0, 0), ("a", 1, 0, 1)]), [""; 0]);
        assert_eq!(
            linked(3, &[("new", 0, 0, 0), ("a", 1, 0, 1), ("new", 0, 0, 0), ("a", 1, 0, 1), ("a", 1, 1, 2)]),
            ["new a"]
        );
    }
}
