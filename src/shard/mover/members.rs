//! Reading and changing what one shard has stored of the map.

use super::host::{Call, Host, Value, bytes};
use super::map::{Map, StoredMap};
use super::{Fault, Outcome};

impl<V: Value> Host<V> {
    pub async fn read_map(&self, name: &str) -> Outcome<Option<Map>, V> {
        match self.send(Call::new(name, "MINIUM SHARD-MAP")).await {
            Ok(reply) => reply.bytes().map(|json| parse(name, &json)).transpose(),
            Err(fault) if fault.is_refusal("ERR unknown command") => {
                Err(Fault::Mismatch(format!("The shard \"{name}\" is not a Minium store")))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Reads the map at its home, and shows it to the client.
    pub async fn refresh(&self, home: &str) -> Outcome<Map, V> {
        let lost = || Fault::Mismatch(format!("The shard \"{home}\" has lost its map"));
        let map = self.read_map(home).await?.ok_or_else(lost)?;
        self.adopt(&map).await?;
        Ok(map)
    }

    /// Gives the map that the shard has then: this one, unless it had one of this version or later.
    pub async fn offer(&self, name: &str, map: &Map) -> Outcome<Map, V> {
        self.offer_as(name, map, map.version).await
    }

    pub async fn offer_as(&self, name: &str, map: &Map, version: i64) -> Outcome<Map, V> {
        let stored = StoredMap { name: name.into(), map: map.clone() };
        let call = Call::new(name, &format!("MINIUM SHARD-SET {version}"))
            .with(serde_json::to_vec(&stored).expect("a map has only strings and numbers"));
        let call = map.refused_by(name).into_iter().fold(call, Call::with);
        parse(name, &bytes(&self.send(call).await?)?)
    }

    /// Offers the map to one shard after another. Stops at the first that has a later one, and gives that.
    pub async fn offer_in_turn(&self, names: &[&str], map: &Map) -> Outcome<Option<Map>, V> {
        for (index, name) in names.iter().enumerate() {
            if names[..index].contains(name) {
                continue;
            }
            let stored = self.offer(name, map).await?;
            if stored.version > map.version {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }

    pub async fn has_keys(&self, name: &str) -> Outcome<bool, V> {
        let info = bytes(&self.send(Call::new(name, "INFO keyspace")).await?)?;
        Ok(info.split(|byte| *byte == b'\n').any(|line| matches!(line, [b'd', b'b', b'0'..=b'9', ..])))
    }
}

fn parse<V>(expected: &str, json: &[u8]) -> Outcome<Map, V> {
    let unreadable = || Fault::Mismatch(format!("The map of the shard \"{expected}\" cannot be read"));
    let StoredMap { name, map } = StoredMap::parse(json).ok_or_else(unreadable)?;
    if name != expected {
        let message = format!("The store that was given as \"{expected}\" is the shard \"{name}\"");
        return Err(Fault::Mismatch(message));
    }
    Ok(map)
}
