//! A driver is a generated program that holds every call, and runs any sequence of them.

mod adapting;
mod builder;
mod command_line;
mod session;
mod starter;
mod text;

pub use {adapting::adapted, builder::*, session::*, starter::program_output};
