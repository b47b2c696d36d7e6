//! The room that a collection of `std` sets aside. Unsafe code, or a call of `capacity`, may depend on it.

use super::{Context, Harmless, Node, Zone, is_plain};
use syn::Expr;

const COLLECTIONS: [&str; 8] = ["Vec", "String", "VecDeque", "HashMap", "HashSet", "BinaryHeap", "PathBuf", "OsString"];
const METHODS: [&str; 3] = ["reserve", "reserve_exact", "shrink_to"];

pub fn zone(node: Node, context: &Context) -> Option<Zone> {
    let facts = context.facts;
    let amount = match node {
        _ if facts.reads_capacity || context.file_has_unsafe => return None,
        Node::Expr(Expr::Call(call)) => {
            let Expr::Path(callee) = &*call.func else { return None };
            let [.., owner, name] = &Vec::from_iter(callee.path.segments.iter().map(|it| it.ident.to_string()))[..]
            else {
                return None;
            };
            let is_of_std = COLLECTIONS.contains(&&**owner) && facts.methods.keys().all(|own| own.name() != owner);
            call.args.first().filter(|_| is_of_std && name.starts_with("with_capacity"))?
        }
        Node::Expr(Expr::MethodCall(call)) if METHODS.iter().any(|name| call.method == name) => {
            let is_own = facts.methods.values().any(|methods| methods.contains_key(&call.method.to_string()));
            call.args.first().filter(|_| !is_own)?
        }
        _ => return None,
    };
    is_plain(amount).then(|| Zone::all(context.source.range(amount), Harmless::Capacity))
}
