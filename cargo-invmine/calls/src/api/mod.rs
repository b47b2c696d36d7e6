//! Reads what can be called: a crate's functions, a program's options, and parts of existing tests.
//! It only proposes calls: the compiler judges each.

mod arguments;
mod bodies;
mod catalogue;
mod checkers;
mod context;
mod crates;
mod declarations;
mod doctests;
mod foreign;
mod functions;
mod generics;
mod methods;
mod options;
mod oracles;
mod parts;
mod passages;
mod rustdoc;
mod templates;
mod test_modules;
mod ty;
mod views;

pub use crates::Dependencies;
pub use options::{Usage, subcommands};
pub use oracles::{LAWS, ORACLES, Oracle, add_laws};
pub use test_modules::{Library, Naming, TestModule, finds_tests, test_entry, test_modules, with_item};

use crate::model::{Api, Runtime, Seeds, helpers};
use anyhow::Result;
use bodies::Bodies;
use cargo_metadata::{Package, Target};
use catalogue::Catalogue;
use crates::Crates;
use invmine_model::{Names, Origin, TestTarget};
use invmine_source::modules::{Finder, Module};
use invmine_source::{Project, library};

fn modules_of(project: &Project, package: &Package, target: Option<&Target>) -> Vec<Module> {
    let mut package = package.clone();
    package.targets = Vec::from_iter(target.cloned());
    // They hold for any test inside the target.
    package.targets.iter_mut().for_each(|target| target.required_features.clear());
    Finder::default().modules(project, &package)
}

/// Reads what can be called in one package.
pub struct ApiReader<'a> {
    pub project: &'a Project,
    pub package: &'a Package,
    pub dependencies: &'a Dependencies<'a>,
    pub seeds: &'a Seeds,
    /// If two revisions are compared: the types that they declare differently. Views then show more than a test should pin.
    pub reshaped: Option<&'a Names>,
}

impl ApiReader<'_> {
    /// Its public API, with values from its doctests. `None` if the package has no library.
    pub fn library(&self) -> Result<Option<Api>> {
        let Some(target) = library(self.package) else { return Ok(None) };
        let (mut api, docs) = self.of_target(target, None)?;
        doctests::add_values(&mut api, &docs);
        Ok(Some(api))
    }

    /// What a test in a module can call, with the parts of the tests there.
    pub fn test_module(&self, module: &TestModule) -> Result<Api> {
        let program = self.package.targets.iter().find(|target| {
            target.is_bin() && module.target == TestTarget::Named { kind: "bin".into(), name: target.name.clone() }
        });
        let inside = Some(&module.words).filter(|_| !module.target.is_integration());
        let mut api = match program.or(library(self.package)) {
            Some(target) => self.of_target(target, inside)?.0,
            None => Api { runtime: self.runtime(), ..Api::default() },
        };
        if inside.is_some() {
            api.root = "crate".into();
        }
        api.name.clone_from(&module.source.name);
        api.origin = Origin::Tests(module.module());
        passages::add_tests(&mut api, module);
        Ok(api)
    }

    fn of_target(
        &self,
        target: &Target,
        inside: Option<&std::collections::BTreeMap<String, usize>>,
    ) -> Result<(Api, Vec<String>)> {
        let own = self.dependencies.read_target(target)?;
        let crates = &Crates { own: &own, dependencies: self.dependencies, seeds: self.seeds, inside };
        let bodies = &Bodies::of(&modules_of(self.project, self.package, Some(target)));
        let name = target.name.replace('-', "_");
        let api = Api {
            root: format!("::{name}"),
            name,
            runtime: self.runtime(),
            ..Catalogue::read(crates, bodies, self.reshaped)
        };
        Ok((api, own.docs))
    }

    /// The one that the project's tests use. All but tokio's let any executor run their futures.
    fn runtime(&self) -> Runtime {
        let is_dependency = |name: &&String| self.dependencies.known_as(name).is_some();
        let attribute = self.seeds.test_macros.iter().find(is_dependency).map(|name| format!("#[{name}::test]"));
        let tokio = self.dependencies.known_as("tokio").filter(|_| self.dependencies.has_feature("tokio", "rt"));
        Runtime { attribute, executor: helpers::block_on(tokio) }
    }
}

/// That of a library of one file.
#[cfg(test)]
pub fn api_of_text(text: &str) -> Api {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("subject.rs"), text).unwrap();
    let mut command = std::process::Command::new("rustdoc");
    command.args(["subject.rs", "--edition=2021", "-Zunstable-options", "--output-format=json", "--output=."]);
    command.args(["--document-private-items", "--document-hidden-items"]).env("RUSTC_BOOTSTRAP", "1");
    assert!(command.current_dir(&folder).status().unwrap().success());
    let own = &rustdoc::read(&std::fs::read(folder.path().join("subject.json")).unwrap(), "crate").unwrap();
    let crates = Crates { own, dependencies: &Dependencies::default(), seeds: &Seeds::default(), inside: None };
    Catalogue::read(&crates, &Bodies::of(&[]), None)
}

#[test]
fn the_compiler_resolves_macros_aliases_and_exports() {
    let api = api_of_text(
        "macro_rules! units { ($($name:ident: $ty:ty),*) => { $(pub fn $name(n: $ty) -> $ty { n })* } }
         units!(kilo: Small, mega: u64);
         type Small = u8;
         #[cfg(any())] pub fn absent() {}
         mod inner { pub struct Pair; pub trait Left { fn left(&self) {} } impl Left for Pair {} pub fn unreachable() {} }
         pub use inner::Pair as Couple;
         pub mod prelude { pub use crate::inner::Left as _; }",
    );
    let calls = Vec::from_iter(api.calls.iter().map(|call| format!("{} {}", call.code, call.traits.concat())));
    assert_eq!(calls, ["crate::kilo(_) ", "crate::mega(_) ", "crate::Couple ", "_.left() crate::prelude::*"]);
}
