//! The commands of a cluster's node.

mod describe;
mod members;
mod slots;

pub use describe::*;
pub use members::*;
pub use slots::*;

use crate::cluster::{Cluster, IS_BUILT};
use crate::commands::prelude::*;
use crate::replication::Id;
use crate::server::Mode;

const DISABLED: Error = Error::new(match IS_BUILT {
    true => "ERR This instance has cluster support disabled",
    false => "ERR this build has no Cluster: it is in 'minium', not 'minium/lite'",
});

/// Runs a command that replies OK.
#[inline]
fn change(
    s: &mut Server,
    out: &mut Reply,
    action: impl FnOnce(&mut Cluster, &mut Server) -> Outcome,
) -> Outcome {
    s.with_cluster(action).ok_or(DISABLED)?.map(|()| out.ok())
}

#[inline]
fn view(s: &Server) -> Outcome<&Cluster> {
    s.cluster.as_deref().filter(|_| IS_BUILT).ok_or(DISABLED)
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
    view(s)?;
    crate::table::write_help(s, args, out)
}

pub fn minium_bus(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.bulk(&s.with_cluster(|cluster, s| cluster.hear(s, args[2])).ok_or(DISABLED)??);
    Ok(())
}
