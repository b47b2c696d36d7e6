//! Does jobs on as many threads as keep the launcher's workers busy.

use super::Launcher;
use anyhow::Result;
use invmine_system::{MOST_IDLE_RUNS, TICK, check_stop, locked};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Mutex, mpsc};

struct Queue<T> {
    /// Each with its position and its group.
    items: VecDeque<(usize, usize, T)>,
    busy_groups: HashSet<usize>,
}

impl<T> Queue<T> {
    fn next(&mut self, ignores_groups: bool) -> Option<(usize, usize, T)> {
        let index = self.items.iter().position(|(_, group, _)| ignores_groups || !self.busy_groups.contains(group))?;
        self.busy_groups.insert(self.items[index].1);
        self.items.remove(index)
    }
}

impl dyn Launcher + '_ {
    /// Does the job for each item. The results keep the items' order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        job: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_in_groups(items.into_iter().enumerate(), job)
    }

    /// Likewise for items that each come with a group. Those of one group take turns, unless runs are idle.
    pub fn map_in_groups<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = (usize, T)>,
        job: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let items = items.into_iter().enumerate().map(|(index, (group, item))| (index, group, item));
        let queue = Mutex::new(Queue { items: items.collect(), busy_groups: HashSet::new() });
        let results = Mutex::new(BTreeMap::new());
        let work = || {
            while let Some((index, group, item)) = { locked(&queue).next(self.idle_runs() > 0) } {
                let result = check_stop().and_then(|()| job(item));
                let mut queue = locked(&queue);
                queue.busy_groups.remove(&group);
                if result.is_err() {
                    queue.items.clear();
                }
                locked(&results).insert(index, result);
            }
        };
        std::thread::scope(|scope| {
            let (ended, endings) = mpsc::channel();
            let start = || {
                let ending = Ending(ended.clone());
                scope.spawn(move || {
                    let _ending = ending;
                    work()
                })
            };
            let mut threads = self.workers().min(locked(&queue).items.len());
            (0..threads).for_each(|_| drop(start()));
            while threads > 0 {
                threads -= usize::from(endings.recv_timeout(TICK).is_ok());
                let idle = self.idle_runs().min(MOST_IDLE_RUNS);
                let wanted = if idle > 0 { (self.workers() + idle).saturating_sub(threads) } else { 0 };
                let left = locked(&queue).items.len();
                for _ in 0..wanted.min(left) {
                    start();
                    threads += 1;
                }
            }
        });
        std::mem::take(&mut *locked(&results)).into_values().collect()
    }
}

/// Tells that its thread has ended, even by a panic.
struct Ending(mpsc::Sender<()>);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}
