//! The memory that the subcommand shares with the processes of one test run.
//!
//! It is a mapped file, so what a test recorded survives a crash.

use crate::system;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

/// Enough that a variable is seldom taken for one of the dozen that a test reads.
const VARIABLE_WORDS: usize = 64;

/// The runtime reads this variable itself. If that does not show, no other read does.
pub const PROOF: &str = "INVMINE_OBSERVED";
/// Noted like a variable, when a file is opened or asked about, or a pipe is made for a child.
pub const ANY_FILE: &str = "INVMINE_FILE";

/// How far the evaluation of a constant got. It is noted like a variable.
#[derive(Clone, Copy)]
pub enum Progress {
    Begun,
    Done,
}

impl Progress {
    /// No variable has such a name.
    pub fn of(self, constant: u32) -> [u8; 7] {
        let [a, b, c, d] = constant.to_le_bytes();
        [self as u8, a, b, c, d, 0, b'=']
    }
}

/// FNV-1a.
fn name_hash(name: &[u8]) -> u64 {
    name.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A name's two places in a Bloom filter.
pub fn variable_bits(name: &[u8]) -> [u16; 2] {
    let hash = name_hash(name);
    [hash, hash >> 32].map(|part| (part % (VARIABLE_WORDS as u64 * 64)) as u16)
}

/// A set of names, by their hashes. Unlike a Bloom filter, it takes no name for another.
#[repr(transparent)]
pub struct Names(pub [AtomicU64; VARIABLE_WORDS]);

impl Names {
    pub const fn empty() -> Self {
        Self([const { AtomicU64::new(0) }; VARIABLE_WORDS])
    }

    pub fn insert(&self, name: &[u8]) {
        self.insert_hash(name_hash(name));
    }

    pub fn extend(&self, other: &Self) {
        for hash in other.0.iter().map(|cell| cell.load(Relaxed)).take_while(|&hash| hash != 0) {
            self.insert_hash(hash);
        }
    }

    fn insert_hash(&self, hash: u64) {
        for cell in &self.0 {
            if cell.compare_exchange(0, hash, Relaxed, Relaxed).err().is_none_or(|held| held == hash) {
                return;
            }
        }
    }

    /// A set that is full may have missed any name.
    pub fn may_contain(&self, name: &[u8]) -> bool {
        let hash = name_hash(name);
        self.0.iter().any(|cell| cell.load(Relaxed) == hash) || self.0[VARIABLE_WORDS - 1].load(Relaxed) != 0
    }
}

#[repr(C)]
pub struct Header {
    pub sites: AtomicU64,
    pub blocks: AtomicU64,

    // Orders from the subcommand.
    pub supervisor: AtomicU64,
    /// The process group of the running test; 0 when there is none.
    pub group: AtomicU64,
    pub active_site: AtomicU64,
    /// Which of the active site's mutants runs, from 1.
    pub alternative: AtomicU64,
    /// The one evaluation of the site at which it does, from 1; 0 for all. A swap of operands ignores this.
    pub only_hit: AtomicU64,
    /// Record every site, and not just the active one.
    pub observe: AtomicU64,
    pub budget: AtomicU64,
    /// 0 for no limit.
    pub cpu_seconds: AtomicU64,
    /// An unnamed thread that runs out of steps stops alone: the test may not wait for it.
    pub patient: AtomicU64,
    /// The budget binds no thread that has another to wait for.
    pub may_spin: AtomicU64,
    /// Wait before `main`, and fork for each run.
    pub serves: AtomicU64,
    /// Whether anyone reads what the test prints.
    pub is_read: AtomicU64,
    /// Compute the constants that call const copies, before `main`.
    pub evaluates: AtomicU64,
    pub trace: AtomicU64,
    /// 0, or the number of a [`Circle`](crate::describe::Circle).
    pub describes: AtomicU64,
    pub eager: AtomicU64,
    pub unthinned_line: AtomicU64,
    pub forbids_io: AtomicU64,
    pub stack_bytes: AtomicU64,

    // Results from the test.
    pub steps: AtomicU64,
    pub processes: AtomicU64,
    pub exhausted: AtomicU64,
    pub had_no_io: AtomicU64,
    pub trace_failed: AtomicU64,
    /// The [`variable_bits`] of each variable that was read.
    pub variables: [AtomicU64; VARIABLE_WORDS],
    /// Those of them that were set.
    pub found: Names,
}

/// What was seen at one mutation site.
#[repr(C)]
pub struct SiteRecord {
    pub hits: AtomicU64,
    /// A bit for each operator that would have given another value.
    pub differing: AtomicU64,
    pub flags: AtomicU64,
    /// A hash of the expression's values, in order.
    pub digest: AtomicU64,
    /// The least and greatest left operand, then right operand, as `f64` bits.
    pub ranges: [AtomicU64; 4],
}

impl SiteRecord {
    /// A site is watched for this many evaluations.
    pub const WATCHED_HITS: u64 = 50_000;
    /// A run that observes keeps `differing` up for this many. Past them, anything may have happened.
    pub const COMPARED_HITS: u64 = 2_000_000;
    pub const HAS_RANGES: u64 = 1;
    pub const HAS_DIGEST: u64 = 2;
    /// Some operands were not primitives, so `differing` is a guess.
    pub const OPAQUE: u64 = 4;
    pub const WAS_TRUE: u64 = 8;
    pub const WAS_FALSE: u64 = 16;
    /// Nothing can be added to `differing`.
    pub const ALL_DIFFER: u64 = 32;
    /// `hits` stopped at some point past what is watched.
    pub const UNCOUNTED: u64 = 64;

    pub fn clear(&self) {
        let words = [&self.hits, &self.differing, &self.flags, &self.digest];
        for word in words.into_iter().chain(&self.ranges) {
            word.store(0, Relaxed);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Slot {
    header: &'static Header,
    pub sites: &'static [SiteRecord],
    pub blocks: &'static [AtomicU8],
}

impl Slot {
    pub const NO_SITE: u64 = u64::MAX;
    /// The `group` of a test that is being spawned.
    pub const STARTING: u64 = u64::MAX;

    /// The contents of a new slot's file.
    #[cfg(not(invmine_injected))]
    pub fn blank(sites: usize, blocks: usize) -> Vec<u8> {
        let mut bytes = [(sites as u64).to_ne_bytes(), (blocks as u64).to_ne_bytes()].concat();
        bytes.resize(size_of::<Header>() + sites * size_of::<SiteRecord>() + blocks, 0);
        bytes
    }

    pub fn open(path: &str) -> Option<Self> {
        let file = std::fs::File::options().read(true).write(true).open(path).ok()?;
        let len = usize::try_from(file.metadata().ok()?.len()).ok()?;
        let room = len.checked_sub(size_of::<Header>())?;
        let start = system::map(&file, len)?;
        // SAFETY: the mapping is page-aligned, holds a header and lasts until `close`. Atomics are
        // valid for any bits, and other processes only touch them as atomics.
        let header = unsafe { &*start.cast::<Header>() };
        let (sites, blocks) = (header.sites.load(Relaxed) as usize, header.blocks.load(Relaxed) as usize);
        let site_bytes = sites.checked_mul(size_of::<SiteRecord>())?;
        if site_bytes.checked_add(blocks)? != room {
            return None;
        }
        // SAFETY: as above, and both slices were just checked to lie inside the mapping.
        unsafe {
            let records = start.add(size_of::<Header>());
            let sites = std::slice::from_raw_parts(records.cast(), sites);
            let blocks = std::slice::from_raw_parts(records.add(site_bytes).cast(), blocks);
            Some(Self { header, sites, blocks })
        }
    }

    /// Windows can neither replace nor delete a file while it is mapped.
    ///
    /// # Safety
    ///
    /// Nothing that was taken from the slot, or from a copy of it, is used again.
    #[cfg(not(invmine_injected))]
    pub unsafe fn close(self) {
        let len = size_of::<Header>() + size_of_val(self.sites) + self.blocks.len();
        // SAFETY: this is the whole mapping, which the caller has done with.
        unsafe { system::unmap(std::ptr::from_ref(self.header).cast_mut().cast(), len) }
    }

    #[inline]
    pub fn header(&self) -> &'static Header {
        self.header
    }
}
