//! The commands on streams.

mod acknowledge;
mod add;
mod claim;
mod consume;
mod groups;
mod idempotency;
mod ids;
mod info;
mod range;
mod read;
mod remove;
mod trimming;

pub use acknowledge::{xack, xnack, xpending};
pub use add::{xadd, xsetid, xtrim};
pub use claim::{xautoclaim, xclaim};
pub use groups::{xgroup_create, xgroup_createconsumer, xgroup_delconsumer, xgroup_destroy, xgroup_setid};
pub use idempotency::{xcfgset, xidmprecord};
pub use info::{xinfo_consumers, xinfo_groups, xinfo_stream};
pub use range::{xlen, xrange, xrevrange};
pub use read::{xread, xreadgroup};
pub use remove::{xackdel, xdel, xdelex};

pub use crate::table::{write_help as xgroup_help, write_help as xinfo_help};
