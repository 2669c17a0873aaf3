//! A replica's side of a new link, from logging in to the end of a full sync.

use super::Replicas;
use super::applying::Stream;
use super::failover::{self, Failover};
use super::upstream::{Failure, PrimaryLink, Stage};
use crate::keyspace::Keyspace;
use crate::keyspace::SnapshotLoader;
use crate::server::catalog::Catalog;
use crate::server::scripts::Policy;
use crate::server::{Handle, Id, Server, login_command};
use crate::text::element::{Text, parse_integer};

const MAX_LINE: usize = 4096;

/// Whether a command of the handshake has to succeed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Success {
    Required,
    /// Not every server knows it.
    Optional,
}

/// How the end of a snapshot is known.
enum Frame {
    Unknown,
    /// This many bytes are still to come.
    Counted(u64),
    Marked(Id),
    /// The snapshot has been read, and this must follow.
    Closing(Vec<u8>),
}

/// A snapshot on its way. The old data serves until it is whole.
pub(super) struct Transfer {
    id: Id,
    offset: u64,
    frame: Frame,
    pub loader: SnapshotLoader,
    pub keys: Keyspace,
}

/// A primary sends bare line feeds while it prepares a snapshot.
fn take_line(input: &mut Vec<u8>) -> Result<Option<Vec<u8>>, Failure> {
    input.drain(..input.iter().take_while(|byte| **byte == b'\n').count());
    match input.iter().take(MAX_LINE).position(|byte| *byte == b'\n') {
        Some(end) => Ok(Some(input.drain(..=end).as_slice().trim_ascii_end().to_vec())),
        None if input.len() < MAX_LINE => Ok(None),
        None => Err(unexpected(input)),
    }
}

fn unexpected(line: &[u8]) -> Failure {
    let line = line.strip_prefix(b"-").unwrap_or(line);
    Failure::Transient(format!(
        "the primary answered: {}",
        String::from_utf8_lossy(&line[..line.len().min(200)])
    ))
}

fn offset(text: &[u8]) -> Option<u64> {
    parse_integer(text)?.try_into().ok()
}

impl Transfer {
    /// Returns whether the snapshot has ended, in which case `input` has what followed it.
    fn take(&mut self, input: &mut Vec<u8>, server: &Server) -> Result<bool, Failure> {
        let unreadable =
            |cause| Failure::Permanent(format!("the primary's snapshot cannot be loaded: {cause}"));
        loop {
            let len = match &mut self.frame {
                Frame::Unknown => {
                    let Some(line) = take_line(input)? else { return Ok(false) };
                    let marked = line.strip_prefix(b"$EOF:").and_then(Id::parse).map(Frame::Marked);
                    let counted = line.strip_prefix(b"$").and_then(offset).map(Frame::Counted);
                    self.frame = marked.or(counted).ok_or_else(|| unexpected(&line))?;
                    continue;
                }
                Frame::Closing(mark) if input.len() < mark.len() => return Ok(false),
                Frame::Closing(mark) if input.drain(..mark.len()).as_slice() == mark => return Ok(true),
                Frame::Closing(_) => return Err(unreadable("it goes on after its end".into())),
                Frame::Counted(left) => {
                    let len = (input.len() as u64).min(*left);
                    *left -= len;
                    len as usize
                }
                Frame::Marked(_) => input.len(),
            };
            self.loader.limit_strings(server.room());
            let has_ended =
                self.loader.load(&input[..len], &mut self.keys, &server.config.limits).map_err(unreadable)?;
            input.splice(..len, if has_ended { self.loader.rest() } else { &[] }.iter().copied());
            self.frame = match (has_ended, &self.frame) {
                (true, Frame::Marked(mark)) => Frame::Closing(mark.0.into()),
                (true, Frame::Counted(0)) if self.loader.rest().is_empty() => Frame::Closing(Vec::new()),
                (false, _) if !self.loader.awaited.is_empty() => return Ok(false),
                (true, _) | (false, Frame::Counted(0)) => {
                    return Err(unreadable("its length is wrong".into()));
                }
                (false, _) => return Ok(false),
            };
        }
    }
}

/// Sends all that comes before PSYNC. Redis takes none while it owes replies, so that waits for these.
pub(super) fn start(s: &mut Server, link: Handle) -> Stage {
    let config = &s.config;
    let (user, password) = (config.masteruser.clone(), config.masterauth.clone());
    let host = config.replica_announce_ip.clone();
    let port = if config.replica_announce_port > 0 { config.replica_announce_port } else { config.port };
    let mut expected = Vec::new();
    let mut send = |success: Success, words: &[&[u8]]| {
        expected.insert(0, success);
        s.send_command(link, words);
    };
    if let Some(words) = login_command(&user, &password) {
        send(Success::Required, &words);
    }
    send(Success::Required, &[b"PING"]);
    send(Success::Optional, &[b"REPLCONF", b"listening-port", &Text::from(port)]);
    if !host.is_empty() {
        send(Success::Optional, &[b"REPLCONF", b"ip-address", &host]);
    }
    send(Success::Optional, &[b"REPLCONF", b"capa", b"eof", b"capa", b"psync2"]);
    // Valkey sends no field deadlines, and so no snapshot that has any, to a replica of an older version.
    send(Success::Optional, &[b"REPLCONF", b"version", b"9.0.0"]);
    Stage::Handshake(expected)
}

impl PrimaryLink {
    fn send_psync(&self, s: &mut Server, is_failover: bool) {
        let history = &s.replication.history;
        let (id, next) = (history.id, Text::from(history.offset() as i64 + 1));
        let words: [&[u8]; 4] = [b"PSYNC", &id.0, &next, b"FAILOVER"];
        let len = if is_failover { 4 } else { 3 };
        s.send_command(self.handle, if history.is_kept { &words[..len] } else { &[b"PSYNC", b"?", b"-1"] });
    }

    pub(super) fn advance_handshake(
        &mut self,
        s: &mut Server,
        replicas: &mut Replicas,
        failover: &mut Option<Failover>,
    ) -> Result<(), Failure> {
        loop {
            match &mut self.stage {
                Stage::Handshake(expected) if expected.is_empty() => {
                    self.send_psync(s, failover.is_some());
                    self.stage = Stage::Psync;
                }
                Stage::Handshake(expected) => {
                    let Some(line) = take_line(&mut self.input)? else { return Ok(()) };
                    match (expected.pop(), line.first()) {
                        (_, Some(b'+')) | (Some(Success::Optional), Some(b'-')) => {}
                        _ => return Err(unexpected(&line)),
                    }
                }
                Stage::Psync => {
                    let Some(line) = take_line(&mut self.input)? else { return Ok(()) };
                    self.stage =
                        self.read_psync_reply(s, replicas, &line).ok_or_else(|| unexpected(&line))?;
                    failover::end(failover, s);
                }
                Stage::Transfer(transfer) => {
                    if !transfer.take(&mut self.input, s)? {
                        return Ok(());
                    }
                    let stage = std::mem::replace(&mut self.stage, Stage::Psync);
                    let Stage::Transfer(transfer) = stage else { unreachable!() };
                    transfer.replace_data(s, replicas)?;
                    self.stage = self.start_streaming(s);
                }
                Stage::Streaming(_) => return Ok(()),
            }
        }
    }

    fn read_psync_reply(&self, s: &mut Server, replicas: &mut Replicas, line: &[u8]) -> Option<Stage> {
        let history = &mut s.replication.history;
        match line.split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
            [b"+FULLRESYNC", id, from] => Some(Stage::Transfer(Box::new(Transfer {
                id: Id::parse(id)?,
                offset: offset(from)?,
                frame: Frame::Unknown,
                loader: SnapshotLoader::default(),
                keys: s.keys.staging_beside(),
            }))),
            [b"+CONTINUE", ref rest @ ..] if history.is_kept => {
                let id = rest.first().map_or(Some(history.id), |id| Id::parse(id))?;
                if id != history.id {
                    history.branch(id);
                    replicas.drop_all(s);
                    s.note_position();
                }
                Some(self.start_streaming(s))
            }
            _ => None,
        }
    }

    fn start_streaming(&self, s: &mut Server) -> Stage {
        s.clients[self.handle].database = s.replication.history.database;
        self.acknowledge(s);
        Stage::Streaming(Stream::default())
    }
}

impl Transfer {
    /// Puts the whole snapshot in the place of the data.
    fn replace_data(self, s: &mut Server, replicas: &mut Replicas) -> Result<(), Failure> {
        let Self { id, offset, mut loader, keys, .. } = self;
        s.keys.replaying = true;
        let outcome = s.restore_libraries(&loader.libraries, Policy::Flush);
        s.keys.replaying = false;
        if let Err(error) = outcome {
            s.keys.discard(keys);
            return Err(Failure::Permanent(format!(
                "the primary's functions cannot be loaded: {}",
                error.cause()
            )));
        }
        let field = loader.fields.iter().find(|(name, _)| name == b"repl-stream-db");
        let database = field.and_then(|(_, value)| usize::try_from(parse_integer(value)?).ok());
        let foreign = loader.foreign_indexes().next().map(String::from_utf8_lossy);
        s.replication.foreign_index = foreign.map(|name| name.replace(char::is_control, " "));
        replicas.drop_all(s);
        replicas.asked_up_to = 0;
        s.replace_data(keys, Catalog::of_fields(&mut loader.fields));
        s.replication.replacements += 1;
        let database = database.filter(|it| *it < s.keys.databases().len()).unwrap_or(0);
        s.replication.history.restart(id, offset, database);
        s.note_position();
        Ok(())
    }
}
