//! Ids, which hold within one scan of the source; and keys and hashes, which may be stored.

pub use invmine_analysis::TestId;

use proc_macro2::{TokenStream, TokenTree};
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($name:ident)*) => { $(index_vec::define_index_type! { pub struct $name = u32; DISPLAY_FORMAT = "{}"; DEFAULT = $name::from_raw_unchecked(0); })* };
}
ids!(FileId FunctionId TypeId ConstantId BlockId SiteId MutantId ConditionId InitialiserId ConstCallId);

/// What users know as a mutant's id. Edits elsewhere do not change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MutantKey(pub String);

pub type Keys = std::collections::BTreeSet<MutantKey>;

impl MutantKey {
    /// Enough of it to tell apart the mutants of any likely project.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

/// A type's crate, modules and name. One that the project does not declare has only a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypePath(pub Vec<String>);

impl TypePath {
    pub fn name(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

pub fn text_hash(text: impl AsRef<[u8]>) -> String {
    blake3::hash(text.as_ref()).to_hex()[..16].to_owned()
}

pub fn data_hash(value: &impl Serialize) -> String {
    text_hash(serde_json::to_vec(value).unwrap_or_default())
}

/// The lock holds so many digits of a hash.
pub const LOCK_HASH_DIGITS: usize = 12;

/// A hash that comments, layout and trailing commas do not change.
pub fn token_hash(tokens: TokenStream) -> String {
    let mut hasher = blake3::Hasher::new();
    visit_words(tokens, &mut |word| _ = hasher.update(word.as_bytes()).update(b" "));
    hasher.finalize().to_hex()[..LOCK_HASH_DIGITS].to_owned()
}

pub fn visit_words(tokens: TokenStream, visit: &mut impl FnMut(String)) {
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let is_doc = |next: &TokenTree| next.to_string().starts_with("[doc");
        match tree {
            TokenTree::Group(group) => {
                visit(format!("{:?}", group.delimiter()));
                visit_words(group.stream(), visit);
                visit(")".into());
            }
            TokenTree::Punct(punct) if punct.as_char() == '#' && trees.next_if(is_doc).is_some() => {}
            TokenTree::Punct(punct) if punct.as_char() == ',' && trees.peek().is_none() => {}
            other => visit(other.to_string()),
        }
    }
}
