//! Generates the capture of a project's own structs and enums.

use crate::{description, marks, syntax};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Field, Fields, Generics, Ident, ItemEnum, ItemStruct, Member};

/// How a type's capture is generated.
pub struct Capture<'a> {
    /// The path of the runtime crate.
    pub runtime: &'a TokenStream,
    /// The type's module has `unsafe` code, so its pointers may dangle.
    pub shallow: bool,
    /// Whether it can also be described in full, with `Debug` for what cannot be captured.
    pub describes: bool,
}

impl Capture<'_> {
    /// The impl that captures a struct.
    pub fn of_struct(&self, item: &ItemStruct) -> TokenStream {
        let packed = item.attrs.iter().flat_map(marks::metas).any(|meta| {
            meta.path().is_ident("repr") && syntax::mentions(meta.to_token_stream(), &|ident| ident == "packed")
        });
        // A packed field cannot be borrowed, only copied.
        let readable = |field: &Field| !packed || syntax::is_scalar(&field.ty.to_token_stream().to_string());
        let members: Vec<Member> = members(&item.fields, readable);
        let values =
            members.iter().map(|member| if packed { quote!(&{ self.#member }) } else { quote!(&self.#member) });
        self.implement(&item.attrs, &item.ident, &item.generics, self.write(&item.ident, "", &members, values))
    }

    /// The impl that captures an enum.
    pub fn of_enum(&self, item: &ItemEnum) -> TokenStream {
        let arms = item.variants.iter().map(|variant| {
            let (name, cfgs) = (&variant.ident, marks::cfgs(&variant.attrs));
            let members = members(&variant.fields, |_| true);
            let locals: Vec<Ident> = (0..members.len()).map(|index| format_ident!("__invmine_{index}")).collect();
            let write = self.write(&item.ident, &name.to_string(), &members, locals.iter().map(Ident::to_token_stream));
            quote!(#(#cfgs)* Self::#name { #(#members: ref #locals,)* .. } => { #write })
        });
        self.implement(&item.attrs, &item.ident, &item.generics, quote!(match *self { #(#arms)* }))
    }

    fn write(
        &self,
        name: &Ident,
        variant: &str,
        members: &[Member],
        values: impl Iterator<Item = TokenStream>,
    ) -> TokenStream {
        let runtime = self.runtime;
        let fields: Vec<String> = members.iter().map(|member| member.to_token_stream().to_string()).collect();
        let layout = format!("{} {variant} {}", name.unraw(), fields.join(","));
        let distrust = self.shallow.then(|| quote!(__invmine_sink.distrust_pointers();));
        let write = |value| match self.describes {
            true => description::value(runtime, &value),
            false => quote!(#runtime::look(#value).write(__invmine_sink);),
        };
        let values = values.map(write);
        quote! {
            static __INVMINE_LAYOUT: #runtime::Layout = #runtime::Layout::new(#layout);
            if __invmine_sink.open(&__INVMINE_LAYOUT) {
                #distrust
                #(#values)*
                __invmine_sink.close();
            }
        }
    }

    fn implement(&self, attributes: &[Attribute], name: &Ident, generics: &Generics, body: TokenStream) -> TokenStream {
        let (runtime, cfgs) = (self.runtime, marks::cfgs(attributes));
        let (parameters, arguments, bounds) = generics.split_for_impl();
        // Only its own `Debug` knows which of its pointers may be followed.
        let debug = quote!(if #runtime::describe::through_debug(self).write(__invmine_sink) { return; });
        let debug = (self.describes && self.shallow).then_some(debug);
        quote! {
            #(#cfgs)*
            #[automatically_derived]
            impl #parameters #runtime::Capture for #name #arguments #bounds {
                fn capture(&self, __invmine_sink: &mut #runtime::Sink) { #debug #body }
            }
        }
    }
}

/// The fields to capture. One under `cfg` may be absent, and shifts the positions after it.
fn members(fields: &Fields, readable: impl Fn(&Field) -> bool) -> Vec<Member> {
    /// More would slow every build, and hardly fit in a record.
    const MAX_FIELDS: usize = 64;
    let always_there = |field: &Field| marks::cfgs(&field.attrs).next().is_none();
    let placed =
        fields.iter().zip(fields.members()).take_while(|(field, _)| field.ident.is_some() || always_there(field));
    let kept = placed.filter(|(field, _)| always_there(field) && readable(field));
    kept.map(|(_, member)| member).take(MAX_FIELDS).collect()
}
