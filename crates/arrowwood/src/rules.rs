//! A model as if-then rules.

use arrowwood_export::{Dialect, RuleQuery, Rules};
use arrowwood_model::Model;
use arrowwood_table::Progress;

use crate::evaluate::recount;
use crate::{Error, Member, ValidationData};

/// Which rules to give, and with what figures.
#[derive(Debug, Default)]
pub struct RulesOptions {
    /// Give every rule's rate of this class, and list the highest first.
    pub class: Option<String>,
    /// Keep only this many: those whose rate of the class is most surely high, or else the largest.
    pub top: Option<usize>,
    /// The dialect of each rule's SQL condition.
    pub dialect: Dialect,
    /// Held-out rows on which to work the figures out again.
    pub test: Option<ValidationData>,
    /// The tree and target, of a model that has several.
    pub member: Member,
}

/// The tree as rules, of which every row fits exactly one.
pub fn rules(model: &Model, options: RulesOptions, progress: &Progress) -> Result<Rules, Error> {
    let model = &*options.member.of(model)?;
    let query = RuleQuery::new(model, options.class.as_deref(), options.top, options.dialect)?;
    let (recount, evaluation) = options.test.map(|test| recount(model, test, progress)).transpose()?.unzip();
    progress.check()?;
    let mut rules = query.run(recount.as_ref());
    rules.notes.extend(evaluation.into_iter().flat_map(|evaluation| evaluation.notes));
    Ok(rules)
}
