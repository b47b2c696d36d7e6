//! Pol's experiment (section 4.7): how each way of clustering changes what invariants detect.

use crate::by_function::ByFunction;
use crate::cluster::{self, Distance, Search};
use crate::invariant::table::{Standard, Table};
use crate::invariant::{Claim, Frame};
use crate::{fingerprint, invariant::infer::infer, invariant::mine::tabulate};
use invmine_runtime::trace::{Exit, Invocation, Signature};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// One way of splitting the calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// `None` for a random split; otherwise k-medoids.
    pub distance: Option<Distance>,
    /// The number of clusters.
    pub k: usize,
}

/// What one set of invariants did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The distinct ones, over all clusters.
    pub invariants: usize,
    /// By algorithm 2, for each cluster against the rest.
    pub implications: usize,
    /// For each other run of the correct program, how many invariants it broke.
    pub broken_by_correct: Vec<usize>,
    /// How many each mutant's log breaks.
    pub broken_by_mutants: Vec<usize>,
}

impl Outcome {
    /// The mean number of invariants that a correct run breaks.
    pub fn false_positives(&self) -> f64 {
        self.broken_by_correct.iter().sum::<usize>() as f64 / self.broken_by_correct.len().max(1) as f64
    }

    /// Algorithm 4: the mutants that break more invariants than any correct run.
    pub fn detected(&self) -> usize {
        let threshold = self.broken_by_correct.iter().max().copied().unwrap_or(0);
        self.broken_by_mutants.iter().filter(|&&broken| broken > threshold).count()
    }
}

/// The distinct calls of each function, and the logs that hold each. Log 0 is the one to learn
/// from; the other correct runs follow, and then the mutants.
#[derive(Default)]
pub struct Logs {
    functions: ByFunction<BTreeMap<u64, (Invocation, Vec<usize>)>>,
}

impl Logs {
    /// Adds a call to the log of this number.
    pub fn add(&mut self, log: usize, call: Invocation) {
        if matches!(call.exit, Exit::Returned(_)) {
            let calls = self.functions.entry(&call.function);
            let (_, logs) = calls.entry(fingerprint(&Frame::of(&call))).or_insert((call, Vec::new()));
            logs.extend((!logs.contains(&log)).then_some(log));
        }
    }

    /// Mines each cluster by Daikon's standard, as the paper does. A call in another log is held
    /// to the invariants of the nearest cluster, or of a random one.
    pub fn study(&self, settings: &[Setting], [correct, mutants]: [usize; 2], seed: u64) -> Vec<Outcome> {
        let subjects = self.functions.sorted().into_par_iter().map(|(function, calls)| Subject::new(function, calls));
        let subjects: Vec<Subject> = subjects.collect();
        let outcome = |&setting: &Setting| {
            let (mut outcome, mut broken) = (Outcome::default(), vec![0; correct + mutants]);
            for subject in subjects.iter() {
                subject.measure(setting, seed, &mut outcome, &mut broken);
            }
            let (by_correct, by_mutants) = (&broken[1..correct], &broken[correct..]);
            Outcome { broken_by_correct: by_correct.into(), broken_by_mutants: by_mutants.into(), ..outcome }
        };
        settings.par_iter().map(outcome).collect()
    }
}

/// One function's calls. The "tests" of a row in `all` are the logs that hold it.
struct Subject {
    training: Table,
    all: Table,
}

impl Subject {
    fn new(function: &Arc<Signature>, calls: &BTreeMap<u64, (Invocation, Vec<usize>)>) -> Self {
        let rows: Vec<_> = calls.values().map(|(call, logs)| (Frame::of(call), logs.clone())).collect();
        let learned = rows.iter().filter(|(_, logs)| logs.contains(&0)).map(|(frame, _)| (0, *frame));
        let training = tabulate([&function.inputs, &function.outputs], learned, Standard::Daikon);
        Self { all: Table::new(training.columns.clone(), &rows, Standard::Daikon), training }
    }

    fn measure(&self, Setting { distance, k }: Setting, seed: u64, outcome: &mut Outcome, broken: &mut [usize]) {
        let (points, all_points) = (cluster::points(&self.training), cluster::points(&self.all));
        let medoids = distance.map(|distance| (distance, Search::new(&points, distance, seed).medoids(k)));
        let split = |points: &[cluster::Point]| {
            let mut clusters = vec![Vec::new(); k];
            for (row, point) in points.iter().enumerate() {
                let random = || (fingerprint(&(seed, point)) % k as u64) as usize;
                clusters[medoids.as_ref().map_or_else(random, |(distance, medoids)| distance.nearest(point, medoids))]
                    .push(row);
            }
            clusters
        };
        let mut breaking: HashMap<Claim, BTreeSet<usize>> = HashMap::new();
        for (learned, judged) in split(&points).iter().zip(split(&all_points)) {
            let claims = infer(&self.training, learned).claims;
            outcome.implications += self.implications(&claims, learned);
            for claim in &claims {
                let judge = self.all.judge(claim);
                let logs =
                    judged.iter().filter(|&&row| judge(row) == Some(false)).flat_map(|&row| &self.all.tests[row]);
                breaking.entry(claim.clone()).or_default().extend(logs);
            }
        }
        outcome.invariants += breaking.len();
        for &log in breaking.values().flatten() {
            broken[log] += 1;
        }
    }

    /// Algorithm 2, on a cluster against the rest: each claim that excludes the rest implies each
    /// other claim that the rest does not share.
    fn implications(&self, claims: &[Claim], members: &[usize]) -> usize {
        let rest: Vec<usize> =
            self.training.all_rows().into_iter().filter(|row| members.binary_search(row).is_err()).collect();
        let (mut exclusive, mut own) = (0, 0usize);
        for judge in claims.iter().map(|claim| self.training.judge(claim)) {
            if rest.iter().any(|&row| judge(row) == Some(false)) {
                own += 1;
                exclusive += usize::from(rest.iter().all(|&row| judge(row) == Some(false)));
            }
        }
        exclusive * own.saturating_sub(1)
    }
}

#[test]
fn clusters_catch_a_mutant_that_stays_inside_the_overall_invariants() {
    use crate::testing::{call, int};
    let mut logs = Logs::default();
    // The result is 0 or 1 with the mutant too, but for the wrong inputs.
    for (log, flip) in [(0, 0), (1, 0), (2, 1)] {
        for (n, kind) in (10..50).map(|n| (n, n % 2)) {
            let inputs = [
                ("n", int(n)),
                ("a", int(100 + kind * 100)),
                ("b", int(300 + kind * 100)),
                ("c", int(500 + kind * 100)),
            ];
            logs.add(log, call("f", &inputs, &[("result", int(kind ^ flip))]));
        }
    }
    let settings = [1, 2].map(|k| Setting { distance: Some(Distance::Naive), k });
    let outcomes = logs.study(&settings, [2, 1], 0);
    assert_eq!(outcomes.iter().map(Outcome::detected).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(outcomes.iter().map(Outcome::false_positives).collect::<Vec<_>>(), [0.0, 0.0]);
    assert!(outcomes[0].implications == 0 && outcomes[1].implications > 0);
}
