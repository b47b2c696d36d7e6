use super::*;
use crate::build::{OptimisingCosts, Statics};
use crate::engine::{grouping::carries_nothing, optimising::decide};
use std::time::Duration;

fn sum() -> Subject {
    Subject::new("", "fn sum(a: W, b: W) -> W { a + b }")
}

#[test]
fn a_failure_is_confirmed_alone_only_if_the_test_can_meet_another() {
    for (is_contained, outcome) in [(false, Outcome::Survived), (true, Outcome::Killed)] {
        let subject = sum();
        let mut test = subject.test("reads", 5, &["sum"]);
        (test.shares, test.is_contained) = (true, is_contained);

        let judged = subject.judge(vec![test], |run| fails_if(run.mutant == "-" && !run.is_alone));

        assert_eq!(judged.verdicts[0].outcome(), outcome);
    }
}

#[test]
fn a_binary_carries_nothing_only_if_each_test_starts_all_its_own_programs() {
    let subject = sum();
    let is_spared = |processes, statics, is_contained| {
        let mut whole = subject.test("all", 5, &["sum"]);
        (whole.processes, whole.test.statics, whole.is_contained) = (processes, statics, true);
        let members = ["one", "two"].map(|name| {
            let mut test = subject.test(name, 5, &["sum"]);
            (test.processes, test.test.launch, test.is_contained) = (2, whole.test.launch.clone(), is_contained);
            test
        });
        carries_nothing(&whole, &members)
    };

    assert!(is_spared(4, Statics::Project, true));
    assert!(!is_spared(3, Statics::Project, true));
    assert!(!is_spared(4, Statics::Process, true));
    assert!(!is_spared(4, Statics::Project, false));
}

#[test]
fn dependencies_are_optimised_only_for_much_work() {
    let subject = sum();
    let [own, dependencies] = [30, 60].map(Duration::from_secs);
    let decided = |tests: usize, milliseconds, is_heavy: bool| {
        let test = |_| {
            let mut test = subject.test("t", 5, &["sum"]);
            test.elapsed = Duration::from_millis(milliseconds);
            test
        };
        let costs = OptimisingCosts { heavy_steps: 0, own, dependencies };
        let tests = Vec::from_iter((0..tests).map(test));
        decide(&subject.program, costs, &tests, is_heavy.then(TestName::default)).map(|it| it.with_dependencies)
    };

    assert_eq!([decided(20_000, 100, false), decided(15_000, 100, true)], [Some(true); 2]);
    assert_eq!([decided(15_000, 100, false), decided(20_000, 3, false), decided(10, 60_000, false)], [None; 3]);
    assert_eq!(decided(10, 100, true), Some(false));
}
