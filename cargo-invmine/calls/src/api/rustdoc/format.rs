//! The parts of rustdoc's JSON that are read. They are the same in formats 37 (Rust 1.85) to 57 (Rust 1.95).

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use std::collections::BTreeMap;

pub type Id = u32;

#[derive(Deserialize)]
pub struct Crate {
    pub root: Id,
    pub index: BTreeMap<Id, Item>,
    pub paths: BTreeMap<Id, Summary>,
}

/// Where an item is defined.
#[derive(Deserialize)]
pub struct Summary {
    /// 0 for this crate.
    pub crate_id: u32,
    pub path: Vec<String>,
    pub kind: String,
}

#[derive(Deserialize)]
pub struct Item {
    pub crate_id: u32,
    pub name: Option<String>,
    pub span: Option<Span>,
    pub visibility: Value,
    pub docs: Option<String>,
    /// Texts at first, and objects in later formats.
    pub attrs: Vec<Value>,
    pub deprecation: Option<IgnoredAny>,
    pub inner: Inner,
}

impl Item {
    pub fn has(&self, attribute: &str) -> bool {
        self.attrs.iter().any(|own| own.to_string().contains(attribute))
    }

    /// Whether users are meant to use it.
    pub fn is_offered(&self) -> bool {
        self.deprecation.is_none() && !self.has("doc(hidden)")
    }

    /// The items of traits and enums are as visible as those are.
    pub fn is_public(&self) -> bool {
        self.visibility == "public" || self.visibility == "default"
    }
}

#[derive(Deserialize)]
pub struct Span {
    pub filename: String,
    /// A line from 1, and a column.
    pub begin: [usize; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inner {
    Module { items: Vec<Id> },
    Use { name: String, id: Option<Id>, is_glob: bool },
    ExternCrate { name: String, rename: Option<String> },
    Struct { kind: Fields, generics: Generics },
    StructField(Type),
    Enum { generics: Generics, variants: Vec<Id> },
    Variant { kind: VariantFields },
    Function(Function),
    Trait { items: Vec<Id>, generics: Generics },
    Impl(Box<Impl>),
    TypeAlias { r#type: Type, generics: Generics },
    Constant { r#type: Type },
    AssocConst { r#type: Type },
    AssocType { r#type: Option<Type>, bounds: Vec<Bound> },
    Union(IgnoredAny),
    Static(IgnoredAny),
    Macro(IgnoredAny),
    ProcMacro(IgnoredAny),
    Primitive(IgnoredAny),
    TraitAlias(IgnoredAny),
    ExternType,
}

/// A field that other crates cannot see may be left out.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fields {
    Unit,
    Tuple(Vec<Option<Id>>),
    Plain(NamedFields),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariantFields {
    Plain,
    Tuple(Vec<Option<Id>>),
    Struct(NamedFields),
}

#[derive(Deserialize)]
pub struct NamedFields {
    pub fields: Vec<Id>,
    pub has_stripped_fields: bool,
}

#[derive(Deserialize)]
pub struct Function {
    pub sig: Signature,
    pub generics: Generics,
    pub header: Header,
    pub has_body: bool,
}

#[derive(Deserialize)]
pub struct Signature {
    pub inputs: Vec<(String, Type)>,
    pub output: Option<Type>,
}

#[derive(Deserialize)]
pub struct Header {
    pub is_unsafe: bool,
    pub is_async: bool,
}

#[derive(Deserialize)]
pub struct Impl {
    pub generics: Generics,
    pub r#trait: Option<Path>,
    pub r#for: Type,
    pub items: Vec<Id>,
    pub is_negative: bool,
    pub is_synthetic: bool,
    pub blanket_impl: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Generics {
    pub params: Vec<Parameter>,
    pub where_predicates: Vec<Predicate>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterKind {
    Lifetime(IgnoredAny),
    Type { bounds: Vec<Bound>, default: Option<Type>, is_synthetic: bool },
    Const { r#type: Type, default: Option<String> },
}

#[derive(Deserialize)]
pub enum Predicate {
    #[serde(rename = "bound_predicate")]
    Bound { r#type: Type, bounds: Vec<Bound> },
    #[serde(rename = "lifetime_predicate", alias = "eq_predicate")]
    Other(IgnoredAny),
}

#[derive(Deserialize)]
pub enum Bound {
    #[serde(rename = "trait_bound")]
    Trait { r#trait: Path, modifier: String },
    #[serde(rename = "outlives", alias = "use")]
    Other(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Path {
    pub id: Id,
    pub args: Option<Box<Arguments>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arguments {
    AngleBracketed { args: Vec<Argument>, constraints: Vec<Constraint> },
    Parenthesized { inputs: Vec<Type>, output: Option<Type> },
    ReturnTypeNotation,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    Lifetime(String),
    Type(Type),
    Const { expr: String },
    Infer,
}

#[derive(Deserialize)]
pub struct Constraint {
    pub name: String,
    pub binding: Binding,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    Equality { r#type: Option<Type> },
    Constraint(Vec<Bound>),
}

#[derive(Deserialize)]
pub struct DynBound {
    pub r#trait: Path,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    ResolvedPath(Path),
    DynTrait { traits: Vec<DynBound> },
    ImplTrait(Vec<Bound>),
    Generic(String),
    Primitive(String),
    FunctionPointer { sig: Box<Signature> },
    Tuple(Vec<Type>),
    Slice(Box<Type>),
    Array { r#type: Box<Type>, len: String },
    BorrowedRef { lifetime: Option<String>, is_mutable: bool, r#type: Box<Type> },
    QualifiedPath { name: String, self_type: Box<Type> },
    RawPointer(IgnoredAny),
    Pat(IgnoredAny),
    Infer,
}
