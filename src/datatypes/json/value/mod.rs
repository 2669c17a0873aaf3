//! A JSON value in memory.
//!
//! A value of up to [`flat::MAX_CONTAINER`] bytes is one buffer. A larger container is a [`Tree`] of such values and
//! of other trees. Copies share all of it, and a change copies what is shared on its way.

mod builder;
mod compare;
mod discarded;
pub mod flat;
mod index;
mod node;
mod number;
mod sequence;
mod tree;
mod view;

pub use builder::Builder;
pub use compare::{Numbers, equal, order};
pub use discarded::Discarded;
pub use flat::Container;
pub use node::Node;
pub use number::{Number, Precision};
pub use tree::Tree;
pub use view::{Child, Shape, View};
