//! Traces the compiler's diagnostics back through the splices.

use super::blame::{Fault, Spot};
use super::{CargoOutput, render::Owner, splice::Spliced};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use index_vec::IndexVec;
use invmine_model::{ConditionId, FileId, MutantId, Rejection};
use invmine_source::WorkingCopy;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct SourceMap {
    /// Where the compiler's paths start.
    pub root: PathBuf,
    /// By their real path in the copy.
    pub ids: HashMap<PathBuf, FileId>,
    pub texts: IndexVec<FileId, Spliced<Owner>>,
}

impl SourceMap {
    /// In a macro, a mutant that makes the call is to blame before any text of ours in the macro, and that before the call.
    fn spot(&self, span: &DiagnosticSpan) -> Option<Spot> {
        let calls = std::iter::successors(Some(span), |it| Some(&it.expansion.as_ref()?.span));
        let rank = |(depth, spot): &(isize, Spot)| match spot.owners[0].or(spot.owners[1]) {
            Some(Owner::Mutant(_)) => (2, *depth),
            Some(_) => (1, -depth),
            None => (0, *depth),
        };
        (0..).zip(calls).filter_map(|(depth, it)| Some((depth, self.place(it)?))).max_by_key(rank).map(|(_, spot)| spot)
    }

    fn place(&self, span: &DiagnosticSpan) -> Option<Spot> {
        let real = dunce::canonicalize(self.root.join(&span.file_name)).ok();
        let file = real.and_then(|real| self.ids.get(&real).copied()).or_else(|| self.file_holding(span))?;
        let ends = [span.byte_start, span.byte_end.saturating_sub(1).max(span.byte_start)];
        let [(first, start), (last, end)] = ends.map(|offset| self.texts[file].origin(offset as usize));
        Some(Spot { file, owners: [first, last], range: start..end.saturating_add(1).max(start) })
    }

    /// `--remap-path-prefix` renames a file, but the compiler still quotes its line and gives the offset.
    fn file_holding(&self, span: &DiagnosticSpan) -> Option<FileId> {
        let quoted = span.text.first().filter(|line| !line.text.is_empty())?;
        let before: usize = quoted.text.chars().take(quoted.highlight_start.checked_sub(1)?).map(char::len_utf8).sum();
        let start = (span.byte_start as usize).checked_sub(before)?;
        let holds = |id: FileId| self.texts[id].text.get(start..).is_some_and(|rest| rest.starts_with(&quoted.text));
        let shared_end = |path: &Path| {
            path.iter().rev().zip(Path::new(&span.file_name).iter().rev()).take_while(|(a, b)| a == b).count()
        };
        self.ids
            .iter()
            .filter(|(_, id)| holds(**id))
            .max_by_key(|(path, id)| (shared_end(path), **id))
            .map(|(_, id)| *id)
    }

    pub fn faults(&self, output: &CargoOutput) -> Vec<Fault> {
        let mut faults = Vec::new();
        // A procedural macro may lose the place of a warning, whose mutant must not be run.
        let unplaced = output.missing_orders().filter(|warning| self.mutant_at(warning).is_none());
        for error in output.errors().filter(|error| !error.message.starts_with("aborting due to")).chain(unplaced) {
            let all = error.spans.iter().chain(error.children.iter().flat_map(|child| &child.spans));
            let rendered = error.rendered.as_deref().unwrap_or_default();
            faults.push(Fault {
                code: error.code.as_ref().map(|code| code.code.clone()).unwrap_or_default(),
                message: error.message.clone(),
                compares_closures: rendered.contains("no two closures") || rendered.contains("no two async"),
                primary: error.spans.iter().filter(|span| span.is_primary).find_map(|span| self.spot(span)),
                others: all.filter_map(|span| self.spot(span)).collect(),
            });
        }
        if faults.is_empty() && !output.compiled {
            // A build script failed, say, which prints no diagnostic.
            let message = output.stderr.lines().find(|line| line.starts_with("error")).unwrap_or("the build fails");
            faults.push(Fault { message: message.into(), ..Fault::default() });
        }
        faults
    }

    /// The mutant whose text a diagnostic points at.
    pub fn mutant_at<'d>(&self, diagnostic: &'d Diagnostic) -> Option<(MutantId, &'d DiagnosticSpan)> {
        diagnostic.spans.iter().find_map(|span| match self.spot(span)?.owners[0]? {
            Owner::Mutant(mutant) => Some((mutant, span)),
            _ => None,
        })
    }

    /// The mutants that are in the build, though they would not compile as plain edits.
    pub fn unviable(&self, output: &CargoOutput, copy: &WorkingCopy) -> Vec<(MutantId, Rejection)> {
        let warnings = output.certain_panics(copy).into_iter().chain(output.missing_orders());
        warnings.filter_map(|warning| Some((self.mutant_at(warning)?.0, Rejection::Unviable))).collect()
    }

    pub fn compiled_conditions(&self, output: &CargoOutput) -> Vec<ConditionId> {
        let warnings = output.diagnostics.iter().filter(|diagnostic| diagnostic.message.contains("BUILT"));
        let owners = warnings.flat_map(|warning| &warning.spans).filter_map(|span| self.place(span)?.owners[0]);
        owners.filter_map(|owner| if let Owner::Marker(condition) = owner { Some(condition) } else { None }).collect()
    }
}
