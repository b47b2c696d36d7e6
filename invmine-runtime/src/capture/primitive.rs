//! Recognises primitives behind a type parameter, where no trait bound says what they are.

use crate::trace::format::IntKind;
use std::any::TypeId;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub enum Primitive<'a> {
    /// A `u128` above `i128::MAX` keeps its bits, and so reads as negative.
    Int(IntKind, i128),
    F32(f32),
    F64(f64),
    Bool(bool),
    Char(char),
    Str(&'a str),
}

impl std::fmt::Debug for Primitive<'_> {
    fn fmt(&self, output: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Int(IntKind::U128, value) => (*value as u128).fmt(output),
            Self::Int(_, value) => value.fmt(output),
            Self::F32(value) => value.fmt(output),
            Self::F64(value) => value.fmt(output),
            Self::Bool(value) => value.fmt(output),
            Self::Char(value) => value.fmt(output),
            Self::Str(value) => value.fmt(output),
        }
    }
}

impl Primitive<'_> {
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Int(IntKind::U128, value) => Some(value as u128 as f64),
            // Only the narrower one has an instruction.
            Self::Int(_, value) => Some(i64::try_from(value).map_or_else(|_| wide_float(value), |value| value as f64)),
            Self::F32(value) => Some(value.into()),
            Self::F64(value) => Some(value),
            _ => None,
        }
    }
}

#[cold]
#[inline(never)]
fn wide_float(value: i128) -> f64 {
    value as f64
}

trait Identify {
    fn id(&self) -> TypeId
    where
        Self: 'static;
}

impl<T: ?Sized> Identify for PhantomData<T> {
    fn id(&self) -> TypeId
    where
        Self: 'static,
    {
        TypeId::of::<T>()
    }
}

/// A borrowed value of any type.
pub struct Erased<'a> {
    data: *const u8,
    size: usize,
    kind: &'a dyn Identify,
}

impl<'a> Erased<'a> {
    pub fn new<T: ?Sized>(value: &'a T) -> Self {
        Self { data: (value as *const T).cast(), size: size_of_val(value), kind: &PhantomData::<T> }
    }

    /// Whether its type has only one value.
    pub fn is_empty(&self) -> bool {
        self.size == 0
    }

    /// The value, if it is a primitive, a string or a reference to one.
    pub fn primitive(&self) -> Option<Primitive<'a>> {
        self.read(true)
    }

    /// The value, if it can be read without following a pointer.
    pub fn inline_primitive(&self) -> Option<Primitive<'a>> {
        self.read(false)
    }

    /// Inlined, its result stays in registers, which a site with many evaluations gains by.
    #[inline(always)]
    pub(crate) fn read(&self, follow: bool) -> Option<Primitive<'a>> {
        // SAFETY: only the trait object's lifetime bound changes, and `id` touches no data.
        let id = unsafe { std::mem::transmute::<&dyn Identify, &(dyn Identify + 'static)>(self.kind) }.id();
        macro_rules! attempt {
            ($($kind:ty => $make:expr),*) => {
                $(if let Some(value) = self.cast::<$kind>(id) {
                    return Some($make(*value));
                })*
                $(if let Some(value) = self.cast::<&$kind>(id).filter(|_| follow) {
                    return Some($make(**value));
                })*
            };
        }
        macro_rules! int {
            ($kind:ident) => {
                |value| Primitive::Int(IntKind::$kind, value as i128)
            };
        }
        attempt! {
            usize => int!(Usize), bool => Primitive::Bool, u8 => int!(U8), u32 => int!(U32), u64 => int!(U64),
            i32 => int!(I32), i64 => int!(I64), isize => int!(Isize), char => Primitive::Char,
            f64 => Primitive::F64, f32 => Primitive::F32, u16 => int!(U16), i8 => int!(I8), i16 => int!(I16),
            u128 => int!(U128), i128 => |value| Primitive::Int(IntKind::I128, value)
        }
        if !follow {
            return None;
        }
        if id == TypeId::of::<str>() {
            // SAFETY: these are the bytes of a `str` that is borrowed for `'a`.
            return Some(Primitive::Str(unsafe {
                std::str::from_utf8_unchecked(std::slice::from_raw_parts(self.data, self.size))
            }));
        }
        let owned = self.cast::<String>(id).or_else(|| self.cast::<&String>(id).copied());
        owned.map(String::as_str).or_else(|| self.cast::<&str>(id).copied()).map(Primitive::Str)
    }

    /// `id` ignores lifetimes, so a reference in `T` must not be kept past `'a`.
    fn cast<T: 'static>(&self, id: TypeId) -> Option<&'a T> {
        // SAFETY: equal ids mean that `data` points to a `T`, which is borrowed for `'a`.
        (id == TypeId::of::<T>()).then(|| unsafe { &*self.data.cast::<T>() })
    }
}
