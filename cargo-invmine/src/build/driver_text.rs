//! Writes a driver's source. Each call has a line to itself, so that an error names the call at fault.

use crate::model::{Api, Call, CallId, Hole, Passing, Program, Role, Scalar, View, code};
use crate::source::RUNTIME_CRATE;

/// What a line of the driver is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Call(CallId),
    Literal(String),
    /// The project may have its own of each.
    Allocator,
    Clock,
}

/// Its lines, without the parts that are left out.
pub fn lines(api: &Api, program: &Program, is_left_out: impl Fn(&Part) -> bool) -> Vec<(Option<Part>, String)> {
    let header = format!(
        "use {RUNTIME_CRATE}::driver::{{self, Machine, Show, show::fields}}; use {} as _; struct Tag;",
        api.name
    );
    let clock = format!(
        "#[cfg(all(target_os = \"linux\", target_env = \"gnu\", any(target_arch = \"x86_64\", target_arch = \"aarch64\")))] \
         #[unsafe(no_mangle)] unsafe extern \"C\" fn clock_gettime(clock: i32, into: *mut std::ffi::c_void) -> i32 \
         {{ {RUNTIME_CRATE}::system::observed::time(clock, into) }}"
    );
    let mut lines = vec![
        (None, header),
        (None, code::BLOCK_ON_SOURCE.replace('\n', " ")),
        (Some(Part::Allocator), "#[global_allocator] static HEAP: driver::Heap = driver::Heap;".into()),
        (Some(Part::Clock), clock),
    ];
    for (ty, arms) in &api.literals {
        let body =
            format!("fn show(&self, output: &mut String, _: bool) {{ match self {{ {arms} _ => output.push('_') }} }}");
        lines.push((Some(Part::Literal(ty.clone())), format!("impl Show<Tag> for {ty} {{ {body} }}")));
    }
    let mut table = String::new();
    for (id, call) in api.calls.iter_enumerated() {
        table += &if is_left_out(&Part::Call(id)) { "|_| None, ".into() } else { format!("call_{id}, ") };
        lines.push((
            Some(Part::Call(id)),
            format!("fn call_{id}(m: &mut Machine) -> Option<()> {{ {} Some(()) }}", body(api, call)),
        ));
    }
    lines.push((
        None,
        format!("fn main() {{ driver::serve(&[{table}], {}, {}) }}", program.blocks.len(), program.sites.len()),
    ));
    lines.retain(|(part, _)| !part.as_ref().is_some_and(&is_left_out));
    let spell = |path: &str| path.strip_prefix("crate::").map_or(path.into(), |rest| format!("::{}::{rest}", api.name));
    lines.into_iter().map(|(part, line)| (part, code::with_paths(&line, spell))).collect()
}

fn scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "m.integer() != 0".into(),
        Scalar::Char => "char::from_u32(m.integer() as u32).unwrap_or_default()".into(),
        Scalar::Float(name) => format!("m.float() as {name}"),
        Scalar::Integer(integer) => format!("m.integer() as {}", integer.name),
    }
}

fn body(api: &Api, call: &Call) -> String {
    let mut text: String = call.traits.iter().map(|path| format!("use {} as _; ", code::path(path))).collect();
    for (index, hole) in call.holes.iter().enumerate() {
        let value = match *hole {
            Hole::Scalar(kind) => scalar(kind),
            Hole::Text => "m.text()".into(),
            Hole::Bytes => "m.bytes()".into(),
            Hole::List { item, is_owned: true } => format!("m.list(|m| {})", scalar(item)),
            Hole::List { item, is_owned: false } => format!("&*m.list(|m| {}).leak()", scalar(item)),
            Hole::Object(passed) => {
                let method = match passed.by {
                    Passing::Value => "owned",
                    Passing::Shared => "shared",
                    Passing::Exclusive => "exclusive",
                };
                format!("unsafe {{ m.{method}::<{}>() }}?", api.objects[passed.object].spelling)
            }
        };
        text += &format!("let mut a{index} = {value}; ");
    }
    let argument = |index: usize| match call.holes[index] {
        Hole::Object(passed) if passed.is_bare && passed.by != Passing::Value => format!("(*a{index})"),
        _ => format!("a{index}"),
    };
    let expression = code::with_arguments(&call.code, argument).replace('¶', "move ");
    text += &match call.role {
        Role::Reader => format!("let v = &{expression}; {}", look(&call.view)),
        _ => format!("let r = {expression}; {{ let v = &r; {} }}", look(&call.view)),
    };
    let Some(made) = call.makes else { return text };
    let keep =
        format!("m.keep::<{}{}>(r);", if made.is_reference { "&" } else { "" }, api.objects[made.object].spelling);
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
        View::Literal => "m.literal::<Tag, _>(v);".into(),
        View::Float(_) => "m.rounded(*v as f64);".into(),
        View::Through(code, inner) => {
            format!("let v = &{}; {}", code::with_arguments(code, |_| "(*v)".into()), look(inner))
        }
        View::Option(inner) => {
            format!("match v {{ Some(v) => {{ m.mark('S'); {} }} None => m.mark('N') }}", look(inner))
        }
        View::Result { views, .. } => {
            format!(
                "match v {{ Ok(v) => {{ m.mark('O'); {} }} Err(v) => {{ m.mark('E'); {} }} }}",
                look(&views[0]),
                look(&views[1])
            )
        }
    }
}
