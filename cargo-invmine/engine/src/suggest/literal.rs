//! Writes a traced value as an expression of the type that the source asks for.

use super::syntax::{Trees, is_named};
use invmine_codegen::syntax::type_name;
use invmine_model::Literal;
use syn::{GenericArgument, PathArguments, Type};

fn argument(ty: Option<&Type>, index: usize) -> Option<&Type> {
    match ty? {
        Type::Slice(slice) => Some(&slice.elem),
        Type::Array(array) => Some(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().nth(index),
        Type::Path(path) => {
            let PathArguments::AngleBracketed(generics) = &path.path.segments.last()?.arguments else { return None };
            let types = generics.args.iter().map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None });
            types.flatten().nth(index)
        }
        _ => None,
    }
}

/// For a value that is one token.
pub fn scalar(value: &Literal) -> Option<String> {
    match value {
        Literal::Bool(truth) => Some(truth.to_string()),
        Literal::Char(character) => Some(format!("{character:?}")),
        Literal::Integer(digits) | Literal::Float(digits) => Some(digits.clone()),
        Literal::Text(text) => Some(format!("{text:?}")),
        _ => None,
    }
}

fn tuple(fields: Vec<String>) -> String {
    format!("({}{})", fields.join(", "), if fields.len() == 1 { "," } else { "" })
}

fn data(path: &[String], names: &[String], fields: Vec<String>) -> String {
    let (path, named) = (path.join("::"), names.iter().zip(&fields).map(|(name, field)| format!("{name}: {field}")));
    match names {
        _ if fields.is_empty() => path,
        [] => format!("{path}({})", fields.join(", ")),
        _ => format!("{path} {{ {} }}", Vec::from_iter(named).join(", ")),
    }
}

impl Trees<'_> {
    /// `None` if it cannot be written.
    pub fn literal(&self, value: &Literal, ty: Option<&Type>) -> Option<String> {
        let name = ty.map(type_name).unwrap_or_default();
        Some(match (ty, value) {
            (Some(Type::Reference(reference)), _) if name == "str" && reference.mutability.is_none() => scalar(value)?,
            (Some(Type::Reference(reference)), _) => {
                let borrow = if reference.mutability.is_some() { "&mut " } else { "&" };
                format!("{borrow}{}", self.literal(value, Some(&reference.elem))?)
            }
            (_, Literal::Text(text)) if name == "String" => format!("String::from({text:?})"),
            (_, Literal::List(items)) => {
                let inner = argument(ty, 0).filter(|inner| matches!(inner, Type::Slice(_))).or(ty);
                let items = self.each(items, |_| argument(inner, 0).filter(|_| !name.contains("Map")))?.join(", ");
                match ty {
                    Some(Type::Path(_)) if name == "Vec" => format!("vec![{items}]"),
                    // A shorter name is likely to be a type parameter.
                    Some(Type::Path(_)) if name.len() > 2 => format!("[{items}].into()"),
                    _ => format!("[{items}]"),
                }
            }
            _ if ["Box", "Rc", "Arc", "Cow"].contains(&&*name) => {
                format!("{}.into()", self.literal(value, argument(ty, 0))?)
            }
            (_, Literal::Tuple(fields)) => tuple(self.each(fields, |index| argument(ty, index))?),
            (_, Literal::Data { path, names, fields }) => {
                let first = path.first()?;
                let fields = self.each(fields, |index| match (&**first, names.get(index)) {
                    ("Some" | "Ok", _) => argument(ty, 0),
                    ("Err", _) => argument(ty, 1),
                    (_, Some(name)) => Some(&self.fields(path, names)?.iter().find(|it| is_named(it, name))?.ty),
                    (_, None) => Some(&self.fields(path, names)?.iter().nth(index)?.ty),
                })?;
                match &fields[..] {
                    [number] if first.starts_with("NonZero") => format!("{number}.try_into().unwrap()"),
                    _ => data(path, names, fields),
                }
            }
            _ => scalar(value)?,
        })
    }

    fn each<'t>(&self, values: &[Literal], type_at: impl Fn(usize) -> Option<&'t Type>) -> Option<Vec<String>> {
        values.iter().enumerate().map(|(index, value)| self.literal(value, type_at(index))).collect()
    }
}

/// A pattern that the value matches, with `_` for what no pattern can test.
pub fn pattern(value: &Literal) -> String {
    match value {
        Literal::Tuple(fields) => tuple(fields.iter().map(pattern).collect()),
        Literal::Data { path, names, fields } => data(path, names, fields.iter().map(pattern).collect()),
        Literal::Text(_) | Literal::Float(_) => "_".into(),
        _ => scalar(value).unwrap_or("_".into()),
    }
}
