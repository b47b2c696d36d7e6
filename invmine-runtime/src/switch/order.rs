//! Lets `a < b` stand in for `a == b` in a switch even where the type has no order. The compiler then gives a warning
//! in place of an error, and the build need not be repeated without that mutant.
//!
//! Method lookup takes the first of the wrappers whose bounds may hold.

use std::{cmp::Ordering, marker::PhantomData, ops::Deref};

/// The compiler's warning names this method.
pub const METHOD: &str = "__invmine_left";

/// `X` is what the left side can be compared with.
pub struct Exact<'a, L: ?Sized, R: ?Sized, X: ?Sized>(Text<'a, L, R, X>);
pub struct Text<'a, L: ?Sized, R: ?Sized, X: ?Sized>(Coerced<'a, L, R, X>);
pub struct Coerced<'a, L: ?Sized, R: ?Sized, X: ?Sized>(Unordered<'a, L, R, X>);
pub struct Unordered<'a, L: ?Sized, R: ?Sized, X: ?Sized>(&'a L, PhantomData<fn(&R, &X)>);

/// It can be compared with anything, and never is.
pub struct Nothing;

#[inline]
pub fn sides<'a, L: ?Sized, R: ?Sized, X: ?Sized>(left: &'a L, _right: &R) -> Exact<'a, L, R, X> {
    Exact(Text(Coerced(Unordered(left, PhantomData))))
}

impl<'a, L: ?Sized + PartialOrd<R>, R: ?Sized> Exact<'a, L, R, R> {
    #[inline]
    pub fn __invmine_left(&self) -> &'a L {
        self.0.0.0.0
    }
}

/// A `String` has an order, but none with a string literal, which no coercion makes a `String`.
impl Text<'_, String, &str, ()> {
    #[deprecated]
    pub fn __invmine_left(&self) -> &'static Nothing {
        &Nothing
    }
}

/// The operator may coerce its right side, so it is left to tell.
impl<'a, L: ?Sized + PartialOrd<X>, R: ?Sized, X: ?Sized> Coerced<'a, L, R, X> {
    #[inline]
    pub fn __invmine_left(&self) -> &'a L {
        self.0.0
    }
}

impl<L: ?Sized, R: ?Sized> Unordered<'_, L, R, ()> {
    #[deprecated]
    pub fn __invmine_left(&self) -> &'static Nothing {
        &Nothing
    }
}

macro_rules! fall_back {
    ($($from:ident to $to:ident),*) => {$(
        impl<'a, L: ?Sized, R: ?Sized, X: ?Sized> Deref for $from<'a, L, R, X> {
            type Target = $to<'a, L, R, X>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )*};
}
fall_back!(Exact to Text, Text to Coerced, Coerced to Unordered);

impl<R: ?Sized> PartialEq<R> for Nothing {
    fn eq(&self, _: &R) -> bool {
        unreachable!("the mutant is unviable")
    }
}

impl<R: ?Sized> PartialOrd<R> for Nothing {
    fn partial_cmp(&self, _: &R) -> Option<Ordering> {
        unreachable!("the mutant is unviable")
    }
}
