//! The handlers of the commands that need the server, one module for each group. `datatypes` has the others.

pub mod connection;
pub mod minium;
pub mod pubsub;
pub mod server;
pub mod transactions;

/// What nearly every handler needs.
pub(crate) mod prelude {
    pub(crate) use crate::data::{Data, existing_database, refuse_in_cluster};
    pub(crate) use crate::resp::args::*;
    pub(crate) use crate::resp::{Error, Outcome, Reply};
    pub(crate) use crate::server::Server;
}
