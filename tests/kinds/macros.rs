//! Code in macros.

use super::check;
use crate::support::{Project, text};

#[test]
fn a_mutant_in_a_rule_is_one_edit_over_all_its_expansions() {
    let project = Project::with_lib(
        "pub trait Step { fn step(self, by: Self) -> Self; fn is_small(&self) -> bool; }
        macro_rules! steps {
            ($($t:ty = $limit:expr),* $(,)?) => { $(
                impl Step for $t {
                    fn step(self, by: $t) -> $t { self + by } //~ + - killed //~ + * killed
                    fn is_small(&self) -> bool { *self < $limit } //~ < <= killed
                }
            )* };
        }
        steps!(u8 = 10, i64 = 100 * 2); //~ * + killed
        macro_rules! join {
            ($vis:vis fn $name:ident($a:ident: $t:ty, $b:ident: $u:ty)) => {
                $vis fn $name($a: $t, $b: $u) -> $t { $a + $b } //~ + - unviable
            };
        }
        join!(pub fn add(x: u8, y: u8));
        join!(pub fn append(x: String, y: &str));
        macro_rules! apply {
            ($name:ident, $op:tt) => { pub fn $name(a: u8, b: u8) -> u8 { let c = a $op b * 2; c + 1 } }; //~ + - killed
        }
        apply!(halved, /);
        macro_rules! sum {
            ($($x:expr),*) => { 1 $(+ $x * 2)* }; //~ + - killed //~ * / killed
        }
        macro_rules! total { ($name:ident($($x:ident),*)) => { pub fn $name($($x: i32),*) -> i32 { sum!($($x),*) } }; }
        total!(three(a, b, c));
        #[allow(unused_macros)]
        macro_rules! elsewhere { () => { fn other(n: u8) -> u8 { n + 1 } } } //~ + - skipped
        #[test] fn steps() {
            assert_eq!((3u8.step(1), 7i64.step(3), add(1, 1), append(String::new(), \"a\").len()), (4, 10, 2, 1));
            assert!(3u8.is_small() && 199i64.is_small() && !200i64.is_small());
            assert_eq!((halved(8, 2), three(1, 2, 3)), (9, 13));
        }",
    );

    let run = check(&project, &[]);

    assert_eq!(run.function("$t::step")["calls"], 2);
    assert_eq!(run.json()["summary"].get("out_of_reach"), None);
    project.writing(&["accept", "--no-explore"]).exits(0);
    project.text(["check"]).exits(0);
}

#[test]
fn rules_for_expressions_work_wherever_they_are_called() {
    let project = Project::with_lib(
        "macro_rules! bit { ($n:expr) => { 1u8 << $n }; } //~ << >> killed
        pub const THIRD: u8 = bit!(2);
        macro_rules! small { () => { 1 | 2 }; } //~ | & unviable
        macro_rules! ensure {
            ($condition:expr) => { if !$condition { return None; } }; //~ ! _ killed
        }
        pub fn half(n: u8) -> Option<u8> {
            ensure!(n % 2 == 0); //~ == != killed
            assert!(n < 200, \"too large\"); //~ < <= missed
            debug_assert!(n < 250);
            Some(if matches!(n, small!() if n > 1) { 0 } else { n / 2 }) //~ > >= missed //~ > < killed
        }
        /// ```
        /// const FIVE: u8 = subject::next!(4);
        /// assert_eq!(FIVE, 5);
        /// ```
        #[macro_export] macro_rules! next { ($n:expr) => { $n + 1 }; } //~ + - killed
        /// ```
        /// let n = 4;
        /// assert_eq!(subject::twice!(n), 8);
        /// ```
        #[macro_export] macro_rules! twice { ($n:expr) => {{ let n: u8 = $n; n * 2 }}; } //~ * + killed
        #[macro_export] macro_rules! untried { ($n:expr) => { $n - 1 }; } //~ - + unreached
        #[test] fn halves() { assert_eq!((THIRD, half(2), half(3), half(8)), (4, Some(0), None, Some(4))); }",
    );

    let run = check(&project, &[]);

    assert!(run.list("mutants").iter().all(|mutant| mutant["line"] != 10));
}

#[test]
fn items_in_macros_are_judged_only_where_they_are_built() {
    let project = Project::with_lib(
        "macro_rules! never { ($($item:item)*) => { $(#[cfg(any())] $item)* }; }
        macro_rules! always { ($($tokens:tt)*) => { $($tokens)* }; }
        never! { pub fn gone(n: u8) -> u8 { n + 1 } } //~ + - skipped
        never! { pub const GONE: u8 = 2 + 1; } //~ + - skipped
        always! { pub fn kept(n: u8) -> u8 { n + 1 } } //~ + - killed
        always! { pub const KEPT: u8 = 2 + 1; } //~ + - killed
        cfg_select! {
            any() => { pub fn chosen(n: u8) -> u8 { n * 3 } } //~ * + skipped
            _ => { pub fn chosen(n: u8) -> u8 { n * 3 } } //~ * + killed
        }
        thread_local!(static LIMIT: u8 = kept(1) * 4); //~ * + killed
        #[test] fn all() { assert_eq!((kept(1), KEPT, chosen(2), LIMIT.with(|it| *it)), (2, 3, 6, 8)); }",
    );

    assert_eq!(check(&project, &[]).function("chosen")["calls"], 1);
}

#[test]
fn what_stays_out_of_reach_is_counted() {
    let project = Project::with_lib(
        "macro_rules! shown { ($e:expr) => { stringify!($e) }; }
        pub fn text() -> &'static str { shown!(1 + 2) }
        #[test] fn all() { assert_eq!(text(), \"1 + 2\"); }",
    );

    project
        .text(["-v"])
        .prints("Out of reach  1 line in 1 macro")
        .says("src/lib.rs:2: the code in `shown!` is out of reach");
    assert!(project.invmine([]).list("mutants").iter().all(|mutant| text(&mutant["operator"]) == "BODY"));
}
