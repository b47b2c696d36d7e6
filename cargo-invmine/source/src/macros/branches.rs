//! The branches of `cfg_if!` and `cfg_select!`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Attribute, Macro, Meta, Token, token::Brace};

/// A condition, which a last branch may lack; and the code.
type Branch = (Option<TokenStream>, TokenStream);

fn braced(input: ParseStream) -> syn::Result<TokenStream> {
    let inner;
    syn::braced!(inner in input);
    inner.parse()
}

fn of_if(input: ParseStream) -> syn::Result<Branch> {
    input.parse::<Option<Token![else]>>()?;
    input.parse::<Option<Token![if]>>()?;
    let condition = Attribute::parse_outer(input)?.pop().map(|it| it.meta.require_list().map(|it| it.tokens.clone()));
    Ok((condition.transpose()?, braced(input)?))
}

fn of_select(input: ParseStream) -> syn::Result<Branch> {
    let condition = match input.parse::<Option<Token![_]>>()? {
        Some(_) => None,
        None => Some(input.parse::<Meta>()?.into_token_stream()),
    };
    input.parse::<Token![=>]>()?;
    let code = if input.peek(Brace) { braced(input)? } else { input.parse::<syn::Expr>()?.into_token_stream() };
    input.parse::<Option<Token![,]>>().map(|_| (condition, code))
}

/// Each with the `cfg` under which it is taken. `None` for any other macro.
pub fn branches(call: &Macro) -> Option<Vec<(Attribute, TokenStream)>> {
    let branch = match &*super::name_of(call) {
        "cfg_if" => of_if,
        "cfg_select" => of_select,
        _ => return None,
    };
    let all = |input: ParseStream| {
        let (mut all, mut earlier) = (Vec::new(), Vec::new());
        while !input.is_empty() {
            let (condition, code) = branch(input)?;
            let own = condition.iter();
            all.push((syn::parse_quote!(#[cfg(all(#(#earlier,)* #(#own)*))]), code));
            // After `not(test)`, the rest is test code.
            earlier.extend(
                condition.map(|it| if it.to_string() == "not (test)" { quote!(test) } else { quote!(not(#it)) }),
            );
        }
        Ok(all)
    };
    call.parse_body_with(all).ok()
}
