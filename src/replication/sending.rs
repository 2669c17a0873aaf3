//! Moving snapshots and the backlog into the replicas' connections, a slice at a time.
//!
//! The bytes go through each connection's outbox, so they wait for the log as replies do.

use std::io::Write;

use super::HEARTBEAT_MS;
use super::replicas::{Replica, Replicas, Stage};
use crate::server::snapshots::PIECE;
use crate::server::{Id, Purpose, Server};

/// What all replicas together are given in one turn of the event loop, and the least for each.
const SLICE: usize = 4 << 20;
const MIN_SHARE: usize = 64 * 1024;

impl Replicas {
    /// Returns when a tick is next needed for it.
    pub(super) fn feed(&mut self, s: &mut Server) -> i64 {
        self.start_full_syncs(s);
        let share = (SLICE / self.all.len().max(1)).max(MIN_SHARE);
        let mut due = i64::MAX;
        for replica in &mut self.all {
            let was_idle = replica.is_idle();
            if replica.feed(s, share) {
                due = i64::MIN;
            }
            // It had no timer, and has something to acknowledge now.
            if was_idle && !replica.is_idle() {
                replica.heard_at = s.keys.clock.read();
                due = due.min(replica.heard_at + HEARTBEAT_MS);
            }
        }
        self.drop_where(s, &|replica| replica.options.wants_snapshot_only && replica.has_snapshot());
        due
    }

    /// All who are waiting share one snapshot.
    fn start_full_syncs(&mut self, s: &mut Server) {
        let is_waiting = |replica: &Replica| matches!(replica.stage, Stage::Waiting);
        if !self.all.iter().any(is_waiting) || !s.make_way_for_snapshot() {
            return;
        }
        let history = &s.replication.history;
        let (id, offset, database) = (history.id, history.offset(), history.database);
        s.start_snapshot(Purpose::Replica { database });
        let now = s.keys.clock.read();

        for replica in self.all.iter_mut().filter(|replica| is_waiting(replica)) {
            let reader = s.snapshots.share();
            let mut opening = Vec::new();
            if !replica.is_old {
                _ = write!(opening, "+FULLRESYNC {id} {offset}\r\n");
            }
            replica.stage = if replica.options.takes_end_mark {
                let mark = Id::random(&mut s.random);
                _ = write!(opening, "$EOF:{mark}\r\n");
                Stage::Marked(reader, mark)
            } else {
                Stage::Measuring(reader, Vec::new())
            };
            replica.offset = offset;
            replica.heard_at = now;
            s.clients[replica.handle].outbox.push(&opening);
            s.clients.mark_ready(replica.handle);
        }

        // A replica that cannot read the database from the snapshot starts in 0.
        if let Some(feed) = &mut s.effects.feed {
            feed.restart();
        }
    }
}

impl Replica {
    /// Returns whether there is more that could be sent at once.
    fn feed(&mut self, s: &mut Server, share: usize) -> bool {
        let client = &s.clients[self.handle];
        let room = share.saturating_sub(client.outbox.len());
        // The host says when it is writable again, and the log when it lets the outbox go.
        if client.congested || client.closing || room == 0 && s.clients.is_held(self.handle) {
            return false;
        } else if room == 0 {
            return true;
        }
        let queued = client.outbox.len();
        let has_more = match self.stage {
            Stage::Waiting | Stage::Loading => false,
            Stage::Online => self.send_backlog(s, room),
            _ => self.send_snapshot(s),
        };
        let sent = (s.clients[self.handle].outbox.len() - queued) as u64;
        if sent > 0 {
            s.replication.counters.bytes_out += sent;
            s.clients.mark_ready(self.handle);
        }
        has_more
    }

    fn send_backlog(&mut self, s: &mut Server, room: usize) -> bool {
        let (backlog, outbox) = (&s.replication.history.backlog, &mut s.clients[self.handle].outbox);
        let end = backlog.end.min(self.offset + room as u64);
        while self.offset < end {
            let bytes = backlog.after(self.offset);
            let bytes = &bytes[..bytes.len().min((end - self.offset) as usize)];
            outbox.push(bytes);
            self.offset += bytes.len() as u64;
        }
        end < backlog.end
    }

    fn send_snapshot(&mut self, s: &mut Server) -> bool {
        let handle = self.handle;
        self.heard_at = s.keys.clock.coarse();
        match &mut self.stage {
            Stage::Marked(reader, mark) => {
                let piece = s.read_snapshot(reader, 2 * PIECE);
                s.clients[handle].outbox.push(&piece);
                if reader.is_done() {
                    s.clients[handle].outbox.push(&mark.0);
                    self.stage = Stage::Loading;
                }
            }
            Stage::Measuring(reader, pieces) => {
                pieces.push(s.read_snapshot(reader, 2 * PIECE));
                if reader.is_done() {
                    let len: usize = pieces.iter().map(|piece| piece.len()).sum();
                    s.clients[handle].outbox.push(format!("${len}\r\n").as_bytes());
                    self.stage = Stage::Measured(pieces.drain(..).rev().collect());
                }
            }
            Stage::Measured(pieces) => match pieces.pop() {
                Some(piece) => s.clients[handle].outbox.push(&piece),
                None => self.stage = Stage::Online,
            },
            _ => {}
        }
        true
    }
}
