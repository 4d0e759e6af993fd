use std::f64::consts::PI;
use std::sync::Arc;

use driftwell_fem::{Boundary, Point, Rule, Shape, Space, box_mesh, dot};
use driftwell_lanes::{Block, Width};
use faer::{Col, ColRef, Mat};

use crate::*;

#[test]
fn box_modes_are_orthonormal_in_the_mean_and_match_the_eigensolver() {
    for (size, counts) in
        [(vec![2.5], vec![60]), (vec![2.0, 0.7], vec![30, 12]), (vec![1.0, 0.8, 1.3], vec![7, 6, 9])]
    {
        for boundary in [Boundary::Dirichlet, Boundary::Neumann] {
            let space = Arc::new(Space::new(Arc::new(box_mesh(&size, &counts, true)), 2));
            let (exact, rule) = (Basis::waves(&size, boundary, 7), Rule::gauss(space.element()));
            let (values, weights) =
                (exact.sample(&space.quadrature_points(&rule)).matrix(), space.quadrature(&rule).weights);
            let weighted = Mat::from_fn(values.nrows(), 7, |point, k| {
                values[(point, k)] * weights[point] / space.mesh().measure()
            });
            assert!((values.transpose() * weighted - Mat::<f64>::identity(7, 7)).norm_max() < 1e-9);
            let numerical = Basis::numerical(space, boundary, 7).unwrap();
            for (a, b) in exact.spectrum(2.0).iter().zip(numerical.spectrum(2.0)) {
                assert!((a / b - 1.0).abs() < 5e-3, "{size:?} {boundary:?}: {a} {b}");
            }
        }
    }
}

#[test]
fn a_repeated_eigenvalue_is_never_split() {
    // On the square, 50 = 1 + 49 = 25 + 25 is the eigenvalue of modes 31 to 33.
    let square = Basis::waves(&[1.0, 1.0], Boundary::Dirichlet, 31);
    assert_eq!(square.modes(), 33);
    assert!((square.eigenvalues()[32] / (PI * PI) - 50.0).abs() < 1e-9);
    for (shape, cells, asked, given) in
        [(Shape::Disk { radius: 1.0 }, 16, 7, 8), (Shape::Ball { radius: 1.0 }, 8, 5, 9)]
    {
        let space = Arc::new(Space::new(Arc::new(shape.mesh(cells, false).unwrap()), 2));
        assert_eq!(Basis::numerical(space, Boundary::Dirichlet, asked).unwrap().modes(), given);
    }
}

#[test]
fn the_field_in_lanes_is_the_sum_written_out_and_its_derivatives_are_adjoint() {
    let size = [1.0, 2.0, 0.5];
    let grid = Space::new(Arc::new(box_mesh(&size, &[3, 4, 2], false)), 2).points().to_vec();
    let scattered: Vec<_> = (1..40)
        .map(|i| {
            std::array::from_fn(|axis| size[axis] * (f64::from(i) * [0.618, 0.414, 0.732][axis]).fract())
        })
        .collect();
    let bases = [
        Basis::waves(&size, Boundary::Dirichlet, 20),
        Basis::waves(&size, Boundary::Neumann, 20),
        Basis::blocks([[0.0; 3], size], &[2, 3, 1]),
    ];
    for (basis, link) in bases.iter().flat_map(|basis| [Link::Exp, Link::Softplus].map(|link| (basis, link)))
    {
        let choices = [(1, true, 0, 1), (2, true, 2, 3), (2, false, 1, 1), (1, false, 0, 2)];
        for (points, (fields, free_background, trends, zones)) in
            [&grid, &scattered].into_iter().flat_map(|points| choices.map(|choice| (points, choice)))
        {
            let parameterisation = Parameterisation {
                basis: basis.clone(),
                link,
                backgrounds: (0..fields).map(|j| Arc::new(move |x: &Point| 1.0 + x[j]) as Function).collect(),
                free_background,
                zones: (zones > 1).then(|| Basis::blocks([[0.0; 3], size], &[1, 1, zones])),
                trends: (0..trends).map(|k| Arc::new(move |x: &Point| x[k] - x[2]) as Function).collect(),
            };
            check_mixture(&parameterisation, points);
        }
    }
}

fn check_mixture(parameterisation: &Parameterisation, points: &[Point]) {
    let Parameterisation { basis, link, backgrounds, free_background, zones, trends } = parameterisation;
    let zones =
        zones.as_ref().map_or(faer::Mat::zeros(points.len(), 1), |zones| zones.sample(points).matrix());
    let (matrix, modes, count) = (basis.sample(points).matrix(), basis.modes(), parameterisation.dimension());
    let shares = [[1.0, 0.5], [0.2, 0.7]].map(|row| row[..backgrounds.len()].to_vec());
    let factor = |x: &Point| 1.0 - 0.3 * x[1];
    let written_out = |p: &Col<f64>, sum: usize| {
        Col::from_fn(points.len(), |at| {
            let x = &points[at];
            let trend: f64 =
                trends.iter().zip(count - trends.len()..).map(|(trend, k)| p[k] * trend(x)).sum();
            let term = |j: usize| {
                let level = if *free_background { p[backgrounds.len() * modes + j].exp() } else { 1.0 };
                let first = count - trends.len() - (backgrounds.len() - j) * (zones.ncols() - 1);
                let jump = zones.get(at, 1..) * p.subrows(first, zones.ncols() - 1);
                shares[sum][j]
                    * level
                    * backgrounds[j](x)
                    * link.value(matrix.row(at) * p.subrows(j * modes, modes) + jump + trend)
            };
            factor(x) * (0..backgrounds.len()).map(term).sum::<f64>()
        })
    };
    let [p, v] = [1.0, 2.0].map(|seed| Col::from_fn(count, |k| 0.3 * (seed * (k * k + 1) as f64).sin()));
    let mixture =
        Mixture::<f64>::new(parameterisation, parameterisation.field(points), points, &shares, &factor);
    let anchor: Vec<_> = p.iter().copied().collect();
    for (linearised_at, input) in [(None, &p), (Some(&anchor[..]), &v)] {
        let [mut block, mut gradient, mut sites] =
            [count, count, points.len()].map(|rows| Block::zeros(rows, Width::Narrow));
        let (mut space, mut product) = (mixture.space(Width::Narrow, linearised_at), 0.0);
        block.load(input.as_mat());
        mixture.expand(&block, &mut space);
        mixture.link(&block, &mut space);
        for (sum, values) in mixture.at(&anchor).into_iter().enumerate() {
            mixture.sum(sum, &space, &mut sites);
            let (found, step) = (sites.column(1).collect::<Col<f64>>(), faer::Scale(1e-6));
            let tangent = (written_out(&(&p + step * &v), sum) - written_out(&(&p - step * &v), sum)) / 2e-6;
            assert!((Col::from_iter(values) - written_out(&p, sum)).norm_max() < 1e-11);
            if linearised_at.is_some() {
                assert!((&found - &tangent).norm_max() < 1e-6);
                product += found.squared_norm_l2();
            } else {
                assert!((&found - written_out(&p, sum)).norm_max() < 1e-11);
                product += found.transpose() * &tangent;
            }
            mixture.add_slopes(sum, &sites, &mut space);
        }
        mixture.pull_back(&mut space, &mut gradient);
        let tolerance = if linearised_at.is_some() { 1e-10 } else { 1e-7 };
        assert!(
            (gradient.column(0).collect::<Col<f64>>().transpose() * &v / product - 1.0).abs() < tolerance
        );
    }
}

#[test]
fn a_projection_keeps_the_field() {
    let disk = |cells, modes| {
        let mesh = Shape::Disk { radius: 2.0 }.mesh(cells, false).unwrap();
        Basis::numerical(Arc::new(Space::new(Arc::new(mesh), 2)), Boundary::Dirichlet, modes).unwrap()
    };
    let waves = |modes| Basis::waves(&[1.5, 1.0], Boundary::Neumann, modes);
    let points: Vec<_> =
        (0..30).map(|i| [0.04 * f64::from(i), (0.618 * f64::from(i)).fract(), 0.0]).collect();
    for (old, new, tolerance) in [(disk(12, 6), disk(16, 12), 5e-3), (waves(6), waves(12), 1e-14)] {
        let theta: Vec<_> = (0..old.modes()).map(|k| (k as f64).cos()).collect();
        let before = old.sample(&points).matrix() * ColRef::from_slice(&theta);
        let after = new.sample(&points).matrix() * Col::from_iter(new.project(&old, &theta));
        assert!((after - &before).norm_l2() < tolerance * before.norm_l2());
    }
}

/// The polynomials on a shape's boundary or on one of its groups, checked to be orthonormal, and the rule's points.
fn on_boundary(shape: &Shape, cells: usize, group: Option<usize>, count: usize) -> (Polynomials, Vec<Point>) {
    let space = Space::new(Arc::new(shape.mesh(cells, false).unwrap()), 2);
    let rule = space.boundary_rule();
    let members = group.map_or(vec![true; rule.points.len()], |group| rule.in_group(space.mesh(), group));
    let (points, weights): (Vec<_>, Vec<_>) =
        (0..members.len()).filter(|&at| members[at]).map(|at| (rule.points[at], rule.weights[at])).unzip();
    let polynomials = Polynomials::orthogonal(&points, &weights, count);
    let (values, size) = (polynomials.at(&points), polynomials.count());
    let gram = values.transpose() * ColRef::from_slice(&weights).as_diagonal() * &values
        / weights.iter().sum::<f64>();
    assert!((gram - Mat::<f64>::identity(size, size)).norm_l2() < 1e-9, "{shape:?}");
    (polynomials, points)
}

fn legendre(degree: usize, x: f64) -> f64 {
    let next =
        |[before, last]: [f64; 2], n: f64| [last, ((2.0 * n + 1.0) * x * last - n * before) / (n + 1.0)];
    (0..degree).map(|n| n as f64).fold([0.0, 1.0], next)[1]
}

/// Σ p(a) p(b) over one degree does not depend on how its polynomials are turned among themselves.
#[test]
fn polynomials_are_fourier_modes_on_a_circle_and_harmonics_on_a_sphere() {
    for (shape, cells, count, tolerance) in
        [(Shape::Disk { radius: 3.0 }, 24, 21, 1e-3), (Shape::Ball { radius: 3.0 }, 8, 25, 2e-2)]
    {
        let (polynomials, points) = on_boundary(&shape, cells, None, count);
        let values = polynomials.at(&points);
        for (at, degree) in (0..points.len())
            .flat_map(|at| (1..=polynomials.degrees[count - 1]).map(move |degree| (at, degree)))
        {
            let members = (0..polynomials.count()).filter(|&k| polynomials.degrees[k] == degree);
            let found: f64 = members.map(|k| values[(0, k)] * values[(at, k)]).sum();
            let [a, b] = [&points[0], &points[at]];
            let cosine = (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).clamp(-1.0, 1.0);
            let (size, expected) = match shape.dimension() {
                2 => (2.0, (degree as f64 * cosine.acos()).cos()),
                _ => (2.0 * degree as f64 + 1.0, legendre(degree, cosine)),
            };
            assert!((found / size - expected).abs() < tolerance, "{shape:?} {degree}: {found} {expected}");
        }
    }
}

#[test]
fn polynomials_are_legendres_on_a_straight_side() {
    for (start, direction) in [
        ([2.0, 0.0, 0.0], [0.0, 3.0, 0.0]),
        ([5e5, 4e6, 0.0], [300.0, -400.0, 0.0]),
        ([0.0; 3], [1.0, 1e-3, 0.0]),
    ] {
        let (line, place) = (Space::new(Arc::new(box_mesh(&[1.0], &[100], false)), 2), |t: f64| -> Point {
            std::array::from_fn(|axis| start[axis] + t * direction[axis])
        });
        let rule = Rule::gauss(line.element());
        let points: Vec<_> = line.quadrature_points(&rule).iter().map(|point| place(point[0])).collect();
        let polynomials = Polynomials::orthogonal(&points, &line.quadrature(&rule).weights, 8);
        assert_eq!(polynomials.degrees, (0..8).collect::<Vec<_>>());
        for (t, degree) in [0.0, 0.23, 0.9].into_iter().flat_map(|t| (0..8).map(move |degree| (t, degree))) {
            let expected = (2.0 * degree as f64 + 1.0).sqrt() * legendre(degree, 2.0 * t - 1.0);
            assert!(
                (polynomials.at(&[place(t)])[(0, degree)] - expected).abs() < 1e-6,
                "{direction:?} {degree}"
            );
        }
    }
}

/// On the zeros of a polynomial of degree m, a degree n loses the multiples of it: those of degree n − m.
#[test]
fn each_degree_has_as_many_polynomials_as_the_boundary_tells_apart() {
    let cuboid = |size: &[f64]| Shape::Box { size: size.to_vec() };
    for (shape, group, count, expected) in [
        (cuboid(&[2.0]), None, 9, vec![1, 1]),
        (cuboid(&[2.0]), Some(1), 9, vec![1]),
        (Shape::Disk { radius: 1e-3 }, None, 8, vec![1, 2, 2, 2, 2]),
        (Shape::Ball { radius: 1.0 }, None, 17, vec![1, 3, 5, 7, 9]),
        (cuboid(&[1.0, 1.0]), None, 20, vec![1, 2, 3, 4, 4, 4, 4]),
        (cuboid(&[4.0, 1.0]), None, 20, vec![1, 2, 3, 4, 4, 4, 4]),
        (cuboid(&[4.0, 1.0]), Some(3), 4, vec![1; 4]),
        (cuboid(&[1.0, 0.5, 0.7]), Some(1), 8, vec![1, 2, 3, 4]),
    ] {
        let degrees = on_boundary(&shape, 8, group, count).0.degrees;
        assert_eq!(
            degrees.chunk_by(|a, b| a == b).map(<[_]>::len).collect::<Vec<_>>(),
            expected,
            "{shape:?} {group:?}"
        );
    }
}

#[test]
fn links_are_one_at_zero_and_invert() {
    for link in [Link::Exp, Link::Softplus] {
        assert!((link.value(0.0) - 1.0).abs() < 1e-15);
        for x in [-20.0, -0.5, 3.0, 200.0] {
            assert!((link.inverse(link.value(x)) - x).abs() < 1e-9);
            assert!(
                ((link.value(x + 1e-6) - link.value(x - 1e-6)) / 2e-6 / link.slope(x) - 1.0).abs() < 1e-6
            );
        }
    }
}
