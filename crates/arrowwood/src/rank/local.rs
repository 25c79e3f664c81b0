//! Ranking on this machine: in memory as far as that goes, and otherwise in passes.

use arrowwood_io::{Source, Spill};
use arrowwood_rank::{
    Answer, ColumnSpec, Counter, Executor, Overflow, Pass, Ranking, Scoring, TargetSpec, count_keys,
    rank_in_passes,
};
use arrowwood_table::{Kind, Progress};

use super::budget::{MemoryBudget, cell_bytes, work_bytes};
use super::roles::{read, read_features, specs, target_spec};
use crate::train::{Plan, again, scheme, survey};
use crate::{Error, Task};

/// Scores a plan's features, which come in the table's order unless they are selected.
pub(super) fn rank_source(
    mut source: Source,
    plan: &Plan,
    scoring: &Scoring,
    limit: u64,
    progress: &Progress,
) -> Result<Ranking, Error> {
    let budget = MemoryBudget { file: source.name().to_owned(), limit };
    let (target, features) = specs(&mut source, plan)?;
    // A numeric target may turn out to have outliers, which take a second pass.
    let is_one_pass = features.iter().all(|column| column.kind == Kind::Categorical)
        && plan.task.map_or(target.kind != Kind::Ordered, |task| task == Task::Classification)
        && !scoring.needs_rows();
    // A stream that is needed only once is not kept.
    if is_one_pass && source.most_rows().is_none() {
        let target_spec = target_spec(plan, target, |_, _| unreachable!("the task is known"))?;
        let mut counter = Counter::new(target_spec, features);
        let ranking =
            count(&mut counter, source, budget.for_counts(), progress).and_then(|()| counter.score(scoring));
        return ranking.map_err(|cause| budget.failure(cause, MemoryBudget::RANKING_CURE));
    }
    let source = plan.settle(source, progress)?;
    let target_spec = target_spec(plan, target, |requests, filter| {
        survey(again(&source), requests, filter, limit, progress)
    })?;
    let mut job = Local { source, features: &features, target_spec, scoring, budget, progress };
    if let Some(option) = scoring.option_needing_rows() {
        return job.rank_together(plan, option);
    }

    let (mut counted, ordered): (Vec<_>, Vec<_>) =
        features.iter().cloned().partition(|column| column.kind == Kind::Categorical);
    let runs = job.budget.runs(job.rows(), &job.target_spec, &ordered, scoring.bins);
    let runs = runs.filter(|runs| runs.len() <= 1 || !scoring.bins.works_in_passes());
    if runs.is_none() {
        counted.clone_from(&features);
    }
    let mut held = Vec::new();
    for run in runs.iter().flatten() {
        let (features, labels, weights) = read_features(job.source(), &job.target_spec, run, progress)?;
        let ranking =
            arrowwood_rank::rank(features, &labels, weights.as_ref(), plan.is_frequency, scoring, progress);
        held.push(ranking.map_err(|cause| job.refuse(cause))?);
    }
    job.target_spec.caps = held.last().and_then(|ranking| Some(ranking.outliers.as_ref()?.usual));
    let mut scores = held
        .iter_mut()
        .flat_map(|ranking| std::mem::take(&mut ranking.features))
        .collect::<Vec<_>>()
        .into_iter();
    let mut ranking = match held.pop().filter(|_| counted.is_empty()) {
        Some(ranking) => ranking,
        None => rank_in_passes(&job, &job.target_spec, &counted, scoring, job.budget.for_counts())?,
    };
    let mut counted = std::mem::take(&mut ranking.features).into_iter();
    let next = |column: &ColumnSpec| {
        if column.kind == Kind::Categorical || runs.is_none() { counted.next() } else { scores.next() }
    };
    ranking.features = features.iter().filter_map(next).collect();
    Ok(ranking)
}

/// Adds all of a source's rows, unless the counts outgrow `budget` bytes.
pub(super) fn count(
    counter: &mut Counter,
    source: Source,
    budget: usize,
    progress: &Progress,
) -> Result<(), arrowwood_rank::Error> {
    let (file, rows) = (source.name().to_owned(), source.most_rows());
    source.scan(&counter.names(), progress, Ok, |block| {
        counter.update(&block).and_then(|()| counter.check(&file, budget, block.share_of(rows)))
    })
}

struct Local<'a> {
    source: Source,
    features: &'a [ColumnSpec],
    target_spec: TargetSpec,
    scoring: &'a Scoring,
    budget: MemoryBudget,
    progress: &'a Progress,
}

impl Local<'_> {
    fn source(&self) -> Source {
        again(&self.source)
    }

    fn rows(&self) -> u64 {
        self.source.most_rows().unwrap_or(u64::MAX)
    }

    /// Holds every feature at once, or says why it can't.
    fn rank_together(self, plan: &Plan, option: &str) -> Result<Ranking, Error> {
        let features = self.features;
        let work = work_bytes(&self.target_spec, features.len(), self.scoring.bins);
        if !self.budget.holds(self.rows(), work + features.iter().map(cell_bytes).sum::<u64>()) {
            // Filters may leave far fewer rows, and most codes are narrower than they might be.
            let scheme = scheme(plan, |requests, filter| {
                survey(self.source(), requests, filter, self.budget.limit, self.progress)
            })?;
            let row_bytes = work + (scheme.row_bytes() + scheme.code_bytes() / 2) as u64;
            if !self.budget.holds(scheme.rows(), row_bytes) {
                let what = format!("{option} needs the rows in memory, which");
                let cure = "give it fewer columns with --features, or fewer rows with --where";
                return Err(self.budget.refusal(what, scheme.rows().saturating_mul(row_bytes), cure));
            }
        }
        let (features, labels, weights) = read(self.source, plan, self.progress)?;
        arrowwood_rank::rank(
            features,
            &labels,
            weights.as_ref(),
            plan.is_frequency,
            self.scoring,
            self.progress,
        )
        .map_err(|cause| Error::ranking(&self.budget.file, cause))
    }
}

impl Executor for Local<'_> {
    type Error = Error;

    fn run_pass(&self, pass: Pass) -> Result<Answer, Error> {
        pass.run(0, self.source(), self.progress).map_err(|cause| self.refuse(cause))
    }

    fn count_partitions(
        &self,
        pass: Pass,
        partitions_each: usize,
        partitions: usize,
    ) -> Result<Vec<u64>, Error> {
        let mut spill = Spill::new(partitions)?;
        let scattered = pass.scatter(self.source(), partitions_each, self.progress, |partition, run| {
            Ok(spill.push(partition, &run)?)
        });
        scattered.map_err(|cause| self.refuse(cause))?;
        (0..partitions).map(|partition| Ok(count_keys(spill.records(partition))?)).collect()
    }

    fn refuse(&self, cause: arrowwood_rank::Error) -> Error {
        // An ordered column is counted by its values only when it is too large to hold. Holding it may need the
        // smaller rise in the limit, and is then what the error asks for.
        if let arrowwood_rank::Error::Overflow(Overflow { column, bytes, .. }) = &cause
            && let Some(column) =
                self.features.iter().find(|feature| feature.name == *column && feature.kind == Kind::Ordered)
            && let held = self
                .rows()
                .saturating_mul(cell_bytes(column) + work_bytes(&self.target_spec, 1, self.scoring.bins))
            && (self.budget.limit + 1..*bytes).contains(&held)
        {
            return self.budget.refusal(
                format!("binning {:?}", column.name),
                held,
                MemoryBudget::RANKING_CURE,
            );
        }
        self.budget.failure(cause, MemoryBudget::RANKING_CURE)
    }
}
