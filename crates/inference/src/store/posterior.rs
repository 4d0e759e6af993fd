//! The posterior file: HDF5, laid out as ArviZ expects.

use std::ops::Range;
use std::path::{Path, PathBuf};

use driftwell_diagnostics::Estimate;
use driftwell_formats::netcdf::{Reader, Writer};
use faer::{Mat, MatRef};

use super::{Columns, Description, Draws, FORMAT_VERSION, MeshlessScene, Scene, Stat, journal_path};
use crate::error::{Result, refuse};
use crate::setup::Setup;
use crate::truth::Fields;
use crate::{Check, Summary};

/// The parts of the sampler's state, as [`Draws::state`] gives them.
const STATE: [&str; 3] = ["plan", "tuning", "checkpoint"];
/// Bytes of state in a row, since each index along a dimension costs a coordinate.
const STATE_ROW: usize = 512;
const COMPONENT: &str = "component";

/// Some adjacent columns, as one variable of the file.
struct Variable {
    group: &'static str,
    name: String,
    columns: Range<usize>,
    /// The name and the length of each dimension after chain and draw.
    dimensions: Vec<(String, usize)>,
}

/// What a model adds to its draws.
pub(crate) trait Appendix {
    /// Gives the least and greatest mean of the field, and its median sd.
    fn write(&self, file: &mut Writer, draws: &Draws) -> Result<Option<[f64; 3]>>;

    /// The model's own checks on the draws.
    fn checks(&self, _draws: &Draws) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }
}

fn variables(description: &Description) -> Vec<Variable> {
    let columns: &Columns = &description.columns;
    let vector = |name: &str, dimension: &str, components: usize, columns: Range<usize>| {
        let first = (dimension.to_owned(), columns.len() / components.max(1));
        let dimensions = [first].into_iter().chain((components > 0).then(|| (COMPONENT.into(), components)));
        Variable { group: "posterior", name: name.into(), columns, dimensions: dimensions.collect() }
    };
    let usual = [vector("theta", "mode", 0, 0..columns.modes), vector("probe", "point", 0, columns.probes())];
    let further = columns
        .placed_vectors()
        .map(|(own, columns)| vector(&own.name, &own.dimension, own.components.len(), columns));
    let scalars = (columns.modes..columns.probes().start)
        .chain(columns.functionals())
        .map(|column| ("posterior", columns.name(column), column));
    let stats = Stat::ALL
        .into_iter()
        .filter(|_| description.method != "laplace")
        .map(|stat| ("sample_stats", stat.name().into(), columns.stat(stat)));
    let scalar =
        |(group, name, column)| Variable { group, name, columns: column..column + 1, dimensions: Vec::new() };
    let vectors = usual.into_iter().chain(further).filter(|variable| !variable.columns.is_empty());
    vectors.chain(scalars.chain(stats).map(scalar)).collect()
}

impl Variable {
    fn is(&self, stat: Stat) -> bool {
        self.group == "sample_stats" && self.name == stat.name()
    }

    /// The start and the count of some draws of all chains.
    fn slab(&self, chains: usize, draws: Range<usize>) -> [Vec<usize>; 2] {
        let lengths = self.dimensions.iter().map(|dimension| dimension.1);
        [
            [0, draws.start].into_iter().chain(lengths.clone().map(|_| 0)).collect(),
            [chains, draws.len()].into_iter().chain(lengths).collect(),
        ]
    }

    fn write(&self, file: &mut Writer, draws: &Draws) -> Result<()> {
        let (group, name, chains) = (self.group, &self.name, draws.description.chains);
        let dimensions: Vec<_> = [("chain", chains), ("draw", draws.count())]
            .into_iter()
            .chain(self.dimensions.iter().map(|(name, length)| (name.as_str(), *length)))
            .collect();
        match () {
            () if self.is(Stat::Diverging) => file.declare::<bool>(group, name, &dimensions)?,
            () if self.is(Stat::Steps) => file.declare::<i64>(group, name, &dimensions)?,
            () => file.declare::<f64>(group, name, &dimensions)?,
        }
        draws.for_each_round(self.columns.clone(), |first, round| {
            let [start, count] = self.slab(chains, first..first + round.nrows() / chains);
            let values = round.row_iter().flat_map(|row| row.iter().copied());
            Ok(match () {
                () if self.is(Stat::Diverging) => file.write_slice(
                    group,
                    name,
                    &start,
                    &count,
                    &values.map(|x| x != 0.0).collect::<Vec<_>>(),
                ),
                () if self.is(Stat::Steps) => file.write_slice(
                    group,
                    name,
                    &start,
                    &count,
                    &values.map(|x| x as i64).collect::<Vec<_>>(),
                ),
                () => file.write_slice(group, name, &start, &count, &values.collect::<Vec<_>>()),
            }?)
        })
    }

    fn read(&self, file: &Reader, chains: usize, draws: Range<usize>) -> Result<Vec<f64>> {
        let (group, name, [start, count]) = (self.group, &self.name, self.slab(chains, draws));
        Ok(match () {
            () if self.is(Stat::Diverging) => {
                file.read_slice::<bool>(group, name, &start, &count)?.into_iter().map(f64::from).collect()
            }
            () if self.is(Stat::Steps) => {
                file.read_slice::<i64>(group, name, &start, &count)?.into_iter().map(|x| x as f64).collect()
            }
            () => file.read_slice(group, name, &start, &count)?,
        })
    }
}

/// Writes the file under a temporary name, reads it back and renames it. Completes the summary with the
/// range of the field.
pub(crate) fn write_posterior(
    path: &Path,
    draws: &Draws,
    appendix: Option<&dyn Appendix>,
    estimates: &[Estimate],
    summary: &mut Summary,
) -> Result<()> {
    let (description, mut file) = (&draws.description, Writer::create(path)?);
    file.attribute("", "format_version", FORMAT_VERSION)?;
    file.attribute("", "driftwell_version", env!("CARGO_PKG_VERSION"))?;
    file.attribute("", "problem", &*description.problem)?;
    file.attribute("", "method", &*description.method)?;
    file.attribute("", "trustworthy", i64::from(summary.trustworthy))?;
    file.attribute("posterior", "inference_library", "driftwell")?;
    file.attribute("posterior", "inference_library_version", env!("CARGO_PKG_VERSION"))?;
    for vector in &description.columns.vectors {
        let labelled = [(&*vector.dimension, &vector.labels), (COMPONENT, &vector.components)];
        for (dimension, labels) in labelled.into_iter().filter(|(_, labels)| !labels.is_empty()) {
            file.labels("posterior", dimension, labels)?;
        }
    }
    if let Some(appendix) = appendix {
        summary.field = appendix.write(&mut file, draws)?;
    }
    variables(description).iter().try_for_each(|variable| variable.write(&mut file, draws))?;
    write_diagnostics(&mut file, &description.columns, estimates, summary)?;
    file.attribute("state", "description", description.to_json())?;
    for (name, bytes) in STATE.into_iter().zip(draws.state()?).filter(|(_, bytes)| !bytes.is_empty()) {
        write_bytes(&mut file, name, &bytes)?;
    }
    Ok(file.finish()?)
}

pub(super) fn write_bytes(file: &mut Writer, name: &str, bytes: &[u8]) -> Result<()> {
    let (rows, mut padded) = (bytes.len().div_ceil(STATE_ROW), bytes.to_vec());
    padded.resize(rows * STATE_ROW, 0);
    file.attribute("state", &format!("{name}_bytes"), bytes.len() as i64)?;
    Ok(file.variable("state", name, &[(&format!("{name}_row"), rows), ("byte", STATE_ROW)], &padded)?)
}

/// In a file of version 1, the bytes keep their padding.
pub(super) fn read_bytes(file: &Reader, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(mut bytes) = file.has("state", name).then(|| file.read::<u8>("state", name)).transpose()? else {
        return Ok(None);
    };
    bytes.truncate(
        file.integer("state", &format!("{name}_bytes")).map_or(usize::MAX, |length| length as usize),
    );
    Ok(Some(bytes))
}

fn write_diagnostics(
    file: &mut Writer,
    columns: &Columns,
    estimates: &[Estimate],
    summary: &Summary,
) -> Result<()> {
    const GROUP: &str = "diagnostics";
    fn each<T, U>(items: &[T], part: impl Fn(&T) -> U) -> Vec<U> {
        items.iter().map(part).collect()
    }
    file.attribute(GROUP, "summary", serde_json::to_string(summary).expect("plain data"))?;
    let (check, stage, quantity) = (
        [("check", summary.checks.len())],
        [("stage", summary.stages.len())],
        [("quantity", estimates.len())],
    );
    file.labels(GROUP, "check", &each(&summary.checks, |check| check.name.clone()))?;
    file.variable(GROUP, "passed", &check, &each(&summary.checks, |check| check.passed))?;
    file.variable(GROUP, "value", &check, &each(&summary.checks, |check| check.value.unwrap_or(f64::NAN)))?;
    file.labels(GROUP, "stage", &each(&summary.stages, |stage| stage.name.clone()))?;
    file.variable(GROUP, "seconds", &stage, &each(&summary.stages, |stage| stage.seconds))?;
    file.variable(GROUP, "solves", &stage, &each(&summary.stages, |stage| stage.solves as i64))?;
    file.labels(
        GROUP,
        "quantity",
        &(0..estimates.len()).map(|column| columns.name(column)).collect::<Vec<_>>(),
    )?;
    let rows =
        each(estimates, |estimate| [estimate.rhat, estimate.ess_bulk, estimate.ess_tail, estimate.mcse]);
    for (index, name) in ["rhat", "ess_bulk", "ess_tail", "mcse"].into_iter().enumerate() {
        file.variable(GROUP, name, &quantity, &each(&rows, |row| row[index]))?;
    }
    Ok(())
}

/// A finished posterior file, checked for damage.
pub(crate) struct PosteriorFile {
    pub path: PathBuf,
    file: Reader,
    pub description: Description,
    pub summary: Summary,
}

impl PosteriorFile {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() && journal_path(path).exists() {
            refuse!(
                "the run that writes {} is not finished; wait for it, or go on with --resume",
                path.display()
            );
        }
        let file = Reader::open(path)?;
        if !file.has("", "driftwell_version") {
            refuse!("{} is an HDF5 file, but not a Driftwell posterior", path.display());
        }
        file.verify()?;
        let description = Description::from_json(file.text("state", "description")?.as_bytes(), path)?;
        let Ok(summary) = serde_json::from_str(&file.text("diagnostics", "summary")?) else {
            refuse!("{} is damaged: its summary cannot be read", path.display());
        };
        Ok(Self { path: path.into(), file, description, summary })
    }

    pub fn scene(&self) -> Result<Option<Scene>> {
        self.file.has("mesh", "points").then(|| Scene::read(&self.file, &self.description)).transpose()
    }

    /// The model again, if it has no mesh.
    pub fn meshless(&self) -> Result<Option<MeshlessScene>> {
        MeshlessScene::read(&self.file, &self.description)
    }

    pub fn statistic(&self, group: &str, name: &str) -> Result<Vec<f64>> {
        Ok(self.file.read(group, name)?)
    }

    /// The fields behind the data, if those were simulated.
    pub fn truth(&self, setup: &Setup) -> Option<Fields> {
        let fields = self.description.truth.as_ref()?.fields(setup);
        fields.inspect_err(|error| log::warn!("the truth is left out: {error}")).ok()
    }

    /// For output that has no verdict on it.
    pub fn warn_if_untrustworthy(&self) {
        if !self.summary.trustworthy {
            log::warn!(
                "{} failed its checks, so these results are not to be trusted; see `driftwell summary`",
                self.path.display()
            );
        }
    }

    pub fn has_log_likelihood(&self) -> bool {
        self.file.has("log_likelihood", "value")
    }

    /// The recorded quantities of up to about `most` evenly spaced draws, in rows, chain after chain.
    pub fn spaced_draws(&self, most: usize) -> Result<Mat<f64>> {
        let (chains, count, columns) =
            (self.description.chains, self.summary.draws, &self.description.columns);
        let stride = (chains * count).div_ceil(most).max(1);
        let (kept, at_once) = (count.div_ceil(stride), Draws::at_once(chains * columns.count()));
        let mut spaced = Mat::zeros(chains * kept, columns.quantities());
        for range in (0..count).step_by(at_once).map(|first| first..count.min(first + at_once)) {
            let round = self.round(range.clone())?;
            for (chain, draw) in (0..chains).flat_map(|chain| {
                (range.start.next_multiple_of(stride)..range.end)
                    .step_by(stride)
                    .map(move |draw| (chain, draw))
            }) {
                let row = round.row(chain * range.len() + draw - range.start);
                spaced.row_mut(chain * kept + draw / stride).copy_from(row.subcols(0, columns.quantities()));
            }
        }
        Ok(spaced)
    }

    /// Some draws of every chain, laid out as a round of a journal.
    fn round(&self, draws: Range<usize>) -> Result<Mat<f64>> {
        let rows = self.description.chains * draws.len();
        let mut round = Mat::zeros(rows, self.description.columns.count());
        for variable in variables(&self.description) {
            let (values, width) =
                (variable.read(&self.file, self.description.chains, draws.clone())?, variable.columns.len());
            round
                .subcols_mut(variable.columns.start, width)
                .copy_from(MatRef::from_row_major_slice(&values, rows, width));
        }
        Ok(round)
    }

    /// The plan, the tuning and the checkpoint, each empty if the file has none.
    pub fn state(&self) -> Result<[Vec<u8>; 3]> {
        let [plan, tuning, checkpoint] = STATE.map(|name| read_bytes(&self.file, name));
        Ok([plan?, tuning?, checkpoint?].map(Option::unwrap_or_default))
    }

    /// Copies the first `count` draws of these files' chains into a journal, the last round with `checkpoint`.
    pub fn copy_draws(files: &[Self], count: usize, draws: &mut Draws, checkpoint: &[u8]) -> Result<()> {
        let (chains, columns) = (draws.description.chains, draws.description.columns.count());
        for first in (0..count).step_by(Draws::at_once(chains * columns)) {
            let range = first..count.min(first + Draws::at_once(chains * columns));
            let (mut round, mut row) = (Mat::zeros(chains * range.len(), columns), 0);
            for source in files {
                let rows = source.description.chains * range.len();
                round.subrows_mut(row, rows).copy_from(source.round(range.clone())?);
                row += rows;
            }
            draws.append(round.as_ref(), if range.end == count { checkpoint } else { &[] })?;
        }
        Ok(())
    }
}
