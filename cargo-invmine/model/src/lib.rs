//! Plain data, which the other layers hand to each other. Nothing here does I/O or words a sentence.

mod changes;
mod constant;
mod events;
mod facts;
mod generated;
mod harmless;
mod ids;
mod literal;
mod mutant;
mod numbering;
mod outside;
mod plan;
mod program;
mod reach;
mod source_file;
mod status;
mod test_choice;
mod test_name;
mod verdict;

pub use {changes::*, constant::*, generated::*, mutant::*};
pub use {events::*, facts::*, harmless::*, ids::*, literal::*, plan::*, program::*, reach::*};
pub use {numbering::*, outside::*, source_file::*, status::*, test_choice::*, test_name::*, verdict::*};
