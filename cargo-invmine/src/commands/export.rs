//! `cargo invmine export`.

use super::objects::{Detail, Objects};
use super::{Status, traced};
use crate::cli::{ExportOptions, Format};
use crate::execute::learn::{self, Runs};
use crate::locate::trained::Model;
use crate::project::Project;
use crate::store::{self, inputs::Inputs};
use anyhow::{Result, bail};
use invmine_analysis::daikon::export::Exporter;
use std::io::{BufWriter, Write};

pub fn export(options: &ExportOptions, format: Format) -> Result<Status> {
    if format == Format::Arff {
        let path = options
            .paths
            .first()
            .cloned()
            .map_or_else(|| Project::open(&options.cargo).map(|it| Model::path(&it, None)), Ok)?;
        let model = Model::load(&path)?;
        return store::write_output(options.output.as_deref(), |output| model.write_arff(output))
            .map(|()| Status::Done);
    }
    if format == Format::Texada {
        let logs = Objects::gather(&options.paths, &[], Detail::Values, &options.cargo, &options.tests)?.logs(&[]);
        let write = |output: &mut dyn Write| {
            Ok(logs.iter().try_for_each(|(name, log)| log.write(&format!("{name}: "), output))?)
        };
        return store::write_output(options.output.as_deref(), write).map(|()| Status::Done);
    }
    let write = |runs: &Runs| store::write_output(options.output.as_deref(), |output| daikon(runs, output));
    if options.paths.is_empty() {
        traced::with_runs(&options.cargo, &options.tests, write)?;
    } else {
        let Inputs::Own(files) = Inputs::read(&options.paths)? else {
            bail!("{} is a file of Daikon's already; `export` takes invmine's traces", options.paths[0].display());
        };
        write(&traced::as_runs(&files))?;
    }
    Ok(Status::Done)
}

/// Writes the first run of each test.
pub fn daikon(runs: &Runs, output: impl Write) -> Result<()> {
    let mut output = BufWriter::new(output);
    let (mut exporter, mut written) = (Exporter::new(&learn::sample(runs)?.sampler, &mut output)?, Ok(()));
    for traces in runs.iter().filter_map(|(_, runs)| runs.first()) {
        traces.read(|call| written = std::mem::replace(&mut written, Ok(())).and_then(|()| exporter.write(&call)))?;
    }
    Ok(written.and_then(|()| output.flush())?)
}
