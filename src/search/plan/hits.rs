//! The documents that a query, or a part of one, matches.

use crate::search::bits::Bits;

#[derive(Clone, Copy)]
pub struct Hit {
    pub doc: u32,
    pub score: f64,
}

pub enum Hits {
    /// Each scores 0.
    Set(Bits),
    /// In ascending order of the documents.
    List(Vec<Hit>),
}

/// The documents that are still in question.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    Set(&'a Bits),
    List(&'a [Hit]),
}

impl Among<'_> {
    /// Those that pass, with a score of 0.
    #[inline(always)]
    pub fn filter(self, passes: impl Fn(u32) -> bool) -> Vec<Hit> {
        let mut hits = Vec::new();
        let mut consider = |doc| {
            if passes(doc) {
                hits.push(Hit { doc, score: 0.0 });
            }
        };
        match self {
            Self::Set(set) => set.for_each(consider),
            Self::List(list) => list.iter().for_each(|hit| consider(hit.doc)),
        }
        hits
    }

    /// Those that are in a set, or those that are not.
    pub fn by_set(self, set: &Bits, is_in: bool) -> Hits {
        let Self::Set(all) = self else { return Hits::List(self.filter(|doc| set.has(doc) == is_in)) };
        let mut found = all.clone();
        match is_in {
            true => found.intersect(set),
            false => found.subtract(set),
        }
        Hits::Set(found)
    }

    pub fn all(self) -> Hits {
        self.by_set(&Bits::default(), false)
    }

    /// Those that are in a list in ascending order.
    pub fn by_list(self, documents: &[u32]) -> Vec<Hit> {
        match self {
            Self::List(_) => self.filter(|doc| documents.binary_search(&doc).is_ok()),
            Self::Set(set) => documents
                .iter()
                .filter(|doc| set.has(**doc))
                .map(|doc| Hit { doc: *doc, score: 0.0 })
                .collect(),
        }
    }

    /// The steps that it takes to look at all.
    pub fn size(self) -> usize {
        match self {
            Self::Set(set) => 4 * set.0.len(),
            Self::List(list) => list.len(),
        }
    }
}

impl Hits {
    pub fn among(&self) -> Among<'_> {
        match self {
            Self::Set(set) => Among::Set(set),
            Self::List(list) => Among::List(list),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Set(set) => set.count(),
            Self::List(list) => list.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn into_list(self) -> Vec<Hit> {
        match self {
            Self::Set(_) => self.among().filter(|_| true),
            Self::List(list) => list,
        }
    }

    pub fn into_set(self) -> Bits {
        match self {
            Self::Set(set) => set,
            Self::List(list) => {
                let mut set = Bits::default();
                list.iter().rev().for_each(|hit| set.insert(hit.doc));
                set
            }
        }
    }

    pub fn documents(&self) -> Vec<u32> {
        let mut documents = Vec::new();
        match self {
            Self::Set(set) => set.for_each(|doc| documents.push(doc)),
            Self::List(list) => documents.extend(list.iter().map(|hit| hit.doc)),
        }
        documents
    }

    pub fn retain(&mut self, keeps: &dyn Fn(u32) -> bool) {
        let mut list = std::mem::replace(self, Self::List(Vec::new())).into_list();
        list.retain(|hit| keeps(hit.doc));
        *self = Self::List(list);
    }

    /// `self` are some of `earlier`, and gain their scores.
    pub fn add_scores(&mut self, earlier: &Self) {
        if let (Self::List(list), Self::List(earlier)) = (self, earlier) {
            let mut earlier = earlier.iter();
            for hit in list {
                hit.score += earlier.find(|other| other.doc == hit.doc).map_or(0.0, |other| other.score);
            }
        }
    }
}

/// Unites any number of lists. It merges only lists that come from equally many, so each hit is copied a logarithmic
/// number of times.
pub struct Union {
    lists: Vec<Vec<Hit>>,
    added: usize,
    set: Option<Bits>,
    /// A document in several lists has its highest score, and not their sum.
    takes_highest: bool,
}

impl Union {
    pub fn new(takes_highest: bool) -> Self {
        Self { lists: Vec::new(), added: 0, set: None, takes_highest }
    }

    pub fn add(&mut self, hits: Hits) {
        match hits {
            Hits::Set(set) if self.set.is_none() => self.set = Some(set),
            Hits::Set(set) => self.set.get_or_insert_default().unite(&set),
            Hits::List(list) if list.is_empty() => {}
            Hits::List(list) => {
                self.lists.push(list);
                self.added += 1;
                (0..self.added.trailing_zeros()).for_each(|_| self.merge_last_two());
            }
        }
    }

    fn merge_last_two(&mut self) {
        let (right, left) = (self.lists.pop().unwrap_or_default(), self.lists.pop().unwrap_or_default());
        let mut merged = Vec::with_capacity(left.len() + right.len());
        let (mut left, mut right) = (&left[..], &right[..]);
        while let ([first, ..], [second, ..]) = (left, right) {
            let score = if first.doc != second.doc {
                if first.doc < second.doc { first.score } else { second.score }
            } else if self.takes_highest {
                first.score.max(second.score)
            } else {
                first.score + second.score
            };
            merged.push(Hit { doc: first.doc.min(second.doc), score });
            left = &left[usize::from(first.doc <= second.doc)..];
            right = &right[usize::from(second.doc <= first.doc)..];
        }
        merged.extend_from_slice(left);
        merged.extend_from_slice(right);
        self.lists.push(merged);
    }

    pub fn finish(mut self, keeps_scores: bool) -> Hits {
        if let Some(mut set) = self.set.take() {
            if self.lists.is_empty() || !keeps_scores {
                self.lists.iter().flatten().for_each(|hit| set.insert(hit.doc));
                return Hits::Set(set);
            }
            self.lists.push(Hits::Set(set).into_list());
        }
        while self.lists.len() > 1 {
            self.merge_last_two();
        }
        Hits::List(self.lists.pop().unwrap_or_default())
    }
}
