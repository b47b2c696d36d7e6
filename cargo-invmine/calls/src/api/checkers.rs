//! Tests that hand their inputs and the expected result to a helper. The helper's body becomes a call, and a new test
//! calls the helper as they do.

use super::passages::{Passage, add, arguments, bound, macro_call, words};
use crate::code;
use crate::model::{Api, Checker, Code, Role, View};
use invmine_source::macros::name_of;
use quote::ToTokens;
use std::collections::BTreeSet;
use syn::{Expr, FnArg, Item, ItemFn, Lit, PatType, Stmt};

/// A function that ends by comparing a value with one of its parameters.
struct Helper<'a> {
    function: &'a ItemFn,
    parameters: Vec<&'a PatType>,
    /// The position of that parameter.
    expected: usize,
    body: &'a [Stmt],
    value: Expr,
}

fn typed(input: &FnArg) -> Option<&PatType> {
    if let FnArg::Typed(parameter) = input { Some(parameter) } else { None }
}

fn helper(function: &ItemFn) -> Option<Helper<'_>> {
    let (last, body) = function.block.stmts.split_last()?;
    let mac = macro_call(last)?;
    let sides = arguments(mac).filter(|_| name_of(mac) == "assert_eq")?;
    let [left, right, ..] = &sides[..] else { return None };
    let parameters = function.sig.inputs.iter().map(typed).collect::<Option<Vec<_>>>()?;
    let in_body = BTreeSet::from_iter(body.iter().flat_map(words));
    [[left, right], [right, left]].into_iter().find_map(|[value, wanted]| {
        let is_named_in = |parameter: &PatType, among: &BTreeSet<String>| !words(&parameter.pat).is_disjoint(among);
        let is_expected = |it: &&PatType| {
            is_named_in(it, &words(wanted)) && !is_named_in(it, &words(value)) && !is_named_in(it, &in_body)
        };
        let expected = parameters.iter().position(is_expected)?;
        Some(Helper { function, parameters: parameters.clone(), expected, body, value: value.clone() })
    })
}

impl Helper<'_> {
    /// A `let` cannot have the type of a generic parameter.
    fn binding(&self, parameter: &PatType, argument: &Code) -> Code {
        let in_type = words(&parameter.ty);
        let is_generic = in_type.contains("impl") || !in_type.is_disjoint(&words(&self.function.sig.generics));
        let pattern = if is_generic { parameter.pat.to_token_stream() } else { parameter.to_token_stream() };
        code!["let ", pattern.to_string(), " = ", argument, ";"]
    }
}

impl Passage<'_> {
    /// `items` are those of the test's module.
    pub fn add_checks(&self, api: &mut Api, items: &[Item]) {
        let variables = BTreeSet::from_iter(self.statements.iter().flat_map(bound));
        for statement in self.statements {
            let Stmt::Expr(Expr::Call(call), _) = statement else { continue };
            let name = call.func.to_token_stream().to_string();
            let called = items.iter().find_map(|item| match item {
                Item::Fn(function) if function.sig.ident == name => helper(function),
                _ => None,
            });
            if let Some(helper) = called.filter(|it| it.parameters.len() == call.args.len())
                && words(&call.args).is_disjoint(&variables)
            {
                self.add_check(api, &helper, call);
            }
        }
    }

    fn add_check(&self, api: &mut Api, helper: &Helper, call: &syn::ExprCall) {
        let mut excerpt = self.excerpt(Role::Reader, &self.name);
        let mut given = Vec::new();
        for (index, (argument, parameter)) in call.args.iter().zip(&helper.parameters).enumerate() {
            if index == helper.expected {
                given.push(Code::Binding);
            } else {
                given.push(excerpt.expression(argument));
                excerpt.call.setup.push(helper.binding(parameter, &given[index]));
            }
        }
        excerpt.fixed(|excerpt| {
            for statement in helper.body {
                let code = excerpt.statement(statement);
                excerpt.call.setup.push(code);
            }
            excerpt.call.code = excerpt.expression(&helper.value);
        });
        let expects_text = matches!(&call.args[helper.expected], Expr::Lit(it) if matches!(it.lit, Lit::Str(_)));
        let code = Code::from(helper.function.sig.ident.to_string()).call(given);
        excerpt.call.checker = Some(Checker { code, expects_text });
        excerpt.call.view = View::Debug;
        add(api, excerpt);
    }
}
