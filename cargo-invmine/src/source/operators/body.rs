//! BODY: a function that only returns a simple value.

use super::{Context, Edit, Node};
use crate::model::Form;
use invmine_codegen::syntax;
use syn::{GenericArgument, PathArguments, ReturnType, Type};

pub fn replace(node: Node, context: &Context) -> Vec<Edit> {
    let Node::Body { signature, block, range } = node else { return Vec::new() };
    let (Some(first), Some(last)) = (block.stmts.first(), block.stmts.last()) else { return Vec::new() };
    let statements = context.source.range(first).start..context.source.range(last).end;
    let values = match &signature.output {
        ReturnType::Default => vec![String::new()],
        // `default` would only call itself.
        ReturnType::Type(..) if signature.ident == "default" => Vec::new(),
        // Only the real body can say what the `impl` in `Option<impl Trait>` is.
        ReturnType::Type(_, ty) if context.source.text_of(ty).contains("impl ") => Vec::new(),
        ReturnType::Type(_, ty) => values(ty, context),
    };
    let changed = values.into_iter().filter(|value| *value != context.source.text[statements.clone()]);
    changed.map(|value| Edit::new(statements.clone(), value, range.clone(), Form::Body).default_if(true)).collect()
}

fn values(ty: &Type, context: &Context) -> Vec<String> {
    let path = context.facts.types.path_of(context.module, ty);
    let listed: &[&str] = match (ty, path.name()) {
        (Type::Tuple(tuple), _) if tuple.elems.is_empty() => &["()"],
        (Type::Reference(reference), "str") if reference.mutability.is_none() => &["\"\""],
        (Type::Reference(reference), _)
            if reference.mutability.is_none() && matches!(*reference.elem, Type::Slice(_)) =>
        {
            &["&[]"]
        }
        (Type::Path(_), "bool") => &["true", "false"],
        (Type::Path(_), "f32" | "f64") => &["0.0", "1.0"],
        (Type::Path(_), integer) if syntax::INTEGERS.contains(&integer) => &["0", "1"],
        (Type::Path(_), "Option") => &["None"],
        (Type::Path(_), "Result") => {
            let inner = first_argument(ty).map_or_else(|| vec!["()".to_owned()], |inner| values(inner, context));
            return inner.into_iter().map(|value| format!("Ok({value})")).collect();
        }
        (Type::Path(_), "String" | "Vec" | "VecDeque" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet") => {
            &["Default::default()"]
        }
        // A constructor is often what `default` calls, and would recurse.
        (Type::Path(_), _) if context.facts.defaults.contains(&path) && path != *context.owner => {
            &["Default::default()"]
        }
        _ => &[],
    };
    listed.iter().map(|&value| value.to_owned()).collect()
}

fn first_argument(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let PathArguments::AngleBracketed(generics) = &path.path.segments.last()?.arguments else { return None };
    generics.args.iter().find_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None })
}
