//! Everything that later stages know about the source. It holds byte ranges and no syntax trees.

use super::{BlockId, BlockPlace, Blocks, ConditionId, ConstantId, FileId, FunctionId, Keys, MutantId};
use super::{ConstCall, ConstCallId, Constant, Form, Initialiser, InitialiserId, Mutant, Site};
use super::{SiteId, SourceFile, TypeId, TypePath, token_hash};
use index_vec::IndexVec;
use invmine_codegen::probe::Level;
use invmine_runtime::{describe::Circle, trace::Signature};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// It goes up whenever a release makes mutants that the one before did not. A lock records it.
/// The second finds modules that a macro declares under a condition which mentions `test`.
pub const GENERATION: u32 = ORDERING_GENERATION;
/// It has a function return each `Ordering`.
pub const ORDERING_GENERATION: u32 = 4;
/// It reads code in macros, and makes every mutant that cargo-mutants does.
pub const MACRO_GENERATION: u32 = 3;

/// Stands in a description for its function's number and circle.
pub const DESCRIBED_MARK: &str = "__invmine_described";

/// Of functions, types, constants and macros, without their paths.
pub type Names = BTreeSet<String>;

#[derive(Clone, Default)]
pub struct Program {
    pub files: IndexVec<FileId, File>,
    pub functions: IndexVec<FunctionId, Function>,
    pub types: IndexVec<TypeId, DataType>,
    pub constants: IndexVec<ConstantId, Constant>,
    pub initialisers: IndexVec<InitialiserId, Initialiser>,
    /// In the order of their spellings.
    pub const_calls: IndexVec<ConstCallId, ConstCall>,
    pub blocks: IndexVec<BlockId, Block>,
    pub sites: IndexVec<SiteId, Site>,
    pub mutants: IndexVec<MutantId, Mutant>,
    pub conditions: IndexVec<ConditionId, Condition>,
    /// By name: whether any struct has the field as `pub`, or any type has a `pub` method that could give it.
    /// A field with no name goes by `Type.0`.
    pub is_public_member: HashMap<String, bool>,
    /// The `macro_rules!` that other crates can call, doctests among them.
    pub exported_macros: Vec<MacroText>,
    /// The calls and rules of macros that hold code which could not be read.
    pub out_of_reach: Vec<MacroText>,
    /// Whether it has more than the default set of mutants.
    pub names_operators: bool,
    /// Whether its mutants are those that a change puts in question.
    pub is_for_change: bool,
    /// For such a program: the items that were edited and the functions that use them, unless any code may be affected.
    pub edited: Option<Names>,
    /// If it is compared with another revision: the functions whose calls are described, and the changed blocks.
    pub described: BTreeMap<FunctionId, Circle>,
    pub marked: Blocks,
    /// Each with the name of its file.
    pub warnings: Vec<(String, ScanWarning)>,
}

#[derive(Clone)]
pub struct MacroText {
    pub name: String,
    pub file: FileId,
    pub range: Range<usize>,
}

#[derive(Clone)]
pub enum ScanWarning {
    Unreadable { error: String },
    SkipWithoutReason { line: usize },
    SkipOfUnknownOperator { line: usize, name: String },
    StaleSkip { line: usize, target: usize },
    IdlePattern { flag: String },
}

#[derive(Clone)]
pub struct File {
    pub source: SourceFile,
    /// The path of the runtime, or `None` where it cannot be linked.
    pub runtime: Option<String>,
    /// `#[trace]`, whose work the subcommand takes over, and `#[panic_handler]`, whose work std does.
    pub removed_attributes: Vec<Range<usize>>,
}

/// The `cfg` attributes in force somewhere in a file. The compiler says whether they hold.
#[derive(Clone)]
pub struct Condition {
    pub file: FileId,
    pub attributes: String,
    /// What must hold, such as `feature = "tls"`, by those and by the modules and the target around the file.
    pub predicates: Vec<String>,
    /// A macro may drop an item or add conditions to it, so there the compiler is asked from inside the item.
    pub inside: Option<Inside>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Inside {
    Body(Range<usize>),
    Value(Range<usize>),
}

/// A rule of a macro that stands for an expression or for statements counts as one too, under such a name as `ensure!`.
#[derive(Clone, Default)]
pub struct Function {
    pub file: FileId,
    /// As traces know it, such as `Queue::push`.
    pub name: String,
    pub short_name: String,
    /// The type or trait that it is a method of; empty for a free function.
    pub owner: TypePath,
    /// The owner as traces and the lock know it: its name, or its path if it has a namesake.
    pub owner_key: String,
    /// The name for a sentence: `<Version as Debug>::fmt` where `Version::fmt` could mean two.
    pub title: String,
    /// As cargo-mutants spells them: such as `<impl Debug for Version>::fmt`, and `-> fmt::Result`.
    pub path_in_file: String,
    pub output: String,
    pub is_in_macro: bool,
    pub is_async: bool,
    /// Whether it is `pub` in some way, or a trait's method.
    pub is_public: bool,
    pub line: usize,
    pub range: Range<usize>,
    /// Between the braces, after any inner attributes.
    pub body: Range<usize>,
    /// What makes it `const`: the keyword, or an attribute macro such as `#[const_fn]`.
    pub const_marks: Vec<Range<usize>>,
    /// A `const fn` that a constant may call keeps a plain copy for that. This is its visibility.
    pub const_copy: Option<String>,
    pub condition: ConditionId,
    /// The probes to try, fullest first. Empty if the user does not want it traced.
    pub probes: Vec<Probe>,
    /// What may go around its body to describe its calls, fullest first.
    pub descriptions: Vec<(String, String)>,
    /// Why the signature alone rules out seeing its exit, if it does.
    pub limit: Option<ProbeLimit>,
    /// The names that it calls or passes on as functions.
    pub calls: BTreeSet<String>,
    /// Its closures, items and calls of macros: code that may not see its variables, or may outlive them.
    pub enclosures: Vec<Range<usize>>,
}

impl Function {
    /// How much of it its switches may repeat. rustc takes over a kilobyte of memory for each byte of one function.
    pub fn copyable_bytes(&self) -> usize {
        (96 << 10) + 8 * self.range.len()
    }

    pub fn is_rule(&self) -> bool {
        self.name.ends_with('!')
    }
}

#[derive(Clone, Copy)]
pub enum ProbeLimit {
    /// A macro repeats a part of its signature.
    Repetition,
    Variadic,
    TrackCaller,
    /// No closure can stand in for its body.
    UnusualSignature,
}

/// The text that goes around a function's body.
#[derive(Clone)]
pub struct Probe {
    pub level: Level,
    pub open: String,
    /// What takes its place in optimised code, where the function allows it.
    pub split_open: Option<String>,
    pub close: String,
    /// Parameter patterns, and the plain names that replace them.
    pub renamed: Vec<(Range<usize>, String)>,
}

/// A struct or enum, and the capture impl that goes after it.
#[derive(Clone)]
pub struct DataType {
    pub file: FileId,
    pub end: usize,
    pub capture: String,
}

/// A function body, a branch or a loop body.
#[derive(Clone)]
pub struct Block {
    pub function: FunctionId,
    /// `None` for a function's body.
    pub parent: Option<BlockId>,
    pub condition: ConditionId,
    /// Inside the braces if it has them.
    pub range: Range<usize>,
    pub braced: bool,
    /// The code that decides whether it runs.
    pub header: Range<usize>,
    pub entrance: Entrance,
    pub needs: Vec<Need>,
    /// Whether its condition asks for other things too.
    pub needs_more: bool,
    /// Whether the target or the configuration decides its condition, and no input.
    pub is_fixed_by_build: bool,
    /// The functions and constants that it names, outside its inner blocks.
    pub names: BTreeSet<String>,
}

/// A part of a branch's condition that means the same in any function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Need {
    /// A field or variable that is a `bool`.
    Flag { name: String, is_on: bool },
    /// Such as `Base::Binary`.
    Variant(String),
}

/// What a test must bring about to enter a block. A `Condition`, and what yields an `Item`, are its header.
#[derive(Clone)]
pub enum Entrance {
    Call,
    /// Only a program that is compared has these.
    Closure,
    Condition(bool),
    Pattern {
        value: Range<usize>,
        pattern: Range<usize>,
        matches: bool,
    },
    LastArm {
        value: Range<usize>,
        binding: Option<Range<usize>>,
    },
    Item,
    Loop,
}

/// One of several like parts of the mutants.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Program {
    /// By the name of each file.
    pub fn source_hashes(&self) -> BTreeMap<String, String> {
        self.files.iter().map(|file| (file.source.name.clone(), super::text_hash(&file.source.text))).collect()
    }

    /// The same code, with only some of its mutants. Their ids and those of the sites are new.
    pub fn with_mutants(&self, is_kept: impl FnMut(&Mutant) -> bool) -> Self {
        let mut program = self.clone();
        program.mutants.raw.retain(is_kept);
        program.group_sites();
        program
    }

    /// Each function deals its mutants out in turn, starting with a shard that its name picks. So
    /// every shard gets a like share of costly code, and an edit moves no other function's mutants.
    pub fn shard(&self, shard: Shard) -> Self {
        let mut turns = HashMap::new();
        self.with_mutants(|mutant| {
            let turn =
                turns.entry(format!("{} {}", self.source(mutant.file).name, mutant.item)).or_insert_with_key(|item| {
                    let [a, b, c, ..] = *blake3::hash(item.as_bytes()).as_bytes();
                    u32::from_le_bytes([a, b, c, 0]) as usize
                });
            *turn += 1;
            *turn % shard.count == shard.index
        })
    }

    pub fn keys(&self) -> Keys {
        self.mutants.iter().map(|mutant| mutant.key.clone()).collect()
    }

    /// Gives one site to the mutants that can share a switch.
    pub fn group_sites(&mut self) {
        let (mut known, mut copied) = (HashMap::new(), HashMap::<FunctionId, usize>::new());
        self.sites.clear();
        for (id, mutant) in self.mutants.iter_mut_enumerated().filter(|(_, mutant)| mutant.ruled_out.is_none()) {
            let (function, range, form) = match (&mutant.host, mutant.constant.and_then(|it| self.constants[it].scope))
            {
                (Some(host), _) => (mutant.function, host.clone(), mutant.form.clone()),
                (None, Some(function)) => {
                    let (body, copied) = (self.functions[function].body.clone(), copied.entry(function).or_default());
                    *copied += body.len();
                    if *copied > self.functions[function].copyable_bytes() {
                        mutant.site = None;
                        continue;
                    }
                    (Some(function), body, Form::Scope)
                }
                (None, None) => continue,
            };
            let new = Site { file: mutant.file, function, range, form, mutants: Vec::new() };
            let site =
                *known.entry((new.file, new.range.clone(), new.form.clone())).or_insert_with(|| self.sites.push(new));
            self.sites[site].mutants.push(id);
            mutant.site = Some(site);
        }
    }

    /// The most sites that lie inside each other.
    pub fn site_nesting(&self) -> usize {
        let ends = self.sites.iter().flat_map(|it| [(it.file, it.range.start, 1), (it.file, it.range.end, -1)]);
        let (mut ends, mut depth, mut deepest) = (Vec::from_iter(ends), 0isize, 0);
        ends.sort_unstable();
        for (.., step) in ends {
            depth += step;
            deepest = deepest.max(depth);
        }
        deepest as usize
    }

    /// Each function's name in stored files: its title, with its file if it has namesakes or is in a macro.
    pub fn function_keys(&self) -> IndexVec<FunctionId, String> {
        let (mut namesakes, mut seen, mut keys) = (HashMap::<&str, usize>::new(), HashMap::new(), IndexVec::new());
        for function in self.functions.iter().filter(|function| !function.is_in_macro) {
            *namesakes.entry(&function.title).or_default() += 1;
        }
        for Function { title, file, is_in_macro, .. } in &self.functions {
            let key = match &self.source(*file).name {
                file if *is_in_macro => format!("{title} (macro in {file})"),
                file if namesakes[&**title] > 1 => format!("{title} ({file})"),
                _ => title.clone(),
            };
            let count = seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
            keys.push(if *count > 1 { format!("{key} #{count}") } else { key });
        }
        keys
    }

    /// These, and all that a function with such a name may call, however indirectly.
    pub fn with_callees(&self, mut names: Names) -> Names {
        let mut open = Vec::from_iter(&self.functions);
        while let called @ [_, ..] = &Vec::from_iter(open.extract_if(.., |it| names.contains(&it.short_name)))[..] {
            names.extend(called.iter().flat_map(|function| function.calls.iter().cloned()));
        }
        names
    }

    /// The functions that these blocks lie in, and what they name.
    pub fn used_by(&self, blocks: &Blocks) -> Names {
        let blocks = blocks.iter().map(|&block| &self.blocks[block]);
        blocks
            .flat_map(|block| block.names.iter().chain([&self.functions[block.function].short_name]))
            .cloned()
            .collect()
    }

    pub fn source(&self, file: FileId) -> &SourceFile {
        &self.files[file].source
    }

    pub fn source_named(&self, name: &str) -> Option<&SourceFile> {
        self.files.iter().map(|file| &file.source).find(|source| source.name == name)
    }

    pub fn block_source(&self, block: BlockId) -> &SourceFile {
        self.source(self.functions[self.blocks[block].function].file)
    }

    /// Its file and bytes, which are the same in any scan of this source.
    pub fn block_place(&self, id: BlockId) -> BlockPlace {
        (self.block_source(id).name.clone(), self.blocks[id].range.start, self.blocks[id].range.end)
    }

    /// A function's body starts at its signature.
    pub fn block_lines(&self, id: BlockId) -> [usize; 2] {
        let (block, source) = (&self.blocks[id], self.block_source(id));
        let first =
            if block.parent.is_some() { source.line(block.range.start) } else { self.functions[block.function].line };
        [first, source.line(block.range.end)]
    }

    pub fn function_at(&self, file: &str, line: usize, name: &str) -> Option<FunctionId> {
        self.functions.position(|it| it.line == line && it.name == name && self.source(it.file).name == file)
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
}
