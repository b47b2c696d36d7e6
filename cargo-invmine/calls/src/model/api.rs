//! The calls that generated sequences can make.

use super::{CallId, Code, Law, ObjectId, Sequence, Standing};
use index_vec::IndexVec;
use invmine_model::{Origin, TestModulePath};
use std::{collections::BTreeMap, ops::RangeInclusive};

#[derive(Clone, Default)]
pub struct Api {
    /// The library as other crates name it, the program, or the tests' file.
    pub name: String,
    /// What a driver writes for `crate` in a path. Empty if there is no crate to call.
    pub root: String,
    pub origin: Origin,
    pub runtime: Runtime,
    /// What the project's tests do.
    pub starts: Vec<Sequence>,
    pub templates: Vec<super::Template>,
    pub calls: IndexVec<CallId, Call>,
    pub objects: IndexVec<ObjectId, Object>,
    /// For each of the project's types that a test can spell: the arms of a `match` that writes a value.
    pub literals: BTreeMap<Code, Code>,
    /// The calls that a driver turned out not to make.
    pub barred: BTreeMap<CallId, Obstacle>,
    pub uncalled: Vec<(String, Obstacle)>,
    /// The lines, by file, on which public functions check their arguments by panicking.
    pub preconditions: Vec<(String, RangeInclusive<usize>)>,
    /// Those on which any code panics on purpose.
    pub checks: Vec<(String, RangeInclusive<usize>)>,
}

impl Api {
    pub fn has_functions(&self) -> bool {
        self.calls.iter().any(|call| call.role == Role::Function)
    }

    pub fn is_program(&self) -> bool {
        matches!(self.origin, Origin::Program { .. })
    }

    pub fn module(&self) -> Option<&TestModulePath> {
        if let Origin::Tests(module) = &self.origin { Some(module) } else { None }
    }
}

/// How the project's tests run async code.
#[derive(Clone, Default, PartialEq)]
pub struct Runtime {
    /// Such as `#[tokio::test]`, if they use one.
    pub attribute: Option<String>,
    /// A function that runs a future.
    pub executor: Code,
}

/// A type whose values a sequence keeps in variables.
#[derive(Clone)]
pub struct Object {
    pub spelling: Code,
    /// What a test calls such a variable.
    pub variable: String,
    /// The names of those that it implements.
    pub traits: std::collections::BTreeSet<String>,
    /// It is the project's.
    pub is_own: bool,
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
    /// Where it is declared.
    pub file: String,
    pub line: usize,
    /// Its documentation says that it may panic, or convention does.
    pub may_panic: bool,
    /// Its own body panics on purpose somewhere.
    pub checks: bool,
    /// It drains an iterator, which may rightly have no end.
    pub may_not_end: bool,
    pub must_use: bool,
    /// It needs a runtime.
    pub is_async: bool,
    /// It is a part of one of the project's tests, whose statements bind the variables that are `held` to the end.
    pub is_excerpt: bool,
    pub held: Vec<String>,
    pub checker: Option<Checker>,
    /// It takes a part out of its argument, for later calls. If that is in an enum, this is the variant's pattern.
    pub takes_part: bool,
    pub pattern: Option<Code>,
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

    pub fn receiver(&self) -> Option<Passed> {
        if let Some(&Hole::Object(passed @ Passed { is_bare: true, .. })) = self.holes.first() {
            Some(passed)
        } else {
            None
        }
    }

    pub fn changes_receiver(&self) -> bool {
        self.receiver().is_some_and(|passed| passed.by == Passing::Exclusive)
    }

    /// Whether it takes nothing but a shared reference to such an object, and makes no other.
    pub fn only_looks_at(&self, object: ObjectId) -> bool {
        let is_shared = |passed: &Passed| passed.object == object && passed.by == Passing::Shared;
        matches!(&self.holes[..], [Hole::Object(passed)] if is_shared(passed)) && self.makes.is_none()
    }

    pub fn gives_result(&self) -> bool {
        matches!(self.view, View::Result { .. })
            || (self.yields.is_some_and(|(_, is_inside)| is_inside) && !self.gives_option)
    }

    pub fn is_debug(&self) -> bool {
        self.format.as_ref().is_some_and(|flags| flags.ends_with('?'))
    }

    pub fn title(&self) -> String {
        if self.owner.is_empty() { self.name.clone() } else { format!("{}::{}", self.owner, self.name) }
    }
}

/// A call of the tests' own helper, which does what an excerpt does and asserts on the result.
#[derive(Clone)]
pub struct Checker {
    /// What is expected stands at the binding.
    pub code: Code,
    /// That is only the text inside the result.
    pub expects_text: bool,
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
    /// If it is a reference.
    pub lent: Option<Passing>,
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
    /// Which variant of an enum it is. These arms of a `match` give the pattern of each.
    Variant(Code),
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
    /// Only whether it is `Some`, or `Ok`.
    pub fn bare(&self) -> Self {
        match self {
            Self::Option(_) => Self::Option(Box::default()),
            Self::Result { has_debug, .. } => Self::Result { views: Box::default(), has_debug: *has_debug },
            _ => Self::Nothing,
        }
    }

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
    /// It is deprecated, or hidden from the docs.
    Hidden,
    /// It is of `serde`, and the package has no format to try it with.
    NeedsFormat,
    /// No value of this type can be made.
    Needs(String),
    /// A value of this type comes only from calls that are barred, such as `maker`.
    NeedsBarred {
        ty: String,
        maker: String,
    },
    /// With the compiler's message.
    DoesNotCompile(String),
    /// No call gave a value of this type, though some should.
    NeverGiven(String),
    AlwaysPanics,
    ChangesStatic,
    /// It reaches outside its temporary folder and its own servers.
    Refused,
    Stalls,
    NeedsRuntime,
    /// It gives another result in each process, or after other calls.
    Varies,
    /// It reads files, variables, standard input or the date.
    LooksOutside,
}
