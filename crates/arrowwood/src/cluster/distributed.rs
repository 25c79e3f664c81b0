//! A table whose shares a scheduler has distributed among its workers.

use std::sync::Arc;

use arrow::array::new_empty_array;
use arrowwood_io::{IpcArray, ReadOptions, Request, Source, Survey};
use arrowwood_table::value_type;
use serde::de::DeserializeOwned;

use super::order::{Order, ShareOrigin, Surveyed, Table, from_bytes};
use super::{Scan, Scheduler, Step};
use crate::train::Plan;
use crate::{Data, Error};

/// Files are divided into shares of about this many cells, which take a worker about a second to read.
const SHARE_CELLS: u64 = 1 << 28;

pub(crate) struct DistributedTable {
    pub(super) scheduler: Arc<dyn Scheduler>,
    pub(super) table: Table,
}

impl DistributedTable {
    /// Distributes the columns that a plan needs, which is made from the table's schema.
    pub fn new(
        data: Data,
        target: &str,
        scheduler: Arc<dyn Scheduler>,
        plan: impl FnOnce(&mut Source) -> Result<Plan, Error>,
    ) -> Result<(Self, Plan), Error> {
        let (paths, conditions, memory) =
            (data.paths().to_vec(), data.conditions().to_vec(), data.memory_limit());
        let mut needed = data.tested_columns();
        let mut source = data.open_for(target, ReadOptions::default())?;
        let plan = plan(&mut source)?;
        let columns: Vec<_> = plan.requests().iter().map(|request| request.name().to_owned()).collect();
        columns.iter().try_for_each(|name| source.check(name))?;
        let (name, target) = (source.name().to_owned(), plan.target.clone());
        let mut table = Table { name, origin: ShareOrigin::Batches, conditions, target, memory };

        let step = if paths.is_empty() {
            needed.extend(source.origins(&plan.target).iter().map(|field| field.name().clone()));
            needed.extend_from_slice(&columns[usize::from(plan.is_derived)..]);
            let needed = needed.iter().map(|name| Ok(source.resolve(name)?.name().clone()));
            let needed = needed.collect::<Result<_, Error>>()?;
            let typed = |name: &String| {
                Ok((name.clone(), IpcArray(new_empty_array(value_type(source.resolve(name)?.data_type())))))
            };
            let packed = ShareOrigin::Packed(columns.iter().map(typed).collect::<Result<_, Error>>()?);
            let order = Order::Pack { table: table.clone(), columns }.to_bytes()?;
            // The items hold only the rows that passed, and any derived target as a column.
            (table.origin, table.conditions) = (packed, Vec::new());
            Step::Pack { order, columns: needed }
        } else {
            let cells = source.most_rows().unwrap_or(0).saturating_mul(columns.len() as u64);
            let shares =
                (cells.div_ceil(SHARE_CELLS) as usize).max(1).next_multiple_of(scheduler.slots().max(1));
            table.origin = ShareOrigin::Files { paths, shares };
            Step::Divide { shares }
        };
        scheduler.run(step).map_err(Error::cluster)?;
        Ok((Self { scheduler, table }, plan))
    }

    /// What messages call the table.
    pub fn name(&self) -> &str {
        &self.table.name
    }

    /// Surveys some columns among the rows for which any `filter` is true, and counts each share's rows.
    pub fn survey(&self, requests: &[Request], filter: Option<&str>) -> Result<(Survey, Vec<u64>), Error> {
        let task = Scan::Survey { requests: requests.to_vec(), filter: filter.map(str::to_owned) };
        let (survey, mut sizes): Surveyed = self.scan(task)?;
        sizes.sort_unstable();
        Ok((survey, sizes.into_iter().map(|(_, rows)| rows).collect()))
    }

    /// Makes one pass, whose answer must be of this type.
    pub(super) fn scan<T: DeserializeOwned>(&self, task: Scan) -> Result<T, Error> {
        let order = Order::Scan { table: self.table.clone(), task }.to_bytes()?;
        from_bytes(
            &self.scheduler.run(Step::Scan { order }).map_err(Error::cluster)?.pop().unwrap_or_default(),
        )
    }
}
