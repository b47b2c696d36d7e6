//! Proposes assertions and tests for missed mutants. None is trusted yet.

use super::placing::{NewTest, test_module_for};
use super::{Suggested, syntax::Trees};
use invmine_analysis::invariant::Claim;
use invmine_calls::api::TestModule;
use invmine_calls::model::{Example, last_name};
use invmine_model::{Expectation, FunctionId, Missed, MutantKey, Program};

#[derive(Clone)]
pub struct Candidate<'a> {
    pub form: Form<'a>,
    /// The mutants that it may catch, though nothing has seen it do so.
    pub guesses: Vec<MutantKey>,
    /// The user wants it, whether or not it catches any.
    pub is_asked: bool,
}

#[derive(Clone)]
pub enum Form<'a> {
    Test(NewTest<'a>),
    Assertion(Box<Suggested>),
}

impl<'a> Candidate<'a> {
    /// `None` if no module can hold it. An example that catches nothing is a law.
    pub fn of_example(example: &Example, test_modules: &'a [TestModule]) -> Option<Self> {
        let test = NewTest::of(test_module_for(test_modules, example)?, example.clone());
        Some(Self { form: Form::Test(test), guesses: Vec::new(), is_asked: example.kills.is_empty() })
    }

    pub fn kills(&self) -> Vec<&MutantKey> {
        match &self.form {
            Form::Test(test) => test.examples.iter().flat_map(|example| &example.kills).collect(),
            Form::Assertion(assertion) => assertion.kills.iter().collect(),
        }
    }

    pub fn reaches(&self, key: &MutantKey) -> bool {
        match &self.form {
            Form::Test(test) => test.examples.iter().any(|example| example.reached.contains(key)),
            Form::Assertion(_) => true,
        }
    }

    /// Tells whether it had the trait, or the glob.
    pub fn forget_import(&mut self, name: &str) -> bool {
        let Form::Test(test) = &mut self.form else { return false };
        let all = test
            .examples
            .iter_mut()
            .map(|example| example.traits.extract_if(.., |path| last_name(path) == name).count());
        all.sum::<usize>() > 0
    }

    /// Tells whether that is new.
    pub fn allow(&mut self, lint: &str) -> bool {
        let Form::Test(test) = &mut self.form else { return false };
        test.examples[0].allowed_lints.insert(lint.into())
    }

    pub fn add_kill(&mut self, key: MutantKey) {
        match &mut self.form {
            Form::Test(test) => test.examples[0].kills.push(key),
            Form::Assertion(assertion) => assertion.kills.push(key),
        }
    }
}

impl Form<'_> {
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Test(own), Self::Test(theirs)) => {
                std::ptr::eq(own.test_module, theirs.test_module) && own.examples[0].lines == theirs.examples[0].lines
            }
            (Self::Assertion(own), Self::Assertion(theirs)) => {
                own.source.path == theirs.source.path && own.insertions == theirs.insertions
            }
            _ => false,
        }
    }
}

/// Tests that repeat traced calls. If assertions are `asked` for, also those, and one for each broken invariant.
pub fn from_traces<'a>(
    program: &Program,
    test_modules: &'a [TestModule],
    missed: &[&Missed],
    asked: Option<&[(FunctionId, Claim)]>,
) -> Vec<Candidate<'a>> {
    let trees = Trees::parse(program);
    let mut all = Vec::<Candidate>::new();
    let mut propose = |form: Form<'a>, guess: Option<&MutantKey>| {
        let known = all.iter().position(|known| known.form.is_same(&form));
        let candidate = match known {
            Some(index) => &mut all[index],
            None => all.push_mut(Candidate { form, guesses: Vec::new(), is_asked: false }),
        };
        candidate.guesses.extend(guess.cloned());
        candidate.is_asked |= guess.is_none();
    };
    for mutant in missed {
        for lead in &mutant.leads {
            let Some(subject) = trees.subject(lead.function) else { continue };
            if let (Expectation::Holds(claim), Some(_)) = (&lead.expectation, asked) {
                for assertion in subject.assertions(claim) {
                    propose(Form::Assertion(assertion.into()), Some(&mutant.key));
                }
            }
            if let Some(test) = trees.repeated_call(&subject, lead, test_modules) {
                propose(Form::Test(test), Some(&mutant.key));
            }
        }
    }
    for (function, claim) in asked.unwrap_or_default() {
        if let Some(assertion) = trees.subject(*function).and_then(|it| it.assertions(claim).into_iter().next()) {
            propose(Form::Assertion(assertion.into()), None);
        }
    }
    all
}
