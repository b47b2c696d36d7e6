//! The chosen tests, as cargo's flags.

use super::{Project, is_product};
use cargo_metadata::{Package, Target};
use invmine_model::TestTarget;

/// Each of these takes in the unit tests of both the library and the programs.
const WITH_ALL_UNIT_TESTS: [&str; 3] = ["--tests", "--all-targets", "--benches"];

/// Another package of the same name may be among the dependencies.
pub fn package_flag(package: &Package) -> String {
    format!("--package={}@{}", package.name, package.version)
}

impl Project {
    /// The packages whose tests run.
    pub fn tested(&self) -> Vec<&Package> {
        match &self.tests.packages[..] {
            [] => self.packages.iter().collect(),
            names => self.members.iter().filter(|it| names.contains(&it.name)).collect(),
        }
    }

    fn tested_targets(&self) -> impl Iterator<Item = &Target> {
        self.tested().into_iter().flat_map(|package| &package.targets)
    }

    pub fn has_doctests(&self) -> bool {
        let are_chosen = self.tests.nextest.is_none() && self.tests.targets.iter().all(|flag| flag == "--doc");
        are_chosen && self.tested_targets().any(|target| target.doctest && is_product(target) && !target.is_bin())
    }

    /// Whether `cargo test` would build examples, which a test may run.
    pub fn builds_examples(&self) -> bool {
        self.tests.targets.is_empty() && self.tested_targets().any(Target::is_example)
    }

    /// These choose the tested packages, and then do as `flags` say.
    pub fn of_tested(&self, flags: &[&str]) -> Vec<String> {
        let packages = self.tested().into_iter().filter(|_| !self.tests.packages.is_empty()).map(package_flag);
        packages.chain(flags.iter().map(|&flag| flag.to_owned())).collect()
    }

    /// The flags that build the test binaries. Code that no chosen test is linked with is built too, so that its mutants
    /// count as missed and not as left out.
    pub fn binary_flags(&self, flags: &[&str]) -> Vec<String> {
        let mut targets = Vec::from_iter(self.tests.targets.iter().map(String::as_str).filter(|&it| it != "--doc"));
        if targets.is_empty() {
            targets.push("--tests");
        } else if !self.tests.has_target(&WITH_ALL_UNIT_TESTS) {
            let has_library = self.tested_targets().any(|it| is_product(it) && !it.is_bin());
            let has_program = self.tested_targets().any(Target::is_bin);
            targets.extend((has_program && !targets.contains(&"--bins")).then_some("--bins"));
            targets.extend((has_library && self.tested().len() > 1 && !targets.contains(&"--lib")).then_some("--lib"));
        }
        self.of_tested(&[&targets, flags].concat())
    }

    /// The flags that run the chosen tests.
    pub fn suite_flags(&self, with_doctests: bool, flags: &[&str]) -> Vec<String> {
        let mut words = Vec::from_iter(self.tests.targets.iter().map(String::as_str));
        words.extend((words.is_empty() && !with_doctests).then_some("--tests"));
        words.extend(flags);
        words.extend((!self.tests.arguments.is_empty()).then_some("--"));
        words.extend(self.tests.arguments.iter().map(String::as_str));
        self.of_tested(&words)
    }

    /// Whether the tests of a target are among the chosen.
    pub fn runs(&self, target: &TestTarget) -> bool {
        let (kind, name) = match target {
            _ if self.tests.targets.is_empty() || self.tests.has_target(&WITH_ALL_UNIT_TESTS) => return true,
            TestTarget::Lib | TestTarget::Doc => return self.tests.has_target(&[&target.flag()]),
            TestTarget::Named { kind, name } => (kind, name),
        };
        let mut globs = self.tests.targets.iter().filter_map(|flag| flag.strip_prefix(&format!("--{kind}=")));
        self.tests.has_target(&[&format!("--{kind}s")])
            || globs.any(|glob| globset::Glob::new(glob).is_ok_and(|it| it.compile_matcher().is_match(name)))
    }
}
