//! Generated sequences against the compiler, and shrinking against brute force.

use super::{compose::Composer, compose::Entry, menu::Menu, shrink::shrink, statements::Statements, values::Values};
use crate::api::api_of_text;
use crate::model::{Api, Argument, Seeds, Sequence, Step, text_of};
use invmine_runtime::driver::wire::Answer;
use std::collections::BTreeSet;

const BORROWING: &str = "
    #[derive(Clone, Default)] pub struct Book { pages: Vec<u8> }
    pub struct Reader<'a>(&'a Book);
    pub struct Editor<'a>(&'a mut Book);
    pub struct Shelf<'a>(Vec<&'a Book>);
    impl Book {
        pub fn add(&mut self, page: u8) { self.pages.push(page) }
        pub fn read(&self) -> Reader<'_> { Reader(self) }
        pub fn edit(&mut self) -> Editor<'_> { Editor(self) }
        pub fn join(self, _: Book) -> Book { self }
        pub fn copy_from(&mut self, other: &Book) { self.pages = other.pages.clone() }
    }
    impl<'a> Reader<'a> { pub fn book(&self) -> Option<&'a Book> { Some(self.0) } }
    impl Editor<'_> { pub fn tear(&mut self) -> Option<u8> { self.0.pages.pop() } }
    impl Drop for Editor<'_> { fn drop(&mut self) {} }
    impl<'a> Shelf<'a> {
        pub fn new() -> Self { Shelf(Vec::new()) }
        pub fn put(&mut self, book: &'a Book) { self.0.push(book) }
        pub fn len(&self) -> usize { self.0.len() }
    }
";

fn sequences(api: &Api, count: usize) -> Vec<Sequence> {
    let (menu, seeds, modest) = (&Menu::new(api, &Default::default()), &Seeds::default(), &BTreeSet::new());
    let mut composer = Composer { api, menu, modest, values: Values { seeds, rng: fastrand::Rng::with_seed(1) } };
    let mut all = Vec::from_iter(menu.calls.iter().filter_map(|&call| composer.fresh(call)));
    while all.len() < count {
        let [entry, other] = [(); 2].map(|()| Entry {
            sequence: all[composer.values.rng.usize(all.len() / 2..all.len())].clone(),
            ..Entry::default()
        });
        all.extend(composer.changed(&entry, &other));
    }
    all
}

/// A driver has no borrow checker but the model, so what the model accepts must compile.
#[test]
fn rustc_accepts_the_borrows_of_every_generated_sequence() {
    let (api, mut text) = (&api_of_text(BORROWING), BORROWING.to_owned());
    let all = sequences(api, 400);
    for (index, sequence) in all.iter().enumerate() {
        let lines = Statements::new(api, sequence, &Answer::default()).failing().lines;
        text += &format!(
            "pub fn script_{index}() {{\n{}\n}}\n",
            Vec::from_iter(lines.iter().map(ToString::to_string)).join("\n")
        );
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lib.rs"), &text).unwrap();

    let mut rustc = std::process::Command::new("rustc");
    rustc.args(["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Awarnings", "lib.rs"]);
    let output = rustc.current_dir(&folder).output().unwrap();

    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        ["drop(editor", ".put(&", ".join(", ".book().unwrap()"]
            .iter()
            .all(|code| text[BORROWING.len()..].contains(code))
    );
}

#[test]
fn a_text_shrinks_to_the_shortest_part_that_will_do() {
    let (api, mut rng) = (&api_of_text("pub fn parse(text: &str) {}"), fastrand::Rng::with_seed(2));
    let text = |sequence: &Sequence| match &sequence.0[0].arguments[..] {
        [Argument::Sequence(symbols)] => text_of(symbols),
        _ => unreachable!(),
    };
    for _ in 0..100 {
        let long = Vec::from_iter((0..10).map(|_| rng.i64(120..123)));
        let wanted = text_of(&Vec::from_iter(long.iter().copied().filter(|_| rng.u32(..3) == 0)));
        let will_do = |text: &str| {
            let mut rest = text.chars();
            wanted.chars().all(|own| rest.any(|it| it == own))
        };
        let parts = (0..1 << long.len()).map(|bits| (0..long.len()).filter(move |at| bits >> at & 1 == 1));
        let parts = parts.map(|kept| text_of(&Vec::from_iter(kept.map(|at| long[at]))));
        let shortest = parts.filter(|part| will_do(part)).min_by_key(String::len);
        let sequence =
            Sequence(vec![Step { call: 0usize.into(), arguments: vec![Argument::Sequence(long.into())], label: 0 }]);

        let shrunk = shrink(api, &Default::default(), sequence, u64::MAX, |all| {
            Ok((all.iter().position(|it| will_do(&text(it))), 1))
        })
        .unwrap();

        assert_eq!(Some(text(&shrunk)), shortest);
    }
}
