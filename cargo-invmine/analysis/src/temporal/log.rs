//! Traces of events, and Texada's text for them.

use std::collections::{BTreeMap, HashMap};
use std::io::{Result, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Call,
    /// A predicate on the object's fields.
    State,
    /// What a method gives.
    Result,
    /// A line of a log, which could be any of those.
    Unknown,
}

/// Something that is true or false at each event.
#[derive(Clone, Debug)]
pub struct Proposition {
    /// As a rule shows it.
    pub name: String,
    /// What it speaks of.
    pub sort: Sort,
}

#[derive(Default)]
pub struct Trace {
    pub events: usize,
    /// For each proposition: the events at which it holds, and those at which that is not known.
    pub marks: BTreeMap<usize, [Vec<u32>; 2]>,
}

/// Traces of events, each of which holds several propositions.
#[derive(Default)]
pub struct Log {
    /// A proposition's id is its position here.
    pub propositions: Vec<Proposition>,
    /// One for each object, or for each part of a log file.
    pub traces: Vec<Trace>,
}

impl Trace {
    /// Records a proposition's value at the event that is being added.
    pub fn mark(&mut self, proposition: usize, value: Option<bool>) {
        if value != Some(false) {
            self.marks.entry(proposition).or_default()[usize::from(value.is_none())].push(self.events as u32);
        }
    }

    /// A proposition's value at each event.
    pub fn column(&self, proposition: usize) -> Vec<Option<bool>> {
        let mut column = vec![Some(false); self.events];
        for (events, value) in self.marks.get(&proposition).into_iter().flatten().zip([Some(true), None]) {
            for &event in events.iter() {
                column[event as usize] = value;
            }
        }
        column
    }
}

impl Log {
    /// Each line is a proposition, and `--` ends a trace. A line is also an event, unless
    /// `is_multiple`: then `..` ends an event.
    pub fn parse(text: &str, is_multiple: bool) -> Self {
        let (mut log, mut trace, mut ids, mut is_open) = (Self::default(), Trace::default(), HashMap::new(), false);
        for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()).chain(["--"]) {
            if line == "--" {
                trace.events += usize::from(is_open);
                log.traces.extend(Some(std::mem::take(&mut trace)).filter(|trace| trace.events > 0));
            } else if line == ".." && is_multiple {
                trace.events += 1;
            } else {
                trace.mark(*ids.entry(line).or_insert_with(|| log.add(line.into(), Sort::Unknown)), Some(true));
                trace.events += usize::from(!is_multiple);
            }
            is_open = is_multiple && line != "--" && line != "..";
        }
        log
    }

    /// Gives the proposition's id.
    pub fn add(&mut self, name: String, sort: Sort) -> usize {
        self.propositions.push(Proposition { name, sort });
        self.propositions.len() - 1
    }

    /// The id of a proposition.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.propositions.iter().position(|proposition| proposition.name == name)
    }

    /// With several propositions to an event. What is not known is left out, and so reads as false.
    pub fn write(&self, prefix: &str, output: &mut dyn Write) -> Result<()> {
        for trace in &self.traces {
            let mut events = vec![String::new(); trace.events];
            for (&proposition, [holding, _]) in &trace.marks {
                let line = format!("{prefix}{}\n", self.propositions[proposition].name.replace(char::is_control, " "));
                for &event in holding.iter() {
                    events[event as usize] += &line;
                }
            }
            writeln!(output, "{}..\n--", events.join("..\n"))?;
        }
        Ok(())
    }
}
