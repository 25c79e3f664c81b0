//! How the rows' weights are distributed, in memory that doesn't grow with the rows.
//!
//! The weights between two powers of two are kept as Chebyshev moments. Those give the sum of any smooth function
//! of the weights to about ten digits, so the answer doesn't depend on where the powers of two fall.

use std::array::from_fn;
use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::histogram::grow_to;

const MOMENTS: usize = 12;

type ChebyshevMoments = [f64; MOMENTS];

/// The weights of each class's rows. A numeric target is a single class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WeightSketch(Vec<Vec<Octave>>);

/// The rows whose weights have one binary exponent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Octave {
    exponent: i32,
    /// The mantissa that all the weights have, if they are equal.
    mantissa: Option<f64>,
    rows: ChebyshevMoments,
    offsets: Option<Box<Offsets>>,
}

/// The moments again, with each row counted by its numeric target's offset, and by the square of that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Offsets {
    /// The unit of the offsets, in which no square overflows or vanishes.
    scale: f64,
    sums: ChebyshevMoments,
    squares: ChebyshevMoments,
}

/// A point of a quadrature rule: so many rows of this weight, which may be a fraction or even below 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub weight: f64,
    pub rows: f64,
    /// For a numeric target, the sum of the rows' standard scores, and of their squares.
    pub sum: f64,
    pub squares: f64,
}

impl WeightSketch {
    /// Takes in a row whose weight is above 0, with its offset if the target is a number.
    #[inline]
    pub fn add(&mut self, class: u32, weight: f64, offset: Option<f64>) {
        let (mantissa, exponent) = libm::frexp(weight);
        let terms = chebyshev(4.0 * mantissa - 3.0);
        let octave = self.octave(class as usize, exponent, Some(mantissa));
        accumulate(&mut octave.rows, &terms, 1.0);
        if let Some(offset) = offset.filter(|&offset| offset != 0.0) {
            let own = octave.offsets.get_or_insert_default();
            if offset.abs() > own.scale {
                **own = own.moved(&octave.rows, 0.0, (2.0 * offset.abs()).min(f64::MAX));
            }
            let offset = offset / own.scale;
            accumulate(&mut own.sums, &terms, offset);
            accumulate(&mut own.squares, &terms, offset * offset);
        }
    }

    /// Takes in other rows, given the number here of each of their classes, and what to add to their offsets.
    pub fn merge(&mut self, other: &Self, classes: impl Iterator<Item = usize>, shift: f64) {
        for (class, others) in classes.zip(&other.0) {
            for other in others {
                let own = self.octave(class, other.exponent, other.mantissa);
                let [ours, theirs] = [&*own, other].map(Octave::offsets);
                let scale = ours.scale.max(theirs.scale + shift.abs());
                if scale > 0.0 {
                    let (mut ours, theirs) =
                        (ours.moved(&own.rows, 0.0, scale), theirs.moved(&other.rows, shift, scale));
                    accumulate(&mut ours.sums, &theirs.sums, 1.0);
                    accumulate(&mut ours.squares, &theirs.squares, 1.0);
                    own.offsets = Some(Box::new(ours));
                }
                accumulate(&mut own.rows, &other.rows, 1.0);
            }
        }
    }

    /// The sketch of these classes, in this order.
    pub fn of_classes(&self, classes: impl Iterator<Item = usize>) -> Self {
        Self(classes.filter_map(|class| self.0.get(class).cloned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any two weights differ.
    pub fn is_uneven(&self) -> bool {
        let mut weights = self.0.iter().flatten().map(|octave| (octave.exponent, octave.mantissa));
        weights.next().is_some_and(|first| first.1.is_none() || weights.any(|other| other != first))
    }

    /// Each class's points, with weights of at most 1, given the mean and the deviation of any offsets.
    pub fn points(&self, mean: f64, deviation: f64) -> Vec<Vec<Point>> {
        let top = self.0.iter().flatten().map(|octave| octave.exponent).max().unwrap_or(0);
        let nodes: [_; MOMENTS] = from_fn(|node| libm::cos(PI * (node as f64 + 0.5) / MOMENTS as f64));
        // Gauss–Chebyshev quadrature, as the mantissa of each node and the factor there of each moment.
        let rule = nodes.map(|x| {
            let mut factors = chebyshev(x).map(|term| 2.0 * term / MOMENTS as f64);
            factors[0] /= 2.0;
            ((x + 3.0) / 4.0, factors)
        });
        let points = |octave: &Octave| {
            let scores = octave.offsets().moved(&octave.rows, -mean, deviation);
            let point = |&(mantissa, factors): &(f64, ChebyshevMoments)| {
                let [rows, sum, squares] = [&octave.rows, &scores.sums, &scores.squares]
                    .map(|moments| moments.iter().zip(factors).map(|(moment, factor)| moment * factor).sum());
                Point {
                    weight: libm::scalbn(mantissa, octave.exponent.saturating_sub(top)),
                    rows,
                    sum,
                    squares,
                }
            };
            match octave.mantissa {
                Some(mantissa) => vec![point(&(mantissa, from_fn(|moment| f64::from(moment == 0))))],
                None => rule.iter().map(point).collect(),
            }
        };
        self.0.iter().map(|octaves| octaves.iter().flat_map(points).collect()).collect()
    }

    /// The octave that is about to take weights of this exponent, which all have any `mantissa` that is given.
    #[inline]
    fn octave(&mut self, class: usize, exponent: i32, mantissa: Option<f64>) -> &mut Octave {
        let octaves = grow_to(&mut self.0, class);
        let at = octaves.partition_point(|octave| octave.exponent < exponent);
        if octaves.get(at).is_none_or(|octave| octave.exponent != exponent) {
            octaves.reserve_exact(1);
            octaves
                .insert(at, Octave { exponent, mantissa, rows: ChebyshevMoments::default(), offsets: None });
        }
        let octave = &mut octaves[at];
        octave.mantissa.take_if(|own| Some(*own) != mantissa);
        octave
    }
}

impl Octave {
    fn offsets(&self) -> Offsets {
        self.offsets.as_deref().cloned().unwrap_or_default()
    }
}

impl Offsets {
    /// The same rows with `shift` added to each offset, in another unit.
    fn moved(&self, rows: &ChebyshevMoments, shift: f64, scale: f64) -> Self {
        let (factor, shift) = (self.scale / scale, shift / scale);
        let sums = from_fn(|at| factor * self.sums[at] + shift * rows[at]);
        let squares =
            from_fn(|at| factor * factor * self.squares[at] + shift * (factor * self.sums[at] + sums[at]));
        Self { scale, sums, squares }
    }
}

/// The first few Chebyshev polynomials, at a point from −1 to 1.
#[inline]
fn chebyshev(x: f64) -> ChebyshevMoments {
    let mut terms = [1.0; MOMENTS];
    terms[1] = x;
    for degree in 2..MOMENTS {
        // Halving the degree makes a shorter chain of products than the usual recurrence does.
        terms[degree] = 2.0 * terms[degree / 2] * terms[degree.div_ceil(2)] - terms[degree % 2];
    }
    terms
}

#[inline]
fn accumulate(moments: &mut ChebyshevMoments, terms: &ChebyshevMoments, factor: f64) {
    moments.iter_mut().zip(terms).for_each(|(moment, term)| *moment += factor * term);
}
