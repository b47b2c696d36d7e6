//! The mutated expression never gave another value: names the input that the tests never try.

use super::text::thousands;
use invmine_analysis::invariant::Relation;
use invmine_model::{Mutant, Program, SiteView, excerpt};
use invmine_runtime::Operator::{self, Add, Shl, Shr, Sub};

/// Larger integers were rounded on their way into an `f64`.
const EXACT_BELOW: f64 = 9e15;

/// The notes, and the untried input.
pub fn explain(program: &Program, mutant: &Mutant, evaluations: u64, seen: &SiteView) -> (Vec<String>, String) {
    let (source, host) = (program.source(mutant.file), mutant.host.clone().unwrap_or(mutant.range.clone()));
    let (whole, operands) =
        (source.excerpt(host.clone()), mutant.operands.clone().map(|it| it.map(|it| source.excerpt(it))));
    let times = match evaluations {
        1 => "the one time".to_owned(),
        2 => "both times".to_owned(),
        _ => format!("all {} times", thousands(evaluations)),
    };
    let occasion = if seen.is_complete() { "it runs" } else { "it was watched" };
    let mut notes = vec![format!("it gives the same result {times} that {occasion}")];
    if let (Some(ranges), Some(operands)) = (seen.ranges, &operands) {
        let is_variable = |text: &str| !text.starts_with(|c: char| c.is_ascii_digit()) && !text.ends_with(['\'', '…']);
        let variables = operands.iter().zip(ranges).filter(|(text, _)| is_variable(text));
        let spans = Vec::from_iter(variables.map(|(text, range)| format!("`{text}` is always {}", span(range))));
        notes.extend((!spans.is_empty()).then(|| spans.join(", and ")));
    } else if seen.was_true != seen.was_false {
        notes.push(format!("`{whole}` is always {}", seen.was_true));
    }

    let is_whole = mutant.operands.as_ref().is_some_and(|[left, right]| host == (left.start..right.end));
    let untried = match (&operands, Operator::of(program.original_text(mutant)).zip(Operator::of(&mutant.to))) {
        (Some([left, right]), Some((from, to))) if from.accepts(None).is_some() => {
            let differing = Relation::accepting(|order| from.accepts(Some(order)) != to.accepts(Some(order)));
            format!("`{left} {} {right}`", differing.unwrap_or(Relation::NotEqual).symbol())
        }
        (Some([_, right]), Some((Add | Sub, Add | Sub) | (Shl | Shr, Shl | Shr))) if is_whole => {
            format!("`{right}` is not 0")
        }
        (Some([left, right]), None) if is_whole => {
            format!("one of `{left}` and `{right}` is true and the other is false")
        }
        (None, _) if let Ok(constant) = mutant.to.parse::<bool>() => format!("`{whole}` is {}", !constant),
        // The change may lie in what was cut off.
        _ if whole.ends_with('…') => "this change gives the expression another value".to_owned(),
        _ => format!("`{whole}` and `{}` differ", excerpt(&program.edited(mutant, host))),
    };
    (notes, untried)
}

fn span(bits: [u64; 2]) -> String {
    let [least, greatest] = bits.map(f64::from_bits);
    let show = |value: f64| if value.abs() < EXACT_BELOW { value.to_string() } else { format!("about {value:.2e}") };
    if least == greatest { show(least) } else { format!("from {} to {}", show(least), show(greatest)) }
}
