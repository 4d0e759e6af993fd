//! Whether the chains agree: traces and ranks.

use driftwell_report::{Axis, Colours, Figure, Ink, Mark, Panel, Raster};
use faer::Mat;

use crate::error::Result;
use crate::store::PosteriorFile;

const MOST_QUANTITIES: usize = 4;
const TRACED_CHAINS: usize = 4;
const RANK_BINS: usize = 8;

/// `recorded` has evenly spaced draws in rows, chain after chain.
pub(super) fn figure(file: &PosteriorFile, recorded: &Mat<f64>) -> Result<(Figure, String)> {
    let (columns, chains) = (&file.description.columns, file.description.chains);
    let [rhats, bulks, tails] =
        ["rhat", "ess_bulk", "ess_tail"].map(|name| file.statistic("diagnostics", name));
    let (rhats, bulks, tails) = (rhats?, bulks?, tails?);
    let worst =
        |badness: &dyn Fn(usize) -> f64| (0..rhats.len()).max_by(|&a, &b| badness(a).total_cmp(&badness(b)));
    let candidates = [worst(&|k| rhats[k]), worst(&|k| -bulks[k].min(tails[k]))].into_iter().flatten();
    let mut shown = Vec::new();
    for column in candidates
        .chain(columns.functionals())
        .chain(columns.probes().take(1))
        .chain(columns.modes..columns.probes().start)
        .chain(0..columns.modes)
    {
        if shown.len() < MOST_QUANTITIES && !shown.contains(&column) {
            shown.push(column);
        }
    }
    let (length, mut panels) = (recorded.nrows() / chains, Vec::new());
    let stride = file.summary.draws as f64 / length as f64;
    for column in shown {
        let (name, values) = (columns.name(column), recorded.col_as_slice(column));
        let traces = values.chunks(length).take(TRACED_CHAINS).enumerate().map(|(chain, values)| {
            let points = values.iter().enumerate().map(|(draw, &value)| [draw as f64 * stride, value]);
            (Mark::Thread(points.collect(), Ink::Series(chain)), "")
        });
        let title =
            format!("{name}: R-hat {:.3}, ESS {:.0}", rhats[column], bulks[column].min(tails[column]));
        let draws = Axis::new("draw").counting().between([0.0, (length - 1) as f64 * stride]);
        panels.extend([Panel::plot(&title, [draws, Axis::new(&name)], traces), ranks(&name, values, chains)]);
    }
    let caption = format!(
        "The quantities with the worst R-hat and ESS come first. Left, the first {} chains, which should overlap. Right, how \
         often each chain's draws fall in each eighth of all draws, against an even share: chains that agree leave pale speckle, \
         and one that strays leaves a strong row.",
        chains.min(TRACED_CHAINS)
    );
    Ok((Figure { columns: 2, panels }, caption))
}

fn ranks(name: &str, values: &[f64], chains: usize) -> Panel {
    let (length, mut order) = (values.len() / chains, (0..values.len()).collect::<Vec<_>>());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut excess = vec![-100.0; chains * RANK_BINS];
    for (rank, index) in order.into_iter().enumerate() {
        excess[index / length * RANK_BINS + rank * RANK_BINS / values.len()] +=
            100.0 * RANK_BINS as f64 / length as f64;
    }
    let extent = [[0.0, 1.0], [0.5, chains as f64 + 0.5]];
    let axes = [
        Axis::new("rank among all draws").between(extent[0]),
        Axis::new("chain").counting().between(extent[1]),
    ];
    let raster = Raster { extent, counts: [RANK_BINS, chains], values: excess };
    Panel {
        colours: Some(Colours::Diverging("excess (%)".into(), 150.0)),
        ..Panel::plot(&format!("Ranks of {name}"), axes, [(Mark::Raster(raster), "")])
    }
}
