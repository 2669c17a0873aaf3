//! What must hold of the stores.

use minium::keyspace::SLOTS;
use minium::shard::Shard;
use minium::shard::mover::map::{Map, StoredMap};

use super::calls::{name_of, node_of};
use super::writers::{Fate, List, owner_of};
use crate::ensure;
use crate::network::{Network, Node};
use crate::reply::Value;

pub fn stored_map(network: &Network, node: usize) -> Option<Map> {
    let shard = Shard::of(&network.nodes[node].engine.as_ref()?.server)?;
    Some(StoredMap::parse(&shard.map).unwrap().map)
}

/// The version of the map at each node that is up and a shard.
pub fn versions(network: &Network) -> Vec<Option<i64>> {
    let version = |node: &Node| Some(Shard::of(&node.engine.as_ref()?.server)?.version);
    network.nodes.iter().map(version).collect()
}

/// Gives how many slots are served by the shards that are up.
pub fn no_slot_has_two_owners(network: &Network) -> Result<usize, String> {
    let maps = || (0..network.nodes.len()).filter_map(|node| stored_map(network, node)).collect::<Vec<_>>();
    let mut served = [0_u8; SLOTS / 8];
    for (index, node) in network.nodes.iter().enumerate() {
        let Some(shard) = node.engine.as_ref().and_then(|it| Shard::of(&it.server)) else { continue };
        for (all, refused) in served.iter_mut().zip(&shard.refused) {
            ensure!(
                *all & !refused == 0,
                "{} and another shard both serve a slot: {:?}",
                name_of(index),
                maps()
            );
            *all |= !refused;
        }
    }
    Ok(served.iter().map(|bits| bits.count_ones() as usize).sum())
}

fn text(value: &Value) -> &str {
    let Value::Text(text) = value else { panic!("{value:?} is not text") };
    text
}

pub fn keys_are_only_at_their_owner(
    network: &mut Network,
    map: &Map,
    stores: usize,
    databases: &[usize],
) -> Result<(), String> {
    for node in 0..stores {
        for database in databases {
            for key in network.ask(node, &format!("SELECT {database}; KEYS *")).items().iter().map(text) {
                ensure!(owner_of(map, key) == node, "{} has {key}, which it does not serve", name_of(node));
            }
        }
    }
    Ok(())
}

pub fn numbers_in(network: &mut Network, map: &Map, list: &List) -> Result<Vec<usize>, String> {
    let List { database, key, .. } = list;
    let found = network.ask(owner_of(map, key), &format!("SELECT {database}; LRANGE {key} 0 -1"));
    ensure!(matches!(found, Value::Array(_)), "{key} is not served: {found:?}");
    Ok(found.items().iter().map(|it| it.number() as usize).collect())
}

/// A push whose outcome is unknown may be anywhere, but only once.
pub fn no_push_is_repeated(List { key, pushes, .. }: &List, numbers: &[usize]) -> Result<(), String> {
    let mut is_seen = vec![false; pushes.len()];
    for &number in numbers {
        ensure!(pushes[number] != Fate::Refused, "{key} has {number}, which was refused");
        ensure!(!is_seen[number], "{key} has {number} twice");
        is_seen[number] = true;
    }
    Ok(())
}

pub fn acknowledged_pushes_are_in_place(
    List { key, pushes, .. }: &List,
    numbers: &[usize],
) -> Result<(), String> {
    let mut previous = 0;
    for (number, fate) in pushes.iter().enumerate() {
        if let Fate::Acknowledged(length) = *fate {
            let is_in_place = length > previous && numbers.get(length - 1) == Some(&number);
            ensure!(is_in_place, "{number} was acknowledged as element {length} of {key}, and is not");
            previous = length;
        }
    }
    Ok(())
}

pub fn shards_are_set_up_alike(network: &mut Network, map: &Map) -> Result<(), String> {
    for (node, name) in map.names.iter().map(|name| (node_of(name), name)) {
        for (what, command) in [("users", "ACL LIST"), ("settings", "CONFIG GET slowlog-max-len")] {
            ensure!(
                network.ask(node, command) == network.ask(0, command),
                "{name} has other {what} than the home"
            );
        }
    }
    Ok(())
}
