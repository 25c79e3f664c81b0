//! C4.5's choice of a split. Each column has one candidate, scored on the rows that have a value. Of those whose
//! gain is at least average, the greatest gain ratio wins.

use arrowwood_measure::entropy_cost;
use arrowwood_model::internal::Impurity;
use arrowwood_model::{Criterion, Test};
use arrowwood_table::{Column, Kind};
use smallvec::SmallVec;

use super::attribute::Attribute;
use super::cases::Portion;
use super::{EPSILON, exceeds};
use crate::histogram::{self, Channels, ColumnStatistics, Group, Histogram, HistogramBuffers, NodeLabels};
use crate::options::CategoricalSplit;
use crate::search::{Classes, Objective, Search};
use crate::settings::Settings;

/// A gain this far below the average still competes.
const AVERAGE_MARGIN: f64 = 1e-3;

/// A column's candidate.
pub(super) struct Offer {
    pub feature: usize,
    pub test: Test,
    pub gain: f64,
    pub branches: usize,
    ratio: f64,
}

pub(super) struct Scorer<'a> {
    attributes: Vec<Attribute<'a>>,
    features: &'a [Column],
    pub settings: &'a Settings,
    pub classes: f64,
    pub impurity: Impurity,
    /// Tolerances on weights are in this unit: 1, or the lightest row's weight if that is less.
    pub weight_unit: f64,
}

impl<'a> Scorer<'a> {
    pub fn new(
        features: &'a [Column],
        statistics: &'a [ColumnStatistics],
        settings: &'a Settings,
        root: &Portion,
    ) -> Self {
        let leaf = root.to_leaf();
        // A whole weight stands for that many rows.
        let rows =
            if root.cases().all(|case| case.weight.fract() == 0.0) { leaf.weight } else { root.len() as f64 };
        let mut attributes: Vec<_> = features
            .iter()
            .zip(statistics)
            .map(|(column, statistics)| Attribute::new(column, statistics, rows))
            .collect();
        if !attributes.iter().any(|attribute| attribute.is_averaged) {
            attributes.iter_mut().for_each(|attribute| attribute.is_averaged = true);
        }

        Self {
            attributes,
            features,
            settings,
            classes: leaf.class_weights().len() as f64,
            impurity: Impurity::of(settings.criterion),
            weight_unit: root.cases().fold(1.0, |least, case| case.weight.min(least)),
        }
    }

    /// Each of some columns that varies, with its candidate if it has a valid one. An integer weight of 1 weighs
    /// `unit`.
    pub fn offers<L: Channels>(
        &self,
        columns: &[histogram::NodeColumn],
        labels: &NodeLabels,
        unit: f64,
        buffers: &mut HistogramBuffers,
    ) -> Vec<(u32, Option<Offer>)> {
        let (all, weight) = (Classes::<L>::new(labels.runs(), self.impurity), labels.weight() * unit);
        let offer = |column: &histogram::NodeColumn| {
            let mut histogram = Histogram::<L>::new(column, labels, &[], buffers);
            histogram.present().nth(1)?;
            let missing = histogram.missing();
            let part = histogram.has_missing.then(|| all.of_part(histogram.without_missing(all.total())));
            histogram.has_missing = false;
            let known = part.as_ref().unwrap_or(&all);
            let known_weight = known.int_weight(known.total()) as f64 * unit;
            let scorer =
                ColumnScorer { scorer: self, histogram: &histogram, known, unit, weight, known_weight };
            Some((
                column.feature,
                scorer.offer(column.feature as usize, labels, all.int_weight(&missing) as f64 * unit),
            ))
        };
        columns.iter().filter_map(offer).collect()
    }

    /// The winner among a node's valid candidates, which are in column order.
    pub fn select(&self, offers: Vec<Offer>) -> Option<Offer> {
        let averaged = offers.iter().filter(|offer| self.attributes[offer.feature].is_averaged);
        let (sum, count) = averaged.fold((0.0, 0.0), |(sum, count), offer| (sum + offer.gain, count + 1.0));
        let by_ratio = self.settings.criterion == Criterion::GainRatio;
        let (mut best, mut winner) = (0.0, None);
        for offer in
            offers.into_iter().filter(|offer| count > 0.0 && offer.gain >= sum / count - AVERAGE_MARGIN)
        {
            let score = if by_ratio { offer.ratio } else { offer.gain };
            if exceeds(score, best) {
                (best, winner) = (score, Some(offer));
            }
        }
        winner.filter(|winner| winner.gain >= self.settings.min_gain)
    }
}

/// A test, its gain, and the known weight in each branch.
pub(super) type Candidate = (Test, f64, SmallVec<[f64; 2]>);

/// Scores one column's tests at one node.
pub(super) struct ColumnScorer<'a, L> {
    pub scorer: &'a Scorer<'a>,
    pub histogram: &'a Histogram<'a, L>,
    /// The objective for the rows that have a value.
    pub known: &'a Classes<L>,
    /// The weight of an integer weight of 1, of the node, and of the rows that have a value.
    pub unit: f64,
    pub weight: f64,
    pub known_weight: f64,
}

impl<L: Channels> ColumnScorer<'_, L> {
    fn offer(&self, feature: usize, labels: &NodeLabels, missing_weight: f64) -> Option<Offer> {
        let attribute = &self.scorer.attributes[feature];
        let (test, gain, branches) = match (attribute.column.kind(), self.scorer.settings.categorical_split) {
            (Kind::Categorical, CategoricalSplit::Multiway) => self.multiway()?,
            (Kind::Categorical, _) => self.subset(feature, labels)?,
            _ => self.cut(attribute)?,
        };
        // Missing rows count as one more branch.
        let information = entropy_cost(branches.iter().copied().chain([missing_weight]), self.weight);
        let is_negligible = information < EPSILON * self.scorer.weight_unit;
        let ratio = if is_negligible { 0.0 } else { gain / (information / self.weight) };
        Some(Offer { feature, test, gain, ratio, branches: branches.len() })
    }

    /// The gain of a fall in the known rows' cost, spread over all the node's rows.
    #[inline]
    pub fn gain(&self, fall: f64) -> f64 {
        let fall = fall * self.unit;
        let is_negligible =
            (fall * self.known_weight).abs() < EPSILON * self.scorer.weight_unit * self.weight;
        if is_negligible { 0.0 } else { fall / self.weight }
    }

    #[inline]
    pub fn is_enough(&self, weight: f64, least: f64) -> bool {
        least - weight < EPSILON * self.scorer.weight_unit
    }

    /// The gain and weights of some branches, if two are heavy enough.
    fn branches<'g>(&self, test: Test, parts: impl Iterator<Item = Group<'g>> + Clone) -> Option<Candidate> {
        let weights: SmallVec<_> = parts.clone().map(|part| self.known.weight(part) * self.unit).collect();
        weights.iter().filter(|&&weight| self.is_enough(weight, self.scorer.settings.min_leaf)).nth(1)?;
        let fall = parts.fold(self.known.cost(), |fall, part| fall - self.known.rough_cost(part.entries()));
        Some((test, self.gain(fall), weights))
    }

    fn multiway(&self) -> Option<Candidate> {
        // The levels are listed when the rows descend.
        self.branches(
            Test::Multiway(Vec::new()),
            self.histogram.present().map(|level| self.histogram.group(level)),
        )
    }

    fn subset(&self, feature: usize, labels: &NodeLabels) -> Option<Candidate> {
        let (Scorer { features, settings, .. }, histogram) = (self.scorer, self.histogram);
        let search = Search::new(features, settings, self.unit);
        let sides = search.best_subset(feature as u32, histogram, labels, self.known)?;
        let mut int_weights = [(); 2].map(|()| L::zeroed(labels.channels()));
        for level in histogram.present() {
            let side = usize::from(sides[0].binary_search(&histogram.code(level)).is_err());
            histogram.group(level).add_to(&mut int_weights[side], 1);
        }
        self.branches(
            Test::Subset(sides),
            int_weights.iter().map(|int_weights| Group::Dense(int_weights.as_ref())),
        )
    }
}
