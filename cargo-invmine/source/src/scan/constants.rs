//! Notes the constants about whose mutants the compiler can be asked all at once.

use super::scanner::Scanner;
use invmine_codegen::{marks, syntax};
use invmine_model::{Constant, ConstantId, ConstantKind, FunctionId};
use quote::ToTokens;
use std::sync::Arc;
use syn::{Attribute, Fields, ItemConst, ItemEnum, Variant};

/// Each mutant of a discriminant is tried on a copy of all of them.
const MOST_VARIANTS: usize = 256;
/// Any other attribute of an enum may be a macro that lets two variants have one number.
const INERT: [&str; 9] =
    ["allow", "cfg", "deprecated", "derive", "doc", "expect", "must_use", "non_exhaustive", "warn"];
/// A copy of a body has no probes, so it must hold no other item, and no loop that may fail to end.
const NOT_IN_COPIES: [&str; 12] =
    ["enum", "extern", "fn", "impl", "loop", "macro_rules", "mod", "static", "struct", "trait", "union", "while"];

impl Scanner<'_> {
    /// `function` is the one in whose body it is declared.
    pub fn scalar_constant(&mut self, item: &ItemConst, function: Option<FunctionId>) -> Option<ConstantId> {
        let (name, scalar) = (item.ident.to_string(), self.source.text_of(&item.ty).to_owned());
        let is_scalar = syntax::INTEGERS.contains(&&*scalar) || scalar == "bool" || scalar == "char";
        (is_scalar && name != "_" && !self.here.is_in_macro).then(|| {
            let (value, end) = (self.source.range(&item.expr), self.source.range(item).end);
            let scope = function.filter(|&function| self.can_copy_body(function));
            self.program.constants.push(Constant { kind: ConstantKind::Scalar { name, scalar }, value, end, scope })
        })
    }

    fn can_copy_body(&self, function: FunctionId) -> bool {
        let function = &self.program.functions[function];
        let is_barred = |word: &syn::Ident| NOT_IN_COPIES.iter().any(|barred| word == barred);
        function.const_marks.is_empty()
            && self.source.text[function.body.clone()].parse().is_ok_and(|body| !syntax::mentions(body, &is_barred))
    }

    /// For each variant, its discriminant if it has one. There are none where more than the variants' text has a part.
    pub fn discriminants(&mut self, data: &ItemEnum) -> Vec<Option<ConstantId>> {
        let is_conditional = |it: &Attribute| ["cfg", "cfg_attr"].iter().any(|name| it.path().is_ident(name));
        let is_plain = |it: &Variant| matches!(it.fields, Fields::Unit) && !it.attrs.iter().any(is_conditional);
        let (reprs, others): (Vec<_>, Vec<_>) = data.attrs.iter().partition(|it| it.path().is_ident("repr"));
        let is_as_written = others.into_iter().flat_map(marks::metas).all(|meta| marks::is_one_of(&meta, &INERT));
        if !is_as_written
            || self.here.is_in_macro
            || data.variants.len() > MOST_VARIANTS
            || !data.variants.iter().all(is_plain)
        {
            return Vec::new();
        }
        let repr = Arc::<str>::from(String::from_iter(reprs.iter().map(|it| it.to_token_stream().to_string())));
        let variants = Arc::<[_]>::from_iter(data.variants.iter().map(|variant| {
            (variant.ident.to_string(), variant.discriminant.as_ref().map(|(_, value)| self.source.range(value)))
        }));
        let end = self.source.range(data).end;
        let constant = |(_, value): &(_, Option<_>)| {
            let kind = ConstantKind::Discriminant { repr: repr.clone(), variants: variants.clone() };
            Some(self.program.constants.push(Constant { kind, value: value.clone()?, end, scope: None }))
        };
        variants.iter().map(constant).collect()
    }
}

#[test]
fn only_what_a_copy_shows_truly_is_copied() {
    let constants = |code: &str| {
        let mut program = crate::scan_text("lib.rs".as_ref(), code, "");
        crate::const_calls::settle_const_copies(&mut program);
        program.constants
    };
    for (attributes, variant, count) in [
        ("#[repr(u8)] #[cfg_attr(test, derive(Debug))]", "B = 2", 2),
        ("#[open_enum(allow_alias)]", "B = 2", 0),
        ("#[cfg_attr(test, repr(u8))]", "B = 2", 0),
        ("", "#[cfg(test)] B", 0),
        ("#[repr(u8)]", "B(u8)", 0),
    ] {
        assert_eq!(
            constants(&format!("{attributes} enum E {{ A = 1, {variant} }}")).len(),
            count,
            "{attributes} {variant}"
        );
    }
    for (rest, is_copied) in
        [("", true), ("while N > 9 {}", false), ("fn inner() {}", false), ("const M: u8 = two();", false)]
    {
        let code = format!("const fn two() -> u8 {{ 2 }} fn f() {{ const N: u8 = 1 + 2; {rest} }}");
        assert_eq!(constants(&code).raw[0].scope.is_some(), is_copied, "{rest}");
    }
}
