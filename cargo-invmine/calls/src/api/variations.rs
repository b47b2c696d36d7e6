//! Existing tests as calls. Each value that a test has in hand becomes one, with a hole for each literal that leads to it.

use super::{TestModule, context::last_of, ty::integer};
use crate::code;
use crate::model::{Api, Argument, Call, Code, Form, Hole, Integer, Role, Scalar, Sequence, Step, View};
use invmine_codegen::{marks, syntax};
use invmine_model::{Origin, SourceFile, visit_words};
use invmine_source::parse_source;
use quote::ToTokens;
use std::{collections::BTreeSet, ops::Range};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Item, Lit, Stmt, Token};

/// Each costs time to compile, and a table of cases repeats itself.
const MOST_CALLS: usize = 120;
/// Nobody would merge a copy of a longer set-up.
const LONGEST_SETUP: usize = 8;
/// A literal whose type is inferred. The driver skips what does not fit that type.
const UNTYPED: Integer =
    Integer { name: "", least: 0, most: 1 << 40, needs_suffix: false, is_end: false, is_minor: false };

fn arguments(call: &syn::Macro) -> Vec<Expr> {
    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).into_iter().flatten().collect()
}

fn words(node: &impl ToTokens) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    visit_words(node.to_token_stream(), &mut |word| _ = words.insert(word));
    words
}

/// What an assertion looks at, and not what it expects.
fn asserted(statement: &Stmt) -> Option<Expr> {
    let (Stmt::Macro(syn::StmtMacro { mac, .. }) | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _)) = statement
    else {
        return None;
    };
    let is_computed = |it: &Expr| {
        let is_plumbing =
            |word: &str| ["vec", "to_string", "to_owned", "into", "from", "new", "true", "false"].contains(&word);
        words(it).iter().any(|word| word.starts_with(char::is_lowercase) && !is_plumbing(word) && word != "expected")
    };
    match (&*last_of(&mac.path), &arguments(mac)[..]) {
        ("assert_eq" | "assert_ne", [left, right, ..]) if !is_computed(left) => Some(right.clone()),
        ("assert", [Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }), ..]) => Some((**expr).clone()),
        ("assert_eq" | "assert_ne" | "assert", [first, ..]) => Some(first.clone()),
        _ => None,
    }
}

/// The literals that can be varied, in order.
struct Literals<'a>(&'a SourceFile, Vec<(Range<usize>, Hole, Argument)>);

impl Visit<'_> for Literals<'_> {
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_item(&mut self, _: &Item) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}

    fn visit_expr_repeat(&mut self, array: &syn::ExprRepeat) {
        self.visit_expr(&array.expr);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "expect" {
            self.visit_expr(&call.receiver)
        } else {
            visit::visit_expr_method_call(self, call)
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let varied = if call.path.is_ident("vec") { usize::MAX } else { usize::from(call.path.is_ident("matches")) };
        arguments(call).iter().take(varied).for_each(|argument| self.visit_expr(argument));
    }

    fn visit_lit(&mut self, literal: &Lit) {
        let scalar = |kind: Scalar, value: i128| Some((Hole::Scalar(kind), Argument::Scalar(value)));
        let found = match literal {
            Lit::Str(it) => Some((Hole::Text, Argument::Sequence(it.value().chars().map(|it| it as i64).collect()))),
            Lit::ByteStr(it) => {
                Some((Hole::Bytes, Argument::Sequence(it.value().into_iter().map(i64::from).collect())))
            }
            Lit::Bool(it) => scalar(Scalar::Bool, it.value.into()),
            Lit::Char(it) => scalar(Scalar::Char, it.value() as i128),
            Lit::Int(it) if !it.suffix().starts_with('f') => {
                let kind = integer(it.suffix()).map_or(UNTYPED, |typed| Integer { needs_suffix: true, ..typed });
                it.base10_parse()
                    .ok()
                    .filter(|&value| value <= kind.most)
                    .and_then(|it| scalar(Scalar::Integer(kind), it))
            }
            Lit::Float(it) if it.suffix().is_empty() => {
                it.base10_parse().ok().and_then(|value: f64| scalar(Scalar::Float("f64"), value.to_bits().into()))
            }
            _ => None,
        };
        self.1.extend(found.map(|(hole, argument)| (self.0.range(literal), hole, argument)));
    }
}

/// One call, and the arguments that its test gives.
struct Variation<'a> {
    source: &'a SourceFile,
    call: Call,
    arguments: Vec<Argument>,
}

impl Variation<'_> {
    fn code(&mut self, form: Form, range: Range<usize>, visit: impl FnOnce(&mut Literals)) -> Code {
        let mut literals = Literals(self.source, Vec::new());
        visit(&mut literals);
        let text = |range: Range<usize>| Code::from(self.source.text[range].replace("\r\n", "\n"));
        let mut parts = Vec::new();
        let mut copied = range.start;
        for (range, hole, argument) in literals.1 {
            parts.extend([text(copied..range.start), Code::Argument(self.arguments.len())]);
            copied = range.end;
            self.call.holes.push(hole);
            self.arguments.push(argument);
        }
        parts.push(text(copied..range.end));
        Code::Node(form, parts)
    }

    fn expression(&mut self, expression: &Expr) -> Code {
        let form = match expression {
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Path(_) | Expr::Field(_) | Expr::Macro(_) => Form::Joined,
            _ => Form::Loose,
        };
        self.code(form, self.source.range(expression), |literals| literals.visit_expr(expression))
    }

    /// Keeps those of the earlier statements that the value depends on.
    fn set_up(&mut self, earlier: &[Stmt], mut needed: BTreeSet<String>) {
        let bound =
            |statement: &Stmt| if let Stmt::Local(it) = statement { syntax::bindings(&it.pat) } else { Vec::new() };
        let is_mutable = |statement: &&Stmt| matches!(statement, Stmt::Local(it) if words(&it.pat).contains("mut"));
        let [variables, mutable] = [earlier.iter().collect(), Vec::from_iter(earlier.iter().filter(is_mutable))]
            .map(|all| BTreeSet::from_iter(all.into_iter().flat_map(bound).map(|name| name.to_string())));
        let mut kept = Vec::new();
        for statement in earlier.iter().rev() {
            let uses = |among: &BTreeSet<String>, own: BTreeSet<String>| {
                own.iter().any(|it| among.contains(it) && needed.contains(it))
            };
            let (is_kept, names) = match (statement, asserted(statement)) {
                // It may advance what it looks at, as `next` does.
                (_, Some(value)) => (uses(&mutable, words(&value)), words(&value)),
                (Stmt::Local(it), _) => {
                    let is_bound =
                        bound(statement).iter().fold(false, |any, name| needed.remove(&name.to_string()) | any);
                    let names = it.init.iter().flat_map(|init| words(&init.expr)).collect();
                    (is_bound, names)
                }
                (Stmt::Item(_), _) => (true, BTreeSet::new()),
                _ => (uses(&variables, words(statement)), words(statement)),
            };
            if is_kept {
                needed.extend(names);
                kept.push(statement);
            }
        }
        for statement in kept.into_iter().rev() {
            let code = match asserted(statement) {
                Some(value) => code!["let _ = ", self.expression(&value), ";"],
                None => {
                    self.code(Form::Joined, self.source.range(statement), |literals| literals.visit_stmt(statement))
                }
            };
            self.call.setup.push(code);
        }
    }
}

fn add_test(api: &mut Api, source: &SourceFile, test: &syn::ItemFn) {
    for (at, statement) in test.block.stmts.iter().enumerate() {
        let call =
            Call { name: test.sig.ident.to_string(), role: Role::Reader, file: source.name.clone(), ..Call::default() };
        let mut variation = Variation { source, call, arguments: Vec::new() };
        match (statement, asserted(statement)) {
            (_, Some(value)) => {
                variation.set_up(&test.block.stmts[..at], words(&value));
                (variation.call.code, variation.call.view) = (variation.expression(&value), View::Debug);
            }
            // The test has not said that all of this is behaviour, so it is looked at only if it is plain data.
            (Stmt::Local(syn::Local { pat: syn::Pat::Ident(it), .. }), _) if it.mutability.is_none() => {
                variation.set_up(&test.block.stmts[..=at], [it.ident.to_string()].into());
                (variation.call.code, variation.call.view) = (it.ident.to_string().into(), View::Literal);
            }
            _ => continue,
        }
        let Variation { call, arguments, .. } = variation;
        let is_same =
            |known: &Call| (&known.code, &known.setup, &known.holes) == (&call.code, &call.setup, &call.holes);
        let has_room = call.setup.len() <= LONGEST_SETUP && api.calls.len() < MOST_CALLS;
        let id = api.calls.position(is_same).or_else(|| has_room.then(|| api.calls.push(call)));
        api.starts.extend(id.map(|call| Sequence(vec![Step { call, arguments, label: 0 }])));
    }
}

/// The plain `#[test]` functions that stand directly in a module.
pub fn read_variations(test_module: &TestModule) -> Option<Api> {
    let (file, module) = (parse_source(&test_module.source).ok()?.0, test_module.module());
    let mut api = Api { name: module.file.clone(), ..Api::default() };
    for item in module.items(&file)? {
        if let Item::Fn(test) = item
            && marks::has(&test.attrs, &["test"])
            && !marks::has(&test.attrs, &["ignore", "should_panic", "cfg"])
            && !words(test).contains("unsafe")
        {
            add_test(&mut api, &test_module.source, test);
        }
    }
    (!api.calls.is_empty()).then_some(Api { origin: Origin::Tests(module), ..api })
}
