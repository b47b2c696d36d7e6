//! Reads a trace as a stream of finished calls.

use super::format::{Collection, IntKind, MAGIC, MAX_DEPTH, VERSION, record, tag};
use super::value::{Shape, Value};
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

/// A traced function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature {
    /// The source file that holds it.
    pub file: String,
    /// The line of its name, from 1.
    pub line: u32,
    /// Such as `Queue::push`.
    pub name: String,
    /// The type that it is a method of, with its path if it has a namesake; empty for a free function.
    pub owner: String,
    /// Whether it is `pub` in some way, or a trait's method.
    pub public: bool,
    /// The values captured at entry.
    pub inputs: Vec<Parameter>,
    /// The values captured at exit: `result`, then what the function may have changed.
    pub outputs: Vec<Parameter>,
}

/// An argument, or the result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Parameter {
    /// As the source has it, or `result`.
    pub name: String,
    /// Whether it is passed as `&` or `&mut`.
    pub by_reference: bool,
    /// Whether the reference is `&mut`.
    pub mutable: bool,
}

impl From<&str> for Parameter {
    /// From `x`, `&x` or `&mut x`.
    fn from(label: &str) -> Self {
        let name = label.trim_start_matches("&mut ").trim_start_matches('&').to_owned();
        Self { name, by_reference: label.starts_with('&'), mutable: label.starts_with("&mut ") }
    }
}

impl std::fmt::Display for Parameter {
    /// As `x`, `&x` or `&mut x`.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let borrow = if self.by_reference { "&" } else { "" };
        write!(f, "{}{}", if self.mutable { "&mut " } else { borrow }, self.name)
    }
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// With a value for each of the signature's outputs.
    Returned(Box<[Value]>),
    /// It unwound.
    Panicked,
    /// The probe cannot see the result, the future was dropped, or the trace ends first.
    Unseen,
}

/// One recorded call, entry and exit together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// What was called.
    pub function: Arc<Signature>,
    /// Empty if the trace does not name its tests.
    pub test: Arc<str>,
    /// How many recorded calls were open on the thread when this one began.
    pub depth: u32,
    /// A value for each of the function's inputs.
    pub inputs: Box<[Value]>,
    /// How it ended.
    pub exit: Exit,
    /// Where it lies in the run.
    pub place: Place,
}

/// Where a method was called. It helps to tell objects apart, and is no part of what the call did:
/// all places are equal.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Place {
    /// Stands for the address of a borrowed `self`; 0 for any other call.
    pub address: u32,
    /// Its number in the process.
    pub thread: u32,
    /// Whether another function of the same type was running on the thread.
    pub is_inside_own_type: bool,
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Place {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

struct Thread {
    test: Arc<str>,
    depth: u32,
    /// For each type, how many of its functions are running.
    owners: Vec<(Arc<Signature>, u32)>,
}

/// Yields calls in the order in which they ended. A trace that was cut is read up to the cut.
pub struct Reader<R> {
    input: R,
    offset: usize,
    record: Vec<u8>,
    ended: bool,
    test: Option<Arc<str>>,
    threads: Vec<Thread>,
    functions: Vec<(Arc<Signature>, u64)>,
    shapes: Vec<Arc<Shape>>,
    open: BTreeMap<u32, (usize, Invocation)>,
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

/// `false` if the input ends first.
fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
    match input.read_exact(buffer) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        result => result.map(|()| true),
    }
}

impl<R: Read> Reader<R> {
    /// Checks the header. `input` should be buffered.
    pub fn new(mut input: R) -> io::Result<Self> {
        let mut header = Vec::new();
        (&mut input).take(MAGIC.len() as u64 + 1).read_to_end(&mut header)?;
        if header.iter().zip(MAGIC).any(|(found, expected)| found != expected) {
            return Err(invalid("it is not an invmine trace".into()));
        }
        if let Some(version) = header.get(MAGIC.len()).filter(|&&version| version != VERSION) {
            return Err(invalid(format!("it has format version {version}, and this release reads version {VERSION}")));
        }
        Ok(Self {
            input,
            offset: header.len(),
            record: Vec::new(),
            ended: false,
            test: None,
            threads: Vec::new(),
            functions: Vec::new(),
            shapes: Vec::new(),
            open: BTreeMap::new(),
        })
    }

    /// Each function's calls so far. At the end of a whole trace, thinned calls are included.
    pub fn call_counts(&self) -> &[(Arc<Signature>, u64)] {
        &self.functions
    }

    fn next_call(&mut self) -> io::Result<Option<Invocation>> {
        while !self.ended {
            let mut head = [0; 3];
            let whole = fill(&mut self.input, &mut head)?;
            let mut record = std::mem::take(&mut self.record);
            record.resize(u16::from_le_bytes([head[1], head[2]]).into(), 0);
            // Some file systems leave zeros where a crash interrupted a write.
            self.ended = !whole || head[0] == 0 || !fill(&mut self.input, &mut record)?;
            if self.ended {
                break;
            }
            let Some(finished) = self.apply(head[0], &mut Bytes(&record)) else {
                self.ended = true;
                return Err(invalid(format!("the record at byte {} is damaged", self.offset)));
            };
            self.offset += head.len() + record.len();
            self.record = record;
            if finished.is_some() {
                return Ok(finished);
            }
        }
        Ok(self.open.pop_last().map(|(_, (_, call))| call))
    }

    /// `None` if the record is damaged.
    fn apply(&mut self, kind: u8, bytes: &mut Bytes) -> Option<Option<Invocation>> {
        match kind {
            record::TEST => self.test = Some(bytes.string()?.into()),
            record::THREAD => {
                let test = self.test_of_thread(&bytes.string()?, &bytes.string()?);
                self.threads.push(Thread { test, depth: 0, owners: Vec::new() });
            }
            record::FUNCTION => self.functions.push((Arc::new(bytes.signature()?), 0)),
            record::COUNT => {
                let (_, calls) = self.functions.get_mut(bytes.index()?)?;
                *calls = bytes.number()?;
            }
            record::ENTRY => {
                let (id, thread_index) = (bytes.number()?, bytes.index()?);
                let (function, calls) = self.functions.get_mut(bytes.index()?)?;
                let address = bytes.number()?;
                let inputs = bytes.values(function.inputs.len(), &mut self.shapes, 0)?;
                let Thread { test, depth, owners } = self.threads.get_mut(thread_index)?;
                let running =
                    owners.iter_mut().find(|(other, _)| other.owner == function.owner).map(|(_, count)| *count += 1);
                owners.extend(running.is_none().then(|| (function.clone(), 1)));
                let place = Place { address, thread: thread_index as u32, is_inside_own_type: running.is_some() };
                let (function, test) = (function.clone(), test.clone());
                let call = Invocation { function, test, depth: *depth, inputs, exit: Exit::Unseen, place };
                *calls = calls.saturating_add(1);
                *depth += 1;
                self.open.insert(id, (thread_index, call));
            }
            record::RETURN | record::PANIC | record::LEAVE => {
                let (thread_index, mut call) = self.open.remove(&bytes.number()?)?;
                let thread = &mut self.threads[thread_index];
                thread.depth -= 1;
                thread.owners.retain_mut(|(other, count)| {
                    *count -= u32::from(other.owner == call.function.owner);
                    *count > 0
                });
                call.exit = match kind {
                    record::RETURN => Exit::Returned(bytes.values(call.function.outputs.len(), &mut self.shapes, 0)?),
                    record::PANIC => Exit::Panicked,
                    _ => Exit::Unseen,
                };
                return Some(Some(call));
            }
            _ => return None,
        }
        Some(None)
    }

    /// libtest names a thread after its test, and a thread spawned there inherits part of the name.
    fn test_of_thread(&self, name: &str, inherited: &str) -> Arc<str> {
        let creator = || self.threads.iter().rev().map(|thread| &thread.test).find(|test| test.starts_with(inherited));
        match &self.test {
            Some(test) => test.clone(),
            None if name.is_empty() => creator().cloned().unwrap_or_else(|| inherited.into()),
            None => name.into(),
        }
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = io::Result<Invocation>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_call().transpose()
    }
}

struct Bytes<'a>(&'a [u8]);

fn names<T: for<'a> From<&'a str>>(list: &str) -> Vec<T> {
    list.split_terminator(',').map(T::from).collect()
}

impl Bytes<'_> {
    fn take(&mut self, len: usize) -> Option<&[u8]> {
        let (taken, rest) = self.0.split_at_checked(len)?;
        self.0 = rest;
        Some(taken)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0])
    }

    fn number<T: TryFrom<u128>>(&mut self) -> Option<T> {
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value.try_into().ok();
            }
        }
        None
    }

    /// Ids count from 1.
    fn index(&mut self) -> Option<usize> {
        self.number::<usize>()?.checked_sub(1)
    }

    /// The writer may have cut the string inside a character.
    fn string(&mut self) -> Option<String> {
        let len: usize = self.number()?;
        Some(self.take(len)?.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned())
    }

    fn signature(&mut self) -> Option<Signature> {
        let description = self.string()?;
        let [name, owner, flags, inputs, outputs] = description.split('\t').collect::<Vec<_>>().try_into().ok()?;
        Some(Signature {
            file: self.string()?.replace('\\', "/"),
            line: self.number()?,
            name: name.into(),
            owner: owner.into(),
            public: flags.contains('p'),
            inputs: names(inputs),
            outputs: names(outputs),
        })
    }

    fn values(&mut self, count: usize, shapes: &mut Vec<Arc<Shape>>, depth: u8) -> Option<Box<[Value]>> {
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            values.push(self.value(shapes, depth)?);
        }
        Some(values.into())
    }

    fn value(&mut self, shapes: &mut Vec<Arc<Shape>>, depth: u8) -> Option<Value> {
        let inner = (depth <= MAX_DEPTH).then_some(depth + 1)?;
        Some(match self.byte()? {
            tag::OPAQUE => Value::Opaque,
            found @ (tag::FALSE | tag::TRUE) => Value::Bool(found == tag::TRUE),
            tag::CHAR => Value::Char(char::from_u32(self.number()?)?),
            tag::F32 => Value::F32(self.number::<u32>()?.swap_bytes()),
            tag::F64 => Value::F64(self.number::<u64>()?.swap_bytes()),
            tag::TEXT => Value::Text { len: self.number()?, start: self.string()?.into() },
            tag::TUPLE => {
                let len = self.byte()?.into();
                Value::Tuple(self.values(len, shapes, inner)?)
            }
            found @ (tag::DATA | tag::NEW_DATA) => {
                if found == tag::NEW_DATA {
                    let text = self.string()?;
                    let [type_name, variant, fields] = text.split(' ').collect::<Vec<_>>().try_into().ok()?;
                    let shape = Shape { type_name: type_name.into(), variant: variant.into(), fields: names(fields) };
                    shapes.push(Arc::new(shape));
                }
                let shape = if found == tag::DATA { shapes.get(self.index()?) } else { shapes.last() }?.clone();
                let fields = self.values(shape.fields.len(), shapes, inner)?;
                Value::Data(shape, fields)
            }
            found @ tag::INT.. => {
                let (kind, bits) =
                    (IntKind::ALL.into_iter().find(|&kind| tag::INT + kind as u8 == found)?, self.number::<u128>()?);
                let unzigzagged = (bits >> 1) as i128 ^ -((bits & 1) as i128);
                Value::Int(kind, if kind.is_signed() { unzigzagged } else { bits as i128 })
            }
            found => {
                let kind = Collection::ALL.into_iter().find(|&kind| tag::COLLECTION + kind as u8 == found)?;
                let (len, mut items) = (self.number()?, Vec::new());
                while *self.0.first()? != tag::END {
                    items.push(self.value(shapes, inner)?);
                }
                self.byte();
                if kind == Collection::Unordered {
                    items.sort();
                }
                Value::Collection { kind, len, items: items.into() }
            }
        })
    }
}
