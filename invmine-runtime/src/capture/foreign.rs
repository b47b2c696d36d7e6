//! Capture of other crates' types, by what they show with no effect: a text, bytes, a length, a variant or a number.
//!
//! That runs the other crate's code. So it is done only for a type whose name has nothing of the project's in it.

use super::{Capture, Element, primitive::Erased, primitive::Primitive};
use crate::trace::format::IntKind;
use crate::trace::sink::Sink;
use std::fmt::{self, Debug, Write};
use std::mem::{Discriminant, needs_drop};
use std::sync::OnceLock;

/// The project's dependencies, with spaces between. With none, all such values are opaque.
pub static CRATES: OnceLock<&str> = OnceLock::new();

const STANDARD: [&str; 3] = ["std", "core", "alloc"];
const LONGEST_WORD: usize = 40;

pub struct AsText;
pub struct AsBytes;
pub struct ByLength;
pub struct ByDebug;

/// Whether it is a type of one of the `crates`, with arguments that are theirs or `std`'s.
fn is_of(crates: &str, type_name: &str) -> bool {
    // A crate such as `serde` exports what `serde_core` defines.
    let is_known = |root: &str| {
        crates.split(' ').any(|name| root.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == "_core"))
    };
    let paths = type_name.split(|it: char| !it.is_alphanumeric() && it != '_' && it != ':');
    let mut roots = paths.filter_map(|path| Some(path.split_once("::")?.0));
    !type_name.contains("dyn ")
        && roots.next().is_some_and(is_known)
        && roots.all(|root| is_known(root) || STANDARD.contains(&root))
}

fn show<T: ?Sized>(value: &T, sink: &mut Sink, write: impl FnOnce(&mut Sink)) {
    let is_foreign = CRATES.get().is_some_and(|crates| is_of(crates, std::any::type_name::<T>()));
    // A comparison of two revisions must not take a part of a value for the whole.
    if is_foreign && !sink.is_shallow() && !sink.is_describing() {
        write(sink)
    } else {
        sink.erased(Erased::new(value))
    }
}

impl<T: AsRef<str> + ?Sized> Element<AsText> for T {
    fn element(&self, sink: &mut Sink) {
        show(self, sink, |sink| self.as_ref().capture(sink));
    }
}

impl<T: AsRef<[u8]> + ?Sized> Element<AsBytes> for T {
    fn element(&self, sink: &mut Sink) {
        show(self, sink, |sink| <[u8] as Capture>::capture(self.as_ref(), sink));
    }
}

impl<T: ?Sized> Element<ByLength> for T
where
    for<'a> &'a T: IntoIterator<IntoIter: ExactSizeIterator>,
{
    fn element(&self, sink: &mut Sink) {
        show(self, sink, |sink| sink.length_only(self.into_iter().len()));
    }
}

impl<T: Debug> Element<ByDebug> for T {
    fn element(&self, sink: &mut Sink) {
        // The `Debug` of any other type may take a lock before it writes a word.
        let is_enum = size_of::<Discriminant<T>>() > 1;
        if !is_enum && (needs_drop::<T>() || size_of::<T>() > size_of::<u32>()) {
            return sink.erased(Erased::new(self));
        }
        show(self, sink, |sink| {
            let mut word = FirstWord { bytes: [0; LONGEST_WORD], len: 0 };
            let _ = write!(word, "{self:?}");
            let word = std::str::from_utf8(&word.bytes[..word.len]).unwrap_or_default();
            let name = std::any::type_name::<T>().split('<').next().and_then(|path| path.rsplit("::").next());
            match (word.parse(), name) {
                (Ok(number), _) => sink.primitive(Primitive::Int(IntKind::I64, number)),
                (_, Some(name)) if is_enum && word != name && word.starts_with(char::is_uppercase) => {
                    sink.variant(name, word)
                }
                _ => sink.opaque(),
            }
        });
    }
}

/// It ends the formatting at the first sign that is no part of a name or a number.
struct FirstWord {
    bytes: [u8; LONGEST_WORD],
    len: usize,
}

impl Write for FirstWord {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            let room = self.bytes.get_mut(self.len).filter(|_| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
            *room.ok_or(fmt::Error)? = byte;
            self.len += 1;
        }
        Ok(())
    }
}

macro_rules! results {
    ($($mode:ty),*) => {$(
        impl<T: Element<$mode>, E> Capture<$mode> for Result<T, E> {
            fn capture(&self, sink: &mut Sink) {
                Capture::<($mode, super::Blind)>::capture(self, sink);
            }
        }
    )*};
}

results!(AsText, AsBytes, ByDebug);

#[test]
fn a_type_is_foreign_only_if_all_of_it_is() {
    let is_foreign = |name: &str| is_of("bytes smallvec serde", name);

    assert!(
        ["bytes::Bytes", "&serde_core::de::Value", "smallvec::SmallVec<[alloc::string::String; 4]>"].map(is_foreign)
            == [true; 3]
    );
    let others = [
        "shop::Bytes",
        "bytes_shop::Cart",
        "smallvec::SmallVec<[shop::Cart; 4]>",
        "std::fs::File",
        "dyn bytes::Buf",
        "u8",
    ];
    assert!(!others.into_iter().any(is_foreign));
}
