//! `cargo invmine protocols`.

use super::objects::{Detail, Objects};
use super::{Status, publish};
use crate::cli::{Format, ProtocolsOptions};
use crate::report::model::Report;
use crate::report::protocols::{self, Protocol};
use crate::store::chains::Chains;
use anyhow::{Result, ensure};

use invmine_analysis::protocol::{Chain, Factors};
use std::path::PathBuf;

pub fn protocols(options: &ProtocolsOptions, format: Format) -> Result<Status> {
    let factors = <[f64; 3]>::try_from(&options.factors[..])
        .ok()
        .filter(|all| all.iter().all(|factor| (0.0..=1.0).contains(factor)));
    let Some(factors) = factors.map(Factors) else {
        anyhow::bail!("`--factors` takes three numbers from 0 to 1, such as 0.2,0.9,0.5")
    };
    let (models, traces): (Vec<PathBuf>, Vec<PathBuf>) =
        options.paths.iter().cloned().partition(|path| path.extension().is_some_and(|it| it == "json"));
    let mut chains = Chains::default();
    for path in models.iter().chain(options.store.iter().filter(|path| path.exists())) {
        chains.add(&Chains::load(path)?);
    }
    let objects = match models.is_empty() || !traces.is_empty() {
        true => Objects::gather(&traces, &[], Detail::CallsOnly, &options.cargo, &options.tests)?,
        false => Objects::default(),
    };
    for (name, histories) in &objects.histories {
        chains.types.entry(name.clone()).or_default().add(&Chain::of(histories));
    }
    for name in &options.types {
        let known: Vec<&str> = chains.types.keys().map(String::as_str).collect();
        ensure!(known.contains(&&**name), "no object of type `{name}` was traced; there are: {}", known.join(", "));
    }
    options.store.iter().try_for_each(|path| chains.save(path))?;

    let wanted = chains.types.iter().filter(|(name, chain)| {
        if options.types.is_empty() { chain.has_order() } else { options.types.contains(name) }
    });
    let found: Vec<Protocol> = wanted
        .map(|(name, chain)| {
            Protocol::new(name, chain, factors, objects.histories.get(name).map_or(&[], Vec::as_slice))
        })
        .collect();
    let text = match format {
        Format::Dot => protocols::dot(&found),
        Format::Mermaid => protocols::mermaid(&found),
        _ => protocols::text(&found, options.all),
    };
    publish(&Report { protocols: Some(found), ..Report::new() }, format, || text)?;
    Ok(Status::Done)
}
