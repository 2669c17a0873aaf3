//! Putting stored data back into a server.

use crate::parts::Parts;
use crate::resp::{Reply, RequestLimits, RequestParser, Words};
use crate::server::admission::resolve;
use crate::server::notes::NOTE;
use crate::server::{Handle, Lookahead, Origin, Server};
use crate::table;

/// The connection that replays the log: the first one, made before any other can be.
const REPLAYER: Handle = Handle(0);

const NOT_A_COMMAND: &str = "it holds something that is not a command";

/// Runs whole commands from the log. They all succeeded once, so an error means that the data is not
/// what it was.
pub fn replay(server: &mut Server, log: &[u8]) -> Result<(), String> {
    match replay_first(server, log, log.len())? {
        (len, _) if len == log.len() => Ok(()),
        (_, Parts::CORE) => Err(NOT_A_COMMAND.into()),
        (_, missing) => Err(format!("it needs the part {}", missing.name())),
    }
}

/// As [`replay`], for the whole commands that start within `budget` bytes. Returns how many bytes those took,
/// and the missing parts of the next, if it has stopped for those.
pub fn replay_first(server: &mut Server, log: &[u8], budget: usize) -> Result<(usize, Parts), String> {
    let (mut parser, mut out, mut lookahead) =
        (RequestParser::default(), Reply::default(), Lookahead::default());
    let mut rest = log;
    while !rest.is_empty() && log.len() - rest.len() < budget {
        let done = log.len() - rest.len();
        let Some(words) = take_command(&mut parser, &mut rest)? else { break };
        lookahead.step(server, server.clients[REPLAYER].database, rest);
        if words[0] == NOTE {
            server.notes.replay(&words[1..]);
            continue;
        }
        let named = table::find(words[0]);
        let missing =
            resolve(named, &words).map_or(Parts::CORE, |command| server.missing_parts(command, &words));
        if !missing.is_empty() {
            return Ok((done, missing));
        }
        out.bytes.clear();
        server.execute(REPLAYER, named, &words, &mut out);
        if let [b'-', message @ .., _, _] = &out.bytes[..] {
            let [name, message] = [words[0], message].map(String::from_utf8_lossy);
            return Err(format!("its {name} command now fails: {message}"));
        }
    }
    Ok((log.len() - rest.len(), Parts::CORE))
}

/// `None` if the log ends within its first command.
#[inline]
pub fn take_command<'a, 'log: 'a>(
    parser: &'a mut RequestParser,
    log: &mut &'log [u8],
) -> Result<Option<Words<'a>>, &'static str> {
    let Some(len) = parser.parse(log, RequestLimits::NONE).map_err(|_| NOT_A_COMMAND)? else {
        return Ok(None);
    };
    let words = parser.words(log);
    *log = &log[len..];
    if words.is_empty() { Err(NOT_A_COMMAND) } else { Ok(Some(words)) }
}

/// Must come before any other connection is made.
pub fn begin(server: &mut Server) {
    server.keys.replaying = true;
    let handle = server.connect(Origin::Local);
    debug_assert!(handle == REPLAYER);
}

pub fn end(server: &mut Server) {
    server.disconnect(REPLAYER);
    server.keys.replaying = false;
    server.keys.counters = Default::default();
    server.saving.unsaved = 0;
    (server.changes, server.stats) = Default::default();
}
