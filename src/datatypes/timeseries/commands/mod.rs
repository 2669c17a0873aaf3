//! The TS commands.

pub(super) mod edits;
mod info;
mod many;
mod reading;
mod rules;
mod settings;
mod writing;

pub use edits::minium_series;
pub use info::ts_info;
pub use many::{ts_mget, ts_mrange, ts_mrevrange, ts_queryindex};
pub use reading::{ts_get, ts_range, ts_revrange};
pub use rules::{ts_createrule, ts_deleterule};
pub use settings::{ts_alter, ts_create};
pub use writing::{ts_add, ts_decrby, ts_del, ts_incrby, ts_madd};

use super::series::Series;
use crate::keyspace::WrongType;
use crate::resp::{Error, Outcome};

const MISSING: Error = Error::new("ERR TSDB: the key does not exist");
const WRONG_TYPE: Error = Error::new("ERR WRONGTYPE Operation against a key holding the wrong kind of value");

fn existing(lookup: Result<Option<&Series>, WrongType>) -> Outcome<&Series> {
    lookup.map_err(|_| WRONG_TYPE)?.ok_or(MISSING)
}
