//! BODY: a function that only returns a simple value.

use super::values::{ITERATORS, Value, Values};
use super::{Context, Edit, Node};
use invmine_model::{Form, Subject};
use syn::ReturnType;

pub fn replace(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Body { signature, is_const, block, range } = node else { return Vec::new() };
    let (Some(first), Some(last)) = (block.stmts.first(), block.stmts.last()) else { return Vec::new() };
    let statements = context.source.range(first).start..context.source.range(last).end;
    let (maker, mut needs_build) = (Values { context, function: signature.ident.to_string() }, false);
    let values = match &signature.output {
        ReturnType::Default => vec![Value::simple("").spelled("()")],
        // `default` would only call itself.
        ReturnType::Type(..) if signature.ident == "default" => Vec::new(),
        // The arms of a switch must have one type, and a value must say what the `impl` is.
        ReturnType::Type(_, ty) if context.source.text_of(ty).contains("impl ") => {
            needs_build = true;
            maker.of(ty).into_iter().filter(|value| value.code.contains(ITERATORS)).collect()
        }
        ReturnType::Type(_, ty) => maker.of(ty),
    };
    // The switched function is not `const`, and so would take any value.
    let fits = |value: &Value| value.is_literal || !is_const;
    let is_wanted =
        |value: &Value| value.code != context.source.text[statements.clone()] && (value.is_simple() || fits(value));
    let edit = |value: Value| {
        let parses = fits(&value);
        let edit = Edit::new(statements.clone(), value.code, range.clone(), Form::Body);
        Edit { parses, needs_build, ..edit.since(value.generation, Subject::Value(value.spelling)) }
    };
    values.into_iter().filter(is_wanted).map(edit).collect()
}
