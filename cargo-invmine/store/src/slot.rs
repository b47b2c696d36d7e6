//! A slot: a file that a test's runtime maps into memory, to take orders and record what it reaches.

use anyhow::{Context, Result};
use invmine_model::{Numbering, Reach, SiteId, SiteView};
use invmine_runtime::switch::slot::{Header, SiteRecord, Slot};
use invmine_source::Project;
use invmine_system::write_atomically;
use std::{path::PathBuf, sync::Arc, sync::atomic::AtomicU8, sync::atomic::Ordering::Relaxed};

/// The runtime obeys no slot outside this folder.
pub const SLOTS_FOLDER: &str = "slots";

pub struct SlotFile {
    pub path: PathBuf,
    memory: Slot,
    pub numbering: Arc<Numbering>,
}

impl SlotFile {
    pub fn create(project: &Project, numbering: Arc<Numbering>, name: &str) -> Result<Self> {
        let path = project.output_folder.join(SLOTS_FOLDER).join(name);
        // Written out in full, so that a full disk shows here and not as a crash in a test.
        write_atomically(&path, &Slot::blank(numbering.sites.end as usize, numbering.blocks.end as usize))?;
        let memory = path.to_str().and_then(Slot::open);
        let memory = memory.with_context(|| format!("cannot map {} into memory", path.display()))?;
        Ok(Self { memory, path, numbering })
    }

    pub fn header(&self) -> &Header {
        self.memory.header()
    }

    pub fn sites(&self) -> &[SiteRecord] {
        self.memory.sites
    }

    pub fn blocks(&self) -> &[AtomicU8] {
        self.memory.blocks
    }

    pub fn site(&self, id: SiteId) -> &SiteRecord {
        &self.memory.sites[self.numbering.sites.of[id] as usize]
    }

    /// A slot that records everything, with no mutant on and no budget.
    pub fn observing(self) -> Self {
        let header = self.memory.header();
        let switched_on = [&header.observe, &header.evaluates].map(|word| (word, 1));
        for (word, value) in [switched_on, [(&header.budget, u64::MAX), (&header.active_site, Slot::NO_SITE)]].concat()
        {
            word.store(value, Relaxed);
        }
        self
    }

    /// The blocks that were entered, and what was seen at `only` or else at every site that ran.
    pub fn reach(&self, only: Option<&[SiteId]>) -> Reach {
        let Numbering { blocks, sites } = &*self.numbering;
        let ran = || sites.of.indices().filter(|&id| self.site(id).hits.load(Relaxed) > 0).collect();
        let entered =
            blocks.of.iter_enumerated().filter(|(_, at)| self.memory.blocks[**at as usize].load(Relaxed) != 0);
        Reach {
            sites: only.map_or_else(ran, Vec::from).into_iter().map(|id| (id, view(self.site(id)))).collect(),
            blocks: entered.map(|(id, _)| id).collect(),
            variables: (0..)
                .step_by(64)
                .zip(&self.memory.header().variables)
                .flat_map(|(first, word)| bits(first, word.load(Relaxed)))
                .collect(),
        }
    }
}

impl Drop for SlotFile {
    fn drop(&mut self) {
        // SAFETY: all that this has handed out of the slot borrows from it.
        unsafe { self.memory.close() }
    }
}

fn bits(first: u16, word: u64) -> impl Iterator<Item = u16> {
    (0..64).take_while(move |bit| word >> bit != 0).filter(move |bit| word >> bit & 1 != 0).map(move |bit| first + bit)
}

fn view(record: &SiteRecord) -> SiteView {
    let has = |flag: u64| record.flags.load(Relaxed) & flag != 0;
    let [a, b, c, d] = record.ranges.each_ref().map(|bits| bits.load(Relaxed));
    SiteView {
        hits: if has(SiteRecord::UNCOUNTED) { SiteView::COUNTLESS } else { record.hits.load(Relaxed) },
        differing: record.differing.load(Relaxed),
        is_opaque: has(SiteRecord::OPAQUE),
        was_true: has(SiteRecord::WAS_TRUE),
        was_false: has(SiteRecord::WAS_FALSE),
        digest: has(SiteRecord::HAS_DIGEST).then(|| record.digest.load(Relaxed)),
        ranges: has(SiteRecord::HAS_RANGES).then_some([[a, b], [c, d]]),
    }
}
