//! The invariants of a whole program: mining them, and checking calls against them.

use super::claim::Claim;
use super::guarantee::is_passed_in;
use super::mine::{self, Found, Mined, objects};
use super::parse::Scope;
use super::sampler::Sampler;
use super::simplify::restates;
use super::term::{Frame, Term};
use crate::history::{Histories, History};
use crate::is_type_named;
use crate::temporal::{Formula, general};
use crate::{by_function::ByFunction, cluster::Clusters};
use index_vec::IndexVec;
use invmine_runtime::trace::{Invocation, Signature};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::{collections::HashMap, sync::Arc};

/// Where an invariant holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Point {
    /// When the function is called.
    Entry(Arc<Signature>),
    /// When it returns.
    Exit(Arc<Signature>),
    /// Before and after each public method of the type.
    Type(String),
}

impl Point {
    /// `entry`, `exit` or `type`.
    pub fn place(&self) -> &'static str {
        match self {
            Self::Entry(_) => "entry",
            Self::Exit(_) => "exit",
            Self::Type(_) => "type",
        }
    }

    /// Reads the text of a claim about this point.
    pub fn parse(&self, text: &str) -> Option<Claim> {
        let object = ["self".into()];
        let (inputs, outputs) = match self {
            Self::Entry(function) | Self::Exit(function) => (&function.inputs[..], &function.outputs[..]),
            Self::Type(_) => (&object[..], &[][..]),
        };
        let rule = || {
            text.parse().ok().filter(|rule: &Formula| {
                matches!(self, Self::Type(_)) && rule.atoms.iter().all(|atom| atom.is_constant)
            })
        };
        Scope { inputs, outputs, at_exit: matches!(self, Self::Exit(_)) }
            .parse(text)
            .or_else(|| Some(Claim::Order(rule()?.into())))
    }

    /// Of the function or the type.
    pub fn name(&self) -> &str {
        match self {
            Self::Entry(function) | Self::Exit(function) => &function.name,
            Self::Type(name) => name,
        }
    }
}

/// A claim, with where it holds and how well it is supported.
#[derive(Clone, Debug)]
pub struct Invariant {
    /// Where it holds.
    pub point: Point,
    /// What holds.
    pub claim: Claim,
    /// Whether the code seems to see to it, rather than the tests' choice of inputs.
    pub guaranteed: bool,
    /// The calls that it was confirmed on.
    pub support: u64,
    /// Whether a correct run broke it after all.
    pub refuted: bool,
}

impl Invariant {
    /// As reports and the lock print it.
    pub fn text(&self) -> String {
        self.claim.text(matches!(self.point, Point::Exit(_)))
    }

    /// Its formula, if it is a rule on the order of calls.
    pub fn rule(&self) -> Option<&Formula> {
        if let Claim::Order(rule) = &self.claim { Some(rule) } else { None }
    }

    /// The value that it says the call leaves alone, if that is all that it says.
    pub fn unchanged(&self) -> Option<&Term> {
        self.claim.is_unchanged().then(|| self.claim.terms()[0])
    }

    /// The most telling is the least.
    pub fn rank(&self) -> impl Ord + use<> {
        (!self.guaranteed, self.guaranteed.then(|| Reverse(self.claim.interest())))
    }

    /// What no traced call showed.
    pub fn negation(&self) -> String {
        self.claim.negation(matches!(self.point, Point::Exit(_)))
    }
}

index_vec::define_index_type! {
    /// One of [`Model::invariants`].
    pub struct InvariantId = u32;
}

#[derive(Default)]
struct Checks {
    own: Vec<InvariantId>,
    of_type: Vec<InvariantId>,
    clusters: Clusters,
}

/// Every invariant of a program.
#[derive(Default)]
pub struct Model {
    /// As they were mined, each point's are together, the most telling first.
    pub invariants: IndexVec<InvariantId, Invariant>,
    checks: ByFunction<Checks>,
}

impl Model {
    /// Guesses from a sample. Pass every call to [`confirm`](Self::confirm) afterwards.
    pub fn mine(sampler: &Sampler, seed: u64) -> Self {
        let functions = sampler.functions.sorted();
        let is_partly_run = |function: &Signature| sampler.partly_run.contains(&(function.file.clone(), function.line));
        let mine = |&function: &mine::Function| mine::of_function(function, is_partly_run(function.0), seed);
        let mined: Vec<Mined> = functions.par_iter().with_max_len(1).map(mine).collect();
        let types = mine::methods_by_type(&functions).into_par_iter();
        let types: Vec<_> = types.map(|(name, methods)| (name, mine::of_type(&methods), methods)).collect();

        let mut model = Self::default();
        for (name, mut claims, methods) in types {
            let own = functions.iter().zip(&mined).filter(|((function, _), _)| function.owner == name);
            for (claim, guaranteed) in &mut claims {
                *guaranteed &=
                    !own.clone().flat_map(|(_, mined)| &mined.exit).any(|(exit, _)| is_passed_in(claim, exit));
            }
            let ids = model.add(&Point::Type(name.to_owned()), claims);
            for (method, _) in methods.iter() {
                model.checks.entry(method).of_type.clone_from(&ids);
            }
        }
        let of_types = model.invariants.next_idx();
        for ((function, _), Mined { entry, exit, clusters }) in functions.into_iter().zip(mined) {
            model.checks.entry(function).clusters = clusters;
            for (point, mut claims) in [(Point::Exit(function.clone()), exit), (Point::Entry(function.clone()), entry)]
            {
                claims.retain(|(claim, _)| {
                    !model.invariants[..of_types].iter().any(|general| restates(claim, &general.claim))
                });
                let ids = model.add(&point, claims);
                model.checks.entry(function).own.extend(ids);
            }
        }
        model
    }

    /// Adds the guaranteed invariants of a model that was mined from more varied calls, and takes its clusters.
    /// Every id stays as it is.
    pub fn absorb(&mut self, other: Self) {
        let key = |it: &Invariant| (it.point.place(), it.point.name().to_owned(), it.text());
        let mut known = HashMap::<_, Vec<InvariantId>>::new();
        self.invariants.iter_enumerated().for_each(|(id, it)| known.entry(key(it)).or_default().push(id));
        let mut ids = IndexVec::<InvariantId, Option<InvariantId>>::new();
        for invariant in other.invariants {
            let own = known
                .get(&key(&invariant))
                .into_iter()
                .flatten()
                .find(|id| self.invariants[**id].point == invariant.point);
            let id = invariant.guaranteed.then(|| own.copied().unwrap_or_else(|| self.invariants.push(invariant)));
            id.inspect(|&id| self.invariants[id].guaranteed = true);
            ids.push(id);
        }
        for (function, theirs) in other.checks.sorted() {
            let Checks { own, of_type, clusters } = self.checks.entry(function);
            for (list, added) in [(own, &theirs.own), (of_type, &theirs.of_type)] {
                let new = Vec::from_iter(added.iter().filter_map(|id| ids[*id]).filter(|id| !list.contains(id)));
                list.extend(new);
            }
            if (theirs.clusters.count, theirs.clusters.rows) > (clusters.count, clusters.rows) {
                clusters.clone_from(&theirs.clusters);
            }
        }
    }

    /// Adds the general rules on the order of each type's calls.
    pub fn mine_order(&mut self, histories: &Histories) {
        for (name, histories) in histories {
            let rules = general::rules(histories).into_iter().map(|rule| (Claim::Order(rule.into()), true));
            self.add(&Point::Type(name.clone()), rules.collect());
        }
    }

    /// Reports, for each rule on call order and each history that it speaks of, whether it holds.
    pub fn check_order<'a>(&self, histories: &'a Histories, mut report: impl FnMut(InvariantId, bool, &'a History)) {
        for (id, invariant) in self.invariants.iter_enumerated().filter(|(_, invariant)| !invariant.refuted) {
            let Some(holds_on) = invariant.rule().map(Formula::holds_on) else { continue };
            let of_type = histories.iter().filter(|(key, _)| is_type_named(key, invariant.point.name()));
            for history in of_type.flat_map(|(_, histories)| histories) {
                if let Some(holds) = holds_on(history) {
                    report(id, holds, history);
                }
            }
        }
    }

    /// As [`confirm`](Self::confirm), for the histories of a correct run.
    pub fn confirm_order(&self, histories: &Histories, tally: &mut Tally) {
        tally.0.resize(self.invariants.len(), (0, false));
        self.check_order(histories, |id, holds, _| tally.count(id, holds));
    }

    /// A model of stored invariants, for calls of these functions.
    pub fn of(invariants: IndexVec<InvariantId, Invariant>, functions: &[Arc<Signature>]) -> Self {
        let mut checks = ByFunction::<Checks>::default();
        for (id, invariant) in invariants.iter_enumerated() {
            match &invariant.point {
                Point::Entry(function) | Point::Exit(function) => checks.entry(function).own.push(id),
                Point::Type(name) => {
                    let methods = functions.iter().filter(|function| is_type_named(&function.owner, name));
                    let has_public = methods.clone().any(|method| method.public);
                    for method in methods.filter(|method| method.public || !has_public) {
                        checks.entry(method).of_type.push(id);
                    }
                }
            }
        }
        Self { invariants, checks }
    }

    /// How a function's calls were split when it was mined.
    pub fn clusters(&self, function: &Signature) -> Clusters {
        self.checks.get(function).map(|checks| checks.clusters.clone()).unwrap_or_default()
    }

    fn add(&mut self, point: &Point, mut claims: Found) -> Vec<InvariantId> {
        // The simplest untried input is the easiest to add.
        let simplicity = |claim: &Claim| -(claim.terms().len() as i32) - i32::from(matches!(claim, Claim::Has(..)));
        claims.sort_by_key(|(claim, guaranteed)| {
            Reverse((*guaranteed, if *guaranteed { 0 } else { simplicity(claim) }, claim.interest()))
        });
        let new =
            |(claim, guaranteed)| Invariant { guaranteed, point: point.clone(), claim, support: 0, refuted: false };
        claims.into_iter().map(|found| self.invariants.push(new(found))).collect()
    }

    /// Reports, for each invariant that applies to the call, whether it holds and on what.
    pub fn check<'a>(&self, call: &'a Invocation, mut report: impl FnMut(InvariantId, bool, Frame<'a>)) {
        let Some(checks) = self.checks.get(&call.function) else { return };
        let of_type =
            objects(call).flat_map(|object| checks.of_type.iter().map(move |&id| (id, Frame::of_object(object))));
        for (id, frame) in checks.own.iter().map(|&id| (id, Frame::of(call))).chain(of_type) {
            let invariant = &self.invariants[id];
            if let Some(holds) = invariant.claim.holds(frame).filter(|_| !invariant.refuted) {
                report(id, holds, frame);
            }
        }
    }

    /// Counts a correct call for or against each invariant.
    pub fn confirm(&self, call: &Invocation, tally: &mut Tally) {
        tally.0.resize(self.invariants.len(), (0, false));
        self.check(call, |id, holds, _| tally.count(id, holds));
    }

    /// As [`settle`](Self::settle), for the invariants from this one on.
    pub fn settle_from(&mut self, first: InvariantId, tally: &Tally) {
        for (invariant, &(support, refuted)) in self.invariants.iter_mut().zip(&tally.0).skip(first.index()) {
            (invariant.support, invariant.refuted) = (invariant.support + support, invariant.refuted || refuted);
        }
    }

    /// Drops what the tally refutes. It adds to the support only if `counts`.
    pub fn settle(&mut self, tally: &Tally, counts: bool) {
        for (invariant, &(support, refuted)) in self.invariants.iter_mut().zip(&tally.0) {
            invariant.support += if counts { support } else { 0 };
            invariant.refuted |= refuted;
        }
    }
}

/// For each invariant: the calls that it held on, and whether any broke it.
#[derive(Default)]
pub struct Tally(IndexVec<InvariantId, (u64, bool)>);

impl Tally {
    /// Adds the counts of other calls.
    pub fn absorb(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), (0, false));
        for (own, &(support, refuted)) in self.0.iter_mut().zip(&other.0) {
            *own = (own.0 + support, own.1 || refuted);
        }
    }

    fn count(&mut self, id: InvariantId, holds: bool) {
        self.0[id] = (self.0[id].0 + u64::from(holds), self.0[id].1 || !holds);
    }
}
