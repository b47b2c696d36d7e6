//! A last-in, first-out stack in an array of fixed size.

use invmine_runtime::{skip, trace};

#[trace]
pub struct Stack {
    items: Box<[i32]>,
    len: usize,
    peak: usize,
}

#[trace]
#[derive(Debug, PartialEq, Eq)]
pub struct Overflow;

#[trace]
impl Stack {
    pub fn new(capacity: usize) -> Self {
        Self { items: vec![0; capacity].into(), len: 0, peak: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_full(&self) -> bool {
        self.len == self.items.len()
    }

    /// The most items that the stack has held since it was last cleared.
    pub fn peak(&self) -> usize {
        self.peak
    }

    pub fn push(&mut self, item: i32) -> Result<(), Overflow> {
        if self.is_full() {
            return Err(Overflow);
        }
        self.items[self.len] = item;
        self.len += 1;
        self.peak = self.peak.max(self.len);
        Ok(())
    }

    pub fn top(&self) -> Option<i32> {
        if self.is_empty() { None } else { Some(self.items[self.len - 1]) }
    }

    pub fn pop(&mut self) -> Option<i32> {
        let top = self.top()?;
        self.len -= 1;
        Some(top)
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.peak = 0;
    }

    /// For debugging only, so neither traced nor mutated.
    #[skip]
    pub fn dump(&self) -> String {
        format!("{:?}", &self.items[..self.len])
    }
}
