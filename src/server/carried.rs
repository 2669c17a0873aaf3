//! A connection's state as plain data, so that it can carry on in another instance of the store.

use serde::{Deserialize, Serialize};

use super::{Block, Client, Handle, Mode, Origin, Server, Topic};
use crate::resp::{Protocol, Reply, RequestParser, write_command};
use crate::table;
use crate::text::element::Text;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    /// What CLIENT ID gives; 0 for a connection that has yet to get one.
    pub id: u64,
    pub database: usize,
    pub resp3: bool,
    /// The user's name; empty for a local connection that has never logged in.
    #[serde(with = "serde_bytes")]
    pub user: Vec<u8>,
    pub unauthenticated: bool,
    /// The commands that give it its names.
    #[serde(with = "serde_bytes")]
    naming: Vec<u8>,
    /// The commands that put it in its modes.
    #[serde(with = "serde_bytes")]
    modes: Vec<u8>,
    /// It gets messages without asking.
    pub listens: bool,
    watches: bool,
    doomed: bool,
    /// An import or an export is under way, which cannot be carried.
    pub(super) transfers: bool,
}

/// A command that waits for keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct CarriedBlock {
    database: usize,
    resp3: bool,
    #[serde(with = "serde_bytes")]
    pub command: Vec<u8>,
    /// Unix milliseconds.
    pub deadline: Option<i64>,
}

impl Carried {
    /// Whether a read gives the same on any connection to the same database.
    pub fn is_plain(&self) -> bool {
        self.user.is_empty() && self.modes.is_empty() && !self.watches
    }

    /// What a duplicate starts with.
    pub fn inherited(&self) -> Self {
        let Self { database, unauthenticated, .. } = *self;
        Self { database, unauthenticated, user: self.user.clone(), ..Self::default() }
    }
}

pub fn protocol(resp3: bool) -> Protocol {
    if resp3 { Protocol::Resp3 } else { Protocol::Resp2 }
}

fn naming(client: &Client) -> Vec<u8> {
    let mut out = Vec::new();
    let settings: [&[&[u8]]; 3] = [
        &[b"CLIENT", b"SETNAME", &client.name],
        &[b"CLIENT", b"SETINFO", b"LIB-NAME", &client.library_name],
        &[b"CLIENT", b"SETINFO", b"LIB-VER", &client.library_version],
    ];
    settings.iter().filter(|it| !it[it.len() - 1].is_empty()).for_each(|it| write_command(&mut out, it));
    out
}

fn write_tracking(out: &mut Vec<u8>, client: &Client) {
    let (options, target) = (&client.tracking, Text::from(client.redirection()));
    let mut words: Vec<&[u8]> = vec![b"CLIENT", b"TRACKING", b"ON"];
    if options.redirect.is_some() {
        words.extend([&b"REDIRECT"[..], &target]);
    }
    let switches = [options.broadcast, options.opt_in, options.opt_out, options.no_loop];
    let named = ["BCAST", "OPTIN", "OPTOUT", "NOLOOP"].into_iter().zip(switches);
    words.extend(named.filter(|(_, is_on)| *is_on).map(|(name, _)| name.as_bytes()));
    words.extend(options.prefixes.iter().flat_map(|prefix| [&b"PREFIX"[..], prefix]));
    write_command(out, &words);
    if client.mode.contains(Mode::CACHING) {
        write_command(out, &[b"CLIENT", b"CACHING", if options.opt_in { b"YES" } else { b"NO" }]);
    }
}

fn modes(client: &Client) -> Vec<u8> {
    let mut out = Vec::new();
    for (mode, name) in [(Mode::NO_TOUCH, b"NO-TOUCH"), (Mode::NO_EVICT, b"NO-EVICT")] {
        if client.mode.contains(mode) {
            write_command(&mut out, &[b"CLIENT", name, b"ON"]);
        }
    }
    if client.mode.contains(Mode::TRACKING) {
        write_tracking(&mut out, client);
    }
    if client.mode.contains(Mode::MONITOR) {
        write_command(&mut out, &[b"MONITOR"]);
    }
    for (topic, verb) in Topic::ALL.into_iter().zip(["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"]) {
        for name in client.subscriptions[topic as usize].iter() {
            write_command(&mut out, &[verb.as_bytes(), name.key()]);
        }
    }
    if client.mode.contains(Mode::MULTI) {
        write_command(&mut out, &[b"MULTI"]);
        client.transaction.commands.iter().for_each(|queued| write_command(&mut out, &queued.words()));
    }
    out
}

impl Server {
    pub fn carry(&self, handle: Handle) -> Carried {
        let client = &self.clients[handle];
        Carried {
            id: client.id,
            database: client.database,
            resp3: client.protocol == Protocol::Resp3,
            user: client.user.as_ref().map_or_else(Vec::new, |user| user.name.clone()),
            unauthenticated: client.mode.contains(Mode::UNAUTHENTICATED),
            naming: naming(client),
            modes: modes(client),
            listens: client.mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::TRACKING),
            watches: !client.watched.is_empty()
                || !client.watched_searches.is_empty()
                || client.mode.contains(Mode::WATCH_BROKEN),
            doomed: client.transaction.failed,
            transfers: client.export.is_some() || client.import.is_some(),
        }
    }

    /// The first half of taking a connection up. Connections that name each other all need it before any
    /// has the second, [`Server::restore`].
    pub fn reconnect(&mut self, state: &Carried) -> Handle {
        let handle = self.connect(Origin::Local);
        if state.id != 0 {
            self.clients[handle].id = state.id;
            self.clients.last_id = self.clients.last_id.max(state.id);
        }
        handle
    }

    /// What it watched or had cached may have changed meanwhile, and counts as changed. A connection that
    /// cannot be as it was is closed.
    pub fn restore(&mut self, handle: Handle, state: &Carried) {
        let user = self.acl.user(&state.user).cloned();
        let is_lost = state.transfers
            || state.database >= self.keys.databases().len()
            || user.is_none() && !state.user.is_empty();
        if is_lost {
            return self.close(handle);
        }
        (self.clients[handle].database, self.clients[handle].protocol) =
            (state.database, protocol(state.resp3));
        self.run_silently(handle, &state.naming);
        self.run_silently(handle, &state.modes);
        let client = &mut self.clients[handle];
        if let Some(user) = user {
            client.set_user(user);
        }
        client.mode.set(Mode::UNAUTHENTICATED, state.unauthenticated);
        client.mode.set(Mode::WATCH_BROKEN, state.watches);
        client.transaction.failed |= state.doomed;
        if client.mode.contains(Mode::TRACKING) {
            self.clients.send_invalidation(&mut self.keys.clock, handle, None);
        }
    }

    /// Runs commands that Minium wrote, whatever pause is on, and drops their replies.
    pub fn run_silently(&mut self, handle: Handle, mut commands: &[u8]) {
        let mut parser = RequestParser::default();
        self.gate.is_lifted = true;
        while let Some(words) = parser.take(&mut commands) {
            self.execute(handle, table::find(words[0]), &words, &mut Reply::default());
        }
        self.gate.is_lifted = false;
    }

    /// `None` unless the connection waits for keys.
    pub fn carry_block(&self, handle: Handle) -> Option<CarriedBlock> {
        let client = &self.clients[handle];
        let Block::Keys(block) = client.block.as_deref()? else { return None };
        let mut command = Vec::new();
        write_command(&mut command, &block.retry.words());
        let resp3 = client.protocol == Protocol::Resp3;
        Some(CarriedBlock { database: client.database, resp3, command, deadline: block.deadline })
    }

    /// Runs a blocking command again for `owner`, on a new connection that ends with its reply.
    pub fn restore_block(&mut self, owner: Handle, carried: &CarriedBlock) -> Handle {
        let (handle, owner_id) = (self.duplicate(owner), self.clients[owner].id);
        let client = &mut self.clients[handle];
        client.database = carried.database.min(self.keys.databases().len() - 1);
        (client.protocol, client.waits_for) = (protocol(carried.resp3), Some(owner_id));
        // The command may first have to wait for a part.
        client.carried_deadline = carried.deadline;
        self.block_again(handle, carried);
        handle
    }

    pub(super) fn block_again(&mut self, handle: Handle, carried: &CarriedBlock) {
        let (mut parser, mut reply) = (RequestParser::default(), Reply::default());
        if let Some(words) = parser.take(&mut &carried.command[..]) {
            self.execute(handle, table::find(words[0]), &words, &mut reply);
        }
        match self.take_block(handle) {
            Some(mut block) => {
                if let Block::Keys(block) = &mut block {
                    block.deadline = carried.deadline;
                }
                self.set_block(handle, block);
            }
            None => self.unblock(handle, |out| out.bytes.extend(reply.bytes)),
        }
    }
}
