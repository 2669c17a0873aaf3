//! A vector set: its graph, and the name and attributes of each node.

use std::ops::Range;

use xxhash_rust::xxh64::xxh64;

use super::codes::{Code, Codes, Quantization};
use super::graph::Graph;
use super::projection::Projection;
use crate::types::blob::Blob;
use crate::types::rank_tree::RankTree;
use crate::vector::rows::Rows;

pub const DEFAULT_M: usize = 16;
pub const M_RANGE: std::ops::RangeInclusive<i64> = 4..=4096;

#[derive(Clone)]
pub struct Named {
    blob: Blob,
    node: u32,
}

#[derive(Clone)]
pub struct VectorSet {
    pub graph: Graph,
    pub m: usize,
    pub projection: Option<Projection>,
    /// By node. A blob's key is the name, and its tail the attributes.
    pub elements: Rows<Option<Blob>>,
    /// The same blobs, in the order of their names.
    pub names: RankTree<Named>,
    /// How many elements have attributes.
    pub attributed: usize,
}

impl Default for VectorSet {
    fn default() -> Self {
        Self::new(Quantization::Bytes, 1, DEFAULT_M)
    }
}

impl VectorSet {
    pub fn new(quantization: Quantization, dimensions: usize, m: usize) -> Self {
        Self {
            graph: Graph::new(Codes::new(quantization, dimensions), m),
            m,
            projection: None,
            elements: Rows::default(),
            names: RankTree::default(),
            attributed: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.graph.len as usize
    }

    pub fn codes(&self) -> &Codes {
        &self.graph.codes
    }

    pub fn name(&self, node: u32) -> &[u8] {
        self.elements[node].as_ref().map_or(&[], Blob::key)
    }

    /// Empty if it has none.
    pub fn attributes(&self, node: u32) -> &[u8] {
        self.elements[node].as_ref().map_or(&[], Blob::tail)
    }

    /// How many names come before this one, or up to it.
    pub fn rank(&self, name: &[u8], is_inclusive: bool) -> usize {
        self.names
            .partition_point(|it| if is_inclusive { it.blob.key() <= name } else { it.blob.key() < name })
    }

    pub fn names_in(&self, ranks: Range<usize>) -> impl Iterator<Item = &[u8]> {
        self.names.range(ranks).map(|it| it.blob.key())
    }

    pub fn find(&self, name: &[u8]) -> Option<u32> {
        self.names.get(self.rank(name, false)).filter(|it| it.blob.key() == name).map(|it| it.node)
    }

    /// The node must have no name, and the name must be free.
    pub fn label(&mut self, node: u32, name: &[u8], attributes: &[u8]) {
        let blob = Blob::new(name, attributes);
        self.names.insert(Named { blob: blob.clone(), node }, |it| it.blob.key() < name);
        self.elements[node] = Some(blob);
        self.attributed += usize::from(!attributes.is_empty());
    }

    pub fn unlabel(&mut self, node: u32) -> Option<Blob> {
        let blob = self.elements[node].take()?;
        self.names.remove_at(self.rank(blob.key(), false));
        self.attributed -= usize::from(!blob.tail().is_empty());
        Some(blob)
    }

    pub fn set_attributes(&mut self, node: u32, attributes: &[u8]) {
        if let Some(old) = self.unlabel(node) {
            self.label(node, old.key(), attributes);
        }
    }

    /// Returns whether the element is new. Without `attributes` it keeps those that it has.
    pub fn put(&mut self, name: &[u8], code: &Code, attributes: Option<&[u8]>, ef: usize) -> bool {
        let old = match self.find(name) {
            Some(node) if self.codes().matches(node, code) => {
                if let Some(attributes) = attributes {
                    self.set_attributes(node, attributes);
                }
                return false;
            }
            Some(node) => self.remove(node),
            None => None,
        };
        self.label(self.graph.len, name, attributes.or(old.as_ref().map(Blob::tail)).unwrap_or_default());
        self.graph.add(code, self.graph.level_for(xxh64(name, 0)), ef);
        old.is_none()
    }

    pub fn remove(&mut self, node: u32) -> Option<Blob> {
        let removed = self.unlabel(node);
        self.graph.remove(node);
        if let Some(moved) = self.unlabel(self.graph.len) {
            self.label(node, moved.key(), moved.tail());
        }
        self.elements.shrink(self.graph.len);
        removed
    }
}
