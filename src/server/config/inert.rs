//! Redis's parameters that do nothing here. Giving one an effect means moving it to `parameters.rs`.

use super::kind::Kind;
use super::{Access, Parameter};
use crate::types::glob;

pub(super) const UNSUPPORTED: &str = "Minium cannot honour it, and will not run as if it did";

/// What clients read or set, with Redis's defaults. A `!` marks a safeguard, which can only stay off.
const ANSWERED: &str = "active-expire-effort=1,activedefrag=no,activerehashing=yes,aof-load-truncated=yes,\
    aof-use-rdb-preamble=yes,daemonize=no,dynamic-hz=yes,hz=10,\
    io-threads=1,latency-tracking=yes,logfile=,loglevel=notice,maxmemory-eviction-tenacity=10,\
    no-appendfsync-on-rewrite=no,pidfile=,rdbchecksum=yes,rdbcompression=yes,repl-diskless-sync=yes,\
    replica-lazy-flush slave-lazy-flush=no,stop-writes-on-bgsave-error=yes,tcp-backlog=511,\
    tcp-keepalive=300,!tls-port=0";

/// The rest of what a redis.conf of any version may tune.
const TUNING: &str = "*cpulist active-defrag-* always-show-logo aof-* array-* bind-source-addr cluster-* \
    crash-* disable-thp enable-*-command enable-protected-configs gopher-enabled hash-max-zipmap-* \
    hide-user-data-from-log ignore-warnings io-threads-do-reads jemalloc-bg-thread key-memory-histograms \
    latency-tracking-* list-max-ziplist-* locale-collate lookahead lua-* max-new-* maxmemory-clients \
    oom-score-adj* proc-title-template propagation-error-behavior rdb-* repl-* replica-* \
    sanitize-dump-payload set-proc-title shutdown-* slave-* slowlog-entry-* socket-mark-id supervised \
    syslog-* vset-*";

/// Directives that guard data or access.
const SAFEGUARDS: &str = "tls-* loadmodule rename-command";

pub(super) fn parameters() -> impl Iterator<Item = Parameter> {
    ANSWERED.split(',').filter_map(|entry| {
        let (name, default) = entry.split_once('=')?;
        let (names, kind) = match name.strip_prefix('!') {
            Some(names) => (names, Kind::Unsupported { off: default }),
            None => (name, Kind::Inert { name, default }),
        };
        Some(Parameter { names, access: Access::Live, kind })
    })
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
