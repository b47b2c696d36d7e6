//! A driver is a generated program that holds every call, and runs any sequence of them.

mod builder;
mod command_line;
mod session;
mod text;

pub use {builder::*, command_line::program_output, session::*};
