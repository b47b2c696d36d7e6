//! What a generated call works with: its arguments, the sequence's variables, and a record of what it gave.

use super::{Show, wire::Reader};
use std::{any::Any, any::TypeId, fmt::Write, ptr::NonNull};

pub const VARIABLES: usize = 64;

pub struct Machine {
    /// Each came from a box, and is kept as a pointer, since moving a box would end the borrows of its value.
    variables: [Option<NonNull<dyn Any>>; VARIABLES],
    arguments: Reader<'static>,
    /// The variable that takes the call's result.
    target: usize,
    pub(super) seen: String,
    /// What a test would keep in scope until its end, such as a guard.
    pub(super) held: Vec<Box<dyn Any>>,
}

impl Default for Machine {
    fn default() -> Self {
        Self { variables: [None; VARIABLES], arguments: Reader(&[]), target: 0, seen: String::new(), held: Vec::new() }
    }
}

impl Machine {
    pub(super) fn begin(&mut self, target: usize, arguments: &'static [u8]) {
        (self.target, self.arguments) = (target, Reader(arguments));
        self.seen.clear();
    }

    fn take(&mut self, variable: usize) -> Option<Box<dyn Any>> {
        // SAFETY: it came from a box, and is now in no variable.
        self.variables[variable].take().map(|value| unsafe { Box::from_raw(value.as_ptr()) })
    }

    pub(super) fn drop_variables(&mut self, variables: &[u8]) {
        self.seen.clear();
        for &variable in variables {
            self.take(variable.into());
        }
    }

    pub(super) fn forget_variables(&mut self) {
        self.variables = [None; VARIABLES];
        std::mem::forget(std::mem::take(&mut self.held));
    }

    /// One of 64 rough classes of what the call gave.
    pub(super) fn shape(&self) -> u32 {
        let first = self.seen.bytes().next().unwrap_or(0);
        u32::from(first % 7) * 8 + (self.seen.len() + 1).ilog2().min(7)
    }

    pub fn integer(&mut self) -> i128 {
        self.arguments.wide()
    }

    /// For a literal whose type the compiler infers.
    pub fn fitting<T: TryFrom<i128>>(&mut self) -> Option<T> {
        self.integer().try_into().ok()
    }

    pub fn float(&mut self) -> f64 {
        f64::from_bits(self.integer() as u64)
    }

    pub fn text(&mut self) -> &'static str {
        self.arguments.text()
    }

    pub fn bytes(&mut self) -> &'static [u8] {
        self.arguments.bytes()
    }

    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.arguments.number()).map(|_| item(self)).collect()
    }

    fn next_variable(&mut self) -> Option<NonNull<dyn Any>> {
        self.variables[self.arguments.number() as usize]
    }

    /// # Safety
    ///
    /// As for the two below: the sequence must keep Rust's rules of borrowing, which no lifetime here enforces.
    pub unsafe fn owned<T: Any>(&mut self) -> Option<T> {
        let variable = self.arguments.number() as usize;
        self.take(variable)?.downcast().ok().map(|value| *value)
    }

    /// # Safety
    ///
    /// See [`owned`](Self::owned).
    pub unsafe fn shared<T: Any>(&mut self) -> Option<&'static T> {
        // SAFETY: the value lives, and is not changed, for as long as the sequence uses the borrow.
        let value = unsafe { self.next_variable()?.as_ref() };
        let lent = || value.downcast_ref::<&'static mut T>().map(|it| &**it);
        value.downcast_ref().or_else(|| value.downcast_ref::<&'static T>().copied()).or_else(lent)
    }

    /// # Safety
    ///
    /// See [`owned`](Self::owned).
    pub unsafe fn exclusive<T: Any>(&mut self) -> Option<&'static mut T> {
        // SAFETY: the value lives, and nothing else uses it, for as long as the sequence uses the borrow.
        let value = unsafe { self.next_variable()?.as_mut() };
        if value.is::<T>() { value.downcast_mut() } else { value.downcast_mut::<&'static mut T>().map(|it| &mut **it) }
    }

    pub fn keep<T: Any>(&mut self, value: T) {
        self.variables[self.target] = Some(NonNull::from(Box::leak(Box::new(value) as Box<dyn Any>)));
    }

    /// For a value from a test, whose type only the compiler knows. Notes which of the `types` it has.
    pub fn keep_one_of<T: Any>(&mut self, value: T, types: &[(usize, TypeId)]) {
        if let Some((index, _)) = types.iter().find(|(_, id)| *id == TypeId::of::<T>()) {
            let _ = write!(self.seen, "{index}");
        }
        self.keep(value);
    }

    pub fn hold<T: Any>(&mut self, value: T) {
        self.held.push(Box::new(value));
    }

    pub fn say(&mut self, text: &str) {
        self.seen += text;
    }

    /// Notes which variant of an `Option` or a `Result` the call gave.
    pub fn mark(&mut self, variant: char) {
        self.seen.push(variant);
    }

    pub fn literal<Tag, T: Show<Tag> + ?Sized>(&mut self, value: &T) {
        value.show(&mut self.seen, false);
    }

    pub fn debug(&mut self, value: &dyn std::fmt::Debug) {
        let _ = write!(self.seen, "{value:.6?}");
    }

    /// The last digits of a float are no behaviour.
    pub fn rounded(&mut self, value: f64) {
        let _ = write!(self.seen, "{value:.7e}");
    }
}
