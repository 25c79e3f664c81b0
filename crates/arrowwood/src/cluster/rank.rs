//! Ranking on a cluster.

use std::sync::Arc;

use arrowwood_rank::{Answer, Executor, Pass, Ranking, rank_in_passes};

use super::order::{Order, Scan, from_bytes};
use super::{DistributedTable, Scheduler, Step};
use crate::rank::{MemoryBudget, finished, specs, target_spec};
use crate::{Data, Error, RankOptions};

/// Scores features as [`rank`](crate::rank) would, on a cluster. `data` is as [`train`](super::train) takes it.
///
/// Scores of classes without weights are the same to the last bit, and others but for rounding. Selections
/// and pairs are refused, since they need the rows in one place.
pub fn rank(data: Data, options: &RankOptions, scheduler: Arc<dyn Scheduler>) -> Result<Ranking, Error> {
    if let Some(setting) = options.scoring.option_needing_rows() {
        return Err(Error::NotOnCluster { setting });
    }
    let mut columns = None;
    let (distributed, plan) = DistributedTable::new(data, &options.columns.target, scheduler, |source| {
        let plan = options.columns.plan(source, options.task)?;
        columns = Some(specs(source, &plan)?);
        Ok(plan)
    })?;
    let (target, features) = columns.expect("the plan was made");
    let target_spec =
        target_spec(&plan, target, |requests, filter| Ok(distributed.survey(requests, filter)?.0))?;
    let ranking = rank_in_passes(
        &distributed,
        &target_spec,
        &features,
        &options.scoring,
        distributed.budget().for_counts(),
    )?;
    Ok(finished(ranking, plan, &options.scoring))
}

impl DistributedTable {
    fn budget(&self) -> MemoryBudget {
        MemoryBudget { file: self.name().to_owned(), limit: self.table.memory }
    }
}

impl Executor for DistributedTable {
    type Error = Error;

    fn run_pass(&self, pass: Pass) -> Result<Answer, Error> {
        self.scan(Scan::Rank(pass))
    }

    fn count_partitions(
        &self,
        pass: Pass,
        partitions_each: usize,
        partitions: usize,
    ) -> Result<Vec<u64>, Error> {
        let scatter = Order::ScatterKeys { table: self.table.clone(), pass, partitions_each }.to_bytes()?;
        let step = Step::Shuffle { scatter, grow: Order::CountKeys.to_bytes()?, partitions };
        let mut counts = vec![0; partitions];
        for item in self.scheduler.run(step).map_err(Error::cluster)? {
            let (partition, count): (usize, u64) = from_bytes(&item)?;
            counts[partition] = count;
        }
        Ok(counts)
    }

    fn refuse(&self, cause: arrowwood_rank::Error) -> Error {
        self.budget().failure(cause, MemoryBudget::RANKING_CURE)
    }
}
