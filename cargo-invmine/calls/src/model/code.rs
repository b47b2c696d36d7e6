//! Generated code as a small tree, which a driver and a written test each print in their own way.

use invmine_runtime::driver::show;
use regex::Regex;
use serde::Serialize;
use std::fmt::{self, Display};
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Code {
    /// Tokens that are written as they are.
    Text(String),
    /// A test may import it. It starts with `crate` if it is the project's.
    Path(String),
    /// The name of an item that a test's file must hold, and that item's source.
    Helper(String, Box<Code>),
    /// What fills the hole with this number.
    Argument(usize),
    /// The variable for the value that a test's statement binds.
    Binding,
    Node(Form, Vec<Code>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Form {
    /// Its parts, one after the other.
    Joined,
    /// Likewise, but it needs brackets where it is an operand.
    Loose,
    /// A value, and what follows it, such as `.len`.
    Suffixed,
    /// A function, and its arguments.
    Call,
    Prefix(&'static str),
    /// The operator has its spaces.
    Binary(&'static str),
    /// Its parameters between bars, and its body.
    Closure,
}

/// Joins texts and code.
#[macro_export]
macro_rules! code {
    ($($part:expr),* $(,)?) => {
        $crate::model::Code::Node($crate::model::Form::Joined, vec![$($crate::model::Code::from($part)),*])
    };
}

impl Default for Code {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl<T: AsRef<str>> From<T> for Code {
    fn from(text: T) -> Self {
        Self::Text(text.as_ref().into())
    }
}

impl From<&Code> for Code {
    fn from(code: &Code) -> Self {
        code.clone()
    }
}

pub fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

/// As code must write it, even if it is a keyword.
pub fn escaped(name: &str) -> String {
    if syn::parse_str::<syn::Ident>(name).is_ok() { name.into() } else { format!("r#{name}") }
}

impl Code {
    pub fn helper(name: &str, source: impl Into<Self>) -> Self {
        Self::Helper(name.into(), Box::new(source.into()))
    }

    pub fn path(path: &str) -> Self {
        Self::Path(path.into())
    }

    /// A value as a driver shows it, with each type by its whole path.
    pub fn shown(text: &str) -> Self {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\b((?:crate|std)(?:::(?:r#)?\p{Ll}\w*)*::\p{Lu}\w*)"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        let text = &text.replace(show::WIDE, "");
        let mut parts = Vec::new();
        let mut copied = 0;
        for path in TOKEN.captures_iter(text).filter_map(|token| token.get(1)) {
            parts.extend([text[copied..path.start()].into(), Self::path(path.as_str())]);
            copied = path.end();
        }
        parts.push(text[copied..].into());
        Self::Node(Form::Joined, parts)
    }

    /// With commas between.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::from_iter(items.into_iter().flat_map(|item| [", ".into(), item]).skip(1));
        if parts.len() == 1 { parts.remove(0) } else { Self::Node(Form::Joined, parts) }
    }

    pub fn tuple(fields: Vec<Self>) -> Self {
        let end = if fields.len() == 1 { ",)" } else { ")" };
        code!["(", Self::list(fields), end]
    }

    pub fn call(&self, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self::Node(Form::Call, [self.clone()].into_iter().chain(arguments).collect())
    }

    /// An item of this type, such as its `new`.
    pub fn member(&self, name: &str) -> Self {
        code![self, "::", name]
    }

    pub fn then(&self, suffix: impl Into<Self>) -> Self {
        Self::Node(Form::Suffixed, vec![self.clone(), suffix.into()])
    }

    pub fn method(&self, name: impl Into<Self>, arguments: impl IntoIterator<Item = Self>) -> Self {
        self.then(code![".", name.into()]).call(arguments)
    }

    /// As a text. `flags` stand after the colon.
    pub fn formatted(&self, flags: &str) -> Self {
        if flags.is_empty() { self.then(".to_string()") } else { code!["format!(\"{:", flags, "}\", ", self, ")"] }
    }

    pub fn prefixed(&self, operator: &'static str) -> Self {
        Self::Node(Form::Prefix(operator), vec![self.clone()])
    }

    pub fn binary(&self, operator: &'static str, right: impl Into<Self>) -> Self {
        Self::Node(Form::Binary(operator), vec![self.clone(), right.into()])
    }

    pub fn closure(parameters: &str, body: Self) -> Self {
        Self::Node(Form::Closure, vec![format!("|{parameters}| ").into(), body])
    }

    pub fn form(&self) -> Option<Form> {
        if let Self::Node(form, _) = self { Some(*form) } else { None }
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::Node(_, parts) = self { parts } else { &[] }
    }

    /// Whether it needs brackets before a `.`.
    pub fn is_compound(&self) -> bool {
        matches!(self.form(), Some(Form::Loose | Form::Prefix(_) | Form::Binary(_) | Form::Closure))
    }

    /// Itself, and all that is in it.
    pub fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.parts().iter().flat_map(Self::nodes)).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.nodes().into_iter().filter_map(|node| if let Self::Path(path) = node { Some(&**path) } else { None })
    }

    /// Gives each node to `rewrite`, the innermost first.
    pub fn rewritten(&self, rewrite: &mut dyn FnMut(Self) -> Self) -> Self {
        let Self::Node(form, parts) = self else { return rewrite(self.clone()) };
        let parts = parts.iter().map(|part| part.rewritten(rewrite)).collect();
        rewrite(Self::Node(*form, parts))
    }

    pub fn with_arguments(&self, mut argument: impl FnMut(usize) -> Self) -> Self {
        self.rewritten(&mut |node| if let Self::Argument(index) = node { argument(index) } else { node })
    }

    pub fn with_binding(&self, variable: &str) -> Self {
        self.rewritten(&mut |node| if node == Self::Binding { variable.into() } else { node })
    }

    /// The name and source of each helper that it needs, and that those need.
    pub fn helpers(&self) -> Vec<(&str, &Self)> {
        let mut all = Vec::new();
        for node in self.nodes() {
            if let Self::Helper(name, source) = node {
                all.push((&**name, &**source));
                all.extend(source.helpers());
            }
        }
        all
    }

    pub fn with_paths(&self, mut spell: impl FnMut(&str) -> String) -> Self {
        self.rewritten(&mut |node| if let Self::Path(path) = &node { spell(path).into() } else { node })
    }

    /// As a reader is shown it, with each path cut to its last name.
    pub fn readable(&self) -> String {
        self.with_paths(|path| last_name(path).into()).to_string()
    }

    /// About the number of its characters.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Path(text) | Self::Helper(text, _) => text.len(),
            Self::Argument(_) | Self::Binding => 3,
            Self::Node(_, parts) => parts.iter().map(Self::size).sum(),
        }
    }
}

impl Display for Code {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        let bracketed = |code: &Self| if code.is_compound() { format!("({code})") } else { code.to_string() };
        let operand = |code: &Self| match code.form() {
            Some(Form::Prefix(_)) => code.to_string(),
            _ => bracketed(code),
        };
        match self {
            Self::Text(text) | Self::Path(text) | Self::Helper(text, _) => output.write_str(text),
            Self::Argument(_) | Self::Binding => output.write_str("_"),
            Self::Node(Form::Suffixed, parts) => write!(output, "{}{}", bracketed(&parts[0]), parts[1]),
            Self::Node(Form::Call, parts) => write!(output, "{}({})", parts[0], Self::list(parts[1..].to_vec())),
            Self::Node(Form::Prefix(operator), parts) => write!(output, "{operator}{}", operand(&parts[0])),
            Self::Node(Form::Binary(operator), parts) => {
                write!(output, "{}{operator}{}", operand(&parts[0]), operand(&parts[1]))
            }
            Self::Node(_, parts) => parts.iter().try_for_each(|part| part.fmt(output)),
        }
    }
}

#[test]
fn brackets_stand_only_where_they_are_needed() {
    let sum = Code::Argument(0).binary(" + ", Code::Argument(1).prefixed("-"));
    let code = sum.method("pow", [sum.clone()]).prefixed("*").prefixed("&");
    assert_eq!(code.with_arguments(|index| ["a", "b"][index].into()).to_string(), "&*(a + -b).pow(a + -b)");
}

#[test]
fn a_shown_value_has_paths_only_outside_its_texts() {
    let shown = Code::shown(r#"crate::r#type::Word::Of("std::a::B \" crate::C", '"', std::time::UNIX_EPOCH)"#);
    assert_eq!(shown.readable(), r#"Word::Of("std::a::B \" crate::C", '"', UNIX_EPOCH)"#);
}
