//! Passing each effect on to the devices that have its keys.

use super::session::Stage;
use super::{Authority, Hub};
use crate::resp::Args;
use crate::server::{Handle, Server};
use crate::sync::reading::{Reader, keys_of};
use crate::sync::rules::{changes_unnamed_keys, crosses_databases, reads_unnamed_keys};
use crate::sync::scope::RESERVED;
use crate::table::{Command, Effect, Flags, Group, KeyFlags};
use crate::text::element::parse_integer;

/// Changes whenever the data does in a way that effects do not tell key by key.
pub fn upheavals(s: &Server) -> u64 {
    s.saving.flushes + s.replication.replacements
}

impl Hub {
    /// Comes before anything that compares a device with the data, or sends it a value.
    pub(super) fn route(&mut self, s: &mut Server) {
        let transcript = s.effects.take_transcript();
        let mut is_upset = std::mem::replace(&mut self.upheavals, upheavals(s)) != self.upheavals;
        let (mut rest, mut database) = (&transcript[..], 0);
        let (mut reader, mut readers) = (Reader::default(), Vec::new());
        while !rest.is_empty() && !is_upset {
            let (start, mut after) = (rest, rest);
            let outcome = reader.next_with_len(&mut after, |command, args, len| {
                if command.effect == Some(Effect::Selects) {
                    database = parse_integer(args[1]).unwrap_or(0) as usize;
                    return Ok(false);
                }
                Ok(self.route_effect(s, database, command, args, &start[..len], &mut readers))
            });
            (rest, is_upset) = (after, outcome.unwrap_or(true));
        }
        if is_upset {
            self.compare_all_again(s);
        }
    }

    /// Returns whether it has changed keys that it does not name.
    fn route_effect(
        &mut self,
        s: &Server,
        database: usize,
        command: &Command,
        args: Args,
        effect: &[u8],
        readers: &mut Vec<Handle>,
    ) -> bool {
        let keys = keys_of(command, args);
        if keys.is_empty() {
            let writes = command.flags.contains(Flags::WRITE);
            if writes && command.group == Group::Scripting {
                self.send_libraries(s);
            }
            return writes && changes_unnamed_keys(command, args, database);
        }
        let crosses = crosses_databases(command, args);
        if database != 0 && !crosses {
            return false;
        }
        if let Authority::Upstream(gateway) = &mut self.authority
            && args[keys[0].index].starts_with(RESERVED)
        {
            gateway.take_marker(s, &mut self.sessions, args);
            return false;
        }
        let changed =
            || keys.iter().filter(|key| !key.flags.contains(KeyFlags::RO)).map(|key| args[key.index]);
        readers.clear();
        for key in changed() {
            if let Some(directory) = &mut self.directory {
                directory.note_change(s, key, self.authority.stamp());
            }
            self.sessions.find_readers(key, readers);
        }
        self.effects += 1;
        let names_all = !crosses && !reads_unnamed_keys(command, args);
        for handle in readers.iter().copied() {
            let Some(session) = self.sessions.get_mut(handle) else { continue };
            let is_new = std::mem::replace(&mut session.last_effect, self.effects) != self.effects;
            if !is_new || matches!(session.stage, Stage::Greeting | Stage::AwaitingSummary) {
                continue;
            }
            // Otherwise the device would get another result, or learn of a key that is not its own.
            let can_repeat = |key: &[u8]| session.has(key) && session.is_current(key);
            if names_all && keys.iter().all(|key| can_repeat(args[key.index])) {
                session.add_effect(effect);
            } else if changed().any(|key| session.has(key)) {
                for key in changed() {
                    if session.has(key) {
                        session.owe(key.into());
                    }
                }
            } else {
                continue;
            }
            self.sessions.activate(handle);
        }
        false
    }

    fn send_libraries(&mut self, s: &Server) {
        for handle in self.sessions.handles() {
            if let Some(session) = self.sessions.activate(handle).filter(|it| matches!(it.stage, Stage::Live))
            {
                session.add_libraries(s);
            }
        }
    }

    fn compare_all_again(&mut self, s: &mut Server) {
        self.directory = None;
        match &mut self.authority {
            Authority::Own(ledger) => {
                for handle in self.sessions.handles() {
                    let position = ledger.position(s);
                    self.sessions
                        .get_mut(handle)
                        .into_iter()
                        .for_each(|it| it.begin_round(s, Some(position)));
                }
            }
            // The markers may have gone too, so each device has to be greeted again.
            Authority::Upstream(gateway) => {
                gateway.start_over(s);
                for handle in self.sessions.handles() {
                    if self.sessions.get(handle).is_some_and(|it| !matches!(it.stage, Stage::Greeting)) {
                        self.end_session(s, handle);
                    }
                }
            }
        }
    }
}
