//! Where the system does not tell what each thread waits for, a run is never seen to be asleep.

use std::time::Duration;

pub enum Sleepers {}

impl Sleepers {
    pub fn of(_: u32) -> Option<Self> {
        None
    }

    pub fn switches(&self) -> u64 {
        match *self {}
    }

    pub fn have_no_timer_within(&self, _: Duration) -> bool {
        match *self {}
    }
}
