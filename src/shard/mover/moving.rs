//! Carrying out the move that a map names.
//!
//! A move takes three versions of the map. In the first, which the home decides, nobody serves the slots while their
//! keys are copied. The source decides the second: the slots go to the target, or stay if the copy has failed, and the
//! other shard drops its keys. The third has no move.
//!
//! Each step can be repeated, and is refused once the map has gone on. So any client can finish a move that another
//! has left, or work beside it.

use super::host::{Call, Host, Request, Value, bytes, items, tuple, unexpected};
use super::map::{Map, Move, Phase};
use super::{Fault, Outcome};
use crate::types::extension::FIRST_CURSOR;

/// How a shard refuses a step of another version.
const STALE: &str = "STALEMAP";

/// How far a walk over a move's keys at its source has come.
struct Position {
    database: i64,
    cursor: Vec<u8>,
}

impl Position {
    fn start() -> Option<Self> {
        Some(Self { database: 0, cursor: FIRST_CURSOR.into() })
    }
}

impl<V: Value> Host<V> {
    /// Gives a map in which all slots are served. `setbacks` gains why a move was called off, or why the map still has
    /// one: the shard that has keys to drop could not.
    pub async fn finish_move(&self, mut map: Map, setbacks: &mut Vec<Fault<V>>) -> Outcome<Map, V> {
        while let Some(moving) = &map.moving {
            if moving.phase == Phase::Copy {
                map = self.copy(&map, moving, setbacks).await?;
                continue;
            }
            // The home comes second, so that no client is sent to a shard that would still refuse it.
            if let Some(later) = self.offer_in_turn(&[&moving.to, map.home()], &map).await? {
                map = later;
                continue;
            }
            match self.drop_keys(&map, moving).await {
                Ok(later) => map = later,
                // The next offer finds the later map.
                Err(fault) if fault.is_refusal(STALE) => {}
                Err(fault) => {
                    setbacks.push(fault);
                    break;
                }
            }
        }
        Ok(map)
    }

    /// Whether a move succeeds is decided at its source, by the first map of the next version to arrive there.
    async fn copy(&self, map: &Map, moving: &Move, setbacks: &mut Vec<Fault<V>>) -> Outcome<Map, V> {
        let next = match self.copy_keys(map, moving).await {
            Ok(Some(later)) => return Ok(later),
            Ok(None) => map.after_copy(moving),
            Err(fault) if fault.is_refusal(STALE) => return Ok(map.clone()),
            // The target is full or down, say. The slots go back into service where they were.
            Err(fault) => {
                setbacks.push(fault);
                map.after_failed_copy(moving)
            }
        };
        self.offer(&moving.from, &next).await
    }

    /// Copies nothing if a shard has a later map, and gives that.
    async fn copy_keys(&self, map: &Map, moving: &Move) -> Outcome<Option<Map>, V> {
        if let Some(later) = self.offer_in_turn(&[&moving.to, &moving.from, map.home()], map).await? {
            return Ok(Some(later));
        }
        let mut next = Position::start();
        while let Some(position) = next {
            let scope = format!("{} {}", map.version, position.database);
            let (entries, following) = self.walk("SHARD-READ", map, moving, position).await?;
            let (mut entries, mut whole) = (items(entries)?.into_iter(), Vec::new());
            while let (Some(key), Some(deadline), Some(value)) =
                (entries.next(), entries.next(), entries.next())
            {
                if value.is_empty_string() {
                    self.copy_in_parts(moving, &scope, &bytes(&key)?).await?;
                } else {
                    whole.extend([key, deadline, value]);
                }
            }
            if !whole.is_empty() {
                self.send(Call::new(&moving.to, &format!("MINIUM SHARD-WRITE {scope}")).relaying(whole))
                    .await?;
            }
            next = following;
        }
        Ok(None)
    }

    /// `scope` has the map's version and the key's database.
    async fn copy_in_parts(&self, moving: &Move, scope: &str, key: &[u8]) -> Outcome<(), V> {
        let mut next = Some(FIRST_CURSOR.to_vec());
        while let Some(cursor) = next {
            let read = Call::new(&moving.from, &format!("MINIUM SHARD-READ-PART {scope}"));
            let [following, part] = tuple(self.send_after_yielding(read.with(key).with(cursor)).await?)?;
            let write = Call::new(&moving.to, &format!("MINIUM SHARD-WRITE-PART {scope}"));
            self.send(write.with(key).relaying([part])).await?;
            next = following.bytes();
        }
        Ok(())
    }

    /// Gives a later map.
    async fn drop_keys(&self, map: &Map, moving: &Move) -> Outcome<Map, V> {
        if let Some(later) = self.offer_in_turn(&[&moving.from], map).await? {
            return Ok(later);
        }
        let mut next = Position::start();
        while let Some(position) = next {
            (_, next) = self.walk("SHARD-DROP", map, moving, position).await?;
        }
        self.offer(map.home(), &map.with_move(None)).await
    }

    /// One step of SHARD-READ or SHARD-DROP. Gives what it found, and where to go on.
    async fn walk(
        &self,
        subcommand: &str,
        map: &Map,
        moving: &Move,
        position: Position,
    ) -> Outcome<(V, Option<Position>), V> {
        let call =
            Call::new(&moving.from, &format!("MINIUM {subcommand} {} {}", map.version, position.database))
                .with(position.cursor)
                .with(moving.first.to_string())
                .with(moving.last.to_string());
        let [database, cursor, found] = tuple(self.send_after_yielding(call).await?)?;
        let next = Position { database: database.integer().ok_or_else(unexpected)?, cursor: bytes(&cursor)? };
        Ok((found, (next.database >= 0).then_some(next)))
    }

    /// Stores in the client's own process answer at once, so without a pause a move would hold up all else.
    async fn send_after_yielding(&self, call: Call<V>) -> Outcome<V, V> {
        self.request(Request::Sleep(0)).await?;
        self.send(call).await
    }
}
