//! The uncommon parameters, with Redis's defaults.

use super::rule::Rule::*;
use super::rule::*;
use super::{Standing, Uncommon};
use crate::server::config::{Access, Kind, Parameter};

const INT_MAX: i64 = i32::MAX as i64;
const MAX: i64 = i64::MAX;

const PERMISSIONS: &[&str] = &["no", "yes", "local"];
const FACILITIES: &[&str] =
    &["user", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7"];

/// A line is `Access Standing "name old-name" = "default", Rule;`.
macro_rules! uncommon {
    ($($access:ident $standing:ident $names:literal = $default:literal, $rule:expr;)*) => {
        pub(super) const PARAMETERS: &[Parameter] = &[$(Parameter {
            names: $names,
            access: Access::$access,
            kind: Kind::Uncommon(&Uncommon { default: $default, rule: $rule, standing: Standing::$standing }),
        },)*];
    };
}

uncommon! {
    Live Inert "active-defrag-cycle-max" = "25", Integer(1, 99);
    Live Inert "active-defrag-cycle-min" = "1", Integer(1, 99);
    Live Inert "active-defrag-ignore-bytes" = "104857600", Memory(1);
    Live Inert "active-defrag-max-scan-fields" = "1000", Integer(1, MAX);
    Live Inert "active-defrag-threshold-lower" = "10", Integer(0, 1000);
    Live Inert "active-defrag-threshold-upper" = "100", Integer(0, 1000);
    Live Inert "active-expire-effort" = "1", Integer(1, 10);
    Live Inert "activedefrag" = "no", Flag;
    Live Inert "activerehashing" = "yes", Flag;
    Fixed Inert "always-show-logo" = "no", Flag;
    Live Inert "aof-load-corrupt-tail-max-size" = "0", Integer(0, MAX);
    Live Honoured "aof-load-truncated" = "yes", Flag;
    Fixed Inert "aof-rewrite-cpulist aof_rewrite_cpulist" = "", Anything;
    Live Inert "aof-rewrite-incremental-fsync" = "yes", Flag;
    Live Inert "aof-timestamp-enabled" = "no", Flag;
    Live Inert "aof-use-rdb-preamble" = "yes", Flag;
    Live Inert "array-slice-size" = "4096", Custom(slice_size);
    Live Inert "array-sparse-kmax" = "10", Integer(0, 256);
    Live Inert "array-sparse-kmin" = "5", Integer(0, 256);
    Live Honoured "bf-error-rate" = "0.01", Custom(error_rate);
    Live Honoured "bf-expansion-factor" = "2", Integer(0, 32768);
    Live Honoured "bf-initial-size" = "100", Integer(1, 1 << 30);
    Fixed Inert "bgsave-cpulist bgsave_cpulist" = "", Anything;
    Live Safeguard "bind-source-addr" = "", Anything;
    Fixed Inert "bio-cpulist bio_cpulist" = "", Anything;
    Live Honoured "cf-bucket-size" = "2", Integer(1, 255);
    Live Honoured "cf-expansion-factor" = "1", Integer(0, 32768);
    Live Honoured "cf-initial-size" = "1024", Integer(2, 1 << 30);
    Live Honoured "cf-max-expansions" = "32", Integer(1, 65536);
    Live Honoured "cf-max-iterations" = "20", Integer(1, 65535);
    Live Inert "cluster-announce-bus-port" = "0", Integer(0, 65535);
    Live Inert "cluster-announce-hostname" = "", Custom(host_name);
    Live Inert "cluster-announce-human-nodename" = "", Custom(node_name);
    Live Inert "cluster-announce-tls-port" = "0", Integer(0, 65535);
    Live Inert "cluster-compatibility-sample-ratio" = "0", Integer(0, 100);
    Fixed Inert "cluster-config-file" = "nodes.conf", Anything;
    Live Safeguard "cluster-link-sendbuf-limit" = "0", Memory(0);
    Live Inert "cluster-migration-barrier" = "1", Integer(0, INT_MAX);
    Fixed Inert "cluster-port" = "0", Integer(0, 65535);
    Live Inert "cluster-preferred-endpoint-type" = "ip", Choice(&["ip", "hostname", "unknown-endpoint"]);
    Live Inert "cluster-slot-migration-handoff-max-lag-bytes" = "1048576", Memory(0);
    Live Inert "cluster-slot-migration-write-pause-timeout" = "10000", Integer(0, MAX);
    Live Inert "cluster-slot-stats-enabled" = "no", List(slot_statistics);
    Live Inert "crash-log-enabled" = "yes", Flag;
    Live Inert "crash-memcheck-enabled" = "yes", Flag;
    Fixed Inert "daemonize" = "no", Flag;
    Fixed Inert "disable-thp" = "yes", Flag;
    Live Inert "dynamic-hz" = "yes", Flag;
    Fixed Inert "enable-debug-command" = "no", Choice(PERMISSIONS);
    Fixed Inert "enable-module-command" = "no", Choice(PERMISSIONS);
    Fixed Inert "enable-protected-configs" = "no", Choice(PERMISSIONS);
    Live Inert "hide-user-data-from-log" = "no", Flag;
    Live Inert "hz" = "10", Custom(frequency);
    Live Inert "ignore-warnings" = "", Anything;
    Fixed Honoured "io-threads" = "1", Integer(1, 128);
    Live Inert "jemalloc-bg-thread" = "yes", Flag;
    Live Inert "key-memory-histograms" = "no", Flag;
    Live Honoured "latency-tracking" = "yes", Flag;
    Live Honoured "latency-tracking-info-percentiles" = "50 99 99.9", List(percentiles);
    Live Inert "locale-collate" = "", Custom(locale);
    Fixed Inert "logfile" = "", Anything;
    Live Inert "loglevel" = "notice", Choice(&["debug", "verbose", "notice", "warning", "nothing"]);
    Live Inert "lookahead" = "16", Integer(1, INT_MAX);
    Live Inert "max-new-connections-per-cycle" = "10", Integer(1, 1000);
    Live Inert "max-new-tls-connections-per-cycle" = "1", Integer(1, 1000);
    Live Safeguard "maxmemory-clients" = "0", Custom(memory_or_percentage);
    Live Inert "maxmemory-eviction-tenacity" = "10", Integer(0, 100);
    Live Inert "no-appendfsync-on-rewrite" = "no", Flag;
    Live Inert "oom-score-adj" = "no", Choice(&["no", "yes", "relative", "absolute"]);
    Live Inert "oom-score-adj-values" = "0 200 800", List(oom_scores);
    Fixed Inert "pidfile" = "", Anything;
    Live Inert "proc-title-template" = "{title} {listen-addr} {server-mode}", Custom(title_template);
    Live Inert "propagation-error-behavior" = "ignore", Choice(&["ignore", "panic", "panic-on-replicas"]);
    Live Inert "rdb-del-sync-files" = "no", Flag;
    Live Inert "rdb-save-incremental-fsync" = "yes", Flag;
    Fixed Inert "rdbchecksum" = "yes", Flag;
    Live Inert "rdbcompression" = "yes", Flag;
    Live Inert "repl-disable-tcp-nodelay" = "no", Flag;
    Live Inert "repl-diskless-load" = "disabled", Choice(&["disabled", "on-empty-db", "swapdb", "flushdb"]);
    Live Inert "repl-diskless-sync" = "yes", Flag;
    Live Inert "repl-diskless-sync-delay" = "5", Integer(0, INT_MAX);
    Live Inert "repl-diskless-sync-max-replicas" = "0", Integer(0, INT_MAX);
    Live Inert "replica-full-sync-buffer-limit" = "0", Memory(0);
    Live Inert "replica-ignore-disk-write-errors" = "no", Flag;
    Live Safeguard "replica-ignore-maxmemory slave-ignore-maxmemory" = "yes", Flag;
    Live Inert "replica-lazy-flush slave-lazy-flush" = "no", Flag;
    Live Inert "sanitize-dump-payload" = "no", Choice(&["no", "yes", "clients"]);
    Fixed Inert "server-cpulist server_cpulist" = "", Anything;
    Fixed Inert "set-proc-title" = "yes", Flag;
    Live Inert "shutdown-on-sigint" = "default", List(shutdown_options);
    Live Inert "shutdown-on-sigterm" = "default", List(shutdown_options);
    Live Inert "shutdown-timeout" = "10", Integer(0, INT_MAX);
    Fixed Safeguard "socket-mark-id" = "0", Integer(0, u32::MAX as i64);
    Live Inert "stop-writes-on-bgsave-error" = "yes", Flag;
    Fixed Inert "supervised" = "no", Choice(&["upstart", "systemd", "auto", "no"]);
    Fixed Inert "syslog-enabled" = "no", Flag;
    Fixed Inert "syslog-facility" = "local0", Choice(FACILITIES);
    Fixed Inert "syslog-ident" = "redis", Anything;
    Fixed Inert "tcp-backlog" = "511", Integer(0, INT_MAX);
    Live Inert "tcp-keepalive" = "300", Integer(0, INT_MAX);
    Live Inert "tls-auth-clients" = "yes", Choice(&["no", "yes", "optional"]);
    Live Safeguard "tls-auth-clients-user" = "off", Choice(&["CN", "off"]);
    Live Safeguard "tls-ca-cert-dir" = "", Anything;
    Live Safeguard "tls-ca-cert-file" = "", Anything;
    Live Safeguard "tls-ciphers" = "", Anything;
    Live Safeguard "tls-ciphersuites" = "", Anything;
    Live Safeguard "tls-client-cert-file" = "", Anything;
    Live Safeguard "tls-client-key-file" = "", Anything;
    Live Safeguard "tls-client-key-file-pass" = "", Anything;
    Live Safeguard "tls-cluster" = "no", Flag;
    Live Safeguard "tls-dh-params-file" = "", Anything;
    Live Safeguard "tls-key-file-pass" = "", Anything;
    Live Safeguard "tls-port" = "0", Integer(0, 65535);
    Live Inert "tls-prefer-server-ciphers" = "no", Flag;
    Live Safeguard "tls-protocols" = "", Anything;
    Live Safeguard "tls-replication" = "no", Flag;
    Live Inert "tls-session-cache-size" = "20480", Integer(0, INT_MAX);
    Live Inert "tls-session-cache-timeout" = "300", Integer(0, INT_MAX);
    Live Inert "tls-session-caching" = "yes", Flag;
    Live Honoured "ts-chunk-size-bytes" = "4096", Custom(chunk_size);
    Live Safeguard "ts-compaction-policy" = "", Anything;
    Live Honoured "ts-duplicate-policy" = "block", Choice(&["block", "first", "last", "min", "max", "sum"]);
    Live Honoured "ts-encoding" = "compressed", Choice(&["compressed", "uncompressed"]);
    Live Honoured "ts-ignore-max-time-diff" = "0", Integer(0, MAX);
    Live Honoured "ts-ignore-max-val-diff" = "0", Custom(difference);
    Fixed Inert "ts-num-threads" = "3", Integer(1, 16);
    Live Honoured "ts-retention-policy" = "0", Integer(0, MAX);
    Live Inert "vset-force-single-threaded-execution" = "no", Flag;
}
