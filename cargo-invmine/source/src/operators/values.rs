//! The plain values of a type, as far as its syntax shows them. The compiler rejects a wrong guess.

use super::Context;
use crate::spelling::spelled;
use invmine_codegen::syntax;
use invmine_model::{MACRO_GENERATION, ORDERING_GENERATION, TypePath};
use syn::{GenericArgument, Path, PathArguments, Type, TypeImplTrait, TypeParamBound};

/// A tuple has as many as all its parts' multiplied.
const MOST_VALUES: usize = 64;
pub const ITERATORS: &str = "core::iter::";
const DEFAULT: &str = "Default::default()";

#[derive(Clone)]
pub struct Value {
    pub code: String,
    /// As cargo-mutants writes the same value.
    pub spelling: String,
    /// The first that makes it.
    pub generation: u32,
    /// Whether it is a constant, to which a reference can last.
    pub is_literal: bool,
}

impl Value {
    pub fn simple(code: &str) -> Self {
        Self { code: code.into(), spelling: code.into(), generation: 1, is_literal: code != DEFAULT }
    }

    fn literal(code: &str) -> Self {
        Self { generation: MACRO_GENERATION, ..Self::simple(code) }
    }

    fn computed(code: &str) -> Self {
        Self { is_literal: false, ..Self::literal(code) }
    }

    pub fn is_simple(&self) -> bool {
        self.generation == 1
    }

    fn since(self, generation: u32) -> Self {
        Self { generation: self.generation.max(generation), ..self }
    }

    pub fn spelled(self, spelling: &str) -> Self {
        Self { spelling: spelling.into(), ..self }
    }

    /// Puts it in the place of `§`, in each of the two ways to write it.
    fn inside(&self, code: &str, spelling: &str, stays_literal: bool) -> Self {
        let (code, spelling) = (code.replace('§', &self.code), spelling.replace('§', &self.spelling));
        Self { code, spelling, is_literal: self.is_literal && stays_literal, ..*self }.since(MACRO_GENERATION)
    }
}

pub struct Values<'a> {
    pub context: &'a Context<'a>,
    /// The name of the function that is to give them.
    pub function: String,
}

fn arguments(path: &Path) -> impl Iterator<Item = &GenericArgument> {
    let generics = path.segments.last().map(|last| &last.arguments);
    generics
        .and_then(|it| if let PathArguments::AngleBracketed(it) = it { Some(&it.args) } else { None })
        .into_iter()
        .flatten()
}

fn first_and(first: Value, rest: Vec<Value>) -> Vec<Value> {
    [vec![first], rest].concat()
}

impl Values<'_> {
    fn each(&self, ty: &Type, code: &str, spelling: &str, stays_literal: bool) -> Vec<Value> {
        self.of(ty).iter().map(|value| value.inside(code, spelling, stays_literal)).collect()
    }

    pub fn of(&self, ty: &Type) -> Vec<Value> {
        match ty {
            Type::Tuple(tuple) if tuple.elems.is_empty() => vec![Value::simple("()")],
            Type::Tuple(tuple) => self.tuples(&Vec::from_iter(&tuple.elems)),
            Type::Paren(inner) => self.of(&inner.elem),
            Type::Array(array) => {
                let code = format!("[§; {}]", self.context.text(&array.len));
                self.each(&array.elem, &code, &format!("[§; {}]", spelled(&array.len)), true)
            }
            Type::Slice(slice) => self.slices(&slice.elem, false),
            Type::Reference(it) => match (&*it.elem, it.mutability.is_some()) {
                (Type::Slice(slice), is_mutable) => self.slices(&slice.elem, is_mutable),
                (inner, false) if syntax::type_name(inner) == "str" => self.of(inner),
                (inner, is_mutable) => self.references(self.of(inner), is_mutable, "§", "Box::leak(Box::new(§))"),
            },
            Type::Path(named) => self.named(ty, &named.path),
            Type::ImplTrait(bounds) => self.iterators(bounds),
            Type::Ptr(_) => vec![Value::computed(DEFAULT)],
            _ => Vec::new(),
        }
    }

    fn tuples(&self, parts: &[&Type]) -> Vec<Value> {
        let mut all = vec![Value::literal("(")];
        for (index, part) in parts.iter().enumerate() {
            let (end, values) = (
                if index + 1 < parts.len() {
                    ", "
                } else if index > 0 {
                    ")"
                } else {
                    ",)"
                },
                self.of(part),
            );
            let extend = |start: Value| {
                let [code, spelling] = [start.code, start.spelling].map(|it| format!("{it}§{end}"));
                values.iter().map(move |it| it.inside(&code, &spelling, start.is_literal).since(start.generation))
            };
            all = all.into_iter().flat_map(extend).take(MOST_VALUES).collect();
        }
        all
    }

    fn references(&self, values: Vec<Value>, is_mutable: bool, place: &str, leaked: &str) -> Vec<Value> {
        let refer = |value: &Value| match value.is_literal && !is_mutable {
            true => value.inside(&format!("&{place}"), leaked, true),
            false => value.inside(leaked, leaked, false),
        };
        values.iter().map(refer).collect()
    }

    fn slices(&self, element: &Type, is_mutable: bool) -> Vec<Value> {
        let empty = if is_mutable { Value::computed("&mut []") } else { Value::simple("&[]") };
        let single = self.references(self.of(element), is_mutable, "[§]", "Vec::leak(vec![§])");
        first_and(empty.spelled("Vec::leak(Vec::new())"), single)
    }

    fn iterators(&self, bounds: &TypeImplTrait) -> Vec<Value> {
        let paths = bounds
            .bounds
            .iter()
            .filter_map(|it| if let TypeParamBound::Trait(it) = it { Some(&it.path) } else { None });
        let mut items =
            paths.filter(|path| path.segments.last().is_some_and(|it| it.ident == "Iterator")).flat_map(arguments);
        let Some(GenericArgument::AssocType(item)) = items.next() else { return Vec::new() };
        let empty = Value::computed(&format!("{ITERATORS}empty()")).spelled("::std::iter::empty()");
        first_and(empty, self.each(&item.ty, &format!("{ITERATORS}once(§)"), "::std::iter::once(§)", false))
    }

    fn named(&self, ty: &Type, path: &Path) -> Vec<Value> {
        let resolved = self.context.facts.types.path_of(self.context.module, ty);
        let types = Vec::from_iter(
            arguments(path).filter_map(|it| if let GenericArgument::Type(it) = it { Some(it) } else { None }),
        );
        // The name alone may not be in scope.
        let (name, written) =
            (resolved.name(), Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string())).join("::"));
        let called =
            |ty: &Type, call: &str| self.each(ty, &format!("{written}::{call}"), &format!("{name}::{call}"), false);
        let empty =
            Value::simple(DEFAULT).spelled(&if name == "Vec" { "vec![]".into() } else { format!("{name}::new()") });
        let numbers = |[zero, one, minus]: [&str; 3]| {
            let negative = name.starts_with(['i', 'f']).then(|| Value::literal(minus));
            [zero, one].map(Value::simple).into_iter().chain(negative).collect()
        };
        match (name, &types[..]) {
            ("bool", _) => ["true", "false"].map(Value::simple).into(),
            ("str", _) => vec![Value::simple("\"\""), Value::literal("\"xyzzy\"")],
            ("String", _) => vec![empty, Value::computed("\"xyzzy\".into()")],
            ("f32" | "f64", _) => numbers(["0.0", "1.0", "-1.0"]),
            _ if syntax::INTEGERS.contains(&name) => numbers(["0", "1", "-1"]),
            _ if name.starts_with("NonZero") => {
                let is_unsigned =
                    name.starts_with("NonZeroU") || types.iter().any(|it| syntax::type_name(it).starts_with('u'));
                ["1", "(-1)"][..2 - usize::from(is_unsigned)]
                    .iter()
                    .map(|it| Value::computed(&format!("{it}.try_into().unwrap()")))
                    .collect()
            }
            ("Result", _) => self.results(types.first().copied()),
            ("Option", _) => first_and(
                Value::simple("None"),
                types.iter().flat_map(|it| self.each(it, "Some(§)", "Some(§)", true)).collect(),
            ),
            ("Vec", [element]) => first_and(
                empty,
                self.each(
                    element,
                    if self.context.facts.is_no_std { "[§].into()" } else { "vec![§]" },
                    "vec![§]",
                    false,
                ),
            ),
            ("Vec" | "VecDeque" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" | "BinaryHeap" | "LinkedList", _) => {
                let entries = match &types[..] {
                    [key, value] if name.ends_with("Map") => self.tuples(&[key, value]),
                    [element] => self.of(element),
                    _ => Vec::new(),
                };
                let single =
                    entries.iter().map(|it| it.inside("[§].into()", &format!("{name}::from_iter([§])"), false));
                let generation = if ["BinaryHeap", "LinkedList"].contains(&name) { MACRO_GENERATION } else { 1 };
                first_and(empty.since(generation), single.collect())
            }
            ("Cow", [inner]) => [called(inner, "Borrowed(§)"), called(inner, "Owned(§.to_owned())")].concat(),
            ("Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "Mutex", [inner]) if resolved.0.len() == 1 => {
                called(inner, "new(§)")
            }
            ("Ordering", []) if resolved.0.len() == 1 => {
                let variant = |variant| Value::literal(&format!("{written}::{variant}")).since(ORDERING_GENERATION);
                ["Less", "Equal", "Greater"].map(variant).into()
            }
            ("HttpResponse", _) => vec![Value::computed("HttpResponse::Ok().finish()")],
            (_, [inner]) => {
                let can_call = |function: &str| {
                    let is_declared = self.context.facts.namesakes.contains_key(&format!("{name}::{function}"));
                    (resolved.0.len() == 1 || is_declared) && self.function != function
                };
                let none = can_call("new")
                    .then(|| Value::computed(&format!("{written}::new()")).spelled(&format!("{name}::new()")));
                let calls = [("from_iter", "[§]"), ("new", "§"), ("from", "§")].into_iter().filter(|it| can_call(it.0));
                let filled = calls.flat_map(|(function, argument)| called(inner, &format!("{function}({argument})")));
                self.default(&resolved).filter(Value::is_simple).into_iter().chain(none).chain(filled).collect()
            }
            _ => self.default(&resolved).into_iter().collect(),
        }
    }

    fn results(&self, success: Option<&Type>) -> Vec<Value> {
        let values = success.map_or_else(|| vec![Value::simple("()").spelled(DEFAULT)], |ty| self.of(ty));
        let successes =
            values.iter().map(|it| Value { generation: it.generation, ..it.inside("Ok(§)", "Ok(§)", true) });
        let failures = self.context.facts.error_values.iter().map(|code| {
            let spelling = code.parse::<proc_macro2::TokenStream>().map(|it| spelled(&it)).unwrap_or_default();
            Value::computed(code.trim()).spelled(&spelling).inside("Err(§)", "Err(§)", false)
        });
        successes.chain(failures).collect()
    }

    /// `None` for a type of the project's own that has none.
    fn default(&self, ty: &TypePath) -> Option<Value> {
        let Context { facts, owner, .. } = self.context;
        let ty = if ty.name() == "Self" { owner } else { ty };
        let has_one = facts.defaults.contains(ty);
        match ty == *owner {
            // `default` often calls `new`, and would recurse.
            true if self.function == "new" => None,
            false if has_one => Some(Value::simple(DEFAULT)),
            _ => (has_one || ty.0.len() == 1 || facts.may_hide_defaults || ty.name().starts_with('$'))
                .then(|| Value::computed(DEFAULT)),
        }
    }
}
