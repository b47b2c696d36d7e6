//! Groups the missed mutants that have one cause, and puts the most useful groups first.

use super::mutant::{Diagnosis, MutantRecord, Region};
use super::text::count;
use std::{cmp::Reverse, collections::BTreeMap};

/// So many findings are all shown. Of more, only a few of each kind are, since each kind calls for
/// its own remedy; and one masked mutant, since those are the least likely to be worth a test.
const ROOM: usize = 12;
const OF_EACH_KIND: usize = 3;

/// Mutants that one new test or assertion is likely to catch together.
pub struct Finding<'a> {
    pub diagnosis: Diagnosis,
    /// The one that is shown in full.
    pub lead: &'a MutantRecord,
    pub others: Vec<&'a MutantRecord>,
}

fn cause(MutantRecord { function, line, diagnosis, test, evidence, region, witness, .. }: &MutantRecord) -> String {
    if let Some(witness) = witness.as_ref().filter(|_| region.is_none()) {
        return format!("{function} {}", witness.call);
    }
    match (region, evidence.invariant.as_ref().or(evidence.value.as_ref())) {
        (Some(region), _) => format!("{}:{}:{}", region.line, region.column, region.lines[0]),
        (_, Some(claim)) => format!("{function} {} {claim}", evidence.callee.as_deref().unwrap_or_default()),
        _ if *diagnosis == Some(Diagnosis::SameResult) => line.to_string(),
        _ => format!("{function} {test:?}"),
    }
}

pub fn group<'a>(mutants: impl IntoIterator<Item = &'a MutantRecord>) -> Vec<Finding<'a>> {
    let mut groups: BTreeMap<_, Finding> = BTreeMap::new();
    for (lead, diagnosis) in mutants.into_iter().filter_map(|mutant| Some((mutant, mutant.diagnosis?))) {
        let group = groups.entry((diagnosis.rank(), &lead.file, cause(lead)));
        let new = Finding { diagnosis, lead, others: Vec::new() };
        group.and_modify(|finding| finding.others.push(lead)).or_insert(new);
    }
    let mut findings = Vec::from_iter(groups.into_values());
    findings.sort_by_key(|it| {
        (
            it.kind().rank(),
            it.lead.witness.is_none(),
            !it.lead.evidence.is_direct,
            Reverse(it.others.len()),
            &it.lead.file,
            it.lead.line,
        )
    });
    findings
}

pub fn best_of_each_kind<'a, 'b>(findings: &'b [Finding<'a>]) -> Vec<&'b Finding<'a>> {
    let quota = |kind: Diagnosis| match kind {
        _ if findings.len() <= ROOM => ROOM,
        Diagnosis::Masked => 1,
        _ => OF_EACH_KIND,
    };
    findings.chunk_by(|a, b| a.kind() == b.kind()).flat_map(|alike| alike.iter().take(quota(alike[0].kind()))).collect()
}

impl Finding<'_> {
    /// A value that changes only on its way into a call leaves nothing to assert on, as if masked.
    pub fn kind(&self) -> Diagnosis {
        if self.lead.evidence.is_argument { Diagnosis::Masked } else { self.diagnosis }
    }

    pub fn mutants(&self) -> impl Iterator<Item = &MutantRecord> {
        [self.lead].into_iter().chain(self.others.iter().copied())
    }

    pub fn title(&self) -> String {
        match (self.diagnosis, &self.lead.region) {
            (_, Some(Region { function, is_function, .. })) => {
                let verb = if *is_function { "calls" } else { "enters this branch of" };
                format!("no test {verb} `{function}`, which has {}", count(self.others.len() + 1, "mutant"))
            }
            (Diagnosis::BrokeInvariant, _) => "tests miss this mutant, but it breaks an invariant".into(),
            (Diagnosis::ChangedValue, _) => "tests miss this mutant, though it changes a value".into(),
            (Diagnosis::SameResult, _) => "no test has an input that tells this mutant from the original".into(),
            (Diagnosis::Unreached, _) => "no test runs this mutant".into(),
            (Diagnosis::Masked, _) => "tests run this mutant, but its effect does not show".into(),
        }
    }
}
