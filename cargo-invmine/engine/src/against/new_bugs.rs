//! The bugs that a change brings in where no comparison can show them: in new functions, and in intended differences.

use super::{Revisions, Search};
use crate::bugs::Hunt;
use crate::{exploring, subjects::unless_impossible};
use anyhow::Result;
use invmine_calls::driver::DriverBuilder;
use invmine_calls::explore::failures_of;
use invmine_calls::model::Bug;
use invmine_compile::Purpose;
use invmine_model::{Compared, Function, NEW, OLD};
use invmine_source::Project;

impl Revisions<'_> {
    /// `None` if none were looked for.
    pub fn new_bugs(&self, compared: &Compared, search: Search) -> Result<Option<Vec<Bug>>> {
        let added =
            Vec::from_iter(self.change.items.iter().filter(|it| it.spans[OLD].is_none()).flat_map(|it| &it.spans[NEW]));
        let is_new =
            |it: &Function| added.iter().any(|span| span.holds(&self.new.source(it.file).name, it.range.start));
        let adds_function = self.new.functions.iter().any(|function| function.is_public && is_new(function));
        let is_intended = compared.differences.iter().any(|difference| difference.pinned_by.is_some());
        if !(adds_function || is_intended) || !exploring::is_possible(self.request)? {
            return Ok(None);
        }
        let changed = &self.new.marked.iter().map(|&block| self.new.block_place(block)).collect();
        let hunt = Hunt { request: self.request, budget: search.budget, changed: Some(changed) };
        let Some(found) = unless_impossible(hunt.run(), self.request)? else { return Ok(None) };
        let mut new = Vec::new();
        for bugs in found.bugs.chunk_by(|a, b| a.package == b.package) {
            let were_there = self.fail_earlier(bugs)?;
            new.extend(bugs.iter().zip(were_there).filter(|(_, was_there)| !was_there).map(|(bug, _)| bug.clone()));
        }
        Ok(Some(new))
    }

    /// For each bug of one package, whether its test compiles and fails in the earlier revision too.
    fn fail_earlier(&self, bugs: &[Bug]) -> Result<Vec<bool>> {
        let Some(package) = self.old.project.packages.iter().find(|package| *package.name == bugs[0].package) else {
            return Ok(vec![false; bugs.len()]);
        };
        self.earlier.switch_to(&self.old.files)?;
        let project = &Project { packages: vec![package.clone()], ..self.old.project.clone() };
        let program = &exploring::guided_program(project);
        let workspace = self.request.quietly_in(project).for_drivers(program)?;
        let builder = &workspace.builder(Purpose::DriversToCompare)?;
        let mut drivers = DriverBuilder::new(builder, package, workspace.request.events)?;
        if unless_impossible(drivers.for_library(&Default::default()), self.request)?.is_none() {
            return Ok(vec![false; bugs.len()]);
        }
        let tests = Vec::from_iter(bugs.iter().map(|bug| (bug, &*bug.test)));
        Ok(failures_of(&drivers, workspace.launcher(), &tests)?.iter().map(Option::is_some).collect())
    }
}
