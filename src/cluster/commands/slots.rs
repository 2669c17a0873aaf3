//! Slots: their keys, giving them to nodes, and moving them.

use super::{change, known_node, node_named, view};
use crate::cluster::{Cluster, ME};
use crate::keyspace::{SLOTS, slot_of};
use crate::server::prelude::*;
use crate::text::element::parse_integer;

fn as_slot(number: i64) -> Option<u16> {
    (0..SLOTS as i64).contains(&number).then_some(number as u16)
}

fn slot(word: &[u8]) -> Outcome<u16> {
    parse_integer(word).and_then(as_slot).ok_or("ERR Invalid or out of range slot".into())
}

pub fn cluster_keyslot(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    view(s)?;
    out.count(slot_of(args[2]).into());
    Ok(())
}

pub fn cluster_countkeysinslot(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    view(s)?;
    out.count(s.keys.count_in_slot(as_slot(integer(args[2])?).ok_or("ERR Invalid slot")?));
    Ok(())
}

pub fn cluster_getkeysinslot(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    view(s)?;
    let (slot, most) = (as_slot(integer(args[2])?), integer(args[3])?);
    let slot = slot.filter(|_| most >= 0).ok_or("ERR Invalid slot or number of keys")?;
    let keys = s.keys.keys_in_slot(slot, saturated(most));
    out.array(keys.len());
    keys.iter().for_each(|key| out.bulk(key));
    Ok(())
}

/// Takes the slots, or gives them up. `width` is 2 where the arguments are ranges.
fn set_served(s: &mut Server, args: Args, out: &mut Reply, width: usize, adds: bool) -> Outcome {
    change(s, out, |cluster, s| {
        if !args.len().is_multiple_of(width) {
            return Err(Error::arity(s.client().last_command.map_or("cluster", |command| command.name)));
        }
        let bounds = args[2..].iter().map(|word| slot(word)).collect::<Outcome<Vec<_>>>()?;
        let (mut slots, mut is_named) = (Vec::new(), vec![false; SLOTS]);
        for (first, last) in bounds.chunks(width).map(|range| (range[0], range[width - 1])) {
            if first > last {
                return Err(
                    format!("ERR start slot number {first} is greater than end slot number {last}").into()
                );
            }
            for slot in first..=last {
                let fault =
                    match (cluster.owner(slot), std::mem::replace(&mut is_named[usize::from(slot)], true)) {
                        (Some(_), _) if adds => "is already busy",
                        (None, _) if !adds => "is already unassigned",
                        (_, true) => "specified multiple times",
                        _ => {
                            slots.push(slot);
                            continue;
                        }
                    };
                return Err(format!("ERR Slot {slot} {fault}").into());
            }
        }
        if adds && cluster.me().primary.is_some() {
            return Err("ERR A replica cannot be given slots.".into());
        }
        for slot in &slots {
            cluster.importing.remove(slot);
        }
        cluster.assign(&slots, adds.then_some(ME));
        Ok(())
    })
}

pub fn cluster_addslots(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    set_served(s, args, out, 1, true)
}

pub fn cluster_addslotsrange(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    set_served(s, args, out, 2, true)
}

pub fn cluster_delslots(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    set_served(s, args, out, 1, false)
}

pub fn cluster_delslotsrange(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    set_served(s, args, out, 2, false)
}

pub fn cluster_flushslots(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        if s.keys.total_len() > 0 {
            return Err("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.".into());
        }
        cluster.assign(&cluster.slots_of(ME), None);
        Ok(())
    })
}

fn primary(cluster: &Cluster, index: usize) -> Outcome<usize> {
    cluster.nodes[index].primary.is_none().then_some(index).ok_or("ERR Target node is not a master".into())
}

/// Ends a move. The node that has taken the slot in claims it under a new epoch, and says so at once.
fn settle(cluster: &mut Cluster, s: &mut Server, slot: u16, target: usize) -> Outcome {
    if cluster.owner(slot) == Some(ME) && target != ME && s.keys.count_in_slot(slot) > 0 {
        let cause = "to a different node while I still hold keys for this hash slot.";
        return Err(format!("ERR Can't assign hashslot {slot} {cause}").into());
    }
    cluster.migrating.remove(&slot);
    cluster.reassign(s, &[slot], target);
    if target == ME && cluster.importing.remove(&slot).is_some() {
        cluster.bump_epoch();
        cluster.ping_all(s);
    }
    Ok(())
}

pub fn cluster_setslot(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    change(s, out, |cluster, s| {
        if cluster.me().primary.is_some() {
            return Err("ERR Please use SETSLOT only with masters.".into());
        }
        let (slot, other) =
            (slot(args[2])?, |name| node_named(cluster, name, "ERR I don't know about node "));
        match (&*keyword(args[3]), &args[4..], cluster.owner(slot) == Some(ME)) {
            (b"migrating", [_], false) => {
                return Err(format!("ERR I'm not the owner of hash slot {slot}").into());
            }
            (b"importing", [_], true) => {
                return Err(format!("ERR I'm already the owner of hash slot {slot}").into());
            }
            (b"migrating" | b"importing", [name], is_own) => {
                let id = cluster.nodes[primary(cluster, other(name)?)?].id;
                if is_own { &mut cluster.migrating } else { &mut cluster.importing }.insert(slot, id);
            }
            (b"stable", [], _) => _ = (cluster.migrating.remove(&slot), cluster.importing.remove(&slot)),
            (b"node", [name], _) => settle(cluster, s, slot, primary(cluster, known_node(cluster, name)?)?)?,
            _ => {
                return Err(
                    "ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP".into()
                );
            }
        }
        cluster.touch();
        Ok(())
    })
}
