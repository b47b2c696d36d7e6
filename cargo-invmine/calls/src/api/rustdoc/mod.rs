//! Turns rustdoc's JSON into declarations. The compiler has resolved `cfg`, macros and names in it.

mod exports;
mod format;

use super::declarations::{Bound, Data, Declarations, Function, Generics, Impl, Input, Parameter, Place, Shape, Trait};
use super::ty::Ty;
use crate::model::last_name;
use format::{Argument, Arguments, Binding, Crate, Fields, Id, Inner, Item, ParameterKind, Type, VariantFields};

const STANDARD_CRATES: [&str; 3] = ["std", "core", "alloc"];
/// The modules of `std` that lie two deep.
const INNER_MODULES: [&str; 2] = ["atomic", "mpsc"];
/// Small enough that a few calls fill a container of this size.
const CONSTANT: &str = "4";
/// Each parameter gets another.
const SIGNS: [&str; 3] = ["'*'", "'?'", "','"];

/// The crate's own items get paths that start with `root`.
pub fn read(json: &[u8], root: &str) -> serde_json::Result<Declarations> {
    let reader = Reader { krate: serde_json::from_slice(json)?, root };
    let mut all = Declarations { exports: exports::exports(&reader.krate, |id| reader.path(id)), ..Default::default() };
    let mut items = Vec::from_iter(reader.krate.index.iter().filter(|(_, item)| item.crate_id == 0));
    items.sort_by_key(|(_, item)| item.span.as_ref().map(|span| (&span.filename, span.begin)));
    for (&id, item) in items {
        reader.add(id, item, &mut all);
        all.docs.extend(item.docs.clone().filter(|_| root == "crate"));
    }
    Ok(all)
}

fn documents_panic(item: &Item) -> bool {
    let docs = item.docs.as_deref().unwrap_or_default().to_lowercase();
    let is_denial = |line: &str| ["not panic", "never panic", "panic!"].iter().any(|words| line.contains(words));
    docs.lines().any(|line| line.contains("panic") && !is_denial(line))
}

fn place(item: &Item) -> Place {
    item.span.as_ref().map(|span| Place { file: span.filename.clone().into(), line: span.begin[0] }).unwrap_or_default()
}

/// Those that it names.
fn lifetimes(ty: &Type) -> Vec<&str> {
    match ty {
        Type::BorrowedRef { lifetime, r#type, .. } => {
            lifetime.as_deref().into_iter().chain(lifetimes(r#type)).collect()
        }
        Type::Slice(inner) | Type::Array { r#type: inner, .. } => lifetimes(inner),
        Type::Tuple(fields) => fields.iter().flat_map(lifetimes).collect(),
        Type::ResolvedPath(path) if let Some(Arguments::AngleBracketed { args, .. }) = path.args.as_deref() => {
            let each = args.iter().map(|argument| match argument {
                Argument::Lifetime(name) => vec![&**name],
                Argument::Type(inner) => lifetimes(inner),
                _ => Vec::new(),
            });
            each.flatten().filter(|name| *name != "'_").collect()
        }
        _ => Vec::new(),
    }
}

struct Reader<'a> {
    krate: Crate,
    root: &'a str,
}

impl Reader<'_> {
    /// Where an item is defined; or for one of `std`, where it is exported.
    fn path(&self, id: Id) -> Option<String> {
        let summary = self.krate.paths.get(&id)?;
        Some(match &Vec::from_iter(summary.path.iter().map(String::as_str))[..] {
            [_, rest @ ..] if summary.crate_id == 0 => [&[self.root], rest].concat().join("::"),
            [krate, module, rest @ .., name] if STANDARD_CRATES.contains(krate) => {
                let inner = rest.first().filter(|inner| INNER_MODULES.contains(inner));
                Vec::from_iter(["std", *module].into_iter().chain(inner.copied()).chain([*name])).join("::")
            }
            whole => whole.join("::"),
        })
    }

    fn items<'s>(&'s self, ids: &'s [Id]) -> impl Iterator<Item = (&'s Item, String)> {
        ids.iter().filter_map(|id| self.krate.index.get(id)).map(|item| (item, item.name.clone().unwrap_or_default()))
    }

    fn add(&self, id: Id, item: &Item, all: &mut Declarations) -> Option<()> {
        if let Inner::Impl(block) = &item.inner {
            all.impls.push(self.block(item, block)?);
        }
        // Of the items in blocks, only variants have paths.
        let path = self.path(id)?;
        let data =
            |generics, shapes, is_enum| Data { generics: self.generics(generics), shapes, is_enum, place: place(item) };
        match &item.inner {
            Inner::Function(function) => all.functions.push((path, self.function(item, function))),
            Inner::Constant { r#type } => all.constants.push((path, self.ty(r#type))),
            Inner::TypeAlias { r#type, generics } => {
                _ = all.aliases.insert(path, (self.generics(generics), self.ty(r#type)))
            }
            Inner::Struct { kind, generics } => {
                let shape = match kind {
                    Fields::Unit => Shape { is_unit: true, ..self.numbered(item, &[]) },
                    Fields::Tuple(fields) => self.numbered(item, fields),
                    Fields::Plain(fields) => self.named(item, fields),
                };
                all.data.insert(path, data(generics, vec![shape], false));
            }
            Inner::Enum { generics, variants } => {
                let shapes = self.items(variants).filter_map(|(variant, _)| match &variant.inner {
                    Inner::Variant { kind: VariantFields::Plain } => {
                        Some(Shape { is_unit: true, ..self.numbered(variant, &[]) })
                    }
                    Inner::Variant { kind: VariantFields::Tuple(fields) } => Some(self.numbered(variant, fields)),
                    Inner::Variant { kind: VariantFields::Struct(fields) } => Some(self.named(variant, fields)),
                    _ => None,
                });
                all.data.insert(path, data(generics, shapes.collect(), true));
            }
            Inner::Trait { items, generics } => {
                let types = self.items(items).filter_map(|(member, name)| match &member.inner {
                    Inner::AssocType { bounds, .. } => Some((name, Ty::Bounded(self.bounds(bounds)))),
                    _ => None,
                });
                let whole = Trait {
                    generics: self.generics(generics),
                    functions: self.functions(items),
                    types: types.collect(),
                };
                all.traits.insert(path, whole);
            }
            _ => {}
        }
        Some(())
    }

    fn numbered(&self, item: &Item, ids: &[Option<Id>]) -> Shape {
        let field = |id: &Option<Id>| {
            let field = self.krate.index.get(id.as_ref()?).filter(|field| field.is_public() && field.is_offered())?;
            let Inner::StructField(ty) = &field.inner else { return None };
            Some((field.name.clone()?, self.ty(ty)))
        };
        let fields = Vec::from_iter(ids.iter().filter_map(field));
        let is_closed_variant = matches!(item.inner, Inner::Variant { .. }) && !item.is_offered();
        let is_open = fields.len() == ids.len() && !item.has("non_exhaustive") && !is_closed_variant;
        Shape { name: item.name.clone().unwrap_or_default(), fields, has_names: false, is_unit: false, is_open }
    }

    fn named(&self, item: &Item, named: &format::NamedFields) -> Shape {
        let shape = self.numbered(item, &Vec::from_iter(named.fields.iter().copied().map(Some)));
        Shape { has_names: true, is_open: shape.is_open && !named.has_stripped_fields, ..shape }
    }

    /// `None` for those that the compiler supplies.
    fn block(&self, item: &Item, block: &format::Impl) -> Option<Impl> {
        if block.is_negative || block.is_synthetic || block.blanket_impl.is_some() {
            return None;
        }
        let mut found = Impl {
            generics: self.generics(&block.generics),
            implements: block.r#trait.as_ref().map(|path| self.bound(path)),
            ty: self.ty(&block.r#for),
            functions: self.functions(&block.items),
            constants: Vec::new(),
            types: Vec::new(),
            is_derived: item.has("automatically_derived"),
            place: place(item),
        };
        if let Some(Inner::Trait { items, .. }) =
            block.r#trait.as_ref().and_then(|it| Some(&self.krate.index.get(&it.id)?.inner))
        {
            // A method has the docs of its trait too.
            for (_, name) in self.items(items).filter(|(declared, _)| documents_panic(declared)) {
                found.functions.iter_mut().filter(|it| it.name == name).for_each(|it| it.documents_panic = true);
            }
        }
        for (member, name) in self.items(&block.items) {
            match &member.inner {
                Inner::AssocType { r#type: Some(ty), .. } => found.types.push((name, self.ty(ty))),
                Inner::AssocConst { r#type } if member.is_public() && member.is_offered() => {
                    found.constants.push((name, self.ty(r#type)))
                }
                _ => {}
            }
        }
        Some(found)
    }

    fn functions(&self, ids: &[Id]) -> Vec<Function> {
        let read = |(item, _): (&Item, _)| {
            if let Inner::Function(own) = &item.inner { Some(self.function(item, own)) } else { None }
        };
        self.items(ids).filter_map(read).collect()
    }

    fn function(&self, item: &Item, function: &format::Function) -> Function {
        let input = |(name, ty): &(String, Type)| Input {
            ty: self.ty(ty),
            is_receiver: name == "self",
            names_lifetime: !lifetimes(ty).is_empty(),
            is_borrowed_for_ever: matches!(ty, Type::BorrowedRef { lifetime: Some(name), .. } if name == "'static"),
        };
        Function {
            name: item.name.clone().unwrap_or_default(),
            generics: self.generics(&function.generics),
            inputs: function.sig.inputs.iter().map(input).collect(),
            output: self.output(&function.sig.output),
            is_async: function.header.is_async,
            is_unsafe: function.header.is_unsafe,
            has_body: function.has_body,
            is_public: item.is_public(),
            is_offered: item.is_offered(),
            documents_panic: documents_panic(item),
            must_use: item.has("must_use"),
            place: place(item),
        }
    }

    fn generics(&self, generics: &format::Generics) -> Generics {
        let mut found = Generics::default();
        let mut bounded = Vec::new();
        for format::Parameter { name, kind } in &generics.params {
            let (default, constant) = match kind {
                ParameterKind::Lifetime(_) => {
                    found.lifetimes += 1;
                    continue;
                }
                // It stands for an `impl Trait`, which has its bounds with it.
                ParameterKind::Type { is_synthetic: true, .. } => continue,
                ParameterKind::Type { bounds, default, .. } => {
                    bounded.push((Ty::Parameter(name.clone()), bounds));
                    (default.as_ref().map(|ty| self.ty(ty)), None)
                }
                ParameterKind::Const { r#type, default } => {
                    let value = match self.ty(r#type) {
                        Ty::Primitive("bool") => "true",
                        Ty::Primitive("char") => SIGNS[found.parameters.len() % SIGNS.len()],
                        _ => CONSTANT,
                    };
                    (default.clone().map(Ty::Constant), Some(Ty::Constant(value.into())))
                }
            };
            found.parameters.push(Parameter { name: name.clone(), default, constant });
        }
        for predicate in &generics.where_predicates {
            if let format::Predicate::Bound { r#type, bounds } = predicate {
                bounded.push((self.ty(r#type), bounds));
            }
        }
        for (subject, bounds) in bounded {
            found.bounds.extend(self.bounds(bounds).into_iter().map(|bound| (subject.clone(), bound)));
        }
        found
    }

    fn bounds(&self, bounds: &[format::Bound]) -> Vec<Bound> {
        let read = |bound: &format::Bound| match bound {
            format::Bound::Trait { modifier, .. } if modifier == "maybe" => Some(Bound::named(Bound::UNSIZED)),
            format::Bound::Trait { r#trait, .. } => Some(self.bound(r#trait)),
            format::Bound::Other(_) => None,
        };
        bounds.iter().filter_map(read).collect()
    }

    /// A type's path has the same parts as a trait's.
    fn bound(&self, path: &format::Path) -> Bound {
        let mut bound = Bound::named(&self.path(path.id).unwrap_or_default());
        match path.args.as_deref() {
            Some(Arguments::AngleBracketed { args, constraints }) => {
                bound.arguments.extend(args.iter().filter_map(|argument| match argument {
                    Argument::Type(ty) => Some(self.ty(ty)),
                    Argument::Const { expr } => Some(Ty::Constant(expr.clone())),
                    Argument::Lifetime(_) | Argument::Infer => None,
                }));
                bound.types.extend(constraints.iter().map(|constraint| match &constraint.binding {
                    Binding::Equality { r#type } => (constraint.name.clone(), self.output(r#type)),
                    Binding::Constraint(bounds) => (constraint.name.clone(), Ty::Bounded(self.bounds(bounds))),
                }));
            }
            Some(Arguments::Parenthesized { inputs, output }) => {
                bound.arguments.extend(inputs.iter().map(|ty| self.ty(ty)));
                bound.types.push(("Output".into(), self.output(output)));
            }
            Some(Arguments::ReturnTypeNotation) | None => {}
        }
        bound
    }

    fn output(&self, ty: &Option<Type>) -> Ty {
        ty.as_ref().map_or(Ty::UNIT, |ty| self.ty(ty))
    }

    fn ty(&self, ty: &Type) -> Ty {
        match ty {
            Type::ResolvedPath(path) => self.resolved(path),
            Type::DynTrait { traits } => Ty::Bounded(traits.iter().map(|one| self.bound(&one.r#trait)).collect()),
            Type::ImplTrait(bounds) => Ty::Bounded(self.bounds(bounds)),
            Type::Generic(name) => Ty::Parameter(name.clone()),
            Type::Primitive(name) => Ty::primitive(name).unwrap_or(Ty::Unknown(name.clone())),
            Type::FunctionPointer { sig } => {
                Ty::Closure(sig.inputs.iter().map(|(_, ty)| self.ty(ty)).collect(), self.output(&sig.output).into())
            }
            Type::Tuple(fields) => Ty::Tuple(fields.iter().map(|field| self.ty(field)).collect()),
            Type::Slice(item) => Ty::Slice(self.ty(item).into()),
            Type::Array { r#type, len } => Ty::Array(self.ty(r#type).into(), len.clone()),
            Type::BorrowedRef { is_mutable, r#type, .. } => self.ty(r#type).borrowed(*is_mutable),
            Type::QualifiedPath { name, self_type } => Ty::Projection(self.ty(self_type).into(), name.clone()),
            Type::RawPointer(_) => Ty::Unknown("a raw pointer".into()),
            Type::Pat(_) | Type::Infer => Ty::Unknown("_".into()),
        }
    }

    fn resolved(&self, written: &format::Path) -> Ty {
        let Bound { path, mut arguments, .. } = self.bound(written);
        let is_alias = self.krate.paths.get(&written.id).is_some_and(|summary| summary.kind == "type_alias");
        match path.strip_prefix("std::") {
            Some(own) if is_alias && last_name(own) == "Result" => {
                let error = Ty::standard(&own.replace("Result", "Error"), []);
                Ty::standard("result::Result", [arguments.pop().unwrap_or(Ty::UNIT), error])
            }
            Some(_) => Ty::Standard(path, arguments),
            None if is_alias => Ty::Alias(path, arguments),
            None => Ty::Named(path, arguments),
        }
    }
}
