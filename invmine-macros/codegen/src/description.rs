//! Generates what describes one function's calls in full, for comparing two revisions.

use crate::probe::{Level, Subject, Variable};
use crate::syntax;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{ReturnType, Safety};

/// Statements that write the value which `reference` leads to.
pub(crate) fn value(runtime: &TokenStream, reference: &TokenStream) -> TokenStream {
    quote! {
        if !#runtime::describe::debugged(#reference).write(__invmine_sink) {
            #runtime::look(#reference).write(__invmine_sink);
        }
    }
}

/// How a function is described.
pub struct Description<'a> {
    /// The function.
    pub subject: &'a Subject<'a>,
    /// The path of the runtime crate.
    pub runtime: &'a TokenStream,
    /// The trait that it is a method of.
    pub implemented: Option<&'a TokenStream>,
}

impl Description<'_> {
    /// The statements that may replace `body`, the fullest first. `begin` gives the arguments of `Described::begin`.
    pub fn ways(&self, begin: &TokenStream, body: &TokenStream) -> Vec<TokenStream> {
        if matches!(self.subject.best_level(), Level::None | Level::EntryOnly) {
            return Vec::new();
        }
        [true, false].map(|is_lent| self.statements(begin, body, is_lent)).into()
    }

    fn describe(&self, event: &str, label: &str, reference: Option<TokenStream>) -> TokenStream {
        let event = format_ident!("{event}");
        // An `unsafe fn` may be handed references whose targets are not yet valid.
        let is_unsafe = matches!(self.subject.signature.safety, Safety::Unsafe(_));
        let distrust = is_unsafe.then(|| quote!(__invmine_sink.distrust_pointers();));
        let write = reference.map_or(quote!(__invmine_sink.opaque();), |it| value(self.runtime, &it));
        quote!({ let __invmine_sink = &mut __invmine_seen.#event(#label); #distrust #write })
    }

    /// If the arguments are `lent` to the body, those that are `&mut` can be read after it.
    fn statements(&self, begin: &TokenStream, body: &TokenStream, is_lent: bool) -> TokenStream {
        let (runtime, signature, variables) = (self.runtime, self.subject.signature, self.subject.variables());
        let is_unsafe = matches!(signature.safety, Safety::Unsafe(_));
        let lent = if is_lent { self.subject.exit_state() } else { Vec::new() };
        let (mut inputs, mut kept, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for (index, variable @ Variable { name, reference }) in variables.iter().enumerate() {
            let (label, copy) = (variable.label(), format_ident!("__invmine_kept_{index}"));
            let target = if reference.is_some() && !is_unsafe { quote!(&*#name) } else { quote!(&#name) };
            inputs.push(self.describe("input", &label, Some(target.clone())));
            let is_readable = lent.iter().any(|it| it.name == *name);
            match reference.as_ref().map(|it| it.mutable) {
                Some(true) if is_readable && index == 1 && signature.ident == "fmt" && self.implemented.is_some() => {
                    let implemented = self.implemented;
                    let format = quote!(&|__invmine_f| <Self as #implemented>::fmt(self, __invmine_f));
                    outputs.push(
                        quote!(#runtime::describe::formatted(&mut __invmine_seen.output(#label), #target, #format);),
                    );
                }
                Some(true) if name == "self" && self.returns_receiver() => {}
                Some(true) => outputs.push(self.describe("output", &label, is_readable.then_some(target))),
                Some(false) if is_lent && !is_unsafe => {
                    kept.push(quote!(let #copy = #target;));
                    outputs.push(self.describe("output", &label, Some(quote!(#copy))));
                }
                _ => {}
            }
        }
        if self.hides_a_borrow() {
            outputs.push(self.describe("output", "&mut argument", None));
        }
        let output = match &signature.output {
            ReturnType::Type(_, ty) => ty.to_token_stream(),
            ReturnType::Default => quote!(()),
        };
        outputs.push(self.describe("output", "result", Some(quote!(&__invmine_outcome))));

        let lends_self = lent.iter().any(|it| it.name == "self");
        // A result cannot outlive a variable that the body has only borrowed.
        let may_borrow = output.to_string().contains(['&', '\'']);
        let moved = (!is_lent || (may_borrow && !lends_self)).then(|| quote!(move));
        let others = lent.iter().map(|it| &it.name).filter(|name| *name != "self");
        let run = match signature.asyncness {
            Some(_) => {
                // A shared borrow of it might not be `Send`.
                let claim = lends_self.then(|| {
                    quote!({
                        let __invmine_claimed = &mut *self;
                    })
                });
                quote!(run_async(async #moved { if false { return #runtime::never::<#output>(); } #claim #body }).await)
            }
            None => quote!(run(#moved || -> #output { #body })),
        };
        let lend = others.map(|name| quote!(let mut #name = &mut *#name;));
        quote! {
            let __invmine_seen = #runtime::describe::Described::begin(#begin);
            if __invmine_seen.is_on() { #(#inputs)* }
            #(#kept)*
            let __invmine_outcome: #output = { #(#lend)* let __invmine_given = __invmine_seen.#run; __invmine_given };
            if __invmine_seen.is_on() { #(#outputs)* __invmine_seen.returned(); }
            __invmine_outcome
        }
    }

    fn returns_receiver(&self) -> bool {
        self.subject.signature.output.to_token_stream().to_string() == "-> & mut Self"
    }

    /// Whether an argument has a `&mut` inside it, as `Pin<&mut Self>` has.
    fn hides_a_borrow(&self) -> bool {
        let is_hidden = |ty: &syn::Type| {
            !matches!(ty, syn::Type::Reference(_)) && syntax::mentions(ty.to_token_stream(), &|word| word == "mut")
        };
        let receiver = self.subject.signature.receiver().and_then(|it| match &it.kind {
            syn::ReceiverKind::Typed(_, ty) => Some(&**ty),
            _ => None,
        });
        receiver.into_iter().chain(self.subject.parameters().map(|it| &*it.ty)).any(is_hidden)
    }
}
