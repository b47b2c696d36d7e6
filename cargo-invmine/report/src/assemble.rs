//! Turns what a run found into a [`Report`].

use super::document::{FunctionRecord, InvariantRecord, MacroRecord, Report, Summary, TypeRecord};
use super::mutant::{MutantRecord, in_order};
use super::text::count;
use super::{laws::LawRecord, protocols::Protocol, rules::RuleRecord, verdict};
use invmine_analysis::cluster::Clusters;
use invmine_analysis::invariant::{ENOUGH, Invariant, InvariantId, Point};
use invmine_analysis::protocol::{Chain, Factors};
use invmine_codegen::probe::Level;
use invmine_engine::{baseline::Baseline, learn::Learned};
use invmine_model::{Function, FunctionId, Instrumentation, MacroText, Plan};
use invmine_model::{ProbeLimit, Program, Reduction, ScanWarning, Verdict};
use invmine_run::Suite;
use invmine_runtime::trace::Signature;
use std::collections::{BTreeMap, HashMap, HashSet};

pub const UNCALLED: &str = "no test calls it";

pub fn unjudged(program: &Program) -> Vec<MutantRecord> {
    let name = |mutant| Some(super::cargo_mutants::describe(program, mutant));
    in_order(
        program
            .mutants
            .iter()
            .map(|it| MutantRecord { cargo_mutants_name: name(it), ..MutantRecord::new(program, it) }),
    )
}

/// For a run that was stopped before it came to the mutants.
pub fn pending(program: &Program) -> Report {
    let mutants = in_order(program.mutants.iter().map(|mutant| MutantRecord::pending(program, mutant)));
    let mut warnings = warnings(program);
    warnings.push("the time limit came before the first mutant; the next run starts from what was built".into());
    let summary = Some(Summary::default().with_outcomes(&mutants));
    Report { summary, mutants: Some(mutants), functions: Some(Vec::new()), warnings, ..Report::new() }
}

pub fn warnings(program: &Program) -> Vec<String> {
    let word = |(file, warning): &(String, ScanWarning)| match warning {
        ScanWarning::Unreadable { error } => format!("{file} is neither traced nor mutated: {error}"),
        ScanWarning::SkipWithoutReason { line } => {
            format!("{file}:{line}: this skip is ignored, since it gives no reason; write `// invmine: skip: REASON`")
        }
        ScanWarning::SkipOfUnknownOperator { line, name } => {
            format!(
                "{file}:{line}: this skip names `{name}`, which is no operator; write `// invmine: skip ROR: REASON`"
            )
        }
        ScanWarning::IdlePattern { flag } => format!("{flag} matches no mutant, and so leaves none out"),
        ScanWarning::StaleSkip { line, target } => {
            format!("{file}:{line}: this skip is stale: line {target} has no such mutant; remove it")
        }
    };
    program.warnings.iter().map(word).collect()
}

/// The most telling first.
fn credible(learned: &Learned) -> Vec<(InvariantId, &Invariant)> {
    let mut all = Vec::from_iter(learned.model.invariants.iter_enumerated().filter(|(id, _)| learned.is_credible(*id)));
    if !learned.broken_by.is_empty() {
        all.sort_by_key(|(id, it)| {
            (matches!(it.point, Point::Entry(_)), it.rank(), !learned.broken_by.contains_key(id))
        });
    }
    all
}

/// The traced functions and types, with their invariants.
pub fn mined(learned: &Learned) -> Report {
    let (mut functions, mut types) = (BTreeMap::new(), BTreeMap::<&str, Vec<_>>::new());
    let generated = learned.generated.sorted().into_iter().map(|(signature, ())| (signature, &0));
    for (signature, &calls) in generated.chain(learned.calls.sorted()) {
        let Signature { name, file, line, inputs, outputs, .. } = &**signature;
        let [inputs, outputs] = [inputs, outputs].map(|it| it.iter().map(ToString::to_string).collect());
        let mined = learned.model.clusters(signature);
        let (no_invariant, Clusters { count: clusters, picture, .. }) = (Some(no_invariant(signature, &mined)), mined);
        let traced = FunctionRecord {
            calls,
            inputs,
            outputs,
            clusters,
            picture,
            no_invariant,
            ..function(name, file, *line as usize)
        };
        functions.insert((file, *line, name), traced);
    }
    for (id, invariant) in credible(learned).into_iter().filter(|(_, invariant)| invariant.rule().is_none()) {
        let list = match &invariant.point {
            Point::Type(name) => types.entry(name).or_default(),
            Point::Entry(of) | Point::Exit(of) if let Some(it) = functions.get_mut(&(&of.file, of.line, &of.name)) => {
                it.no_invariant.take_if(|_| invariant.guaranteed);
                &mut it.invariants
            }
            _ => continue,
        };
        let (at, never_tried) = (invariant.point.place().into(), (!invariant.guaranteed).then(|| invariant.negation()));
        let unchanged = invariant.unchanged().filter(|_| invariant.guaranteed).map(|term| term.text(false));
        let (text, broken_by) = (invariant.text(), learned.broken_by.get(&id).cloned());
        list.push(InvariantRecord { at, text, support: invariant.support, never_tried, broken_by, unchanged });
    }
    let types = types.into_iter().map(|(name, invariants)| TypeRecord { name: name.to_owned(), invariants });
    let laws = (!learned.laws.is_empty()).then(|| learned.laws.iter().map(LawRecord::new).collect());
    Report { functions: Some(functions.into_values().collect()), types: Some(types.collect()), laws, ..Report::new() }
}

/// Why a traced function has no guaranteed invariant, if it turns out to have none.
fn no_invariant(signature: &Signature, Clusters { rows, has_outputs, .. }: &Clusters) -> String {
    let calls = count(*rows, "different call");
    match *rows {
        _ if signature.outputs.is_empty() => "it has no result or changed argument that is traced".into(),
        0 => "no traced call of it was seen to return".into(),
        _ if !has_outputs => "what it gives is of a type that cannot be looked into".into(),
        1..ENOUGH => format!("{calls} returned, and it takes {ENOUGH} to justify one"),
        _ => format!("no relation held on its {calls}, but for those that only reflect their inputs"),
    }
}

fn function(name: &str, file: &str, line: usize) -> FunctionRecord {
    FunctionRecord { name: name.into(), file: file.into(), line, ..FunctionRecord::default() }
}

/// Why a function's probe records less than it might, if it does.
fn stepped_down(program: &Program, plan: &Plan, id: FunctionId) -> Option<String> {
    let function = &program.functions[id];
    let reason = match (plan.reasons.get(&id), function.limit.filter(|_| !function.probes.is_empty())) {
        (Some(Reduction::CalledInConstant), _) => "it is called in a constant, so it must stay `const`",
        (Some(Reduction::CalledInDoctestConstant), _) => "a doctest calls it in a constant, so it must stay `const`",
        (Some(Reduction::DoesNotCompile(message)), _) => &format!("the tracing code does not compile: {message}"),
        (Some(Reduction::FailsTest(test)), _) => &format!("tracing makes `{test}` fail"),
        _ if program.files[function.file].runtime.is_none() => "its package is `no_main` with a `#[panic_handler]`",
        (_, Some(ProbeLimit::Repetition)) => "its macro repeats a part of its signature",
        (_, Some(ProbeLimit::Variadic)) => "it is variadic",
        (_, Some(ProbeLimit::TrackCaller)) => "it is `#[track_caller]`",
        (_, Some(ProbeLimit::UnusualSignature)) => {
            "it returns `impl Trait` or `!`, or its parameters are many or depend on `cfg`"
        }
        (None, None) => return None,
    };
    let records = match plan.probe(program, id).map_or(Level::None, |probe| probe.level) {
        Level::None => "is not traced",
        Level::EntryOnly => "is traced at entry only",
        Level::NoExitState => "is traced without its exit state",
        Level::Full => "is traced",
    };
    Some(format!("{records}, because {reason}"))
}

/// As [`mined`], with the functions that no test calls, and with what the baseline left out.
pub fn traced(program: &Program, baseline: &Baseline, learned: &Learned) -> Report {
    let (mut report, mut functions) = (Report { warnings: warnings(program), ..mined(learned) }, Vec::new());
    let called = report.functions.take().into_iter().flatten();
    let mut called = HashMap::<_, _>::from_iter(called.map(|it| ((it.file.clone(), it.line, it.name.clone()), it)));
    let failing = baseline.tests.all.iter().filter(|test| test.failure.is_some());
    let in_failures =
        HashSet::<_>::from_iter(failing.flat_map(|test| &test.reach.blocks).map(|&id| program.blocks[id].function));
    let Instrumentation { plan, compiled, .. } = &baseline.instrumentation;
    for (id, Function { name, file, line, .. }) in
        program.functions.iter_enumerated().filter(|(_, it)| compiled.contains(&it.condition))
    {
        let (file, stepped_down) = (&program.source(*file).name, stepped_down(program, plan, id));
        let found = called.remove(&(file.clone(), *line, name.clone()));
        let unseen = || {
            let reason = match plan.probe(program, id) {
                Some(_) if learned.is_left_out => "the time limit left no room for mining",
                Some(_) if in_failures.contains(&id) => "only failing tests call it",
                Some(probe) if probe.level != Level::None => UNCALLED,
                _ => "it is not traced",
            };
            FunctionRecord { no_invariant: Some(reason.into()), ..function(name, file, *line) }
        };
        functions.push(FunctionRecord { stepped_down, ..found.unwrap_or_else(unseen) });
    }
    if learned.is_left_out {
        report.warnings.push("the time limit left no room to mine invariants, so no kill is statistical".into());
    }
    for name in flaky(&baseline.tests) {
        report.warnings.push(format!(
            "test `{name}` is flaky: it fails now and then with no mutant, so its failures do not count"
        ));
    }
    for (name, _) in &baseline.left_out {
        let doubt = "a mutant that only it may catch is not judged";
        report.warnings.push(format!("test `{name}` passes only without instrumentation, and is left out; {doubt}"));
    }
    Report { functions: Some(functions), hidden: super::secrets::hidden(&baseline.tests), ..report }
}

fn flaky(tests: &Suite) -> Vec<String> {
    tests.all.iter().filter(|test| test.is_flaky()).map(|test| test.name().to_string()).collect()
}

fn out_of_reach(program: &Program) -> Vec<MacroRecord> {
    let record = |MacroText { name, file, range }: &MacroText| {
        let source = program.source(*file);
        MacroRecord {
            name: name.clone(),
            file: source.name.clone(),
            lines: [range.start, range.end].map(|at| source.line(at)),
        }
    };
    program.out_of_reach.iter().map(record).collect()
}

/// As [`traced`], with every mutant's verdict.
pub fn finished(program: &Program, baseline: &Baseline, learned: &Learned, verdicts: &[Verdict]) -> Report {
    let (report, tests) = (traced(program, baseline, learned), &baseline.tests.all);
    let background = &verdict::Background::new(program, baseline, learned);
    let mutants = in_order(program.mutants.indices().zip(verdicts).map(|(id, it)| verdict::judged(background, id, it)));
    let entered = tests.iter().filter(|test| !test.is_repeat).flat_map(|test| &test.reach.blocks);
    let (called, functions) = (entered.map(|&block| program.blocks[block].function), report.functions.iter().flatten());
    let summary = Summary {
        tests: tests.iter().filter(|test| !test.is_repeat).count(),
        flaky_tests: flaky(&baseline.tests),
        called_functions: HashSet::<_>::from_iter(called.filter(|&id| !program.functions[id].is_rule())).len(),
        out_of_reach: out_of_reach(program),
        traced_functions: functions.clone().filter(|function| function.calls > 0).count(),
        stepped_down: functions.filter(|function| function.stepped_down.is_some()).count(),
        ..Summary::default()
    };

    // These come from the baseline's traces, in which hot methods are thinned.
    let mut protocols = Vec::new();
    for (name, histories) in learned.joined_histories(|test| tests[test].name().to_string().into()) {
        let chain = Chain::of(&histories);
        protocols.extend(chain.has_order().then(|| Protocol::new(&name, &chain, Factors::default(), &histories)));
    }
    let (summary, rules) = (
        Some(summary.with_outcomes(&mutants)),
        credible(learned).into_iter().filter_map(|(_, it)| RuleRecord::of_invariant(it)),
    );
    Report { summary, mutants: Some(mutants), protocols: Some(protocols), rules: Some(rules.collect()), ..report }
}

/// Likewise for a change whose mutants were all killed, where the calls were only `counted`.
pub fn unmined(program: &Program, baseline: &Baseline, counted: &Learned, verdicts: &[Verdict]) -> Report {
    let mut report = finished(program, baseline, counted, verdicts);
    for function in report.functions.iter_mut().flatten().filter(|function| function.calls > 0) {
        function.no_invariant = Some("the tests miss no mutant of this change, so nothing was mined".into());
    }
    report
}
