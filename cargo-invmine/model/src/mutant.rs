//! A mutant, and the site at which a switch turns it on.

use super::{BlockId, ConditionId, ConstantId, FileId, FunctionId, Harmless, MutantId, MutantKey, SiteId, Skip};
use std::{ops::Range, sync::Arc};

/// A place where a run-time switch chooses between the original and its mutants.
#[derive(Clone)]
pub struct Site {
    pub file: FileId,
    pub function: Option<FunctionId>,
    pub range: Range<usize>,
    pub form: Form,
    pub mutants: Vec<MutantId>,
}

/// How a site's switch is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    /// The operands are evaluated once, and the switch picks the operator between them.
    Operands { operator: Range<usize>, kind: Operation },
    /// The switch picks one of several copies of an expression. A scalar's value is watched.
    Copies { scalar: bool },
    /// A long run of `&&` and `||`, with the place of each. The switch turns one of them into the other.
    Chain { operators: Arc<[Range<usize>]> },
    #[default]
    Statement,
    /// A guard that a match arm gains. The range is its present guard, or empty.
    Guard { has_let: bool },
    /// An early return.
    Body,
    /// The switch picks one of several copies of a function's body, each with an edit to a constant that it declares.
    Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Arithmetic,
    Comparison,
    Assignment,
}

#[derive(Clone, Default)]
pub struct Mutant {
    pub key: MutantKey,
    /// A hash of the edit and of its own statement, and of nothing around them.
    pub anchor: String,
    /// The first [`GENERATION`](super::GENERATION) that makes it.
    pub generation: u32,
    /// The first that has it in the default set.
    pub default_generation: u32,
    pub file: FileId,
    /// The text that `to` replaces, as a plain edit.
    pub range: Range<usize>,
    pub to: String,
    pub operator: &'static str,
    pub subject: Subject,
    pub form: Form,
    /// The code that its switch encloses. `None` in a constant context, where no switch can go.
    pub host: Option<Range<usize>>,
    /// The function or constant that it is in.
    pub item: String,
    pub function: Option<FunctionId>,
    /// That, or the one in whose body its constant is declared.
    pub enclosing: Option<FunctionId>,
    pub block: Option<BlockId>,
    pub constant: Option<ConstantId>,
    pub site: Option<SiteId>,
    pub condition: ConditionId,
    /// What syntax alone settles.
    pub ruled_out: Option<RuledOut>,
    pub inclusion: Inclusion,
    /// Whether its function has been edited on this branch. Such mutants are judged first.
    pub is_recent: bool,
    pub harmless: Option<Harmless>,
    /// For a swapped operator: its operands.
    pub operands: Option<[Range<usize>; 2]>,
}

/// Why a run has a mutant.
#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub enum Inclusion {
    #[default]
    Chosen,
    /// The run is on a change, which edits its code.
    Edited,
    /// The change leaves it alone. It is judged only if its tests may see less now, and shown only if they miss it.
    Recheck,
}

/// What an edit is about, where its text does not show that. Code is spelled as cargo-mutants does.
#[derive(Clone, Default)]
pub enum Subject {
    #[default]
    Text,
    /// What a body gives instead.
    Value(String),
    /// With its pattern.
    Arm(String),
    Guard,
    Field {
        name: String,
        of: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuledOut {
    Skipped(Skip),
    Unviable,
}

impl Mutant {
    /// That of its function or constant, without the type.
    pub fn short_item(&self) -> &str {
        self.item.rsplit("::").next().unwrap_or_default()
    }

    /// Whether it puts nothing, or a constant, in place of more than an operator.
    pub fn drops_code(&self) -> bool {
        let is_replaced = matches!(&*self.to, "" | "true" | "false") && self.form != Form::Body;
        is_replaced && self.range.len() > self.to.len() + 1
    }

    /// Whether a switch can go around its own code.
    pub fn has_switch(&self) -> bool {
        self.site.is_some() && self.host.is_some()
    }
}
