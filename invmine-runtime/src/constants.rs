//! Evaluates the project's constants once more, at run time, to see which switches they run.

use crate::switch::{note_variable, slot::Progress};

pub use core::mem::forget;

/// Has values computed before `main`, in a run that asks for that.
#[doc(hidden)]
#[macro_export]
macro_rules! evaluate_at_start {
    ($id:literal, $($type:ty: $value:expr),*) => {
        #[used]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        #[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
        static __INVMINE_EVALUATE: extern "C" fn() = {
            extern "C" fn __invmine_evaluate() {
                $crate::constants::evaluate($id, || {
                    $($crate::constants::forget::<$type>($value);)*
                });
            }
            __invmine_evaluate
        };
    };
}

/// A panic ends the process.
pub fn evaluate(id: u32, compute: fn()) {
    crate::start::start();
    if crate::switch::evaluates_constants() {
        note_variable(&Progress::Begun.of(id));
        compute();
        note_variable(&Progress::Done.of(id));
    }
}
