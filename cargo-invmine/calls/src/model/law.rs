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
            Self::Undoes(both) | Self::CloneLooksAlike(both) | Self::Agree(both) => both,
            Self::Leaves(both, _) | Self::SomeIf(both, _) => both,
            Self::Idempotent(one)
            | Self::Always(one, _)
            | Self::Symmetric(one)
            | Self::Reflexive(one)
            | Self::CloneEquals(one)
            | Self::Antisymmetric(one) => std::slice::from_ref(one),
        }
    }
}

/// How much is owed to a law.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// `std` asks it of the trait.
    Required,
    /// A few failures among many successes are then suspect.
    Plausible,
    /// Nothing promises it, so a failure is no bug.
    Optional,
    /// It often holds for no better reason than that most calls give one result.
    Incidental,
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
