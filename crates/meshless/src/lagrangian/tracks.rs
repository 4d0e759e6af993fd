//! Where tracers were released and seen, on the unit torus.

use crate::{Inputs, Result};

pub(super) struct Tracer {
    /// What the table calls it.
    pub name: f64,
    pub release: f64,
    pub origin: [f64; 2],
}

pub(super) struct Sighting {
    pub time: f64,
    pub tracer: usize,
    /// In the user's unit, on any sheet of the torus.
    pub place: [f64; 2],
}

pub(super) struct Tracks {
    pub tracers: Vec<Tracer>,
    /// In the order of time.
    pub sightings: Vec<Sighting>,
}

impl Tracks {
    /// Each tracer's earliest row is its release. Later ones need a place only if `are_seen`.
    pub fn read(inputs: &mut Inputs, are_seen: bool) -> Result<Self> {
        let (table, names) = (inputs.table()?, &inputs.column("tracer")?.values[..]);
        let [times, xs, ys] = inputs.columns(&["t", "x", "y"])?[..] else { unreachable!() };
        let mut rows = inputs.whole_rows(&[names, times, xs, ys][..if are_seen { 4 } else { 2 }])?;
        rows.sort_by(|&a, &b| names[a].total_cmp(&names[b]).then(times[a].total_cmp(&times[b])));
        let mut tracks = Self { tracers: Vec::new(), sightings: Vec::new() };
        for rows in rows.chunk_by(|&a, &b| names[a] == names[b]) {
            if let Some(&[first, second]) = rows.array_windows().find(|&&[a, b]| times[a] == times[b]) {
                return Err(table.error(
                    Some(second),
                    format!(
                        "this tracer is on line {} at the same time; keep one of the rows",
                        table.frame.lines[first]
                    ),
                ));
            }
            let (first, tracer) = (rows[0], tracks.tracers.len());
            if (xs[first] + ys[first]).is_nan() {
                return Err(
                    table.error(Some(first), "a tracer's first row is its release, which needs x and y")
                );
            }
            tracks.tracers.push(Tracer {
                name: names[first],
                release: times[first],
                origin: [xs[first], ys[first]],
            });
            tracks.sightings.extend(rows[1..].iter().map(|&row| Sighting {
                time: times[row],
                tracer,
                place: [xs[row], ys[row]],
            }));
        }
        if tracks.sightings.is_empty() {
            return Err(table.error(
                None,
                "no tracer has a second row; the first is its release, and the later ones are the data",
            ));
        }
        tracks.sightings.sort_by(|a, b| a.time.total_cmp(&b.time));
        Ok(tracks)
    }

    /// The time of the unknown field: the first release.
    pub fn start(&self) -> f64 {
        self.tracers.iter().map(|tracer| tracer.release).fold(f64::INFINITY, f64::min)
    }

    pub fn duration(&self) -> f64 {
        self.sightings[self.sightings.len() - 1].time - self.start()
    }

    /// Each tracer's places in turn, from its release, each on the sheet nearest to the last. With each, its time.
    pub fn unwrapped(&self, size: f64) -> Vec<Vec<(f64, [f64; 2])>> {
        let mut lines: Vec<_> =
            self.tracers.iter().map(|tracer| vec![(tracer.release, tracer.origin)]).collect();
        for &Sighting { time, tracer, place } in &self.sightings {
            let last = lines[tracer][lines[tracer].len() - 1].1;
            lines[tracer].push((
                time,
                [0, 1].map(|axis| place[axis] - size * ((place[axis] - last[axis]) / size).round()),
            ));
        }
        lines
    }

    /// A typical speed, from the median move between sightings.
    pub fn speed(&self, size: f64) -> f64 {
        let lines = self.unwrapped(size);
        let moves = lines.iter().flat_map(|line| line.array_windows());
        let mut speeds: Vec<_> = moves
            .map(|[(then, from), (now, to)]| (to[0] - from[0]).hypot(to[1] - from[1]) / (now - then))
            .collect();
        driftwell_diagnostics::quantiles(&mut speeds, [0.5])[0].max(1e-3 * size / self.duration())
    }
}
