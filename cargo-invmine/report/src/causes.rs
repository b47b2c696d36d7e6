//! Words why no test runs some code.

use invmine_engine::{causes::Cause, entries::Entry};
use invmine_model::{Block, BlockId, Entrance, Function, FunctionId, Need, Program};
use invmine_store::block_key;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// So many functions of a family are named.
const NAMED: usize = 3;

/// The mutants that have equal ones make one finding.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CauseRecord {
    pub title: String,
    pub help: String,
    /// Of the function or condition, if the cause is in one place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<(String, usize, usize)>,
    /// No input leads there in this build.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_other_build: bool,
    /// It is a getter or the like, or a private function that nothing names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_minor: bool,
}

pub type EntryOf<'a> = HashMap<FunctionId, &'a Entry>;

/// Asks for a test through the call by which tests get to a function today.
pub fn add_a_test(program: &Program, entries: &EntryOf, function: Option<FunctionId>, wanted: &str) -> String {
    match function.and_then(|id| Some((&program.functions[id], entries.get(&id)?))) {
        Some((_, entry)) if entry.function.name == "main" => format!("test a run of the program in which {wanted}"),
        // Arguments that had to be cut short are no example to follow.
        Some((own, entry))
            if entry.function.name != own.name && ["…", ".. ("].iter().any(|cut| entry.call.contains(cut)) =>
        {
            format!("test a call of `{}` in which {wanted}", entry.function.name)
        }
        Some((own, entry)) if entry.function.name != own.name => {
            format!("test a call like `{}` in which {wanted}", entry.call)
        }
        Some((own, _)) => format!("test a call of `{}` in which {wanted}", own.title),
        None => format!("add a test in which {wanted}"),
    }
}

/// As `block_key`, with no `!` and no list of fields to read past.
fn condition(program: &Program, id: BlockId) -> String {
    let (block, source) = (&program.blocks[id], program.block_source(id));
    let is_one_operand = |code: &&str| !code.contains([' ', '&', '|', '^', '=', '<', '>']);
    match &block.entrance {
        Entrance::Condition(truth)
            if let Some(operand) = source.excerpt(block.header.clone()).strip_prefix('!').filter(is_one_operand) =>
        {
            format!("`{operand}` is {}", !truth)
        }
        Entrance::Pattern { value, pattern, matches: true }
            if let Some((variant, fields)) = source.text[pattern.clone()].split_once(" {")
                && is_one_operand(&variant)
                && !variant.contains('(')
                && !fields.contains([':', '|']) =>
        {
            format!("`{}` is a `{variant}`", source.excerpt(value.clone()))
        }
        Entrance::LastArm { value, .. } => format!("`{}` matches no earlier arm", source.excerpt(value.clone())),
        Entrance::Call if program.functions[block.function].title == "main" => "the program is run".into(),
        _ => block_key(program, id),
    }
}

/// What makes a test enter a block. If that fits another block of the function too, the branch around it is named.
pub fn way_into(program: &Program, id: BlockId) -> String {
    let (block, own) = (&program.blocks[id], condition(program, id));
    // A function's blocks follow its body's, and only those of the functions inside it come between.
    let body = std::iter::successors(Some(id), |&it| program.blocks[it].parent).last().unwrap_or(id);
    let following = (body.index()..program.blocks.len()).map(BlockId::new);
    let (file, whole) = (program.functions[block.function].file, &program.functions[block.function].range);
    let is_inside = |it: &Block| program.functions[it.function].file == file && whole.contains(&it.range.start);
    let inside = following.take_while(|&other| is_inside(&program.blocks[other]));
    let mut siblings = inside.filter(|&other| program.blocks[other].function == block.function && other != id);
    let has_namesake = siblings.any(|other| condition(program, other) == own);
    match block.parent.filter(|parent| has_namesake && program.blocks[*parent].parent.is_some()) {
        Some(parent) => format!("{} and {own}", condition(program, parent)),
        None => own,
    }
}

/// One that tests run, and that names a function which no test can call itself.
fn caller_of_private(program: &Program, entries: &EntryOf, function: &Function) -> Option<FunctionId> {
    let calls = |id: &&FunctionId| program.functions[**id].calls.contains(&function.short_name);
    entries.keys().filter(|_| !function.is_public).filter(calls).min().copied()
}

/// For the body of a function that no test calls.
fn is_minor(program: &Program, body: BlockId) -> bool {
    let own = &program.blocks[body];
    let function = &program.functions[own.function];
    let has_branch = program.blocks.get(body + 1).is_some_and(|next| next.parent == Some(body));
    let code = program.source(function.file).text[function.body.clone()].trim();
    let is_getter =
        !has_branch && !code.contains('\n') && code.trim_start_matches(['&', '*', '!']).starts_with("self.");
    let is_dead = || {
        !function.is_public
            && function.short_name != "main"
            && program.blocks.iter().all(|it| !it.names.contains(&function.short_name))
    };
    is_getter || is_dead()
}

impl CauseRecord {
    pub fn new(program: &Program, entries: &EntryOf, cause: &Cause) -> Self {
        let (title, help) = match cause {
            Cause::Block(id) => return Self::of_block(program, entries, *id),
            Cause::Unmet(Need::Flag { name, is_on }) => (
                format!("no test turns `{name}` {}", if *is_on { "on" } else { "off" }),
                format!("add a test with `{name}` set to `{is_on}`, and assert what that changes"),
            ),
            Cause::Unmet(Need::Variant(name)) => (
                format!("no test takes a branch for `{name}`"),
                format!("add a test that leads to a `{name}`, and assert what comes of it"),
            ),
            Cause::Family(functions) => {
                let mut names =
                    Vec::from_iter(functions.iter().map(|id| format!("`{}`", program.functions[*id].title)));
                let rest = names.split_off(NAMED.min(names.len() - 1));
                let last = if let [only] = &rest[..] { only.clone() } else { format!("{} more like them", rest.len()) };
                (
                    format!("no test calls {} or {last}", names.join(", ")),
                    "add one test that calls each, and assert what it does".into(),
                )
            }
            Cause::UnusedType(method) => {
                let name = &program.functions[*method].owner_key;
                (format!("no test calls any method of `{name}`"), format!("add a test that uses `{name}`"))
            }
        };
        Self { title, help, place: None, needs_other_build: false, is_minor: matches!(cause, Cause::Family(_)) }
    }

    fn of_block(program: &Program, entries: &EntryOf, id: BlockId) -> Self {
        let (block, source, wanted) = (&program.blocks[id], program.block_source(id), way_into(program, id));
        let (name, (line, column)) = (&program.functions[block.function].title, source.position(block.header.start));
        let (title, help) = match block.parent {
            None if name == "main" => (
                "no test runs the program".into(),
                "add a test in `tests/` that runs it, and assert what it prints".into(),
            ),
            None if let Some(caller) = caller_of_private(program, entries, &program.functions[block.function]) => {
                (format!("no test calls `{name}`"), add_a_test(program, entries, Some(caller), &wanted))
            }
            None => {
                (format!("no test calls `{name}`"), format!("add a test that calls `{name}`, and assert what it does"))
            }
            Some(_) if block.is_fixed_by_build => (
                format!("no test runs `{name}` where {wanted}"),
                "the target or the configuration decides this; test such a build too, or skip the branch".into(),
            ),
            Some(_) => (
                format!("no test runs `{name}` where {wanted}"),
                add_a_test(program, entries, Some(block.function), &wanted),
            ),
        };
        let place = Some((source.name.clone(), line, column));
        Self {
            title,
            help,
            place,
            needs_other_build: block.is_fixed_by_build,
            is_minor: block.parent.is_none() && is_minor(program, id),
        }
    }
}
