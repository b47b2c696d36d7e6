//! The rules on call order that are general enough to judge a run by.
//!
//! They speak only of calls that make, change or consume an object. A refactoring adds and removes
//! calls of getters freely.

use super::builtin::Pattern;
use super::check::Checker;
use super::formula::{Atom, Binary, Formula, Node, Unary};
use super::log::{Log, Sort, Trace};
use super::mine::Thresholds;
use crate::history::{Event, History};
use crate::protocol::Chain;

/// A rule needs the support of so many objects.
const OBJECTS: usize = 7;
/// What follows a method is known once it has been seen this often, with no sequel seen just once.
const CALLS: u64 = 20;
const MAX_METHODS: usize = 24;

fn is_getter(event: &Event) -> bool {
    event.function.inputs.first().is_some_and(|it| it.name == "self" && it.by_reference && !it.mutable)
}

/// The rules on call order that these histories are enough to trust.
pub fn rules(histories: &[History]) -> Vec<Formula> {
    let (mut log, mut chain) = (Log::default(), Chain::default());
    for history in histories {
        let names: Vec<&str> = history.events.iter().filter(|event| !is_getter(event)).map(Event::name).collect();
        chain.learn(&names);
        let mut trace = Trace::default();
        for name in names {
            trace.mark(log.find(name).unwrap_or_else(|| log.add(name.into(), Sort::Call)), Some(true));
            trace.events += 1;
        }
        log.traces.extend((trace.events > 0).then_some(trace));
    }
    if log.traces.len() < OBJECTS || chain.methods.len() > MAX_METHODS {
        return Vec::new();
    }
    let found = log.builtin(Thresholds { support: 1, confidence: 1.0 }, false).unwrap_or_default();
    let occurs = |proposition: usize| log.traces.iter().filter(|trace| trace.marks.contains_key(&proposition)).count();
    let general =
        found.into_iter().filter(|(pattern, rule)| *pattern != Pattern::Always && occurs(rule.binding[0]) >= OBJECTS);
    let atom = |&proposition: &usize| Atom { name: log.propositions[proposition].name.clone(), is_constant: true };
    let bound =
        general.map(|(pattern, rule)| Formula { atoms: rule.binding.iter().map(atom).collect(), ..pattern.formula() });
    let shortcuts: Vec<History> = histories.iter().filter_map(shortcut).collect();
    let bound = bound.filter(|rule| !shortcuts.iter().map(rule.holds_on()).any(|holds| holds == Some(false)));
    let mut rules: Vec<Formula> =
        bound.chain(chain.methods.keys().filter_map(|method| sequels(&chain, method))).collect();
    // The first that a run breaks is the one that is shown.
    rules.sort_by_cached_key(|rule| rule.text().len());
    rules
}

/// For an object that only a test called: its history with every loop left out. A randomised test
/// that goes round a loop in most runs may skip it in the next.
fn shortcut(history: &History) -> Option<History> {
    if !history.events.iter().all(|event| event.is_direct) {
        return None;
    }
    let mut events: Vec<Event> = Vec::new();
    for event in history.events.iter().filter(|event| !is_getter(event)) {
        match events.iter().position(|earlier| earlier.name() == event.name()) {
            Some(start) => events.truncate(start + 1),
            None => events.push(event.clone()),
        }
    }
    Some(History { test: history.test.clone(), events })
}

/// The protocol's transitions from one method, as a formula that other calls do not disturb.
fn sequels(chain: &Chain, method: &str) -> Option<Formula> {
    let counts = &chain.methods[method];
    let is_known = counts.calls >= CALLS && counts.next.values().chain([&counts.last]).all(|&count| count != 1);
    let others =
        chain.methods.iter().filter(|(name, other)| !counts.next.contains_key(*name) && other.first < other.calls);
    let barred: Vec<String> = others.map(|(name, _)| format!("!\"{name}\"")).collect();
    let allowed: Vec<String> = counts.next.keys().map(|name| format!("\"{name}\"")).collect();
    let until = if counts.last == 0 { "U" } else { "W" };
    let text = format!("G(\"{method}\" -> X(({}) {until} ({})))", barred.join(" & "), allowed.join(" | "));
    (is_known && !barred.is_empty() && !allowed.is_empty()).then(|| text.parse().ok()).flatten()
}

impl Formula {
    /// If it is one of the built-in templates, or says what may follow a method.
    pub fn words(&self) -> Option<String> {
        let pattern = Pattern::ALL.into_iter().find(|pattern| pattern.formula().root == self.root);
        let names = Vec::from_iter(self.atoms.iter().map(|atom| atom.name.clone()));
        pattern.map(|pattern| pattern.words(&names)).or_else(|| self.sequels_in_words())
    }

    /// By the methods that may come next, or by those that may not, whichever are fewer.
    fn sequels_in_words(&self) -> Option<String> {
        let Node::Unary(Unary::Always, rule) = &self.root else { return None };
        let Node::Binary(method, Binary::Implies, next) = &**rule else { return None };
        let (Node::Atom(method), Node::Unary(Unary::Next, next)) = (&**method, &**next) else { return None };
        let Node::Binary(barred, until @ (Binary::Until | Binary::WeakUntil), allowed) = &**next else { return None };
        let (method, barred, allowed) =
            (&self.atoms[*method].name, self.listed(barred, true)?, self.listed(allowed, false)?);
        Some(match (barred.len() < allowed.len(), *until == Binary::WeakUntil) {
            (true, true) => format!("`{method}` is never followed at once by {}", barred.join(" or ")),
            (true, false) => format!("`{method}` never comes last, nor right before {}", barred.join(" or ")),
            (false, true) => format!("only {} comes right after `{method}`", allowed.join(" or ")),
            (false, false) => format!("`{method}` is always followed at once by {}", allowed.join(" or ")),
        })
    }

    /// The names in `a | b`, or in `!a & !b`.
    fn listed(&self, node: &Node, is_negated: bool) -> Option<Vec<String>> {
        match (node, is_negated) {
            (Node::Atom(atom), false) => Some(vec![format!("`{}`", self.atoms[*atom].name)]),
            (Node::Unary(Unary::Not, inner), true) => self.listed(inner, false),
            (Node::Binary(left, Binary::Or, right), false) | (Node::Binary(left, Binary::And, right), true) => {
                Some([self.listed(left, is_negated)?, self.listed(right, is_negated)?].concat())
            }
            _ => None,
        }
    }

    /// For a formula whose atoms are methods: whether a history keeps it. `None` if that says nothing.
    pub fn holds_on(&self) -> impl Fn(&History) -> Option<bool> {
        let checker = Checker::new(self);
        move |history| {
            let verdict = checker
                .check(history.events.len(), |atom, event| Some(history.events[event].name() == self.atoms[atom].name));
            (verdict.potential > 0).then_some(verdict.holds)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::history;

    fn breaks(rules: &[Formula], methods: &str) -> bool {
        rules.iter().any(|rule| rule.holds_on()(&history(methods)) == Some(false))
    }

    #[test]
    fn rules_need_enough_objects_and_say_nothing_of_getters() {
        let seen = vec![history("open write len write flush close"); OBJECTS];
        assert!(rules(&seen[1..]).is_empty());
        let found = rules(&seen);
        assert!(!breaks(&found, "open len write flush close"));
        assert!(breaks(&found, "open write close") && breaks(&found, "open write flush"));
        let words: Vec<String> = found.iter().filter_map(Formula::words).collect();
        assert!(words.contains(&"`write` is always followed by `flush`".into()), "{words:#?}");
    }

    #[test]
    fn a_call_that_a_test_makes_only_inside_a_loop_is_not_required() {
        let rules = |is_direct| {
            let mut seen = history("new push pop push push pop push clear");
            seen.events.iter_mut().for_each(|event| event.is_direct = is_direct);
            rules(&vec![seen; OBJECTS])
        };
        assert!(breaks(&rules(false), "new push clear"));
        assert!(!breaks(&rules(true), "new push clear") && breaks(&rules(true), "new push pop push"));
    }

    #[test]
    fn the_sequels_of_a_method_are_a_rule_once_none_is_rare() {
        let rule = |histories: &[(&str, usize)]| {
            let mut chain = Chain::default();
            for (methods, count) in histories {
                (0..*count).for_each(|_| chain.learn(&Vec::from_iter(methods.split(' '))));
            }
            Vec::from_iter(sequels(&chain, "seek"))
        };
        let usual = ("open seek read close", 20);
        assert!(breaks(&rule(&[usual]), "open seek close") && breaks(&rule(&[usual]), "open seek"));
        assert!(!breaks(&rule(&[usual]), "open seek len read close"));
        let may_end = rule(&[usual, ("open seek", 2)]);
        assert_eq!(rule(&[usual])[0].words().unwrap(), "`seek` is always followed at once by `read`");
        assert_eq!(may_end[0].words().unwrap(), "only `read` comes right after `seek`");
        let mostly_free = rule(&[usual, ("open seek seek close", 2), ("open write", 2)]);
        assert_eq!(mostly_free[0].words().unwrap(), "`seek` never comes last, nor right before `write`");
        assert!(breaks(&may_end, "open seek close") && !breaks(&may_end, "open seek"));
        assert!(rule(&[(usual.0, 19)]).is_empty() && rule(&[usual, ("open seek write", 1)]).is_empty());
    }
}
