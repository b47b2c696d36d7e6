//! Reads and parses one source file, within limits.

use crate::model::SourceFile;
use anyhow::{Result, anyhow, ensure};
use proc_macro2::{Span, TokenStream, TokenTree};
use std::path::Path;

/// Past these a file is generated or hostile, and parsing it takes too much memory or stack.
const MAX_BYTES: u64 = 8 << 20;
const MAX_NESTING: usize = 256;

pub fn read_source(name: String, path: &Path) -> Result<SourceFile> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
    Ok(SourceFile::new(name, path.to_owned(), std::fs::read_to_string(path)?))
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
    Ok((file, tokens))
}

fn is_shallower(tokens: TokenStream, limit: usize) -> bool {
    tokens.into_iter().all(|tree| match tree {
        TokenTree::Group(group) => limit > 0 && is_shallower(group.stream(), limit - 1),
        _ => true,
    })
}
