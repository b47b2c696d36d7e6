//! Capture of the standard types that hold no value of the user's.

use super::{Capture, primitive::Primitive};
use crate::trace::format::IntKind;
use crate::trace::sink::{Layout, Sink};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::num::NonZero;
use std::time::Duration;

macro_rules! capture {
    ($kind:ty, |$value:ident, $sink:ident| $body:expr) => {
        impl Capture for $kind {
            fn capture(&self, $sink: &mut Sink) {
                let $value = self;
                $body
            }
        }
    };
}

static NON_ZERO: Layout = Layout::new("NonZero  get()");

macro_rules! integers {
    ($($kind:ty => $tag:ident),*) => {$(
        capture!($kind, |value, sink| sink.primitive(Primitive::Int(IntKind::$tag, *value as i128)));
        capture!(NonZero<$kind>, |value, sink| if sink.open(&NON_ZERO) {
            value.get().capture(sink);
            sink.close();
        });
    )*};
}

integers! {
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => Usize,
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => Isize
}

capture!(f32, |value, sink| sink.primitive(Primitive::F32(*value)));
capture!(f64, |value, sink| sink.primitive(Primitive::F64(*value)));
capture!(bool, |value, sink| sink.primitive(Primitive::Bool(*value)));
capture!(char, |value, sink| sink.primitive(Primitive::Char(*value)));
capture!((), |_unit, sink| if sink.open_tuple(0) {
    sink.close();
});

impl Capture for str {
    fn capture(&self, sink: &mut Sink) {
        sink.primitive(Primitive::Str(self));
    }

    fn capture_pointer(pointer: *const Self, sink: &mut Sink) {
        sink.text((pointer as *const [u8]).len(), &[]);
    }
}

capture!(String, |text, sink| if sink.is_shallow() {
    sink.text(text.len(), &[]);
} else {
    text.as_str().capture(sink);
});

capture!(Cow<'_, str>, |text, sink| match text {
    Cow::Borrowed(text) => text.capture(sink),
    Cow::Owned(text) => text.capture(sink),
});

capture!(Ordering, |order, sink| {
    static LAYOUTS: [Layout; 3] =
        [Layout::new("Ordering Less "), Layout::new("Ordering Equal "), Layout::new("Ordering Greater ")];
    if sink.open(&LAYOUTS[(*order as isize + 1) as usize]) {
        sink.close();
    }
});

capture!(Duration, |duration, sink| {
    static LAYOUT: Layout = Layout::new("Duration  as_secs(),subsec_nanos()");
    if sink.open(&LAYOUT) {
        duration.as_secs().capture(sink);
        duration.subsec_nanos().capture(sink);
        sink.close();
    }
});
