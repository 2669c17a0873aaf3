//! Figures about the store.

use std::fmt::{Display, Write};

use crate::commands::prelude::*;
use crate::memory;
use crate::server::REDIS_VERSION;
use crate::types::element::Text;

struct Report(String);

impl Report {
    fn field(&mut self, name: &str, value: &dyn Display) {
        _ = write!(self.0, "{name}:{value}\r\n");
    }

    fn numbers(&mut self, fields: &[(&str, i64)]) {
        fields.iter().for_each(|(name, value)| self.field(name, value));
    }
}

type Section = fn(&mut Server, &mut Report);

const SECTIONS: &[(&str, Section)] = &[
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", persistence),
    ("Stats", stats),
    ("Keyspace", keyspace),
];

fn server(s: &mut Server, report: &mut Report) {
    let uptime = (s.keys.now() - s.started) / 1000;
    report.field("redis_version", &REDIS_VERSION);
    report.field("minium_version", &env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", &"standalone");
    report.field("os", &s.host.runtime);
    report.field("run_id", &format_args!("{:020x}{:020x}", (s.run_id >> 64) as u64, s.run_id as u64));
    report.numbers(&[
        ("arch_bits", usize::BITS.into()),
        ("process_id", s.host.process_id.into()),
        ("tcp_port", s.host.port.into()),
        ("uptime_in_seconds", uptime),
        ("uptime_in_days", uptime / 86_400),
    ]);
}

fn clients(s: &mut Server, report: &mut Report) {
    report.field("connected_clients", &s.clients.len());
}

fn memory(_: &mut Server, report: &mut Report) {
    report.numbers(&[("used_memory", memory::used()), ("used_memory_rss", memory::reserved())]);
}

fn persistence(s: &mut Server, report: &mut Report) {
    let saving = &s.saving;
    let in_progress = (saving.running || saving.requested).into();
    report.numbers(&[
        ("loading", 0),
        ("rdb_changes_since_last_save", (s.changes - saving.changes_saved) as i64),
        ("rdb_bgsave_in_progress", in_progress),
        ("rdb_last_save_time", saving.last_save),
        ("rdb_saves", saving.finished as i64),
        ("aof_enabled", saving.enabled.into()),
        ("aof_rewrite_in_progress", in_progress),
        ("aof_rewrites", saving.finished as i64),
        ("aof_current_size", (saving.snapshot_bytes + saving.log_bytes) as i64),
        ("aof_base_size", saving.snapshot_bytes as i64),
    ]);
}

fn stats(s: &mut Server, report: &mut Report) {
    report.numbers(&[
        ("total_connections_received", s.stats.connections as i64),
        ("total_commands_processed", s.stats.commands_processed() as i64),
        ("expired_subkeys", s.keys.counters.expired_fields as i64),
        ("expired_keys", s.keys.counters.expired as i64),
        ("evicted_keys", s.stats.evicted_keys as i64),
        ("keyspace_hits", s.keys.counters.hits as i64),
        ("keyspace_misses", s.keys.counters.misses as i64),
    ]);
}

fn keyspace(s: &mut Server, report: &mut Report) {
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
    let everything = args.len() == 1 || ["default", "all", "everything"].into_iter().any(asked);
    let mut report = Report(String::new());
    for (name, section) in SECTIONS.iter().filter(|(name, _)| everything || asked(name)) {
        let gap = if report.0.is_empty() { "" } else { "\r\n" };
        _ = write!(report.0, "{gap}# {name}\r\n");
        section(s, &mut report);
    }
    out.verbatim(report.0.as_bytes());
    Ok(())
}

pub fn time(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let now = s.keys.now();
    out.array(2);
    out.bulk(&Text::from(now / 1000));
    out.bulk(&Text::from(now % 1000 * 1000));
    Ok(())
}
