//! Proposes types for a parameter, from its bounds. Each gets a call of its own, and the compiler drops those that do not fit.

use super::declarations::{Bound, Function, Trait};
use super::{context::Context, ty::Ty};
use crate::code;
use crate::model::{Code, Form};

/// More instances of one function cost time to compile, and seldom run other code.
pub const MOST_CHOICES: usize = 3;
/// What is known to take no bound but those that numbers meet.
const PLAINEST: Ty = Ty::Primitive("i32");
/// Choosing among implementers may lead to further choices, and must end early.
const IMPLEMENTER_DEPTH: usize = 4;
const TEXTS: [&str; 4] = ["str", "String", "OsStr", "OsString"];

fn text() -> Ty {
    Ty::Primitive("str").borrowed(false)
}

fn bytes() -> Ty {
    Ty::Primitive("u8").vector()
}

impl Context<'_> {
    /// The type for a parameter, with its `own` bounds beside those that are declared.
    pub fn choose(&self, subject: &Ty, own: &[Bound]) -> Ty {
        let declared = self.bounds.iter().filter(|(bounded, _)| bounded == subject).map(|(_, bound)| bound);
        let mut bounds = Vec::from_iter(own.iter().chain(declared));
        // Few types have another crate's trait, and most of them have those of `std` too.
        bounds.sort_by_key(|bound| bound.is_standard());
        let mut all = bounds.iter().map(|bound| self.candidates(subject, bound, &bounds));
        let candidates = self.lender(subject).map(|ty| vec![ty]).or_else(|| all.find(|found| !found.is_empty()));
        let Some(candidates) = candidates else {
            let is_lent_as_list =
                self.bounds.iter().any(|(bounded, _)| bounded != subject && bounded.referent() == subject);
            return if is_lent_as_list { PLAINEST.vector() } else { PLAINEST };
        };
        self.choices.set(self.choices.get().max(candidates.len()));
        candidates[self.choice.min(candidates.len() - 1)].clone()
    }

    /// A key that is looked up as `Q`, where `K: Borrow<Q>`, can be a `K`.
    fn lender(&self, subject: &Ty) -> Option<Ty> {
        let lends = |(_, bound): &&(Ty, Bound)| bound.name() == "Borrow" && bound.arguments.first() == Some(subject);
        self.bounds.iter().filter(lends).find_map(|(lender, _)| match lender {
            Ty::Parameter(name) => self.known.get(name).cloned(),
            // Such as a wrapper of the key.
            _ => lender.parts().first().map(|key| self.ty(key)),
        })
    }

    fn associated_choice(&self, subject: &Ty, bound: &Bound, name: &str) -> Ty {
        let projection = Ty::Projection(subject.clone().into(), name.into());
        bound.associated(name).map_or_else(|| self.choose(&projection, &[]), |ty| self.ty(ty))
    }

    fn candidates(&self, subject: &Ty, bound: &Bound, all: &[&Bound]) -> Vec<Ty> {
        let item = || self.associated_choice(subject, bound, "Item");
        let argument = || bound.arguments.first().map_or(PLAINEST, |ty| self.ty(ty));
        match bound.name() {
            "Serialize" | "Deserialize" | "DeserializeOwned" => self.serialised(),
            // Any other address would be someone else's.
            "ToSocketAddrs" => vec![Ty::Given("\"127.0.0.1:0\"".into()), Ty::standard("net::SocketAddr", [])],
            "Float" => vec![Ty::Primitive("f64")],
            _ if !bound.is_standard() => self.implementers(bound),
            "Fn" | "FnMut" | "FnOnce" => {
                let inputs = bound.arguments.iter().map(|input| self.ty(input)).collect();
                vec![Ty::Closure(inputs, self.associated_choice(subject, bound, "Output").into())]
            }
            "Borrow" if matches!(bound.arguments[..], [Ty::Parameter(_)]) => Vec::new(),
            "AsRef" | "Borrow" | "Into" | "TryInto" => self.sources_of(argument()),
            "ToString" => vec![text()],
            "Error" => vec![Ty::standard("io::Error", [])],
            "Write" if bound.path.contains("fmt") => vec![Ty::standard("string::String", [])],
            "Read" | "BufRead" | "Write" if all.iter().any(|other| other.name() == "Seek") => {
                vec![Ty::standard("io::Cursor", [bytes()])]
            }
            "Write" => vec![bytes()],
            "Read" | "BufRead" => vec![Ty::Slice(Ty::Primitive("u8").into()).borrowed(false)],
            "IntoIterator" => vec![item().vector()],
            "Iterator" | "ExactSizeIterator" | "DoubleEndedIterator" => vec![Ty::standard("vec::IntoIter", [item()])],
            "Future" => vec![Ty::standard("future::Ready", [self.associated_choice(subject, bound, "Output")])],
            "RangeBounds" => ["ops::Range", "ops::RangeInclusive"].map(|path| Ty::standard(path, [argument()])).into(),
            "BuildHasher" => vec![Ty::standard("collections::hash_map::RandomState", [])],
            "Hasher" => vec![Ty::Unknown("Hasher".into())],
            _ => Vec::new(),
        }
    }

    /// What can be turned into a type.
    fn sources_of(&self, target: Ty) -> Vec<Ty> {
        let is_text = |ty: &Ty| ty.named().is_none() && ty.depth() == 1 && TEXTS.contains(&&*ty.name());
        match (&target, target.as_standard()) {
            _ if is_text(&target) => vec![text()],
            (_, ("Cow", [inner])) if is_text(inner) => vec![text(), Ty::standard("string::String", [])],
            (_, ("Path" | "PathBuf", _)) => vec![text(), Ty::standard("path::Path", []).borrowed(false)],
            (Ty::Slice(_), _) => vec![target.borrowed(false)],
            _ => vec![target],
        }
    }

    /// One type for each way in which a format can be asked for data.
    fn serialised(&self) -> Vec<Ty> {
        let string = Ty::standard("string::String", []);
        let any = self
            .crates
            .dependencies
            .known_as("serde_json")
            .map(|_| Ty::Named("serde_json::value::Value".into(), Vec::new()));
        let sample = self.crates.dependencies.known_as("serde").map(|serde| {
            let derive = format!("#[derive(Debug, PartialEq, {serde}::Serialize, {serde}::Deserialize)]");
            let source = code![derive, "\nstruct Sample(bool, i64, String, Vec<u16>);"];
            let fields = [Ty::Primitive("bool"), Ty::Primitive("i64"), string.clone(), Ty::Primitive("u16").vector()];
            Ty::Helper(Code::helper("Sample", source), fields.into())
        });
        let map = Ty::standard("collections::BTreeMap", [string.clone(), Ty::Primitive("i64")]);
        any.into_iter().chain(sample).chain([map, string]).collect()
    }

    /// Those of the project come first, then those that it names, and then the simplest.
    fn implementers(&self, bound: &Bound) -> Vec<Ty> {
        let crates = self.crates;
        let home = crates.of(&bound.path);
        let others = home.filter(|home| !std::ptr::eq(*home, crates.own)).into_iter().flat_map(|home| &home.impls);
        let mut found = Vec::new();
        for block in crates.own.impls.iter().chain(others) {
            if block.implements.as_ref().is_some_and(|own| own.path == bound.path) {
                let context = Context::new(crates, &block.generics);
                context.depth.set(self.depth.get() + IMPLEMENTER_DEPTH);
                // A wrapper of another implementer adds nothing.
                let wraps = block.generics.bounds.iter().any(|(_, own)| own.path == bound.path);
                let ty = (!wraps).then(|| context.ty(&block.ty)).filter(|ty| ty.spelling(crates).is_some());
                found.extend(
                    ty.map(
                        |ty| if matches!(ty, Ty::Primitive("str") | Ty::Slice(_)) { ty.borrowed(false) } else { ty },
                    ),
                );
            }
        }
        found.sort_by_key(|ty| {
            let is_named = crates.seeds.words.contains(&ty.name());
            // A range with both ends can stand for the others.
            (!ty.is_own(), ty.as_standard().0 != "Range", !is_named, ty.depth())
        });
        found.dedup();
        found.truncate(MOST_CHOICES);
        if found.is_empty() {
            found.extend(home.and_then(|home| self.stub(bound, home.traits.get(&bound.path)?)));
        }
        found
    }

    /// A small type for a trait that none implements. Each of its methods gives one of its fields.
    fn stub(&self, bound: &Bound, whole: &Trait) -> Option<Ty> {
        let name = format!("Fixed{}", bound.name());
        let arguments = Vec::from_iter(bound.arguments.iter().map(|ty| self.ty(ty)));
        let mut inside = Self { depth: self.depth.clone(), ..Self::inside(self.crates, &whole.generics, &arguments) };
        inside.known.insert("Self".into(), Ty::Helper("Self".into(), Vec::new()));
        let mut members = Vec::new();
        for (name, bounds) in &whole.types {
            let ty = bound.associated(name).map_or_else(|| inside.ty(bounds), |ty| self.ty(ty));
            members.push(code!["    type ", name, " = ", ty.spelling(self.crates)?, ";\n"]);
            inside.known.insert(format!("Self::{name}"), ty);
        }
        let mut fields = Vec::new();
        for function in whole.functions.iter().filter(|function| !function.has_body) {
            members.push(inside.stub_method(function, &mut fields)?);
        }
        let spelled =
            |all: &[Ty]| all.iter().map(|ty| ty.spelling(self.crates)).collect::<Option<Vec<_>>>().map(Code::list);
        let arguments = if arguments.is_empty() { Code::default() } else { code!["<", spelled(&arguments)?, ">"] };
        let declaration = code!["#[derive(Clone, Debug)]\nstruct ", &name, "(", spelled(&fields)?, ");\n\n"];
        let header = code!["impl ", self.crates.code(&bound.path)?, arguments, " for ", &name, " {\n"];
        Some(Ty::Helper(
            Code::helper(&name, code![declaration, header, Code::Node(Form::Joined, members), "}"]),
            fields,
        ))
    }

    fn stub_method(&self, function: &Function, fields: &mut Vec<Ty>) -> Option<Code> {
        let is_generic = |ty: &Ty| ty.any(&|part| matches!(part, Ty::Bounded(_)));
        (function.generics.parameters.is_empty() && !is_generic(&function.output)).then_some(())?;
        let mut inputs = Vec::new();
        for input in &function.inputs {
            let ty = self.ty(&input.ty).spelling(self.crates).filter(|_| !is_generic(&input.ty))?;
            inputs.push(if input.is_receiver {
                ty.to_string().replace("Self", "self").into()
            } else {
                code!["_: ", ty]
            });
        }
        let output = self.output(&function.output);
        let (variant, value) = output.unwrapped();
        let field = format!("self.{}", fields.len());
        let is_text = *value == text() || value.as_standard().0 == "String";
        let body = match value.scalar() {
            _ if *value == Ty::UNIT => if variant.is_some() { "()" } else { "" }.into(),
            Some(_) if function.has_receiver() => {
                fields.push(value.clone());
                field
            }
            _ if is_text && function.has_receiver() => {
                fields.push(Ty::standard("string::String", []));
                if *value == text() { format!("&{field}") } else { field + ".clone()" }
            }
            _ => "Default::default()".into(),
        };
        let body = variant.map_or(body.clone(), |mark| format!("{}({body})", if mark == "S" { "Some" } else { "Ok" }));
        let arrow = if output == Ty::UNIT { Code::default() } else { code![" -> ", output.spelling(self.crates)?] };
        let start = if function.is_async { "    async fn " } else { "    fn " };
        Some(code![start, &function.name, "(", Code::list(inputs), ")", arrow, " { ", body, " }\n"])
    }
}
