//! Builds calls by hand, for tests.

use crate::history::{Event, History};
use crate::invariant::{Model, Sampler, Tally};
use invmine_runtime::trace::{Collection, Exit, IntKind, Invocation, Shape, Signature, Value};
use proptest::test_runner::{Config, RngSeed};
use std::sync::Arc;

pub fn int(value: i64) -> Value {
    Value::Int(IntKind::I64, value.into())
}

pub fn size(value: usize) -> Value {
    Value::Int(IntKind::Usize, value as i128)
}

pub fn data(type_name: &str, variant: &str, fields: &[(&str, Value)]) -> Value {
    let names = fields.iter().map(|(name, _)| name.to_string()).collect();
    let shape = Shape { type_name: type_name.into(), variant: variant.into(), fields: names };
    Value::Data(Arc::new(shape), fields.iter().map(|(_, value)| value.clone()).collect())
}

pub fn option(value: Option<Value>) -> Value {
    value.map_or(data("Option", "None", &[]), |value| data("Option", "Some", &[("0", value)]))
}

pub fn call(name: &str, inputs: &[(&str, Value)], outputs: &[(&str, Value)]) -> Invocation {
    let labels = |values: &[(&str, Value)]| values.iter().map(|(label, _)| (*label).into()).collect();
    let values = |values: &[(&str, Value)]| values.iter().map(|(_, value)| value.clone()).collect();
    let function = Signature {
        file: "src/lib.rs".into(),
        line: 1,
        name: name.into(),
        owner: name.split_once("::").map_or("", |(owner, _)| owner).into(),
        public: true,
        inputs: labels(inputs),
        outputs: labels(outputs),
    };
    Invocation {
        function: Arc::new(function),
        test: "".into(),
        depth: 0,
        inputs: values(inputs),
        exit: Exit::Returned(values(outputs)),
        place: Default::default(),
    }
}

pub fn list(items: impl IntoIterator<Item = i64>) -> Value {
    let items: Box<[Value]> = items.into_iter().map(int).collect();
    Value::Collection { kind: Collection::List, len: items.len() as u64, items }
}

pub fn text(text: &str) -> Value {
    Value::Text { len: text.len() as u64, start: text.into() }
}

/// Deals the calls to three tests in turn, and mines them.
pub fn mine(calls: &[Invocation], is_partly_run: bool) -> Model {
    let mut sampler = Sampler::default();
    sampler.partly_run.extend(is_partly_run.then(|| ("src/lib.rs".into(), 1)));
    calls.iter().enumerate().for_each(|(index, call)| sampler.add(index % 3, call.clone()));
    let (mut model, mut tally) = (Model::mine(&sampler, 0), Tally::default());
    calls.iter().for_each(|call| model.confirm(call, &mut tally));
    model.settle(&tally, true);
    model
}

/// The life of a `File`, from the names of its methods. Only `len` leaves it as it is.
pub fn history(methods: &str) -> History {
    let event = |name: &str| {
        let receiver = if name == "len" { "&self" } else { "&mut self" };
        let function = call(&format!("File::{name}"), &[(receiver, int(0))], &[]).function;
        Event { function, state: None, result: None, is_direct: false }
    };
    History { test: "".into(), events: methods.split(' ').map(event).collect() }
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
