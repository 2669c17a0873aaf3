//! The cluster as this node sees it, in the forms that clients and tools read.

use std::fmt::Write;

use super::{known_node, view};
use crate::address::Address;
use crate::cluster::{Cluster, Health, ME, Node};
use crate::server::prelude::*;

/// A node that no other has reached yet is where its client found it.
fn host<'a>(s: &'a Server, node: &'a Node) -> &'a str {
    let host = &node.endpoint.address.host;
    if host.is_empty() { Address::host_of(s.clients[s.current].origin.local()) } else { host }
}

fn describe(s: &Server, cluster: &Cluster, index: usize) -> String {
    let (node, head) = (&cluster.nodes[index], &cluster.nodes[cluster.primary_of(index)]);
    let (id, host, port, contact) = (node.id, host(s, node), node.endpoint.address.port, &node.contact);
    let own = if index == ME { "myself," } else { "" };
    let (role, primary) = node.primary.map_or(("master", "-".into()), |id| ("slave", id.to_string()));
    let health = match contact.health {
        Health::Ok => "",
        Health::Suspected => ",fail?",
        Health::Failed(_) => ",fail",
    };
    let is_linked = index == ME || contact.link.as_ref().is_some_and(|link| link.is_up(s));
    let mut line = format!(
        "{id} {host}:{port}@{port} {own}{role}{health} {primary} {} {} {} {}connected",
        contact.ping_sent.unwrap_or(0),
        contact.pong_at.unwrap_or(0),
        head.epoch,
        if is_linked { "" } else { "dis" },
    );
    for [first, last] in &node.slots {
        _ = if first == last { write!(line, " {first}") } else { write!(line, " {first}-{last}") };
    }
    for (arrow, moves) in [("->-", &cluster.migrating), ("-<-", &cluster.importing)] {
        moves
            .iter()
            .filter(|_| index == ME)
            .for_each(|(slot, other)| _ = write!(line, " [{slot}{arrow}{other}]"));
    }
    line
}

pub fn cluster_nodes(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    let lines: String = (0..cluster.nodes.len()).map(|index| describe(s, cluster, index) + "\n").collect();
    out.verbatim(lines.as_bytes());
    Ok(())
}

pub fn cluster_replicas(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    let primary = known_node(cluster, args[2])?;
    if cluster.nodes[primary].primary.is_some() {
        return Err("ERR The specified node is not a master".into());
    }
    out.array(cluster.replicas_of(primary).count());
    let replicas = cluster.replicas_of(primary).filter_map(|node| cluster.find(node.id));
    replicas.for_each(|index| out.text(&describe(s, cluster, index)));
    Ok(())
}

pub use cluster_replicas as cluster_slaves;

fn write_url(node: &Node, out: &mut Reply) {
    if let Some(url) = &node.endpoint.url {
        out.field("url").text(&url.host);
    }
}

pub fn cluster_slots(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    let mut runs: Vec<_> = cluster.voters().flat_map(|node| &node.slots).collect();
    runs.sort_unstable();
    out.array(runs.len());
    for [first, last] in runs {
        let owner = cluster.owner(*first).unwrap_or(ME);
        let replicas = || cluster.replicas_of(owner).filter(|node| !node.has_failed());
        out.array(3 + replicas().count());
        for slot in [first, last] {
            out.count((*slot).into());
        }
        for node in [&cluster.nodes[owner]].into_iter().chain(replicas()) {
            out.array(4);
            out.text(host(s, node));
            out.count(node.endpoint.address.port.into());
            out.bulk(&node.id.0);
            out.map(node.endpoint.url.iter().len());
            write_url(node, out);
        }
    }
    Ok(())
}

pub fn cluster_shards(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    let heads = || (0..cluster.nodes.len()).filter(|index| cluster.nodes[*index].primary.is_none());
    out.array(heads().count());
    for head in heads() {
        let slots = cluster.nodes[head].slots.as_flattened();
        out.map(2);
        out.field("slots").array(slots.len());
        slots.iter().for_each(|slot| out.count((*slot).into()));
        out.field("nodes").array(1 + cluster.replicas_of(head).count());
        for node in [&cluster.nodes[head]].into_iter().chain(cluster.replicas_of(head)) {
            let offset =
                if node.id == cluster.me().id { s.replication.history.offset() } else { node.contact.offset };
            out.map(7 + node.endpoint.url.iter().len());
            out.field("id").bulk(&node.id.0);
            out.field("port").count(node.endpoint.address.port.into());
            out.field("ip").text(host(s, node));
            out.field("endpoint").text(host(s, node));
            write_url(node, out);
            out.field("role").text(if node.primary.is_some() { "replica" } else { "master" });
            out.field("replication-offset").integer(offset as i64);
            out.field("health").text(if node.has_failed() { "fail" } else { "online" });
        }
    }
    Ok(())
}

pub fn cluster_info(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    let slots = |is_counted: fn(Health) -> bool| {
        cluster.voters().filter(|node| is_counted(node.contact.health)).map(Node::slot_count).sum::<usize>()
            as u64
    };
    let mut text = format!("cluster_state:{}\r\n", if cluster.is_up() { "ok" } else { "fail" });
    for (name, value) in [
        ("slots_assigned", slots(|_| true)),
        ("slots_ok", slots(|health| health == Health::Ok)),
        ("slots_pfail", slots(|health| health == Health::Suspected)),
        ("slots_fail", slots(|health| matches!(health, Health::Failed(_)))),
        ("known_nodes", cluster.nodes.len() as u64),
        ("size", cluster.voters().count() as u64),
        ("current_epoch", cluster.epoch),
        ("my_epoch", cluster.nodes[cluster.primary_of(ME)].epoch),
        ("stats_messages_sent", cluster.traffic().messages_sent),
        ("stats_messages_received", cluster.traffic().messages_received),
        ("stats_bytes_sent", cluster.traffic().bytes_sent),
    ] {
        _ = write!(text, "cluster_{name}:{value}\r\n");
    }
    out.verbatim(text.as_bytes());
    Ok(())
}

pub fn cluster_myid(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.bulk(&view(s)?.me().id.0);
    Ok(())
}

pub fn cluster_myshardid(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.bulk(&view(s)?.me().shard.0);
    Ok(())
}

pub fn cluster_count_failure_reports(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let cluster = &*view(s)?;
    out.count(cluster.nodes[known_node(cluster, args[2])?].contact.reports.len());
    Ok(())
}
