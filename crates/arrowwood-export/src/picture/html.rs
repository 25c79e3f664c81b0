//! The tree as one page that needs nothing else. Its script, `page.js`, draws what is written here as JSON.

use std::io::{self, Write};

use arrowwood_model::{Model, Number, Tuning};
use serde::Serialize;

use super::palette::Palette;
use super::{Card, branch_captions, depth_within, heading, markup};
use crate::Recount;
use crate::caption::{self, Detail};
use crate::condition::Place;
use crate::paths::walk;
use crate::phrase::{LEVELS_LEGEND, phrase};
use crate::sample::Sample;
use crate::words::{label, name};

/// With no depth given, the tree opens to no more lines of nodes than this.
const OPEN_LINES: usize = 12;
/// The most levels in a rule's condition. Merged lists would otherwise repeat at every node below them.
const RULE_LEVELS: usize = 60;

/// How a model did on held-out rows.
#[derive(Clone, Debug)]
pub struct TestResults {
    /// Where the rows ended.
    pub recount: Recount,
    /// The scores, as `arrowwood evaluate --json` prints them.
    pub scores: serde_json::Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    target: String,
    algorithm: String,
    /// Whether predictions differ from plain counts of the rows.
    is_adjusted: bool,
    has_row_weights: bool,
    has_class_weights: bool,
    classes: Vec<(String, &'static str)>,
    key: Vec<(String, String)>,
    importances: Vec<(String, f64)>,
    has_held_out_importances: bool,
    notes: Vec<String>,
    tuning: Option<&'a Tuning>,
    scores: Option<&'a serde_json::Value>,
    open_depth: usize,
    nodes: Vec<Entry>,
}

/// One node. As an array it takes half the room; `page.js` names the fields again.
#[derive(Serialize)]
struct Entry(usize, Option<usize>, [String; 5], String, Vec<(String, f32)>, Rows, Option<Rows>);

/// A weight, and either each class's or a mean and a standard deviation.
#[derive(Serialize)]
#[serde(untagged)]
enum Rows {
    Classes(Number, Vec<(u32, Number)>),
    Numbers(Number, f64, f64),
}

pub(crate) fn write(
    model: &Model,
    open_depth: Option<usize>,
    test: Option<&TestResults>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (target, palette) = (model.target(), Palette::new(model, model.tree().nodes().len()));
    let has_levels = model.features().iter().any(|feature| feature.levels.is_some());
    let page = Page {
        target: name(&target.name),
        algorithm: model.algorithm().to_string(),
        is_adjusted: model.shrinkage() > 0.0 || !target.class_weights.is_empty(),
        has_row_weights: model.row_weight().is_some(),
        has_class_weights: !target.class_weights.is_empty(),
        classes: target
            .classes
            .iter()
            .map(|class| label(class, &target.data_type))
            .zip(palette.class_colours())
            .collect(),
        key: palette.key(model),
        importances: model
            .features()
            .iter()
            .map(|feature| name(&feature.name))
            .zip(model.importances())
            .collect(),
        has_held_out_importances: model.has_held_out_importances(),
        notes: caption::legend(model).chain(has_levels.then(|| LEVELS_LEGEND.to_owned())).collect(),
        tuning: model.tuning(),
        scores: test.map(|test| &test.scores),
        open_depth: open_depth.unwrap_or_else(|| depth_within(model.tree(), OPEN_LINES)),
        nodes: entries(model, &palette, test),
    };
    write!(
        out,
        include_str!("page.html"),
        heading = markup(&heading(model)),
        style = include_str!("page.css"),
        // Without a `<`, no name can end the script or start a comment.
        data = serde_json::to_string(&page)?.replace('<', "\\u003c"),
        script =
            concat!(include_str!("page.js"), include_str!("page_tree.js"), include_str!("page_panel.js")),
    )
}

fn entries(model: &Model, palette: &Palette, test: Option<&TestResults>) -> Vec<Entry> {
    let nodes = model.tree().nodes();
    let mut clauses = vec![(None, String::new()); nodes.len()];
    walk(model, |place, _, last| {
        if let (Place::Node(id), Some(last)) = (place, last) {
            clauses[id] =
                (Some(last.feature), phrase(&model.features()[last.feature], &last.condition, RULE_LEVELS));
        }
    });
    let rows = |sample: &Sample| match model.target().is_classes() {
        true => Rows::Classes(
            Number(sample.weight),
            sample.classes.iter().map(|&(class, weight)| (class, Number(weight))).collect(),
        ),
        false => Rows::Numbers(Number(sample.weight), sample.mean, sample.variance.sqrt()),
    };
    let tested = test.map(|test| test.recount.reaching(model));
    let words = Card::all(model, nodes.len()).zip(branch_captions(model, Detail::Full)).zip(clauses);
    let entries =
        nodes.iter().zip(words).enumerate().map(|(id, (node, ((card, branch), (feature, clause))))| {
            // An empty string stands for the title.
            let [branch, clause] =
                [branch, clause].map(|text| if text == card.title { String::new() } else { text });
            Entry(
                node.children().len(),
                feature,
                [card.title, branch, clause, card.prediction, card.figures],
                palette.colour(node),
                palette
                    .bar(model, node)
                    .into_iter()
                    .map(|(colour, share)| (colour, (share * 1e3).round() as f32 / 1e3))
                    .collect(),
                rows(&Sample::trained(model, node)),
                tested.as_ref().map(|samples| rows(&samples[id])),
            )
        });
    entries.collect()
}
