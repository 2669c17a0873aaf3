//! Putting stored data back into a server.

use crate::commands;
use crate::resp::{Reply, RequestLimits, RequestParser};
use crate::server::{Handle, Origin, Server};

/// The connection that replays the log: the first one, made before any other can be.
const REPLAYER: Handle = Handle(0);

/// Runs whole commands from the log. They all succeeded once, so an error means that the data is not
/// what it was.
pub fn replay(server: &mut Server, mut log: &[u8]) -> Result<(), String> {
    let (mut parser, mut out) = (RequestParser::default(), Reply::default());
    let limits = RequestLimits { max_bulk_len: i64::MAX, authenticated: true };
    while !log.is_empty() {
        let len =
            parser.parse(log, limits).ok().flatten().ok_or("it holds something that is not a command")?;
        let words = parser.words(log);
        let name = words.first().ok_or("it holds an empty command")?;
        out.bytes.clear();
        server.execute(REPLAYER, commands::find(name), &words, &mut out);
        if let [b'-', message @ .., _, _] = &out.bytes[..] {
            let [name, message] = [name, message].map(String::from_utf8_lossy);
            return Err(format!("its {name} command now fails: {message}"));
        }
        log = &log[len..];
    }
    Ok(())
}

pub fn begin(server: &mut Server) {
    server.keys.replaying = true;
    let handle = server.connect(Origin::Local);
    debug_assert!(handle == REPLAYER);
}

pub fn end(server: &mut Server) {
    server.disconnect(REPLAYER);
    server.keys.replaying = false;
    server.keys.counters = Default::default();
    (server.changes, server.stats) = Default::default();
}
