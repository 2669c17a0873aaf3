//! Client-side caching: telling connections when keys that they may have cached change.

use std::collections::{BTreeMap, BinaryHeap};

use super::clients::Clients;
use super::registry::Registry;
use super::{ClientRef, Handle, Mode, Server};
use crate::keyspace::Clock;
use crate::resp::{Args, Protocol, Reply};
use crate::table::{Command, Flags, keys};

/// One connection's choices.
#[derive(Default)]
pub struct TrackingOptions {
    pub redirect: Option<ClientRef>,
    pub broadcast: bool,
    pub opt_in: bool,
    pub opt_out: bool,
    pub no_loop: bool,
    /// Sorted.
    pub prefixes: Vec<Box<[u8]>>,
    pub redirect_broken: bool,
}

#[derive(Default)]
pub struct Tracking {
    /// Who has read each key since it last changed, in any database.
    pub readers: Registry<ClientRef>,
    pub prefixes: Registry,
    /// The keys that the running command has changed, and who changed each last.
    to_broadcast: BTreeMap<Box<[u8]>, Option<Handle>>,
}

impl Tracking {
    #[inline]
    pub(super) fn has_broadcasts(&self) -> bool {
        !self.to_broadcast.is_empty()
    }

    pub fn stop(&mut self, clients: &mut Clients, handle: Handle) {
        clients[handle].mode.remove(Mode::TRACKING | Mode::CACHING);
        for prefix in std::mem::take(&mut clients[handle].tracking).prefixes {
            self.prefixes.remove(&prefix, handle);
        }
    }

    #[inline]
    pub(super) fn invalidate(
        &mut self,
        clients: &mut Clients,
        clock: &mut Clock,
        key: &[u8],
        writer: Option<Handle>,
    ) {
        if !self.readers.is_empty() {
            self.invalidate_for_readers(clients, clock, key, writer);
        }
        if !self.prefixes.is_empty() {
            self.to_broadcast.insert(key.into(), writer);
        }
    }

    fn invalidate_for_readers(
        &mut self,
        clients: &mut Clients,
        clock: &mut Clock,
        key: &[u8],
        writer: Option<Handle>,
    ) {
        for reader in self.readers.0.remove(key).into_iter().flat_map(|interest| interest.parties) {
            let wants_it = clients.find(reader).is_some_and(|client| {
                let own_write = client.tracking.no_loop && writer == Some(reader.handle);
                client.mode.contains(Mode::TRACKING) && !client.tracking.broadcast && !own_write
            });
            if wants_it {
                clients.send_invalidation(clock, reader.handle, Some(&[key]));
            }
        }
    }

    #[cold]
    pub(super) fn broadcast(&mut self, clients: &mut Clients, clock: &mut Clock) {
        let changed = std::mem::take(&mut self.to_broadcast);
        // A heap sorts in a fraction of the code that a slice does.
        for prefix in BinaryHeap::from(self.prefixes.names()).into_sorted_vec() {
            for handle in self.prefixes.parties(&prefix).collect::<Vec<_>>() {
                let unwanted = clients[handle].tracking.no_loop.then_some(handle);
                let under_prefix =
                    changed.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
                let wanted = under_prefix.filter(|(_, writer)| unwanted.is_none() || **writer != unwanted);
                let grant = clients[handle].grant();
                let own = wanted.filter(|(key, _)| grant.is_none_or(|grant| grant.may_read(key)));
                let keys: Vec<&[u8]> = own.map(|(key, _)| &key[..]).collect();
                if !keys.is_empty() {
                    clients.send_invalidation(clock, handle, Some(&keys));
                }
            }
        }
    }

    /// After a flush, or anything else that may change every key.
    pub(super) fn invalidate_all(&mut self, clients: &mut Clients, clock: &mut Clock) {
        self.readers = Registry::default();
        for handle in clients.matching(|client| client.mode.contains(Mode::TRACKING)) {
            clients.send_invalidation(clock, handle, None);
        }
    }
}

impl Clients {
    pub fn send_invalidation(&mut self, clock: &mut Clock, tracker: Handle, keys: Option<&[&[u8]]>) {
        let redirect = self[tracker].tracking.redirect;
        if let Some(gone) = redirect.filter(|target| self.find(*target).is_none()) {
            self[tracker].tracking.redirect_broken = true;
            if self[tracker].protocol == Protocol::Resp3 {
                self.push(tracker, clock, |out| {
                    out.push(2);
                    out.text("tracking-redir-broken");
                    out.integer(gone.id as i64);
                });
            }
            return;
        }
        let target = redirect.map_or(tracker, |target| target.handle);
        let heading: &[&str] = match &self[target] {
            client if client.protocol == Protocol::Resp3 => &["invalidate"],
            client if redirect.is_some() && client.mode.contains(Mode::SUBSCRIBED) => {
                &["message", "__redis__:invalidate"]
            }
            _ => return,
        };
        self.push(target, clock, |out: &mut Reply| {
            out.push(heading.len() + 1);
            heading.iter().for_each(|word| out.text(word));
            let Some(keys) = keys else { return out.null() };
            out.array(keys.len());
            keys.iter().for_each(|key| out.bulk(key));
        });
    }
}

impl Server {
    pub(super) fn remember_reads(&mut self, command: &Command, args: Args) {
        let client = &self.clients[self.current];
        let (options, caching) = (&client.tracking, client.mode.contains(Mode::CACHING));
        let declined = options.opt_in && !caching || options.opt_out && caching;
        // A script's own commands tell what it has read.
        if !command.flags.contains(Flags::READONLY)
            || super::scripts::runs_script(command)
            || options.broadcast
            || declined
        {
            return;
        }
        let reader = ClientRef { handle: self.current, id: client.id };
        for key in keys::of(command, args).unwrap_or_default() {
            if !self.tracking.readers.has(args[key.index], reader) {
                self.tracking.readers.add(args[key.index], reader);
            }
        }
        let limit = self.config.tracking_table_max_keys;
        while limit > 0 && self.tracking.readers.0.len() as i64 > limit {
            let Some(key) = self.tracking.readers.0.random(&mut self.random).map(|it| it.name.clone()) else {
                break;
            };
            self.tracking.invalidate_for_readers(&mut self.clients, &mut self.keys.clock, &key, None);
        }
    }
}
