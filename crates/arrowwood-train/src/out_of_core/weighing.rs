//! Which rows count and for how much, settled over the whole table so that every chunk agrees.

use arrowwood_table::Need;
use serde::{Deserialize, Serialize};

use crate::data::chunked::View;
use crate::data::{Audit, ClassFactors, Extent, Merge, Shard, Task};
use crate::error::Error;
use crate::histogram::moments::Scale;
use crate::histogram::{Grain, Labels, Run, Targets};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Weighing {
    pub factors: Option<ClassFactors>,
    /// `None` if all rows weigh the same.
    pub grain: Option<Grain>,
    /// The factor of each class code, in the unit; none for a numeric target.
    pub class_factors: Vec<f64>,
    /// The weight that a mass of 1 stands for.
    pub unit: f64,
}

/// What a node's targets amount to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub rows: u64,
    /// The mass of each class code, or else of all the rows.
    pub masses: Vec<i64>,
    pub extent: Extent,
}

impl Weighing {
    /// With every class's factor left at 1.
    pub fn new(view: &View, factors: Option<ClassFactors>) -> Result<Self, Error> {
        let classes = if view.columns.labels.is_classes() { view.budget().lanes } else { 0 };
        let mut weighing = Self { factors, grain: None, class_factors: vec![1.0; classes], unit: 1.0 };
        if view.columns.weights.is_some() {
            let findings = view.ask(&Audit(weighing.factors.clone()))?;
            let Extent { low, high } = findings.weights;
            weighing.unit = high;
            if low < high {
                let grain = Grain::new(high, findings.rows);
                let grain = grain.coarsened(view.ask(&UsedBits(weighing.factors.clone(), grain))?.0);
                (weighing.grain, weighing.unit) = (Some(grain), grain.unit());
            }
        }
        Ok(weighing)
    }

    /// A run for every class code, from its number of rows and its mass.
    fn runs(&self, sizes: impl Iterator<Item = (u32, i64)>) -> impl Iterator<Item = Run> {
        (0..).zip(sizes).zip(&self.class_factors).map(|((class, (len, mass)), &factor)| Run {
            class,
            len,
            mass,
            factor,
        })
    }

    /// Gives some of a node's rows the lanes that all of them have: one for every class, or the node's scale.
    pub fn conform(&self, labels: &mut Labels, given: Option<Scale>) {
        match &mut labels.targets {
            Targets::Numbers { scale, .. } => *scale = given.unwrap_or(*scale),
            Targets::Classes(runs) => {
                let mut sizes = vec![(0, 0); self.class_factors.len()];
                runs.iter().for_each(|run| sizes[run.class as usize] = (run.len, run.mass));
                *runs = self.runs(sizes.into_iter()).collect();
            }
        }
    }

    /// The labels of a node whose rows are not at hand, given any scale that it may inherit.
    pub fn labels(&self, summary: &Summary, parent: Option<Scale>) -> Labels<'static> {
        let targets = if self.class_factors.is_empty() {
            let (extent, mass) = (summary.extent, summary.masses[0]);
            Targets::Numbers { values: &mut [], extent, mass, scale: Scale::below(parent, extent, mass) }
        } else {
            // Without rows, a run's length says only whether its class is present.
            Targets::Classes(
                self.runs(summary.masses.iter().map(|&mass| (u32::from(mass > 0), mass))).collect(),
            )
        };
        Labels { weights: &mut [], targets, several: None }
    }
}

impl Summary {
    pub fn add(&mut self, labels: &Labels) {
        let (masses, extent) = match &labels.targets {
            Targets::Classes(runs) => (runs.iter().map(|run| run.mass).collect(), Extent::default()),
            &Targets::Numbers { mass, extent, .. } => (vec![mass], extent),
        };
        self.merge(Self { rows: labels.len() as u64, masses, extent });
    }
}

impl Merge for Summary {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.masses.merge(other.masses);
        self.extent.merge(other.extent);
    }
}

/// Asks for the bitwise or of the masses of the rows that count.
#[derive(Serialize, Deserialize)]
pub(crate) struct UsedBits(Option<ClassFactors>, Grain);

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
        let Self(factors, grain) = self;
        shard.fold(
            |_| Need::Nothing,
            |part, Bits(bits): &mut Bits| {
                let kept = part.data.kept(factors.as_ref());
                let weights = part.data.weights.iter().flat_map(|weights| &weights.values).enumerate();
                let weights = weights.filter(|&(row, _)| kept.as_ref().is_none_or(|kept| kept.value(row)));
                weights.for_each(|(_, &weight)| *bits |= grain.mass(weight));
                Ok(())
            },
        )
    }
}
