//! Reads the text that `Debug` writes as a tree, and finds where two such trees differ.

use invmine_model::Names;
use invmine_runtime::describe::UNKNOWN;
use regex::Regex;
use std::sync::LazyLock;

/// What lies deeper is compared as plain text.
const MOST_DEPTH: usize = 64;

/// Two with the same items are equal, in whatever order a map or a set gave those.
#[derive(Clone, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    /// All of a leaf; or what stands before the parts, with the opening bracket.
    head: String,
    /// Each with its field or key, if it has one.
    parts: Vec<(String, Value)>,
}

/// A place in a value, such as `self.items[2]`, and what each revision has there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub place: String,
    pub values: [String; 2],
}

#[derive(Default)]
pub struct Contrast {
    pub gaps: Vec<Gap>,
    /// Whether some part could not be compared.
    pub is_partial: bool,
}

/// The brackets, commas and colons of a text, without those in its strings and characters.
fn signs(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|[\[\](){},]|: "#).expect("a valid pattern"));
    TOKEN.find_iter(text).map(|it| (it.start(), it.as_str())).filter(|(_, sign)| !sign.starts_with(['"', '\'']))
}

/// The head, and the key and text of each part. `None` unless the text ends in its one pair of outer brackets.
fn split(text: &str) -> Option<(&str, Vec<[&str; 2]>)> {
    let (mut head, mut parts, mut key) = ("", Vec::new(), "");
    let (mut depth, mut start) = (0usize, 0);
    for (at, sign) in signs(text) {
        let is_closing = [")", "]", "}"].contains(&sign);
        if depth == 0 && ["(", "[", "{"].contains(&sign) {
            head = &text[..=at];
            start = at + 1;
        } else if depth == 1 && sign == ": " && key.is_empty() && head.ends_with('{') {
            key = text[start..at].trim();
            start = at + sign.len();
        } else if depth == 1 && (sign == "," || is_closing) {
            let part = [std::mem::take(&mut key), text[start..at].trim()];
            parts.extend((part != ["", ""]).then_some(part));
            start = at + 1;
            if is_closing {
                return (start == text.len()).then_some((head, parts));
            }
        }
        depth = (depth + usize::from(["(", "[", "{"].contains(&sign))).checked_sub(is_closing.into())?;
    }
    None
}

impl Value {
    pub fn parse(text: &str) -> Self {
        Self::at_depth(text, 0)
    }

    fn at_depth(text: &str, depth: usize) -> Self {
        let is_compound = depth < MOST_DEPTH && text.ends_with([')', ']', '}']);
        let Some((head, parts)) = is_compound.then(|| split(text)).flatten() else {
            return Self { head: text.into(), parts: Vec::new() };
        };
        let part = |[key, text]: [&str; 2]| (key.to_owned(), Self::at_depth(text, depth + 1));
        let mut parts = Vec::from_iter(parts.into_iter().map(part));
        if head == "{" {
            parts.sort();
        }
        Self { head: head.into(), parts }
    }

    fn name(&self) -> &str {
        self.head.trim_end_matches(['(', '[', '{', ' '])
    }

    /// Whether it stands for something that it does not show.
    pub fn is_unknown(&self) -> bool {
        static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^(\.\.|<locked>|<borrowed>|[^"]*0x[0-9a-f]{8,}[^"]*)$"#).expect("a valid pattern")
        });
        self.head.contains(UNKNOWN) || HIDDEN.is_match(&self.head)
    }

    pub fn text(&self) -> String {
        let part = |(key, value): &(String, Self)| match &**key {
            "" => value.text(),
            key => format!("{key}: {}", value.text()),
        };
        let parts = Vec::from_iter(self.parts.iter().map(part)).join(", ");
        let head = self.head.replace(UNKNOWN, "_");
        match head.chars().last() {
            Some('(') => format!("{head}{parts})"),
            Some('[') => format!("{head}{parts}]"),
            Some('{') if head == "{" => format!("{{{parts}}}"),
            Some('{') => format!("{head} {parts} }}"),
            _ => head,
        }
    }

    fn part(&self, key: &str) -> Option<&Self> {
        self.parts.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }
}

impl Contrast {
    /// A value of a `reshaped` type may read differently though it means the same.
    pub fn of(place: &str, values: [&Value; 2], reshaped: &Names) -> Self {
        let mut contrast = Self::default();
        contrast.add(place, values, reshaped, false);
        contrast
    }

    fn add(&mut self, place: &str, values @ [old, new]: [&Value; 2], reshaped: &Names, is_in_reshaped: bool) {
        let is_reshaped = is_in_reshaped || values.iter().any(|it| reshaped.contains(it.name()));
        let has_fields = old.head.ends_with(" {");
        let keys = |value: &Value| Vec::from_iter(value.parts.iter().map(|(key, _)| key.clone()));
        if old.is_unknown() || new.is_unknown() {
            self.is_partial = true;
        } else if old.head == new.head && keys(old) == keys(new) {
            for (index, ((key, old), (_, new))) in old.parts.iter().zip(&new.parts).enumerate() {
                let inner = match &**key {
                    "" if values[0].head.ends_with('(') => format!("{place}.{index}"),
                    "" => format!("{place}[{index}]"),
                    _ if has_fields => format!("{place}.{key}"),
                    _ => format!("{place}[{key}]"),
                };
                self.add(&inner, [old, new], reshaped, is_reshaped);
            }
        } else if old.head == new.head && has_fields && is_reshaped {
            // A field that only one side has shows by what it does to the others.
            for (key, old) in &old.parts {
                let Some(new) = new.part(key) else { continue };
                self.add(&format!("{place}.{key}"), [old, new], reshaped, true);
            }
        } else if is_reshaped {
            self.is_partial = true;
        } else {
            self.gaps.push(Gap { place: place.into(), values: values.map(Value::text) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(old: &str, new: &str, reshaped: &[&str]) -> (Vec<String>, bool) {
        let reshaped = reshaped.iter().map(|it| it.to_string()).collect();
        let found = Contrast::of("x", [&Value::parse(old), &Value::parse(new)], &reshaped);
        (
            found.gaps.iter().map(|it| format!("{} {} {}", it.place, it.values[0], it.values[1])).collect(),
            found.is_partial,
        )
    }

    #[test]
    fn a_gap_is_placed_and_the_order_of_a_map_is_none() {
        assert_eq!(contrast(r#"{"a, b": [1], ")": [2]}"#, r#"{")": [2], "a, b": [1]}"#, &[]), (vec![], false));
        assert_eq!(contrast("S { m: {'(': Some(1)} }", "S { m: {'(': Some(2)} }", &[]).0, ["x.m['('].0 1 2"]);
        assert_eq!(contrast("[1, 2]", "[2, 1, 0]", &[]).0, ["x [1, 2] [2, 1, 0]"]);
        assert_eq!(contrast("a (b", "a (c", &[]).0, ["x a (b a (c"]);
    }

    #[test]
    fn what_is_not_shown_is_not_equal() {
        for text in ["S { a: 1, .. }", "Some(\u{1})", "Mutex { data: <locked> }", "P(0x7f00deadbeef)"] {
            assert_eq!(contrast(text, text, &[]), (vec![], true), "{text}");
        }
        assert_eq!(contrast("S { a: 1 }", "S { a: 1, b: 2 }", &["S"]), (vec![], false));
        assert_eq!(contrast("S { a: 1 }", "S { a: [1] }", &["S"]), (vec![], true));
    }

    #[test]
    fn two_values_have_a_gap_just_if_they_differ() {
        type Nested = Vec<(Option<String>, std::collections::HashMap<char, Vec<u8>>)>;
        fn make(rng: &mut fastrand::Rng) -> Nested {
            let sign = |rng: &mut fastrand::Rng| char::from(*rng.choice(b"\"',(}\\: ").unwrap());
            let item = |rng: &mut fastrand::Rng| {
                let text = rng.bool().then(|| String::from_iter([sign(rng), sign(rng)]));
                (text, (0..rng.usize(..4)).map(|_| (sign(rng), vec![1; rng.usize(..2)])).collect())
            };
            (0..rng.usize(..3)).map(|_| item(rng)).collect()
        }
        for seed in 0..500 {
            let [old, new] = [seed, seed + seed % 2].map(|seed| make(&mut fastrand::Rng::with_seed(seed)));
            let (gaps, is_partial) = contrast(&format!("{old:?}"), &format!("{new:?}"), &[]);
            assert_eq!((gaps.is_empty(), is_partial), (old == new, false), "{old:?} {new:?}");
        }
    }
}
