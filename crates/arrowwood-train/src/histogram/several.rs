//! Several targets at once. Each has lanes of its own, side by side, and every row adds to all of them.

use arrowwood_model::Node;
use arrowwood_model::internal::Leaf;

use super::moments::{self, Moments, Scale};
use super::{Group, Rows, Run};
use crate::data::Extent;

/// Each target's value for every row of a table.
#[derive(Clone)]
pub(crate) enum Responses {
    /// The position of each row's class, and the number of classes.
    Classes(Vec<(Vec<u32>, usize)>),
    Numbers(Vec<Vec<f64>>),
}

/// The targets of one node's rows. Those that are constant there add nothing to any gain, and are left out.
pub(crate) struct Several {
    /// The number of targets, with those left out.
    pub targets: usize,
    pub lanes: usize,
    pub parts: Parts,
}

pub(crate) enum Parts {
    /// Each target's classes, and for each row in turn its lane and mass in each target.
    Classes(Vec<Vec<Run>>, Vec<(u32, i64)>),
    /// Each target's total and scale, and for each row in turn its moments in each target.
    Numbers(Vec<(Moments, Scale)>, Vec<Moments>),
}

impl Several {
    /// The lanes of the row at a position in the node.
    #[inline]
    pub fn row(&self, position: usize) -> Group<'_> {
        match &self.parts {
            Parts::Classes(parts, rows) => Group::Sparse(&rows[position * parts.len()..][..parts.len()]),
            Parts::Numbers(parts, rows) => {
                Group::Dense(rows[position * parts.len()..][..parts.len()].as_flattened())
            }
        }
    }
}

impl Responses {
    /// The targets of some rows, unless all are constant.
    pub fn of(&self, rows: &Rows) -> Option<Several> {
        let weighed = || {
            rows.ids.iter().enumerate().map(|(position, &id)| (id as usize, rows.labels.mass_at(position)))
        };
        let several = match self {
            Self::Classes(targets) => {
                let mixed = targets.iter().map(|(codes, classes)| (codes, runs(codes, *classes, rows)));
                let (codes, parts): (Vec<_>, Vec<_>) = mixed.filter(|(_, runs)| runs.len() > 1).unzip();
                let (mut entries, mut lanes) = (vec![(0, 0); rows.ids.len() * parts.len()], 0);
                for (part, (codes, runs)) in codes.into_iter().zip(&parts).enumerate() {
                    for (entry, (id, mass)) in entries[part..].iter_mut().step_by(parts.len()).zip(weighed())
                    {
                        *entry = ((lanes + runs.partition_point(|run| run.class < codes[id])) as u32, mass);
                    }
                    lanes += runs.len();
                }
                Several { targets: targets.len(), lanes, parts: Parts::Classes(parts, entries) }
            }
            Self::Numbers(targets) => {
                let mass = rows.labels.runs()[0].mass;
                let extents = targets
                    .iter()
                    .map(|values| (values, weighed().map(|(id, _)| values[id]).collect::<Extent>()));
                let (values, mut parts): (Vec<_>, Vec<_>) = extents
                    .filter(|(_, extent)| extent.low < extent.high)
                    .map(|(values, extent)| (values, (Moments::default(), Scale::below(None, extent, mass))))
                    .unzip();
                let mut cells = Vec::with_capacity(rows.ids.len() * parts.len());
                for (id, mass) in weighed() {
                    for (values, (total, scale)) in values.iter().zip(&mut parts) {
                        let own = scale.moments(values[id], mass);
                        *total = std::array::from_fn(|lane| total[lane] + own[lane]);
                        cells.push(own);
                    }
                }
                let lanes = parts.len() * Moments::default().len();
                Several { targets: targets.len(), lanes, parts: Parts::Numbers(parts, cells) }
            }
        };
        (several.lanes > 0).then_some(several)
    }

    /// The leaf that some rows make, where a mass of 1 weighs `unit`.
    pub fn leaf(&self, rows: &Rows, unit: f64) -> Leaf {
        match self {
            Self::Classes(targets) => Leaf::of(targets.iter().scan(0, |end, (codes, classes)| {
                let weights =
                    runs(codes, *classes, rows).iter().map(|run| (run.class, run.weight(unit))).collect();
                Some((std::mem::replace(end, *end + *classes as u32), Node::of_classes(weights)))
            })),
            Self::Numbers(targets) => Leaf::of(targets.iter().map(|values| {
                let own: Vec<_> = rows.ids.iter().map(|&id| values[id as usize]).collect();
                let mass = rows.labels.runs()[0].mass;
                (
                    0,
                    moments::leaf(
                        &own,
                        |position| rows.labels.mass_at(position),
                        Extent::of(&own),
                        mass,
                        unit,
                    ),
                )
            })),
        }
    }
}

/// The classes that some rows have, of so many. The rows are not grouped by them.
pub(crate) fn runs(codes: &[u32], classes: usize, rows: &Rows) -> Vec<Run> {
    let mut masses = vec![0; classes];
    for (position, &id) in rows.ids.iter().enumerate() {
        masses[codes[id as usize] as usize] += rows.labels.mass_at(position);
    }
    (0..)
        .zip(masses)
        .filter(|&(_, mass)| mass > 0)
        .map(|(class, mass)| Run { class, len: 0, mass, factor: 1.0 })
        .collect()
}
