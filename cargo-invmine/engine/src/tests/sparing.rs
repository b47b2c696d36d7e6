use super::*;
use crate::baseline::{grouping::carries_nothing, optimising::decide};
use invmine_compile::{OptimisingCosts, Statics};

#[test]
fn a_failure_is_confirmed_alone_only_if_the_test_can_meet_another() {
    for (io, outcome) in [(Io::Shared, Outcome::Survived), (Io::Private, Outcome::Killed)] {
        let subject = sum();
        let mut test = subject.test("reads", 5, &["sum"]);
        test.io = io;

        let judged = subject.judge(vec![test], |run| fails_if(run.mutant == "-" && !run.is_alone));

        assert_eq!(judged.verdicts[0].outcome(), outcome);
    }
}

#[test]
fn a_binary_carries_nothing_only_if_each_test_starts_all_its_own_programs() {
    let subject = sum();
    let is_spared = |processes, statics, io| {
        let mut whole = subject.test("all", 5, &["sum"]);
        (whole.processes, whole.test.statics, whole.io) = (processes, statics, Io::Private);
        let members = ["one", "two"].map(|name| {
            let mut test = subject.test(name, 5, &["sum"]);
            (test.processes, test.test.launch, test.io) = (2, whole.test.launch.clone(), io);
            test
        });
        carries_nothing(&whole, &members)
    };

    assert!(is_spared(4, Statics::Project, Io::Private));
    assert!(!is_spared(3, Statics::Project, Io::Private));
    assert!(!is_spared(4, Statics::Process, Io::Private));
    assert!(!is_spared(4, Statics::Project, Io::Shared));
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

fn heavy_random(subject: &Subject) -> Vec<Profile> {
    let mut test = subject.test("random", 5_000_000, &["sum"]);
    test.mark(Stability::ValuesVary);
    test.elapsed = Duration::from_secs(2);
    test.traces = vec![Default::default()];
    vec![test]
}

#[test]
fn many_quick_failures_stand_in_for_most_controls_of_a_heavy_test() {
    let killed = vec![(Outcome::Killed, Some("random"))];
    let judged = |passing_run, are_controls_sound: bool| {
        let subject = sum();
        subject.judge(heavy_random(&subject), |run| {
            fails_if(if run.mutant.is_empty() { !are_controls_sound } else { run.earlier != passing_run })
        })
    };

    let (unbroken, broken) = (judged(usize::MAX, true), judged(10, true));

    assert_eq!((unbroken.outcomes(), broken.outcomes()), (killed.clone(), killed));
    assert_eq!([unbroken.tests_run_with("-").len(), unbroken.tests_run_with("").len()], [44, 1]);
    assert!(broken.tests_run_with("").len() > 1);
    assert_eq!(judged(usize::MAX, false).outcomes(), [(Outcome::Survived, None)]);
}

#[test]
fn a_heavy_test_that_fails_by_chance_kills_nothing() {
    for (seed, percent) in (0..100).flat_map(|seed| [(seed, 5), (seed, 50)]) {
        let (subject, chance) = (sum(), Mutex::new(fastrand::Rng::with_seed(seed)));
        let judged = subject.judge(heavy_random(&subject), |run| {
            fails_if((run.mutant == "-" && run.earlier == 0) || locked(&chance).u8(..100) < percent)
        });
        assert_eq!(judged.outcomes(), [(Outcome::Survived, None)], "{seed} {percent}");
    }
}
