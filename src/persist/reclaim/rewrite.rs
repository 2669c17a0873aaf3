//! Writing keys that have shrunk anew, as a part that follows the logs.

use super::survey::Shrunken;
use crate::data::Data;
use crate::persist::chunk::{Appender, MAX_PAYLOAD};
use crate::persist::manifest::Part;
use crate::persist::storage::Request;
use crate::persist::streams::Streams;
use crate::rdb::payload;
use crate::resp::write_command;
use crate::server::Server;
use crate::text::element::Text;

/// How many bytes of values one request looks at.
const SLICE: u64 = 4 * MAX_PAYLOAD as u64;
/// How often it waits for a moment at which no write is pending.
const MAX_WAITS: u32 = 64;

pub struct Rewrite {
    /// They are taken from the end, where the small ones are: one that finds no room ends the round.
    keys: Vec<Shrunken>,
    /// How many keys are left, and how many bytes written, once the request under way is done.
    next: (usize, u64),
    pub written: u64,
    waits: u32,
}

impl Rewrite {
    pub fn new(keys: Vec<Shrunken>) -> Self {
        let (mut keys, mut small): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|it| it.stored_bytes > SLICE);
        keys.append(&mut small);
        Self { next: (keys.len(), 0), keys, written: 0, waits: 0 }
    }

    pub fn is_done(&self, budget: u64) -> bool {
        self.keys.is_empty() || self.written >= budget || self.waits > MAX_WAITS
    }

    pub fn confirm(&mut self) {
        self.keys.truncate(self.next.0);
        self.written = self.next.1;
    }

    /// Only if the logs `are_current` do the values in memory follow on from them.
    pub fn request(
        &mut self,
        server: &mut Server,
        streams: &mut Streams,
        are_current: bool,
        budget: u64,
    ) -> Request {
        self.next = (self.keys.len(), self.written);
        if !are_current {
            self.waits += 1;
            return Request::Yield;
        }
        let (mut commands, mut seen, mut selected) = (Vec::new(), 0, None);
        for key in self.keys.iter().rev() {
            if seen > 0 && (seen + key.stored_bytes > SLICE || commands.len() as u64 >= budget) {
                break;
            }
            seen += key.stored_bytes;
            self.next.0 -= 1;
            let Some(command) = restatement(server, key) else { continue };
            if selected.replace(key.database) != Some(key.database) {
                write_command(&mut commands, &[b"SELECT", &Text::from(key.database as i64)]);
            }
            commands.extend(command);
        }
        if commands.is_empty() {
            return Request::Yield;
        }
        self.next.1 += commands.len() as u64;
        server.effects.restart();
        let mut steps = Vec::new();
        if streams.log.len > 0 {
            steps.push(streams.log.flush());
            streams.close_log(&mut steps);
        }
        let manifest = streams.change_manifest();
        let mut stream = Appender::new(manifest.next_part_name());
        stream.append(&commands, &mut steps);
        steps.push(stream.flush());
        manifest.last_part += 1;
        manifest.parts.push(Part::whole(stream.name, false, stream.len));
        streams.write_manifest(&mut steps);
        Request::Write { steps }
    }
}

/// The command that gives the key its present value, if that saves an eighth of its room.
fn restatement(server: &Server, Shrunken { database, key, stored_bytes }: &Shrunken) -> Option<Vec<u8>> {
    let mut command = Vec::new();
    match server.keys.databases()[*database].table().get(key) {
        None => write_command(&mut command, &[b"DEL", key]),
        Some(entry) => {
            server.ensure_room(3 * (*stored_bytes).min(entry.memory(5) as u64)).ok()?;
            let (deadline, dump) = (Text::from(entry.deadline().unwrap_or(0)), payload::dump(entry.value()));
            write_command(&mut command, &[b"RESTORE", key, &deadline, &dump, b"REPLACE", b"ABSTTL"]);
        }
    }
    (command.len() as u64 <= stored_bytes / 8 * 7).then_some(command)
}
