//! Input that comes in two chunks has the effect of the same input whole.

use super::Functions;
use super::draft::{Draft, applied, applied_on, equal};
use crate::code;
use crate::model::{Call, Hole, Law, Passing, Standing};

/// The methods that take a stream.
const FEEDS: [&str; 8] = ["update", "write", "write_all", "write_str", "feed", "input", "consume", "push_str"];
/// The object is then looked at through so many methods.
const LOOKS: usize = 3;

pub fn laws(functions: &Functions) -> Vec<Call> {
    let mut laws = Vec::new();
    for feed in functions.calls.iter().filter(|call| FEEDS.contains(&&*call.name) && call.changes_receiver()) {
        let [Hole::Object(receiver), Hole::Text | Hole::Bytes] = feed.holes[..] else { continue };
        if functions.implements(receiver.object, "Clone") {
            let looks = functions.methods(receiver.object).filter(|look| look.holes.len() == 1);
            laws.extend(looks.filter_map(|look| law(feed, look)).take(LOOKS));
        }
    }
    laws
}

fn law(feed: &Call, look: &Call) -> Option<Call> {
    let mut draft = Draft::about(&[feed, look]);
    let object = draft.variable(feed.receiver()?.object, Passing::Exclusive);
    let chunks = draft.arguments(&[feed.holes[1]; 2]);
    let whole = draft.bind("mut whole", object.then(".clone()"));
    let joined = draft.bind("joined", code!["[&", &chunks[0], "[..], &", &chunks[1], "[..]].concat()"]);
    draft.perform(applied_on(feed, &whole, &[joined.then("[..]").prefixed("&")]));
    for chunk in chunks {
        draft.perform(applied_on(feed, &object, &[chunk]));
    }
    let condition = equal(look, applied(look, &[object]), applied(look, &[whole]))?;
    Some(draft.finish(Law::InChunks([feed.title(), look.title()]), Standing::Expected, condition))
}
