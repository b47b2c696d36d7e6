//! What a run wanted of the world outside it.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What the sandbox kept a run from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// To change this file, or to add something to this folder.
    File(PathBuf),
    /// To reach this address or socket file.
    Server(String),
    /// To use sockets at all, where its own cannot be told from others.
    Sockets,
    /// To signal or steer a process that it did not start.
    Process,
    /// A system call that changes the whole machine, or whose arguments cannot be read.
    SystemCall,
    /// The sandbox could not see what.
    Unseen,
}

/// Why the values of a run may be secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Secret {
    /// It read this variable of the user's.
    Variable(String),
    /// It can list the variables.
    AllVariables,
    /// It read this file, which git does not track.
    File(PathBuf),
    /// It started this program, whose reads of variables are not seen.
    Program(PathBuf),
    /// It heard from a server that it did not start.
    Server,
    /// What it read is not known.
    Unseen,
}

/// A number from here on could be a PIN or a key.
pub const LEAST_SECRET_NUMBER: u16 = 1000;
