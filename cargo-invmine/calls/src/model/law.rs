//! Laws: what holds across calls.

use super::Example;

/// Each names the functions that it is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Law {
    /// The second gives back what the first was given.
    Undoes([String; 2]),
    Idempotent(String),
    Symmetric(String),
    /// Its result on two equal arguments is always the same.
    Reflexive(String),
    CloneEquals(String),
    /// With the method that looks at both.
    CloneLooksAlike([String; 2]),
    /// The two tell the same, as `eq` and `cmp` do.
    Agree([String; 2]),
    Antisymmetric(String),
    Transitive(String),
    /// The second makes the new value from the old, and from the difference that the first gives.
    Applies([String; 2]),
    /// With the path of the collection whose method has that name.
    LikeStd(String, &'static str),
    /// Input in two chunks has the effect of the whole, as the second shows it.
    InChunks([String; 2]),
    /// Equal values give the same for the second.
    TellsApart([String; 2]),
    /// Its result lies in the range that it was given.
    InRange(String),
    IsNumber(String),
    /// After the first, nothing shows that the second was called.
    Resets([String; 2]),
    /// It takes `&self`, and a call of it changes no later result.
    Repeatable(String),
    /// After a method, a question has this answer.
    Leaves([String; 2], bool),
    /// A method gives `Some` just if a question had this answer.
    SomeIf([String; 2], bool),
    /// A question always has this answer. It is never shown: its failures tell how much the last two mean.
    Always(String, bool),
}

impl Law {
    pub fn functions(&self) -> &[String] {
        match self {
            Self::Undoes(both)
            | Self::CloneLooksAlike(both)
            | Self::Agree(both)
            | Self::Applies(both)
            | Self::InChunks(both)
            | Self::TellsApart(both)
            | Self::Resets(both)
            | Self::Leaves(both, _)
            | Self::SomeIf(both, _) => both,
            Self::Idempotent(one)
            | Self::Always(one, _)
            | Self::Symmetric(one)
            | Self::Reflexive(one)
            | Self::CloneEquals(one)
            | Self::Antisymmetric(one)
            | Self::Transitive(one)
            | Self::LikeStd(one, _)
            | Self::InRange(one)
            | Self::IsNumber(one)
            | Self::Repeatable(one) => std::slice::from_ref(one),
        }
    }
}

/// How much is owed to a law.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// `std` asks it of the trait.
    Required,
    /// The names of its functions promise it, unless most calls show otherwise.
    Expected,
    /// A few failures among many successes are suspect.
    Plausible,
    /// Nothing promises it, so a failure is no bug.
    Incidental,
}

impl Standing {
    /// Whether so few calls fail that the law is still taken to be meant.
    pub fn excuses(self, failures: u64, calls: u64) -> bool {
        match self {
            Self::Required => true,
            Self::Expected => failures * 3 <= calls,
            Self::Plausible => failures * 100 <= calls,
            Self::Incidental => false,
        }
    }
}

#[derive(Clone)]
pub struct TriedLaw {
    pub law: Law,
    pub package: String,
    /// The generated calls that it held on.
    pub support: u64,
    pub failures: u64,
    /// It asserts the law: on the smallest call that breaks it, or else on a few that uphold it.
    pub examples: Vec<Example>,
    /// The first of those as a whole file for `tests/`.
    pub test: String,
}
