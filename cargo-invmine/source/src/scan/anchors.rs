//! Gives each mutant an anchor: a key made of its own statement alone, which a rename or a move keeps.

use invmine_model::{Form, LOCK_HASH_DIGITS, Mutant, SourceFile, text_hash, token_hash};
use std::{collections::HashMap, ops::Range};
use syn::visit::{self, Visit};

/// Each statement, match arm and constant's value, outermost first, with those directly inside it.
struct Statements<'a> {
    source: &'a SourceFile,
    all: Vec<(Range<usize>, Vec<usize>)>,
    open: usize,
}

impl Statements<'_> {
    fn within(&mut self, range: Range<usize>, visit: impl FnOnce(&mut Self)) {
        let (outer, own) = (self.open, self.all.len());
        self.all[outer].1.push(own);
        self.all.push((range, Vec::new()));
        self.open = own;
        visit(self);
        self.open = outer;
    }

    fn innermost(&self, range: &Range<usize>) -> usize {
        let mut found = 0;
        loop {
            let inner = &self.all[found].1;
            match inner[..inner.partition_point(|&it| self.all[it].0.start <= range.start)].last() {
                Some(&next) if range.end <= self.all[next].0.end => found = next,
                _ => return found,
            }
        }
    }

    /// Without the statements inside it, which are judged on their own.
    fn hash(&self, index: usize) -> String {
        let ((range, inner), text, mut own) = (&self.all[index], &self.source.text, String::new());
        let mut from = range.start;
        for hole in inner.iter().map(|&it| &self.all[it].0) {
            own += text.get(from..hole.start).unwrap_or_default();
            from = hole.end;
        }
        code_hash(&(own + text.get(from..range.end).unwrap_or_default()))
    }
}

fn code_hash(code: &str) -> String {
    code.parse().map_or_else(|_| text_hash(code), token_hash)
}

impl Visit<'_> for Statements<'_> {
    fn visit_stmt(&mut self, node: &syn::Stmt) {
        self.within(self.source.range(node), |this| visit::visit_stmt(this, node));
    }

    fn visit_arm(&mut self, node: &syn::Arm) {
        self.within(self.source.range(node), |this| visit::visit_arm(this, node));
    }

    fn visit_item_const(&mut self, node: &syn::ItemConst) {
        self.within(self.source.range(&node.expr), |this| this.visit_expr(&node.expr));
    }

    fn visit_item_static(&mut self, node: &syn::ItemStatic) {
        self.within(self.source.range(&node.expr), |this| this.visit_expr(&node.expr));
    }

    fn visit_impl_item_const(&mut self, node: &syn::ImplItemConst) {
        self.within(self.source.range(&node.expr), |this| this.visit_expr(&node.expr));
    }
}

/// The mutants are all those of one file.
pub fn add(source: &SourceFile, file: &syn::File, in_macros: &[syn::Stmt], mutants: &mut [Mutant]) {
    if mutants.is_empty() {
        return;
    }
    let mut statements = Statements { source, all: vec![(0..0, Vec::new())], open: 0 };
    statements.visit_file(file);
    // A macro inside a statement is a part of that.
    let mut outermost = Vec::from_iter(in_macros.iter().map(|it| (source.range(it), it)));
    outermost.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    for (range, statement) in outermost {
        if statements.innermost(&range) == 0 {
            match statement {
                syn::Stmt::Item(item) => statements.visit_item(item),
                syn::Stmt::Macro(_) => {}
                _ => statements.visit_stmt(statement),
            }
            let mut roots = std::mem::take(&mut statements.all[0].1);
            roots.sort_by_key(|&it| statements.all[it].0.start);
            statements.all[0].1 = roots;
        }
    }
    let (mut hashes, mut occurrences) = (HashMap::new(), HashMap::<_, u32>::new());
    // Most edits are of a few operators and values.
    let mut known = HashMap::new();
    let mut hash_of = |code: &str| known.entry(code.to_owned()).or_insert_with(|| code_hash(code)).clone();
    for mutant in mutants {
        let from = hash_of(&source.text[mutant.range.clone()]);
        let index = if mutant.form == Form::Body { 0 } else { statements.innermost(&mutant.range) };
        let statement =
            hashes.entry(index).or_insert_with(|| if index == 0 { String::new() } else { statements.hash(index) });
        let edit = format!("{statement} {} {from} {}", mutant.operator, hash_of(&mutant.to));
        let occurrence = occurrences.entry((index, mutant.function, edit.clone())).or_default();
        *occurrence += 1;
        mutant.anchor = text_hash(format!("{edit} {occurrence}"))[..LOCK_HASH_DIGITS].into();
    }
}
