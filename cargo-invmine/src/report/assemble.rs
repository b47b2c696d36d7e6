//! Turns what a run found into the parts of a [`Report`].

use super::model::{Function, Invariant, Mutant, Report, Summary, Type, Verdict};
use super::progress;
use super::protocols::Protocol;
use super::rules::Rule;
use crate::build::suite::TestKind;
use crate::execute::learn::{self, Learned};
use crate::execute::session::Session;
use crate::mutate::{self, Program};

use invmine_analysis::cluster::Clusters;

use invmine_analysis::invariant::Point;
use invmine_analysis::protocol::{Chain, Factors};
use invmine_codegen::probe::Level;
use std::collections::{BTreeMap, BTreeSet};

pub fn mutant(program: &Program, mutant: &mutate::Mutant, verdict: Option<Verdict>) -> Mutant {
    let source = program.source(mutant.file);
    let ((line, column), (end_line, end_column)) =
        (source.position(mutant.range.start), source.position(mutant.range.end));
    Mutant {
        id: mutant.id.clone(),
        file: source.name.clone(),
        line,
        column,
        end_line,
        end_column,
        function: mutant.item.clone(),
        operator: mutant.operator.to_owned(),
        from: program.original_text(mutant).to_owned(),
        to: mutant.to.clone(),
        label: mutant.label.clone(),
        known: false,
        verdict,
    }
}

/// In the order of the source.
pub fn mutants(program: &Program, verdicts: impl Iterator<Item = Option<Verdict>>) -> Vec<Mutant> {
    let mut mutants: Vec<Mutant> =
        program.mutants.iter().zip(verdicts).map(|(each, verdict)| mutant(program, each, verdict)).collect();
    mutants.sort_by(|a, b| a.order().cmp(&b.order()));
    mutants
}

pub fn source_hashes(program: &Program) -> BTreeMap<String, String> {
    let hash = |text: &str| blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
    program.files.iter().map(|file| (file.source.name.clone(), hash(&file.source.text))).collect()
}

/// The files that differ from those that a report speaks of.
pub fn changed_files(report: &Report, program: &Program) -> Vec<String> {
    let now = source_hashes(program);
    let then = report.settings.iter().flat_map(|settings| &settings.sources);
    then.filter(|(file, hash)| now.get(*file) != Some(hash)).map(|(file, _)| file.clone()).collect()
}

/// From the baseline's traces, in which hot methods are thinned.
pub fn protocols(session: &Session, learned: &Learned) -> Vec<Protocol> {
    let all = learn::join_histories(&learned.histories, |test| session.bench.tests[test].test.name.as_str().into());
    let chains = all.iter().map(|(name, histories)| (name, Chain::of(histories), histories));
    let ordered = chains.filter(|(_, chain, _)| chain.has_order());
    ordered.map(|(name, chain, histories)| Protocol::new(name, &chain, Factors::default(), histories)).collect()
}

/// The rules on call order that mutants are held to.
pub fn rules(learned: &Learned) -> Vec<Rule> {
    let credible = learned.model.invariants.iter().enumerate().filter(|(id, _)| learned.is_credible(*id));
    let rule = |(_, invariant): (_, &invmine_analysis::invariant::Invariant)| {
        Some(Rule {
            words: invariant.rule()?.words(),
            text: invariant.text(),
            support: invariant.support,
            support_potential: invariant.support,
            confidence: 1.0,
            bindings: BTreeMap::new(),
            type_name: invariant.point.name().to_owned(),
            pattern: None,
        })
    };
    credible.filter_map(rule).collect()
}

/// The traced functions and types, with their invariants.
pub fn learned(learned: &Learned) -> Report {
    let mut functions = BTreeMap::new();
    for (signature, &calls) in learned.calls.sorted() {
        let Clusters { count: clusters, picture } = learned.model.clusters(signature);
        let function = Function {
            name: signature.name.clone(),
            file: signature.file.clone(),
            line: signature.line as usize,
            calls,
            inputs: signature.inputs.iter().map(ToString::to_string).collect(),
            outputs: signature.outputs.iter().map(ToString::to_string).collect(),
            clusters,
            picture,
            ..Function::default()
        };
        functions.insert((&signature.file, signature.line, &signature.name), function);
    }
    let mut types: BTreeMap<&str, Vec<Invariant>> = BTreeMap::new();
    for (_, invariant) in learned.model.invariants.iter().enumerate().filter(|(id, _)| learned.is_credible(*id)) {
        let list = match &invariant.point {
            Point::Type(_) if invariant.rule().is_some() => None,
            Point::Type(name) => Some(types.entry(name).or_default()),
            Point::Entry(of) | Point::Exit(of) => {
                functions.get_mut(&(&of.file, of.line, &of.name)).map(|function| &mut function.invariants)
            }
        };
        if let Some(list) = list {
            let never_tried = (!invariant.guaranteed).then(|| invariant.negation());
            list.push(Invariant {
                at: invariant.point.place().into(),
                text: invariant.text(),
                support: invariant.support,
                never_tried,
            });
        }
    }
    let types = types.into_iter().map(|(name, invariants)| Type { name: name.to_owned(), invariants });
    Report { functions: Some(functions.into_values().collect()), types: Some(types.collect()), ..Report::new() }
}

/// As [`learned`], with the functions that no test calls, and with what the session left out.
pub fn session(session: &Session, model: &Learned) -> Report {
    let (program, plan, mut report) = (session.program, &session.builder.plan, learned(model));
    let mut traced: BTreeMap<_, _> =
        report.functions.take().into_iter().flatten().map(|f| ((f.file.clone(), f.line, f.name.clone()), f)).collect();
    let mut functions = Vec::new();
    for (id, function) in
        program.functions.iter().enumerate().filter(|(_, function)| session.builder.built.contains(&function.condition))
    {
        let (file, line, name) = (program.source(function.file).name.clone(), function.line, function.name.clone());
        let level = plan.probe(program, id).map_or(Level::None, |probe| probe.level);
        let unlinked = program.files[function.file]
            .runtime
            .is_none()
            .then_some("its package is `no_main` with a `#[panic_handler]`");
        let reason = plan
            .reasons
            .get(&id)
            .map(String::as_str)
            .or(unlinked)
            .or(function.limit.filter(|_| !function.probes.is_empty()));
        let records = ["is not traced", "is traced at entry only", "is traced without its exit state", "is traced"]
            [level as usize];
        let stepped_down = reason.map(|reason| format!("{records}, because {reason}"));
        stepped_down.iter().for_each(|text| progress::detail(|| format!("{file}:{line}: `{name}` {text}")));
        let found = traced.remove(&(file.clone(), line, name.clone()));
        functions
            .push(Function { stepped_down, ..found.unwrap_or(Function { name, file, line, ..Function::default() }) });
    }
    let flaky = session.bench.tests.iter().filter(|profile| profile.is_flaky());
    report.warnings.extend(program.warnings.iter().cloned());
    report.warnings.extend(flaky.map(|profile| {
        format!("test `{}` is flaky: it fails now and then with no mutant, so it convicts none", profile.test.name)
    }));
    report.warnings.extend(session.left_out.iter().map(|name| format!("test `{name}` passes only without instrumentation, and is left out; it may catch mutants that are reported as missed")));
    Report { functions: Some(functions), ..report }
}

pub fn summary(session: &Session, report: &Report) -> Summary {
    let (tests, functions) = (&session.bench.tests, report.functions.as_deref().unwrap_or_default());
    let trusted = tests.iter().filter(|profile| !profile.is_flaky() && !profile.is_repeat);
    let called: BTreeSet<_> = trusted
        .flat_map(|profile| &profile.reach.blocks)
        .map(|&block| session.program.blocks[block].function)
        .collect();
    Summary {
        tests: tests.iter().filter(|profile| profile.test.kind != TestKind::Together || !profile.is_repeat).count(),
        flaky_tests: tests
            .iter()
            .filter(|profile| profile.is_flaky())
            .map(|profile| profile.test.name.clone())
            .collect(),
        called_functions: called.len(),
        traced_functions: functions.iter().filter(|function| function.calls > 0).count(),
        stepped_down: functions.iter().filter(|function| function.stepped_down.is_some()).count(),
        ..Summary::default()
    }
    .with_outcomes(report.mutants())
}
