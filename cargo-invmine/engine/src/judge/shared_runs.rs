//! Lets a swapped comparison take over the runs of another that gave the same value at every evaluation.

use invmine_model::{End, SiteId, TestId};
use invmine_run::{Orders, Profile, Ran};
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

impl SharedRuns {
    pub fn new(site: SiteId, original: Operator) -> Self {
        Self { site, original, by_test: RefCell::default() }
    }

    /// `None` unless the run follows from the code alone.
    fn swap(test: &Profile, orders: &Orders) -> Option<Operator> {
        orders.switch?.swap.filter(|_| test.is_repeatable())
    }

    /// No mutant gets one run twice, since a second is asked for to rule out chance.
    pub fn take(&self, test: &Profile, orders: &Orders) -> Option<Ran> {
        let (bit, mut by_test) = (Self::swap(test, orders)?.bit(), self.by_test.borrow_mut());
        let orders = Orders { switch: None, ..*orders };
        let shared = by_test.get_mut(&test.id)?.iter_mut().find(|it| it.takers & bit != 0 && it.orders == orders)?;
        shared.takers &= !bit;
        Some(shared.ran.clone())
    }

    pub fn offer(&self, test: &Profile, orders: &Orders, ran: &Ran) {
        let view = ran.reach.sites.get(&self.site).filter(|view| view.is_complete() && !view.is_opaque);
        let Some((swap, view)) = Self::swap(test, orders).zip(view) else { return };
        let takers = swap.alike_where(self.original, view.differing);
        if takers != 0 && matches!(ran.end, End::Passed | End::Failed) {
            let shared = Shared { orders: Orders { switch: None, ..*orders }, ran: ran.clone(), takers };
            self.by_test.borrow_mut().entry(test.id).or_default().push(shared);
        }
    }
}
