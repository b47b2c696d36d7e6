//! The constants that the writer and the reader share. `docs/formats.md` describes the format.

use std::ops::RangeInclusive;

pub const MAGIC: &[u8] = b"INVMINE\0";
pub const VERSION: u8 = 1;
pub const EXTENSION: &str = "trace";

/// The deepest nesting of captured values.
pub const MAX_DEPTH: u8 = 5;

pub mod record {
    pub const TEST: u8 = 1;
    pub const THREAD: u8 = 2;
    pub const FUNCTION: u8 = 3;
    pub const ENTRY: u8 = 4;
    pub const RETURN: u8 = 5;
    pub const PANIC: u8 = 6;
    /// The call ended, but its result was not seen.
    pub const LEAVE: u8 = 7;
    pub const COUNT: u8 = 8;
}

pub mod tag {
    pub const OPAQUE: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const CHAR: u8 = 3;
    pub const F32: u8 = 4;
    pub const F64: u8 = 5;
    pub const TEXT: u8 = 6;
    pub const TUPLE: u8 = 7;
    pub const DATA: u8 = 8;
    pub const NEW_DATA: u8 = 9;
    pub const END: u8 = 10;
    /// Plus the index of the kind in `Collection::ALL`.
    pub const COLLECTION: u8 = 16;
    /// Plus the index of the kind in `IntKind::ALL`.
    pub const INT: u8 = 32;
}

/// How a collection orders its items. A map's items are pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Collection {
    List,
    /// A list whose length is part of its type.
    Array,
    Sorted,
    Unordered,
}

impl Collection {
    pub const ALL: [Self; 4] = [Self::List, Self::Array, Self::Sorted, Self::Unordered];
}

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntKind {
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
}

impl IntKind {
    pub const ALL: [Self; 12] = {
        use IntKind::*;
        [U8, U16, U32, U64, U128, Usize, I8, I16, I32, I64, I128, Isize]
    };

    pub fn is_signed(self) -> bool {
        self >= Self::I8
    }

    pub fn bits(self) -> u32 {
        [8, 16, 32, 64, 128, usize::BITS][self as usize % 6]
    }

    /// The type's values, as far as `i128` holds them.
    pub fn range(self) -> RangeInclusive<i128> {
        let signed_max = i128::MAX >> (128 - self.bits());
        if self.is_signed() { !signed_max..=signed_max } else { 0..=signed_max.saturating_mul(2).saturating_add(1) }
    }
}
