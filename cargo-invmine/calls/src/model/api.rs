//! The calls that generated sequences can make.

use super::{CallId, Code, Law, ObjectId, Sequence, Standing};
use index_vec::IndexVec;
use invmine_model::Origin;
use std::{collections::BTreeMap, ops::RangeInclusive};

#[derive(Clone, Default)]
pub struct Api {
    /// The library as other crates name it, the program, or the tests' file.
    pub name: String,
    pub origin: Origin,
    /// What the project's tests do.
    pub starts: Vec<Sequence>,
    pub calls: IndexVec<CallId, Call>,
    pub objects: IndexVec<ObjectId, Object>,
    /// For each of the project's types that a test can spell: the arms of a `match` that writes a value.
    pub literals: BTreeMap<Code, Code>,
    pub uncalled: Vec<(String, Obstacle)>,
    /// The lines, by file, on which public functions check their arguments by panicking.
    pub preconditions: Vec<(String, RangeInclusive<usize>)>,
}

/// A type whose values a sequence keeps in variables.
#[derive(Clone)]
pub struct Object {
    pub spelling: Code,
    /// What a test calls such a variable.
    pub variable: String,
    pub has_drop: bool,
}

#[derive(Clone, Default)]
pub struct Call {
    /// Empty for a free function.
    pub owner: String,
    pub name: String,
    pub role: Role,
    /// An expression, and the statements before it.
    pub code: Code,
    pub setup: Vec<Code>,
    /// In their place, what it adds to a program's command line.
    pub words: Vec<Code>,
    pub holes: Vec<Hole>,
    pub view: View,
    /// Whether that view, or the value that it makes, holds all of its result.
    pub is_seen: bool,
    pub makes: Option<Made>,
    /// The text, bytes or number that it gives, and whether that is inside an `Option` or a `Result`.
    pub yields: Option<(Hole, bool)>,
    pub gives_bool: bool,
    pub gives_option: bool,
    /// What it tells the truth of, if it is no call of one function.
    pub law: Option<(Law, Standing)>,
    /// The paths of the traits that must be in scope.
    pub traits: Vec<String>,
    /// The `cfg` attributes that it is under.
    pub conditions: Vec<String>,
    /// The file that declares it.
    pub file: String,
    /// Its documentation says that it may panic, or convention does.
    pub may_panic: bool,
    /// Its own body panics on purpose somewhere.
    pub checks: bool,
    /// It drains an iterator, which may rightly have no end.
    pub may_not_end: bool,
    pub must_use: bool,
    pub is_async: bool,
    /// If it formats a value: what stands after the colon, such as `?`.
    pub format: Option<String>,
}

impl Call {
    /// Whether the arguments of the other fit it, if its variables may be used so.
    pub fn takes_like(&self, other: &Self) -> bool {
        let is_alike = |pair: (&Hole, &Hole)| match pair {
            (Hole::Object(own), Hole::Object(theirs)) => own.object == theirs.object,
            (own, theirs) => own == theirs,
        };
        self.holes.len() == other.holes.len() && self.holes.iter().zip(&other.holes).all(is_alike)
    }

    pub fn changes_receiver(&self) -> bool {
        matches!(self.holes.first(), Some(Hole::Object(Passed { by: Passing::Exclusive, is_bare: true, .. })))
    }

    pub fn is_debug(&self) -> bool {
        self.format.as_ref().is_some_and(|flags| flags.ends_with('?'))
    }

    pub fn title(&self) -> String {
        if self.owner.is_empty() { self.name.clone() } else { format!("{}::{}", self.owner, self.name) }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It runs the project's code.
    #[default]
    Function,
    /// It only builds an argument.
    Builder,
    /// It only reads a field, or a buffer that calls have filled.
    Reader,
}

/// A value that later calls can use.
#[derive(Clone, Copy)]
pub struct Made {
    pub object: ObjectId,
    /// The variant that holds it, if the call gives an `Option` or a `Result`: `S`, `O` or `E`, as drivers mark them.
    pub variant: Option<&'static str>,
    pub is_reference: bool,
    /// Whether it may borrow from the call's arguments.
    pub borrows: bool,
    /// The call takes such a value first, and gives this in its place, as a builder's methods do.
    pub is_successor: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    Scalar(Scalar),
    Text,
    Bytes,
    List { item: Scalar, is_owned: bool },
    Object(Passed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Char,
    Float(&'static str),
    Integer(Integer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub name: &'static str,
    pub least: i128,
    pub most: i128,
    /// Nothing around it settles its type.
    pub needs_suffix: bool,
    /// It ends a range, which the argument before it starts.
    pub is_end: bool,
    /// It is plainest as zero, as the nanoseconds of a duration are.
    pub is_minor: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passed {
    pub object: ObjectId,
    pub by: Passing,
    /// It is written with no `&`, as a receiver or an operand is.
    pub is_bare: bool,
    /// Another argument may hold on to it.
    pub is_kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    Shared,
    Exclusive,
}

/// What a caller can see of a result.
#[derive(Clone, Default, PartialEq)]
pub enum View {
    #[default]
    Nothing,
    /// A test can compare it with an expression.
    Literal,
    /// Its `Debug`, which is for values that a test compares whole already.
    Debug,
    /// With the digits that are worth pinning.
    Float(i32),
    /// This code makes something of it that can be seen.
    Through(Code, Box<View>),
    Option(Box<View>),
    /// `has_debug` tells which of `unwrap_err` and `unwrap` compile.
    Result {
        views: Box<[View; 2]>,
        has_debug: [bool; 2],
    },
}

impl View {
    /// Whether it shows more than the variant of an `Option` or a `Result`.
    pub fn shows_a_value(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::Option(inner) => inner.shows_a_value(),
            Self::Result { views, .. } => views[0].shows_a_value(),
            _ => true,
        }
    }
}

/// Why a public function is not called.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Unsafe,
    /// No value of this type can be made.
    Needs(String),
    /// With the compiler's message.
    DoesNotCompile(String),
    /// It writes files, uses the network, starts a program or sends a signal.
    Refused,
    Stalls,
    NeedsRuntime,
    /// It gives another result in each process, or reads files, variables or the date.
    Varies,
}
