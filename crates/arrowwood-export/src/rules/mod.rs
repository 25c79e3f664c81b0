//! The tree as if-then rules, of which every row fits exactly one.

mod figures;
mod print;

use std::rc::Rc;

use arrowwood_model::{Model, Number, Scalar};
use serde::Serialize;

pub use figures::Figures;

use crate::condition::Place;
use crate::paths::{Clause, walk};
use crate::phrase::phrase;
use crate::sample::Sample;
use crate::sql::Predicates;
use crate::words::label;
use crate::{Dialect, ExportError, Recount, caption, find_class};

/// A model's rules. It displays as `arrowwood rules` prints it, and serialises as `--json` does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rules {
    /// The column that the rules predict.
    pub target: String,
    /// The number of rules that the tree has, listed or not.
    pub total: usize,
    /// The rules that were asked for.
    pub rules: Vec<Rule>,
    /// Whatever else the user should know.
    pub notes: Vec<String>,
}

/// One segment of the rows, and what the tree says of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// The `leaf` that prediction gives to these rows.
    pub leaf: usize,
    /// Why the rows end there.
    pub kind: RuleKind,
    /// All that a row must satisfy, with one condition for each column.
    pub conditions: Vec<String>,
    /// The same as a SQL condition, unless the dialect can't express it; a note then says why.
    pub sql: Option<String>,
    /// The class or number predicted; `None` for shared rows, whose other columns decide it.
    pub prediction: Option<Scalar>,
    /// The class that the rates are of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Scalar>,
    /// The figures on the training rows.
    #[serde(flatten)]
    pub training: Figures,
    /// The figures on another table, whose rows should be held out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Figures>,
    #[serde(skip)]
    prediction_label: String,
    #[serde(skip)]
    class_label: String,
}

/// Why a rule's rows end where they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleKind {
    /// They reach a leaf.
    Leaf,
    /// They fit no branch of a multiway split, and get its own prediction.
    Otherwise,
    /// They lack the value that a C4.5 split tests, and take all of its branches.
    Shared,
}

/// A choice among a model's rules.
#[derive(Clone, Copy, Debug)]
pub struct RuleQuery<'m> {
    model: &'m Model,
    class: Option<u32>,
    top: Option<usize>,
    dialect: Dialect,
}

/// A rule that is yet to be put into words.
struct Draft<'m> {
    place: Place,
    clauses: Vec<Rc<Clause<'m>>>,
    class: Option<u32>,
    training: Figures,
}

impl<'m> RuleQuery<'m> {
    /// Asks for the rates of one `class`, not each rule's own, and for only the `top` rules: the best for
    /// that class, or else the largest.
    pub fn new(
        model: &'m Model,
        class: Option<&str>,
        top: Option<usize>,
        dialect: Dialect,
    ) -> Result<Self, ExportError> {
        let class = class.map(|label| find_class(model.target(), label)).transpose()?;
        Ok(Self { model, class, top, dialect })
    }

    /// The rules, with their figures on the rows of `test` too. Those play no part in choosing them.
    pub fn run(&self, test: Option<&Recount>) -> Rules {
        let (mut drafts, clauses) = self.drafts();
        let total = drafts.len();
        self.select(&mut drafts);

        let mut wording = Wording::new(self.model, self.dialect, clauses);
        let test = test.map(|recount| (recount, recount.total()));
        let rules = drafts.into_iter().map(|draft| {
            let test = test
                .as_ref()
                .map(|(recount, all)| Figures::held_out(recount.ending_at(draft.place), all, draft.class));
            self.finish(draft, test, &mut wording)
        });
        let rules = rules.collect();
        let notes = wording.refusal.map(|refusal| format!("some rules have no SQL: {refusal}"));
        Rules { target: self.model.target().name.clone(), total, rules, notes: notes.into_iter().collect() }
    }

    /// Every rule in the tree's order, and the number of clauses.
    fn drafts(&self) -> (Vec<Draft<'m>>, usize) {
        let nodes = self.model.tree().nodes();
        let all = Sample::trained(self.model, &nodes[0]);
        let (mut drafts, mut count) = (Vec::new(), 0);
        walk(self.model, |place, clauses, last| {
            count += usize::from(last.is_some());
            if place.split(self.model).is_none() {
                let node = &nodes[place.id()];
                let class = self.class.or_else(|| node.class());
                // No training row stopped at a split, and those that were shared count in the leaves.
                let sample =
                    if node.split.is_none() { Sample::trained(self.model, node) } else { Sample::default() };
                let training = Figures::new(&sample, &all, class);
                drafts.push(Draft { place, clauses: clauses.to_vec(), class, training });
            }
        });
        (drafts, count)
    }

    fn select(&self, drafts: &mut Vec<Draft>) {
        let mut sort = |key: fn(&Figures) -> Option<f64>, top: usize| {
            let key = |draft: &Draft| key(&draft.training).unwrap_or(-1.0);
            drafts.sort_by(|a, b| key(b).total_cmp(&key(a)));
            drafts.truncate(top);
        };
        match (self.class, self.top) {
            (None, None) => {}
            (None, Some(top)) => sort(|figures| Some(figures.coverage), top),
            (Some(_), top) => {
                // By rate alone, the best segments would be the leaves of one or two rows.
                sort(|figures| Some(figures.rate_interval()?[0]), top.unwrap_or(usize::MAX));
                sort(|figures| figures.rate, usize::MAX);
            }
        }
    }

    fn finish(&self, draft: Draft, test: Option<Figures>, wording: &mut Wording) -> Rule {
        let (target, node) = (self.model.target(), &self.model.tree().nodes()[draft.place.id()]);
        let kind = match draft.place {
            Place::Node(_) => RuleKind::Leaf,
            Place::Stopped(_) => RuleKind::Otherwise,
            Place::Shared(_) => RuleKind::Shared,
        };
        let value = |class: u32| &target.classes[class as usize];
        let scalar = |class| Scalar::new(value(class).clone(), &target.data_type);
        let prediction = node.class().map(scalar).or(node.value().map(|mean| Scalar::Number(Number(mean))));
        let (conditions, sql) = wording.of(&draft.clauses);
        Rule {
            leaf: draft.place.id(),
            kind,
            conditions,
            sql,
            prediction: prediction.filter(|_| kind != RuleKind::Shared),
            class: draft.class.map(scalar),
            training: draft.training,
            test,
            prediction_label: caption::prediction(self.model, node),
            class_label: draft.class.map(|class| label(value(class), &target.data_type)).unwrap_or_default(),
        }
    }
}

/// Puts each clause into words and SQL once, however many rules share it.
struct Wording<'m> {
    model: &'m Model,
    predicates: Result<Predicates<'m>, ExportError>,
    clauses: Vec<Option<(String, Option<String>)>>,
    /// The first reason for which a clause had no SQL.
    refusal: Option<ExportError>,
}

impl<'m> Wording<'m> {
    fn new(model: &'m Model, dialect: Dialect, clauses: usize) -> Self {
        Self {
            model,
            predicates: Predicates::new(model, dialect),
            clauses: vec![None; clauses],
            refusal: None,
        }
    }

    fn of(&mut self, clauses: &[Rc<Clause>]) -> (Vec<String>, Option<String>) {
        for Clause { number, feature, condition } in clauses.iter().map(Rc::as_ref) {
            self.clauses[*number].get_or_insert_with(|| {
                let sql = self
                    .predicates
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|all| all.of(*feature, condition));
                let sql = sql.map_err(|refusal| self.refusal.get_or_insert(refusal)).ok();
                (phrase(&self.model.features()[*feature], condition, usize::MAX), sql)
            });
        }
        let worded = clauses.iter().filter_map(|clause| self.clauses[clause.number].as_ref());
        let sql: Option<Vec<_>> = worded.clone().map(|(_, sql)| sql.as_deref()).collect();
        let sql = sql.map(|parts| if parts.is_empty() { "1 = 1".to_owned() } else { parts.join(" AND ") });
        (worded.map(|(words, _)| words.clone()).collect(), sql)
    }
}
