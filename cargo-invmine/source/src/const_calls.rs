//! Finds the `const fn` that constants may call, by name. The compiler rejects any guess that is wrong.

use invmine_codegen::syntax;
use invmine_model::{ConstCall, Function, FunctionId, Program};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{cell::LazyCell, ops::Range};

/// A name that is called.
pub struct Called {
    pub range: Range<usize>,
    name: String,
    /// As in [`ConstCall`].
    pub spelling: String,
    /// Whether it follows a dot, or what looks like a type.
    is_associated: bool,
}

/// In the order of the text. The arguments of macros count too.
pub fn calls(code: &str) -> Vec<Called> {
    let mut found = Vec::new();
    add_calls(code.parse().unwrap_or_default(), &mut found);
    found
}

fn add_calls(tokens: TokenStream, found: &mut Vec<Called>) {
    let trees = Vec::from_iter(tokens);
    let is = |tree: &TokenTree, mark: char| matches!(tree, TokenTree::Punct(it) if it.as_char() == mark);
    for (index, tree) in trees.iter().enumerate() {
        let name = match (tree, &trees[index + 1..]) {
            (TokenTree::Group(group), _) => {
                add_calls(group.stream(), found);
                continue;
            }
            (TokenTree::Ident(name), [TokenTree::Group(it), ..]) if it.delimiter() == Delimiter::Parenthesis => name,
            (TokenTree::Ident(name), [a, b, c, ..]) if is(a, ':') && is(b, ':') && is(c, '<') => name,
            _ => continue,
        };
        let before = match &trees[..index] {
            [.., TokenTree::Ident(keyword)] if keyword == "fn" => continue,
            [.., a, b] if is(a, '.') && is(b, '.') => String::new(),
            [.., dot] if is(dot, '.') => ".".into(),
            [.., path, a, b] if is(a, ':') && is(b, ':') => format!("{path}::"),
            _ => String::new(),
        };
        let is_associated = before.starts_with(|first: char| first.is_uppercase() || ".>".contains(first))
            || syntax::INTEGERS.contains(&before.trim_end_matches(':'));
        let (range, name) = (name.span().byte_range(), name.to_string());
        found.push(Called { range, spelling: before + &name, name, is_associated });
    }
}

/// The words that may be another name for a type.
fn aliases(program: &Program) -> HashSet<&str> {
    let alias = Regex::new(r"\b(?:type|as)\s+(\w+)").expect("a valid pattern");
    let found = program.files.iter().flat_map(|file| alias.captures_iter(&file.source.text));
    found.map(|it| it.extract::<1>().1[0]).collect()
}

impl Called {
    /// `Vec::new` is no call of our `Version::new`, unless one of the two types is an alias.
    fn may_be_of(&self, owner: &str, is_alias: impl Fn(&str) -> bool) -> bool {
        let written = self.spelling.split_once("::").map(|(it, _)| it).filter(|it| it.starts_with(char::is_uppercase));
        written.is_none_or(|written| written == "Self" || written == owner || is_alias(written) || is_alias(owner))
    }
}

/// Leaves a const copy only to the functions that constants may reach, and keeps only the initialisers that call one.
pub fn settle_const_copies(program: &mut Program) {
    let mut candidates = HashMap::<_, Vec<FunctionId>>::new();
    for (id, function) in program.functions.iter_enumerated().filter(|(_, it)| it.const_copy.is_some()) {
        candidates.entry((function.short_name.clone(), !function.owner.0.is_empty())).or_default().push(id);
    }
    let aliases = LazyCell::new(|| aliases(program));
    let ours = |file, range: &Range<usize>| {
        let all = if candidates.is_empty() { Vec::new() } else { calls(&program.source(file).text[range.clone()]) };
        let may_be_ours = |call: &Called| {
            let named = candidates.get(&(call.name.clone(), call.is_associated));
            named.is_some_and(|named| {
                named.iter().any(|&id| call.may_be_of(program.functions[id].owner.name(), |it| aliases.contains(it)))
            })
        };
        Vec::from_iter(all.into_iter().filter(may_be_ours))
    };
    let mut initialisers = program.initialisers.clone();
    initialisers.retain(|it| !ours(it.file, &it.value).is_empty());
    let mut open = Vec::from_iter(initialisers.iter().flat_map(|it| ours(it.file, &it.value)));
    let (mut spellings, mut const_copies) = (BTreeMap::new(), HashSet::new());
    while let Some(Called { name, spelling, is_associated, .. }) = open.pop() {
        spellings.insert(spelling, is_associated);
        for &id in candidates[&(name, is_associated)].iter().filter(|id| const_copies.insert(**id)) {
            open.extend(ours(program.functions[id].file, &program.functions[id].range));
        }
    }
    drop(aliases);
    // A copy of such a body would call the functions themselves from its constants.
    let needs_const_copies = |&mut id: &mut FunctionId| {
        let Function { file, body, .. } = &program.functions[id];
        initialisers.iter().any(|it| it.file == *file && body.contains(&it.value.start))
    };
    program.constants.iter_mut().for_each(|constant| _ = constant.scope.take_if(needs_const_copies));
    program.initialisers = initialisers;
    program.const_calls =
        spellings.into_iter().map(|(spelling, is_associated)| ConstCall { spelling, is_associated }).collect();
    for (id, function) in program.functions.iter_mut_enumerated() {
        function.const_copy.take_if(|_| !const_copies.contains(&id));
    }
}

#[test]
fn calls_are_spelled_with_what_comes_before_them() {
    let code = "fn own() { a::free(1..ranged(2)).method(); Date::new::<u8>(assert!(inner())); u8::pow(named) }";
    let found = Vec::from_iter(calls(code).into_iter().map(|it| (it.spelling, &code[it.range], it.is_associated)));
    let expected = [
        ("a::free", "free", false),
        ("ranged", "ranged", false),
        (".method", "method", true),
        ("Date::new", "new", true),
        ("inner", "inner", false),
        ("u8::pow", "pow", true),
    ];
    assert_eq!(found, expected.map(|(spelling, name, is_associated)| (spelling.to_owned(), name, is_associated)));
}
