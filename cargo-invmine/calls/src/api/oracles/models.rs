//! A type with the methods of one of `std`'s collections does what that one does.
//!
//! The model is filled with the object's own items, and both are then given the same call.

use super::Functions;
use super::draft::{Draft, alike_in_debug, applied, applied_on, collected};
use crate::code;
use crate::model::{Call, Code, Law, ObjectId, Passing, Standing};

struct Model {
    name: &'static str,
    /// A type has this model if it has one of these methods.
    signs: &'static [&'static str],
    methods: &'static str,
    is_map: bool,
}

/// The first that fits is taken.
const MODELS: [Model; 4] = [
    Model {
        name: "std::collections::BTreeMap",
        signs: &["contains_key", "keys"],
        methods: "len get get_mut contains_key insert remove remove_entry get_key_value clear retain",
        is_map: true,
    },
    Model {
        name: "std::collections::VecDeque",
        signs: &["push_back", "push_front", "pop_back", "pop_front"],
        methods: "len get get_mut contains front back front_mut back_mut push_back push_front pop_back pop_front insert \
                  remove swap truncate clear range range_mut drain extend retain rotate_left rotate_right split_off",
        is_map: false,
    },
    Model {
        name: "std::vec::Vec",
        signs: &["swap_remove", "truncate", "last"],
        methods: "len get get_mut contains first last push pop insert remove swap swap_remove truncate clear drain extend \
                  extend_from_slice retain reverse resize dedup split_off",
        is_map: false,
    },
    Model {
        name: "std::collections::BTreeSet",
        signs: &["is_subset", "is_disjoint"],
        methods: "len contains get insert remove take clear retain",
        is_map: false,
    },
];

pub fn laws(functions: &Functions) -> Vec<Call> {
    functions.api.objects.indices().filter_map(|object| of_object(functions, object)).flatten().collect()
}

fn of_object(functions: &Functions, object: ObjectId) -> Option<Vec<Call>> {
    let has = |name: &str| functions.methods(object).any(|call| call.name == name);
    let model = MODELS.iter().find(|model| model.signs.iter().any(|sign| has(sign)))?;
    let any_iterator = || functions.getters(object).find(|call| functions.iterator_of(call).is_some());
    let items = functions.method(object, "iter", 1).or_else(any_iterator)?;
    // One that is full may refuse an item, or drop another.
    let is_bounded = has("is_full") || ((has("capacity") || has("cap")) && !has("reserve"));
    let is_modelled = |call: &&Call| {
        let adds = ["push", "insert", "extend", "resize"].iter().any(|start| call.name.starts_with(start));
        let is_known = model.methods.split(' ').any(|name| name == call.name);
        is_known && !(adds && is_bounded) && functions.are_reusable(&call.holes[1..])
    };
    let mut laws = Vec::new();
    for call in functions.methods(object).filter(is_modelled) {
        let subject = Subject { functions, model, object, items, call };
        laws.push(subject.same_result());
        laws.extend(call.changes_receiver().then(|| subject.same_items()));
    }
    Some(laws)
}

struct Subject<'a> {
    functions: &'a Functions<'a>,
    model: &'a Model,
    object: ObjectId,
    /// It gives an iterator over the object.
    items: &'a Call,
    call: &'a Call,
}

impl Subject<'_> {
    /// A new model of the object as it then is.
    fn modelled(&self, object: &Code) -> Code {
        let (copied, types) = match self.model.is_map {
            true => (".map(|(key, value)| (key.to_owned(), value.to_owned()))", "<_, _>"),
            false => (".map(|item| item.to_owned())", "<_>"),
        };
        let items = applied(self.items, std::slice::from_ref(object)).then(copied);
        items.then(code![".collect::<", Code::path(self.model.name), types, ">()"])
    }

    /// With the object, and the call on that and on the model.
    fn draft(&self) -> (Draft, Code, [Code; 2]) {
        let mut draft = Draft::about(&[self.call, self.items]);
        let changes = self.call.changes_receiver();
        let object = draft.variable(self.object, if changes { Passing::Exclusive } else { Passing::Shared });
        let arguments = draft.arguments(&self.call.holes[1..]);
        let model = draft.bind(if changes { "mut model" } else { "model" }, self.modelled(&object));
        let calls = [&object, &model].map(|receiver| applied_on(self.call, receiver, &arguments));
        (draft, object, calls)
    }

    fn finish(&self, draft: Draft, condition: Code) -> Call {
        draft.finish(Law::LikeStd(self.call.title(), self.model.name), Standing::Expected, condition)
    }

    fn same_result(&self) -> Call {
        let (draft, _, calls) = self.draft();
        let is_iterator = self.functions.iterator_of(self.call).is_some();
        let [own, theirs] = calls.map(|call| if is_iterator { collected(&call) } else { call });
        self.finish(draft, alike_in_debug(&own, &theirs))
    }

    fn same_items(&self) -> Call {
        let (mut draft, object, calls) = self.draft();
        calls.into_iter().for_each(|call| draft.perform(call));
        self.finish(draft, self.modelled(&object).binary(" == ", "model"))
    }
}
