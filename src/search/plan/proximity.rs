//! Phrases, and words that must lie near each other.
//!
//! Each child has its positions in a document, with the field in the high bits so that fields lie far apart. One position
//! of each is in view. The earliest of those is moved on until the span is short enough, or some child runs out.

use super::{Hit, Node, Search};
use crate::datatypes::json::sort::heap_sort;
use crate::resp::Outcome;
use crate::search::index::postings::Reader;

type Readers<'a> = Vec<(Reader<'a>, Option<&'a [bool]>)>;

impl<'a> Search<'a> {
    fn add_readers(&self, node: &'a Node, readers: &mut Readers<'a>) {
        match node {
            Node::Terms(terms, fields) => {
                for term in terms {
                    readers.push((self.index.terms.get(term.number).postings.reader(), fields.as_deref()));
                }
            }
            Node::And(children) | Node::Or(children) | Node::Near { children, .. } => {
                children.iter().for_each(|child| self.add_readers(child, readers))
            }
            Node::Weighted(_, child) => self.add_readers(child, readers),
            _ => {}
        }
    }

    pub(super) fn keep_near(
        &self,
        hits: &mut Vec<Hit>,
        children: &'a [Node],
        slop: u64,
        is_ordered: bool,
    ) -> Outcome {
        let terms = &self.index.terms;
        let mut all: Vec<(Readers, Vec<u64>)> = Vec::new();
        for child in children {
            let mut readers = Vec::new();
            self.add_readers(child, &mut readers);
            all.push((readers, Vec::new()));
        }
        let mut kept = Vec::new();
        for hit in hits.iter() {
            for (readers, positions) in &mut all {
                positions.clear();
                for (reader, fields) in readers.iter_mut() {
                    reader.seek(hit.doc);
                    while reader.doc == hit.doc {
                        let place = reader.next_place();
                        let field = terms.fields[(place & ((1 << terms.field_bits) - 1)) as usize].0;
                        if fields.is_none_or(|fields| fields[field]) {
                            positions.push((field as u64) << 40 | u64::from(place >> terms.field_bits));
                        }
                    }
                }
                self.spend(4 * readers.len() + positions.len() * children.len())?;
                heap_sort(positions, &|left, right| left < right);
            }
            // A child such as a range has no positions, and is anywhere.
            let mut lists: Vec<_> = all.iter().map(|(_, it)| &it[..]).filter(|it| !it.is_empty()).collect();
            if lists.len() < 2 || are_near(&mut lists, slop, is_ordered).is_some() {
                kept.push(*hit);
            }
        }
        *hits = kept;
        Ok(())
    }
}

fn are_near(lists: &mut [&[u64]], slop: u64, is_ordered: bool) -> Option<()> {
    loop {
        let (mut earliest, mut last) = (0, *lists[0].first()?);
        for place in 1..lists.len() {
            while is_ordered && *lists[place].first()? <= last {
                lists[place] = &lists[place][1..];
            }
            let position = *lists[place].first()?;
            last = last.max(position);
            if position < lists[earliest][0] {
                earliest = place;
            }
        }
        if (last - lists[earliest][0]).saturating_sub(lists.len() as u64 - 1) <= slop {
            return Some(());
        }
        lists[earliest] = &lists[earliest][1..];
    }
}
