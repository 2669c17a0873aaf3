//! The parameters that the core knows. A line here makes its field, its default and its entry in CONFIG.

use super::kind::Kind;
use super::{Access, Extras, MB, OutputLimit, POLICIES, Parameter};
use crate::address::Address;
use crate::data::Classes;
use crate::types::limits::{Limits, MAX_IDMP_DURATION, MAX_IDMP_SIZE};

const INT_MAX: i64 = i32::MAX as i64;
const MAX: i64 = i64::MAX;

/// A line is `Access "name old-name" field: Type = default, Kind(arguments);`. Those under `parts`
/// are fields of other structs, and have their types and defaults there.
macro_rules! parameters {
    (
        parts { $($part_names:literal $part:ident.$member:ident, $part_kind:ident($($part_argument:expr),*);)* }
        $($(#[$doc:meta])* $access:ident $names:literal $field:ident: $type:ty = $default:expr, $kind:ident($($argument:expr),*);)*
    ) => {
        #[derive(Clone)]
        pub struct Config {
            pub limits: Limits,
            pub extras: Extras,
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Default for Config {
            fn default() -> Self {
                Self { limits: Limits::default(), extras: Extras::default(), $($field: $default,)* }
            }
        }

        pub(super) static PARAMETERS: &[Parameter] = &[
            $(Parameter { names: $part_names, access: Access::Live, kind: Kind::$part_kind(|c| &mut c.$part.$member, $($part_argument),*) },)*
            $(Parameter { names: $names, access: Access::$access, kind: Kind::$kind(|c| &mut c.$field, $($argument),*) },)*
        ];
    };
}

parameters! {
    parts {
        "hash-max-listpack-entries hash-max-ziplist-entries" limits.hash_max_listpack_entries, Integer(0, MAX);
        "hash-max-listpack-value hash-max-ziplist-value" limits.hash_max_listpack_value, Memory(0, MAX);
        "hll-sparse-max-bytes" limits.hll_sparse_max_bytes, Memory(0, MAX);
        "list-compress-depth" limits.list_compress_depth, Integer(0, INT_MAX);
        "list-max-listpack-size list-max-ziplist-size" limits.list_max_listpack_size, Integer(-INT_MAX - 1, INT_MAX);
        "set-max-intset-entries" limits.set_max_intset_entries, Integer(0, MAX);
        "set-max-listpack-entries" limits.set_max_listpack_entries, Integer(0, MAX);
        "set-max-listpack-value" limits.set_max_listpack_value, Integer(0, MAX);
        "stream-idmp-duration" limits.stream_idmp_duration, Integer(1, MAX_IDMP_DURATION);
        "stream-idmp-maxsize" limits.stream_idmp_maxsize, Integer(1, MAX_IDMP_SIZE);
        "stream-node-max-bytes" limits.stream_node_max_bytes, Memory(0, MAX);
        "stream-node-max-entries" limits.stream_node_max_entries, Integer(0, MAX);
        "zset-max-listpack-entries zset-max-ziplist-entries" limits.zset_max_listpack_entries, Integer(0, MAX);
        "zset-max-listpack-value zset-max-ziplist-value" limits.zset_max_listpack_value, Memory(0, MAX);
    }

    Live "acl-pubsub-default" acl_pubsub_default: usize = 1, Choice(&["allchannels", "resetchannels"]);
    Live "acllog-max-len" acllog_max_len: i64 = 128, Integer(0, MAX);
    Live "appendfsync" appendfsync: usize = 0, Fsync();
    /// Whether the store has storage, and so a log.
    Live "appendonly" appendonly: bool = false, AppendOnly();
    /// Redis waits for 64 MB, which is too much of a browser's quota and of its time to open.
    Live "auto-aof-rewrite-min-size" auto_aof_rewrite_min_size: i64 = 4 * MB, Memory(0, MAX);
    Live "auto-aof-rewrite-percentage" auto_aof_rewrite_percentage: i64 = 100, Integer(0, INT_MAX);
    Live "busy-reply-threshold lua-time-limit" busy_reply_threshold: i64 = 5000, Integer(0, MAX);
    Live "client-output-buffer-limit" output_limits: [OutputLimit; 3] = OutputLimit::DEFAULTS, OutputLimits();
    Live "client-query-buffer-limit" client_query_buffer_limit: i64 = 1024 * MB, Memory(MB, MAX);
    Live "cluster-allow-pubsubshard-when-down" cluster_allow_pubsubshard_when_down: bool = true, Flag();
    Live "cluster-allow-reads-when-down" cluster_allow_reads_when_down: bool = false, Flag();
    Live "cluster-allow-replica-migration" cluster_allow_replica_migration: bool = true, Flag();
    Live "cluster-announce-ip" cluster_announce_ip: Option<Address> = None, Host();
    Live "cluster-announce-port" cluster_announce_port: i64 = 0, Integer(0, 65535);
    /// Where browsers and the other nodes reach this one by WebSocket.
    Live "cluster-announce-url" cluster_announce_url: Option<Address> = None, Host();
    Served "cluster-enabled" cluster_enabled: bool = false, Flag();
    Live "cluster-node-timeout" cluster_node_timeout: i64 = 15_000, Integer(0, MAX);
    Live "cluster-replica-no-failover cluster-slave-no-failover" cluster_replica_no_failover: bool = false, Flag();
    Live "cluster-replica-validity-factor cluster-slave-validity-factor" cluster_replica_validity_factor: i64 = 10, Integer(0, INT_MAX);
    Live "cluster-require-full-coverage" cluster_require_full_coverage: bool = true, Flag();
    Fixed "databases" databases: i64 = 16, Integer(1, 65536);
    Live "latency-monitor-threshold" latency_monitor_threshold: i64 = 0, Integer(0, MAX);
    Live "lazyfree-lazy-eviction" lazy_eviction: bool = false, Flag();
    Live "lazyfree-lazy-expire" lazy_expire: bool = false, Flag();
    Live "lazyfree-lazy-server-del" lazy_server_del: bool = false, Flag();
    Live "lazyfree-lazy-user-del" lazy_user_del: bool = false, Flag();
    Live "lazyfree-lazy-user-flush" lazy_user_flush: bool = false, Flag();
    Live "lfu-decay-time" lfu_decay_time: i64 = 1, Integer(0, INT_MAX);
    Live "lfu-log-factor" lfu_log_factor: i64 = 10, Integer(0, INT_MAX);
    Live "masterauth" masterauth: Vec<u8> = Vec::new(), Text();
    Live "masteruser" masteruser: Vec<u8> = Vec::new(), Text();
    Live "maxclients" maxclients: i64 = 10_000, Integer(1, u32::MAX as i64);
    /// The default depends on the runtime.
    Live "maxmemory" maxmemory: i64 = 0, Memory(0, MAX);
    Live "maxmemory-policy" maxmemory_policy: usize = POLICIES.len() - 1, Choice(POLICIES);
    Live "maxmemory-samples" maxmemory_samples: i64 = 5, Integer(1, 64);
    Live "min-replicas-max-lag min-slaves-max-lag" min_replicas_max_lag: i64 = 10, Integer(0, INT_MAX);
    Live "min-replicas-to-write min-slaves-to-write" min_replicas_to_write: i64 = 0, Integer(0, INT_MAX);
    Live "notify-keyspace-events" notify_keyspace_events: Classes = Classes::empty(), Events();
    Live "protected-mode" protected_mode: bool = true, Flag();
    Live "proto-max-bulk-len" proto_max_bulk_len: i64 = 512 * MB, Memory(MB, MAX);
    Live "repl-backlog-size" repl_backlog_size: i64 = MB, Memory(1, MAX);
    Live "repl-backlog-ttl" repl_backlog_ttl: i64 = 3600, Integer(0, MAX);
    Live "repl-ping-replica-period repl-ping-slave-period" repl_ping_replica_period: i64 = 10, Integer(1, INT_MAX);
    Live "repl-timeout" repl_timeout: i64 = 60, Integer(1, INT_MAX);
    Live "replica-announce-ip slave-announce-ip" replica_announce_ip: Vec<u8> = Vec::new(), Text();
    Live "replica-announce-port slave-announce-port" replica_announce_port: i64 = 0, Integer(0, 65535);
    Live "replica-announced" replica_announced: bool = true, Flag();
    Live "replica-priority slave-priority" replica_priority: i64 = 100, Integer(0, INT_MAX);
    Live "replica-read-only slave-read-only" replica_read_only: bool = true, Flag();
    Live "replica-serve-stale-data slave-serve-stale-data" replica_serve_stale_data: bool = true, Flag();
    /// REPLICAOF changes it.
    Fixed "replicaof slaveof" replicaof: Option<Address> = None, Primary();
    Live "requirepass" requirepass: Vec<u8> = Vec::new(), Text();
    /// A snapshot is due once any of these pairs of seconds and changes has gone by since the last.
    Live "save" save_points: Vec<[i64; 2]> = Vec::new(), SavePoints();
    /// In units of about one Lua instruction.
    Live "script-max-work" script_max_work: i64 = crate::server::scripts::MAX_WORK, Integer(1, MAX);
    /// For a store in memory that stands in for a server: SAVE and the like succeed, and write nothing.
    Live "simulate-saves" simulate_saves: bool = false, Flag();
    Live "slowlog-entry-max-argc" slowlog_entry_max_argc: i64 = 32, Integer(2, INT_MAX);
    Live "slowlog-entry-max-string-len" slowlog_entry_max_string_len: i64 = 128, Integer(1, MAX);
    Live "slowlog-log-slower-than" slowlog_log_slower_than: i64 = 10_000, Integer(-1, MAX);
    Live "slowlog-max-len" slowlog_max_len: i64 = 128, Integer(0, MAX);
    Live "timeout" timeout: i64 = 0, Integer(0, INT_MAX);
    Live "tracking-table-max-keys" tracking_table_max_keys: i64 = 1_000_000, Integer(0, MAX);

    Served "aclfile" aclfile: Vec<u8> = Vec::new(), Text();
    Served "allow-host" allow_host: Vec<u8> = Vec::new(), Text();
    Served "allow-origin" allow_origin: Vec<u8> = Vec::new(), Text();
    Served "appenddirname" appenddirname: Vec<u8> = b"appendonlydir".into(), Text();
    Served "appendfilename" appendfilename: Vec<u8> = b"appendonly.aof".into(), Text();
    Served "bind" bind: Vec<u8> = Vec::new(), Text();
    Protected "dbfilename" dbfilename: Vec<u8> = b"dump.rdb".into(), Text();
    Protected "dir" dir: Vec<u8> = Vec::new(), Text();
    Served "http-port" http_port: i64 = 0, Integer(0, 65535);
    Served "port" port: i64 = 0, Integer(0, 65535);
    Served "tls-cert-file" tls_cert_file: Vec<u8> = Vec::new(), Text();
    Served "tls-key-file" tls_key_file: Vec<u8> = Vec::new(), Text();
    Served "unixsocket" unixsocket: Vec<u8> = Vec::new(), Text();
    Served "unixsocketperm" unixsocketperm: Vec<u8> = b"0".into(), Text();
}
