//! Generated calls that go wrong with no mutant.

use super::{Api, Argument, Call, Example, Hole, Law, Role, Scalar, Sequence, Standing};
use invmine_model::{Function, Gave, Program};
use std::collections::BTreeSet;

/// With a larger number, a call that is slow or short of memory only does what it was told.
const LARGE: u128 = 4_096;
/// Unrelated bugs may well shrink to one text of this length.
const SHORT_TEXT: usize = 2;

#[derive(Clone)]
pub struct Bug {
    pub fault: Fault,
    pub package: String,
    /// The one to look at first, and the file and line at which that is declared.
    pub function: String,
    pub declaration: (String, usize),
    /// The project's file and line at which it panics.
    pub place: Option<(String, usize)>,
    pub sequence: Sequence,
    pub example: Example,
    /// On one line.
    pub call: String,
    /// Two values that should have been equal.
    pub sides: Option<[String; 2]>,
    /// A whole file for `tests/`, which was seen to fail.
    pub test: String,
    /// How many reasons there are to think that it is meant.
    pub doubt: u8,
}

#[derive(Clone, PartialEq)]
pub enum Fault {
    /// The last call does not return.
    Fails(Gave),
    Breaks(Law, Standing),
}

/// Two reports that share one of these are taken for one bug.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A file, and the line at which the function starts that panics.
    Panic(String, usize),
    /// A message, with the names of the calls that lead to it, whatever their types.
    Message(String, Vec<String>),
    /// A function of a law, and the field in which the two sides differ.
    Law(String, String),
    /// The texts that break a law, which may break that of a twin function too.
    Input(Vec<Argument>),
}

impl Sequence {
    pub fn has_large_number(&self, api: &Api) -> bool {
        let is_limit = |call: &Call| {
            call.holes.is_empty()
                && ["::MAX", "::MIN", "::max_value", "::min_value"]
                    .iter()
                    .any(|name| call.code.to_string().contains(name))
        };
        let mut arguments = self.0.iter().flat_map(|step| api.calls[step.call].holes.iter().zip(&step.arguments));
        self.0.iter().any(|step| is_limit(&api.calls[step.call]))
            || arguments.any(|pair| match pair {
                (Hole::Scalar(Scalar::Integer(ty)), Argument::Scalar(value)) => {
                    // A byte is large in the last sixteenth of its range.
                    let near_limit = ty.most.max(i8::MAX.into()).unsigned_abs() / 16 * 15;
                    value.unsigned_abs() > LARGE.min(near_limit)
                }
                (Hole::Scalar(Scalar::Float(_)), Argument::Scalar(bits)) => !f64::from_bits(*bits as u64).is_finite(),
                _ => false,
            })
    }

    /// Whether one of its calls says by its name that it trusts its caller.
    pub fn skips_checks(&self, api: &Api) -> bool {
        let mut words = self.0.iter().flat_map(|step| api.calls[step.call].name.split('_'));
        words.any(|word| ["raw", "unchecked"].contains(&word))
    }

    /// Whether it fills in one of the project's types by hand, with parts that may not fit together.
    fn fills_in_fields(&self, api: &Api) -> bool {
        self.0.iter().map(|step| &api.calls[step.call]).any(|call| {
            let is_own = call.makes.is_some_and(|made| api.objects[made.object].is_own) || call.changes_receiver();
            call.role == Role::Builder && is_own && !call.is_excerpt && !call.holes.is_empty()
        })
    }
}

impl Bug {
    /// It has no test yet.
    pub fn new(api: &Api, about: &Call, fault: Fault, sequence: Sequence, example: Example) -> Self {
        let of_oracle = match fault {
            Fault::Breaks(_, Standing::Required) | Fault::Fails(_) => 0,
            Fault::Breaks(_, Standing::Expected) => 1,
            Fault::Breaks(..) => 2,
        };
        let of_input = 2 * u8::from(sequence.has_large_number(api)) + 2 * u8::from(sequence.fills_in_fields(api));
        Self {
            fault,
            package: String::new(),
            function: if api.is_program() { api.name.clone() } else { about.title() },
            declaration: (about.file.clone(), about.line),
            place: None,
            sequence,
            call: example.on_one_line(),
            example,
            sides: None,
            test: String::new(),
            doubt: of_oracle + of_input,
        }
    }

    /// The one in which its two sides differ, if they have any.
    pub fn field(&self) -> &str {
        self.sides.as_ref().map_or("", differing_field)
    }

    pub fn causes(&self, api: &Api, program: &Program) -> BTreeSet<Cause> {
        let Fault::Breaks(law, _) = &self.fault else { return self.causes_of_failure(api, program) };
        let functions = match law {
            // What one method leaves behind, its neighbours do too.
            Law::Repeatable(title) => vec![title.split("::").next().unwrap_or(title)],
            _ => law.functions().iter().map(String::as_str).collect(),
        };
        let mut causes =
            BTreeSet::from_iter(functions.into_iter().map(|name| Cause::Law(name.into(), self.field().into())));
        let is_telling = |argument: &&Argument| matches!(argument, Argument::Sequence(text) if text.len() > SHORT_TEXT);
        let texts = Vec::from_iter(self.sequence.arguments().filter(is_telling).cloned());
        causes.extend((!texts.is_empty()).then_some(Cause::Input(texts)));
        causes
    }

    fn causes_of_failure(&self, api: &Api, program: &Program) -> BTreeSet<Cause> {
        let (file, line) = self.place.clone().unwrap_or(self.declaration.clone());
        let start = function_at(program, &file, line).map_or(line, |function| function.line);
        let mut causes = BTreeSet::from([Cause::Panic(file, start)]);
        if let Fault::Fails(Gave::Panic(message)) = &self.fault {
            let calls =
                self.sequence.0.iter().map(|step| &api.calls[step.call]).filter(|call| call.role == Role::Function);
            let names = Vec::from_iter(calls.map(|call| call.name.clone()));
            let set_up = &names[..names.len().saturating_sub(1)];
            causes.extend(
                [&names[..], set_up]
                    .into_iter()
                    .filter(|it| it.len() > 1)
                    .map(|it| Cause::Message(message.clone(), it.into())),
            );
        }
        causes
    }
}

/// The innermost one on a line.
pub fn function_at<'p>(program: &'p Program, file: &str, line: usize) -> Option<&'p Function> {
    program.functions.iter().rfind(|function| {
        let source = program.source(function.file);
        source.name == file && (source.line(function.range.start)..=source.line(function.range.end)).contains(&line)
    })
}

/// The name before the last colon in what two `Debug` texts start with alike.
fn differing_field([left, right]: &[String; 2]) -> &str {
    let end =
        left.char_indices().zip(right.chars()).find(|((_, own), other)| own != other).map_or(0, |((at, _), _)| at);
    let before = left[..end].rsplit_once(": ").map_or("", |(before, _)| before);
    before.rsplit(' ').next().unwrap_or_default()
}

#[test]
fn two_values_differ_in_their_first_unlike_field() {
    let field = |left: &str, right: &str| differing_field(&[left.into(), right.into()]).to_owned();

    assert_eq!(field("Some(T { hour: 1, zoné: 30, ms: 1 })", "Some(T { hour: 1, zoné: 35, ms: 2 })"), "zoné");
    assert_eq!(field("None", "Some(T { hour: 1 })"), "");
}
