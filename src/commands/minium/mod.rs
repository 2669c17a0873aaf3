//! What Minium's own client needs beyond Redis's commands. As commands, they work over any connection.

mod parts;
mod shard;
mod transfer;

pub use parts::*;
pub use shard::*;
pub use transfer::*;

pub use super::cluster::minium_bus;
