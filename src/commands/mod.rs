//! The handlers of the commands that need the server, one module for each group. `datatypes` has the others.

pub mod connection;
pub mod minium;
mod modules;
pub mod pubsub;
pub mod server;
pub mod transactions;
