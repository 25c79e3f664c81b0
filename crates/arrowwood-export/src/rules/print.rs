//! Rules for people.

use std::fmt::{self, Display, Formatter};

use super::{Figures, Rule, RuleKind, Rules};
use crate::phrase::LEVELS_LEGEND;
use crate::words::{amount, count, name, percent, rounded, size};

impl Display for Rules {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.rules.len() < self.total {
            write!(f, "{} of ", amount(self.rules.len() as f64))?;
        }
        let target = name(&self.target);
        writeln!(f, "{} for {target}", count(self.total as f64, "rule", "rules"))?;
        self.rules.iter().try_for_each(|rule| write_rule(rule, &target, f))?;
        let mut conditions = self.rules.iter().flat_map(|rule| &rule.conditions);
        if conditions.any(|condition| condition.ends_with(" unseen")) {
            writeln!(f, "\n{LEVELS_LEGEND}")?;
        }
        let mut figures = self.rules.iter().flat_map(|rule| rule.test.iter().chain([&rule.training]));
        if figures.any(|figures| figures.weighted) {
            writeln!(
                f,
                "\nThe figures beside a weight are weighted. Intervals use the effective number of rows."
            )?;
        }
        Ok(())
    }
}

fn write_rule(rule: &Rule, target: &str, f: &mut Formatter<'_>) -> fmt::Result {
    match rule.kind {
        RuleKind::Leaf => writeln!(f, "\nLeaf {}", rule.leaf)?,
        RuleKind::Otherwise => writeln!(f, "\nAnything else at node {}", rule.leaf)?,
        RuleKind::Shared => writeln!(f, "\nShared at node {}", rule.leaf)?,
    }
    if rule.conditions.is_empty() {
        writeln!(f, "  if     any row")?;
    }
    for (index, condition) in rule.conditions.iter().enumerate() {
        writeln!(f, "  {}    {condition}", if index == 0 { "if " } else { "and" })?;
    }
    match rule.kind {
        RuleKind::Shared => writeln!(f, "  then   the node's branches are averaged")?,
        _ => writeln!(f, "  then   {target} = {}", rule.prediction_label)?,
    }
    if rule.kind == RuleKind::Leaf {
        write_figures("train", &rule.training, &rule.class_label, f)?;
    }
    rule.test.iter().try_for_each(|test| write_figures("data", test, &rule.class_label, f))
}

fn write_figures(table: &str, figures: &Figures, class: &str, f: &mut Formatter<'_>) -> fmt::Result {
    write!(f, "  {table:<6} {}", size(figures.rows.0, figures.weighted))?;
    let show = match (figures.rate, figures.mean) {
        (Some(rate), _) => {
            write!(f, " ({}), {class} in {}", percent(figures.coverage), percent(rate))?;
            percent
        }
        (_, Some(mean)) => {
            write!(f, " ({}), mean {}", percent(figures.coverage), rounded(mean))?;
            rounded
        }
        _ => return writeln!(f),
    };
    if let Some([low, high]) = figures.interval {
        write!(f, " (95% interval {} to {})", show(low), show(high))?;
    }
    figures.lift.iter().try_for_each(|lift| write!(f, ", lift {lift:.2}"))?;
    writeln!(f)
}
