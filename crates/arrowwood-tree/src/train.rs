//! From a dataset to a model.

use arrow::array::BooleanArray;
use arrow::compute::filter;
use arrowwood_count::Kernel;
use arrowwood_table::{Column, Kind, Progress};

use crate::grow::{Counting, Crew, Hands, grow};
use crate::rows::{Census, Response, Store};
use crate::settings::Settings;
use crate::{Dataset, Error, Feature, Labels, Model, Options, Outcome, Target, Test, Tree};

/// A trained model, and what became of the rows.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// The number of rows trained on.
    pub rows: usize,
    /// The number of rows left out for want of a target.
    pub unlabelled_rows: usize,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
}

/// Grows a tree on the current rayon pool. The same rows give the same model, in any order.
pub fn train(mut data: Dataset, options: &Options, progress: &Progress) -> Result<Fit, Error> {
    if let Labels::Classes(column) = data.labels {
        data.labels = Labels::Classes(column.into_levels());
    }
    let settings = Settings::new(options, data.labels.name(), matches!(data.labels, Labels::Classes(_)))?;
    data.validate()?;
    let factors = options.class_weight.as_ref().map(|weight| data.labels.factors(weight)).transpose()?;
    let kept = data.kept(factors.as_ref());
    let unlabelled_rows = data.labels.labelled().map_or(0, |rows| rows.len() - rows.count_set_bits());

    let Dataset { mut features, labels, weights, .. } = data;
    let (name, data_type, classes) = (labels.name().to_owned(), labels.data_type().clone(), labels.classes());
    let response = match labels {
        Labels::Classes(mut column) => {
            Response::Classes { codes: column.take_codes(), classes: classes.len() }
        }
        Labels::Numbers(numbers) => Response::Numbers(numbers.values),
    };
    let mut store = Store::new(&mut features, response, weights.map(|weights| weights.values), kept.as_ref());
    let rows = store.rows;
    if rows == 0 {
        return Err(Error::NoRows { target: name });
    }
    let class_weights = factors.map_or(Vec::new(), |factors| store.weight_classes(&factors));
    let present: Vec<u32> = store.runs.iter().map(|run| run.class).collect();
    let classes = present.iter().map(|&class| classes[class as usize].clone()).collect();

    progress.begin("growing", rows as u64);
    let strategy = Counting::new(&features, &settings, store.unit);
    let mut root = store.root()?;
    root.count(Kernel::detect(), &mut Hands::All(&Crew::default()));
    let census = root.census();
    let mut tree = grow(&strategy, root, settings.max_leaves, progress);

    renumber_classes(&mut tree, &present);
    let features = used_features(&mut tree, &features, &census);
    let target = Target { name, data_type, classes, class_weights };
    let model = Model { algorithm: options.algorithm, criterion: settings.criterion, target, features, tree };
    Ok(Fit { model, rows, unlabelled_rows, notes: Vec::new() })
}

/// Replaces each class's code by its position among those `present`.
fn renumber_classes(tree: &mut Tree, present: &[u32]) {
    if present.last().is_none_or(|&last| last as usize + 1 == present.len()) {
        return;
    }
    for node in &mut tree.nodes {
        if let Outcome::Classes(weights) = &mut node.outcome {
            weights
                .iter_mut()
                .for_each(|(class, _)| *class = present.partition_point(|code| code < class) as u32);
        }
    }
}

/// Describes the columns that the tree tests, and makes it refer to them and to the levels that they hold.
/// Nothing then shows of the columns and dictionary entries that played no part.
fn used_features(tree: &mut Tree, columns: &[Column], census: &[Census]) -> Vec<Feature> {
    let mut is_used = vec![false; columns.len()];
    tree.splits_mut().for_each(|split| is_used[split.feature] = true);
    let features = positions(&is_used);
    let has_gaps = |column: usize| is_used[column] && census[column].is_present.contains(&false);
    let levels: Vec<_> = (0..columns.len())
        .map(|column| has_gaps(column).then(|| positions(&census[column].is_present)))
        .collect();
    for split in tree.splits_mut() {
        let codes = match &mut split.test {
            Test::Subset(sides) => sides.as_mut_slice(),
            Test::Multiway(codes) => std::slice::from_mut(codes),
            Test::Threshold(_) | Test::IsKnown => &mut [],
        };
        if let Some(levels) = &levels[split.feature] {
            codes.iter_mut().flatten().for_each(|code| *code = levels[*code as usize]);
        }
        split.feature = features[split.feature] as usize;
    }

    let describe = |(column, census): (&Column, &Census)| Feature {
        name: column.name().to_owned(),
        data_type: column.data_type().clone(),
        kind: column.kind(),
        levels: column.levels().and_then(|levels| match column.kind() {
            Kind::Categorical => filter(levels, &BooleanArray::from(census.is_present.clone())).ok(),
            Kind::Ordinal => Some(levels.clone()),
            Kind::Ordered => None,
        }),
        missing_share: census.missing_share,
    };
    columns
        .iter()
        .zip(census)
        .zip(is_used)
        .filter(|&(_, is_used)| is_used)
        .map(|(column, _)| describe(column))
        .collect()
}

/// For each flag, the number of set ones before it.
fn positions(flags: &[bool]) -> Vec<u32> {
    flags.iter().scan(0, |count, &flag| Some(std::mem::replace(count, *count + u32::from(flag)))).collect()
}
