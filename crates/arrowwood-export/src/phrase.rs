//! A condition in words.

use arrowwood_model::Feature;
use arrowwood_table::Kind;

use crate::caption::{Detail, membership, threshold};
use crate::condition::{Condition, Values, complement};
use crate::words::name;

/// Explains the words that [`phrase`] uses for levels.
pub(crate) const LEVELS_LEGEND: &str =
    "An unseen level is one that training never saw. It fits only the conditions that say \"unseen\".";

/// Says exactly which cells a condition holds, unless that takes more than `most` levels.
pub(crate) fn phrase(feature: &Feature, condition: &Condition, most: usize) -> String {
    let column = name(&feature.name);
    let known = match &condition.values {
        Values::Range { above, up_to } => {
            let [above, up_to] =
                [above, up_to].map(|bound| bound.map(|value| threshold(feature, value, Detail::Full)));
            Some(match (above, up_to) {
                (Some(above), Some(up_to)) => format!("{above} < {column} <= {up_to}"),
                (Some(above), None) => format!("{column} > {above}"),
                (None, Some(up_to)) => format!("{column} <= {up_to}"),
                (None, None) => format!("{column} is not missing"),
            })
        }
        Values::Only(levels) => {
            shorter_list(feature, levels, false, most).map(|test| format!("{column} {test}"))
        }
        Values::AllBut(levels) => {
            shorter_list(feature, levels, true, most).map(|test| format!("{column} {test}"))
        }
    };
    let holds_unseen =
        matches!(condition.values, Values::AllBut(_)) || (condition.missing && feature.kind == Kind::Ordinal);
    let others = match (condition.missing, holds_unseen) {
        (true, true) => Some("missing or unseen"),
        (true, false) => Some("missing"),
        (false, true) => Some("unseen"),
        (false, false) => None,
    };
    match (known, others) {
        (Some(known), Some(others)) => format!("{known} or {others}"),
        (Some(known), None) => known,
        (None, Some(others)) => format!("{column} is {others}"),
        (None, None) => format!("{column} in {{}}"),
    }
}

/// A test for the feature's levels that are listed, or that are not; `None` if no level passes.
fn shorter_list(feature: &Feature, listed: &[u32], is_negated: bool, most: usize) -> Option<String> {
    let all = feature.level_count();
    let passing = if is_negated { all - listed.len() } else { listed.len() };
    let negates = all - passing < passing;
    match passing {
        0 => None,
        2.. if passing == all => Some("is any training level".to_owned()),
        _ if passing == all => Some(membership(feature, &[0], false, most)),
        _ if negates == is_negated => Some(membership(feature, listed, negates, most)),
        _ => Some(membership(feature, &complement(feature, listed), negates, most)),
    }
}
