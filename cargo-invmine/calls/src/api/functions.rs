//! Turns a function's signature into calls.

use super::arguments::Holes;
use super::declarations::{Bound, Function};
use super::{catalogue::Catalogue, context::Context, generics::MOST_CHOICES, ty::Ty, views::TAKEN_ITEMS};
use crate::code;
use crate::model::{Call, Code, Form, Obstacle, Passing, Role, escaped};

/// A function, and how it is named in a call.
pub struct Callee<'a> {
    pub function: &'a Function,
    /// The type that it belongs to.
    pub owner: Option<&'a Ty>,
    /// What stands before its name if it takes no `self`; for a free function, its path.
    pub prefix: Code,
    /// If it is not called by its name.
    pub form: Option<&'a Code>,
    pub traits: &'a [String],
    pub role: Role,
}

impl Callee<'_> {
    /// Such an operator panics on overflow, as it does for integers.
    fn is_arithmetic(&self) -> bool {
        matches!(self.form.and_then(Code::form), Some(Form::Binary(operator) | Form::Prefix(operator)) if !["==", "&", "&mut"].contains(&operator.trim()))
    }
}

impl<'a> Catalogue<'a> {
    /// A private function is called only from a module whose tests call it.
    pub fn is_callable(&self, function: &Function) -> bool {
        function.is_public || self.crates.is_used_inside(&function.name)
    }

    pub fn add_function(&mut self, callee: &Callee, outer: &Context<'a>) {
        let function = callee.function;
        let body = self.bodies.at(&function.place);
        let call = Call {
            owner: callee.owner.map(Ty::name).unwrap_or_default(),
            name: function.name.clone(),
            role: callee.role,
            traits: callee.traits.into(),
            conditions: body.conditions,
            may_panic: function.documents_panic || function.name.starts_with("index") || callee.is_arithmetic(),
            may_not_end: ["count", "last", "sum"].contains(&&*function.name)
                && callee.owner.is_some_and(|ty| self.crates.has(ty, "Iterator")),
            checks: !body.checks.is_empty(),
            must_use: function.must_use,
            is_async: body.words.contains("spawn") && self.crates.dependencies.known_as("tokio").is_some(),
            file: body.file,
            line: function.place.line,
            ..Call::default()
        };
        let documented = body.lines.filter(|_| function.documents_panic);
        self.api
            .preconditions
            .extend(body.checks.into_iter().chain(documented).map(|lines| (call.file.clone(), lines)));
        let mut context = outer.clone().with(&function.generics);
        let mut added = Err(if function.is_unsafe { Obstacle::Unsafe } else { Obstacle::Hidden });
        if function.is_offered && !function.is_unsafe {
            if let Some(arguments) = self.type_arguments(&function.name, &function.generics) {
                let given = Context::inside(self.crates, &function.generics, &arguments).known;
                let mut context = context.clone();
                context.known.extend(given);
                added = added.or(self.add_instance(call.clone(), callee, &context));
            }
            context.choices.set(1);
            while context.choice < context.choices.get().min(MOST_CHOICES) {
                added = added.or(self.add_instance(call.clone(), callee, &context));
                context.choice += 1;
            }
        }
        if let (Err(obstacle), Role::Function) = (added, callee.role) {
            self.api.uncalled.push((call.title(), obstacle));
        }
    }

    fn add_instance(&mut self, mut call: Call, callee: &Callee, context: &Context) -> Result<(), Obstacle> {
        let function = callee.function;
        let mut holes = Holes { choice: context.choice, ..Holes::default() };
        let arguments = self.arguments(callee, context, &mut holes);
        context.choices.set(context.choices.get().max(holes.choices));
        let mut arguments = arguments?;
        let type_arguments = turbofish(function, context).unwrap_or_default();
        let name = code![escaped(&function.name), &type_arguments];
        call.code = match callee.form {
            Some(form) => form.with_arguments(|index| arguments.get(index).cloned().unwrap_or_default()),
            None if function.has_receiver() => arguments.remove(0).method(name, arguments),
            None if callee.owner.is_some() => code![&callee.prefix, "::", name].call(arguments),
            None => code![&callee.prefix, type_arguments].call(arguments),
        };
        call.holes = holes.all;
        let mut result = unboxed(context.output(&function.output));
        if function.is_async || matches!(result, Ty::Future(_)) {
            call.is_async = true;
            call.code = call.code.then(".await");
            result = if let Ty::Future(output) = result { *output } else { result };
        }
        if let Ty::Iterator(item) = result {
            call.code = call.code.then(format!(".take({TAKEN_ITEMS}).collect::<Vec<_>>()"));
            result = item.vector();
        }
        self.add_call(call.clone(), &result);
        // No variable can be a slice, so its items are taken from the call itself.
        if let Ty::Slice(item) = result.referent()
            && item.is_own()
        {
            let mut holes = Holes { all: call.holes, ..Holes::default() };
            call.code = call.code.method("get", [holes.position()]);
            self.add_call(
                Call { holes: holes.all, ..call },
                &Ty::standard("option::Option", [item.clone().borrowed(false)]),
            );
        }
        Ok(())
    }

    fn arguments(&mut self, callee: &Callee, context: &Context, holes: &mut Holes) -> Result<Vec<Code>, Obstacle> {
        let function = callee.function;
        let has_bound = |test: &dyn Fn(&Bound) -> bool| {
            let is_bounded = |ty: &Ty| matches!(ty, Ty::Bounded(bounds) if bounds.iter().any(test));
            function.generics.bounds.iter().any(|(_, bound)| test(bound))
                || function.inputs.iter().any(|input| input.ty.any(&is_bounded))
        };
        let takes_writer = has_bound(&|bound| bound.name() == "Write");
        holes.is_unsized = has_bound(&|bound| bound.path == Bound::UNSIZED);
        let is_compared = callee.form.is_some_and(|form| form.form() == Some(Form::Binary(" == ")));
        let mut arguments = Vec::new();
        for input in &function.inputs {
            let mut ty = context.ty(&input.ty);
            holes.is_generic = input.ty.any(&|part| match part {
                Ty::Parameter(name) => !context.known.contains_key(name),
                _ => matches!(part, Ty::Bounded(_)),
            });
            // A type may convert from several, so nothing turns an array into a slice.
            holes.is_generic |= ty.is_slice() && (is_compared || ["from", "try_from"].contains(&&*function.name));
            holes.is_kept = input.names_lifetime && !input.is_receiver;
            // A writer that the call would only drop is lent, so that the sequence can look at it.
            let is_buffer = matches!(ty.as_standard(), ("String", _) | ("Vec", [Ty::Primitive("u8")]));
            if holes.is_generic && is_buffer && takes_writer && !context.output(&function.output).any(&|it| *it == ty) {
                ty = ty.borrowed(true);
            }
            let argument = match input.is_receiver || is_compared {
                // A sequence's variables do not live for ever.
                _ if input.is_borrowed_for_ever && ty.any(&|part| part.named().is_some()) => None,
                true => self.receiver(&ty, context, holes),
                false => self.argument(&ty, holes),
            };
            arguments.push(argument.ok_or_else(|| Obstacle::Needs(ty.name()))?);
        }
        Ok(arguments)
    }

    /// A method borrows its receiver by itself, unless it is implemented for the reference.
    fn receiver(&mut self, ty: &Ty, context: &Context, holes: &mut Holes) -> Option<Code> {
        let (by, object) = match ty {
            Ty::Reference { is_mutable, to } => (if *is_mutable { Passing::Exclusive } else { Passing::Shared }, &**to),
            _ => (Passing::Value, ty),
        };
        match (object, context.known.get("Self")) {
            (Ty::Named(..), Some(Ty::Reference { .. })) => self.wanted_variable(object, by, false, holes),
            (Ty::Named(..) | Ty::Helper(..), _) => self.wanted_variable(object, by, true, holes),
            (Ty::Primitive("str"), _) => self.argument(ty, holes),
            _ => {
                holes.is_generic = true;
                Some(code!["(", self.argument(object, holes)?, ")"])
            }
        }
    }
}

/// A future or an iterator in a box is used as one that is in none.
fn unboxed(ty: Ty) -> Ty {
    match ty.as_standard() {
        ("Box" | "Pin", [inner]) if let found @ (Ty::Future(_) | Ty::Iterator(_)) = unboxed(inner.clone()) => found,
        _ => ty,
    }
}

/// The function's own type arguments, if its arguments leave one open.
fn turbofish(function: &Function, context: &Context) -> Option<Code> {
    let is_open = |name: &String| {
        let is_it = |ty: &Ty| match ty {
            Ty::Parameter(own) | Ty::Constant(own) | Ty::Array(_, own) => own == name,
            _ => false,
        };
        let is_in_bound = function.generics.bounds.iter().any(|(_, bound)| bound.mentions(&is_it));
        !is_in_bound && !function.inputs.iter().any(|input| input.ty.any(&is_it))
    };
    let names = Vec::from_iter(function.generics.parameters.iter().map(|parameter| &parameter.name));
    names.iter().any(|name| is_open(name)).then_some(())?;
    let spelled = |name: &String| match is_open(name) {
        true => context.ty(&Ty::Parameter(name.clone())).spelling(context.crates),
        false => Some("_".into()),
    };
    Some(code!["::<", Code::list(names.into_iter().map(spelled).collect::<Option<Vec<_>>>()?), ">"])
}
