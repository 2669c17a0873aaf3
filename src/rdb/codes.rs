//! The byte that says how a value is stored.

pub const STRING: u8 = 0;
pub const PLAIN_LIST: u8 = 1;
pub const SET: u8 = 2;
pub const TEXT_SORTED_SET: u8 = 3;
pub const HASH: u8 = 4;
pub const SORTED_SET: u8 = 5;
/// The first form of a module's value, which no release of Redis wrote.
pub const DRAFT_MODULE: u8 = 6;
pub const MODULE: u8 = 7;
pub const ZIPMAP_HASH: u8 = 9;
pub const ZIPLIST_LIST: u8 = 10;
pub const INTSET: u8 = 11;
pub const ZIPLIST_SORTED_SET: u8 = 12;
pub const ZIPLIST_HASH: u8 = 13;
pub const ZIPLISTS_LIST: u8 = 14;
pub const PACKED_HASH: u8 = 16;
pub const PACKED_SORTED_SET: u8 = 17;
pub const LIST: u8 = 18;
pub const PACKED_SET: u8 = 20;

/// Redis 5.0.
pub const STREAM: u8 = 15;
/// Redis 7.0: counts of the entries added and read, and the greatest deleted ID.
pub const STREAM_WITH_COUNTS: u8 = 19;
/// Redis 7.2: when each consumer was last active.
pub const STREAM_WITH_ACTIVITY: u8 = 21;
/// Redis 8.6: idempotent producers.
pub const STREAM_WITH_PRODUCERS: u8 = 26;
/// Redis 8.8: pending entries that XNACK has released.
pub const STREAM_WITH_RELEASES: u8 = 27;

/// Redis 8.8.
pub const ARRAY: u8 = 28;

/// The two drafts are from the release candidates of Redis 7.4, and lack the leading soonest deadline.
pub const DRAFT_EXPIRING_HASH: u8 = 22;
pub const DRAFT_PACKED_EXPIRING_HASH: u8 = 23;
pub const EXPIRING_HASH: u8 = 24;
pub const PACKED_EXPIRING_HASH: u8 = 25;
/// Stands for Valkey's code 22 within the loader. No file has a type of this code.
pub const VALKEY_EXPIRING_HASH: u8 = u8::MAX;
