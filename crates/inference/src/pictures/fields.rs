//! The coefficient and the other readouts: maps, or in one dimension bands.

use driftwell_diagnostics::{describe_values, quantiles};
use driftwell_report::{Axis, Colours, Figure, Ink, Mark, Panel, span};
use faer::Mat;

use super::Exhibit;
use crate::setup::Readout;
use crate::store::Sites;

/// Beyond the coefficient and the saturation.
const MOST_CHROMOPHORES: usize = 4;
const SHOWN_DRAWS: usize = 3;
/// Draws times sites times the products for each, which take about a second.
const WORK: usize = 20_000_000_000;
/// What a link and a place among the quantiles cost, in products.
const PRODUCTS_PER_VALUE: usize = 300;
const FEWEST_DRAWS: usize = 256;
/// The ratio of a field's extremes from which its colours are logarithmic.
const WIDE_RATIO: f64 = 20.0;

const MEAN: usize = 0;
const SD: usize = 1;
const LOW: usize = 2;
const HIGH: usize = 4;
const FIRST_DRAW: usize = 5;

/// Values at the pixels of each slice.
type Layer = Vec<Vec<f64>>;

struct Field<'a> {
    readout: &'a Readout,
    /// The five statistics, and then some draws.
    layers: Vec<Layer>,
    truth: Option<Layer>,
    /// The same layers less the truth. They are taken at the sites, so that interpolation adds no error.
    errors: Option<Vec<Layer>>,
}

pub(super) struct Fields<'a> {
    exhibit: &'a Exhibit<'a>,
    fields: Vec<Field<'a>>,
}

impl<'a> Fields<'a> {
    pub fn new(exhibit: &'a Exhibit<'a>) -> Self {
        let Exhibit { file, scene, replay, parameters, slices, .. } = exhibit;
        let is_shown =
            |(index, readout): &(usize, &Readout)| *index <= MOST_CHROMOPHORES || readout.over.is_some();
        let shown: Vec<_> = scene.readouts.iter().enumerate().filter(is_shown).map(|each| each.1).collect();
        let readouts: Vec<_> = shown.iter().copied().cloned().collect();
        let sites = slices.iter().map(|slice| slice.sites.len()).sum::<usize>();
        let affordable = WORK / sites.max(1) / (parameters.ncols() + PRODUCTS_PER_VALUE * readouts.len());
        let count = affordable.max(FEWEST_DRAWS).min(parameters.nrows());
        let draws = Mat::from_fn(count, parameters.ncols(), |row, k| {
            parameters[(row * parameters.nrows() / count, k)]
        });
        let digest = |values: &mut [f64]| {
            let drawn: [f64; SHOWN_DRAWS] =
                std::array::from_fn(|k| values[(2 * k + 1) * count / (2 * SHOWN_DRAWS)]);
            [&describe_values(values)[..], &drawn].concat()
        };
        let digests: Vec<_> = (slices.iter())
            .map(|slice| {
                Sites::new(&replay.parameterisation, &slice.sites).digest(draws.as_ref(), &readouts, digest)
            })
            .collect();
        let truth = file.truth(&replay.setup);
        let truths: Option<Vec<_>> = truth.map(|truth| {
            slices.iter().map(|slice| [&slice.pixels, &slice.sites].map(|points| truth(points))).collect()
        });
        let field = |(index, readout): (usize, &'a Readout)| {
            let layers = |less: &dyn Fn(usize, usize) -> f64| {
                let spread = |layer: usize, k: usize| {
                    slices[k].spread(|site| digests[k][site][index][layer] - less(k, site))
                };
                (0..FIRST_DRAW + SHOWN_DRAWS)
                    .map(|layer| (0..slices.len()).map(|k| spread(layer, k)).collect())
                    .collect()
            };
            let [truth, at_sites] = [0, 1].map(|part| {
                truths.as_ref().map(|truths| {
                    truths.iter().map(|fields| readout.at_each(&fields[part])).collect::<Layer>()
                })
            });
            Field {
                readout,
                layers: layers(&|_, _| 0.0),
                truth,
                errors: at_sites.map(|truth| layers(&|k, site| truth[k][site])),
            }
        };
        Self { exhibit, fields: shown.into_iter().enumerate().map(field).collect() }
    }

    /// For each field, what is known of it, with a caption.
    pub fn estimates(&self) -> Vec<(Figure, String)> {
        let captioned = |field: &Field| {
            let name = self.exhibit.labels.name(field.readout);
            let (figure, caption) = match self.exhibit.dimension() {
                1 => (
                    self.bands(field),
                    format!("The posterior of {name}, with a 90% interval at each point."),
                ),
                2 => (self.maps(field), format!("The posterior mean of {name}, and its standard deviation.")),
                _ => (
                    self.maps(field),
                    format!("The posterior of {name} on three planes through its strongest feature."),
                ),
            };
            (figure, caption + &field.score())
        };
        self.fields.iter().map(captioned).collect()
    }

    /// A few draws of the last field, unless the estimates show them.
    pub fn draws(&self) -> Option<(Figure, String)> {
        let field = self.fields.iter().find(|field| field.readout.over.is_some()).unwrap_or(&self.fields[0]);
        let draws = &field.layers[FIRST_DRAW..];
        let colours = self.colours(field, draws.iter().map(|draw| &draw[0]));
        let panels = (draws.iter().enumerate())
            .map(|(k, draw)| self.map(0, &format!("Draw {}", k + 1), &draw[0], &colours));
        let caption = format!(
            "Draws of {}. Each explains the data, so believe the features that they share.",
            self.exhibit.labels.name(field.readout)
        );
        (self.exhibit.dimension() > 1)
            .then(|| (Figure { columns: SHOWN_DRAWS, panels: panels.collect() }, caption))
    }

    fn axis(&self, field: &Field) -> Axis {
        let labels = &self.exhibit.labels;
        Axis::new(labels.in_unit_of(field.readout, labels.name(field.readout)))
    }

    fn colours<'b>(&self, field: &Field, values: impl Iterator<Item = &'b Vec<f64>>) -> Colours {
        sequential(self.axis(field), span(values.flatten().copied()), true)
    }

    fn map(&self, slice: usize, title: &str, values: &[f64], colours: &Colours) -> Panel {
        let slice = &self.exhibit.slices[slice];
        Panel {
            colours: Some(colours.clone()),
            marks: vec![(Mark::Raster(slice.raster(values.iter().copied())), String::new())],
            ..slice.panel(title, &self.exhibit.labels)
        }
    }

    fn maps(&self, field: &Field) -> Figure {
        let (mean, sd, labels) = (&field.layers[MEAN], &field.layers[SD], &self.exhibit.labels);
        let colours = self.colours(field, mean.iter().chain(field.truth.iter().flatten()));
        let is_wide = matches!(&colours, Colours::Sequential(axis) if axis.is_logarithmic);
        let [least, greatest] = span(sd.iter().flatten().copied());
        let of_sd = Axis::new(labels.in_unit_of(field.readout, "sd"));
        let mut rows = vec![
            ("Posterior mean", mean, colours.clone()),
            (
                "Posterior sd",
                sd,
                sequential(
                    of_sd,
                    [if is_wide { least.max(1e-3 * greatest) } else { 0.0 }, greatest],
                    is_wide,
                ),
            ),
        ];
        if let Some((truth, error)) = field.truth.as_ref().zip(field.error()) {
            // A mesh follows a curved jump only roughly, and the slivers between would take the whole scale.
            let mut sizes: Vec<_> =
                error.iter().flatten().map(|error| error.abs()).filter(|size| size.is_finite()).collect();
            let [usual, greatest] = quantiles(&mut sizes, [0.95, 1.0]);
            let reach = if usual > 0.0 { greatest.min(5.0 * usual) } else { greatest };
            let label = labels.in_unit_of(field.readout, "mean − truth");
            rows.extend([("Truth", truth, colours), ("Error", error, Colours::Diverging(label, reach))]);
        }
        let slices = self.exhibit.slices.len();
        let panels = rows.iter().flat_map(|(title, layer, colours)| {
            (0..slices).map(|slice| self.map(slice, title, &layer[slice], colours))
        });
        Figure { columns: slices.max(2), panels: panels.collect() }
    }

    fn bands(&self, field: &Field) -> Figure {
        let (slice, layer) = (&self.exhibit.slices[0], |layer: usize| &field.layers[layer][0]);
        let panel = |title: &str, axis: Axis, centre: &[f64], marks: Vec<(Mark, &str)>| {
            let band = (slice.pixels.iter().enumerate())
                .map(|(k, at)| [at[0], layer(LOW)[k] - centre[k], layer(HIGH)[k] - centre[k]]);
            let marks = [(Mark::Band(band.collect(), Ink::Series(0)), "90%")].into_iter().chain(marks);
            let across = Axis::new(&self.exhibit.labels.axes[0]).between(slice.extent[0]);
            Panel::plot(title, [across, axis], marks)
        };
        let curve =
            |values: &[f64]| slice.pixels.iter().zip(values).map(|(at, &value)| [at[0], value]).collect();
        let mut marks: Vec<_> = (0..SHOWN_DRAWS)
            .map(|k| {
                (Mark::Thread(curve(layer(FIRST_DRAW + k)), Ink::Grey), if k == 0 { "draws" } else { "" })
            })
            .collect();
        marks.push((Mark::Line(curve(layer(MEAN)), Ink::Series(0)), "mean"));
        marks.extend(field.truth.iter().map(|truth| (Mark::Dashes(curve(&truth[0]), Ink::Black), "truth")));
        let [least, greatest] = span(layer(MEAN).iter().copied());
        let (zero, labels) = (vec![0.0; slice.pixels.len()], &self.exhibit.labels);
        let axis = Axis { is_logarithmic: greatest > WIDE_RATIO * least, ..self.axis(field) };
        let second = match field.truth.as_ref().zip(field.error()) {
            Some((truth, error)) => {
                let marks = vec![
                    (Mark::Line(curve(&error[0]), Ink::Series(0)), "mean"),
                    (Mark::Dashes(curve(&zero), Ink::Black), "truth"),
                ];
                panel(
                    "Error",
                    Axis::new(labels.in_unit_of(field.readout, "minus the truth")),
                    &truth[0],
                    marks,
                )
            }
            None => {
                let marks = [1.0, -1.0].map(|sign| {
                    let sd: Vec<_> = layer(SD).iter().map(|sd| sign * sd).collect();
                    (Mark::Line(curve(&sd), Ink::Series(0)), if sign > 0.0 { "± sd" } else { "" })
                });
                let axis = Axis::new(labels.in_unit_of(field.readout, "minus the mean"));
                panel("Uncertainty", axis, layer(MEAN), marks.into())
            }
        };
        Figure { columns: 2, panels: vec![panel("Posterior", axis, &zero, marks), second] }
    }
}

impl Field<'_> {
    fn error(&self) -> Option<&Layer> {
        Some(&self.errors.as_ref()?[MEAN])
    }

    /// How well the truth was recovered, if it is known.
    fn score(&self) -> String {
        let Some((truth, errors)) = self.truth.as_ref().zip(self.errors.as_ref()) else {
            return String::new();
        };
        let size = |layer: &Layer| layer.iter().flatten().map(|value| value * value).sum::<f64>().sqrt();
        let [low, high] = [LOW, HIGH].map(|layer| errors[layer].concat());
        let held = low.iter().zip(&high).filter(|(low, high)| (**low..=**high).contains(&0.0)).count();
        format!(
            " The data were simulated. Over what is shown, the mean is {}% from the truth in L², and {:.0}% of the 90% \
             intervals hold it.",
            driftwell_report::number(100.0 * size(&errors[MEAN]) / size(truth), 2),
            100.0 * held as f64 / low.len() as f64
        )
    }
}

fn sequential(axis: Axis, range: [f64; 2], may_be_logarithmic: bool) -> Colours {
    let is_logarithmic = may_be_logarithmic && range[0] > 0.0 && range[1] > WIDE_RATIO * range[0];
    Colours::Sequential(Axis { is_logarithmic, ..axis.between(range) })
}
