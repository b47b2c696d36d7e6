use super::builtin::Pattern;
use super::check::Checker;
use super::formula::{Binary, Node, Unary};
use super::*;
use proptest::prelude::*;

const CERTAIN: Thresholds = Thresholds { support: 1, confidence: 1.0 };

/// Straight from the definitions. Each event has a bit for each atom.
fn naive(node: &Node, trace: &[u8], at: usize) -> bool {
    let holds = |node: &Node, at: usize| naive(node, trace, at);
    let until = |f: &Node, g: &Node| (at..trace.len()).any(|j| holds(g, j) && (at..j).all(|k| holds(f, k)));
    let released = |f: &Node, g: &Node| (at..trace.len()).any(|j| holds(f, j) && (at..=j).all(|k| holds(g, k)));
    let always = |f: &Node| (at..trace.len()).all(|j| holds(f, j));
    match node {
        Node::Truth(value) => *value,
        Node::Atom(atom) => trace.get(at).is_some_and(|event| event >> atom & 1 == 1),
        Node::Unary(Unary::Not, f) => !holds(f, at),
        Node::Unary(Unary::Next, f) => holds(f, trace.len().min(at + 1)),
        Node::Unary(Unary::Always, f) => always(f),
        Node::Unary(Unary::Eventually, f) => (at..trace.len()).any(|j| holds(f, j)),
        Node::Binary(f, Binary::Iff, g) => holds(f, at) == holds(g, at),
        Node::Binary(f, Binary::Implies, g) => !holds(f, at) || holds(g, at),
        Node::Binary(f, Binary::Or, g) => holds(f, at) || holds(g, at),
        Node::Binary(f, Binary::And, g) => holds(f, at) && holds(g, at),
        Node::Binary(f, Binary::Until, g) => until(f, g),
        Node::Binary(f, Binary::WeakUntil, g) => until(f, g) || always(f),
        Node::Binary(f, Binary::Release, g) => released(f, g) || always(g),
        Node::Binary(f, Binary::StrongRelease, g) => released(f, g),
    }
}

fn nodes() -> impl Strategy<Value = Node> {
    use Binary::*;
    let leaf = prop_oneof![6 => (0..3usize).prop_map(Node::Atom), 1 => any::<bool>().prop_map(Node::Truth)];
    leaf.prop_recursive(4, 12, 2, |inner| {
        let unary = prop::sample::select(vec![Unary::Not, Unary::Next, Unary::Always, Unary::Eventually]);
        let binary = prop::sample::select(vec![Iff, Implies, Or, And, Until, WeakUntil, Release, StrongRelease]);
        prop_oneof![
            (unary, inner.clone()).prop_map(|(op, f)| Node::Unary(op, f.into())),
            (inner.clone(), binary, inner).prop_map(|(f, op, g)| f.join(op, g))
        ]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(2000))]

    #[test]
    fn the_checker_equals_a_naive_evaluator(root in nodes(), trace in prop::collection::vec(0..8u8, 0..7)) {
        let formula = Formula { root, atoms: ["a", "b c", "d\""].map(|name| Atom { name: name.into(), is_constant: name != "a" }).into() };
        let verdict = Checker::new(&formula).check(trace.len(), |atom, event| Some(trace[event] >> atom & 1 == 1));
        prop_assert_eq!(verdict.holds, naive(&formula.root, &trace, 0));
        prop_assert_eq!(formula.text().parse::<Formula>().unwrap().text(), formula.text());
    }
}

fn mined(formula: &str, log: &Log, thresholds: Thresholds) -> Vec<(String, u64, u64)> {
    let formula: Formula = formula.parse().unwrap();
    let rules =
        log.mine(&formula, &vec![(0..log.propositions.len()).collect(); formula.atoms.len()], thresholds).unwrap();
    let text = |rule: &Rule| {
        formula.text_with(&rule.binding.iter().map(|&it| log.propositions[it].name.clone()).collect::<Vec<_>>())
    };
    rules.iter().map(|rule| (text(rule), rule.support, rule.potential)).collect()
}

#[test]
fn support_counts_the_places_where_a_rule_could_fail() {
    let log = Log::parse("a\na\nb\n--\nc\r\na\n\nb\nc\n", false);
    assert_eq!(mined("G(x -> XFy)", &log, CERTAIN), [("G(a -> XF b)".into(), 3, 3)]);
    let doubtful = mined("G(x -> X y)", &log, Thresholds { confidence: 0.6, ..CERTAIN });
    assert_eq!(doubtful, [("G(a -> X b)".into(), 2, 3)]);
}

#[test]
fn a_log_of_several_propositions_reads_back() {
    let log = Log::parse("ab\nc\n..\n..\nc\n..\n--\nab", true);
    assert_eq!(log.traces.iter().map(|trace| trace.events).collect::<Vec<_>>(), [3, 1]);
    let mut written = Vec::new();
    log.write("", &mut written).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), "ab\nc\n..\n..\nc\n..\n--\nab\n..\n--\n");
}

#[test]
fn an_unknown_value_neither_breaks_nor_supports() {
    let verdict = Checker::new(&"G x".parse().unwrap()).check(3, |_, event| (event != 1).then_some(true));
    assert_eq!((verdict.holds, verdict.support, verdict.potential), (true, 2, 2));
}

#[test]
fn implied_and_vacuous_built_in_rules_are_dropped() {
    let log = Log::parse(
        &["start lock a unlock lock a a unlock", "start lock a unlock"].join(" -- ").replace(' ', "\n"),
        false,
    );
    let words = |(pattern, rule): &(Pattern, Rule)| {
        pattern.words(&rule.binding.iter().map(|&it| log.propositions[it].name.clone()).collect::<Vec<_>>())
    };
    let found: Vec<String> = log.builtin(CERTAIN, false).unwrap().iter().map(words).collect();
    assert_eq!(found[0], "`lock` and `unlock` take turns, and each `lock` gets its `unlock`");
    assert!(found.contains(&"`a` is always followed by `unlock`".into()), "{found:#?}");
    assert!(
        found.iter().all(|rule| !rule.contains("first `start`") && rule != "`lock` is always followed by `unlock`"),
        "{found:#?}"
    );
}

#[test]
fn a_bad_formula_gives_the_place() {
    let offset = |text: &str| text.parse::<Formula>().unwrap_err().offset;
    assert_eq!(["G(x -> )", "x y", "G(x", "x)", "F \"é", "", &"(".repeat(999)].map(offset), [7, 2, 3, 1, 2, 0, 200]);
}
