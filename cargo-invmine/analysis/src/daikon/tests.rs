use super::export::Exporter;
use super::*;
use crate::invariant::Sampler;
use crate::testing::{call, data, int, list, option, size, text};
use std::collections::BTreeMap;

fn read(text: &str) -> Result<Trace, String> {
    let mut trace = Trace::default();
    trace.read(text.as_bytes()).map(|()| trace).map_err(|error| error.to_string())
}

fn mined(text: &str) -> BTreeMap<String, Vec<String>> {
    let listings = read(text).unwrap().mine().into_iter();
    listings.map(|listing| (listing.point, listing.lines.into_iter().map(|line| line.text).collect())).collect()
}

/// Each variable is a name, a type and further lines.
fn declare(point: &str, variables: &[(&str, &str, &str)]) -> String {
    let variable = |(name, kind, rest): &(&str, &str, &str)| {
        format!("variable {name}\n dec-type {kind}\n rep-type {kind}\n{rest}")
    };
    format!("ppt {point}\n{}\n", variables.iter().map(variable).collect::<String>())
}

fn sample(point: &str, values: &[(&str, String)]) -> String {
    format!("{point}\n{}\n", values.iter().map(|(name, value)| format!("{name}\n{value}\n1\n")).collect::<String>())
}

/// Calls of `boolean Gate.open(int n)`, which adds 1 to `this.count` if `n` is positive.
fn gate(calls: i64) -> String {
    let (count, n) = (("this.count", "int", ""), ("n", "int", " flags is_param\n"));
    let parent = "\nparent parent Gate:::OBJECT 1";
    let mut text =
        declare("Gate:::OBJECT", &[count]) + &declare(&format!("Gate.open(int):::ENTER{parent}"), &[count, n]);
    text += &declare(&format!("Gate.open(int):::EXIT9{parent}"), &[count, n, ("return", "boolean", "")]);
    for (before, n) in (0..calls).map(|call| (call % 13, call * 5 % 7 - 3)) {
        let values = |count: i64| vec![("this.count", count.to_string()), ("n", n.to_string())];
        text += &sample("Gate.open(int):::ENTER", &values(before));
        text += &sample(
            "Gate.open(int):::EXIT9",
            &[values(before + i64::from(n > 0)), vec![("return", (n > 0).to_string())]].concat(),
        );
    }
    text
}

#[test]
fn a_parent_states_what_its_children_share_and_a_boolean_result_splits() {
    let points = mined(&gate(200));
    assert_eq!(points["Gate:::OBJECT"], ["this.count >= 0"]);
    assert!(points.iter().all(|(point, lines)| point == "Gate:::OBJECT" || !lines.contains(&"this.count >= 0".into())));
    let exit = &points["Gate.open(int):::EXIT"];
    for line in ["this.count >= orig(this.count)", "(return == false)  <==>  (orig(n) <= 0)"] {
        assert!(exit.iter().any(|found| found == line), "{line} is not in {exit:#?}");
    }
    let opened = &points["Gate.open(int):::EXIT;condition=\"return == true\""];
    assert!(opened.contains(&"this.count - orig(this.count) - 1 == 0".into()), "{opened:#?}");
}

#[test]
fn one_sample_in_thousands_refutes_a_guess() {
    let mut text = declare("P:::POINT", &[("x", "int", ""), ("y", "int", "")]);
    text.extend((0..9000).map(|n| {
        sample("P:::POINT", &[("x", (n + 10).to_string()), ("y", (n + if n == 7777 { 11 } else { 10 }).to_string())])
    }));
    assert_eq!(mined(&text)["P:::POINT"], ["x <= y"]);
}

#[test]
fn version_1_reads_constants_arrays_comparability_and_missing_values() {
    let mut text = "VarComparability\nimplicit\n\nDECLARE\nP:::POINT\nMAX\nint\nint = 50\n1\na[]\nint[]\nint[]\n2[1]\ni\nint\nint\n1\nj\nint\nint\n3\n\n".to_owned();
    for n in 0..20 {
        let items = if n == 5 { "nonsensical".into() } else { format!("[ {} {} 0x{:x} 90 ]", n + 10, n + 11, n + 20) };
        text += &sample("P:::POINT", &[("a[]", items), ("i", (n % 4).to_string()), ("j", (n % 4).to_string())]);
    }
    let lines = &mined(&text)["P:::POINT"];
    for line in ["a[] sorted by <", "size(a[]) == 4", "MAX > i", "i <= size(a[])-1"] {
        assert!(lines.iter().any(|found| found == line), "{line} is not in {lines:#?}");
    }
    assert!(lines.iter().all(|line| line != "i == j" && line != "MAX == 50"), "{lines:#?}");
}

#[test]
fn each_kind_of_claim_has_daikons_spelling() {
    let spelled = |kinds: [&str; 2], values: fn(i64) -> [String; 2]| {
        let names = [("x", kinds[0]), ("y", kinds[1])]
            .map(|(name, kind)| name.to_owned() + &"[]"[..2 * usize::from(kind.ends_with(']'))]);
        let mut text = declare("P:::POINT", &[(&names[0], kinds[0], ""), (&names[1], kinds[1], "")]);
        text.extend((10..70).map(values).map(|[x, y]| sample("P:::POINT", &[(&names[0], x), (&names[1], y)])));
        mined(&text).remove("P:::POINT").unwrap().join("; ")
    };
    for (found, expected) in [
        (spelled(["int"; 2], |n| [n, 5 - 3 * n].map(|it| it.to_string())), "3 * x + y - 5 == 0"),
        (spelled(["int"; 2], |n| [n, n * n].map(|it| it.to_string())), "y == x**2"),
        (spelled(["int"; 2], |n| [n % 2 + 7, 0].map(|it| it.to_string())), "x one of { 7, 8 }; y == 0"),
        (spelled(["hashcode"; 2], |n| [7, n].map(|it| it.to_string())), "x has only one value; x != null; y != null"),
        (
            spelled(["hashcode[]", "int"], |n| ["[4 5]".into(), n.to_string()]),
            "x[] contains no nulls and has only one value, of length 2",
        ),
        (spelled(["int[]", "int"], |n| [format!("[{n} {n}]"), (n + 1 + n % 7).to_string()]), "x[] elements are equal"),
        (spelled(["int[]", "int"], |n| [format!("[{n} 3 9]"), (n + 1 + n % 7).to_string()]), "x[] elements < y"),
        (spelled(["int[]"; 2], |n| [format!("[{n} 3 9]"), format!("[{} 4 99]", n + 1)]), "x[] < y[] (elementwise)"),
    ] {
        assert!(found.contains(expected), "{expected} is not in {found}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    assert_eq!(mined(&format!("\u{feff}{}", gate(50).replace('\n', "\r\n"))), mined(&gate(50)));
}

#[test]
fn each_fault_gets_its_line_and_cause() {
    let declared = declare("f():::ENTER", &[("x", "int", "")]) + &declare("f():::EXIT1", &[]);
    let error = |rest: &str| read(&format!("{declared}{rest}")).err().unwrap();
    assert_eq!(error("f():::ENTER\nx\nseven\n1\n"), "line 10: `seven` is no value for `x`");
    assert_eq!(error("f():::ENTER\ny\n"), "line 9: `f():::ENTER` should have the variable `x` here, not `y`");
    assert_eq!(error("f():::ENTER\nx\n7\n"), "line 11: the file ends inside a sample of `f():::ENTER`");
    assert_eq!(error("f():::ENTER\nx\n7\n3\n"), "line 11: the modified bit of `x` must be 0, 1 or 2");
    assert_eq!(error("f():::EXIT1\n\n"), "line 8: this exit from `f()` has no entry");
    assert_eq!(error("ppt g:::P\nvariable x\n\n"), "line 9: `x` has no `rep-type`");
    assert!(error("g():::ENTER\n").starts_with("line 8: `g():::ENTER` is not declared"));
}

#[test]
fn no_cut_or_damage_makes_the_reader_panic() {
    let (text, mut rng, mut errors) = (gate(4), fastrand::Rng::with_seed(1), 0);
    for end in 0..text.len() {
        let mut bytes = text.as_bytes().to_vec();
        bytes[end] = *rng.choice(b"\n []\"-9:x\0").unwrap();
        for input in [&text.as_bytes()[..end], &bytes] {
            let mut trace = Trace::default();
            errors += usize::from(trace.read(input).map(|()| trace.mine()).is_err());
        }
    }
    assert!(errors > text.len());
}

#[test]
fn exported_calls_read_back() {
    let log = |len: usize| data("Log", "", &[("len", size(len)), ("items", list(0..len as i64))]);
    let calls: Vec<_> = (0..12usize)
        .map(|n| {
            let inputs = [("&mut self", log(n)), ("&note", text("a \"b\"\n"))];
            call("Log::add", &inputs, &[("result", option(Some(int(n as i64)))), ("&mut self", log(n + 1))])
        })
        .collect();
    let (mut sampler, mut file) = (Sampler::default(), Vec::new());
    calls.iter().for_each(|call| sampler.add(0, call.clone()));
    let mut exporter = Exporter::new(&sampler, &mut file).unwrap();
    calls.iter().for_each(|call| exporter.write(call).unwrap());

    let points = mined(&String::from_utf8(file).unwrap());
    assert!(points["Log:::OBJECT"].contains(&"self.len == size(self.items[])".into()), "{points:#?}");
    assert_eq!(points["Log.add(self, note):::ENTER"][0], r#"note == "a \"b\"\n""#);
    assert!(points["Log.add(self, note):::EXIT"].contains(&"return == \"Some\"".into()), "{points:#?}");
}
