//! What the writer records, the reader gives back: whole, cut or damaged.

use invmine_runtime::trace::writer::{self, Settings};
use invmine_runtime::trace::{Exit, Invocation, Reader};
use invmine_runtime::{Call, Function, look};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use std::collections::BTreeSet;
use std::io;
use std::sync::LazyLock;

type Sample = (i128, u64, Option<char>, Result<f64, bool>, Vec<(i8, String)>, BTreeSet<u16>);

static ECHO: Function = Function::new("echo\t\tp\tinput\tresult", "src/lib.rs", 1);

/// A process has one trace, so every test shares it.
static RECORDED: LazyLock<(Vec<Sample>, Vec<u8>)> = LazyLock::new(|| {
    let pairs = prop::collection::vec((any::<i8>(), "\\PC{0,8}"), 0..4);
    let set = prop::collection::btree_set(any::<u16>(), 0..4);
    let strategy = (any::<i128>(), any::<u64>(), any::<Option<char>>(), any::<Result<f64, bool>>(), pairs, set);
    let mut runner = TestRunner::deterministic();
    let samples: Vec<Sample> = (0..60).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();

    let folder = tempfile::tempdir().unwrap();
    let settings = Settings { eager: true, name_threads: false, unthinned_line: 0 };
    writer::open(folder.path().to_str().unwrap(), 0, Some("the_test"), settings).unwrap();
    for sample in &samples {
        let call = Call::begin(&ECHO);
        look(sample).write(&mut call.entry());
        look(&sample.1).write(&mut call.exit());
    }
    let file = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap();
    (samples, std::fs::read(file.path()).unwrap())
});

fn read(bytes: &[u8]) -> io::Result<Vec<Invocation>> {
    Reader::new(bytes)?.collect()
}

#[test]
fn values_print_as_rust_prints_them() {
    let (samples, bytes) = &*RECORDED;
    let calls = read(bytes).unwrap();

    assert_eq!(calls.len(), samples.len());
    for (call, (a, b, c, d, e, set)) in calls.iter().zip(samples) {
        assert_eq!(call.inputs[0].to_string(), format!("{:?}", (a, b, c, d, e, Vec::from_iter(set))));
        assert!(matches!(&call.exit, Exit::Returned(outputs) if outputs[0].to_string() == b.to_string()));
        assert_eq!(&*call.test, "the_test");
    }
}

#[test]
fn a_trace_cut_anywhere_gives_the_calls_before_the_cut() {
    let (whole, mut most) = (read(&RECORDED.1).unwrap(), 0);
    for len in 0..=RECORDED.1.len() {
        let mut calls = read(&RECORDED.1[..len]).unwrap();
        calls.pop_if(|last| last.exit == Exit::Unseen);
        assert!(whole.starts_with(&calls) && calls.len() >= most, "cut at {len}");
        most = calls.len();
    }
    assert_eq!(most, whole.len());
}

#[test]
fn a_later_version_is_refused() {
    assert!(read(b"INVMINE\0\x63").unwrap_err().to_string().contains("format version 99"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_is_an_error_or_other_values_but_never_a_panic(damage in any::<[(prop::sample::Index, u8); 3]>()) {
        let mut bytes = RECORDED.1.clone();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        if let Err(error) = read(&bytes) {
            prop_assert_eq!(error.kind(), io::ErrorKind::InvalidData);
        }
    }
}
