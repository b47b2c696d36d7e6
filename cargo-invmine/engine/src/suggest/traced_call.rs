//! Proposes a unit test that repeats one traced call, and asserts on what it does.

use super::assertion::{Style, is_separator};
use super::literal;
use super::placing::NewTest;
use super::syntax::{Subject, Trees};
use invmine_analysis::invariant::Term;
use invmine_calls::explore::test_file::snake_case;
use invmine_calls::{api::TestModule, model::Example};
use invmine_codegen::syntax;
use invmine_model::{CandidateAssertion, Equality, Expectation, Literal, Origin};
use syn::{FnArg, ReturnType, Type};

/// What stands for `self`.
const OBJECT: &str = "subject";

impl Trees<'_> {
    /// It stands beside the function: in a test module that imports from there already, or else in a new one.
    pub fn repeated_call<'m>(
        &self,
        subject: &Subject,
        lead: &CandidateAssertion,
        test_modules: &'m [TestModule],
    ) -> Option<NewTest<'m>> {
        let beside = test_modules.iter().filter(|module| module.tested.as_ref() == Some(&subject.source.name));
        let test_module = beside.max_by_key(|module| (module.imports_parent(), module.is_new()))?;
        let arguments = lead.arguments.as_ref()?;
        let is_unstable = &|term: &Term| !term.root.by_reference && !term.path.is_empty();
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
        let glob = String::from_iter(subject.modules.iter().map(|module| format!("{module}::")));
        let example = Example {
            lines: lines.into_iter().map(|(depth, line)| ("    ".repeat(depth) + &line).into()).collect(),
            origin: Origin::Tests(test_module.module()),
            traits: vec![format!("super::{glob}*")],
            function: subject.function.name.clone(),
            topic: format!("{}_{}", snake_case(&subject.signature.ident.to_string()), behaviour(&lead.expectation)),
            ..Example::default()
        };
        Some(NewTest::of(test_module, example))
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
