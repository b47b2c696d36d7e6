//! Near variants of the literals in a failing test, each behind a switch as a mutant is.

use super::{macros::name_of, parse_source};
use invmine_codegen::marks;
use invmine_model::{Condition, File, Form, Mutant, MutantKey, Program, SourceFile, text_hash};
use proc_macro2::Literal;
use std::{collections::BTreeSet, ops::Range};
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Token, punctuated::Punctuated};

/// The operator of such a mutant.
pub const INPUT: &str = "INPUT";
const MOST_VARIANTS: usize = 300;
/// Each piece of a text is left out in turn, for pieces of so many sizes.
const CUTS: [usize; 4] = [2, 4, 8, 16];
/// The macros whose arguments are expressions, and how many of those come before a format string.
const MACROS: [(&str, usize); 4] = [("assert", 1), ("assert_eq", 2), ("assert_ne", 2), ("vec", usize::MAX)];

/// Shorter ones, and then those with one digit changed.
fn texts(text: &str) -> Vec<String> {
    let (characters, lines) =
        (Vec::from_iter(text.chars().map(String::from)), Vec::from_iter(text.split_inclusive('\n').map(String::from)));
    let mut all = vec![String::new()];
    for (units, cuts) in CUTS.iter().flat_map(|&cuts| [(&lines, cuts), (&characters, cuts)]) {
        let size = units.len().div_ceil(cuts).max(1);
        let without = |start: usize| units[..start].concat() + &units[units.len().min(start + size)..].concat();
        all.extend((0..units.len()).step_by(size).map(without));
    }
    let digits =
        text.char_indices().filter(|&(at, it)| it.is_ascii_digit() && !text[at + 1..].starts_with(char::is_numeric));
    for (at, digit) in digits {
        all.push(format!(
            "{}{}{}",
            &text[..at],
            if digit == '0' { '1' } else { (digit as u8 - 1) as char },
            &text[at + 1..]
        ));
    }
    let mut seen = BTreeSet::from([text.to_owned()]);
    all.into_iter().filter(|it| seen.insert(it.clone())).collect()
}

fn variants(literal: &Lit) -> Vec<String> {
    match literal {
        Lit::Str(text) => texts(&text.value()).iter().map(|it| Literal::string(it).to_string()).collect(),
        Lit::Bool(truth) => vec![(!truth.value).to_string()],
        Lit::Int(number) if let Ok(value) = number.base10_parse::<u64>() => {
            // One more than 127 or 255 may not fit the type.
            let above = value.checked_add(1).filter(|above| *above < 128 || !above.is_power_of_two());
            let near = BTreeSet::from_iter([0, 1, value / 2, value.saturating_sub(1)].into_iter().chain(above));
            near.into_iter().filter(|&it| it != value).map(|it| format!("{it}{}", number.suffix())).collect()
        }
        _ => Vec::new(),
    }
}

struct Finder<'a> {
    source: &'a SourceFile,
    test: &'a str,
    is_inside: bool,
    found: Vec<(Range<usize>, Vec<String>)>,
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.is_inside = function.sig.ident == self.test && marks::is_test_code(&function.attrs);
        self.visit_block(&function.block);
        self.is_inside = false;
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        if self.is_inside && !matches!(statement, syn::Stmt::Item(_)) {
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Lit(it) if self.is_inside => self.found.push((self.source.range(it), variants(&it.lit))),
            Expr::Repeat(it) => self.visit_expr(&it.expr),
            Expr::MethodCall(it) if it.method == "expect" => self.visit_expr(&it.receiver),
            Expr::Const(_) => {}
            // A borrowed literal may have to outlive its statement.
            Expr::Reference(it) if matches!(*it.expr, Expr::Lit(_)) => {}
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let values = MACROS.iter().find(|it| it.0 == name_of(call)).map_or(0, |it| it.1);
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).unwrap_or_default();
        arguments.iter().take(values).for_each(|argument| self.visit_expr(argument));
    }

    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

/// `false` if the file has no test of that name.
pub fn add_test_inputs(program: &mut Program, source: &SourceFile, test: &str) -> bool {
    let mut finder = Finder { source, test, is_inside: false, found: Vec::new() };
    if source.text.contains(test)
        && let Ok((file, _)) = parse_source(source)
    {
        finder.visit_file(&file);
    }
    let Some(runtime) = program.files.first().map(|file| file.runtime.clone()).filter(|_| !finder.found.is_empty())
    else {
        return false;
    };
    let file = program.files.position(|file| file.source.path == source.path);
    let file = file.unwrap_or_else(|| {
        program.files.push(File { source: source.clone(), runtime, removed_attributes: Vec::new() })
    });
    let condition =
        program.conditions.push(Condition { file, attributes: String::new(), predicates: Vec::new(), inside: None });
    let each = (MOST_VARIANTS / finder.found.len()).max(1);
    for (range, variants) in finder.found.into_iter().take(MOST_VARIANTS) {
        program.mutants.extend(variants.into_iter().take(each).map(|to| Mutant {
            key: MutantKey(text_hash(format!("{} {range:?} {to}", source.name))),
            file,
            range: range.clone(),
            to,
            operator: INPUT,
            form: Form::Copies { scalar: false },
            host: Some(range.clone()),
            item: test.into(),
            condition,
            ..Mutant::default()
        }));
    }
    program.group_sites();
    true
}

#[test]
fn a_text_is_cut_and_its_numbers_are_lowered() {
    assert_eq!(texts("é10"), ["", "0", "é1", "10", "é0", "é11"]);
}
