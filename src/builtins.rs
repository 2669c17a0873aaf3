//! The one place that names the code which the layers below reach only through a table.

use crate::cluster::commands as cluster;
use crate::commands::*;
use crate::datatypes::*;
use crate::parts::Parts;
use crate::rdb::{self, ValueType};
use crate::scripting::commands as scripting;
use crate::search::commands as search;
use crate::sentinel::commands as sentinel;
use crate::server::constructors::{self, Constructor};
use crate::server::handlers::{self, Handler};
use crate::server::{config, settings};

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
    pub use crate::access::commands::*;
    pub use crate::cluster::commands::minium_bus;
    pub use crate::commands::minium::*;
    pub use crate::import::commands::*;
    pub use crate::scripting::commands::minium_end_script;
    pub use crate::shard::commands::*;
    pub use crate::sync::device::commands::*;
    pub use crate::sync::hub::commands::*;
    pub use crate::sync::values::minium_edit;
}

mod server {
    pub use crate::commands::server::*;
    pub use crate::replication::commands::*;
}

mod handlers_of {
    use super::*;

    #[cfg(not(test))]
    include!(concat!(env!("OUT_DIR"), "/handlers.rs"));
    #[cfg(test)]
    include!(concat!(env!("OUT_DIR"), "/test_handlers.rs"));
}

/// The code of one part. Only the part's own export names it, which is what keeps that code out of the core.
pub struct Part {
    pub id: Parts,
    handlers: &'static [(u16, Handler)],
    types: &'static [&'static ValueType],
    constructors: &'static [Constructor],
}

impl Part {
    const fn new(id: Parts, handlers: &'static [(u16, Handler)]) -> Self {
        Self { id, handlers, types: &[], constructors: &[] }
    }

    #[inline(never)]
    pub fn register(&self) {
        handlers::register(self.handlers);
        self.types.iter().copied().for_each(rdb::register);
        constructors::register(self.constructors);
        self.id.mark_loaded();
    }
}

macro_rules! parts {
    ($($name:ident { $($field:ident: $value:expr),* })*) => {
        $(pub static $name: Part = Part { $($field: $value,)* ..Part::new(Parts::$name, handlers_of::$name) };)*
        pub static ALL: &[&Part] = &[$(&$name),*];
    };
}

parts! {
    CORE { constructors: &[Constructor::Other(declare_types)] }
    BITMAPS {}
    HYPERLOGLOG {}
    GEO { constructors: &[Constructor::Other(crate::search::register_distance)] }
    STREAMS { types: &[&stream::TYPE] }
    FIELD_EXPIRY { types: &[&rdb::EXPIRING_HASHES] }
    SET_ALGEBRA {}
    EXTRAS {}
    FUNCTIONS { constructors: &[crate::scripting::CONSTRUCTOR] }
    JSON { types: &[&json::TYPE] }
    JSON_EXTRAS { constructors: &[Constructor::Other(json::register_extras)] }
    ARRAYS { types: &[&array::TYPE] }
    SUGGESTIONS { types: &[&suggestions::TYPE] }
    SKETCHES { types: sketches::TYPES }
    VECTOR_SETS { types: &[&vector_set::TYPE] }
    TIMESERIES { types: &[&timeseries::TYPE] }
    SEARCH {}
    VECTORS { constructors: &[Constructor::Other(crate::search::register_vectors)] }
    STEMMERS { constructors: &[Constructor::Other(crate::search::register_stemmers)] }
    QUERY { constructors: &[Constructor::Other(crate::search::query::register)] }
    AGGREGATE {}
    DATA { types: &[&rdb::LEGACY_ENCODINGS] }
    CONFIG { constructors: &[Constructor::Other(config::uncommon::register)] }
    HELP {}
    DIAGNOSTICS {}
    ACL { constructors: &[Constructor::Other(settings::register_restorer)] }
    IMPORT {}
    REPLICATION { constructors: &[crate::replication::CONSTRUCTOR] }
    LUA { constructors: &[Constructor::Lua(crate::script::new_vm)] }
    SHARD { constructors: &[crate::shard::CONSTRUCTOR] }
    CLUSTER { constructors: &[crate::cluster::CONSTRUCTOR] }
    SENTINEL { constructors: &[crate::sentinel::CONSTRUCTOR, crate::sentinel::DIRECTIVES] }
    SYNC { constructors: &[crate::sync::device::CONSTRUCTOR] }
    HUB { constructors: &[crate::sync::hub::CONSTRUCTOR] }
    SERVER {}
}

/// The core knows which part reads each module's type, so that it can fetch that part.
fn declare_types() {
    rdb::declare(json::NAME, Parts::JSON);
    rdb::declare(suggestions::NAME, Parts::SUGGESTIONS);
    rdb::declare(timeseries::NAME, Parts::TIMESERIES);
    sketches::NAMES.iter().for_each(|name| rdb::declare(*name, Parts::SKETCHES));
    rdb::declare(vector_set::NAME, Parts::VECTOR_SETS);
}

/// For a native host, which has all the code. Call this on a thread before it makes its first server.
pub fn register() {
    ALL.iter().for_each(|part| part.register());
}
