//! The declarations of the project and of its dependencies, and how a test can name each.

use super::declarations::{Data, Declarations, Impl};
use super::{rustdoc, ty::Ty};
use crate::model::{Code, Seeds, last_name};
use anyhow::{Context, Result};
use cargo_metadata::{Package, Target};
use invmine_compile::Rustdoc;
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// The names of `std` that need no import, and that a project's own types may have too.
pub const PRELUDE_TYPES: [&str; 5] = ["Result", "Option", "String", "Vec", "Box"];

/// A package's dependencies. Each is read when one of its items is first wanted.
#[derive(Default)]
pub struct Dependencies<'a> {
    source: Option<(&'a Rustdoc<'a>, &'a Package)>,
    /// For each that the package depends on directly, the name that it has there.
    direct: BTreeMap<String, String>,
    all: BTreeMap<String, OnceCell<Option<Declarations>>>,
}

impl<'a> Dependencies<'a> {
    pub fn new(rustdoc: &'a Rustdoc<'a>, package: &'a Package) -> Self {
        let name = |target: &Target| target.name.replace('-', "_");
        let direct = rustdoc.externs(package).into_iter().map(|(known_as, library)| (name(&library.target), known_as));
        let built = rustdoc.build.iter().flat_map(|build| &build.artifacts);
        let all = built.map(|library| (name(&library.target), OnceCell::new())).collect();
        let mut direct = BTreeMap::from_iter(direct);
        // The package's programs depend on its library.
        direct.extend(invmine_source::library(package).map(|library| (name(library), name(library))));
        Self { source: Some((rustdoc, package)), direct, all }
    }

    /// Those of the package's own library or program.
    pub fn read_target(&self, target: &Target) -> Result<Declarations> {
        let (rustdoc, package) = self.source.context("there is no build to document")?;
        let version = rustdoc.copy.toolchain.version.lines().next().unwrap_or_default();
        let advice =
            "update invmine, or choose another toolchain, as in `cargo +1.95.0 invmine`; `--no-explore` does without";
        let unreadable = || format!("cannot read the JSON that rustdoc writes in {version}; {advice}");
        rustdoc::read(&rustdoc.of_target(package, target)?, "crate").with_context(unreadable)
    }

    /// The types of one that cannot be read are reported where a call needs them.
    fn get(&self, name: &str) -> Option<&Declarations> {
        let (rustdoc, package) = self.source?;
        let read = || rustdoc::read(&rustdoc.of_dependency(package, name).ok()??, name).ok();
        self.all.get(name)?.get_or_init(read).as_ref()
    }

    pub fn has_feature(&self, name: &str, feature: &str) -> bool {
        let library = self.source.and_then(|(rustdoc, package)| rustdoc.externs(package).remove(self.known_as(name)?));
        library.is_some_and(|library| library.features.iter().any(|own| own == feature))
    }

    /// The name that the package has for it, if it depends on it directly.
    pub fn known_as(&self, name: &str) -> Option<&str> {
        self.direct.get(name).map(String::as_str)
    }
}

/// All that the calls from one place can use.
pub struct Crates<'a> {
    pub own: &'a Declarations,
    pub dependencies: &'a Dependencies<'a>,
    pub seeds: &'a Seeds,
    /// If the calls stand in a module of the crate's own tests: the names that those use.
    pub inside: Option<&'a BTreeMap<String, usize>>,
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or_default()
}

impl<'a> Crates<'a> {
    /// Of the crate that defines an item.
    pub fn of(&self, path: &str) -> Option<&'a Declarations> {
        if crate_of(path) == "crate" { Some(self.own) } else { self.dependencies.get(crate_of(path)) }
    }

    pub fn data(&self, path: &str) -> Option<&'a Data> {
        self.of(path)?.data.get(path)
    }

    /// Those for a type or a reference to it, in the crate that defines it.
    pub fn impls(&self, ty: &Ty) -> impl Iterator<Item = &'a Impl> {
        let path = ty.named().map(str::to_owned);
        let all = path.as_ref().and_then(|path| self.of(path)).into_iter().flat_map(|all| &all.impls);
        all.filter(move |block| self.unaliased(block.ty.referent()) == path.as_deref())
    }

    fn unaliased<'t>(&self, ty: &'t Ty) -> Option<&'t str>
    where
        'a: 't,
    {
        match ty {
            Ty::Alias(path, _) => self.of(path)?.aliases.get(path)?.1.named(),
            _ => ty.named(),
        }
    }

    pub fn implementation(&self, ty: &Ty, name: &str) -> Option<&'a Impl> {
        self.impls(ty).find(|block| block.trait_name() == name && !matches!(block.ty, Ty::Reference { .. }))
    }

    pub fn has(&self, ty: &Ty, name: &str) -> bool {
        self.implementation(ty, name).is_some()
    }

    /// Whether the tests around the calls use a private item.
    pub fn is_used_inside(&self, name: &str) -> bool {
        self.inside.is_some_and(|words| words.contains_key(name))
    }

    /// How a test names the item that is defined at a path. `None` if it cannot.
    pub fn path(&self, defined: &str) -> Option<String> {
        let home = crate_of(defined);
        let through = |root: &str, all: &Declarations| match (all.exports.get(defined), all.exports.get(home)) {
            (Some(rest), _) => Some(format!("{root}{rest}")),
            (None, Some(whole_crate)) => {
                Some(format!("{root}{whole_crate}{}", self.of(defined)?.exports.get(defined)?))
            }
            (None, None) => None,
        };
        match home {
            "std" => Some(defined.into()),
            "crate" => through(home, self.own).or(self.inside.map(|_| defined.into())),
            _ => {
                // A crate such as `serde` exports what `serde_core` defines.
                let family = home.split('_').next().unwrap_or(home);
                let direct = |name: &str| through(self.dependencies.known_as(name)?, self.dependencies.get(name)?);
                direct(home).or_else(|| through("crate", self.own)).or_else(|| direct(family))
            }
        }
    }

    /// Likewise as code. A type of the prelude goes by its whole path if the project has a namesake.
    pub fn code(&self, defined: &str) -> Option<Code> {
        let name = last_name(defined);
        let mut own = self.own.data.keys().chain(self.own.aliases.keys());
        let is_hidden =
            defined.starts_with("std::") && PRELUDE_TYPES.contains(&name) && own.any(|path| last_name(path) == name);
        self.path(defined).map(if is_hidden { Code::Text } else { Code::Path })
    }

    /// An item of a direct dependency, by the path that it is exported at.
    pub fn of_dependency(&self, name: &str, item: &str) -> Option<Code> {
        Some(format!("{}::{item}", self.dependencies.known_as(name)?).into())
    }
}
