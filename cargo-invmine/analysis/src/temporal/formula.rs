//! LTL formulas, and their text.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unary {
    Not,
    Next,
    Always,
    Eventually,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binary {
    Iff,
    Implies,
    Or,
    And,
    Until,
    WeakUntil,
    Release,
    StrongRelease,
}

impl Binary {
    /// Its symbol; how tightly it binds; and what `!` makes of it, once `->` and `<->` are gone.
    pub fn traits(self) -> (&'static str, u8, Self) {
        match self {
            Self::Iff => ("<->", 0, self),
            Self::Implies => ("->", 1, self),
            Self::Or => ("|", 2, Self::And),
            Self::And => ("&", 3, Self::Or),
            Self::Until => ("U", 4, Self::Release),
            Self::WeakUntil => ("W", 4, Self::StrongRelease),
            Self::Release => ("R", 4, Self::Until),
            Self::StrongRelease => ("M", 4, Self::WeakUntil),
        }
    }

    pub fn precedence(self) -> u8 {
        self.traits().1
    }
}

impl Unary {
    /// Its symbol, and what `!` makes of it.
    fn traits(self) -> (&'static str, Self) {
        match self {
            Self::Not => ("!", self),
            Self::Next => ("X", self),
            Self::Always => ("G", Self::Eventually),
            Self::Eventually => ("F", Self::Always),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Truth(bool),
    /// A position among the formula's atoms.
    Atom(usize),
    Unary(Unary, Box<Node>),
    Binary(Box<Node>, Binary, Box<Node>),
}

/// A variable or a constant of a formula.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom {
    /// As it was written, without quotes.
    pub name: String,
    /// A constant names one proposition. A variable is bound to each in turn.
    pub is_constant: bool,
}

/// An LTL formula over finite traces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula {
    pub(super) root: Node,
    /// Each once, in the order in which they first appear.
    pub atoms: Vec<Atom>,
}

impl Node {
    pub fn join(self, operator: Binary, right: Self) -> Self {
        Self::Binary(self.into(), operator, right.into())
    }

    /// With `!` only on atoms, and no `->` or `<->`.
    pub fn normal(&self, is_negated: bool) -> Self {
        use Binary::*;
        match self {
            Self::Truth(value) => Self::Truth(*value != is_negated),
            Self::Atom(_) if is_negated => Self::Unary(Unary::Not, self.clone().into()),
            Self::Atom(_) => self.clone(),
            Self::Unary(Unary::Not, inner) => inner.normal(!is_negated),
            Self::Unary(operator, inner) => {
                let (_, dual) = operator.traits();
                Self::Unary(if is_negated { dual } else { *operator }, inner.normal(is_negated).into())
            }
            Self::Binary(left, Iff, right) => {
                let both = |is_left_negated: bool| {
                    left.normal(is_left_negated).join(And, right.normal(is_left_negated != is_negated))
                };
                both(false).join(Or, both(true))
            }
            Self::Binary(left, Implies, right) => {
                left.normal(!is_negated).join(if is_negated { And } else { Or }, right.normal(is_negated))
            }
            Self::Binary(left, operator, right) => {
                let (.., dual) = operator.traits();
                left.normal(is_negated).join(if is_negated { dual } else { *operator }, right.normal(is_negated))
            }
        }
    }

    fn text(&self, names: &[String]) -> String {
        match self {
            Self::Truth(value) => value.to_string(),
            Self::Atom(index) => names[*index].clone(),
            Self::Unary(operator, inner) => {
                let ((symbol, _), text) = (operator.traits(), inner.text(names));
                match **inner {
                    Self::Binary(..) => format!("{symbol}({text})"),
                    Self::Atom(_) if text.contains(' ') && !text.starts_with('"') => format!("{symbol}({text})"),
                    Self::Atom(_) | Self::Truth(_) if *operator != Unary::Not => format!("{symbol} {text}"),
                    _ => format!("{symbol}{text}"),
                }
            }
            Self::Binary(left, operator, right) => {
                let side = |side: &Self, is_left: bool| match side {
                    Self::Binary(_, inner, _)
                        if !(is_left && inner == operator && matches!(inner, Binary::And | Binary::Or)) =>
                    {
                        format!("({})", side.text(names))
                    }
                    _ => side.text(names),
                };
                format!("{} {} {}", side(left, true), operator.traits().0, side(right, false))
            }
        }
    }
}

impl Formula {
    /// With these names for its atoms.
    pub fn text_with(&self, names: &[String]) -> String {
        self.root.text(names)
    }

    /// As it would be typed, with constants in quotes.
    pub fn text(&self) -> String {
        let name = |Atom { name, is_constant }: &Atom| {
            if *is_constant { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")) } else { name.clone() }
        };
        self.text_with(&self.atoms.iter().map(name).collect::<Vec<_>>())
    }
}
