//! A first-in, first-out queue in a circular buffer.

pub struct Queue<T> {
    slots: Vec<Option<T>>,
    capacity: usize,
    front: usize,
    len: usize,
    pushed: u64,
}

impl<T> Queue<T> {
    pub fn new(capacity: usize) -> Self {
        let slots = std::iter::repeat_with(|| None).take(capacity).collect();
        Self { slots, capacity, front: 0, len: 0, pushed: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    /// How many items the queue has ever accepted.
    pub fn pushed(&self) -> u64 {
        self.pushed
    }

    /// Adds an item at the back, or hands it back if there is no room.
    pub fn push(&mut self, item: T) -> Result<(), T> {
        if self.is_full() {
            return Err(item);
        }
        let back = (self.front + self.len) % self.capacity;
        self.slots[back] = Some(item);
        self.len += 1;
        self.pushed += 1;
        Ok(())
    }

    pub fn peek(&self) -> Option<&T> {
        self.slots.get(self.front)?.as_ref()
    }

    pub fn pop(&mut self) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        let item = self.slots[self.front].take();
        self.front = (self.front + 1) % self.capacity;
        self.len -= 1;
        item
    }

    /// Drops the oldest items until at most `keep` are left, and tells how many went.
    pub fn trim(&mut self, keep: usize) -> usize {
        let mut dropped = 0;
        while self.len > keep {
            self.pop();
            dropped += 1;
        }
        dropped
    }

    /// Whether a producer should slow down: the queue is at least three quarters full.
    pub fn is_congested(&self) -> bool {
        self.len * 4 >= self.capacity * 3
    }
}
