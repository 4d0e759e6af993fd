//! What a posterior file looks like: which figures it has, and what they say.

mod chains;
mod data;
mod fields;
mod labels;
mod modes;
mod page;
mod slice;

use driftwell_report::Figure;
use faer::Mat;

pub(crate) use page::page;

use crate::error::{Result, refuse};
use crate::store::{MOST_DRAWS, PosteriorFile, Replay, Scene};
use labels::Labels;
use slice::Slice;

/// A posterior with a mesh, ready to be drawn.
struct Exhibit<'a> {
    file: &'a PosteriorFile,
    scene: Scene,
    replay: Replay,
    /// Evenly spaced draws of the parameters, in rows.
    parameters: Mat<f64>,
    slices: Vec<Slice>,
    labels: Labels,
}

impl<'a> Exhibit<'a> {
    fn new(file: &'a PosteriorFile, recorded: &Mat<f64>) -> Result<Option<Self>> {
        let Some(scene) = file.scene()? else { return Ok(None) };
        let replay = Replay::new(&file.description, &scene)?;
        Ok(Some(Self {
            parameters: file.description.columns.parameters(recorded.as_ref()),
            slices: Slice::all(&replay, &scene.points, &file.statistic("field", "mean")?),
            labels: Labels::new(&replay.setup),
            file,
            scene,
            replay,
        }))
    }

    fn dimension(&self) -> usize {
        self.replay.setup.domain.dimension()
    }
}

/// The mean and the uncertainty of each field, with the truth and the error if that is known.
pub(crate) fn overview(file: &PosteriorFile) -> Result<Figure> {
    if let Some(scene) = file.meshless()? {
        return Ok(scene.model.portrait.figures(&scene.exhibit(file)?).swap_remove(0).0);
    }
    let Some(exhibit) = Exhibit::new(file, &file.spaced_draws(MOST_DRAWS)?)? else {
        refuse!("{} has no field to draw; its report shows the chains", file.path.display())
    };
    let figures = fields::Fields::new(&exhibit).estimates().into_iter().map(|captioned| captioned.0);
    Ok(figures.reduce(Figure::above).expect("the coefficient is always drawn"))
}
