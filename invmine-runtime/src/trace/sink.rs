//! Encodes the values of one record, within bounds of depth and size.

use super::format::{Collection, MAX_DEPTH, tag};
use super::writer::{self, Locked};
use crate::capture::primitive::{Erased, Primitive};
use crate::describe::text::Text;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Values captured for one argument, counting nested ones.
const NODES: u32 = 96;
const ITEMS: u32 = 16;
const NODES_PER_UNORDERED_ITEM: u32 = 6;
const TEXT_BYTES: usize = 80;
const RECORD_BYTES: usize = 16_000;

/// The names of a struct or an enum variant: `"Type Variant field,field"`.
pub struct Layout {
    text: &'static str,
    id: AtomicU32,
}

impl Layout {
    pub const fn new(text: &'static str) -> Self {
        Self { text, id: AtomicU32::new(0) }
    }
}

/// An open record, which ends when this is dropped.
pub struct Sink {
    buffer: Locked,
    depth: u8,
    nodes: u32,
    /// At this depth and below it, pointers may dangle and are not followed.
    shallow_from: u8,
    /// It takes the place of the record, if the value is being described.
    text: Option<Text>,
}

pub struct OpenCollection {
    items_left: u32,
    /// For an unordered collection: the nodes left outside it.
    outer_nodes: Option<u32>,
}

impl OpenCollection {
    pub fn wants_items(&self) -> bool {
        self.items_left > 0
    }
}

impl Sink {
    pub(super) fn new(buffer: Locked) -> Self {
        Self { buffer, depth: 0, nodes: NODES, shallow_from: u8::MAX, text: None }
    }

    pub(crate) fn describing(text: Text) -> Self {
        Self { buffer: writer::lock(), depth: 0, nodes: NODES, shallow_from: u8::MAX, text: Some(text) }
    }

    /// `false` if it is writing a trace, for which no code of the user's may run.
    pub(crate) fn debug(&mut self, value: &dyn std::fmt::Debug) -> bool {
        let is_shallow = self.is_shallow();
        let Some(text) = self.text.as_mut().filter(|_| !is_shallow) else { return false };
        if text.start() {
            text.debug(value);
        }
        true
    }

    /// Stops following pointers until the value that is now open is closed.
    pub fn distrust_pointers(&mut self) {
        self.shallow_from = self.shallow_from.min(self.depth);
    }

    pub fn is_shallow(&self) -> bool {
        self.depth >= self.shallow_from
    }

    pub(crate) fn is_describing(&self) -> bool {
        self.text.is_some()
    }

    /// A collection whose items are not read.
    pub(crate) fn length_only(&mut self, len: usize) {
        if let Some(open) = self.open_collection(Collection::Unordered, len) {
            self.close_collection(open);
        }
    }

    /// A variant whose name is known only now, without its fields.
    pub(crate) fn variant(&mut self, type_name: &str, variant: &str) {
        if self.start(tag::NEW_DATA, false) {
            self.buffer.layouts += 1;
            self.buffer.number((type_name.len() + variant.len() + 2) as u128);
            for part in [type_name, " ", variant, " "] {
                self.buffer.raw(part.as_bytes());
            }
        }
    }

    pub fn opaque(&mut self) {
        match &mut self.text {
            Some(text) => text.unknown(),
            None => self.buffer.raw(&[tag::OPAQUE]),
        }
    }

    /// Starts a value, or writes an opaque one if there is no room. Each argument gets its own
    /// allowance, which only collections are cut to: a late field matters as much as an early one.
    fn start(&mut self, tag: u8, nests: bool) -> bool {
        if let Some(text) = &mut self.text {
            let fits = text.start();
            self.depth += u8::from(fits && nests);
            return fits;
        }
        self.nodes = if self.depth == 0 { NODES } else { self.nodes.saturating_sub(1) };
        let fits = self.buffer.record_len() < RECORD_BYTES && !(nests && self.depth >= MAX_DEPTH);
        self.buffer.raw(&[if fits { tag } else { tag::OPAQUE }]);
        self.depth += u8::from(fits && nests);
        fits
    }

    pub fn erased(&mut self, value: Erased) {
        match if self.is_shallow() { value.inline_primitive() } else { value.primitive() } {
            Some(value) => self.primitive(value),
            None if value.is_empty() && self.debug(&()) => {}
            None => self.opaque(),
        }
    }

    pub fn primitive(&mut self, value: Primitive) {
        if let Some(text) = &mut self.text {
            if text.start() {
                text.debug(&value);
            }
            return;
        }
        let (tag, number) = match value {
            Primitive::Bool(value) => (if value { tag::TRUE } else { tag::FALSE }, None),
            Primitive::Char(value) => (tag::CHAR, Some(value.into())),
            // Swapped, so that the zeros of a round number are the bytes that are left out.
            Primitive::F32(value) => (tag::F32, Some(value.to_bits().swap_bytes().into())),
            Primitive::F64(value) => (tag::F64, Some(value.to_bits().swap_bytes().into())),
            Primitive::Int(kind, value) => {
                let zigzag = if kind.is_signed() { (value << 1) ^ (value >> 127) } else { value };
                (tag::INT + kind as u8, Some(zigzag as u128))
            }
            Primitive::Str(text) => return self.text(text.len(), text.as_bytes()),
        };
        if let (true, Some(number)) = (self.start(tag, false), number) {
            self.buffer.number(number);
        }
    }

    pub fn text(&mut self, len: usize, bytes: &[u8]) {
        if self.text.is_some() {
            match std::str::from_utf8(bytes) {
                Ok(whole) if whole.len() == len => self.primitive(Primitive::Str(whole)),
                _ => self.opaque(),
            }
        } else if self.start(tag::TEXT, false) {
            let start = &bytes[..bytes.len().min(TEXT_BYTES)];
            self.buffer.number(len as u128);
            self.buffer.number(start.len() as u128);
            self.buffer.raw(start);
        }
    }

    /// If this gives `true`, write each field and then [`close`](Self::close).
    pub fn open(&mut self, layout: &'static Layout) -> bool {
        let id = layout.id.load(Relaxed);
        if !self.start(if id == 0 { tag::NEW_DATA } else { tag::DATA }, true) {
            return false;
        }
        if let Some(text) = &mut self.text {
            text.open_data(layout.text);
        } else if id == 0 {
            self.buffer.layouts += 1;
            layout.id.store(self.buffer.layouts, Relaxed);
            self.buffer.string(layout.text);
        } else {
            self.buffer.number(id.into());
        }
        true
    }

    pub fn open_tuple(&mut self, len: u8) -> bool {
        let opened = self.start(tag::TUPLE, true);
        match &mut self.text {
            _ if !opened => {}
            Some(text) => text.open(["(", ")"], ""),
            None => self.buffer.raw(&[len]),
        }
        opened
    }

    pub fn close(&mut self) {
        if self.shallow_from == self.depth {
            self.shallow_from = u8::MAX;
        }
        self.depth -= 1;
        if let Some(text) = &mut self.text {
            text.close();
        }
    }

    pub fn open_collection(&mut self, kind: Collection, len: usize) -> Option<OpenCollection> {
        if !self.start(tag::COLLECTION + kind as u8, true) {
            return None;
        }
        let is_shallow = self.is_shallow() && kind != Collection::Array;
        if let Some(text) = &mut self.text {
            text.open(if kind >= Collection::Sorted { ["{", "}"] } else { ["[", "]"] }, "");
            if is_shallow && len > 0 {
                text.unknown();
            }
            return Some(OpenCollection { items_left: u32::from(!is_shallow), outer_nodes: None });
        }
        self.buffer.number(len as u128);
        let unordered = kind == Collection::Unordered;
        // Part of an unordered collection would differ from run to run: it is all or nothing.
        let hidden = is_shallow || (unordered && len > ITEMS as usize);
        let items_left = if hidden || self.nodes == 0 { 0 } else { ITEMS };
        Some(OpenCollection { items_left, outer_nodes: unordered.then_some(self.nodes) })
    }

    pub fn next_item(&mut self, open: &mut OpenCollection) -> bool {
        if let Some(text) = &mut self.text {
            return text.has_room() || text.start();
        }
        if open.outer_nodes.is_some() {
            self.nodes = NODES_PER_UNORDERED_ITEM;
        }
        let wanted = open.items_left > 0 && self.nodes > 0;
        open.items_left -= u32::from(wanted);
        wanted
    }

    pub fn close_collection(&mut self, open: OpenCollection) {
        if let Some(nodes) = open.outer_nodes {
            self.nodes = nodes.saturating_sub(ITEMS);
        }
        if self.text.is_none() {
            self.buffer.raw(&[tag::END]);
        }
        self.close();
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        match &self.text {
            Some(text) => text.finish(),
            None => self.buffer.end(),
        }
    }
}
