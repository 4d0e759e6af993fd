//! A recursive-descent parser. From the loosest binding to the tightest: or, and, comparisons,
//! sums, products, signs, powers.

use std::f64::consts::{E, PI};

use super::FormulaError;
use super::expression::{Binary, Expression, Unary};
use super::tokens::{Kind, Token, tokens};
use crate::error::excerpt;
use crate::spelling::{DECIMAL_COMMA, has_decimal_comma, nearest};

const MOST_CHARACTERS: usize = 100_000;
const MOST_NESTING: usize = 64;

/// The operators that group from the left, loosest first.
const LEVELS: [&[(&str, Binary)]; 5] = [
    &[("or", Binary::Or), ("|", Binary::Or), ("||", Binary::Or)],
    &[("and", Binary::And), ("&", Binary::And), ("&&", Binary::And)],
    &[
        ("<", Binary::Less),
        ("<=", Binary::AtMost),
        (">", Binary::Greater),
        (">=", Binary::AtLeast),
        ("==", Binary::Equal),
        ("!=", Binary::Unequal),
    ],
    &[("+", Binary::Add), ("-", Binary::Subtract)],
    &[("*", Binary::Multiply), ("/", Binary::Divide)],
];
const COMPARISONS: usize = 2;

const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("e", E)];

#[derive(Clone, Copy)]
enum Function {
    One(Unary),
    Two(Binary),
    TwoOrMore(Binary),
    If,
}

const FUNCTIONS: &[(&str, Function)] = &[
    ("sin", Function::One(Unary::Sin)),
    ("cos", Function::One(Unary::Cos)),
    ("tan", Function::One(Unary::Tan)),
    ("asin", Function::One(Unary::Asin)),
    ("acos", Function::One(Unary::Acos)),
    ("atan", Function::One(Unary::Atan)),
    ("sinh", Function::One(Unary::Sinh)),
    ("cosh", Function::One(Unary::Cosh)),
    ("tanh", Function::One(Unary::Tanh)),
    ("exp", Function::One(Unary::Exp)),
    ("ln", Function::One(Unary::Ln)),
    ("log", Function::One(Unary::Ln)),
    ("log10", Function::One(Unary::Log10)),
    ("log2", Function::One(Unary::Log2)),
    ("sqrt", Function::One(Unary::Sqrt)),
    ("abs", Function::One(Unary::Abs)),
    ("sign", Function::One(Unary::Sign)),
    ("floor", Function::One(Unary::Floor)),
    ("ceil", Function::One(Unary::Ceil)),
    ("atan2", Function::Two(Binary::Atan2)),
    ("pow", Function::Two(Binary::Power)),
    ("min", Function::TwoOrMore(Binary::Min)),
    ("max", Function::TwoOrMore(Binary::Max)),
    ("hypot", Function::TwoOrMore(Binary::Hypot)),
    ("if", Function::If),
];

type Parsed = Result<Expression, FormulaError>;

pub(super) fn parse(text: &str, variables: &[(&str, usize)]) -> Parsed {
    if let Some((byte, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        return Err(FormulaError::new(
            text,
            byte,
            format!("a formula has at most {MOST_CHARACTERS} characters"),
        ));
    }
    let mut parser = Parser { text, variables, tokens: tokens(text)?, next: 0, nesting: 0 };
    let tree = parser.level(0)?;
    if parser.peek().kind == Kind::End { Ok(tree) } else { Err(parser.after_value("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    variables: &'a [(&'a str, usize)],
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    /// Moves past the next token if it is `text`.
    fn take(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn error(&self, token: Token, message: impl Into<String>) -> FormulaError {
        FormulaError::new(self.text, token.start, message)
    }

    fn level(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else { return self.signed() };
        let first = self.level(level + 1)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| *symbol == self.peek().text) {
            // (0 < x) < 1 is never what was meant.
            if level == COMPARISONS && !rest.is_empty() {
                return Err(self.error(self.peek(), "comparisons do not chain; write 0 < x and x < 1"));
            }
            self.next += 1;
            rest.push((operator, self.level(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest).folded() })
    }

    /// Every recursion of the grammar passes through here, so this is where nesting is counted.
    fn signed(&mut self) -> Parsed {
        if self.nesting > MOST_NESTING {
            let message = format!("brackets, signs and powers nest at most {MOST_NESTING} deep");
            return Err(self.error(self.peek(), message));
        }
        self.nesting += 1;
        let tree = if self.take("-") {
            Expression::Unary(Unary::Negate, Box::new(self.signed()?)).folded()
        } else if self.take("+") {
            self.signed()?
        } else {
            self.power()?
        };
        self.nesting -= 1;
        Ok(tree)
    }

    fn power(&mut self) -> Parsed {
        let base = self.value()?;
        if self.take("^") || self.take("**") {
            return Ok(Expression::Chain(Box::new(base), vec![(Binary::Power, self.signed()?)]).folded());
        }
        Ok(base)
    }

    fn value(&mut self) -> Parsed {
        let token = self.peek();
        self.next += 1;
        match token.kind {
            Kind::Number(value) => Ok(Expression::Number(value)),
            Kind::Name => self.named(token),
            Kind::Symbol if token.text == "(" => {
                let inner = self.level(0)?;
                self.close()?;
                Ok(inner)
            }
            Kind::Symbol => {
                Err(self.error(token, format!("expected a number, a name or `(`, found `{}`", token.text)))
            }
            Kind::End => Err(self.error(token, "expected a number, a name or `(`, but the formula ends")),
        }
    }

    fn close(&mut self) -> Result<(), FormulaError> {
        if self.take(")") { Ok(()) } else { Err(self.after_value("`)`")) }
    }

    fn named(&mut self, name: Token) -> Parsed {
        if let Some(&(_, axis)) = self.variables.iter().find(|variable| variable.0 == name.text) {
            return Ok(Expression::Variable(axis));
        }
        if let Some(&(_, value)) = CONSTANTS.iter().find(|(constant, _)| *constant == name.text) {
            return Ok(Expression::Number(value));
        }
        match FUNCTIONS.iter().find(|(function, _)| *function == name.text) {
            Some(&(_, function)) => self.call(name, function),
            None => {
                Err(self.error(name, explain_unknown(name.text, self.peek().text == "(", self.variables)))
            }
        }
    }

    fn call(&mut self, name: Token, function: Function) -> Parsed {
        if !self.take("(") {
            return Err(self.error(name, format!("a function needs brackets: {}(…)", name.text)));
        }
        let first = self.level(0)?;
        let mut rest = Vec::new();
        while self.take(",") {
            rest.push(self.level(0)?);
        }
        self.close()?;
        let count = rest.len() + 1;
        let wanted = match (function, count) {
            (Function::One(function), 1) => return Ok(Expression::Unary(function, Box::new(first)).folded()),
            (Function::Two(operation), 2) | (Function::TwoOrMore(operation), 2..) => {
                let rest = rest.into_iter().map(|argument| (operation, argument)).collect();
                return Ok(Expression::Chain(Box::new(first), rest).folded());
            }
            (Function::If, 3) => {
                return Ok(Expression::If(Box::new([first, rest.remove(0), rest.remove(0)])).folded());
            }
            (Function::One(_), _) => "1 argument",
            (Function::Two(_), _) => "2 arguments",
            (Function::TwoOrMore(_), _) => "2 or more arguments",
            (Function::If, _) => "3 arguments",
        };
        let mut message = format!("`{}` takes {wanted}, not {count}", name.text);
        if has_decimal_comma(&self.text[name.start..self.peek().start]) {
            message += &format!("; {DECIMAL_COMMA}");
        }
        Err(self.error(name, message))
    }

    /// The error for a token that cannot follow a complete value.
    fn after_value(&self, wanted: &str) -> FormulaError {
        let token = self.peek();
        let message = match token.text {
            "" => format!("expected {wanted}, but the formula ends"),
            ")" => "this `)` closes nothing".to_owned(),
            "," => format!("a comma only separates the arguments of a function; {DECIMAL_COMMA}"),
            found => {
                format!("expected an operator before `{}`; a product needs `*`, as in 2*x", excerpt(found))
            }
        };
        self.error(token, message)
    }
}

fn explain_unknown(name: &str, is_called: bool, variables: &[(&str, usize)]) -> String {
    let (noun, known): (&str, Vec<&str>) = if is_called {
        ("function", FUNCTIONS.iter().map(|(name, _)| *name).collect())
    } else {
        ("name", variables.iter().map(|variable| variable.0).chain(CONSTANTS.map(|(name, _)| name)).collect())
    };
    match nearest(name, known.iter().copied()) {
        Some(meant) => format!("unknown {noun} `{}`; did you mean `{meant}`?", excerpt(name)),
        None => format!("unknown {noun} `{}`; the {noun}s are {}", excerpt(name), known.join(", ")),
    }
}
