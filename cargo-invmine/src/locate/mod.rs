//! Where the fault may be, when tests fail.
//!
//! `output` reads how tests failed; `observed`, `experiments`, `trained` and `recent` each gather
//! evidence; `ranking` adds it up.

pub mod experiments;
pub mod observed;
pub mod output;
pub mod ranking;
pub mod recent;
pub mod trained;
pub mod training;
