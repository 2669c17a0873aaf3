//! What the journal does when a write finds no room.
//!
//! It gives up what it can, one thing for each failure, and tries again: a compaction, a step of a reclaim, the
//! reserve, and at last the room of deleted data. A commit that fails after all that is refused.

use super::{Commit, Journal, Write};
use crate::persist::replay::take_command;
use crate::persist::storage::{Response, Step, StoreError};
use crate::resp::RequestParser;
use crate::server::Server;
use crate::server::admission::resolve;
use crate::server::notes::{NOTE, Notes};
use crate::table::{self, Effect, Flags};

impl Commit {
    fn has_command(&self, accept: &dyn Fn(&[&[u8]]) -> bool) -> bool {
        let (mut parser, mut rest) = (RequestParser::default(), &self.effects[..]);
        while let Ok(Some(words)) = take_command(&mut parser, &mut rest) {
            if accept(&words) {
                return true;
            }
        }
        false
    }

    /// Whether it would leave deletes too little of the reserve's room. Deferred writes have been acknowledged, and a
    /// commit with a FLUSHALL is about to free more, so those take what they need.
    fn exceeds(&self, allowance: u64) -> bool {
        let adds_data = |words: &[&[u8]]| {
            resolve(table::find(words[0]), words).is_ok_and(|command| command.flags.contains(Flags::DENYOOM))
        };
        self.since.is_none()
            && self.effects.len() as u64 > allowance
            && self.has_command(&adds_data)
            && !self.has_command(&|words| {
                table::find(words[0]).is_some_and(|it| it.effect == Some(Effect::FlushesAll))
            })
    }
}

impl Journal {
    /// For a commit that has just begun. Returns whether it waits for the reserve to be written again.
    pub(super) fn must_seek_room(&mut self, server: &Server) -> bool {
        let is_held_back =
            |commit: &&mut Commit| self.room.is_tight() && commit.exceeds(self.room.allowance());
        let Some(commit) = self.commit.as_mut().filter(is_held_back) else { return false };
        commit.has_sought_room = true;
        self.abandon_compaction(server);
        self.room.seek(server);
        true
    }

    pub(super) fn write_failed(
        &mut self,
        server: &mut Server,
        write: Write,
        is_partial: bool,
    ) -> Result<(), StoreError> {
        if write.erases {
            return Err(StoreError::Full);
        } else if self.is_replacing {
            if !self.room.tighten(server, &mut self.streams) || write.steps.is_empty() {
                self.streams.take_back(is_partial);
                return Err(StoreError::Full);
            }
            self.repeat = Some(write);
            return Ok(());
        }
        self.streams.take_back(is_partial);
        let was_compacting = self.abandon_compaction(server);
        if was_compacting && self.commit.is_none() && server.has_nothing_to_store() {
            self.erase(server, is_partial);
            return Ok(());
        }
        if was_compacting || self.room.make_way(&mut self.streams) {
            return Ok(());
        }
        let is_large = self.commit.as_ref().is_some_and(|commit| commit.exceeds(self.room.allowance()));
        if !is_large && self.room.tighten(server, &mut self.streams) {
            return Ok(());
        }
        let Some(commit) = &mut self.commit else {
            // A browser needs room even to flush.
            self.unflushed_since = None;
            return Ok(());
        };
        let is_emptied = commit.reaches.changes > self.committed.changes && server.has_nothing_to_store();
        if is_emptied && self.streams.bytes() > 0 {
            self.erase(server, is_partial);
        } else if std::mem::replace(&mut commit.has_sought_room, true) {
            self.refuse_commit(server)?;
        } else {
            self.room.seek(server);
        }
        Ok(())
    }

    pub(super) fn room_answered(
        &mut self,
        server: &mut Server,
        response: Response,
    ) -> Result<(), StoreError> {
        match response {
            Response::Full { is_partial } => {
                self.streams.take_back(is_partial);
                if self.abandon_compaction(server) {
                    return Ok(());
                }
            }
            _ => self.streams.confirm(),
        }
        self.room.accept(server, &mut self.streams, response, self.commit.is_none());
        if self.room.is_busy() {
            return Ok(());
        }
        // What a compaction could not do has now been done in place.
        if self.compaction.is_none() && server.saving.running {
            self.report(server);
            server.snapshot_finished();
        }
        let is_large = |commit: &Commit| commit.has_sought_room && commit.exceeds(self.room.allowance());
        if self.room.is_tight() && self.commit.as_ref().is_some_and(is_large) {
            Err(StoreError::Full)
        } else {
            Ok(())
        }
    }

    /// Returns whether there was one.
    fn abandon_compaction(&mut self, server: &Server) -> bool {
        let Some(compaction) = self.compaction.take() else { return false };
        self.streams.discard(compaction.stream.name);
        self.triggers.compaction_failed(server);
        self.room.compaction_ended(server, &mut self.streams, false);
        true
    }

    /// The data is empty, and there is no room to store even that. Removing the streams says the same.
    fn erase(&mut self, server: &mut Server, is_partial: bool) {
        self.room.stop(&mut self.streams);
        self.room.tighten(server, &mut self.streams);
        self.room.seek(server);
        self.unlogged = server.notes.changes_since(&Notes::default());
        self.unflushed_since = None;
        server.effects.restart();
        self.repeat = Some(Write {
            commits: true,
            erases: true,
            steps: self.streams.erase(is_partial),
            ..Write::default()
        });
    }

    /// Keys that expired or were evicted may stay in storage for now, so that reads can go on.
    fn refuse_commit(&mut self, server: &mut Server) -> Result<(), StoreError> {
        let Some(commit) = &mut self.commit else { return Ok(()) };
        let is_promised = |words: &[&[u8]]| words[0] == NOTE && !Notes::is_position(words[1]);
        if commit.reaches.changes > self.committed.changes || commit.has_command(&is_promised) {
            return Err(StoreError::Full);
        }
        self.unlogged = std::mem::take(&mut commit.effects);
        commit.has_data = false;
        self.end_commit(server);
        Ok(())
    }

    /// After an error: the steps that bring storage back to its last commit, and whether a write that must not be
    /// undone is lost with that.
    pub fn give_up(mut self, server: &Server) -> (Vec<Step>, bool) {
        self.abandon_compaction(server);
        self.room.stop(&mut self.streams);
        let is_vital = server.saving.is_vital || self.commit.is_some_and(|commit| commit.is_vital);
        (self.streams.take_leftovers(), is_vital)
    }
}
