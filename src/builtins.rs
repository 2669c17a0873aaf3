//! The one place that names the code which the layers below reach only through a table.

use crate::commands::*;
use crate::datatypes::*;
use crate::server::handlers::{self, Handler};

/// MIGRATE talks to another server, so it is no data command.
mod generic {
    pub use crate::commands::migrate::migrate;
    pub use crate::datatypes::generic::*;
}

static HANDLERS: &[(u16, Handler)] = &include!(concat!(env!("OUT_DIR"), "/handlers.rs"));

/// Call this on a thread before it makes its first server.
pub fn register() {
    handlers::register(HANDLERS);
}
