//! The mutated expression never gave another value: names the input that the tests never try.

use super::Diagnoser;
use crate::execute::worker::SiteView;
use crate::report::model::{Diagnosis, Evidence, Verdict};
use crate::report::text::thousands;
use invmine_runtime::switch::{operator, slot::SiteRecord};
use std::cmp::Ordering;

impl Diagnoser<'_> {
    pub(super) fn same_result(&self, reaching: &[usize]) -> Verdict {
        let (tests, site) = (&self.trial.bench.tests, self.trial.switch.map_or(0, |(site, _)| site));
        let (mut seen, mut hits) = (SiteView::default(), 0);
        for profile in reaching.iter().map(|&test| &tests[test]) {
            let view = profile.reach.sites.get(&site).cloned().unwrap_or_default();
            hits += if profile.is_repeat { 0 } else { view.hits.min(SiteRecord::WATCHED_HITS) };
            seen.widen(&view);
        }
        let source = self.program.source(self.mutant.file);
        let whole = source.excerpt(self.program.sites[site].range.clone());
        let operands = self.mutant.operands.clone().map(|operands| operands.map(|operand| source.excerpt(operand)));
        let constant = match (seen.flags & SiteRecord::WAS_TRUE != 0, seen.flags & SiteRecord::WAS_FALSE != 0) {
            (true, false) => Some(true),
            (false, true) => Some(false),
            _ => None,
        };
        let untried = self.untried(operands.as_ref(), &whole);

        let times = match hits {
            1 => "the one time".to_owned(),
            2 => "both times".to_owned(),
            _ => format!("all {} times", thousands(hits)),
        };
        let occasion = if seen.is_complete() { "it runs" } else { "it was watched" };
        let mut notes = vec![format!("it gives the same result {times} that {occasion}")];
        match (seen.ranges, &operands) {
            (Some(ranges), Some(operands)) => {
                let variables = operands.iter().zip(ranges.chunks(2)).filter(|(text, _)| {
                    !text.starts_with(|c: char| c.is_ascii_digit()) && !text.ends_with(['\'', '…'])
                });
                let spans: Vec<String> =
                    variables.map(|(text, range)| format!("`{text}` is always {}", span(range[0], range[1]))).collect();
                notes.extend((!spans.is_empty()).then(|| spans.join(", and ")));
            }
            _ => notes.extend(constant.map(|truth| format!("`{whole}` is always {truth}"))),
        }
        Verdict {
            notes,
            help: Some(format!("add a test in which {untried}, if that can happen")),
            evidence: Evidence { untried_input: Some(untried), ..Evidence::default() },
            ..self.survived(Diagnosis::SameResult, reaching[0])
        }
    }

    fn untried(&self, operands: Option<&[String; 2]>, whole: &str) -> String {
        let (from, to) = (self.program.original_text(self.mutant), self.mutant.to.as_str());
        let site = self.trial.switch.map(|(site, _)| self.program.sites[site].range.clone()).unwrap_or_default();
        let is_whole_site = self.mutant.operands.as_ref().is_some_and(|[left, right]| site == (left.start..right.end));
        let mutated = crate::report::text::code(&self.program.edited(self.mutant, site));
        match (operands, operator::code(from).zip(operator::code(to))) {
            (Some([left, right]), Some((from @ 10.., to))) => {
                let differs = |order| operator::compare(from, Some(order)) != operator::compare(to, Some(order));
                let symbol = match [Ordering::Less, Ordering::Equal, Ordering::Greater].map(differs) {
                    [true, false, false] => "<",
                    [false, true, false] => "==",
                    [false, false, true] => ">",
                    [true, true, false] => "<=",
                    [false, true, true] => ">=",
                    _ => "!=",
                };
                format!("`{left} {symbol} {right}`")
            }
            (Some([_, right]), Some((0 | 1, 0 | 1) | (8 | 9, 8 | 9))) if is_whole_site => format!("`{right}` is not 0"),
            (Some([left, right]), None) if is_whole_site => {
                format!("one of `{left}` and `{right}` is true and the other is false")
            }
            (None, _) if to == "true" || to == "false" => format!("`{whole}` is {}", to == "false"),
            // The change may lie in what was cut off.
            _ if whole.ends_with('…') => "this change gives the expression another value".to_owned(),
            _ => format!("`{whole}` and `{mutated}` differ"),
        }
    }
}

fn span(least: f64, greatest: f64) -> String {
    // Large integers were rounded on their way into an `f64`.
    let show = |value: f64| if value.abs() < 9e15 { value.to_string() } else { format!("about {value:.2e}") };
    if least == greatest { show(least) } else { format!("from {} to {}", show(least), show(greatest)) }
}
