//! The remote clients that members pass on. They are the engine's own, and end with this leader.

use super::gate::Gate;
use crate::engine::Engine;
use crate::server::{Handle, Origin, Reason, Server};
use crate::tabs::TabId;
use crate::tabs::message::{Event, Membership, REMOTE_WINDOW, RemoteEvent, SessionId};

struct Remote {
    membership: Membership,
    id: SessionId,
    handle: Handle,
    /// Output that its member has yet to pass on.
    untaken: usize,
    has_ended: bool,
}

#[derive(Default)]
pub struct Remotes(Vec<Remote>);

impl Remotes {
    pub fn serve(
        &mut self,
        engine: &mut Engine,
        gate: &mut Gate,
        membership: Membership,
        id: SessionId,
        event: RemoteEvent,
    ) {
        if let RemoteEvent::Open { peer, local } = event {
            let handle = engine.server.connect(Origin::Remote { peer: peer.into(), local: local.into() });
            return self.0.push(Remote { membership, id, handle, untaken: 0, has_ended: false });
        }
        let Some(index) = self.0.iter().position(|it| it.id == id && it.membership == membership) else {
            return;
        };
        let remote = &mut self.0[index];
        let handle = remote.handle;
        match event {
            RemoteEvent::Bytes(bytes) if engine.feed(handle, bytes) => {
                let output = engine.take_output();
                self.output(engine, gate, handle, &output);
            }
            RemoteEvent::Taken(bytes) => {
                remote.untaken = remote.untaken.saturating_sub(bytes);
                engine.set_writable(handle, remote.untaken < REMOTE_WINDOW);
            }
            RemoteEvent::End => remote.has_ended = true,
            RemoteEvent::Close => engine.server.disconnect(self.0.swap_remove(index).handle),
            RemoteEvent::Bytes(_) | RemoteEvent::Open { .. } => {}
        }
    }

    /// Takes what the engine has for a connection, if it is one of these. Nothing means that it has ended.
    pub fn output(&mut self, engine: &mut Engine, gate: &mut Gate, handle: Handle, bytes: &[u8]) {
        let Some(index) = self.0.iter().position(|remote| remote.handle == handle) else { return };
        let remote = &mut self.0[index];
        let event = Event::Remote(remote.id, bytes);
        // BUSY cannot wait for the round, which waits for the script. It must overtake nothing, though.
        if engine.server.skips_log(handle) && gate.is_empty() && !gate.has_open_posts() {
            gate.send_ahead(remote.membership, &event);
        } else {
            gate.send(remote.membership, &event);
        }
        remote.untaken += bytes.len();
        if bytes.is_empty() {
            engine.server.disconnect(self.0.swap_remove(index).handle);
        } else if remote.untaken >= REMOTE_WINDOW {
            engine.set_writable(handle, false);
        }
    }

    /// Ends those whose input has ended and run. The engine must have no output left.
    pub fn end_finished(&mut self, server: &mut Server, gate: &mut Gate) {
        let is_finished = |remote: &mut Remote| {
            remote.has_ended
                && remote.untaken < REMOTE_WINDOW
                && !server.gate.is_waiting(remote.handle, Reason::Part)
                && !server.gate.is_waiting(remote.handle, Reason::Index)
        };
        let finished: Vec<Remote> = self.0.extract_if(.., is_finished).collect();
        for remote in finished {
            gate.send(remote.membership, &Event::Remote(remote.id, &[]));
            server.disconnect(remote.handle);
        }
    }

    pub fn dismiss(&mut self, server: &mut Server, tab: TabId) {
        self.0
            .extract_if(.., |it| it.membership.tab == tab)
            .for_each(|remote| server.disconnect(remote.handle));
    }
}
