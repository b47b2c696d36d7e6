//! Writes a driver's source. Each call has lines to itself, so that an error names the call at fault.

use crate::model::{Api, Call, CallId, Hole, Passing, Role, Scalar, View, code};
use invmine_model::{Origin, Program};
use invmine_source::RUNTIME_CRATE;

/// What a line of the driver is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Call(CallId),
    Literal(String),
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
    let mut parts = vec![(Some(Part::Clock), clock)];
    if !matches!(api.origin, Origin::Program { .. }) {
        parts.extend(driver(api, program, &is_left_out));
    }
    parts.retain(|(part, _)| !part.as_ref().is_some_and(&is_left_out));
    let spell = |path: &str| path.strip_prefix("crate::").map_or(path.into(), |rest| format!("::{}::{rest}", api.name));
    let mut lines = Vec::new();
    for (part, text) in parts {
        lines.extend(code::with_paths(&text, spell).lines().map(|line| (part.clone(), line.to_owned())));
    }
    lines
}

/// Its own names start with `__`, since those of the tests are in scope.
fn driver(api: &Api, program: &Program, is_left_out: impl Fn(&Part) -> bool) -> Vec<(Option<Part>, String)> {
    let (header, mark) = if api.origin == Origin::Library { (EXAMPLE_HEADER, "") } else { (MODULE_HEADER, "#[test]") };
    let imports =
        format!("extern crate {RUNTIME_CRATE} as __runtime; use self::__runtime::driver as __driver; struct __Tag;");
    let mut parts = vec![
        (None, header.replace("@LIBRARY", &api.name) + &imports),
        (Some(Part::Allocator), "#[global_allocator] static __HEAP: __driver::Heap = __driver::Heap;".into()),
    ];
    parts.extend(api.calls.iter().any(Call::is_async).then(|| (None, code::BLOCK_ON_SOURCE.into())));
    for (ty, arms) in &api.literals {
        let body = format!("use __driver::show::fields; match self {{ {arms} _ => output.push('_') }}");
        let text = format!(
            "impl __driver::Show<__Tag> for {ty} {{ fn show(&self, output: &mut String, _: bool) {{ {body} }} }}"
        );
        parts.push((Some(Part::Literal(ty.clone())), text));
    }
    let mut table = String::new();
    for (id, call) in api.calls.iter_enumerated() {
        table += &if is_left_out(&Part::Call(id)) { "|_| None, ".into() } else { format!("__call_{id}, ") };
        let text =
            format!("fn __call_{id}(__m: &mut __driver::Machine) -> Option<()> {{ {} Some(()) }}", body(api, call));
        parts.push((Some(Part::Call(id)), text));
    }
    let (blocks, sites) = (program.blocks.len(), program.sites.len());
    parts.push((None, format!("{mark} fn main() {{ __driver::serve(&[{table}], {blocks}, {sites}) }}")));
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

fn body(api: &Api, call: &Call) -> String {
    let mut text: String = call.traits.iter().map(|path| format!("use {} as _; ", code::path(path))).collect();
    for (index, hole) in call.holes.iter().enumerate() {
        let value = match *hole {
            Hole::Scalar(kind) => scalar(kind),
            Hole::Text => "__m.text()".into(),
            Hole::Bytes => "__m.bytes()".into(),
            Hole::List { item, is_owned: true } => format!("__m.list(|__m| {})", scalar(item)),
            Hole::List { item, is_owned: false } => format!("&*__m.list(|__m| {}).leak()", scalar(item)),
            Hole::Object(passed) => {
                let method = match passed.by {
                    Passing::Value => "owned",
                    Passing::Shared => "shared",
                    Passing::Exclusive => "exclusive",
                };
                format!("unsafe {{ __m.{method}::<{}>() }}?", api.objects[passed.object].spelling)
            }
        };
        text += &format!("let mut __a{index} = {value}; ");
    }
    let argument = |index: usize| match call.holes[index] {
        Hole::Object(passed) if passed.is_bare && passed.by != Passing::Value => format!("(*__a{index})"),
        _ => format!("__a{index}"),
    };
    let expression = code::with_arguments(&call.code, argument).replace('¶', "move ");
    text.extend(call.setup.iter().map(|statement| code::with_arguments(statement, argument) + "\n"));
    text += &match call.role {
        Role::Reader => format!("let v = &({expression}); {}", look(&call.view)),
        _ => format!("let r = {expression}; {{ let v = &r; {} }}", look(&call.view)),
    };
    let Some(made) = call.makes else { return text };
    let keep =
        format!("__m.keep::<{}{}>(r);", if made.is_reference { "&" } else { "" }, api.objects[made.object].spelling);
    text + &match made.variant {
        None => keep,
        Some("E") => format!(" if let Err(r) = r {{ {keep} }}"),
        Some(_) => format!(" for r in r {{ {keep} }}"),
    }
}

/// Statements that record what `v` refers to.
fn look(view: &View) -> String {
    match view {
        View::Nothing => String::new(),
        View::Literal => "__m.literal::<__Tag, _>(v);".into(),
        View::Debug => "__m.debug(v);".into(),
        View::Float(_) => "__m.rounded(*v as f64);".into(),
        View::Through(code, inner) => {
            format!("let v = &{}; {}", code::with_arguments(code, |_| "(*v)".into()), look(inner))
        }
        View::Option(inner) => {
            format!("match v {{ Some(v) => {{ __m.mark('S'); {} }} None => __m.mark('N') }}", look(inner))
        }
        View::Result { views, .. } => {
            format!(
                "match v {{ Ok(v) => {{ __m.mark('O'); {} }} Err(v) => {{ __m.mark('E'); {} }} }}",
                look(&views[0]),
                look(&views[1])
            )
        }
    }
}
