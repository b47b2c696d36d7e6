//! Makes a sequence as short and as plain as it can be while it still shows the same thing.

use super::values::fit_all;
use crate::model::{Api, Argument, Call, CallId, Code, Hole, Obstacle, Role, Scalar, Sequence};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub type Barred = BTreeMap<CallId, Obstacle>;

/// So many candidates go to a driver at once.
const BATCH: usize = 12;
/// Each run of a program costs far more, so it gets them one by one, and so many times the allowance.
const PROGRAM_FACTOR: u64 = 2;
/// A step is about as hard to read as so many symbols.
const STEP_SIZE: u64 = 12;
/// The plainest first.
const PLAIN: [char; 14] = ['a', 'b', 'c', 'd', '1', '0', '2', ' ', 'A', '.', '\n', 'é', 'α', '€'];

fn symbol_rank(hole: &Hole, symbol: i64) -> u64 {
    match PLAIN.iter().position(|&plain| plain as i64 == symbol) {
        _ if matches!(hole, Hole::List { item, .. } if *item != Scalar::Char) => number_rank(symbol.into()),
        Some(rank) => rank as u64,
        None if (33..127).contains(&symbol) => 16 + u64::from(!(symbol as u8).is_ascii_alphanumeric()),
        None => {
            if crate::model::character(symbol.into()).is_alphabetic() {
                20
            } else {
                24
            }
        }
    }
}

/// One is plainer than zero, which looks as if it were the point of the test.
fn number_rank(value: i128) -> u64 {
    let digits = value.unsigned_abs().to_string();
    match value {
        1..=9 => value as u64 - 1,
        0 => 3,
        _ => {
            (digits.len() * 10 + digits.trim_end_matches('0').len() * 4) as u64
                + u64::from(digits.as_bytes()[0] - b'0')
                + u64::from(value < 0)
        }
    }
}

fn symbols_in(argument: &Argument) -> u64 {
    if let Argument::Sequence(symbols) = argument { symbols.len() as u64 } else { 0 }
}

pub fn length(sequence: &Sequence) -> u64 {
    sequence.0.len() as u64 * STEP_SIZE + sequence.arguments().map(symbols_in).sum::<u64>()
}

/// How hard it is to read: first its length, and then how odd its values are.
pub fn size(api: &Api, sequence: &Sequence) -> (u64, u64) {
    // A test is clearest if it ends by looking, and not by changing.
    let mut oddness =
        sequence.0.last().map_or(0, |last| u64::from(api.calls[last.call].changes_receiver()) * STEP_SIZE);
    for step in &sequence.0 {
        let call = &api.calls[step.call];
        oddness += match call.role {
            // That is how the project's own tests read.
            _ if call.checker.is_some() => 0,
            // A buffer is plainest if it starts empty, and is read as text.
            Role::Reader if call.code == Code::Argument(0) => STEP_SIZE * 4,
            Role::Builder => {
                call.setup.iter().chain([&call.code]).map(Code::size).sum::<usize>() as u64
                    + call.holes.len() as u64 * STEP_SIZE * 2
            }
            _ => call.words.iter().chain(&call.setup).chain([&call.code]).map(Code::size).sum::<usize>() as u64,
        };
        for (hole, argument) in api.calls[step.call].holes.iter().zip(&step.arguments) {
            match (hole, argument) {
                (Hole::Scalar(Scalar::Float(_)), &Argument::Scalar(bits)) => {
                    oddness += format!("{:?}", f64::from_bits(bits as u64)).len() as u64
                }
                (Hole::Scalar(Scalar::Char), &Argument::Scalar(code)) => {
                    oddness += symbol_rank(&Hole::Text, code as i64)
                }
                (Hole::Scalar(Scalar::Integer(it)), Argument::Scalar(0)) if it.is_minor => {}
                (Hole::Scalar(Scalar::Integer(it)), &Argument::Scalar(value)) if it.is_minor => {
                    oddness += 1 + number_rank(value)
                }
                (_, &Argument::Scalar(value)) => oddness += number_rank(value),
                (_, Argument::Sequence(symbols)) => {
                    oddness += symbols.iter().map(|&symbol| symbol_rank(hole, symbol)).sum::<u64>()
                }
                (_, Argument::Variable(_)) => {}
            }
        }
    }
    // A file that the project's tests hold already need not be read again.
    let is_known = |argument: &&Argument| known_files(api).any(|file| file == **argument);
    let known = sequence.arguments().filter(is_known).map(symbols_in).sum::<u64>();
    (length(sequence) - known, oddness)
}

fn known_files(api: &Api) -> impl Iterator<Item = Argument> {
    let files = api.templates.iter().filter_map(|template| template.file.as_ref());
    files.map(|text| Argument::Sequence(text.iter().copied().map(i64::from).collect()))
}

fn plainer_scalars(kind: Scalar, value: i128) -> Vec<i128> {
    match kind {
        Scalar::Char => PLAIN.map(|it| it as i128).into(),
        Scalar::Float(_) => [1.0, 0.0, f64::from_bits(value as u64).round()].map(|it: f64| it.to_bits().into()).into(),
        _ => {
            let round = (0..39)
                .rev()
                .filter_map(|digits| 10i128.checked_pow(digits))
                .filter(|it| it.unsigned_abs() <= value.unsigned_abs());
            let near = round.take(3).flat_map(|it| [it, value / it * it, (value / it * it).saturating_add(it)]);
            [1, 2, 3, 0, value / 2, value.saturating_abs(), value - value.signum()]
                .into_iter()
                .chain(near)
                .map(|it| kind.fitted(it))
                .collect()
        }
    }
}

/// The parts to cut from its texts, each with its text and that one's position: whole lines first, and the widest first.
fn spans(sequence: &Sequence) -> impl Iterator<Item = (usize, &[i64], Range<usize>)> {
    let texts = sequence.arguments().enumerate().filter_map(|(index, argument)| match argument {
        Argument::Sequence(symbols) => Some((index, &**symbols)),
        _ => None,
    });
    [true, false].into_iter().flat_map(move |by_lines| {
        let is_bound =
            move |text: &[i64], at: usize| !by_lines || at == 0 || at == text.len() || text[at - 1] == '\n' as i64;
        let with_bounds =
            |(index, text)| (index, text, Vec::from_iter((0..=<[i64]>::len(text)).filter(|&at| is_bound(text, at))));
        let mut texts = Vec::from_iter(texts.clone().map(with_bounds));
        texts.retain(|(.., bounds)| !by_lines || bounds.len() > 2);
        let longest = texts.iter().map(|(.., bounds)| bounds.len() - 1).max().filter(|&it| it > 0);
        let widths = std::iter::successors(longest, |&width| (width > 1).then(|| width.div_ceil(2).min(width - 1)));
        widths.flat_map(move |width| {
            let stride = if width <= 4 && !by_lines { 1 } else { width };
            let mut spans = Vec::new();
            for (index, text, bounds) in &texts {
                let last = bounds.len() - 1;
                spans.extend(
                    (0..last).step_by(stride).map(|at| (*index, *text, bounds[at]..bounds[last.min(at + width)])),
                );
            }
            spans
        })
    })
}

/// Changes that make it shorter, the boldest first.
fn shorter<'s>(api: &'s Api, sequence: &'s Sequence) -> impl Iterator<Item = Sequence> + 's {
    let with = move |change: &dyn Fn(&mut Sequence)| {
        let mut changed = sequence.clone();
        change(&mut changed);
        changed.repaired(api)
    };
    let steps = 0..sequence.0.len();
    let without_steps = steps.clone().rev().map(move |at| with(&|it| drop(it.0.remove(at))));
    // A copy or a second object may be replaced by an earlier one.
    let merged = steps.clone().flat_map(|at| (0..at).map(move |other| (at, other))).filter_map(move |(at, other)| {
        let object = |at: usize| api.calls[sequence.0[at].call].makes.map(|it| it.object);
        (object(at)? == object(other)?).then_some(())?;
        let [old, new] = [at, other].map(|at| Argument::Variable(sequence.0[at].label));
        Some(with(&|it| {
            it.0.remove(at);
            it.0[at..]
                .iter_mut()
                .flat_map(|step| &mut step.arguments)
                .filter(|it| **it == old)
                .for_each(|it| *it = new.clone());
        }))
    });
    let with_files = steps.clone().filter(|&at| api.calls[sequence.0[at].call].holes.last() == Some(&Hole::Bytes));
    let with_known_files = with_files
        .flat_map(move |at| known_files(api).map(move |file| with(&|it| it.0[at].arguments[1] = file.clone())));
    // A cut may have to be made in other texts too, and in a number that is the length.
    let cuts = spans(sequence).flat_map(move |(index, own, span)| {
        let cut = |everywhere: bool| {
            with(&|it| {
                for (other, argument) in it.0.iter_mut().flat_map(|step| &mut step.arguments).enumerate() {
                    if everywhere && *argument == Argument::Scalar(own.len() as i128) {
                        *argument = Argument::Scalar((own.len() - span.len()) as i128);
                    }
                    let Argument::Sequence(symbols) = argument else { continue };
                    let elsewhere = || {
                        symbols.windows(span.len()).position(|part| *part == own[span.clone()]).filter(|_| everywhere)
                    };
                    if let Some(start) = if other == index { Some(span.start) } else { elsewhere() } {
                        *symbols = [&symbols[..start], &symbols[start + span.len()..]].concat().into();
                    }
                }
            })
        };
        let mut both = vec![cut(true), cut(false)];
        both.dedup();
        both
    });
    without_steps.chain(merged).chain(with_known_files).chain(cuts)
}

/// A test's number has no type of its own, and the driver skips one that does not fit.
fn checks_like_literals(old: &Call, excerpt: &Call) -> bool {
    let is_alike = |pair: (&Hole, &Hole)| match pair {
        (Hole::Scalar(Scalar::Integer(_)), Hole::Scalar(Scalar::Integer(untyped))) => untyped.name.is_empty(),
        (own, theirs) => own == theirs,
    };
    excerpt.checker.is_some()
        && old.holes.len() == excerpt.holes.len()
        && old.holes.iter().zip(&excerpt.holes).all(is_alike)
}

/// With another call in one step. A method gets the step's receiver, and as many of its other arguments as fit.
fn with_call(api: &Api, sequence: &Sequence, at: usize, id: CallId) -> Option<Sequence> {
    let (step, new) = (&sequence.0[at], &api.calls[id]);
    let (old, is_last) = (&api.calls[step.call], at + 1 == sequence.0.len());
    (new.makes.map(|it| it.object) == old.makes.map(|it| it.object) || is_last).then_some(())?;
    let mut changed = sequence.clone();
    changed.0[at].call = id;
    if new.holes.is_empty() {
        changed.0[at].arguments.clear();
    } else if !new.takes_like(old) && !checks_like_literals(old, new) {
        let (Some(Hole::Object(own)), Some(Hole::Object(theirs))) = (old.holes.first(), new.holes.first()) else {
            return None;
        };
        let argument = |(index, hole): (usize, &Hole)| match hole {
            _ if index == 0 || old.holes.get(index) == Some(hole) => Some(step.arguments[index].clone()),
            Hole::Scalar(kind @ (Scalar::Integer(_) | Scalar::Bool)) => Some(Argument::Scalar(kind.fitted(1))),
            _ => None,
        };
        changed.0[at].arguments = new
            .holes
            .iter()
            .enumerate()
            .map(argument)
            .collect::<Option<_>>()
            .filter(|_| own.object == theirs.object)?;
    }
    Some(changed)
}

/// Changes that keep its length: first to a value wherever it stands, then in one place.
fn plainer<'s>(api: &'s Api, sequence: &'s Sequence) -> impl Iterator<Item = Sequence> + 's {
    let holes =
        move || sequence.0.iter().flat_map(|step| &api.calls[step.call].holes).zip(sequence.arguments()).enumerate();
    let mut changes = BTreeSet::new();
    for (index, (hole, argument)) in holes() {
        match (hole, argument) {
            (Hole::Scalar(kind), &Argument::Scalar(old)) => {
                for (rank, new) in plainer_scalars(*kind, old).into_iter().enumerate() {
                    changes.extend([None, Some((index, 0))].map(|only| (only, false, old, rank, new)));
                }
            }
            (_, Argument::Sequence(symbols)) => {
                let plain = if let Hole::List { item: Scalar::Integer(_) | Scalar::Float(_), .. } = hole {
                    vec![1, 2, 3, 0]
                } else {
                    PLAIN.map(|it| it as i64).into()
                };
                for (at, &old) in symbols.iter().enumerate() {
                    for (rank, &new) in
                        plain.iter().enumerate().filter(|(_, new)| symbol_rank(hole, **new) < symbol_rank(hole, old))
                    {
                        changes.insert((None, true, old.into(), rank, new.into()));
                        changes.extend((symbols.len() <= 24 && rank < 6).then_some((
                            Some((index, at)),
                            true,
                            old.into(),
                            rank,
                            new.into(),
                        )));
                    }
                }
            }
            _ => {}
        }
    }
    let values = changes.into_iter().map(move |(only, is_symbol, old, _, new)| {
        let mut changed = sequence.clone();
        for ((index, (hole, _)), argument) in holes().zip(changed.0.iter_mut().flat_map(|step| &mut step.arguments)) {
            let is_meant = |at: usize, value: i128| value == old && only.is_none_or(|only| only == (index, at));
            match (hole, argument) {
                (Hole::Scalar(kind), Argument::Scalar(value)) if !is_symbol && is_meant(0, *value) => {
                    *value = kind.fitted(new)
                }
                (_, Argument::Sequence(symbols)) if is_symbol => {
                    let replaced = symbols
                        .iter()
                        .enumerate()
                        .map(|(at, &it)| if is_meant(at, it.into()) { new as i64 } else { it });
                    *symbols = fit_all(*hole, &Vec::from_iter(replaced));
                }
                _ => {}
            }
        }
        changed
    });
    let calls = (0..sequence.0.len())
        .flat_map(move |at| api.calls.indices().filter_map(move |id| with_call(api, sequence, at, id)));
    calls.chain(values)
}

/// `first_showing` is given candidates, and gives the first that will do, with what all of them cost.
pub fn shrink(
    api: &Api,
    barred: &Barred,
    mut sequence: Sequence,
    mut allowance: u64,
    mut first_showing: impl FnMut(&[Sequence]) -> Result<(Option<usize>, u64)>,
) -> Result<Sequence> {
    let is_program = api.is_program();
    allowance *= if is_program { PROGRAM_FACTOR } else { 1 };
    let (mut is_cutting, mut skipped, mut idle_passes) = (true, 0, 0);
    while idle_passes < 2 && allowance > 0 {
        let (current, mut found) = (sequence.clone(), None);
        let all: Box<dyn Iterator<Item = Sequence>> =
            if is_cutting { Box::new(shorter(api, &current)) } else { Box::new(plainer(api, &current)) };
        let limit = size(api, &current);
        let is_new = |call: &CallId| current.0.iter().all(|step| step.call != *call);
        let gains_barred =
            |it: &Sequence| it.0.iter().any(|step| barred.contains_key(&step.call) && is_new(&step.call));
        // A pass goes on from where its last success was, since what came before it has failed.
        let (mut candidates, started_at) = (
            all.enumerate()
                .skip(skipped)
                .filter(|(_, it)| size(api, it) < limit && it.is_valid(api) && !gains_barred(it)),
            skipped,
        );
        while found.is_none() && allowance > 0 {
            let (numbers, mut batch): (Vec<usize>, Vec<Sequence>) =
                candidates.by_ref().take(if is_program { 1 } else { BATCH }).unzip();
            if batch.is_empty() {
                break;
            }
            let (index, cost) = first_showing(&batch)?;
            (allowance, skipped) = (allowance.saturating_sub(cost), index.map_or(skipped, |index| numbers[index]));
            found = index.map(|index| batch.swap_remove(index));
        }
        match found {
            Some(smaller) => (sequence, idle_passes) = (smaller, 0),
            None if started_at > 0 => skipped = 0,
            None => (is_cutting, skipped, idle_passes) = (!is_cutting, 0, idle_passes + 1),
        }
    }
    Ok(sequence)
}
