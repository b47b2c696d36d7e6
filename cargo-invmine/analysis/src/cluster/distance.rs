//! Pol's distances between calls (figures 9 to 11).

use super::Point;
use crate::invariant::Scalar;

/// How far apart two calls are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// How many values differ.
    Naive,
    /// Numbers and strings count by how much they differ, and lists not at all.
    SemiNaive,
    /// As the semi-naive distance, but a list counts as the mean distance of its items.
    Sum,
}

impl Distance {
    /// In the paper's order.
    pub const ALL: [Self; 3] = [Self::Naive, Self::SemiNaive, Self::Sum];

    /// The sum over the two calls' values.
    pub fn between(self, a: &Point, b: &Point) -> f64 {
        a.iter().zip(b).map(|(&a, &b)| self.of_values(a, b)).sum()
    }

    /// The position of the nearest medoid; of equals, the first.
    pub fn nearest(self, point: &Point, medoids: &[&Point]) -> usize {
        let distances = medoids.iter().map(|medoid| self.between(point, medoid)).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(position, _)| position)
    }

    /// From 0 to 1. A value, item or character that only one side has differs wholly.
    fn of_values(self, a: Option<&Scalar>, b: Option<&Scalar>) -> f64 {
        match (self, a, b) {
            _ if a == b => 0.0,
            (Self::Naive, ..) => 1.0,
            (Self::SemiNaive, Some(Scalar::List(_) | Scalar::Contents(_)), _) => 0.0,
            (Self::SemiNaive, _, Some(Scalar::List(_) | Scalar::Contents(_))) => 0.0,
            (_, Some(Scalar::List(a)), Some(Scalar::List(b))) => {
                let len = a.len().max(b.len());
                (0..len).map(|index| self.of_values(a.get(index), b.get(index))).sum::<f64>() / len as f64
            }
            (_, Some(Scalar::Text(a)), Some(Scalar::Text(b))) => {
                let same = a.chars().zip(b.chars()).filter(|(a, b)| a == b).count();
                1.0 - same as f64 / a.chars().count().max(b.chars().count()) as f64
            }
            _ => match a.and_then(Scalar::number).zip(b.and_then(Scalar::number)) {
                // Pol's `(max - min) / max` fails on zero and on negative numbers.
                Some((a, b)) if a == b => 0.0,
                Some((a, b)) => ((a - b).abs() / (a.abs() + b.abs())).min(1.0),
                None => 1.0,
            },
        }
    }
}

#[test]
fn each_distance_weighs_numbers_strings_and_lists_in_its_own_way() {
    let list = |items: &[i128]| Scalar::List(items.iter().copied().map(Scalar::Int).collect());
    let distances = |a: Scalar, b: Scalar| Distance::ALL.map(|it| it.between(&vec![Some(&a)], &vec![Some(&b)]));
    assert_eq!(distances(Scalar::Int(1), Scalar::Int(3)), [1.0, 0.5, 0.5]);
    assert_eq!(distances(Scalar::Int(0), Scalar::Int(0)), [0.0; 3]);
    assert_eq!(distances(Scalar::Int(-2), Scalar::Int(0)), [1.0; 3]);
    assert_eq!(distances(Scalar::float(f64::NAN), Scalar::float(1.0)), [1.0; 3]);
    assert_eq!(distances(Scalar::Text("abcd".into()), Scalar::Text("abx".into())), [1.0, 0.5, 0.5]);
    assert_eq!(distances(list(&[1, 5]), list(&[3, 5, 0, 0])), [1.0, 0.0, 0.625]);
}
