//! What the server asks of the [protocols](super::protocols), and what it tells them.

use super::{Handle, HibernatedReplica, Info, ProtocolKind, Server, Topic};
use crate::resp::{Args, Error, Outcome, Reply};
use crate::table::{Command, Flags};

#[derive(Clone, Copy)]
pub enum ServerEvent {
    /// A replica's connection, or a link, has ended or been reset.
    Closed(Handle),
    /// A connection has sent a line with no command, as Redis does while it loads a snapshot.
    EmptyLine(Handle),
    /// The backlog has taken another block of memory.
    BacklogGrew,
    /// The history is about to end, so nothing can go on from the present offset.
    HistoryEnds,
    /// More writes are on disk.
    Flushed,
    /// CLIENT UNBLOCK has brought the deadline of a WAIT or a WAITAOF forward.
    WaitEnded,
    /// A pause or a suspended script has ended.
    Resumed,
    /// The data is what storage has, as a commit found no room.
    Reloaded,
    /// The parts that were wanted have come, or have failed to.
    PartsSettled,
    /// An import has replaced all the data.
    Restored,
    /// A connection has subscribed to a channel.
    Subscribed,
    ShuttingDown,
    /// The user of a connection has been replaced.
    RightsChanged(Handle),
}

/// Where a command comes from.
#[derive(Clone, Copy)]
pub enum Caller {
    /// With the flags of all that the command will run.
    Connection(Flags),
    Script {
        may_cross_slots: bool,
    },
}

/// Why a command's keys are not served here.
pub enum KeyRefusal {
    Error(Error),
    /// A cluster's client must see it as it is, even in reply to EXEC.
    Redirection(Error),
}

impl From<KeyRefusal> for Error {
    fn from((KeyRefusal::Error(error) | KeyRefusal::Redirection(error)): KeyRefusal) -> Self {
        error
    }
}

/// Commands are checked only while some protocol's [`super::Status`] says that it restricts.
pub trait Hooks {
    fn on_event(&mut self, _: &mut Server, _: ServerEvent) {}

    /// Whether the command exists here at all.
    fn knows(&self, _: &Command) -> bool {
        true
    }

    /// EXEC stands for all that the connection has queued.
    fn check_keys(&self, _: &mut Server, _: &Command, _: Args, _: Caller) -> Result<(), KeyRefusal> {
        Ok(())
    }

    /// Refuses a command with these flags if the store's role rules it out.
    fn check_role(&self, _: &mut Server, _: Flags) -> Outcome {
        Ok(())
    }

    /// Takes over a PUBLISH, and returns its count of receivers. `None` leaves it to the server.
    fn publish(&mut self, _: &mut Server, _: Topic, _channel: &[u8], _text: &[u8]) -> Option<Outcome<usize>> {
        None
    }

    /// Its own fields of its section of INFO.
    fn write_info(&self, _: &mut Server, _: &mut Info) {}

    /// Its reply to ROLE.
    fn write_role(&self, _: &Server, _: &mut Reply) {}

    /// `None` unless the connection is a replica's, and can be taken up by another engine as it is.
    fn hibernate_replica(&self, _: &Server, _: Handle) -> Option<HibernatedReplica> {
        None
    }

    fn wake_replica(&mut self, _: &mut Server, _: Handle, _: HibernatedReplica) {}

    /// How many of a device's pending writes have used a key of database 0.
    fn count_pending(&self, _key: &[u8]) -> usize {
        0
    }

    /// As [`Hooks::hibernate_replica`], for a device's connection.
    fn hibernate_device(&self, _: &Server, _: Handle) -> Option<Vec<u8>> {
        None
    }

    fn wake_device(&mut self, _: &mut Server, _: Handle, _state: &[u8]) {}
}

impl Error {
    pub const NO_REPLICAS: Self = Self::new("NOREPLICAS Not enough good replicas to write.");
}

impl Server {
    pub(super) fn is_known_here(&self, command: &Command) -> bool {
        self.protocols.get(ProtocolKind::Sentinel).is_none_or(|sentinel| sentinel.knows(command))
    }

    #[inline]
    pub fn check_keys(&mut self, command: &Command, args: Args, caller: Caller) -> Result<(), KeyRefusal> {
        for kind in [ProtocolKind::Shard, ProtocolKind::Cluster] {
            self.ask_protocol(kind, |protocol, s| protocol.check_keys(s, command, args, caller))
                .transpose()?;
        }
        Ok(())
    }

    #[inline]
    pub fn check_role(&mut self, flags: Flags) -> Outcome {
        if !self.protocols.restricts() || self.keys.replaying {
            return Ok(());
        }
        let has_no_replicas = !self.protocols.has(ProtocolKind::Replication);
        if has_no_replicas && flags.contains(Flags::WRITE) && self.needs_good_replicas() {
            return Err(Error::NO_REPLICAS);
        }
        self.ask_protocol(ProtocolKind::Replication, |protocol, s| protocol.check_role(s, flags))
            .unwrap_or(Ok(()))
    }

    /// PUBLISH or SPUBLISH. Returns the count of receivers here. Other servers' subscribers hear by the cluster's bus if
    /// there is one, and else by replication.
    pub fn publish_everywhere(&mut self, topic: Topic, args: Args) -> Outcome<usize> {
        for kind in [ProtocolKind::Cluster, ProtocolKind::Sentinel] {
            let published =
                self.run_protocol(kind, |protocol, s| protocol.publish(s, topic, args[1], args[2]));
            if let Some(outcome) = published.flatten() {
                return outcome;
            }
        }
        self.effects.relay(self.keys.selected, args);
        Ok(self.publish(topic, args[1], args[2]))
    }
}
