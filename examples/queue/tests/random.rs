//! Randomised tests with the gaps that real ones have. Run `cargo invmine` to see them.

use queue::Queue;
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

/// A number below `limit`, different on every run.
fn random(limit: usize) -> usize {
    RandomState::new().hash_one(0) as usize % limit
}

/// Works a queue and a `VecDeque` alike. `pushes` is the percentage of steps that push.
fn compare_with_a_model(pushes: usize) {
    for _ in 0..12 {
        let capacity = 2 + random(12);
        let (mut queue, mut model) = (Queue::new(capacity), VecDeque::new());
        for _ in 0..25 {
            if random(100) < pushes {
                let item = random(1000) as i32;
                let accepted = queue.push(item).is_ok();
                assert_eq!(accepted, model.len() < capacity);
                model.extend(accepted.then_some(item));
            } else {
                assert_eq!(queue.pop(), model.pop_front());
            }
            assert_eq!((queue.len(), queue.peek()), (model.len(), model.front()));
        }
    }
}

#[test]
fn mostly_full() {
    compare_with_a_model(80);
}

#[test]
fn wraps_around() {
    compare_with_a_model(55);
}

#[test]
fn mostly_empty() {
    compare_with_a_model(30);
}

#[test]
fn trimming_keeps_the_newest() {
    let mut queue = Queue::new(8);
    (1..=5).for_each(|item| queue.push(item).unwrap());
    queue.trim(2);
    assert_eq!((queue.len(), queue.pop()), (2, Some(4)));
}

#[test]
fn congestion() {
    let mut queue = Queue::new(5);
    queue.push(0).unwrap();
    assert!(!queue.is_congested());
    (1..5).for_each(|item| queue.push(item).unwrap());
    assert!(queue.is_congested());
}
