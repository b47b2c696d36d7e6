//! Finds the items that differ between two revisions of a program, wherever each has moved.

mod marks;
mod tokens;
mod undoing;

pub use marks::{describe, describe_alike, identities, marks, nearest_mutants};
pub use undoing::{Files, undoing};

use super::source_items::{self, Kind, SourceItem};
use invmine_model::{Change, ChangedItem, Hunk, ItemKind, NEW, Names, OLD, Program, SourceFile, Span};
use std::collections::HashMap;
use std::ops::Range;

/// An item of product code, with its file.
#[derive(Clone, Copy)]
struct Located<'a>(&'a SourceFile, &'a SourceItem);

fn span(source: &SourceFile, bytes: Range<usize>) -> Span {
    let lines = [source.line(bytes.start), source.line(bytes.end.saturating_sub(1).max(bytes.start))];
    Span { file: source.name.clone(), bytes, lines }
}

impl Located<'_> {
    fn kind(self) -> ItemKind {
        match self.1.kind {
            _ if self.1.import.is_some() => ItemKind::Import,
            _ if self.1.signature.is_some() => ItemKind::Function,
            Kind::Value | Kind::Macro | Kind::MacroCall => ItemKind::Value,
            _ => ItemKind::Other,
        }
    }

    fn span(self) -> Span {
        span(self.0, self.1.extent.clone())
    }

    /// An enum's other names are its variants, which come and go.
    fn enum_name(self) -> Option<String> {
        let text = Some(&self.0.text[self.1.extent.clone()]).filter(|_| self.1.kind == Kind::Other)?;
        Some(syn::parse_str::<syn::ItemEnum>(text).ok()?.ident.to_string())
    }

    /// What it is known by in the other revision, the surest first. A macro's call has no name but the macro's.
    fn keys(self) -> [String; 4] {
        let Located(SourceFile { name: file, text, .. }, SourceItem { scope, names, extent, kind, .. }) = self;
        let called = text[extent.clone()].split_once('!').filter(|_| *kind == Kind::MacroCall).map(|it| it.0);
        let names = self.enum_name().map_or(names.clone(), |name| [name].into());
        let own = format!("{} {names:?} {called:?} {}", self.kind() as u8, extent.is_empty());
        let anywhere = |key: String| if self.kind() == ItemKind::Import { format!("{file} {key}") } else { key };
        [format!("{file} {scope} {own}"), anywhere(format!("{scope} {own}")), format!("{file} {own}"), anywhere(own)]
    }
}

/// The items that are no test code, and lie in no function.
fn cut(source: &SourceFile) -> Vec<SourceItem> {
    let mut end = 0;
    let mut source_items = source_items::source_items(source, false).unwrap_or_default();
    source_items.sort_by_key(|source_item| source_item.extent.start);
    source_items.retain(|source_item| {
        let is_outermost = source_item.extent.start >= end;
        end = end.max(source_item.extent.end);
        is_outermost && !source_item.is_test_code
    });
    source_items
}

/// Takes out of both lists the items with equal keys, in order.
fn pair<'a>(sides: &mut [Vec<Located<'a>>; 2], key: impl Fn(Located) -> String) -> Vec<[Option<Located<'a>>; 2]> {
    let mut waiting = HashMap::<String, Vec<usize>>::new();
    for (index, &old) in sides[OLD].iter().enumerate().rev() {
        waiting.entry(key(old)).or_default().push(index);
    }
    let mut olds = Vec::from_iter(sides[OLD].drain(..).map(Some));
    let mut pairs = Vec::new();
    sides[NEW].retain(|&new| {
        let partner = waiting.get_mut(&key(new)).and_then(Vec::pop);
        pairs.extend(partner.map(|index| [olds[index].take(), Some(new)]));
        partner.is_none()
    });
    sides[OLD].extend(olds.into_iter().flatten());
    pairs
}

pub fn between(programs: [&Program; 2]) -> Change {
    let is_changed = |side: usize, source: &SourceFile| {
        programs[1 - side].source_named(&source.name).is_none_or(|other| other.text != source.text)
    };
    let cut_files = |side: usize, wanted: bool| {
        let sources = programs[side].files.iter().map(|file| &file.source);
        Vec::from_iter(sources.filter(|it| is_changed(side, it) == wanted).map(|it| (it, cut(it))))
    };
    let changed_files = [OLD, NEW].map(|side| cut_files(side, true));
    let in_changed_files = changed_files.each_ref().map(|files| located(files));

    let mut left = in_changed_files.clone();
    pair(&mut left, |it| format!("{} {}", it.0.name, it.1.code.hash));
    pair(&mut left, |it| format!("{} {}", it.keys()[3], it.1.code.hash));
    let mut pairs = Vec::from_iter((0..4).flat_map(|rank| pair(&mut left, |it| it.keys()[rank].clone())));
    pairs.extend(left[OLD].iter().map(|&old| [Some(old), None]).chain(left[NEW].iter().map(|&new| [None, Some(new)])));

    let has_users = pairs.iter().any(|it| it[OLD].is_some_and(|old| old.kind() != ItemKind::Function));
    let other_files = if has_users { cut_files(NEW, false) } else { Vec::new() };
    let everything = in_changed_files.clone().map(|own| [own, located(&other_files)].concat());
    let mut change = Change::default();
    for pair in pairs {
        add(&mut change, pair, programs, &everything);
    }
    change
}

fn located<'a>(files: &'a [(&'a SourceFile, Vec<SourceItem>)]) -> Vec<Located<'a>> {
    files
        .iter()
        .flat_map(|(source, source_items)| source_items.iter().map(|source_item| Located(source, source_item)))
        .collect()
}

fn add(change: &mut Change, pair: [Option<Located>; 2], programs: [&Program; 2], all: &[Vec<Located>; 2]) {
    let side = usize::from(pair[NEW].is_some());
    let Some(own) = pair[side] else { return };
    let (item, spans) = (change.items.next_idx(), pair.map(|it| it.map(Located::span)));
    let (mut kind, mut changes_only_a_limit) = (own.kind(), false);
    let whole = own.span();
    let function =
        programs[side].functions.iter().find(|it| whole.holds(&programs[side].source(it.file).name, it.range.start));
    let owner = function.filter(|_| own.1.signature.is_some()).and_then(|it| it.owner.0.last());
    match pair {
        [Some(old), Some(new)] if !new.1.extent.is_empty() => {
            let edits = tokens::edits([(old.0, old.1.extent.clone()), (new.0, new.1.extent.clone())], owner);
            // Such as `#[inline]`, or `pub`.
            let is_before_signature = |it: &tokens::Edit| {
                [old, new]
                    .iter()
                    .zip(&it.bytes)
                    .all(|(own, bytes)| own.1.signature.as_ref().is_some_and(|it| bytes.end <= it.0))
            };
            if edits.is_empty() {
                return;
            } else if edits.iter().all(is_before_signature) {
                kind = ItemKind::Other;
            }
            changes_only_a_limit = edits.iter().all(|edit| edit.changes_a_limit);
            change.hunks.extend(edits.into_iter().map(|tokens::Edit { bytes: [then, now], .. }| Hunk {
                item,
                old_text: Some(old.0.text[then.clone()].into()),
                spans: [Some(span(old.0, then)), Some(span(new.0, now))],
            }));
        }
        _ => drop(change.hunks.push(Hunk { item, spans: spans.clone(), old_text: None })),
    }

    let title = match function.filter(|_| own.1.signature.is_some()) {
        Some(function) => function.title.clone(),
        None => own.enum_name().or(own.1.names.first().cloned()).unwrap_or_else(|| own.0.excerpt(own.1.extent.clone())),
    };
    let (users, used_as) = match pair {
        [Some(_), Some(_)] if own.1.signature.is_none() => users(own, all),
        _ => Default::default(),
    };
    let names = if kind == own.kind() { own.1.names.clone() } else { Names::new() };
    let mentions = pair.map(|it| it.map(|it| it.1.code.mentions.clone()).unwrap_or_default());
    let restoration = (side == OLD).then(|| restoration(own, &all[NEW])).flatten();
    change.items.push(ChangedItem {
        title,
        kind,
        spans,
        names,
        mentions,
        users,
        used_as,
        restoration,
        changes_only_a_limit,
    });
}

/// The functions that use an item, and for a macro's call the macro; and the names by which they do.
fn users(own: Located, all: &[Vec<Located>; 2]) -> ([Vec<Span>; 2], Names) {
    let mut names = own.1.names.clone();
    let is_through = |kind| matches!(kind, Kind::Value | Kind::Macro);
    let users = all.each_ref().map(|all| {
        let found = source_items::users(all.iter().map(|it| it.1), own.1.names.clone(), is_through);
        let mut found = Vec::from_iter(found.into_iter().map(|index| all[index]));
        found.retain(|it| own.kind() != ItemKind::Import || it.0.name == own.0.name);
        names.extend(found.iter().filter(|it| is_through(it.1.kind)).flat_map(|it| it.1.names.iter().cloned()));
        let is_called = |it: &&Located| {
            own.1.kind == Kind::MacroCall && it.1.kind == Kind::Macro && !it.1.names.is_disjoint(&own.1.code.mentions)
        };
        found.iter().chain(all.iter().filter(is_called)).map(|it| it.span()).collect()
    });
    (users, names)
}

/// A removed item can go before any that has its place.
fn restoration(own: Located, present: &[Located]) -> Option<(String, Span)> {
    let is_beside = |it: &&Located| it.0.name == own.0.name && it.1.scope == own.1.scope && it.1.kind != Kind::Scope;
    let neighbour = present.iter().find(is_beside)?;
    let text = own.1.import.clone().unwrap_or_else(|| own.0.text[own.1.extent.clone()].into());
    Some((text, span(neighbour.0, neighbour.1.extent.start..neighbour.1.extent.start)))
}
