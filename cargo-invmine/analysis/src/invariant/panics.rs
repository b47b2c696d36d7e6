//! The conditions under which a function panics.

use super::claim::Claim;
use super::predicates::{self, Predicate};
use super::table::Table;
use super::templates::ENOUGH;

/// A panic that takes more conditions than this is not explained by them.
const MAX_CONDITIONS: usize = 3;
/// Fewer panics than this justify a condition only if no condition on other terms fits as well.
const CONVINCING: usize = 3;

/// `table` holds the inputs of calls whose end was seen.
pub fn conditions(table: &Table) -> Vec<Claim> {
    let mut unexplained: Vec<bool> = table.panicked.iter().map(|&panicked| panicked == Some(true)).collect();
    if !unexplained.contains(&true) || unexplained.iter().filter(|panicked| !**panicked).count() < ENOUGH {
        return Vec::new();
    }
    let (mut candidates, mut found) = (predicates::all(table), Vec::new());
    while found.len() < MAX_CONDITIONS {
        // A threshold may show only once the panics of another cause are set aside.
        let side = |row: usize| (table.panicked[row] != Some(true) || unexplained[row]).then_some(unexplained[row]);
        candidates.extend(predicates::thresholds(table, side));
        candidates.retain(|candidate| candidate.rows().iter().all(|&row| table.panicked[row] == Some(true)));
        let explained = |candidate: &Predicate| candidate.rows().iter().filter(|&&row| unexplained[row]).count();
        let Some(best) = candidates.iter().rev().max_by_key(|candidate| explained(candidate)) else { break };
        let has_rival = || {
            let is_no_simpler = |other: &Predicate| other.claim.terms().len() <= best.claim.terms().len();
            candidates.iter().any(|other| {
                other.truth == best.truth && other.claim.terms() != best.claim.terms() && is_no_simpler(other)
            })
        };
        if explained(best) == 0 || (explained(best) < CONVINCING && has_rival()) {
            break;
        }
        for row in best.rows() {
            unexplained[row] = false;
        }
        found.push(best.claim.clone().implies(Claim::Panics));
    }
    found
}
