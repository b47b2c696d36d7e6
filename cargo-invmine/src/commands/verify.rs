//! `cargo invmine verify`.

use crate::{Format, console::Console, last_run::LastRun, options::VerifyOptions};
use anyhow::{Context, Result, ensure};
use invmine_engine::verify::try_edit;
use invmine_model::{Event, Events, Outcome, Status, Task};
use invmine_report::mutant::{MutantRecord, find_by_id};
use invmine_report::verification::{self, Checked};
use invmine_report::{document::Report, recall, text::print};

pub fn verify(options: &VerifyOptions, console: &Console) -> Result<Status> {
    let LastRun { project, program, report, ref tests } =
        LastRun::load(options.manifest_path.clone(), &options.sandbox)?;
    let (chosen, mut checked) = (choose(&report, options)?, Vec::new());
    tests.request(&project, console).with_cargo_test(&program, |cargo| {
        console.progress.send(Event::Started(Task::Verifying, chosen.len()));
        for mutant in chosen {
            let cargo_test = try_edit(cargo, &program, &recall::edit(&program, mutant)?)?;
            let agrees = mutant.outcome.is_some_and(|outcome| cargo_test.agrees_with(outcome));
            checked.push(Checked { mutant, cargo_test, agrees });
            console.progress.send(Event::Advanced);
        }
        Ok(())
    })?;
    print(&if console.format == Format::Json { verification::json(&checked) } else { verification::text(&checked) })?;
    Ok(if checked.iter().all(|each| each.agrees) { Status::Done } else { Status::GateFailed })
}

fn choose<'a>(report: &'a Report, options: &VerifyOptions) -> Result<Vec<&'a MutantRecord>> {
    let judged =
        Vec::from_iter(report.mutants().iter().filter(|it| it.outcome.is_some_and(|it| it != Outcome::Skipped)));
    if options.ids.is_empty() {
        let judged = Vec::from_iter(judged.into_iter().filter(|mutant| !mutant.is_earlier));
        ensure!(!judged.is_empty(), "the last run judged no mutant, so there is nothing to verify");
        let size = options.sample.get().min(judged.len());
        return Ok(fastrand::Rng::with_seed(options.seed).choose_multiple(judged, size));
    }
    let find = |id: &String| find_by_id(&judged, id)?.with_context(|| format!("the last run judged no mutant `{id}`"));
    options.ids.iter().map(find).collect()
}
