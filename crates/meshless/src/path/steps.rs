//! An action that is one formula, summed over the steps of the grid.

use driftwell_lanes::{Pack, vectorised};
use faer::Mat;

use super::{Action, Kernel};
use crate::formula::{BATCH, Graph, Program, Register, Term};
use crate::{Inputs, Result};

/// Operations in a step's term with its gradient, far above those of any formula that is typed.
const MOST_OPERATIONS: usize = 200_000;

/// What a step's term is made of.
pub(crate) struct Variables<'a> {
    pub before: Vec<Term<'a>>,
    pub after: Vec<Term<'a>>,
    /// The numbers that are known of the step.
    pub known: Vec<Term<'a>>,
}

impl<'a> Variables<'a> {
    pub fn new(graph: &'a Graph, components: usize, known: usize) -> Self {
        let [before, after, known] = [(0, components), (components, components), (2 * components, known)]
            .map(|(first, count)| (first..first + count).map(|index| graph.input(index)).collect());
        Self { before, after, known }
    }
}

pub(crate) struct Steps {
    /// Gives the term, and its derivatives by the points before and after.
    program: Program,
    components: usize,
    /// A row for each step.
    known: Mat<f64>,
    is_entangled: bool,
}

impl Steps {
    pub fn new(
        inputs: &Inputs,
        term: Term<'_>,
        variables: &Variables<'_>,
        known: Mat<f64>,
        is_entangled: bool,
    ) -> Result<Self> {
        let components = variables.before.len();
        let terms = [vec![term], term.gradient(&[&variables.before[..], &variables.after].concat())].concat();
        let program = Program::new(2 * components + known.ncols(), &terms);
        if program.length() > MOST_OPERATIONS {
            return inputs.refuse(
                "model.drift",
                format!(
                    "with their derivatives the formulas have over {MOST_OPERATIONS} operations; shorten them"
                ),
            );
        }
        Ok(Self { program, components, known, is_entangled })
    }

    /// The sum over the steps from `first` that fit in a register. Spare places repeat the last step.
    fn batch(&self, first: usize, registers: &mut [Register], path: &[Pack], slopes: &mut [Pack]) -> Pack {
        let (count, steps) = (self.components, BATCH.min(self.known.nrows() - first));
        vectorised(
            #[inline(always)]
            || {
                for place in 0..BATCH {
                    let step = first + place.min(steps - 1);
                    let (points, known) = registers.split_at_mut(2 * count);
                    for (register, &value) in points.iter_mut().zip(&path[step * count..]) {
                        register[place] = value;
                    }
                    for (register, column) in known.iter_mut().zip(0..self.known.ncols()) {
                        register[place] = Pack::splat(self.known[(step, column)]);
                    }
                }
            },
        );
        self.program.run(registers);
        vectorised(
            #[inline(always)]
            || {
                let mut total = Pack::ZERO;
                for place in 0..steps {
                    total += registers[self.program.outputs[0]][place];
                    for (slope, &output) in
                        slopes[(first + place) * count..].iter_mut().zip(&self.program.outputs[1..])
                    {
                        *slope += registers[output][place];
                    }
                }
                total
            },
        )
    }
}

impl Action for Steps {
    fn kernel(&self) -> Kernel<'_> {
        let mut registers = self.program.registers();
        Box::new(move |path, slopes| {
            (0..self.known.nrows())
                .step_by(BATCH)
                .map(|first| self.batch(first, &mut registers, path, slopes))
                .sum()
        })
    }

    fn cost(&self) -> f64 {
        0.2 * self.program.length() as f64
    }

    fn is_entangled(&self) -> bool {
        self.is_entangled
    }
}
