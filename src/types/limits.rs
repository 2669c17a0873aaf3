//! The sizes past which a compact encoding gives way to a large one.

use super::listpack::Listpack;

pub const DEFAULT_SPARSE_LIMIT: i64 = 3000;
pub const MAX_IDMP_DURATION: i64 = 86_400;
pub const MAX_IDMP_SIZE: i64 = 10_000;

/// Each field is the Redis parameter of the same name.
#[derive(Clone, Copy)]
pub struct Limits {
    pub hash_max_listpack_entries: i64,
    pub hash_max_listpack_value: i64,
    pub set_max_intset_entries: i64,
    pub set_max_listpack_entries: i64,
    pub set_max_listpack_value: i64,
    pub zset_max_listpack_entries: i64,
    pub zset_max_listpack_value: i64,
    /// A number of elements, or from -1 to -5 a size of 4 to 64 KB.
    pub list_max_listpack_size: i64,
    /// How many nodes at each end of a list stay uncompressed; 0 for all.
    pub list_compress_depth: i64,
    /// 0 is no limit, here and for the entries.
    pub stream_node_max_bytes: i64,
    pub stream_node_max_entries: i64,
    /// What a new stream starts with, here and for the size.
    pub stream_idmp_duration: i64,
    pub stream_idmp_maxsize: i64,
    pub hll_sparse_max_bytes: i64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            hash_max_listpack_entries: 512,
            hash_max_listpack_value: 64,
            set_max_intset_entries: 512,
            set_max_listpack_entries: 128,
            set_max_listpack_value: 64,
            zset_max_listpack_entries: 128,
            zset_max_listpack_value: 64,
            list_max_listpack_size: -2,
            list_compress_depth: 0,
            stream_node_max_bytes: 4096,
            stream_node_max_entries: 100,
            stream_idmp_duration: 100,
            stream_idmp_maxsize: 100,
            hll_sparse_max_bytes: DEFAULT_SPARSE_LIMIT,
        }
    }
}

impl Limits {
    /// Whether a hash may stay a listpack with this field in it, going by size alone.
    #[inline]
    pub fn packs_field(&self, pack: &Listpack, field: &[u8], value: &[u8]) -> bool {
        !exceeds(field.len().max(value.len()), self.hash_max_listpack_value)
            && pack.has_room_for(field.len() + value.len())
    }
}

#[inline]
pub fn exceeds(size: usize, limit: i64) -> bool {
    size as i64 > limit
}
