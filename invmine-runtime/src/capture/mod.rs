//! Captures a value with no trait bound and without running the project's code.
//!
//! `look(&value).write(sink)` resolves, by auto-deref, to the first view whose bound holds.

mod cells;
mod containers;
pub mod foreign;
pub mod primitive;
mod scalars;

use crate::trace::sink::Sink;
use foreign::{AsBytes, AsText, ByDebug, ByLength};
use primitive::Erased;
use std::ops::Deref;

/// Everything inside the value can be captured.
pub struct Full;
/// Only the container is known; its elements are captured if they turn out to be primitives.
pub struct Blind;

/// As [`Blind`], one level further in, as for a `Vec<Option<T>>`.
pub struct Nested;

pub trait Capture<Mode = Full> {
    fn capture(&self, sink: &mut Sink);

    /// Captures what a pointer to the value tells without being followed.
    fn capture_pointer(_pointer: *const Self, sink: &mut Sink) {
        sink.opaque();
    }
}

/// How a container captures what it holds.
pub trait Element<Mode> {
    fn element(&self, sink: &mut Sink);
}

impl<T: Capture + ?Sized> Element<Full> for T {
    fn element(&self, sink: &mut Sink) {
        self.capture(sink);
    }
}

impl<T: Capture<Blind> + ?Sized> Element<Nested> for T {
    fn element(&self, sink: &mut Sink) {
        self.capture(sink);
    }
}

impl<T: ?Sized> Element<Blind> for T {
    fn element(&self, sink: &mut Sink) {
        sink.erased(Erased::new(self));
    }
}

pub struct Unknown<'a, T: ?Sized>(&'a T);

impl<T: ?Sized> Unknown<'_, T> {
    pub fn write(&self, sink: &mut Sink) {
        sink.erased(Erased::new(self.0));
    }
}

macro_rules! view {
    ($name:ident: $kind:ident<$mode:ty>, $method:ident, else $next:ident) => {
        pub struct $name<'a, T: ?Sized>(&'a T, $next<'a, T>);

        impl<T: $kind<$mode> + ?Sized> $name<'_, T> {
            pub fn write(&self, sink: &mut Sink) {
                self.0.$method(sink);
            }
        }

        impl<'a, T: ?Sized> Deref for $name<'a, T> {
            type Target = $next<'a, T>;

            fn deref(&self) -> &Self::Target {
                &self.1
            }
        }
    };
}

view!(Whole: Capture<Full>, capture, else KnownOk);
view!(KnownOk: Capture<(Full, Blind)>, capture, else KnownErr);
view!(KnownErr: Capture<(Blind, Full)>, capture, else Layers);
view!(Layers: Capture<Nested>, capture, else WithTexts);
view!(WithTexts: Capture<AsText>, capture, else WithBytes);
view!(WithBytes: Capture<AsBytes>, capture, else WithVariants);
view!(WithVariants: Capture<ByDebug>, capture, else Shape);
view!(Shape: Capture<Blind>, capture, else Text);
view!(Text: Element<AsText>, element, else Bytes);
view!(Bytes: Element<AsBytes>, element, else Length);
view!(Length: Element<ByLength>, element, else Variant);
view!(Variant: Element<ByDebug>, element, else Unknown);

pub fn look<T: ?Sized>(value: &T) -> Whole<'_, T> {
    let foreign = Text(value, Bytes(value, Length(value, Variant(value, Unknown(value)))));
    let holding = WithTexts(value, WithBytes(value, WithVariants(value, Shape(value, foreign))));
    Whole(value, KnownOk(value, KnownErr(value, Layers(value, holding))))
}
