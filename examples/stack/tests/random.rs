//! Randomised tests with the gaps that real ones have. Run `cargo invmine` to see them.

use stack::{Overflow, Stack};
use std::hash::{BuildHasher, RandomState};

/// A number below `limit`, different on every run.
fn random(limit: usize) -> usize {
    RandomState::new().hash_one(0) as usize % limit
}

/// Works a stack and a `Vec` alike. `pushes` is the percentage of steps that push.
fn compare_with_a_model(pushes: usize) {
    for _ in 0..15 {
        let capacity = 1 + random(10);
        let (mut stack, mut model) = (Stack::new(capacity), Vec::new());
        for _ in 0..20 {
            let item = random(2000) as i32 - 1000;
            if random(100) >= pushes {
                assert_eq!(stack.pop(), model.pop());
            } else if model.len() < capacity {
                assert_eq!(stack.push(item), Ok(()));
                model.push(item);
            } else {
                assert_eq!(stack.push(item), Err(Overflow));
            }
            assert_eq!(stack.top(), model.last().copied());
        }
        stack.clear();
        assert!(stack.is_empty());
    }
}

#[test]
fn mostly_full() {
    compare_with_a_model(80);
}

#[test]
fn balanced() {
    compare_with_a_model(55);
}

#[test]
fn mostly_empty() {
    compare_with_a_model(30);
}
