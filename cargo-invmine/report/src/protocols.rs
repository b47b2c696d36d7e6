//! Class interface models, as JSON, text, DOT and Mermaid.

use super::text::{BOLD, count, printable};
use invmine_analysis::history::{Event, History};
use invmine_analysis::protocol::{Chain, Counts, Factors, Misuse};
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BTreeMap};

/// The rarest are the likeliest to be mistakes.
const SHOWN_MISUSES: usize = 3;
/// What more than one in so many objects does is not rare, however seldom each does it.
const RARE: u64 = 5;
/// The calls that are shown before one that breaks the model.
const LEAD_UP: usize = 4;
/// Of a line, and the least and most of its column of methods.
const WIDTH: usize = 100;
const COLUMN: [usize; 2] = ["(start)".len(), 24];

#[derive(Clone, Serialize, Deserialize)]
pub struct Protocol {
    #[serde(rename = "type")]
    pub name: String,
    pub start: Vec<String>,
    pub end: Vec<String>,
    pub transitions: Vec<[String; 2]>,
    /// For start methods, end methods and transitions.
    pub thresholds: [f64; 3],
    pub counts: Chain,
    /// The rarest first.
    pub misuses: Vec<MisuseRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MisuseRecord {
    pub text: String,
    /// The objects that do it, the first one's test, and its calls up to there.
    pub objects: usize,
    pub test: String,
    pub calls: Vec<String>,
    /// Whether too many objects do it for it to be a mistake.
    #[serde(default)]
    pub is_common: bool,
}

/// Whether nothing follows its method more often. The model leaves out every step of a method that has many.
fn is_usual(chain: &Chain, misuse: &Misuse) -> bool {
    let most = |counts: &Counts| counts.next.values().copied().fold(counts.last, u64::max);
    match *misuse {
        Misuse::Start(first) => chain.methods.values().all(|other| other.first <= chain.methods[first].first),
        Misuse::Transition(from, to) => chain.methods[from].next[to] == most(&chain.methods[from]),
        Misuse::End(last) => chain.methods[last].last == most(&chain.methods[last]),
    }
}

impl Protocol {
    pub fn new(name: &str, chain: &Chain, factors: Factors, histories: &[History]) -> Self {
        let (model, mut misuses) = (chain.interface(factors), BTreeMap::<Misuse, MisuseRecord>::new());
        let closing = model.end.iter().filter(|method| chain.methods[**method].next.is_empty());
        let ends = Vec::from_iter(closing.map(|method| format!("`{method}`")));
        for history in histories {
            let calls: Vec<&str> = history.events.iter().map(Event::name).collect();
            let first_of_each: BTreeMap<_, _> =
                model.misuses(&calls).into_iter().rev().map(|(position, misuse)| (misuse, position)).collect();
            for (misuse, position) in first_of_each.into_iter().filter(|(misuse, _)| !is_usual(chain, misuse)) {
                let text = match misuse {
                    Misuse::Start(first) => format!("it starts with `{first}`"),
                    Misuse::Transition(from, to) => format!("`{to}` comes right after `{from}`"),
                    Misuse::End(last) if matches!(ends.len(), 1 | 2) => {
                        format!("it ends after `{last}`, with no {}", ends.join(" or "))
                    }
                    Misuse::End(last) => format!("it ends after `{last}`"),
                };
                let lead_up = calls[position.saturating_sub(LEAD_UP)..=position].iter().map(|&call| call.to_owned());
                let calls = (position > LEAD_UP).then(|| "…".into()).into_iter().chain(lead_up).collect();
                let first = MisuseRecord { text, objects: 0, test: history.test.to_string(), calls, is_common: false };
                misuses.entry(misuse).or_insert(first).objects += 1;
            }
        }
        let mut misuses: Vec<MisuseRecord> = misuses.into_values().collect();
        misuses.sort_by_key(|misuse| misuse.objects);
        for misuse in &mut misuses {
            misuse.is_common = misuse.objects > 1 && misuse.objects as u64 * RARE > chain.histories;
        }
        let [start, end] =
            [&model.start, &model.end].map(|methods| methods.iter().map(|&method| method.to_owned()).collect());
        let transitions = model.transitions.iter().map(|&(from, to)| [from.into(), to.into()]).collect();
        let (thresholds, counts) = (model.thresholds, chain.clone());
        Self { name: name.into(), start, end, transitions, thresholds, counts, misuses }
    }

    /// Each method, in the order in which it can first be called, with what may follow it.
    pub fn sequels(&self) -> Vec<(&str, Vec<&str>)> {
        let (mut order, mut done) = (Vec::from_iter(self.start.iter().map(String::as_str)), Vec::new());
        while let Some(&method) = order.get(done.len()) {
            let mut next: Vec<&str> =
                self.transitions.iter().filter(|[from, _]| from == method).map(|[_, to]| &**to).collect();
            next.sort_by_key(|to| Reverse(self.counts.methods[method].next[*to]));
            order.extend(Vec::from_iter(next.iter().filter(|to| !order.contains(to))));
            done.push((method, next));
        }
        done
    }

    fn text(&self, all: bool) -> String {
        let mut text = String::new();
        let longest = self.counts.methods.keys().map(|method| method.chars().count()).max();
        let width = longest.unwrap_or(0).clamp(COLUMN[0], COLUMN[1]);
        let mut line = |from: &str, next: Vec<&str>| {
            text += &format!("  {from:<width$} →");
            for (method, separator) in next.iter().zip([" "].into_iter().chain(std::iter::repeat(", "))) {
                let is_full = text.lines().last().is_some_and(|line| line.chars().count() + method.len() > WIDTH);
                text += &if is_full && separator != " " {
                    format!(",\n  {:width$}   {method}", "")
                } else {
                    format!("{separator}{method}")
                };
            }
            text += "\n";
        };
        line("(start)", self.start.iter().map(String::as_str).collect());
        for (method, next) in self.sequels() {
            line(method, next.into_iter().chain(self.end.iter().any(|end| end == method).then_some("(end)")).collect());
        }
        let limit = if all { usize::MAX } else { SHOWN_MISUSES };
        for MisuseRecord { text: what, objects, test, calls, is_common } in self.misuses.iter().take(limit) {
            let (objects, calls) = (count(*objects, "object"), calls.join(", "));
            let kind = if *is_common { "also done" } else { "possible misuse" };
            text += &format!("  {kind}, by {objects}: {what}\n    test `{test}`: {calls}\n");
        }
        if self.misuses.len() > limit {
            text += &format!("  `--all` shows the other {}.\n", self.misuses.len() - limit);
        }
        let objects = count(self.counts.histories as usize, "object");
        format!("{BOLD}{}{BOLD:#}  {objects}\n{}\n", printable(&self.name), printable(&text))
    }

    /// Nodes are numbered, so a method's name is only ever a label.
    fn edges(&self, index: usize) -> (Vec<(String, &str)>, Vec<[String; 2]>) {
        let node = |method: &String| {
            format!("n{index}_{}", self.counts.methods.keys().position(|known| known == method).unwrap_or(0))
        };
        let nodes = self.counts.methods.keys().map(|method| (node(method), &**method)).collect();
        let starts = self.start.iter().map(|method| [format!("start{index}"), node(method)]);
        let ends = self.end.iter().map(|method| [node(method), format!("stop{index}")]);
        (nodes, starts.chain(self.transitions.iter().map(|pair| pair.each_ref().map(node))).chain(ends).collect())
    }
}

pub fn text(protocols: &[Protocol], all: bool) -> String {
    match protocols {
        [] => "No object had two different methods called on it, so there is no protocol.\n".into(),
        _ => protocols.iter().map(|protocol| protocol.text(all)).collect(),
    }
}

pub fn dot(protocols: &[Protocol]) -> String {
    let quote = |text: &str| format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""));
    let mut text = "digraph protocols {\n  rankdir=LR;\n".to_owned();
    for (index, protocol) in protocols.iter().enumerate() {
        let ((nodes, edges), name) = (protocol.edges(index), quote(&protocol.name));
        text += &format!("  subgraph cluster{index} {{\n    label={name};\n    start{index} [shape=point];\n");
        text += &format!("    stop{index} [shape=doublecircle, label=\"\", width=0.15];\n");
        text.extend(nodes.iter().map(|(node, method)| format!("    {node} [label={}];\n", quote(method))));
        text.extend(edges.iter().map(|[from, to]| format!("    {from} -> {to};\n")));
        text += "  }\n";
    }
    text + "}\n"
}

pub fn mermaid(protocols: &[Protocol]) -> String {
    let escape = |c: char| if c.is_alphanumeric() || c == '_' { c.to_string() } else { format!("#{};", u32::from(c)) };
    let quote = |text: &str| format!("\"{}\"", text.chars().map(escape).collect::<String>());
    let mut text = "flowchart LR\n".to_owned();
    for (index, protocol) in protocols.iter().enumerate() {
        let ((nodes, edges), name) = (protocol.edges(index), quote(&protocol.name));
        text += &format!("  subgraph type{index} [{name}]\n    start{index}((\" \"))\n    stop{index}(((\" \")))\n");
        text.extend(nodes.iter().map(|(node, method)| format!("    {node}[{}]\n", quote(method))));
        text.extend(edges.iter().map(|[from, to]| format!("    {from} --> {to}\n")));
        text += "  end\n";
    }
    text
}
