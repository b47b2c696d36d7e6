//! Plain data, which the other layers hand to each other. Nothing here does I/O or words a sentence.

mod api;
mod changes;
pub mod code;
mod command_line;
mod constant;
mod events;
mod explored;
mod facts;
mod harmless;
mod ids;
mod law;
mod literal;
mod mutant;
mod numbering;
mod outside;
mod plan;
mod program;
mod reach;
mod script;
mod source_file;
mod status;
mod test_choice;
mod test_name;
mod verdict;

pub use {api::*, changes::*, command_line::*, constant::*, explored::*, mutant::*, script::*};
pub use {events::*, facts::*, harmless::*, ids::*, law::*, literal::*, plan::*, program::*, reach::*};
pub use {numbering::*, outside::*, source_file::*, status::*, test_choice::*, test_name::*, verdict::*};
