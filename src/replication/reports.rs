//! What INFO and ROLE say of replication.

use super::{LinkState, Replication, Upstream};
use crate::resp::Reply;
use crate::server::{Info, Server};
use crate::text::element::Text;

fn write_upstream(s: &Server, upstream: &Upstream, now: i64, info: &mut Info) {
    let state = upstream.state();
    let is_up = state == LinkState::Connected;
    let offset = s.replication.history.offset() as i64;
    let silence = (now - upstream.heard_at).max(0) / 1000;
    info.field("master_host", &upstream.address.host);
    info.field("master_port", &upstream.address.port);
    info.field("master_link_status", &if is_up { "up" } else { "down" });
    info.field("master_link_state", &state.name());
    if let Some(error) = &upstream.error {
        info.field("master_link_error", error);
    }
    if let Some(name) = &s.replication.foreign_index {
        info.field("master_index_left_out", name);
    }
    info.numbers(&[
        ("master_last_io_seconds_ago", if is_up { silence } else { -1 }),
        ("master_sync_in_progress", (state == LinkState::Syncing).into()),
        ("slave_read_repl_offset", offset),
        ("slave_repl_offset", offset),
    ]);
    if state == LinkState::Syncing {
        let received = upstream.received() as i64;
        info.numbers(&[("master_sync_read_bytes", received), ("master_sync_last_io_seconds_ago", silence)]);
    }
    if !is_up {
        let seconds = upstream.down_since.map_or(-1, |since| (now - since) / 1000);
        info.field("master_link_down_since_seconds", &seconds);
    }
    info.numbers(&[
        ("slave_priority", s.config.replica_priority),
        ("slave_read_only", s.config.replica_read_only.into()),
        ("replica_announced", s.config.replica_announced.into()),
    ]);
}

/// The fields between the role and those of the history.
pub(super) fn write_info(replication: &Replication, s: &mut Server, info: &mut Info) {
    let now = s.keys.now();
    if let Some(upstream) = &replication.upstream {
        write_upstream(s, upstream, now, info);
    }
    info.field("connected_slaves", &replication.replicas.iter().len());
    if let Some(good) = replication.good_replicas(s) {
        info.field("min_slaves_good_slaves", &good);
    }
    for (index, replica) in replication.replicas.iter().enumerate() {
        let (host, port) = (replica.options.host.as_deref().unwrap_or_default(), replica.options.port);
        let (state, offset, lag) = (replica.state_name(), replica.acknowledged, replica.lag(now));
        info.field(
            &format!("slave{index}"),
            &format_args!("ip={host},port={port},state={state},offset={offset},lag={lag}"),
        );
    }
    let failover = match (&replication.failover, replication.is_replica()) {
        (None, _) => "no-failover",
        (Some(_), false) => "waiting-for-sync",
        (Some(_), true) => "failover-in-progress",
    };
    info.field("master_failover_state", &failover);
}

pub(super) fn write_role(replication: &Replication, s: &Server, out: &mut Reply) {
    let offset = s.replication.history.offset() as i64;
    if let Some(upstream) = &replication.upstream {
        out.array(5);
        out.text("slave");
        out.text(&upstream.address.host);
        out.integer(upstream.address.port.into());
        out.text(match upstream.state() {
            LinkState::Down | LinkState::Stopped => "connect",
            LinkState::Syncing => "sync",
            state => state.name(),
        });
        return out.integer(if upstream.state() == LinkState::Connected { offset } else { -1 });
    }
    let online = || replication.replicas.iter().filter(|replica| replica.has_snapshot());
    out.array(3);
    out.text("master");
    out.integer(offset);
    out.array(online().count());
    for replica in online() {
        out.array(3);
        out.text(replica.options.host.as_deref().unwrap_or_default());
        out.bulk(&Text::from(replica.options.port));
        out.bulk(&Text::from(replica.acknowledged as i64));
    }
}
