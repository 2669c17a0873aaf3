//! Which documents have which nodes. A document may have several vectors, and a vector several documents.

use crate::vector::rows::Rows;

/// The number of no pair. It is also what rows hold by default.
const NONE: u32 = 0;

/// One vector of one document.
#[derive(Clone, Copy, Default)]
struct Pair {
    doc: u32,
    node: u32,
    /// The document's next pair, or the next vacant one.
    sibling: u32,
    /// A node's pairs form a ring, in order of document.
    previous: u32,
    next: u32,
}

#[derive(Default)]
pub struct Owners {
    pairs: Rows<Pair>,
    /// The highest number of a pair so far.
    last: u32,
    vacant: u32,
    of_doc: Rows<u32>,
    of_node: Rows<u32>,
    /// Every document is below this.
    doc_end: u32,
    doc_count: usize,
    pair_count: usize,
}

impl Owners {
    pub fn contains(&self, doc: u32) -> bool {
        self.of_doc[doc] != NONE
    }

    pub fn doc_end(&self) -> u32 {
        self.doc_end
    }

    /// Rounded up.
    pub fn vectors_per_doc(&self) -> usize {
        self.pair_count.div_ceil(self.doc_count.max(1))
    }

    pub fn has_several(&self, doc: u32) -> bool {
        self.pairs[self.of_doc[doc]].sibling != NONE
    }

    #[inline]
    pub fn nodes(&self, doc: u32) -> impl Iterator<Item = u32> {
        let mut at = self.of_doc[doc];
        std::iter::from_fn(move || {
            let pair = (at != NONE).then(|| self.pairs[at])?;
            at = pair.sibling;
            Some(pair.node)
        })
    }

    /// In order.
    #[inline]
    pub fn docs(&self, node: u32) -> impl Iterator<Item = u32> {
        let first = self.of_node[node];
        let mut at = first;
        std::iter::from_fn(move || {
            let pair = (at != NONE).then(|| self.pairs[at])?;
            at = if pair.next == first { NONE } else { pair.next };
            Some(pair.doc)
        })
    }

    pub fn add(&mut self, doc: u32, node: u32) {
        let at = if self.vacant == NONE { self.last + 1 } else { self.vacant };
        self.vacant = self.pairs[at].sibling;
        self.last = self.last.max(at);
        self.doc_end = self.doc_end.max(doc.saturating_add(1));
        self.doc_count += usize::from(!self.contains(doc));
        self.pair_count += 1;
        let sibling = std::mem::replace(&mut self.of_doc[doc], at);
        self.pairs[at] = Pair { doc, node, sibling, previous: at, next: at };

        let first = self.of_node[node];
        if first == NONE || doc < self.pairs[first].doc {
            self.of_node[node] = at;
        }
        if first == NONE {
            return;
        }
        // The newest document usually has the highest number, and then this does not loop.
        let mut previous = self.pairs[first].previous;
        while self.of_node[node] == first && self.pairs[previous].doc > doc {
            previous = self.pairs[previous].previous;
        }
        let next = std::mem::replace(&mut self.pairs[previous].next, at);
        self.pairs[next].previous = at;
        self.pairs[at] = Pair { previous, next, ..self.pairs[at] };
    }

    /// Calls `release` with each node that is left without a document.
    pub fn remove(&mut self, doc: u32, mut release: impl FnMut(u32)) {
        if !self.contains(doc) {
            return;
        }
        self.doc_count -= 1;
        let mut at = std::mem::take(&mut self.of_doc[doc]);
        while at != NONE {
            let pair = self.pairs[at];
            self.pairs[pair.previous].next = pair.next;
            self.pairs[pair.next].previous = pair.previous;
            if pair.next == at {
                self.of_node[pair.node] = NONE;
                release(pair.node);
            } else if self.of_node[pair.node] == at {
                self.of_node[pair.node] = pair.next;
            }
            self.pairs[at].sibling = std::mem::replace(&mut self.vacant, at);
            self.pair_count -= 1;
            at = pair.sibling;
        }
        if self.doc_count == 0 {
            *self = Self::default();
        }
    }

    /// `numbers` must have a new number for each document, in the same order.
    pub fn renumber(&mut self, numbers: &[u32]) {
        let old = std::mem::take(&mut self.of_doc);
        self.doc_end = 0;
        for (doc, &number) in (0..).zip(numbers) {
            let mut at = old[doc];
            if at != NONE {
                self.of_doc[number] = at;
                self.doc_end = number + 1;
            }
            while at != NONE {
                let pair = &mut self.pairs[at];
                pair.doc = number;
                at = pair.sibling;
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.pairs.memory() + self.of_doc.memory() + self.of_node.memory()
    }
}
