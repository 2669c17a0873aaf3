//! The directives that Redis 8.8 does not list: those of Valkey, of older versions, and hidden ones.

use crate::resp::is;
use crate::types::glob;

/// Valkey's names for parameters of Redis.
const SYNONYMS: &[(&str, &str)] = &[
    ("commandlog-execution-slower-than", "slowlog-log-slower-than"),
    ("commandlog-slow-execution-max-len", "slowlog-max-len"),
    ("primaryauth", "masterauth"),
    ("primaryuser", "masteruser"),
];

/// What only tunes a server.
const TUNING: &str = "active-defrag-* aof-* availability-zone cluster-* commandlog-* \
    dual-channel-replication-enabled events-per-io-thread extended-redis-compatibility gopher-enabled \
    hash-max-zipmap-* hash-seed io-threads-* list-max-ziplist-* log-format log-timestamp-format lua-* mptcp \
    prefetch-batch-max-size rdb-* rdma-* repl-* replica-* slave-* slot-migration-* vset-*";

/// What guards data or access.
const SAFEGUARDS: &str = "import-mode loadmodule tls-* unixsocketgroup";

/// Redis's name for a directive in lower case.
pub(super) fn translated(name: Vec<u8>) -> Vec<u8> {
    SYNONYMS.iter().find(|(foreign, _)| is(&name, foreign)).map_or(name, |(_, own)| own.as_bytes().into())
}

fn is_among(patterns: &str, name: &[u8]) -> bool {
    patterns.split(' ').any(|pattern| glob::matches(pattern.as_bytes(), name, true))
}

pub(super) fn is_tuning(name: &[u8]) -> bool {
    is_among(TUNING, name)
}

pub(super) fn is_safeguard(name: &[u8]) -> bool {
    is_among(SAFEGUARDS, name)
}

/// Whether these values leave a safeguard unused.
pub(super) fn is_off(values: &[Vec<u8>]) -> bool {
    matches!(values, [value] if ["", "0", "no"].iter().any(|off| is(value, off)))
}
