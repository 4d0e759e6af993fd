//! Whether the model suits the medium that was found, and whether the data can tell its unknowns apart.

use driftwell_diagnostics::quantiles;
use driftwell_models::{Diffusion, Elliptic, Linearised};
use faer::Mat;

use super::Fit;
use super::gauge::Gauge;
use crate::Check;
use crate::setup::{Inputs, chromophores, is_driven};

/// Absorption over scattering above which the diffusion approximation is doubtful, and wrong.
const ABSORPTION: [f64; 2] = [0.1, 0.3];
/// The same for the domain's thickness in transport lengths, from below.
const THICKNESS: [f64; 2] = [10.0, 3.0];
/// The least singular value of the spectra, each of length one, at which they count as distinct.
const DISTINCT: f64 = 3e-3;
/// The sd of the logarithm of a field's level above which the data have not found it.
const UNSEEN: f64 = 0.7;

pub(super) fn physics_checks(inputs: &Inputs, fit: &Fit<Elliptic>, gauge: &Gauge) -> Vec<Check> {
    match &inputs.setup.equation.diffusion {
        Diffusion::Constant(_) => Vec::new(),
        Diffusion::Coefficient => vec![identifiability(inputs, fit, gauge)],
        Diffusion::Optical { scattering, .. } => {
            let parameterisation = fit.model.parameterisation();
            let (points, shares) = (gauge.everywhere(), &inputs.setup.equation.shares);
            let mixture = driftwell_param::Mixture::<f64>::new(
                parameterisation,
                parameterisation.field(points),
                points,
                shares,
                &|_| 1.0,
            );
            let (mut ratio, mut transport) = (0.0, f64::INFINITY);
            for (absorption, scattering) in mixture.at(fit.model.anchor()).iter().zip(scattering) {
                let pairs = || {
                    absorption.iter().zip(points).map(|(absorption, point)| (absorption, scattering(point)))
                };
                // A few small vessels do not spoil the approximation around them.
                let [high] = quantiles(&mut pairs().map(|(a, s)| a / s).collect::<Vec<_>>(), [0.9]);
                let [typical] = quantiles(&mut pairs().map(|(a, s)| a + s).collect::<Vec<_>>(), [0.5]);
                (ratio, transport) = (high.max(ratio), typical.min(transport));
            }
            vec![diffusion(inputs, ratio, transport), identifiability(inputs, fit, gauge)]
        }
    }
}

fn diffusion(inputs: &Inputs, ratio: f64, transport: f64) -> Check {
    let (domain, [low, high]) = (&inputs.setup.domain, inputs.setup.domain.outline().bounds());
    let thickness =
        transport * (0..domain.dimension()).map(|axis| high[axis] - low[axis]).fold(f64::INFINITY, f64::min);
    let holds = |level: usize| ratio <= ABSORPTION[level] && thickness >= THICKNESS[level];
    let verdict = match [holds(0), holds(1)] {
        [true, _] => "holds",
        [_, true] => "is near its limit",
        _ => "does not hold",
    };
    let finding = format!(
        "the diffusion approximation {verdict}: the absorption reaches {ratio:.3} of the scattering, and the domain is \
         {thickness:.1} transport lengths across"
    );
    let advice = "It needs absorption well under a tenth of the scattering, and ten transport lengths. Check [units] and \
                  model.scattering. If they are right, expect an error that the intervals do not include.";
    let check = Check::new("diffusion", holds(0), ratio, finding, advice);
    if holds(1) || !inputs.setup.problem.checks.diffusion { check.advisory() } else { check }
}

fn identifiability(inputs: &Inputs, fit: &Fit<Elliptic>, gauge: &Gauge) -> Check {
    let (setup, check) = (&inputs.setup, |passed, value, finding, advice| {
        Check::new("identifiable", passed, value, finding, advice)
    });
    let (names, shares) = (chromophores(&setup.problem), &setup.equation.shares);
    if setup.equation.absorbed.is_none() && !is_driven(&setup.equation.sources[0]) {
        let finding = "heads alone cannot tell a conductivity apart from any multiple of it, so its level is the prior's".into();
        return check(
            false,
            f64::NAN,
            finding,
            "Ratios between places are what the data show. A known source, well or flux would fix the level.",
        )
        .advisory();
    }
    let spectra = Mat::from_fn(shares.len(), shares[0].len(), |row, field| {
        shares[row][field] / shares.iter().map(|shares| shares[field].powi(2)).sum::<f64>().sqrt()
    });
    let least = spectra
        .singular_values()
        .ok()
        .and_then(|values| values.get(spectra.ncols() - 1).copied())
        .unwrap_or(0.0);
    if least < DISTINCT {
        let finding = format!(
            "{} chromophores cannot be told apart by their spectra at these {} wavelength(s)",
            names.len(),
            shares.len()
        );
        return check(
            false,
            least,
            finding,
            "Add wavelengths at which the spectra differ, or name fewer in model.chromophores.",
        );
    }
    let sds = gauge.read(fit).level_sds(fit);
    let (field, sd) =
        sds.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).expect("at least one field");
    let name = names
        .get(field)
        .map_or(setup.coefficient_name().into(), |column| format!("concentration of {}", column.0));
    let finding = match sd <= UNSEEN {
        true => format!("the level of the {name} is known to {:.2}%", 100.0 * sd),
        false => format!(
            "the level of the {name} is open by a factor of {:.1}: the data cannot tell it apart from the other unknowns",
            sd.exp()
        ),
    };
    let advice = "Give what is known of prior.background, of the gain and of the boundary, or add data that span more of the domain.";
    // An unknown background has only a nominal prior, on which the result would then rest.
    let check = check(sd <= UNSEEN, sd, finding, advice);
    if setup.has_free_background() { check } else { check.advisory() }
}
