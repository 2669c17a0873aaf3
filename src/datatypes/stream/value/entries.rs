//! The entries of a stream, in order of ID.

use std::collections::VecDeque;

use super::Id;
use super::node::{Entry, Node, Records};
use crate::memory;
use crate::types::limits::Limits;

/// The most that the fields and values of an entry may take, and so the largest limit on a node.
pub const MAX_ENTRY_SIZE: usize = 1 << 30;

#[derive(Clone, Default)]
pub struct Entries {
    nodes: VecDeque<Node>,
    len: usize,
}

#[derive(Clone, Copy)]
pub enum Threshold {
    MaxLen(usize),
    MinId(Id),
}

#[derive(Clone, Copy)]
pub struct Trim {
    pub threshold: Threshold,
    /// Stop at the first node that is not wholly past the threshold, unless entries are read one by one anyway.
    pub approximate: bool,
    /// Stop before a node that could take the number removed past this.
    pub limit: usize,
}

/// Live entries within bounds, from one end.
pub struct Range<'a> {
    nodes: std::collections::vec_deque::Iter<'a, Node>,
    records: Option<Records<'a>>,
    start: Id,
    end: Id,
    reverse: bool,
}

impl<'a> Iterator for Range<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        let reverse = self.reverse;
        loop {
            let record =
                self.records.as_mut().and_then(|it| if reverse { it.next_back() } else { it.next() });
            match record {
                None => {
                    let node = if reverse { self.nodes.next_back() } else { self.nodes.next() };
                    self.records =
                        Some(if reverse { node?.records() } else { node?.records().starting_at(self.start) });
                }
                Some(entry) if !entry.is_live() => {}
                Some(entry) if (self.start..=self.end).contains(&entry.id) => return Some(entry),
                Some(entry) if (entry.id > self.end) != reverse => return None,
                Some(_) => {}
            }
        }
    }
}

impl Entries {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn nodes(&self) -> &VecDeque<Node> {
        &self.nodes
    }

    /// How many nodes start at or before `id`.
    fn nodes_through(&self, id: Id) -> usize {
        // The search goes on through half a node's entries, on average.
        crate::work::count(64);
        self.nodes.partition_point(|node| node.base <= id)
    }

    /// Both bounds are inclusive.
    pub fn range(&self, start: Id, end: Id, reverse: bool) -> Range<'_> {
        let indexes = if start <= end {
            self.nodes_through(start).saturating_sub(1)..self.nodes_through(end)
        } else {
            0..0
        };
        Range { nodes: self.nodes.range(indexes), records: None, start, end, reverse }
    }

    pub fn after(&self, id: Id) -> Range<'_> {
        // Readers mostly wait at the end, which is quicker to see from there.
        match id.next().filter(|_| self.last().is_some_and(|last| last.id > id)) {
            Some(start) => self.range(start, Id::MAX, false),
            None => self.range(Id::MAX, Id::MIN, false),
        }
    }

    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        self.range(id, id, false).next()
    }

    pub fn first(&self) -> Option<Entry<'_>> {
        self.range(Id::MIN, Id::MAX, false).next()
    }

    pub fn last(&self) -> Option<Entry<'_>> {
        self.range(Id::MIN, Id::MAX, true).next()
    }

    /// `id` must be greater than that of any live entry.
    pub fn push(&mut self, id: Id, pairs: &[&[u8]], limits: &Limits) {
        // After XSETID, an ID can come before a node in which all is deleted.
        while self.nodes.back().is_some_and(|node| node.base >= id) {
            self.nodes.pop_back();
        }
        let size: usize = pairs.iter().map(|word| word.len()).sum();
        let within = |amount: usize, limit: i64| limit == 0 || (amount as i64) < limit;
        let has_room = |node: &Node| {
            let [live, deleted] = node.live_and_deleted();
            node.listpack().has_room_for(size)
                && within(node.listpack().size() + size, limits.stream_node_max_bytes)
                && within(live + deleted, limits.stream_node_max_entries)
        };
        if !self.nodes.back().is_some_and(has_room) {
            self.nodes.push_back(Node::new(id, pairs));
        }
        let last = self.nodes.len() - 1;
        self.nodes[last].push(id, pairs);
        self.len += 1;
    }

    /// Returns false, and changes nothing, unless the node comes after all that is here.
    pub fn push_node(&mut self, node: Node) -> bool {
        let follows = self.nodes.back().is_none_or(|last| {
            last.records().rfind(Entry::is_live).map_or(last.base, |entry| entry.id) < node.base
        });
        if follows {
            self.len += node.live_and_deleted()[0];
            self.nodes.push_back(node);
        }
        follows
    }

    /// The new entries must lie between those of the nodes around the replaced ones.
    pub fn replace_nodes(&mut self, indexes: std::ops::Range<usize>, new: Self) {
        self.len += new.len;
        self.len -= self.nodes.drain(indexes.clone()).map(|node| node.live_and_deleted()[0]).sum::<usize>();
        (indexes.start..).zip(new.nodes).for_each(|(index, node)| self.nodes.insert(index, node));
    }

    pub fn remove(&mut self, id: Id) -> bool {
        let Some(mark) = self.get(id).map(|entry| entry.mark()) else { return false };
        let index = self.nodes_through(id) - 1;
        match self.nodes[index].live_and_deleted() {
            [1, _] => drop(self.nodes.remove(index)),
            _ => self.nodes[index].delete(&[mark]),
        }
        self.len -= 1;
        true
    }

    /// Removes the oldest entries, and returns how many. `may_remove` is asked about each one in turn;
    /// without it, whole nodes go unread.
    pub fn trim(&mut self, trim: Trim, mut may_remove: Option<&mut dyn FnMut(Id) -> bool>) -> usize {
        let (old_len, mut index) = (self.len, 0);
        while let Some(node) = self.nodes.get_mut(index) {
            let [live, _] = node.live_and_deleted();
            let wholly_past = match trim.threshold {
                Threshold::MaxLen(max) if self.len <= max => break,
                Threshold::MaxLen(max) => self.len - live >= max,
                Threshold::MinId(min) => node.records().next_back().is_some_and(|last| last.id < min),
            };
            if old_len - self.len + live > trim.limit
                || trim.approximate && !wholly_past && may_remove.is_none()
            {
                break;
            }
            let (mut marks, mut is_last) = (Vec::new(), false);
            if wholly_past && may_remove.is_none() {
                self.len -= live;
                self.nodes.remove(index);
                continue;
            }
            for entry in node.records().starting_at(Id::MIN).filter(Entry::is_live) {
                is_last = match trim.threshold {
                    Threshold::MaxLen(max) => self.len <= max,
                    Threshold::MinId(min) => entry.id >= min,
                };
                if is_last {
                    break;
                }
                if may_remove.as_mut().is_none_or(|may_remove| may_remove(entry.id)) {
                    marks.push(entry.mark());
                    self.len -= 1;
                }
            }
            if wholly_past && marks.len() == live {
                self.nodes.remove(index);
                continue;
            }
            node.delete(&marks);
            // Like Redis, MAXLEN looks no further even if this node kept entries that it should have lost.
            if is_last || !wholly_past && matches!(trim.threshold, Threshold::MaxLen(_)) {
                break;
            }
            index += 1;
        }
        old_len - self.len
    }

    pub fn unshare(&mut self) {
        self.nodes.iter_mut().for_each(|node| _ = node.open());
    }

    pub fn memory(&self, samples: usize) -> usize {
        memory::of_buffer::<Node>(self.nodes.capacity())
            + memory::estimate(self.nodes.len(), samples, &mut self.nodes.iter().map(Node::memory))
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.nodes.into_iter().map(drop)
    }
}
