//! The tree of a formula, and its value.

/// The coordinates, by axis.
pub(super) const COORDINATES: [(&str, usize); 3] = [("x", 0), ("y", 1), ("z", 2)];

/// The tree of a formula.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// A constant.
    Number(f64),
    /// An index into a point.
    Variable(usize),
    /// A function of one argument.
    Unary(Unary, Box<Expression>),
    /// Operations applied from left to right. A long sum is wide and not deep, so the limit on
    /// nesting bounds every recursion over the tree.
    Chain(Box<Expression>, Vec<(Binary, Expression)>),
    /// The condition, and the values where it holds and where it does not.
    If(Box<[Expression; 3]>),
}

/// A function of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is its name in a formula")]
pub enum Unary {
    Negate,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Ln,
    Log10,
    Log2,
    Sqrt,
    Abs,
    Sign,
    Floor,
    Ceil,
}

/// An operation on two numbers. A comparison gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named for its operator")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
    Min,
    Max,
    Atan2,
    Hypot,
}

impl Expression {
    pub(super) fn evaluate(&self, point: &[f64]) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Variable(axis) => point[*axis],
            Self::Unary(function, argument) => function.apply(argument.evaluate(point)),
            Self::Chain(first, rest) => {
                rest.iter().fold(first.evaluate(point), |left, (operation, right)| {
                    operation.apply(left, right.evaluate(point))
                })
            }
            Self::If(parts) => parts[if holds(parts[0].evaluate(point)) { 1 } else { 2 }].evaluate(point),
        }
    }

    pub(super) fn dimension(&self) -> usize {
        match self {
            Self::Number(_) => 0,
            Self::Variable(axis) => axis + 1,
            Self::Unary(_, argument) => argument.dimension(),
            Self::Chain(first, rest) => {
                rest.iter().map(|(_, right)| right.dimension()).fold(first.dimension(), usize::max)
            }
            Self::If(parts) => parts.iter().map(Self::dimension).fold(0, usize::max),
        }
    }

    /// A number in place of a finite constant, so that it is computed once and not at every point.
    pub(super) fn folded(self) -> Self {
        let value = (self.dimension() == 0).then(|| self.evaluate(&[0.0; 3]));
        value.filter(|value| value.is_finite()).map_or(self, Self::Number)
    }
}

/// Whether a value counts as true. NaN does not, just as no ordering holds of it.
fn holds(value: f64) -> bool {
    value.abs() > 0.0
}

impl Unary {
    /// Its value.
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Negate => -value,
            Self::Sin => value.sin(),
            Self::Cos => value.cos(),
            Self::Tan => value.tan(),
            Self::Asin => value.asin(),
            Self::Acos => value.acos(),
            Self::Atan => value.atan(),
            Self::Sinh => value.sinh(),
            Self::Cosh => value.cosh(),
            Self::Tanh => value.tanh(),
            Self::Exp => value.exp(),
            Self::Ln => value.ln(),
            Self::Log10 => value.log10(),
            Self::Log2 => value.log2(),
            Self::Sqrt => value.sqrt(),
            Self::Abs => value.abs(),
            Self::Sign if value == 0.0 => 0.0,
            Self::Sign => value.signum(),
            Self::Floor => value.floor(),
            Self::Ceil => value.ceil(),
        }
    }
}

impl Binary {
    /// Its value.
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power if right == 2.0 => left * left,
            Self::Power => left.powf(right),
            Self::Less => f64::from(left < right),
            Self::AtMost => f64::from(left <= right),
            Self::Greater => f64::from(left > right),
            Self::AtLeast => f64::from(left >= right),
            Self::Equal => f64::from(left == right),
            Self::Unequal => f64::from(left != right),
            Self::And => f64::from(holds(left) && holds(right)),
            Self::Or => f64::from(holds(left) || holds(right)),
            // The standard min and max drop a NaN, which would hide a mistake in the formula.
            Self::Min | Self::Max if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Atan2 => left.atan2(right),
            Self::Hypot => left.hypot(right),
        }
    }
}
