//! Turning a set back into an earlier copy of itself, links and all, at the cost of the nodes that differ.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::codes::Code;
use super::set::VectorSet;
use crate::types::blob::Blob;
use crate::vector::links::MAX_LEVEL;

#[derive(Deserialize, Serialize)]
struct WayBack<'a> {
    len: u32,
    /// In the order of their numbers.
    #[serde(borrow)]
    nodes: Vec<OldNode<'a>>,
}

#[derive(Deserialize, Serialize)]
struct OldNode<'a> {
    node: u32,
    #[serde(with = "serde_bytes")]
    name: &'a [u8],
    #[serde(with = "serde_bytes")]
    attributes: &'a [u8],
    code: Code,
    lists: Vec<Vec<u32>>,
}

/// The two sets must have the same settings.
pub fn way_back(new: &VectorSet, old: &VectorSet) -> Option<Vec<u8>> {
    let len = old.graph.len;
    let address = |row: &[Option<Blob>]| row[0].as_ref().map(Blob::address);
    let mut changed = Vec::new();
    new.elements.find_changes(&old.elements, len, &|a, b| address(a) == address(b), &mut changed);
    new.codes().rows.find_changes(&old.codes().rows, len, &|a, b| a == b, &mut changed);
    new.graph.links.find_changes(&old.graph.links, len, &mut changed);
    if changed.is_empty() && len == new.graph.len {
        return Some(Vec::new());
    }
    let describe = |node| OldNode {
        node,
        name: old.name(node),
        attributes: old.attributes(node),
        code: old.codes().code(node),
        lists: old.graph.lists(node).map(<[u32]>::to_vec).collect(),
    };
    changed.sort_unstable();
    changed.dedup();
    postcard::to_allocvec(&WayBack { len, nodes: changed.into_iter().map(describe).collect() }).ok()
}

impl WayBack<'_> {
    /// Whether every node would have a vector and a name of its own.
    fn fits(&self, set: &VectorSet) -> bool {
        let is_replaced =
            |node| node >= self.len || self.nodes.binary_search_by_key(&node, |it| it.node).is_ok();
        let mut names = BTreeSet::new();
        let is_sound = |it: &OldNode| {
            it.node < self.len
                && set.codes().fits(&it.code)
                && (1..=usize::from(MAX_LEVEL) + 1).contains(&it.lists.len())
                && set.find(it.name).is_none_or(is_replaced)
        };
        self.len > 0
            && self.nodes.is_sorted_by(|a, b| a.node < b.node)
            && self.nodes.iter().all(|it| is_sound(it) && names.insert(it.name))
            && (set.graph.len..self.len).all(is_replaced)
    }
}

pub fn go_back(set: &mut VectorSet, way: &[u8]) -> Option<()> {
    let way = postcard::from_bytes::<WayBack>(way).ok().filter(|way| way.fits(set))?;
    let top = set.graph.top_level();
    let mut may_change_entry = way.nodes.iter().any(|it| it.lists.len() > top.into());
    for node in way.nodes.iter().map(|it| it.node).chain(way.len..set.graph.len) {
        may_change_entry |= set.graph.detach(node).len() > top.into();
        set.unlabel(node);
    }
    set.graph.resize(way.len);
    for old in &way.nodes {
        set.label(old.node, old.name, old.attributes);
        set.graph.place(old.node, &old.code, old.lists.len());
    }
    for old in &way.nodes {
        set.graph.attach(old.node, &old.lists);
    }
    if may_change_entry {
        set.graph.find_entry();
    }
    Some(())
}
