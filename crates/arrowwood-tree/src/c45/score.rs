//! Each column's one candidate, and the choice among them.

use arrowwood_table::{Column, Kind, Value};
use smallvec::SmallVec;

use super::cases::{Portion, Route};
use super::{EPSILON, exceeds, reaches};
use crate::impurity::Impurity;
use crate::rows::{Census, Group, Labels};
use crate::search::Search;
use crate::settings::Settings;
use crate::{CategoricalSplit, Criterion, Test};

/// Neighbouring values must be further apart than this, or than a thousandth of their column's range.
const GAP: f64 = 1e-5;
/// A column with levels for this share of the rows is many-valued, and left out of the average gain.
const MANY_VALUED: f64 = 0.3;
/// A gain this far below the average still competes.
const AVERAGE_MARGIN: f64 = 1e-3;
/// Each side of a cut holds this share of a class's mean weight, but need not hold more than the cap.
const SIDE_SHARE: f64 = 0.1;
const SIDE_CAP: f64 = 25.0;
/// The terms of whole weights up to this are looked up, which saves most logarithms.
const TABULATED_TERMS: usize = 1 << 16;

type Tally<'a> = crate::rows::Tally<'a, SmallVec<[i64; 8]>>;

/// A column's candidate.
pub(super) struct Offer {
    pub feature: usize,
    pub test: Test,
    pub gain: f64,
    pub branches: usize,
    ratio: f64,
}

/// What a search needs to know of a column in the whole training set.
struct Attribute<'a> {
    column: &'a Column,
    is_present: &'a [bool],
    /// Whether its gain counts towards the average.
    is_averaged: bool,
    /// The value of each rank, if values can be too close to cut between, and how close that is.
    inexact: Option<(Vec<f64>, f64)>,
}

pub(super) struct Scorer<'a> {
    attributes: Vec<Attribute<'a>>,
    features: &'a [Column],
    settings: &'a Settings,
    classes: f64,
    impurity: Impurity,
    terms: Vec<f64>,
    /// Tolerances on weights are in this unit: 1, or the lightest row's weight if that is less.
    pub weight_unit: f64,
}

impl<'a> Attribute<'a> {
    fn new(column: &'a Column, census: &'a Census, rows: f64) -> Self {
        let is_present = &census.is_present[..];
        let levels = is_present.iter().filter(|&&is_present| is_present).count();
        let is_many_valued = column.kind() == Kind::Categorical && reaches(levels as f64, MANY_VALUED * rows);
        let is_inexact = column.kind() == Kind::Ordered
            && column.data_type().is_numeric()
            && !column.data_type().is_integer();
        let inexact = column.levels().filter(|_| is_inexact).map(|levels| {
            let values: Vec<f64> =
                (0..levels.len()).filter_map(|rank| Value::at(levels, rank)?.to_f64()).collect();
            let mut finite =
                values.iter().zip(is_present).filter(|&(value, &is_present)| is_present && value.is_finite());
            let range = finite.next().zip(finite.next_back()).map_or(0.0, |(low, high)| high.0 - low.0);
            (values, GAP.min(range / 1000.0))
        });
        Self { column, is_present, is_averaged: levels > 1 && !is_many_valued, inexact }
    }

    fn can_cut(&self, below: u32, above: u32) -> bool {
        self.inexact
            .as_ref()
            .is_none_or(|(values, gap)| values[below as usize] + gap < values[above as usize])
    }

    /// The rank of the greatest training value that is not above the midpoint of two others.
    fn threshold(&self, below: u32, above: u32) -> u32 {
        let (low, high) = (below as usize, above as usize);
        let is_up_to_middle = |rank: usize| match (&self.inexact, self.column.levels()) {
            (Some((values, _)), _) => values[rank] <= values[low].midpoint(values[high]),
            (None, Some(levels)) if self.column.kind() == Kind::Ordered => {
                let middle = self.column.threshold(below.into(), above.into());
                Value::at(levels, rank)
                    .and_then(|value| value.compare(&middle))
                    .is_some_and(|order| order.is_le())
            }
            _ => rank <= low.midpoint(high),
        };
        let (mut within, mut beyond) = (low, high);
        while beyond - within > 1 {
            let rank = within.midpoint(beyond);
            *(if is_up_to_middle(rank) { &mut within } else { &mut beyond }) = rank;
        }
        (low..=within).rfind(|&rank| self.is_present[rank]).unwrap_or(low) as u32
    }
}

impl<'a> Scorer<'a> {
    pub fn new(features: &'a [Column], census: &'a [Census], settings: &'a Settings, root: &Portion) -> Self {
        let leaf = root.to_leaf();
        // A whole weight stands for that many rows.
        let rows =
            if root.cases().all(|case| case.weight.fract() == 0.0) { leaf.weight } else { root.len() as f64 };
        let mut attributes: Vec<_> = features
            .iter()
            .zip(census)
            .map(|(column, census)| Attribute::new(column, census, rows))
            .collect();
        if !attributes.iter().any(|attribute| attribute.is_averaged) {
            attributes.iter_mut().for_each(|attribute| attribute.is_averaged = true);
        }
        let impurity = Impurity::of(settings.criterion);
        Self {
            attributes,
            features,
            settings,
            classes: leaf.class_weights().len() as f64,
            impurity,
            terms: (0..=root.len().min(TABULATED_TERMS)).map(|weight| impurity.term(weight as f64)).collect(),
            weight_unit: root.cases().fold(1.0, |least, case| case.weight.min(least)),
        }
    }

    /// A column's candidate, if it has a valid one. A mass of 1 weighs `unit`.
    pub fn offer(&self, feature: usize, mut tally: Tally, labels: &Labels, unit: f64) -> Option<Offer> {
        let missing = tally.missing();
        let known: SmallVec<[i64; 8]> =
            labels.runs().iter().zip(&missing).map(|(run, missing)| run.mass - missing).collect();
        let node = NodeScorer { scorer: self, unit, weight: labels.weight() * unit, known: &known };
        tally.has_missing = false;
        let (test, gain, branches) =
            match (self.attributes[feature].column.kind(), self.settings.categorical_split) {
                (Kind::Categorical, CategoricalSplit::Multiway) => node.multiway(&tally)?,
                (Kind::Categorical, _) => node.subset(feature, &tally, labels)?,
                _ => node.cut(&self.attributes[feature], &tally)?,
            };
        // Missing rows count as one more branch.
        let parts = branches.iter().copied().chain([missing.iter().sum::<i64>() as f64 * unit]);
        let information = arrowwood_measure::entropy_cost(parts, node.weight);
        let ratio =
            if information < EPSILON * self.weight_unit { 0.0 } else { gain / (information / node.weight) };
        Some(Offer { feature, test, gain, ratio, branches: branches.len() })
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

    #[inline]
    fn term(&self, weight: f64) -> f64 {
        let whole = weight as u32;
        match self.terms.get(whole as usize) {
            Some(&term) if f64::from(whole) == weight => term,
            _ => self.impurity.term(weight),
        }
    }
}

/// A test, its gain, and the known weight in each branch.
type Candidate = (Test, f64, SmallVec<[f64; 2]>);

/// Scores one column's tests at one node.
struct NodeScorer<'a> {
    scorer: &'a Scorer<'a>,
    unit: f64,
    weight: f64,
    /// The mass of each class among the rows that have a value.
    known: &'a [i64],
}

impl NodeScorer<'_> {
    /// Some rows' weight, and the sum of their classes' terms.
    fn totals(&self, group: Group) -> (f64, f64) {
        let weights = group.entries().map(|(_, mass)| mass as f64 * self.unit);
        weights.fold((0.0, 0.0), |(total, terms), weight| (total + weight, terms + self.scorer.term(weight)))
    }

    #[inline]
    fn cost(&self, (weight, terms): (f64, f64)) -> f64 {
        self.scorer.impurity.cost_from_terms(weight, self.scorer.term(weight), terms)
    }

    /// The gain of a fall in cost among rows that weigh `known`, spread over all the node's rows.
    #[inline]
    fn gain(&self, fall: f64, known: f64) -> f64 {
        if (fall * known).abs() < EPSILON * self.scorer.weight_unit * self.weight {
            0.0
        } else {
            fall / self.weight
        }
    }

    fn is_enough(&self, weight: f64, least: f64) -> bool {
        least - weight < EPSILON * self.scorer.weight_unit
    }

    /// The gain and weights of some branches, if two are heavy enough.
    fn branches(&self, test: Test, parts: impl Iterator<Item = (f64, f64)>) -> Option<Candidate> {
        let known = self.totals(Group::Dense(self.known));
        let mut fall = self.cost(known);
        let weights: SmallVec<_> =
            parts.inspect(|&part| fall -= self.cost(part)).map(|(weight, _)| weight).collect();
        let second =
            weights.iter().filter(|&&weight| self.is_enough(weight, self.scorer.settings.min_leaf)).nth(1);
        second.is_some().then(|| (test, self.gain(fall, known.0), weights))
    }

    fn multiway(&self, tally: &Tally) -> Option<Candidate> {
        // The levels are listed when the rows descend.
        self.branches(
            Test::Multiway(Vec::new()),
            tally.present().map(|level| self.totals(tally.group(level))),
        )
    }

    fn subset(&self, feature: usize, tally: &Tally, labels: &Labels) -> Option<Candidate> {
        let Scorer { features, settings, .. } = *self.scorer;
        let search = Search::new(features, settings, self.unit);
        let sides = search.best_subset(feature as u32, tally, labels, self.known)?;
        let mut masses = [(); 2].map(|()| SmallVec::<[i64; 8]>::from_elem(0, self.known.len()));
        for level in tally.present() {
            tally
                .group(level)
                .add_to(&mut masses[usize::from(sides[0].binary_search(&tally.code(level)).is_err())], 1);
        }
        self.branches(Test::Subset(sides), masses.iter().map(|masses| self.totals(Group::Dense(masses))))
    }

    /// The cut of greatest gain, less the bits that it takes to say which cut it is.
    fn cut(&self, attribute: &Attribute, tally: &Tally) -> Option<Candidate> {
        let scorer = self.scorer;
        let known = self.totals(Group::Dense(self.known));
        let (before, least) = (self.cost(known), scorer.settings.min_leaf);
        let share = SIDE_SHARE * known.0 / scorer.classes;
        let least = if self.is_enough(least, share) { least } else { share.min(SIDE_CAP.max(least)) };

        let term = |mass: i64| scorer.term(mass as f64 * self.unit);
        let mut lower = SmallVec::<[i64; 8]>::from_elem(0, self.known.len());
        let (mut mass, mut left_terms, mut right_terms) = (0, 0.0, known.1);
        let (mut admissible, mut best_gain, mut best, mut previous) = (0_u32, 0.0, None, None);
        for group in tally.present() {
            let (code, left) = (tally.code(group), mass as f64 * self.unit);
            let right = known.0 - left;
            if let Some(below) = previous.replace(code)
                && self.is_enough(left.min(right), least)
                && attribute.can_cut(below, code)
            {
                admissible += 1;
                let gain = self
                    .gain(before - self.cost((left, left_terms)) - self.cost((right, right_terms)), known.0);
                if exceeds(gain, best_gain) {
                    (best_gain, best) = (gain, Some((below, code, [left, right])));
                }
            }
            tally.group(group).entries().filter(|&(_, moved)| moved > 0).for_each(|(lane, moved)| {
                let (left, right) = (lower[lane], self.known[lane] - lower[lane]);
                left_terms += term(left + moved) - term(left);
                right_terms += term(right - moved) - term(right);
                lower[lane] += moved;
                mass += moved;
            });
        }
        let (below, above, sides) = best?;
        let penalty = if scorer.impurity == Impurity::Entropy { libm::log2(admissible.into()) } else { 0.0 };
        let gain = best_gain - penalty / self.weight;
        (gain >= EPSILON).then(|| (Route::up_to(attribute.threshold(below, above)), gain, sides.into()))
    }
}
