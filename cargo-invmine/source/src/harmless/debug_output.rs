//! What `Debug` prints, which `std` itself does not keep stable.

use super::{Context, Harmless, Node, Zone};
use invmine_codegen::syntax;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr};

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let Node::Body { range, block, .. } = node else { return None };
    let is_for_debugging = context.implements("Debug") && !context.facts.displayed_by_debug.contains(context.owner);
    (is_for_debugging && !may_hide(block, context)).then(|| Zone::all(range.clone(), Harmless::DebugOutput))
}

/// One that leaves a field out, or shows it only in part or at times, may be what keeps a password out of a log.
fn may_hide(body: &Block, context: &Context) -> bool {
    let mut choices = Choices(false);
    choices.visit_block(body);
    let tokens = body.to_token_stream();
    let is_shown = |name: &String| syntax::mentions(tokens.clone(), &|word| word == name);
    let shows_all = match (context.facts.fields.get(context.owner), context.facts.variants.get(context.owner)) {
        (Some(fields), _) if fields.is_empty() => tokens.to_string().contains("self ."),
        (Some(fields), _) => fields.keys().all(is_shown),
        (_, Some(variants)) => variants.iter().all(|(_, fields)| fields.is_empty()),
        _ => false,
    };
    choices.0 || !shows_all
}

struct Choices(bool);

impl Visit<'_> for Choices {
    fn visit_expr(&mut self, expr: &Expr) {
        self.0 |= matches!(expr, Expr::If(_) | Expr::Index(_) | Expr::Closure(_));
        let is_self = |value: &Expr| ["self", "* self"].contains(&&*value.to_token_stream().to_string());
        self.0 |= matches!(expr, Expr::Match(it) if !is_self(&it.expr));
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        match arguments {
            Ok(arguments) => arguments.iter().for_each(|argument| self.visit_expr(argument)),
            Err(_) => self.0 = true,
        }
    }
}
