//! Moving snapshots and the backlog into the replicas' connections, a slice at a time.
//!
//! The bytes go through each connection's outbox, so they wait for the log as replies do.

use std::io::Write;

use super::Id;
use super::replicas::{Replica, Stage};
use crate::server::snapshots::PIECE;
use crate::server::{Purpose, Server};

/// What all replicas together are given in one turn of the event loop, and the least for each.
const SLICE: usize = 4 << 20;
const MIN_SHARE: usize = 64 * 1024;

impl Server {
    /// For when [`super::Replication::has_news`].
    #[cold]
    pub fn feed_replicas(&mut self) {
        self.replication.has_news = false;
        if self.scripts.is_unfinished() {
            return self.resume_replication();
        }
        self.start_full_syncs();
        let mut replicas = std::mem::take(&mut self.replication.replicas);
        let share = (SLICE / replicas.len().max(1)).max(MIN_SHARE);
        for replica in &mut replicas {
            if self.feed_replica(replica, share) {
                self.replication.wake_at(i64::MIN);
            }
        }
        let is_served = |it: &&Replica| it.greeting.wants_snapshot_only && it.state_name() == "online";
        let served: Vec<_> = replicas.iter().filter(is_served).map(|it| it.handle).collect();
        self.replication.replicas = replicas;
        served.into_iter().for_each(|handle| self.close(handle));
    }

    /// All who are waiting share one snapshot.
    fn start_full_syncs(&mut self) {
        let is_waiting = |replica: &Replica| matches!(replica.stage, Stage::Waiting);
        if !self.replication.replicas.iter().any(is_waiting) || !self.make_way_for_snapshot() {
            return;
        }
        let history = &self.replication.history;
        let (id, offset, database) = (history.id, history.offset(), history.database);
        self.start_snapshot(Purpose::Replica { database });
        let now = self.keys.clock.read();
        let mut replicas = std::mem::take(&mut self.replication.replicas);
        for replica in replicas.iter_mut().filter(|replica| is_waiting(replica)) {
            let (reader, mut opening) = (self.share_snapshot(), Vec::new());
            if !replica.is_old {
                _ = write!(opening, "+FULLRESYNC {id} {offset}\r\n");
            }
            replica.stage = if replica.greeting.takes_end_mark {
                let mark = Id::random(&mut self.random);
                _ = write!(opening, "$EOF:{mark}\r\n");
                Stage::Marked(reader, mark)
            } else {
                Stage::Measuring(reader, Vec::new())
            };
            (replica.offset, replica.heard_at) = (offset, now);
            self.clients[replica.handle].outbox.push(&opening);
            self.clients.mark_ready(replica.handle);
        }
        self.replication.replicas = replicas;
        // A replica that cannot read the database from the snapshot starts in 0.
        self.effects.feed.iter_mut().for_each(|feed| feed.restart());
    }

    /// Returns whether there is more that could be sent at once.
    fn feed_replica(&mut self, replica: &mut Replica, share: usize) -> bool {
        let client = &self.clients[replica.handle];
        let room = share.saturating_sub(client.outbox.len());
        // The host says when it is writable again, and the log when it lets the outbox go.
        if client.congested || client.closing || room == 0 && self.clients.is_held(replica.handle) {
            return false;
        } else if room == 0 {
            return true;
        }
        let queued = client.outbox.len();
        let has_more = match replica.stage {
            Stage::Waiting | Stage::Loading => false,
            Stage::Online => self.send_backlog(replica, room),
            _ => self.send_snapshot(replica),
        };
        let sent = (self.clients[replica.handle].outbox.len() - queued) as u64;
        if sent > 0 {
            self.replication.counters.bytes_out += sent;
            self.clients.mark_ready(replica.handle);
        }
        has_more
    }

    fn send_backlog(&mut self, replica: &mut Replica, room: usize) -> bool {
        if replica.is_resting() && replica.offset < self.replication.history.offset() {
            replica.heard_at = self.keys.clock.read();
            self.replication.wake_at(replica.heard_at + super::HEARTBEAT_MS);
        }
        let (backlog, outbox) = (&self.replication.history.backlog, &mut self.clients[replica.handle].outbox);
        let end = backlog.end.min(replica.offset + room as u64);
        while replica.offset < end {
            let bytes = backlog.after(replica.offset);
            let bytes = &bytes[..bytes.len().min((end - replica.offset) as usize)];
            outbox.push(bytes);
            replica.offset += bytes.len() as u64;
        }
        end < backlog.end
    }

    fn send_snapshot(&mut self, replica: &mut Replica) -> bool {
        let handle = replica.handle;
        replica.heard_at = self.keys.clock.coarse();
        match &mut replica.stage {
            Stage::Marked(reader, mark) => {
                let piece = self.read_snapshot(reader, 2 * PIECE);
                self.clients[handle].outbox.push(&piece);
                if reader.is_done() {
                    self.clients[handle].outbox.push(&mark.0);
                    replica.stage = Stage::Loading;
                }
            }
            Stage::Measuring(reader, pieces) => {
                pieces.push(self.read_snapshot(reader, 2 * PIECE));
                if reader.is_done() {
                    let len: usize = pieces.iter().map(|piece| piece.len()).sum();
                    self.clients[handle].outbox.push(format!("${len}\r\n").as_bytes());
                    replica.stage = Stage::Measured(pieces.drain(..).rev().collect());
                }
            }
            Stage::Measured(pieces) => match pieces.pop() {
                Some(piece) => self.clients[handle].outbox.push(&piece),
                None => replica.stage = Stage::Online,
            },
            _ => {}
        }
        true
    }
}
