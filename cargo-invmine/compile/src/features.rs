//! Tells, of code that `cfg` left out, whether a feature would bring it in.

use super::{CargoOutput, instrumented::InstrumentedCopy};
use anyhow::Result;
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use invmine_model::{Condition, ConditionId};
use invmine_system::Limits;
use std::collections::{HashMap, HashSet};
use std::process::Command;

/// For each condition that is not `compiled`, and would be with more features: those features.
pub fn off(
    copy: &InstrumentedCopy,
    output: &CargoOutput,
    compiled: &HashSet<ConditionId>,
) -> Result<HashMap<ConditionId, Vec<String>>> {
    let InstrumentedCopy { project, program, toolchain, .. } = copy;
    let left_out = program.conditions.iter_enumerated().filter(|(id, _)| !compiled.contains(id));
    let left_out = Vec::from_iter(left_out.filter(|(_, it)| !it.predicates.is_empty()));
    if left_out.is_empty() {
        return Ok(HashMap::new());
    }
    let mut rustc = Command::new(&toolchain.rustc);
    rustc.arg("--print=cfg").args(toolchain.target.iter().map(|target| format!("--target={target}")));
    let printed = invmine_system::output(rustc, Limits::default())?.stdout;
    let of_scripts = output.scripts.iter().flat_map(|script| &script.cfgs).map(String::as_str);
    let everywhere = Vec::from_iter(printed.lines().chain(of_scripts).filter_map(|text| text.parse::<Cfg>().ok()));

    let mut found = HashMap::new();
    for (id, Condition { file, predicates, .. }) in left_out {
        let Some(package) = project.package_of(&program.source(*file).path) else { continue };
        let manifest = project.relative(package.manifest_path.as_ref());
        let own =
            output.artifacts.iter().filter(|it| it.manifest_path == copy.files.path(&project.root).join(&manifest));
        let features = own.flat_map(|it| &it.features).filter_map(|name| format!("feature={name:?}").parse().ok());
        let holding = Vec::from_iter(everywhere.iter().cloned().chain(features));
        let whole = CfgExpr::All(predicates.iter().filter_map(|text| text.parse().ok()).collect());
        let mut names = lacking(&whole, &holding).unwrap_or_default();
        names.sort();
        names.dedup();
        if !names.is_empty() && names.iter().all(|name| package.features.contains_key(name)) {
            found.insert(id, names);
        }
    }
    Ok(found)
}

/// The features to turn on, for a condition to hold. `None` if none would do.
fn lacking(condition: &CfgExpr, holding: &[Cfg]) -> Option<Vec<String>> {
    match condition {
        _ if condition.matches(holding) => Some(Vec::new()),
        CfgExpr::Value(Cfg::KeyPair(key, name)) if key.as_str() == "feature" => Some(vec![name.clone()]),
        CfgExpr::All(parts) => Some(parts.iter().map(|it| lacking(it, holding)).collect::<Option<Vec<_>>>()?.concat()),
        CfgExpr::Any(parts) => parts.iter().filter_map(|it| lacking(it, holding)).min_by_key(Vec::len),
        _ => None,
    }
}

#[test]
fn a_feature_counts_only_where_the_platform_fits() {
    let holding = ["unix", "feature=\"std\""].map(|text| text.parse().unwrap());
    let lacking = |text: &str| lacking(&text.parse().unwrap(), &holding).map(|names| names.join(","));

    assert_eq!(lacking(r#"all(unix, feature = "std", feature = "tls")"#).unwrap(), "tls");
    assert_eq!(lacking(r#"any(windows, feature = "tls")"#).unwrap(), "tls");
    assert_eq!(lacking(r#"all(windows, feature = "tls")"#), None);
    assert_eq!(lacking(r#"not(feature = "std")"#), None);
}
