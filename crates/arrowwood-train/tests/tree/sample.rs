//! Seeded random tables, held plainly so that oracles need none of the engine.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray};
use arrowwood_io::{Request, Source};
use arrowwood_model::Model;
use arrowwood_table::Progress;
use arrowwood_train::{Dataset, Labels, Numbers, Options, TrainingSet, train};
use fastrand::Rng;

#[derive(Clone)]
pub struct Feature {
    pub is_categorical: bool,
    /// A categorical feature's values are whole numbers, and its levels are named after them.
    pub values: Vec<Option<f64>>,
}

#[derive(Clone)]
pub struct Sample {
    pub features: Vec<Feature>,
    /// The number of classes, or 0 for a numeric target.
    pub classes: usize,
    pub targets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

pub fn level_name(value: f64) -> String {
    format!("{value:07}")
}

pub fn normal(rng: &mut Rng) -> f64 {
    (0..4).map(|_| rng.f64() - 0.5).sum::<f64>() * 3f64.sqrt()
}

impl Feature {
    pub fn categorical(rng: &mut Rng, rows: usize, levels: usize) -> Self {
        let skew = 1.0 + rng.f64();
        let values = (0..rows).map(|_| Some((rng.f64().powf(skew) * levels as f64).floor())).collect();
        Self { is_categorical: true, values }.with_gaps(rng)
    }

    /// One of the shapes that are hard on bins.
    pub fn ordered(rng: &mut Rng, rows: usize) -> Self {
        let shape = rng.usize(..8);
        let draw = |row: usize| match shape {
            0 => normal(rng),
            1 => (normal(rng) * 3.0).round(),
            2 => (normal(rng) * 200.0).round(),
            3 => (normal(rng) * 30.0).exp(),
            4 => row as f64,
            5 => 1e9 + f64::from(rng.u16(..1000)) * 2f64.powi(-22),
            6 if rng.f64() < 0.6 => 0.0,
            7 if rng.f64() < 0.1 => f64::INFINITY.copysign(normal(rng)),
            _ => normal(rng),
        };
        Self { is_categorical: false, values: (0..rows).map(draw).map(Some).collect() }.with_gaps(rng)
    }

    fn with_gaps(mut self, rng: &mut Rng) -> Self {
        let share = [0.0, 0.0, 0.05, 0.5][rng.usize(..4)];
        self.values.iter_mut().filter(|_| rng.f64() < share).for_each(|value| *value = None);
        self
    }

    fn to_arrow(&self) -> ArrayRef {
        match self.is_categorical {
            true => Arc::new(StringArray::from_iter(self.values.iter().map(|value| value.map(level_name)))),
            false => Arc::new(Float64Array::from(self.values.clone())),
        }
    }
}

impl Sample {
    /// Draws targets that depend on the features a little, a lot or not at all, and perhaps weights.
    pub fn new(rng: &mut Rng, features: Vec<Feature>, classes: usize) -> Self {
        let rows = features[0].values.len();
        let strength = [0.0, 0.5, 3.0][rng.usize(..3)];
        let is_whole = rng.bool();
        let target = |row: usize| {
            let effect =
                |feature: &Feature| feature.values[row].map_or(0.7, |value| (value.atan() * 3.0).sin());
            let score = strength * features.iter().map(effect).sum::<f64>() + normal(rng);
            match classes {
                0 if is_whole => score.round(),
                0 => score.powi(3),
                _ => ((score * 0.4).rem_euclid(1.0) * classes as f64).floor(),
            }
        };
        let targets = (0..rows).map(target).collect();
        let weights = match rng.usize(..4) {
            0 => Some((0..rows).map(|_| f64::from(rng.u8(1..5))).collect()),
            1 => Some((0..rows).map(|_| 0.01 + 2.0 * rng.f64()).collect()),
            _ => None,
        };
        Self { features, classes, targets, weights }
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[usize]) -> Self {
        let take = |feature: &Feature| Feature {
            values: rows.iter().map(|&row| feature.values[row]).collect(),
            ..*feature
        };
        Self {
            features: self.features.iter().map(take).collect(),
            classes: self.classes,
            targets: rows.iter().map(|&row| self.targets[row]).collect(),
            weights: self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect()),
        }
    }

    /// The features are named by their positions.
    pub fn dataset(&self) -> Dataset {
        let mut columns: Vec<_> = (0..)
            .zip(&self.features)
            .map(|(index, feature)| (format!("{index}"), feature.to_arrow()))
            .collect();
        columns.push(("y".to_owned(), Arc::new(Float64Array::from(self.targets.clone()))));
        let requests: Vec<_> = columns.iter().map(|(name, _)| Request::Feature(name.clone())).collect();
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let source =
            Source::from_reader(Box::new(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())))
                .unwrap();
        let mut features = source.read(&requests, &Progress::default()).unwrap().columns;
        let target = features.pop().unwrap();
        let labels = match self.classes {
            0 => Labels::Numbers(Numbers { name: "y".to_owned(), values: self.targets.clone() }),
            _ => Labels::Classes(target),
        };
        let weights = self.weights.clone().map(|values| Numbers { name: "w".to_owned(), values });
        Dataset { features, labels, weights, held_out: None }
    }

    /// Takes the weights as frequencies.
    pub fn train_on_copies(&self, options: &Options) -> Model {
        train(TrainingSet::from(self.dataset()).with_frequencies(true), options, &Progress::default())
            .unwrap()
            .model
    }

    pub fn train(&self, options: &Options) -> Model {
        train(self.dataset(), options, &Progress::default()).unwrap().model
    }
}
