//! Reads the declaration of a program point, in version 1 or 2.

use super::lines::{Lines, Malformed};
use super::trace::{Point, Variable};
use super::value;
use crate::invariant::Kind;
use invmine_runtime::trace::IntKind;
use std::io::Read;

/// Relations between variables are quadratic in this.
const MAX_VARIABLES: usize = 2000;
/// Lines of version 2 that say nothing that the miner uses.
const UNUSED: [&str; 9] = [
    "ppt-type",
    "var-kind",
    "array",
    "function-args",
    "reference-type",
    "min-length",
    "max-length",
    "valid-values",
    "flags",
];

pub fn unescape(name: &str) -> String {
    name.split("\\\\").map(|part| part.replace("\\_", " ")).collect::<Vec<_>>().join("\\")
}

/// A variable as declared, before its types are made sense of.
#[derive(Default)]
struct Draft {
    label: String,
    alias: Option<String>,
    declared_type: String,
    representation: String,
    comparability: String,
    enclosing: Option<String>,
    flags: String,
    constant: Option<String>,
    limits: [Option<i64>; 2],
}

/// Reads on from the `ppt` line, to the blank one.
pub fn version_2(name: &str, lines: &mut Lines<impl Read>) -> Result<Point, Malformed> {
    let (mut point, mut drafts) = (Point { name: unescape(name), ..Point::default() }, Vec::new());
    while let Some(line) = lines.text()? {
        let (keyword, rest) = line.split_once([' ', '\t']).map_or((&*line, ""), |(first, rest)| (first, rest.trim()));
        let words: Vec<&str> = rest.split_whitespace().collect();
        match (keyword, drafts.last_mut().map(|(_, draft): &mut (usize, Draft)| draft)) {
            ("variable", _) => drafts.push((lines.number, Draft { label: rest.into(), ..Draft::default() })),
            ("parent", None) if words.first() == Some(&"parent") => {
                point.parent = words.get(1).map(|name| unescape(name))
            }
            ("parent", None) => {}
            ("parent", Some(draft)) if words.first().map(|name| unescape(name)) == point.parent => {
                draft.alias = words.get(2).map(|name| display(name))
            }
            ("parent", Some(_)) => {}
            ("dec-type", Some(draft)) => draft.declared_type = unescape(rest),
            ("rep-type", Some(draft)) => draft.representation = rest.into(),
            ("comparability", Some(draft)) => draft.comparability = rest.into(),
            ("enclosing-var", Some(draft)) => draft.enclosing = Some(display(rest)),
            ("flags", Some(draft)) => draft.flags = rest.into(),
            ("constant", Some(draft)) => draft.constant = Some(rest.into()),
            ("min-value", Some(draft)) => draft.limits[0] = value::integer(rest.as_bytes()),
            ("max-value", Some(draft)) => draft.limits[1] = value::integer(rest.as_bytes()),
            _ if UNUSED.contains(&keyword) || keyword.starts_with(['#', '/']) => {}
            _ => {
                return Err(
                    lines.error(format!("`{keyword:.60}` has no place here, in the declaration of `{}`", point.name))
                );
            }
        }
    }
    finish(point, drafts, lines)
}

/// Reads on from the `DECLARE` line, to the blank one.
pub fn version_1(lines: &mut Lines<impl Read>) -> Result<Point, Malformed> {
    let name = lines.text()?.ok_or_else(|| lines.error("the name of a program point must follow `DECLARE`"))?;
    let mut drafts = Vec::new();
    while let Some(label) = lines.text()? {
        let line = lines.number;
        let mut field =
            |what: &str| lines.text()?.ok_or_else(|| lines.error(format!("the {what} of `{label:.60}` is missing")));
        let (declared, representation, comparability) =
            (field("declared type")?, field("representation type")?, field("comparability")?);
        let (declared_type, notes) = declared.split_once('#').unwrap_or((&declared, ""));
        let (representation, constant) =
            representation.split_once(" = ").map_or((&*representation, None), |(a, b)| (a, Some(b)));
        let draft = Draft {
            declared_type: declared_type.trim().into(),
            representation: representation.trim().into(),
            comparability,
            enclosing: label.rfind(['.', '[']).or(label.rfind("->")).map(|end| label[..end].to_owned()),
            flags: if notes.replace(' ', "").contains("isParam=true") { "is_param" } else { "" }.into(),
            constant: constant.map(str::to_owned),
            label,
            ..Draft::default()
        };
        drafts.push((line, draft));
    }
    finish(Point { name, ..Point::default() }, drafts, lines)
}

fn finish(point: Point, drafts: Vec<(usize, Draft)>, lines: &Lines<impl Read>) -> Result<Point, Malformed> {
    if drafts.len() > MAX_VARIABLES {
        return Err(lines.error(format!("`{}` has more than {MAX_VARIABLES} variables", point.name)));
    }
    let variables = drafts.into_iter().map(|(line, draft)| draft.finish().map_err(|cause| Malformed { line, cause }));
    Ok(Point { variables: variables.collect::<Result<_, _>>()?, ..point })
}

fn display(label: &str) -> String {
    unescape(label).replace("[..]", "[]")
}

impl Draft {
    fn finish(self) -> Result<Variable, String> {
        let name = display(&self.label);
        let item = match self.representation.trim_end_matches("[]") {
            "int" | "long" | "short" | "byte" | "char" | "integer" => Kind::Int(IntKind::I64),
            "boolean" => Kind::Bool,
            "hashcode" | "address" | "pointer" => Kind::Address,
            "double" | "float" => Kind::Float,
            "java.lang.String" | "String" | "string" => Kind::Text,
            "" => return Err(format!("`{name}` has no `rep-type`")),
            other => return Err(format!("`{name}` has the unknown representation type `{other:.60}`")),
        };
        let kind = if self.representation.ends_with("[]") { Kind::List(Some(item.into())) } else { item };
        let constant = self.constant.map(|text| value::parse(text.as_bytes(), &kind).flatten().ok_or(text)).transpose();
        let constant = constant.map_err(|text| format!("the constant `{text:.60}` is no value for `{name}`"))?;
        let mut numbers = self.comparability.split(['[', ']']).map(|number| number.trim().parse().unwrap_or(-1));
        let has_flag = |wanted| self.flags.split_whitespace().any(|flag| flag == wanted);
        Ok(Variable {
            label: (self.label + "\n").into_bytes().into(),
            alias: self.alias,
            comparability: [(); 2].map(|()| numbers.next().unwrap_or(-1)),
            declared_type: self.declared_type,
            enclosing: self.enclosing,
            is_parameter: has_flag("is_param"),
            non_null: has_flag("non_null"),
            limits: self.limits[0].unwrap_or(i64::MIN).into()..=self.limits[1].unwrap_or(i64::MAX).into(),
            name,
            kind,
            constant,
        })
    }
}
