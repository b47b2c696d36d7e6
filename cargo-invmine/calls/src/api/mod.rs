//! Reads what can be called: a library's public API, a program's options, and existing tests.
//! It only proposes calls: the compiler judges each.

mod arguments;
mod context;
mod effects;
mod functions;
mod items;
mod laws;
mod methods;
mod options;
mod test_modules;
mod ty;
mod variations;
mod views;

pub use laws::add_laws;
pub use options::{read_options, subcommands};
pub use test_modules::{Library, Naming, TestModule, test_modules};
pub use variations::read_variations;

use crate::model::{Api, Call, Code, Hole, Made, Object, ObjectId, Passed, Passing, Role, Scalar, View};
use arguments::Holes;
use cargo_metadata::{Package, Target};
use context::{Context, parameters};
use functions::Function;
use index_vec::IndexVec;
use invmine_model::Names;
use invmine_source::modules::{Finder, Module};
use invmine_source::{Project, library};
use items::{ItemId, Items, Meaning};
use syn::{Item, ItemImpl};
use ty::{Ty, generics};
use views::Views;

/// Methods such as `map` give ever deeper types, so only a few of each generic type are followed.
const INSTANCES: usize = 3;
const DEEPEST_TYPE: usize = 5;
const ERROR_MAKERS: usize = 8;

/// The library of a package that other crates can link.
fn modules_of(project: &Project, package: &Package, target: Option<&Target>) -> Vec<Module> {
    let mut package = package.clone();
    package.targets = Vec::from_iter(target.cloned());
    Finder::default().modules(project, &package)
}

/// `None` if the package has no library.
pub fn read_api(project: &Project, package: &Package) -> Option<Api> {
    Some(api_of(library(package)?.name.replace('-', "_"), &modules_of(project, package, library(package)), None))
}

/// Likewise, with views that show more than a test should pin. The `reshaped` types may print differently in the other revision.
pub fn read_api_to_compare(project: &Project, package: &Package, reshaped: &Names) -> Option<Api> {
    let modules = modules_of(project, package, library(package));
    Some(api_of(library(package)?.name.replace('-', "_"), &modules, Some(reshaped)))
}

/// That of a library of one file.
#[cfg(test)]
pub fn api_of_text(text: &str) -> Api {
    let source = invmine_model::SourceFile::new("src/lib.rs".into(), "src/lib.rs".into(), text.into());
    let (syntax, tokens) = invmine_source::parse_source(&source).unwrap();
    let lineage = invmine_source::modules::Lineage { path: vec!["subject".into()], ..Default::default() };
    api_of("subject".into(), &[Module { source, syntax, tokens, lineage }], None)
}

fn api_of(name: String, modules: &[Module], reshaped: Option<&Names>) -> Api {
    let items = &Items::new(modules);
    let mut catalogue = Catalogue {
        items,
        views: Views::new(items, reshaped),
        api: Api { name, ..Api::default() },
        types: IndexVec::new(),
    };
    catalogue.add_all();
    Api { literals: catalogue.views.literals, ..catalogue.api }
}

struct Catalogue<'a> {
    items: &'a Items<'a>,
    views: Views<'a>,
    api: Api,
    types: IndexVec<ObjectId, Ty>,
}

impl<'a> Catalogue<'a> {
    fn impls(&self) -> impl Iterator<Item = (ItemId, &'a ItemImpl)> + use<'a> {
        self.items
            .all
            .iter_enumerated()
            .filter_map(|(id, it)| if let Item::Impl(block) = &it.item { Some((id, block)) } else { None })
    }

    fn add_all(&mut self) {
        for (id, declared) in self.items.all.iter_enumerated() {
            match (&declared.item, &declared.public_path) {
                (Item::Fn(it), Some(path)) => {
                    let (prefix, traits) = (Code::path(path), Vec::new());
                    let function = Function {
                        declared,
                        signature: &it.sig,
                        attributes: &it.attrs,
                        body: &it.block,
                        owner: None,
                        prefix,
                        form: None,
                        traits,
                    };
                    self.add_function(&function, &Context::at(self.items, id));
                }
                (Item::Struct(_) | Item::Enum(_), Some(_)) => _ = self.object(&self.usual_instance(id)),
                (Item::Impl(block), _) => {
                    let mut context = Context::at(self.items, id);
                    context.declare(&block.generics);
                    match context.ty(&block.self_ty) {
                        ty @ Ty::Own(..) if block.generics.type_params().next().is_none() => _ = self.object(&ty),
                        ty if !ty.any(&|it| matches!(it, Ty::Own(..))) => self.add_impl(id, block, &ty),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        // Each type's calls may bring further types.
        let mut next = ObjectId::new(0);
        while let Some(ty) = self.types.get(next).cloned() {
            if let Ty::Own(own, _) = ty {
                for (id, block) in self.impls() {
                    match &*block.self_ty {
                        syn::Type::Reference(it) => {
                            self.add_impl(id, block, &ty.clone().borrowed(it.mutability.is_some()))
                        }
                        _ => self.add_impl(id, block, &ty),
                    }
                }
                self.add_implicit(own, &ty);
            } else {
                self.add_builders(&ty);
            }
            next += 1;
        }
        for (object, ty) in self.types.clone().iter_enumerated().filter(|(_, ty)| !matches!(ty, Ty::Own(..))) {
            let is_filled = |hole: &Hole| matches!(hole, Hole::Object(Passed { object: own, by: Passing::Exclusive, .. }) if *own == object);
            if self.api.calls.iter().any(|call| call.holes.iter().any(is_filled)) {
                self.add_reader(ty);
            }
        }
    }

    /// A generic type with arguments that meet the bounds of its declaration, or else of its first `impl` with any.
    fn usual_instance(&self, id: ItemId) -> Ty {
        let Some(own) = generics(&self.items.all[id].item) else { return Ty::Own(id, Vec::new()) };
        let mut context = Context::at(self.items, id);
        context.declare(own);
        let choose = |(name, has_default): (String, bool)| {
            context.parameter(&name).filter(|_| !has_default).unwrap_or(Ty::Defaulted)
        };
        let mut arguments = Vec::from_iter(parameters(own).map(choose));
        for (at, block) in self.impls() {
            let mut context = Context::at(self.items, at);
            context.declare(&block.generics);
            if matches!(&*block.self_ty, syn::Type::Path(it) if context.meaning(&it.path) == Some(Meaning::Item(id))) {
                for (argument, theirs) in arguments.iter_mut().zip(context.ty(&block.self_ty).parts()) {
                    if *argument == Ty::Primitive("i32") && theirs.spelling(self.items).is_some() {
                        *argument = theirs.clone();
                    }
                }
            }
        }
        Ty::Own(id, arguments)
    }

    /// `None` if no variable can have the type.
    fn object(&mut self, ty: &Ty) -> Option<ObjectId> {
        if let Some(known) = self.types.position(|known| known == ty) {
            return Some(known);
        }
        let is_namesake = |other: &&Ty| matches!((ty, other), (Ty::Own(a, _), Ty::Own(b, _)) if a == b);
        (ty.depth() <= DEEPEST_TYPE && self.types.iter().filter(is_namesake).count() < INSTANCES).then_some(())?;
        let variable = match (ty, ty.as_standard()) {
            (Ty::Own(..), _) => last_word(&ty.name(self.items)),
            (_, ("String", _) | ("Vec", [Ty::Primitive("u8")])) => "output".into(),
            (_, ("Vec", _)) => "items".into(),
            _ => "value".into(),
        };
        self.api.objects.push(Object {
            spelling: ty.spelling(self.items)?,
            variable,
            has_drop: self.views.has(ty, "Drop"),
        });
        Some(self.types.push(ty.clone()))
    }

    fn add_plumbing(&mut self, role: Role, code: Code, holes: Holes, result: &Ty) {
        self.add_call(Call { role, code, holes: holes.all, ..Call::default() }, result);
    }

    fn add_call(&mut self, call: Call, result: &Ty) {
        let (variant, value) = match result.as_standard() {
            ("Option", [value]) if call.role == Role::Function => (Some("S"), value),
            ("Result", [value, _]) if call.role == Role::Function => (Some("O"), value),
            _ => (None, result),
        };
        self.add_making(call.clone(), result, variant, value);
        // An error that has methods of its own is kept too, from a few of the calls that give it.
        if let (Some(_), [_, error @ Ty::Own(id, _)]) = (variant, result.parts()) {
            let is_its = |it: &&Call| {
                it.makes.is_some_and(|made| made.variant == Some("E") && self.types[made.object] == *error)
            };
            if self.views.has_methods(*id) && self.api.calls.iter().filter(is_its).count() < ERROR_MAKERS {
                self.add_making(call, result, Some("E"), error);
            }
        }
    }

    /// `value` is what stands in that `variant` of the result.
    fn add_making(&mut self, mut call: Call, result: &Ty, variant: Option<&'static str>, value: &Ty) {
        let (is_reference, value) = match value {
            Ty::Reference { is_mutable: false, to } if call.role == Role::Function => (true, &**to),
            _ => (false, value),
        };
        call.yields = yielded(value).map(|hole| (hole, variant.is_some()));
        call.gives_bool = variant.is_none() && !is_reference && value.scalar() == Some(Scalar::Bool);
        call.gives_option = variant == Some("S");
        let is_kept = match call.role {
            Role::Function => matches!(value, Ty::Own(..)),
            Role::Builder => *value != Ty::UNIT,
            Role::Reader => false,
        };
        let object = if is_kept { self.object(value) } else { None };
        let first =
            call.holes.first().and_then(|hole| if let Hole::Object(passed) = hole { Some(*passed) } else { None });
        call.makes = object.map(|object| Made {
            object,
            variant,
            is_reference,
            borrows: is_reference || value.may_borrow(self.items),
            is_successor: !is_reference && first.is_some_and(|it| it.object == object && it.by == Passing::Value),
        });
        let returns_receiver = matches!((result, first), (Ty::Reference { to, .. }, Some(it)) if **to == self.types[it.object] && it.by == Passing::Exclusive);
        call.view = match call.role {
            _ if returns_receiver => View::Nothing,
            Role::Builder => View::Nothing,
            _ if call.makes.is_some() => self.views.unwrapped(result),
            _ => self.views.of(result),
        };
        call.is_seen = returns_receiver || self.views.shows_all(result, call.makes.map(|_| value));
        // A builder that only passes its own type on makes nothing new.
        let is_idle = (call.role == Role::Reader && call.view == View::Nothing)
            || (call.role == Role::Builder && call.code == Code::Argument(0) && first.is_some());
        if !is_idle
            && !self.api.calls.iter().any(|known| {
                known.code == call.code && known.holes == call.holes && known.makes.map(|it| it.object) == object
            })
        {
            self.api.calls.push(call);
        }
    }
}

/// The hole that a value of the type could fill.
fn yielded(ty: &Ty) -> Option<Hole> {
    match (ty, ty.as_standard()) {
        (Ty::Primitive("str"), _) | (_, ("String", _) | ("Cow", [Ty::Primitive("str")])) => Some(Hole::Text),
        (Ty::Slice(_), _) | (_, ("Vec", _)) if ty.parts() == [Ty::Primitive("u8")] => Some(Hole::Bytes),
        _ => ty.scalar().filter(|it| *it != Scalar::Bool).map(Hole::Scalar),
    }
}

/// `cache` for an `LruCache`.
fn last_word(name: &str) -> String {
    let start = name
        .char_indices()
        .rfind(|(at, it)| it.is_uppercase() && name[at + it.len_utf8()..].starts_with(char::is_lowercase));
    let word = name[start.map_or(0, |(at, _)| at)..].to_lowercase();
    if let Some(rest) = name.strip_suffix("Mut").or(name.strip_suffix("Ref")).filter(|rest| !rest.is_empty()) {
        return last_word(rest);
    }
    if syn::parse_str::<syn::Ident>(&word).is_ok() && word != "gen" { word } else { "value".into() }
}

#[test]
fn the_functions_that_macros_make_can_be_called() {
    let api = api_of_text(
        "macro_rules! units { ($($name:ident: $ty:ty = $size:expr),* $(,)?) => { $(pub fn $name(n: $ty) -> $ty { n * $size })* } }
         macro_rules! getter { (@none) => {}; ($name:ident) => { pub fn $name(&self) -> u8 { 0 } } }
         macro_rules! endless { () => { endless!(); } }
         units!(kilo: u32 = 10 * 100, mega: u64 = 1 << 20,);
         endless!();
         pub struct Pair;
         impl Pair { getter!(@none); getter!(left); }",
    );
    let titles = Vec::from_iter(api.calls.iter().map(|call| call.title()).filter(|title| !title.is_empty()));
    assert_eq!(titles, ["kilo", "mega", "Pair::left"]);
}
