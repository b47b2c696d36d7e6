//! Groups a function's calls by how alike their values are.

mod medoids;

pub use medoids::k_medoids;

/// Pol's naive distance (figure 9): how many values differ. One that only one side has differs.
pub fn naive_distance<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    (a.iter().zip(b).filter(|(a, b)| a != b).count() + a.len().abs_diff(b.len())) as f64
}

#[test]
fn the_naive_distance_counts_differences_and_missing_values() {
    assert_eq!(naive_distance(&[1, 2, 3], &[1, 9, 3, 4, 5]), 3.0);
    assert_eq!(naive_distance::<u8>(&[], &[]), 0.0);
}
