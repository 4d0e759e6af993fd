//! Numerical experiments that set the theory's claims beside what the samplers do.

mod barrier;
mod contraction;
mod findings;
mod hitting;
mod laboratory;
mod mixing;
mod moments;
mod proxy;
mod scaling;
mod stability;
mod toy;

use std::io::Write;
use std::path::{Path, PathBuf};

use driftwell_sampler::Streams;

pub use findings::Findings;

use crate::error::Result;
use crate::{Error, Output, Progress};

/// One experiment.
pub struct Study {
    /// Its name, which is also that of its files.
    pub name: &'static str,
    /// What it measures.
    pub subject: &'static str,
    perform: fn(Streams, &dyn Progress) -> Result<Findings>,
}

/// All of them.
pub const STUDIES: [Study; 5] = [
    Study {
        name: "scaling",
        subject: "The step of each proposal against the dimension",
        perform: scaling::perform,
    },
    Study {
        name: "mixing",
        subject: "How fast the Langevin algorithm and the descent converge",
        perform: mixing::perform,
    },
    Study {
        name: "contraction",
        subject: "The error of the mean and the mode against N",
        perform: contraction::perform,
    },
    Study {
        name: "stability",
        subject: "The likelihood's curvature against the number of modes",
        perform: stability::perform,
    },
    Study {
        name: "barrier",
        subject: "Cold and warm starts at a free-energy barrier",
        perform: barrier::perform,
    },
];

impl Study {
    /// The table of claims, the points of every curve, and the plot.
    pub fn files(&self, folder: &Path) -> [PathBuf; 3] {
        [".csv", "-curves.csv", ".png"].map(|ending| folder.join(format!("{}{ending}", self.name)))
    }

    /// Performs it, and writes its files into a folder, which is made if need be.
    pub fn run(&self, folder: &Path, force: bool, seed: u64, progress: &dyn Progress) -> Result<Findings> {
        let outputs = self.files(folder).map(|path| Output { path, force });
        outputs.iter().try_for_each(|output| output.require_free(""))?;
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::Input(format!("the folder {} cannot be made: {error}", folder.display()))
        })?;
        let findings = (self.perform)(Streams { seed, shard: 0 }, progress)?;
        let csv = |rows: Vec<Vec<String>>| {
            rows.iter().map(|row| row.join(",") + "\n").collect::<String>().into_bytes()
        };
        for (output, content) in
            outputs.iter().zip([csv(findings.table()), csv(findings.points()), findings.png()])
        {
            output.save(|file| file.write_all(&content))?;
        }
        Ok(findings)
    }
}
