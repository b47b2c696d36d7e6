//! Writes a traced value as an expression of the type that the source asks for.

use super::syntax::Trees;
use invmine_codegen::syntax::type_name;
use quote::ToTokens;
use syn::{Expr, GenericArgument, PathArguments, Type};

fn argument(ty: Option<&Type>, index: usize) -> Option<&Type> {
    match ty? {
        Type::Slice(slice) => Some(&slice.elem),
        Type::Array(array) => Some(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().nth(index),
        Type::Path(path) => {
            let PathArguments::AngleBracketed(generics) = &path.path.segments.last()?.arguments else { return None };
            generics
                .args
                .iter()
                .filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None })
                .nth(index)
        }
        _ => None,
    }
}

fn compact(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string().replace(" :: ", "::")
}

impl Trees<'_> {
    /// `value` is as a trace prints it. `None` if it cannot be written.
    pub fn literal(&self, value: &Expr, ty: Option<&Type>) -> Option<String> {
        let name = ty.map(type_name).unwrap_or_default();
        let list = |values: &mut dyn Iterator<Item = (&Expr, Option<&Type>)>| {
            Some(values.map(|(value, ty)| self.literal(value, ty)).collect::<Option<Vec<_>>>()?.join(", "))
        };
        Some(match (ty, value) {
            (Some(Type::Reference(reference)), _) if name == "str" && reference.mutability.is_none() => compact(value),
            (Some(Type::Reference(reference)), _) => {
                format!(
                    "&{}{}",
                    if reference.mutability.is_some() { "mut " } else { "" },
                    self.literal(value, Some(&reference.elem))?
                )
            }
            (_, Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })) if name == "String" => {
                format!("String::from({})", compact(value))
            }
            (_, Expr::Array(array)) => {
                let inner = argument(ty, 0).filter(|inner| matches!(inner, Type::Slice(_))).or(ty);
                let item = argument(inner, 0).filter(|_| !name.contains("Map"));
                let items = list(&mut array.elems.iter().map(|value| (value, item)))?;
                match ty {
                    Some(Type::Path(_)) if name == "Vec" => format!("vec![{items}]"),
                    Some(Type::Path(_)) if name.len() > 2 => format!("[{items}].into()"),
                    _ => format!("[{items}]"),
                }
            }
            _ if ["Box", "Rc", "Arc", "Cow"].contains(&&*name) => {
                format!("{}.into()", self.literal(value, argument(ty, 0))?)
            }
            (_, Expr::Lit(_)) => compact(value),
            (_, Expr::Unary(negative)) => format!("-{}", self.literal(&negative.expr, ty)?),
            (_, Expr::Path(_)) => Some(compact(value)).filter(|path| !["NaN", "inf"].contains(&&**path))?,
            (_, Expr::Tuple(tuple)) => {
                let items =
                    list(&mut tuple.elems.iter().enumerate().map(|(index, value)| (value, argument(ty, index))))?;
                format!("({items}{})", if tuple.elems.len() == 1 { "," } else { "" })
            }
            (_, Expr::Call(call)) => {
                let path = compact(&call.func);
                let field = |index: usize| match &*path {
                    "Some" | "Ok" => argument(ty, 0),
                    "Err" => argument(ty, 1),
                    _ => self.field_type(&path, |position, _| position == index),
                };
                let items = list(&mut call.args.iter().enumerate().map(|(index, value)| (value, field(index))))?;
                if path.starts_with("NonZero") {
                    format!("{items}.try_into().unwrap()")
                } else {
                    format!("{path}({items})")
                }
            }
            (_, Expr::Struct(record)) => {
                let path = compact(&record.path);
                let fields = record.fields.iter().map(|field| {
                    let name = compact(&field.member);
                    let ty =
                        self.field_type(&path, |_, other| other.ident.as_ref().is_some_and(|other| *other == name));
                    Some(format!("{name}: {}", self.literal(&field.expr, ty)?))
                });
                format!("{path} {{ {} }}", fields.collect::<Option<Vec<_>>>()?.join(", "))
            }
            _ => return None,
        })
    }

    fn field_type(&self, path: &str, is_it: impl Fn(usize, &syn::Field) -> bool) -> Option<&Type> {
        let (type_name, variant) = path.split_once("::").map_or((path, None), |(name, variant)| (name, Some(variant)));
        self.fields(type_name, variant)?
            .iter()
            .enumerate()
            .find(|(position, field)| is_it(*position, field))
            .map(|(_, field)| &field.ty)
    }
}

/// A pattern that the value matches, with `_` for what no pattern can test.
pub fn pattern(value: &Expr) -> String {
    let list = |values: &mut dyn Iterator<Item = &Expr>| values.map(pattern).collect::<Vec<_>>().join(", ");
    match value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_) | syn::Lit::Float(_), .. }) => "_".into(),
        Expr::Lit(_) | Expr::Path(_) => compact(value),
        Expr::Unary(negative) if pattern(&negative.expr) != "_" => format!("-{}", pattern(&negative.expr)),
        Expr::Tuple(tuple) => format!("({})", list(&mut tuple.elems.iter())),
        Expr::Call(call) => format!("{}({})", compact(&call.func), list(&mut call.args.iter())),
        Expr::Struct(record) => {
            let fields =
                record.fields.iter().map(|field| format!("{}: {}", compact(&field.member), pattern(&field.expr)));
            format!("{} {{ {} }}", compact(&record.path), fields.collect::<Vec<_>>().join(", "))
        }
        _ => "_".into(),
    }
}
