//! `cargo invmine export`.

use crate::{Format, console::Console, options::ExportOptions};
use anyhow::{Result, bail};
use invmine_engine::learn;
use invmine_model::Status;
use invmine_report::{arff, daikon};
use invmine_run::TestRuns;
use invmine_store::{Inputs, TrainedModel};
use invmine_system::write_output;

pub fn export(ExportOptions { paths, output, traced }: &ExportOptions, console: &Console) -> Result<Status> {
    let for_daikon = |runs: &[TestRuns]| write_output(output.as_deref(), |output| daikon::write_traces(runs, output));
    match (console.format, paths.first()) {
        (Format::Arff, path) => {
            let path = path.cloned().map_or_else(|| traced.cargo.project().map(|it| TrainedModel::path(&it)), Ok)?;
            let model = TrainedModel::load(&path)?;
            write_output(output.as_deref(), |output| arff::write(&model, output))?
        }
        (Format::Texada, _) => {
            let logs = traced.objects(paths, &[], true, console)?.logs(&[]);
            write_output(output.as_deref(), |output| {
                Ok(logs.iter().try_for_each(|(name, log)| log.write(&format!("{name}: "), output))?)
            })?
        }
        (_, None) => traced.with_tests(console, &|_, _, baseline| for_daikon(&baseline.tests.trusted_runs()))?,
        (_, Some(first)) => match Inputs::read(paths)? {
            Inputs::Own(files) => for_daikon(&learn::file_runs(&files))?,
            Inputs::Daikon(_) => {
                bail!("{} is a file of Daikon's already; `export` takes invmine's traces", first.display())
            }
        },
    }
    Ok(Status::Done)
}
