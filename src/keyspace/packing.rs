//! Moving data together after much has gone, so that its memory can serve values of any size.
//!
//! One walk over the keys does two things. It moves entries out of sparse slabs. And in a store that has reached
//! its limit, if the free memory is all in small holes, it [evacuates](memory::heap) the bottom of the heap: it
//! copies the small values that lie there. The elements of large collections stay where they are.

use super::{Entry, Keyspace};
use crate::memory::{self, slab};

/// Larger values are not moved.
const MAX_MOVED: usize = 32 * 1024;
/// Less than this is not worth a walk over the keys.
const MIN_GAIN: usize = 1 << 20;
/// A walk starts when the slabs have lost one part in so many, and in a store at its limit sooner.
const WASTE_SHARE: usize = 4;
const WASTE_SHARE_AT_LIMIT: usize = 16;
/// Buckets whose links one step moves. A large value that comes before all have gone would split the new hole.
const LINKS_PER_STEP: usize = 16;
/// Moving a segment of the table counts as so many buckets.
const SEGMENT_COST: usize = 64;
/// Keys that are looked at to choose the line of an evacuation.
const SAMPLES: usize = 2048;
/// The stack and the static data, which are no part of the heap.
const OUTSIDE_HEAP: i64 = 3 << 19;

#[derive(Clone, Copy)]
enum Stage {
    /// With the cursor.
    Keys(u64),
    Links(u64),
    /// With the number.
    Segments(usize),
    /// With the rank.
    Deadlines(usize),
}

#[derive(Default)]
pub(super) struct Packing {
    /// The database of the walk that is under way, which is past the last while plugs are freed.
    walk: Option<(usize, Stage)>,
    /// What lies below this address is moved.
    line: Option<usize>,
    /// The walk began in a store at its limit, and so moves the table and the index of deadlines too.
    is_thorough: bool,
    /// The fewest unused bytes in the slabs since the last walk, which could not free those.
    floor: usize,
    /// The bytes evicted since an evacuation was last thought of. Older holes have been filled, or are of no use.
    evicted: usize,
    /// The bytes evicted during the walk. They leave gaps behind it, which the next walk can close.
    evicted_in_walk: usize,
}

/// Elements that are looked at to tell whether a value is small.
const ELEMENT_SAMPLES: usize = 64;

impl Entry {
    /// The address and the size of the value, if it has memory of its own that may be moved.
    fn movable_block(&self, line: usize) -> Option<(usize, usize)> {
        let value = self.object()?;
        let address = Some(value.address()).filter(|address| *address < line)?;
        Some((address, value.memory(ELEMENT_SAMPLES))).filter(|(_, size)| *size <= MAX_MOVED)
    }
}

/// The size beyond which values fit few of the `holes`. Those are what the evacuation makes room for, so they stay.
fn largest_that_fits(holes: usize) -> usize {
    let mut size = MAX_MOVED;
    while size > 64 && !memory::has_holes(size / 2, holes / 2 / size) {
        size /= 2;
    }
    size
}

impl Keyspace {
    #[inline]
    pub fn is_packing(&self) -> bool {
        self.packing.walk.is_some()
    }

    /// Goes on at a pace that ends a walk before eviction has freed another fiftieth of the data.
    pub fn pack_after_evicting(&mut self, bytes: usize, random: &mut fastrand::Rng) {
        self.packing.evicted = self.packing.evicted.saturating_add(bytes);
        self.packing.evicted_in_walk = self.packing.evicted_in_walk.saturating_add(bytes);
        let buckets = self.total_len() as u64 / 3 * 50 * bytes as u64 / memory::used().max(1) as u64;
        self.pack(1 + buckets as usize, true, random);
    }

    /// Goes on for `buckets` buckets, if there is enough to gain.
    pub fn pack(&mut self, buckets: usize, is_at_limit: bool, random: &mut fastrand::Rng) {
        // Garbage empties its pages by itself.
        if !self.is_packing() && self.garbage.is_empty() {
            self.consider_packing(is_at_limit, random);
        }
        let mut left = buckets;
        while let Some((number, stage)) = self.packing.walk.filter(|_| left > 0) {
            left = left.saturating_sub(if matches!(stage, Stage::Segments(_)) { SEGMENT_COST } else { 1 });
            if memory::is_slice_over() {
                memory::continue_evacuation();
                return;
            }
            self.packing.walk = self.pack_step(number, stage);
            if self.packing.walk.is_none() {
                slab::release_idle();
                self.packing.floor = slab::usage().1.saturating_sub(self.packing.evicted_in_walk);
            } else if number == self.databases.len() && !is_at_limit {
                return;
            }
        }
    }

    fn consider_packing(&mut self, is_at_limit: bool, random: &mut fastrand::Rng) {
        let ((in_slabs, unused), used) = (slab::usage(), memory::used().max(0) as usize);
        self.packing.floor = unused.min(self.packing.floor);
        let tolerated = if is_at_limit { used / WASTE_SHARE_AT_LIMIT } else { in_slabs / WASTE_SHARE };
        let holes =
            ((memory::reserved() - memory::used() - OUTSIDE_HEAP).max(0) as usize).saturating_sub(unused);
        self.packing.line = None;
        let (holes, mut is_scattered) = (holes.min(self.packing.evicted), false);
        if is_at_limit && holes > MIN_GAIN.max(tolerated) && !memory::has_holes(holes, 1) {
            is_scattered = true;
            self.packing.evicted = holes / 4;
            let max_moved = largest_that_fits(holes);
            self.packing.line = self.choose_line(holes, max_moved, random);
            if let Some(line) = self.packing.line {
                memory::start_evacuation(line, max_moved, 2 * holes);
                memory::continue_evacuation();
            }
        }
        if is_scattered || unused - self.packing.floor > MIN_GAIN.max(tolerated) {
            self.packing.walk = Some((0, Stage::Keys(0)));
            self.packing.is_thorough = is_at_limit;
            self.packing.evicted_in_walk = 0;
        }
    }

    /// An address below which the small values would fit well into the `holes` among the rest of them.
    fn choose_line(&self, holes: usize, max_moved: usize, random: &mut fastrand::Rng) -> Option<usize> {
        // Each stands for as many bytes as it has, times the keys for each sample.
        let mut blocks = Vec::new();
        for table in self.databases.iter().map(|database| &database.table) {
            let samples = SAMPLES as u64 * table.len() as u64 / self.total_len().max(1) as u64;
            blocks.extend((0..samples).filter_map(|_| table.random(random)?.movable_block(usize::MAX)));
        }
        blocks.retain(|(_, size)| *size <= max_moved);
        let weigh = |line: usize| {
            let sampled: usize =
                blocks.iter().filter(|(address, _)| *address < line).map(|(_, size)| size).sum();
            sampled as u64 * self.total_len() as u64 / SAMPLES as u64
        };
        let movable = weigh(usize::MAX);
        let wanted = movable * holes as u64 / (movable + holes as u64) * 3 / 4;
        let (mut low, mut high) = (0, blocks.iter().map(|(address, _)| *address).max()?);
        while high - low > MAX_MOVED {
            let middle = low.midpoint(high);
            *(if weigh(middle) > wanted { &mut high } else { &mut low }) = middle;
        }
        Some(low)
    }

    /// Returns where the walk goes on.
    fn pack_step(&mut self, number: usize, stage: Stage) -> Option<(usize, Stage)> {
        let Some(database) = self.databases.get_mut(number) else {
            return (!memory::end_evacuation()).then_some((number, stage));
        };
        let (line, is_watched) = (self.packing.line, !self.observers.large.is_empty());
        let next = match stage {
            Stage::Keys(cursor) => {
                let next = database.table.scan_mut(cursor, |entry| {
                    entry.leave_sparse_page();
                    if let Some((_, size)) = line.and_then(|line| entry.movable_block(line))
                        // A snapshot may be reading a large value in place.
                        && let Some(value) = entry.object_mut().filter(|it| !(is_watched && it.is_large()))
                        && memory::can_move(size)
                    {
                        *value = value.duplicate();
                    }
                });
                if next == 0 {
                    self.packing.is_thorough.then_some(Stage::Links(0))
                } else {
                    Some(Stage::Keys(next))
                }
            }
            // These lie between the slabs, and are copied once those have gone, so that they end up together.
            Stage::Links(mut cursor) => {
                let is_done = (0..LINKS_PER_STEP).any(|_| {
                    cursor = database.table.move_links(cursor, line.unwrap_or(usize::MAX));
                    cursor == 0
                });
                Some(if is_done { Stage::Segments(0) } else { Stage::Links(cursor) })
            }
            // Each would split a hole that large values could have, if it went where it fits best.
            Stage::Segments(number) => Some(
                database
                    .table
                    .move_segment(number, line.unwrap_or(usize::MAX))
                    .map_or(Stage::Deadlines(0), Stage::Segments),
            ),
            Stage::Deadlines(rank) => {
                database.deadlines.move_nodes(rank, line.unwrap_or(usize::MAX)).map(Stage::Deadlines)
            }
        };
        Some(next.map_or((number + 1, Stage::Keys(0)), |stage| (number, stage)))
    }
}
