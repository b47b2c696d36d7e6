//! The calls on one type: those of its `impl` blocks, of what it derives, and on its public fields.

use super::arguments::Holes;
use super::context::{Context, last_of};
use super::functions::Function;
use super::items::{ItemId, Meaning, header, is_offered, is_public};
use super::views::{TAKEN_ITEMS, derived};
use super::{Catalogue, ty::Ty};
use crate::code;
use crate::model::{Call, Code, Passing, Role, last_name};
use invmine_codegen::{marks, syntax::mentions};
use quote::ToTokens;
use syn::{ImplItem, Item, ItemImpl, TraitItem};

const OPERATORS: [(&str, &str); 13] = [
    ("PartialEq", " == "),
    ("Add", " + "),
    ("Sub", " - "),
    ("Mul", " * "),
    ("Div", " / "),
    ("Rem", " % "),
    ("BitAnd", " & "),
    ("BitOr", " | "),
    ("BitXor", " ^ "),
    ("AddAssign", " += "),
    ("SubAssign", " -= "),
    ("MulAssign", " *= "),
    ("DivAssign", " /= "),
];
/// Traits of the prelude, and others whose methods are called by name.
const IN_PRELUDE: [&str; 10] = [
    "Default",
    "Clone",
    "From",
    "Iterator",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "IntoIterator",
    "Extend",
    "Ord",
    "PartialOrd",
];
const IMPORTED: [&str; 6] =
    ["convert::TryFrom", "iter::FromIterator", "io::Read", "io::BufRead", "io::Write", "io::Seek"];
const FORMATS: [(&str, &str); 6] =
    [("Display", ""), ("Debug", "?"), ("LowerHex", "x"), ("UpperHex", "X"), ("Binary", "b"), ("Octal", "o")];

fn named(name: &str) -> Call {
    Call { name: name.into(), ..Call::default() }
}

/// How users call the method of a trait, if not by its name.
fn form_of(name: &str, ty: Code, type_argument: Code) -> Option<Code> {
    let [first, second] = [0, 1].map(Code::Argument);
    Some(match name {
        "FromStr" => first.method(code!["parse::<", ty, ">"], []),
        "Deref" => first.prefixed("*").prefixed("&"),
        "Index" => first.then(code!["[", second, "]"]).prefixed("&"),
        "Neg" => first.prefixed("-"),
        "Not" => first.prefixed("!"),
        "AsRef" => code!["AsRef::<", type_argument, ">::as_ref"].call([first.prefixed("&")]),
        _ => first.binary(OPERATORS.iter().find(|(own, _)| *own == name)?.1, second),
    })
}

impl<'a> Catalogue<'a> {
    /// `ty` may be a reference, or a type of `std` for which the project implements a trait.
    pub fn add_impl(&mut self, id: ItemId, block: &'a ItemImpl, ty: &Ty) {
        let (declared, mut context) = (&self.items.all[id], Context::at(self.items, id));
        context.declare(&block.generics);
        let Some(spelling) = ty.spelling(self.items).filter(|_| context.unify(&block.self_ty, ty)) else { return };
        context.known.insert("Self".into(), ty.clone());
        for item in &block.items {
            if let ImplItem::Type(it) = item {
                context.known.insert(format!("Self::{}", it.ident), context.ty(&it.ty));
            }
        }
        // `DoubleEndedIterator` speaks of the `Item` of another block.
        if let Some(item) = self.item_of(ty) {
            context.known.entry("Self::Item".into()).or_insert(item);
        }
        let implemented =
            block.trait_.as_ref().map(|(path, _)| (last_of(path), context.meaning(path), context.arguments(path)));
        let (mut traits, mut form, mut own_trait) = (Vec::new(), None, None);
        match &implemented {
            None => {}
            Some((_, Some(Meaning::Item(own)), _)) => {
                let Some(path) = &self.items.all[*own].public_path else { return };
                (traits, own_trait) = (vec![path.clone()], Some(*own));
            }
            Some((name, meaning, arguments)) => {
                if let Some((_, flag)) = FORMATS.iter().find(|(own, _)| own == name) {
                    return self.add_formats(id, block, ty, flag);
                }
                let is_for_text = matches!(meaning, Some(Meaning::Foreign(path)) if path.iter().any(|it| it == "fmt"));
                let imported = IMPORTED.iter().find(|it| last_name(it) == name && !is_for_text);
                traits.extend(imported.map(|path| format!("std::{path}")));
                let first = arguments.first().and_then(|it| it.spelling(self.items)).unwrap_or_default();
                form = form_of(name, spelling, first);
                if form.is_none() && imported.is_none() && !IN_PRELUDE.contains(&&**name) {
                    return;
                }
            }
        }
        let prefix = ty.prefix(self.items).unwrap_or_default();
        let function = |declared, signature, attributes, body, prefix: &Code| Function {
            declared,
            signature,
            attributes,
            body,
            owner: Some(ty),
            prefix: prefix.into(),
            form: form.as_ref(),
            traits: traits.clone(),
        };
        for item in &block.items {
            match item {
                ImplItem::Fn(it)
                    if !marks::is_test_code(&it.attrs)
                        && (is_public(&it.vis, &it.attrs) || (implemented.is_some() && is_offered(&it.attrs))) =>
                {
                    let is_inferred = implemented.is_none()
                        && block.generics.type_params().all(|parameter| {
                            let name = parameter.ident.to_string();
                            context.known.get(&name) == Some(&Ty::Defaulted)
                                || mentions(it.sig.inputs.to_token_stream(), &|word| *word == name)
                        });
                    let short =
                        prefix.parts().first().filter(|_| is_inferred && block.generics.type_params().next().is_some());
                    self.add_function(
                        &function(declared, &it.sig, &it.attrs, &it.block, short.unwrap_or(&prefix)),
                        &context,
                    );
                }
                ImplItem::Const(it) if is_public(&it.vis, &it.attrs) && context.ty(&it.ty) == *ty => {
                    self.add_plumbing(Role::Builder, prefix.member(&it.ident.to_string()), Holes::default(), ty);
                }
                _ => {}
            }
        }
        if let Some((own, Item::Trait(whole))) = own_trait.map(|own| (own, &self.items.all[own].item)) {
            let mut inside = Context::inside(self.items, own, implemented.as_ref().map_or(&[], |it| &it.2));
            inside.known.extend(context.known.into_iter().filter(|(name, _)| name.starts_with("Self")));
            for item in &whole.items {
                if let TraitItem::Fn(it @ syn::TraitItemFn { default: Some(body), .. }) = item
                    && is_offered(&it.attrs)
                    && !block.items.iter().any(|own| matches!(own, ImplItem::Fn(own) if own.sig.ident == it.sig.ident))
                {
                    self.add_function(&function(&self.items.all[own], &it.sig, &it.attrs, body, &prefix), &inside);
                }
            }
        }
    }

    /// What it yields, if it is an iterator.
    fn item_of(&self, ty: &Ty) -> Option<Ty> {
        self.impls().filter(|_| self.views.has(ty, "Iterator")).find_map(|(id, block)| {
            let mut context = Context::at(self.items, id);
            context.declare(&block.generics);
            (last_of(&block.trait_.as_ref()?.0) == "Iterator" && context.unify(&block.self_ty, ty)).then_some(())?;
            block
                .items
                .iter()
                .find_map(|item| if let ImplItem::Type(it) = item { Some(context.ty(&it.ty)) } else { None })
        })
    }

    /// A call that takes the value first. `make` is given that argument.
    fn add_method(
        &mut self,
        (id, ty): (ItemId, &Ty),
        call: Call,
        by: Passing,
        make: impl FnOnce(&mut Self, Code, &mut Holes) -> Option<Code>,
        result: &Ty,
    ) {
        let declared = &self.items.all[id];
        let mut holes = Holes::default();
        let receiver = self.variable(ty, by, true, &mut holes);
        let Some(code) = receiver.and_then(|receiver| make(self, receiver, &mut holes)) else { return };
        let call = Call {
            owner: ty.name(self.items),
            code,
            holes: holes.all,
            conditions: declared.conditions.clone(),
            file: declared.source.name.clone(),
            ..call
        };
        self.add_call(call, result);
    }

    fn add_formats(&mut self, id: ItemId, block: &ItemImpl, ty: &Ty, kind: &str) {
        let has = |words: &[&str]| mentions(block.to_token_stream(), &|it| words.iter().any(|word| it == word));
        let pads = has(&["pad", "width", "pad_integral"]);
        let options = [
            ("", true),
            ("#", has(&["alternate"])),
            (".2", has(&["precision"])),
            ("8", pads),
            (">16", pads),
            ("^32", pads),
        ];
        for (option, _) in options.into_iter().filter(|(_, is_read)| *is_read) {
            let flags = format!("{option}{kind}");
            let make = |_: &mut Self, value: Code, _: &mut Holes| Some(value.formatted(&flags));
            let call = Call { format: Some(flags.clone()), ..named(if kind == "?" { "debug" } else { "display" }) };
            self.add_method((id, ty), call, Passing::Shared, make, &Ty::standard("string::String", []));
        }
    }

    /// All that is not written in an `impl` block.
    pub fn add_implicit(&mut self, id: ItemId, ty: &Ty) {
        let derived = derived(header(&self.items.all[id].item).0);
        let derives = |name: &str| derived.iter().any(|it| it == name);
        let order = Ty::standard("cmp::Ordering", []);
        let comparisons = [
            ("PartialEq", "eq", Ty::Primitive("bool")),
            ("Ord", "cmp", order.clone()),
            ("PartialOrd", "partial_cmp", Ty::standard("option::Option", [order])),
        ];
        let is_closed =
            self.views.shapes(ty).iter().any(|shape| {
                !shape.is_open || shape.fields.iter().any(|(_, it)| it.any(&|it| matches!(it, Ty::Own(..))))
            });
        for (_, name, result) in
            comparisons.into_iter().filter(|it| is_closed && derives(it.0) && !(it.0 == "PartialOrd" && derives("Ord")))
        {
            let make = |all: &mut Self, own: Code, holes: &mut Holes| {
                let other = all.variable(ty, Passing::Shared, name == "eq", holes)?;
                Some(if name == "eq" { own.binary(" == ", other) } else { own.method(name, [other]) })
            };
            self.add_method((id, ty), named(name), Passing::Shared, make, &result);
        }
        if is_closed && derives("Clone") && !derives("Copy") {
            self.add_method((id, ty), named("clone"), Passing::Shared, |_, own, _| Some(own.then(".clone()")), ty);
        }
        if let Some(prefix) = ty.prefix(self.items).filter(|_| derives("Default")) {
            self.add_plumbing(Role::Builder, prefix.member("default()"), Holes::default(), ty);
        }
        if let Some(items) = self.item_of(ty).map(Ty::vector) {
            let all = |_: &mut Self, own: Code, _: &mut Holes| Some(own.then(".collect::<Vec<_>>()"));
            self.add_method((id, ty), Call { may_not_end: true, ..named("collect") }, Passing::Value, all, &items);
            let some = |_: &mut Self, own: Code, holes: &mut Holes| {
                Some(own.method("take", [holes.within("usize", 1, TAKEN_ITEMS as i128)]).then(".collect::<Vec<_>>()"))
            };
            self.add_method((id, ty), named("take"), Passing::Value, some, &items);
        }
        for shape in self.views.shapes(ty) {
            let mut holes = Holes { is_generic: !ty.parts().is_empty(), ..Holes::default() };
            if let Some(fields) = self.each(shape.fields.iter().map(|(_, ty)| ty), &mut holes).filter(|_| shape.is_open)
            {
                self.add_plumbing(Role::Builder, shape.with(&fields), holes, ty);
            }
            for (name, field) in shape.fields.iter().filter(|_| matches!(self.items.all[id].item, Item::Struct(_))) {
                let mut holes = Holes::default();
                if let Some(variable) = self.variable(ty, Passing::Shared, true, &mut holes) {
                    let read = Call {
                        owner: shape.name.clone(),
                        name: name.clone(),
                        role: Role::Reader,
                        holes: holes.all,
                        ..Call::default()
                    };
                    self.add_call(Call { code: variable.then(code![".", name]), ..read }, field);
                }
                let mut holes = Holes { is_kept: true, ..Holes::default() };
                if let Some((variable, value)) = self
                    .variable(ty, Passing::Exclusive, true, &mut holes)
                    .zip(self.argument(field, &mut holes))
                    .filter(|_| !shape.is_open)
                {
                    self.add_plumbing(
                        Role::Builder,
                        code![variable.then(code![".", name]), " = ", value],
                        holes,
                        &Ty::UNIT,
                    );
                }
            }
        }
    }
}
