//! Looks for bugs in the code as it stands, and proves each by a test that fails.

use super::search::{Search, Target};
use super::shrink::size;
use super::{Drivers, Effort, Explorer, WATCHED, job, test_file};
use crate::driver::DriverBuilder;
use crate::model::{Bug, Explored, Fault, Law, Seeds};
use anyhow::Result;
use invmine_model::{BlockId, End, Event, Gave, Origin, Phase};
use invmine_run::Launcher;
use invmine_system::{Limits, TempFolder};
use regex::Regex;
use std::{collections::BTreeSet, sync::LazyLock, time::Duration};

/// A test of a failure that runs for longer hangs.
const TRIAL_TIME: Duration = Duration::from_secs(1);

/// For each file for `tests/`: what it prints, if it compiles and fails.
pub fn failures_of(
    builder: &DriverBuilder,
    launcher: &dyn Launcher,
    tests: &[(&Bug, &str)],
) -> Result<Vec<Option<String>>> {
    let files = Vec::from_iter(tests.iter().map(|(_, text)| *text));
    let Some(launch) = (!files.is_empty()).then(|| builder.trial(&files)).transpose()?.flatten() else {
        return Ok(vec![None; tests.len()]);
    };
    launcher.map(tests.iter().enumerate(), |(index, (bug, _))| {
        let time = Some(if bug.fault == Fault::Fails(Gave::Hang) { TRIAL_TIME } else { TRIAL_TIME * 10 });
        let command = launch.command(&[&format!("t{index}::")]);
        let output = launcher.confined(command, &[], Limits { time, memory: None }, &TempFolder::new()?.0)?;
        Ok((output.end != End::Passed).then_some(output.stdout))
    })
}

/// The two values that a failed `assert_eq!` prints.
fn sides(output: &str) -> Option<[String; 2]> {
    let side = |label: &str| output.lines().find_map(|line| line.strip_prefix(label)).map(String::from);
    Some([side("  left: ")?, side(" right: ")?])
}

/// Whether they differ only as rounding makes two numbers differ, which a form for people to read may well do.
fn are_near(sides: &[String; 2]) -> bool {
    /// That of two digits, as in "2.0 KiB".
    const TOLERANCE: f64 = 0.05;
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+(\.\d+)?(e-?\d+)?").expect("a valid pattern"));
    let [left, right] =
        sides.each_ref().map(|side| NUMBER.find_iter(side).filter_map(|it| it.as_str().parse::<f64>().ok()));
    NUMBER.split(&sides[0]).eq(NUMBER.split(&sides[1]))
        && left.zip(right).all(|(a, b)| (a - b).abs() <= TOLERANCE * a.max(b).max(1.0))
}

impl Explorer<'_> {
    /// If any blocks are `changed`, only the bugs whose calls run one count.
    pub fn find_bugs(
        &self,
        seeds: &Seeds,
        effort: Effort,
        changed: &BTreeSet<BlockId>,
        found: &mut Explored,
    ) -> Result<()> {
        let Self { api, program, driver, events, .. } = *self;
        events.send(Event::Phase(Phase::Search));
        let drivers = Drivers::of(api, self.launcher, [(driver, changed.clone()), (driver, BTreeSet::new())]);
        let mut search = Search::new(&drivers, seeds, program, &[]);
        search.focus.extend(changed.first().map(|block| Target { block: block.index(), pool: Vec::new() }));
        search.run(&api.starts, effort, events)?;

        events.send(Event::Phase(Phase::Shrinking));
        let mut bugs = [search.failures(program)?, search.broken_laws()?, search.bugs_of_reuse()?].concat();
        if !changed.is_empty() {
            let answers = drivers.map(&bugs, |pair, bug| pair.plain.run_one(job(&bug.sequence), WATCHED))?;
            bugs = bugs.into_iter().zip(answers).filter(|(_, it)| !it.blocks.is_empty()).map(|(bug, _)| bug).collect();
        }
        bugs.retain(|bug| !bug.sequence.skips_checks(api));
        bugs.sort_by_key(|bug| (bug.doubt, size(api, &bug.sequence)));
        let mut causes = BTreeSet::new();
        for bug in self.proved(bugs)? {
            let own = bug.causes(api, program);
            if causes.is_disjoint(&own) {
                found.bugs.push(bug);
            }
            causes.extend(own);
        }
        found.called.extend(search.called());
        found.add_uncalled(api, search.uncalled(program), search.called());
        Ok(())
    }

    /// Those whose test compiles and fails. That of a program repeats what was seen, and may not run in the sandbox.
    pub(super) fn proved(&self, bugs: Vec<Bug>) -> Result<Vec<Bug>> {
        let with_test = |bug: Bug| {
            let test = test_file::standalone(&bug.example, self.api, self.package.edition.as_str()).text;
            Bug { test, package: self.package.name.to_string(), ..bug }
        };
        if self.api.origin != Origin::Library {
            return Ok(bugs.into_iter().map(with_test).collect());
        }
        // `assert_eq!` says more, but needs `Debug`.
        let ways = bugs.into_iter().map(|bug| [Bug { example: bug.example.with_assert_eq(), ..bug.clone() }, bug]);
        let ways = Vec::from_iter(ways.flatten().map(with_test));
        let tests = Vec::from_iter(ways.iter().map(|bug| (bug, &*bug.test)));
        let failures = failures_of(self.builder, self.launcher, &tests)?;
        let mut proved = Vec::new();
        for (ways, failures) in ways.chunks(2).zip(failures.chunks(2)) {
            let Some((bug, Some(output))) = ways.iter().zip(failures).find(|(_, output)| output.is_some()) else {
                continue;
            };
            let shown = sides(output).filter(|_| matches!(bug.fault, Fault::Breaks(..)));
            let may_round = matches!(bug.fault, Fault::Breaks(Law::Undoes(_), _));
            // A float that is not a number differs from itself.
            if shown.as_ref().is_none_or(|sides @ [left, right]| left != right && !(may_round && are_near(sides))) {
                proved.push(Bug { sides: bug.sides.clone().or(shown), ..bug.clone() });
            }
        }
        Ok(proved)
    }
}

#[test]
fn only_rounding_makes_two_values_near() {
    let near = |left: &str, right: &str| are_near(&[left.into(), right.into()]);

    assert!(near("Some(Size(1000026931))", "Some(Size(1000000000))") && near("0.0039", "0.0049"));
    assert!(!near("T { ms: 100 }", "T { ms: 10 }") && !near("Some(5)", "Some(-5)") && !near("None", "Some(1)"));
}
