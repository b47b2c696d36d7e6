//! Capture of the standard types that hold, or point to, other values.

use super::{Blind, Capture, Element, Full};
use crate::trace::format::Collection;
use crate::trace::sink::{Layout, Sink};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::num::Wrapping;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;
use std::sync::Arc;

macro_rules! pointer {
    ($($kind:ty => $address:expr),*) => {$(
        impl<M, T: Capture<M> + ?Sized> Capture<M> for $kind {
            fn capture(&self, sink: &mut Sink) {
                if sink.is_shallow() {
                    let address: fn(&Self) -> *const T = $address;
                    T::capture_pointer(address(self), sink);
                } else {
                    T::capture(self, sink);
                }
            }
        }
    )*};
}

pointer! {
    &T => |this| &raw const **this,
    &mut T => |this| &raw const **this,
    Box<T> => |this| &raw const **this,
    Rc<T> => Rc::as_ptr,
    Arc<T> => Arc::as_ptr
}

/// Writes the length, and as many items as the sink has room for.
fn collection<I: Iterator>(
    sink: &mut Sink,
    kind: Collection,
    len: usize,
    items: impl FnOnce() -> I,
    put: fn(I::Item, &mut Sink),
) {
    let Some(mut open) = sink.open_collection(kind, len) else { return };
    if open.wants_items() {
        for item in items() {
            if !sink.next_item(&mut open) {
                break;
            }
            put(item, sink);
        }
    }
    sink.close_collection(open);
}

impl<M, T: Element<M>> Capture<M> for [T] {
    fn capture(&self, sink: &mut Sink) {
        collection(sink, Collection::List, self.len(), || self.iter(), T::element);
    }

    fn capture_pointer(pointer: *const Self, sink: &mut Sink) {
        collection(sink, Collection::List, pointer.len(), std::iter::empty, T::element);
    }
}

macro_rules! sequence {
    ($([$($extra:tt)*] $kind:ty => $tag:ident),*) => {$(
        impl<M, T: Element<M>, $($extra)*> Capture<M> for $kind {
            fn capture(&self, sink: &mut Sink) {
                collection(sink, Collection::$tag, self.len(), || self.iter(), T::element);
            }
        }
    )*};
}

sequence! {
    [const N: usize] [T; N] => Array, [] Vec<T> => List, [] VecDeque<T> => List, [] LinkedList<T> => List,
    [] BTreeSet<T> => Sorted, [S] HashSet<T, S> => Unordered, [] BinaryHeap<T> => Unordered
}

macro_rules! map {
    ($([$($extra:tt)*] $kind:ty => $tag:ident),*) => {$(
        impl<M, K: Element<M>, V: Element<M>, $($extra)*> Capture<M> for $kind {
            fn capture(&self, sink: &mut Sink) {
                collection(sink, Collection::$tag, self.len(), || self.iter(), |(key, value), sink| {
                    if sink.open_tuple(2) {
                        key.element(sink);
                        value.element(sink);
                        sink.close();
                    }
                });
            }
        }
    )*};
}

map!([] BTreeMap<K, V> => Sorted, [S] HashMap<K, V, S> => Unordered);

macro_rules! tuple {
    ($len:literal: $($kind:ident $index:tt),*) => {
        impl<M, $($kind: Element<M>),*> Capture<M> for ($($kind,)*) {
            fn capture(&self, sink: &mut Sink) {
                if sink.open_tuple($len) {
                    $(self.$index.element(sink);)*
                    sink.close();
                }
            }
        }
    };
}

tuple!(1: A 0);
tuple!(2: A 0, B 1);
tuple!(3: A 0, B 1, C 2);
tuple!(4: A 0, B 1, C 2, D 3);
tuple!(5: A 0, B 1, C 2, D 3, E 4);
tuple!(6: A 0, B 1, C 2, D 3, E 4, F 5);

macro_rules! data {
    ($sink:ident, $layout:literal $(, $field:expr)*) => {{
        static LAYOUT: Layout = Layout::new($layout);
        if $sink.open(&LAYOUT) {
            $($field.element($sink);)*
            $sink.close();
        }
    }};
}

pub(super) fn option<M, T: Element<M>>(value: Option<&T>, sink: &mut Sink) {
    match value {
        Some(value) => data!(sink, "Option Some 0", value),
        None => data!(sink, "Option None "),
    }
}

impl<M, T: Element<M>> Capture<M> for Option<T> {
    fn capture(&self, sink: &mut Sink) {
        option(self.as_ref(), sink);
    }
}

// The two sides have a mode each, so that an unknown error type does not hide the value.
impl<A, B, T: Element<A>, E: Element<B>> Capture<(A, B)> for Result<T, E> {
    fn capture(&self, sink: &mut Sink) {
        match self {
            Ok(value) => data!(sink, "Result Ok 0", value),
            Err(error) => data!(sink, "Result Err 0", error),
        }
    }
}

impl<T: Capture, E: Capture> Capture for Result<T, E> {
    fn capture(&self, sink: &mut Sink) {
        Capture::<(Full, Full)>::capture(self, sink);
    }
}

impl<T, E> Capture<Blind> for Result<T, E> {
    fn capture(&self, sink: &mut Sink) {
        Capture::<(Blind, Blind)>::capture(self, sink);
    }
}

impl<M, T: Element<M>> Capture<M> for Wrapping<T> {
    fn capture(&self, sink: &mut Sink) {
        data!(sink, "Wrapping  0", self.0);
    }
}

impl<M, T: Element<M>> Capture<M> for Range<T> {
    fn capture(&self, sink: &mut Sink) {
        data!(sink, "Range  start,end", self.start, self.end);
    }
}

impl<M, T: Element<M>> Capture<M> for RangeInclusive<T> {
    fn capture(&self, sink: &mut Sink) {
        data!(sink, "RangeInclusive  start(),end()", self.start(), self.end());
    }
}
