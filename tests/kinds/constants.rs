//! `const fn` that constants call, and constants that a mutant keeps from ending.

use super::{check, check_and_count_builds};
use crate::support::Project;

#[test]
fn a_function_that_constants_call_holds_switches_and_only_what_they_cannot_settle_is_rebuilt() {
    let project = Project::with_lib(
        r#"
mod math {
    pub const fn span(from: u32, to: u32) -> u32 {
        if from > 100 {
            return from + to; //~ + - killed
        }
        to - from //~ - + killed
    }
    pub const fn lift(n: u32) -> u32 { n + 7 } //~ + - unviable
    pub const fn mask(n: u32) -> u32 { n & 6 } //~ & | missed
}
use math::{lift, mask, span};
pub struct Day(pub u32);
impl Day {
    pub const FIRST: Self = Self::new(3);
    pub const fn new(n: u32) -> Self { Self(n * 2) } //~ * / killed
}
pub const WEEK: u32 = span(1, 8);
pub const LIFTED: u32 = lift(1);
pub const MASKED: u32 = mask(5);
#[test] fn spans() { assert_eq!((span(2, 5), span(200, 1), lift(9)), (3, 201, 16)); }
#[test] fn first_day() { assert_eq!(Day::FIRST.0, 6); }
// The switch alone would fail these, since it leaves the constants as they were.
#[test] fn masks_as_the_constant() { assert_eq!(mask(5), MASKED); }
#[test] fn masks_as_its_own() { const OWN: u32 = mask(1); assert_eq!(mask(1), OWN); }
#[test] fn masks_as_a_block() { let own = const { mask(3) }; assert_eq!(mask(3), own); }
"#,
    );

    let run =
        check(&project, &["--re", r"replace [-+&*] with"]).says("Testing 10 mutants").says("Rebuilding 4 mutants");

    assert_eq!(run.function("span")["calls"], 2);
    assert_eq!(run.function("span").get("stepped_down"), None);
}

#[test]
fn a_call_that_only_looks_like_one_of_ours_and_a_constant_in_another_target_still_build() {
    let project = Project::with_lib(
        r#"
use std::time::Duration;
pub struct Wait(pub Duration);
impl Wait {
    pub const fn new(seconds: u64) -> Self { Self(Duration::new(seconds + 1, 0)) } //~ + - killed
}
pub const SHORT: Wait = Wait::new(1);
pub const fn half(n: u32) -> u32 { n / 2 } //~ / * killed
#[test] fn waits() { assert_eq!(Wait::new(4).0.as_secs(), 5); }
"#,
    )
    .file("tests/outside.rs", "const FOUR: u32 = subject::half(8); #[test] fn halves() { assert_eq!(FOUR, 4); }");

    check(&project, &["--re", "replace [+/] with"]).says("Rebuilding 2 mutants ");
}

#[test]
fn a_mutant_that_keeps_a_constant_from_ending_is_unviable_as_for_cargo() {
    let project = Project::with_lib(
        "pub const STEPS: u8 = {
            let (mut n, step) = (0u8, 1);
            while n < 3 { n += step & 1; } //~ & ^ unviable
            n
        };
        #[test] fn steps() { assert_eq!(STEPS, 3); }",
    );
    check(&project, &["--operators", "LOR", "--re", r"with \^"]);
}

#[test]
fn a_constant_in_a_function_is_rebuilt_only_for_a_mutant_that_no_test_kills() {
    let project = Project::with_lib(
        r#"
pub fn weeks(hours: u32) -> u32 {
    const DAY: u32 = 12 * 2; //~ * + killed //~ * / killed
    const WEEK: u32 = 8 * DAY //~ * / unviable
        - DAY; //~ - + killed //~ - / killed
    const LOW: u32 = 1 + 2; //~ + - unviable //~ + * missed
    const ONE: u32 = 2 / 2; //~ / % unviable
    match hours {
        // As a variable, it would match anything.
        DAY => 7,
        _ if hours < LOW => 0,
        _ => hours / WEEK / ONE,
    }
}
#[test] fn counts() { assert_eq!([weeks(24), weeks(167), weeks(168), weeks(340)], [7, 0, 1, 2]); }
"#,
    );

    check(&project, &["--re", "replace [-+*/] with"]).says("Rebuilding 3 mutants");
}

#[test]
fn discriminants_that_collide_are_all_found_by_one_build() {
    let project = Project::with_lib(
        r#"
#[derive(Default)]
#[repr(u8)]
pub enum Flag {
    #[default]
    None,
    Read = 1 << 1, //~ << >> unviable
    Write = 1 << 2, //~ << >> unviable
    Run = 64 >> 1, //~ >> << killed
    Own = 32 >> 3 | 16, //~ >> << missed
    Last = 127 >> 1 | 1, //~ >> << unviable
    Next,
}
#[test] fn numbers() { assert_eq!(Flag::Run as u8, 32); }
"#,
    );

    let builds = check_and_count_builds(project, &["--operators", "SOR", "--re", "with (<<|>>) in"]);

    // The switches, the questions, the two that compile, and the control.
    assert_eq!(builds, 5);
}

#[test]
fn a_call_of_a_namesake_in_another_crate_takes_no_second_build_and_one_through_an_alias_finds_its_twin() {
    let project = Project::with_lib(
        "pub struct List(pub Vec<u8>, pub u8);
        impl List {
            pub const fn new() -> Self { Self(Vec::new(), 0) }
            pub const fn with(n: u8) -> Self { Self(Vec::new(), n + 1) } //~ + - killed
        }
        pub type Other = List;
        pub const ONE: List = Other::with(1);
        #[test] fn counts() { assert_eq!(List::with(2).1, 3); }",
    );

    let builds = check_and_count_builds(project, &["--re", r"replace \+ with -"]);

    assert_eq!(builds, 1);
}

#[test]
fn a_function_that_an_attribute_makes_const_has_switches() {
    let attribute = r#"#[proc_macro_attribute]
        pub fn const_fn(_: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
            item.to_string().replacen("fn ", "const fn ", 1).parse().unwrap()
        }"#;
    let source = r#"
#[marks::const_fn]
pub fn half(n: u32) -> u32 { n / 2 } //~ / * killed
#[cfg_attr(all(), marks::const_fn)]
pub fn next(n: u32) -> u32 { n + 1 } //~ + - killed
pub const THREE: u32 = next(2);
#[test] fn counts() { assert_eq!((half(8), next(5)), (4, 6)); }
"#;
    let project = Project::with_lib(source)
        .file("Cargo.toml", crate::support::manifest("2024", "[dependencies]\nmarks = { path = 'marks' }"))
        .file("marks/Cargo.toml", "[package]\nname = 'marks'\nedition = '2024'\n[lib]\nproc-macro = true")
        .file("marks/src/lib.rs", attribute);

    let run = check(&project, &["--no-doctests", "--re", "replace [+/] with"]);

    assert!(!run.stderr.contains("Rebuilding"), "{}", run.stderr);
    assert_eq!(run.function("half")["calls"], 1);
}

#[test]
fn mutants_that_must_be_built_in_share_a_build_if_no_test_runs_two() {
    let function = |name: &str, check: &str| {
        format!("pub fn {name}() -> impl Iterator<Item = u8> {{ 5..7 }} #[test] fn {name}_test() {{ {check}; }}\n")
    };
    let source = [
        function("first", "assert_eq!(first().count(), 2)"),
        function("second", "second().count()"),
        function("third", "assert_eq!(third().count(), 2)"),
    ];
    let source = source.concat() + "pub fn next(n: u8) -> u8 { n + 1 } //~ + - unreached\n";
    let arguments = ["--re", r"replace \+ with|with .*empty.* the body"];
    let outcomes = |source: &str| {
        let mutants = check(&Project::with_lib(source), &arguments).list("mutants");
        Vec::from_iter(mutants.iter().map(|mutant| crate::support::text(&mutant["outcome"])))
    };
    let overlapping = source.clone() + "#[test] fn all() { first().chain(second()).chain(third()).count(); }";

    let builds =
        [&source, &overlapping].map(|source| super::check_and_count_builds(Project::with_lib(source), &arguments));

    assert_eq!(builds[0] + 2, builds[1]);
    assert_eq!(outcomes(&source)[..3], ["killed", "survived", "killed"]);
}
