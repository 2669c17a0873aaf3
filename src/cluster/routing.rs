//! Whether a command's keys are this node's to serve, and where its client should go if not.

use smallvec::SmallVec;

use super::{Cluster, ME};
use crate::keyspace::{Keyspace, slot_of};
use crate::resp::{Args, Error, Outcome};
use crate::server::config::Config;
use crate::server::{Block, Handle, Mode, Server, Topic};
use crate::table::{Command, Flags, Traits, keys};

type Names<'a> = SmallVec<[&'a [u8]; 4]>;

enum Refusal {
    CrossSlot,
    Unserved,
    Down,
    ReadsOnly,
    TryAgain,
    /// MOVED or ASK, the slot and the node.
    To(&'static str, u16, usize),
}

/// What a command is to routing.
struct Request<'a> {
    names: Names<'a>,
    flags: Flags,
    /// The names are shard channels.
    is_pubsub: bool,
    is_migrate: bool,
}

impl<'a> Request<'a> {
    fn of(command: &Command, args: Args<'a>, flags: Flags) -> Self {
        let names = keys::routed_by(command, args);
        Self {
            names,
            flags,
            is_pubsub: flags.contains(Flags::PUBSUB),
            is_migrate: command.has(Traits::MOVES_KEYS_AWAY),
        }
    }
}

impl Cluster {
    /// Returns the slot, if there are keys.
    fn route(
        &self,
        keys: &mut Keyspace,
        config: &Config,
        mode: Mode,
        request: &Request,
    ) -> Result<Option<u16>, Refusal> {
        let Some((first, rest)) = request.names.split_first() else { return Ok(None) };
        let (slot, writes) = (slot_of(first), request.flags.intersects(Flags::WRITE | Flags::MAY_WRITE));
        let owner = self.owner(slot).ok_or(Refusal::Unserved)?;
        if rest.iter().any(|name| slot_of(name) != slot) {
            return Err(Refusal::CrossSlot);
        }
        let is_allowed = match request.is_pubsub {
            true => config.cluster_allow_pubsubshard_when_down,
            false => config.cluster_allow_reads_when_down,
        };
        match (self.run.is_up, is_allowed) {
            (false, false) => return Err(Refusal::Down),
            (false, true) if writes && !request.is_pubsub => return Err(Refusal::ReadsOnly),
            _ => {}
        }
        let target = self.migrating.get(&slot).filter(|_| owner == ME).and_then(|id| self.find(*id));
        let is_importing = self.importing.contains_key(&slot);
        if (target.is_some() || is_importing) && !request.is_pubsub {
            let missing = request.names.iter().filter(|key| !keys.contains(key)).count();
            let is_asking = mode.contains(Mode::ASKING) || request.flags.contains(Flags::ASKING);
            let has_several = rest.iter().any(|name| name != first);
            match target {
                _ if request.is_migrate => return Ok(Some(slot)),
                Some(target) if missing == request.names.len() => {
                    return Err(Refusal::To("ASK", slot, target));
                }
                Some(_) if missing > 0 => return Err(Refusal::TryAgain),
                None if is_asking && has_several && missing > 0 => return Err(Refusal::TryAgain),
                None if is_asking => return Ok(Some(slot)),
                _ => {}
            }
        }
        let reads_copy = !writes && (mode.contains(Mode::READONLY) || request.is_pubsub);
        if owner == ME || reads_copy && owner == self.primary_of(ME) {
            Ok(Some(slot))
        } else {
            Err(Refusal::To("MOVED", slot, owner))
        }
    }

    fn error(&self, refusal: Refusal) -> Error {
        Error::new(match refusal {
            Refusal::CrossSlot => "CROSSSLOT Keys in request don't hash to the same slot",
            Refusal::Unserved => "CLUSTERDOWN Hash slot not served",
            Refusal::Down => "CLUSTERDOWN The cluster is down",
            Refusal::ReadsOnly => "CLUSTERDOWN The cluster is down and only accepts read commands",
            Refusal::TryAgain => "TRYAGAIN Multiple keys request during rehashing of slot",
            Refusal::To(code, slot, node) => {
                let address = &self.nodes[node].endpoint.address;
                return format!("{code} {slot} {}:{}", address.host, address.port).into();
            }
        })
    }

    /// Ends the waits and shard subscriptions that can no longer be served here.
    pub(super) fn redirect_waiting_clients(&self, s: &mut Server) {
        for handle in s.clients.matching(|client| matches!(client.block.as_deref(), Some(Block::Keys(_)))) {
            let client = &s.clients[handle];
            let Some(Block::Keys(waiting)) = client.block.as_deref() else { continue };
            let outcome = {
                let (command, words) = (waiting.retry.command, waiting.retry.words());
                let request = Request::of(command, &words, command.flags);
                self.route(&mut s.keys, &s.config, client.mode | Mode::ASKING, &request)
            };
            if let Err(refusal) = outcome {
                s.unblock(handle, |out| out.error(&self.error(refusal).0));
            }
        }
        let head = Some(self.primary_of(ME));
        for name in s.pubsub.subscribers[Topic::Shard as usize]
            .names()
            .iter()
            .filter(|it| self.owner(slot_of(it)) != head)
        {
            for handle in s.pubsub.subscribers[Topic::Shard as usize].parties(name).collect::<Vec<Handle>>() {
                s.pubsub.unsubscribe(&mut s.clients, handle, Topic::Shard, name);
                let left = s.clients[handle].subscriptions[Topic::Shard as usize].len();
                s.clients.push(handle, &mut s.keys.clock, |out| {
                    out.push(3);
                    out.text("sunsubscribe");
                    out.bulk(name);
                    out.count(left);
                });
            }
        }
    }

    /// Refuses a connection's command whose keys are elsewhere. EXEC stands for all that is queued.
    pub(super) fn check_slot(&self, s: &mut Server, command: &Command, args: Args, flags: Flags) -> Outcome {
        let client = &s.clients[s.current];
        let routed = if command.has(Traits::RUNS_TRANSACTION) {
            let queued: Vec<_> =
                client.transaction.commands.iter().map(|it| (it.command, it.words())).collect();
            let names =
                queued.iter().flat_map(|(command, words)| Request::of(command, words, flags).names).collect();
            let request = Request { names, flags, is_pubsub: false, is_migrate: false };
            self.route(&mut s.keys, &s.config, client.mode, &request)
        } else {
            self.route(&mut s.keys, &s.config, client.mode, &Request::of(command, args, flags))
        };
        self.run.slot.set(routed.map_err(|refusal| self.error(refusal))?);
        Ok(())
    }

    /// As [`Cluster::check_slot`], for a command of a script, which cannot follow a redirection.
    pub(super) fn check_slot_in_script(
        &self,
        s: &mut Server,
        command: &Command,
        args: Args,
        may_cross: bool,
    ) -> Outcome {
        let mode = s.client().mode;
        let routed = self.route(&mut s.keys, &s.config, mode, &Request::of(command, args, command.flags));
        match (routed, self.run.slot.get()) {
            (Ok(Some(slot)), Some(first)) if slot != first && !may_cross => {
                Err("ERR Script attempted to access keys that do not hash to the same slot".into())
            }
            (Ok(slot), first) => {
                self.run.slot.set(first.or(slot));
                Ok(())
            }
            (Err(Refusal::CrossSlot), _) => Err(Error::quoting(
                "ERR Command '",
                command.name.as_bytes(),
                "' in script attempted to access keys that don't hash to the same slot",
            )),
            (Err(Refusal::Down | Refusal::ReadsOnly), _) => {
                Err("ERR Script attempted to execute a command while the cluster is down".into())
            }
            (Err(_), _) => Err("ERR Script attempted to access a non local key in a cluster node".into()),
        }
    }
}
