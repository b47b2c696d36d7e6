//! Writes a sequence's arguments as Rust literals.

use crate::model::{Argument, Code, Form, Hole, Integer, Scalar, character, text_of};
use invmine_runtime::driver::show;

/// A longer run of one symbol is written with `repeat`.
const LONGEST_RUN: usize = 24;

pub fn quoted(text: &str) -> String {
    let mut output = String::new();
    show::quoted(text, '"', &mut output);
    output
}

pub fn float(value: f64, name: &str) -> String {
    match value {
        _ if value.is_nan() => format!("{name}::NAN"),
        f64::INFINITY => format!("{name}::INFINITY"),
        f64::NEG_INFINITY => format!("{name}::NEG_INFINITY"),
        _ if name == "f32" => format!("{:?}", value as f32),
        _ => format!("{value:?}"),
    }
}

fn scalar(kind: Scalar, value: i128) -> String {
    let mut text = String::new();
    match kind {
        Scalar::Bool => text += if value == 0 { "false" } else { "true" },
        Scalar::Char => show::quoted(character(value).encode_utf8(&mut [0; 4]), '\'', &mut text),
        Scalar::Float(name) => text = float(f64::from_bits(value as u64), name),
        Scalar::Integer(it) => {
            // A hole's range may be narrower than its type's.
            let is_whole = it.most.wrapping_add(1).count_ones() == 1 && it.name != "u128";
            match (it.most.abs_diff(value), value.abs_diff(it.least)) {
                (0, _) if is_whole && value > 255 => text = format!("{}::MAX", it.name),
                (1, _) if is_whole && value > 255 => text = format!("{}::MAX - 1", it.name),
                (_, 0) if value < 0 => text = format!("{}::MIN", it.name),
                _ => {
                    show::integer(value.unsigned_abs(), value < 0, &mut text);
                    text.extend(it.needs_suffix.then_some(it.name));
                }
            }
        }
    }
    text
}

/// `may_borrow` if a temporary value lives long enough.
pub fn literal(hole: Hole, argument: &Argument, may_borrow: bool) -> Code {
    let mut text = String::new();
    match (hole, argument) {
        (Hole::Scalar(kind), Argument::Scalar(value)) => text = scalar(kind, *value),
        (Hole::List { item, is_owned }, Argument::Sequence(items)) => {
            // The first settles the type of all.
            let bare = if let Scalar::Integer(it) = item {
                Scalar::Integer(Integer { needs_suffix: false, ..it })
            } else {
                item
            };
            let items = Vec::from_iter(
                items.iter().enumerate().map(|(at, &it)| scalar(if at == 0 { item } else { bare }, item.of_item(it))),
            );
            text = format!("{}[{}]", if is_owned { "vec!" } else { "&" }, items.join(", "));
        }
        (Hole::Bytes, Argument::Sequence(bytes))
            if bytes.len() > LONGEST_RUN && bytes.iter().all(|it| *it == bytes[0]) && may_borrow =>
        {
            text = format!("&[b'{}'; {}]", (bytes[0] as u8).escape_ascii(), bytes.len());
        }
        (Hole::Bytes, Argument::Sequence(bytes)) => {
            text = format!("b\"{}\"", Vec::from_iter(bytes.iter().map(|&it| it as u8)).escape_ascii())
        }
        (_, Argument::Sequence(symbols))
            if symbols.len() > LONGEST_RUN && symbols.iter().all(|it| *it == symbols[0]) && may_borrow =>
        {
            show::quoted(&text_of(&symbols[..1]), '"', &mut text);
            text = format!("&{text}.repeat({})", symbols.len());
        }
        (_, Argument::Sequence(symbols)) => show::quoted(&text_of(symbols), '"', &mut text),
        _ => {}
    }
    text.into()
}

/// Whether it needs no brackets before a `.`.
fn is_tight(code: &Code) -> bool {
    use syn::Expr::{Call, Lit, Macro, MethodCall, Path};
    let text = code.to_string();
    !text.starts_with('-') && matches!(syn::parse_str(&text), Ok(Lit(_) | Call(_) | MethodCall(_) | Macro(_) | Path(_)))
}

/// Says the same as a person would.
pub fn tidied(node: Code) -> Code {
    let string = Code::path("std::string::String");
    let duration = Code::path("std::time::Duration");
    match (node.form(), node.parts()) {
        (Some(Form::Call), [function, text]) if *function == string.member("from") && *text == "\"\"".into() => {
            string.member("new()")
        }
        (Some(Form::Call), [function, seconds, rest]) if *function == duration.member("new") && *rest == "0".into() => {
            duration.member("from_secs").call([seconds.clone()])
        }
        (Some(Form::Call), [method, position])
            if *position == "0".into()
                && let [list, name] = method.parts() =>
        {
            match &*name.to_string() {
                ".get" => list.then(".first()"),
                ".nth" => list.then(".next()"),
                _ => node,
            }
        }
        (Some(Form::Joined), [open, inner, close])
            if [open, close] == [&"(".into(), &")".into()] && is_tight(inner) =>
        {
            inner.clone()
        }
        _ if node == Code::from("b\"\"").then(".to_vec()") => "Vec::<u8>::new()".into(),
        (Some(Form::Prefix("&")), [list]) if list.parts().first() == Some(&"vec!".into()) => {
            list.parts()[1].prefixed("&")
        }
        _ => node,
    }
}

/// A text of several lines, with each on a line of its own. `indent` stands before all but the first.
pub fn unfolded(literal: &str, indent: &str) -> String {
    let (mut text, mut characters) = (String::new(), literal.chars().peekable());
    while let Some(character) = characters.next() {
        text.push(character);
        if character == '\\'
            && let Some(escaped) = characters.next()
        {
            text.push(escaped);
            if escaped == 'n' && characters.peek() != Some(&'"') {
                text += &format!("\\\n{indent}");
                // Rust skips the space at the start of a continued line.
                text.extend(characters.next_if_eq(&' ').map(|_| "\\x20"));
            }
        }
    }
    text
}
