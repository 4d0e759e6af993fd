//! Evaluates terms for a batch of grid points and a pack of chains at once, so that interpreting costs little.

use std::f64::consts::TAU;

use driftwell_lanes::{Pack, vectorised};
use driftwell_problem::{Binary, Unary};

use super::Term;
use super::graph::Node;

/// Grid points in a register.
pub(crate) const BATCH: usize = 8;

pub(crate) type Register = [Pack; BATCH];

/// The first registers hold the inputs, and each later one the result of a step.
pub(crate) struct Program {
    inputs: usize,
    steps: Vec<Node>,
    /// The register of each term.
    pub outputs: Vec<usize>,
}

impl Program {
    pub fn new(inputs: usize, terms: &[Term<'_>]) -> Self {
        let (needed, nodes) = (Term::needs(terms), terms[0].graph.nodes.borrow());
        let (mut places, mut steps) = (vec![0; nodes.len()], Vec::new());
        for (index, &node) in nodes.iter().enumerate().filter(|&(index, _)| needed[index]) {
            places[index] = inputs + steps.len();
            match node {
                Node::Input(input) => places[index] = input,
                Node::Constant(_) => steps.push(node),
                Node::Unary(function, a) => steps.push(Node::Unary(function, places[a])),
                Node::Binary(operation, a, b) => steps.push(Node::Binary(operation, places[a], places[b])),
                Node::If(a, b, c) => steps.push(Node::If(places[a], places[b], places[c])),
            }
        }
        Self { inputs, steps, outputs: terms.iter().map(|term| places[term.index]).collect() }
    }

    pub fn length(&self) -> usize {
        self.steps.len()
    }

    /// With the constants in place.
    pub fn registers(&self) -> Vec<Register> {
        let values = self
            .steps
            .iter()
            .map(|step| if let Node::Constant(bits) = step { f64::from_bits(*bits) } else { 0.0 });
        std::iter::repeat_n(0.0, self.inputs).chain(values).map(|value| [Pack::splat(value); BATCH]).collect()
    }

    pub fn run(&self, registers: &mut [Register]) {
        vectorised(
            #[inline(always)]
            || {
                for (index, &step) in self.steps.iter().enumerate() {
                    let (known, rest) = registers.split_at_mut(self.inputs + index);
                    macro_rules! each {
                    ($($argument:ident),* => $value:expr) => {
                        for (point, result) in rest[0].iter_mut().enumerate() {
                            $(let $argument = known[$argument][point];)*
                            *result = $value;
                        }
                    };
                }
                    match step {
                        Node::Constant(_) | Node::Input(_) => {}
                        Node::Binary(Binary::Add, a, b) => each!(a, b => a + b),
                        Node::Binary(Binary::Subtract, a, b) => each!(a, b => a - b),
                        Node::Binary(Binary::Multiply, a, b) => each!(a, b => a * b),
                        Node::Binary(Binary::Divide, a, b) => each!(a, b => a / b),
                        Node::Binary(operation, a, b) => {
                            each!(a, b => a.zip(b, |a, b| operation.apply(a, b)))
                        }
                        Node::Unary(Unary::Negate, a) => each!(a => -a),
                        Node::Unary(Unary::Sqrt, a) => each!(a => a.map(f64::sqrt)),
                        Node::Unary(Unary::Exp, a) => each!(a => a.exp()),
                        Node::Unary(Unary::Sin, a) => each!(a => (a * TAU.recip()).sin_cos_of_turns().0),
                        Node::Unary(Unary::Cos, a) => each!(a => (a * TAU.recip()).sin_cos_of_turns().1),
                        Node::Unary(function, a) => each!(a => a.map(|a| function.apply(a))),
                        Node::If(a, b, c) => {
                            each!(a, b, c => Pack(std::array::from_fn(|lane| if a.0[lane].abs() > 0.0 { b } else { c }.0[lane])));
                        }
                    }
                }
            },
        );
    }

    /// Evaluates the terms at single points.
    pub fn pointwise(&self) -> impl FnMut(&[f64]) -> Vec<f64> {
        let mut registers = self.registers();
        move |inputs| {
            registers
                .iter_mut()
                .zip(inputs)
                .for_each(|(register, &input)| *register = [Pack::splat(input); BATCH]);
            self.run(&mut registers);
            self.outputs.iter().map(|&output| registers[output][0].0[0]).collect()
        }
    }
}
