//! Writes the instrumented text of each file. No line moves.

use super::const_copies::ConstCopies;
use super::splice::{Part, Splice, Spliced};
use super::{constant_values::question, fast_paths::FastPaths, inference};
use index_vec::IndexVec;
use invmine_model::{Condition, ConditionId, DESCRIBED_MARK, DataType, FileId, Form, Inside, Mutant};
use invmine_model::{MutantId, Numbering, Operation, Plan, Program, SiteId, Unit};
use invmine_runtime::{Operator, order};
use invmine_source::one_line::flatten;
use std::{collections::HashMap, ops::Range};

const MARKER: &str = "const _: () = { #[deprecated] const BUILT: () = (); BUILT };";

/// Who wrote a piece of generated text, and so answers for an error in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Unit(Unit),
    Mutant(MutantId),
    /// An unreachable copy of a body, with the mutant as a plain edit.
    Copy(MutantId),
    /// Code that draws a warning exactly when `cfg` keeps it.
    Marker(ConditionId),
}

/// Of two splices of one range, the earlier encloses the later.
#[derive(Clone, Copy)]
enum Layer {
    Probe,
    Description,
    Block,
    Scope,
    Statement,
    Copies,
    Operands,
    Replacement,
}

struct Renderer<'a> {
    program: &'a Program,
    plan: &'a Plan,
    numbering: &'a Numbering,
    const_copies: ConstCopies<'a>,
    fast_paths: FastPaths<'a>,
    splices: IndexVec<FileId, Vec<Splice<Owner>>>,
}

/// What a build holds of the mutants.
#[derive(Clone, Copy)]
pub enum Variant<'a> {
    Switches,
    /// Plain edits. A switch brackets its operands, which would keep an edit from regrouping them. Of several, none may
    /// be in what a constant runs.
    Edited(&'a [MutantId]),
    /// For each of these mutants of a constant, a warning that shows its value.
    Values(&'a [MutantId]),
}

/// `stamp` ends each file, so that cargo rebuilds it.
pub fn render(
    program: &Program,
    plan: &Plan,
    numbering: &Numbering,
    variant: Variant,
    stamp: &str,
) -> IndexVec<FileId, Spliced<Owner>> {
    let const_copies = ConstCopies {
        program,
        plan,
        edit: if let Variant::Edited(&[id]) = variant { Some(&program.mutants[id]) } else { None },
    };
    let (fast_paths, splices) =
        (FastPaths::of(program, plan, numbering), program.files.iter().map(|_| Vec::new()).collect());
    let mut renderer = Renderer { program, plan, numbering, const_copies, fast_paths, splices };
    renderer.functions();
    renderer.blocks_and_types();
    renderer.markers();
    let holds_edit = renderer.constants(matches!(variant, Variant::Switches));
    match variant {
        Variant::Edited(_) if holds_edit => {}
        Variant::Switches => {
            for (id, form) in program.sites.indices().filter_map(|id| Some((id, plan.form(program, id)?))) {
                renderer.site(id, &form);
            }
            renderer.inference();
        }
        Variant::Edited(mutants) => {
            for &id in mutants {
                let Mutant { file, range, to, .. } = &program.mutants[id];
                renderer.add(*file, range, Layer::Replacement, vec![Part::New(Owner::Mutant(id), flatten(to))]);
            }
        }
        Variant::Values(mutants) => {
            for of_constant in mutants.chunk_by(|&a, &b| program.mutants[a].constant == program.mutants[b].constant) {
                renderer.values(of_constant);
            }
        }
    }
    for (id, file) in program.files.iter_enumerated() {
        for attribute in &file.removed_attributes {
            renderer.add(id, attribute, Layer::Replacement, Vec::new());
        }
    }
    let splices = renderer.splices.into_iter().zip(&program.files);
    let mut files: IndexVec<FileId, _> =
        splices.map(|(splices, file)| Spliced::new(&file.source.text, splices)).collect();
    for (id, condition) in program.conditions.iter_enumerated().filter(|(_, it)| it.inside.is_none()) {
        files[condition.file].push(
            Some(Owner::Marker(id)),
            usize::MAX,
            &format!("\n{} {MARKER}", condition.attributes),
        );
    }
    for file in &mut files {
        file.text += &format!("\n// {stamp}\n");
    }
    files
}

impl<'a> Renderer<'a> {
    fn runtime(&self, file: FileId) -> &'a str {
        self.program.files[file].runtime.as_deref().unwrap_or_default()
    }

    fn add(&mut self, file: FileId, range: &Range<usize>, layer: Layer, parts: Vec<Part<Owner>>) {
        self.splices[file].push(Splice { range: range.clone(), layer: layer as u8, parts });
    }

    fn wrap(&mut self, file: FileId, range: &Range<usize>, layer: Layer, unit: Unit, [open, close]: [&str; 2]) {
        let new = |text: &str| Part::New(Owner::Unit(unit), text.to_owned());
        self.add(file, range, layer, vec![new(open), Part::Original(range.clone()), new(close)]);
    }

    fn functions(&mut self) {
        for (id, function) in self.program.functions.iter_enumerated() {
            for mark in function.const_marks.iter().filter(|_| self.plan.is_on(self.program, Unit::Const(id))) {
                self.add(function.file, mark, Layer::Replacement, Vec::new());
            }
            if let Some((open, close)) = self.plan.description(self.program, id) {
                let (runtime, circle) = (self.runtime(function.file), self.program.described[&id]);
                let open =
                    open.replace(DESCRIBED_MARK, &format!("{}, {runtime}::describe::Circle::{circle:?}", id.index()));
                self.wrap(function.file, &function.body, Layer::Description, Unit::Description(id), [&open, close]);
            }
            let Some(probe) = self.plan.probe(self.program, id) else { continue };
            let open = self.fast_paths.open(id, probe, self.runtime(function.file));
            self.wrap(function.file, &function.body, Layer::Probe, Unit::Probe(id), [&open, &probe.close]);
            for (pattern, name) in &probe.renamed {
                let name = Part::New(Owner::Unit(Unit::Probe(id)), name.clone());
                self.add(function.file, pattern, Layer::Replacement, vec![name]);
            }
        }
    }

    fn blocks_and_types(&mut self) {
        for (id, block) in self.program.blocks.iter_enumerated() {
            let (unit, file) = (Unit::Blocks(block.function), self.program.functions[block.function].file);
            if self.plan.is_on(self.program, unit) {
                let [open, close] = if block.braced { ["", ""] } else { ["{ ", " }"] };
                let (module, number) = (self.fast_paths.module(self.runtime(file)), self.numbering.blocks.of[id]);
                let mut open = format!("{open}{module}block({number});");
                if self.program.marked.contains(&id) {
                    open += &format!("{}::describe::mark({});", self.runtime(file), id.index());
                }
                self.wrap(file, &block.range, Layer::Block, unit, [&open, close]);
            }
        }
        for (id, DataType { file, end, capture }) in self.program.types.iter_enumerated() {
            if self.plan.is_on(self.program, Unit::Type(id)) {
                self.wrap(*file, &(end - 1..*end), Layer::Replacement, Unit::Type(id), ["", capture]);
            }
        }
    }

    fn inference(&mut self) {
        let (program, plan) = (self.program, self.plan);
        for (id, mutants) in inference::dropping(program, plan) {
            if plan.is_on(program, Unit::Inference(id)) {
                let function = &program.functions[id];
                let mut parts = inference::copies(program, plan, id, &mutants);
                parts.push(Part::Original(function.body.clone()));
                self.add(function.file, &function.body, Layer::Block, parts);
            }
        }
    }

    fn markers(&mut self) {
        for (id, Condition { file, attributes, inside, .. }) in self.program.conditions.iter_enumerated() {
            let (range, layer, [open, close]) =
                match inside.as_ref().filter(|_| self.plan.is_on(self.program, Unit::Marker(id))) {
                    Some(Inside::Body(range)) => (range, Layer::Block, ["", ""]),
                    Some(Inside::Value(range)) => (range, Layer::Probe, ["{", "}"]),
                    None => continue,
                };
            let new = |text: String| Part::New(Owner::Marker(id), text);
            let parts =
                vec![new(format!("{open}{attributes} {MARKER}")), Part::Original(range.clone()), new(close.into())];
            self.add(*file, range, layer, parts);
        }
    }

    /// Tells whether the plain edit, if any, is in what it wrote anew.
    fn constants(&mut self, has_switches: bool) -> bool {
        let (program, plan, mut holds_edit) = (self.program, self.plan, false);
        for (id, function) in
            program.functions.iter_enumerated().filter(|(id, _)| plan.is_on(program, Unit::ConstCopy(*id)))
        {
            let brace = function.range.end - 1..function.range.end;
            let parts = [Part::Original(brace.clone())].into_iter().chain(self.const_copies.const_copy(id)).collect();
            self.add(function.file, &brace, Layer::Replacement, parts);
        }
        for (id, it) in
            program.initialisers.iter_enumerated().filter(|(id, _)| plan.is_on(program, Unit::Initialiser(*id)))
        {
            let parts = self.const_copies.initialiser(id, has_switches.then(|| self.runtime(it.file)));
            self.add(it.file, &it.value, Layer::Replacement, parts);
            holds_edit |= self.const_copies.holds_edit(it.file, &it.value);
        }
        holds_edit
    }

    /// The mutants are those of one constant.
    fn values(&mut self, mutants: &[MutantId]) {
        let (program, first) = (self.program, &self.program.mutants[mutants[0]]);
        let Some(constant) = first.constant.map(|id| &program.constants[id]) else { return };
        let questions = mutants.iter().flat_map(|&id| {
            let ([open, code, close], owner) = (question(program, constant, &program.mutants[id]), Owner::Mutant(id));
            [vec![Part::New(owner, open)], self.const_copies.redirected(&code, owner), vec![Part::New(owner, close)]]
        });
        let last = constant.end - 1..constant.end;
        let parts = [Part::Original(last.clone())].into_iter().chain(questions.flatten()).collect();
        self.add(first.file, &last, Layer::Replacement, parts);
    }

    /// Whether a mutant asks for an order that its operands may lack. In a macro, the warning that tells might not be seen.
    fn may_lack_order(&self, mutant: &Mutant) -> bool {
        let (is_equality, text) = (|it: &str| it == "==" || it == "!=", &self.program.source(mutant.file).text);
        let is_scalar = |operand: &Range<usize>| {
            text[operand.clone()].parse::<proc_macro2::Literal>().is_ok() && !text[operand.clone()].contains('"')
        };
        is_equality(self.program.original_text(mutant))
            && !is_equality(&mutant.to)
            && !mutant.operands.iter().flatten().any(is_scalar)
            && mutant.function.is_some_and(|function| !self.program.functions[function].is_in_macro)
    }

    fn site(&mut self, id: SiteId, form: &Form) {
        let (program, plan) = (self.program, self.plan);
        let (site, unit) = (&program.sites[id], Unit::Site(id));
        let (file, range, runtime) = (site.file, &site.range, self.runtime(site.file));
        let new = |text: String| Part::New(Owner::Unit(unit), text);
        let arms = |code: &dyn Fn(&Mutant) -> String| -> Vec<Part<Owner>> {
            let live = site.mutants.iter().zip(1..).filter(|(mutant, _)| !plan.rejected.contains_key(mutant));
            live.map(|(&mutant, number)| {
                Part::New(Owner::Mutant(mutant), format!("{number} => {}, ", code(&program.mutants[mutant])))
            })
            .collect()
        };
        // The original comes first, so that it settles the type and an error falls on a mutant.
        // The last arm must be seen to diverge, or a variable that the others assign would not count as set.
        let rest = |close: &str| new(format!("_ => {{ {runtime}::never::<()>(); loop {{}} }} }}{close}"));
        let (switch, number) = (self.fast_paths.switch(id, runtime), self.numbering.sites.of[id]);
        let choose = format!("{switch}choose({number})");
        let watched = |watch: bool| if watch { format!("{switch}seen({number}, ") } else { "(".to_owned() };
        match form {
            Form::Operands { operator, kind } => {
                let symbol = &program.source(file).text[operator.clone()];
                let (left, right) =
                    (Part::Original(range.start..operator.start), Part::Original(operator.end..range.end));
                // Comparisons borrow both sides. For primitives, `+=` runs its right side first.
                let (operands, [open, between], names, [l, r]) = match kind {
                    Operation::Arithmetic => {
                        ([left, right], ["", ""], "__invmine_l, __invmine_r", ["__invmine_l", "__invmine_r"])
                    }
                    Operation::Comparison => {
                        ([left, right], ["&", "&"], "__invmine_l, __invmine_r", ["*__invmine_l", "*__invmine_r"])
                    }
                    Operation::Assignment => {
                        ([right, left], ["", "&mut "], "__invmine_r, __invmine_l", ["*__invmine_l", "__invmine_r"])
                    }
                };
                let ([first, second], Some(code)) = (operands, Operator::of(symbol)) else { return };
                let pick = format!("{switch}pick({number}, {runtime}::Operator::{code:?}, &{l}, &{r})");
                let mut parts = vec![
                    new(format!("{}match ({open}(", watched(*kind == Operation::Comparison))),
                    first,
                    new(format!("), {between}(")),
                    second,
                    new(format!(")) {{ ({names}) => match {pick} {{ 0 => {l} {symbol} {r}, ")),
                ];
                let ordered = format!("*{runtime}::order::sides({names}).{}()", order::METHOD);
                let left = |mutant: &Mutant| if self.may_lack_order(mutant) { &ordered } else { l };
                parts.extend(arms(&|mutant| format!("{} {} {r}", left(mutant), mutant.to)));
                parts.push(rest(" })"));
                self.add(file, range, Layer::Operands, parts);
            }
            Form::Copies { scalar } => {
                let mut parts = vec![
                    new(format!("{}match {choose} {{ 0 => ", watched(*scalar))),
                    Part::Original(range.clone()),
                    new(", ".into()),
                ];
                parts.extend(arms(&|mutant| format!("({})", flatten(&program.edited(mutant, range.clone())))));
                parts.push(rest(")"));
                self.add(file, range, Layer::Copies, parts);
            }
            Form::Chain { operators } => {
                let live = site.mutants.iter().zip(1..).filter(|(mutant, _)| !plan.rejected.contains_key(mutant));
                let numbers =
                    HashMap::<_, usize>::from_iter(live.map(|(&it, number)| (program.mutants[it].range.start, number)));
                let start = format!(
                    "{}{{ let __invmine_n = {choose}; let mut __invmine_c = {runtime}::Chain::new(",
                    watched(true)
                );
                let (mut parts, mut at, mut close) = (vec![new(start)], range.start, ");");
                for operator in operators.iter() {
                    let is_or = &program.source(file).text[operator.clone()] == "||";
                    let is_or = numbers
                        .get(&operator.start)
                        .map_or(is_or.to_string(), |it| format!("{is_or} != (__invmine_n == {it})"));
                    parts.extend([
                        Part::Original(at..operator.start),
                        new(format!("{close} if __invmine_c.goes_on({is_or}) {{ __invmine_c.value = ")),
                    ]);
                    (at, close) = (operator.end, "; }");
                }
                parts.extend([Part::Original(at..range.end), new(format!("{close} __invmine_c.value }})"))]);
                self.add(file, range, Layer::Operands, parts);
            }
            Form::Body => {
                let mut parts = vec![new(format!("match {choose} {{ 0 => {{}} "))];
                parts.extend(arms(&|mutant| format!("return {}", mutant.to)));
                parts.extend([rest(";"), Part::Original(range.clone())]);
                self.add(file, range, Layer::Block, parts);
            }
            Form::Scope => {
                let mut parts =
                    vec![new(format!("match {choose} {{ 0 => {{")), Part::Original(range.clone()), new("} ".into())];
                parts.extend(arms(&|mutant| flatten(&format!("{{{}}}", program.edited(mutant, range.clone())))));
                parts.push(rest(""));
                self.add(file, range, Layer::Scope, parts);
            }
            Form::Statement => {
                self.wrap(file, range, Layer::Statement, unit, [&format!("if {choose} == 0 {{ "), " };"])
            }
            Form::Guard { .. } if range.is_empty() => {
                self.wrap(file, range, Layer::Statement, unit, ["", &format!(" if {choose} == 0")])
            }
            Form::Guard { has_let: true } => {
                self.wrap(file, range, Layer::Statement, unit, ["", &format!(" && {choose} == 0")])
            }
            Form::Guard { has_let: false } => {
                self.wrap(file, range, Layer::Statement, unit, ["(", &format!(") && {choose} == 0")])
            }
        }
    }
}
