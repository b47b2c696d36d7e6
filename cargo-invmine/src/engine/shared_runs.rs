//! Lets a swapped comparison take over the runs of another that gave the same value at every evaluation.

use crate::model::{End, SiteId, Switch, TestId};
use crate::run::{Orders, Profile, Ran};
use invmine_runtime::switch::operator::Operator;
use std::{cell::RefCell, collections::HashMap};

/// The runs of the mutants of one comparison.
pub struct SharedRuns {
    pub site: SiteId,
    original: Operator,
    by_test: RefCell<HashMap<TestId, Vec<Shared>>>,
}

struct Shared {
    /// With no switch.
    orders: Orders,
    ran: Ran,
    /// The [`Operator::bit`] of each swap that would have made this very run, and has not yet taken it.
    takers: u64,
}

/// Whether the run follows from the code alone.
fn repeats(test: &Profile) -> bool {
    !test.is_chancy() && !test.may_read_files()
}

impl SharedRuns {
    pub fn new(site: SiteId, original: Operator) -> Self {
        Self { site, original, by_test: RefCell::default() }
    }

    fn swap(&self, orders: &Orders) -> Option<Operator> {
        orders.switch.filter(|Switch { site, .. }| *site == self.site)?.swap
    }

    /// No mutant gets one run twice, since a second is asked for to rule out chance.
    pub fn take(&self, test: &Profile, orders: &Orders) -> Option<Ran> {
        let (bit, mut by_test) = (self.swap(orders).filter(|_| repeats(test))?.bit(), self.by_test.borrow_mut());
        let orders = Orders { switch: None, ..*orders };
        let shared = by_test.get_mut(&test.id)?.iter_mut().find(|it| it.takers & bit != 0 && it.orders == orders)?;
        shared.takers &= !bit;
        Some(shared.ran.clone())
    }

    pub fn offer(&self, test: &Profile, orders: &Orders, ran: &Ran) {
        let view = ran.reach.sites.get(&self.site).filter(|view| view.is_complete() && !view.is_opaque);
        let Some((swap, view)) = self.swap(orders).zip(view) else { return };
        let takers = swap.alike_where(self.original, view.differing);
        if takers != 0 && repeats(test) && matches!(ran.end, End::Passed | End::Failed) {
            let shared = Shared { orders: Orders { switch: None, ..*orders }, ran: ran.clone(), takers };
            self.by_test.borrow_mut().entry(test.id).or_default().push(shared);
        }
    }
}
