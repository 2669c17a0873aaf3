//! What the program in a tab does: random calls, many at a time, on connections with state.

use std::collections::{BTreeMap, VecDeque};

use minium::engine::Called;
use minium::server::Handle;
use minium::table;
use minium::tabs::Member;

use super::history::{History, Kind};
use crate::reply::Value;

/// Never the first, so that a lost SELECT shows.
pub const DATABASE: &str = "3";

/// Lua that outlasts a slice, with no space in it.
const SLOW: &str = "local\ts=('x'):rep(4096):rep(2100)";

struct Connection {
    handle: Handle,
    /// For each command sent, the call that its reply ends.
    waiting: VecDeque<Option<usize>>,
    parked: BTreeMap<i64, Option<usize>>,
}

#[derive(Clone, Copy)]
pub struct Habits {
    pub reads_locally: bool,
    /// A deposed leader that is asked to write finds out at once, so only reads can show it to be stale.
    pub mostly_reads: bool,
    /// So that a change of leader often finds a script among the batches to repeat.
    pub runs_many_scripts: bool,
}

pub struct App {
    tab: usize,
    /// For most calls, for WATCH, and for messages.
    connections: Vec<Connection>,
    is_swapping: bool,
}

const MAIN: usize = 0;
const WATCHER: usize = 1;
const LISTENER: usize = 2;

impl App {
    pub fn new(tab: usize, member: &mut Member, history: &mut History) -> Self {
        let mut app = Self { tab, connections: Vec::new(), is_swapping: false };
        let main = app.connect(member, None);
        app.send(member, history, MAIN, &format!("SELECT {DATABASE}"), None);
        app.connect(member, Some(main));
        app.connect(member, Some(main));
        app.send(member, history, LISTENER, "HELLO 3", None);
        let subscription = history.begin(tab, Kind::Subscribe);
        app.send(member, history, LISTENER, "SUBSCRIBE news", Some(subscription));
        app
    }

    fn connect(&mut self, member: &mut Member, original: Option<Handle>) -> Handle {
        let handle = member.connect(original);
        self.connections.push(Connection { handle, waiting: VecDeque::new(), parked: BTreeMap::new() });
        handle
    }

    pub fn pending(&self) -> usize {
        self.connections.iter().map(|it| it.waiting.len() + it.parked.len()).sum()
    }

    /// `lines` are commands separated by semicolons. The reply to the last ends `call`.
    fn send(
        &mut self,
        member: &mut Member,
        history: &mut History,
        on: usize,
        lines: &str,
        call: Option<usize>,
    ) {
        let mut lines = lines.split(';').peekable();
        while let Some(line) = lines.next() {
            let words: Vec<_> = line.split(' ').map(str::as_bytes).collect();
            let call = call.filter(|_| lines.peek().is_none());
            match member.call(self.connections[on].handle, table::find(words[0]), &words, false) {
                Called::Replied => {
                    let reply = Value::take(&mut member.output());
                    self.end(member, history, call, reply);
                }
                _ => self.connections[on].waiting.push_back(call),
            }
        }
    }

    pub fn act(
        &mut self,
        member: &mut Member,
        history: &mut History,
        random: &mut fastrand::Rng,
        habits: Habits,
    ) {
        let Habits { reads_locally, mostly_reads, runs_many_scripts } = habits;
        let kinds = if mostly_reads { 28..55 } else { 0..100 };
        let kind = match random.u32(kinds) {
            0..30 => Kind::Append,
            30..55 if reads_locally => Kind::LocalRead,
            30..55 => Kind::Read,
            55..63 => Kind::Transaction,
            63..72 => Kind::Offer,
            72..81 => Kind::Take,
            81..88 => Kind::Publish,
            88..96 if !std::mem::replace(&mut self.is_swapping, true) => Kind::Watch,
            _ => Kind::Other,
        };
        let call = history.begin(self.tab, kind);
        let lines = match kind {
            Kind::Append if random.u32(..if runs_many_scripts { 3 } else { 200 }) == 0 => {
                format!("EVAL {SLOW}return(redis.call('rpush','log',{call})) 0")
            }
            Kind::Append => format!("RPUSH log {call}"),
            Kind::Read | Kind::LocalRead => "LLEN log".into(),
            Kind::Transaction if random.u32(..100) == 0 => {
                format!("MULTI;RPUSH left {call};EVAL {SLOW}return(#s) 0;RPUSH right {call};EXEC")
            }
            Kind::Transaction => format!("MULTI;RPUSH left {call};RPUSH right {call};EXEC"),
            Kind::Offer => format!("RPUSH queue {call}"),
            Kind::Take => format!("BLPOP queue {}", random.u32(1..9)),
            Kind::Publish => format!("PUBLISH news {call}"),
            Kind::Watch => "WATCH swaps;GET swaps".into(),
            _ => ["SAVE", "BGSAVE", "CLIENT PAUSE 40 WRITE", "SET brief 1 PX 300", "DEL brief"]
                [random.usize(..5)]
            .into(),
        };
        self.send(member, history, if kind == Kind::Watch { WATCHER } else { MAIN }, &lines, Some(call));
    }

    fn end(&mut self, member: &mut Member, history: &mut History, call: Option<usize>, reply: Value) {
        let Some(call) = call else { return };
        match (history.end(call, reply.clone()), reply) {
            (Kind::Watch, Value::Error(_)) | (Kind::Swap, _) => self.is_swapping = false,
            (Kind::Watch, count) => {
                let swap = history.begin(self.tab, Kind::Swap);
                let lines = format!("MULTI;SET swaps {};RPUSH swapped {swap};EXEC", count.number() + 1);
                self.send(member, history, WATCHER, &lines, Some(swap));
            }
            _ => {}
        }
    }

    pub fn take_output(&mut self, member: &mut Member, history: &mut History) {
        while let Some(handle) = member.next_output() {
            let output = member.output().to_vec();
            let (mut bytes, on) =
                (&output[..], self.connections.iter().position(|it| it.handle == handle).unwrap());
            while !bytes.is_empty() {
                let connection = &mut self.connections[on];
                let (call, reply) = match Value::take(&mut bytes) {
                    Value::Push(message) if message[0] == Value::Text("message".into()) => {
                        history.messages.push((self.tab, message[2].number() as usize));
                        continue;
                    }
                    Value::Parked(ticket) => {
                        connection.parked.insert(ticket, connection.waiting.pop_front().unwrap());
                        continue;
                    }
                    Value::Served(ticket) => {
                        (connection.parked.remove(&ticket).unwrap(), Value::take(&mut bytes))
                    }
                    reply => (connection.waiting.pop_front().expect("a reply that nobody asked for"), reply),
                };
                self.end(member, history, call, reply);
            }
        }
    }
}
