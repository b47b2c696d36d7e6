//! Reads the types in a signature, and chooses a type for each parameter from its bounds.

use super::items::{ItemId, Items, Meaning};
use super::ty::{Ty, generics};
use quote::ToTokens;
use std::cell::Cell;
use std::collections::BTreeMap;
use syn::{GenericArgument, GenericParam, Generics, Item, Path, PathArguments, ReturnType, Type, TypeParamBound};

/// Bounds and aliases may refer to each other without end.
const MAX_DEPTH: usize = 16;
/// Small enough that a few calls fill a container of this size.
const CONSTANT: &str = "4";
const PRELUDE: [&str; 5] = ["option::Option", "result::Result", "vec::Vec", "string::String", "boxed::Box"];

#[derive(Clone)]
pub struct Context<'a> {
    pub items: &'a Items<'a>,
    module: &'a [String],
    /// The parameters that are settled, `Self`, and associated types such as `Self::Item`.
    pub known: BTreeMap<String, Ty>,
    /// Those that are not.
    bounds: BTreeMap<String, Vec<&'a Path>>,
    /// Whether a choice between two good types takes the second.
    pub is_second: bool,
    pub had_choice: Cell<bool>,
    depth: Cell<usize>,
}

fn traits<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> impl Iterator<Item = &'a Path> {
    bounds.into_iter().filter_map(|bound| if let TypeParamBound::Trait(it) = bound { Some(&it.path) } else { None })
}

fn key(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}

pub fn last_of(path: &Path) -> String {
    path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default()
}

fn written_arguments(path: &Path) -> impl Iterator<Item = &GenericArgument> {
    let bracketed = path.segments.last().and_then(|last| match &last.arguments {
        PathArguments::AngleBracketed(it) => Some(&it.args),
        _ => None,
    });
    bracketed.into_iter().flatten().filter(|it| !matches!(it, GenericArgument::Lifetime(_)))
}

/// The names of the type and const parameters, each with whether it has a default.
pub fn parameters(generics: &Generics) -> impl Iterator<Item = (String, bool)> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(it) => Some((it.ident.to_string(), it.default.is_some())),
        GenericParam::Const(it) => Some((it.ident.to_string(), it.default.is_some())),
        GenericParam::Lifetime(_) => None,
    })
}

impl<'a> Context<'a> {
    pub fn at(items: &'a Items<'a>, id: ItemId) -> Self {
        let (known, bounds, had_choice, depth) = Default::default();
        Self { items, module: &items.all[id].module, known, bounds, is_second: false, had_choice, depth }
    }

    /// Inside the declaration of a type, with these arguments.
    pub fn inside(items: &'a Items<'a>, id: ItemId, arguments: &[Ty]) -> Self {
        let mut context = Self::at(items, id);
        let names = generics(&items.all[id].item).into_iter().flat_map(parameters).map(|(name, _)| name);
        context.known = names.zip(arguments.iter().cloned()).collect();
        context.known.insert("Self".into(), Ty::Own(id, arguments.into()));
        context
    }

    pub fn declare(&mut self, generics: &'a Generics) {
        for parameter in generics.type_params() {
            self.bounds.entry(parameter.ident.to_string()).or_default().extend(traits(&parameter.bounds));
        }
        for parameter in generics.const_params() {
            let value = if key(&parameter.ty) == "bool" { "true" } else { CONSTANT };
            self.known.entry(parameter.ident.to_string()).or_insert(Ty::Constant(value.into()));
        }
        for predicate in generics.where_clause.iter().flat_map(|it| &it.predicates) {
            if let syn::WherePredicate::Type(it) = predicate {
                self.bounds.entry(key(&it.bounded_ty)).or_default().extend(traits(&it.bounds));
            }
        }
    }

    pub fn is_parameter(&self, name: &str) -> bool {
        self.bounds.contains_key(name) && name != "Self"
    }

    /// Settles the parameters in `pattern` so that it is `ty`. Tells whether it then is.
    pub fn unify(&mut self, pattern: &Type, ty: &Ty) -> bool {
        self.bind(pattern, ty);
        self.ty(pattern) == *ty
    }

    fn bind(&mut self, pattern: &Type, ty: &Ty) {
        match pattern {
            _ if self.is_parameter(&key(pattern)) || matches!(self.known.get(&key(pattern)), Some(Ty::Constant(_))) => {
                self.known.insert(key(pattern), ty.clone());
            }
            Type::Reference(it) => ty.parts().iter().take(1).for_each(|to| self.bind(&it.elem, to)),
            Type::Path(it) => {
                for (argument, part) in written_arguments(&it.path).zip(ty.parts()) {
                    if let GenericArgument::Type(inner) = argument {
                        self.bind(inner, part);
                    }
                }
            }
            _ => {}
        }
    }

    pub fn meaning(&self, path: &Path) -> Option<Meaning> {
        let names = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()));
        self.items.resolve(self.module, &names).into_iter().find(|meaning| match meaning {
            Meaning::Item(id) => !matches!(self.items.all[*id].item, Item::Fn(_)),
            Meaning::Module(_) => false,
            Meaning::Foreign(_) => true,
        })
    }

    pub fn output(&self, output: &ReturnType) -> Ty {
        if let ReturnType::Type(_, ty) = output { self.read(ty, true) } else { Ty::UNIT }
    }

    pub fn ty(&self, ty: &Type) -> Ty {
        self.read(ty, false)
    }

    fn read(&self, ty: &Type, is_result: bool) -> Ty {
        let inner = |ty: &Type| self.read(ty, is_result);
        self.depth.set(self.depth.get() + 1);
        let read = match ty {
            _ if self.depth.get() > MAX_DEPTH => Ty::Unknown(key(ty)),
            Type::Paren(it) => inner(&it.elem),
            Type::Group(it) => inner(&it.elem),
            Type::Reference(it) => inner(&it.elem).borrowed(it.mutability.is_some()),
            Type::Slice(it) => Ty::Slice(inner(&it.elem).into()),
            Type::Array(it) => match self.known.get(&key(&it.len)) {
                Some(Ty::Constant(length)) => Ty::Array(inner(&it.elem).into(), length.clone()),
                _ => Ty::Array(inner(&it.elem).into(), key(&it.len)),
            },
            Type::Tuple(it) => Ty::Tuple(it.elems.iter().map(inner).collect()),
            Type::FnPtr(it) => {
                Ty::Closure(it.inputs.iter().map(|it| inner(&it.ty)).collect(), self.output(&it.output).into())
            }
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
                let bounds = Vec::from_iter(traits(bounds));
                if is_result { self.opaque(&bounds) } else { self.choose("", &bounds) }
            }
            Type::Path(it) if it.qself.is_none() => self.named(&it.path, is_result),
            Type::Path(it) => {
                self.known.get(&format!("Self::{}", last_of(&it.path))).cloned().unwrap_or(Ty::Unknown(key(ty)))
            }
            _ => Ty::Unknown(key(ty)),
        };
        self.depth.set(self.depth.get() - 1);
        read
    }

    pub fn parameter(&self, name: &str) -> Option<Ty> {
        self.known.get(name).cloned().or_else(|| Some(self.choose(name, self.bounds.get(name)?)))
    }

    pub fn arguments(&self, path: &Path) -> Vec<Ty> {
        self.read_arguments(path, false)
    }

    fn read_arguments(&self, path: &Path, is_result: bool) -> Vec<Ty> {
        let read = |argument: &GenericArgument| match argument {
            GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. }) => {
                self.read(ty, is_result)
            }
            other => Ty::Constant(key(other)),
        };
        written_arguments(path).map(read).collect()
    }

    fn named(&self, path: &Path, is_result: bool) -> Ty {
        let (text, name) = (key(path), last_of(path));
        let projected = || self.parameter(text.strip_suffix("::Item")?)?.item();
        if let Some(ty) = self.known.get(&text).cloned().or_else(projected).or_else(|| self.parameter(&text)) {
            return ty;
        }
        let mut arguments = self.read_arguments(path, is_result);
        match self.meaning(path) {
            Some(Meaning::Item(id)) => {
                let item = &self.items.all[id].item;
                arguments.resize(generics(item).map_or(0, |it| parameters(it).count()), Ty::Defaulted);
                let Item::Type(alias) = item else { return Ty::Own(id, arguments) };
                let mut inside = Self::inside(self.items, id, &arguments);
                inside.depth.set(self.depth.get());
                for parameter in alias.generics.type_params() {
                    let name = parameter.ident.to_string();
                    if let (Some((_, default)), Some(Ty::Defaulted)) = (&parameter.default, inside.known.get(&name)) {
                        inside.known.insert(name, inside.ty(default));
                    }
                }
                inside.read(&alias.ty, is_result)
            }
            Some(Meaning::Foreign(names)) => match &Vec::from_iter(names.iter().map(String::as_str))[..] {
                ["std", module @ ("io" | "fmt"), "Result"] => {
                    let error = Ty::standard(&format!("{module}::Error"), []);
                    Ty::standard("result::Result", [arguments.pop().unwrap_or(Ty::UNIT), error])
                }
                // `use std::str` names a module, and leaves the type alone.
                ["std", _] if Ty::primitive(&name).is_some() => Ty::primitive(&name).unwrap_or(Ty::Unknown(name)),
                ["std", ..] => Ty::Standard(names.join("::"), arguments),
                _ => match PRELUDE.iter().find(|it| it.ends_with(&format!("::{name}")) && names.len() == 1) {
                    Some(path) => Ty::standard(path, arguments),
                    None => Ty::primitive(&name).unwrap_or(Ty::Unknown(name)),
                },
            },
            _ => Ty::primitive(&name).unwrap_or(Ty::Unknown(name)),
        }
    }

    fn opaque(&self, bounds: &[&Path]) -> Ty {
        let known = |bound: &&Path| match (&*last_of(bound), self.read_arguments(bound, true).pop()) {
            (name, Some(item)) if name.ends_with("Iterator") && name != "IntoIterator" => {
                Some(Ty::Iterator(item.into()))
            }
            ("Future", Some(output)) => Some(Ty::Future(output.into())),
            ("Display" | "Error", _) => Some(Ty::Displayed),
            _ => None,
        };
        bounds.iter().find_map(known).unwrap_or(Ty::Unknown("impl".into()))
    }

    fn either(&self, first: Ty, second: Ty) -> Ty {
        self.had_choice.set(true);
        if self.is_second { second } else { first }
    }

    /// The type that meets a parameter's bounds. With nothing to go by, that of an integer literal.
    fn choose(&self, name: &str, bounds: &[&Path]) -> Ty {
        let is_lent = |bound: &&Path| last_of(bound) == "Borrow" && written_arguments(bound).any(|it| key(it) == name);
        let lender = self.bounds.iter().find(|(other, its)| *other != name && its.iter().any(is_lent));
        let lender = lender.and_then(|(other, _)| self.known.get(other).cloned());
        let is_borrowed_list =
            self.bounds.keys().any(|it| it.starts_with('&') && it.ends_with(name) && !name.is_empty());
        let seeks = bounds.iter().any(|bound| last_of(bound) == "Seek");
        let chosen = lender.or_else(|| bounds.iter().find_map(|bound| self.meeting(name, bound, seeks)));
        chosen.unwrap_or(if is_borrowed_list { Ty::Primitive("i32").vector() } else { Ty::Primitive("i32") })
    }

    fn meeting(&self, name: &str, bound: &Path, seeks: bool) -> Option<Ty> {
        let (text, byte) = (Ty::Primitive("str").borrowed(false), Ty::Primitive("u8"));
        let item = || {
            self.arguments(bound)
                .pop()
                .or_else(|| self.parameter(&format!("{name}::Item")))
                .unwrap_or(Ty::Primitive("i32"))
        };
        let full = match self.meaning(bound)? {
            Meaning::Item(id) => return self.implementer(id),
            Meaning::Foreign(names) => names,
            Meaning::Module(_) => return None,
        };
        Some(match &**full.last()? {
            "Fn" | "FnMut" | "FnOnce" => {
                let PathArguments::Parenthesized(it) = &bound.segments.last()?.arguments else { return None };
                let output = if let ReturnType::Type(_, ty) = &it.output { self.ty(ty) } else { Ty::UNIT };
                Ty::Closure(it.inputs.iter().map(|it| self.ty(&it.ty)).collect(), output.into())
            }
            "Borrow"
                if !self.known.contains_key(name) && written_arguments(bound).any(|it| self.is_parameter(&key(it))) =>
            {
                return None;
            }
            "AsRef" | "Borrow" | "Into" | "TryInto" => match self.arguments(bound).pop()? {
                target
                    if ["str", "String", "Path", "PathBuf", "OsStr", "OsString"]
                        .contains(&&*target.name(self.items))
                        && target.depth() == 1 =>
                {
                    text
                }
                target if target.as_standard().0 == "Cow" && target.parts() == [Ty::Primitive("str")] => text,
                target @ Ty::Slice(_) => target.borrowed(false),
                target => target,
            },
            "ToString" => text,
            "Write" if full.iter().any(|it| it == "fmt") => Ty::standard("string::String", []),
            "Write" => byte.vector(),
            "Read" | "BufRead" if seeks => Ty::standard("io::Cursor", [byte.vector()]),
            "Read" | "BufRead" => Ty::Slice(byte.into()).borrowed(false),
            "IntoIterator" => item().vector(),
            "Iterator" | "ExactSizeIterator" | "DoubleEndedIterator" => Ty::standard("vec::IntoIter", [item()]),
            "RangeBounds" => {
                self.either(Ty::standard("ops::Range", [item()]), Ty::standard("ops::RangeInclusive", [item()]))
            }
            "BuildHasher" => Ty::standard("collections::hash_map::RandomState", []),
            "Float" => Ty::Primitive("f64"),
            _ => return None,
        })
    }

    /// A type that implements one of the project's traits.
    fn implementer(&self, wanted: ItemId) -> Option<Ty> {
        let mut found = Vec::new();
        for (id, declared) in self.items.all.iter_enumerated() {
            let (Item::Impl(it), mut context) = (&declared.item, Context::at(self.items, id)) else { continue };
            if it.trait_.as_ref().is_some_and(|(path, _)| context.meaning(path) == Some(Meaning::Item(wanted))) {
                context.declare(&it.generics);
                context.depth.set(self.depth.get() + MAX_DEPTH / 4);
                found.extend(Some(context.ty(&it.self_ty)).filter(|ty| ty.spelling(self.items).is_some()));
            }
        }
        // A range with both ends can stand for the others.
        found.sort_by_key(|ty| ty.as_standard().0 != "Range");
        let mut sized = found.into_iter().map(|ty| if ty == Ty::Primitive("str") { ty.borrowed(false) } else { ty });
        let first = sized.next()?;
        Some(sized.next().map_or(first.clone(), |second| self.either(first, second)))
    }
}
