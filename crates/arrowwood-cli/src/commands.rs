//! Each command as a call of the library.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;

use arrowwood::{
    Error, EvaluateOptions, Options, OutputFile, PredictOptions, Progress, PruneOptions, TestData,
    TrainOptions, ValidationData, escaped_for,
};

use crate::progress::watch;
use crate::terminal::{note_all, output_file, print, print_json};
use crate::{args, scores, summary};

pub fn train(args: args::Train) -> Result<(), Error> {
    let args::Train { data, mut target, out, test, holdout, json, columns, tree, forest, pruning, reading } =
        args;
    let options = TrainOptions {
        target: target.remove(0),
        more_targets: target,
        features: columns.features,
        exclude: columns.exclude,
        categorical: columns.categorical,
        weight: columns.weight,
        frequency: columns.frequency,
        task: columns.task,
        tree: Options {
            algorithm: tree.algorithm,
            criterion: tree.criterion,
            categorical_split: tree.categorical_split,
            max_depth: tree.max_depth,
            min_leaf: tree.min_leaf,
            min_split: tree.min_split,
            min_gain: tree.min_gain,
            min_decrease: tree.min_decrease,
            max_leaves: tree.max_leaves,
            class_weight: tree.class_weight,
            trees: forest.trees,
            max_features: forest.max_features,
            bootstrap: forest.bootstrap,
            seed: tree.seed,
            prune: pruning.prune,
            alpha: pruning.alpha,
            confidence: pruning.confidence,
        },
        validation: reading.optional_data(&pruning.validation),
        test: reading.optional_data(&test).map(TestData::Table).or(holdout.map(TestData::Holdout)),
        screen: !json,
        skip_out_of_bag: forest.no_out_of_bag,
        save_to: out,
    };
    // The process is about to end, and freeing a large tree node by node takes a twentieth of its time.
    let trained =
        ManuallyDrop::new(watch(|progress| arrowwood::train(reading.data(&data), options, progress))?);
    note_all("note", &trained.report.notes);
    if let Some(out_of_bag) = &trained.report.out_of_bag {
        note_all("note on the out-of-bag rows", &out_of_bag.evaluation.notes);
    }
    if let Some(test) = &trained.report.test {
        let rows = if trained.report.tested_on_training_rows { "scored" } else { "test" };
        note_all(&format!("note on the {rows} rows"), &test.notes);
    }
    if json { print_json(&trained.report) } else { print(|out| summary::write(&trained, out)) }
}

pub fn predict(args: args::Predict) -> Result<(), Error> {
    let inputs: Vec<_> = args.data.iter().chain([&args.model]).map(AsRef::as_ref).collect();
    let file = output_file(args.out, &inputs)?;
    let format = args.reading.format_of(file.as_ref())?;
    let model = args.reading.model(&args.model)?;
    let options = PredictOptions {
        proba: args.proba,
        leaf: args.leaf,
        keep: args.keep,
        keep_text: format.is_text(),
        strict: args.strict,
    };
    let run = |progress: &Progress| {
        let predictions = arrowwood::predict(&model, args.reading.data(&args.data), &options)?;
        match &file {
            Some(file) => predictions.save(file, format, progress),
            None => predictions.write(&mut escaped_for(io::stdout()), format, progress),
        }
    };
    // A bar would garble rows that go to the same screen.
    let report =
        if file.is_none() && io::stdout().is_terminal() { run(&Progress::default()) } else { watch(run) }?;
    note_all("note", &report.notes());
    Ok(())
}

pub fn evaluate(args: args::Evaluate) -> Result<(), Error> {
    let model = args.reading.model(&args.model)?;
    let options = EvaluateOptions { weight: args.weight, frequency: args.frequency };
    let evaluation =
        watch(|progress| arrowwood::evaluate(&model, args.reading.data(&args.data), &options, progress))?;
    note_all("note", &evaluation.notes);
    if args.json { print_json(&evaluation) } else { print(|out| scores::write(&evaluation, &model, out)) }
}

pub fn prune(args: args::Prune) -> Result<(), Error> {
    let args::PruneBy { prune, alpha, confidence, validation } = args.pruning;
    // Pruning can't be undone, so even the model itself is not overwritten.
    let inputs: Vec<_> = validation.iter().chain([&args.model]).map(AsRef::as_ref).collect();
    let file = OutputFile::for_model(args.out, &inputs)?;
    let model = args.reading.model(&args.model)?;
    let leaves_before = model.size().leaves;
    let options = PruneOptions { prune, alpha, confidence, max_leaves: args.max_leaves };
    let has_row_weights = args.weight.is_some();
    let validation = args.reading.optional_data(&validation).map(|data| ValidationData {
        data,
        weight: args.weight,
        frequency: args.frequency,
    });
    let model = watch(|progress| arrowwood::prune(model, &options, validation, progress))?;
    file.write_model(&model)?;
    let report = summary::Pruned::new(&model, leaves_before);
    if args.json { print_json(&report) } else { print(|out| report.write(&model, has_row_weights, out)) }
}
