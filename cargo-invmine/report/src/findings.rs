//! Groups the missed mutants that have one cause, and puts the most useful groups first.

use super::causes::CauseRecord;
use super::mutant::{Diagnosis, MutantRecord, Region};
use super::{ranking::worth, text::count};
use invmine_model::{MutantKey, excerpt};
use petgraph::unionfind::UnionFind;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// So many lines or functions of a finding's other mutants are named.
const NAMED: usize = 5;

/// Mutants that one new test or assertion is likely to catch together.
pub struct Finding<'a> {
    pub diagnosis: Diagnosis,
    /// The one that is shown in full.
    pub lead: &'a MutantRecord,
    pub others: Vec<&'a MutantRecord>,
}

#[derive(Serialize)]
pub struct FindingRecord<'a> {
    id: &'a MutantKey,
    title: String,
    mutants: Vec<&'a MutantKey>,
    diagnosis: Diagnosis,
    help: Option<String>,
    /// Whether the lock knows its mutants.
    known: bool,
}

/// Mutants that have any of these in common have one cause.
#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    Cause(&'a CauseRecord),
    Region(&'a str, [usize; 3]),
    Witness(&'a str),
    /// A function, and the value or invariant that changes in it.
    Change(&'a str, &'a str),
    UntriedInput(&'a str, &'a str),
    Line(&'a str, usize),
    Body(&'a str, usize),
}

fn links(mutant: &MutantRecord) -> Vec<Link<'_>> {
    let MutantRecord { file, function, line, evidence, .. } = mutant;
    match (&mutant.cause, &mutant.region) {
        (Some(cause), _) => return vec![Link::Cause(cause)],
        (_, Some(it)) => return vec![Link::Region(file, [it.line, it.column, it.lines[0]])],
        _ => {}
    }
    // A body's line is that of the first statement.
    let mut links = vec![if mutant.operator == "BODY" { Link::Body(file, *line) } else { Link::Line(file, *line) }];
    links.extend(mutant.witness.as_ref().map(|witness| Link::Witness(&witness.call)));
    links.extend(evidence.untried_input.as_ref().map(|input| Link::UntriedInput(function, input)));
    if let Some(claim) = evidence.invariant.as_ref().or(evidence.value.as_ref()) {
        // What changes deep inside says little about where a test must look.
        let callee = evidence.callee.as_ref().filter(|_| !evidence.is_hidden).unwrap_or(function);
        links.push(Link::Change(callee, claim));
    }
    links
}

/// The best first, and those that the lock knows last. Harmless mutants are in none.
pub fn group<'a>(mutants: impl IntoIterator<Item = &'a MutantRecord>) -> Vec<Finding<'a>> {
    let mutants = Vec::from_iter(mutants.into_iter().filter(|it| it.diagnosis.is_some() && it.harmless.is_none()));
    let (mut sets, mut first_with) = (UnionFind::new(mutants.len()), HashMap::new());
    for (index, mutant) in mutants.iter().enumerate() {
        for link in links(mutant) {
            sets.union(index, *first_with.entry((mutant.known, link)).or_insert(index));
        }
    }
    let mut groups = BTreeMap::<usize, Vec<_>>::new();
    for (mutant, set) in mutants.into_iter().zip(sets.into_labeling()) {
        groups.entry(set).or_default().push(mutant);
    }
    let mut ranked = Vec::from_iter(groups.into_values().filter_map(Finding::new).map(|it| (worth(it.mutants()), it)));
    let order = |(a_worth, a): &(f64, Finding<'a>), (b_worth, b): &(f64, Finding<'a>)| {
        let place = |it: &Finding<'a>| (&it.lead.file, it.lead.line, it.lead.column);
        a.lead.known.cmp(&b.lead.known).then(b_worth.total_cmp(a_worth)).then(place(a).cmp(&place(b)))
    };
    ranked.sort_by(order);
    let mut shares = HashMap::new();
    for (worth, finding) in &mut ranked {
        let share = shares.entry((&finding.lead.file, &finding.lead.function)).or_insert(1.0);
        *worth *= *share;
        *share *= super::ranking::REPEATED;
    }
    ranked.sort_by(order);
    ranked.into_iter().map(|(_, finding)| finding).collect()
}

impl<'a> Finding<'a> {
    fn new(mut others: Vec<&'a MutantRecord>) -> Option<Self> {
        let rank = |it: &MutantRecord| {
            (it.witness.is_some(), it.is_at_its_cause(), it.region.is_some(), worth([it]), it.evidence.is_direct)
        };
        let best =
            (0..others.len()).reduce(|best, at| if rank(others[at]) > rank(others[best]) { at } else { best })?;
        let lead = others.remove(best);
        Some(Self { diagnosis: lead.diagnosis?, lead, others })
    }

    pub fn mutants(&self) -> impl Iterator<Item = &'a MutantRecord> + use<'a, '_> {
        [self.lead].into_iter().chain(self.others.iter().copied())
    }

    /// That of the mutant which was shown for it when it was first reported.
    pub fn id(&self) -> &'a MutantKey {
        self.mutants().find_map(|mutant| mutant.finding.as_ref()).unwrap_or(&self.lead.id)
    }

    pub fn title(&self) -> String {
        let MutantRecord { function, evidence, .. } = self.lead;
        let callee = evidence.callee.as_ref().unwrap_or(function);
        match (&self.lead.cause, &self.lead.region) {
            (Some(cause), _) => cause.title.clone(),
            (_, Some(Region { function, is_function: true, .. })) => format!("no test calls `{function}`"),
            (_, Some(Region { function, .. })) => format!("no test enters this branch of `{function}`"),
            _ if self.lead.witness.is_some() => format!("a bug in `{function}` changes a result, and no test notices"),
            _ if let Some(input) = &evidence.untried_input => format!("no test runs `{function}` where {input}"),
            _ if self.diagnosis == Diagnosis::Unreached => format!("no test gets this far in `{function}`"),
            _ if self.lead.is_unseen_by_tests() => match &*self.lead.operator {
                "BODY" => format!("no test depends on what `{function}` does"),
                _ if self.lead.to.is_empty() => {
                    format!("no test notices if `{}` is deleted from `{function}`", excerpt(&self.lead.from))
                }
                _ => format!("no test depends on this `{}` in `{function}`", excerpt(&self.lead.from)),
            },
            _ if let Some(invariant) = &evidence.invariant => {
                format!("no test checks that `{callee}` keeps `{invariant}`")
            }
            _ if let Some(value) = &evidence.value => format!("no test checks `{value}` after this call of `{callee}`"),
            _ => format!("no test tells this mutant of `{function}` from the original"),
        }
    }

    pub fn help(&self) -> Option<String> {
        let cause = self.lead.cause.as_ref().filter(|_| self.lead.witness.is_none());
        cause.map(|cause| cause.help.clone()).or_else(|| self.lead.advice())
    }

    /// Where its mutants are, if it has several.
    pub fn extent(&self) -> Option<String> {
        let mut seen = BTreeSet::new();
        let functions = self.mutants().map(|it| &it.function).filter(|it| seen.insert(*it));
        let (mut places, mut preposition) = (Vec::from_iter(functions.map(|it| format!("`{it}`"))), "in");
        if places.len() == 1 {
            let lines = BTreeSet::from_iter(self.mutants().map(|it| it.line));
            preposition = if lines.len() > 1 { "on lines" } else { "on line" };
            places = lines.iter().map(usize::to_string).collect();
        }
        let more = places.split_off(NAMED.min(places.len())).len();
        let (mutants, more) = (count(self.others.len() + 1, "mutant"), (more > 0).then(|| format!(" and {more} more")));
        let text = format!(
            "the tests miss {mutants} for this reason, {preposition} {}{}",
            places.join(", "),
            more.unwrap_or_default()
        );
        (!self.others.is_empty()).then_some(text)
    }

    pub fn record(&self) -> FindingRecord<'a> {
        let mut title = self.title();
        title[..1].make_ascii_uppercase();
        let mutants = self.mutants().map(|mutant| &mutant.id).collect();
        FindingRecord {
            id: self.id(),
            title,
            mutants,
            diagnosis: self.diagnosis,
            help: self.help(),
            known: self.lead.known,
        }
    }
}
