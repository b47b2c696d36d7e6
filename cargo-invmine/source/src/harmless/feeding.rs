//! A variable that only harmless code reads is harmless too, as in `let room = n * 2; Vec::with_capacity(room)`.

use super::{Zone, is_plain};
use invmine_model::SourceFile;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::{collections::HashMap, ops::Range};
use syn::visit::{self, Visit};
use syn::{Block, Local, LocalInit, Pat, Stmt, ext::IdentExt};

type Uses = HashMap<String, Vec<Range<usize>>>;

struct Feeding<'a> {
    source: &'a SourceFile,
    /// In order of their starts.
    zones: &'a mut Vec<Zone>,
}

pub fn widen(source: &SourceFile, file: &syn::File, zones: &mut Vec<Zone>) {
    zones.sort_by_key(|zone| zone.range.start);
    Feeding { source, zones }.visit_file(file);
}

impl Feeding<'_> {
    /// A format string can name a variable too.
    fn add_uses(&self, tokens: TokenStream, uses: &mut Uses) {
        for tree in tokens {
            let names = match &tree {
                TokenTree::Group(group) => {
                    self.add_uses(group.stream(), uses);
                    continue;
                }
                TokenTree::Ident(name) => name.unraw().to_string(),
                TokenTree::Literal(literal) => literal.to_string(),
                TokenTree::Punct(_) => continue,
            };
            for name in names.split(|it: char| !it.is_alphanumeric() && it != '_') {
                uses.entry(name.into()).or_default().push(self.source.range(&tree));
            }
        }
    }

    fn starting_in(&self, range: &Range<usize>) -> &[Zone] {
        let [first, end] = [range.start, range.end].map(|at| self.zones.partition_point(|it| it.range.start < at));
        &self.zones[first..end]
    }

    fn fed(&self, local: &Local, later: &Uses, scope: &Range<usize>) -> Option<Zone> {
        let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        let (Pat::Ident(variable), Some(LocalInit { expr, diverge: None, .. })) = (pattern, &local.init) else {
            return None;
        };
        let zones = self.starting_in(scope).iter().filter(|zone| zone.only.is_none());
        let mut reasons = later
            .get(&variable.ident.unraw().to_string())?
            .iter()
            .map(|at| zones.clone().find(|zone| zone.holds(at)).map(|zone| zone.reason));
        let reason = reasons.next()??;
        (is_plain(expr) && reasons.all(|it| it.is_some())).then(|| Zone::all(self.source.range(expr), reason))
    }
}

impl Visit<'_> for Feeding<'_> {
    fn visit_block(&mut self, block: &Block) {
        let (scope, mut later) = (self.source.range(&block.brace_token.span.join()), Uses::new());
        if self.starting_in(&scope).is_empty() {
            return;
        }
        visit::visit_block(self, block);
        for statement in block.stmts.iter().rev() {
            if let Stmt::Local(local) = statement
                && let Some(zone) = self.fed(local, &later, &scope)
            {
                self.zones.insert(self.zones.partition_point(|it| it.range.start < zone.range.start), zone);
            }
            self.add_uses(statement.to_token_stream(), &mut later);
        }
    }
}
