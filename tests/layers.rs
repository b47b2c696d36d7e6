//! Cargo keeps the crates from forming a circle. These tests hold the rest of the order.

use crate::support::{files, repository};
use std::collections::{BTreeMap, BTreeSet};

const LAYERS: [&str; 9] = ["model", "system", "source", "store", "compile", "run", "calls", "engine", "report"];

#[test]
fn no_layer_uses_one_that_comes_after_it() {
    for (rank, layer) in LAYERS.iter().enumerate() {
        let manifest = std::fs::read_to_string(repository().join(format!("cargo-invmine/{layer}/Cargo.toml"))).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let uses = |name: &str| manifest["dependencies"].get(name).is_some();
        for later in &LAYERS[rank + 1..] {
            assert!(!uses(&format!("invmine-{later}")), "{layer} uses {later}");
        }
        assert!(!uses("clap"), "{layer} reads the command line");
        let sources = files(&repository().join(format!("cargo-invmine/{layer}/src")));
        let prints = sources.values().any(|bytes| str::from_utf8(bytes).unwrap().contains("anstream::eprint"));
        assert_eq!(prints, *layer == "report", "{layer}");
    }
}

#[test]
fn the_model_does_no_io() {
    let io = regex::Regex::new(r"\bstd::(\{[^;]*)?\b(fs|env|io)\b").unwrap();
    assert!(io.is_match("use std::{fmt, fs};"));
    for (path, bytes) in files(&repository().join("cargo-invmine/model/src")) {
        assert!(!io.is_match(str::from_utf8(&bytes).unwrap()), "{}", path.display());
    }
}

#[test]
fn the_modules_of_the_engine_form_no_circle() {
    let sources = files(&repository().join("cargo-invmine/engine/src"));
    let mut imports = BTreeMap::<String, BTreeSet<&str>>::new();
    for (path, bytes) in &sources {
        let module = path.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
        let is_top = path.iter().count() == 1 || path.iter().nth(1).unwrap() == "mod.rs";
        let from_root = if is_top { r"(crate|super)::" } else { "crate::" };
        let paths = regex::Regex::new(&format!(r"\b{from_root}(\{{[^;]*|\w+)")).unwrap();
        let named = paths.find_iter(str::from_utf8(bytes).unwrap()).flat_map(|path| path.as_str().split([' ', '{']));
        let heads = named.map(|path| path.trim_start_matches("crate::").trim_start_matches("super::"));
        let heads = heads.filter_map(|path| path.split([':', ',', '}']).next()).filter(|head| *head != module);
        imports.entry(module.clone()).or_default().extend(heads);
    }
    assert!(imports["judge"].contains("baseline"));
    while let Some(leaf) = imports.iter().find(|(_, used)| used.iter().all(|name| !imports.contains_key(*name))) {
        imports.remove(&leaf.0.clone());
    }
    assert_eq!(Vec::from_iter(imports.keys()), [""; 0]);
}
