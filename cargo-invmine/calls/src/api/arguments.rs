//! Writes an argument of each type as code with holes, and the calls that build those which need a variable.

use super::{catalogue::Catalogue, ty::Ty, ty::integer};
use crate::code;
use crate::model::{Code, Hole, Integer, Passed, Passing, Role, Scalar, helpers};

/// The longest array that is written out item by item.
const LONGEST_ARRAY: usize = 16;
/// A list of things that are no scalars gets up to so many.
const LONGEST_LIST: usize = 3;
/// About 35,000 years: past every calendar's range, and within that of each system's clock.
const LATEST_SECOND: i128 = 1 << 40;
/// The last item that is taken from a list.
const LAST_POSITION: i128 = 3;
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
    /// As a [`Context`](super::context::Context) has them.
    pub choice: usize,
    pub choices: usize,
}

impl Holes {
    pub fn add(&mut self, hole: Hole) -> Code {
        self.all.push(hole);
        Code::Argument(self.all.len() - 1)
    }

    pub fn within(&mut self, name: &str, least: i128, most: i128) -> Code {
        integer(name)
            .map(|it| self.add(Hole::Scalar(Scalar::Integer(Integer { least, most, ..it }))))
            .unwrap_or_default()
    }

    /// In a list.
    pub fn position(&mut self) -> Code {
        self.within("usize", 0, LAST_POSITION)
    }

    /// A path is first a mere text, and in another call names a file.
    fn names_file(&mut self) -> bool {
        self.choices = 2;
        self.choice > 0
    }

    fn scalar(&self, ty: &Ty) -> Option<Scalar> {
        Some(match ty.scalar()? {
            Scalar::Integer(it) => Scalar::Integer(Integer { needs_suffix: self.is_generic && it.name != "i32", ..it }),
            other => other,
        })
    }

    fn duration(&mut self, most: i128) -> Code {
        let (seconds, nanoseconds) = (self.within("u64", 0, most), self.within("u32", 0, 999_999_999));
        if let Some(Hole::Scalar(Scalar::Integer(last))) = self.all.last_mut() {
            last.is_minor = true;
        }
        Code::path("std::time::Duration").member("new").call([seconds, nanoseconds])
    }

    fn list(&mut self, item: &Ty, is_owned: bool) -> Option<Code> {
        Some(match self.scalar(item)? {
            Scalar::Integer(Integer { name: "u8", .. }) if is_owned => self.add(Hole::Bytes).then(".to_vec()"),
            Scalar::Integer(Integer { name: "u8", .. }) if self.is_generic => {
                self.add(Hole::Bytes).then("[..]").prefixed("&")
            }
            Scalar::Integer(Integer { name: "u8", .. }) => self.add(Hole::Bytes),
            item => self.add(Hole::List { item, is_owned }),
        })
    }
}

impl Catalogue<'_> {
    pub fn variable(&mut self, ty: &Ty, by: Passing, is_bare: bool, holes: &mut Holes) -> Option<Code> {
        let object = self.object(ty)?;
        Some(holes.add(Hole::Object(Passed { object, by, is_bare, is_kept: holes.is_kept })))
    }

    /// Likewise for an argument, which other calls must make.
    pub fn wanted_variable(&mut self, ty: &Ty, by: Passing, is_bare: bool, holes: &mut Holes) -> Option<Code> {
        self.want(ty)?;
        // A value that is copied stays for later calls.
        let is_copied = ty.as_standard().0 == "SocketAddr" || (!ty.is_own() && self.crates.has(ty, "Copy"));
        match by {
            Passing::Value if is_copied => self.variable(ty, Passing::Shared, true, holes),
            _ => self.variable(ty, by, is_bare, holes),
        }
    }

    fn file(&mut self, holes: &mut Holes) -> Option<Code> {
        Some(self.wanted_variable(&Ty::TemporaryFile, Passing::Shared, true, holes)?.then(".path()"))
    }

    pub fn each<'t>(&mut self, types: impl IntoIterator<Item = &'t Ty>, holes: &mut Holes) -> Option<Vec<Code>> {
        types.into_iter().map(|ty| self.argument(ty, holes)).collect()
    }

    /// `None` if no value of the type can be written.
    pub fn argument(&mut self, ty: &Ty, holes: &mut Holes) -> Option<Code> {
        if let Some(scalar) = holes.scalar(ty) {
            return Some(holes.add(Hole::Scalar(scalar)));
        }
        Some(match ty {
            Ty::Reference { is_mutable: true, to } => match &**to {
                Ty::Slice(item) => {
                    self.wanted_variable(&(**item).clone().vector(), Passing::Exclusive, false, holes)?
                }
                _ => self.wanted_variable(to, Passing::Exclusive, false, holes)?,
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
                (Ty::Slice(item), _) => {
                    self.wanted_variable(&(**item).clone().vector(), Passing::Shared, false, holes)?
                }
                (_, "Path") if holes.names_file() => self.file(holes)?,
                (Ty::Standard(own, _), "Path" | "OsStr") => Code::path(own).member("new").call([holes.add(Hole::Text)]),
                (Ty::Named(..) | Ty::Helper(..), _) | (_, "Option" | "Result" | "Vec" | "IpAddr") => {
                    self.wanted_variable(to, Passing::Shared, false, holes)?
                }
                _ => self.argument(to, holes)?.prefixed("&"),
            },
            Ty::Tuple(fields) => Code::tuple(self.each(fields, holes)?),
            Ty::Array(item, length) => match length.parse() {
                Ok(count @ ..=LONGEST_ARRAY) => {
                    code!["[", Code::list(self.each(std::iter::repeat_n(&**item, count), holes)?), "]"]
                }
                _ => code!["[", self.argument(item, holes)?, "; ", length, "]"],
            },
            Ty::Closure(inputs, output) => self.closure(inputs, output, holes)?,
            Ty::Given(code) => code.clone(),
            Ty::Named(..) | Ty::Helper(..) => self.wanted_variable(ty, Passing::Value, false, holes)?,
            Ty::Standard(own, arguments) => self.standard(ty, &self.crates.code(own)?, arguments, holes)?,
            // As a hasher is; the compiler rejects any other.
            Ty::Defaulted => "Default::default()".into(),
            _ => return None,
        })
    }

    fn closure(&mut self, inputs: &[Ty], output: &Ty, holes: &mut Holes) -> Option<Code> {
        let (star, input) = match inputs {
            [Ty::Reference { to, .. }] => ("*", Some(&**to)),
            _ => ("", inputs.first().filter(|_| inputs.len() == 1)),
        };
        let number = input.filter(|input| matches!(input.scalar(), Some(Scalar::Integer(_))));
        Some(match number {
            Some(number) if *output == Ty::Primitive("bool") => {
                Code::closure("x", code![star, "x"].binary(" < ", self.argument(number, holes)?))
            }
            Some(number) if output == number => {
                Code::closure("x", code![star, "x"].binary(" / ", holes.within(&number.name(), 2, 9)))
            }
            _ => {
                let body = if *output == Ty::UNIT { "{}".into() } else { self.in_place(output, holes)? };
                Code::closure(&vec!["_"; inputs.len()].join(", "), body)
            }
        })
    }

    /// A value that is made anew each time, as a closure's result must be.
    fn in_place(&mut self, ty: &Ty, holes: &mut Holes) -> Option<Code> {
        let variant = self.views.shapes(ty).into_iter().rfind(|(shape, _)| shape.is_unit && shape.is_open);
        match (ty.unwrapped(), variant) {
            ((Some("S"), value), _) => Some(code!["Some(", self.in_place(value, holes)?, ")"]),
            ((Some(_), value), _) => {
                // Nothing else may settle the type of the error.
                let error = ty.parts()[1].spelling(self.crates).filter(|_| ty.parts()[1].scalar().is_some());
                let ok = error.map_or("Ok".into(), |error| code!["Ok::<_, ", error, ">"]);
                Some(ok.call([self.in_place(value, holes)?]))
            }
            (_, Some((_, path))) => Some(path),
            _ if ty.named().is_some() => Some("Default::default()".into()),
            _ => self.argument(ty, holes),
        }
    }

    fn standard(&mut self, ty: &Ty, own: &Code, arguments: &[Ty], holes: &mut Holes) -> Option<Code> {
        let made = |name: &str, argument: Code| own.member(name).call([argument]);
        Some(match (ty.as_standard().0, arguments) {
            ("PathBuf", _) if holes.names_file() => self.file(holes)?.then(".to_owned()"),
            ("File", _) => made("open", self.file(holes)?).then(".unwrap()"),
            ("Error", _) if *ty == Ty::standard("io::Error", []) => {
                code!["std::io::Error::other(", holes.add(Hole::Text), ")"]
            }
            ("Ready", [output]) => code!["std::future::ready(", self.argument(output, holes)?, ")"],

            ("String" | "PathBuf" | "OsString", _) => made("from", holes.add(Hole::Text)),
            ("Vec", [item]) if item.scalar().is_some() => holes.list(item, true)?,
            ("Option" | "Result" | "Vec" | "IpAddr" | "SocketAddr" | "Ordering" | "SeekFrom", _) => {
                self.wanted_variable(ty, Passing::Value, false, holes)?
            }
            ("Cow", [inner]) => made("Borrowed", self.argument(&inner.clone().borrowed(false), holes)?),
            ("Box" | "Rc" | "Arc", [Ty::Primitive("str")]) => made("from", holes.add(Hole::Text)),
            ("Box" | "Rc" | "Arc" | "BufReader" | "Cursor" | "Cell" | "RefCell" | "Mutex" | "RwLock", [inner]) => {
                holes.is_generic |= inner.is_slice();
                made("new", self.argument(inner, holes)?)
            }
            ("IntoIter", [item]) => self.argument(&item.clone().vector(), holes)?.then(".into_iter()"),
            ("HashSet" | "BTreeSet" | "VecDeque", [item]) => {
                made("from_iter", self.argument(&item.clone().vector(), holes)?)
            }
            ("HashMap" | "BTreeMap", [_, _]) => {
                made("from_iter", self.argument(&Ty::Tuple(arguments.into()).vector(), holes)?)
            }
            (name @ ("Range" | "RangeInclusive"), [item]) => {
                let Scalar::Integer(start) = holes.scalar(item)? else { return None };
                let [start, end] = [start, Integer { is_end: true, needs_suffix: false, ..start }]
                    .map(|it| holes.add(Hole::Scalar(Scalar::Integer(it))));
                start.binary(if name == "Range" { ".." } else { "..=" }, end)
            }
            ("RangeFrom", [item]) => self.argument(item, holes)?.binary("..", ""),
            ("RangeTo", [item]) => Code::default().binary("..", self.argument(item, holes)?),
            ("RangeFull", _) => "..".into(),
            ("Duration", _) => holes.duration(u64::MAX.into()),
            ("SystemTime", _) => Code::path("std::time::UNIX_EPOCH").binary(" + ", holes.duration(LATEST_SECOND)),
            ("Ipv4Addr", _) => own.member("new").call(self.each(&vec![Ty::Primitive("u8"); 4], holes)?),
            ("Ipv6Addr", _) => own.member("new").call(self.each(&vec![Ty::Primitive("u16"); 8], holes)?),
            ("RandomState" | "PhantomData", _) => own.member("default()"),
            (name, _) => {
                let width = name.strip_prefix("NonZero")?.to_lowercase();
                let number = integer(&arguments.first().map_or(width, |it| it.name()))?;
                made("new", holes.within(number.name, 1, number.most)).then(".unwrap()")
            }
        })
    }

    /// The calls that make a value of a type of `std`, or of a helper.
    pub fn add_builders(&mut self, ty: &Ty) {
        let own = if let Ty::Standard(own, _) = ty { Code::path(own) } else { Code::default() };
        let address = |version: &str| Ty::standard(&format!("net::Ip{version}Addr"), []);
        let first = || Code::Argument(0);
        let variant = |name: &str, field: Ty| (own.member(name).call([first()]), vec![field]);
        let empty = ty.prefix(self.crates).map(|prefix| (prefix.member("new()"), Vec::new()));
        // In each, the argument stands for all the values.
        let forms: Vec<(Code, Vec<Ty>)> = match ty.as_standard() {
            ("Option", [value]) => vec![("None".into(), vec![]), (code!["Some(", first(), ")"], vec![value.clone()])],
            ("Result", both @ [_, _]) => {
                let types: Option<Vec<Code>> = both.iter().map(|part| part.spelling(self.crates)).collect();
                let typed = |name: &str| Some(code![name, "::<", Code::list(types.clone()?), ">"].call([first()]));
                let variants = ["Ok", "Err"].into_iter().zip(both);
                variants.filter_map(|(name, field)| Some((typed(name)?, vec![field.clone()]))).collect()
            }
            ("Vec", [item]) if item.scalar().is_none() => {
                let filled = (1..=LONGEST_LIST)
                    .map(|count| (code!["vec!", code!["[", first(), "]"]], vec![item.clone(); count]));
                empty.into_iter().chain(filled).collect()
            }
            ("IpAddr", _) => vec![variant("V4", address("v4")), variant("V6", address("v6"))],
            ("Ordering", _) => ["Less", "Equal", "Greater"].map(|name| (own.member(name), vec![])).into(),
            ("SeekFrom", _) => [("Start", "u64"), ("End", "i64"), ("Current", "i64")]
                .map(|(name, by)| variant(name, Ty::Primitive(by)))
                .into(),
            ("String", _) => empty.into_iter().collect(),
            ("SocketAddr", _) => {
                vec![(own.member("new").call([first()]), vec![Ty::standard("net::IpAddr", []), Ty::Primitive("u16")])]
            }
            _ if let Ty::Helper(name, fields) = ty => vec![(name.call([first()]), fields.clone())],
            _ if *ty == Ty::TemporaryFile => {
                let contents = Ty::Slice(Ty::Primitive("u8").into()).borrowed(false);
                vec![(helpers::temporary_file().member("new").call(["\"file\"".into(), first()]), vec![contents])]
            }
            ("Vec", [Ty::Primitive("u8")]) => {
                let mut holes = Holes::default();
                let buffer = code!["vec!", code!["[0u8; ", holes.within("usize", 1, LARGEST_BUFFER), "]"]];
                self.add_plumbing(Role::Builder, buffer, holes, ty);
                empty.into_iter().chain([(first(), vec![ty.clone()])]).collect()
            }
            _ => vec![(first(), vec![ty.clone()])],
        };
        for (form, parts) in forms {
            // Inside another value, nothing turns an array into a slice.
            let is_generic = parts.iter().any(|part| part.any(&Ty::is_slice)) && *ty != Ty::TemporaryFile;
            let mut holes = Holes { is_generic, ..Holes::default() };
            if let Some(values) = self.each(&parts, &mut holes) {
                self.add_plumbing(Role::Builder, form.with_arguments(|_| Code::list(values.clone())), holes, ty);
            }
        }
    }

    /// A call that looks at what others have written into a buffer.
    pub fn add_reader(&mut self, ty: &Ty) {
        let mut holes = Holes::default();
        let Some(variable) = self.variable(ty, Passing::Shared, true, &mut holes) else { return };
        if *ty == Ty::TemporaryFile {
            let text = Ty::standard("option::Option", [Ty::standard("string::String", [])]);
            let code = code!["std::fs::read_to_string(", variable.then(".path()"), ").ok()"];
            return self.add_plumbing(Role::Reader, code, holes, &text);
        } else if *ty == Ty::Primitive("u8").vector() {
            let text = Ty::standard("borrow::Cow", [Ty::Primitive("str")]);
            self.add_plumbing(
                Role::Reader,
                code!["String::from_utf8_lossy(&", &variable, ")"],
                Holes { all: holes.all.clone(), ..holes },
                &text,
            );
        }
        self.add_plumbing(Role::Reader, variable, holes, ty);
    }
}
