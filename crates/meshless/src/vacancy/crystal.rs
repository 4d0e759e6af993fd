//! Atoms in a periodic plane with a Lennard-Jones pair potential, and the action of their overdamped motion.

use driftwell_lanes::{Pack, vectorised};

use crate::path::{Action, Kernel};

/// The share of the cutoff at which the potential starts to be tapered.
const TAPER: f64 = 0.8;

#[derive(Clone, Copy)]
struct Pair {
    /// The places of both atoms' x.
    places: [usize; 2],
    /// Whole periods, which pick the image.
    shift: [f64; 2],
}

/// Lengths are in σ and energies in ε. A state is x and y of each atom in turn.
#[derive(Clone)]
pub(super) struct Crystal {
    pub period: [f64; 2],
    pub cutoff: f64,
    /// A fixed list, so that the density is one smooth function.
    pairs: Vec<Pair>,
}

impl Crystal {
    /// With every pair of images that comes within `margin` of the cutoff on the straight way between two states.
    pub fn new(period: [f64; 2], cutoff: f64, margin: f64, [start, end]: [&[f64]; 2]) -> Self {
        let (reach, mut pairs) = (cutoff + margin, Vec::new());
        for (a, b) in (0..start.len()).step_by(2).flat_map(|a| (0..a).step_by(2).map(move |b| (a, b))) {
            let gaps = [start, end].map(|state| [0, 1].map(|axis| state[a + axis] - state[b + axis]));
            let images = |axis: usize| {
                let [low, high] =
                    [gaps[0][axis].min(gaps[1][axis]) - reach, gaps[0][axis].max(gaps[1][axis]) + reach];
                ((low / period[axis]).ceil() as i32..=(high / period[axis]).floor() as i32)
                    .map(move |count| -f64::from(count) * period[axis])
            };
            for shift in images(0).flat_map(|x| images(1).map(move |y| [x, y])) {
                let at = |share: f64| {
                    [0, 1].map(|axis| shift[axis] + gaps[0][axis] + share * (gaps[1][axis] - gaps[0][axis]))
                };
                if (0..=8).map(|eighths| at(f64::from(eighths) / 8.0)).any(|[x, y]| x.hypot(y) < reach) {
                    pairs.push(Pair { places: [a, b], shift });
                }
            }
        }
        Self { period, cutoff, pairs }
    }

    /// φ = 4(s⁻⁶ − s⁻³) S(s) and three derivatives, in the squared distance s. S falls from 1 to 0 at the cutoff
    /// with three continuous derivatives, since the action's gradient has the third.
    #[inline(always)]
    fn potential(&self, square: Pack) -> [Pack; 4] {
        let inverse = Pack::splat(1.0) / square;
        let third = inverse * inverse * inverse;
        let sixth = third * third;
        let plain = [
            (sixth - third) * 4.0,
            (third * 12.0 - sixth * 24.0) * inverse,
            (sixth * 168.0 - third * 48.0) * (inverse * inverse),
            (third * 240.0 - sixth * 1344.0) * third,
        ];
        let onset = (TAPER * self.cutoff).powi(2);
        let rate = (self.cutoff.powi(2) - onset).recip();
        let u = ((square - onset) * rate).map(
            #[inline(always)]
            |u| u.clamp(0.0, 1.0),
        );
        let (both, slant) = (u - u * u, -u * 2.0 + 1.0);
        let taper = [
            u * u * u * u * (((u * 20.0 - 70.0) * u + 84.0) * u - 35.0) + 1.0,
            both * both * both * (-140.0 * rate),
            both * both * slant * (-420.0 * rate * rate),
            both * (slant * slant - both) * (-840.0 * rate * rate * rate),
        ];
        [
            plain[0] * taper[0],
            plain[1] * taper[0] + plain[0] * taper[1],
            plain[2] * taper[0] + plain[1] * taper[1] * 2.0 + plain[0] * taper[2],
            plain[3] * taper[0] + (plain[2] * taper[1] + plain[1] * taper[2]) * 3.0 + plain[0] * taper[3],
        ]
    }

    /// The energy V of a state, and its gradient.
    pub fn energy(&self, state: &[f64]) -> (f64, Vec<f64>) {
        let (mut energy, mut gradient) = (0.0, vec![0.0; state.len()]);
        for pairs in self.pairs.chunks(Pack::LANES) {
            let gap = |pair: &Pair| {
                [0, 1].map(|axis| {
                    state[pair.places[0] + axis] - state[pair.places[1] + axis] + pair.shift[axis]
                })
            };
            let squares =
                std::array::from_fn(|lane| gap(&pairs[lane % pairs.len()]).iter().map(|x| x * x).sum());
            let [values, slopes, ..] = self.potential(Pack(squares));
            for (lane, pair) in pairs.iter().enumerate() {
                energy += values.0[lane];
                for (axis, gap) in gap(pair).into_iter().enumerate() {
                    gradient[pair.places[0] + axis] += 2.0 * slopes.0[lane] * gap;
                    gradient[pair.places[1] + axis] -= 2.0 * slopes.0[lane] * gap;
                }
            }
        }
        (energy, gradient)
    }

    /// The nearest state of rest, by steepest descent with Barzilai and Borwein's steps.
    pub fn relaxed(&self, mut state: Vec<f64>) -> Vec<f64> {
        let (mut gradient, mut rate) = (self.energy(&state).1, 1e-3);
        for _ in 0..5000 {
            let steepest = gradient.iter().fold(0.0, |most, slope| slope.abs().max(most));
            if steepest < 1e-10 {
                break;
            }
            let step = f64::min(rate, 0.02 / steepest);
            state.iter_mut().zip(&gradient).for_each(|(x, slope)| *x -= step * slope);
            let next = self.energy(&state).1;
            let (bend, change) = gradient.iter().zip(&next).fold((0.0, 0.0), |(bend, change), (old, new)| {
                (bend + old * (old - new), change + (old - new).powi(2))
            });
            (gradient, rate) = (next, if bend > 0.0 { step * bend / change } else { 1e-3 });
        }
        state
    }
}

/// Σ |Δx|²/(2γ²h) + h (|∇V|²/(2γ²) − ΔV/2): the bridge's action for F = −∇V.
pub(super) struct Motion {
    pub crystal: Crystal,
    pub components: usize,
    /// h.
    pub step: f64,
    /// γ².
    pub variance: f64,
    /// 1, or 0 to leave out ΔV. That term offsets the roughness of real paths, and on a smooth one it would crush
    /// the atoms together.
    pub laplacian: f64,
}

impl Motion {
    /// The second term at one time. For each pair, `kept` passes r, φ′, φ″ and the slope of ΔV/2 along r from the
    /// sum of the forces to the product with the Hessian.
    #[inline(always)]
    fn at(&self, state: &[Pack], slopes: &mut [Pack], pulls: &mut [Pack], kept: &mut [[Pack; 5]]) -> Pack {
        let mut total = Pack::ZERO;
        pulls.fill(Pack::ZERO);
        for (&Pair { places: [a, b], shift }, kept) in self.crystal.pairs.iter().zip(&mut *kept) {
            let (x, y) = (state[a] - state[b] + shift[0], state[a + 1] - state[b + 1] + shift[1]);
            let square = x * x + y * y;
            let [_, first, second, third] = self.crystal.potential(square);
            total -= (first + square * second) * (4.0 * self.laplacian);
            *kept =
                [x, y, first * 2.0, second * 4.0, (second * 2.0 + square * third) * (8.0 * self.laplacian)];
            for (axis, gap) in [(0, x), (1, y)] {
                pulls[a + axis] += kept[2] * gap;
                pulls[b + axis] -= kept[2] * gap;
            }
        }
        for pull in &mut *pulls {
            total += *pull * *pull * (0.5 / self.variance);
            *pull = *pull * self.variance.recip();
        }
        for (&Pair { places: [a, b], .. }, &[x, y, first, second, third]) in
            self.crystal.pairs.iter().zip(&*kept)
        {
            let (across, up) = (pulls[a] - pulls[b], pulls[a + 1] - pulls[b + 1]);
            let radial = second * (x * across + y * up) - third;
            for (axis, slope) in
                [(0, (first * across + radial * x) * self.step), (1, (first * up + radial * y) * self.step)]
            {
                slopes[a + axis] += slope;
                slopes[b + axis] -= slope;
            }
        }
        total * self.step
    }
}

impl Action for Motion {
    fn kernel(&self) -> Kernel<'_> {
        let (count, stiffness) = (self.components, (self.variance * self.step).recip());
        let (mut pulls, mut kept) =
            (vec![Pack::ZERO; count], vec![[Pack::ZERO; 5]; self.crystal.pairs.len()]);
        Box::new(move |path, slopes| {
            vectorised(
                #[inline(always)]
                || {
                    let mut total = Pack::ZERO;
                    for place in count..path.len() {
                        let rise = path[place] - path[place - count];
                        total += rise * rise * (stiffness / 2.0);
                        slopes[place] += rise * stiffness;
                        slopes[place - count] -= rise * stiffness;
                    }
                    for first in (count..path.len() - count).step_by(count) {
                        total += self.at(
                            &path[first..][..count],
                            &mut slopes[first..][..count],
                            &mut pulls,
                            &mut kept,
                        );
                    }
                    total
                },
            )
        })
    }

    fn cost(&self) -> f64 {
        4.0 * self.crystal.pairs.len() as f64
    }

    fn is_entangled(&self) -> bool {
        false
    }
}
