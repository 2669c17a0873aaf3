//! The data commands, one folder for each group. They see the store only through [`Data`](crate::data::Data).

pub mod array;
pub mod bitmap;
pub mod blocking;
pub mod collection;
pub mod generic;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod json;
pub mod list;
mod members;
mod sampling;
pub mod scan;
pub mod set;
pub mod sketches;
pub mod sorted_set;
pub mod stream;
pub mod string;
pub mod suggestions;
pub mod timeseries;
pub mod vector_set;

/// What nearly every handler needs.
mod prelude {
    pub(super) use crate::data::{Data, Event, existing_database, refuse_in_cluster};
    pub(super) use crate::resp::args::*;
    pub(super) use crate::resp::{Error, Outcome, Reply};
}
