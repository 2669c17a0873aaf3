//! Offline writes that a server decides. `docs/internals/sync.md` describes the protocol.

mod buckets;
pub mod device;
mod history;
pub mod hub;
mod message;
mod mutation;
mod reading;
mod rules;
mod scope;
mod trace;
pub mod values;
