use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use minium::keyspace::{Clock, Entry};
use minium::resp::{Answer, Args, Reply, RequestParser, split_words};
use minium::server::config::Config;
use minium::server::{Handle, Origin, Server, handlers};
use minium::sync::values::{Step, capture, digest_entry};
use minium::table::{self, Command};

pub const START: i64 = 1_700_000_000_000;

/// With these, a value of a few members has the encodings and the nodes of a large one.
pub const TIGHT: &[(&str, &str)] = &[
    ("hash-max-listpack-entries", "2"),
    ("set-max-listpack-entries", "2"),
    ("set-max-intset-entries", "2"),
    ("zset-max-listpack-entries", "2"),
    ("list-max-listpack-size", "3"),
    ("list-compress-depth", "1"),
    ("stream-node-max-entries", "3"),
];

pub struct Store {
    pub server: Server,
    pub time: Rc<Cell<i64>>,
    connection: Handle,
}

pub fn words(line: &str) -> Vec<Vec<u8>> {
    split_words(line.as_bytes()).unwrap()
}

pub fn slices(words: &[Vec<u8>]) -> Vec<&[u8]> {
    words.iter().map(Vec::as_slice).collect()
}

pub fn command_of(args: Args) -> &'static Command {
    let named = table::find(args[0]).unwrap();
    table::find_subcommand(named, args[1]).unwrap_or(named)
}

impl Store {
    pub fn new(config: &[(&str, &str)]) -> Self {
        minium::builtins::register();
        let settings: Vec<_> =
            config.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let time = Rc::new(Cell::new(START));
        let source = time.clone();
        let config = Config::with("node", true, &settings).unwrap();
        let mut server = Server::new(config, Default::default(), Clock::new(move || source.get(), || 0), 1);
        let connection = server.connect(Origin::Local);
        Self { server, time, connection }
    }

    pub fn call(&mut self, args: Args) -> Vec<u8> {
        let mut out = Reply::default();
        self.server.execute(self.connection, table::find(args[0]), args, &mut out);
        out.bytes
    }

    /// Inline commands, separated by semicolons. None may fail.
    pub fn run(&mut self, lines: &str) {
        for line in lines.split(';') {
            let reply = self.call(&slices(&words(line)));
            assert!(!reply.starts_with(b"-"), "{line}: {}", reply.escape_ascii());
        }
    }

    /// Runs commands as a log is run. None may fail.
    pub fn replay(&mut self, mut commands: &[u8]) {
        let mut parser = RequestParser::default();
        self.server.keys.replaying = true;
        while let Some(args) = parser.take(&mut commands) {
            let reply = self.call(&args);
            assert!(
                !reply.starts_with(b"-"),
                "{}: {}",
                args.join(&b' ').escape_ascii(),
                reply.escape_ascii()
            );
        }
        self.server.keys.replaying = false;
        assert!(commands.is_empty());
    }

    /// Returns whether the write has succeeded.
    pub fn capture(&mut self, args: Args, steps: &mut Vec<Step>) -> bool {
        let (command, mut out) = (command_of(args), Reply::default());
        // This makes the connection the current one, and lets the clock move on. Nothing may expire in the background.
        let was_passive = std::mem::replace(&mut self.server.keys.passive, true);
        self.call(&[b"PING"]);
        self.server.keys.passive = was_passive;
        // As inside a transaction, a blocking command must not wait.
        let run: handlers::Handler = |s, args, out| {
            s.call_nested(command_of(args), args, out);
            Ok(())
        };
        assert!(capture(&mut self.server, run, command, args, &mut out, steps).is_ok());
        !out.bytes.starts_with(b"-")
    }

    pub fn undo(&mut self, steps: &[Step]) {
        steps.iter().rev().for_each(|step| self.replay(&step.commands));
    }

    pub fn entry(&self, key: &str) -> &Entry {
        self.server.keys.databases()[0].table().get(key.as_bytes()).unwrap()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.server.keys.databases()[0].table().iter()
    }

    pub fn digests(&self) -> BTreeMap<String, u64> {
        self.entries().map(|entry| (entry.key().escape_ascii().to_string(), digest_entry(entry))).collect()
    }

    fn texts(&mut self, args: Args) -> Vec<Vec<u8>> {
        let Ok(Answer::Array(items)) = Answer::take(&mut &self.call(args)[..]) else { panic!("no array") };
        items
            .into_iter()
            .map(|it| if let Answer::Text(text) = it { text } else { panic!("no text") })
            .collect()
    }

    /// All that reads can tell of each key, at a time when nothing had expired.
    pub fn content(&mut self) -> BTreeMap<String, String> {
        let now = self.time.replace(0);
        let keys: Vec<_> = self.entries().map(|entry| entry.key().to_vec()).collect();
        let content = keys.iter().map(|key| (key.escape_ascii().to_string(), self.content_of(key))).collect();
        self.time.set(now);
        content
    }

    fn content_of(&mut self, key: &[u8]) -> String {
        let kind = self.call(&[b"TYPE", key]);
        let value = match kind[1..].trim_ascii() {
            b"string" => self.call(&[b"GET", key]),
            b"list" => self.call(&[b"LRANGE", key, b"0", b"-1"]),
            b"zset" => self.call(&[b"ZRANGE", key, b"0", b"-1", b"WITHSCORES"]),
            b"ReJSON-RL" => self.call(&[b"JSON.GET", key]),
            b"set" => {
                let mut members = self.texts(&[b"SMEMBERS", key]);
                members.sort();
                members.join(&b'\n')
            }
            b"hash" => {
                let pairs = self.texts(&[b"HGETALL", key]);
                let mut pairs: Vec<_> = pairs.chunks(2).collect();
                pairs.sort();
                let names: Vec<_> = pairs.iter().map(|pair| &pair[0][..]).collect();
                let count = names.len().to_string();
                let deadlines =
                    self.call(&[&[b"HPEXPIRETIME", key, b"FIELDS", count.as_bytes()], &names[..]].concat());
                [pairs.concat().join(&b'\n'), deadlines].concat()
            }
            b"stream" => {
                let info = String::from_utf8(self.call(&[b"XINFO", b"STREAM", key, b"FULL", b"COUNT", b"0"]))
                    .unwrap();
                // The number of nodes depends on the stream's history.
                let (start, end) =
                    (info.find("radix-tree-keys").unwrap(), info.find("last-generated-id").unwrap());
                [&info[..start], &info[end..]].concat().into_bytes()
            }
            _ => self.call(&[b"DUMP", key]),
        };
        let bytes = [kind, self.call(&[b"PEXPIRETIME", key]), value].concat();
        String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().escape_ascii().to_string())
    }
}

/// Shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(
    found: &BTreeMap<String, T>,
    expected: &BTreeMap<String, T>,
    context: &str,
) {
    for key in found.keys().chain(expected.keys()) {
        if found.get(key) != expected.get(key) {
            let texts = [found, expected].map(|it| format!("{:?}", it.get(key)));
            let same = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
            let [found, expected] =
                texts.map(|it| String::from_iter(it.chars().skip(same.saturating_sub(80)).take(200)));
            panic!("{key} differs, {context}\n   found: {found}\nexpected: {expected}");
        }
    }
}
