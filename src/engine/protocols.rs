//! Driving the protocols: their ticks, the events of their links, and their output.

use super::Engine;
use crate::server::{Handle, LinkEvent, Notice, ProtocolKind};

impl Engine {
    /// The data is a suspended script's alone. What the protocols have been sent waits for a tick after its end.
    #[inline]
    fn protocols_may_run(&self) -> bool {
        !self.server.gate.is_suspended()
    }

    pub(super) fn tick_protocols(&mut self) {
        if self.server.protocols.due() == i64::MAX || !self.protocols_may_run() {
            return;
        }
        let server = &mut self.server;
        server.keys.clock.advance();
        let now = server.keys.now();
        for kind in ProtocolKind::ALL {
            if server.protocols.status(kind).is_some_and(|status| status.due <= now) {
                server.run_protocol(kind, |protocol, s| protocol.tick(s));
                server.settle();
            }
        }
        server.keys.clock.forget();
    }

    /// Does nothing unless the connection is a link.
    pub fn on_link(&mut self, link: Handle, event: LinkEvent) {
        let Some(owner) = self.server.clients.get_mut(link).and_then(|client| client.link_owner) else {
            return;
        };
        let reads = matches!(event, LinkEvent::Bytes(_)) && self.protocols_may_run();
        self.server.keys.clock.advance();
        self.server.run_protocol(owner, |protocol, s| {
            protocol.on_link(s, link, event);
            if reads {
                protocol.read_link(s, link);
            }
        });
        if reads {
            self.server.settle();
        }
    }

    #[cold]
    pub(super) fn write_protocol_output(&mut self) {
        if self.protocols_may_run() {
            self.server.protocols.has_output = false;
            for kind in ProtocolKind::ALL {
                self.server.run_protocol(kind, |protocol, s| protocol.write_output(s));
            }
        }
    }

    pub(super) fn protocols_keep_alive(&self) -> bool {
        let server = &self.server;
        ProtocolKind::ALL
            .into_iter()
            .any(|kind| server.protocols.get(kind).is_some_and(|it| it.keeps_alive(server)))
    }

    /// The next event that a protocol has for the host.
    pub fn next_notice(&mut self) -> Option<Notice> {
        let mut kinds = ProtocolKind::ALL.into_iter();
        kinds.find_map(|kind| self.server.run_protocol(kind, |protocol, _| protocol.next_notice())?)
    }
}
