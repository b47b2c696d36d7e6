//! A driver with its probes on, and the sequences that cover it: a source of as many traced calls as are wanted.

use super::compose::{Composer, Entry};
use super::contrast::is_sound;
use super::menu::Menu;
use super::search::Search;
use super::values::Values;
use super::{Drivers, Effort, PLAIN, WATCHED, cost, job};
use crate::driver::Driver;
use crate::driver::{Job, Session};
use crate::model::{Api, CallId, Seeds, Sequence, TriedLaw};
use anyhow::Result;
use cargo_metadata::Package;
use invmine_model::{BlockId, Event, Events, Phase, Program};
use invmine_run::Launcher;
use invmine_runtime::driver::wire::Manner;
use invmine_runtime::trace::{Invocation, Reader, format::MAGIC};
use invmine_system::TempFolder;
use std::collections::BTreeSet;
use std::{cell::Cell, io::Read, sync::Arc};

/// A longer sequence fills a trace with one function's loop.
const TRACED_STEPS: u64 = 30_000;
/// Of so many sequences one is new, and not a change of an old one.
const FRESH: u32 = 4;
/// Reading and checking one traced call costs about as much as so many steps.
const TRACED_CALL_COST: u64 = 400;

pub struct Generator {
    api: Api,
    driver: Driver,
    seeds: Seeds,
    menu: Menu,
    modest: BTreeSet<CallId>,
    pub corpus: Vec<Arc<Entry>>,
    /// The blocks that its sequences enter, each by its file and bytes, since it has a program of its own.
    pub blocks: BTreeSet<(String, usize, usize)>,
    pub laws: Vec<TriedLaw>,
    pub effort: Effort,
    /// It holds the driver.
    _folder: TempFolder,
}

/// A sequence that ran soundly, and the calls that it led to.
pub type Traced = (Sequence, Vec<Invocation>);

/// Tells how far it has been read.
struct Counted<'a>(&'a [u8], &'a Cell<usize>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.set(self.1.get() + count))
    }
}

impl Generator {
    /// Searches for coverage, and tries the laws among its calls on the way.
    pub fn new(
        api: Api,
        driver: Driver,
        seeds: Seeds,
        (package, program): (&Package, &Program),
        effort: Effort,
        launcher: &dyn Launcher,
        events: &dyn Events,
    ) -> Result<Self> {
        let _folder = TempFolder::new()?;
        let driver = driver.set_aside(&_folder.0)?;
        events.send(Event::Phase(Phase::Search));
        let (laws, corpus, menu, modest) = {
            let drivers = Drivers::new(&api, launcher, &driver);
            let mut search = Search::new(&drivers, &seeds, program, &[]);
            search.run(&api.starts, effort, events)?;
            (
                search.laws(package)?,
                Vec::from_iter(search.corpus.iter().map(|(entry, _)| entry.clone())),
                search.menu,
                search.modest,
            )
        };
        let mut session = Session::new(launcher, &driver.launch, &api, program.blocks.indices().collect());
        let answers = session.run(&Vec::from_iter(corpus.iter().map(|entry| job(&entry.sequence))), WATCHED, &[])?;
        let blocks = answers
            .iter()
            .flat_map(|answer| &answer.blocks)
            .map(|&block| program.block_place(BlockId::from_raw(block)))
            .collect();
        drop(session);
        Ok(Self { api, driver, seeds, menu, modest, corpus, blocks, laws, effort, _folder })
    }

    /// Traces `given`, and `count` sequences that are new or changes of `parents`. Also gives what that cost.
    pub fn trace(
        &self,
        launcher: &dyn Launcher,
        given: &[Arc<Entry>],
        parents: &[Arc<Entry>],
        count: usize,
        seed: u64,
    ) -> Result<(Vec<Traced>, u64)> {
        let Self { api, menu, modest, seeds, .. } = self;
        let mut composer =
            Composer { api, menu, modest, values: Values { seeds, rng: fastrand::Rng::with_seed(seed) } };
        let compose = |_| match composer.values.pick(parents).zip(composer.values.pick(&self.corpus)) {
            Some((parent, other)) if !composer.values.one_in(FRESH) => composer.changed(parent, other),
            _ => composer.values.pick(&menu.calls).and_then(|&call| composer.fresh(call)),
        };
        let sequences =
            Vec::from_iter(given.iter().map(|entry| entry.sequence.clone()).chain((0..count).filter_map(compose)));
        let jobs = Vec::from_iter(sequences.iter().map(|sequence| Job { budget: TRACED_STEPS, ..job(sequence) }));
        let answers = Session::new(launcher, &self.driver.launch, api, BTreeSet::new()).run(
            &jobs,
            Manner { is_traced: true, ..PLAIN },
            &[],
        )?;

        let mut calls = vec![Vec::new(); sequences.len()];
        let parts = Vec::from_iter(answers.iter().map(|answer| &*answer.trace).enumerate());
        // A driver that is replaced starts its trace anew.
        for process in parts.chunk_by(|_, next| !next.1.starts_with(MAGIC)) {
            let (bytes, read) = (Vec::from_iter(process.iter().flat_map(|it| it.1).copied()), Cell::new(0));
            let (mut parts, mut part) = (process.iter(), (0, 0));
            for call in Reader::new(Counted(&bytes, &read)).into_iter().flatten().map_while(Result::ok) {
                while read.get() > part.1
                    && let Some((index, bytes)) = parts.next()
                {
                    part = (*index, part.1 + bytes.len());
                }
                calls[part.0].push(call);
            }
        }
        let spent = sequences.iter().zip(&answers).map(|(sequence, answer)| cost(sequence, answer)).sum::<u64>()
            + calls.iter().map(|calls| calls.len() as u64 * TRACED_CALL_COST).sum::<u64>();
        let all = sequences.into_iter().zip(calls).zip(&answers).filter(|(_, answer)| is_sound(answer));
        Ok((all.map(|(traced, _)| traced).collect(), spent.max(count as u64)))
    }
}
