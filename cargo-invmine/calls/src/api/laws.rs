//! Proposes laws as calls that give `true`. The compiler drops those that make no sense, and the search tries the rest.

use crate::code;
use crate::model::{Api, Call, Code, Hole, Law, ObjectId, Passed, Passing, Role, Standing, View};

/// Pairs of functions grow quickly, and each law costs time to compile.
const MOST_LAWS: usize = 250;
/// A clone with no `==` is looked at through so many of its methods.
const LOOKS: usize = 2;
const FIRST: &Code = &Code::Argument(0);
const SECOND: &Code = &Code::Argument(1);

/// It takes what can be passed twice: a literal that is borrowed, or a shared variable.
fn is_reusable(hole: &Hole) -> bool {
    matches!(
        hole,
        Hole::Text
            | Hole::Bytes
            | Hole::Scalar(_)
            | Hole::List { is_owned: false, .. }
            | Hole::Object(Passed { by: Passing::Shared, .. })
    )
}

/// As a law's own hole. Its variables are all bare, so that any can stand for another.
fn bare(hole: Hole) -> Hole {
    if let Hole::Object(passed) = hole { shared(passed.object) } else { hole }
}

fn shared(object: ObjectId) -> Hole {
    Hole::Object(Passed { object, by: Passing::Shared, is_bare: true, is_kept: false })
}

fn applied(call: &Call, arguments: &[&Code]) -> Code {
    call.code.with_arguments(|index| match call.holes[index] {
        Hole::Object(Passed { is_bare: false, .. }) => arguments[index].prefixed("&"),
        _ => arguments[index].clone(),
    })
}

/// On the result of another call, which may own its text.
fn applied_to_result(call: &Call, result: &Code) -> Code {
    let is_borrowed = matches!(call.holes[0], Hole::Text | Hole::Bytes) && call.code.parts().contains(FIRST);
    applied(call, &[&if is_borrowed { result.prefixed("&") } else { result.clone() }])
}

/// What it gives, as an argument for another call, and whether that is inside an `Option` or a `Result`.
fn result(call: &Call) -> Option<(Hole, bool)> {
    let made =
        call.makes.filter(|made| made.variant != Some("E")).map(|made| (shared(made.object), made.variant.is_some()));
    made.or(call.yields)
}

fn equal(call: &Call, left: Code, right: Code) -> Option<Code> {
    match call.view {
        View::Literal => Some(left.binary(" == ", right)),
        View::Float(digits) => Some(left.binary(" - ", right).then(".abs()").binary(" < ", format!("1e-{digits}"))),
        _ => None,
    }
}

struct Laws<'a> {
    calls: Vec<&'a Call>,
    found: Vec<Call>,
}

/// A call that gives `true` if the law holds of these calls. It goes by the name of the first.
pub(super) fn law_call(law: (Law, Standing), of: &[&Call], holes: Vec<Hole>, code: Code) -> Call {
    let all = |part: fn(&Call) -> &Vec<String>| Vec::from_iter(of.iter().flat_map(|call| part(call)).cloned());
    let (Call { owner, name, file, .. }, law, view) = (of[0].clone(), Some(law), View::Literal);
    let (traits, conditions) = (all(|it| &it.traits), all(|it| &it.conditions));
    Call { owner, name, file, code, holes, law, traits, conditions, view, may_panic: true, ..Call::default() }
}

impl<'a> Laws<'a> {
    fn add(&mut self, law: Law, standing: Standing, of: &[&Call], holes: &[Hole], code: impl Into<Option<Code>>) {
        let holes = holes.iter().copied().map(bare).collect();
        self.found.extend(code.into().map(|code| law_call((law, standing), of, holes, code)));
    }

    fn method(&self, object: ObjectId, name: &str, arity: usize) -> Option<&'a Call> {
        let fits = |call: &&Call| {
            call.name == name && call.holes.len() == arity && call.holes.iter().all(|it| bare(*it) == shared(object))
        };
        self.calls.iter().copied().find(fits)
    }

    fn of_traits(&mut self, object: ObjectId) {
        let [eq, cmp, partial] = ["eq", "cmp", "partial_cmp"].map(|name| self.method(object, name, 2));
        let one = &[shared(object)];
        let two = &[shared(object); 2];
        let agree = |a: &Call, name: &str| Law::Agree([a.title(), format!("{}::{name}", a.owner)]);
        let are_equal = &FIRST.binary(" == ", SECOND);
        if let Some(eq) = eq {
            let hasher = "&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default()";
            let hash = |value: &Code| code!["std::hash::BuildHasher::hash_one(", hasher, ", &", value, ")"];
            let code = code![FIRST.binary(" != ", SECOND), " || ", hash(FIRST).binary(" == ", hash(SECOND))];
            self.add(agree(eq, "hash"), Standing::Required, &[eq], two, code);
            let code = are_equal.binary(" == ", SECOND.binary(" == ", FIRST));
            self.add(Law::Symmetric(eq.title()), Standing::Required, &[eq], two, code);
        }
        if let Some(cmp) = cmp {
            let order = FIRST.method("cmp", [SECOND.prefixed("&")]);
            let code = order.binary(" == ", SECOND.method("cmp", [FIRST.prefixed("&")]).then(".reverse()"));
            self.add(Law::Antisymmetric(cmp.title()), Standing::Required, &[cmp], two, code);
            self.add(
                agree(cmp, "eq"),
                Standing::Required,
                &[cmp],
                two,
                order.then(".is_eq()").binary(" == ", are_equal),
            );
            let code = FIRST.method("partial_cmp", [SECOND.prefixed("&")]).binary(" == ", code!["Some(", order, ")"]);
            self.add(agree(cmp, "partial_cmp"), Standing::Required, &[cmp], two, partial.map(|_| code));
        }
        if let Some(clone) = self.method(object, "clone", 1) {
            let copy = &FIRST.then(".clone()");
            // A float that is not a number differs from itself.
            let code = eq.map(|_| copy.binary(" == ", FIRST));
            self.add(Law::CloneEquals(clone.title()), Standing::Plausible, &[clone], one, code);
            let is_look = |it: &&Call| it.holes == one && it.view == View::Literal && !it.is_debug() && eq.is_none();
            for look in Vec::from_iter(self.calls.iter().copied().filter(is_look).take(LOOKS)) {
                let code = equal(look, applied(look, &[copy]), look.code.clone());
                self.add(
                    Law::CloneLooksAlike([clone.title(), look.title()]),
                    Standing::Optional,
                    &[clone, look],
                    one,
                    code,
                );
            }
        }
        if let Some((empty, _)) = self.method(object, "is_empty", 1).zip(self.method(object, "len", 1)) {
            let code = FIRST.then(".is_empty()").binary(" == ", code!["matches!(", FIRST.then(".len()"), ", 0)"]);
            self.add(agree(empty, "len"), Standing::Plausible, &[empty], one, code);
        }
    }

    fn of_pair(&mut self, call: &Call) {
        let is_of_trait = ["eq", "cmp", "partial_cmp"].contains(&&*call.name);
        if let ([first, second], false) = (&call.holes[..], is_of_trait)
            && bare(*first) == bare(*second)
        {
            let on = |a, b| applied(call, &[a, b]);
            let is_measure = matches!(call.view, View::Float(_)) || call.yields.is_some();
            let standing = if is_measure { Standing::Plausible } else { Standing::Incidental };
            let code = equal(call, on(FIRST, SECOND), on(SECOND, FIRST));
            self.add(Law::Symmetric(call.title()), standing, &[call], &call.holes, code);
            let code = equal(call, on(FIRST, FIRST), on(SECOND, SECOND));
            self.add(Law::Reflexive(call.title()), Standing::Incidental, &[call], &call.holes, code);
        }
    }

    fn of_conversion(&mut self, forth: &Call) {
        let (&[from], Some((to, may_fail))) = (&forth.holes[..], result(forth)) else { return };
        if matches!(to, Hole::Scalar(_)) || forth.name == "clone" || forth.is_debug() {
            return;
        }
        // A sequence that panics is not counted, so a law is never upheld by input that does not convert.
        let once = applied(forth, &[FIRST]);
        let once = if may_fail { once.then(".unwrap()") } else { once };
        if bare(from) == to {
            let code = (!may_fail).then(|| applied_to_result(forth, &once).binary(" == ", &once));
            return self.add(Law::Idempotent(forth.title()), Standing::Plausible, &[forth], &[from], code);
        }
        let is_back = |it: &&Call| {
            it.holes.len() == 1
                && bare(it.holes[0]) == to
                && result(it).is_some_and(|it| it.0 == bare(from))
                && !it.is_debug()
        };
        for back in Vec::from_iter(self.calls.iter().copied().filter(is_back)) {
            let again = applied_to_result(back, &once);
            let code = if result(back).is_some_and(|it| it.1) {
                again.then(code![".iter().any(|it| *it == ", FIRST, ")"])
            } else {
                again.binary(" == ", FIRST)
            };
            // Most texts do not parse, and a parser may rightly tidy those that do.
            let standing = if may_fail || !matches!(from, Hole::Object(_)) && matches!(to, Hole::Object(_)) {
                Standing::Incidental
            } else {
                Standing::Plausible
            };
            self.add(Law::Undoes([forth.title(), back.title()]), standing, &[forth, back], &[from], code);
        }
    }
}

pub fn add_laws(api: &mut Api) {
    let is_pure = |call: &&Call| {
        call.role == Role::Function
            && call.holes.iter().all(is_reusable)
            && !call.is_async
            && call.format.as_ref().is_none_or(String::is_empty)
    };
    let mut laws = Laws { calls: api.calls.iter().filter(is_pure).collect(), found: Vec::new() };
    api.objects.indices().for_each(|object| laws.of_traits(object));
    for call in laws.calls.clone() {
        laws.of_pair(call);
        laws.of_conversion(call);
    }
    let (found, effects) = (laws.found, super::effects::laws(api));
    api.calls.extend(found.into_iter().take(MOST_LAWS).chain(effects));
}
