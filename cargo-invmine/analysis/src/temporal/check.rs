//! Checks a formula on a finite trace, and counts its support as Texada does.
//!
//! After the last event stands an end marker, at which no proposition holds and which follows
//! itself. Only `X` steps onto it. Each part of the formula is judged at every position, from the
//! last to the first, so the time is linear in the trace.

use super::formula::{Binary, Formula, Node, Unary};
use std::ops::Add;

/// Support potential counts the places where a formula could have failed, and support those where
/// it did not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub holds: bool,
    pub support: u64,
    pub potential: u64,
}

impl Verdict {
    pub const VACUOUS: Self = Self { holds: true, support: 0, potential: 0 };
    const MET: Self = Self { holds: true, support: 1, potential: 1 };
    const FAILED: Self = Self { holds: false, support: 0, potential: 1 };

    /// In single precision, as Texada's is.
    pub fn confidence(self) -> f32 {
        if self.support == self.potential { f32::from(self.holds) } else { self.support as f32 / self.potential as f32 }
    }
}

impl Add for Verdict {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (support, potential) =
            (self.support.saturating_add(other.support), self.potential.saturating_add(other.potential));
        Self { holds: self.holds && other.holds, support, potential }
    }
}

/// One operation on the verdicts of earlier ones, which it names by position.
enum Step {
    Truth(bool),
    /// An atom, and the value that it should have.
    Literal(usize, bool),
    Unary(Unary, usize),
    Binary(usize, Binary, usize),
    /// An `|` whose first side is settled before the second starts.
    Guarded(usize, usize),
}

pub struct Checker(Vec<Step>);

impl Checker {
    pub fn new(formula: &Formula) -> Self {
        let mut checker = Self(Vec::new());
        checker.compile(&formula.root.normal(false));
        checker
    }

    /// Gives the node's position, and the first and last event that it looks at.
    fn compile(&mut self, node: &Node) -> (usize, [usize; 2]) {
        const EVER: [usize; 2] = [0, usize::MAX];
        let (step, span) = match node {
            Node::Truth(value) => (Step::Truth(*value), [0, 0]),
            Node::Atom(atom) => (Step::Literal(*atom, true), [0, 0]),
            Node::Unary(operator, inner) => match (operator, &**inner) {
                (Unary::Not, Node::Atom(atom)) => (Step::Literal(*atom, false), [0, 0]),
                _ => {
                    let (inner, span) = self.compile(inner);
                    let span = if *operator == Unary::Next { span.map(|end| end.saturating_add(1)) } else { EVER };
                    (Step::Unary(*operator, inner), span)
                }
            },
            Node::Binary(left, operator, right) => {
                let ((left, a), (right, b)) = (self.compile(left), self.compile(right));
                let step = match operator {
                    Binary::Or if a[1] < b[0] => Step::Guarded(left, right),
                    Binary::Or if b[1] < a[0] => Step::Guarded(right, left),
                    _ => Step::Binary(left, *operator, right),
                };
                let is_timeless = matches!(operator, Binary::And | Binary::Or);
                (step, if is_timeless { [a[0].min(b[0]), a[1].max(b[1])] } else { EVER })
            }
        };
        self.0.push(step);
        (self.0.len() - 1, span)
    }

    /// `truth` gives an atom's value at an event. One that is unknown can neither break the formula
    /// nor support it.
    pub fn check(&self, events: usize, truth: impl Fn(usize, usize) -> Option<bool>) -> Verdict {
        let (mut now, mut later) = (vec![Verdict::VACUOUS; self.0.len()], vec![Verdict::VACUOUS; self.0.len()]);
        for position in (0..=events).rev() {
            std::mem::swap(&mut now, &mut later);
            let is_marker = position == events;
            for (index, step) in self.0.iter().enumerate() {
                let rest = later[index];
                now[index] = match *step {
                    Step::Truth(holds) => Verdict { holds, ..Verdict::VACUOUS },
                    Step::Literal(atom, wanted) => match if is_marker { Some(false) } else { truth(atom, position) } {
                        Some(value) if value == wanted => Verdict::MET,
                        Some(_) => Verdict::FAILED,
                        None => Verdict::VACUOUS,
                    },
                    Step::Guarded(guard, _) if now[guard].holds => Verdict::VACUOUS,
                    Step::Guarded(_, other) => now[other],
                    Step::Binary(f, Binary::And, g) => now[f] + now[g],
                    Step::Binary(f, Binary::Or, g) if now[f].holds && now[g].holds => Verdict::VACUOUS,
                    Step::Binary(f, Binary::Or, g) => {
                        let rank = |side: Verdict| (side.holds, side.confidence(), side.support);
                        if rank(now[g]) > rank(now[f]) { now[g] } else { now[f] }
                    }
                    Step::Unary(Unary::Next, f) => {
                        if is_marker {
                            now[f]
                        } else {
                            later[f]
                        }
                    }
                    Step::Unary(Unary::Always, _) | Step::Binary(_, Binary::WeakUntil | Binary::Release, _)
                        if is_marker =>
                    {
                        Verdict::VACUOUS
                    }
                    _ if is_marker => Verdict::FAILED,
                    Step::Unary(Unary::Always, f) => now[f] + rest,
                    Step::Unary(_, f) => {
                        if now[f].holds {
                            now[f]
                        } else {
                            rest
                        }
                    }
                    Step::Binary(_, Binary::Until, g) if now[g].holds => now[g],
                    Step::Binary(_, Binary::WeakUntil, g) if now[g].holds => Verdict::VACUOUS,
                    Step::Binary(f, Binary::Until | Binary::WeakUntil, _) => now[f] + rest,
                    Step::Binary(f, Binary::Release, g) if now[f].holds => now[g],
                    Step::Binary(f, _, g) => now[g] + if now[f].holds { now[f] } else { rest },
                };
            }
        }
        now[self.0.len() - 1]
    }
}
