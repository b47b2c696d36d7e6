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
    /// Plus the number of the kind of collection.
    pub const COLLECTION: u8 = 16;
    /// Plus the number of the integer type.
    pub const INT: u8 = 32;
}

/// How a collection orders its items. A map's items are pairs. The numbers are those of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Collection {
    List = 0,
    /// A list whose length is part of its type.
    Array = 1,
    Sorted = 2,
    Unordered = 3,
}

impl Collection {
    pub const ALL: [Self; 4] = [Self::List, Self::Array, Self::Sorted, Self::Unordered];
}

/// An integer type. The numbers are those of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum IntKind {
    U8 = 0,
    U16 = 1,
    U32 = 2,
    U64 = 3,
    U128 = 4,
    Usize = 5,
    I8 = 6,
    I16 = 7,
    I32 = 8,
    I64 = 9,
    I128 = 10,
    Isize = 11,
}

impl IntKind {
    pub const ALL: [Self; 12] = {
        use IntKind::*;
        [U8, U16, U32, U64, U128, Usize, I8, I16, I32, I64, I128, Isize]
    };

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128 | Self::Isize)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 => 16,
            Self::U32 | Self::I32 => 32,
            Self::U64 | Self::I64 => 64,
            Self::U128 | Self::I128 => 128,
            Self::Usize | Self::Isize => usize::BITS,
        }
    }

    /// The type's values, as far as `i128` holds them.
    pub fn range(self) -> RangeInclusive<i128> {
        let signed_max = i128::MAX >> (128 - self.bits());
        if self.is_signed() { !signed_max..=signed_max } else { 0..=signed_max.saturating_mul(2).saturating_add(1) }
    }
}
