//! Brings the proposed calls into line with what the compiler made of them.

use super::{Driver, Job, Session};
use crate::model::{Api, Call, Code, Hole, Made, ObjectId, Obstacle, Sequence, Template};
use anyhow::Result;
use invmine_run::Launcher;
use invmine_runtime::driver::show;
use invmine_runtime::driver::wire::{Ending, Manner};
use std::collections::BTreeSet;

/// Enough for any set-up that is worth repeating.
const STEPS: u64 = 300_000;

/// Where there are two drivers, only what they do alike is kept.
pub fn adapted(mut api: Api, drivers: &[&Driver], launcher: &dyn Launcher) -> Result<Api> {
    for driver in drivers {
        api.barred.extend(driver.rejected.iter().map(|(&id, error)| (id, Obstacle::DoesNotCompile(error.clone()))));
        for &id in &driver.unseen {
            api.calls[id].view = api.calls[id].view.bare();
            api.calls[id].is_seen = false;
            if !drivers.iter().all(|other| other.unseen.contains(&id)) {
                api.barred.insert(id, Obstacle::DoesNotCompile("its result has another type".into()));
            }
        }
    }
    let is_value = |start: &&Sequence| api.calls[start.0[0].call].code == Code::Binding;
    let values = Vec::from_iter(api.starts.iter().filter(is_value).cloned());
    let jobs = Vec::from_iter(values.iter().map(|sequence| Job { sequence, switch: None, budget: STEPS }));
    let manner = Manner { is_detailed: true, ..Manner::default() };
    let mut session = Session::new(launcher, &drivers[0].launch, &api, BTreeSet::new());
    let answers = session.run(&jobs, manner, &[])?;
    let mut templates = Vec::new();
    for template in &api.templates {
        let shown = session.run_one(Job { sequence: &template.run, switch: None, budget: STEPS }, manner)?.texts.pop();
        let mut expected = String::new();
        show::quoted(&template.output, '"', &mut expected);
        let output = shown.filter(|shown| shown.get(1..) == Some(&expected));
        templates.extend(output.map(|output| Template { output, ..template.clone() }));
    }
    drop(session);
    api.templates = templates;
    for (value, answer) in values.iter().zip(answers) {
        let id = value.0[0].call;
        let is_sound = answer.ending == Ending::Finished && answer.looked_outside.is_none();
        let object = answer.texts.first().filter(|_| is_sound).and_then(|text| text.parse().ok()).map(ObjectId::new);
        match object.filter(|&object| api.calls[id].is_async || !is_easily_made(&api, object)) {
            Some(object) => {
                api.calls[id].makes =
                    Some(Made { object, variant: None, lent: None, borrows: false, is_successor: false })
            }
            None => _ = api.barred.insert(id, Obstacle::Needs(String::new())),
        }
    }
    api.starts.retain(|start| start.0.iter().all(|step| !api.barred.contains_key(&step.call)));
    Ok(api)
}

/// Whether one of the project's own calls makes it from literals, which reads better than a test's set-up.
fn is_easily_made(api: &Api, object: ObjectId) -> bool {
    let makes_it =
        |call: &Call| call.makes.is_some_and(|made| made.object == object) && !call.is_excerpt && !call.is_async;
    let takes_literals = |call: &Call| call.holes.iter().all(|hole| !matches!(hole, Hole::Object(_)));
    api.objects[object].is_own && api.calls.iter().any(|call| makes_it(call) && takes_literals(call))
}
