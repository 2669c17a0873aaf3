//! The handlers of the commands that need the server, one module for each group. `datatypes` has the others.

pub mod cluster;
pub mod connection;
pub mod migrate;
pub mod minium;
pub mod pubsub;
pub mod scripting;
pub mod sentinel;
pub mod server;
pub mod transactions;

/// What nearly every handler needs.
mod prelude {
    pub(super) use crate::data::{Data, existing_database, refuse_in_cluster};
    pub(super) use crate::resp::args::*;
    pub(super) use crate::resp::{Error, Outcome, Reply};
    pub(super) use crate::server::Server;
}
