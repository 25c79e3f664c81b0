//! Which rows count and for how much, settled over the whole table so that every chunk agrees.

use arrowwood_io::Need;
use serde::{Deserialize, Serialize};

use crate::data::chunked::View;
use crate::data::{Audit, ClassFactors, Extent, Merge, Shard, Task};
use crate::error::Error;
use crate::histogram::moments::Scale;
use crate::histogram::{NodeLabels, Run, Targets, WeightScale};

/// How every chunk turns its rows' weights into integers.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TableWeights {
    pub factors: Option<ClassFactors>,
    /// `None` if all rows weigh the same.
    pub weight_scale: Option<WeightScale>,
    /// The factor of each class code, in the unit; none for a numeric target.
    pub class_factors: Vec<f64>,
    /// The weight that an integer weight of 1 stands for.
    pub unit: f64,
}

/// What a node's targets amount to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub rows: u64,
    /// The integer weight of each class code, or else of all the rows.
    pub int_weights: Vec<i64>,
    pub extent: Extent,
}

impl TableWeights {
    /// With every class's factor left at 1.
    pub fn new(view: &View, factors: Option<ClassFactors>) -> Result<Self, Error> {
        let classes = if view.columns.labels.is_classes() { view.budget().channels } else { 0 };
        let mut table_weights =
            Self { factors, weight_scale: None, class_factors: vec![1.0; classes], unit: 1.0 };
        if view.columns.weights.is_some() {
            let findings = view.ask(&Audit(table_weights.factors.clone()))?;
            let Extent { low, high } = findings.weights;
            table_weights.unit = high;
            if low < high {
                let weight_scale = WeightScale::new(high, findings.rows);
                let weight_scale = weight_scale
                    .coarsened(view.ask(&UsedBits(table_weights.factors.clone(), weight_scale))?.0);
                (table_weights.weight_scale, table_weights.unit) = (Some(weight_scale), weight_scale.unit());
            }
        }
        Ok(table_weights)
    }

    /// A run for every class code, from its number of rows and its integer weight.
    fn runs(&self, sizes: impl Iterator<Item = (u32, i64)>) -> impl Iterator<Item = Run> {
        (0..).zip(sizes).zip(&self.class_factors).map(|((class, (len, int_weight)), &factor)| Run {
            class,
            len,
            int_weight,
            factor,
        })
    }

    /// Gives some of a node's rows the channels that all of them have: one for every class, or the node's scale.
    pub fn conform(&self, labels: &mut NodeLabels, given: Option<Scale>) {
        match &mut labels.targets {
            Targets::Numbers { scale, .. } => *scale = given.unwrap_or(*scale),
            Targets::Classes(runs) => {
                let mut sizes = vec![(0, 0); self.class_factors.len()];
                runs.iter().for_each(|run| sizes[run.class as usize] = (run.len, run.int_weight));
                *runs = self.runs(sizes.into_iter()).collect();
            }
        }
    }

    /// The labels of a node whose rows are not at hand, given any scale that it may inherit.
    pub fn labels(&self, summary: &Summary, parent: Option<Scale>) -> NodeLabels<'static> {
        let targets = if self.class_factors.is_empty() {
            let (extent, int_weight) = (summary.extent, summary.int_weights[0]);
            Targets::Numbers {
                values: &mut [],
                extent,
                int_weight,
                scale: Scale::below(parent, extent, int_weight),
            }
        } else {
            // Without rows, a run's length says only whether its class is present.
            Targets::Classes(
                self.runs(
                    summary.int_weights.iter().map(|&int_weight| (u32::from(int_weight > 0), int_weight)),
                )
                .collect(),
            )
        };
        NodeLabels { weights: &mut [], targets, multi_target: None }
    }
}

impl Summary {
    pub fn add(&mut self, labels: &NodeLabels) {
        let (int_weights, extent) = match &labels.targets {
            Targets::Classes(runs) => (runs.iter().map(|run| run.int_weight).collect(), Extent::default()),
            &Targets::Numbers { int_weight, extent, .. } => (vec![int_weight], extent),
        };
        self.merge(Self { rows: labels.len() as u64, int_weights, extent });
    }
}

impl Merge for Summary {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.int_weights.merge(other.int_weights);
        self.extent.merge(other.extent);
    }
}

/// Asks for the bitwise or of the integer weights of the rows that count.
#[derive(Serialize, Deserialize)]
pub(crate) struct UsedBits(Option<ClassFactors>, WeightScale);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Bits(i64);

impl Merge for Bits {
    fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Task for UsedBits {
    const NAME: &'static str = "used bits";

    type Answer = Bits;

    fn run(&self, shard: Shard) -> Result<Bits, Error> {
        let Self(factors, weight_scale) = self;
        shard.fold(
            |_| Need::Nothing,
            |part, Bits(bits): &mut Bits| {
                let kept = part.data.kept(factors.as_ref());
                let weights = part.data.weights.iter().flat_map(|weights| &weights.values).enumerate();
                let weights = weights.filter(|&(row, _)| kept.as_ref().is_none_or(|kept| kept.value(row)));
                weights.for_each(|(_, &weight)| *bits |= weight_scale.int_weight(weight));
                Ok(())
            },
        )
    }
}
