//! Finds the tests of a program that a new test can copy: those that spell out the last words of a run, and one text more.

use super::{TestModule, passages::with_holes};
use crate::model::{Api, Code, CommandLine, Form, Template};
use invmine_model::SourceFile;
use invmine_source::parse_source;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use std::ops::Range;
use syn::{Item, Lit};

/// A longer test does more than run the program.
const MOST_STATEMENTS: usize = 4;

#[derive(Default)]
struct Literals {
    /// The arrays that hold only texts.
    lists: Vec<(Range<usize>, Vec<String>)>,
    texts: Vec<(Range<usize>, String)>,
}

fn text_in(tree: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = tree else { return None };
    if let Lit::Str(text) = Lit::new(literal.clone()) { Some(text.value()) } else { None }
}

impl Literals {
    fn read(&mut self, source: &SourceFile, tokens: TokenStream) {
        for tree in tokens {
            let TokenTree::Group(group) = &tree else {
                self.texts.extend(text_in(&tree).map(|text| (source.range(&tree), text)));
                continue;
            };
            let items = group.stream().into_iter().step_by(2).map(|item| text_in(&item));
            match items.collect::<Option<Vec<_>>>().filter(|_| group.delimiter() == Delimiter::Bracket) {
                Some(words) => self.lists.push((source.range(&tree), words)),
                None => self.read(source, group.stream()),
            }
        }
    }
}

/// From the first of the tests' runs that the item spells out.
fn template(api: &Api, module: &TestModule, item: &Item) -> Option<Template> {
    let source = &module.source;
    let mut literals = Literals::default();
    let mut holes = Vec::new();
    let parts = match item {
        Item::Fn(test)
            if test.block.stmts.len() <= MOST_STATEMENTS && matches!(test.sig.output, syn::ReturnType::Default) =>
        {
            literals.read(source, test.block.to_token_stream());
            Vec::from_iter(test.block.stmts.iter().map(|statement| source.range(statement)))
        }
        Item::Macro(call) if call.ident.is_none() => {
            literals.read(source, call.mac.tokens.clone());
            let name = call.mac.tokens.clone().into_iter().next().filter(|it| matches!(it, TokenTree::Ident(_)))?;
            holes.push((source.range(&name), Code::Binding));
            let without_attributes = source.range(&call.mac).start..source.range(call).end;
            vec![without_attributes]
        }
        _ => return None,
    };
    let [(list, last)] = &literals.lists[..] else { return None };
    let is_spelled_out = |line: &CommandLine| {
        let has_input = literals.texts.iter().any(|(_, text)| text.as_bytes() == line.input && !text.is_empty());
        line.words.ends_with(last) && literals.texts.len() == 1 + usize::from(has_input)
    };
    let mut runs = api.starts.iter().map(|run| (run, CommandLine::of(api, run)));
    let (run, CommandLine { words, input, file }) = runs.find(|(_, line)| is_spelled_out(line))?;
    let leading = words.strip_suffix(&last[..])?.to_vec();
    let given = literals.texts.iter().position(|(_, text)| text.as_bytes() == input && !input.is_empty());
    holes.extend(given.map(|at| (literals.texts.remove(at).0, Code::Argument(2))));
    let [(expected, output)] = &literals.texts[..] else { return None };
    holes.extend([(list.clone(), Code::Argument(0)), (expected.clone(), Code::Argument(1))]);
    holes.sort_by_key(|(range, _)| range.start);
    Some(Template {
        module: module.module(),
        lines: parts.into_iter().map(|part| Code::Node(Form::Joined, with_holes(source, part, &holes))).collect(),
        is_item: matches!(item, Item::Macro(_)),
        run: run.clone(),
        output: output.clone(),
        leading,
        file: file.map(|(_, text)| text),
        input: given.is_none().then_some(input),
    })
}

/// Whether the other text is the run's output is not known yet.
pub fn of_tests(api: &Api, modules: &[TestModule]) -> Vec<Template> {
    let mut all = Vec::new();
    for module in modules.iter().filter(|module| module.target.is_integration()) {
        let Ok((file, _)) = parse_source(&module.source) else { continue };
        for item in module.module().items(&file).unwrap_or_default() {
            all.extend(template(api, module, item));
        }
    }
    all
}
