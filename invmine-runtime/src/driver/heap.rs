//! A driver's allocator. Its count stands for the work of code that spends no steps, and it stops runaway growth.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No sequence that is worth a test needs more.
const SEQUENCE_BYTES: u64 = 32 << 20;
/// So many bytes take about as long to fill as one allocation takes.
const BYTES_PER_COUNT: u64 = 512;
const TEXT_BYTES_PER_COUNT: u64 = 8;

static COUNT: AtomicU64 = AtomicU64::new(0);
static HELD: AtomicU64 = AtomicU64::new(0);
static LIMIT: AtomicU64 = AtomicU64::new(u64::MAX);

pub struct Heap;

impl Heap {
    /// What a driver exits with when a sequence wants too much.
    pub const OUT_OF_MEMORY: i32 = 104;
}

// SAFETY: the system's allocator does all the work, and gets the same arguments.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Racing threads may lose a count, which costs less than a locked add.
        let held = HELD.load(Relaxed).saturating_add(layout.size() as u64);
        if held > LIMIT.load(Relaxed) {
            crate::system::exit_at_once(Self::OUT_OF_MEMORY);
        }
        HELD.store(held, Relaxed);
        COUNT.store(COUNT.load(Relaxed) + 1 + layout.size() as u64 / BYTES_PER_COUNT, Relaxed);
        // SAFETY: the caller vouches for the layout.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HELD.store(HELD.load(Relaxed).saturating_sub(layout.size() as u64), Relaxed);
        // SAFETY: the caller vouches that `alloc` gave this, and so that the system's allocator did.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Formatting spends no steps, and what it makes must be quoted and hashed.
pub fn count_text(bytes: usize) {
    COUNT.store(COUNT.load(Relaxed) + bytes as u64 / TEXT_BYTES_PER_COUNT, Relaxed);
}

/// Variables that are never dropped may hold sockets. Counting those as memory has the driver replaced in time.
pub fn count_lost_sockets() {
    HELD.store(held() + (1 << 20), Relaxed);
}

pub fn held() -> u64 {
    HELD.load(Relaxed)
}

/// Both give the count so far.
pub fn begin() -> u64 {
    LIMIT.store(held() + SEQUENCE_BYTES, Relaxed);
    COUNT.load(Relaxed)
}

pub fn end() -> u64 {
    LIMIT.store(u64::MAX, Relaxed);
    COUNT.load(Relaxed)
}
