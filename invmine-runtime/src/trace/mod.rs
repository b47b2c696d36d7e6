//! The trace format: written by probes, and read by [`Reader`].

#[doc(hidden)]
pub mod call;
#[doc(hidden)]
pub mod format;
mod places;
#[cfg(not(invmine_injected))]
mod read;
#[doc(hidden)]
pub mod sink;
#[doc(hidden)]
pub mod task;
#[cfg(not(invmine_injected))]
mod value;
#[doc(hidden)]
pub mod writer;

pub use format::{Collection, IntKind};
#[cfg(not(invmine_injected))]
pub use {read::*, value::*};
