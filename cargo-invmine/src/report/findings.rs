//! Groups the missed mutants that have one cause, and puts the most useful groups first.

use super::model::{Diagnosis, Mutant, Region, Verdict};
use super::progress::count;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Mutants that one new test or assertion is likely to catch together.
pub struct Finding<'a> {
    pub diagnosis: Diagnosis,
    /// The one that is shown in full.
    pub lead: &'a Mutant,
    pub verdict: &'a Verdict,
    pub others: Vec<&'a Mutant>,
}

fn cause(mutant: &Mutant, verdict: &Verdict) -> String {
    let called = verdict.evidence.call.as_deref().and_then(|call| call.split('(').next()).unwrap_or_default();
    match (&verdict.region, &verdict.evidence.invariant, &verdict.evidence.value) {
        (Some(region), ..) => format!("{}:{}:{}", region.line, region.column, region.lines[0]),
        (_, Some(claim), _) | (_, _, Some(claim)) => format!("{} {called} {claim}", mutant.function),
        _ if verdict.diagnosis == Some(Diagnosis::SameResult) => mutant.line.to_string(),
        _ => format!("{} {:?}", mutant.function, verdict.test),
    }
}

pub fn group<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> Vec<Finding<'a>> {
    let mut groups: BTreeMap<_, Finding> = BTreeMap::new();
    for lead in mutants {
        let Some((verdict, diagnosis)) = lead.verdict.as_ref().and_then(|verdict| Some((verdict, verdict.diagnosis?)))
        else {
            continue;
        };
        let group = groups.entry((diagnosis, &lead.file, cause(lead, verdict)));
        group.and_modify(|finding| finding.others.push(lead)).or_insert(Finding {
            diagnosis,
            lead,
            verdict,
            others: Vec::new(),
        });
    }
    let mut findings: Vec<Finding> = groups.into_values().collect();
    findings.sort_by_key(|finding| {
        (finding.kind(), !finding.is_direct(), Reverse(finding.others.len()), &finding.lead.file, finding.lead.line)
    });
    findings
}

/// The best few of each kind, since each kind calls for a different remedy.
pub fn best_of_each_kind<'a, 'b>(findings: &'b [Finding<'a>]) -> Vec<&'b Finding<'a>> {
    const ENOUGH_ROOM: usize = 12;
    let kinds = findings.chunk_by(|a, b| a.kind() == b.kind());
    let quota = |kind: &[Finding]| match kind[0].kind() {
        _ if findings.len() <= ENOUGH_ROOM => ENOUGH_ROOM,
        Diagnosis::Masked => 1,
        _ => 3,
    };
    kinds.flat_map(|kind| kind.iter().take(quota(kind))).collect()
}

impl Finding<'_> {
    /// A value that changes only on its way into a call leaves nothing to assert on, as if masked.
    pub fn kind(&self) -> Diagnosis {
        if self.verdict.evidence.is_argument { Diagnosis::Masked } else { self.diagnosis }
    }

    /// Whether an existing test needs only one more assertion.
    fn is_direct(&self) -> bool {
        self.verdict.help.as_ref().is_some_and(|help| help.starts_with("in that test"))
    }

    pub fn title(&self) -> String {
        let mutants = count(self.others.len() + 1, "mutant");
        match (self.diagnosis, &self.verdict.region) {
            (_, Some(Region { function, is_function: true, .. })) => {
                format!("no test calls `{function}`, which has {mutants}")
            }
            (_, Some(Region { function, .. })) => {
                format!("no test enters this branch of `{function}`, which has {mutants}")
            }
            (Diagnosis::BrokeInvariant, _) => "tests miss this mutant, but it breaks an invariant".into(),
            (Diagnosis::ChangedValue, _) => "tests miss this mutant, though it changes a value".into(),
            (Diagnosis::SameResult, _) => "no test has an input that tells this mutant from the original".into(),
            (Diagnosis::Unreached, _) => "no test runs this mutant".into(),
            (Diagnosis::Masked, _) => "tests run this mutant, but its effect does not show".into(),
        }
    }
}
