//! Plain data: what can be called, sequences of calls, and what they showed.

mod api;
mod bug;
mod code;
mod command_line;
mod explored;
pub mod helpers;
mod law;
mod sequence;

pub use {api::*, bug::*, code::*, command_line::*, explored::*, law::*, sequence::*};

index_vec::define_index_type! { pub struct CallId = u32; DISPLAY_FORMAT = "{}"; }
index_vec::define_index_type! { pub struct ObjectId = u32; }
