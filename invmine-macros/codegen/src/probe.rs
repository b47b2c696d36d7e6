//! Generates the probe that records one function's entry and exit.

use crate::{marks, syntax};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{
    Attribute, FnArg, Ident, Lifetime, Pat, PatType, ReceiverKind, ReturnType, Safety, Signature, Type, TypeReference,
};

/// The runtime has a `run` function for up to this many arguments.
const MAX_ARGUMENTS: usize = 10;
/// The variable of a [split probe](Subject::split_probe).
pub const WATCH: &str = "__invmine_watch";

/// How much a probe records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Nothing is recorded.
    None,
    /// Only the arguments are.
    EntryOnly,
    /// Arguments and the result.
    NoExitState,
    /// Also `&mut` arguments as the function left them.
    Full,
}

impl Level {
    /// The levels that record no more than either of the two, fullest first.
    pub fn within(self, other: Self) -> impl Iterator<Item = Self> {
        let all = [Self::Full, Self::NoExitState, Self::EntryOnly, Self::None];
        let from = |level| all.iter().position(|&known| known == level).unwrap_or_default();
        all.into_iter().skip(from(self).max(from(other)))
    }
}

/// The function to probe.
pub struct Subject<'a> {
    /// The function's own.
    pub signature: &'a Signature,
    /// Those written on it.
    pub attributes: &'a [Attribute],
    /// The type or trait that it is a method of; empty for a free function.
    pub owner: &'a str,
    /// What tells that type from its namesakes, in a trace.
    pub owner_key: &'a str,
    /// Whether code outside its module may call it.
    pub public: bool,
    /// Whether it is `Drop::drop`, after which `self` must not be read.
    pub is_drop: bool,
    /// Whether its type holds a cell or a lock, so that `&self` is worth reading at exit.
    pub has_cell: bool,
}

/// An argument whose value is captured.
pub(crate) struct Variable {
    pub name: Ident,
    pub reference: Option<Reference>,
}

#[derive(Clone)]
pub(crate) struct Reference {
    pub mutable: bool,
    lifetime: Option<Lifetime>,
}

impl Reference {
    fn of(ty: &Type) -> Option<Self> {
        match ty {
            Type::Reference(TypeReference { lifetime, mutability, .. }) => {
                Some(Self { mutable: mutability.is_some(), lifetime: lifetime.clone() })
            }
            _ => None,
        }
    }
}

impl Variable {
    pub fn label(&self) -> String {
        let prefix = self.reference.as_ref().map_or("", |reference| if reference.mutable { "&mut " } else { "&" });
        format!("{prefix}{}", self.name)
    }
}

/// What a return type may borrow from, as far as its syntax shows.
#[derive(Default)]
struct Returned {
    elided: bool,
    unnameable: bool,
}

impl Visit<'_> for Returned {
    fn visit_type(&mut self, ty: &Type) {
        self.elided |= matches!(ty, Type::Reference(TypeReference { lifetime: None, .. }));
        self.unnameable |= matches!(ty, Type::ImplTrait(_) | Type::Never(_));
        visit::visit_type(self, ty);
    }

    fn visit_lifetime(&mut self, lifetime: &Lifetime) {
        self.elided |= lifetime.ident == "_";
    }
}

fn is_conditional(parameter: &PatType) -> bool {
    marks::cfgs(&parameter.attrs).next().is_some()
}

fn plain_name(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some(&binding.ident).filter(|name| syntax::is_variable(name))
        }
        _ => None,
    }
}

impl Subject<'_> {
    /// Such as `Queue::push`.
    pub fn name(&self) -> String {
        let name = self.signature.ident.unraw();
        if self.owner.is_empty() { name.to_string() } else { format!("{}::{name}", self.owner) }
    }

    /// The fullest probe that suits the signature. `const` is left to the caller.
    pub fn best_level(&self) -> Level {
        if self.signature.variadic.is_some() {
            Level::None
        } else if self.returned().unnameable
            || self.parameters().any(is_conditional)
            || self.parameters().count() > MAX_ARGUMENTS
            || marks::has(self.attributes, &["track_caller"])
        {
            Level::EntryOnly
        } else if self.exit_state().is_empty() && self.shared_state().is_none() {
            Level::NoExitState
        } else {
            Level::Full
        }
    }

    /// Parameters that the signature must bind to a plain name, because the closure around the
    /// body takes over their patterns.
    pub fn renamed(&self, level: Level) -> Vec<(&PatType, Ident)> {
        if matches!(level, Level::None | Level::EntryOnly) || self.signature.asyncness.is_some() {
            return Vec::new();
        }
        let name = |index, pattern| plain_name(pattern).cloned().unwrap_or_else(|| format_ident!("__invmine_{index}"));
        self.parameters().enumerate().map(|(index, parameter)| (parameter, name(index, &parameter.pat))).collect()
    }

    /// The statements that replace `body`. `place` gives the file and line, as two expressions.
    pub fn probe(&self, level: Level, runtime: &TokenStream, place: &TokenStream, body: &TokenStream) -> TokenStream {
        self.statements(level, runtime, place, body, None)
    }

    /// A probe for optimised code, which compiles `body` twice: for calls that are watched, and for the rest.
    /// It needs the runtime's `Watch` in [`WATCH`], and gives `body` one that is a constant in each copy.
    pub fn split_probe(
        &self,
        level: Level,
        runtime: &TokenStream,
        place: &TokenStream,
        body: &TokenStream,
    ) -> Option<TokenStream> {
        let has_closure = matches!(level, Level::NoExitState | Level::Full) && self.signature.asyncness.is_none();
        // A closure that is always inlined would not inherit the features.
        (has_closure && !marks::has(self.attributes, &["target_feature"]))
            .then(|| self.statements(level, runtime, place, body, Some(format_ident!("{WATCH}"))))
    }

    fn statements(
        &self,
        level: Level,
        runtime: &TokenStream,
        place: &TokenStream,
        body: &TokenStream,
        watch: Option<Ident>,
    ) -> TokenStream {
        if level == Level::None {
            return body.clone();
        }
        let inputs = self.variables();
        let state = if level == Level::Full { self.exit_state() } else { Vec::new() };
        let shared = self.shared_state().filter(|_| level == Level::Full);
        let read_at_exit = || shared.iter().chain(&state);
        let has_result = level != Level::EntryOnly && matches!(self.signature.output, ReturnType::Type(..));
        let unchanging = inputs.iter().skip(usize::from(shared.is_some()));
        let input_labels: Vec<String> = shared.iter().chain(unchanging).map(Variable::label).collect();
        let result_label = has_result.then(|| "result".to_owned());
        let output_labels: Vec<String> = result_label.into_iter().chain(read_at_exit().map(Variable::label)).collect();
        let flags = if self.public { "p" } else { "" };
        let description =
            [&self.name(), self.owner_key, flags, &input_labels.join(","), &output_labels.join(",")].join("\t");

        let begin = if watch.is_some() { quote!(begin_inlined) } else { quote!(begin) };
        let begin = quote! {
            static __INVMINE_FUNCTION: #runtime::Function = #runtime::Function::new(#description, #place);
            let __invmine_call = #runtime::Call::#begin(&__INVMINE_FUNCTION);
        };
        let borrows_self = inputs.first().is_some_and(|first| first.name == "self" && first.reference.is_some());
        let object = inputs.first().filter(|_| borrows_self);
        let event = object.map_or(quote!(entry()), |Variable { name, .. }| quote!(entry_on(&*#name)));
        let entry = self.record(runtime, event, inputs.iter());
        if level == Level::EntryOnly {
            return quote!(#begin #entry #body);
        }
        let result = Variable { name: format_ident!("__invmine_result"), reference: None };
        let exit =
            self.record(runtime, quote!(exit()), has_result.then_some(&result).into_iter().chain(read_at_exit()));
        let output = match &self.signature.output {
            ReturnType::Type(_, ty) => ty.to_token_stream(),
            ReturnType::Default => quote!(()),
        };
        if self.signature.asyncness.is_some() {
            let block = self.async_block(runtime, &output, &state, body);
            return quote! {
                #begin
                let mut __invmine_call = __invmine_call;
                let __invmine_task = #runtime::Task::of(&mut __invmine_call);
                { let __invmine_inside = __invmine_task.enter(); #entry }
                let __invmine_result: #output = #block;
                #exit __invmine_result
            };
        }
        let renamed = self.renamed(level);
        let run = format_ident!("run{}", renamed.len());
        let patterns = renamed.iter().map(|(parameter, _)| &parameter.pat);
        let arguments = renamed.iter().map(|(_, name)| {
            if state.iter().any(|kept| kept.name == *name) { quote!(&mut *#name) } else { quote!(#name) }
        });
        // Before edition 2021 a closure borrows the variable `self`, which a result cannot outlive.
        let moved = state.iter().all(|variable| variable.name != "self").then(|| quote!(move));
        let lent = moved.is_some().then(|| quote!(let __invmine_call = &__invmine_call;));
        let (run, closure) = match watch {
            None => (quote!(#runtime::#run), quote!(#moved |#(#patterns),*| -> #output { #entry #body })),
            Some(watch) => (
                quote!(#watch.or(__invmine_call.recorded).#run),
                quote!(#[inline(always)] #moved |#watch, #(#patterns),*| -> #output { if #watch.0 { #entry } #body }),
            ),
        };
        quote! {
            #begin
            let __invmine_result = #run(#(#arguments,)* { #lent #closure });
            #exit __invmine_result
        }
    }

    /// Awaits the body. It owns the arguments, so that they are dropped as they were, and borrows the `state`.
    fn async_block(
        &self,
        runtime: &TokenStream,
        output: &TokenStream,
        state: &[Variable],
        body: &TokenStream,
    ) -> TokenStream {
        let typed = quote!(if false { return #runtime::never::<#output>(); });
        let others = state.iter().map(|variable| &variable.name).filter(|name| *name != "self");
        let lent = quote!(#(let mut #others = &mut *#others;)*);
        if state.iter().all(|variable| variable.name != "self") {
            return quote!({ #lent let __invmine_given = __invmine_task.run(async move { #typed #body }).await; __invmine_given });
        }
        // `self` cannot be bound anew, so the block is no `move` one. A shared borrow of it might not be `Send`.
        let owned = self.variables().into_iter().map(|variable| variable.name).filter(|name| name != "self");
        let claims = quote!({ let __invmine_claimed = &mut *self; } #(let mut #owned = #owned;)*);
        let block = quote!(async { #typed #claims let __invmine_value: #output = { #body }; __invmine_value });
        quote!({ #lent let __invmine_given = __invmine_task.run(#block).await; __invmine_given })
    }

    fn record<'v>(
        &self,
        runtime: &TokenStream,
        event: TokenStream,
        variables: impl Iterator<Item = &'v Variable>,
    ) -> TokenStream {
        // An `unsafe fn` may be handed references whose targets are not yet valid.
        let trusted = !matches!(self.signature.safety, Safety::Unsafe(_));
        let distrust = (!trusted).then(|| quote!(__invmine_sink.distrust_pointers();));
        let values = variables.map(|Variable { name, reference }| match reference {
            Some(_) if trusted => quote!(&*#name),
            _ => quote!(&#name),
        });
        quote! {
            if __invmine_call.recorded {
                let __invmine_sink = &mut __invmine_call.#event;
                #distrust
                #(#runtime::look(#values).write(__invmine_sink);)*
            }
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &PatType> {
        self.signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(parameter) => Some(parameter),
            FnArg::Receiver(_) => None,
        })
    }

    pub(crate) fn variables(&self) -> Vec<Variable> {
        let receiver = self.signature.receiver().map(|receiver| Variable {
            name: Ident::new("self", receiver.self_token.span),
            reference: match &receiver.kind {
                ReceiverKind::Reference(_, lifetime, mutability) => {
                    Some(Reference { mutable: mutability.is_some(), lifetime: lifetime.clone() })
                }
                ReceiverKind::Typed(_, ty) => Reference::of(ty),
                _ => None,
            },
        });
        let bound = self.parameters().filter(|parameter| !is_conditional(parameter)).flat_map(|parameter| {
            let reference = plain_name(&parameter.pat).and_then(|_| Reference::of(&parameter.ty));
            syntax::bindings(&parameter.pat)
                .into_iter()
                .map(move |name| Variable { name, reference: reference.clone() })
        });
        receiver.into_iter().chain(bound).collect()
    }

    fn returned(&self) -> Returned {
        let mut returned = Returned::default();
        returned.visit_return_type(&self.signature.output);
        returned
    }

    /// `&self`, if the function may change it. A trace then has it as `&mut self`.
    fn shared_state(&self) -> Option<Variable> {
        let is_safe = !matches!(self.signature.safety, Safety::Unsafe(_));
        let first =
            self.variables().into_iter().next().filter(|it| self.has_cell && is_safe && it.label() == "&self")?;
        Some(Variable { reference: Some(Reference { mutable: true, lifetime: None }), ..first })
    }

    /// The `&mut` arguments that can be read once the result exists.
    pub(crate) fn exit_state(&self) -> Vec<Variable> {
        if self.is_drop || matches!(self.signature.safety, Safety::Unsafe(_)) {
            return Vec::new();
        }
        let (returned, mut variables) = (self.returned(), self.variables());
        let self_lends = variables.first().is_some_and(|first| first.name == "self" && first.reference.is_some());
        variables.retain(|variable| {
            let Some(Reference { mutable: true, lifetime }) = &variable.reference else { return false };
            // A named lifetime exists to tie the borrow to something that outlasts the call.
            let named = lifetime.as_ref().is_some_and(|lifetime| lifetime.ident != "_");
            !named && !(returned.elided && (variable.name == "self" || !self_lends))
        });
        variables
    }
}
