//! Writes a small unit test that repeats one traced call, and asserts on what it does.

use super::assertion::{Style, is_separator};
use super::literal;
use super::patch::{Candidate, Insertion};
use super::syntax::{Subject, Trees};
use invmine_analysis::invariant::Term;
use invmine_calls::explore::test_file::snake_case;
use invmine_codegen::{marks, syntax};
use invmine_model::{CandidateAssertion, Equality, Expectation, Literal};
use syn::{FnArg, Item, ReturnType, Type};

/// What stands for `self`.
const OBJECT: &str = "subject";

impl Trees<'_> {
    pub fn test(
        &self,
        subject: &Subject,
        lead: &CandidateAssertion,
        is_taken: &dyn Fn(&str) -> bool,
    ) -> Option<Candidate> {
        let (arguments, is_unstable) =
            (lead.arguments.as_ref()?, &|it: &Term| !it.root.by_reference && !it.path.is_empty());
        let style = Style { macro_name: "assert", object: OBJECT, success: subject.success(), is_unstable };
        let (before, after) = match &lead.expectation {
            Expectation::Holds(claim) => style.assertion(claim).map(|assertion| (assertion.before, assertion.after))?,
            Expectation::Equals(wanted) => (Vec::new(), vec![(0, equality(wanted)?)]),
        };
        let checks: String =
            before.iter().chain(after.iter().map(|(_, line)| line)).map(|line| format!("{line} ")).collect();
        let is_used = |name: &str| checks.split(is_separator).any(|word| word == name);
        let (mut lines, mut passed) = (Vec::new(), Vec::new());
        (subject.signature.inputs.len() == arguments.len() && subject.signature.asyncness.is_none()).then_some(())?;
        for (input, value) in subject.signature.inputs.iter().zip(arguments) {
            let (variable, value) = self.argument(subject, input, value)?;
            let is_bound = variable == OBJECT || is_used(&variable);
            lines.extend(is_bound.then(|| (0, format!("let {variable} = {value};"))));
            passed.push(if is_bound { variable } else { value });
        }
        lines.extend(before.into_iter().map(|line| (0, line)));
        let has_result = matches!(subject.signature.output, ReturnType::Type(..));
        let unused = if has_result { "let _ = " } else { "" };
        let binding = if is_used("result") { "let result = " } else { unused };
        lines.push((0, format!("{binding}{};", call(subject, &passed))));
        lines.extend(after);
        let wanted = format!("{}_{}", snake_case(&subject.signature.ident.to_string()), behaviour(&lead.expectation));
        let mut names = [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}")));
        let test = names.find(|name| !is_taken(name) && !subject.source.text.contains(&format!("fn {name}(")))?;
        let body = lines.into_iter().map(|(depth, line)| (depth + 1, line));
        let all =
            [(0, "#[test]".into()), (0, format!("fn {test}() {{"))].into_iter().chain(body).chain([(0, "}".into())]);
        let lines: Vec<String> = all.map(|(depth, line)| subject.indent_unit().repeat(depth) + &line).collect();
        let (file, code, insertions) = (subject.file, lines.join("\n"), placed(subject, &lines)?);
        Some(Candidate { file, function: subject.id, scope: 0..0, code, insertions, test: Some(test) })
    }

    /// The parameter's name, and the expression to pass.
    fn argument(&self, subject: &Subject, input: &FnArg, value: &Literal) -> Option<(String, String)> {
        match input {
            FnArg::Receiver(receiver) => {
                let text = subject.source.text_of(receiver);
                let kind = if text.contains("mut ") { "&mut " } else { "&" };
                let borrow = if text.starts_with('&') { kind } else { "" };
                let ty: Option<&Type> = subject.implementation.map(|it| &*it.self_ty);
                Some((OBJECT.into(), format!("{borrow}{}", self.literal(value, ty)?)))
            }
            FnArg::Typed(parameter) => {
                Some((syntax::bindings(&parameter.pat).first()?.to_string(), self.literal(value, Some(&parameter.ty))?))
            }
        }
    }
}

fn behaviour(expectation: &Expectation) -> String {
    match expectation {
        Expectation::Holds(_) => "keeps_its_invariant".into(),
        Expectation::Equals(Equality { root, .. }) if root == "result" => "gives_its_result".into(),
        Expectation::Equals(Equality { root, steps, .. }) => {
            format!(
                "updates_{}",
                steps.rsplit(is_separator).find(|word| word.starts_with(char::is_alphabetic)).unwrap_or(root)
            )
        }
    }
}

fn call(subject: &Subject, passed: &[String]) -> String {
    let name = &subject.signature.ident;
    let path = match subject.implementation.map(|it| (syntax::type_name(&it.self_ty), &it.trait_)) {
        _ if subject.signature.receiver().is_some() => return format!("{OBJECT}.{name}({})", passed[1..].join(", ")),
        Some((owner, Some((implemented, _)))) => format!("<{owner} as {}>::", subject.source.text_of(implemented)),
        Some((owner, None)) => owner + "::",
        None => String::new(),
    };
    format!("{path}{name}({})", passed.join(", "))
}

fn equality(Equality { root, steps, value }: &Equality) -> Option<String> {
    let term = format!("{}{steps}", if root == "self" { OBJECT } else { root });
    Some(match value {
        Literal::Unknown | Literal::List(_) => return None,
        Literal::Bool(truth) => format!("assert!({}{term});", if *truth { "" } else { "!" }),
        Literal::Tuple(_) | Literal::Data { .. } => format!("assert!(matches!({term}, {}));", literal::pattern(value)),
        _ => format!("assert_eq!({term}, {});", literal::scalar(value)?),
    })
}

/// In the module's own test module if that imports everything; otherwise in a new one at its end.
fn placed(subject: &Subject, lines: &[String]) -> Option<Vec<Insertion>> {
    let (source, unit) = (subject.source, subject.indent_unit());
    let modules =
        subject.siblings.iter().filter_map(|item| if let Item::Mod(module) = item { Some(module) } else { None });
    let of_tests = modules.clone().filter(|module| marks::is_test_code(&module.attrs));
    let mut of_tests = of_tests.filter_map(|module| Some(&module.content.as_ref()?.1));
    let existing = of_tests.find(|items| items.iter().any(|item| source.text_of(item) == "use super::*;"));
    let last = source.range(existing.map_or(subject.siblings, |items| items).last()?);
    // A comment after the last item stays beside it.
    let line = source.line(last.end);
    let line_end = source.lines(line, line).end;
    let offset = if source.text[last.end..line_end].trim_start().starts_with("//") { line_end } else { last.end };
    let outer = subject.indent_at(last.start);
    let indent = if existing.is_some() { outer.to_owned() } else { format!("{outer}{unit}") };
    let text = lines.iter().fold("\n".into(), |text, line| format!("{text}\n{indent}{line}"));
    let mut insertions = vec![Insertion { offset, rank: 1, text }];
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

/// What [`placed`] gave as one insertion, in which a new module has the test's name.
pub fn alone(name: &str, insertions: &[Insertion]) -> Option<Insertion> {
    let mut parts = insertions.to_vec();
    parts.sort();
    if let [open, _, ..] = &mut parts[..] {
        let (before, after) = (open.text.split_once("mod ")?.0, open.text.split_once(" {")?.1);
        open.text = format!("{before}mod {name} {{{after}");
    }
    Some(Insertion { text: parts.iter().map(|it| &*it.text).collect(), ..parts.first()?.clone() })
}
