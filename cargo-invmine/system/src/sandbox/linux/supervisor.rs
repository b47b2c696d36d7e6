//! Answers each attempt of one run, and notes what it did.

use super::super::{Access, Effects, Outside, Runs, Sandbox};
use super::caller::{Address, Attempt, Caller};
use super::calls::Change;
use super::files::Files;
use super::processes::Processes;
use super::sockets::Sockets;
use super::{network, reads};
use crate::process::Flags;
use invmine_model::{Refusal, Secret};
use rustix::io::Errno;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Why a call is not let through.
pub enum Objection {
    /// It would fail so with no sandbox too.
    Fails(Errno),
    /// It reaches outside.
    Outside(Refusal),
    /// Likewise, and not even a run with no mutant may.
    Forbidden(Refusal),
    /// It gives a file outside a second name.
    Unlinkable,
    /// It writes to the copy while others run. It is to be run again alone.
    NotAlone,
}

pub type Ruling = Result<(), Objection>;

pub struct Supervisor<'a> {
    sandbox: &'a Sandbox,
    access: &'a Access<'a>,
    flags: Arc<Flags>,
    effects: Effects,
    files: Files<'a>,
    sockets: Sockets,
    processes: Processes,
    has_started: bool,
    /// Whether an open run has changed a file that was there before it.
    has_changed_files: bool,
}

impl<'a> Supervisor<'a> {
    pub fn new(sandbox: &'a Sandbox, access: &'a Access<'a>, flags: Arc<Flags>) -> Self {
        flags.is_enclosed.store(access.outside.allowed_writes().is_some(), SeqCst);
        Self {
            sandbox,
            access,
            flags,
            effects: Effects::default(),
            files: Files::new(sandbox, access),
            sockets: Sockets::default(),
            processes: Processes::default(),
            has_started: false,
            has_changed_files: false,
        }
    }

    pub fn answer(&mut self, caller: &Caller, attempt: Attempt) -> Result<(), Errno> {
        let is_open = self.access.outside.allowed_writes().is_none();
        let ruling = match self.access.runs {
            Runs::GeneratedCalls => self.rule_on_generated(caller, attempt),
            Runs::Test | Runs::Cargo => self.rule(caller, attempt),
        };
        match ruling {
            Ok(()) => Ok(()),
            Err(Objection::Fails(_)) if is_open => Ok(()),
            Err(Objection::Fails(error)) => Err(error),
            Err(Objection::Outside(refusal)) if is_open => {
                self.has_changed_files |= matches!(refusal, Refusal::File(_));
                if matches!(refusal, Refusal::Server(_)) {
                    self.note(Secret::Server);
                }
                self.effects.refused.get_or_insert(refusal);
                Ok(())
            }
            Err(Objection::Outside(refusal) | Objection::Forbidden(refusal)) => {
                let error = if refusal == Refusal::Process { Errno::PERM } else { Errno::ACCESS };
                self.effects.refused.get_or_insert(refusal);
                if self.access.ends_at_refusal {
                    self.abandon();
                }
                Err(error)
            }
            Err(Objection::Unlinkable) => Err(Errno::XDEV),
            Err(Objection::NotAlone) => {
                self.abandon();
                Err(Errno::ACCESS)
            }
        }
    }

    fn rule(&mut self, caller: &Caller, attempt: Attempt) -> Ruling {
        match attempt {
            Attempt::Read(path) => self.read(&path),
            Attempt::Execute(path) => self.execute(&path),
            Attempt::Change(change, path) => return self.files.change(caller, change, &path, &mut self.effects),
            Attempt::Move { from, to } => return self.files.rename(caller, &from, &to, &mut self.effects),
            Attempt::Link { from, to } => return self.files.link(caller, &from, &to, &mut self.effects),
            Attempt::Meet => self.effects.meets_others = true,
            Attempt::Listen(descriptor) => self.sockets.adopt(caller, descriptor),
            Attempt::Reach(descriptor, address) => return self.reach(caller, descriptor, &address),
            Attempt::LimitTime => self.flags.is_enclosed.store(false, SeqCst),
            Attempt::Signal(target) => return self.processes.signal(target),
            // The system gives each run a port of its own for port 0.
            Attempt::Bind(address) if address.port() == 0 => {}
            Attempt::Bind(_) => {
                self.effects.binds_port = true;
                self.effects.meets_others |= !network::is_isolated(caller);
            }
            Attempt::Probe | Attempt::MakeSocket => {}
            Attempt::SetGroup { process, group } => return self.processes.set_group(process, group),
            Attempt::System => {
                self.note(Secret::Unseen);
                return Err(Objection::Outside(Refusal::SystemCall));
            }
        }
        Ok(())
    }

    fn reach(&mut self, caller: &Caller, descriptor: i32, address: &Address) -> Ruling {
        let ruling = self.sockets.reach(caller, descriptor, address, &self.files);
        let is_private = |host| network::is_isolated(caller) || self.sockets.is_own(caller, descriptor, host);
        self.effects.meets_others =
            self.effects.meets_others || !matches!(address, Address::Internet(host) if is_private(*host));
        let is_let_out = self.sandbox.allows_network && matches!(ruling, Err(Objection::Outside(_)));
        if is_let_out {
            self.note(Secret::Server);
        }
        if is_let_out || address.is_name_service() {
            self.flags.is_enclosed.store(false, SeqCst);
        }
        if self.sandbox.allows_network { Ok(()) } else { ruling }
    }

    /// A test that is written from a call will run with no sandbox, so even an attempt that fails here rules the call out.
    fn rule_on_generated(&mut self, caller: &Caller, attempt: Attempt) -> Ruling {
        let is_harmless = match &attempt {
            Attempt::Read(path) => reads::secret_in(path, self.sandbox, &self.files).is_none(),
            Attempt::Execute(_) => !std::mem::replace(&mut self.has_started, true),
            Attempt::SetGroup { process, group } => {
                !self.has_started && self.processes.set_group(*process, *group).is_ok()
            }
            Attempt::Change(change, path) => self.files.is_temporary(*change, path),
            Attempt::Move { from, to } => {
                self.files.is_temporary(Change::Remove, from) && self.files.is_temporary(Change::Replace, to)
            }
            Attempt::Meet | Attempt::MakeSocket | Attempt::LimitTime => true,
            // Another program may have any one port, when the test runs.
            Attempt::Bind(address) => address.ip().is_loopback() && address.port() == 0,
            Attempt::Listen(descriptor) => {
                self.sockets.adopt(caller, *descriptor);
                true
            }
            Attempt::Reach(descriptor, Address::Internet(address)) => {
                self.sockets.is_own(caller, *descriptor, *address)
            }
            Attempt::Signal(target) => caller.entry(&format!("task/{target}")).exists(),
            _ => false,
        };
        if is_harmless { Ok(()) } else { Err(Objection::Outside(Refusal::Unseen)) }
    }

    fn read(&mut self, path: &Path) {
        if !self.access.watches_reads || self.effects.secret.is_some() {
            return;
        }
        self.effects.secret = match self.access.runs {
            Runs::Cargo => reads::ignored_file(path, self.sandbox),
            Runs::Test | Runs::GeneratedCalls => reads::secret_in(path, self.sandbox, &self.files),
        };
    }

    fn execute(&mut self, path: &Path) {
        let Some(program) = super::paths::real_path(path) else { return };
        if super::super::is_in(&program, &self.sandbox.build) {
            self.effects.programs.insert(program);
        } else {
            self.note(Secret::Program(path.into()));
        }
    }

    /// Of a build, only the ignored files that it reads count.
    fn note(&mut self, secret: Secret) {
        if self.access.runs != Runs::Cargo && self.effects.secret.is_none() {
            self.effects.secret = Some(secret);
        }
    }

    fn abandon(&mut self) {
        self.flags.abandoned.store(true, SeqCst);
        self.processes.end_all();
    }

    pub fn finish(self) -> Effects {
        self.processes.end_all();
        // What it added may have taken the place of a file of the user's.
        if self.has_changed_files || matches!(self.access.outside, Outside::OpenToBuild) {
            self.access.added.keep();
        }
        self.effects
    }
}
