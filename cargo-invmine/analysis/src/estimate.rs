//! A 95% interval for a rate, when only some members of a population have been looked at.

/// The chance that either end of the interval is wrong.
const ERROR_RATE: f64 = 0.025;

/// What is known of one member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Member {
    /// It counts toward the rate.
    Hit,
    /// It counts against it.
    Miss,
    /// Its turn has come and gone, and it may be either.
    Undecided,
    /// Its turn has not come, or is not over.
    Waiting,
}

/// The ends, as shares of all members. Each stratum is in the random order in which its members get their turns.
pub fn interval(strata: &[Vec<Member>]) -> [f64; 2] {
    let open = |stratum: &[Member]| count(stratum, Member::Undecided) + count(stratum, Member::Waiting);
    let all_open: usize = strata.iter().map(|stratum| open(stratum)).sum();
    let members: usize = strata.iter().map(Vec::len).sum();
    let least_share = |kind: Member| {
        // The strata share the error rate, by how much of each is open.
        let error_rate = |stratum: &[Member]| ERROR_RATE * open(stratum) as f64 / all_open.max(1) as f64;
        let least: usize = strata.iter().map(|stratum| least(stratum, kind, error_rate(stratum))).sum();
        least as f64 / members.max(1) as f64
    };
    [least_share(Member::Hit), 1.0 - least_share(Member::Miss)]
}

fn count(members: &[Member], kind: Member) -> usize {
    members.iter().filter(|member| **member == kind).count()
}

/// The fewest members of this kind that the stratum is likely to have.
fn least(stratum: &[Member], kind: Member, error_rate: f64) -> usize {
    // The sample ends with the first that is waiting. Slow members are likelier to be that one, so it must count.
    let drawn = stratum.iter().position(|member| *member == Member::Waiting).map_or(stratum.len(), |index| index + 1);
    let found = count(&stratum[..drawn], kind);
    let known = count(stratum, kind);
    let possible = Vec::from_iter(known..=known + count(stratum, Member::Waiting));
    let urn = Urn::new(stratum.len());
    let ruled_out = possible.partition_point(|&marked| urn.chance_of_at_least(found, drawn, marked) <= error_rate);
    possible[ruled_out.min(possible.len() - 1)]
}

/// The hypergeometric distribution, for a population of one size.
struct Urn {
    log_factorials: Vec<f64>,
}

impl Urn {
    fn new(size: usize) -> Self {
        let mut log_factorials = vec![0.0];
        for number in 1..=size {
            log_factorials.push(log_factorials[number - 1] + (number as f64).ln());
        }
        Self { log_factorials }
    }

    fn log_ways(&self, chosen: usize, of: usize) -> f64 {
        let Some(rest) = of.checked_sub(chosen) else { return f64::NEG_INFINITY };
        self.log_factorials[of] - self.log_factorials[chosen] - self.log_factorials[rest]
    }

    fn chance_of_at_least(&self, found: usize, drawn: usize, marked: usize) -> f64 {
        let size = self.log_factorials.len() - 1;
        let log_ways = |found| self.log_ways(found, marked) + self.log_ways(drawn - found, size - marked);
        (found..=drawn).map(|found| (log_ways(found) - self.log_ways(drawn, size)).exp()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::{Member::*, *};

    #[test]
    fn the_chance_is_the_share_of_draws() {
        for (marked, drawn, found) in [(4, 5, 2), (9, 3, 3), (1, 6, 1), (0, 4, 0), (2, 4, 3)] {
            let draws = (0u32..1 << 11).filter(|bits| bits.count_ones() as usize == drawn);
            let enough = draws.clone().filter(|bits| (bits % (1 << marked)).count_ones() as usize >= found);
            let share = enough.count() as f64 / draws.count() as f64;
            assert!((Urn::new(11).chance_of_at_least(found, drawn, marked) - share).abs() < 1e-9);
        }
    }

    #[test]
    fn with_all_known_it_is_the_rate_and_with_none_it_is_everything() {
        assert_eq!(interval(&[vec![Hit, Miss], vec![Hit, Hit]]), [0.75, 0.75]);
        assert_eq!(interval(&[vec![Hit, Hit, Undecided, Miss]]), [0.5, 0.75]);
        assert_eq!(interval(&[vec![Waiting; 50]]), [0.0, 1.0]);
    }

    /// What the workers have finished when the time is up. Each takes the next member when it is free.
    fn run_for(time: f64, workers: usize, members: &[(Member, f64)]) -> Vec<Member> {
        let mut free_at = vec![0.0; workers];
        let finish = |&(kind, cost): &(Member, f64)| {
            let worker = free_at.iter_mut().min_by(|a, b| f64::total_cmp(a, b)).unwrap();
            *worker += cost;
            if *worker <= time { kind } else { Waiting }
        };
        members.iter().map(finish).collect()
    }

    #[test]
    fn it_holds_the_true_rate_in_95_of_100_samples_even_if_the_slow_members_differ() {
        const SAMPLES: usize = 400;
        let mut rng = fastrand::Rng::with_seed(0);
        // The share of hits, the costs of a hit and of a miss, the workers, and how many get a turn.
        let cases = [
            (0.8, 1.0, 1.0, 2, 150),
            (0.8, 1.0, 60.0, 2, 100),
            (0.5, 40.0, 1.0, 16, 100),
            (0.97, 1.0, 300.0, 8, 60),
            (0.3, 1.0, 20.0, 1, 12),
        ];
        for (share, hit_cost, miss_cost, workers, turns) in cases {
            let member = |index| if index < (600.0 * share) as usize { (Hit, hit_cost) } else { (Miss, miss_cost) };
            let mut members = Vec::from_iter((0..600).map(member));
            let time = members.iter().map(|(_, cost)| cost).sum::<f64>() * f64::from(turns) / 600.0 / workers as f64;
            // Changed code is judged whole, and has another rate.
            let changed = [vec![Hit; 10], vec![Miss; 30]].concat();
            let rate = (members.iter().filter(|(kind, _)| *kind == Hit).count() + 10) as f64 / 640.0;

            let (mut held, mut width) = (0, 0.0);
            for _ in 0..SAMPLES {
                rng.shuffle(&mut members);
                let [low, high] = interval(&[changed.clone(), run_for(time, workers, &members)]);
                held += usize::from(low <= rate + 1e-9 && rate <= high + 1e-9);
                width += (high - low) / SAMPLES as f64;
            }

            assert!(held * 100 >= SAMPLES * 95, "{held} of {SAMPLES} at a share of {share}");
            assert!(width < 2.6 / f64::from(turns).sqrt(), "{width} at a share of {share}");
        }
    }
}
