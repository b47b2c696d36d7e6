//! Gathers the calls of a crate. Each type that they take or give brings further calls.

use super::arguments::Holes;
use super::declarations::{Data, Generics};
use super::{bodies::Bodies, context::Context, crates::Crates, functions::Callee, ty::Ty, views::Views};
use crate::model::{Api, Call, Code, Hole, Made, Object, ObjectId, Passed, Passing, Role, Scalar, View, last_name};
use index_vec::IndexVec;
use invmine_model::Names;
use std::collections::{BTreeSet, VecDeque};

/// Methods such as `map` give ever deeper types, so only a few of each generic type are followed.
const INSTANCES: usize = 3;
const DEEPEST_TYPE: usize = 5;
const ERROR_MAKERS: usize = 8;

enum Job {
    Use(Ty),
    /// With the number of a dependency's constructors that lead to it.
    Make(Ty, usize),
}

pub struct Catalogue<'a> {
    pub crates: &'a Crates<'a>,
    pub bodies: &'a Bodies,
    pub views: Views<'a>,
    pub api: Api,
    /// The names of the types that some function gives by reference.
    pub lent: BTreeSet<String>,
    /// The names of the types that some function takes.
    taken: BTreeSet<String>,
    types: IndexVec<ObjectId, Ty>,
    wanted: BTreeSet<ObjectId>,
    jobs: VecDeque<Job>,
    depth: usize,
}

impl<'a> Catalogue<'a> {
    pub fn read(crates: &'a Crates<'a>, bodies: &'a Bodies, reshaped: Option<&'a Names>) -> Api {
        let (api, lent, taken, types, wanted, jobs) = Default::default();
        let views = Views::new(crates, reshaped);
        let mut catalogue = Self { crates, bodies, views, api, lent, taken, types, wanted, jobs, depth: 0 };
        catalogue.note_signatures();
        catalogue.add_declared();
        while let Some(job) = catalogue.jobs.pop_front() {
            catalogue.work(job);
        }
        catalogue.add_readers();
        Api { literals: catalogue.views.literals, checks: bodies.checks(), ..catalogue.api }
    }

    fn note_signatures(&mut self) {
        fn add_names(ty: &Ty, is_counted: bool, names: &mut BTreeSet<String>) {
            names.extend(is_counted.then(|| ty.name()));
            let is_lent = matches!(ty, Ty::Reference { .. }) || ty.as_standard().0 == "Vec";
            ty.parts().iter().for_each(|part| add_names(part, is_counted || is_lent, names));
        }
        let own = self.crates.own;
        let methods = own.impls.iter().filter(|block| !block.is_derived).flat_map(|block| &block.functions);
        for function in own.functions.iter().map(|(_, function)| function).chain(methods) {
            add_names(&function.output, false, &mut self.lent);
            function.inputs.iter().for_each(|input| add_names(&input.ty, true, &mut self.taken));
        }
        for (_, ty) in own.impls.iter().flat_map(|block| &block.types) {
            add_names(ty, false, &mut self.lent);
        }
    }

    fn is_in_reach(&self, path: &str) -> bool {
        self.crates.own.exports.contains_key(path) || self.crates.is_used_inside(last_name(path))
    }

    fn add_declared(&mut self) {
        let crates = self.crates;
        for (path, function) in &crates.own.functions {
            if let Some(prefix) = crates.code(path).filter(|_| self.is_in_reach(path)) {
                let callee = Callee { function, owner: None, prefix, form: None, traits: &[], role: Role::Function };
                self.add_function(&callee, &Context::new(crates, &Generics::default()));
            }
        }
        for (path, data) in &crates.own.data {
            if self.is_in_reach(path) {
                if let Some(arguments) = self.type_arguments(last_name(path), &data.generics) {
                    self.object(&Ty::Named(path.clone(), arguments));
                }
                self.object(&self.usual_instance(path, data));
            }
        }
        for block in &crates.own.impls {
            let is_of_data = matches!(block.ty.referent(), Ty::Named(..) | Ty::Alias(..));
            // Only a trait of the project's can be implemented for others' types at large.
            if block.is_derived || (block.generics.parameters.len() > 1 && is_of_data) {
                continue;
            }
            let ty = Context::new(crates, &block.generics).ty(&block.ty);
            match ty.referent().named().filter(|_| is_of_data && ty.referent().is_own()) {
                Some(path) if self.is_in_reach(path) && block.generics.parameters.is_empty() => {
                    _ = self.object(ty.referent())
                }
                Some(_) => {}
                None => self.add_impl(block, &ty),
            }
        }
    }

    /// Those that the project's own code gives to a generic item of this name.
    pub fn type_arguments(&self, name: &str, generics: &Generics) -> Option<Vec<Ty>> {
        let read = |word: &String| match &**word {
            "String" => Some(Ty::standard("string::String", [])),
            "&str" => Some(Ty::Primitive("str").borrowed(false)),
            _ => Ty::primitive(word),
        };
        let required = generics.parameters.iter().filter(|parameter| parameter.default.is_none()).count();
        let written = self
            .crates
            .seeds
            .type_arguments
            .iter()
            .filter(|(own, words)| own == name && words.len() == required && required > 0);
        let mut arguments =
            written.into_iter().find_map(|(_, words)| words.iter().map(read).collect::<Option<Vec<_>>>())?;
        arguments.resize(generics.parameters.len(), Ty::Defaulted);
        Some(arguments)
    }

    /// A generic type with arguments that meet the bounds of its declaration, or else of its first `impl` with any.
    fn usual_instance(&self, path: &str, data: &Data) -> Ty {
        let context = Context::new(self.crates, &data.generics);
        let mut arguments = Vec::from_iter(data.generics.parameters.iter().map(|parameter| match parameter.default {
            Some(_) => Ty::Defaulted,
            None => context.ty(&Ty::Parameter(parameter.name.clone())),
        }));
        for block in self.crates.impls(&Ty::Named(path.into(), Vec::new())).filter(|block| !block.is_derived) {
            let instance = Context::new(self.crates, &block.generics).ty(block.ty.referent());
            for (argument, theirs) in arguments.iter_mut().zip(instance.parts()) {
                if *argument == Ty::Primitive("i32") && theirs.spelling(self.crates).is_some() {
                    *argument = theirs.clone();
                }
            }
        }
        Ty::Named(path.into(), arguments)
    }

    fn work(&mut self, job: Job) {
        let crates = self.crates;
        self.depth = 0;
        match job {
            Job::Use(ty) if ty.is_own() => {
                self.add_shapes(&ty, |_| true);
                for block in crates.impls(&ty) {
                    match block.ty {
                        Ty::Reference { is_mutable, .. } => self.add_impl(block, &ty.clone().borrowed(is_mutable)),
                        _ => self.add_impl(block, &ty),
                    }
                }
                let context = Context::new(crates, &Generics::default());
                for (path, _) in
                    crates.own.constants.iter().filter(|(_, own)| own.named() == ty.named() && context.ty(own) == ty)
                {
                    crates
                        .code(path)
                        .into_iter()
                        .for_each(|code| self.add_plumbing(Role::Builder, code, Holes::default(), &ty));
                }
                self.add_parts(&ty);
                self.add_last_look(&ty);
            }
            Job::Use(ty) => self.add_parts(&ty),
            Job::Make(ty, _) if ty.is_own() => {}
            Job::Make(ty @ Ty::Named(..), depth) => {
                self.depth = depth + 1;
                self.add_constructors(&ty, depth);
            }
            Job::Make(ty, depth) => {
                self.depth = depth;
                self.add_builders(&ty);
            }
        }
    }

    /// For what the project's functions may have written to.
    fn add_readers(&mut self) {
        for (object, ty) in self.types.clone().iter_enumerated().filter(|(_, ty)| !ty.is_own()) {
            let is_filled = |hole: &Hole| matches!(hole, Hole::Object(Passed { object: own, by: Passing::Exclusive, .. }) if *own == object);
            if *ty == Ty::TemporaryFile
                || self.api.calls.iter().any(|call| call.role == Role::Function && call.holes.iter().any(is_filled))
            {
                self.add_reader(ty);
            }
        }
    }

    /// Has calls added that make a value of the type.
    pub fn want(&mut self, ty: &Ty) -> Option<()> {
        let object = self.object(ty)?;
        if self.wanted.insert(object) {
            self.jobs.push_back(Job::Make(ty.clone(), self.depth));
        }
        Some(())
    }

    /// `None` if no variable can have the type.
    pub fn object(&mut self, ty: &Ty) -> Option<ObjectId> {
        if let Some(known) = self.types.position(|known| known == ty) {
            return Some(known);
        }
        let is_namesake = |other: &&Ty| ty.named().is_some() && ty.named() == other.named();
        (ty.depth() <= DEEPEST_TYPE && self.types.iter().filter(is_namesake).count() < INSTANCES).then_some(())?;
        let variable = match (ty, ty.as_standard()) {
            (Ty::Named(..) | Ty::Helper(..), _) | (_, ("SocketAddr", _)) => last_word(&ty.name()),
            (Ty::TemporaryFile, _) => "file".into(),
            (_, ("String", _) | ("Vec", [Ty::Primitive("u8")])) => "output".into(),
            (_, ("Vec", _)) => "items".into(),
            _ => "value".into(),
        };
        let spelling = ty.spelling(self.crates)?;
        self.api.objects.push(Object {
            spelling,
            variable,
            traits: self
                .crates
                .impls(ty)
                .filter(|it| it.ty.named().is_some())
                .map(|it| it.trait_name().into())
                .collect(),
            is_own: ty.is_own(),
        });
        self.jobs.push_back(Job::Use(ty.clone()));
        Some(self.types.push(ty.clone()))
    }

    pub fn add_plumbing(&mut self, role: Role, code: Code, holes: Holes, result: &Ty) {
        self.add_making(Call { role, code, holes: holes.all, ..Call::default() }, result, None, result);
    }

    pub fn add_call(&mut self, call: Call, result: &Ty) {
        let (variant, value) =
            if call.role == Role::Reader && !call.takes_part { (None, result) } else { result.unwrapped() };
        // Such as the `Result<Option<T>>` of a parser that may need more input.
        if let (Some("O"), (Some("S"), inner)) = (variant, value.unwrapped())
            && self.has_more_to_show(inner.referent())
        {
            let code = call.code.then(".ok().flatten()");
            self.add_making(Call { code, must_use: false, ..call.clone() }, value, Some("S"), inner);
        }
        self.add_making(call.clone(), result, variant, value);
        // An error that has methods of its own is kept too, from a few of the calls that give it.
        if let (Some(_), [_, error]) = (variant, result.parts())
            && error.is_own()
        {
            let makes_it = |it: &&Call| {
                it.makes.is_some_and(|made| made.variant == Some("E") && self.types[made.object] == *error)
            };
            if self.views.has_methods(error) && self.api.calls.iter().filter(makes_it).count() < ERROR_MAKERS {
                self.add_making(call, result, Some("E"), error);
            }
        }
    }

    /// Whether later calls could use a value that a call gives.
    fn is_worth_keeping(&mut self, call: &Call, value: &Ty, lent: Option<Passing>) -> bool {
        match call.role {
            Role::Builder => *value != Ty::UNIT,
            Role::Reader if !call.takes_part => false,
            _ if value.is_own() || self.has_more_to_show(value) => true,
            _ if lent == Some(Passing::Exclusive) && value.as_standard().0 == "Vec" => true,
            _ => {
                (value.named().is_some() || value.as_standard().0 == "SocketAddr") && self.taken.contains(&value.name())
            }
        }
    }

    /// `value` is what stands in that `variant` of the result.
    fn add_making(&mut self, mut call: Call, result: &Ty, variant: Option<&'static str>, value: &Ty) {
        let (lent, value) = match value {
            Ty::Reference { is_mutable, to } if call.role != Role::Builder => {
                (Some(if *is_mutable { Passing::Exclusive } else { Passing::Shared }), &**to)
            }
            _ => (None, value),
        };
        let first =
            call.holes.first().and_then(|hole| if let Hole::Object(passed) = hole { Some(*passed) } else { None });
        let returns_receiver = variant.is_none()
            && lent.is_some()
            && first.is_some_and(|it| *value == self.types[it.object] && it.by == Passing::Exclusive);
        call.yields = yielded(value).map(|hole| (hole, variant.is_some()));
        call.gives_bool = variant.is_none() && lent.is_none() && value.scalar() == Some(Scalar::Bool);
        call.gives_option = variant == Some("S");
        let is_kept = !returns_receiver && self.is_worth_keeping(&call, value, lent);
        let object = if is_kept { self.object(value) } else { None };
        call.makes = object.map(|object| Made {
            object,
            variant,
            lent,
            borrows: lent.is_some() || value.may_borrow(self.crates),
            is_successor: lent.is_none() && first.is_some_and(|it| it.object == object && it.by == Passing::Value),
        });
        call.view = match call.role {
            _ if returns_receiver => View::Nothing,
            Role::Builder if variant.is_none() => View::Nothing,
            Role::Builder => self.views.unwrapped(result).bare(),
            _ if call.makes.is_some() || call.takes_part => self.views.unwrapped(result),
            _ => self.views.of(result),
        };
        call.is_seen = returns_receiver || self.views.shows_all(result, call.makes.map(|_| value));
        // A builder that only passes its own type on makes nothing new.
        let is_idle = (call.role == Role::Reader && call.view == View::Nothing && call.makes.is_none())
            || (call.role == Role::Builder && call.code == Code::Argument(0) && first.is_some());
        let is_same = |known: &Call| {
            known.holes == call.holes && known.makes.map(|it| it.object) == object && known.code == call.code
        };
        if !is_idle && !self.api.calls.iter().any(is_same) {
            self.api.calls.push(call);
            if object.is_some() && lent == Some(Passing::Exclusive) {
                self.add_push(value);
            }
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
