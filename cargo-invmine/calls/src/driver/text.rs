//! Writes a driver's source. Each call has lines to itself, so that an error names the call at fault.

use crate::code;
use crate::model::{Api, Call, CallId, Code, Form, Hole, Passing, Role, Scalar, View};
use invmine_model::{Origin, Program};
use invmine_source::RUNTIME_CRATE;
use std::collections::BTreeSet;

/// What a line of the driver is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Call(CallId),
    Literal(Code),
    /// The project may have its own of each.
    Allocator,
    Clock,
}

/// What an example needs, which links the library; and what a module among the tests needs, in any edition.
const EXAMPLE_HEADER: &str = "use @LIBRARY as _;";
const MODULE_HEADER: &str = "use super::*; extern crate std; use self::std::format;";

/// Its lines, without the parts that are left out. A program needs no driver but the clock.
pub fn lines(api: &Api, program: &Program, is_left_out: impl Fn(&Part) -> bool) -> Vec<(Option<Part>, String)> {
    let clock = format!(
        "#[cfg(all(target_os = \"linux\", target_env = \"gnu\", any(target_arch = \"x86_64\", target_arch = \"aarch64\")))] \
         const _: () = {{ extern crate {RUNTIME_CRATE} as runtime; extern crate std; \
         #[unsafe(no_mangle)] unsafe extern \"C\" fn clock_gettime(clock: i32, into: *mut std::ffi::c_void) -> i32 \
         {{ unsafe {{ runtime::system::observed::time(clock, into) }} }} }};"
    );
    let mut parts = vec![(Some(Part::Clock), clock.into())];
    if !matches!(api.origin, Origin::Program { .. }) {
        parts.extend(driver(api, program, &is_left_out));
    }
    parts.retain(|(part, _)| !part.as_ref().is_some_and(&is_left_out));
    let spell = |path: &str| path.strip_prefix("crate::").map_or(path.into(), |rest| format!("::{}::{rest}", api.name));
    let mut lines = Vec::new();
    for (part, text) in parts {
        lines.extend(text.with_paths(spell).to_string().lines().map(|line| (part.clone(), line.to_owned())));
    }
    lines
}

/// Its own names start with `__`, since those of the tests are in scope.
fn driver(api: &Api, program: &Program, is_left_out: impl Fn(&Part) -> bool) -> Vec<(Option<Part>, Code)> {
    let (header, mark) = if api.origin == Origin::Library { (EXAMPLE_HEADER, "") } else { (MODULE_HEADER, "#[test]") };
    let imports =
        format!("extern crate {RUNTIME_CRATE} as __runtime; use self::__runtime::driver as __driver; struct __Tag;");
    let mut parts = vec![
        (None, code![header.replace("@LIBRARY", &api.name), imports]),
        (Some(Part::Allocator), "#[global_allocator] static __HEAP: __driver::Heap = __driver::Heap;".into()),
    ];
    for node in BTreeSet::from_iter(api.calls.iter().flat_map(|call| call.code.nodes())) {
        if let Code::Helper(_, source) = node {
            parts.push((None, source.into()));
        }
    }
    for (ty, arms) in &api.literals {
        let body = code!["use __driver::show::fields; match self { ", arms, " _ => output.push('_') }"];
        let show = code!["fn show(&self, output: &mut String, _: bool) { ", body, " }"];
        parts.push((Some(Part::Literal(ty.clone())), code!["impl __driver::Show<__Tag> for ", ty, " { ", show, " }"]));
    }
    let mut table = String::new();
    for (id, call) in api.calls.iter_enumerated() {
        table += &if is_left_out(&Part::Call(id)) { "|_| None, ".into() } else { format!("__call_{id}, ") };
        let signature = format!("fn __call_{id}(__m: &mut __driver::Machine) -> Option<()>");
        parts.push((Some(Part::Call(id)), code![signature, " { ", body(api, call), " Some(()) }"]));
    }
    let main = format!("__driver::serve(&[{table}], {}, {})", program.blocks.len(), program.sites.len());
    parts.push((None, code![mark, " fn main() { ", main, " }"]));
    parts
}

fn scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "__m.integer() != 0".into(),
        Scalar::Char => "char::from_u32(__m.integer() as u32).unwrap_or_default()".into(),
        Scalar::Float(name) => format!("__m.float() as {name}"),
        Scalar::Integer(integer) if integer.name.is_empty() => "{ let mut it = 0; it = __m.fitting()?; it }".into(),
        Scalar::Integer(integer) => format!("__m.integer() as {}", integer.name),
    }
}

fn read_argument(api: &Api, hole: Hole) -> Code {
    match hole {
        Hole::Scalar(kind) => scalar(kind).into(),
        Hole::Text => "__m.text()".into(),
        Hole::Bytes => "__m.bytes()".into(),
        Hole::List { item, is_owned: true } => code!["__m.list(|__m| ", scalar(item), ")"],
        Hole::List { item, is_owned: false } => code!["&*__m.list(|__m| ", scalar(item), ").leak()"],
        Hole::Object(passed) => {
            let method = match passed.by {
                Passing::Value => "owned",
                Passing::Shared => "shared",
                Passing::Exclusive => "exclusive",
            };
            code!["unsafe { __m.", method, "::<", &api.objects[passed.object].spelling, ">() }?"]
        }
    }
}

fn body(api: &Api, call: &Call) -> Code {
    let mut parts = Vec::from_iter(call.traits.iter().map(|path| code!["use ", Code::path(path), " as _; "]));
    for (index, &hole) in call.holes.iter().enumerate() {
        parts.push(code![format!("let mut __a{index} = "), read_argument(api, hole), "; "]);
    }
    let argument = |index: usize| match call.holes[index] {
        Hole::Object(passed) if passed.is_bare && passed.by != Passing::Value => format!("(*__a{index})").into(),
        _ => format!("__a{index}").into(),
    };
    parts.extend(call.setup.iter().map(|statement| code![statement.with_arguments(argument), "\n"]));
    // A closure takes its literals from variables here, and may outlive them.
    let mut moving = |node: Code| if node.form() == Some(Form::Closure) { code!["move ", node] } else { node };
    let expression = call.code.rewritten(&mut moving).with_arguments(argument);
    parts.push(match call.role {
        Role::Reader => code!["let v = &(", expression, "); ", look(&call.view)],
        _ => code!["let r = ", expression, "; { let v = &r; ", look(&call.view), " }"],
    });
    if let Some(made) = call.makes {
        let borrow = if made.is_reference { "&" } else { "" };
        let keep = code!["__m.keep::<", borrow, &api.objects[made.object].spelling, ">(r);"];
        parts.push(match made.variant {
            None => keep,
            Some("E") => code![" if let Err(r) = r { ", keep, " }"],
            Some(_) => code![" for r in r { ", keep, " }"],
        });
    }
    Code::Node(Form::Joined, parts)
}

/// Statements that record what `v` refers to.
fn look(view: &View) -> Code {
    let marked = |mark: char, inner: &View| code![format!("{{ __m.mark('{mark}'); "), look(inner), " }"];
    match view {
        View::Nothing => Code::default(),
        View::Literal => "__m.literal::<__Tag, _>(v);".into(),
        View::Debug => "__m.debug(v);".into(),
        View::Float(_) => "__m.rounded(*v as f64);".into(),
        View::Through(code, inner) => code!["let v = &", code.with_arguments(|_| "(*v)".into()), "; ", look(inner)],
        View::Option(inner) => code!["match v { Some(v) => ", marked('S', inner), " None => __m.mark('N') }"],
        View::Result { views, .. } => {
            code!["match v { Ok(v) => ", marked('O', &views[0]), " Err(v) => ", marked('E', &views[1]), " }"]
        }
    }
}
