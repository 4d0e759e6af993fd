//! The flow with its tracks.

use std::sync::Arc;

use driftwell_report::{Axis, Figure, Ink, Mark, Panel};

use super::flow::Fluid;
use super::tracks::Tracks;
use crate::drawing::{Maps, PIXELS};
use crate::{Exhibit, Portrait};

const MOST_TRACKS_DRAWN: usize = 100;

pub(super) struct Tracked {
    pub fluid: Arc<Fluid>,
    pub tracks: Arc<Tracks>,
}

impl Tracked {
    /// Arrows of the mean velocity, and the tracks, each drawn on every sheet that it reaches.
    fn flow_panel(&self, exhibit: &Exhibit) -> Panel {
        let (size, velocity) =
            (self.fluid.size, |site: usize| [0, 1].map(|axis| exhibit.statistics[axis][site][0]));
        let fastest = (0..PIXELS * PIXELS)
            .map(|site| velocity(site)[0].hypot(velocity(site)[1]))
            .fold(f64::MIN_POSITIVE, f64::max);
        let arrow = |site: usize| {
            let [u, v] = velocity(site).map(|speed| speed / fastest * size / 14.0);
            let point = |along: f64, aside: f64| {
                [
                    exhibit.sites[(site, 0)] + along * u - aside * v,
                    exhibit.sites[(site, 1)] + along * v + aside * u,
                ]
            };
            (
                Mark::Thread(
                    vec![
                        point(-0.5, 0.0),
                        point(0.5, 0.0),
                        point(0.2, 0.15),
                        point(0.5, 0.0),
                        point(0.2, -0.15),
                    ],
                    Ink::Grey,
                ),
                "",
            )
        };
        let mut marks: Vec<_> =
            (0..PIXELS * PIXELS).filter(|site| site % 4 == 2 && site / PIXELS % 4 == 2).map(arrow).collect();
        let sheet = |place: &[f64; 2]| place.map(|x| size * (x / size).floor());
        let lines = self.tracks.unwrapped(size);
        for (index, line) in lines.iter().enumerate().take(MOST_TRACKS_DRAWN) {
            let mut sheets: Vec<_> = line.iter().map(|seen| sheet(&seen.1)).collect();
            sheets.dedup();
            let on = |[x, y]: [f64; 2]| line.iter().map(|(_, place)| [place[0] - x, place[1] - y]).collect();
            marks.extend(sheets.into_iter().map(|sheet| (Mark::Line(on(sheet), Ink::Series(index)), "")));
        }
        let releases = lines.iter().take(MOST_TRACKS_DRAWN).map(|line| line[0].1.map(|x| x.rem_euclid(size)));
        marks.push((Mark::Dots(releases.collect(), Ink::Black), ""));
        Panel {
            is_map: true,
            ..Panel::plot(
                "Mean velocity, and the tracks",
                ["x", "y"].map(|name| Axis::new(name).between([0.0, size])),
                marks,
            )
        }
    }
}

impl Portrait for Tracked {
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)> {
        let mut panels = vec![self.flow_panel(exhibit)];
        panels.extend(
            Maps { exhibit, extent: [[0.0, self.fluid.size]; 2], axes: ["x", "y"], shows: &|_| true }
                .of(2, "vorticity"),
        );
        let caption = format!(
            "The flow at t = {}. Each track joins the sightings of a tracer, from its release at a black dot.",
            self.tracks.start()
        );
        vec![(Figure { columns: if panels.len() == 4 { 2 } else { 3 }, panels }, caption)]
    }
}
