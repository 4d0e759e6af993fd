//! Pictures of the hop, and the check that the crystal held.

use std::sync::Arc;

use driftwell_diagnostics::{Check, describe_values};
use driftwell_report::{Axis, Figure, Ink, Mark, Panel};
use faer::MatRef;

use super::crystal::Crystal;
use super::{Hop, WIDE_MARGIN};
use crate::path::Path;
use crate::{Exhibit, Portrait};

pub(super) struct Vacancy {
    pub path: Arc<Path>,
    pub hop: Hop,
    pub crystal: Crystal,
    pub temperature: f64,
}

impl Vacancy {
    /// Some evenly spaced paths.
    fn some(draws: MatRef<'_, f64>, most: usize) -> Vec<Vec<f64>> {
        draws
            .row_iter()
            .step_by(draws.nrows().div_ceil(most).max(1))
            .map(|path| path.iter().copied().collect())
            .collect()
    }

    /// The band of a function of the state, with a few paths.
    fn course(&self, paths: &[Vec<f64>], name: &str, function: impl Fn(&[f64]) -> f64) -> Panel {
        let (times, count) = (&self.path.times, self.hop.direction.len());
        let values: Vec<Vec<_>> =
            paths.iter().map(|path| path.chunks(count).map(&function).collect()).collect();
        let statistics: Vec<_> = (0..times.len())
            .map(|point| describe_values(&mut values.iter().map(|path| path[point]).collect::<Vec<_>>()))
            .collect();
        let mut marks = vec![(
            Mark::Band(
                times.iter().zip(&statistics).map(|(&t, each)| [t, each[2], each[4]]).collect(),
                Ink::Series(0),
            ),
            "90%",
        )];
        let few = values.iter().step_by(values.len().div_ceil(3)).zip(1..);
        marks.extend(few.map(|(path, ink)| {
            (Mark::Thread(times.iter().zip(path).map(|(&t, &y)| [t, y]).collect(), Ink::Series(ink)), "")
        }));
        marks.push((
            Mark::Line(
                times.iter().zip(&statistics).map(|(&t, each)| [t, each[0]]).collect(),
                Ink::Series(0),
            ),
            "mean",
        ));
        Panel::plot(name, [Axis::new("t"), Axis::new(name.to_lowercase())], marks)
    }

    fn tracks(&self, title: &str, path: &[f64]) -> Panel {
        let count = self.hop.direction.len();
        let track =
            |atom: usize| path.chunks(count).map(|state| [state[2 * atom], state[2 * atom + 1]]).collect();
        let moves = |atom: usize| {
            (0..2).any(|axis| {
                (self.hop.ends[1][2 * atom + axis] - self.hop.ends[0][2 * atom + axis]).abs() > 0.3
            })
        };
        let tracks =
            (0..count / 2).map(|atom| (Mark::Line(track(atom), Ink::Series(usize::from(moves(atom)))), ""));
        let [start, end] = self.hop.ends.each_ref().map(|state| state.as_chunks().0.to_vec());
        let marks =
            tracks.chain([(Mark::Dots(end, Ink::Grey), "end"), (Mark::Dots(start, Ink::Black), "start")]);
        Panel { is_map: true, ..Panel::plot(title, [Axis::new("x (σ)"), Axis::new("y (σ)")], marks) }
    }
}

impl Portrait for Vacancy {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let (paths, rest) =
            (Self::some(exhibit.draws.as_ref(), 400), self.crystal.energy(&self.hop.ends[0]).0);
        let panels = vec![
            self.tracks("The mean path", &exhibit.mean_draw()),
            self.tracks("One path", &paths[0]),
            self.course(&paths, "Progress of the hop", |state| self.hop.progress(state)),
            self.course(&paths, "Energy above the start", |state| self.crystal.energy(state).0 - rest),
        ];
        let caption = "Above, the atoms' tracks, with the one that hops in red. Below, how far the hop has gone, from 0 to 1, and the \
                       potential energy in units of ε, each with its 90% band and three paths.";
        vec![(Figure { columns: 2, panels }, caption.into())]
    }

    fn checks(&self, draws: MatRef<'_, f64>, _: usize) -> Vec<Check> {
        let Crystal { period, cutoff, .. } = self.crystal;
        let (wide, paths) = (
            Crystal::new(period, cutoff, WIDE_MARGIN, [&self.hop.ends[0], &self.hop.ends[1]]),
            Self::some(draws, 32),
        );
        let states = paths.iter().flat_map(|path| {
            path.chunks(self.hop.direction.len()).step_by(self.path.times.len().div_ceil(64))
        });
        let lost = states
            .map(|state| (wide.energy(state).0 - self.crystal.energy(state).0).abs())
            .fold(0.0, f64::max)
            / self.temperature;
        let finding = format!(
            "atoms that were taken to be out of each other's reach change the energy by up to {lost:.3} of the temperature; the limit is 0.1"
        );
        vec![Check::new(
            "crystal",
            lost <= 0.1,
            lost,
            finding,
            "Atoms stray from their sites, so the crystal is melting. Lower model.temperature or model.duration.",
        )]
    }
}
