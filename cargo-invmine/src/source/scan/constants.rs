//! Notes the constants about whose mutants the compiler can be asked all at once.

use super::scanner::Scanner;
use crate::model::{Constant, ConstantId, ConstantKind, FunctionId};
use invmine_codegen::{marks, syntax};
use quote::ToTokens;
use std::sync::Arc;
use syn::{Attribute, Fields, ItemConst, ItemEnum};

/// Each mutant of a discriminant is tried on a copy of all of them.
const MOST_VARIANTS: usize = 256;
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
        function.const_keyword.is_none()
            && self.source.text[function.body.clone()].parse().is_ok_and(|body| !syntax::mentions(body, &is_barred))
    }

    /// For each variant, its discriminant if it has one. There are none where `cfg` or fields have a part in the numbering.
    pub fn discriminants(&mut self, data: &ItemEnum) -> Vec<Option<ConstantId>> {
        let is_conditional = |attributes: &[Attribute]| {
            marks::cfgs(attributes).next().is_some() || attributes.iter().any(|it| it.path().is_ident("cfg_attr"))
        };
        let is_repr = |it: &&Attribute| marks::metas(it).iter().any(|meta| meta.path().is_ident("repr"));
        let is_plain = data.variants.iter().all(|it| matches!(it.fields, Fields::Unit) && !is_conditional(&it.attrs));
        if !is_plain || data.variants.len() > MOST_VARIANTS || self.here.is_in_macro {
            return Vec::new();
        }
        let reprs = data.attrs.iter().filter(is_repr).collect::<Vec<_>>();
        if reprs.iter().any(|it| !it.path().is_ident("repr")) {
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
