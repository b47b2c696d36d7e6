//! The calls that put a value together from its public parts, and that take it apart.

use super::arguments::Holes;
use super::declarations::Shape;
use super::{catalogue::Catalogue, ty::Ty};
use crate::code;
use crate::model::{Call, Code, Form, Passing, Role};

fn reader(owner: &str, name: &str) -> Call {
    Call { owner: owner.into(), name: name.into(), role: Role::Reader, ..Call::default() }
}

fn option(ty: Ty) -> Ty {
    Ty::standard("option::Option", [ty])
}

impl Catalogue<'_> {
    /// Struct expressions and variants.
    pub fn add_shapes(&mut self, ty: &Ty, may_hold: impl Fn(&Ty) -> bool) {
        for (shape, path) in self.views.shapes_to_build(ty) {
            let mut holes = Holes { is_generic: !ty.parts().is_empty(), ..Holes::default() };
            let fields = shape.fields.iter().map(|(_, field)| field);
            if shape.is_open
                && fields.clone().all(&may_hold)
                && let Some(values) = self.each(fields, &mut holes)
            {
                self.add_plumbing(Role::Builder, shape.with(&path, &values), holes, ty);
            }
        }
    }

    pub fn add_parts(&mut self, ty: &Ty) {
        match (ty, ty.as_standard()) {
            (Ty::Tuple(fields), _) => {
                for (index, field) in fields.iter().enumerate() {
                    self.add_field(ty, &index.to_string(), field);
                }
            }
            (_, ("Vec", [item])) if item.referent().is_own() => self.add_items(ty, item),
            (Ty::Named(path, _), _) if ty.is_own() => {
                let is_enum = self.crates.data(path).is_some_and(|data| data.is_enum);
                for (shape, path) in self.views.shapes(ty) {
                    if is_enum {
                        self.add_payloads(ty, &shape, &path);
                    } else {
                        self.add_fields(ty, &shape);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_fields(&mut self, ty: &Ty, shape: &Shape) {
        for (name, field) in &shape.fields {
            self.add_field(ty, name, field);
            let mut holes = Holes { is_kept: true, ..Holes::default() };
            if !shape.is_open
                && let Some(variable) = self.variable(ty, Passing::Exclusive, true, &mut holes)
                && let Some(value) = self.argument(field, &mut holes)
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

    fn add_field(&mut self, ty: &Ty, name: &str, field: &Ty) {
        let place = |value: Code| value.then(code![".", name]);
        self.add_method(reader(&ty.name(), name), (ty, Passing::Shared), |value, _| place(value), field);
        if self.has_more_to_show(field) {
            let call = Call { takes_part: true, ..reader(&ty.name(), name) };
            let lent = |value: Code, _: &mut Holes| place(value).prefixed("&mut ");
            self.add_method(call, (ty, Passing::Exclusive), lent, &field.clone().borrowed(true));
        }
    }

    /// Whether further calls on it could show more than its view does.
    pub fn has_more_to_show(&mut self, ty: &Ty) -> bool {
        match (ty, ty.as_standard()) {
            (Ty::Named(..), _) => ty.is_own() && (self.views.has_methods(ty) || !self.views.shows_all(ty, None)),
            (Ty::Tuple(_), _) | (_, ("Vec", _)) => ty.parts().iter().any(|part| self.has_more_to_show(part.referent())),
            _ => false,
        }
    }

    fn add_payloads(&mut self, ty: &Ty, shape: &Shape, path: &Code) {
        let is_seen = self.views.shows_all(ty, None);
        for (index, (_, field)) in shape.fields.iter().enumerate().filter(|_| shape.is_open) {
            if is_seen && !self.has_more_to_show(field) {
                continue;
            }
            let mut bindings = vec![Code::from("_"); shape.fields.len()];
            bindings[index] = Code::Argument(0);
            let pattern = shape.with(path, &bindings);
            let arms = code![" { ", pattern.with_arguments(|_| "it".into()), " => Some(it), _ => None }"];
            let call = Call { pattern: Some(pattern), takes_part: true, ..reader(&ty.name(), &shape.name) };
            let by_value =
                |value: Code, _: &mut Holes| Code::Node(Form::Loose, vec!["match ".into(), value, arms.clone()]);
            self.add_method(call.clone(), (ty, Passing::Value), by_value, &option(field.clone()));
            if self.lent.contains(&ty.name()) {
                let lent = |value: Code, holes: &mut Holes| by_value(value.prefixed("&"), holes);
                self.add_method(call, (ty, Passing::Shared), lent, &option(field.clone().borrowed(false)));
            }
        }
    }

    fn add_items(&mut self, list: &Ty, item: &Ty) {
        let call = Call { takes_part: true, ..reader("Vec", "item") };
        let nth = |value: Code, holes: &mut Holes| value.then(".into_iter()").method("nth", [holes.position()]);
        self.add_method(call.clone(), (list, Passing::Value), nth, &option(item.clone()));
        if item.is_own() {
            let get = |value: Code, holes: &mut Holes| value.method("get", [holes.position()]);
            self.add_method(call, (list, Passing::Shared), get, &option(item.clone().borrowed(false)));
        }
    }

    /// For a list that a call lends out to be changed.
    pub fn add_push(&mut self, list: &Ty) {
        let mut holes = Holes { is_kept: true, ..Holes::default() };
        if let ("Vec", [item]) = list.as_standard()
            && let Some(variable) = self.variable(list, Passing::Exclusive, true, &mut holes)
            && let Some(value) = self.argument(item, &mut holes)
        {
            self.add_plumbing(Role::Builder, variable.method("push", [value]), holes, &Ty::UNIT);
        }
    }
}
