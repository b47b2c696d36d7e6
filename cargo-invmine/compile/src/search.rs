//! Finds the unit to blame for a failure, when no span points to it.

use invmine_model::Unit;

/// Each attempt costs a build, so the prefix grows faster than by doubling.
const GALLOP: usize = 4;

/// Looks for the shortest prefix of the suspects whose muting ends the failure. The likeliest
/// come first, so it gallops before it bisects.
pub struct Search {
    suspects: Vec<Unit>,
    /// The failure persists with this many muted.
    too_few: usize,
    enough: Option<usize>,
    trying: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Narrowing {
    Continue,
    /// [`Search::muted`] now gives the suspects before it, which may hide further culprits.
    Culprit(Unit),
    /// The failure persists with every suspect muted.
    Elsewhere,
}

impl Search {
    pub fn new(suspects: Vec<Unit>) -> Self {
        Self { trying: suspects.len().min(1), suspects, too_few: 0, enough: None }
    }

    /// What to leave out of the next attempt.
    pub fn muted(&self) -> &[Unit] {
        &self.suspects[..self.trying]
    }

    pub fn observe(&mut self, fails: bool) -> Narrowing {
        if fails {
            self.too_few = self.trying;
        } else {
            self.enough = Some(self.trying);
        }
        match self.enough {
            Some(enough) if enough == self.too_few + 1 => {
                self.trying = self.too_few;
                return Narrowing::Culprit(self.suspects[self.too_few]);
            }
            Some(enough) if enough > self.too_few => self.trying = self.too_few.midpoint(enough),
            None if self.trying < self.suspects.len() => self.trying = (self.trying * GALLOP).min(self.suspects.len()),
            _ => return Narrowing::Elsewhere,
        }
        Narrowing::Continue
    }
}

#[test]
fn finds_any_culprit_in_few_rounds() {
    let site = |id| Unit::Site(invmine_model::SiteId::new(id));
    for len in 0..70usize {
        for culprit in 0..=len {
            let mut search = Search::new((0..len).map(site).collect());
            let mut rounds =
                std::iter::repeat_with(|| search.observe(!search.muted().contains(&site(culprit)))).take(11);
            let expected = if culprit < len { Narrowing::Culprit(site(culprit)) } else { Narrowing::Elsewhere };
            assert_eq!(rounds.find(|progress| *progress != Narrowing::Continue), Some(expected), "{culprit} of {len}");
        }
    }
}
