//! What `cargo invmine` links into a project's tests, and the `#[trace]` attribute.
//!
//! List this crate under `[dependencies]`, and again under `[dev-dependencies]` with the
//! `record` feature. Then `INVMINE_TRACE=DIR cargo test` writes traces that
//! `cargo invmine mine DIR` reads. Without `record`, the attribute changes nothing.
//!
//! Only the attributes and the [`trace`](mod@trace) reader are a stable interface. The hidden
//! modules serve generated code and the subcommand.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod command;
#[cfg(feature = "record")]
#[doc(hidden)]
pub mod constants;
#[doc(hidden)]
pub mod describe;
#[cfg_attr(invmine_idle, path = "driver/idle.rs")]
#[doc(hidden)]
pub mod driver;
#[cfg(not(invmine_injected))]
#[doc(hidden)]
pub mod source;
#[cfg(feature = "record")]
#[doc(hidden)]
pub mod start;
#[doc(hidden)]
pub mod switch;
#[doc(hidden)]
pub mod system;
pub mod trace;

#[cfg(feature = "macros")]
pub use invmine_macros::skip;
#[cfg(all(feature = "macros", feature = "record"))]
pub use invmine_macros::trace;
#[cfg(all(feature = "macros", not(feature = "record")))]
pub use invmine_macros::trace_nothing as trace;

#[doc(hidden)]
pub use {
    capture::{Capture, look},
    switch::{Chain, block, choose, inlined, operator::Operator, order, pick, seen},
    trace::{call::*, sink::Layout, sink::Sink, task::Task},
};
