//! The state of a scan of one file, and how a proposed edit becomes a mutant.

use super::{chains::LongChain, facts::Facts, skips::Skips};
use crate::macros::{Gaps, restored};
use crate::operators::{Context, Edit, Node, Operator, Variable};
use crate::{OperatorChoice, harmless, modules::Module};
use invmine_codegen::{marks, syntax};
use invmine_model::{BlockId, Condition, ConditionId, ConstantId, File, FileId, Form, Inside};
use invmine_model::{FunctionId, Mutant, MutantKey, Program, RuledOut, Skip, SourceFile, TypePath};
use quote::ToTokens;
use std::{collections::HashMap, ops::Range};
use syn::{Attribute, Expr, Stmt};

/// What applies at the current place. It is copied on the way in and put back on the way out.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub cfgs: String,
    pub predicates: Vec<String>,
    pub skip_mutants: bool,
    pub skip_tracing: bool,
    pub marked_for_tracing: bool,
    pub no_exit_state: bool,
    pub module: Vec<String>,
    /// The type of the `impl`, or the trait.
    pub owner: TypePath,
    pub implemented_trait: Option<String>,
    /// The function or constant.
    pub item: String,
    /// Tells this item from its namesakes in the file, for the keys of its mutants.
    pub item_path: String,
    pub function: Option<FunctionId>,
    pub enclosing: Option<FunctionId>,
    pub block: Option<BlockId>,
    pub constant: Option<ConstantId>,
    pub is_constant: bool,
    pub is_unsafe: bool,
    /// The items around it in this file, as cargo-mutants spells them.
    pub names: Vec<String>,
    /// The first generation that reads this code.
    pub generation: u32,
    /// The function whose call this is, if such calls are skipped.
    pub skipped_call: Option<String>,
    pub is_in_macro: bool,
    /// The macro whose rule this is.
    pub own_macro: Option<String>,
    /// Whether a macro decides if the items here are built; and the item from which the compiler is asked.
    pub may_be_dropped: bool,
    pub inside: Option<Inside>,
    pub takes_no_items: bool,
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
    /// Those around the current place, innermost last.
    pub chains: Vec<LongChain>,
    pub harmless: Vec<harmless::Zone>,
    /// Those of the macro's rule that is being read.
    pub gaps: Gaps,
    /// What was parsed inside macros, which the file's own syntax lacks.
    pub in_macros: Vec<Stmt>,
    /// How much of each function its switches repeat.
    copied_bytes: HashMap<FunctionId, usize>,
    pub choice: &'a OperatorChoice,
    conditions: HashMap<(String, Option<Inside>), ConditionId>,
    /// How often each key has occurred.
    occurrences: HashMap<blake3::Hash, u32>,
}

fn predicates(attributes: &[Attribute]) -> impl Iterator<Item = String> {
    marks::cfgs(attributes).filter_map(|cfg| Some(cfg.meta.require_list().ok()?.tokens.to_string()))
}

impl<'a> Scanner<'a> {
    pub fn new(module: &'a Module, facts: &'a Facts, choice: &'a OperatorChoice, program: &'a mut Program) -> Self {
        let file =
            File { source: module.source.clone(), runtime: facts.runtime.clone(), removed_attributes: Vec::new() };
        Self {
            file: program.files.push(file),
            source: &module.source,
            facts,
            program,
            has_unsafe: syntax::has_unsafe(module.tokens.clone()),
            here: Surroundings {
                module: module.lineage.path.clone(),
                generation: module.lineage.generation.max(1),
                predicates: predicates(&module.lineage.attributes).collect(),
                ..Surroundings::default()
            },
            variables: Vec::new(),
            skips: Skips::find(&module.source, &module.tokens),
            chains: Vec::new(),
            harmless: Vec::new(),
            copied_bytes: HashMap::new(),
            gaps: Gaps::default(),
            in_macros: Vec::new(),
            choice,
            conditions: HashMap::new(),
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
        for cfg in marks::cfgs(attributes).map(|cfg| format!("#[{}]", cfg.meta.to_token_stream())) {
            // Only a macro's caller knows the others.
            self.here.cfgs.extend((restored(&cfg) == cfg).then_some(cfg));
        }
        self.here.predicates.extend(predicates(attributes));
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
        *self.conditions.entry((self.here.cfgs.clone(), self.here.inside.clone())).or_insert_with_key(|key| {
            self.program.conditions.push(Condition {
                file: self.file,
                attributes: key.0.clone(),
                predicates: self.here.predicates.clone(),
                inside: key.1.clone(),
            })
        })
    }

    /// Enters an item, which is the place to ask the compiler from if a macro may drop it.
    pub fn ask_from(&mut self, item: Inside) {
        if std::mem::take(&mut self.here.may_be_dropped) {
            (self.here.inside, self.here.cfgs) = (Some(item), String::new());
        }
    }

    /// Offers a node to each operator. `parents` are the expressions around it, innermost last.
    pub fn propose(&mut self, node: Node, parents: &[&Expr]) {
        let Self { source, facts, variables, here: Surroundings { module, owner, item, is_unsafe, .. }, .. } = &*self;
        let (is_unsafe, file_has_unsafe, implemented_trait) =
            (*is_unsafe, self.has_unsafe, self.here.implemented_trait.as_deref());
        let context = Context {
            source,
            facts,
            parents,
            variables,
            module,
            owner,
            implemented_trait,
            item,
            is_unsafe,
            file_has_unsafe,
        };
        let (zones, mut proposals) = (harmless::zones(node, &context), Vec::new());
        for &operator in &self.choice.operators {
            proposals.extend((operator.propose)(node, &context).into_iter().map(|edit| (operator, edit)));
        }
        self.harmless.extend(zones);
        for (operator, edit) in proposals {
            self.add(operator, edit);
        }
    }

    /// Where a switch for the edit can go. `None` gives the mutant a build of its own.
    fn host(&mut self, edit: &mut Edit) -> Option<Range<usize>> {
        // Each copy of a macro's call of itself would multiply those inside it.
        let recurses = |name: &String| self.source.text[edit.host.clone()].contains(&format!("{name}!"));
        let fits = match edit.form {
            Form::Copies { .. } if self.here.own_macro.as_ref().is_some_and(recurses) => false,
            Form::Operands { ref operator, .. } if !self.gaps.is_balanced(&(edit.host.start..operator.end)) => false,
            Form::Body | Form::Statement => self.gaps.is_balanced(&edit.host),
            _ => self.gaps.can_bracket(&edit.host),
        };
        if !fits || edit.needs_build {
            return None;
        }
        if let Some(LongChain { range, operators }) = self.chains.last() {
            let inside = operators.partition_point(|operator| operator.start < edit.host.start);
            if operators.binary_search_by_key(&(edit.range.start, edit.range.end), |it| (it.start, it.end)).is_ok() {
                (edit.host, edit.form) = (range.clone(), Form::Chain { operators: operators.clone() });
            } else if edit.host != *range && operators.get(inside).is_some_and(|operator| operator.end <= edit.host.end)
            {
                // The chain's switch takes its operands apart, so no other can hold several.
                return None;
            }
        }
        if matches!(edit.form, Form::Copies { .. })
            && let Some(function) = self.here.function
        {
            let copied = self.copied_bytes.entry(function).or_default();
            if *copied + edit.host.len() > self.program.functions[function].copyable_bytes() {
                return None;
            }
            *copied += edit.host.len();
        }
        (!self.here.is_constant).then(|| edit.host.clone())
    }

    fn add(&mut self, operator: &'static Operator, mut edit: Edit) {
        if self.here.own_macro.is_some() {
            edit.to = restored(&edit.to);
            edit.range = if edit.form == Form::Body { self.gaps.widened(edit.range) } else { edit.range };
            if !self.gaps.is_balanced(&edit.range) || !(edit.to.contains('$') || self.gaps.can_spare(&edit.range)) {
                return;
            }
        }
        let key = self.key(operator, &edit);
        let comment = self.skips.reason(self.source.line(edit.range.start), operator);
        if !edit.is_default && !self.choice.makes_every_replacement {
            return;
        }
        let skip = comment.map(Skip::Comment).or(self.here.skip_mutants.then_some(Skip::Attribute));
        let skip = skip.or(self.here.skipped_call.clone().map(Skip::Call));
        let (host, generation) = (self.host(&mut edit), self.here.generation.max(edit.generation));
        let mutant = Mutant {
            key,
            anchor: String::new(),
            generation,
            default_generation: generation.max(edit.default_generation),
            file: self.file,
            range: edit.range,
            to: edit.to,
            operator: operator.name,
            subject: edit.subject,
            form: edit.form,
            host,
            item: self.here.item.clone(),
            function: self.here.function,
            enclosing: self.here.function.or(self.here.enclosing),
            block: self.here.block,
            constant: self.here.constant,
            site: None,
            condition: self.condition(),
            ruled_out: skip.map(RuledOut::Skipped).or((!edit.parses).then_some(RuledOut::Unviable)),
            inclusion: Default::default(),
            is_recent: false,
            harmless: None,
            operands: edit.operands,
        };
        self.program.mutants.push(mutant);
    }

    /// Made of what the edit is and which item it is in, but not of where that is in the file.
    fn key(&mut self, operator: &Operator, edit: &Edit) -> MutantKey {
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
        // It must not take the place of an older one among its equals.
        if edit.generation > 1 {
            hasher.update(&edit.generation.to_le_bytes());
        }
        let occurrence = self.occurrences.entry(hasher.finalize()).or_default();
        *occurrence += 1;
        MutantKey(hasher.update(&occurrence.to_le_bytes()).finalize().to_hex()[..16].to_owned())
    }
}
