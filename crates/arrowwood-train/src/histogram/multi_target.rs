//! Several targets at once. Each has channels of its own, side by side, and every row adds to all of them.

use arrowwood_model::Node;
use arrowwood_model::internal::Leaf;

use super::moments::{self, Moments, Scale};
use super::{Group, Rows, Run};
use crate::data::Extent;

/// Each target's value for every row of a table.
#[derive(Clone)]
pub(crate) enum TargetValues {
    /// The position of each row's class, and the number of classes.
    Classes(Vec<(Vec<u32>, usize)>),
    Numbers(Vec<Vec<f64>>),
}

/// The targets of one node's rows. Those that are constant there add nothing to any gain, and are left out.
pub(crate) struct MultiTarget {
    /// The number of targets, with those left out.
    pub targets: usize,
    pub channels: usize,
    pub parts: PerTarget,
}

pub(crate) enum PerTarget {
    /// Each target's classes, and for each row in turn its channel and integer weight in each target.
    Classes(Vec<Vec<Run>>, Vec<(u32, i64)>),
    /// Each target's total and scale, and for each row in turn its moments in each target.
    Numbers(Vec<(Moments, Scale)>, Vec<Moments>),
}

impl MultiTarget {
    /// The channels of the row at a position in the node.
    #[inline]
    pub fn row(&self, position: usize) -> Group<'_> {
        match &self.parts {
            PerTarget::Classes(parts, rows) => Group::Sparse(&rows[position * parts.len()..][..parts.len()]),
            PerTarget::Numbers(parts, rows) => {
                Group::Dense(rows[position * parts.len()..][..parts.len()].as_flattened())
            }
        }
    }
}

impl TargetValues {
    /// The targets of some rows, unless all are constant.
    pub fn of(&self, rows: &Rows) -> Option<MultiTarget> {
        let weighed = || {
            rows.ids
                .iter()
                .enumerate()
                .map(|(position, &id)| (id as usize, rows.labels.int_weight_at(position)))
        };
        let multi_target = match self {
            Self::Classes(targets) => {
                let mixed = targets.iter().map(|(codes, classes)| (codes, runs(codes, *classes, rows)));
                let (codes, parts): (Vec<_>, Vec<_>) = mixed.filter(|(_, runs)| runs.len() > 1).unzip();
                let (mut entries, mut channels) = (vec![(0, 0); rows.ids.len() * parts.len()], 0);
                for (part, (codes, runs)) in codes.into_iter().zip(&parts).enumerate() {
                    for (entry, (id, int_weight)) in
                        entries[part..].iter_mut().step_by(parts.len()).zip(weighed())
                    {
                        *entry = (
                            (channels + runs.partition_point(|run| run.class < codes[id])) as u32,
                            int_weight,
                        );
                    }
                    channels += runs.len();
                }
                MultiTarget { targets: targets.len(), channels, parts: PerTarget::Classes(parts, entries) }
            }
            Self::Numbers(targets) => {
                let int_weight = rows.labels.runs()[0].int_weight;
                let extents = targets
                    .iter()
                    .map(|values| (values, weighed().map(|(id, _)| values[id]).collect::<Extent>()));
                let (values, mut parts): (Vec<_>, Vec<_>) = extents
                    .filter(|(_, extent)| extent.low < extent.high)
                    .map(|(values, extent)| {
                        (values, (Moments::default(), Scale::below(None, extent, int_weight)))
                    })
                    .unzip();
                let mut cells = Vec::with_capacity(rows.ids.len() * parts.len());
                for (id, int_weight) in weighed() {
                    for (values, (total, scale)) in values.iter().zip(&mut parts) {
                        let own = scale.moments(values[id], int_weight);
                        *total = std::array::from_fn(|channel| total[channel] + own[channel]);
                        cells.push(own);
                    }
                }
                let channels = parts.len() * Moments::default().len();
                MultiTarget { targets: targets.len(), channels, parts: PerTarget::Numbers(parts, cells) }
            }
        };
        (multi_target.channels > 0).then_some(multi_target)
    }

    /// The leaf that some rows make, where an integer weight of 1 weighs `unit`.
    pub fn leaf(&self, rows: &Rows, unit: f64) -> Leaf {
        match self {
            Self::Classes(targets) => Leaf::of(targets.iter().scan(0, |end, (codes, classes)| {
                let weights =
                    runs(codes, *classes, rows).iter().map(|run| (run.class, run.weight(unit))).collect();
                Some((std::mem::replace(end, *end + *classes as u32), Node::of_classes(weights)))
            })),
            Self::Numbers(targets) => Leaf::of(targets.iter().map(|values| {
                let own: Vec<_> = rows.ids.iter().map(|&id| values[id as usize]).collect();
                let int_weight = rows.labels.runs()[0].int_weight;
                (
                    0,
                    moments::leaf(
                        &own,
                        |position| rows.labels.int_weight_at(position),
                        Extent::of(&own),
                        int_weight,
                        unit,
                    ),
                )
            })),
        }
    }
}

/// The classes that some rows have, of so many. The rows are not grouped by them.
pub(crate) fn runs(codes: &[u32], classes: usize, rows: &Rows) -> Vec<Run> {
    let mut int_weights = vec![0; classes];
    for (position, &id) in rows.ids.iter().enumerate() {
        int_weights[codes[id as usize] as usize] += rows.labels.int_weight_at(position);
    }
    (0..)
        .zip(int_weights)
        .filter(|&(_, int_weight)| int_weight > 0)
        .map(|(class, int_weight)| Run { class, len: 0, int_weight, factor: 1.0 })
        .collect()
}
