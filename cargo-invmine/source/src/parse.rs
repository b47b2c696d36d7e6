//! Reads and parses one source file, within limits.

use anyhow::{Result, anyhow, bail, ensure};
use invmine_model::SourceFile;
use proc_macro2::{Span, TokenStream, TokenTree};
use std::path::Path;
use syn::visit::Visit;

/// Past these a file is generated or hostile, and parsing it takes too much memory or stack.
const MAX_BYTES: u64 = 8 << 20;
const MAX_NESTING: usize = 256;
/// Each operator, method call or `else if` in a row nests once. A mutant's id is a hash of all that it is applied to.
const MAX_DEPTH: usize = 600;

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
    Ok(())
}

pub fn read_source(name: String, path: &Path) -> Result<SourceFile> {
    check_size(path.metadata()?.len())?;
    Ok(SourceFile::new(name, path.to_owned(), std::fs::read_to_string(path)?))
}

/// As if the file held these bytes.
pub fn source_from(name: String, path: &Path, bytes: &[u8]) -> Result<SourceFile> {
    check_size(bytes.len() as u64)?;
    Ok(SourceFile::new(name, path.to_owned(), str::from_utf8(bytes)?.to_owned()))
}

pub fn parse_source(source: &SourceFile) -> Result<(syn::File, TokenStream)> {
    let at = |span: Span| source.line(source.range(&span).start);
    let tokens = source.text[source.preamble..].parse::<TokenStream>();
    let tokens = tokens.map_err(|error| anyhow!("line {}: {error}", at(error.span())))?;
    ensure!(is_shallower(tokens.clone(), MAX_NESTING), "its brackets nest more than {MAX_NESTING} deep");
    let file = syn::parse2(tokens.clone()).or_else(|error| {
        let modern = super::edition_2015::modernize(tokens.clone());
        syn::parse2(modern).map_err(|_| anyhow!("line {}: {error}", at(error.span())))
    })?;
    let mut depth = Depth::default();
    depth.visit_file(&file);
    if depth.is_exceeded {
        // Even dropping it recurses.
        std::mem::forget(file);
        bail!("it has an expression of more than {MAX_DEPTH} operators, calls or branches in a row");
    }
    Ok((file, tokens))
}

#[derive(Default)]
struct Depth {
    now: usize,
    is_exceeded: bool,
}

impl Visit<'_> for Depth {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        self.is_exceeded |= self.now > MAX_DEPTH;
        if !self.is_exceeded {
            self.now += 1;
            syn::visit::visit_expr(self, expr);
            self.now -= 1;
        }
    }
}

fn is_shallower(tokens: TokenStream, limit: usize) -> bool {
    tokens.into_iter().all(|tree| match tree {
        TokenTree::Group(group) => limit > 0 && is_shallower(group.stream(), limit - 1),
        _ => true,
    })
}
