use crate::scan_text;
use invmine_model::Harmless::{self, *};

/// The edits that are set apart, each as `from → to`. All must have this reason.
fn set_apart(reason: Harmless, text: &str) -> Vec<String> {
    let program = scan_text("lib.rs".as_ref(), text, "");
    assert!(!program.mutants.is_empty(), "{text}");
    let harmless = program.mutants.iter().filter(|it| it.harmless.is_some());
    let harmless = harmless.inspect(|it| assert_eq!(it.harmless, Some(reason), "{text}"));
    harmless.map(|it| format!("{} → {}", program.original_text(it).trim(), it.to)).collect()
}

#[track_caller]
fn none_is_set_apart(texts: &[&str]) {
    for text in texts {
        assert!(scan_text("lib.rs".as_ref(), text, "").mutants.iter().any(|it| it.operator != "BODY"), "{text}");
        assert_eq!(set_apart(Logging, text), [""; 0], "{text}");
    }
}

#[test]
fn a_condition_that_only_logs() {
    let logged = "fn f(n: u8, m: u8) -> u8 { let gap = n - m; if n == m { warn!(\"{gap}\"); } n }";
    assert_eq!(set_apart(Logging, logged), ["- → +", "- → /", "== → !="]);
    none_is_set_apart(&[
        "fn f(n: u8, m: u8) -> u8 { if n == m { warn!(\"same\"); return m; } n }",
        "fn f(n: u8, m: u8) -> u8 { if save(n + m) { warn!(\"saved\"); } n }",
        "fn f(n: u8, m: u8) -> u8 { if n == m { println!(\"same\"); } n }",
        "fn f(n: u8, m: u8) -> u8 { let gap = n - m; info!(\"{gap}\"); gap }",
        "macro_rules! error { () => { return 0 } } fn f(n: u8, m: u8) -> u8 { if n == m { error!(); } n }",
    ]);
}

#[test]
fn a_capacity_that_nothing_can_read() {
    let reserved = "fn f(a: usize, b: usize) -> Vec<u8> { let c = a - b; let d = c + b; Vec::with_capacity(d) }";
    assert_eq!(set_apart(Capacity, reserved), ["- → +", "- → /", "+ → -", "+ → *"]);
    none_is_set_apart(&[
        "fn f(a: usize) -> Bits { Bits::with_capacity(a + a) }",
        "fn f(a: usize) -> usize { Vec::<u8>::with_capacity(a + a).capacity() }",
        "fn f(v: &mut Vec<u8>, a: usize) { v.reserve(a + a); unsafe { v.set_len(a) } }",
        "fn f(a: usize) -> Vec<u8> { let n = a + a; let mut v = Vec::with_capacity(n); v.resize(n, 0); v }",
        "fn f(a: usize) -> String { let n = a + a; String::with_capacity(n) + &format!(\"{n:3}\") }",
        "fn f(s: &mut S) -> Vec<u8> { Vec::with_capacity(s.take(1 + 2)) }",
        "impl Room { fn reserve(&self, seats: u8) {} fn f(&self, a: u8) { self.reserve(a + a) } }",
    ]);
}

#[test]
fn debug_output_that_display_does_not_use() {
    let debug = "struct A(u8, u8); impl fmt::Debug for A { fn fmt(&self, f: &mut F) -> R { write!(f, \"{}\", self.0 + self.1) } }";
    assert!(set_apart(DebugOutput, debug).contains(&"+ → -".into()));
    for body in ["write!(f, \"{:?}\", self)", "Debug::fmt(self, f)"] {
        none_is_set_apart(&[&format!("{debug} impl Display for A {{ fn fmt(&self, f: &mut F) -> R {{ {body} }} }}")]);
    }
}

#[test]
fn no_debug_output_that_may_hide_something() {
    let debug = |body: &str| {
        format!("struct A {{ n: u8, key: String }} impl Debug for A {{ fn fmt(&self, f: &mut F) -> R {{ {body} }} }}")
    };
    assert!(!set_apart(DebugOutput, &debug("write!(f, \"{} {}\", self.n + 1, self.key)")).is_empty());
    none_is_set_apart(&[
        &debug("write!(f, \"{}\", self.n + 1)"),
        &debug("if self.n > 0 { Ok(()) } else { f.write_str(&self.key) }"),
        &debug("write!(f, \"{} {}\", self.n, &self.key[..2 + 2])"),
    ]);
}

#[test]
fn hashing_less_but_not_otherwise() {
    let hash = "impl Hash for A { fn hash(&self, h: &mut H) { self.0.hash(h); if self.1 { self.2.hash(h); } } }";
    let found = set_apart(HashQuality, hash);
    assert!(found.len() == 2 && found.contains(&"self.0.hash(h); → ".into()), "{found:?}");
    none_is_set_apart(&[&format!("{hash} impl Borrow<str> for A {{}}")]);
}

#[test]
fn the_wording_of_a_panic() {
    let worded = "fn f(a: u8, b: u8) -> u8 { let over = a - b; if a == b { panic!(\"{over} over\") } a }";
    assert_eq!(set_apart(PanicWording, worded), ["- → +", "- → /"]);
    assert_eq!(
        set_apart(PanicWording, "fn f(a: u8) -> u8 { g().expect(&format!(\"{}\", a + a)) }"),
        ["+ → -", "+ → *"]
    );
    none_is_set_apart(&["fn f(a: u8) { let sum = a + a; assert!(sum < 9); }"]);
}

#[test]
fn a_tie_of_integers() {
    let function = |ty: &str, body: &str| format!("fn f(mut a: {ty}, b: {ty}) -> {ty} {{ {body} }}");
    for body in ["if a < b { a } else { b }", "if a < b { a = b; } a", "if a < b { 0 } else { a - b }"] {
        assert_eq!(set_apart(Tie, &function("u8", body)), ["< → <="], "{body}");
        none_is_set_apart(&[&function("f64", body), &function("Key", body)]);
    }
    assert_eq!(set_apart(Tie, &function("i8", "if a < 0 { -a } else { a }")), ["< → <="]);
    for body in ["if a < b { a } else { 0 }", "if a < b { a = b; g(); } a", "if a < 1 { -a } else { a }"] {
        none_is_set_apart(&[&function("i8", body)]);
    }
}

#[test]
fn an_operation_that_does_nothing_either_way() {
    assert_eq!(set_apart(Identity, "fn f(a: u8) -> [u8; 3] { [1 << 0, a * 1, a << 1] }"), ["<< → >>", "* → /"]);
    none_is_set_apart(&["fn f(stream: Stream) -> Stream { stream << 0 }"]);
}
