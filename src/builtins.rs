//! The one place that names the code which the layers below reach only through a table.

use crate::cluster::commands as cluster;
use crate::commands::*;
use crate::datatypes::*;
use crate::rdb;
use crate::scripting::commands as scripting;
use crate::sentinel::commands as sentinel;
use crate::server::constructors::{self, Constructor};
use crate::server::handlers::{self, Handler};
use crate::server::{acl, settings};

#[cfg(test)]
#[path = "../tests/value-type/mod.rs"]
mod tests;
#[cfg(test)]
use tests::tally;

// These groups of the table have commands in more than one module.
mod generic {
    pub use crate::datatypes::generic::*;
    pub use crate::migration::commands::*;
}

mod minium {
    pub use crate::cluster::commands::minium_bus;
    pub use crate::commands::minium::*;
    pub use crate::import::commands::*;
    pub use crate::shard::commands::*;
}

mod server {
    pub use crate::commands::server::*;
    pub use crate::replication::commands::*;
}

static CONSTRUCTORS: &[Constructor] = &[
    crate::cluster::CONSTRUCTOR,
    crate::replication::CONSTRUCTOR,
    crate::scripting::CONSTRUCTOR,
    Constructor::Lua(crate::script::new_vm),
    crate::sentinel::CONSTRUCTOR,
    crate::sentinel::DIRECTIVES,
    crate::shard::CONSTRUCTOR,
];

#[cfg(not(test))]
static HANDLERS: &[(u16, Handler)] = &include!(concat!(env!("OUT_DIR"), "/handlers.rs"));
#[cfg(test)]
static HANDLERS: &[(u16, Handler)] = &include!(concat!(env!("OUT_DIR"), "/test_handlers.rs"));

/// Call this on a thread before it makes its first server.
pub fn register() {
    handlers::register(HANDLERS);
    constructors::register(CONSTRUCTORS);
    acl::register_log();
    settings::register_restorer();
    rdb::register(&rdb::EXPIRING_HASHES);
    rdb::register(&rdb::LEGACY_ENCODINGS);
    rdb::register(&stream::TYPE);
}
