//! The hierarchy of program points, and what is printed for each.
//!
//! ```text
//! EXITnn → EXIT → OBJECT → CLASS        EXIT's orig(…) → ENTER → OBJECT → CLASS
//! ```

use super::notation::Notation;
use super::trace::{Point, Trace, Variable};
use super::view::View;
use crate::invariant::infer::Inferred;
use crate::invariant::{Claim, Relation, Scalar, Term, Values};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// One program point's invariants, without those that a parent states.
pub struct Listing {
    /// The program point's name.
    pub point: String,
    /// How many samples it has.
    pub samples: usize,
    /// Its invariants.
    pub lines: Vec<Line>,
}

/// One invariant.
pub struct Line {
    /// In Daikon's notation.
    pub text: String,
    /// How much it tells a reader.
    pub interest: i32,
}

struct Node<'a> {
    view: View<'a>,
    /// Each with the state, exit or entry, whose variables the parent has. `None` for both.
    parents: Vec<(usize, Option<bool>)>,
    /// Pairs of nodes that share this one's samples out between them.
    splits: Vec<[usize; 2]>,
}

struct Hierarchy<'a> {
    trace: &'a Trace,
    nodes: Vec<Node<'a>>,
    /// The nodes of `OBJECT` and `CLASS` points.
    types: BTreeMap<&'a str, usize>,
}

impl Trace {
    /// The invariants of each program point.
    pub fn mine(&self) -> Vec<Listing> {
        let nodes = Hierarchy::of(self).nodes;
        let mined: Vec<Inferred> = nodes.par_iter().with_max_len(1).map(|node| node.view.mine()).collect();
        let printer = Printer { nodes: &nodes, mined: &mined };
        let sampled = (0..nodes.len()).into_par_iter().filter(|&id| nodes[id].view.len() > 0);
        let mut listings: Vec<Listing> = sampled.map(|id| printer.listing(id)).collect();
        // A class comes before its methods, and numbered exits before the combined one.
        listings.sort_by_cached_key(|listing| {
            let (name, condition) = listing.point.split_once(";condition").unwrap_or((&listing.point, ""));
            (name.replace(":::", " ") + "~", condition.contains("not("), !condition.is_empty())
        });
        listings
    }
}

fn plain(point: &Point) -> Vec<(&Variable, bool)> {
    point.variables.iter().map(|variable| (variable, false)).collect()
}

impl<'a> Hierarchy<'a> {
    fn of(trace: &'a Trace) -> Self {
        let mut all = Self { trace, nodes: Vec::new(), types: BTreeMap::new() };
        let mut functions: BTreeMap<usize, Vec<&Point>> = BTreeMap::new();
        for point in &trace.points {
            let (_, place) = point.split_name();
            if let Some(entry) = point.entry {
                functions.entry(entry).or_default().push(point);
            } else if place != "ENTER" && !place.starts_with("EXIT") {
                let id = all.push(View::new(trace, point.name.clone(), plain(point)), Vec::new());
                all.types.insert(&point.name, id);
            }
        }
        for point in &trace.points {
            if let Some(&id) = all.types.get(&*point.name) {
                all.nodes[id].view.add(point, |ours, _, theirs, _| ours.name == theirs.name);
                all.nodes[id].parents =
                    all.adopt(point, &[point], true).map(|parent| (parent, Some(false))).into_iter().collect();
            }
        }
        for (entry, exits) in functions {
            all.function(&trace.points[entry], &exits);
        }
        all
    }

    fn push(&mut self, view: View<'a>, parents: Vec<(usize, Option<bool>)>) -> usize {
        self.nodes.push(Node { view, parents, splits: Vec::new() });
        self.nodes.len() - 1
    }

    /// A point's `OBJECT` or `CLASS` point. Version 1 declares none, so its name must tell.
    fn parent(&self, point: &'a Point) -> Option<&'a str> {
        let (function, place) = point.split_name();
        let class = function.split_once('(').and_then(|(name, _)| Some(name.rsplit_once('.')?.0));
        let has_object = point.variables.iter().any(|variable| variable.name == "this");
        let implied = match place {
            "OBJECT" => vec![format!("{function}:::CLASS")],
            _ => ["OBJECT", "CLASS"][usize::from(!has_object)..]
                .iter()
                .filter_map(|kind| Some(format!("{}:::{kind}", class?)))
                .collect(),
        };
        let is_version_1 = self.trace.points.iter().all(|point| point.parent.is_none());
        let mut names = point.parent.iter().chain(implied.iter().filter(|_| is_version_1));
        names.find_map(|name| Some(*self.types.get_key_value(&**name)?.0)).filter(|name| *name != point.name)
    }

    /// Gives the samples of `leaves`, at exit or at entry, to the ancestors of `point`.
    fn adopt(&mut self, point: &'a Point, leaves: &[&'a Point], at_exit: bool) -> Option<usize> {
        let first = self.parent(point)?;
        let second = self.trace.points.iter().find(|point| point.name == first).and_then(|point| self.parent(point));
        for (ancestor, leaf) in
            [first].into_iter().chain(second).flat_map(|name| leaves.iter().map(move |leaf| (name, leaf)))
        {
            self.nodes[self.types[ancestor]].view.add(leaf, |ours, _, theirs, is_own| {
                is_own == at_exit && ours.name == *theirs.alias.as_ref().unwrap_or(&theirs.name)
            });
        }
        Some(self.types[first])
    }

    fn function(&mut self, entry: &'a Point, exits: &[&'a Point]) {
        let mut entered = View::new(self.trace, entry.name.clone(), plain(entry));
        for exit in exits.iter() {
            entered.add(exit, |ours, _, theirs, is_own| !is_own && ours.name == theirs.name);
        }
        let parents = self.adopt(entry, exits, false).map(|parent| (parent, Some(false))).into_iter().collect();
        let mut parents = vec![(self.push(entered, parents), Some(false))];
        parents.extend(self.adopt(exits[0], exits, true).map(|parent| (parent, Some(true))));

        let mut variables: Vec<(&Variable, bool)> = Vec::new();
        for variable in exits.iter().flat_map(|exit| &exit.variables) {
            if variables.iter().all(|(known, _)| known.name != variable.name) {
                variables.push((variable, true));
            }
        }
        variables.extend(plain(entry).into_iter().filter(|(variable, _)| variable.constant.is_none()));
        let view = |name: String, exits: &[&'a Point]| {
            let mut view = View::new(self.trace, name, variables.clone());
            for exit in exits {
                view.add(exit, |ours, is_output, theirs, is_own| is_output == is_own && ours.name == theirs.name);
            }
            view
        };
        let numbered: Vec<View> =
            exits.iter().filter(|_| exits.len() > 1).map(|&exit| view(exit.name.clone(), &[exit])).collect();
        let combined = self.push(view(format!("{}:::EXIT", entry.split_name().0), exits), parents);
        let halves = self.split_by_result(combined, None);
        let numbered: Vec<usize> = numbered.into_iter().map(|view| self.push(view, vec![(combined, None)])).collect();
        for &exit in numbered.iter() {
            self.split_by_result(exit, halves);
        }
        self.nodes[combined].splits.extend(<[usize; 2]>::try_from(numbered));
    }

    /// Splits an exit whose result is a boolean. `above` is the same split of its parent.
    fn split_by_result(&mut self, id: usize, above: Option<[usize; 2]>) -> Option<[usize; 2]> {
        let view = &self.nodes[id].view;
        let result = view
            .find("return", true)
            .filter(|&it| matches!(&*view.variables[it].0.declared_type, "boolean" | "bool"))?;
        let result = view.term(result);
        let halves = [("return == true", true), ("not(return == true)", false)].map(|(condition, wanted)| {
            let is_true = |value: Scalar| !matches!(value, Scalar::Bool(false) | Scalar::Int(0));
            view.restricted(format!("{};condition=\"{condition}\"", view.name), |it| {
                it.read(&result).is_some_and(is_true) == wanted
            })
        });
        if halves.iter().any(|half| half.len() == 0) {
            return None;
        }
        let mut above = above.into_iter().flatten();
        let halves =
            halves.map(|half| self.push(half, [id].into_iter().chain(above.next()).map(|it| (it, None)).collect()));
        self.nodes[id].splits.push(halves);
        Some(halves)
    }
}

struct Printer<'a> {
    nodes: &'a [Node<'a>],
    mined: &'a [Inferred],
}

impl Printer<'_> {
    fn listing(&self, id: usize) -> Listing {
        let view = &self.nodes[id].view;
        let notation = Notation {
            at_exit: view.variables.iter().any(|(_, is_output)| *is_output) || view.name.contains(":::EXIT"),
        };
        let mut claims: Vec<&Claim> =
            self.shown(id).filter(|claim| !self.is_inherited(id, claim, self.nodes.len())).collect();
        claims.sort_by_key(|claim| (!matches!(claim, Claim::Compare(_, Relation::Equal, _)), claim.terms().len()));
        let mut lines: Vec<Line> =
            claims.iter().map(|claim| Line { text: notation.claim(claim), interest: claim.interest() }).collect();
        for &[a, b] in &self.nodes[id].splits {
            for line in [[a, b], [b, a]].into_iter().flat_map(|halves| self.implications(halves, notation)) {
                lines.extend(lines.iter().all(|known| known.text != line.text).then_some(line));
            }
        }
        Listing { point: view.name.clone(), samples: view.len(), lines }
    }

    /// A node's claims, without the value of a declared constant.
    fn shown(&self, id: usize) -> impl Iterator<Item = &Claim> {
        let is_constant = move |term: &&Term| self.nodes[id].view.variables[term.index].0.constant.is_some();
        self.mined[id].claims.iter().filter(move |claim| !claim.terms().iter().all(is_constant))
    }

    /// `depth` bounds the search, since a file may declare its parents in a circle.
    fn is_inherited(&self, id: usize, claim: &Claim, depth: usize) -> bool {
        self.nodes[id].parents.iter().any(|&(parent, state)| {
            let (ours, theirs) = (&self.nodes[id].view, &self.nodes[parent].view);
            let counterpart = |root: &Term| {
                let variable = ours.variables[root.index].0;
                let index = match state {
                    None => theirs.find(&variable.name, root.is_output),
                    Some(state) if state != root.is_output && variable.constant.is_none() => None,
                    Some(_) => variable.alias.iter().chain([&variable.name]).find_map(|name| theirs.find(name, false)),
                };
                Some(theirs.term(index?))
            };
            /// A file may declare parents in a circle.
            const MAX_DEPTH: usize = 8;
            claim.map(&|term| term.with_roots(&counterpart)).is_some_and(|claim| {
                self.mined[parent].states(&claim)
                    || (depth > 0 && self.is_inherited(parent, &claim, depth.min(MAX_DEPTH) - 1))
            })
        })
    }

    /// Pol's algorithm 2: a claim of one half that excludes the other half implies each claim that
    /// the other half does not share.
    fn implications(&self, [own, other]: [usize; 2], notation: Notation) -> Vec<Line> {
        let other = &self.nodes[other].view;
        let is_simple = |claim: &Claim| {
            matches!(claim, Claim::OneOf(..) | Claim::Bound(..) | Claim::Compare(..))
                && claim.terms().iter().all(|term| !term.is_quantified())
        };
        let is_shared = |claim: &Claim| {
            other.counterexamples(claim).next().is_none() && other.samples().any(|it| claim.holds(it).is_some())
        };
        let is_in_bounds = |claim: &Claim, sample| {
            claim.terms().iter().all(|term| Values::read(sample, term) != Some(Scalar::OutOfBounds))
        };
        let excludes = |claim: &&Claim| {
            is_simple(claim) && other.samples().all(|it| claim.holds(it) == Some(false) && is_in_bounds(claim, it))
        };
        let (mut exclusive, implied): (Vec<&Claim>, Vec<&Claim>) =
            self.shown(own).filter(|claim| !is_shared(claim)).partition(excludes);
        exclusive.sort_by_key(|claim| claim.terms().len());
        let Some((premise, equivalent)) = exclusive.split_first() else { return Vec::new() };
        let line = |arrow: &str, claim: &Claim| Line {
            text: format!("({})  {arrow}  ({})", notation.claim(premise), notation.claim(claim)),
            interest: claim.interest() - 2,
        };
        let both_ways = equivalent.iter().map(|claim| line("<==>", claim));
        both_ways.chain(implied.iter().map(|claim| line("==>", claim))).collect()
    }
}
