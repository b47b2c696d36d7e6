//! A law in the making: its arguments, and the statements before its condition.

use super::bare;
use crate::code;
use crate::model::{Call, Code, Hole, Law, ObjectId, Passed, Passing, Standing, View};

/// An iterator with more items may have no end.
const MOST_ITEMS: usize = 300;

/// A law goes by the name and the place of the first call that it is about.
pub struct Draft(Call);

impl Draft {
    pub fn about(calls: &[&Call]) -> Self {
        let all = |part: fn(&Call) -> &Vec<String>| calls.iter().flat_map(|call| part(call)).cloned().collect();
        Self(Call {
            owner: calls[0].owner.clone(),
            name: calls[0].name.clone(),
            file: calls[0].file.clone(),
            line: calls[0].line,
            traits: all(|call| &call.traits),
            conditions: all(|call| &call.conditions),
            view: View::Literal,
            may_panic: true,
            ..Call::default()
        })
    }

    pub fn argument(&mut self, hole: Hole) -> Code {
        self.0.holes.push(bare(hole));
        Code::Argument(self.0.holes.len() - 1)
    }

    pub fn arguments(&mut self, holes: &[Hole]) -> Vec<Code> {
        holes.iter().map(|&hole| self.argument(hole)).collect()
    }

    pub fn variable(&mut self, object: ObjectId, by: Passing) -> Code {
        self.0.holes.push(Hole::Object(Passed { object, by, is_bare: true, is_kept: false }));
        Code::Argument(self.0.holes.len() - 1)
    }

    /// The name may start with `mut`.
    pub fn bind(&mut self, name: &str, value: Code) -> Code {
        self.0.setup.push(code!["let ", name, " = ", value, ";"]);
        name.trim_start_matches("mut ").into()
    }

    pub fn statement(&mut self, call: Code) {
        self.0.setup.push(code![call, ";"]);
    }

    /// Its result is dropped.
    pub fn perform(&mut self, call: Code) {
        self.bind("_", call);
    }

    /// A run that panics counts neither for the law nor against it.
    pub fn require(&mut self, condition: Code) {
        self.0.setup.push(code!["assert!(", condition, ");"]);
    }

    /// A `Vec` of all the items of an iterator.
    pub fn bind_items(&mut self, name: &str, iterator: &Code) -> Code {
        let items = self.bind(name, collected(iterator));
        self.require(items.then(".len()").binary(" < ", MOST_ITEMS.to_string()));
        items
    }

    pub fn finish(self, law: Law, standing: Standing, condition: Code) -> Call {
        Call { law: Some((law, standing)), code: condition, ..self.0 }
    }
}

pub fn collected(iterator: &Code) -> Code {
    iterator.then(format!(".take({MOST_ITEMS}).collect::<Vec<_>>()"))
}

/// The call on a law's arguments, which stay for later calls.
pub fn applied(call: &Call, arguments: &[Code]) -> Code {
    call.code.with_arguments(|index| match call.holes[index] {
        Hole::Object(Passed { by: Passing::Value, .. }) | Hole::List { is_owned: true, .. } => {
            arguments[index].then(".clone()")
        }
        Hole::Object(Passed { by: Passing::Shared, is_bare: false, .. }) => arguments[index].prefixed("&"),
        Hole::Object(Passed { by: Passing::Exclusive, is_bare: false, .. }) => arguments[index].prefixed("&mut "),
        _ => arguments[index].clone(),
    })
}

/// Likewise for a method.
pub fn applied_on(call: &Call, receiver: &Code, arguments: &[Code]) -> Code {
    applied(call, &[std::slice::from_ref(receiver), arguments].concat())
}

/// That two results of a call are the same. `None` if they cannot be compared.
pub fn equal(call: &Call, left: Code, right: Code) -> Option<Code> {
    match call.view {
        View::Literal => Some(left.binary(" == ", right)),
        View::Float(digits) => Some(left.binary(" - ", right).then(".abs()").binary(" < ", format!("1e-{digits}"))),
        _ => None,
    }
}

/// For values of two types, such as `&T` and `&mut T`.
pub fn alike_in_debug(left: &Code, right: &Code) -> Code {
    left.formatted("?").binary(" == ", right.formatted("?"))
}
