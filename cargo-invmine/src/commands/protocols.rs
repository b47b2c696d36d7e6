//! `cargo invmine protocols`.

use crate::{Format, console::Console, options::ProtocolsOptions, traces::keep_types};
use anyhow::{Context, Result};
use invmine_analysis::protocol::{Chain, Factors};
use invmine_engine::objects::Objects;
use invmine_model::Status;
use invmine_report::document::Report;
use invmine_report::protocols::{self, Protocol};
use invmine_store::Chains;
use std::path::PathBuf;

pub fn protocols(options: &ProtocolsOptions, console: &Console) -> Result<Status> {
    let factors =
        <[f64; 3]>::try_from(&options.factors[..]).ok().filter(|all| all.iter().all(|it| (0.0..=1.0).contains(it)));
    let factors = Factors(factors.context("`--factors` takes three numbers from 0 to 1, such as 0.2,0.9,0.5")?);
    let is_model = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "json");
    let (models, traces): (Vec<PathBuf>, Vec<PathBuf>) = options.paths.iter().cloned().partition(is_model);
    let (mut chains, mut objects) = (Chains::default(), Objects::default());
    for path in models.iter().chain(options.store.iter().filter(|path| path.exists())) {
        chains.add(&Chains::load(path)?);
    }
    if models.is_empty() || !traces.is_empty() {
        objects = options.traced.objects(&traces, &[], false, console)?;
    }
    for (name, histories) in &objects.histories {
        chains.types.entry(name.clone()).or_default().add(&Chain::of(histories));
    }
    let mut wanted = chains.types.clone();
    keep_types(&mut wanted, &options.types)?;
    options.store.iter().try_for_each(|path| chains.save(path))?;

    let mut found = Vec::new();
    for (name, chain) in wanted.iter().filter(|(_, chain)| chain.has_order() || !options.types.is_empty()) {
        found.push(Protocol::new(name, chain, factors, objects.histories.get(name).map_or(&[], Vec::as_slice)));
    }
    let text = match console.format {
        Format::Dot => protocols::dot(&found),
        Format::Mermaid => protocols::mermaid(&found),
        _ => protocols::text(&found, options.all),
    };
    console.publish(&Report { protocols: Some(found), ..Report::new() }, || text)
}
