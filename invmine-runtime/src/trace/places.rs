//! Numbers the addresses of objects in the order in which they are seen, so that a trace is the
//! same wherever the process is loaded.

/// Fixed, since the runtime must not allocate; few tests have more objects alive.
const SLOTS: usize = 1 << 12;

pub struct Places {
    /// Open addressing. A number of 0 marks a free slot.
    slots: [(usize, u32); SLOTS],
    numbered: u32,
}

impl Places {
    pub const EMPTY: Self = Self { slots: [(0, 0); SLOTS], numbered: 0 };

    /// From 1. When the table is half full it is emptied, and a known address gets a new number.
    pub fn number(&mut self, address: usize) -> u32 {
        let mut slot = (address >> 3).wrapping_mul(0x9e37_79b9) >> 8;
        loop {
            match self.slots[slot % SLOTS] {
                (_, 0) => break,
                (known, number) if known == address => return number,
                _ => slot += 1,
            }
        }
        self.numbered = self.numbered.wrapping_add(1).max(1);
        if self.numbered % (SLOTS as u32 / 2) == 0 {
            self.slots.fill((0, 0));
            return self.number(address);
        }
        self.slots[slot % SLOTS] = (address, self.numbered);
        self.numbered
    }
}
