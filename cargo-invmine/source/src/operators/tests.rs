//! Each operator's edits, before and after.

use crate::scan_text;

/// The code between `«` and `»`, as each mutant leaves it. No operator means the default set.
fn mutated(operator: &str, marked: &str) -> Vec<String> {
    let text = marked.replace(['«', '»'], "");
    let shown = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
    let program = scan_text("lib.rs".as_ref(), &text, operator);
    let inside = program.mutants.iter().filter(|m| shown.start <= m.range.start && m.range.end <= shown.end);
    inside.filter(|m| m.ruled_out.is_none()).map(|mutant| program.edited(mutant, shown.clone())).collect()
}

fn in_function(operator: &str, body: &str) -> Vec<String> {
    mutated(operator, &format!("fn f(a: i32, b: i32, n: usize, p: bool, q: bool) {{ {body}; }}"))
}

#[test]
fn binary_operators_have_every_replacement_of_pols_figure_5() {
    assert_eq!(in_function("AOR", "«a + b»"), ["a - b", "a * b", "a / b", "a % b", "a", "b"]);
    assert_eq!(in_function("ROR", "«a < b»"), ["a <= b", "a > b", "a >= b", "a == b", "a != b", "true", "false"]);
    assert_eq!(in_function("COR", "«p && q»"), ["p || q", "p", "q", "true", "false"]);
    assert_eq!(in_function("SOR", "«a << b»"), ["a >> b", "a"]);
    assert_eq!(in_function("LOR", "«a & b»"), ["a | b", "a ^ b", "a", "b"]);
    assert_eq!(in_function("ASR", "«a += b»"), ["a -= b", "a *= b", "a /= b", "a %= b"]);
    assert_eq!(in_function("ASR", "«a |= b»"), ["a &= b", "a ^= b"]);
}

#[test]
fn the_default_set_is_smaller() {
    assert_eq!(
        in_function("", "let _ = «a < b + 1»"),
        ["a <= b + 1", "a > b + 1", "a >= b + 1", "a == b + 1", "a < b - 1", "a < b * 1"]
    );
}

#[test]
fn a_swap_that_would_not_parse_is_ruled_out() {
    assert_eq!(in_function("SOR", "«a as u8 >> b»"), ["a as u8"]);
    assert!(in_function("COR", "if «let 1 = a && p» {}").is_empty());
}

#[test]
fn unary_operators() {
    assert_eq!(in_function("UOI", "«a + 1»"), ["-a + 1", "!a + 1"]);
    assert!(in_function("UOI,ABS", "«n + 1»").is_empty(), "`n` is unsigned");
    assert_eq!(in_function("ABS", "«a + 1»"), ["a.abs() + 1", "-a.abs() + 1"]);
    assert_eq!(in_function("UOD", "«(-a, !p, *r)»"), ["(a, !p, *r)", "(-a, p, *r)"]);
    assert_eq!(in_function("NEG", "if «p || a > b» {}"), ["!(p || a > b)", "!p || a > b", "p || !(a > b)"]);
}

#[test]
fn another_variable_has_the_same_type() {
    assert_eq!(in_function("SVR", "«g(a, p, n)»"), ["g(b, p, n)", "g(a, q, n)"]);
    assert_eq!(mutated("VAR", "fn f(x: &str, y: &str, z: &[u8]) { «x.len()»; }"), ["y.len()"]);
    let fields = "struct S { x: u8, y: u8, z: i8 } impl S { fn f(&mut self) { «self.x = 0»; } }";
    assert_eq!(mutated("VAR", fields), ["self.y = 0"]);
}

#[test]
fn another_variant_has_the_same_shape_and_is_declared_nearby() {
    let mutated =
        |code: &str| mutated("ENUM", &format!("enum T {{ A, B, C(u8), D, E(u8), F, G }} fn f() {{ «{code}»; }}"));
    assert_eq!(mutated("T::B"), ["T::A", "T::D", "T::F"]);
    assert_eq!(mutated("T::C(1)"), ["T::E(1)"]);
}

#[test]
fn values_become_zero_none_or_default() {
    assert_eq!(in_function("ZERO", "«(a * b, v.len(), 1.5 * x)»").last().unwrap(), "(a * b, v.len(), 0.0)");
    assert_eq!(in_function("NONE", "«x = Some(a)»"), ["x = None", "x = Some(Default::default())"]);
    assert_eq!(mutated("NONE", "fn f() -> Option<u8> { «Some(1)» }"), ["None"]);
}

#[test]
fn another_method_has_the_same_signature() {
    assert_eq!(in_function("CALL", "«a.min(b)»"), ["a.max(b)"]);
    let methods = "impl S { fn x(&self) -> u8 { 1 } fn y(&self) -> u8 { 2 } fn z(&self) { «self.x()»; } }";
    assert_eq!(mutated("CALL", methods), ["self.y()"]);
}

#[test]
fn a_body_is_replaced_by_its_types_simple_values() {
    assert_eq!(mutated("BODY", "fn f() -> Result<bool, E> { «g(); h()» }"), ["Ok(true)", "Ok(false)"]);
    assert_eq!(mutated("BODY", "fn f() -> u8 { «0» }"), ["1"]);
    assert_eq!(mutated("BODY", "fn f() { «g();» }"), [""]);
    let values = |ty: &str| mutated("BODY", &format!("fn f() -> {ty} {{ «g()» }}"));
    assert_eq!(
        values("Option<(bool, &str)>"),
        [
            "None",
            r#"Some((true, ""))"#,
            r#"Some((true, "xyzzy"))"#,
            r#"Some((false, ""))"#,
            r#"Some((false, "xyzzy"))"#
        ]
    );
    assert_eq!(values("Vec<i8>"), ["Default::default()", "vec![0]", "vec![1]", "vec![-1]"]);
    assert_eq!(values("&[u8]"), ["&[]", "&[0]", "&[1]"]);
    assert_eq!(values("Option<impl Iterator<Item = ()>>"), ["Some(core::iter::empty())", "Some(core::iter::once(()))"]);
    assert_eq!(mutated("BODY", "const fn f() -> Option<Id> { «g()» }"), ["None"]);
}

#[test]
fn guards_become_constants_and_fields_fall_back_on_their_base() {
    assert_eq!(in_function("GUARD", "match a { 1 if «p && q» => g(), _ => h() }"), ["true", "false"]);
    assert_eq!(in_function("GUARD", "matches!(a, 1 if «p»)"), ["true", "false"]);
    assert_eq!(in_function("FIELD", "«S { a, b: 1, ..g() }»"), ["S {  b: 1, ..g() }", "S { a,  ..g() }"]);
    assert!(in_function("FIELD", "«S { a, b: 1 }»").is_empty());
}

#[test]
fn deletions_leave_code_that_can_compile() {
    assert_eq!(in_function("STMT", "«let c; c = 1; g(); drop(c);»"), ["let c; c = 1;  drop(c);"]);
    assert_eq!(in_function("ARM", "match a { «1 => g(), 2 => h(), _ => h()» }"), [" 2 => h(), _ => h()"]);
    assert_eq!(in_function("ARM", "match x { «Some(1) => h(),» Some(_) => g(), _ => h() }"), [""]);
    assert!(in_function("ARM", "match x { «None => h(),» Some(_) => g(), _ => h() }").is_empty());
    assert!(in_function("ARM", "match p { «true => g(), false => h()» }").is_empty());
}

#[test]
fn boundaries_move_by_one() {
    assert_eq!(in_function("LIT", "«g(0, 255u8)»"), ["g(1, 255u8)", "g(0, 254u8)"]);
    assert_eq!(in_function("RANGE", "for i in «2..n» {}"), ["3..n", "2..n - 1", "2..n + 1"]);
}

#[test]
fn a_type_is_told_from_its_namesake() {
    let types = "mod a { #[derive(Default)] pub struct S { x: u8, y: u8 } } mod b { pub struct S { x: u8, z: u8 } }";
    let set_x = "{ fn f(&mut self) { «self.x = 0»; } }";
    for (place, expected) in [
        (format!("impl a::S {set_x}"), "self.y = 0"),
        (format!("use b::S; impl S {set_x}"), "self.z = 0"),
        (format!("pub use a::*; mod c {{ use super::*; use crate::c::*; impl S {set_x} }}"), "self.y = 0"),
        (format!("mod c {{ use crate::b::{{self as other}}; impl other::S {set_x} }}"), "self.z = 0"),
    ] {
        assert_eq!(mutated("VAR", &format!("{types} {place}")), [expected], "{place}");
    }
    assert_eq!(mutated("BODY", &format!("{types} fn f() -> a::S {{ «g()» }}")), ["Default::default()"]);
    assert!(mutated("BODY", &format!("{types} fn f() -> b::S {{ «g()» }}")).is_empty());
}
