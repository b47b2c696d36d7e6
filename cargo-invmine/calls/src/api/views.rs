//! Decides what a test can assert of a value of each type.

use super::{context::Context, crates::Crates, declarations::Shape, ty::Ty};
use crate::code;
use crate::model::{Code, Form, View, last_name};
use invmine_model::Names;
use std::collections::BTreeMap;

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

pub struct Views<'a> {
    crates: &'a Crates<'a>,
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

impl<'a> Views<'a> {
    pub fn new(crates: &'a Crates<'a>, reshaped: Option<&'a Names>) -> Self {
        Self { crates, reshaped, literals: BTreeMap::new() }
    }

    fn has(&self, ty: &Ty, name: &str) -> bool {
        self.crates.has(ty, name)
    }

    /// Whether it has methods that are written by hand, beside those of an error.
    pub fn has_methods(&self, ty: &Ty) -> bool {
        self.crates
            .impls(ty)
            .any(|block| !block.is_derived && !["Display", "Error", "From"].contains(&block.trait_name()))
    }

    /// Each with its path, and with the types that a caller finds in its fields.
    pub fn shapes(&self, ty: &Ty) -> Vec<(Shape, Code)> {
        self.shapes_by(ty, Context::output)
    }

    /// Likewise, with the types that a caller puts there.
    pub fn shapes_to_build(&self, ty: &Ty) -> Vec<(Shape, Code)> {
        self.shapes_by(ty, Context::ty)
    }

    fn shapes_by(&self, ty: &Ty, read: fn(&Context<'a>, &Ty) -> Ty) -> Vec<(Shape, Code)> {
        let Some((data, base)) = ty.named().and_then(|path| self.crates.data(path).zip(self.crates.code(path))) else {
            return Vec::new();
        };
        let mut context = Context::inside(self.crates, &data.generics, ty.parts());
        context.known.insert("Self".into(), ty.clone());
        let filled = |shape: &Shape| {
            let fields = shape.fields.iter().map(|(name, field)| (name.clone(), read(&context, field))).collect();
            (Shape { fields, ..shape.clone() }, if data.is_enum { base.member(&shape.name) } else { base.clone() })
        };
        data.shapes.iter().map(filled).collect()
    }

    /// The project's types in it, if all of it is public and `is_fit`. `within` are those found so far.
    fn is_open(&self, ty: &Ty, is_fit: &impl Fn(&Ty) -> bool, within: &mut Vec<Ty>) -> bool {
        if !is_fit(ty) || ty.depth() > 6 {
            return false;
        } else if !ty.is_own() {
            return ty.parts().iter().all(|part| self.is_open(part, is_fit, within));
        } else if within.contains(ty) {
            return true;
        }
        within.push(ty.clone());
        let shapes = self.shapes(ty);
        !shapes.is_empty()
            && shapes
                .iter()
                .all(|(it, _)| it.is_open && it.fields.iter().all(|(_, ty)| self.is_open(ty, is_fit, within)))
    }

    fn is_literal_part(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Primitive(name) => !name.starts_with('f'),
            Ty::Reference { is_mutable, to } => !(*is_mutable && matches!(**to, Ty::Slice(_) | Ty::Primitive("str"))),
            Ty::Slice(_) | Ty::Array(..) => true,
            Ty::Tuple(fields) => fields.len() != 1 && fields.len() <= 4,
            Ty::Named(..) => ty.is_own() && self.has(ty, "PartialEq") && self.has(ty, "Debug"),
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
            for (shape, path) in self.shapes(ty) {
                let names = Vec::from_iter((0..shape.fields.len()).map(|index| Code::from(format!("f{index}"))));
                let text = shape.with(&path, &vec!["\0".into(); names.len()]).to_string();
                let fields = text.split('\0').zip(&names).map(|(before, name)| code![format!("({before:?}, {name})")]);
                let end = text.rsplit('\0').next().unwrap_or_default();
                let shown = format!(" => fields::<__Tag>(output, &[{}], {end:?}), ", Code::list(fields));
                arms.push(code![shape.with(&path, &names), shown]);
            }
            self.literals
                .extend(ty.spelling_in_full(self.crates).map(|spelling| (spelling, Code::Node(Form::Joined, arms))));
        }
        is_literal
    }

    /// Whether its `Debug` shows only what is public, in an order that is fixed.
    fn is_plain_in_debug(&self, ty: &Ty) -> bool {
        let is_fit = |part: &Ty| match part {
            Ty::Named(..) => self.has(part, "Debug"),
            Ty::Helper(..) => true,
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
            Ty::Named(..) => !self.has(part, "Debug"),
            Ty::Closure(..) | Ty::Iterator(_) | Ty::Future(_) => true,
            _ => false,
        })
    }

    fn is_enum(&self, ty: &Ty) -> bool {
        ty.is_own() && ty.named().and_then(|path| self.crates.data(path)).is_some_and(|data| data.is_enum)
    }

    fn is_comparable_enum(&self, ty: &Ty) -> bool {
        self.is_enum(ty) && self.reshaped.is_some_and(|reshaped| !reshaped.contains(&ty.name()))
    }

    /// The arms of a `match` that gives the pattern of each variant.
    fn variants(&self, ty: &Ty) -> View {
        let arms = self.shapes(ty).into_iter().map(|(shape, path)| {
            let pattern = shape.any(&path);
            code![&pattern, format!(" => {:?}, ", pattern.to_string())]
        });
        View::Variant(Code::Node(Form::Joined, arms.collect()))
    }

    /// As `Bytes` is.
    fn is_list_of_bytes(&self, ty: &Ty) -> bool {
        let targets = self.crates.implementation(ty, "Deref").into_iter().flat_map(|block| &block.types);
        !ty.is_own() && targets.into_iter().any(|(_, target)| *target == Ty::Slice(Ty::Primitive("u8").into()))
    }

    /// Whether its `Debug` tells two revisions' values apart just if a caller could.
    fn is_comparable_in_debug(&self, ty: &Ty) -> bool {
        let is_unfit = |part: &Ty| match part {
            Ty::Named(..) => {
                !self.is_plain_in_debug(part) && (!self.is_comparable_enum(part) || !self.has(part, "Debug"))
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
            (View::Variant(_), _) => self.shapes(ty).iter().all(|(shape, _)| shape.is_unit),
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
            _ if self.is_list_of_bytes(ty) => through(value().then("[..]").prefixed("&")),
            Ty::Reference { to, .. }
                if !matches!(self.of(to), View::Literal | View::Option(_) | View::Result { .. }) =>
            {
                match self.of(to) {
                    float @ View::Float(_) => View::Through(value().prefixed("*"), float.into()),
                    variant @ View::Variant(_) => View::Through(value().prefixed("*"), variant.into()),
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
            _ if name.starts_with("Hash")
                && arguments.iter().all(|it| self.is_plain_in_debug(it) || self.is_comparable_in_debug(it)) =>
            {
                through(value().then(SORTED_ITEMS))
            }
            _ if self.is_enum(ty) && (self.reshaped.is_none() || self.is_comparable_enum(ty)) => self.variants(ty),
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
