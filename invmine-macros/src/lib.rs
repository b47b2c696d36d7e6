//! The attributes of invmine. Use them through `invmine_runtime`.

#![warn(missing_docs)]

use invmine_codegen::attribute;
use proc_macro::TokenStream;
use std::path::PathBuf;

/// Records calls of a function, or of every function in an `impl` block or inline module. On a
/// struct or enum, makes its fields visible in traces.
///
/// `#[trace(no_exit_state)]` leaves `&mut` arguments unread at exit. It is needed where the
/// result borrows from one of them through a lifetime that the signature hides.
#[proc_macro_attribute]
pub fn trace(options: TokenStream, item: TokenStream) -> TokenStream {
    let source = calling_file().and_then(|path| std::fs::read_to_string(path).ok());
    attribute::trace(options.into(), item.into(), source.as_deref()).into()
}

#[rustversion::since(1.88)]
#[clippy::msrv = "1.88"]
fn calling_file() -> Option<PathBuf> {
    proc_macro::Span::call_site().local_file()
}

/// The file may then hold unsafe code, so probes follow no pointer.
#[rustversion::before(1.88)]
fn calling_file() -> Option<PathBuf> {
    None
}

/// Marks an item for `cargo invmine` to trace. It adds code only with the `record` feature.
#[proc_macro_attribute]
pub fn trace_nothing(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute::trace_nothing(options.into(), item.into()).into()
}

/// Leaves an item out of tracing and mutation.
#[proc_macro_attribute]
pub fn skip(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute::skip(options.into(), item.into()).into()
}
