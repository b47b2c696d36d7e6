//! Keeps the calls of one future apart from those that its thread makes while that waits.

use super::call::{Call, HAS_UNWOUND, TASK};
use std::pin::Pin;
use std::task::{Context, Poll};

/// The outermost `async fn` of a task, which a trace shows as a thread. `None` for one inside another call.
#[derive(Clone, Copy)]
pub struct Task(Option<u32>);

/// While it lives, the thread's calls are the task's.
pub struct Inside(Option<u32>);

pub struct Polled<F>(Task, F);

impl Task {
    pub fn of(call: &mut Call) -> Self {
        Self(call.start_task())
    }

    pub fn enter(self) -> Inside {
        Inside(self.0.map(|number| TASK.replace(number)))
    }

    pub fn run<F: Future>(self, body: F) -> Polled<F> {
        Polled(self, body)
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        if let Some(outer) = self.0 {
            TASK.set(outer);
            HAS_UNWOUND.set(std::thread::panicking());
        }
    }
}

impl<F: Future> Future for Polled<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        let _inside = self.0.enter();
        // SAFETY: the body is pinned with the whole, which has no `Drop` and never moves it out.
        unsafe { self.map_unchecked_mut(|this| &mut this.1) }.poll(context)
    }
}
