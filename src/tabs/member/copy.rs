//! A tab's own copy of the data, which follows the leader's effects and serves reads.

use crate::keyspace::Keyspace;
use crate::keyspace::SnapshotLoader;
use crate::persist::replay;
use crate::resp::{Args, Reply};
use crate::server::carried::{Carried, protocol};
use crate::server::catalog::Catalog;
use crate::server::scripts::Policy;
use crate::server::{Handle, Origin, Server};
use crate::table::{Categories, Command, Flags, Traits};

/// A snapshot on its way. The old data serves until it is whole.
struct IncomingSnapshot {
    loader: SnapshotLoader,
    keys: Keyspace,
}

pub struct Copy {
    reader: Handle,
    incoming: Option<IncomingSnapshot>,
    /// Those that wait for the snapshot, or for a part.
    later_effects: Vec<u8>,
}

/// Whether a command needs nothing but the keys, and changes none.
#[inline]
pub fn can_serve(command: &Command) -> bool {
    command.flags.contains(Flags::READONLY)
        && !command.flags.contains(Flags::BLOCKING)
        && !command.categories.intersects(Categories::SCRIPTING | Categories::HYPERLOGLOG)
        && !command.has(Traits::MARKS_USE)
}

impl Copy {
    pub fn new(server: &mut Server) -> Self {
        replay::begin(server);
        (server.keys.replaying, server.keys.passive) = (false, true);
        Self { reader: server.connect(Origin::Local), incoming: None, later_effects: Vec::new() }
    }

    pub fn is_current(&self) -> bool {
        self.incoming.is_none() && self.later_effects.is_empty()
    }

    pub fn expect_snapshot(&mut self, server: &Server) {
        let keys = Keyspace::staging(server.keys.databases().len());
        self.incoming = Some(IncomingSnapshot { loader: SnapshotLoader::default(), keys });
        self.later_effects.clear();
    }

    pub fn take_snapshot(&mut self, server: &mut Server, piece: &[u8]) -> Result<(), String> {
        let Some(mut incoming) = self.incoming.take() else { return Ok(()) };
        if !incoming.loader.load(piece, &mut incoming.keys, &server.config.limits)? {
            self.incoming = Some(incoming);
            return Ok(());
        }
        server.keys.replace_contents(incoming.keys);
        server.replace_catalog(Catalog::of_fields(&mut incoming.loader.fields));
        server.restore_libraries(&incoming.loader.libraries, Policy::Flush).map_err(|error| error.cause())?;
        self.take_effects(server, &[])
    }

    pub fn take_effects(&mut self, server: &mut Server, effects: &[u8]) -> Result<(), String> {
        self.later_effects.extend_from_slice(effects);
        if self.incoming.is_some() {
            return Ok(());
        }
        server.keys.replaying = true;
        let outcome = replay::replay_first(server, &self.later_effects, usize::MAX);
        server.keys.replaying = false;
        let (len, missing) = outcome?;
        self.later_effects = self.later_effects.split_off(len);
        missing.request();
        missing.refusal().filter(|_| !missing.exist()).map_or(Ok(()), |error| Err(error.cause()))
    }

    /// Goes on where it has stopped for a part.
    pub fn resume(&mut self, server: &mut Server) -> Result<(), String> {
        match &self.incoming {
            Some(incoming) if incoming.loader.awaited.is_empty() => Ok(()),
            Some(_) => self.take_snapshot(server, &[]),
            None => self.take_effects(server, &[]),
        }
    }

    /// Returns `false` for a search that would have to wait, for its code or its index. The leader can answer that sooner.
    #[inline]
    pub fn read(
        &self,
        server: &mut Server,
        state: &Carried,
        command: &'static Command,
        args: Args,
        at_once: bool,
        out: &mut Reply,
    ) -> bool {
        let client = &mut server.clients[self.reader];
        (client.database, client.protocol) = (state.database, protocol(state.resp3));
        server.execute(self.reader, Some(command), args, out);
        server.clients[self.reader].block.is_none() || self.end_wait(server, at_once, out)
    }

    #[cold]
    fn end_wait(&self, server: &mut Server, at_once: bool, out: &mut Reply) -> bool {
        if !at_once {
            server.take_block(self.reader);
        } else if !server.refuse_for_part(self.reader, out) {
            server.hurry_search(self.reader);
            server.clients[self.reader].outbox.move_tail(0, &mut out.bytes);
        }
        at_once
    }
}
