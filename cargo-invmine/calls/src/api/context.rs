//! Fills in the parameters, aliases and associated types of a declaration.

use super::declarations::{Bound, Generics};
use super::{crates::Crates, ty::Ty};
use std::cell::Cell;
use std::collections::BTreeMap;

/// Bounds and aliases may refer to each other without end.
const MAX_DEPTH: usize = 16;

#[derive(Clone)]
pub struct Context<'a> {
    pub crates: &'a Crates<'a>,
    /// The parameters that are settled, `Self`, and associated types such as `Self::Item`.
    pub known: BTreeMap<String, Ty>,
    pub bounds: Vec<(Ty, Bound)>,
    /// Where several types would do, the one at this position is taken.
    pub choice: usize,
    /// The most that there were to choose from.
    pub choices: Cell<usize>,
    pub depth: Cell<usize>,
}

impl<'a> Context<'a> {
    pub fn new(crates: &'a Crates<'a>, generics: &Generics) -> Self {
        let (known, bounds, choices, depth) = Default::default();
        Self { crates, known, bounds, choice: 0, choices, depth }.with(generics)
    }

    /// Inside a declaration that is given these arguments.
    pub fn inside(crates: &'a Crates<'a>, generics: &Generics, arguments: &[Ty]) -> Self {
        let mut context = Self::new(crates, generics);
        let names = generics.parameters.iter().map(|parameter| parameter.name.clone());
        context.known.extend(names.zip(arguments.iter().cloned()));
        context
    }

    pub fn with(mut self, generics: &Generics) -> Self {
        self.bounds.extend_from_slice(&generics.bounds);
        for parameter in &generics.parameters {
            self.known.extend(parameter.constant.clone().map(|value| (parameter.name.clone(), value)));
        }
        self
    }

    /// Settles the parameters in `pattern` so that it is `ty`, which then is `Self`. Tells whether that worked.
    pub fn unify(&mut self, pattern: &Ty, ty: &Ty) -> bool {
        self.bind(pattern, ty);
        self.known.insert("Self".into(), ty.clone());
        self.ty(pattern) == *ty
    }

    fn bind(&mut self, pattern: &Ty, ty: &Ty) {
        match pattern {
            Ty::Constant(name) if !self.known.contains_key(name) => {}
            Ty::Parameter(name) | Ty::Constant(name) => _ = self.known.insert(name.clone(), ty.clone()),
            _ => pattern.parts().iter().zip(ty.parts()).for_each(|(inner, part)| self.bind(inner, part)),
        }
    }

    /// As a caller gets it, who knows some types only by their traits.
    pub fn output(&self, ty: &Ty) -> Ty {
        self.read(ty, true)
    }

    /// As a caller gives it, who chooses every type.
    pub fn ty(&self, ty: &Ty) -> Ty {
        self.read(ty, false)
    }

    fn read(&self, ty: &Ty, is_output: bool) -> Ty {
        let inner = |ty: &Ty| self.read(ty, is_output);
        let each = |all: &[Ty]| Vec::from_iter(all.iter().map(inner));
        self.depth.set(self.depth.get() + 1);
        let read = match ty {
            _ if self.depth.get() > MAX_DEPTH => Ty::Unknown(ty.name()),
            Ty::Reference { is_mutable, to } => inner(to).borrowed(*is_mutable),
            Ty::Slice(item) => Ty::Slice(inner(item).into()),
            Ty::Array(item, length) => match self.known.get(length) {
                Some(Ty::Constant(length)) => Ty::Array(inner(item).into(), length.clone()),
                _ => Ty::Array(inner(item).into(), length.clone()),
            },
            Ty::Tuple(fields) => Ty::Tuple(each(fields)),
            Ty::Closure(inputs, output) => Ty::Closure(each(inputs), inner(output).into()),
            Ty::Standard(path, arguments) => Ty::Standard(path.clone(), each(arguments)),
            Ty::Named(path, arguments) => {
                let mut arguments = each(arguments);
                if let Some(data) = self.crates.data(path) {
                    arguments.resize(data.generics.parameters.len(), Ty::Defaulted);
                }
                Ty::Named(path.clone(), arguments)
            }
            Ty::Alias(path, arguments) => {
                self.aliased(path, &each(arguments), is_output).unwrap_or(Ty::Unknown(path.clone()))
            }
            Ty::Parameter(name) | Ty::Constant(name) if let Some(known) = self.known.get(name) => known.clone(),
            Ty::Parameter(_) => self.choose(ty, &[]),
            Ty::Projection(base, name) => self.projected(base, name).unwrap_or(Ty::Unknown(name.clone())),
            Ty::Bounded(bounds) if is_output => self.opaque(bounds),
            Ty::Bounded(bounds) => self.choose(ty, bounds),
            _ => ty.clone(),
        };
        self.depth.set(self.depth.get() - 1);
        read
    }

    fn aliased(&self, path: &str, arguments: &[Ty], is_output: bool) -> Option<Ty> {
        let (generics, target) = self.crates.of(path)?.aliases.get(path)?;
        let mut inside = Self { depth: self.depth.clone(), ..Self::inside(self.crates, generics, arguments) };
        for parameter in generics.parameters.iter().skip(arguments.len()) {
            inside.known.insert(parameter.name.clone(), inside.read(parameter.default.as_ref()?, is_output));
        }
        Some(inside.read(target, is_output))
    }

    fn projected(&self, base: &Ty, name: &str) -> Option<Ty> {
        if let Ty::Parameter(parameter) = base
            && let Some(known) = self.known.get(&format!("{parameter}::{name}"))
        {
            return Some(known.clone());
        }
        let base = self.ty(base);
        base.item().filter(|_| name == "Item").or_else(|| self.associated(&base, name))
    }

    /// As one of the type's `impl` blocks has it.
    pub fn associated(&self, ty: &Ty, name: &str) -> Option<Ty> {
        let of_others = self.crates.own.impls.iter().filter(|_| !ty.referent().is_own());
        self.crates.impls(ty.referent()).chain(of_others).find_map(|block| {
            let (_, associated) = block.types.iter().find(|(own, _)| own == name)?;
            let mut context = Self { depth: self.depth.clone(), ..Self::new(self.crates, &block.generics) };
            context.unify(&block.ty, ty).then(|| context.output(associated))
        })
    }

    fn opaque(&self, bounds: &[Bound]) -> Ty {
        let known = |bound: &Bound| match bound.name() {
            _ if !bound.is_standard() => None,
            "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => {
                Some(Ty::Iterator(self.output(bound.associated("Item")?).into()))
            }
            "Future" => Some(Ty::Future(self.output(bound.associated("Output")?).into())),
            "Display" | "Error" => Some(Ty::Displayed),
            _ => None,
        };
        let name = || format!("impl {}", bounds.first().map_or("", Bound::name));
        bounds.iter().find_map(known).unwrap_or_else(|| Ty::Unknown(name()))
    }
}
