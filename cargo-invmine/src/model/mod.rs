//! Plain data, which the other layers hand to each other. Nothing here does I/O or words a sentence.

mod events;
mod facts;
mod ids;
mod literal;
mod plan;
mod program;
mod reach;
mod source_file;
mod status;
mod test_name;
mod verdict;

pub use {events::*, facts::*, ids::*, literal::*, plan::*, program::*, reach::*};
pub use {source_file::*, status::*, test_name::*, verdict::*};
