//! Everything that later stages know about the source. It holds byte ranges and no syntax trees.

use crate::project::source::SourceFile;
use crate::project::test_sources::token_hash;
use invmine_codegen::probe::Level;
use invmine_runtime::trace::Signature;
use std::collections::BTreeSet;
use std::ops::Range;

pub type FileId = usize;
pub type FunctionId = usize;
pub type BlockId = usize;
pub type SiteId = usize;
pub type MutantId = usize;
pub type ConditionId = usize;

#[derive(Default)]
pub struct Program {
    pub files: Vec<File>,
    pub functions: Vec<Function>,
    pub types: Vec<DataType>,
    pub constants: Vec<Constant>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub mutants: Vec<Mutant>,
    pub conditions: Vec<Condition>,
    /// Files that could not be read, and skip comments that do nothing.
    pub warnings: Vec<String>,
}

pub struct File {
    pub source: SourceFile,
    /// The path of the runtime, or `None` where it cannot be linked.
    pub runtime: Option<String>,
    /// `#[trace]`, whose work the subcommand takes over, and `#[panic_handler]`, whose work std does.
    pub removed_attributes: Vec<Range<usize>>,
}

/// The `cfg` attributes in force somewhere in a file. The compiler says whether they hold.
pub struct Condition {
    pub file: FileId,
    pub attributes: String,
}

pub struct Function {
    pub file: FileId,
    pub name: String,
    /// The name for a sentence: `<Version as Debug>::fmt` where `Version::fmt` could mean two.
    pub title: String,
    pub line: usize,
    pub range: Range<usize>,
    /// Between the braces, after any inner attributes.
    pub body: Range<usize>,
    pub const_keyword: Option<Range<usize>>,
    pub condition: ConditionId,
    /// The probes to try, fullest first. Empty if the user does not want it traced.
    pub probes: Vec<Probe>,
    /// Why the signature alone rules out seeing its exit, if it does.
    pub limit: Option<&'static str>,
    /// The names that it calls or passes on as functions.
    pub calls: BTreeSet<String>,
}

impl Function {
    pub fn owner(&self) -> Option<&str> {
        self.name.rsplit_once("::").map(|(owner, _)| owner)
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or(&self.name)
    }
}

/// The text that goes around a function's body.
pub struct Probe {
    pub level: Level,
    pub open: String,
    pub close: String,
    /// Parameter patterns, and the plain names that replace them.
    pub renamed: Vec<(Range<usize>, String)>,
}

/// A struct or enum, and the capture impl that goes after it.
pub struct DataType {
    pub file: FileId,
    pub end: usize,
    pub capture: String,
}

/// A `const` item outside any `impl`, of an integer type, `bool` or `char`.
pub struct Constant {
    pub name: String,
    pub scalar: String,
    pub value: Range<usize>,
    /// Just past its semicolon.
    pub end: usize,
}

/// A function body, a branch or a loop body.
pub struct Block {
    pub function: FunctionId,
    /// `None` for a function's body.
    pub parent: Option<BlockId>,
    /// Inside the braces if it has them.
    pub range: Range<usize>,
    pub braced: bool,
    /// The code that decides whether it runs.
    pub header: Range<usize>,
    /// What a test must bring about to enter it, such as "`len == 0` is true".
    pub entered_when: String,
}

/// A place where a run-time switch chooses between the original and its mutants.
pub struct Site {
    pub file: FileId,
    pub function: Option<FunctionId>,
    pub range: Range<usize>,
    pub form: Form,
    pub mutants: Vec<MutantId>,
}

/// How a site's switch is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The operands are evaluated once, and the switch picks the operator between them.
    Operands {
        operator: Range<usize>,
        kind: Operation,
    },
    /// The switch picks one of several copies of an expression. A scalar's value is watched.
    Copies {
        scalar: bool,
    },
    Statement,
    /// A guard that a match arm gains. The range is its present guard, or empty.
    Guard {
        has_let: bool,
    },
    /// An early return.
    Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Arithmetic,
    Comparison,
    Assignment,
}

pub struct Mutant {
    /// Stable across edits elsewhere.
    pub id: String,
    pub file: FileId,
    /// The text that `to` replaces, as a plain edit.
    pub range: Range<usize>,
    pub to: String,
    pub operator: &'static str,
    /// Such as "replaced with `<=`".
    pub label: String,
    /// The function or constant that it is in.
    pub item: String,
    pub function: Option<FunctionId>,
    pub block: Option<BlockId>,
    /// Its position among the [`Constant`]s, if it is in one.
    pub constant: Option<usize>,
    /// `None` in a constant context, where no switch can go.
    pub site: Option<SiteId>,
    pub condition: ConditionId,
    /// What syntax alone settles.
    pub ruled_out: Option<RuledOut>,
    /// For a swapped operator: its operands.
    pub operands: Option<[Range<usize>; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuledOut {
    /// With the reason.
    Skipped(String),
    Unviable,
}

impl Program {
    pub fn source(&self, file: FileId) -> &SourceFile {
        &self.files[file].source
    }

    pub fn source_named(&self, name: &str) -> Option<&SourceFile> {
        self.files.iter().map(|file| &file.source).find(|source| source.name == name)
    }

    pub fn block_source(&self, block: BlockId) -> &SourceFile {
        self.source(self.functions[self.blocks[block].function].file)
    }

    /// A function's body starts at its signature.
    pub fn block_lines(&self, id: BlockId) -> [usize; 2] {
        let (block, source) = (&self.blocks[id], self.block_source(id));
        let first =
            if block.parent.is_some() { source.line(block.range.start) } else { self.functions[block.function].line };
        [first, source.line(block.range.end)]
    }

    pub fn function_at(&self, file: &str, line: usize, name: &str) -> Option<FunctionId> {
        self.functions.iter().position(|it| it.line == line && it.name == name && self.source(it.file).name == file)
    }

    pub fn function_of(&self, traced: &Signature) -> Option<FunctionId> {
        self.function_at(&traced.file, traced.line as usize, &traced.name)
    }

    /// A hash of a function's source that comments and layout do not change.
    pub fn code_hash(&self, id: FunctionId) -> String {
        let function = &self.functions[id];
        token_hash(self.source(function.file).text[function.range.clone()].parse().unwrap_or_default())
    }

    pub fn original_text(&self, mutant: &Mutant) -> &str {
        &self.source(mutant.file).text[mutant.range.clone()]
    }

    /// The text of `within`, with the mutant applied as a plain edit.
    pub fn edited(&self, mutant: &Mutant, within: Range<usize>) -> String {
        let text = &self.source(mutant.file).text;
        [&text[within.start..mutant.range.start], &mutant.to, &text[mutant.range.end..within.end]].concat()
    }

    /// The line that `list` prints, and that the name filters match.
    pub fn describe(&self, mutant: &Mutant) -> String {
        mutant.describe(self.source(mutant.file))
    }
}

impl Mutant {
    pub fn describe(&self, source: &SourceFile) -> String {
        let ((line, column), from) = (source.position(self.range.start), source.excerpt(self.range.clone()));
        let to = crate::report::text::code(&self.to);
        let change = match self.operator {
            "BODY" if to.is_empty() => "empty the body of".to_owned(),
            "BODY" => format!("replace with {to} the body of"),
            _ if to.is_empty() => format!("delete {from} in"),
            _ => format!("replace {from} with {to} in"),
        };
        format!("{}:{line}:{column}: {change} {}", source.name, self.item)
    }
}
