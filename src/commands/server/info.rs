//! Figures about the store.

use std::fmt::{Display, Write};

use super::memory::Usage;
use crate::commands::modules;
use crate::memory;
use crate::parts::Parts;
use crate::server::StorageState;
use crate::server::prelude::*;
use crate::server::{Client, Id, Info, Mode, ProtocolKind};
use crate::table::COMMANDS;
use crate::table::REDIS_VERSION;
use crate::text::element::Text;
use crate::text::float::parse_double;

/// A quotient, shown to two decimals without the weight of formatting floats.
struct Ratio(i64, i64);

impl Display for Ratio {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let hundredths = (self.0 as f64 * 100.0 / self.1.max(1) as f64 + 0.5) as u64;
        write!(f, "{}.{:02}", hundredths / 100, hundredths % 100)
    }
}

/// In bytes, and again for people.
fn size(report: &mut Info, name: &str, bytes: i64) {
    report.field(name, &bytes);
    _ = match (bytes.max(1).ilog2() / 10).min(5) {
        0 => write!(report.0, "{name}_human:{bytes}B\r\n"),
        power => {
            let unit = char::from(b"BKMGTP"[power as usize]);
            write!(report.0, "{name}_human:{}{unit}\r\n", Ratio(bytes, 1 << (10 * power)))
        }
    };
}

type Section = fn(&mut Server, &mut Info);

const SECTIONS: &[(&str, Section)] = &[
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", persistence),
    ("Stats", stats),
    ("Replication", replication),
    ("CPU", cpu),
    ("Modules", |_, report| {
        for module in modules::offered() {
            let (name, version) = (module.name, module.version());
            _ = write!(
                report.0,
                "module:name={name},ver={version},api=1,filters=0,usedby=[],using=[],options=[]\r\n"
            );
        }
    }),
    ("Commandstats", command_stats),
    ("Errorstats", error_stats),
    ("Latencystats", latency_stats),
    ("Cluster", |s, report| {
        report.numbers(&[("cluster_enabled", s.protocols.has(ProtocolKind::Cluster).into())])
    }),
    ("Keyspace", keyspace),
];
const SENTINEL_SECTIONS: &[(&str, Section)] =
    &[("Server", server), ("Clients", clients), ("Stats", stats), ("CPU", cpu), ("Sentinel", sentinel)];

fn run_id(s: &Server) -> String {
    format!("{:020x}{:020x}", (s.run_id >> 64) as u64, s.run_id as u64)
}

fn server(s: &mut Server, report: &mut Info) {
    let uptime = (s.keys.now() - s.started) / 1000;
    report.field("redis_version", &REDIS_VERSION);
    report.field("minium_version", &env!("CARGO_PKG_VERSION"));
    report.0.push_str("minium_parts:core");
    for name in Parts::loaded_names() {
        _ = write!(report.0, ",{name}");
    }
    report.0.push_str("\r\n");
    report.field("redis_mode", &s.mode_name());
    report.field("os", &s.host.runtime);
    report.field("run_id", &run_id(s));
    report.field("config_file", &s.config.extras.file);
    report.numbers(&[
        ("arch_bits", usize::BITS.into()),
        ("process_id", s.host.process_id.into()),
        ("tcp_port", s.config.port),
        ("server_time_usec", s.keys.now().saturating_mul(1000)),
        ("uptime_in_seconds", uptime),
        ("uptime_in_days", uptime / 86_400),
    ]);
}

fn clients(s: &mut Server, report: &mut Info) {
    let all = || s.clients.iter().map(|(_, client)| client);
    let count = |accept: fn(&Client) -> bool| all().filter(|client| accept(client)).count() as i64;
    let largest = |size: fn(&Client) -> usize| all().map(size).max().unwrap_or(0) as i64;
    report.numbers(&[
        ("connected_clients", count(|client| !client.mode.intersects(Mode::SERVER))),
        ("cluster_connections", 2 * count(|client| client.mode.contains(Mode::BUS))),
        ("maxclients", s.config.maxclients),
        ("client_recent_max_input_buffer", largest(|client| client.input.capacity())),
        ("client_recent_max_output_buffer", largest(|client| client.outbox.len())),
        ("blocked_clients", count(|client| client.block.is_some())),
        ("tracking_clients", count(|client| client.mode.contains(Mode::TRACKING))),
        ("pubsub_clients", count(|client| client.mode.contains(Mode::SUBSCRIBED))),
        ("watching_clients", count(|client| !client.watched.is_empty())),
        ("clients_in_timeout_table", s.blocking.timeouts.len() as i64),
        ("total_watched_keys", s.watched.total_keys() as i64),
        ("total_blocking_keys", s.blocking.waiting.total_keys() as i64),
        ("total_blocking_keys_on_nokey", s.keys_awaited_until_gone() as i64),
    ]);
}

fn memory(s: &mut Server, report: &mut Info) {
    let Usage { used, clients, unwritten, overhead, dataset } = Usage::of(s);
    size(report, "used_memory", used);
    size(report, "used_memory_rss", memory::reserved());
    size(report, "used_memory_peak", memory::peak());
    report.field("used_memory_peak_perc", &format_args!("{}%", Ratio(used * 100, memory::peak())));
    report.numbers(&[
        ("used_memory_overhead", overhead),
        ("used_memory_startup", s.startup_memory),
        ("used_memory_dataset", dataset),
    ]);
    report.field(
        "used_memory_dataset_perc",
        &format_args!("{}%", Ratio(dataset * 100, used - s.startup_memory)),
    );
    scripts(s, report);
    size(report, "maxmemory", s.config.maxmemory);
    report.field("maxmemory_policy", &s.config.policy_name());
    report.field("mem_fragmentation_ratio", &Ratio(memory::reserved(), used));
    report.field("mem_allocator", &"dlmalloc");
    report.numbers(&[
        ("allocator_frag_bytes", memory::slab::usage().1 as i64),
        ("active_defrag_running", s.keys.is_packing().into()),
        ("mem_fragmentation_bytes", memory::reserved() - used),
        ("mem_not_counted_for_evict", unwritten),
        ("mem_total_replication_buffers", s.replication.history.backlog.memory() as i64),
        ("mem_clients_normal", clients),
        ("lazyfree_pending_objects", s.keys.garbage.pending() as i64),
        ("lazyfreed_objects", s.keys.garbage.freed as i64),
    ]);
}

fn scripts(s: &Server, report: &mut Info) {
    let usage = s.scripts.usage();
    let [eval_vm, function_vm] = usage.vms;
    size(report, "used_memory_lua", eval_vm);
    size(report, "used_memory_vm_total", eval_vm + function_vm);
    size(report, "used_memory_scripts", usage.cached_bytes + usage.library_bytes);
    report.numbers(&[
        ("used_memory_vm_eval", eval_vm),
        ("used_memory_vm_functions", function_vm),
        ("used_memory_scripts_eval", usage.cached_bytes),
        ("used_memory_functions", usage.library_bytes),
        ("number_of_cached_scripts", usage.cached_scripts),
        ("number_of_functions", usage.functions),
        ("number_of_libraries", usage.libraries),
    ]);
}

fn persistence(s: &mut Server, report: &mut Info) {
    let saving = &s.saving;
    let in_progress = (saving.running || saving.requested).into();
    report.numbers(&[
        ("loading", 0),
        ("async_loading", 0),
        ("rdb_changes_since_last_save", saving.unsaved as i64),
        ("rdb_bgsave_in_progress", in_progress),
        ("rdb_last_save_time", saving.last_save),
        ("rdb_saves", saving.finished as i64),
        ("aof_enabled", saving.enabled.into()),
        ("aof_rewrite_in_progress", in_progress),
        ("aof_rewrite_scheduled", (saving.running && saving.requested).into()),
        ("aof_rewrites", saving.finished as i64),
        ("aof_current_size", (saving.snapshot_bytes + saving.log_bytes) as i64),
        ("aof_base_size", saving.snapshot_bytes as i64),
    ]);
    // Any other failure of storage ends the store.
    let status = if saving.storage == StorageState::Ample { "ok" } else { "err" };
    for name in ["rdb_last_bgsave_status", "aof_last_bgrewrite_status", "aof_last_write_status"] {
        report.field(name, &status);
    }
}

fn stats(s: &mut Server, report: &mut Info) {
    let [commands, bytes_in, bytes_out] = s.stats.rates(s.keys.now());
    let [channels, patterns, shards] =
        s.pubsub.subscribers.each_ref().map(|registry| registry.0.len() as i64);
    let [logins, denied_commands, denied_keys, denied_channels] = s.stats.denied.map(|count| count as i64);
    let traffic = s.stats.traffic;
    report.numbers(&[
        ("total_connections_received", s.stats.connections as i64),
        ("total_commands_processed", s.stats.commands_processed() as i64),
        ("instantaneous_ops_per_sec", commands),
        ("total_net_input_bytes", traffic.bytes_in as i64),
        ("total_net_output_bytes", traffic.bytes_out as i64),
        ("rejected_connections", s.stats.rejected_connections as i64),
        ("total_net_repl_input_bytes", s.replication.counters.bytes_in as i64),
        ("total_net_repl_output_bytes", s.replication.counters.bytes_out as i64),
        ("sync_full", s.replication.counters.full_syncs as i64),
        ("sync_partial_ok", s.replication.counters.partial_syncs as i64),
        ("sync_partial_err", s.replication.counters.refused_partial_syncs as i64),
        ("expired_subkeys", s.keys.counters.expired_fields as i64),
        ("expired_keys", s.keys.counters.expired as i64),
        ("evicted_keys", s.stats.evicted_keys as i64),
        ("evicted_scripts", s.stats.evicted_scripts as i64),
        ("keyspace_hits", s.keys.counters.hits as i64),
        ("keyspace_misses", s.keys.counters.misses as i64),
        ("pubsub_channels", channels),
        ("pubsub_patterns", patterns),
        ("pubsubshard_channels", shards),
        ("tracking_total_keys", s.tracking.readers.0.len() as i64),
        ("tracking_total_prefixes", s.tracking.prefixes.0.len() as i64),
        ("total_error_replies", s.stats.error_replies as i64),
        ("total_reads_processed", traffic.reads as i64),
        ("total_writes_processed", traffic.writes as i64),
        ("client_query_buffer_limit_disconnections", s.stats.input_overruns as i64),
        ("client_output_buffer_limit_disconnections", s.clients.limits.overruns as i64),
        ("acl_access_denied_auth", logins),
        ("acl_access_denied_cmd", denied_commands),
        ("acl_access_denied_key", denied_keys),
        ("acl_access_denied_channel", denied_channels),
    ]);
    report.field("instantaneous_input_kbps", &Ratio(bytes_in, 1024));
    report.field("instantaneous_output_kbps", &Ratio(bytes_out, 1024));
}

fn replication(s: &mut Server, report: &mut Info) {
    report.field("role", &if s.replication.is_replica { "slave" } else { "master" });
    if s.ask_protocol(ProtocolKind::Replication, |protocol, s| protocol.write_info(s, report)).is_none() {
        report.field("connected_slaves", &0);
        if s.needs_good_replicas() {
            report.field("min_slaves_good_slaves", &0);
        }
        report.field("master_failover_state", &"no-failover");
    }
    let history = &s.replication.history;
    report.field("master_replid", &history.id);
    report.field("master_replid2", &history.previous.map_or(Id::NONE, |(id, _)| id));
    let (start, end) = (history.backlog.start as i64, history.backlog.end as i64);
    report.numbers(&[
        ("master_repl_offset", end),
        ("second_repl_offset", history.previous.map_or(-1, |(_, end)| end as i64 + 1)),
        ("repl_backlog_active", history.is_kept.into()),
        ("repl_backlog_size", s.config.repl_backlog_size),
        ("repl_backlog_first_byte_offset", if history.is_kept { start + 1 } else { 0 }),
        ("repl_backlog_histlen", end - start),
    ]);
}

fn sentinel(s: &mut Server, report: &mut Info) {
    s.ask_protocol(ProtocolKind::Sentinel, |protocol, s| protocol.write_info(s, report));
}

/// Where the host cannot tell, the time spent in commands stands in.
fn cpu(s: &mut Server, report: &mut Info) {
    let in_commands = || [s.stats.commands.iter().map(|stats| stats.microseconds() as i64).sum(), 0];
    let [user, system] = s.host.cpu_time.as_ref().map_or_else(in_commands, |read| read());
    for (name, time) in [("used_cpu_sys", system), ("used_cpu_user", user)] {
        report.field(name, &format_args!("{}.{:06}", time / 1_000_000, time % 1_000_000));
    }
}

fn command_stats(s: &mut Server, report: &mut Info) {
    for (command, stats) in
        COMMANDS.iter().zip(&s.stats.commands).filter(|(_, it)| it.calls + it.rejected > 0)
    {
        let (name, calls, total) = (command.name, stats.calls, stats.microseconds());
        _ = write!(
            report.0,
            "cmdstat_{name}:calls={calls},usec={total},usec_per_call={},rejected_calls={},failed_calls={}\r\n",
            Ratio(total as i64, calls as i64),
            stats.rejected,
            stats.failed
        );
    }
}

fn latency_stats(s: &mut Server, report: &mut Info) {
    if s.config.value_of("latency-tracking") != b"yes" {
        return;
    }
    let wanted = s.config.value_of("latency-tracking-info-percentiles");
    let wanted = str::from_utf8(&wanted).unwrap_or_default();
    for (command, stats) in COMMANDS.iter().zip(&s.stats.commands).filter(|(_, it)| it.calls > 0) {
        let figure = |percent: &str| {
            let nanoseconds = stats.percentile(parse_double(percent.as_bytes())?);
            Some(format!("p{percent}={}.{:03}", nanoseconds / 1000, nanoseconds % 1000))
        };
        let figures: Vec<_> = wanted.split(' ').filter_map(figure).collect();
        _ = write!(report.0, "latency_percentiles_usec_{}:{}\r\n", command.name, figures.join(","));
    }
}

fn error_stats(s: &mut Server, report: &mut Info) {
    for (code, count) in &s.stats.errors {
        let code = String::from_utf8_lossy(code).replace([':', '#', '\r', '\n'], "_");
        _ = write!(report.0, "errorstat_{code}:count={count}\r\n");
    }
}

fn keyspace(s: &mut Server, report: &mut Info) {
    let now = s.keys.now();
    for (number, database) in s.keys.databases().iter().enumerate().filter(|(_, it)| !it.table().is_empty()) {
        let (keys, expires) = (database.table().len(), database.deadlines().len());
        let ttl = database.deadlines().mean().map_or(0, |mean| (mean - now).max(0));
        let hashes = database.field_deadlines().len();
        report.field(
            &format!("db{number}"),
            &format_args!("keys={keys},expires={expires},avg_ttl={ttl},subexpiry={hashes}"),
        );
    }
}

pub fn info(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let asked = |name: &str| args[1..].iter().any(|word| is(word, name));
    let (everything, usual) = (asked("all") || asked("everything"), args.len() == 1 || asked("default"));
    let is_shown =
        |name: &str| everything || asked(name) || usual && !matches!(name, "Commandstats" | "Latencystats");
    let mut report = Info::default();
    let sections = if s.protocols.has(ProtocolKind::Sentinel) { SENTINEL_SECTIONS } else { SECTIONS };
    for (name, section) in sections.iter().filter(|(name, _)| is_shown(name)) {
        let gap = if report.0.is_empty() { "" } else { "\r\n" };
        _ = write!(report.0, "{gap}# {name}\r\n");
        section(s, &mut report);
    }
    out.verbatim(report.0.as_bytes());
    Ok(())
}

pub fn role(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match s.protocols.get(ProtocolKind::Sentinel).or_else(|| s.protocols.get(ProtocolKind::Replication)) {
        Some(protocol) => protocol.write_role(s, out),
        None => {
            out.array(3);
            out.text("master");
            out.integer(s.replication.history.offset() as i64);
            out.array(0);
        }
    }
    Ok(())
}

pub fn time(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let now = s.keys.now();
    out.array(2);
    out.bulk(&Text::from(now / 1000));
    out.bulk(&Text::from(now % 1000 * 1000));
    Ok(())
}
