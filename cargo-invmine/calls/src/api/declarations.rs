//! What one crate declares. Each item goes by the path at which it is defined.

use super::ty::Ty;
use crate::code;
use crate::model::{Code, last_name};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Default)]
pub struct Declarations {
    pub data: BTreeMap<String, Data>,
    pub aliases: BTreeMap<String, (Generics, Ty)>,
    pub traits: BTreeMap<String, Trait>,
    pub functions: Vec<(String, Function)>,
    pub constants: Vec<(String, Ty)>,
    pub impls: Vec<Impl>,
    /// How other crates name an item after this crate's name, such as `::map::Entry`.
    pub exports: BTreeMap<String, String>,
    /// Of the project's items, for the examples in them.
    pub docs: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
}

/// A struct or an enum.
pub struct Data {
    pub generics: Generics,
    pub shapes: Vec<Shape>,
    pub is_enum: bool,
    pub place: Place,
}

/// A struct, or a variant of an enum.
#[derive(Clone)]
pub struct Shape {
    pub name: String,
    /// Those that are public. A tuple's are named by their numbers.
    pub fields: Vec<(String, Ty)>,
    pub has_names: bool,
    pub is_unit: bool,
    /// Whether other crates can write it out.
    pub is_open: bool,
}

impl Shape {
    /// As an expression or a pattern, with one of the `values` for each field.
    pub fn with(&self, path: &Code, values: &[Code]) -> Code {
        let named = self.fields.iter().zip(values).map(|((name, _), value)| code![name, ": ", value]);
        match (self.is_unit, self.has_names) {
            (true, _) => path.clone(),
            (_, true) => code![path, " { ", Code::list(named), " }"],
            _ => path.call(values.to_vec()),
        }
    }

    /// A pattern that any value of it matches.
    pub fn any(&self, path: &Code) -> Code {
        match (self.is_unit && self.is_open, self.has_names || !self.is_open) {
            (true, _) => path.clone(),
            (_, true) => code![path, " { .. }"],
            _ => code![path, "(..)"],
        }
    }
}

#[derive(Default)]
pub struct Generics {
    pub lifetimes: usize,
    pub parameters: Vec<Parameter>,
    /// Each with the type that it bounds.
    pub bounds: Vec<(Ty, Bound)>,
}

pub struct Parameter {
    pub name: String,
    pub default: Option<Ty>,
    /// If it is a const parameter: the value that calls give it.
    pub constant: Option<Ty>,
}

/// A trait, with its arguments. Those of a closure's trait are its inputs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound {
    pub path: String,
    pub arguments: Vec<Ty>,
    /// What it asks of associated types.
    pub types: Vec<(String, Ty)>,
}

impl Bound {
    pub const UNSIZED: &str = "std::marker::?Sized";

    pub fn named(path: &str) -> Self {
        Self { path: path.into(), arguments: Vec::new(), types: Vec::new() }
    }

    pub fn name(&self) -> &str {
        last_name(&self.path)
    }

    pub fn is_standard(&self) -> bool {
        self.path.starts_with("std::")
    }

    pub fn associated(&self, name: &str) -> Option<&Ty> {
        self.types.iter().find(|(own, _)| own == name).map(|(_, ty)| ty)
    }

    pub fn mentions(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        self.arguments.iter().chain(self.types.iter().map(|(_, ty)| ty)).any(|ty| ty.any(test))
    }
}

pub struct Trait {
    pub generics: Generics,
    pub functions: Vec<Function>,
    /// Each with its bounds.
    pub types: Vec<(String, Ty)>,
}

pub struct Impl {
    pub generics: Generics,
    pub implements: Option<Bound>,
    pub ty: Ty,
    pub functions: Vec<Function>,
    pub constants: Vec<(String, Ty)>,
    pub types: Vec<(String, Ty)>,
    pub is_derived: bool,
    pub place: Place,
}

impl Impl {
    /// Empty if it is inherent.
    pub fn trait_name(&self) -> &str {
        self.implements.as_ref().map_or("", Bound::name)
    }
}

pub struct Function {
    pub name: String,
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub output: Ty,
    pub is_async: bool,
    pub is_unsafe: bool,
    pub has_body: bool,
    pub is_public: bool,
    /// It is neither deprecated nor hidden from the docs.
    pub is_offered: bool,
    pub documents_panic: bool,
    pub must_use: bool,
    pub place: Place,
}

impl Function {
    pub fn has_receiver(&self) -> bool {
        self.inputs.first().is_some_and(|input| input.is_receiver)
    }
}

pub struct Input {
    pub ty: Ty,
    pub is_receiver: bool,
    pub names_lifetime: bool,
    /// It is a `&'static`.
    pub is_borrowed_for_ever: bool,
}
