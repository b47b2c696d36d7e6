//! A type with its names resolved and its parameters filled in. Lifetimes are left out.

use super::items::{ItemId, Items, header};
use crate::code;
use crate::model::{Code, Integer, Scalar, last_name};
use syn::{Generics, Item};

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
    Own(ItemId, Vec<Ty>),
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

pub fn generics(item: &Item) -> Option<&Generics> {
    match item {
        Item::Struct(it) => Some(&it.generics),
        Item::Enum(it) => Some(&it.generics),
        Item::Type(it) => Some(&it.generics),
        Item::Trait(it) => Some(&it.generics),
        _ => None,
    }
}

impl Ty {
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
            | Self::Future(one) => std::slice::from_ref(one),
            Self::Tuple(all) | Self::Own(_, all) | Self::Standard(_, all) => all,
            _ => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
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

    pub fn may_borrow(&self, items: &Items) -> bool {
        self.any(&|ty| match ty {
            Self::Own(id, _) => generics(&items.all[*id].item).is_some_and(|it| it.lifetimes().next().is_some()),
            Self::Primitive(_) | Self::Tuple(_) | Self::Array(..) | Self::Constant(_) | Self::Defaulted => false,
            Self::Standard(..) => !["Vec", "Option", "Result", "String"].contains(&ty.as_standard().0),
            _ => true,
        })
    }

    pub fn name(&self, items: &Items) -> String {
        match self {
            Self::Own(id, _) => header(&items.all[*id].item).1.map(|(_, name)| name.to_string()).unwrap_or_default(),
            Self::Standard(path, _) => last_name(path).into(),
            Self::Primitive(name) => (*name).into(),
            Self::Unknown(name) => name.clone(),
            Self::Closure(..) => "Fn".into(),
            _ => self.parts().first().map_or("_".into(), |part| part.name(items)),
        }
    }

    /// `None` if another crate cannot name it.
    pub fn spelling(&self, items: &Items) -> Option<Code> {
        self.spelled(items, "<", false)
    }

    /// As it stands before `::` in an expression.
    pub fn prefix(&self, items: &Items) -> Option<Code> {
        match self {
            Self::Own(..) | Self::Standard(..) | Self::Primitive(_) => self.spelled(items, "::<", false),
            _ => Some(code!["<", self.spelling(items)?, ">"]),
        }
    }

    /// As the header of an `impl` needs it, with its lifetimes.
    pub fn spelling_in_full(&self, items: &Items) -> Option<Code> {
        self.spelled(items, "<", true)
    }

    fn spelled(&self, items: &Items, opening: &str, with_lifetimes: bool) -> Option<Code> {
        let given = self.parts().iter().take_while(|part| **part != Self::Defaulted);
        let mut parts: Vec<Code> = given.map(|part| part.spelled(items, "<", with_lifetimes)).collect::<Option<_>>()?;
        let path = match self {
            Self::Primitive(name) => return Some(name.into()),
            Self::Constant(text) => return Some(text.into()),
            Self::Reference { is_mutable, .. } => {
                return Some(code![if *is_mutable { "&mut " } else { "&" }, parts.pop()?]);
            }
            Self::Slice(_) => return Some(code!["[", parts.pop()?, "]"]),
            Self::Array(_, length) => return Some(code!["[", parts.pop()?, "; ", length, "]"]),
            Self::Tuple(_) => return Some(Code::tuple(parts)),
            Self::Standard(path, _) => path,
            Self::Own(id, _) => {
                let lifetimes = generics(&items.all[*id].item)?.lifetimes().filter(|_| with_lifetimes);
                parts.splice(..0, lifetimes.map(|_| "'_".into()));
                items.all[*id].public_path.as_ref()?
            }
            _ => return None,
        };
        Some(if parts.is_empty() { Code::path(path) } else { code![Code::path(path), opening, Code::list(parts), ">"] })
    }
}
