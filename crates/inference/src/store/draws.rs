//! Draws in a journal, round by round, each round with the checkpoint that follows it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use driftwell_formats::journal::{Journal, Record};
use faer::{Mat, MatRef};

use super::Description;
use crate::error::{Result, refuse};

/// The [`Description`] as JSON. It comes after the plan, so a journal that has it has both.
const DESCRIPTION: u8 = 1;
const PLAN: u8 = 2;
/// A tuning, which discards the rounds before it.
const TUNING: u8 = 3;
/// The number of draws as a u64; then for each column, chain and draw an f64; then the checkpoint.
const ROUND: u8 = 4;
/// A tuning for the same target, which keeps the rounds before it.
const RENEWED_TUNING: u8 = 5;

/// What a power cut may cost. A killed process loses nothing that it has appended.
const SYNC_INTERVAL: Duration = Duration::from_secs(10);
/// Values that are read at once.
const VALUES_AT_ONCE: usize = 1 << 19;

/// The journal that belongs to a posterior file.
pub(crate) fn journal_path(output: &Path) -> PathBuf {
    output.with_added_extension("journal")
}

/// The draws of a run, on disk. Only their index is in memory.
pub(crate) struct Draws {
    journal: Journal,
    pub description: Description,
    /// Each round's record and its number of draws.
    rounds: Vec<(Record, usize)>,
    synced: Instant,
}

impl Draws {
    /// Starts an empty journal.
    pub fn begin(mut journal: Journal, description: Description, plan: &[u8]) -> Result<Self> {
        journal.append(PLAN, plan)?;
        journal.append(DESCRIPTION, description.to_json().as_bytes())?;
        Ok(Self { journal, description, rounds: Vec::new(), synced: Instant::now() })
    }

    /// What a journal holds, or the journal back if it never got as far as a description.
    pub fn load(journal: Journal, path: &Path) -> Result<std::result::Result<Self, Journal>> {
        let Some(record) = journal.records().iter().rfind(|record| record.kind == DESCRIPTION) else {
            return Ok(Err(journal));
        };
        let (description, mut rounds) = (Description::from_json(&journal.read(record)?, path)?, Vec::new());
        let per_draw = (8 * description.chains * description.columns.count()) as u64;
        for record in journal.records() {
            if record.kind == TUNING {
                rounds.clear();
            } else if record.kind == ROUND {
                let mut count = [0; 8];
                journal.read_part(record, 0, &mut count)?;
                let count = u64::from_le_bytes(count);
                if count.saturating_mul(per_draw) > record.length - 8 {
                    refuse!("{} is damaged: a round is shorter than it says", path.display());
                }
                rounds.push((*record, count as usize));
            }
        }
        Ok(Ok(Self { journal, description, rounds, synced: Instant::now() }))
    }

    pub fn into_journal(self) -> Journal {
        self.journal
    }

    /// The number of draws in each chain.
    pub fn count(&self) -> usize {
        self.rounds.iter().map(|round| round.1).sum()
    }

    fn latest(&self, kinds: &[u8]) -> Result<Vec<u8>> {
        let record = self.journal.records().iter().rfind(|record| kinds.contains(&record.kind));
        Ok(record.map(|record| self.journal.read(record)).transpose()?.unwrap_or_default())
    }

    /// The plan, the tuning and the checkpoint, each empty if there is none yet.
    pub fn state(&self) -> Result<[Vec<u8>; 3]> {
        let mut checkpoint = Vec::new();
        if let Some((record, draws)) = self.rounds.last() {
            let start = self.offset(*draws, self.description.columns.count());
            checkpoint.resize((record.length - start) as usize, 0);
            self.journal.read_part(record, start, &mut checkpoint)?;
        }
        Ok([self.latest(&[PLAN])?, self.latest(&[TUNING, RENEWED_TUNING])?, checkpoint])
    }

    pub fn replace_plan(&mut self, plan: &[u8]) -> Result<()> {
        Ok(self.journal.append(PLAN, plan).map(drop)?)
    }

    /// Records a tuning. Unless the draws so far are to be kept, they no longer count.
    pub fn tune(&mut self, tuning: &[u8], keep_draws: bool) -> Result<()> {
        self.journal.append(if keep_draws { RENEWED_TUNING } else { TUNING }, tuning)?;
        if !keep_draws {
            self.rounds.clear();
        }
        Ok(())
    }

    /// Adds a round: a row for each draw, chain after chain, and a column for each recorded number.
    pub fn append(&mut self, values: MatRef<'_, f64>, checkpoint: &[u8]) -> Result<()> {
        let draws = values.nrows() / self.description.chains;
        let mut payload = Vec::with_capacity(8 + 8 * values.nrows() * values.ncols() + checkpoint.len());
        payload.extend((draws as u64).to_le_bytes());
        values
            .col_iter()
            .flat_map(|column| column.iter())
            .for_each(|value| payload.extend(value.to_le_bytes()));
        payload.extend(checkpoint);
        self.rounds.push((self.journal.append(ROUND, &payload)?, draws));
        if self.synced.elapsed() > SYNC_INTERVAL {
            self.journal.sync()?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    fn offset(&self, draws: usize, column: usize) -> u64 {
        (8 + 8 * column * self.description.chains * draws) as u64
    }

    /// Calls `visit` with each round's first draw and some of its columns, laid out as for `append`.
    pub fn for_each_round(
        &self,
        columns: Range<usize>,
        mut visit: impl FnMut(usize, MatRef<'_, f64>) -> Result<()>,
    ) -> Result<()> {
        let (mut first, mut bytes, mut values) = (0, Vec::new(), Vec::new());
        for (record, draws) in &self.rounds {
            let rows = self.description.chains * draws;
            bytes.resize(8 * rows * columns.len(), 0);
            self.journal.read_part(record, self.offset(*draws, columns.start), &mut bytes)?;
            values.clear();
            values.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
            visit(first, MatRef::from_column_major_slice(&values, rows, columns.len()))?;
            first += draws;
        }
        Ok(())
    }

    /// Every `stride`-th draw of some columns, chain after chain.
    pub fn read(&self, columns: Range<usize>, stride: usize) -> Result<Mat<f64>> {
        let (chains, kept) = (self.description.chains, self.count().div_ceil(stride));
        let mut values = Mat::zeros(chains * kept, columns.len());
        self.for_each_round(columns, |first, round| {
            let draws = round.nrows() / chains;
            for (column, source) in round.col_iter().enumerate() {
                let target = values.col_as_slice_mut(column);
                for chain in 0..chains {
                    for draw in (first.next_multiple_of(stride)..first + draws).step_by(stride) {
                        target[chain * kept + draw / stride] = source[chain * draws + draw - first];
                    }
                }
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// How many of `length` values each make up one read or one round.
    pub fn at_once(length: usize) -> usize {
        (VALUES_AT_ONCE / length.max(1)).max(1)
    }

    /// The sum of a column over all draws.
    pub fn total(&self, column: usize) -> Result<f64> {
        let mut total = 0.0;
        self.for_each_round(column..column + 1, |_, round| {
            total += round.sum();
            Ok(())
        })?;
        Ok(total)
    }
}
