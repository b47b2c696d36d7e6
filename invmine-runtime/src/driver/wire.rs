//! What the subcommand and a driver say to each other.
//!
//! A request is a [`Manner`], the wanted sites and blocks, and sequences. A sequence is its switch, its budget and its patience, and
//! then by turns the variables to drop and a call. Each sequence gets one [`Answer`].

use std::io::{self, Read, Write};

pub use super::machine::VARIABLES;

pub fn write_frame(output: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    output.write_all(&(bytes.len() as u32).to_le_bytes())?;
    output.write_all(bytes)
}

pub fn read_frame(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    // A mutant may have corrupted the length, so room is made only for what comes.
    let (length, mut bytes) = (u32::from_le_bytes(length) as usize, Vec::new());
    bytes.reserve(length.min(1 << 20));
    let count = input.take(length as u64).read_to_end(&mut bytes)?;
    if count == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// FNV-1a. It is never [`Answer::SKIPPED`].
pub fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)) | 1
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn wide(&mut self, number: i128) {
        let folded = (number << 1 ^ number >> 127) as u128;
        self.number(folded as u64);
        self.number((folded >> 64) as u64);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    pub fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }
}

/// Past its end, it reads zeros.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some((&byte, rest)) = self.0.split_first() {
            (self.0, number, shift) = (rest, number | u64::from(byte & 0x7f).wrapping_shl(shift), shift + 7);
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    pub fn wide(&mut self) -> i128 {
        let folded = u128::from(self.number()) | u128::from(self.number()) << 64;
        (folded >> 1) as i128 ^ -((folded & 1) as i128)
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.number() as usize;
        let bytes;
        (bytes, self.0) = self.0.split_at(length.min(self.0.len()));
        bytes
    }

    pub fn text(&mut self) -> &'a str {
        std::str::from_utf8(self.bytes()).unwrap_or_default()
    }

    pub fn list<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        let count = (self.number() as usize).min(self.0.len());
        (0..count).map(|_| read(self)).collect()
    }
}

/// How the sequences of one request are run.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    /// Tell the features, the sites and the blocks.
    pub is_watched: bool,
    /// Tell the texts, and if watched the operands.
    pub is_detailed: bool,
    /// Send each answer at once, so that a crash shows which sequence caused it.
    pub is_careful: bool,
    /// Tell what the probes record.
    pub is_traced: bool,
}

impl Manner {
    pub fn write(self, output: &mut Writer) {
        output.0.extend([self.is_watched, self.is_detailed, self.is_careful, self.is_traced].map(u8::from));
    }

    pub fn read(input: &mut Reader) -> Self {
        let [is_watched, is_detailed, is_careful, is_traced] = std::array::from_fn(|_| input.number() != 0);
        Self { is_watched, is_detailed, is_careful, is_traced }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    #[default]
    Finished,
    Panicked,
    /// An async call waited in vain.
    Waited,
    OutOfSteps,
    // The driver lives through none of the rest, so the caller tells them from its end.
    Stalled,
    OutOfMemory,
    /// It tried what the sandbox forbids.
    Refused,
    Crashed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Panic {
    pub message: String,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub ending: Ending,
    pub panic: Option<Panic>,
    pub steps: u64,
    pub allocations: u64,
    pub held_bytes: u64,
    /// How often the driver's clock ticked while it ran.
    pub ticks: u64,
    /// A hash of what each call that returned gave.
    pub seen: Vec<u64>,
    /// What those hashes are of. A call that did not return adds as much as was seen of it.
    pub texts: Vec<String>,
    /// The first call that read a variable, a file or the date.
    pub looked_outside: Option<usize>,
    /// The number of a word of features, and those of its bits that no earlier sequence of the request had.
    pub features: Vec<(u32, u64)>,
    /// Each wanted site that ran, and the operators that would have given another value there.
    pub sites: Vec<(u32, u64)>,
    /// The wanted ones that ran.
    pub blocks: Vec<u32>,
    /// Operands that were compared.
    pub compared: Vec<[i128; 2]>,
    /// Texts that were compared, two by two.
    pub words: Vec<String>,
    /// The start of what it printed, where that is seen.
    pub printed: String,
    /// The next part of its process's trace.
    pub trace: Vec<u8>,
}

impl Answer {
    /// Seen of a call that lacked an argument.
    pub const SKIPPED: u64 = 0;

    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut output, outside) =
            (Writer(Vec::with_capacity(128)), self.looked_outside.map_or(0, |at| at as u64 + 1));
        for number in [self.ending as u64, self.steps, self.allocations, self.held_bytes, self.ticks, outside] {
            output.number(number);
        }
        output.list(self.panic.as_slice(), |output, Panic { message, file, line }| {
            output.bytes(message.as_bytes());
            output.bytes(file.as_bytes());
            output.number((*line).into());
        });
        output.list(&self.seen, |output, &hash| output.number(hash));
        for texts in [&self.texts, &self.words] {
            output.list(texts, |output, text| output.bytes(text.as_bytes()));
        }
        for pairs in [&self.features, &self.sites] {
            output.list(pairs, |output, &(id, bits)| [id.into(), bits].into_iter().for_each(|it| output.number(it)));
        }
        output.list(&self.blocks, |output, &block| output.number(block.into()));
        output.list(&self.compared, |output, pair| pair.iter().for_each(|&operand| output.wide(operand)));
        output.bytes(self.printed.as_bytes());
        output.bytes(&self.trace);
        output.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut input = Reader(bytes);
        let [ending, steps, allocations, held_bytes, ticks, outside] = std::array::from_fn(|_| input.number());
        let panic =
            input.list(|it| Panic { message: it.text().into(), file: it.text().into(), line: it.number() as u32 });
        let seen = input.list(Reader::number);
        let [texts, words] = std::array::from_fn(|_| input.list(|it| it.text().to_owned()));
        let [features, sites] = std::array::from_fn(|_| input.list(|it| (it.number() as u32, it.number())));
        let (blocks, compared) = (input.list(|it| it.number() as u32), input.list(|it| [it.wide(), it.wide()]));
        let told = [Ending::Finished, Ending::Panicked, Ending::Waited, Ending::OutOfSteps];
        let ending = told.into_iter().find(|it| *it as u64 == ending).unwrap_or(Ending::Crashed);
        let (panic, looked_outside) = (panic.into_iter().next(), (outside as usize).checked_sub(1));
        Self {
            ending,
            panic,
            steps,
            allocations,
            held_bytes,
            ticks,
            seen,
            texts,
            looked_outside,
            features,
            sites,
            blocks,
            compared,
            words,
            printed: input.text().into(),
            trace: input.bytes().into(),
        }
    }
}

#[test]
fn an_answer_survives_the_wire() {
    let answer = Answer {
        ending: Ending::Panicked,
        panic: Some(Panic { message: "größe".into(), file: "src/lib.rs".into(), line: 300 }),
        steps: u64::MAX,
        seen: vec![Answer::SKIPPED, hash(b"1")],
        looked_outside: Some(0),
        sites: vec![(7, u64::MAX)],
        compared: vec![[i128::MIN, i128::MAX], [-1, 128]],
        words: vec![String::new()],
        printed: "1\n".into(),
        ..Answer::default()
    };
    assert_eq!(Answer::from_bytes(&answer.to_bytes()), answer);
}
