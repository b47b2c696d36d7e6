//! Different things are told apart: values that are equal have as many items.

use super::draft::{Draft, applied};
use super::{Functions, shared};
use crate::model::{Call, Law, Standing, View};

/// What `==` may rightly pass over, such as a spelling or a capacity, has other names.
const MEASURES: [&str; 4] = ["len", "count", "is_empty", "size"];

pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut laws = Vec::new();
    for object in functions.api.objects.indices() {
        let Some(eq) = functions.method(object, "eq", 2) else { continue };
        let is_measure = |call: &&Call| MEASURES.contains(&&*call.name) && call.view == View::Literal;
        for getter in functions.getters(object).filter(is_measure) {
            let mut draft = Draft::about(&[eq, getter]);
            let both = draft.arguments(&[shared(object); 2]);
            draft.require(both[0].binary(" == ", &both[1]));
            let condition = applied(getter, &both[..1]).binary(" == ", applied(getter, &both[1..]));
            laws.push(draft.finish(Law::TellsApart([eq.title(), getter.title()]), Standing::Expected, condition));
        }
    }
    laws
}
