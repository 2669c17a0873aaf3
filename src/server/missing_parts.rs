//! Commands whose code has not arrived. They wait before they run or are queued, so none stops halfway.

use super::admission::unknown_command;
use super::{Block, Handle, Mode, Pace, Reason, Server, ServerEvent};
use crate::datatypes::json;
use crate::parts::Parts;
use crate::rdb::payload;
use crate::resp::{Args, Error, Outcome, Reply};
use crate::table::{self, Command, Effect, Group, Traits};

pub const CLUSTER_DISABLED: Error = Error::new("ERR This instance has cluster support disabled");

/// A store is a cluster's node or a sentinel from its start. In any other, their commands only have to say so.
const LOADED_AT_START: Parts = Parts::CLUSTER.union(Parts::SENTINEL);

impl Server {
    /// What a command needs and the instance lacks.
    #[inline]
    pub fn missing_parts(&self, command: &Command, args: Args) -> Parts {
        if command.part.is_empty() { Parts::CORE } else { self.parts_of(command, args).missing() }
    }

    #[inline]
    pub fn parts_of(&self, command: &Command, args: Args) -> Parts {
        // A log's libraries are only kept, and are compiled when Lua comes.
        if command.group == Group::Scripting && !self.keys.replaying && Parts::LUA.exist() {
            command.part | Parts::LUA
        } else if LOADED_AT_START.intersects(command.part) && command.part.exist() {
            Parts::CORE
        } else if command.part == Parts::JSON && json::needs_extras(command, args) {
            Parts::JSON | Parts::JSON_EXTRAS
        } else if command.effect == Some(Effect::Restores) {
            command.part | args.get(3).map_or(Parts::CORE, |it| payload::part_of(it))
        } else if command.group == Group::Search {
            // MINIUM.TRACK has a search among its words.
            let inner = args.get(2).and_then(|word| table::find(word)).filter(|it| it.has(Traits::SEARCHES));
            command.part | self.catalog.parts() | inner.map_or(Parts::CORE, |inner| inner.part)
        } else {
            command.part
        }
    }

    /// As [`Server::missing_parts`], with those of a transaction that another leader's engine has queued.
    pub fn missing_parts_on(&self, handle: Handle, command: &Command, args: Args) -> Parts {
        let client = &self.clients[handle];
        match client.mode.contains(Mode::MULTI) {
            true if self.gate.is_lifted => Parts::CORE,
            true if command.has(Traits::RUNS_TRANSACTION) => client.transaction.parts.missing(),
            _ => self.missing_parts(command, args),
        }
    }

    /// Returns whether the current command has been put off until these parts arrive.
    #[cold]
    pub fn wait_for_parts(&mut self, parts: Parts, command: &'static Command, args: Args) -> Outcome<bool> {
        let missing = parts.missing();
        if !missing.is_empty() {
            missing.refusal().map_or(Ok(()), Err)?;
            missing.request();
            self.postpone(Reason::Part, command, args);
        }
        Ok(!missing.is_empty())
    }

    /// Whatever has waited for parts goes on now, while a failure to fetch them is still known.
    pub fn parts_settled(&mut self) {
        self.advance_script(Pace::InSlices);
        self.resume(Reason::Part);
        if !self.gate.is_suspended() {
            self.notify_protocols(ServerEvent::PartsSettled);
            self.settle();
        }
    }

    /// If a connection's command waits for a part: that command, and what to tell a call that cannot wait.
    pub fn waiting_for_part(&self, handle: Handle) -> Option<(&'static Command, Error)> {
        let Some(Block::Paused(stored)) = self.clients[handle].block.as_deref() else { return None };
        let missing = self.missing_parts_on(handle, stored.command, &stored.words());
        let lead =
            "ERR db.sync cannot wait for a part of the engine to load: open the store with preload: ['";
        (!missing.is_empty()).then(|| (stored.command, Error::quoting(lead, missing.name().as_bytes(), "']")))
    }

    /// For a call that cannot wait. Returns whether it was waiting for a part, and has been refused.
    pub fn refuse_for_part(&mut self, handle: Handle, out: &mut Reply) -> bool {
        let Some((command, error)) = self.waiting_for_part(handle) else { return false };
        self.take_block(handle);
        self.refuse(handle, Some(command), error, out);
        true
    }
}

/// The reply of a command that has no handler.
#[cold]
#[inline(never)]
pub(super) fn without_handler(command: &Command, args: Args) -> Error {
    command.part.missing().refusal().unwrap_or_else(|| match command.part {
        Parts::CORE => Error::SYNTAX,
        Parts::SENTINEL => unknown_command(args),
        Parts::CLUSTER => CLUSTER_DISABLED,
        part => Error::quoting("ERR the command needs the part ", part.name().as_bytes(), ""),
    })
}
