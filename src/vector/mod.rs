//! What search's vector indexes and vector sets share: the links of an HNSW graph, walking and choosing them, and
//! dot products of bytes. Each user brings its own [`Space`], and decides when links change.

pub mod choice;
pub mod links;
pub mod rows;
pub mod scored;
pub mod simd;
pub mod walk;

use scored::Scored;

/// Numbered vectors, and the distances to them.
pub trait Space {
    /// A query or a node, ready to be compared with many nodes.
    type Probe;

    /// Makes the probe that of a node.
    fn aim(&self, probe: &mut Self::Probe, node: u32);

    /// Reads a little of each cache line of the nodes' vectors, so that the waits for memory overlap.
    fn warm(&self, nodes: &[u32]);

    /// Appends the estimate for each node.
    fn estimate(&self, probe: &Self::Probe, nodes: &[u32], out: &mut Vec<Scored>);
}
