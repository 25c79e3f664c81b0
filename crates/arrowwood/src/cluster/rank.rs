//! Ranking on a cluster.

use std::sync::Arc;

use arrowwood_rank::{Answer, Pass, Ranking, Shares, rank_in_passes};

use super::order::{Order, Scan, from_bytes};
use super::{Scheduler, Spread, Step};
use crate::rank::{Room, finished, specs, subject};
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
    let (spread, plan) = Spread::new(data, &options.columns.target, scheduler, |source| {
        let plan = options.columns.plan(source, options.task)?;
        columns = Some(specs(source, &plan)?);
        Ok(plan)
    })?;
    let (target, features) = columns.expect("the plan was made");
    let subject = subject(&plan, target, |requests, filter| Ok(spread.survey(requests, filter)?.0))?;
    let ranking = rank_in_passes(&spread, &subject, &features, &options.scoring, spread.room().for_counts())?;
    Ok(finished(ranking, plan, &options.scoring))
}

impl Spread {
    fn room(&self) -> Room {
        Room { file: self.name().to_owned(), limit: self.table.memory }
    }
}

impl Shares for Spread {
    type Error = Error;

    fn ask(&self, pass: Pass) -> Result<Answer, Error> {
        self.scan(Scan::Rank(pass))
    }

    fn count_piles(&self, pass: Pass, piles_each: usize, piles: usize) -> Result<Vec<u64>, Error> {
        let scatter = Order::ScatterKeys { table: self.table.clone(), pass, piles_each }.to_bytes()?;
        let step = Step::Shuffle { scatter, grow: Order::CountKeys.to_bytes()?, piles };
        let mut counts = vec![0; piles];
        for item in self.scheduler.run(step).map_err(Error::cluster)? {
            let (pile, count): (usize, u64) = from_bytes(&item)?;
            counts[pile] = count;
        }
        Ok(counts)
    }

    fn refuse(&self, cause: arrowwood_rank::Error) -> Error {
        self.room().failure(cause, Room::RANKING_CURE)
    }
}
