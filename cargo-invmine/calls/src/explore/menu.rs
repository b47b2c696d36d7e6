//! The calls that can be made, and those that make or take each kind of value.

use crate::model::{Api, Call, CallId, Hole, ObjectId, Obstacle, Passed, Role};
use index_vec::{IndexVec, index_vec};
use std::collections::{BTreeMap, BTreeSet};

pub struct Menu {
    /// Those that run the project's code, or look at what it did.
    pub calls: Vec<CallId>,
    pub makers: IndexVec<ObjectId, Vec<CallId>>,
    pub takers: IndexVec<ObjectId, Vec<CallId>>,
    /// How many calls deep the simplest arguments of each are. `None` if it cannot be made.
    pub depths: IndexVec<CallId, Option<usize>>,
}

pub fn objects(api: &Api, call: CallId) -> impl Iterator<Item = &Passed> {
    api.calls[call].holes.iter().filter_map(|hole| if let Hole::Object(passed) = hole { Some(passed) } else { None })
}

impl Menu {
    pub fn new(api: &Api, barred: &BTreeMap<CallId, Obstacle>) -> Self {
        let (none, depths) = (index_vec![Vec::new(); api.objects.len()], index_vec![None; api.calls.len()]);
        let mut menu = Self { calls: Vec::new(), makers: none.clone(), takers: none, depths };
        for depth in 0.. {
            let is_ready = |id: &CallId| {
                menu.depths[*id].is_none() && objects(api, *id).all(|it| !menu.makers[it.object].is_empty())
            };
            let ready = Vec::from_iter(api.calls.indices().filter(|id| !barred.contains_key(id)).filter(is_ready));
            if ready.is_empty() {
                break;
            }
            for id in ready {
                menu.depths[id] = Some(depth);
                menu.calls.extend((api.calls[id].role != Role::Builder).then_some(id));
                api.calls[id].makes.iter().for_each(|made| menu.makers[made.object].push(id));
                BTreeSet::from_iter(objects(api, id).map(|it| it.object))
                    .into_iter()
                    .for_each(|it| menu.takers[it].push(id));
            }
        }
        menu
    }

    /// The functions of which no instance can be called, each with a reason.
    pub fn uncalled(&self, api: &Api, barred: &BTreeMap<CallId, Obstacle>) -> Vec<(String, Obstacle)> {
        let mut found = BTreeMap::from_iter(api.uncalled.iter().cloned());
        for (id, call) in api.calls.iter_enumerated().filter(|(_, call)| call.role == Role::Function) {
            // An error is displayed wherever a call gives it.
            let lacking =
                objects(api, id).filter(|_| call.format.is_none()).find(|it| self.makers[it.object].is_empty());
            let lacking = lacking.map(|it| lack_of(api, it.object, barred));
            // The compiler cannot find what `cfg` leaves out.
            let is_absent = |it: &Obstacle| matches!(it, Obstacle::DoesNotCompile(_)) && !call.conditions.is_empty();
            found.extend(barred.get(&id).cloned().or(lacking).filter(|it| !is_absent(it)).map(|it| (call.title(), it)));
        }
        for &id in &self.calls {
            found.remove(&api.calls[id].title());
        }
        found.into_iter().collect()
    }
}

fn lack_of(api: &Api, object: ObjectId, barred: &BTreeMap<CallId, Obstacle>) -> Obstacle {
    let ty = api.objects[object].spelling.readable();
    let makes_it = |call: &&Call| call.role == Role::Function && call.makes.is_some_and(|it| it.object == object);
    match barred.keys().map(|&id| &api.calls[id]).find(makes_it) {
        Some(maker) => Obstacle::NeedsBarred { ty, maker: maker.title() },
        None => Obstacle::Needs(ty),
    }
}
