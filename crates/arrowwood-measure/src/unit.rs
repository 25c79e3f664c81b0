//! Units of information.

use std::f64::consts::{LN_2, LOG10_2};

use strum::{Display, EnumString, VariantNames};

/// A unit of information, which is a choice of base for the logarithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// Base 2.
    #[default]
    Bits,
    /// Base e.
    Nats,
    /// Base 10.
    Hartleys,
}

impl Unit {
    /// Expresses an amount of information, given in bits, in this unit.
    pub fn express(self, bits: f64) -> f64 {
        match self {
            Self::Bits => bits,
            Self::Nats => bits * LN_2,
            Self::Hartleys => bits * LOG10_2,
        }
    }
}
