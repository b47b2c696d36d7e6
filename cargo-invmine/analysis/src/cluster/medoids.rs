//! k-medoids with restarts (Pol, algorithm 3).

use super::{Distance, Point};
use fastrand::Rng;

/// Medoids are sought among this many points, so the cost is linear in the rest.
const SAMPLE: usize = 64;
const RESTARTS: usize = 3;

/// A sample of points and the distances within it, which every `k` shares.
pub struct Search<'a, 'b> {
    sample: Vec<&'b Point<'a>>,
    distances: Vec<Vec<f64>>,
    seed: u64,
}

impl<'a, 'b> Search<'a, 'b> {
    /// Prepares to look for medoids among a sample of the points.
    pub fn new(points: &'b [Point<'a>], distance: Distance, seed: u64) -> Self {
        let sample = Rng::with_seed(seed).choose_multiple(points, SAMPLE);
        let distances = sample.iter().map(|a| sample.iter().map(|b| distance.between(a, b)).collect()).collect();
        Self { sample, distances, seed }
    }

    /// Up to `k` of the points.
    pub fn medoids(&self, k: usize) -> Vec<&'b Point<'a>> {
        search(&self.distances, k, &mut Rng::with_seed(self.seed)).into_iter().map(|index| self.sample[index]).collect()
    }
}

fn cost(distances: &[Vec<f64>], medoids: &[usize]) -> f64 {
    distances.iter().map(|row| medoids.iter().map(|&medoid| row[medoid]).fold(f64::INFINITY, f64::min)).sum()
}

fn search(distances: &[Vec<f64>], k: usize, rng: &mut Rng) -> Vec<usize> {
    let restarts = (0..RESTARTS).map(|_| descend(distances, rng.choose_multiple(0..distances.len(), k), rng));
    restarts.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(Vec::new, |(_, medoids)| medoids)
}

/// Makes the best of some random swaps, until none helps.
fn descend(distances: &[Vec<f64>], medoids: Vec<usize>, rng: &mut Rng) -> (f64, Vec<usize>) {
    let tries = distances.len().isqrt() + 1;
    let mut best = (cost(distances, &medoids), medoids);
    for _ in 0..tries {
        let start = best.clone();
        for position in 0..start.1.len() {
            for replacement in rng.choose_multiple(0..distances.len(), tries) {
                let mut swapped = start.1.clone();
                swapped[position] = replacement;
                let cost = cost(distances, &swapped);
                if cost < best.0 {
                    best = (cost, swapped);
                }
            }
        }
        if best.0 == start.0 {
            break;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invariant::Scalar;

    fn points<const N: usize>(values: &[[Scalar; N]]) -> Vec<Point<'_>> {
        values.iter().map(|point| point.iter().map(Some).collect()).collect()
    }

    #[test]
    fn comes_close_to_the_best_pair_of_medoids() {
        let (mut found, mut optimal) = (0.0, 0.0);
        for seed in 0..200 {
            let mut rng = Rng::with_seed(seed);
            let values: Vec<_> = (0..16).map(|_| [(); 5].map(|()| Scalar::Int(rng.i128(0..3)))).collect();
            let distances = Search::new(&points(&values), Distance::Naive, seed).distances;
            let pairs = (0..16).flat_map(|a| (0..a).map(move |b| [a, b]));
            optimal += pairs.map(|pair| cost(&distances, &pair)).fold(f64::INFINITY, f64::min);
            found += cost(&distances, &search(&distances, 2, &mut rng));
        }
        assert!(optimal <= found && found <= optimal * 1.02, "{found} against {optimal}");
    }

    #[test]
    fn separates_distinct_groups_among_more_points_than_it_samples() {
        let values: Vec<_> = (0..1000).map(|n| [n % 2, n % 2, n % 2, n].map(Scalar::Int)).collect();
        let points = points(&values);
        let medoids = Search::new(&points, Distance::Naive, 7).medoids(2);
        let labels: Vec<usize> = points.iter().map(|point| Distance::Naive.nearest(point, &medoids)).collect();
        assert_ne!(labels[0], labels[1]);
        assert!((0..1000).all(|n| labels[n] == labels[n % 2]));
    }

    #[test]
    fn copes_with_fewer_points_than_clusters() {
        assert_eq!(Search::new(&points(&[[Scalar::Int(1)]]), Distance::Naive, 0).medoids(3).len(), 1);
        assert!(Search::new(&[], Distance::Naive, 0).medoids(3).is_empty());
    }
}
