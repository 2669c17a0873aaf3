//! Commands about the store as a whole.

mod absent;
mod acl;
mod config;
mod databases;
mod docs;
mod hot_keys;
mod info;
mod introspection;
mod latency;
mod lolwut;
mod memory;
mod observe;
mod saving;

pub use absent::*;
pub use acl::*;
pub use config::*;
pub use databases::*;
pub use docs::*;
pub use hot_keys::*;
pub use info::*;
pub use introspection::*;
pub use latency::*;
pub use lolwut::*;
pub use memory::*;
pub use observe::*;
pub use saving::*;
