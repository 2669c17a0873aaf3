//! Joining, leaving, and changing roles.

use super::{DISABLED, change, known_node};
use crate::address::Address;
use crate::cluster::{Cluster, FailoverMode, ME};
use crate::server::prelude::*;
use crate::text::element::parse_integer;

/// A third argument is Redis's port for its bus, which here shares the clients'.
pub fn cluster_meet(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        if args.len() > 5 {
            return Err(Error::subcommand_syntax(args));
        }
        let port = parse_integer(args[3])
            .ok_or_else(|| Error::quoting("ERR Invalid base port specified: ", args[3], ""))?;
        let address = port.try_into().ok().and_then(|port| Address::new(args[2], port).ok());
        let invalid = || Error::quoting("ERR Invalid node address specified: ", &args[2..4].join(&b':'), "");
        cluster.meet(s, address.ok_or_else(invalid)?);
        Ok(())
    })
}

pub fn cluster_forget(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| match known_node(cluster, args[2])? {
        ME => Err("ERR I tried hard but I can't forget myself...".into()),
        index if index == cluster.primary_of(ME) => Err("ERR Can't forget my master!".into()),
        index => {
            cluster.forget(s, index);
            Ok(())
        }
    })
}

pub fn cluster_replicate(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        let (index, me) = (known_node(cluster, args[2])?, cluster.me());
        if index == ME {
            return Err("ERR Can't replicate myself".into());
        }
        if cluster.nodes[index].primary.is_some() {
            return Err("ERR I can only replicate a master, not a replica.".into());
        }
        if me.primary.is_none() && (!me.slots.is_empty() || s.keys.total_len() > 0) {
            return Err("ERR To set a master the node must be empty and without assigned slots.".into());
        }
        cluster.replicate(index);
        cluster.ping_all(s);
        Ok(())
    })
}

pub fn cluster_failover(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        let kind = match args[2..] {
            [] => FailoverMode::Agreed,
            [option] if is(option, "force") => FailoverMode::Forced,
            [option] if is(option, "takeover") => FailoverMode::Takeover,
            _ => return Err(Error::SYNTAX),
        };
        let head = cluster.primary_of(ME);
        let is_linked = cluster.nodes[head].contact.link.as_ref().is_some_and(|it| it.is_up(s));
        if head == ME {
            return Err("ERR You should send CLUSTER FAILOVER to a replica".into());
        }
        if kind == FailoverMode::Agreed && (cluster.nodes[head].has_failed() || !is_linked) {
            return Err("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE".into());
        }
        cluster.start_manual_failover(s, kind);
        Ok(())
    })
}

pub fn cluster_reset(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        let is_hard = match args[2..] {
            [] => false,
            [option] if is(option, "hard") || is(option, "soft") => is(option, "hard"),
            _ => return Err(Error::SYNTAX),
        };
        if cluster.me().primary.is_none() && s.keys.total_len() > 0 {
            return Err("ERR CLUSTER RESET can't be called with master nodes containing keys".into());
        }
        cluster.reset(s, is_hard);
        Ok(())
    })
}

pub fn cluster_saveconfig(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, _| {
        cluster.touch();
        Ok(())
    })
}

pub fn cluster_set_config_epoch(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, _| {
        let epoch = integer(args[2])?;
        if !(0..1 << 61).contains(&epoch) {
            return Err(format!("ERR Invalid config epoch specified: {epoch}").into());
        }
        if cluster.nodes.len() > 1 {
            return Err(
                "ERR The user can assign a config epoch only when the node does not know any other node."
                    .into(),
            );
        }
        if cluster.me().epoch != 0 {
            return Err("ERR Node config epoch is already non-zero".into());
        }
        cluster.set_own_epoch(epoch as u64);
        Ok(())
    })
}

pub fn cluster_bumpepoch(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let (is_new, epoch) =
        Cluster::change(s, |cluster, _| (cluster.bump_epoch(), cluster.me().epoch)).ok_or(DISABLED)?;
    out.status(&format!("{} {epoch}", if is_new { "BUMPED" } else { "STILL" }));
    Ok(())
}
