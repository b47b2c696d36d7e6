//! Writes a small unit test that repeats one traced call, and asserts on what it does.

use super::assertion::Style;
use super::literal;
use super::patch::{Candidate, Insertion};
use super::syntax::{Subject, Trees};
use invmine_analysis::invariant::Claim;
use invmine_codegen::{marks, syntax};
use syn::{Expr, FnArg, Item, ReturnType, Type};

/// What stands for `self`.
const OBJECT: &str = "subject";

/// What the test asserts.
pub enum Expectation<'a> {
    Holds(&'a Claim),
    /// A term such as `result.1`, and its value as a trace prints it.
    Equals(&'a str, &'a str),
}

impl Trees<'_> {
    /// `arguments` are as a trace prints them. `tag` keeps the test's name apart from others.
    pub fn test(
        &self,
        subject: &Subject,
        name: &str,
        arguments: &[String],
        expectation: Expectation,
        tag: &str,
    ) -> Option<Candidate> {
        let (before, after) = match expectation {
            Expectation::Holds(claim) => {
                let style = Style {
                    macro_name: "assert",
                    object: OBJECT,
                    success: subject.success(),
                    is_unstable: &|term| !term.root.by_reference && !term.path.is_empty(),
                };
                style.assertion(claim).map(|assertion| (assertion.before, assertion.after))?
            }
            Expectation::Equals(term, value) => (Vec::new(), vec![(0, equality(term, value)?)]),
        };
        let checks: String =
            before.iter().chain(after.iter().map(|(_, line)| line)).map(|line| format!("{line} ")).collect();
        let is_used = |name: &str| checks.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        let (mut lines, mut passed) = (Vec::new(), Vec::new());
        (subject.signature.inputs.len() == arguments.len() && subject.signature.asyncness.is_none()).then_some(())?;
        for (input, text) in subject.signature.inputs.iter().zip(arguments) {
            let (variable, value) = self.argument(subject, input, &syn::parse_str(text).ok()?)?;
            let is_bound = variable == OBJECT || is_used(&variable);
            lines.extend(is_bound.then(|| (0, format!("let {variable} = {value};"))));
            passed.push(if is_bound { variable } else { value });
        }
        lines.extend(before.into_iter().map(|line| (0, line)));
        let has_result = matches!(subject.signature.output, ReturnType::Type(..));
        let binding = if is_used("result") {
            "let result = "
        } else if has_result {
            "let _ = "
        } else {
            ""
        };
        lines.push((0, format!("{binding}{};", call(subject, &passed))));
        lines.extend(after);
        let test = format!("{}_{tag}", subject.signature.ident.to_string().trim_start_matches("r#").trim_matches('_'));
        let body = lines.into_iter().map(|(depth, line)| (depth + 1, line));
        let all =
            [(0, "#[test]".into()), (0, format!("fn {test}() {{"))].into_iter().chain(body).chain([(0, "}".into())]);
        let lines: Vec<String> = all.map(|(depth, line)| subject.indent_unit().repeat(depth) + &line).collect();
        Some(Candidate {
            file: subject.file,
            function: name.into(),
            scope: 0..0,
            code: lines.join("\n"),
            insertions: placed(subject, &lines)?,
            test: Some(test),
        })
    }

    /// The parameter's name, and the expression to pass.
    fn argument(&self, subject: &Subject, input: &FnArg, value: &Expr) -> Option<(String, String)> {
        match input {
            FnArg::Receiver(receiver) => {
                let text = subject.source.text_of(receiver);
                let borrow = if !text.starts_with('&') {
                    ""
                } else if text.contains("mut ") {
                    "&mut "
                } else {
                    "&"
                };
                let ty: Option<&Type> = subject.implementation.map(|it| &*it.self_ty);
                Some((OBJECT.into(), format!("{borrow}{}", self.literal(value, ty)?)))
            }
            FnArg::Typed(parameter) => {
                Some((syntax::bindings(&parameter.pat).first()?.to_string(), self.literal(value, Some(&parameter.ty))?))
            }
        }
    }
}

fn call(subject: &Subject, passed: &[String]) -> String {
    let name = &subject.signature.ident;
    match subject.implementation {
        _ if subject.signature.receiver().is_some() => format!("{OBJECT}.{name}({})", passed[1..].join(", ")),
        Some(it) => match &it.trait_ {
            Some(implemented) => format!(
                "<{} as {}>::{name}({})",
                syntax::type_name(&it.self_ty),
                subject.source.text_of(&implemented.0),
                passed.join(", ")
            ),
            None => format!("{}::{name}({})", syntax::type_name(&it.self_ty), passed.join(", ")),
        },
        None => format!("{name}({})", passed.join(", ")),
    }
}

fn equality(term: &str, value: &str) -> Option<String> {
    let term = term
        .strip_prefix("self")
        .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        .map_or(term.into(), |rest| format!("{OBJECT}{rest}"));
    Some(match syn::parse_str(value).ok().filter(|_| !term.contains(' '))? {
        _ if value == "true" => format!("assert!({term});"),
        _ if value == "false" => format!("assert!(!{term});"),
        Expr::Lit(_) | Expr::Unary(_) => format!("assert_eq!({term}, {value});"),
        other => format!("assert!(matches!({term}, {}));", literal::pattern(&other)),
    })
}

/// In the module's own test module if that imports everything; otherwise in a new one at its end.
fn placed(subject: &Subject, lines: &[String]) -> Option<Vec<Insertion>> {
    let (source, unit) = (subject.source, subject.indent_unit());
    let modules =
        subject.siblings.iter().filter_map(|item| if let Item::Mod(module) = item { Some(module) } else { None });
    let mut of_tests = modules
        .clone()
        .filter(|module| marks::is_test_code(&module.attrs))
        .filter_map(|module| Some(&module.content.as_ref()?.1));
    let existing = of_tests.find(|items| items.iter().any(|item| source.text_of(item) == "use super::*;"));
    let last = source.range(existing.map_or(subject.siblings, |items| items).last()?);
    // A comment after the last item stays beside it.
    let line = source.line(last.end);
    let line_end = source.lines(line, line).end;
    let offset = if source.text[last.end..line_end].trim_start().starts_with("//") { line_end } else { last.end };
    let outer = subject.indent_at(last.start);
    let indent = if existing.is_some() { outer.to_owned() } else { format!("{outer}{unit}") };
    let mut insertions = vec![Insertion {
        offset,
        rank: 1,
        text: lines.iter().fold("\n".into(), |text, line| format!("{text}\n{indent}{line}")),
    }];
    if existing.is_none() {
        let name =
            ["tests", "suggested_tests"].into_iter().find(|name| modules.clone().all(|module| module.ident != name))?;
        let open = format!("\n\n{outer}#[cfg(test)]\n{outer}mod {name} {{\n{indent}use super::*;");
        insertions.extend([
            Insertion { offset, rank: 0, text: open },
            Insertion { offset, rank: 2, text: format!("\n{outer}}}") },
        ]);
    }
    Some(insertions)
}
