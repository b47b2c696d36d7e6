//! The features that a run's flags turn on, and so the targets that cargo builds.

use super::{Project, is_product};
use cargo_metadata::{Package, Target};
use std::collections::BTreeSet;

/// These features of a package, and all that they turn on.
fn implied_features<'p>(package: &'p Package, mut pending: Vec<&'p str>) -> BTreeSet<&'p str> {
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            pending.extend(package.features.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    found
}

/// Those that a plain `cargo test` turns on.
pub fn default_features(package: &Package) -> BTreeSet<&str> {
    implied_features(package, vec!["default"])
}

impl Project {
    /// Those of a package that the flags ask for.
    pub fn asked_features<'p>(&self, package: &'p Package) -> Vec<&'p str> {
        let prefix = format!("{}/", package.name);
        let lists = self.cargo_arguments.iter().filter_map(|flag| flag.strip_prefix("--features="));
        let named = lists.flat_map(|list| list.split([',', ' ']));
        let named = Vec::from_iter(named.map(|name| name.strip_prefix(&prefix).unwrap_or(name)));
        let is_asked = |name: &&str| named.contains(name) || self.has_cargo_flag("--all-features");
        package.features.keys().map(String::as_str).filter(is_asked).collect()
    }

    /// Whether the features that a target requires are on.
    pub fn builds(&self, package: &Package, target: &Target) -> bool {
        let mut asked = self.asked_features(package);
        if !self.has_cargo_flag("--no-default-features") {
            asked.push("default");
        }
        let on = implied_features(package, asked);
        target.required_features.iter().all(|name| on.contains(name.as_str()))
    }

    /// The binaries of a package that cargo builds.
    pub fn programs<'p>(&self, package: &'p Package) -> Vec<&'p Target> {
        package.targets.iter().filter(|it| it.is_bin() && is_product(it) && self.builds(package, it)).collect()
    }
}
