//! The values that the compiler works out, and the calls that they make.

use super::{ConditionId, FileId, FunctionId};
use std::{ops::Range, sync::Arc};

/// A value about whose mutants the compiler can be asked.
#[derive(Clone)]
pub struct Constant {
    pub kind: ConstantKind,
    pub value: Range<usize>,
    /// Just past its item.
    pub end: usize,
    /// The function that declares it, if a copy of that one's body can hold a mutant of it.
    pub scope: Option<FunctionId>,
}

#[derive(Clone)]
pub enum ConstantKind {
    /// A `const` item outside any `impl`, of an integer type, `bool` or `char`.
    Scalar { name: String, scalar: String },
    /// With its enum's `repr` attributes, and the name and any discriminant of each variant.
    Discriminant { repr: Arc<str>, variants: Arc<[(String, Option<Range<usize>>)]> },
}

/// The value of a constant, a static or a `const` block, which calls a `const fn` of the program.
#[derive(Clone)]
pub struct Initialiser {
    pub file: FileId,
    pub value: Range<usize>,
    pub ty: Option<Range<usize>>,
    /// The type that `Self` means.
    pub owner: Option<Range<usize>>,
    /// The compiler evaluates an item of its own even if nothing uses it.
    pub is_item: bool,
    pub condition: ConditionId,
}

/// One way in which constants and const copies write a call that may go to a const copy.
#[derive(Clone)]
pub struct ConstCall {
    /// Such as `is_leap`, `Date::new` or `.year`.
    pub spelling: String,
    pub is_associated: bool,
}
