//! The kernels of a step, on quadratic elements. Throughput counts chains, or points for location.
//!
//! Run all with `cargo bench --bench kernels`, or some with `cargo bench --bench kernels -- factorise`.

use std::any::type_name;
use std::hint::black_box;
use std::sync::Arc;

use criterion::{BatchSize, Bencher, Criterion, Throughput};
use driftwell_fem::{Boundary, Locator, Matrix, Point, Rule, Space, box_mesh, submatrix};
use driftwell_lanes::{Block, LaneFactor, Real, SharedFactor, Symbolic, Width};
use driftwell_models::{Elliptic, Equation, Likelihood, Measurements, Observations, Parts};
use driftwell_param::{Basis, Link, Parameterisation, Sampled};
use faer::Mat;

const WIDTH: Width = Width::Wide;
const MODES: usize = 60;
const CHAINS: usize = 16;
const POINTS: usize = 10_000;

/// A unit square or cube, with as many cells as the examples need.
struct Grid {
    name: &'static str,
    size: Vec<f64>,
    space: Arc<Space>,
}

impl Grid {
    fn new(name: &'static str, counts: &[usize]) -> Self {
        let size = vec![1.0; counts.len()];
        let space = Arc::new(Space::new(Arc::new(box_mesh(&size, counts, false)), 2));
        Self { name, size, space }
    }

    fn basis(&self) -> Basis {
        Basis::waves(&self.size, Boundary::Dirichlet, MODES)
    }

    fn parameterisation(&self, link: Link) -> Parameterisation {
        Parameterisation {
            basis: self.basis(),
            link,
            backgrounds: vec![Arc::new(|_| 5.0)],
            free_background: false,
            zones: None,
            trends: Vec::new(),
        }
    }

    /// The stiffness matrix of the interior nodes, and its analysis.
    fn operator(&self) -> (Matrix, Arc<Symbolic>) {
        let on_boundary = self.space.is_boundary();
        let interior: Vec<_> =
            (0..on_boundary.len() as u32).filter(|&node| !on_boundary[node as usize]).collect();
        let matrix = submatrix(&self.space.stiffness(&Rule::gauss(self.space.element())), &interior);
        let symbolic = Arc::new(Symbolic::analyse(&matrix));
        (matrix, symbolic)
    }

    /// Multiples of irrational numbers, which fill the box evenly and in no spatial order.
    fn scattered_points(&self) -> Vec<Point> {
        let steps: Point =
            std::array::from_fn(|axis| self.size.get(axis).map_or(0.0, |_| [2.0_f64, 3.0, 5.0][axis].sqrt()));
        (1..=POINTS).map(|index| steps.map(|step| (step * index as f64).fract())).collect()
    }

    fn measure(&self, criterion: &mut Criterion, kernel: &str, count: usize, run: impl FnMut(&mut Bencher)) {
        let mut group = criterion.benchmark_group(kernel);
        group.throughput(Throughput::Elements(count as u64)).bench_function(self.name, run);
        group.finish();
    }

    fn measure_lanes<T: Real>(&self, criterion: &mut Criterion, kernel: &str, run: impl FnMut(&mut Bencher)) {
        self.measure(criterion, &format!("{kernel} {}", type_name::<T>()), WIDTH.lanes::<T>(), run);
    }
}

/// Numbers of a posterior's size that differ in every row and chain.
fn wobble(rows: usize, chains: usize) -> Mat<f64> {
    Mat::from_fn(rows, chains, |row, chain| 0.03 * ((1 + row * row + 7 * chain) as f64).sin())
}

fn wobbling_block<T: Real>(rows: usize) -> Block<T> {
    let mut block = Block::zeros(rows, WIDTH);
    block.load(wobble(rows, WIDTH.lanes::<T>()).as_ref());
    block
}

fn cholesky<T: Real>(criterion: &mut Criterion, grid: &Grid) {
    let (matrix, symbolic) = grid.operator();
    let entries: Vec<_> = symbolic.lay_out(&matrix).into_iter().map(T::from_f64).collect();
    let mut factor = LaneFactor::<T>::new(symbolic.clone(), WIDTH);
    // The factor overwrites the matrix, so a step fills it anew too.
    let mut refactorise = || {
        factor.entries_mut().assign_rows(&entries);
        factor.factorise();
    };
    // The solves need a factor even when a filter skips this benchmark.
    refactorise();
    grid.measure_lanes::<T>(criterion, "fill and factorise", |bencher| bencher.iter(&mut refactorise));

    let load = || wobbling_block::<T>(symbolic.size());
    grid.measure_lanes::<T>(criterion, "solve", |bencher| {
        bencher.iter_batched_ref(load, |x| factor.solve(x), BatchSize::PerIteration);
    });
    let shared = SharedFactor::<T>::new(symbolic.clone(), &matrix).expect("a stiffness matrix is definite");
    grid.measure_lanes::<T>(criterion, "shared solve", |bencher| {
        bencher.iter_batched_ref(load, |x| shared.solve(x), BatchSize::PerIteration);
    });
}

fn field<T: Real>(criterion: &mut Criterion, grid: &Grid) {
    let basis = grid.basis();
    let (theta, separable) = (wobbling_block::<T>(basis.modes()), basis.sample(grid.space.points()));
    let dense = Sampled::dense(separable.matrix());
    for (kernel, sampled) in [("dense expansion", &dense), ("separable expansion", &separable)] {
        let field = grid.parameterisation(Link::Exp).field_from::<T>(sampled, None, grid.space.points());
        let mut space = field.space(WIDTH);
        grid.measure_lanes::<T>(criterion, kernel, |bencher| {
            bencher.iter(|| field.expand(black_box(&theta), &mut space));
        });
    }
    for link in [Link::Exp, Link::Softplus] {
        let field = grid.parameterisation(link).field::<T>(grid.space.points());
        let (latent, mut space) = (wobbling_block::<T>(field.sites()), field.space(WIDTH));
        grid.measure_lanes::<T>(criterion, &format!("copy and {} link", link.name()), |bencher| {
            bencher.iter(|| {
                space.values[0].assign(&latent);
                field.link(&theta, &mut space);
            });
        });
    }
}

fn gradient(criterion: &mut Criterion, grid: &Grid) {
    let equation = Arc::new(Equation::schrodinger(Parts::everywhere(Arc::new(|_| 1.0))));
    let observations = Observations::new(grid.scattered_points(), vec![0.7; POINTS], None, 1, |_| 0);
    let measurements = Arc::new(Measurements::independent(Arc::new(observations)));
    let parameterisation = grid.parameterisation(Link::Exp);
    let modes = parameterisation.dimension();
    let (thetas, mut gradients, mut densities) =
        (wobble(modes, CHAINS), Mat::zeros(modes, CHAINS), [0.0; CHAINS]);
    let model = || {
        let (space, anchor) = (grid.space.clone(), vec![0.0; modes]);
        Elliptic::new(space, equation.clone(), measurements.clone(), parameterisation.clone(), &anchor)
            .expect("a positive coefficient has a solution")
    };
    for (kernel, model) in
        [("frozen-factor gradient", model()), ("direct gradient", model().with_direct_solver())]
    {
        let mut evaluator = model.evaluator(CHAINS);
        grid.measure(criterion, kernel, CHAINS, |bencher| {
            bencher.iter(|| evaluator.evaluate(thetas.as_ref(), &mut densities, Some(gradients.as_mut())));
        });
    }
}

fn location(criterion: &mut Criterion, grid: &Grid) {
    let (locator, points) = (Locator::new(grid.space.mesh().clone()), grid.scattered_points());
    grid.measure(criterion, "point location", POINTS, |bencher| {
        bencher.iter(|| points.iter().map(|point| locator.nearest(point).1).sum::<f64>());
    });
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for grid in [Grid::new("2D 16", &[16; 2]), Grid::new("3D 8", &[8; 3])] {
        for kernels in [cholesky::<f64>, cholesky::<f32>, field::<f64>, field::<f32>, gradient, location] {
            kernels(&mut criterion, &grid);
        }
    }
    criterion.final_summary();
}
