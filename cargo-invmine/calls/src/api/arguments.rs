//! Writes an argument of each type as code with holes, and the calls that build those which need a variable.

use super::{Catalogue, ty::Ty, ty::integer};
use crate::model::code::path;
use crate::model::{Hole, Integer, Passed, Passing, Role, Scalar};

/// The longest array that is written out item by item.
const LONGEST_ARRAY: usize = 16;
/// A list of things that are no scalars gets up to so many.
const LONGEST_LIST: usize = 3;
/// About 35,000 years: past every calendar's range, and within that of each system's clock.
const LATEST_SECOND: i128 = 1 << 40;
const LARGEST_BUFFER: i128 = 256;

/// The holes of one call.
#[derive(Default)]
pub struct Holes {
    pub all: Vec<Hole>,
    /// The parameter is generic, so no coercion or inference helps its argument.
    pub is_generic: bool,
    /// A parameter of the function is `?Sized`.
    pub is_unsized: bool,
    /// The parameter names a lifetime.
    pub is_kept: bool,
}

impl Holes {
    pub fn add(&mut self, hole: Hole) -> String {
        self.all.push(hole);
        format!("§{}", self.all.len() - 1)
    }

    pub fn within(&mut self, name: &str, least: i128, most: i128) -> String {
        integer(name)
            .map(|it| self.add(Hole::Scalar(Scalar::Integer(Integer { least, most, ..it }))))
            .unwrap_or_default()
    }

    fn scalar(&self, ty: &Ty) -> Option<Scalar> {
        Some(match ty.scalar()? {
            Scalar::Integer(it) => Scalar::Integer(Integer { needs_suffix: self.is_generic && it.name != "i32", ..it }),
            other => other,
        })
    }

    fn duration(&mut self, most: i128) -> String {
        let (seconds, nanoseconds) = (self.within("u64", 0, most), self.within("u32", 0, 999_999_999));
        if let Some(Hole::Scalar(Scalar::Integer(last))) = self.all.last_mut() {
            last.is_minor = true;
        }
        format!("{}::new({seconds}, {nanoseconds})", path("std::time::Duration"))
    }

    fn list(&mut self, item: &Ty, is_owned: bool) -> Option<String> {
        Some(match self.scalar(item)? {
            Scalar::Integer(Integer { name: "u8", .. }) if is_owned => format!("{}.to_vec()", self.add(Hole::Bytes)),
            Scalar::Integer(Integer { name: "u8", .. }) if self.is_generic => format!("&{}[..]", self.add(Hole::Bytes)),
            Scalar::Integer(Integer { name: "u8", .. }) => self.add(Hole::Bytes),
            item => self.add(Hole::List { item, is_owned }),
        })
    }
}

impl Catalogue<'_> {
    pub fn variable(&mut self, ty: &Ty, by: Passing, is_bare: bool, holes: &mut Holes) -> Option<String> {
        let object = self.object(ty)?;
        Some(holes.add(Hole::Object(Passed { object, by, is_bare, is_kept: holes.is_kept })))
    }

    pub fn each<'t>(&mut self, types: impl IntoIterator<Item = &'t Ty>, holes: &mut Holes) -> Option<Vec<String>> {
        types.into_iter().map(|ty| self.argument(ty, holes)).collect()
    }

    /// `None` if no value of the type can be written.
    pub fn argument(&mut self, ty: &Ty, holes: &mut Holes) -> Option<String> {
        if let Some(scalar) = holes.scalar(ty) {
            return Some(holes.add(Hole::Scalar(scalar)));
        }
        Some(match ty {
            Ty::Reference { is_mutable: true, to } => match &**to {
                Ty::Slice(item) => self.variable(&(**item).clone().vector(), Passing::Exclusive, false, holes)?,
                _ => self.variable(to, Passing::Exclusive, false, holes)?,
            },
            Ty::Reference { to, .. } => match (&**to, to.as_standard().0) {
                (Ty::Primitive("str"), _) => holes.add(Hole::Text),
                // A bound such as `AsRef<str>` is met by `str` itself.
                (Ty::Reference { is_mutable: false, to: inner }, _)
                    if holes.is_generic
                        && matches!(**inner, Ty::Slice(_) | Ty::Primitive("str"))
                        && holes.is_unsized =>
                {
                    self.argument(to, holes)?
                }
                (Ty::Slice(item), _) if item.scalar().is_some() => holes.list(item, false)?,
                (Ty::Slice(item), _) => self.variable(&(**item).clone().vector(), Passing::Shared, false, holes)?,
                (Ty::Standard(own, _), "Path" | "OsStr") => format!("{}::new({})", path(own), holes.add(Hole::Text)),
                (Ty::Own(..), _) | (_, "Option" | "Result" | "Vec" | "IpAddr") => {
                    self.variable(to, Passing::Shared, false, holes)?
                }
                _ => format!("&{}", self.argument(to, holes)?),
            },
            Ty::Tuple(fields) => {
                format!("({}{})", self.each(fields, holes)?.join(", "), if fields.len() == 1 { "," } else { "" })
            }
            Ty::Array(item, length) => match length.parse() {
                Ok(count @ ..=LONGEST_ARRAY) => {
                    format!("[{}]", self.each(std::iter::repeat_n(&**item, count), holes)?.join(", "))
                }
                _ => format!("[{}; {length}]", self.argument(item, holes)?),
            },
            Ty::Closure(inputs, output) => self.closure(inputs, output, holes)?,
            Ty::Own(..) => self.variable(ty, Passing::Value, false, holes)?,
            Ty::Standard(own, arguments) => self.standard(ty, &path(own), arguments, holes)?,
            // As a hasher is; the compiler rejects any other.
            Ty::Defaulted => "Default::default()".into(),
            _ => return None,
        })
    }

    fn closure(&mut self, inputs: &[Ty], output: &Ty, holes: &mut Holes) -> Option<String> {
        let (star, input) = match inputs {
            [Ty::Reference { to, .. }] => ("*", Some(&**to)),
            _ => ("", inputs.first().filter(|_| inputs.len() == 1)),
        };
        let number = input.filter(|input| matches!(input.scalar(), Some(Scalar::Integer(_))));
        Some(match number {
            Some(number) if *output == Ty::Primitive("bool") => {
                format!("¶|x| {star}x < {}", self.argument(number, holes)?)
            }
            Some(number) if output == number => {
                format!("¶|x| {star}x / {}", holes.within(&number.name(self.items), 2, 9))
            }
            _ => format!(
                "¶|{}| {}",
                vec!["_"; inputs.len()].join(", "),
                if *output == Ty::UNIT { "{}".into() } else { self.argument(output, holes)? }
            ),
        })
    }

    fn standard(&mut self, ty: &Ty, own: &str, arguments: &[Ty], holes: &mut Holes) -> Option<String> {
        Some(match (ty.as_standard().0, arguments) {
            ("String" | "PathBuf" | "OsString", _) => format!("{own}::from({})", holes.add(Hole::Text)),
            ("Vec", [item]) if item.scalar().is_some() => holes.list(item, true)?,
            ("Option" | "Result" | "Vec" | "IpAddr" | "Ordering" | "SeekFrom", _) => {
                self.variable(ty, Passing::Value, false, holes)?
            }
            ("Cow", [inner]) => format!("{own}::Borrowed({})", self.argument(&inner.clone().borrowed(false), holes)?),
            ("Box" | "Rc" | "Arc", [Ty::Primitive("str")]) => format!("{own}::from({})", holes.add(Hole::Text)),
            ("Box" | "Rc" | "Arc" | "Cursor" | "Cell" | "RefCell" | "Mutex", [inner]) => {
                format!("{own}::new({})", self.argument(inner, holes)?)
            }
            ("IntoIter", [item]) => format!("{}.into_iter()", self.argument(&item.clone().vector(), holes)?),
            ("HashSet" | "BTreeSet" | "VecDeque", [item]) => {
                format!("{own}::from_iter({})", self.argument(&item.clone().vector(), holes)?)
            }
            ("HashMap" | "BTreeMap", [_, _]) => {
                format!("{own}::from_iter({})", self.argument(&Ty::Tuple(arguments.into()).vector(), holes)?)
            }
            (name @ ("Range" | "RangeInclusive"), [item]) => {
                let Scalar::Integer(start) = holes.scalar(item)? else { return None };
                let [start, end] = [start, Integer { is_end: true, needs_suffix: false, ..start }]
                    .map(|it| holes.add(Hole::Scalar(Scalar::Integer(it))));
                format!("{start}..{}{end}", if name == "Range" { "" } else { "=" })
            }
            ("RangeFrom", [item]) => format!("{}..", self.argument(item, holes)?),
            ("RangeTo", [item]) => format!("..{}", self.argument(item, holes)?),
            ("RangeFull", _) => "..".into(),
            ("Duration", _) => holes.duration(u64::MAX.into()),
            ("SystemTime", _) => format!("{} + {}", path("std::time::UNIX_EPOCH"), holes.duration(LATEST_SECOND)),
            ("Ipv4Addr", _) => format!("{own}::new({})", self.each(&vec![Ty::Primitive("u8"); 4], holes)?.join(", ")),
            ("Ipv6Addr", _) => format!("{own}::new({})", self.each(&vec![Ty::Primitive("u16"); 8], holes)?.join(", ")),
            ("RandomState" | "PhantomData", _) => format!("{own}::default()"),
            (name, _) => {
                let width = name.strip_prefix("NonZero")?.to_lowercase();
                let number = integer(&arguments.first().map_or(width, |it| it.name(self.items)))?;
                format!("{own}::new({}).unwrap()", holes.within(number.name, 1, number.most))
            }
        })
    }

    /// The calls that make a value of a type that is not the project's.
    pub fn add_builders(&mut self, ty: &Ty) {
        let own = if let Ty::Standard(own, _) = ty { path(own) } else { String::new() };
        let address = |version: &str| Ty::standard(&format!("net::Ip{version}Addr"), []);
        let forms: Vec<(String, Vec<Ty>)> = match ty.as_standard() {
            ("Option", [value]) => vec![("None".into(), vec![]), ("Some(@)".into(), vec![value.clone()])],
            ("Result", [value, error]) => {
                let typed = |name: &str| {
                    Some(format!("{name}::<{}, {}>(@)", value.spelling(self.items)?, error.spelling(self.items)?))
                };
                [("Ok", value), ("Err", error)]
                    .into_iter()
                    .filter_map(|(name, it)| Some((typed(name)?, vec![it.clone()])))
                    .collect()
            }
            ("Vec", [item]) if item.scalar().is_none() => {
                let empty = ty.spelling(self.items).map(|it| (format!("{it}::new()"), Vec::new()));
                empty
                    .into_iter()
                    .chain((1..=LONGEST_LIST).map(|count| ("vec![@]".into(), vec![item.clone(); count])))
                    .collect()
            }
            ("IpAddr", _) => {
                vec![(format!("{own}::V4(@)"), vec![address("v4")]), (format!("{own}::V6(@)"), vec![address("v6")])]
            }
            ("Ordering", _) => ["Less", "Equal", "Greater"].map(|it| (format!("{own}::{it}"), vec![])).into(),
            ("SeekFrom", _) => [("Start", "u64"), ("End", "i64"), ("Current", "i64")]
                .map(|(it, by)| (format!("{own}::{it}(@)"), vec![Ty::Primitive(by)]))
                .into(),
            ("String", _) => vec![(format!("{own}::new()"), vec![])],
            ("Vec", [Ty::Primitive("u8")]) => {
                let mut holes = Holes::default();
                let buffer = format!("vec![0u8; {}]", holes.within("usize", 1, LARGEST_BUFFER));
                self.add_plumbing(Role::Builder, buffer, holes, ty);
                vec![("Vec::<u8>::new()".into(), vec![]), ("@".into(), vec![ty.clone()])]
            }
            _ => vec![("@".into(), vec![ty.clone()])],
        };
        for (form, parts) in forms {
            // Inside another value, nothing turns an array into a slice.
            let is_generic = parts.iter().any(|part| part.any(&|it| matches!(it, Ty::Slice(_)))) && !parts.contains(ty);
            let mut holes = Holes { is_generic, ..Holes::default() };
            if let Some(parts) = self.each(&parts, &mut holes) {
                self.add_plumbing(Role::Builder, form.replace('@', &parts.join(", ")), holes, ty);
            }
        }
    }

    /// A call that looks at what others have written into a buffer.
    pub fn add_reader(&mut self, ty: &Ty) {
        let mut holes = Holes::default();
        let Some(variable) = self.variable(ty, Passing::Shared, true, &mut holes) else { return };
        if *ty == Ty::Primitive("u8").vector() {
            let text = Ty::standard("borrow::Cow", [Ty::Primitive("str")]);
            self.add_plumbing(
                Role::Reader,
                format!("String::from_utf8_lossy(&{variable})"),
                Holes { all: holes.all.clone(), ..holes },
                &text,
            );
        }
        self.add_plumbing(Role::Reader, variable, holes, ty);
    }
}
