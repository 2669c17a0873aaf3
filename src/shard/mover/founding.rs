//! Storing the first map. Several clients may do so at once, or go on where one broke off.

use super::host::{Host, Value};
use super::map::Map;
use super::{Fault, Outcome};

impl<V: Value> Host<V> {
    /// The client sees the map that each shard ends up with, and refuses one that is not what it asked for.
    pub async fn found(&self, map: &Map) -> Outcome<(), V> {
        if map.names.len() > 1 {
            for name in &map.names {
                self.check_unused(name, map.home()).await?;
            }
        }
        // The home comes last: once it has a map, all have.
        for name in map.names.iter().rev() {
            self.adopt(&self.offer(name, map).await?).await?;
        }
        Ok(())
    }

    /// Shards that have keys while their home has no map were not left by a start that broke off.
    async fn check_unused(&self, name: &str, home: &str) -> Outcome<(), V> {
        // In this order, since another client may have stored the map and written since the last look.
        if !self.has_keys(name).await? || self.read_map(home).await?.is_some() {
            return Ok(());
        }
        Err(Fault::Mismatch(match self.read_map(name).await? {
            Some(_) => format!("The store that was given as \"{home}\" is not that shard"),
            None => format!("The store for \"{name}\" must be empty"),
        }))
    }
}
