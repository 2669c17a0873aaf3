//! What a sentinel knows, in the forms that clients read.

use super::{with, with_group};
use crate::sentinel::{Group, Kind, Member};
use crate::server::prelude::*;

fn flags(s: &Server, group: &Group, member: &Member) -> String {
    let is_primary = member.kind == Kind::Primary;
    let flags = [
        (member.is_down(), "s_down"),
        (is_primary && group.down_since.is_some(), "o_down"),
        (true, member.kind_name()),
        (!member.is_connected(s), "disconnected"),
        (member.seen.agrees_at.is_some(), "master_down"),
        (is_primary && group.is_failing_over(), "failover_in_progress"),
    ];
    flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect::<Vec<_>>().join(",")
}

fn write_member(s: &mut Server, group: &Group, member: &Member, out: &mut Reply) {
    let (now, seen, options, report) = (s.keys.now(), &member.seen, &group.options, &member.seen.report);
    let ago = |time: i64| now - time.max(s.started);
    let mut texts = vec![
        ("name", if member.kind == Kind::Primary { group.name.clone() } else { member.name() }),
        ("ip", member.address.host.clone()),
        ("port", member.address.port.to_string()),
        ("runid", member.id.map(|id| id.to_string()).unwrap_or_default()),
        ("flags", flags(s, group, member)),
    ];
    let mut numbers = vec![
        ("link-pending-commands", seen.link.as_ref().map_or(0, |link| link.unanswered() as i64)),
        ("last-ping-sent", seen.silent_since.map_or(0, ago)),
        ("last-ok-ping-reply", ago(seen.available_at)),
        ("last-ping-reply", ago(seen.answered_at)),
        ("down-after-milliseconds", options.down_after),
    ];
    numbers.extend(seen.down_since.map(|since| ("s-down-time", ago(since))));
    if member.kind == Kind::Peer {
        texts.push(("voted-leader", seen.vote.map_or("?".into(), |(leader, _)| leader.to_string())));
        let epoch = seen.vote.map_or(0, |(_, epoch)| epoch as i64);
        numbers.extend([("last-hello-message", ago(seen.hello_heard_at)), ("voted-leader-epoch", epoch)]);
    } else {
        texts.push(("role-reported", if report.follows.is_some() { "slave" } else { "master" }.into()));
        numbers.extend([("info-refresh", ago(report.at)), ("role-reported-time", ago(seen.steady_since))]);
    }
    if member.kind == Kind::Primary {
        numbers.extend(group.down_since.map(|since| ("o-down-time", ago(since))));
        numbers.extend([
            ("config-epoch", group.config_epoch as i64),
            ("num-slaves", group.of_kind(Kind::Replica).count() as i64),
            ("num-other-sentinels", group.of_kind(Kind::Peer).count() as i64),
            ("quorum", options.quorum),
            ("failover-timeout", options.failover_timeout),
            ("parallel-syncs", options.parallel_syncs),
        ]);
    } else if member.kind == Kind::Replica {
        texts.push(("master-link-status", if report.is_linked { "ok" } else { "err" }.into()));
        texts.push(("master-host", report.follows.as_ref().map_or("?".into(), |it| it.host.clone())));
        numbers.extend([
            ("master-port", report.follows.as_ref().map_or(0, |it| it.port.into())),
            ("master-link-down-time", report.unlinked_ms),
            ("slave-priority", report.priority),
            ("slave-repl-offset", report.offset),
            ("replica-announced", report.is_announced.into()),
        ]);
    }
    texts.extend(numbers.into_iter().map(|(name, number)| (name, number.to_string())));
    out.map(texts.len());
    texts.iter().for_each(|(name, text)| out.field(name).text(text));
}

pub fn sentinel_masters(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, s| {
        out.array(sentinel.groups.len());
        sentinel.groups.iter().for_each(|group| write_member(s, group, group.primary(), out));
        Ok(())
    })
}

pub fn sentinel_master(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with_group(s, args, |group, context| {
        write_member(context.s, group, group.primary(), out);
        Ok(())
    })
}

fn list(s: &mut Server, args: Args, out: &mut Reply, kind: Kind) -> Outcome {
    with_group(s, args, |group, context| {
        let listed =
            || group.of_kind(kind).filter(|it| it.seen.report.is_announced || it.seen.report.at == 0);
        out.array(listed().count());
        listed().for_each(|member| write_member(context.s, group, member, out));
        Ok(())
    })
}

pub fn sentinel_replicas(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, out, Kind::Replica)
}

pub use sentinel_replicas as sentinel_slaves;

pub fn sentinel_sentinels(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, out, Kind::Peer)
}

pub fn sentinel_get_master_addr_by_name(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, _| {
        match sentinel.group(args[2]).map(|index| &sentinel.groups[index].primary().address) {
            Some(address) => {
                out.array(2);
                out.text(&address.host);
                out.text(&address.port.to_string());
            }
            None => out.null_array(),
        }
        Ok(())
    })
}

pub fn sentinel_myid(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, _| {
        out.bulk(&sentinel.own.id.0);
        Ok(())
    })
}

pub fn sentinel_ckquorum(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with_group(s, args, |group, _| {
        let usable = 1 + group.of_kind(Kind::Peer).filter(|peer| !peer.is_down()).count();
        let lacks = [
            ((usable as i64) < group.options.quorum, "specified quorum for this master"),
            (usable < group.majority(), "majority and authorize a failover"),
        ];
        let lacks = lacks.iter().filter(|(is_lacking, _)| *is_lacking);
        let causes: Vec<_> =
            lacks.map(|(_, aim)| format!("Not enough available Sentinels to reach the {aim}")).collect();
        if !causes.is_empty() {
            return Err(format!("NOQUORUM {usable} usable Sentinels. {}", causes.join(". ")).into());
        }
        out.status(&format!(
            "OK {usable} usable Sentinels. Quorum and failover authorization can be reached"
        ));
        Ok(())
    })
}
