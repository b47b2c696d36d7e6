//! Proposes laws as calls that give `true`. The compiler drops those that make no sense, and the search tries the rest.

use crate::model::{Api, Call, Hole, Law, ObjectId, Passed, Passing, Role, Standing, View, code};

/// Pairs of functions grow quickly, and each law costs time to compile.
const MOST_LAWS: usize = 250;
/// A clone with no `==` is looked at through so many of its methods.
const LOOKS: usize = 2;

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

fn applied(call: &Call, arguments: &[&str]) -> String {
    code::with_arguments(&call.code, |index| match call.holes[index] {
        Hole::Object(Passed { is_bare: false, .. }) => format!("&{}", arguments[index]),
        _ => arguments[index].into(),
    })
}

/// On the result of another call, which may own its text.
fn applied_to_result(call: &Call, result: &str) -> String {
    let is_borrowed = matches!(call.holes[0], Hole::Text | Hole::Bytes) && !call.code.starts_with('§');
    applied(call, &[&format!("{}{result}", if is_borrowed { "&" } else { "" })])
}

/// What it gives, as an argument for another call, and whether that is inside an `Option` or a `Result`.
fn result(call: &Call) -> Option<(Hole, bool)> {
    let made =
        call.makes.filter(|made| made.variant != Some("E")).map(|made| (shared(made.object), made.variant.is_some()));
    made.or(call.yields)
}

fn equal(call: &Call, left: &str, right: &str) -> Option<String> {
    match call.view {
        View::Literal => Some(format!("{} == {}", operand(left), operand(right))),
        View::Float(digits) => Some(format!("({left} - {right}).abs() < 1e-{digits}")),
        _ => None,
    }
}

fn operand(code: &str) -> String {
    if code.contains(" == ") { format!("({code})") } else { code.into() }
}

struct Laws<'a> {
    calls: Vec<&'a Call>,
    found: Vec<Call>,
}

/// A call that gives `true` if the law holds of these calls. It goes by the name of the first.
pub(super) fn law_call(law: (Law, Standing), of: &[&Call], holes: Vec<Hole>, code: String) -> Call {
    let all = |part: fn(&Call) -> &Vec<String>| Vec::from_iter(of.iter().flat_map(|call| part(call)).cloned());
    let (Call { owner, name, file, .. }, law, view) = (of[0].clone(), Some(law), View::Literal);
    let (traits, conditions) = (all(|it| &it.traits), all(|it| &it.conditions));
    Call { owner, name, file, code, holes, law, traits, conditions, view, may_panic: true, ..Call::default() }
}

impl<'a> Laws<'a> {
    fn add(&mut self, law: Law, standing: Standing, of: &[&Call], holes: &[Hole], code: impl Into<Option<String>>) {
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
        let ([eq, cmp, partial], one, two) =
            (["eq", "cmp", "partial_cmp"].map(|it| self.method(object, it, 2)), [shared(object)], [shared(object); 2]);
        let agree = |a: &Call, name: &str| Law::Agree([a.title(), format!("{}::{name}", a.owner)]);
        if let Some(eq) = eq {
            let hash = |it: &str| {
                format!(
                    "std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(), &{it})"
                )
            };
            self.add(
                agree(eq, "hash"),
                Standing::Required,
                &[eq],
                &two,
                format!("§0 != §1 || {} == {}", hash("§0"), hash("§1")),
            );
            self.add(
                Law::Symmetric(eq.title()),
                Standing::Required,
                &[eq],
                &two,
                "(§0 == §1) == (§1 == §0)".to_owned(),
            );
        }
        if let Some(cmp) = cmp {
            self.add(
                Law::Antisymmetric(cmp.title()),
                Standing::Required,
                &[cmp],
                &two,
                "§0.cmp(&§1) == §1.cmp(&§0).reverse()".to_owned(),
            );
            self.add(
                agree(cmp, "eq"),
                Standing::Required,
                &[cmp],
                &two,
                "§0.cmp(&§1).is_eq() == (§0 == §1)".to_owned(),
            );
            let code = partial.map(|_| "§0.partial_cmp(&§1) == Some(§0.cmp(&§1))".to_owned());
            self.add(agree(cmp, "partial_cmp"), Standing::Required, &[cmp], &two, code);
        }
        if let Some(clone) = self.method(object, "clone", 1) {
            // A float that is not a number differs from itself.
            self.add(
                Law::CloneEquals(clone.title()),
                Standing::Plausible,
                &[clone],
                &one,
                eq.map(|_| "§0.clone() == §0".to_owned()),
            );
            let is_look = |it: &&Call| it.holes == one && it.view == View::Literal && !it.is_debug;
            for look in
                Vec::from_iter(self.calls.iter().copied().filter(is_look).take(if eq.is_some() { 0 } else { LOOKS }))
            {
                let code = equal(look, &applied(look, &["§0.clone()"]), &look.code);
                self.add(
                    Law::CloneLooksAlike([clone.title(), look.title()]),
                    Standing::Optional,
                    &[clone, look],
                    &one,
                    code,
                );
            }
        }
        if let Some((empty, _)) = self.method(object, "is_empty", 1).zip(self.method(object, "len", 1)) {
            self.add(
                agree(empty, "len"),
                Standing::Plausible,
                &[empty],
                &one,
                "§0.is_empty() == matches!(§0.len(), 0)".to_owned(),
            );
        }
    }

    fn of_pair(&mut self, call: &Call) {
        let is_of_trait = ["eq", "cmp", "partial_cmp"].contains(&&*call.name);
        if let ([first, second], false) = (&call.holes[..], is_of_trait)
            && bare(*first) == bare(*second)
        {
            let on = |a, b| applied(call, &[a, b]);
            let standing = if matches!(call.view, View::Float(_)) || call.yields.is_some() {
                Standing::Plausible
            } else {
                Standing::Incidental
            };
            self.add(
                Law::Symmetric(call.title()),
                standing,
                &[call],
                &call.holes,
                equal(call, &on("§0", "§1"), &on("§1", "§0")),
            );
            self.add(
                Law::Reflexive(call.title()),
                Standing::Incidental,
                &[call],
                &call.holes,
                equal(call, &on("§0", "§0"), &on("§1", "§1")),
            );
        }
    }

    fn of_conversion(&mut self, forth: &Call) {
        let (&[from], Some((to, may_fail))) = (&forth.holes[..], result(forth)) else { return };
        if matches!(to, Hole::Scalar(_)) || forth.name == "clone" || forth.is_debug {
            return;
        }
        // A sequence that panics is not counted, so a law is never upheld by input that does not convert.
        let once = applied(forth, &["§0"]) + if may_fail { ".unwrap()" } else { "" };
        if bare(from) == to {
            let code = (!may_fail).then(|| format!("{} == {once}", applied_to_result(forth, &once)));
            return self.add(Law::Idempotent(forth.title()), Standing::Plausible, &[forth], &[from], code);
        }
        let is_back = |it: &&Call| {
            it.holes.len() == 1
                && bare(it.holes[0]) == to
                && result(it).is_some_and(|it| it.0 == bare(from))
                && !it.is_debug
        };
        for back in Vec::from_iter(self.calls.iter().copied().filter(is_back)) {
            let again = applied_to_result(back, &once);
            let code = if result(back).is_some_and(|it| it.1) {
                format!("{again}.iter().any(|it| *it == §0)")
            } else {
                format!("{again} == §0")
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
            && !call.is_async()
            && !call.code.contains("{:")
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
