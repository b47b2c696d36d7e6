//! Expands `#[trace]` and `#[skip]`.

use crate::data::Capture;
use crate::probe::{Level, Subject};
use crate::{marks, syntax};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Block, Error, FnArg, Ident, ImplItem, Item, ItemImpl, Signature, Stmt, Visibility, parse_quote};

/// Adds probes to an item. `source` is the text of its file, where that is known.
pub fn trace(options: TokenStream, item: TokenStream, source: Option<&str>) -> TokenStream {
    match check(options, item.clone()) {
        Ok((mut parsed, most)) => {
            let shallow = source.and_then(|source| source.parse().ok()).is_none_or(syntax::has_unsafe);
            let extra = Tracer { most, shallow, runtime: quote!(::invmine_runtime) }.item(&mut parsed);
            quote!(#parsed #extra)
        }
        Err(error) => with_error(item, &error),
    }
}

/// Reports a misplaced attribute, and changes nothing else.
pub fn trace_nothing(options: TokenStream, item: TokenStream) -> TokenStream {
    match check(options, item.clone()) {
        Ok(_) => item,
        Err(error) => with_error(item, &error),
    }
}

/// Expands `#[skip]`, which leaves the item as it is.
pub fn skip(options: TokenStream, item: TokenStream) -> TokenStream {
    if options.is_empty() { item } else { with_error(item, &Error::new_spanned(options, "`#[skip]` takes no options")) }
}

/// Keeps the item, so that its users do not fail too.
fn with_error(item: TokenStream, error: &Error) -> TokenStream {
    let error = error.to_compile_error();
    quote!(#error #item)
}

fn check(options: TokenStream, item: TokenStream) -> syn::Result<(Item, Level)> {
    let most = match options.to_string().as_str() {
        "" => Level::Full,
        "no_exit_state" => Level::NoExitState,
        _ => return Err(Error::new_spanned(options, "unknown option: `#[trace]` takes only `no_exit_state`")),
    };
    let misplaced = |message| Err(Error::new(Span::call_site(), message));
    match syn::parse2(item) {
        Ok(Item::Fn(function)) if function.sig.constness.is_some() => {
            misplaced("`#[trace]` cannot record a `const fn`: remove the attribute, or move it to a caller")
        }
        Ok(item @ (Item::Fn(_) | Item::Impl(_) | Item::Struct(_) | Item::Enum(_))) => Ok((item, most)),
        Ok(Item::Mod(module)) if module.content.is_some() => Ok((Item::Mod(module), most)),
        _ => misplaced(
            "`#[trace]` belongs on a function with a body, an `impl` block, an inline module, a struct or an enum",
        ),
    }
}

struct Tracer {
    most: Level,
    shallow: bool,
    runtime: TokenStream,
}

/// A nested `#[trace]` expands by itself later.
fn is_left_alone(attributes: &[Attribute]) -> bool {
    marks::has(attributes, &marks::SKIP) || marks::has(attributes, &marks::TRACE) || marks::is_test_code(attributes)
}

impl Tracer {
    /// Changes the item, and returns what must stand beside it.
    fn item(&self, item: &mut Item) -> TokenStream {
        let capture = Capture { runtime: &self.runtime, shallow: self.shallow, describes: false };
        match item {
            Item::Struct(data) if !is_left_alone(&data.attrs) => return capture.of_struct(data),
            Item::Enum(data) if !is_left_alone(&data.attrs) => return capture.of_enum(data),
            Item::Fn(function) => {
                let public = !matches!(function.vis, Visibility::Inherited);
                // On a lone method the attribute sees no `impl`, and so cannot rule out `Drop`.
                let is_drop = function.sig.ident == "drop";
                self.function(&function.attrs, &mut function.sig, &mut function.block, "", public, is_drop);
            }
            Item::Impl(block) if !is_left_alone(&block.attrs) => self.methods(block),
            Item::Mod(module) if !is_left_alone(&module.attrs) => {
                if let Some((_, items)) = &mut module.content {
                    let extra: TokenStream = items.iter_mut().map(|item| self.item(item)).collect();
                    items.push(Item::Verbatim(extra));
                }
            }
            _ => {}
        }
        TokenStream::new()
    }

    fn methods(&self, block: &mut ItemImpl) {
        let (owner, of_trait) = (syntax::type_name(&block.self_ty), block.trait_.is_some());
        for item in &mut block.items {
            if let ImplItem::Fn(method) = item {
                let public = of_trait || !matches!(method.vis, Visibility::Inherited);
                let is_drop = of_trait && method.sig.ident == "drop";
                self.function(&method.attrs, &mut method.sig, &mut method.block, &owner, public, is_drop);
            }
        }
    }

    fn function(
        &self,
        attributes: &[Attribute],
        signature: &mut Signature,
        block: &mut Block,
        owner: &str,
        public: bool,
        is_drop: bool,
    ) {
        if is_left_alone(attributes) || signature.constness.is_some() {
            return;
        }
        let subject = Subject { signature, attributes, owner, owner_key: owner, public, is_drop, has_cell: false };
        let level = subject.best_level().within(self.most).next().unwrap_or(Level::None);
        let line = signature.ident.span().start().line as u32;
        let place = quote_spanned!(signature.ident.span()=> ::core::file!(), #line);
        let body: TokenStream = block.stmts.iter().map(Stmt::to_token_stream).collect();
        let probe = subject.probe(level, &self.runtime, &place, &body);
        let names: Vec<Ident> = subject.renamed(level).into_iter().map(|(_, name)| name).collect();
        let parameters = signature.inputs.iter_mut().filter_map(|input| match input {
            FnArg::Typed(parameter) => Some(parameter),
            FnArg::Receiver(_) => None,
        });
        for (parameter, name) in parameters.zip(names) {
            *parameter.pat = parse_quote!(#name);
        }
        block.stmts = vec![Stmt::Expr(syn::Expr::Verbatim(probe), None)];
    }
}
