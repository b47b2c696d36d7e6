//! A type, without its lifetimes.

use super::{crates::Crates, declarations::Bound};
use crate::code;
use crate::model::{Code, Integer, Scalar, helpers, last_name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    /// A number, `bool`, `char` or `str`.
    Primitive(&'static str),
    Reference {
        is_mutable: bool,
        to: Box<Ty>,
    },
    Slice(Box<Ty>),
    /// With its length as code.
    Array(Box<Ty>, String),
    Tuple(Vec<Ty>),
    /// A struct or an enum of the project's or of a dependency's, by the path at which it is defined.
    Named(String, Vec<Ty>),
    /// A type of `std`, by its path.
    Standard(String, Vec<Ty>),
    Closure(Vec<Ty>, Box<Ty>),
    /// Types that are known only by a trait.
    Iterator(Box<Ty>),
    Future(Box<Ty>),
    Displayed,
    /// A const argument.
    Constant(String),
    /// A parameter that is left to its default.
    Defaulted,
    /// With its name.
    Unknown(String),
    /// A tuple struct that a test's file declares, with its fields.
    Helper(Code, Vec<Ty>),
    TemporaryFile,
    /// What stands for a parameter that only one value suits.
    Given(Code),
    // Only declarations have the rest. A `Context` fills them in.
    Alias(String, Vec<Ty>),
    Parameter(String),
    /// An associated type.
    Projection(Box<Ty>, String),
    /// `impl Trait` or `dyn Trait`.
    Bounded(Vec<Bound>),
}

pub const INTEGERS: [(&str, i128, i128); 12] = [
    ("u8", 0, u8::MAX as _),
    ("u16", 0, u16::MAX as _),
    ("u32", 0, u32::MAX as _),
    ("u64", 0, u64::MAX as _),
    ("u128", 0, i128::MAX),
    ("usize", 0, usize::MAX as _),
    ("i8", i8::MIN as _, i8::MAX as _),
    ("i16", i16::MIN as _, i16::MAX as _),
    ("i32", i32::MIN as _, i32::MAX as _),
    ("i64", i64::MIN as _, i64::MAX as _),
    ("i128", i128::MIN, i128::MAX),
    ("isize", isize::MIN as _, isize::MAX as _),
];

pub fn integer(name: &str) -> Option<Integer> {
    let &(name, least, most) = INTEGERS.iter().find(|(own, ..)| *own == name)?;
    Some(Integer { name, least, most, needs_suffix: false, is_end: false, is_minor: false })
}

impl Ty {
    pub fn is_slice(&self) -> bool {
        matches!(self.referent(), Self::Slice(_))
    }

    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn primitive(name: &str) -> Option<Self> {
        let mut all = INTEGERS.iter().map(|it| it.0).chain(["f32", "f64", "bool", "char", "str"]);
        all.find(|own| *own == name).map(Self::Primitive)
    }

    pub fn standard(path: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Standard(format!("std::{path}"), arguments.into())
    }

    pub fn vector(self) -> Self {
        Self::standard("vec::Vec", [self])
    }

    pub fn borrowed(self, is_mutable: bool) -> Self {
        Self::Reference { is_mutable, to: self.into() }
    }

    /// Itself, unless it is a reference.
    pub fn referent(&self) -> &Self {
        if let Self::Reference { to, .. } = self { to } else { self }
    }

    pub fn named(&self) -> Option<&str> {
        if let Self::Named(path, _) = self { Some(path) } else { None }
    }

    pub fn is_own(&self) -> bool {
        self.named().is_some_and(|path| path.starts_with("crate::"))
    }

    /// The value in an `Option` or a `Result`, with the mark that a driver gives that variant; or else itself.
    pub fn unwrapped(&self) -> (Option<&'static str>, &Self) {
        match self.as_standard() {
            ("Option", [value]) => (Some("S"), value),
            ("Result", [value, _]) => (Some("O"), value),
            _ => (None, self),
        }
    }

    /// The last name and the arguments of a type of `std`.
    pub fn as_standard(&self) -> (&str, &[Self]) {
        if let Self::Standard(path, arguments) = self { (last_name(path), arguments) } else { ("", &[]) }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Primitive("bool") => Some(Scalar::Bool),
            Self::Primitive("char") => Some(Scalar::Char),
            Self::Primitive(name @ ("f32" | "f64")) => Some(Scalar::Float(name)),
            Self::Primitive(name) => integer(name).map(Scalar::Integer),
            _ => None,
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Reference { to: one, .. }
            | Self::Slice(one)
            | Self::Array(one, _)
            | Self::Iterator(one)
            | Self::Projection(one, _)
            | Self::Future(one) => std::slice::from_ref(one),
            Self::Tuple(all) | Self::Named(_, all) | Self::Alias(_, all) | Self::Standard(_, all) => all,
            _ => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            _ if test(self) => true,
            Self::Bounded(bounds) => bounds.iter().any(|bound| bound.mentions(test)),
            _ => self.parts().iter().any(|part| part.any(test)),
        }
    }

    pub fn depth(&self) -> usize {
        1 + self.parts().iter().map(Self::depth).max().unwrap_or(0)
    }

    /// What it gives when it is iterated.
    pub fn item(&self) -> Option<Self> {
        match (self, self.as_standard()) {
            (Self::Iterator(item) | Self::Array(item, _), _) => Some((**item).clone()),
            (_, ("Vec" | "IntoIter", [item])) => Some(item.clone()),
            _ => None,
        }
    }

    pub fn may_borrow(&self, crates: &Crates) -> bool {
        self.any(&|ty| match ty {
            Self::Named(path, _) => crates.data(path).is_none_or(|data| data.generics.lifetimes > 0),
            Self::Helper(..) | Self::TemporaryFile => false,
            Self::Primitive(_) | Self::Tuple(_) | Self::Array(..) | Self::Constant(_) | Self::Defaulted => false,
            Self::Standard(..) => !["Vec", "Option", "Result", "String", "SocketAddr"].contains(&ty.as_standard().0),
            _ => true,
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Named(path, _) | Self::Standard(path, _) => last_name(path).into(),
            Self::Helper(name, _) => name.to_string(),
            Self::Primitive(name) => (*name).into(),
            Self::Unknown(name) => name.clone(),
            Self::Closure(..) => "Fn".into(),
            _ => self.parts().first().map_or("_".into(), |part| part.name()),
        }
    }

    /// `None` if another crate cannot name it.
    pub fn spelling(&self, crates: &Crates) -> Option<Code> {
        self.spelled(crates, "<", false)
    }

    /// As it stands before `::` in an expression.
    pub fn prefix(&self, crates: &Crates) -> Option<Code> {
        match self {
            Self::Named(..) | Self::Standard(..) | Self::Primitive(_) => self.spelled(crates, "::<", false),
            _ => Some(code!["<", self.spelling(crates)?, ">"]),
        }
    }

    /// As the header of an `impl` needs it, with its lifetimes.
    pub fn spelling_in_full(&self, crates: &Crates) -> Option<Code> {
        self.spelled(crates, "<", true)
    }

    fn spelled(&self, crates: &Crates, opening: &str, with_lifetimes: bool) -> Option<Code> {
        let given = self.parts().iter().take_while(|part| **part != Self::Defaulted);
        let mut parts: Vec<Code> =
            given.map(|part| part.spelled(crates, "<", with_lifetimes)).collect::<Option<_>>()?;
        let path = match self {
            Self::Primitive(name) => return Some(name.into()),
            Self::Constant(text) => return Some(text.into()),
            Self::Reference { is_mutable, .. } => {
                return Some(code![if *is_mutable { "&mut " } else { "&" }, parts.pop()?]);
            }
            Self::Slice(_) => return Some(code!["[", parts.pop()?, "]"]),
            Self::Array(_, length) => return Some(code!["[", parts.pop()?, "; ", length, "]"]),
            Self::Tuple(_) => return Some(Code::tuple(parts)),
            Self::Helper(name, _) => return Some(name.clone()),
            Self::TemporaryFile => return Some(helpers::temporary_file()),
            Self::Standard(path, _) => crates.code(path)?,
            Self::Named(path, _) => {
                let lifetimes = if with_lifetimes { crates.data(path)?.generics.lifetimes } else { 0 };
                parts.splice(..0, vec!["'_".into(); lifetimes]);
                crates.code(path)?
            }
            _ => return None,
        };
        Some(if parts.is_empty() { path } else { code![path, opening, Code::list(parts), ">"] })
    }
}
