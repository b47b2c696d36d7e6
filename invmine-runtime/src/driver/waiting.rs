//! Gives up on an async sequence that waits for what never comes. It needs no timer, and so suits any runtime.

use std::pin::Pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

/// The sequence that waits, and when to give up on it.
static WAITING: Mutex<Option<(Waker, Instant)>> = Mutex::new(None);
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

/// Tells whether the future came to its end, with no wait longer than `patience`.
pub async fn within(patience: Duration, mut future: Pin<&mut dyn Future<Output = ()>>) -> bool {
    let wait = |waiting| {
        if let Ok(mut slot) = WAITING.lock() {
            *slot = waiting;
            IS_OVERDUE.store(false, SeqCst);
        }
    };
    wait(None);
    let ended = std::future::poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Ready(()) => Poll::Ready(true),
        Poll::Pending if IS_OVERDUE.load(SeqCst) => Poll::Ready(false),
        Poll::Pending => {
            wait(Some((context.waker().clone(), Instant::now() + patience)));
            Poll::Pending
        }
    });
    let has_ended = ended.await;
    wait(None);
    has_ended
}

/// Another thread calls this again and again.
pub fn wake_if_overdue() {
    let Ok(mut waiting) = WAITING.lock() else { return };
    if let Some((waker, _)) = waiting.take_if(|(_, deadline)| Instant::now() > *deadline) {
        IS_OVERDUE.store(true, SeqCst);
        waker.wake();
    }
}
