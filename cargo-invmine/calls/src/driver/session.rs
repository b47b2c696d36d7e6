//! Has a driver run sequences, and replaces it when a sequence brings it down.

use super::{command_line::run_program, starter::Starter};
use crate::model::{Api, Argument, Borrows, Hole, Sequence, text_of};
use anyhow::{Result, bail};
use invmine_compile::Launch;
use invmine_model::{BlockId, Origin, SiteId, Switch};
use invmine_run::Launcher;
use invmine_runtime::driver::wire::{self, Answer, Ending, Manner, Writer};
use invmine_runtime::driver::{Heap, STALLED};
use invmine_system::Conversation;
use std::collections::BTreeSet;
use std::io::{BufRead, Read, Write};

/// A driver never frees a request, and calls may leak. Past this it is replaced.
const HELD_BYTES: u64 = 48 << 20;
/// How long an async sequence may wait for one thing, in milliseconds. One with a budget of so many steps is being
/// confirmed, and a busy machine must not make it seem to hang.
const PATIENCE: u64 = 40;
const LONG_PATIENCE: u64 = 1_000;
const LONG_BUDGET: u64 = 10_000_000;
/// Starting a runtime takes about as long as so many allocations. A test's set-up may start a server too.
const RUNTIME_COST: u64 = 1_000;
const SERVER_COST: u64 = 15_000;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub sequence: &'a Sequence,
    pub switch: Option<Switch>,
    /// In steps.
    pub budget: u64,
}

/// One driver process at a time. It starts when it is first needed.
pub struct Session<'a> {
    launcher: &'a dyn Launcher,
    launch: &'a Launch,
    api: &'a Api,
    /// The blocks that a watched answer tells of, in order.
    marked: Vec<BlockId>,
    conversation: Option<Conversation>,
    sent_bytes: u64,
    /// In its place, for a program.
    starter: Starter<'a>,
}

#[derive(Debug, thiserror::Error)]
#[error("the generated program does not start in the sandbox")]
pub struct DoesNotStart(pub String);

impl<'a> Session<'a> {
    pub fn new(launcher: &'a dyn Launcher, launch: &'a Launch, api: &'a Api, marked: BTreeSet<BlockId>) -> Self {
        let starter = Starter::new(launcher, launch);
        Self { launcher, launch, api, marked: marked.into_iter().collect(), conversation: None, sent_bytes: 0, starter }
    }

    /// The next sequence gets a new process.
    pub fn restart(&mut self) {
        (self.conversation, self.sent_bytes) = (None, 0);
        self.starter.restart();
    }

    pub fn run_one(&mut self, job: Job, manner: Manner) -> Result<Answer> {
        Ok(self.run(&[job], manner, &[])?.pop().unwrap_or_default())
    }

    /// With a new process for each, since a mutant may corrupt memory and leave no sign of it.
    pub fn run_apart(&mut self, jobs: &[Job], manner: Manner) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        for &job in jobs {
            self.restart();
            answers.push(self.run_one(job, manner)?);
        }
        self.restart();
        Ok(answers)
    }

    /// Gives one answer for each job. A watched answer tells of the `wanted` sites.
    pub fn run(&mut self, jobs: &[Job], manner: Manner, wanted: &[SiteId]) -> Result<Vec<Answer>> {
        if let Origin::Program { fixtures, .. } = &self.api.origin {
            return jobs.iter().map(|job| run_program(&mut self.starter, (self.api, fixtures), job, manner)).collect();
        }
        let mut answers = self.ask(jobs, manner, wanted, true)?;
        for (job, answer) in
            jobs.iter().zip(&mut answers).filter(|(job, it)| job.switch.is_some() && it.ending == Ending::Crashed)
        {
            // A test fails at a wrong value before it gets to crash in a destructor.
            let Answer { seen, texts, .. } = self.ask(&[*job], manner, wanted, false)?.remove(0);
            (answer.seen, answer.texts) = (seen, texts);
            self.restart();
        }
        for (job, answer) in jobs.iter().zip(&mut answers) {
            let waiting = job.sequence.0.iter().map(|step| &self.api.calls[step.call]).filter(|call| call.is_async);
            answer.allocations +=
                waiting.map(|call| if call.is_excerpt { SERVER_COST } else { RUNTIME_COST }).sum::<u64>();
        }
        Ok(answers)
    }

    fn ask(&mut self, jobs: &[Job], mut manner: Manner, wanted: &[SiteId], drops: bool) -> Result<Vec<Answer>> {
        let mut answers = Vec::with_capacity(jobs.len());
        while answers.len() < jobs.len() {
            let (rest, mut request) = (&jobs[answers.len()..], Writer::default());
            manner.write(&mut request);
            request.list(wanted, |request, site| request.number(site.raw().into()));
            request.list(&self.marked, |request, block| request.number(block.raw().into()));
            for job in rest {
                request.bytes(&encode(self.api, job, drops));
            }
            let (mut conversation, mut frame) = (self.conversation()?, Vec::new());
            self.sent_bytes += request.0.len() as u64;
            wire::write_frame(&mut frame, &request.0)?;
            if conversation.input.write_all(&frame).is_ok() {
                let frames = rest.iter().map_while(|_| wire::read_frame(&mut conversation.output).ok());
                answers.extend(frames.map(|frame| Answer::from_bytes(&frame)));
            }
            if answers.len() == jobs.len() {
                let held = answers.last().map_or(0, |answer| answer.held_bytes);
                self.conversation = (held.max(self.sent_bytes) < HELD_BYTES).then_some(conversation);
                continue;
            }
            let finished = conversation.end()?;
            let ending = match finished.status.and_then(|status| status.code()) {
                _ if finished.effects.refused.is_some() => Ending::Refused,
                Some(STALLED) => Ending::Stalled,
                Some(Heap::OUT_OF_MEMORY) => Ending::OutOfMemory,
                _ => Ending::Crashed,
            };
            // Until then the answers came together, so any of the sequences may be at fault.
            answers.extend((manner.is_careful || rest.len() == 1).then(|| Answer { ending, ..Answer::default() }));
            manner.is_careful = true;
        }
        Ok(answers)
    }

    fn conversation(&mut self) -> Result<Conversation> {
        if let Some(running) = self.conversation.take() {
            return Ok(running);
        }
        let mut conversation = self.launcher.converse(self.launch.command(&[]))?;
        // It greets with an empty frame, which is four zeros. libtest may have spoken first.
        if conversation.output.skip_until(0).and_then(|_| conversation.output.read_exact(&mut [0; 3])).is_err() {
            conversation.end()?;
            bail!(DoesNotStart(self.api.name.clone()));
        }
        self.sent_bytes = 0;
        Ok(conversation)
    }
}

/// Unless it `drops` them, the variables that live to its end are leaked.
fn encode(api: &Api, Job { sequence, switch, budget }: &Job, drops: bool) -> Vec<u8> {
    let (mut output, mut arguments, mut borrows) =
        (Writer(Vec::with_capacity(256)), Writer::default(), Borrows::default());
    output.number(switch.map_or(u32::MAX, |it| it.site.raw()).into());
    output.number(switch.map_or(0, |it| it.alternative as u64));
    output.number(*budget);
    let patience = if *budget >= LONG_BUDGET { LONG_PATIENCE } else { PATIENCE };
    output.number(if sequence.0.iter().any(|step| api.calls[step.call].is_async) { patience } else { 0 });
    for step in &sequence.0 {
        // The driver trusts the borrows, so it must never get a step that breaks them.
        let Some(dropped) = borrows.step(api, step) else { break };
        arguments.0.clear();
        for (hole, argument) in api.calls[step.call].holes.iter().zip(&step.arguments) {
            match (hole, argument) {
                (_, Argument::Scalar(value)) => arguments.wide(*value),
                (_, Argument::Variable(label)) => arguments.number((*label).into()),
                (Hole::List { item, .. }, Argument::Sequence(items)) => {
                    arguments.list(items, |output, &it| output.wide(item.of_item(it)))
                }
                (Hole::Bytes, Argument::Sequence(bytes)) => {
                    arguments.list(bytes, |output, &it| output.0.push(it as u8))
                }
                (_, Argument::Sequence(symbols)) => arguments.bytes(text_of(symbols).as_bytes()),
            }
        }
        output.bytes(&dropped);
        output.number(step.call.raw().into());
        output.number(step.label.into());
        output.bytes(&arguments.0);
    }
    output.bytes(&if drops { borrows.end() } else { Vec::new() });
    output.0
}
