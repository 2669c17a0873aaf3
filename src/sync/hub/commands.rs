//! MINIUM SYNC, which carries all that a device sends, and MINIUM GATEWAY.

use super::gateway::Gateway;
use super::ledger::{Ledger, record_name};
use super::session::{Session, Stage, send};
use super::{Authority, Hub, KIND};
use crate::server::prelude::*;
use crate::server::{Mode, ProtocolKind};
use crate::sync::message::{Down, Hello, Refusal, Up, VERSION};
use crate::sync::trace::as_connection;
use crate::table::{self, Command, Flags};

const MAX_LOCAL_PATTERNS: usize = 1024;
const MAX_LOCAL_BYTES: usize = 64 * 1024;
const MAX_LIBRARIES: usize = 16 * 1024;

const OTHER_VERSION: Error =
    Error::new("ERR the device speaks another version of the sync protocol than this server");
const MALFORMED: Error = Error::new("ERR the message is not one of the sync protocol");

pub fn minium_gateway(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !s.replication.is_replica || s.saving.enabled || s.protocols.has(KIND) {
        return Err("ERR a gateway must be a replica in memory that has served no device yet".into());
    }
    let hub = Hub::new(s, Authority::Upstream(Box::<Gateway>::default()));
    s.install_protocol(KIND, hub);
    out.ok();
    Ok(())
}

/// It has no reply but an error.
pub fn minium_sync(s: &mut Server, args: Args, _: &mut Reply) -> Outcome {
    let [VERSION, message @ ..] = args[2] else { return Err(OTHER_VERSION) };
    let message: Up = postcard::from_bytes(message).map_err(|_| MALFORMED)?;
    let has_other_role = [ProtocolKind::Device, ProtocolKind::Shard, ProtocolKind::Cluster];
    if has_other_role.into_iter().any(|kind| s.protocols.has(kind)) {
        return Err("ERR a device, a shard or a cluster's node cannot serve devices".into());
    }
    if !s.protocols.has(KIND) {
        super::start(s);
    }
    let command = table::find_by_full_name(b"minium|sync").expect("a command");
    let take =
        |s: &mut Server| s.run_protocol_as(KIND, |hub: &mut Hub, s| hub.take(s, command, args, message));
    let outcome = as_connection(s, s.current, take).unwrap_or(Err(MALFORMED));
    s.effects.replaced = true;
    s.protocols.has_output = true;
    outcome
}

impl Hub {
    fn take(&mut self, s: &mut Server, command: &'static Command, args: Args, message: Up) -> Outcome {
        let handle = s.current;
        self.review_user(s, handle);
        if !matches!(message, Up::Push(_)) {
            self.route(s);
        }
        let Some(session) = self.sessions.activate(handle) else {
            return match message {
                Up::Hello(hello) => self.greet(s, command, args, hello),
                _ if s.client().closing => Ok(()),
                _ => Err(MALFORMED),
            };
        };
        match message {
            Up::Hello(_) => return Err(MALFORMED),
            Up::Summary { round, .. } | Up::Listing { round, .. } | Up::Signature { round, .. }
                if round != session.round => {}
            Up::Summary { count, sum, .. } => session.take_summary(count, sum),
            Up::Listing { buckets, keys, .. } => session.take_listing(s, &buckets, &keys),
            Up::Signature { key, signature, .. } => session.take_signature(key, signature),
            Up::Push(push) => self.take_push(s, command, args, &push),
            Up::Ping { ticket, settled } => {
                session.settle(settled);
                match &mut self.authority {
                    Authority::Upstream(gateway) if ticket > session.ticket => {
                        gateway.ask_for_barrier(session, ticket)
                    }
                    _ => session.ticket = ticket,
                }
                session.owes_message = true;
                if !matches!(session.stage, Stage::Live) {
                    send(s, handle, &Down::Pong);
                }
            }
        }
        Ok(())
    }

    fn greet(&mut self, s: &mut Server, command: &'static Command, args: Args, hello: Hello) -> Outcome {
        let local = &hello.local.0;
        let is_too_large = local.len() > MAX_LOCAL_PATTERNS
            || local.iter().map(|pattern| pattern.len()).sum::<usize>() > MAX_LOCAL_BYTES
            || hello.libraries.len() > MAX_LIBRARIES;
        if is_too_large || hello.settled > hello.sent || hello.sent > i64::MAX as u64 {
            return Err(MALFORMED);
        }
        let handle = s.current;
        if hello.user.as_ref().is_some_and(|user| user != s.client().user_name()) {
            send(s, handle, &Down::Refused(Refusal::OtherUser));
            return Ok(());
        }
        let name = record_name(s.client().user_name(), &hello.device);
        let needs_room = matches!(self.authority, Authority::Own(_)) && !Ledger::knows(s, &name);
        if needs_room && s.saving.enabled && !s.check_storage(command, args, Flags::WRITE | Flags::DENYOOM)? {
            return Ok(());
        }
        // Its last connection may have gone dead unnoticed, and must send nothing more.
        if let Some(earlier) = self.sessions.named(&name) {
            self.end_session(s, earlier);
        }
        let mut session = Box::new(Session::new(s, handle, hello));
        match &mut self.authority {
            Authority::Upstream(gateway) => gateway.attend_to(&mut session),
            Authority::Own(ledger) => match ledger.enrol(s, &name, &session.hello) {
                Ok(record) => {
                    session.record = record;
                    if !session.resume_round(s, self.directory.as_ref()) {
                        let position = ledger.position(s);
                        session.begin_round(s, Some(position));
                    }
                }
                Err(refusal) => {
                    send(s, handle, &Down::Refused(refusal));
                    return Ok(());
                }
            },
        }
        s.client().mode.insert(Mode::SYNC);
        self.add_session(s, session);
        self.sessions.activate(handle);
        Ok(())
    }
}
