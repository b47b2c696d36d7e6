//! Decides what a test can assert of a value of each type. Private state is never looked at.

use super::context::{Context, last_of};
use super::items::{ItemId, Items, Meaning, header, is_offered, is_public};
use super::ty::Ty;
use crate::code;
use crate::model::{Code, Form, View, last_name};
use invmine_codegen::marks;
use invmine_model::Names;
use std::collections::{BTreeMap, BTreeSet};
use syn::{Attribute, Fields, Item, Meta, Path, Token, punctuated::Punctuated};

/// The digits of an `f64` and an `f32` that another order of operations leaves alone.
const F64_DIGITS: i32 = 6;
const F32_DIGITS: i32 = 4;
/// The items that a test takes from an iterator which may have no end.
pub const TAKEN_ITEMS: usize = 20;
const DISPLAYED: [&str; 10] = [
    "Error",
    "IpAddr",
    "Ipv4Addr",
    "Ipv6Addr",
    "SocketAddr",
    "ParseIntError",
    "ParseFloatError",
    "Utf8Error",
    "AddrParseError",
    "TryFromIntError",
];

/// A struct, or a variant of an enum.
pub struct Shape {
    pub path: Code,
    pub name: String,
    /// Those that are public. A tuple's are named by their numbers.
    pub fields: Vec<(String, Ty)>,
    pub has_names: bool,
    pub is_unit: bool,
    /// Whether other crates can write it out.
    pub is_open: bool,
}

impl Shape {
    /// As an expression or a pattern, with this for each field.
    pub fn with(&self, values: &[Code]) -> Code {
        let named = self.fields.iter().zip(values).map(|((name, _), value)| code![name, ": ", value]);
        match (self.is_unit, self.has_names) {
            (true, _) => self.path.clone(),
            (_, true) => code![&self.path, " { ", Code::list(named), " }"],
            _ => self.path.call(values.to_vec()),
        }
    }
}

pub fn derived(attributes: &[Attribute]) -> Vec<String> {
    let paths = |meta| match meta {
        Meta::List(it) if it.path.is_ident("derive") => {
            it.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()
        }
        _ => None,
    };
    attributes.iter().flat_map(marks::metas).filter_map(paths).flatten().map(|path| last_of(&path)).collect()
}

pub struct Views<'a> {
    items: &'a Items<'a>,
    /// Each type with the name of a trait that it implements.
    traits: BTreeSet<(ItemId, String)>,
    with_methods: BTreeSet<ItemId>,
    /// If two revisions are compared: the types that they declare differently.
    reshaped: Option<&'a Names>,
    pub literals: BTreeMap<Code, Code>,
}

const SORTED_ITEMS: &str = ".iter().map(|item| format!(\"{:?}\", item)).collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()";

fn through(code: Code) -> View {
    View::Through(code, View::Literal.into())
}

fn value() -> Code {
    Code::Argument(0)
}

fn length() -> Code {
    value().then(".len()")
}

fn variant() -> Code {
    code!["std::mem::discriminant(&", value(), ")"].formatted("?")
}

impl<'a> Views<'a> {
    pub fn new(items: &'a Items<'a>, reshaped: Option<&'a Names>) -> Self {
        let (mut traits, mut with_methods) = (BTreeSet::new(), BTreeSet::new());
        for (id, declared) in items.all.iter_enumerated() {
            for name in derived(header(&declared.item).0) {
                // Error-deriving crates write `Display` too.
                traits.extend((name == "Error").then(|| (id, "Display".to_owned())).into_iter().chain([(id, name)]));
            }
            if let Item::Impl(syn::ItemImpl { trait_, self_ty, .. }) = &declared.item
                && let syn::Type::Path(own) = &**self_ty
                && let Some(Meaning::Item(own)) = Context::at(items, id).meaning(&own.path)
            {
                let name = trait_.as_ref().map(|(path, _)| last_of(path)).unwrap_or_default();
                with_methods.extend(["", "Debug"].contains(&&*name).then_some(own));
                traits.insert((own, name));
            }
        }
        Self { items, traits, with_methods, reshaped, literals: BTreeMap::new() }
    }

    pub fn has(&self, ty: &Ty, name: &str) -> bool {
        matches!(ty, Ty::Own(id, _) if self.traits.contains(&(*id, name.into())))
    }

    /// Whether it has inherent methods, or a `Debug` that is written by hand.
    pub fn has_methods(&self, id: ItemId) -> bool {
        self.with_methods.contains(&id)
    }

    pub fn shapes(&self, ty: &Ty) -> Vec<Shape> {
        let Ty::Own(id, arguments) = ty else { return Vec::new() };
        let (declared, context) = (&self.items.all[*id], Context::inside(self.items, *id, arguments));
        let Some(base) = declared.public_path.as_deref().map(Code::path) else { return Vec::new() };
        let shape = |path: Code, name: &syn::Ident, all: &Fields, attributes: &[Attribute], is_variant: bool| {
            let mut fields = Vec::new();
            for (index, field) in all.iter().enumerate().filter(|(_, it)| is_variant || is_public(&it.vis, &it.attrs)) {
                fields
                    .push((field.ident.as_ref().map_or(index.to_string(), ToString::to_string), context.ty(&field.ty)));
            }
            let is_hidden = marks::has(attributes, &["non_exhaustive"])
                || (is_variant && (!is_offered(attributes) || marks::cfgs(attributes).next().is_some()));
            let (has_names, is_unit) = (matches!(all, Fields::Named(_)), matches!(all, Fields::Unit));
            Shape {
                path,
                name: name.to_string(),
                is_open: fields.len() == all.len() && !is_hidden,
                fields,
                has_names,
                is_unit,
            }
        };
        match &declared.item {
            Item::Struct(it) => vec![shape(base, &it.ident, &it.fields, &it.attrs, false)],
            Item::Enum(all) => all
                .variants
                .iter()
                .map(|it| shape(base.member(&it.ident.to_string()), &it.ident, &it.fields, &it.attrs, true))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The project's types in it, if all of it is public and `is_fit`. `within` are those found so far.
    fn is_open(&self, ty: &Ty, is_fit: &impl Fn(&Ty) -> bool, within: &mut Vec<Ty>) -> bool {
        if !is_fit(ty) || ty.depth() > 6 {
            return false;
        } else if !matches!(ty, Ty::Own(..)) {
            return ty.parts().iter().all(|part| self.is_open(part, is_fit, within));
        } else if within.contains(ty) {
            return true;
        }
        within.push(ty.clone());
        let shapes = self.shapes(ty);
        !shapes.is_empty()
            && shapes.iter().all(|it| it.is_open && it.fields.iter().all(|(_, ty)| self.is_open(ty, is_fit, within)))
    }

    fn is_literal_part(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Primitive(name) => !name.starts_with('f'),
            Ty::Reference { is_mutable, to } => !(*is_mutable && matches!(**to, Ty::Slice(_) | Ty::Primitive("str"))),
            Ty::Slice(_) | Ty::Array(..) => true,
            Ty::Tuple(fields) => fields.len() != 1 && fields.len() <= 4,
            Ty::Own(..) => self.has(ty, "PartialEq") && self.has(ty, "Debug"),
            Ty::Standard(path, arguments) => match last_name(path) {
                "Cow" => arguments[..] == [Ty::Primitive("str")],
                "Ordering" => path.contains("cmp"),
                name => ["Option", "Result", "Vec", "String", "Duration", "SystemTime", "Range", "ErrorKind"]
                    .contains(&name),
            },
            _ => false,
        }
    }

    /// Whether a test can write out its values. If so, the driver is taught to.
    fn is_literal(&mut self, ty: &Ty) -> bool {
        let mut own = Vec::new();
        let is_literal = self.is_open(ty, &|part| self.is_literal_part(part), &mut own);
        for ty in own.iter().filter(|_| is_literal) {
            let mut arms = Vec::new();
            for shape in self.shapes(ty) {
                let names = Vec::from_iter((0..shape.fields.len()).map(|index| Code::from(format!("f{index}"))));
                let text = shape.with(&vec!["\0".into(); names.len()]).to_string();
                let fields = text.split('\0').zip(&names).map(|(before, name)| code![format!("({before:?}, {name})")]);
                let end = text.rsplit('\0').next().unwrap_or_default();
                let shown = format!(" => fields::<__Tag>(output, &[{}], {end:?}), ", Code::list(fields));
                arms.push(code![shape.with(&names), shown]);
            }
            self.literals
                .extend(ty.spelling_in_full(self.items).map(|spelling| (spelling, Code::Node(Form::Joined, arms))));
        }
        is_literal
    }

    /// Whether its `Debug` shows only what is public, in an order that is fixed.
    fn is_plain_in_debug(&self, ty: &Ty) -> bool {
        let is_fit = |part: &Ty| match part {
            Ty::Own(..) => self.has(part, "Debug"),
            Ty::Standard(..) => !part.as_standard().0.starts_with("Hash") && part.as_standard().0 != "Error",
            Ty::Primitive(_) | Ty::Reference { .. } | Ty::Slice(_) | Ty::Array(..) | Ty::Tuple(_) => true,
            _ => false,
        };
        let is_data = |part: &Ty| {
            let known =
                ["Box", "Rc", "Arc", "BTreeMap", "BTreeSet", "VecDeque", "RangeInclusive", "Path", "PathBuf", "Bound"];
            let name = part.as_standard().0;
            name.is_empty()
                || self.is_literal_part(part)
                || known.contains(&name)
                || DISPLAYED.contains(&name)
                || name.starts_with("NonZero")
        };
        self.is_open(ty, &|part| is_fit(part) && is_data(part), &mut Vec::new())
    }

    fn is_displayed(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Reference { to, .. } => self.is_displayed(to),
            _ if ["Box", "Rc", "Arc"].contains(&ty.as_standard().0) => {
                ty.parts().iter().all(|it| self.is_displayed(it))
            }
            _ => *ty == Ty::Displayed || self.has(ty, "Display") || DISPLAYED.contains(&ty.as_standard().0),
        }
    }

    fn has_debug(&self, ty: &Ty) -> bool {
        !ty.any(&|part| match part {
            Ty::Own(..) => !self.has(part, "Debug"),
            Ty::Closure(..) | Ty::Iterator(_) | Ty::Future(_) => true,
            _ => false,
        })
    }

    fn comparable_enum(&self, ty: &Ty) -> Option<&syn::ItemEnum> {
        let (Ty::Own(id, _), reshaped) = (ty, self.reshaped?) else { return None };
        let Item::Enum(own) = &self.items.all[*id].item else { return None };
        (!reshaped.contains(&own.ident.to_string())).then_some(own)
    }

    /// Whether its `Debug` tells two revisions' values apart just if a caller could.
    fn is_comparable_in_debug(&self, ty: &Ty) -> bool {
        let is_unfit = |part: &Ty| match part {
            Ty::Own(..) => {
                !self.is_plain_in_debug(part) && (self.comparable_enum(part).is_none() || !self.has(part, "Debug"))
            }
            Ty::Standard(..) => {
                part.as_standard().0.starts_with("Hash") || (part.parts().is_empty() && !self.is_plain_in_debug(part))
            }
            Ty::Closure(..) | Ty::Iterator(_) | Ty::Future(_) | Ty::Displayed | Ty::Unknown(_) => true,
            _ => false,
        };
        self.reshaped.is_some() && !ty.any(&is_unfit)
    }

    /// Whether nothing of a value is lost to its view, but for the part that is `kept` for later calls.
    pub fn shows_all(&mut self, ty: &Ty, kept: Option<&Ty>) -> bool {
        match (self.of(ty), ty) {
            _ if *ty == Ty::UNIT || Some(ty) == kept => true,
            (View::Literal | View::Float(_), _) => true,
            (_, Ty::Reference { to, .. }) => self.shows_all(to, kept),
            (View::Option(_) | View::Result { .. }, _) => ty.parts().iter().all(|part| self.shows_all(part, kept)),
            (View::Through(code, _), _) if code == variant() => {
                self.comparable_enum(ty).is_some_and(|own| own.variants.iter().all(|it| it.fields.is_empty()))
            }
            (View::Through(code, _), _) => {
                code != length() && !(matches!(ty, Ty::Tuple(_)) && code.form() == Some(Form::Suffixed))
            }
            _ => false,
        }
    }

    /// With its `Option` or `Result` taken apart, as a call needs whose value is used later.
    pub fn unwrapped(&mut self, ty: &Ty) -> View {
        match ty.as_standard() {
            ("Option", [value]) => View::Option(self.of(value).into()),
            ("Result", [value, error]) => View::Result {
                has_debug: [value, error].map(|it| self.has_debug(it)),
                views: [self.of(value), self.of(error)].into(),
            },
            _ => self.of(ty),
        }
    }

    pub fn of(&mut self, ty: &Ty) -> View {
        let (name, arguments) = ty.as_standard();
        match ty {
            _ if *ty == Ty::UNIT => View::Nothing,
            Ty::Primitive("f64") => View::Float(F64_DIGITS),
            Ty::Primitive("f32") => View::Float(F32_DIGITS),
            _ if self.is_literal(ty) => View::Literal,
            _ if matches!((name, arguments.len()), ("Option", 1) | ("Result", 2)) => self.unwrapped(ty),
            _ if name.starts_with("NonZero") => through(value().then(".get()")),
            _ if self.is_displayed(ty) => through(value().formatted("")),
            Ty::Reference { to, .. }
                if !matches!(self.of(to), View::Literal | View::Option(_) | View::Result { .. }) =>
            {
                match self.of(to) {
                    float @ View::Float(_) => View::Through(value().prefixed("*"), float.into()),
                    other => other,
                }
            }
            _ if self.is_plain_in_debug(ty) => {
                let has_floats = !self.is_open(
                    ty,
                    &|part| !matches!(part.scalar(), Some(crate::model::Scalar::Float(_))),
                    &mut Vec::new(),
                );
                through(value().formatted(if has_floats { ".4?" } else { "?" }))
            }
            _ if self.is_comparable_in_debug(ty) => through(value().formatted("?")),
            _ if name.starts_with("Hash") && arguments.iter().all(|it| self.is_comparable_in_debug(it)) => {
                through(value().then(SORTED_ITEMS))
            }
            _ if self.comparable_enum(ty).is_some() => through(variant()),
            _ if name == "Vec" || matches!(ty, Ty::Slice(_)) => match ty.parts().iter().all(|it| self.is_displayed(it))
            {
                true => through(value().then(".iter().map(|item| item.to_string()).collect::<Vec<_>>()")),
                false => through(length()),
            },
            _ if name.starts_with("Hash") || name.starts_with("BTree") => through(length()),
            Ty::Tuple(fields) => {
                let mut views = fields.iter().map(|field| self.of(field)).enumerate();
                let seen = views.find(|(_, view)| *view != View::Nothing);
                seen.map_or(View::Nothing, |(index, view)| {
                    View::Through(value().then(format!(".{index}")), view.into())
                })
            }
            _ => View::Nothing,
        }
    }
}
