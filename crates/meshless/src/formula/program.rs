//! Evaluates terms for a batch of grid points and a pack of chains at once, so that interpreting costs little.

use std::cell::Cell;
use std::f64::consts::TAU;

use driftwell_lanes::{Pack, vectorised};
use driftwell_problem::{Binary, Unary};

use super::Term;
use super::graph::Node;

/// Grid points in a register.
pub(crate) const BATCH: usize = 8;

pub(crate) type Register = [Pack; BATCH];

/// The first registers hold the inputs. Others are used again once their value is spent, to stay in the cache.
pub(crate) struct Program {
    /// The value that each register starts with.
    constants: Vec<f64>,
    /// Each result's register, and the operation on registers that gives it.
    steps: Vec<(usize, Node)>,
    /// The register of each term.
    pub outputs: Vec<usize>,
}

impl Program {
    pub fn new(inputs: usize, terms: &[Term<'_>]) -> Self {
        let (needed, nodes) = (Term::needs(terms), terms[0].graph.nodes.borrow());
        let in_order = || nodes.iter().copied().enumerate().filter(|&(index, _)| needed[index]);
        let mut last_use = vec![0; nodes.len()];
        in_order().for_each(|(index, node)| {
            node.arguments().into_iter().for_each(|argument| last_use[argument] = index)
        });
        terms.iter().for_each(|term| last_use[term.index] = usize::MAX);
        let (mut places, mut constants, mut steps, mut spent) =
            (vec![0; nodes.len()], vec![0.0; inputs], Vec::new(), Vec::new());
        for (index, node) in in_order() {
            let mut fresh = |value: f64| {
                constants.push(value);
                constants.len() - 1
            };
            let step = match node {
                Node::Input(input) => Err(input),
                Node::Constant(bits) => Err(fresh(f64::from_bits(bits))),
                Node::Unary(function, a) => Ok(Node::Unary(function, places[a])),
                Node::Binary(operation, a, b) => Ok(Node::Binary(operation, places[a], places[b])),
                Node::If(a, b, c) => Ok(Node::If(places[a], places[b], places[c])),
            };
            match step {
                Err(place) => (places[index], last_use[index]) = (place, usize::MAX),
                Ok(step) => {
                    places[index] = spent.pop().unwrap_or_else(|| fresh(0.0));
                    steps.push((places[index], step));
                }
            }
            for argument in node.arguments() {
                if last_use[argument] == index {
                    spent.push(places[argument]);
                    last_use[argument] = usize::MAX;
                }
            }
        }
        Self { constants, steps, outputs: terms.iter().map(|term| places[term.index]).collect() }
    }

    pub fn length(&self) -> usize {
        self.steps.len()
    }

    /// With the constants in place.
    pub fn registers(&self) -> Vec<Register> {
        self.constants.iter().map(|&value| [Pack::splat(value); BATCH]).collect()
    }

    pub fn run(&self, registers: &mut [Register]) {
        let registers = Cell::from_mut(registers).as_slice_of_cells();
        let at = |register: usize| registers[register].as_array_of_cells();
        vectorised(
            #[inline(always)]
            || {
                for &(result, step) in &self.steps {
                    macro_rules! each {
                    ($($argument:ident),* => $value:expr) => {
                        {
                            let (result, $($argument),*) = (at(result), $(at($argument)),*);
                            for point in 0..BATCH {
                                $(let $argument = $argument[point].get();)*
                                result[point].set($value);
                            }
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
