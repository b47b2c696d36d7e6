//! Writes a driver's source. Each call has lines to itself, so that an error names the call at fault.

use crate::code;
use crate::model::{Api, Call, CallId, Code, Form, Hole, ObjectId, Passing, Role, Scalar, View};
use invmine_model::{Origin, Program};
use invmine_source::RUNTIME_CRATE;
use std::collections::BTreeMap;

/// What a line of the driver is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Call(CallId),
    /// How it looks at a call's result, and how it holds on to one of the call's variables.
    View(CallId),
    Held(CallId, String),
    Object(ObjectId),
    Helper(String),
    Literal(Code),
    /// The project may have its own of each.
    Allocator,
    Clock,
}

/// What a module among the tests needs, in any edition.
const MODULE_HEADER: &str = "use super::*; extern crate std; use self::std::format;";

type Parts = Vec<(Option<Part>, Code)>;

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
    let spell = |path: &str| path.strip_prefix("crate::").map_or(path.into(), |rest| format!("{}::{rest}", api.root));
    let mut lines = Vec::new();
    for (part, text) in parts {
        lines.extend(text.with_paths(spell).to_string().lines().map(|line| (part.clone(), line.to_owned())));
    }
    lines
}

/// Its own names start with `__`, since those of the tests are in scope.
fn driver(api: &Api, program: &Program, is_left_out: &impl Fn(&Part) -> bool) -> Parts {
    let (header, mark) = match api.origin {
        Origin::Library if api.root.is_empty() => (String::new(), ""),
        Origin::Library => (format!("use {} as _;", api.root), ""),
        _ => (MODULE_HEADER.into(), "#[test]"),
    };
    let imports =
        format!("extern crate {RUNTIME_CRATE} as __runtime; use self::__runtime::driver as __driver; struct __Tag;");
    let mut parts = vec![
        (None, code![header, imports]),
        (Some(Part::Allocator), "#[global_allocator] static __HEAP: __driver::Heap = __driver::Heap;".into()),
    ];
    let executor = match api.calls.iter().any(|call| call.is_async) {
        true => code!["|future| ", &api.runtime.executor, "(future)"],
        false => "__driver::poll_once".into(),
    };
    let all =
        api.calls.iter().map(|call| &call.code).chain(api.objects.iter().map(|it| &it.spelling)).chain([&executor]);
    for (name, source) in BTreeMap::from_iter(all.flat_map(Code::helpers)) {
        parts.push((Some(Part::Helper(name.into())), source.clone()));
    }
    for (ty, arms) in &api.literals {
        let body = code!["use __driver::show::fields; match self { ", arms, " _ => output.push('_') }"];
        let show = code!["fn show(&self, output: &mut __driver::show::Text, _: bool) { ", body, " }"];
        parts.push((Some(Part::Literal(ty.clone())), code!["impl __driver::Show<__Tag> for ", ty, " { ", show, " }"]));
    }
    if api.calls.iter().any(|call| call.code == Code::Binding) {
        parts.push((
            None,
            "fn __keep<T: 'static>(__m: &mut __driver::Machine, value: T) { __m.keep_one_of(value, &[".into(),
        ));
        for (id, object) in api.objects.iter_enumerated() {
            let entry = code![format!("({}, __driver::TypeId::of::<", id.index()), &object.spelling, ">()),"];
            parts.push((Some(Part::Object(id)), entry));
        }
        parts.push((None, "]) }".into()));
    }
    let mut table = String::new();
    for (id, call) in api.calls.iter_enumerated() {
        if is_left_out(&Part::Call(id)) {
            table += "__driver::Call::Plain(__driver::absent), ";
        } else {
            table += &format!("__driver::Call::{}(__call_{id}), ", if call.is_async { "Async" } else { "Plain" });
            parts.extend(function(api, id, is_left_out(&Part::View(id))));
        }
    }
    let sizes = format!("{}, {}", program.blocks.len(), program.sites.len());
    parts.push((None, code![mark, " fn main() { __driver::serve(&[", table, "], ", executor, ", ", sizes, ") }"]));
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

/// If its view does not compile, it `is_unseen`.
fn function(api: &Api, id: CallId, is_unseen: bool) -> Parts {
    let call = &api.calls[id];
    let (opening, closing) = match call.is_async {
        true => ("__driver::Pending<'_> { __driver::boxed(async move {", "}) }"),
        false => ("__driver::Made {", "}"),
    };
    let own = || Some(Part::Call(id));
    let signature = format!("fn __call_{id}(__m: &mut __driver::Machine) -> ");
    let mut parts = vec![(own(), code![signature, opening, evaluation(api, call)])];
    parts.push(match call.is_excerpt {
        _ if is_unseen => (own(), code!["{ ", look(&call.view.bare()), " }"]),
        true => (own(), code!["{ ", look(&call.view), " }"]),
        false => (Some(Part::View(id)), code!["{ ", look(&call.view), " }"]),
    });
    parts.push((own(), code!["}}; ", keeping(api, call)]));
    parts.extend(call.held.iter().map(|name| (Some(Part::Held(id, name.clone())), code!["__m.hold(", name, ");"])));
    parts.push((own(), code!["__driver::MADE ", closing]));
    parts
}

/// Statements that open two blocks, in which `v` refers to the result.
fn evaluation(api: &Api, call: &Call) -> Code {
    let import = |path: &String| code!["use ", Code::path(path), if path.ends_with('*') { "; " } else { " as _; " }];
    let mut parts = Vec::from_iter(call.traits.iter().map(import));
    for (index, &hole) in call.holes.iter().enumerate() {
        parts.push(code![format!("let mut __a{index} = "), read_argument(api, hole), "; "]);
    }
    let argument = |index: usize| match call.holes[index] {
        Hole::Object(passed) if passed.is_bare && passed.by != Passing::Value => format!("(*__a{index})").into(),
        _ => format!("__a{index}").into(),
    };
    parts
        .extend(call.setup.iter().map(|statement| code![statement.with_arguments(argument).with_binding("__r"), "\n"]));
    // A closure takes its literals from variables here, and may outlive them.
    let mut moving = |node: Code| if node.form() == Some(Form::Closure) { code!["move ", node] } else { node };
    let expression = call.code.rewritten(&mut moving).with_arguments(argument).with_binding("__r");
    parts.push(match call.role {
        // Its temporary values live while it is looked at, as in an assertion.
        Role::Reader if !call.takes_part => code!["match &(", expression, ") { v => {"],
        _ => code!["let __r = ", expression, "; { let v = &__r; {"],
    });
    Code::Node(Form::Joined, parts)
}

fn keeping(api: &Api, call: &Call) -> Code {
    let Some(made) = call.makes else {
        return if call.code == Code::Binding { "__keep(__m, __r);" } else { "" }.into();
    };
    let borrow = made.lent.map_or("", |by| if by == Passing::Shared { "&" } else { "&mut " });
    let keep = code!["__m.keep::<", borrow, &api.objects[made.object].spelling, ">(__r);"];
    match made.variant {
        None => keep,
        Some("E") => code!["if let Err(__r) = __r { ", keep, " }"],
        Some(_) => code!["for __r in __r { ", keep, " }"],
    }
}

/// Statements that record what `v` refers to.
fn look(view: &View) -> Code {
    let marked = |mark: char, inner: &View| code![format!("{{ __m.mark('{mark}'); "), look(inner), " }"];
    match view {
        View::Nothing => Code::default(),
        View::Literal => "__m.literal::<__Tag, _>(v);".into(),
        View::Debug => "__m.debug(v);".into(),
        View::Float(_) => "__m.rounded(*v as f64);".into(),
        View::Variant(arms) => code!["__m.say(match *v { ", arms, " _ => \"_\" });"],
        View::Through(code, inner) => code!["let v = &", code.with_arguments(|_| "(*v)".into()), "; ", look(inner)],
        View::Option(inner) => code!["match v { Some(v) => ", marked('S', inner), " None => __m.mark('N') }"],
        View::Result { views, .. } => {
            code!["match v { Ok(v) => ", marked('O', &views[0]), " Err(v) => ", marked('E', &views[1]), " }"]
        }
    }
}
