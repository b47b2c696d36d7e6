//! What it took several builds to find out, so that the next run needs only one.

use super::outline::Outline;
use crate::build::Builder;
use crate::build::plan::{Rejection, Unit};
use crate::mutate::{FunctionId, Program};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Lessons {
    is_optimised: bool,
    /// One context has one list of functions.
    functions: Vec<Lesson>,
}

/// What did not compile in one function.
#[derive(Default, Serialize, Deserialize)]
struct Lesson {
    code: String,
    /// The steps down of its probe, its markers and its `const`.
    steps: [usize; 3],
    reason: Option<String>,
    /// By the id of the site's first mutant.
    sites: HashMap<String, usize>,
    rejected: HashMap<String, Rejection>,
}

fn units(function: FunctionId) -> [Unit; 3] {
    [Unit::Probe(function), Unit::Blocks(function), Unit::Const(function)]
}

impl Lessons {
    pub fn of(builder: &Builder, program: &Program, outline: &Outline) -> Self {
        let plan = builder.compiling_plan.as_ref().unwrap_or(&builder.plan);
        let lesson = |(id, code): (FunctionId, &String)| Lesson {
            code: code.clone(),
            steps: units(id).map(|unit| plan.steps(unit)),
            reason: plan.reasons.get(&id).cloned(),
            ..Lesson::default()
        };
        let mut functions: Vec<Lesson> = outline.functions.iter().enumerate().map(lesson).collect();
        for (id, site) in program.sites.iter().enumerate() {
            let Some(lesson) = site.function.map(|function| &mut functions[function]) else { continue };
            let (name, steps) = (|mutant: usize| program.mutants[mutant].id.clone(), plan.steps(Unit::Site(id)));
            lesson.sites.extend((steps > 0).then(|| (name(site.mutants[0]), steps)));
            lesson.rejected.extend(site.mutants.iter().filter_map(|&it| Some((name(it), *plan.rejected.get(&it)?))));
        }
        Self { is_optimised: builder.is_optimised(), functions }
    }

    /// Only what is known of the functions that have not changed.
    pub fn teach(&self, builder: &mut Builder, program: &Program, outline: &Outline) {
        if self.is_optimised {
            builder.optimise();
        }
        let lesson = |id: FunctionId| self.functions.get(id).filter(|lesson| lesson.code == outline.functions[id]);
        let plan = &mut builder.plan;
        for (id, lesson) in (0..program.functions.len()).filter_map(|id| Some((id, lesson(id)?))) {
            let steps = units(id).into_iter().zip(lesson.steps).flat_map(|(unit, steps)| vec![unit; steps]);
            steps.for_each(|unit| plan.step_down(unit, lesson.reason.as_deref().unwrap_or_default()));
        }
        for (id, site) in program.sites.iter().enumerate() {
            let Some(lesson) = site.function.and_then(lesson) else { continue };
            let name = |mutant: usize| &program.mutants[mutant].id;
            let steps = lesson.sites.get(name(site.mutants[0])).copied().unwrap_or(0);
            (0..steps).for_each(|_| plan.step_down(Unit::Site(id), ""));
            plan.rejected.extend(site.mutants.iter().filter_map(|&it| Some((it, *lesson.rejected.get(name(it))?))));
        }
    }
}
