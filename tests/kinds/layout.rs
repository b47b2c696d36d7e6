//! Projects whose files, builds or settings are out of the ordinary.

use super::{check, check_all_traced};
use crate::support::{Project, manifest};

fn member(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}")
}

#[test]
fn a_workspace_with_a_cycle_strict_lints_and_files_outside() {
    let project = Project::empty()
        .file("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n[workspace.lints.rust]\nunused = \"forbid\"")
        .file("a/Cargo.toml", member("a", "[dev-dependencies]\nb.path = \"../b\"\n[lints]\nworkspace = true"))
        .file("b/Cargo.toml", member("b", "[dependencies]\na.path = \"../a\""))
        .file("../outside/shared.rs", "pub fn three() -> u8 { 3 }")
        .file("../outside/data.txt", "four")
        .file(
            "a/src/lib.rs",
            r#"#[path = "../../../outside/shared.rs"] pub mod shared;
            pub fn len() -> usize { include_str!("../../../outside/data.txt").len() + 1 } //~ + - killed
            pub fn low(n: u8) -> u8 { n & 1 } //~ & | killed
            #[test] fn works() { assert_eq!((len(), b::next(shared::three())), (5, 6)); }"#,
        )
        .file(
            "b/src/lib.rs",
            r#"pub fn next(n: u8) -> u8 { n * 2 } //~ * + killed
            #[test] fn works() { assert_eq!((a::low(4), std::fs::read("../../outside/data.txt").unwrap().len()), (0, 4)); }"#,
        );

    check_all_traced(&project);

    assert_eq!(project.read("../outside/shared.rs"), "pub fn three() -> u8 { 3 }");
}

#[test]
fn a_build_script_that_runs_the_projects_own_code() {
    let project = Project::with_lib(
        r#"pub mod size;
        include!(concat!(env!("OUT_DIR"), "/made.rs"));
        #[cfg(from_script)] pub fn gated(n: u8) -> u8 { n + 1 } //~ + - killed
        #[test] fn works() { assert_eq!((SIZE, WIDTH, gated(1), env!("NOTE")), (8, 3, 2, "hi")); }"#,
    )
    .file("Cargo.toml", manifest("2021", "[build-dependencies]\nhelper.path = \"helper\""))
    .file("src/size.rs", "pub fn size(n: u8) -> u8 { n * 2 } //~ * + killed")
    .file("helper/Cargo.toml", member("helper", ""))
    .file("helper/src/lib.rs", "pub fn width(n: u8) -> u8 { n - 1 } //~ - + killed")
    .file(
        "build.rs",
        r#"#[path = "src/size.rs"] mod size;
        fn main() {
            let text = format!("pub const SIZE: u8 = {}; pub const WIDTH: u8 = {};", size::size(4), helper::width(4));
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", text).unwrap();
            println!("cargo::rustc-cfg=from_script\ncargo::rustc-env=NOTE=hi\ncargo::rerun-if-changed=build.rs");
        }"#,
    );

    check(&project, &["--workspace"]);
}

#[test]
fn macros_that_read_or_wrap_a_functions_body() {
    let project = Project::with_lib(
        r#"#[wrap::count_tokens] pub fn counted(a: u8) -> u8 { a + 1 } //~ + - killed
        #[wrap::in_closure] pub fn wrapped(a: u8) -> u8 { if a > 9 { return 0; } a * 2 } //~ * + killed //~ > >= missed
        #[test] fn works() { assert_eq!((counted(1), TOKENS, wrapped(3)), (2, 3, 6)); }"#,
    )
    .file("Cargo.toml", manifest("2021", "[dependencies]\nwrap.path = \"wrap\""))
    .file("wrap/Cargo.toml", member("wrap", "[lib]\nproc-macro = true"))
    .file(
        "wrap/src/lib.rs",
        r#"use proc_macro::*;
        fn split(item: TokenStream) -> (TokenStream, TokenStream) {
            let mut trees: Vec<_> = item.into_iter().collect();
            let Some(TokenTree::Group(body)) = trees.pop() else { panic!() };
            (trees.into_iter().collect(), body.stream())
        }
        #[proc_macro_attribute] pub fn count_tokens(_: TokenStream, item: TokenStream) -> TokenStream {
            format!("{item} pub const TOKENS: usize = {};", split(item.clone()).1.into_iter().count()).parse().unwrap()
        }
        #[proc_macro_attribute] pub fn in_closure(_: TokenStream, item: TokenStream) -> TokenStream {
            let (head, body) = split(item);
            format!("{head} {{ (|| {{ {body} }})() }}").parse().unwrap()
        }"#,
    );

    check(&project, &[]);
}

#[test]
fn a_profile_and_a_configured_target() {
    let project = Project::with_lib(
        "pub fn wraps(a: u8, b: u8) -> u8 { a + b } //~ + - missed
        pub fn double(a: u8) -> u8 { a * 2 } //~ * + killed
        #[test] fn works() { assert!(wraps(200, 128) == 72 && double(4) == 8 && cfg!(configured)); }",
    )
    .file("Cargo.toml", manifest("2021", "[profile.dev]\npanic = \"abort\"\nopt-level = 1\nlto = \"thin\"\noverflow-checks = false"))
    .file(".cargo/config.toml", "[build]\ntarget = \"host-tuple\"\nrustflags = [\"--cfg\", \"configured\", \"-Dwarnings\", \"-Aunexpected_cfgs\"]");

    check_all_traced(&project);
}

#[cfg(unix)]
#[test]
fn a_configured_runner() {
    let project = Project::with_lib(
        r#"/// ```
        /// assert_eq!((subject::half(8), &*std::env::var("FROM_RUNNER").unwrap()), (4, "yes"));
        /// ```
        pub fn half(a: u8) -> u8 { a / 2 } //~ / * killed
        pub fn next(a: u8) -> u8 { a + 1 } //~ + - killed
        #[test] fn works() { assert_eq!((next(1), &*std::env::var("FROM_RUNNER").unwrap()), (2, "yes")); }"#,
    )
    .file(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = [\"env\", \"FROM_RUNNER=yes\"]");

    check_all_traced(&project);
}

#[test]
fn doctests_of_every_sort() {
    let source = r#"/// ```should_panic
    /// subject::limit(10);
    /// ```
    /// ```
    /// # fn main() -> Result<(), std::num::ParseIntError> {
    /// assert_eq!(subject::limit("3".parse()?), 3);
    /// # Ok(()) }
    /// ```
    pub fn limit(n: u8) -> u8 { if n >= 10 { panic!() } n } //~ >= > killed
    /// ```should_panic
    /// fn main() { subject::other(0); }
    /// ```
    pub fn other(n: u8) { if n == 0 { panic!() } } //~ == != killed
    /// ```standalone_crate
    /// assert_eq!(subject::half(8), 4);
    /// ```
    pub fn half(n: u8) -> u8 { n / 2 } //~ / * killed
    /// ```ignore
    /// assert_eq!(subject::next(1), 2);
    /// ```
    /// ```no_run
    /// assert_eq!(subject::next(1), 2);
    /// ```
    pub fn next(n: u8) -> u8 { n + 1 } //~ + - unreached
    /// ```
    /// const FOUR: u8 = subject::twice(2);
    /// assert_eq!((FOUR, subject::twice(3)), (4, 6));
    /// ```
    pub const fn twice(n: u8) -> u8 { n * 2 } //~ * + killed"#;

    for edition in ["2021", "2024"] {
        check(&super::with_edition(edition, source), &[]);
    }
}

#[test]
fn text_with_crlf_inside_a_mutated_statement() {
    let source = "\u{feff}pub fn größe(out: &mut String, n: usize) -> u32 {
        out.push_str(&\"α
        β\".repeat(n + /* 🦀 */ 1)); //~ + - killed
        if out.len() > n * 2 + r\"
        \".len() { return line!(); }
        0
    }
    #[test] fn works() { let mut out = String::new(); assert_eq!((größe(&mut out, 1), out.len()), (5, 26)); }";
    let source = source.replace("r\"\n", "r\"\u{c}\n").replace('\n', "\r\n");

    let run = check_all_traced(&Project::with_lib(&source));

    assert!(run.list("mutants").iter().any(|mutant| mutant["line"] == 3 && mutant["column"] == 21));
}

#[test]
fn a_file_that_cannot_be_parsed_is_named_and_left_alone() {
    let project = Project::with_lib(
        "#[cfg(any())] mod draft;\nmod deep;\npub fn next(a: u8) -> u8 { a + deep::one() }\n#[test] fn t() { assert_eq!(next(1), 2); }",
    )
    .file("src/draft.rs", "fn unfinished(a: u8) -> u8 {\n    a + \n}")
    .file("src/deep.rs", format!("#![allow(unused_parens)] pub fn one() -> u8 {{ {}1{} }}", "(".repeat(300), ")".repeat(300)));

    let run = project.invmine([]).exits(0).says("src/draft.rs is neither traced nor mutated: line 3");

    assert_eq!(run.says("src/deep.rs is neither traced nor mutated: its brackets nest").outcome("+", "-"), "killed");
}
