//! GROUPBY. Groups come out in the order in which they first appeared.

use super::allowance::Allowance;
use super::reducers::{Group, Reducer, Tally};
use super::row::{Row, items_of, write_identity};
use crate::resp::Outcome;
use crate::search::expression::Value;
use crate::types::blob::Blob;
use crate::types::table::Table;
use crate::work;

pub struct GroupBy {
    pub keys: Vec<usize>,
    /// Each with the columns that it reads.
    pub reducers: Vec<(Reducer, Vec<usize>)>,
}

pub struct Grouper<'a> {
    by: &'a GroupBy,
    /// From the identity of a group's keys to the group's number.
    numbers: Table<Blob>,
    groups: Vec<Row>,
    /// Those of the first group, then those of the second, and so on.
    tallies: Vec<Tally>,
    /// Which item of each key's value is being taken.
    picks: Vec<usize>,
    scratch: Scratch,
}

struct Scratch {
    identity: Vec<u8>,
    /// The number of a tally, with the identity of a value that it has met.
    met: Table<Blob>,
    tally: usize,
    random: fastrand::Rng,
}

impl Group for Scratch {
    fn is_new(&mut self, value: &Value) -> bool {
        self.identity.clear();
        self.identity.extend_from_slice(&self.tally.to_le_bytes());
        write_identity(&mut self.identity, value);
        let is_new = self.met.get(&self.identity).is_none();
        if is_new {
            self.met.insert(Blob::new(&self.identity, b""));
        }
        is_new
    }

    fn random_below(&mut self, end: u64) -> u64 {
        self.random.u64(..end)
    }
}

impl<'a> Grouper<'a> {
    pub fn new(by: &'a GroupBy, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let scratch = Scratch { identity: Vec::new(), met: Table::default(), tally: 0, random };
        let picks = vec![0; by.keys.len()];
        Self { by, numbers: Table::default(), groups: Vec::new(), tallies: Vec::new(), picks, scratch }
    }

    /// A row whose keys are lists joins a group for each combination of their items.
    pub fn add(&mut self, row: &Row, allowance: &Allowance) -> Outcome {
        loop {
            let first = self.group_of(row) * self.by.reducers.len();
            for (tally, (reducer, columns)) in (first..).zip(&self.by.reducers) {
                let input =
                    |index: usize| columns.get(index).map_or(&Value::Missing, |column| row.get(*column));
                work::count(work::PER_ENTRY + input(0).size() / 4);
                self.scratch.tally = tally;
                reducer.add(&mut self.tallies[tally], input(0), input(1), &mut self.scratch);
                allowance.check()?;
            }
            if !self.pick_next(row) {
                return Ok(());
            }
            allowance.check()?;
        }
    }

    /// Counts as an odometer does, and returns `false` when all picks are back at their start.
    fn pick_next(&mut self, row: &Row) -> bool {
        for (pick, column) in self.picks.iter_mut().zip(&self.by.keys).rev() {
            *pick += 1;
            if *pick < items_of(row.get(*column)).len() {
                return true;
            }
            *pick = 0;
        }
        false
    }

    fn group_of(&mut self, row: &Row) -> usize {
        let keys = self.by.keys.iter().zip(&self.picks).map(|(column, pick)| {
            items_of(row.get(*column)).get(*pick).filter(|item| item.exists()).unwrap_or(&Value::Null)
        });
        let identity = &mut self.scratch.identity;
        identity.clear();
        keys.clone().for_each(|key| write_identity(identity, key));
        work::count(work::PER_ENTRY + identity.len() / 4);
        if let Some(number) = self.numbers.get(identity).and_then(|known| known.tail().first_chunk()) {
            return usize::from_le_bytes(*number);
        }
        self.numbers.insert(Blob::new(identity, &self.groups.len().to_le_bytes()));
        let mut values = Vec::with_capacity(self.by.keys.len() + self.by.reducers.len());
        values.extend(keys.cloned());
        self.groups.push(Row { document: 0, values });
        self.tallies.resize(self.tallies.len() + self.by.reducers.len(), Tally::default());
        self.groups.len() - 1
    }

    pub fn finish(mut self) -> Vec<Row> {
        let mut tallies = self.tallies.into_iter();
        for group in &mut self.groups {
            for ((reducer, _), tally) in self.by.reducers.iter().zip(&mut tallies) {
                group.values.push(reducer.finish(tally));
            }
        }
        self.groups
    }
}
