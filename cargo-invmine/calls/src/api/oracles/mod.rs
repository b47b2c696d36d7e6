//! Proposes laws as calls that give `true`. The compiler drops those that make no sense, and the search tries the rest.

mod arguments;
mod chunks;
mod draft;
mod effects;
mod equality;
mod iterators;
mod models;
mod results;
mod round_trips;
mod traits;
mod twins;

use crate::model::{Api, Call, Hole, ObjectId, Passed, Passing, Role};

/// It gives the laws of its kind that the functions may have.
pub type Oracle = fn(&Functions) -> Vec<Call>;

/// Those whose laws are worth showing where they hold.
pub const LAWS: &[Oracle] = &[traits::laws, arguments::laws, round_trips::laws, effects::laws];

/// Those whose laws point to a bug where they fail.
pub const ORACLES: &[Oracle] = &[
    traits::laws,
    iterators::laws,
    round_trips::laws,
    models::laws,
    twins::laws,
    chunks::laws,
    equality::laws,
    results::laws,
    arguments::laws,
];

/// Of one oracle. Pairs of functions grow quickly, and each law costs time to compile.
const MOST_LAWS: usize = 150;

pub fn add_laws(api: &mut Api, oracles: &[Oracle]) {
    let is_plain = |call: &&Call| {
        let has_plain_format = call.format.as_ref().is_none_or(String::is_empty);
        call.role == Role::Function && !call.is_async && !call.is_excerpt && has_plain_format
    };
    let functions = Functions { api, calls: api.calls.iter().filter(is_plain).collect() };
    let laws = Vec::from_iter(oracles.iter().flat_map(|oracle| oracle(&functions).into_iter().take(MOST_LAWS)));
    api.calls.extend(laws);
}

/// The calls that laws are made of.
pub struct Functions<'a> {
    api: &'a Api,
    calls: Vec<&'a Call>,
}

impl<'a> Functions<'a> {
    fn methods(&self, object: ObjectId) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().copied().filter(move |call| call.receiver().is_some_and(|it| it.object == object))
    }

    /// One that only looks at so many objects of its type.
    fn method(&self, object: ObjectId, name: &str, arity: usize) -> Option<&'a Call> {
        self.methods(object).find(|call| call.name == name && call.holes == vec![shared(object); arity])
    }

    /// Those that look at an object, and take nothing else.
    fn getters(&self, object: ObjectId) -> impl Iterator<Item = &'a Call> {
        self.methods(object).filter(move |call| call.holes == [shared(object)])
    }

    fn implements(&self, object: ObjectId, name: &str) -> bool {
        self.api.objects[object].traits.contains(name)
    }

    /// Whether a law can pass the same arguments twice.
    fn are_reusable(&self, holes: &[Hole]) -> bool {
        holes.iter().all(|hole| match *hole {
            Hole::Object(Passed { by: Passing::Exclusive, .. }) => false,
            Hole::Object(Passed { by: Passing::Value, object, .. }) => {
                !self.api.objects[object].is_own || self.implements(object, "Clone")
            }
            _ => true,
        })
    }

    /// Those that leave their arguments as they were.
    fn pure(&self) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().copied().filter(|call| self.are_reusable(&call.holes))
    }

    /// The iterator that a call gives, if it is a type that a variable can have.
    fn iterator_of(&self, call: &Call) -> Option<ObjectId> {
        let made = call.makes.filter(|made| made.variant.is_none() && made.lent.is_none())?;
        self.implements(made.object, "Iterator").then_some(made.object)
    }
}

fn shared(object: ObjectId) -> Hole {
    Hole::Object(Passed { object, by: Passing::Shared, is_bare: true, is_kept: false })
}

/// As a law takes it, so that any variable of a type can stand for another.
fn bare(hole: Hole) -> Hole {
    if let Hole::Object(passed) = hole { shared(passed.object) } else { hole }
}
