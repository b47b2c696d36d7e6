//! Stands in for the driver where no call is generated. That is two thirds of the time to compile this crate.

pub mod feedback {
    use crate::{Operator, capture::primitive::Erased};

    pub fn block(_: u32) {}

    pub fn choose(_: u32) -> (u32, bool) {
        (0, false)
    }

    pub fn note_operands(_: u32, _: Operator, _: Erased, _: Erased) {}

    pub fn note_outside() {}

    pub fn note_printed(_: &[u8]) {}
}

pub mod alone {
    /// # Safety
    ///
    /// As for the function that it stands in for.
    pub unsafe fn join() -> Option<()> {
        None
    }

    pub fn note_look(_: Option<&[u8]>) {}
}
