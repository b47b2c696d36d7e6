//! What a panic says, as against whether there is one.

use super::{Context, Harmless, Node, Zone, invoked, is_macro};
use syn::Expr;

const PANICKING: [&str; 4] = ["panic", "unreachable", "unimplemented", "todo"];

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let range = match node {
        _ if let Some(it) = invoked(node) => is_macro(it, &PANICKING, context).then(|| context.source.range(it))?,
        // A parser may have an `expect` of its own.
        Node::Expr(Expr::MethodCall(call)) if call.method == "expect" => {
            let Expr::Reference(message) = call.args.first()? else { return None };
            let Expr::Macro(format) = &*message.expr else { return None };
            let is_own = context.facts.methods.values().any(|methods| methods.contains_key("expect"));
            (is_macro(&format.mac, &["format"], context) && !is_own).then(|| context.source.range(message))?
        }
        _ => return None,
    };
    Some(Zone::all(range, Harmless::PanicWording))
}
