//! Takes out of a run's trace and output all that could spell a secret, however the code has encoded it.
//!
//! What stays are lengths, variants, truth values, and small whole numbers that stand alone and are no bytes.

use invmine_model::LEAST_SECRET_NUMBER;
use invmine_runtime::trace::format::{IntKind, MAGIC, record, tag};
use regex::Regex;
use std::sync::LazyLock;

/// A record's kind, and its length in two bytes.
const HEAD_BYTES: usize = 3;

/// The same trace with less in its values. It ends before the first record that is cut short or damaged.
pub fn redact_trace(trace: &[u8]) -> Vec<u8> {
    let (header, mut rest) = trace.split_at(trace.len().min(MAGIC.len() + 1));
    let mut redacted = header.to_vec();
    while let Some((&[kind, low, high], after)) = rest.split_first_chunk::<HEAD_BYTES>()
        && let Some((body, after)) = after.split_at_checked(u16::from_le_bytes([low, high]).into())
        && let Some(body) = redact_record(kind, body)
    {
        redacted.push(kind);
        redacted.extend((body.len() as u16).to_le_bytes());
        redacted.extend(body);
        rest = after;
    }
    redacted
}

fn redact_record(kind: u8, body: &[u8]) -> Option<Vec<u8>> {
    let numbers_before_values = match kind {
        record::ENTRY => 4,
        record::RETURN => 1,
        record::TEST | record::THREAD | record::FUNCTION | record::PANIC | record::LEAVE | record::COUNT => {
            return Some(body.into());
        }
        _ => return None,
    };
    let mut input = Input(body);
    let mut output = Vec::with_capacity(body.len());
    for _ in 0..numbers_before_values {
        output.extend(input.number()?);
    }
    let mut open_collections = 0usize;
    while let Some(&[tag]) = input.take(1) {
        output.push(tag);
        let is_shown = match tag {
            tag::OPAQUE | tag::FALSE | tag::TRUE => true,
            tag::CHAR | tag::F32 | tag::F64 => input.number().map(|_| false)?,
            tag::TEXT => {
                output.extend(input.number()?);
                output.push(0);
                input.string().map(|_| true)?
            }
            tag::TUPLE | tag::DATA => input.number().map(|number| output.extend(number)).map(|()| true)?,
            tag::NEW_DATA => input.string().map(|shape| output.extend(shape)).map(|()| true)?,
            tag::END => open_collections.checked_sub(1).map(|left| open_collections = left).map(|()| true)?,
            tag::COLLECTION..tag::INT => {
                open_collections += 1;
                output.extend(input.number()?);
                true
            }
            tag::INT.. => {
                let number = input.number()?;
                let is_shown =
                    open_collections == 0 && is_small(*IntKind::ALL.get(usize::from(tag - tag::INT))?, number);
                if is_shown {
                    output.extend(number);
                }
                is_shown
            }
            _ => return None,
        };
        if !is_shown {
            output.pop();
            output.push(tag::OPAQUE);
        }
    }
    Some(output)
}

fn is_small(kind: IntKind, number: &[u8]) -> bool {
    // A signed number is stored as twice its size, or one less.
    let size = value_of(number).map(|value| if kind.is_signed() { value.div_ceil(2) } else { value });
    kind.bits() > 8 && size.is_some_and(|size| size < usize::from(LEAST_SECRET_NUMBER))
}

/// From unsigned LEB128. `None` if it is too large to matter.
fn value_of(number: &[u8]) -> Option<usize> {
    number.iter().rev().try_fold(0usize, |value, byte| value.checked_mul(0x80)?.checked_add(usize::from(byte & 0x7f)))
}

/// Each part comes with the bytes that encode it.
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn number(&mut self) -> Option<&'a [u8]> {
        self.take(self.0.iter().position(|&byte| byte < 0x80)? + 1)
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = Input(self.0).number()?;
        self.take(length.len().checked_add(value_of(length)?)?)
    }
}

/// Of what tests printed, only which failed and where.
pub fn redact_output(output: &str) -> String {
    static KEPT: LazyLock<Regex> = LazyLock::new(|| {
        let lines = [
            r"thread '\S+' (\(\d+\) )?(panicked at .+\.rs:\d+:\d+:$|has overflowed its stack)",
            r"test \S+( - .*\(line \d+\))? \.\.\. FAILED$",
            r"---- \S+( - .*\(line \d+\))? stdout ----$",
            r"test result: FAILED\. [\d\w ;.]+$",
            r"assertion `left [=!]= right` failed",
            r"stack backtrace:$",
            r" +at \S+\.rs:\d+(:\d+)?$",
        ];
        Regex::new(&format!("^({})", lines.join("|"))).expect("a valid pattern")
    });
    // A backtrace is told by its places in the project.
    static DROPPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^$|^ +\d+: |^ +at /rustc/").expect("a valid pattern"));
    let mut redacted = String::new();
    let mut is_in_gap = false;
    for line in output.lines().filter(|line| !DROPPED.is_match(line)) {
        let kept = KEPT.find(line).map(|kept| kept.as_str());
        if kept.is_some() || !is_in_gap {
            redacted += kept.unwrap_or("(hidden, since it may hold a secret; `cargo test` shows it)");
            redacted.push('\n');
        }
        is_in_gap = kept.is_none();
    }
    redacted
}

#[test]
fn of_a_failure_only_the_test_and_the_place_are_kept() {
    let output = "token: hunter2\ntest a::b ... FAILED\n\nthread 'a::b' (7) panicked at src/lib.rs:9:5:\n\
        assertion `left == right` failed: hunter2\n  left: \"hunter2\"\n right: \"\"\n";

    let redacted = redact_output(output);

    assert!(!redacted.contains("hunter2"), "{redacted}");
    assert!(redacted.contains("test a::b ... FAILED\nthread 'a::b' (7) panicked at src/lib.rs:9:5:\nassertion `left"));
}

#[test]
fn of_a_backtrace_only_the_places_in_the_project_are_kept() {
    let output = "stack backtrace:\n   0: core::panic\n      at /rustc/0a/library/core/src/panicking.rs:80:14\n   \
        1: a::b\n      at ./src/lib.rs:9:5\n";

    assert_eq!(redact_output(output), "stack backtrace:\n      at ./src/lib.rs:9:5\n");
}

#[cfg(test)]
mod trace_tests {
    use super::*;
    use invmine_runtime::trace::{Exit, Reader, Value, format::Collection};

    fn number(mut value: u128, bytes: &mut Vec<u8>) {
        while value >= 0x80 {
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        bytes.push(value as u8);
    }

    fn string(text: &str, bytes: &mut Vec<u8>) {
        number(text.len() as u128, bytes);
        bytes.extend(text.as_bytes());
    }

    fn write_any_value(rng: &mut fastrand::Rng, depth: u8, bytes: &mut Vec<u8>) {
        let kind = rng.u8(..if depth < 3 { 9 } else { 6 });
        let tags = [tag::TRUE, tag::CHAR, tag::F64, tag::TEXT, tag::INT + rng.u8(..12), tag::INT + 8];
        bytes.push([&tags[..], &[tag::TUPLE, tag::NEW_DATA, tag::COLLECTION]].concat()[usize::from(kind)]);
        match kind {
            0 => {}
            1 | 2 | 4 | 5 => number(rng.u128(..4000), bytes),
            3 => {
                number(200, bytes);
                string(&"k".repeat(rng.usize(..=200)), bytes);
            }
            6 | 8 => bytes.push(2),
            _ => string("Pair  a,b", bytes),
        }
        for _ in 0..if kind >= 6 { 2 } else { 0 } {
            write_any_value(rng, depth + 1, bytes);
        }
        bytes.extend((kind == 8).then_some(tag::END));
    }

    /// The rule as the manual has it.
    fn redacted(value: &Value, is_in_collection: bool) -> Value {
        let all = |values: &[Value], inside| values.iter().map(|value| redacted(value, inside)).collect();
        match value {
            Value::Int(kind, number) if kind.bits() > 8 && number.abs() < 1000 && !is_in_collection => value.clone(),
            Value::Bool(_) => value.clone(),
            Value::Text { len, .. } => Value::Text { len: *len, start: "".into() },
            Value::Tuple(fields) => Value::Tuple(all(fields, is_in_collection)),
            Value::Data(shape, fields) => Value::Data(shape.clone(), all(fields, is_in_collection)),
            Value::Collection { len, items, .. } => {
                Value::Collection { kind: Collection::List, len: *len, items: all(items, true) }
            }
            _ => Value::Opaque,
        }
    }

    fn values(trace: &[u8]) -> Vec<Value> {
        let calls = Reader::new(trace).unwrap().map(Result::unwrap);
        let with_result = |call: invmine_runtime::trace::Invocation| match call.exit {
            Exit::Returned(result) => [call.inputs, result].concat(),
            _ => call.inputs.into(),
        };
        calls.flat_map(with_result).collect()
    }

    #[test]
    fn a_redacted_trace_reads_as_its_values_redacted_wherever_it_is_cut() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..300 {
            let (mut function, mut entry, mut exit) = (Vec::new(), vec![1, 1, 1, 0], vec![1]);
            string("f\t\tp\tx\tresult", &mut function);
            string("lib.rs", &mut function);
            function.push(1);
            write_any_value(&mut rng, 0, &mut entry);
            write_any_value(&mut rng, 0, &mut exit);
            let mut trace = [MAGIC, &[1]].concat();
            let records = [
                (record::THREAD, vec![0, 0]),
                (record::FUNCTION, function),
                (record::ENTRY, entry),
                (record::RETURN, exit),
            ];
            for (kind, body) in records {
                trace.extend([&[kind], &(body.len() as u16).to_le_bytes()[..], &body].concat());
            }
            assert_eq!(values(&trace).len(), 2);

            for cut in [&trace[..], &trace[..rng.usize(..trace.len())]] {
                let expected = Vec::from_iter(values(cut).iter().map(|value| redacted(value, false)));
                assert_eq!(values(&redact_trace(cut)), expected);
            }
        }
    }
}
