//! Expressions in which equal parts are shared, and their derivatives.

use std::cell::RefCell;
use std::collections::HashMap;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use driftwell_problem::{Binary, Expression, Unary};

/// Whole powers up to this become products.
const MOST_FACTORS: f64 = 64.0;

/// An operation on earlier nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// The bits of a number.
    Constant(u64),
    Input(usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    If(usize, usize, usize),
}

impl Node {
    pub fn arguments(self) -> Vec<usize> {
        match self {
            Self::Constant(_) | Self::Input(_) => Vec::new(),
            Self::Unary(_, a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::If(a, b, c) => vec![a, b, c],
        }
    }

    /// Whether its value changes in steps.
    fn is_step(self) -> bool {
        use Binary::{Add, Atan2, Divide, Hypot, Max, Min, Multiply, Power, Subtract};
        match self {
            Self::Unary(function, _) => matches!(function, Unary::Sign | Unary::Floor | Unary::Ceil),
            Self::Binary(operation, ..) => {
                !matches!(operation, Add | Subtract | Multiply | Divide | Power | Min | Max | Atan2 | Hypot)
            }
            _ => false,
        }
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub(super) nodes: RefCell<Vec<Node>>,
    known: RefCell<HashMap<Node, usize>>,
}

/// A node, with the arithmetic that adds more.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(super) graph: &'a Graph,
    pub(super) index: usize,
}

impl Graph {
    fn add(&self, node: Node) -> Term<'_> {
        let index = *self.known.borrow_mut().entry(node).or_insert_with(|| {
            self.nodes.borrow_mut().push(node);
            self.nodes.borrow().len() - 1
        });
        Term { graph: self, index }
    }

    pub fn constant(&self, value: f64) -> Term<'_> {
        self.add(Node::Constant(value.to_bits()))
    }

    pub fn input(&self, index: usize) -> Term<'_> {
        self.add(Node::Input(index))
    }

    /// A formula with these terms for its variables.
    pub fn of<'a>(&'a self, tree: &Expression, variables: &[Term<'a>]) -> Term<'a> {
        match tree {
            Expression::Number(value) => self.constant(*value),
            Expression::Variable(index) => variables[*index],
            Expression::Unary(function, argument) => self.of(argument, variables).unary(*function),
            Expression::Chain(first, rest) => (rest.iter())
                .fold(self.of(first, variables), |left, (operation, right)| {
                    left.binary(*operation, self.of(right, variables))
                }),
            Expression::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.of(part, variables));
                condition.choose(then, otherwise)
            }
        }
    }
}

impl<'a> Term<'a> {
    fn node(self) -> Node {
        self.graph.nodes.borrow()[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn value(self) -> Option<f64> {
        if let Node::Constant(bits) = self.node() { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn squared(self) -> Self {
        self * self
    }

    pub fn unary(self, function: Unary) -> Self {
        match self.value() {
            Some(value) => self.graph.constant(function.apply(value)),
            None => self.graph.add(Node::Unary(function, self.index)),
        }
    }

    fn binary(self, operation: Binary, other: Self) -> Self {
        use Binary::{Add, Divide, Multiply, Power, Subtract};
        match (operation, self.value(), other.value()) {
            (_, Some(left), Some(right)) => self.graph.constant(operation.apply(left, right)),
            (Add, Some(0.0), _) | (Multiply, Some(1.0), _) | (Multiply, _, Some(0.0)) => other,
            (Add | Subtract, _, Some(0.0))
            | (Multiply | Power, _, Some(1.0))
            | (Multiply | Divide, Some(0.0), _) => self,
            (Multiply, Some(_), None) => other * self,
            (Multiply, None, Some(factor)) if let Some((term, earlier)) = self.multiple() => {
                term * (earlier * factor)
            }
            (Multiply, None, None) if let Some((term, factor)) = self.multiple() => term * other * factor,
            (Multiply, None, None) if let Some((term, factor)) = other.multiple() => self * term * factor,
            (Add, ..) if self.index == other.index => self * 2.0,
            (Add, ..) if let Some((term, -1.0)) = other.multiple() => self - term,
            (Divide, _, Some(divisor)) => self * divisor.recip(),
            (Power, _, Some(power)) if power.fract() == 0.0 && power.abs() <= MOST_FACTORS => match power {
                0.0 => self.graph.constant(1.0),
                ..0.0 => self.graph.constant(1.0) / self.power(-power),
                _ => self.power((power / 2.0).floor()).squared() * self.power(power % 2.0),
            },
            _ => self.graph.add(Node::Binary(operation, self.index, other.index)),
        }
    }

    /// The term and the constant of which this is the product.
    fn multiple(self) -> Option<(Self, f64)> {
        let Node::Binary(Binary::Multiply, term, factor) = self.node() else { return None };
        Some((self.at(term), self.at(factor).value()?))
    }

    fn power(self, exponent: f64) -> Self {
        self.binary(Binary::Power, self.graph.constant(exponent))
    }

    fn choose(self, then: Self, otherwise: Self) -> Self {
        self.graph.add(Node::If(self.index, then.index, otherwise.index))
    }

    /// Which nodes some terms need.
    pub(super) fn needs(terms: &[Self]) -> Vec<bool> {
        let nodes = terms[0].graph.nodes.borrow();
        let mut needed = vec![false; nodes.len()];
        terms.iter().for_each(|term| needed[term.index] = true);
        for index in (0..nodes.len()).rev() {
            if needed[index] {
                nodes[index].arguments().into_iter().for_each(|argument| needed[argument] = true);
            }
        }
        needed
    }

    /// Whether it has a step or a branch that any of these inputs moves.
    pub fn may_jump(self, inputs: &[Self]) -> bool {
        let (needed, mut moves) = (Self::needs(&[self]), vec![false; self.graph.nodes.borrow().len()]);
        inputs.iter().for_each(|input| moves[input.index] = true);
        (0..=self.index).filter(|&index| needed[index]).any(|index| {
            let node = self.at(index).node();
            moves[index] |= node.arguments().into_iter().any(|argument| moves[argument]);
            (moves[index] && node.is_step()) || matches!(node, Node::If(condition, ..) if moves[condition])
        })
    }

    /// The derivative by each of some inputs, accumulated in reverse.
    pub fn gradient(self, inputs: &[Self]) -> Vec<Self> {
        let mut adjoints = vec![self.graph.constant(0.0); self.graph.nodes.borrow().len()];
        adjoints[self.index] = self.graph.constant(1.0);
        for index in (0..=self.index).rev() {
            let (term, adjoint) = (self.at(index), adjoints[index]);
            if adjoint.value() != Some(0.0) && !term.node().is_step() {
                for (argument, slope) in term.node().arguments().into_iter().zip(term.slopes()) {
                    adjoints[argument] = adjoints[argument] + adjoint * slope;
                }
            }
        }
        inputs.iter().map(|input| adjoints[input.index]).collect()
    }

    /// The derivative by each argument.
    fn slopes(self) -> Vec<Self> {
        let number = |value: f64| self.graph.constant(value);
        let one = number(1.0);
        match self.node() {
            Node::Constant(_) | Node::Input(_) => Vec::new(),
            Node::If(condition, ..) => {
                let holds = self.at(condition).choose(one, number(0.0));
                vec![number(0.0), holds, one - holds]
            }
            Node::Unary(function, argument) => {
                let x = self.at(argument);
                vec![match function {
                    Unary::Negate => number(-1.0),
                    Unary::Sin => x.unary(Unary::Cos),
                    Unary::Cos => -x.unary(Unary::Sin),
                    Unary::Tan => one + self.squared(),
                    Unary::Asin => one / (one - x.squared()).unary(Unary::Sqrt),
                    Unary::Acos => -one / (one - x.squared()).unary(Unary::Sqrt),
                    Unary::Atan => one / (one + x.squared()),
                    Unary::Sinh => x.unary(Unary::Cosh),
                    Unary::Cosh => x.unary(Unary::Sinh),
                    Unary::Tanh => one - self.squared(),
                    Unary::Exp => self,
                    Unary::Ln => one / x,
                    Unary::Log10 => number(std::f64::consts::LOG10_E) / x,
                    Unary::Log2 => number(std::f64::consts::LOG2_E) / x,
                    Unary::Sqrt => number(0.5) / self,
                    Unary::Abs => x.unary(Unary::Sign),
                    Unary::Sign | Unary::Floor | Unary::Ceil => number(0.0),
                }]
            }
            Node::Binary(operation, left, right) => {
                let (a, b) = (self.at(left), self.at(right));
                match operation {
                    Binary::Add => vec![one, one],
                    Binary::Subtract => vec![one, -one],
                    Binary::Multiply => vec![b, a],
                    Binary::Divide => vec![one / b, -self / b],
                    Binary::Power => vec![b * a.binary(Binary::Power, b - one), self * a.unary(Unary::Ln)],
                    Binary::Min => vec![a.binary(Binary::AtMost, b), a.binary(Binary::Greater, b)],
                    Binary::Max => vec![a.binary(Binary::Greater, b), a.binary(Binary::AtMost, b)],
                    Binary::Atan2 => vec![b / (a.squared() + b.squared()), -a / (a.squared() + b.squared())],
                    Binary::Hypot => vec![a / self, b / self],
                    _ => Vec::new(),
                }
            }
        }
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $operation:ident),*) => {$(
        impl $operator for Term<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$operation, other)
            }
        }

        impl $operator<f64> for Term<'_> {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(self.graph.constant(other))
            }
        }
    )*};
}
arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Negate)
    }
}

impl Sum for Term<'_> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Self::add).expect("at least one term")
    }
}
