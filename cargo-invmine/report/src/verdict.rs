//! Words a verdict: why the tests miss a mutant, and what would catch it.

use super::causes::{self, CauseRecord, EntryOf};
use super::mutant::{CandidateRecord, Diagnosis, EvidenceRecord, MutantRecord, Region};
use super::{breach, same_result, secrets, text::contrasted, unjudged};
use invmine_analysis::{change::Difference, invariant::Point, kill::Violation};
use invmine_engine::{baseline::Baseline, causes::Causes, learn::Learned};
use invmine_model::{
    BlockId, Breach, ChangedCall, End, Equality, Evidence, Form, Function, FunctionId, Harmless, Literal, Names,
};
use invmine_model::{Mutant, MutantId, Program, Skip, TestName, VALUE_WIDTH, Verdict, call_text, excerpt};
use invmine_runtime::trace::Signature;
use invmine_runtime::trace::Value;
use std::collections::{BTreeMap, HashMap};

/// `suggest` builds once for each mutant, and a few invariants are as likely to do as many.
const MAX_CANDIDATES: usize = 4;

/// What one run knows beside its verdicts.
pub struct Background<'a> {
    program: &'a Program,
    baseline: &'a Baseline,
    learned: &'a Learned,
    entries: EntryOf<'a>,
    causes: Causes<'a>,
}

impl<'a> Background<'a> {
    pub fn new(program: &'a Program, baseline: &'a Baseline, learned: &'a Learned) -> Self {
        let ids = program.functions.iter_enumerated().map(|(id, it)| ((&*program.source(it.file).name, it.line), id));
        let ids = HashMap::<_, _>::from_iter(ids);
        let id_of = |function: &Signature| ids.get(&(&*function.file, function.line as usize)).copied();
        let own_tests = baseline.tests.all.iter().filter(|test| !test.name().target.is_integration());
        let named = Names::from_iter(own_tests.filter_map(|test| baseline.outline.named_by(test.name())).flatten());
        // A destructor, or a task that the code has spawned, also runs inside no other call.
        let can_be_called = |function: &Function| match &*function.short_name {
            "drop" => false,
            name => function.is_public || name == "main" || named.contains(name),
        };
        let entries = learned
            .entries
            .all()
            .filter(|(_, it)| id_of(&it.function).is_some_and(|id| can_be_called(&program.functions[id])));
        let entries = entries.filter_map(|(of, it)| Some((id_of(of)?, it)));
        let entered = baseline.tests.all.iter().flat_map(|test| &test.reach.blocks).copied().collect();
        let is_built = |id: FunctionId| baseline.instrumentation.compiled.contains(&program.functions[id].condition);
        Self { program, baseline, learned, entries: entries.collect(), causes: Causes::new(program, entered, is_built) }
    }

    fn cause(&self, mutant: &Mutant, verdict: &Verdict) -> Option<CauseRecord> {
        let cause = match verdict.evidence {
            Evidence::BranchNotEntered(block) | Evidence::NotCalled { body: block, .. } => self.causes.of_block(block),
            _ if !verdict.outcome().is_missed() => return None,
            _ => self
                .causes
                .behind(mutant, matches!(verdict.evidence, Evidence::SameResult { .. } | Evidence::NotEvaluated))?,
        };
        Some(CauseRecord::new(self.program, &self.entries, &cause))
    }
}

struct Wording<'a> {
    program: &'a Program,
    background: &'a Background<'a>,
    mutant: &'a Mutant,
    is_switched: bool,
    /// The verdict's test, if it has one.
    test: String,
    record: MutantRecord,
}

pub fn judged(
    background @ Background { program, baseline, .. }: &Background,
    id: MutantId,
    verdict: &Verdict,
) -> MutantRecord {
    let (mutant, test) = (&program.mutants[id], verdict.test.as_ref().map(TestName::to_string));
    let mut record =
        MutantRecord { outcome: Some(verdict.outcome()), test: test.clone(), ..MutantRecord::new(program, mutant) };
    let is_same_constant = matches!(verdict.evidence, Evidence::SameConstant).then_some(Harmless::SameConstant);
    record.set_apart(mutant.harmless.or(is_same_constant).filter(|_| record.is_missed()));
    record.cause = background.cause(mutant, verdict);
    let is_switched = baseline.instrumentation.switch(program, id).is_some();
    let mut wording = Wording { program, background, mutant, is_switched, test: test.unwrap_or_default(), record };
    wording.explain(&verdict.evidence, baseline);
    if let Some(refusal) = &verdict.refused {
        wording.note(format!("it tried to {}, which the sandbox refused", unjudged::action(refusal)));
    }
    let secret = verdict.test.as_ref().and_then(|name| baseline.tests.named(name)?.secret.as_ref());
    if let (Some(secret), Evidence::Masked { .. }) = (secret, &verdict.evidence) {
        wording.note(format!("that test {}, so its texts were compared only by length", secrets::reading(secret)));
    }
    let evidence = &mut wording.record.evidence;
    evidence.leads.extend(verdict.repeatable.as_deref().map(repeated));
    evidence.test_function =
        evidence.call.as_ref().and(verdict.test.as_ref().and_then(TestName::function)).map(Into::into);
    wording.record
}

impl Wording<'_> {
    fn note(&mut self, note: impl Into<String>) {
        self.record.notes.push(note.into());
    }

    fn missed(&mut self, diagnosis: Diagnosis, notes: impl IntoIterator<Item = String>, help: impl Into<String>) {
        (self.record.diagnosis, self.record.help) = (Some(diagnosis), Some(help.into()));
        self.record.notes.extend(notes);
    }

    fn unjudged(&mut self, reason: String, remedy: String) {
        self.note(format!("not judged: {reason}"));
        (self.record.unjudged, self.record.help) = (Some(reason), Some(remedy));
    }

    fn explain(&mut self, evidence: &Evidence, baseline: &Baseline) {
        let (test, item) = (self.test.clone(), &self.mutant.item);
        match evidence {
            Evidence::Unviable | Evidence::TestFailed | Evidence::Undiagnosed => {}
            Evidence::Skipped(Skip::Comment(reason)) => self.note(format!("a comment skips it: {reason}")),
            Evidence::Skipped(Skip::Attribute) => self.note("an attribute skips it"),
            Evidence::Skipped(Skip::Call(name)) => self.note(format!("calls of `{name}` are skipped")),
            Evidence::Skipped(Skip::Cfg) => {
                self.record.is_left_out = true;
                self.note("`cfg` or the chosen features leave it out")
            }
            Evidence::Skipped(Skip::Features(names)) => {
                self.record.is_left_out = true;
                self.record.features.clone_from(names);
                self.note(format!("it {}", unjudged::needing(names)))
            }
            Evidence::Skipped(Skip::Unaffected) => {}
            Evidence::Pending => self.record = MutantRecord::pending(self.program, self.mutant),
            Evidence::NeedsFeatures(names) => {
                self.record.features.clone_from(names);
                self.unjudged(format!("it {}", unjudged::needing(names)), unjudged::turning_on(names))
            }
            Evidence::TestLeftOut(test) => self.unjudged(
                format!("test `{test}` may catch it, but passes only without instrumentation"),
                "`cargo invmine verify ID` tries it as a plain edit".into(),
            ),
            Evidence::OnlySlower => {
                let note = format!("test `{test}` takes far more steps with it, but passes");
                self.missed(Diagnosis::Masked, [note], "if the speed matters, test an input that would take too long");
            }
            Evidence::TestNeeds(refusal) => {
                self.unjudged(format!("its test needs to {}", unjudged::action(refusal)), unjudged::remedy(refusal))
            }
            Evidence::Refused(refusal) => self
                .unjudged(format!("it fails after trying to {}", unjudged::action(refusal)), unjudged::remedy(refusal)),
            Evidence::DoctestDoesNotCompile => self.note("a doctest does not compile with it"),
            Evidence::TestRanOut(End::OutOfMemory) => self.note("the test ran out of memory"),
            Evidence::TestRanOut(_) => self.note("the test ran out of steps or time"),
            Evidence::BuildRanOut => self.note("the build ran out of time or memory"),
            Evidence::BrokeInvariants(first, all) => self.broke_invariants(first, all),
            Evidence::ChangedValue(call) => self.changed_value(call),
            Evidence::SameResult { evaluations, seen } => {
                let (notes, untried) = same_result::explain(self.program, self.mutant, *evaluations, seen);
                self.missed(Diagnosis::SameResult, notes, self.add_a_test(&untried) + ", if that can happen");
                self.record.evidence.untried_input = Some(untried);
            }
            Evidence::SameConstant => {
                let help = "no test can catch it here";
                let note = format!("`{item}` has the same value with it, on this target");
                self.missed(Diagnosis::SameResult, [note], help);
            }
            Evidence::OnlyFlakyTestsRunIt => {
                let note = format!("only flaky tests run it, such as `{test}`, and their failures do not count");
                self.missed(Diagnosis::Masked, [note], "make that test reliable");
            }
            Evidence::LeftToChance => {
                let note = format!("test `{test}` varies, and only some of its runs could notice this");
                self.missed(Diagnosis::Masked, [note], "add a test with a fixed input that gets here");
            }
            Evidence::Masked { gave_another_value } => {
                let unchanged = "no traced argument, result or state changes";
                let note = match self.mutant.form {
                    _ if *gave_another_value => format!("in test `{test}` it gives another value, yet {unchanged}"),
                    _ if !self.is_switched => unchanged.into(),
                    Form::Statement | Form::Guard { .. } => {
                        format!("test `{test}` runs this, yet {unchanged} without it")
                    }
                    _ => format!("test `{test}` runs this, yet {unchanged}"),
                };
                self.missed(Diagnosis::Masked, [note], self.unless_harmless());
            }
            Evidence::NotEvaluated => {
                let note = (!test.is_empty())
                    .then(|| format!("test `{test}` enters the block around it, but never gets this far"));
                let wanted = self.short_circuits();
                self.missed(Diagnosis::Unreached, note, self.add_a_test(wanted.as_deref().unwrap_or("this code runs")));
                self.record.evidence.untried_input = wanted;
            }
            Evidence::BranchNotEntered(id) => {
                self.not_entered(*id, (!test.is_empty()).then(|| format!("test `{test}` gets as far as this branch")))
            }
            Evidence::NotCalled { body, near: Some((other, is_caller)) } => {
                let (other, how) =
                    (&self.program.functions[*other].title, if *is_caller { "which may call" } else { "beside" });
                let is_namesake = self.mutant.function.is_some_and(|it| self.program.functions[it].title == *other);
                let other = format!("{}`{other}`", if is_namesake { "another " } else { "" });
                self.not_entered(*body, Some(format!("the nearest test is `{test}`: it runs {other}, {how} this")));
            }
            Evidence::NotCalled { body, .. } if baseline.tests.all.is_empty() => {
                self.not_entered(*body, Some("the project has no tests".into()))
            }
            Evidence::NotCalled { body, .. } => {
                self.not_entered(*body, Some("no test runs anything in this file".into()))
            }
        }
    }

    fn add_a_test(&self, wanted: &str) -> String {
        causes::add_a_test(self.program, &self.background.entries, self.mutant.function, wanted)
    }

    /// The advice where the tests' own calls come out right with the mutant.
    fn unless_harmless(&self) -> String {
        let Mutant { item, function, form, .. } = self.mutant;
        let wanted = match form {
            _ if function.is_none() => format!("the value of `{item}` decides the result"),
            Form::Body => format!("the result depends on what `{item}` does"),
            Form::Statement => format!("the result needs `{}`", excerpt(self.record.from.trim_end_matches(';'))),
            _ => "this decides the result".into(),
        };
        self.add_a_test(&wanted)
    }

    fn is_private(&self, field: &str) -> bool {
        self.program.is_public_member.get(field) == Some(&false)
    }

    fn is_in_private_field(&self, function: &str, difference: &Difference) -> bool {
        let Difference::Value(root, steps, _) = difference else { return false };
        let (mut fields, owner) = (steps.split(['.', '[']).skip(1), function.rsplit("::").nth(1));
        let positional = owner.filter(|_| root == "self").zip(fields.clone().next());
        positional.is_some_and(|(owner, first)| self.is_private(&format!("{owner}.{first}")))
            || fields.any(|field| self.is_private(field))
    }

    /// What the operands before it must be, for `&&` and `||` to get to the mutant.
    fn short_circuits(&self) -> Option<String> {
        let (source, mut conditions) = (self.program.source(self.mutant.file), BTreeMap::new());
        let first = self.program.mutants.raw.partition_point(|it| it.file < self.mutant.file);
        for other in self.program.mutants.raw[first..].iter().take_while(|it| it.file == self.mutant.file) {
            if let Some([left, right]) = &other.operands
                && right.contains(&self.mutant.range.start)
                && let operator @ ("&&" | "||") = self.program.original_text(other)
            {
                conditions.insert(left.start, format!("`{}` is {}", source.excerpt(left.clone()), operator == "&&"));
            }
        }
        conditions.into_values().reduce(|outer, inner| format!("{outer} and {inner}"))
    }

    fn not_entered(&mut self, id: BlockId, note: Option<String>) {
        let (block, source) = (&self.program.blocks[id], self.program.block_source(id));
        let [(line, column), (end_line, end_column)] =
            [block.header.start, block.header.end].map(|at| source.position(at));
        let lines = [source.line(block.range.start), source.line(block.range.end)];
        let (function, is_function) = (self.program.functions[block.function].title.clone(), block.parent.is_none());
        let (entries, wanted) = (&self.background.entries, causes::way_into(self.program, id));
        let help = causes::add_a_test(self.program, entries, block.parent.map(|_| block.function), &wanted);
        self.record.region = Some(Region { line, column, end_line, end_column, lines, function, is_function });
        self.missed(Diagnosis::Unreached, note, help);
    }

    fn broke_invariants(&mut self, first: &Breach, all: &[Breach]) {
        let (Breach { invariant, violation, .. }, function) = (first, &first.violation.function.name);
        let others = (all.len() > 1).then(|| format!("that is the first of {} invariants that it breaks", all.len()));
        let is_hidden = invariant.rule().is_some()
            || !self.background.learned.entries.is_entry(&violation.function)
            || invariant.claim.terms().iter().flat_map(|term| term.fields()).any(|field| self.is_private(field));
        let help = if is_hidden { self.unless_harmless() } else { format!("assert that in a test of `{function}`") };
        self.missed(Diagnosis::BrokeInvariant, breach::notes(first).into_iter().chain(others), help);
        let broken =
            |Breach { invariant, violation: Violation { function, inputs, .. }, .. }: &Breach| CandidateRecord {
                invariant: Some(invariant.text()),
                of_type: matches!(invariant.point, Point::Type(_)),
                ..lead(&function.file, function.line as usize, inputs)
            };
        self.record.evidence = EvidenceRecord {
            call: Some(call_text(function, &violation.inputs)),
            callee: Some(function.clone()),
            invariant: Some(invariant.text()),
            support: Some(invariant.support),
            is_hidden,
            leads: all.iter().take(MAX_CANDIDATES).map(broken).collect(),
            ..EvidenceRecord::default()
        };
    }

    fn changed_value(&mut self, changed: &ChangedCall) {
        let ChangedCall { function, inputs, difference, is_argument, is_direct, .. } = changed;
        let (call, (value, values)) = (call_text(function, inputs), printed(difference));
        let [before, after] = contrasted(values.each_ref().map(String::as_str), VALUE_WIDTH);
        let is_hidden = *is_argument || !is_direct || self.is_in_private_field(function, difference);
        let (note, help) = match (is_argument, is_hidden) {
            (true, _) => {
                let note = format!(
                    "`{value}` is now passed as `{after}` instead of `{before}`, but no call's result shows it"
                );
                (Some(note), self.unless_harmless())
            }
            (_, false) if matches!(difference, Difference::Value(.., [before, _]) if !before.is_whole()) => {
                (None, format!("in that test, assert on `{value}` after the call"))
            }
            (_, false) => (None, format!("in that test, assert that `{value}` is `{before}` after the call")),
            _ => (None, self.unless_harmless()),
        };
        let note = note.unwrap_or_else(|| format!("after it, `{value}` is now `{after}` instead of `{before}`"));
        self.missed(Diagnosis::ChangedValue, [format!("test `{}` makes the call `{call}`", self.test), note], help);
        let [call, callee, value, before, after] = [call, function.clone(), value, before, after].map(Some);
        let (is_argument, is_direct) = (*is_argument, *is_direct && !is_argument);
        self.record.evidence = EvidenceRecord {
            call,
            callee,
            value,
            before,
            after,
            is_argument,
            is_direct,
            is_hidden,
            ..Default::default()
        };
    }
}

/// What differs, and its value without the mutant and with it.
fn printed(difference: &Difference) -> (String, [String; 2]) {
    match difference {
        Difference::Value(root, steps, values) => (format!("{root}{steps}"), values.each_ref().map(Value::to_string)),
        Difference::Exit(now_panics) => {
            ("the exit".into(), [!now_panics, *now_panics].map(|it| if it { "panic" } else { "return" }.into()))
        }
    }
}

fn lead(file: &str, line: usize, inputs: &[Value]) -> CandidateRecord {
    let whole =
        inputs.iter().all(Value::is_whole).then(|| inputs.iter().map(|it| (it.to_string(), Literal::of(it))).unzip());
    let (arguments, inputs) = whole.unzip();
    CandidateRecord { file: file.into(), line, arguments, inputs, ..CandidateRecord::default() }
}

fn repeated(ChangedCall { file, line, inputs, difference, .. }: &ChangedCall) -> CandidateRecord {
    let equals = match difference.clone() {
        Difference::Value(root, steps, [before, _]) => Some(Equality { root, steps, value: Literal::of(&before) }),
        Difference::Exit(_) => None,
    };
    let (value, [expected, _]) = printed(difference);
    CandidateRecord { value: Some(value), expected: Some(expected), equals, ..lead(file, *line, inputs) }
}
