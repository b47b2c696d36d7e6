//! For each function and each test, a hash of its own source and of all that it names, however indirectly.
//!
//! A name stands for every item that has it. A function of the program is seen to run, so naming one
//! takes in only its signature.

use super::examples::example_at;
use super::source_items::{self, Code, Kind, SourceItem};
use index_vec::IndexVec;
use invmine_model::{Case, FunctionId, Names, Program, SourceFile, TestName, TestTarget, data_hash, text_hash};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Visitable, Walker};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The name of a test, example or benchmark target, which no other code can name; or `None` for the rest.
pub type ItemTarget = Option<String>;

/// A file that the compiler read.
pub struct Input {
    pub source: SourceFile,
    /// Of its very bytes.
    pub digest: String,
    pub targets: BTreeSet<ItemTarget>,
}

struct Placed {
    item: SourceItem,
    /// Its position among the inputs.
    file: usize,
    function: Option<FunctionId>,
    /// Whether it is a function with a constant inside it that calls a const copy.
    holds_constant: bool,
}

#[derive(Default)]
pub struct Outline {
    pub functions: IndexVec<FunctionId, String>,
    /// What may affect any code of a target, as hashes, each with the name of its file.
    pub everywhere: BTreeMap<ItemTarget, BTreeMap<String, String>>,
    /// Of the very bytes of every input.
    pub exact: String,
    inputs: Vec<Input>,
    items: Vec<Placed>,
    /// The hash of each item with all that it names, and then that of each name.
    deep: Vec<String>,
    names: HashMap<(String, ItemTarget), NodeIndex>,
    graph: DiGraph<String, ()>,
}

/// The code that names, however indirectly, a constant whose value may come from one function.
pub struct Dependents<'a> {
    outline: &'a Outline,
    /// By their positions in the graph, where the items come first.
    nodes: HashSet<usize>,
}

impl Dependents<'_> {
    /// `functions` are those that the test runs.
    pub fn include(&self, test: &TestName, functions: &HashSet<FunctionId>) -> bool {
        let items = &self.outline.items;
        let is_run =
            |it: &Placed| it.item.kind == Kind::Global || it.function.is_some_and(|id| functions.contains(&id));
        self.nodes.iter().filter_map(|&node| items.get(node)).any(is_run)
            || self.outline.nodes_of(test).is_none_or(|(own, _)| own.iter().any(|node| self.nodes.contains(node)))
    }
}

/// What an item of test code mentions to take in its file's `use x::*`.
fn scope_name(file: usize) -> String {
    format!("*{file}")
}

/// A test is reached only by a call from other test code.
fn test_name(name: &str) -> String {
    format!("#{name}")
}

impl Outline {
    pub fn new(program: &Program, inputs: Vec<Input>) -> Self {
        let exact = data_hash(&Vec::from_iter(inputs.iter().map(|it| (&it.source.name, &it.digest))));
        let mut outline = Self { exact, inputs, ..Self::default() };
        outline.cut(program);
        outline.link();
        outline.functions = program.functions.iter().map(|_| outline.exact.clone()).collect();
        for (index, function) in outline.items.iter().enumerate().filter_map(|(index, it)| Some((index, it.function?)))
        {
            outline.functions[function].clone_from(&outline.deep[index]);
        }
        for (id, function) in program.functions.iter_enumerated().filter(|(_, it)| it.is_in_macro) {
            let holds = |it: &Placed| {
                it.item.range.contains(&function.body.start)
                    && outline.inputs[it.file].source.path == program.source(function.file).path
            };
            if let Some(index) = outline.items.iter().rposition(holds) {
                outline.functions[id].clone_from(&outline.deep[index]);
            }
        }
        for (Placed { file, .. }, hash) in
            outline.items.iter().zip(&outline.deep).filter(|(it, _)| it.item.kind == Kind::Global)
        {
            let Input { source, targets, .. } = &outline.inputs[*file];
            for target in targets {
                outline.everywhere.entry(target.clone()).or_default().insert(hash.clone(), source.name.clone());
            }
        }
        outline
    }

    fn cut(&mut self, program: &Program) {
        let starts =
            program.functions.iter_enumerated().map(|(id, it)| ((&program.source(it.file).path, it.range.start), id));
        let starts = HashMap::<_, _>::from_iter(starts);
        for (file, Input { source, digest, targets }) in self.inputs.iter().enumerate() {
            let is_product = program.files.iter().any(|it| it.source.path == source.path);
            let Some(items) =
                super::is_rust(&source.path).then(|| source_items::source_items(source, !is_product)).flatten()
            else {
                for target in targets {
                    self.everywhere.entry(target.clone()).or_default().insert(digest.clone(), source.name.clone());
                }
                continue;
            };
            for item in items {
                let function =
                    item.signature.as_ref().and_then(|(start, _)| starts.get(&(&source.path, *start)).copied());
                let holds = |(start, _): &(usize, Code)| {
                    let mut own = program.initialisers.iter().filter(|it| program.source(it.file).path == source.path);
                    own.any(|it| (*start..item.range.end).contains(&it.value.start))
                };
                let holds_constant = item.signature.as_ref().is_some_and(holds);
                self.items.push(Placed { item, file, function, holds_constant });
            }
        }
        let is_about_tests = |item: &SourceItem| {
            item.code.mentions.iter().any(|word| ["test", "proptest", "quickcheck"].contains(&&**word))
        };
        let macros = self.items.iter().map(|it| &it.item).filter(|it| it.kind == Kind::Macro && is_about_tests(it));
        let makes_tests = Names::from_iter(macros.flat_map(|it| it.names.clone()));
        for Placed { item, file, .. } in &mut self.items {
            match item.kind {
                Kind::MacroCall
                    if item.code.mentions.contains("test") && !item.code.mentions.contains("cfg")
                        || !item.code.mentions.is_disjoint(&makes_tests) =>
                {
                    (item.names, item.is_test_code) =
                        (item.code.declares.iter().map(|name| test_name(name)).collect(), true);
                }
                Kind::Scope if item.is_test_code => item.names = [scope_name(*file)].into(),
                // Any other call may define anything, under any name.
                Kind::MacroCall | Kind::Scope => item.kind = Kind::Global,
                _ => {}
            }
        }
    }

    /// What an item uses, under the names by which those are found.
    fn used<'a>(&'a self, placed: &'a Placed, code: &'a Code) -> impl Iterator<Item = NodeIndex> {
        let mut names = code.mentions.clone();
        if placed.item.is_test_code {
            names.extend(code.calls.iter().map(|name| test_name(name)).chain([scope_name(placed.file)]));
        }
        let targets = self.inputs[placed.file].targets.iter().cloned().chain([None]);
        targets.flat_map(move |target| {
            names.clone().into_iter().filter_map(move |name| self.names.get(&(name, target.clone())).copied())
        })
    }

    /// Hashes a graph in which each item leads to its names, and each name to the items that have it.
    fn link(&mut self) {
        let mut graph = DiGraph::<String, ()>::new();
        for Placed { item, .. } in &self.items {
            graph.add_node(item.code.hash.clone() + if item.code.includes_source { &self.exact } else { "" });
        }
        let mut signatures = Vec::new();
        for (index, Placed { item, file, function, .. }) in self.items.iter().enumerate() {
            let mut named = NodeIndex::new(index);
            if let Some((_, header)) =
                item.signature.as_ref().filter(|_| function.is_some() && item.kind == Kind::Function)
            {
                named = graph.add_node(header.hash.clone());
                signatures.push((named, index, header));
            }
            for name in
                item.names.iter().map(|name| if item.kind == Kind::Test { test_name(name) } else { name.clone() })
            {
                for target in &self.inputs[*file].targets {
                    let node = *self
                        .names
                        .entry((name.clone(), target.clone()))
                        .or_insert_with(|| graph.add_node(String::new()));
                    graph.add_edge(node, named, ());
                }
            }
        }
        let wholes = self.items.iter().enumerate().map(|(index, it)| (NodeIndex::new(index), index, &it.item.code));
        for (node, index, code) in wholes.chain(signatures) {
            graph.extend_with_edges(self.used(&self.items[index], code).map(|name| (node, name)));
        }
        // Each circle of names comes after all that it leads to.
        let mut deep = vec![String::new(); graph.node_count()];
        for circle in petgraph::algo::kosaraju_scc(&graph) {
            let reached = circle.iter().flat_map(|&node| graph.neighbors(node)).map(|node| &deep[node.index()]);
            let hash = data_hash(&BTreeSet::from_iter(
                circle.iter().map(|&node| &graph[node]).chain(reached).filter(|it| !it.is_empty()),
            ));
            for node in circle {
                deep[node.index()] = text_hash(format!("{hash}{}", graph[node]));
            }
        }
        (self.deep, self.graph) = (deep, graph);
    }

    /// The files that were read, by their names in reports.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn of_test(&self, test: &TestName) -> String {
        let Some((nodes, rest)) = self.nodes_of(test) else { return self.exact.clone() };
        data_hash(&(BTreeSet::from_iter(nodes.into_iter().map(|node| &self.deep[node])), rest))
    }

    /// What a test and the test code that it uses mention. `None` if it may be anything.
    pub fn named_by(&self, test: &TestName) -> Option<Names> {
        if let Some((file, line)) = test.doctest() {
            let source = &self.inputs.iter().find(|input| input.source.name == file)?.source;
            return Some(source_items::words(&example_at(&source.text, line)?).collect());
        }
        let own = self.nodes_of(test)?.0.into_iter().map(NodeIndex::new).collect();
        let used = Dfs::from_parts(own, self.graph.visit_map()).iter(&self.graph);
        let used = used.filter_map(|node| self.items.get(node.index())).filter(|it| it.item.is_test_code);
        Some(used.flat_map(|it| it.item.code.mentions.clone()).collect())
    }

    /// The items or names that make a test, and what else tells it from others. `None` if it may be anything.
    fn nodes_of(&self, test: &TestName) -> Option<(Vec<usize>, String)> {
        let target = match &test.target {
            TestTarget::Named { kind, name } if kind != "bin" => Some(name.clone()),
            _ => None,
        };
        let path = match &test.case {
            Case::Doctest { line, .. } => return self.nodes_of_example(&test.file, *line),
            Case::AllBinaries => return None,
            Case::Function(path) => Names::from_iter(source_items::words(path)),
            Case::AllFunctions | Case::OwnHarness => Names::new(),
        };
        let is_own =
            |(_, it): &(usize, &Placed)| it.item.is_test_code && self.inputs[it.file].targets.contains(&target);
        let own = Vec::from_iter(self.items.iter().enumerate().filter(is_own));
        // A macro may turn a function into a module of tests, or make up their names.
        let defines = |item: &SourceItem| match item.kind {
            Kind::MacroCall => !item.code.mentions.is_disjoint(&path),
            kind => matches!(kind, Kind::Test | Kind::Function) && !item.names.is_disjoint(&path),
        };
        let is_found = own.iter().any(|(_, it)| defines(&it.item));
        let nodes = own.iter().filter(|(_, it)| !is_found || defines(&it.item)).map(|(node, _)| *node).collect();
        let everywhere =
            self.everywhere.get(&target).filter(|_| target.is_some()).map(|all| Vec::from_iter(all.keys()));
        Some((nodes, data_hash(&(&test.case, everywhere))))
    }

    fn nodes_of_example(&self, file: &str, line: usize) -> Option<(Vec<usize>, String)> {
        let example = example_at(&self.inputs.iter().find(|input| input.source.name == file)?.source.text, line)?;
        let named = source_items::words(&example).filter_map(|word| self.names.get(&(word, None)));
        Some((named.map(|node| node.index()).collect(), example.clone()))
    }

    /// `None` if the function is no item of its own.
    pub fn dependents(&self, function: FunctionId) -> Option<Dependents<'_>> {
        let graph = Reversed(&self.graph);
        let naming = |nodes| Dfs::from_parts(nodes, graph.visit_map()).iter(graph);
        let own = NodeIndex::new(self.items.iter().position(|it| it.function == Some(function))?);
        let is_constant = |it: &Placed| it.item.kind == Kind::Value && it.item.signature.is_none() || it.holds_constant;
        let constants = naming(vec![own]).filter(|node| self.items.get(node.index()).is_some_and(is_constant));
        Some(Dependents { outline: self, nodes: naming(constants.collect()).map(NodeIndex::index).collect() })
    }

    /// An item and all that uses it. Whether a changed constant compiles is decided there.
    pub fn of_users(&self, name: &str) -> String {
        let is_through = |kind| !matches!(kind, Kind::Function | Kind::Test);
        let users = source_items::users(self.items.iter().map(|it| &it.item), [name.to_owned()].into(), is_through);
        data_hash(&BTreeSet::from_iter(users.into_iter().map(|index| &self.deep[index])))
    }
}
