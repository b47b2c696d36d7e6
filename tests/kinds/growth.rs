//! Expressions that are very long or very deep.

use super::check;
use crate::support::Project;

#[test]
fn a_long_condition_is_written_once_and_judged_as_plain_edits_are() {
    let middle: String = (3..40).map(|n| format!("|| x == {n} && seen(x) ")).collect();
    let project = Project::with_lib(&format!(
        "fn seen(x: u8) -> bool {{ assert!(x != 1); x != 7 }}
        pub fn is_listed(x: u8) -> bool {{
            x == 1
            || x == 2 //~ || && killed
            && seen(x) //~ && || killed
            {middle}
            || x == 50 //~ || && missed
            || x == 60 //~ || && killed
        }}
        #[test] fn lists() {{ assert!(is_listed(1) && is_listed(5) && is_listed(60) && !is_listed(7) && !is_listed(99)); }}"
    ));

    let run = check(&project, &["--no-doctests", "-F", r"replace (\|\||&&) with"]);

    assert!(!run.stderr.contains("Rebuilding"), "{}", run.stderr);
}

#[test]
fn brackets_may_nest_nearly_to_the_limit() {
    let sum = format!("{}n{}", "(n + ".repeat(250), ")".repeat(250));
    let source = format!("pub fn f(n: i32) -> i32 {{ {sum} }}\n#[test] fn sums() {{ assert_eq!(f(3), 753); }}");

    let run = Project::with_lib(&source).invmine(["--no-doctests"]).exits(0);

    assert_eq!(run.json()["summary"]["kill_rate"], 100.0);
    assert!(!run.stderr.contains("Rebuilding"), "{}", run.stderr);
}

#[test]
fn an_expression_past_the_limit_is_refused() {
    let sum = |terms| Project::with_lib(&format!("pub fn f(n: i32) -> i32 {{ n{} }}", " + n".repeat(terms)));

    assert_eq!(sum(500).invmine(["list", "-F", "replace \\+"]).exits(0).list("mutants").len(), 1000);
    sum(50_000)
        .text(["list"])
        .exits(0)
        .says("src/lib.rs is neither traced nor mutated: it has an expression of more than 600");
}
