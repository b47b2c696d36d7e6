//! Makes values of a dependency's types, by their own constructors.

use super::declarations::{Function, Impl};
use super::{catalogue::Catalogue, context::Context, functions::Callee, methods::form_of, ty::Ty};
use crate::model::{Code, Role, Scalar};
use std::collections::BTreeSet;

/// A type such as a date has dozens.
const MOST_CONSTRUCTORS: usize = 8;
/// A constructor's arguments may be of the dependency's other types, and theirs, but no further.
const DEEPEST: usize = 2;
const CONVERSIONS: [&str; 4] = ["", "FromStr", "From", "Default"];

/// What an argument costs to make. `None` if it is not worth trying.
fn cost(ty: &Ty, may_be_named: bool) -> Option<usize> {
    match (ty, ty.as_standard().0) {
        (Ty::Primitive(_) | Ty::Given(_), _) | (_, "String" | "Duration" | "SystemTime") => Some(1),
        (Ty::Reference { is_mutable: false, .. } | Ty::Slice(_) | Ty::Array(..), _) | (_, "Vec") => {
            cost(&ty.parts()[0], may_be_named)
        }
        (Ty::Named(..), _) => may_be_named.then_some(3),
        _ => None,
    }
}

/// Constructors that differ only in the width of a number are alike.
fn kind(ty: &Ty) -> String {
    match ty.scalar() {
        Some(Scalar::Integer(_)) => "integer".into(),
        Some(Scalar::Float(_)) => "float".into(),
        _ => ty.name().replace("String", "str").replace("Vec", "u8"),
    }
}

struct Constructor<'a> {
    block: &'a Impl,
    function: &'a Function,
    context: Context<'a>,
    kinds: Vec<String>,
    cost: usize,
}

impl<'a> Catalogue<'a> {
    /// `depth` counts the constructors that lead to it.
    pub fn add_constructors(&mut self, ty: &Ty, depth: usize) {
        let may_be_named = depth < DEEPEST;
        self.add_shapes(ty, |field| cost(field, may_be_named).is_some());
        let mut all = Vec::new();
        for block in self.crates.impls(ty).filter(|block| CONVERSIONS.contains(&block.trait_name())) {
            let mut context = Context::new(self.crates, &block.generics);
            if context.unify(&block.ty, ty) {
                all.extend(block.functions.iter().filter_map(|it| constructor(block, it, &context, may_be_named)));
                self.add_constants(block, ty, &context);
            }
        }
        // Those that the project itself uses are vouched for. One with no argument gives only one value.
        let words = &self.crates.seeds.words;
        let is_usual = |it: &Constructor| it.block.implements.is_some() || words.contains(&it.function.name);
        all.sort_by_key(|it| {
            (it.cost > it.kinds.len(), !is_usual(it), it.kinds.len().abs_diff(1), !it.kinds.contains(&"str".into()))
        });
        let mut seen = BTreeSet::new();
        all.retain(|it| seen.insert((&it.function.name, it.kinds.clone())));
        let prefix = ty.prefix(self.crates).unwrap_or_default();
        for Constructor { block, function, context, .. } in all.into_iter().take(MOST_CONSTRUCTORS) {
            let form = ty.spelling(self.crates).and_then(|own| form_of(block.trait_name(), own, Code::default()));
            let callee = Callee {
                function,
                owner: Some(ty),
                prefix: prefix.clone(),
                form: form.as_ref(),
                traits: &[],
                role: Role::Builder,
            };
            self.add_function(&callee, &context);
        }
    }
}

fn constructor<'a>(
    block: &'a Impl,
    function: &'a Function,
    outer: &Context<'a>,
    may_be_named: bool,
) -> Option<Constructor<'a>> {
    (function.is_public && function.is_offered && !function.is_unsafe && !function.has_receiver()).then_some(())?;
    let context = outer.clone().with(&function.generics);
    // Only the crate's own types are looked up, since each other crate would have to be read.
    let home = block.ty.named()?.split("::").next()?;
    let is_far = |ty: &Ty| ty.any(&|part| part.named().is_some_and(|path| !path.starts_with(&format!("{home}::"))));
    (!function.inputs.iter().any(|input| is_far(&input.ty))).then_some(())?;
    (Some(context.output(&function.output).unwrapped().1) == context.known.get("Self")).then_some(())?;
    let inputs = Vec::from_iter(function.inputs.iter().map(|input| context.ty(&input.ty)));
    let cost = inputs.iter().map(|input| cost(input, may_be_named)).sum::<Option<usize>>()?;
    Some(Constructor { block, function, context: outer.clone(), kinds: inputs.iter().map(kind).collect(), cost })
}
