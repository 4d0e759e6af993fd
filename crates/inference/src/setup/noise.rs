//! What the problem says of the noise, and what it leaves to the data.

use driftwell_fem::{bounds, distance};
use driftwell_models::{Correlated, NoiseShape, Observations};
use driftwell_problem::{Data, Noise};

use super::Site;
use crate::error::{Result, refuse};

/// Above any real use of correlated noise, whose set-up takes some microseconds for each row, many times.
const MOST_CORRELATED: usize = 5_000_000;
/// With proportional noise alone, the signal at which a constant part takes over, over a typical one.
const FLOOR: f64 = 1e-6;

/// The common factor of the rows' sds: without an sd column, the constant part of the noise.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Factor {
    Known,
    /// A coordinate of the sampler's state.
    Sampled,
    /// Unknown beside a proportional part of this known size, and so a matter of the noise's shape.
    Beside(f64),
}

#[derive(Clone, Copy)]
pub(crate) struct NoiseSetting {
    /// The factor, or the guess at it.
    pub sd: f64,
    pub factor: Factor,
    /// Where unknown, the centre of the prior.
    pub shape: NoiseShape,
    /// Whether the proportion, the length and the share are unknown.
    pub unknown: [bool; 3],
}

impl NoiseSetting {
    pub fn new(site: &mut Site, data: &Data, observations: &Observations) -> Result<Self> {
        let (values, has_sds) = (&observations.values, observations.sds.is_some());
        let typical = Some(faer::ColRef::from_slice(values).norm_l2() / (values.len() as f64).sqrt())
            .filter(|&size| size > 0.0);
        let (typical, guess) = (
            typical.unwrap_or(1.0),
            data.noise_guess.unwrap_or(if has_sds { 1.0 } else { spread(values) / 10.0 }),
        );
        if has_sds && matches!(data.noise, Some(Noise::Fixed(_))) {
            site.note(format!(
                "data.noise has no effect, because {} has an sd for each row",
                data.files[0].display()
            ));
        }
        let (sd, factor) = match (data.noise, data.relative_noise) {
            (Some(Noise::Fixed(_)) | None, _) if has_sds => (1.0, Factor::Known),
            (Some(Noise::Fixed(noise)), _) => (noise, Factor::Known),
            (None, Some(Noise::Fixed(relative))) => (FLOOR * relative * typical, Factor::Known),
            (_, Some(Noise::Fixed(relative))) => (guess, Factor::Beside(relative)),
            _ => (guess, Factor::Sampled),
        };
        let given =
            |noise: Option<Noise>| if let Some(Noise::Fixed(value)) = noise { Some(value) } else { None };
        let own_sd = observations.sds.as_ref().map_or(1.0, |sds| sds.iter().sum::<f64>() / sds.len() as f64);
        let proportion = data
            .relative_noise
            .map_or(0.0, |relative| given(Some(relative)).map_or(own_sd / typical, |relative| relative / sd));
        let correlated = data.correlation_length.map(|length| {
            let [low, high] = bounds(observations.points.iter().copied());
            let extent =
                Some(distance(&low, &high)).filter(|&extent| extent > 0.0).unwrap_or(site.domain.extent());
            Correlated {
                length: given(Some(length)).unwrap_or(extent / 15.0),
                share: given(data.correlated_share).unwrap_or(0.75),
            }
        });
        if correlated.is_some() && values.len() > MOST_CORRELATED {
            refuse!(
                "data.correlation_length: {} observations are over its limit of {MOST_CORRELATED}; average neighbouring ones",
                values.len()
            );
        }
        let unknown = [
            data.relative_noise == Some(Noise::Unknown) || matches!(factor, Factor::Beside(_)),
            data.correlation_length == Some(Noise::Unknown),
            correlated.is_some() && given(data.correlated_share).is_none(),
        ];
        Ok(Self { sd, factor, shape: NoiseShape { proportion, correlated }, unknown })
    }
}

/// The values' sd, or failing that their size.
pub(crate) fn spread(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
    [sd, mean.abs()].into_iter().find(|&size| size > 1e-12 * mean.abs()).unwrap_or(1.0)
}
