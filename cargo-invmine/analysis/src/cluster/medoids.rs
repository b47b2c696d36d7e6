//! k-medoids with restarts (Pol, algorithm 3).

use fastrand::Rng;

/// Medoids are sought among this many points, so the cost is linear in the rest.
const SAMPLE: usize = 64;
const RESTARTS: usize = 3;

/// For each `k`, the cluster of each point.
pub fn k_medoids<T>(points: &[T], ks: &[usize], distance: impl Fn(&T, &T) -> f64, seed: u64) -> Vec<Vec<usize>> {
    let mut rng = Rng::with_seed(seed);
    let sample = rng.choose_multiple(points, SAMPLE);
    let distances: Vec<Vec<f64>> = sample.iter().map(|a| sample.iter().map(|b| distance(a, b)).collect()).collect();
    let labels = |&k: &usize| {
        let medoids = search(&distances, k, &mut rng);
        let nearest = |point| {
            let distances = medoids.iter().map(|&medoid| distance(point, sample[medoid])).enumerate();
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(label, _)| label)
        };
        points.iter().map(nearest).collect()
    };
    ks.iter().map(labels).collect()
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
    use crate::cluster::naive_distance;

    #[test]
    fn comes_close_to_the_best_pair_of_medoids() {
        let (mut found, mut optimal) = (0.0, 0.0);
        for seed in 0..200 {
            let mut rng = Rng::with_seed(seed);
            let points: Vec<[u8; 5]> = (0..16).map(|_| [(); 5].map(|()| rng.u8(..3))).collect();
            let distances: Vec<Vec<f64>> =
                points.iter().map(|a| points.iter().map(|b| naive_distance(a, b)).collect()).collect();
            let pairs = (0..16).flat_map(|a| (0..a).map(move |b| [a, b]));
            optimal += pairs.map(|pair| cost(&distances, &pair)).fold(f64::INFINITY, f64::min);
            found += cost(&distances, &search(&distances, 2, &mut rng));
        }
        assert!(optimal <= found && found <= optimal * 1.02, "{found} against {optimal}");
    }

    #[test]
    fn separates_distinct_groups_among_more_points_than_it_samples() {
        let points: Vec<[usize; 4]> = (0..1000).map(|n| [n % 2, n % 2, n % 2, n]).collect();
        let labels = &k_medoids(&points, &[2], |a, b| naive_distance(a, b), 7)[0];
        assert_ne!(labels[0], labels[1]);
        assert!((0..1000).all(|n| labels[n] == labels[n % 2]));
    }

    #[test]
    fn copes_with_fewer_points_than_clusters() {
        assert_eq!(k_medoids(&[[1]], &[3], |a, b| naive_distance(a, b), 0), [[0]]);
        assert!(k_medoids::<[u8; 1]>(&[], &[3], |a, b| naive_distance(a, b), 0)[0].is_empty());
    }
}
