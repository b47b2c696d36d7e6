//! Writes the plain copies of `const fn` that constants call, so that the functions themselves can hold switches.

use super::{render::Owner, splice::Part, splice::contains};
use invmine_model::{
    ConstCallId, FileId, Function, FunctionId, Initialiser, InitialiserId, Mutant, Plan, Program, Unit,
};
use invmine_source::{const_calls, one_line};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use std::ops::Range;

const CONST_COPY: &str = "__invmine_const_copy";

pub struct ConstCopies<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    /// The mutant that the build holds as a plain edit.
    pub edit: Option<&'a Mutant>,
}

impl ConstCopies<'_> {
    pub fn holds_edit(&self, file: FileId, range: &Range<usize>) -> bool {
        self.edit.is_some_and(|edit| edit.file == file && contains(range, &edit.range))
    }

    /// On one line.
    fn code(&self, file: FileId, range: &Range<usize>) -> String {
        one_line::flatten(&match self.edit.filter(|_| self.holds_edit(file, range)) {
            Some(edit) => self.program.edited(edit, range.clone()),
            None => self.program.source(file).text[range.clone()].into(),
        })
    }

    /// The code in pieces, of which each with an id is a call that goes to a const copy.
    fn pieces(&self, code: &str) -> Vec<(Option<ConstCallId>, String)> {
        let (known, mut pieces, mut at) = (&self.program.const_calls, Vec::new(), 0);
        for call in const_calls::calls(code) {
            let found = known.binary_search_by(|it| it.spelling.cmp(&call.spelling)).ok();
            let Some(id) = found.filter(|&id| self.plan.is_on(self.program, Unit::ConstCall(id))) else { continue };
            let name = &code[call.range.clone()];
            let const_copy =
                if known[id].is_associated { format!("{CONST_COPY}_{name}") } else { format!("{name}::{CONST_COPY}") };
            pieces.extend([(None, code[at..call.range.start].into()), (Some(id), const_copy)]);
            at = call.range.end;
        }
        pieces.push((None, code[at..].into()));
        pieces
    }

    pub fn redirected(&self, code: &str, owner: Owner) -> Vec<Part<Owner>> {
        let part =
            |(call, text): (Option<_>, _)| Part::New(call.map_or(owner, |id| Owner::Unit(Unit::ConstCall(id))), text);
        self.pieces(code).into_iter().map(part).collect()
    }

    /// What goes after the function.
    pub fn const_copy(&self, id: FunctionId) -> Vec<Part<Owner>> {
        let Function { file, range, short_name: name, owner, const_copy, condition, .. } = &self.program.functions[id];
        let (cfgs, visibility) =
            (&self.program.conditions[*condition].attributes, const_copy.as_deref().unwrap_or_default());
        let (code, unit) = (self.code(*file, range), Owner::Unit(Unit::ConstCopy(id)));
        let words = Vec::from_iter(code.parse::<TokenStream>().unwrap_or_default());
        let Some([_, own_name]) = words.windows(2).find(|pair| pair[0].to_string() == "fn") else { return Vec::new() };
        let (qualifiers, rest) =
            (&code[..own_name.span().byte_range().start], &code[own_name.span().byte_range().end..]);
        // An attribute may have stood for the keyword.
        let keyword = if words.first().is_some_and(|first| first.to_string() == "const") { "" } else { "const " };
        let qualifiers = format!("{keyword}{qualifiers}");
        let (open, close) = match owner.0.is_empty() {
            true => (
                format!(
                    " {cfgs} {visibility} enum {own_name} {{}} {cfgs} impl {own_name} {{ pub {qualifiers} {CONST_COPY}"
                ),
                " }",
            ),
            false => (format!(" {cfgs} {visibility} {qualifiers} {CONST_COPY}_{name}"), ""),
        };
        let mut parts = vec![Part::New(unit, open)];
        parts.extend(self.redirected(rest, unit));
        parts.push(Part::New(unit, close.into()));
        parts
    }

    /// What stands in place of the value. With switches it can be evaluated at run time too, where they work.
    pub fn initialiser(&self, id: InitialiserId, runtime: Option<&str>) -> Vec<Part<Owner>> {
        let Initialiser { file, value, ty, owner, .. } = &self.program.initialisers[id];
        let (code, unit) = (self.code(*file, value), Owner::Unit(Unit::Initialiser(id)));
        let Some(runtime) = runtime else { return self.redirected(&code, unit) };
        let parsed = |range: &Range<usize>| self.code(*file, range).parse::<TokenStream>().unwrap_or_default();
        let (owner, mut blocks) = (&owner.as_ref().map(parsed).unwrap_or_default(), Vec::new());
        let mut written = |range| one_line::tokens(self.in_function(parsed(range), owner, &mut blocks));
        let whole = match ty {
            Some(ty) => format!("{}: {}", written(ty), written(value)),
            None => format!("_: {{ {} }}", written(value)),
        };
        let blocks = String::from_iter(blocks.into_iter().map(|block| format!(", _: {}", one_line::tokens(block))));
        let mut parts = vec![Part::New(unit, format!("{{ {runtime}::evaluate_at_start!({id}, {whole}{blocks}); "))];
        parts.extend(self.redirected(&code, unit));
        parts.push(Part::New(unit, " }".into()));
        parts
    }

    /// The code as an inner function must write it, which has no `Self` and whose temporaries are not `'static`.
    /// A `const` block in it stays one, and is added to `blocks` as well.
    fn in_function(&self, tokens: TokenStream, owner: &TokenStream, blocks: &mut Vec<TokenStream>) -> TokenStream {
        let mut written = Vec::new();
        for tree in tokens {
            let before = written.last().filter(|it| !matches!(it, TokenTree::Group(_))).map(ToString::to_string);
            match (before.as_deref(), tree) {
                (before, TokenTree::Group(group)) => {
                    let group = Group::new(group.delimiter(), self.in_function(group.stream(), owner, blocks));
                    if before == Some("const") {
                        blocks.push(TokenTree::from(group.clone()).into());
                        let code = String::from_iter(self.pieces(&group.to_string()).into_iter().map(|(_, text)| text));
                        written.extend(code.parse::<TokenStream>().unwrap_or_default());
                    } else {
                        written.push(group.into());
                    }
                }
                (_, TokenTree::Ident(word)) if word == "Self" => written.extend(owner.clone()),
                (Some("'"), TokenTree::Ident(word)) if word == "static" => {
                    written.push(Ident::new("_", word.span()).into())
                }
                (_, other) => written.push(other),
            }
        }
        written.into_iter().collect()
    }
}
