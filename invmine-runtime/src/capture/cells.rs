//! Capture of what can change behind `&`. A lock or a cell that is taken is passed over, and never waited for.

use super::{Capture, Element};
use crate::trace::sink::{Layout, Sink};
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::{self, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, RwLock};

fn inside<M, T: Element<M> + ?Sized>(layout: &'static Layout, value: Option<&T>, sink: &mut Sink) {
    match value {
        Some(value) if sink.open(layout) => {
            value.element(sink);
            sink.close();
        }
        Some(_) => {}
        None => sink.opaque(),
    }
}

macro_rules! cells {
    ($($kind:ty, $layout:literal, |$this:ident| $value:expr;)*) => {$(
        impl<M, T: Element<M>> Capture<M> for $kind {
            fn capture(&self, sink: &mut Sink) {
                static LAYOUT: Layout = Layout::new($layout);
                let $this = self;
                inside(&LAYOUT, $value, sink);
            }
        }
    )*};
}

cells! {
    RefCell<T>, "RefCell  borrow()", |this| this.try_borrow().ok().as_deref();
    Mutex<T>, "Mutex  lock()", |this| this.try_lock().ok().as_deref();
    RwLock<T>, "RwLock  read()", |this| this.try_read().ok().as_deref();
}

impl<M, T: Element<M> + Copy> Capture<M> for Cell<T> {
    fn capture(&self, sink: &mut Sink) {
        static LAYOUT: Layout = Layout::new("Cell  get()");
        inside(&LAYOUT, Some(&self.get()), sink);
    }
}

macro_rules! once {
    ($($kind:ident),*) => {$(
        impl<M, T: Element<M>> Capture<M> for $kind<T> {
            fn capture(&self, sink: &mut Sink) {
                static LAYOUT: Layout = Layout::new(concat!(stringify!($kind), "  get()"));
                if sink.open(&LAYOUT) {
                    super::containers::option(self.get(), sink);
                    sink.close();
                }
            }
        }
    )*};
}

once!(OnceCell, OnceLock);

static ATOMIC: Layout = Layout::new("Atomic  load(Relaxed)");

macro_rules! atomics {
    ($($kind:ident),*) => {$(
        impl Capture for atomic::$kind {
            fn capture(&self, sink: &mut Sink) {
                inside::<super::Full, _>(&ATOMIC, Some(&self.load(Relaxed)), sink);
            }
        }
    )*};
}

atomics!(AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicUsize, AtomicI8, AtomicI16, AtomicI32, AtomicIsize);
#[cfg(target_has_atomic = "64")]
atomics!(AtomicU64, AtomicI64);
