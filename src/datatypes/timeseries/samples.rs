//! The samples of one series.
//!
//! Full chunks lie in a tree, which a snapshot shares. Then comes the open chunk, and then the newest sample, which is
//! kept apart because a counter rewrites it often. The same writes always give the same chunks, which sync relies on.

use std::ops::Range;
use std::rc::Rc;

use super::chunk::{Chunk, Encoder, MAX_SAMPLES, Sample};
use crate::types::rank_tree::RankTree;

/// The times from one to another, both included.
#[derive(Clone, Copy)]
pub struct Span {
    pub from: i64,
    pub to: i64,
}

impl Span {
    pub const ALL: Self = Self { from: 0, to: i64::MAX };
    const NONE: Self = Self { from: 0, to: -1 };

    pub fn at(time: i64) -> Self {
        Self { from: time, to: time }
    }

    pub fn before(time: i64) -> Self {
        Self { from: 0, to: time.max(0) - 1 }
    }

    pub fn after(time: i64) -> Self {
        time.checked_add(1).map_or(Self::NONE, |from| Self { from, to: i64::MAX })
    }

    pub fn contains(self, time: i64) -> bool {
        self.from <= time && time <= self.to
    }

    pub fn within(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), to: self.to.min(other.to) }
    }
}

#[derive(Clone, Default)]
pub struct Samples {
    pub closed: RankTree<Rc<Chunk>>,
    pub open: Encoder,
    /// `None` only if there is no sample at all.
    pub newest: Option<Sample>,
    /// The number of samples in `closed`.
    closed_len: u64,
}

impl Samples {
    pub fn len(&self) -> u64 {
        self.closed_len + self.open.chunk.len as u64 + u64::from(self.newest.is_some())
    }

    pub fn add_chunk(&mut self, chunk: Chunk) {
        let first = chunk.first;
        self.closed_len += chunk.len as u64;
        self.closed.insert(Rc::new(chunk), |other| other.first < first);
    }

    pub fn take_chunk(&mut self, rank: usize) -> Rc<Chunk> {
        let chunk = self.closed.remove_at(rank);
        self.closed_len -= chunk.len as u64;
        chunk
    }

    /// The closed chunks that overlap a span.
    pub fn ranks(&self, span: Span) -> Range<usize> {
        let start = self.closed.partition_point(|chunk| chunk.last < span.from);
        start..self.closed.partition_point(|chunk| chunk.first <= span.to).max(start)
    }

    pub fn iter(&self, span: Span, is_reversed: bool) -> Iter<'_> {
        let Range { start, end } = self.ranks(span);
        let reaches_tail = self.closed.len() == end && span.from <= span.to;
        let ranks = start..end + usize::from(reaches_tail);
        Iter { samples: self, span, is_reversed, ranks, decoded: Vec::new() }
    }

    fn append(&mut self, sample: Sample, chunk_size: usize) {
        let Some(previous) = self.newest.replace(sample) else { return };
        self.open.push(previous);
        if self.open.chunk.len == MAX_SAMPLES || self.open.chunk.bytes.len() >= chunk_size {
            let full = std::mem::take(&mut self.open).finish();
            self.add_chunk(full);
        }
    }

    /// Removes the open chunk and the newest sample, and returns their samples.
    fn take_tail(&mut self) -> Vec<Sample> {
        std::mem::take(&mut self.open).chunk.iter().chain(self.newest.take()).collect()
    }

    /// Adds a sample, or replaces the one at its time.
    pub fn put(&mut self, sample: Sample, chunk_size: usize) {
        match &mut self.newest {
            Some(newest) if newest.time == sample.time => *newest = sample,
            Some(newest) if newest.time > sample.time => self.put_late(sample, chunk_size),
            _ => self.append(sample, chunk_size),
        }
    }

    fn put_late(&mut self, sample: Sample, chunk_size: usize) {
        let rank = self.ranks(Span::at(sample.time)).start;
        let is_in_tail = rank == self.closed.len();
        let mut run = if is_in_tail { self.take_tail() } else { self.take_chunk(rank).iter().collect() };
        match run.binary_search_by_key(&sample.time, |it| it.time) {
            Ok(place) => run[place] = sample,
            Err(place) => run.insert(place, sample),
        }
        if is_in_tail {
            return run.into_iter().for_each(|sample| self.append(sample, chunk_size));
        }
        let whole = Chunk::of(&run);
        if whole.len <= MAX_SAMPLES && whole.bytes.len() < 2 * chunk_size {
            return self.add_chunk(whole);
        }
        run.chunks(run.len().div_ceil(2)).for_each(|half| self.add_chunk(Chunk::of(half)));
    }

    /// Returns how many there were.
    pub fn remove(&mut self, span: Span, chunk_size: usize) -> u64 {
        let len = self.len();
        if self.iter(span, false).next().is_none() {
            return 0;
        }
        let ranks = self.ranks(span);
        let reaches_tail = ranks.end == self.closed.len();
        for rank in ranks.rev() {
            let chunk = self.take_chunk(rank);
            if !span.contains(chunk.first) || !span.contains(chunk.last) {
                let kept: Vec<_> = chunk.iter().filter(|sample| !span.contains(sample.time)).collect();
                self.add_chunk(Chunk::of(&kept));
            }
        }
        if reaches_tail {
            let mut kept = self.take_tail();
            kept.retain(|sample| !span.contains(sample.time));
            if kept.is_empty() && !self.closed.is_empty() {
                kept.extend(self.take_chunk(self.closed.len() - 1).iter());
            }
            kept.into_iter().for_each(|sample| self.append(sample, chunk_size));
        }
        len - self.len()
    }

    /// Frees the closed chunks that end before a time.
    pub fn drop_chunks_before(&mut self, time: i64) {
        while self.closed.get(0).is_some_and(|chunk| chunk.last < time) {
            self.take_chunk(0);
        }
    }
}

pub struct Iter<'a> {
    samples: &'a Samples,
    span: Span,
    is_reversed: bool,
    /// The chunks to come. The rank after the last closed one stands for the open one and the newest sample.
    ranks: Range<usize>,
    /// The rest of one chunk, with the next sample last.
    decoded: Vec<Sample>,
}

impl Iter<'_> {
    #[inline(never)]
    fn refill(&mut self) -> Option<()> {
        while self.decoded.is_empty() {
            let rank = if self.is_reversed { self.ranks.next_back() } else { self.ranks.next() }?;
            let Samples { closed, open, newest, .. } = self.samples;
            let (chunk, newest) = closed.get(rank).map_or((&open.chunk, *newest), |chunk| (chunk, None));
            let Span { from, to } = self.span;
            if chunk.last >= from {
                self.decoded.extend(chunk.iter().take_while(|it| it.time <= to).filter(|it| it.time >= from));
            }
            self.decoded.extend(newest.filter(|it| self.span.contains(it.time)));
            if !self.is_reversed {
                self.decoded.reverse();
            }
        }
        Some(())
    }
}

impl Iterator for Iter<'_> {
    type Item = Sample;

    #[inline]
    fn next(&mut self) -> Option<Sample> {
        if self.decoded.is_empty() {
            self.refill()?;
        }
        self.decoded.pop()
    }
}
