//! Turns a function's signature into a call.

use super::arguments::Holes;
use super::context::{Context, parameters};
use super::items::{Declared, conditions};
use super::{Catalogue, ty::Ty, views::TAKEN_ITEMS};
use crate::code;
use crate::model::{Call, Code, Form, Obstacle, Passing, helpers};
use invmine_codegen::{marks, syntax::mentions};
use quote::ToTokens;
use syn::{Attribute, Block, FnArg, ReceiverKind, Signature, Type, visit::Visit};

/// A function, and how it is named in a call.
pub struct Function<'a, 'b> {
    pub declared: &'a Declared<'a>,
    pub signature: &'a Signature,
    pub attributes: &'a [Attribute],
    pub body: &'a Block,
    /// The type that it belongs to.
    pub owner: Option<&'b Ty>,
    /// What stands before its name if it takes no `self`; for a free function, its path.
    pub prefix: Code,
    /// If it is not called by its name.
    pub form: Option<&'b Code>,
    pub traits: Vec<String>,
}

/// The lines on which a body panics on purpose.
struct Checks<'a>(&'a Declared<'a>, Vec<(String, std::ops::RangeInclusive<usize>)>);

impl Checks<'_> {
    fn add(&mut self, node: &impl syn::spanned::Spanned) {
        let (source, range) = (self.0.source, self.0.source.range(node));
        self.1.push((source.name.clone(), source.line(range.start)..=source.line(range.end)));
    }
}

impl Visit<'_> for Checks<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = super::context::last_of(&call.path);
        if name.starts_with("assert") || ["panic", "unimplemented", "todo"].contains(&&*name) {
            self.add(call);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "expect" {
            self.add(&call.method);
        }
        syn::visit::visit_expr_method_call(self, call);
    }
}

fn documents_panic(attributes: &[Attribute]) -> bool {
    let docs = attributes
        .iter()
        .filter(|it| it.path().is_ident("doc"))
        .map(|it| it.to_token_stream().to_string().to_lowercase());
    docs.filter(|line| !["not panic", "never panic", "panic!"].iter().any(|it| line.contains(it)))
        .any(|line| line.contains("panic"))
}

impl<'a> Catalogue<'a> {
    pub fn add_function(&mut self, function: &Function<'a, '_>, outer: &Context<'a>) {
        let Function { declared, signature, attributes, owner, .. } = *function;
        let (mut context, mut checks) = (outer.clone(), Checks(declared, Vec::new()));
        context.declare(&signature.generics);
        checks.visit_block(function.body);
        self.api.preconditions.extend_from_slice(&checks.1);
        let call = Call {
            owner: owner.map(|it| it.name(self.items)).unwrap_or_default(),
            name: signature.ident.to_string(),
            traits: function.traits.clone(),
            conditions: declared.conditions.iter().cloned().chain(conditions(attributes)).collect(),
            file: declared.source.name.clone(),
            may_panic: documents_panic(attributes) || signature.ident == "index",
            checks: !checks.1.is_empty(),
            must_use: marks::has(attributes, &["must_use"]),
            ..Call::default()
        };
        context.had_choice.set(false);
        let mut added = self.add_instance(call.clone(), function, &context);
        if context.had_choice.get() {
            context.is_second = true;
            added = added.or(self.add_instance(call.clone(), function, &context));
        }
        self.api.uncalled.extend(added.err().map(|obstacle| (call.title(), obstacle)));
    }

    fn add_instance(&mut self, mut call: Call, function: &Function, context: &Context) -> Result<(), Obstacle> {
        let (signature, mut holes, mut arguments) = (function.signature, Holes::default(), Vec::new());
        if matches!(signature.safety, syn::Safety::Unsafe(_)) {
            return Err(Obstacle::Unsafe);
        }
        let is_for_writer = mentions(signature.to_token_stream(), &|word| word == "Write");
        holes.is_unsized = mentions(signature.to_token_stream(), &|word| word == "Sized");
        for input in &signature.inputs {
            let (mut ty, written) = input_type(input, context);
            let tokens = written.map(ToTokens::to_token_stream).unwrap_or_default();
            holes.is_generic = mentions(tokens.clone(), &|word| {
                word == "impl"
                    || (context.is_parameter(&word.to_string()) && !context.known.contains_key(&word.to_string()))
            });
            // A writer that the call would only drop is lent, so that the sequence can look at it.
            let is_buffer = matches!(ty.as_standard(), ("String", _) | ("Vec", [Ty::Primitive("u8")]));
            if holes.is_generic && is_buffer && is_for_writer && !context.output(&signature.output).any(&|it| *it == ty)
            {
                ty = ty.borrowed(true);
            }
            holes.is_kept = tokens.to_string().contains('\'');
            // A sequence's variables do not live for ever.
            let is_static = tokens.to_string().contains("'static") && ty.any(&|it| matches!(it, Ty::Own(..)));
            let is_bare = matches!(input, FnArg::Receiver(_))
                || function.form.is_some_and(|it| it.form() == Some(Form::Binary(" == ")));
            let argument =
                if is_bare { self.receiver(&ty, context, &mut holes) } else { self.argument(&ty, &mut holes) };
            arguments.push(argument.filter(|_| !is_static).ok_or_else(|| Obstacle::Needs(ty.name(self.items)))?);
        }
        let type_arguments = turbofish(signature, context).unwrap_or_default();
        let name = code![signature.ident.to_string(), &type_arguments];
        call.code = match (function.form, signature.receiver()) {
            (Some(form), _) => form.with_arguments(|index| arguments.get(index).cloned().unwrap_or_default()),
            (None, Some(_)) => arguments.remove(0).method(name, arguments),
            (None, None) if function.owner.is_some() => code![&function.prefix, "::", name].call(arguments),
            (None, None) => code![&function.prefix, type_arguments].call(arguments),
        };
        let mut result = context.output(&signature.output);
        if signature.asyncness.is_some() || matches!(result, Ty::Future(_)) {
            call.code = helpers::block_on().call([call.code]);
            call.is_async = true;
            result = if let Ty::Future(output) = result { *output } else { result };
        }
        if let ("Box", [iterator @ Ty::Iterator(_)]) = result.as_standard() {
            result = iterator.clone();
        }
        if let Ty::Iterator(item) = result {
            call.code = call.code.then(format!(".take({TAKEN_ITEMS}).collect::<Vec<_>>()"));
            result = item.vector();
        }
        self.add_call(Call { holes: holes.all, ..call }, &result);
        Ok(())
    }

    /// A method borrows its receiver by itself, unless it is implemented for the reference.
    fn receiver(&mut self, ty: &Ty, context: &Context, holes: &mut Holes) -> Option<Code> {
        let (by, object) = match ty {
            Ty::Reference { is_mutable, to } => (if *is_mutable { Passing::Exclusive } else { Passing::Shared }, &**to),
            _ => (Passing::Value, ty),
        };
        match (object, context.known.get("Self")) {
            (Ty::Own(..), Some(Ty::Reference { .. })) => {
                Some(code!["(", self.variable(object, by, false, holes)?, ")"])
            }
            (Ty::Own(..), _) => self.variable(object, by, true, holes),
            (Ty::Primitive("str"), _) => self.argument(ty, holes),
            _ => {
                holes.is_generic = true;
                Some(code!["(", self.argument(object, holes)?, ")"])
            }
        }
    }
}

fn input_type<'s>(input: &'s FnArg, context: &Context) -> (Ty, Option<&'s Type>) {
    let own = || context.known.get("Self").cloned().unwrap_or(Ty::Unknown("Self".into()));
    match input {
        FnArg::Typed(it) => (context.ty(&it.ty), Some(&it.ty)),
        FnArg::Receiver(it) => match &it.kind {
            ReceiverKind::Reference(_, _, mutability) => (own().borrowed(mutability.is_some()), None),
            ReceiverKind::Typed(_, ty) => (context.ty(ty), Some(ty)),
            _ => (own(), None),
        },
    }
}

/// The function's own type arguments, if its arguments leave one open.
fn turbofish(signature: &Signature, context: &Context) -> Option<Code> {
    let bounds = signature.generics.type_params().map(|it| it.bounds.to_token_stream());
    let predicates = signature.generics.where_clause.iter().flat_map(|it| &it.predicates).map(|it| match it {
        syn::WherePredicate::Type(it) => it.bounds.to_token_stream(),
        _ => Default::default(),
    });
    let settling: proc_macro2::TokenStream =
        bounds.chain(predicates).chain([signature.inputs.to_token_stream()]).collect();
    let is_open = |name: &str| !mentions(settling.clone(), &|word| word == name);
    let names = Vec::from_iter(parameters(&signature.generics).map(|(name, _)| name));
    let spelled =
        |name: &String| if is_open(name) { context.parameter(name)?.spelling(context.items) } else { Some("_".into()) };
    names.iter().any(|name| is_open(name)).then_some(())?;
    Some(code!["::<", Code::list(names.iter().map(spelled).collect::<Option<Vec<_>>>()?), ">"])
}
