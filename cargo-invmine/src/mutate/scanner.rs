//! The state of a scan of one file, and how a proposed edit becomes a mutant.

use super::facts::Facts;
use super::filter::Filter;
use super::operators::{Context, Edit, Node, Operator, Variable};
use super::program::*;
use super::skips::Skips;
use crate::project::source::SourceFile;
use invmine_codegen::marks;
use quote::ToTokens;
use std::collections::HashMap;
use std::ops::Range;
use syn::{Attribute, Expr};

/// What applies at the current place. It is copied on the way in and put back on the way out.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub cfgs: String,
    pub skip_mutants: bool,
    pub skip_tracing: bool,
    pub marked_for_tracing: bool,
    pub no_exit_state: bool,
    /// The type of the `impl`, or the trait.
    pub owner: String,
    pub implemented_trait: Option<String>,
    /// The function or constant.
    pub item: String,
    /// Tells this item from its namesakes in the file, for ids.
    pub item_path: String,
    pub function: Option<FunctionId>,
    pub block: Option<BlockId>,
    pub constant: Option<usize>,
    pub is_constant: bool,
    pub is_unsafe: bool,
}

pub struct Scanner<'a> {
    pub source: &'a SourceFile,
    pub facts: &'a Facts,
    pub program: &'a mut Program,
    pub file: FileId,
    pub has_unsafe: bool,
    pub here: Surroundings,
    /// The variables in scope, innermost last.
    pub variables: Vec<Variable>,
    pub skips: Skips,
    filter: &'a Filter,
    operators: Vec<&'static Operator>,
    conditions: HashMap<String, ConditionId>,
    sites: HashMap<(Range<usize>, Form), SiteId>,
    /// How often each id's key has occurred.
    occurrences: HashMap<blake3::Hash, u32>,
}

impl<'a> Scanner<'a> {
    pub fn new(
        source: &'a SourceFile,
        has_unsafe: bool,
        facts: &'a Facts,
        filter: &'a Filter,
        program: &'a mut Program,
    ) -> Self {
        program.files.push(File {
            source: source.clone(),
            runtime: facts.runtime.clone(),
            removed_attributes: Vec::new(),
        });
        Self {
            file: program.files.len() - 1,
            source,
            facts,
            program,
            has_unsafe,
            here: Surroundings::default(),
            variables: Vec::new(),
            skips: Skips::default(),
            filter,
            operators: filter.operators(),
            conditions: HashMap::new(),
            sites: HashMap::new(),
            occurrences: HashMap::new(),
        }
    }

    pub fn apply_skips(&mut self, attributes: &[Attribute]) {
        self.here.skip_tracing |= marks::has(attributes, self.facts.ours(&marks::SKIP));
        self.here.skip_mutants |= self.here.skip_tracing || marks::has(attributes, &["mutants::skip"]);
    }

    /// Takes in a node's attributes. Gives the surroundings to put back, or `None` for test code.
    pub fn enter(&mut self, attributes: &[Attribute]) -> Option<Surroundings> {
        if marks::is_test_code(attributes) {
            return None;
        }
        let outer = self.here.clone();
        self.apply_skips(attributes);
        for cfg in marks::cfgs(attributes) {
            self.here.cfgs += &format!("#[{}]", cfg.meta.to_token_stream());
        }
        for attribute in attributes {
            let (metas, ours) = (marks::metas(attribute), self.facts.ours(&marks::TRACE));
            if self.facts.runtime.is_some() && matches!(&metas[..], [only] if only.path().is_ident("panic_handler")) {
                self.program.files[self.file].removed_attributes.push(self.source.range(attribute));
            }
            if metas.iter().any(|meta| marks::is_one_of(meta, ours)) {
                self.here.marked_for_tracing = true;
                self.here.no_exit_state |= self.source.text_of(attribute).contains("no_exit_state");
                if metas.len() == 1 {
                    self.program.files[self.file].removed_attributes.push(self.source.range(attribute));
                }
            }
        }
        Some(outer)
    }

    pub fn condition(&mut self) -> ConditionId {
        *self.conditions.entry(self.here.cfgs.clone()).or_insert_with(|| {
            self.program.conditions.push(Condition { file: self.file, attributes: self.here.cfgs.clone() });
            self.program.conditions.len() - 1
        })
    }

    /// Offers a node to each operator. `parents` are the expressions around it, innermost last.
    pub fn propose(&mut self, node: Node, parents: &[&Expr]) {
        let context = Context {
            source: self.source,
            facts: self.facts,
            parents,
            variables: &self.variables,
            owner: &self.here.owner,
            item: &self.here.item,
            is_unsafe: self.here.is_unsafe,
        };
        let proposals = self
            .operators
            .iter()
            .flat_map(|&operator| (operator.propose)(node, &context).into_iter().map(move |edit| (operator, edit)));
        let proposals: Vec<_> = proposals.collect();
        for (operator, edit) in proposals {
            self.add(operator, edit);
        }
    }

    fn add(&mut self, operator: &'static Operator, edit: Edit) {
        let id = self.id(operator, &edit);
        let comment = self.skips.reason(self.source.line(edit.range.start), operator);
        if !edit.is_default && !self.filter.wants_every_replacement() {
            return;
        }
        let label = match (&edit.form, edit.to.as_str()) {
            (Form::Body, "") => "body emptied".to_owned(),
            (_, "") => "deleted".to_owned(),
            (form, to) => {
                let shown = crate::report::text::code(to);
                format!("{}replaced with `{shown}`", if *form == Form::Body { "body " } else { "" })
            }
        };
        let ruled_out = comment
            .map(|reason| format!("a comment skips it: {reason}"))
            .or(self.here.skip_mutants.then(|| "an attribute skips it".into()))
            .map(RuledOut::Skipped)
            .or((!edit.parses).then_some(RuledOut::Unviable));
        let mut mutant = Mutant {
            id,
            file: self.file,
            range: edit.range,
            to: edit.to,
            operator: operator.name,
            label,
            item: self.here.item.clone(),
            function: self.here.function,
            block: self.here.block,
            constant: self.here.constant,
            site: None,
            condition: self.condition(),
            ruled_out,
            operands: edit.operands,
        };
        if !self.filter.keeps(&mutant.id, &self.source.name, || mutant.describe(self.source)) {
            return;
        }
        if mutant.ruled_out.is_none() && !self.here.is_constant {
            let site = *self.sites.entry((edit.host.clone(), edit.form.clone())).or_insert_with(|| {
                let site = Site {
                    file: self.file,
                    function: self.here.function,
                    range: edit.host,
                    form: edit.form,
                    mutants: Vec::new(),
                };
                self.program.sites.push(site);
                self.program.sites.len() - 1
            });
            self.program.sites[site].mutants.push(self.program.mutants.len());
            mutant.site = Some(site);
        }
        self.program.mutants.push(mutant);
    }

    /// Made of what the edit is and which item it is in, but not of where that is in the file.
    fn id(&mut self, operator: &Operator, edit: &Edit) -> String {
        let subject = match (&edit.form, &edit.operands) {
            (Form::Body, _) => 0..0,
            (_, Some([left, right])) => left.start..right.end,
            (Form::Guard { .. }, _) => edit.range.start..edit.host.end,
            _ => edit.range.clone(),
        };
        let mut hasher = blake3::Hasher::new();
        for part in [&self.source.name, &self.here.item_path, operator.name, &self.source.text[subject], &edit.to] {
            hasher.update(part.split_whitespace().collect::<String>().as_bytes()).update(&[0]);
        }
        let occurrence = self.occurrences.entry(hasher.finalize()).or_default();
        *occurrence += 1;
        hasher.update(&occurrence.to_le_bytes()).finalize().to_hex()[..16].to_owned()
    }
}
