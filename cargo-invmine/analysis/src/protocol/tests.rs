use super::*;
use proptest::prelude::*;

const DEFAULT: Factors = Factors([0.2, 0.9, 0.5]);

fn chain(histories: &[(usize, &str)]) -> Chain {
    let mut chain = Chain::default();
    for (times, history) in histories {
        (0..*times).for_each(|_| chain.learn(&history.split(' ').collect::<Vec<_>>()));
    }
    chain
}

/// By transitive closure, with the transitions that `keeps` accepts.
fn is_connected(chain: &Chain, model: &Interface, keeps: impl Fn(&str, &str, f64) -> bool) -> bool {
    let mut leads: Vec<(&str, &str)> =
        chain.transitions().filter(|&(a, b, p)| keeps(a, b, p)).map(|(a, b, _)| (a, b)).collect();
    let methods: Vec<&str> = chain.methods.keys().map(String::as_str).collect();
    leads.extend(methods.iter().map(|&method| (method, method)));
    for &via in &methods {
        for (&a, &b) in methods.iter().flat_map(|a| methods.iter().map(move |b| (a, b))) {
            if leads.contains(&(a, via)) && leads.contains(&(via, b)) && !leads.contains(&(a, b)) {
                leads.push((a, b));
            }
        }
    }
    methods.iter().all(|&it| {
        model.start.iter().any(|&s| leads.contains(&(s, it))) && model.end.iter().any(|&e| leads.contains(&(it, e)))
    })
}

#[test]
fn figure_7_gives_the_papers_counts() {
    let chain = chain(&[(1, "new write write close")]);
    let counts = |method: &str| [chain.methods[method].calls, chain.methods[method].first, chain.methods[method].last];
    assert_eq!((chain.histories, ["new", "write", "close"].map(counts)), (1, [[1, 1, 0], [2, 0, 0], [1, 0, 1]]));
    assert_eq!(
        chain.transitions().collect::<Vec<_>>(),
        [("new", "write", 1.0), ("write", "close", 0.5), ("write", "write", 0.5)]
    );
    assert_eq!(
        [chain.initial("new"), chain.initial("write"), chain.r#final("write"), chain.r#final("close")],
        [1.0, 0.0, 0.0, 1.0]
    );
}

/// The paper gives three of the probabilities of figure 11; the other transitions are filled in.
#[test]
fn section_5_3_5_gives_the_papers_thresholds() {
    let chain = chain(&[(191, "m1 m3 m4"), (3, "m1 m2 m4"), (3, "m1 m3 m2 m4"), (3, "m1 m3 m3 m2 m4")]);
    let probability = |pair| chain.transitions().find(|&(a, b, _)| (a, b) == pair).unwrap().2;
    assert_eq!([("m1", "m3"), ("m3", "m2"), ("m2", "m4")].map(probability), [0.985, 0.03, 1.0]);
    let model = chain.interface(Factors([0.8; 3]));
    assert_eq!((model.highest_connected, model.thresholds), (0.03, [0.2, 0.2, 0.024]));
    assert!(!model.transitions.contains(&("m1", "m2")));
}

#[test]
fn a_pruned_end_is_restored_if_nothing_else_can_end() {
    let chain = chain(&[(9, "new close"), (1, "new a b a")]);
    assert_eq!(Vec::from_iter(chain.interface(DEFAULT).end), ["a", "close"]);
}

#[test]
fn rare_behaviour_is_misuse() {
    let chain = chain(&[
        (60, "open write flush close"),
        (1, "open write flush"),
        (1, "open write close"),
        (1, "write flush close"),
    ]);
    let misuses = |history: &'static str| chain.interface(DEFAULT).misuses(&history.split(' ').collect::<Vec<_>>());
    assert_eq!(misuses("open write flush close"), []);
    assert_eq!(misuses("write close"), [(0, Misuse::Start("write")), (1, Misuse::Transition("write", "close"))]);
    assert_eq!(misuses("open write flush"), [(2, Misuse::End("flush"))]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn models_are_connected_and_the_threshold_is_the_highest(
        histories in prop::collection::vec((1..12usize, "[a-f]( [a-f]){0,5}"), 1..6),
        factors in prop::array::uniform3(0.0..=1.0),
    ) {
        let histories: Vec<(usize, &str)> = histories.iter().map(|(times, text)| (*times, &**text)).collect();
        let (whole, mut halves) = (chain(&histories), chain(&histories[..1]));
        halves.add(&chain(&histories[1..]));
        prop_assert_eq!(&halves, &whole);
        let model = whole.interface(Factors(factors));
        prop_assert!(is_connected(&whole, &model, |a, b, _| model.transitions.contains(&(a, b))));
        let connected = whole.transitions().map(|it| it.2).chain([1.0]).filter(|&least| is_connected(&whole, &model, |_, _, p| p >= least));
        prop_assert_eq!(model.highest_connected, connected.fold(0.0, f64::max));
    }
}
