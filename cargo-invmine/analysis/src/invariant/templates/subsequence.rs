//! One list or string is the reverse, the start, the end or a part of another.

use super::{ENOUGH, Property, Weigh};
use crate::invariant::{Kind, Scalar};
use crate::{invariant::samples::Samples, invariant::table::Column};
use std::collections::BTreeSet;

const OF_LISTS: Property = Property {
    rust: "",
    daikon: None,
    fits: |columns| columns.iter().all(|column| matches!(column.kind, Kind::List(Some(_)))),
    holds: |_| false,
    weigh: Weigh::Two(weigh),
    implied_by: &[],
};
const OF_TEXTS: Property =
    Property { fits: |columns: &[&Column]| columns.iter().all(|column| column.kind == Kind::Text), ..OF_LISTS };

pub static REVERSE: Property = Property {
    rust: "$0.iter().eq($1.iter().rev())",
    daikon: Some("$0 is the reverse of $1"),
    // It is symmetric, so one order of the pair is enough.
    fits: |columns| (OF_LISTS.fits)(columns) && columns[0].term > columns[1].term,
    holds: |lists| lists[0].items().iter().eq(lists[1].items().iter().rev()),
    ..OF_LISTS
};
pub static PREFIX: Property = Property {
    rust: "$0.iter().take($1.len()).eq($1.iter())",
    holds: |lists| lists[0].items().starts_with(lists[1].items()),
    ..OF_LISTS
};
pub static SUFFIX: Property = Property {
    rust: "$0.iter().rev().take($1.len()).eq($1.iter().rev())",
    holds: |lists| lists[0].items().ends_with(lists[1].items()),
    ..OF_LISTS
};
pub static WINDOW: Property = Property {
    rust: "(0..=$0.len()).any(|at| $0.iter().skip(at).take($1.len()).eq($1.iter()))",
    holds: |lists| (0..=lists[0].items().len()).any(|start| lists[0].items()[start..].starts_with(lists[1].items())),
    implied_by: &[&PREFIX, &SUFFIX],
    ..OF_LISTS
};
pub static TEXT_PREFIX: Property =
    Property { rust: "$0.starts_with(&$1[..])", holds: |texts| text(texts[0]).starts_with(text(texts[1])), ..OF_TEXTS };
pub static TEXT_SUFFIX: Property =
    Property { rust: "$0.ends_with(&$1[..])", holds: |texts| text(texts[0]).ends_with(text(texts[1])), ..OF_TEXTS };
pub static SUBSTRING: Property = Property {
    rust: "$0.contains(&$1[..])",
    holds: |texts| text(texts[0]).contains(text(texts[1])),
    implied_by: &[&TEXT_PREFIX, &TEXT_SUFFIX],
    ..OF_TEXTS
};

fn text(value: &Scalar) -> &str {
    if let Scalar::Text(text) = value { text } else { "" }
}

/// Parts that are empty, single items, or the whole fit by accident.
fn weigh(samples: Samples<2>) -> bool {
    let telling = samples.values().filter(|[whole, part]| whole != part && part.items().len() + text(part).len() >= 2);
    telling.map(|[_, part]| part).collect::<BTreeSet<_>>().len() >= ENOUGH
}
