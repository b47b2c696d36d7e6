//! The calls of the project's `impl` blocks.

use super::arguments::Holes;
use super::declarations::{Bound, Impl};
use super::{catalogue::Catalogue, context::Context, functions::Callee, ty::Ty, views::TAKEN_ITEMS};
use crate::code;
use crate::model::{Call, Code, Obstacle, Passing, Role};

#[rustfmt::skip]
const OPERATORS: [(&str, &str); 21] = [
    ("PartialEq", " == "), ("Add", " + "), ("Sub", " - "), ("Mul", " * "), ("Div", " / "), ("Rem", " % "),
    ("BitAnd", " & "), ("BitOr", " | "), ("BitXor", " ^ "), ("Shl", " << "), ("Shr", " >> "),
    ("AddAssign", " += "), ("SubAssign", " -= "), ("MulAssign", " *= "), ("DivAssign", " /= "), ("RemAssign", " %= "),
    ("BitAndAssign", " &= "), ("BitOrAssign", " |= "), ("BitXorAssign", " ^= "), ("ShlAssign", " <<= "), ("ShrAssign", " >>= "),
];
#[rustfmt::skip]
const IN_PRELUDE: [&str; 14] = [
    "Default", "Clone", "From", "Into", "ToString", "ToOwned", "AsMut", "Ord", "PartialOrd",
    "Iterator", "DoubleEndedIterator", "ExactSizeIterator", "IntoIterator", "Extend",
];
/// Other code calls these, and a test does not.
const CALLED_FOR_US: [&str; 4] = ["Drop", "Hash", "Eq", "Future"];
const FORMATS: [(&str, &str); 6] =
    [("Display", ""), ("Debug", "?"), ("LowerHex", "x"), ("UpperHex", "X"), ("Binary", "b"), ("Octal", "o")];

/// How users call the method of one of the traits of `std`, if not by its name.
pub fn form_of(name: &str, ty: Code, type_argument: Code) -> Option<Code> {
    let [first, second] = [0, 1].map(Code::Argument);
    Some(match name {
        "FromStr" => first.method(code!["parse::<", ty, ">"], []),
        "Deref" => first.prefixed("*").prefixed("&"),
        "DerefMut" => first.prefixed("*").prefixed("&mut "),
        "Index" => first.then(code!["[", second, "]"]).prefixed("&"),
        "IndexMut" => first.then(code!["[", second, "]"]).prefixed("&mut "),
        "Neg" => first.prefixed("-"),
        "Not" => first.prefixed("!"),
        "AsRef" => code!["AsRef::<", type_argument, ">::as_ref"].call([first.prefixed("&")]),
        _ => first.binary(OPERATORS.iter().find(|(own, _)| *own == name)?.1, second),
    })
}

impl<'a> Catalogue<'a> {
    /// `ty` may be a reference, or another crate's type for which the project implements a trait.
    pub fn add_impl(&mut self, block: &'a Impl, ty: &Ty) {
        let mut context = Context::new(self.crates, &block.generics);
        let Some(spelling) = ty.spelling(self.crates).filter(|_| context.unify(&block.ty, ty)) else { return };
        for (name, associated) in &block.types {
            context.known.insert(format!("Self::{name}"), context.output(associated));
        }
        let mut traits = Vec::new();
        let mut form = None;
        let mut role = Role::Function;
        if let Some(bound) = &block.implements {
            let name = bound.name();
            match FORMATS.iter().find(|(own, _)| *own == name) {
                _ if ["Serialize", "Deserialize"].contains(&name) => return self.add_serde(block, ty),
                _ if block.is_derived && !self.is_worth_deriving(bound, ty) => return,
                Some((_, kind)) if bound.is_standard() => return self.add_formats(block, ty, kind),
                _ if bound.is_standard() && CALLED_FOR_US.contains(&name) => return,
                _ if block.is_derived && name == "Default" => role = Role::Builder,
                _ => {}
            }
            let argument = bound.arguments.first().and_then(|argument| context.ty(argument).spelling(self.crates));
            form = form_of(name, spelling, argument.unwrap_or_default()).filter(|_| bound.is_standard());
            if form.is_none() && !(bound.is_standard() && IN_PRELUDE.contains(&name)) {
                let Some(path) = self.crates.path(&bound.path) else { return };
                traits.push(path);
            }
        }
        let prefix = ty.prefix(self.crates).unwrap_or_default();
        let callee = |function| Callee {
            function,
            owner: Some(ty),
            prefix: prefix.clone(),
            form: form.as_ref(),
            traits: &traits,
            role,
        };
        for function in &block.functions {
            // The arguments may settle those of the type.
            let is_settled = |name: &String| {
                context.known.get(name) == Some(&Ty::Defaulted)
                    || function.inputs.iter().any(|input| input.ty.any(&|part| *part == Ty::Parameter(name.clone())))
            };
            let mut parameters = block.generics.parameters.iter().map(|parameter| &parameter.name).peekable();
            let is_inferred = block.implements.is_none() && parameters.peek().is_some() && parameters.all(is_settled);
            let short = prefix.parts().first().filter(|_| is_inferred).unwrap_or(&prefix);
            if self.is_callable(function) {
                self.add_function(&Callee { prefix: short.clone(), ..callee(function) }, &context);
            }
        }
        self.add_constants(block, ty, &context);
        if let Some((bound, whole)) =
            block.implements.as_ref().and_then(|it| Some((it, self.crates.own.traits.get(&it.path)?)))
        {
            let arguments = Vec::from_iter(bound.arguments.iter().map(|argument| context.ty(argument)));
            let mut inside = Context::inside(self.crates, &whole.generics, &arguments);
            inside.known.extend(context.known.clone().into_iter().filter(|(name, _)| name.starts_with("Self")));
            for function in whole.functions.iter().filter(|it| block.functions.iter().all(|own| own.name != it.name)) {
                self.add_function(&callee(function), &inside);
            }
        }
        if block.trait_name() == "Iterator"
            && let Some(item) = context.known.get("Self::Item")
        {
            self.add_draining(block, ty, &item.clone().vector());
        }
    }

    pub fn add_constants(&mut self, block: &Impl, ty: &Ty, context: &Context) {
        let own = block.constants.iter().filter(|(_, own)| block.implements.is_none() && context.ty(own) == *ty);
        for ((name, _), prefix) in own.zip(ty.prefix(self.crates).iter().cycle()) {
            self.add_plumbing(Role::Builder, prefix.member(name), Holes::default(), ty);
        }
    }

    /// What is derived for plain data runs none of the project's code.
    fn is_worth_deriving(&self, bound: &Bound, ty: &Ty) -> bool {
        let has_own_code = || {
            let shapes = self.views.shapes(ty);
            shapes
                .iter()
                .any(|(shape, _)| !shape.is_open || shape.fields.iter().any(|(_, field)| field.any(&Ty::is_own)))
        };
        match bound.name() {
            _ if !bound.is_standard() => false,
            "Debug" => false,
            "Clone" => !self.crates.has(ty, "Copy") && has_own_code(),
            "PartialOrd" => !self.crates.has(ty, "Ord") && has_own_code(),
            "PartialEq" | "Ord" => has_own_code(),
            _ => true,
        }
    }

    /// For a call that stands for no one function of the block.
    fn call_of(&self, block: &Impl, ty: &Ty, name: &str) -> Call {
        let body = self.bodies.at(&block.place);
        Call {
            owner: ty.name(),
            name: name.into(),
            conditions: body.conditions,
            file: body.file,
            line: block.place.line,
            ..Call::default()
        }
    }

    /// A call that takes the value first. `make` is given that argument.
    pub fn add_method(
        &mut self,
        call: Call,
        (ty, by): (&Ty, Passing),
        make: impl FnOnce(Code, &mut Holes) -> Code,
        result: &Ty,
    ) {
        let mut holes = Holes::default();
        if let Some(receiver) = self.variable(ty, by, true, &mut holes) {
            let code = make(receiver, &mut holes);
            self.add_call(Call { code, holes: holes.all, ..call }, result);
        }
    }

    fn add_formats(&mut self, block: &Impl, ty: &Ty, kind: &str) {
        let words = block.functions.first().map(|function| self.bodies.at(&function.place).words).unwrap_or_default();
        let pads = ["pad", "width", "pad_integral"].iter().any(|word| words.contains(*word));
        let mut options = vec![""];
        options.extend(words.contains("alternate").then_some("#"));
        options.extend(words.contains("precision").then_some(".2"));
        options.extend(["8", ">16", "^32"].into_iter().filter(|_| pads));
        for flags in options.into_iter().map(|option| format!("{option}{kind}")) {
            let name = if kind == "?" { "debug" } else { "display" };
            let call = Call { format: Some(flags.clone()), ..self.call_of(block, ty, name) };
            self.add_method(
                call,
                (ty, Passing::Shared),
                |value, _| value.formatted(&flags),
                &Ty::standard("string::String", []),
            );
        }
    }

    /// A type that shows nothing else is looked at through its `Debug`.
    pub fn add_last_look(&mut self, ty: &Ty) {
        let Some(block) = self.crates.implementation(ty, "Debug") else { return };
        let has_fields = self.views.shapes(ty).iter().any(|(shape, _)| !shape.fields.is_empty());
        let shows = |block: &Impl| {
            let gives = block.functions.iter().any(|function| {
                function.is_public
                    && function.has_receiver()
                    && ![Ty::UNIT, Ty::Parameter("Self".into())].contains(function.output.referent())
            });
            gives && (!block.is_derived || block.trait_name() == "Display")
        };
        if !has_fields && !self.views.of(ty).shows_a_value() && !self.crates.impls(ty).any(shows) {
            let call = self.call_of(block, ty, "debug");
            self.add_method(
                call,
                (ty, Passing::Shared),
                |value, _| value.formatted("?"),
                &Ty::standard("string::String", []),
            );
        }
    }

    fn add_serde(&mut self, block: &Impl, ty: &Ty) {
        let is_writing = block.trait_name() == "Serialize";
        let call = self.call_of(block, ty, &block.trait_name().to_lowercase());
        let Some(function) = self.crates.of_dependency("serde_json", if is_writing { "to_string" } else { "from_str" })
        else {
            return self.api.uncalled.extend((!block.is_derived).then(|| (call.title(), Obstacle::NeedsFormat)));
        };
        let result = |value: Ty| Ty::standard("result::Result", [value, Ty::Displayed]);
        if is_writing {
            let make = |value: Code, _: &mut Holes| function.call([value.prefixed("&")]);
            self.add_method(call, (ty, Passing::Shared), make, &result(Ty::standard("string::String", [])));
        } else if let Some(spelling) = ty.spelling(self.crates) {
            let mut holes = Holes::default();
            let code = code![function, "::<", spelling, ">"].call([holes.add(crate::model::Hole::Text)]);
            self.add_call(Call { code, holes: holes.all, ..call }, &result(ty.clone()));
        }
    }

    fn add_draining(&mut self, block: &Impl, ty: &Ty, items: &Ty) {
        let call = Call { may_not_end: true, ..self.call_of(block, ty, "collect") };
        self.add_method(call, (ty, Passing::Value), |own, _| own.then(".collect::<Vec<_>>()"), items);
        let some = |own: Code, holes: &mut Holes| {
            own.method("take", [holes.within("usize", 1, TAKEN_ITEMS as i128)]).then(".collect::<Vec<_>>()")
        };
        self.add_method(self.call_of(block, ty, "take"), (ty, Passing::Value), some, items);
    }
}
