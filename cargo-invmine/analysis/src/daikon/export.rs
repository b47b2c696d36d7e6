//! Writes invmine's traces as a `.dtrace` file of version 2, with its declarations inline.

use super::value::quote;
use crate::invariant::{Frame, Kind, Sampler, Scalar, Term, Values, discover};
use crate::{by_function::ByFunction, invariant::table::Column, invariant::term::Step};
use invmine_runtime::trace::{Exit, Invocation, Signature};
use std::collections::{BTreeMap, HashSet};
use std::io::{Result, Write};

/// One function's two program points.
#[derive(Default)]
struct Points {
    name: String,
    entry: Vec<Column>,
    exit: Vec<Column>,
}

/// Writes calls as a version 2 trace, with its declarations inline.
pub struct Exporter<W> {
    output: W,
    functions: ByFunction<Points>,
    calls: u64,
}

impl<W: Write> Exporter<W> {
    /// Declares the variables that a sample of the calls shows.
    pub fn new(sample: &Sampler, mut output: W) -> Result<Self> {
        writeln!(output, "// Written by invmine, export format 1")?;
        writeln!(output, "input-language Rust\ndecl-version 2.0\nvar-comparability none\n")?;
        let (mut functions, mut names) = (ByFunction::default(), HashSet::new());
        let mut objects: BTreeMap<String, Vec<Column>> = BTreeMap::new();
        for (function, calls) in sample.functions.sorted() {
            let frames: Vec<Frame> = calls.iter().map(|(_, call)| Frame::of(call)).collect();
            let mut points = Points::of(function, &frames);
            // A type may implement several traits with methods of one name.
            if !names.insert(points.name.clone()) {
                points.name = points.name.replacen('(', &format!("@{}:{}(", function.file, function.line), 1);
            }
            let fields: Vec<Column> =
                points.entry.iter().filter(|column| column.term.root.name == "self").cloned().collect();
            let object = format!("{}:::OBJECT", escape(&function.owner));
            let is_method = function.public && !fields.is_empty();
            if is_method && !objects.contains_key(&object) {
                declare(&mut output, &object, "object", &fields, None)?;
                objects.insert(object.clone(), fields);
            }
            let parent = objects.get(&object).filter(|_| is_method).map(|fields| (&*object, &fields[..]));
            declare(&mut output, &format!("{}:::ENTER", escape(&points.name)), "enter", &points.entry, parent)?;
            let exit = format!("{}:::EXIT{}", escape(&points.name), function.line);
            declare(&mut output, &exit, "subexit", &points.exit, parent)?;
            *functions.entry(function) = points;
        }
        Ok(Self { output, functions, calls: 0 })
    }

    /// A call that did not return has an entry alone.
    pub fn write(&mut self, call: &Invocation) -> Result<()> {
        let Some(points) = self.functions.get(&call.function) else { return Ok(()) };
        let exit =
            matches!(call.exit, Exit::Returned(_)).then(|| (format!("EXIT{}", call.function.line), &points.exit));
        for (place, columns) in [("ENTER".to_owned(), &points.entry)].into_iter().chain(exit) {
            writeln!(self.output, "{}:::{place}\nthis_invocation_nonce\n{}", escape(&points.name), self.calls)?;
            for column in columns {
                // No trace holds an address.
                holder(column).iter().try_for_each(|holder| writeln!(self.output, "{holder}\nnonsensical\n2"))?;
                let value = Frame::of(call).read(&column.term).and_then(|value| literal(&value, &column.kind));
                let value = value.map_or("nonsensical\n2".into(), |value| value + "\n1");
                writeln!(self.output, "{}\n{value}", name(column))?;
            }
            writeln!(self.output)?;
        }
        self.calls += 1;
        Ok(())
    }
}

impl Points {
    fn of(function: &Signature, frames: &[Frame]) -> Self {
        let mut entry = discover::plain(&function.inputs, &function.outputs, frames);
        entry.retain(|column| !column.kind.item().is_collection());
        let (mut outputs, entry): (Vec<_>, Vec<_>) = entry.into_iter().partition(|column| column.term.is_output);
        // An exit lists its entry's variables first. What the function cannot change is as it was.
        let at_exit = |column: &Column| {
            let changed = function.outputs.iter().position(|output| output.name == column.term.root.name);
            let is_unread = changed.is_none() && column.term.root.mutable;
            let index = changed.unwrap_or(if is_unread { usize::MAX } else { column.term.index });
            Column { term: Term { is_output: changed.is_some(), index, ..column.term.clone() }, ..column.clone() }
        };
        outputs.retain(|column| column.term.root.name == "result");
        let parameters: Vec<&str> = function.inputs.iter().map(|input| &*input.name).collect();
        let name = format!("{}({})", function.name.replace("::", "."), parameters.join(", "));
        Self { name, exit: entry.iter().map(at_exit).chain(outputs).collect(), entry }
    }
}

fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace(' ', "\\_")
}

fn name(column: &Column) -> String {
    let text = column.term.text(false);
    let text = if column.term.is_output && column.term.root.name == "result" {
        text.replacen("result", "return", 1)
    } else {
        text
    };
    escape(&text) + if column.kind.is_collection() { "[..]" } else { "" }
}

/// Daikon takes a list only as the contents of another variable.
fn holder(column: &Column) -> Option<String> {
    name(column).strip_suffix("[..]").map(Into::into)
}

/// The point of a method's object, and its fields.
type Parent<'a> = Option<(&'a str, &'a [Column])>;
fn declare(output: &mut impl Write, point: &str, kind: &str, columns: &[Column], parent: Parent) -> Result<()> {
    writeln!(output, "ppt {point}\nppt-type {kind}")?;
    parent.iter().try_for_each(|(parent, _)| writeln!(output, "parent parent {parent} 1"))?;
    for column in columns {
        let (name, term) = (name(column), &column.term);
        let (declared, representation) = match column.kind.item() {
            Kind::Bool => ("boolean", "boolean"),
            Kind::Int(_) => ("long", "int"),
            Kind::Char => ("char", "int"),
            Kind::Float => ("double", "double"),
            Kind::Enum(name) => (&**name, "java.lang.String"),
            _ => ("java.lang.String", "java.lang.String"),
        };
        let array = if column.kind.is_collection() { "[]" } else { "" };
        let inherits = parent
            .filter(|(_, fields)| fields.iter().any(|field| self::name(field) == name && field.kind == column.kind));
        let inherited = inherits.map(|(parent, _)| format!("  parent {parent} 1\n")).unwrap_or_default();
        let holder = holder(column);
        let outer = holder.as_ref().unwrap_or(&name);
        writeln!(output, "variable {outer}\n  var-kind {}", if outer == "return" { "return" } else { "variable" })?;
        if holder.is_some() {
            write!(output, "  dec-type {declared}[]\n  rep-type hashcode\n{inherited}")?;
            writeln!(output, "variable {name}\n  var-kind array\n  enclosing-var {outer}")?;
        }
        writeln!(output, "  array {}", u8::from(column.kind.is_collection()))?;
        writeln!(output, "  dec-type {declared}{array}\n  rep-type {representation}{array}")?;
        let is_unsigned =
            matches!(column.kind, Kind::Int(kind) if !kind.is_signed()) || term.path.last() == Some(&Step::Len);
        is_unsigned.then(|| writeln!(output, "  min-value 0")).transpose()?;
        let is_parameter =
            term.path.is_empty() && !term.root.mutable && !name.starts_with("return") && kind != "object";
        is_parameter.then(|| writeln!(output, "  flags is_param")).transpose()?;
        write!(output, "{inherited}")?;
    }
    writeln!(output)
}

/// `None` for what the format cannot hold, such as an integer beyond `i64`.
fn literal(value: &Scalar, kind: &Kind) -> Option<String> {
    Some(match (value, kind) {
        (Scalar::Bool(value), Kind::Bool) => value.to_string(),
        (Scalar::Int(value), Kind::Int(_)) => i64::try_from(*value).ok()?.to_string(),
        (Scalar::Char(value), Kind::Char) => u32::from(*value).to_string(),
        (Scalar::Float(bits), Kind::Float) => format!("{:?}", f64::from_bits(*bits)).replace("inf", "Infinity"),
        (Scalar::Text(text), Kind::Text) => quote(text),
        (Scalar::Variant(shape), Kind::Enum(_)) => quote(&shape.variant),
        (Scalar::List(items), _) => {
            format!("[{}]", items.iter().map(|item| literal(item, kind.item())).collect::<Option<Vec<_>>>()?.join(" "))
        }
        _ => return None,
    })
}
