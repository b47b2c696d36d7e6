//! The first release's reports hold their evidence only as text. This reads it back, once.

use super::mutant::MutantRecord;
use invmine_model::{Equality, Literal};
use syn::{Expr, ExprLit, Lit, punctuated::Punctuated};

pub fn add_typed_evidence(MutantRecord { evidence, test, help, .. }: &mut MutantRecord) {
    let (Some(call), None) = (&evidence.call, &evidence.callee) else { return };
    evidence.callee = call.split('(').next().map(Into::into);
    evidence.is_direct = help.as_ref().is_some_and(|help| help.starts_with("in that test"));
    let path = test.as_ref().and_then(|test| test.split(" (").next());
    evidence.test_function = path.filter(|path| !path.contains([' ', '.'])).map(Into::into);
    let parse = |text: &String| syn::parse_str(text).map_or(Literal::Unknown, |value| literal(&value));
    for lead in &mut evidence.leads {
        lead.inputs = lead.arguments.as_ref().map(|arguments| arguments.iter().map(parse).collect());
        if let (Some(term), Some(expected)) = (lead.value.as_ref().filter(|term| !term.contains(' ')), &lead.expected) {
            let (root, steps) = term.split_at(term.find(['.', '[']).unwrap_or(term.len()));
            lead.equals = Some(Equality { root: root.into(), steps: steps.into(), value: parse(expected) });
        }
    }
}

fn literal(value: &Expr) -> Literal {
    let all = |values: &Punctuated<Expr, _>| values.iter().map(literal).collect();
    let segments = |path: &syn::Path| path.segments.iter().map(|it| it.ident.to_string()).collect();
    let data = |path, names, fields| Literal::Data { path: segments(path), names, fields };
    match value {
        Expr::Lit(ExprLit { lit: Lit::Bool(truth), .. }) => Literal::Bool(truth.value),
        Expr::Lit(ExprLit { lit: Lit::Char(character), .. }) => Literal::Char(character.value()),
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => Literal::Integer(number.to_string()),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => Literal::Float(number.to_string()),
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Literal::Text(text.value()),
        Expr::Unary(negative) if let Literal::Integer(digits) = literal(&negative.expr) => {
            Literal::Integer(format!("-{digits}"))
        }
        Expr::Unary(negative) if let Literal::Float(digits) = literal(&negative.expr) => {
            Literal::Float(format!("-{digits}"))
        }
        Expr::Array(array) => Literal::List(all(&array.elems)),
        Expr::Tuple(tuple) => Literal::Tuple(all(&tuple.elems)),
        Expr::Path(unit) if !unit.path.is_ident("NaN") && !unit.path.is_ident("inf") => {
            data(&unit.path, vec![], vec![])
        }
        Expr::Call(call) if let Expr::Path(name) = &*call.func => data(&name.path, Vec::new(), all(&call.args)),
        Expr::Struct(record) => {
            let field =
                |it: &syn::FieldValue| (quote::ToTokens::to_token_stream(&it.member).to_string(), literal(&it.expr));
            let (names, fields) = record.fields.iter().map(field).unzip();
            data(&record.path, names, fields)
        }
        _ => Literal::Unknown,
    }
}
