//! Finds out why the tests miss a mutant.

mod traced;
mod unreached;

pub use unreached::unreached;

use super::attempt::{Attempt, Pass};
use crate::learn::Learned;
use anyhow::Result;
use invmine_model::{Evidence, SiteView, Verdict};
use invmine_run::{Profile, Suite};
use invmine_runtime::switch::slot::SiteRecord;

pub struct Diagnoser<'a> {
    pub tests: &'a Suite,
    pub learned: &'a Learned,
    pub attempt: &'a Attempt<'a>,
    /// The tests that were run with the mutant.
    pub passed: &'a [Pass<'a>],
}

impl Diagnoser<'_> {
    /// `reaching` are the tests that run the mutant's code. There is at least one.
    pub fn diagnose(&self, reaching: &[&Profile]) -> Result<Verdict> {
        if reaching.iter().all(|test| test.is_flaky()) {
            return Ok(Verdict::from_test(reaching[0].name(), Evidence::OnlyFlakyTestsRunIt));
        }
        let mut affected = Vec::from_iter(self.passed.iter().map(|pass| (pass.test, self.gave_another_value(pass))));
        affected.retain(|(_, differs)| *differs != Some(false));
        affected.sort_by_key(|(test, differs)| (differs.is_none(), test.is_repeat, test.steps, test.id));
        if let Some(verdict) = self.traced(affected.iter().map(|(test, _)| *test))? {
            return Ok(verdict);
        }
        let agrees_while_watched = self.passed.iter().all(|pass| self.swap_differs(&pass.view) == Some(false));
        Ok(match affected.first().filter(|_| !agrees_while_watched) {
            Some((test, it)) => Verdict::from_test(test.name(), Evidence::Masked { gave_another_value: it.is_some() }),
            None => self.left_to_chance().unwrap_or_else(|| self.same_result(reaching)),
        })
    }

    /// What a test's correct runs saw at the mutant's site.
    fn usual_view<'t>(&self, test: &'t Profile) -> Option<&'t SiteView> {
        test.reach.sites.get(&self.attempt.switch?.site)
    }

    /// For a swapped operator on primitives: whether any watched evaluation gives another value.
    fn swap_differs(&self, view: &SiteView) -> Option<bool> {
        self.attempt.switch?.swap.filter(|_| !view.is_opaque).map(|operator| view.differs_with(operator))
    }

    /// Whether the mutated expression had another value in this run; `None` if that is not known.
    fn gave_another_value(&self, Pass { test, view, .. }: &Pass) -> Option<bool> {
        let usual = self.usual_view(test)?;
        let by_digest = view
            .digest
            .filter(|_| test.is_deterministic())
            .map(|_| (view.hits, view.digest) != (usual.hits, usual.digest));
        self.swap_differs(view).or(by_digest).filter(|&differs| differs || view.is_complete())
    }

    fn left_to_chance(&self) -> Option<Verdict> {
        let never_ran = self.attempt.switch.is_some() && self.passed.iter().all(|pass| pass.view.hits == 0);
        let could_differ = |test| self.usual_view(test).and_then(|view| self.swap_differs(view)) == Some(true);
        let pass = self.passed.iter().find(|pass| pass.test.varies() && (never_ran || could_differ(pass.test)))?;
        Some(Verdict::from_test(pass.test.name(), Evidence::LeftToChance))
    }

    fn same_result(&self, reaching: &[&Profile]) -> Verdict {
        let (mut seen, mut evaluations) = (SiteView::default(), 0);
        for (test, view) in reaching.iter().filter_map(|test| Some((test, self.usual_view(test)?))) {
            evaluations += if test.is_repeat { 0 } else { view.hits.min(SiteRecord::WATCHED_HITS) };
            seen.widen(view);
        }
        Verdict::from_test(reaching[0].name(), Evidence::SameResult { evaluations, seen })
    }
}
