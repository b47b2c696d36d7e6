//! What the constants run. The compiler takes their values from const copies, which hold no switch, so each test binary can
//! compute them once more with the switches on.

use super::survey::Survey;
use anyhow::Result;
use invmine_compile::{Build, Test};
use invmine_model::{Case, End, InitialiserId, Program, Reach, Switch, TestName, Unit, was_read};
use invmine_run::{Io, Orders, Patience, Profile, Runner};
use invmine_runtime::switch::slot::Progress;

/// For each test binary, a run of no test that computes its constants.
pub struct Constants(Vec<Profile>);

/// What a mutant does to the constants.
pub enum Evaluation {
    Ends,
    /// In one that the compiler always evaluates.
    Panics,
    Unknown,
}

fn got(reach: &Reach, progress: Progress, id: InitialiserId) -> bool {
    was_read(&reach.variables, &progress.of(id.raw()))
}

impl Constants {
    /// `None` if some constant was not seen to be computed.
    pub fn measure(program: &Program, build: &Build, survey: &Survey, runner: &Runner) -> Result<Option<Self>> {
        let (plan, compiled) = (&build.instrumentation.plan, &build.instrumentation.compiled);
        let is_built = |id: &InitialiserId| {
            plan.is_on(program, Unit::Initialiser(*id)) && compiled.contains(&program.initialisers[*id].condition)
        };
        let built = Vec::from_iter(program.initialisers.indices().filter(is_built));
        let binaries = build.tests.iter().filter(|it| it.name.case == Case::AllFunctions && !built.is_empty());
        let runs = runner.launcher.map(binaries, |binary| {
            let name = TestName { case: Case::none(), ..binary.name.clone() };
            let mut profile = Profile::new(Test { name, arguments: Vec::new(), ..binary.clone() });
            let ran = runner.run(&profile, &Orders { evaluates: true, trace: false, ..survey.orders(&profile) })?;
            profile.absorb(&ran);
            profile.io = Io::None;
            Ok((ran.end == End::Passed).then_some(profile))
        })?;
        let is_whole =
            |all: &Vec<Profile>| built.iter().all(|&id| all.iter().any(|it| got(&it.reach, Progress::Done, id)));
        Ok(runs.into_iter().collect::<Option<_>>().filter(is_whole).map(Self))
    }

    fn running(&self, switch: Switch) -> impl Iterator<Item = &Profile> {
        self.0.iter().filter(move |it| it.reach.sites.contains_key(&switch.site))
    }

    pub fn run(&self, switch: Switch) -> bool {
        self.running(switch).next().is_some()
    }

    pub fn evaluate(&self, program: &Program, runner: &Runner, switch: Switch) -> Result<Evaluation> {
        for binary in self.running(switch) {
            let ran = runner
                .run(binary, &Orders { evaluates: true, ..runner.orders(binary, Some(switch), Patience::Short) })?;
            let is_unfinished =
                |id: &InitialiserId| got(&ran.reach, Progress::Begun, *id) && !got(&ran.reach, Progress::Done, *id);
            match (ran.end, &Vec::from_iter(program.initialisers.indices().filter(is_unfinished))[..]) {
                (End::Passed, _) => {}
                (End::Failed, &[id]) if program.initialisers[id].is_item => return Ok(Evaluation::Panics),
                _ => return Ok(Evaluation::Unknown),
            }
        }
        Ok(Evaluation::Ends)
    }
}
