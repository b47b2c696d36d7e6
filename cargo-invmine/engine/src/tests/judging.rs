use super::{Run, Subject, fails_if, sum};
use invmine_model::{End, Evidence, Outcome::*};
use invmine_run::{Io, Stability::*};

#[test]
fn tests_run_cheapest_first_until_one_fails_twice() {
    let subject = sum();
    let tests =
        [("dear", 900), ("cheap", 5), ("middling", 50)].map(|(name, steps)| subject.test(name, steps, &["sum"]));
    let judged = subject.judge(tests.into(), |run| fails_if(run.mutant == "-" && run.test != "cheap"));
    assert_eq!(judged.outcomes(), [(Killed, Some("middling"))]);
    assert_eq!(judged.tests_run_with("-"), ["cheap", "middling", "middling"]);
}

#[test]
fn a_mutant_that_no_test_reaches_is_not_run() {
    let subject = sum();
    let judged = subject.judge(vec![subject.test("near", 5, &["other"])], |_| End::Failed);
    assert!(matches!(judged.verdicts[0].evidence, Evidence::NotCalled { near: Some((_, false)), .. }));
    assert_eq!(judged.runs, []);
}

#[test]
fn a_swap_that_gives_the_same_values_is_run_only_by_a_test_that_varies_and_is_little_known() {
    for (stability, runs, outcome) in [(Deterministic, 1, Survived), (ValuesVary, 3, Killed), (ValuesVary, 4, Survived)]
    {
        let subject = sum();
        let mut test = subject.test("zeros", 5, &["sum"]);
        test.mark(stability);
        test.traces = vec![Default::default(); runs];
        test.reach.sites.first_entry().unwrap().get_mut().differing = 0;
        let judged = subject.judge(vec![test], |run| fails_if(run.mutant == "-"));
        assert_eq!((judged.verdicts[0].outcome(), judged.runs.is_empty()), (outcome, outcome == Survived));
    }
}

#[test]
fn a_very_heavy_test_runs_out_only_once_and_still_yields_to_a_failure() {
    let subject = sum();
    let heavy = || subject.test("loops", 1 << 30, &["sum"]);
    let script = |run: Run| match (run.test, run.mutant) {
        ("loops", "-") => {
            assert!(run.is_patient);
            End::OutOfSteps
        }
        _ => fails_if(run.mutant == "-"),
    };

    let alone = subject.judge(vec![heavy()], script);
    let with_other = sum().judge(vec![heavy(), subject.test("asserts", 1 << 31, &["sum"])], script);

    assert_eq!((alone.outcomes(), alone.tests_run_with("-")), (vec![(Hung, Some("loops"))], vec!["loops"]));
    assert_eq!(with_other.outcomes(), [(Killed, Some("asserts"))]);
}

#[test]
fn a_failure_that_does_not_come_again_is_no_kill() {
    let subject = sum();
    let judged =
        subject.judge(vec![subject.test("once", 5, &["sum"])], |run| fails_if(run.mutant == "-" && run.earlier == 0));
    assert_eq!(judged.outcomes(), [(Survived, None)]);
}

#[test]
fn a_test_that_fails_now_and_then_by_itself_loses_its_kill() {
    let script = |run: super::Run| fails_if(run.mutant == "-" || (run.test == "flaky" && run.earlier == 4));
    let subject = sum();
    let alone = subject.judge(vec![subject.test("flaky", 5, &["sum"])], script);
    assert!(matches!(alone.verdicts[0].evidence, Evidence::OnlyFlakyTestsRunIt));

    let subject = sum();
    let tests = vec![subject.test("flaky", 5, &["sum"]), subject.test("steady", 50, &["sum"])];
    assert_eq!(subject.judge(tests, script).outcomes(), [(Killed, Some("steady"))]);
}

#[test]
fn a_test_that_does_io_kills_only_if_it_then_passes_without_the_mutant() {
    let subject = sum();
    let mut test = subject.test("spoilt", 5, &["sum"]);
    test.io = Io::Shared;
    assert_eq!(subject.judge(vec![test], |_| End::Failed).outcomes(), [(Survived, None)]);
}

#[test]
fn only_running_out_of_the_long_budget_is_a_hang() {
    for (ends_at_last, outcome) in [(true, (Survived, None)), (false, (Hung, Some("loops")))] {
        let subject = sum();
        let judged = subject.judge(vec![subject.test("loops", 5, &["sum"])], |run| {
            if run.mutant.is_empty() || (run.is_patient && ends_at_last) { End::Passed } else { End::OutOfSteps }
        });
        assert_eq!(judged.outcomes(), [outcome]);
    }
}

#[test]
fn a_failure_is_sought_before_a_hang_is_waited_for() {
    let subject = sum();
    let tests = vec![subject.test("loops", 5, &["sum"]), subject.test("asserts", 50, &["sum"])];
    let judged = subject.judge(tests, |run| match (run.test, run.mutant) {
        ("loops", "-") => End::OutOfSteps,
        _ => fails_if(run.mutant == "-"),
    });
    assert_eq!(judged.tests_run_with("-"), ["loops", "asserts", "asserts"]);
}

#[test]
fn a_neighbours_killer_goes_first_unless_it_is_dear() {
    for (steps, first) in [(50, "killer"), (5_000_000, "cheap")] {
        let subject = Subject::new("", "fn f(a: W, b: W) -> W { (a + b) & a }");
        let tests = vec![subject.test("cheap", 5, &["f"]), subject.test("killer", steps, &["f"])];
        let judged = subject.judge(tests, |run| fails_if(!run.mutant.is_empty() && run.test == "killer"));
        let later = if judged.runs[0].1 == "|" { "-" } else { "|" };
        assert_eq!((&*judged.runs[0].0, judged.tests_run_with(later)[0]), ("cheap", first));
    }
}

#[test]
fn a_slow_test_that_fails_by_chance_kills_nothing() {
    for seed in 0..200 {
        let subject = sum();
        let mut test = subject.test("random", 5, &["sum"]);
        test.mark(ValuesVary);
        test.elapsed = std::time::Duration::from_secs(2);
        let chance = std::sync::Mutex::new(fastrand::Rng::with_seed(seed));
        let judged = subject.judge(vec![test], |run| {
            fails_if((run.mutant == "-" && run.earlier == 0) || chance.lock().unwrap().u8(..20) == 0)
        });
        assert_eq!(judged.outcomes(), [(Survived, None)], "{seed}");
    }
}

#[test]
fn a_few_failures_of_a_random_test_confirm_no_kill() {
    for (failures, outcome) in [(4, (Survived, None)), (30, (Killed, Some("random")))] {
        let subject = sum();
        let mut test = subject.test("random", 5, &["sum"]);
        test.mark(ValuesVary);
        test.elapsed = std::time::Duration::from_millis(10);
        let script = |run: super::Run| fails_if(run.mutant == "-" && run.earlier != 1 && run.earlier <= failures);
        assert_eq!(subject.judge(vec![test], script).outcomes(), [outcome]);
    }
}

#[test]
fn earlier_kills_are_made_again_once_a_test_proves_nondeterministic() {
    for (failures, outcome) in [(2, (Survived, None)), (usize::MAX, (Killed, Some("racy")))] {
        let subject = Subject::new("", "fn f(a: W, b: W) -> W { (a + b) & a }");
        let judged = subject.judge(vec![subject.test("racy", 5, &["f"])], |run| match run.mutant {
            "|" => fails_if(run.earlier < failures),
            mutant => fails_if(mutant == "-" && run.earlier == 0),
        });
        assert_eq!(judged.outcomes(), [outcome, (Survived, None)]);
    }
}

#[test]
fn a_random_test_kills_a_mutant_that_it_often_catches() {
    let subject = sum();
    let test = subject.test("random", 5, &["sum"]);
    test.mark(ValuesVary);
    let judged = subject.judge(vec![test], |run| fails_if(run.mutant == "-" && run.earlier % 2 == 0));
    assert_eq!(judged.outcomes(), [(Killed, Some("random"))]);
}

#[test]
fn a_light_test_that_fails_kills_however_many_hang_before_it() {
    for (steps, outcome) in [(50, (Killed, Some("asserts"))), (5_000_000, (Hung, Some("a")))] {
        let subject = sum();
        let tests = [("c", 7), ("b", 6), ("a", 5), ("asserts", steps)].map(|it| subject.test(it.0, it.1, &["sum"]));
        let judged = subject.judge(tests.into(), |run| match (run.test, run.mutant) {
            (_, "") => End::Passed,
            ("asserts", _) => End::Failed,
            _ => End::OutOfSteps,
        });
        assert_eq!(judged.outcomes(), [outcome]);
    }
}

#[test]
fn a_hang_is_not_reused_once_a_new_test_could_fail_instead() {
    let subject = sum();
    let script = |run: super::Run| match (run.test, run.mutant) {
        ("loops", "-") => End::OutOfSteps,
        _ => fails_if(run.mutant == "-"),
    };
    let test = |name| subject.test(name, 5, &["sum"]);
    assert_eq!(subject.judge(vec![test("loops")], script).outcomes(), [(Hung, Some("loops"))]);
    assert_eq!(subject.judge(vec![test("loops")], script).runs, []);
    assert_eq!(subject.judge(vec![test("loops"), test("asserts")], script).outcomes(), [(Killed, Some("asserts"))]);
}

#[test]
fn a_test_that_fails_in_a_cycle_kills_nothing() {
    for period in 2..12 {
        let subject = sum();
        let runs = std::sync::atomic::AtomicUsize::new(0);
        let script = |_: Run| fails_if(runs.fetch_add(1, std::sync::atomic::Ordering::SeqCst).is_multiple_of(period));
        let judged = subject.judge(vec![subject.test("counts", 5, &["sum"])], script);
        assert_eq!(judged.outcomes(), [(Survived, None)], "{period}");
    }
}

#[test]
fn changed_code_comes_first_and_then_the_rest_in_a_mixed_order() {
    let function = |name: &str| format!("fn {name}(a: W) -> W {{ {} }}", ["a"; 7].join(" + "));
    let mut subject = Subject::new("", &(function("old") + &function("older") + &function("edited")));
    for (index, mutant) in subject.program.mutants.iter_mut().enumerate() {
        mutant.is_recent = mutant.item == "edited";
        mutant.to = format!("{} {index}", mutant.item);
    }
    let test = subject.test("all", 5, &["old", "older", "edited"]);

    let judged = subject.judge(vec![test], |run| fails_if(!run.mutant.is_empty()));

    let mut order = Vec::from_iter(judged.runs.iter().filter_map(|(_, mutant)| mutant.split_once(' ')));
    order.dedup();
    let mut functions = Vec::from_iter(order.iter().map(|(function, _)| *function));
    assert_eq!(functions[..6], ["edited"; 6]);
    functions.dedup();
    assert!(order.len() == 18 && functions.len() > 4, "{order:?}");
}
