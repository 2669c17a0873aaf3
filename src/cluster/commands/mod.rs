//! The commands of a cluster's node.

mod describe;
mod members;
mod slots;

pub use describe::*;
pub use members::*;
pub use slots::*;

use std::cell::Ref;

use super::Cluster;
use crate::server::Id;
use crate::server::Mode;
use crate::server::missing_parts::CLUSTER_DISABLED as DISABLED;
use crate::server::prelude::*;

/// Runs a command that replies OK.
fn change(
    s: &mut Server,
    out: &mut Reply,
    action: impl FnOnce(&mut Cluster, &mut Server) -> Outcome,
) -> Outcome {
    Cluster::change(s, action).ok_or(DISABLED)?.map(|()| out.ok())
}

fn view(s: &Server) -> Outcome<Ref<'_, Cluster>> {
    Cluster::of(s).ok_or(DISABLED)
}

fn node_named(cluster: &Cluster, name: &[u8], lead: &str) -> Outcome<usize> {
    Id::parse(name).and_then(|id| cluster.find(id)).ok_or_else(|| Error::quoting(lead, name, ""))
}

fn known_node(cluster: &Cluster, name: &[u8]) -> Outcome<usize> {
    node_named(cluster, name, "ERR Unknown node ")
}

fn set_mode(s: &mut Server, out: &mut Reply, mode: Mode, is_on: bool) -> Outcome {
    view(s)?;
    s.client().mode.set(mode, is_on);
    out.ok();
    Ok(())
}

pub fn asking(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    set_mode(s, out, Mode::ASKING, true)
}

pub fn readonly(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    set_mode(s, out, Mode::READONLY, true)
}

pub fn readwrite(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    set_mode(s, out, Mode::READONLY, false)
}

pub fn cluster_help(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !s.protocols.has(crate::server::ProtocolKind::Cluster) {
        return Err(DISABLED);
    }
    crate::table::write_help(s, args, out)
}

pub fn minium_bus(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.bulk(&Cluster::change(s, |cluster, s| cluster.receive(s, args[2])).ok_or(DISABLED)??);
    Ok(())
}
