//! Existing tests as calls, with a hole for each literal. What a test binds becomes a value that other calls can take,
//! and what it looks at becomes a call of its own.

use super::{TestModule, ty::integer};
use crate::code;
use crate::model::{Api, Argument, Call, Code, Form, Hole, Integer, Role, Scalar, Sequence, Step, View, symbols_of};
use invmine_codegen::{marks, syntax};
use invmine_model::{SourceFile, visit_words};
use invmine_source::{macros::name_of, parse_source};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Item, Lit, Stmt, Token, UseTree};

/// Each costs time to compile, and a table of cases repeats itself.
const MOST_CALLS: usize = 120;
/// Nobody would merge a copy of a longer set-up.
const LONGEST_SETUP: usize = 8;
/// A literal whose type is inferred. The driver skips what does not fit that type.
const UNTYPED: Integer =
    Integer { name: "", least: 0, most: 1 << 40, needs_suffix: false, is_end: false, is_minor: false };
/// The macros whose literals must stay literals, by the starts of their names.
const FORMATTING: [&str; 9] = ["format", "print", "eprint", "write", "panic", "assert", "concat", "include", "env"];

pub fn arguments(call: &syn::Macro) -> Option<Vec<Expr>> {
    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok().map(Vec::from_iter)
}

pub fn words(node: &impl ToTokens) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    visit_words(node.to_token_stream(), &mut |word| _ = words.insert(word));
    words
}

pub fn bound(statement: &Stmt) -> Vec<String> {
    let Stmt::Local(local) = statement else { return Vec::new() };
    syntax::bindings(&local.pat).iter().map(ToString::to_string).collect()
}

/// A part of the source, with code in place of those of the `holes` that lie in it. They are in order.
pub fn with_holes(source: &SourceFile, whole: Range<usize>, holes: &[(Range<usize>, Code)]) -> Vec<Code> {
    let text = |range: Range<usize>| Code::from(source.text[range].replace("\r\n", "\n"));
    let mut parts = Vec::new();
    let mut copied = whole.start;
    for (range, hole) in holes.iter().filter(|(range, _)| whole.contains(&range.start)) {
        parts.extend([text(copied..range.start), hole.clone()]);
        copied = range.end;
    }
    parts.push(text(copied..whole.end));
    parts
}

pub fn macro_call(statement: &Stmt) -> Option<&syn::Macro> {
    match statement {
        Stmt::Macro(syn::StmtMacro { mac, .. }) | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => Some(mac),
        _ => None,
    }
}

/// What an assertion looks at, and not what it expects.
fn asserted(statement: &Stmt) -> Option<Expr> {
    let mac = macro_call(statement)?;
    let is_computed = |it: &Expr| {
        let is_plumbing =
            |word: &str| ["vec", "to_string", "to_owned", "into", "from", "new", "true", "false"].contains(&word);
        words(it).iter().any(|word| word.starts_with(char::is_lowercase) && !is_plumbing(word) && word != "expected")
    };
    match (&*name_of(mac), &arguments(mac)?[..]) {
        ("assert_eq" | "assert_ne", [left, right, ..]) if !is_computed(left) => Some(right.clone()),
        ("assert", [Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }), ..]) => Some((**expr).clone()),
        ("assert_eq" | "assert_ne" | "assert", [first, ..]) => Some(first.clone()),
        _ => None,
    }
}

/// Each name that a `use` brings in, with its path. A glob goes by its path.
pub fn add_imports(tree: &UseTree, prefix: &str, imports: &mut BTreeMap<String, String>) {
    let path = |name: &syn::Ident| {
        if name == "self" { prefix.trim_end_matches(':').into() } else { format!("{prefix}{name}") }
    };
    let (name, path) = match tree {
        UseTree::Path(step) => return add_imports(&step.tree, &format!("{prefix}{}::", step.ident), imports),
        UseTree::Group(group) => return group.items.iter().for_each(|inner| add_imports(inner, prefix, imports)),
        UseTree::Glob(_) => (format!("{prefix}*"), format!("{prefix}*")),
        UseTree::Name(own) => (crate::model::last_name(&path(&own.ident)).to_owned(), path(&own.ident)),
        UseTree::Rename(own) if own.rename == "_" => (path(&own.ident), path(&own.ident)),
        UseTree::Rename(own) => (own.rename.to_string(), path(&own.ident)),
    };
    imports.insert(name, path);
}

/// The statements of a test or a doctest.
pub struct Passage<'a> {
    pub source: &'a SourceFile,
    pub name: String,
    pub statements: &'a [Stmt],
    /// What it imports by itself.
    pub imports: BTreeMap<String, String>,
}

/// One call that is made of a passage, and the arguments that the passage gives it.
pub struct Excerpt<'a> {
    passage: &'a Passage<'a>,
    pub call: Call,
    arguments: Vec<Argument>,
    /// What replaces parts of the statement that is being read.
    edits: Vec<(Range<usize>, Code)>,
    varies: bool,
    /// The variables that later statements use, and the one that is the call's value.
    used: BTreeSet<String>,
    value: Option<String>,
}

impl Excerpt<'_> {
    fn replace(&mut self, node: &impl ToTokens, code: Code) {
        self.edits.push((self.passage.source.range(node), code));
    }

    pub fn fixed(&mut self, visit: impl FnOnce(&mut Self)) {
        let varied = std::mem::replace(&mut self.varies, false);
        visit(self);
        self.varies = varied;
    }

    fn visit_tokens(&mut self, tokens: TokenStream) {
        for tree in tokens {
            match tree {
                TokenTree::Group(group) => self.visit_tokens(group.stream()),
                TokenTree::Literal(literal) => self.visit_lit(&Lit::new(literal)),
                _ => {}
            }
        }
    }

    fn code(&mut self, form: Form, node: &impl ToTokens, visit: impl FnOnce(&mut Self)) -> Code {
        visit(self);
        self.edits.sort_by_key(|(range, _)| range.start);
        let source = self.passage.source;
        Code::Node(form, with_holes(source, source.range(node), &std::mem::take(&mut self.edits)))
    }

    pub fn expression(&mut self, expression: &Expr) -> Code {
        let form = match expression {
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Path(_) | Expr::Field(_) | Expr::Macro(_) => Form::Joined,
            Expr::Try(_) | Expr::Await(_) | Expr::Index(_) => Form::Joined,
            _ => Form::Loose,
        };
        self.code(form, expression, |own| own.visit_expr(expression))
    }

    pub fn statement(&mut self, statement: &Stmt) -> Code {
        self.code(Form::Joined, statement, |own| own.visit_stmt(statement))
    }

    /// Keeps those of the statements that the `needed` names depend on.
    fn set_up(&mut self, statements: &[Stmt], mut needed: BTreeSet<String>) {
        let is_mutable = |statement: &&Stmt| matches!(statement, Stmt::Local(it) if words(&it.pat).contains("mut"));
        let variables = BTreeSet::from_iter(statements.iter().flat_map(bound));
        let mutable = BTreeSet::from_iter(statements.iter().filter(is_mutable).flat_map(bound));
        let mut kept = Vec::new();
        for statement in statements.iter().rev() {
            let used = needed.clone();
            let uses = |among: &BTreeSet<String>, own: BTreeSet<String>| {
                own.iter().any(|it| among.contains(it) && used.contains(it))
            };
            let (is_kept, names) = match (statement, asserted(statement)) {
                // It may advance what it looks at, as `next` does.
                (_, Some(value)) => (uses(&mutable, words(&value)), words(&value)),
                (Stmt::Local(local), _) => {
                    let is_bound = bound(statement).iter().fold(false, |any, name| needed.remove(name) | any);
                    (is_bound, local.init.iter().flat_map(|init| words(&init.expr)).collect())
                }
                (Stmt::Item(item), _) => (!matches!(item, Item::Use(_) | Item::ExternCrate(_)), BTreeSet::new()),
                _ => (uses(&variables, words(statement)), words(statement)),
            };
            if is_kept {
                needed.extend(names);
                kept.push((statement, used));
            }
        }
        let value = self.value.take();
        while let Some((statement, used)) = kept.pop() {
            self.used = used;
            self.value = value.clone().filter(|_| kept.is_empty());
            let code = match (statement, asserted(statement)) {
                (_, Some(value)) => code!["let _ = ", self.expression(&value), ";"],
                (Stmt::Item(item), _) => {
                    self.code(Form::Joined, item, |own| own.fixed(|own| visit::visit_item(own, item)))
                }
                _ => self.statement(statement),
            };
            self.call.setup.push(code);
        }
    }
}

impl Visit<'_> for Excerpt<'_> {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_item(&mut self, _: &Item) {}

    fn visit_local(&mut self, local: &syn::Local) {
        struct Bindings<'p>(Vec<&'p syn::PatIdent>);
        impl<'p> Visit<'p> for Bindings<'p> {
            fn visit_pat_ident(&mut self, binding: &'p syn::PatIdent) {
                self.0.push(binding);
            }
        }
        let mut bindings = Bindings(Vec::new());
        bindings.visit_pat(&local.pat);
        // Those in blocks further in stay as they are.
        let is_outermost =
            self.passage.statements.iter().any(|it| matches!(it, Stmt::Local(own) if std::ptr::eq(own, local)));
        for binding in bindings.0.into_iter().filter(|_| is_outermost) {
            let name = binding.ident.to_string();
            if self.value.as_ref() == Some(&name) {
                self.replace(binding, Code::Binding);
            } else if self.used.contains(&name) {
                self.call.held.push(name);
            } else if name.starts_with(char::is_lowercase) {
                self.replace(binding, code!["_", &name]);
                self.call.held.push(format!("_{name}"));
            }
        }
        visit::visit_local(self, local);
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        self.fixed(|own| visit::visit_pat(own, pattern));
    }

    fn visit_type(&mut self, ty: &syn::Type) {
        self.fixed(|own| visit::visit_type(own, ty));
    }

    fn visit_generic_argument(&mut self, argument: &syn::GenericArgument) {
        self.fixed(|own| visit::visit_generic_argument(own, argument));
    }

    /// What the passage imports goes by its whole path, up to the name of its type.
    fn visit_path(&mut self, path: &syn::Path) {
        let names = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
        if let Some(start) = self.passage.imports.get(&names[0]).filter(|_| path.leading_colon.is_none()) {
            let last = names.iter().position(|name| name.starts_with(char::is_uppercase)).unwrap_or(names.len() - 1);
            let [first_range, last_range] =
                [0, last].map(|index| self.passage.source.range(&path.segments[index].ident));
            let whole = Vec::from_iter([start].into_iter().chain(&names[1..=last]).map(String::as_str)).join("::");
            self.edits.push((first_range.start..last_range.end, Code::Path(whole)));
        }
        visit::visit_path(self, path);
    }

    fn visit_expr_try(&mut self, tried: &syn::ExprTry) {
        self.visit_expr(&tried.expr);
        self.replace(&tried.question_token, ".unwrap()".into());
    }

    fn visit_expr_await(&mut self, awaited: &syn::ExprAwait) {
        self.call.is_async = true;
        self.visit_expr(&awaited.base);
    }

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
        self.visit_path(&call.path);
        let name = name_of(call);
        let is_formatting = FORMATTING.iter().any(|start| name.starts_with(start));
        match arguments(call) {
            Some(all) if is_formatting => self.fixed(|own| all.iter().for_each(|argument| own.visit_expr(argument))),
            Some(all) => {
                let values = if name == "matches" { 1 } else { all.len() };
                all.iter().take(values).for_each(|argument| self.visit_expr(argument));
            }
            // Such as `json!`, which takes an expression wherever it takes a literal.
            None if !is_formatting && !["matches", "vec"].contains(&&*name) => self.visit_tokens(call.tokens.clone()),
            None => {}
        }
    }

    fn visit_lit(&mut self, literal: &Lit) {
        if let Some((hole, argument)) = hole_for(literal).filter(|_| self.varies) {
            self.replace(literal, Code::Argument(self.arguments.len()));
            self.call.holes.push(hole);
            self.arguments.push(argument);
        }
    }
}

fn hole_for(literal: &Lit) -> Option<(Hole, Argument)> {
    let scalar = |kind: Scalar, value: i128| Some((Hole::Scalar(kind), Argument::Scalar(value)));
    match literal {
        // Any other address would be someone else's.
        Lit::Str(text) if text.value().parse::<std::net::SocketAddr>().is_ok_and(|it| it.port() == 0) => None,
        Lit::Str(text) => Some((Hole::Text, Argument::Sequence(symbols_of(&text.value())))),
        Lit::ByteStr(bytes) => {
            Some((Hole::Bytes, Argument::Sequence(bytes.value().into_iter().map(i64::from).collect())))
        }
        Lit::Bool(truth) => scalar(Scalar::Bool, truth.value.into()),
        Lit::Char(character) => scalar(Scalar::Char, character.value() as i128),
        Lit::Int(number) if !number.suffix().starts_with('f') => {
            let kind = integer(number.suffix()).map_or(UNTYPED, |typed| Integer { needs_suffix: true, ..typed });
            scalar(Scalar::Integer(kind), number.base10_parse().ok().filter(|&value| value <= kind.most)?)
        }
        Lit::Float(number) if number.suffix().is_empty() => {
            scalar(Scalar::Float("f64"), number.base10_parse::<f64>().ok()?.to_bits().into())
        }
        _ => None,
    }
}

impl Passage<'_> {
    pub fn excerpt(&self, role: Role, name: &str) -> Excerpt<'_> {
        // The compiler tells later which of these the statements need.
        let may_be_trait =
            |path: &&String| crate::model::last_name(path).starts_with(|it: char| it == '*' || it.is_uppercase());
        let traits = self.imports.values().filter(may_be_trait).cloned().collect();
        let call = Call {
            name: name.into(),
            role,
            traits,
            file: self.source.name.clone(),
            is_excerpt: true,
            ..Call::default()
        };
        let (arguments, edits, used) = Default::default();
        Excerpt { passage: self, call, arguments, edits, varies: true, used, value: None }
    }

    /// The type of each is learnt once a driver has run it.
    pub fn add_values(&self, api: &mut Api) {
        for (at, statement) in self.statements.iter().enumerate() {
            let Stmt::Local(syn::Local { init: Some(init), .. }) = statement else { continue };
            for name in bound(statement).into_iter().filter(|_| !matches!(*init.expr, Expr::Lit(_) | Expr::Closure(_)))
            {
                let mut excerpt = self.excerpt(Role::Builder, &name);
                excerpt.value = Some(name.clone());
                excerpt.set_up(&self.statements[..=at], [name].into());
                excerpt.call.code = Code::Binding;
                add(api, excerpt);
            }
        }
    }

    fn add_looks(&self, api: &mut Api) {
        for (at, statement) in self.statements.iter().enumerate() {
            let mut excerpt = self.excerpt(Role::Reader, &self.name);
            match (statement, asserted(statement)) {
                (_, Some(value)) => {
                    excerpt.set_up(&self.statements[..at], words(&value));
                    excerpt.call.code = excerpt.expression(&value);
                    excerpt.call.view = View::Debug;
                }
                // The test has not said that all of this is behaviour, so it is looked at only if it is plain data.
                (Stmt::Local(syn::Local { pat: syn::Pat::Ident(it), .. }), _) if it.mutability.is_none() => {
                    excerpt.set_up(&self.statements[..=at], [it.ident.to_string()].into());
                    excerpt.call.code = it.ident.to_string().into();
                    excerpt.call.view = View::Literal;
                }
                _ => continue,
            }
            excerpt.call.held.clear();
            add(api, excerpt);
        }
    }
}

pub fn add(api: &mut Api, Excerpt { call, arguments, .. }: Excerpt) {
    let is_same = |known: &Call| (&known.code, &known.setup, &known.holes) == (&call.code, &call.setup, &call.holes);
    let alike = api.calls.iter().filter(|known| known.is_excerpt && known.role == call.role).count();
    let is_safe = call.setup.iter().chain([&call.code]).all(|code| !code.to_string().contains("unsafe"));
    let has_room = (call.setup.len() <= LONGEST_SETUP || call.checker.is_some()) && alike < MOST_CALLS && is_safe;
    let id = api.calls.position(is_same).or_else(|| has_room.then(|| api.calls.push(call)));
    api.starts.extend(id.map(|call| Sequence(vec![Step { call, arguments, label: 0 }])));
}

pub fn imports_of(statements: &[Stmt]) -> BTreeMap<String, String> {
    let mut imports = BTreeMap::new();
    for statement in statements {
        if let Stmt::Item(Item::Use(import)) = statement {
            add_imports(&import.tree, "", &mut imports);
        }
    }
    imports
}

/// The test functions that stand directly in a module.
pub fn add_tests(api: &mut Api, test_module: &TestModule) {
    let Ok((file, _)) = parse_source(&test_module.source) else { return };
    let items = test_module.module().items(&file).unwrap_or_default();
    for item in items {
        let is_test =
            |attribute: &syn::Attribute| attribute.path().segments.last().is_some_and(|it| it.ident == "test");
        if let Item::Fn(test) = item
            && test.attrs.iter().any(is_test)
            && !marks::has(&test.attrs, &["ignore", "should_panic", "cfg"])
        {
            let statements = &test.block.stmts;
            let passage = Passage {
                source: &test_module.source,
                name: test.sig.ident.to_string(),
                statements,
                imports: imports_of(statements),
            };
            passage.add_values(api);
            passage.add_looks(api);
            passage.add_checks(api, items);
        }
    }
}
