//! A replica's side of a new link, from logging in to the end of a full sync.

use super::Id;
use super::applying::Stream;
use super::upstream::{Failure, Link, Stage};
use crate::import::SnapshotLoader;
use crate::keyspace::Keyspace;
use crate::server::scripts::Policy;
use crate::server::{Handle, Server, login_command};
use crate::text::element::{Text, parse_integer};

const MAX_LINE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Essential,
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
    Failure::Passing(format!(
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
            |cause| Failure::Lasting(format!("the primary's snapshot cannot be loaded: {cause}"));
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
                (true, _) | (false, Frame::Counted(0)) => {
                    return Err(unreadable("its length is wrong".into()));
                }
                (false, _) => return Ok(false),
            };
        }
    }
}

impl Server {
    /// Redis takes no PSYNC while it owes replies, so that waits for these.
    pub(super) fn greet_primary(&mut self, link: Handle) -> Stage {
        let config = &self.config;
        let (user, password, host) =
            (config.masteruser.clone(), config.masterauth.clone(), config.replica_announce_ip.clone());
        let port = if config.replica_announce_port > 0 { config.replica_announce_port } else { config.port };
        let mut questions = Vec::new();
        let mut ask = |question: Question, words: &[&[u8]]| {
            questions.insert(0, question);
            self.send_command(link, words);
        };
        if let Some(words) = login_command(&user, &password) {
            ask(Question::Essential, &words);
        }
        ask(Question::Essential, &[b"PING"]);
        ask(Question::Optional, &[b"REPLCONF", b"listening-port", &Text::from(port)]);
        if !host.is_empty() {
            ask(Question::Optional, &[b"REPLCONF", b"ip-address", &host]);
        }
        ask(Question::Optional, &[b"REPLCONF", b"capa", b"eof", b"capa", b"psync2"]);
        // Valkey sends no field deadlines, and so no snapshot that has any, to a replica of an older version.
        ask(Question::Optional, &[b"REPLCONF", b"version", b"9.0.0"]);
        Stage::Greeting(questions)
    }

    fn ask_for_stream(&mut self, link: Handle) {
        let history = &self.replication.history;
        let (id, next) = (history.id, Text::from(history.offset() as i64 + 1));
        let words: [&[u8]; 4] = [b"PSYNC", &id.0, &next, b"FAILOVER"];
        let len = if self.replication.failover.is_some() { 4 } else { 3 };
        self.send_command(link, if history.is_kept { &words[..len] } else { &[b"PSYNC", b"?", b"-1"] });
    }

    pub(super) fn advance_handshake(&mut self, link: &mut Link) -> Result<(), Failure> {
        loop {
            match &mut link.stage {
                Stage::Greeting(questions) if questions.is_empty() => {
                    self.ask_for_stream(link.handle);
                    link.stage = Stage::Asking;
                }
                Stage::Greeting(questions) => {
                    let Some(line) = take_line(&mut link.input)? else { return Ok(()) };
                    match (questions.pop(), line.first()) {
                        (_, Some(b'+')) | (Some(Question::Optional), Some(b'-')) => {}
                        _ => return Err(unexpected(&line)),
                    }
                }
                Stage::Asking => {
                    let Some(line) = take_line(&mut link.input)? else { return Ok(()) };
                    link.stage = self.read_answer(link.handle, &line).ok_or_else(|| unexpected(&line))?;
                    self.end_failover();
                }
                Stage::Transfer(transfer) => {
                    if !transfer.take(&mut link.input, self)? {
                        return Ok(());
                    }
                    let stage = std::mem::replace(&mut link.stage, Stage::Asking);
                    let Stage::Transfer(transfer) = stage else { unreachable!() };
                    self.adopt(*transfer)?;
                    link.stage = self.start_streaming(link.handle);
                }
                Stage::Streaming(_) => return Ok(()),
            }
        }
    }

    fn read_answer(&mut self, link: Handle, line: &[u8]) -> Option<Stage> {
        let history = &mut self.replication.history;
        match line.split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
            [b"+FULLRESYNC", id, from] => {
                let (id, offset, keys) = (Id::parse(id)?, offset(from)?, self.keys.staging_beside());
                let loader = SnapshotLoader::default();
                Some(Stage::Transfer(Box::new(Transfer { id, offset, frame: Frame::Unknown, loader, keys })))
            }
            [b"+CONTINUE", ref rest @ ..] if history.is_kept => {
                let id = rest.first().map_or(Some(history.id), |id| Id::parse(id))?;
                if id != history.id {
                    history.branch(id);
                    self.drop_replicas();
                    self.note_position();
                }
                Some(self.start_streaming(link))
            }
            _ => None,
        }
    }

    fn start_streaming(&mut self, link: Handle) -> Stage {
        self.clients[link].database = self.replication.history.database;
        self.acknowledge(link);
        Stage::Streaming(Stream::default())
    }

    /// Puts a whole snapshot in the place of the data.
    fn adopt(&mut self, Transfer { id, offset, loader, keys, .. }: Transfer) -> Result<(), Failure> {
        self.keys.replaying = true;
        let outcome = self.restore_libraries(&loader.libraries, Policy::Flush);
        self.keys.replaying = false;
        if let Err(error) = outcome {
            self.keys.discard(keys);
            return Err(Failure::Lasting(format!(
                "the primary's functions cannot be loaded: {}",
                error.cause()
            )));
        }
        let field = loader.fields.iter().find(|(name, _)| name == b"repl-stream-db");
        let database = field.and_then(|(_, value)| usize::try_from(parse_integer(value)?).ok());
        self.drop_replicas();
        self.replace_data(keys);
        self.replication.replacements += 1;
        self.replication.asked_up_to = 0;
        let database = database.filter(|it| *it < self.keys.databases().len()).unwrap_or(0);
        self.replication.history.restart(id, offset, database);
        self.note_position();
        Ok(())
    }
}
