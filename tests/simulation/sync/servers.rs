//! The servers, with the app's hooks `authenticate` and `validate`, and the app's own writes there.

use std::rc::Rc;

use minium::access::{Access, Answer, Login, Options, Question};
use minium::resp::Reply;
use minium::server::{Handle, Origin, Server};
use minium::table;

use super::app::number_of;
use super::devices::CONFIG;
use super::model::{AREAS, CHANGING, LOCAL, Model, Right, Shared, USERS, area_of};
use super::world::{Event, World};
use super::writes::random_command;
use crate::network::{HOST, Network, port};
use crate::reply::Value;
use crate::schedule::{latency, now};

/// The node that has the data.
pub const AUTHORITY: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Server,
    /// Two of them. A Minium primary stands in for Redis.
    Gateways,
}

pub fn url_of(node: usize) -> String {
    format!("redis://{HOST}:{}", port(node))
}

fn run(s: &mut Server, line: &str) {
    let (handle, mut out) = (s.connect(Origin::Local), Reply::default());
    let words: Vec<_> = line.split(' ').map(str::as_bytes).collect();
    s.execute(handle, table::find(words[0]), &words, &mut out);
    s.disconnect(handle);
    assert_eq!(out.bytes, b"+OK\r\n", "{line}");
}

fn acl_rules(model: &Model, user: usize) -> String {
    let [read, write] = [Right::Read, Right::Write].map(|least| model.patterns(user, least));
    let keys = read.iter().map(|it| format!("{}~{it}", if write.contains(it) { "" } else { "%R" }));
    format!("ACL SETUSER {} on >password +@all resetkeys {}", USERS[user], Vec::from_iter(keys).join(" "))
}

/// Returns the nodes that devices connect to.
pub fn add_servers(kind: Kind, network: &mut Network, model: &Shared, hibernates: bool) -> Vec<usize> {
    let model = model.clone();
    let setup = Rc::new(move |s: &mut Server| {
        s.host.hibernates = hibernates;
        if kind == Kind::Gateways {
            run(s, "MINIUM GATEWAY");
        }
        if model.borrow().uses_tokens {
            Access::install(s, Options { validates: true, recheck_ms: 8000, resend_ms: 10_000 });
        } else {
            (0..USERS.len()).for_each(|user| run(s, &acl_rules(&model.borrow(), user)));
            run(s, "ACL SETUSER default resetpass >unknown");
        }
    });
    if kind == Kind::Server {
        return vec![network.add_host(true, &CONFIG, 0, Some(setup))];
    }
    network.add(true, &CONFIG);
    let upstream = format!("{HOST} {}", port(AUTHORITY));
    (0..2).map(|_| network.add_host(false, &[("replicaof", &upstream)], 0, Some(setup.clone()))).collect()
}

impl World {
    fn hub(&mut self, node: usize) -> Option<&mut Server> {
        self.network.nodes[node].engine.as_mut().map(|engine| &mut engine.server)
    }

    pub fn take_questions(&mut self) {
        for index in 0..self.hubs.len() {
            let node = self.hubs[index];
            while let Some(question) = self.hub(node).and_then(|s| Access::of(s)?.next_question(s)) {
                let delay = latency(&mut self.random, self.network.is_erratic);
                self.schedule.after(delay, Event::Answer(node, self.lives[node], question));
                self.questions += 1;
            }
        }
    }

    pub fn answer(&mut self, node: usize, life: u32, question: &Question) {
        self.questions -= 1;
        let answer = match question.token.as_ref().map(|token| USERS.iter().position(|user| user == token)) {
            Some(_) if !self.is_calm() && self.random.u8(..30) == 0 => Answer::TimedOut,
            Some(Some(user)) => {
                let [read, write] =
                    [Right::Read, Right::Write].map(|it| self.model.borrow().patterns(user, it));
                let life =
                    Some(self.random.i64(2000..30_000)).filter(|_| self.random.bool() && !self.is_calm());
                let expires_at = life.map(|life| (crate::schedule::UNIX_START + now() + life) as f64);
                Answer::Login(Login { user: USERS[user].into(), read, write, expires_at, ..Login::default() })
            }
            Some(None) => Answer::Refused("who?".into()),
            None if question.commands.concat().iter().any(|word| word == "forbidden") => {
                Answer::Refused("no".into())
            }
            None => Answer::Passed,
        };
        if self.lives[node] == life
            && let Some(s) = self.hub(node)
        {
            Access::of(s).unwrap().answer(s, Handle(question.connection), question.id, answer);
            self.network.pump(node);
        }
    }

    pub fn change_rights(&mut self) {
        let (user, area) = (self.random.usize(..USERS.len()), self.random.usize(..CHANGING.len()));
        let right =
            [Right::None, Right::None, Right::Read, Right::Write, Right::Write][self.random.usize(..5)];
        let mut model = self.model.borrow_mut();
        model.trace(|| format!("{} gets {right:?} for {}", USERS[user], CHANGING[area]));
        model.rights[user][area] = right;
        for (_, users) in model.stamps.iter_mut().filter(|(key, _)| area_of(key) == CHANGING[area]) {
            users.retain(|it| *it != user || right == Right::None);
        }
        drop(model);
        self.announce_rights(user);
    }

    fn announce_rights(&mut self, user: usize) {
        let rules = acl_rules(&self.model.borrow(), user);
        for node in self.hubs.clone() {
            self.network.wake(node);
            match self.hub(node).map(|s| (Access::of(s), s)) {
                Some((Some(access), s)) => access.reauthenticate(s, Some(USERS[user].as_bytes())),
                Some((None, _)) => _ = self.network.ask(node, &rules),
                None => {}
            }
            self.network.pump(node);
        }
    }

    /// Whether the user has one that may read the key, or one that may not. A connection keeps its rights until
    /// `authenticate` has answered again.
    pub fn has_connection(&mut self, user: usize, key: &str, may_read: bool) -> bool {
        self.hubs.clone().into_iter().any(|node| {
            self.network.wake(node);
            let Some(engine) = &self.network.nodes[node].engine else { return false };
            let mut grants =
                self.network.connections(node).filter_map(|it| engine.server.clients[it].grant());
            grants.any(|grant| {
                grant.user == USERS[user].as_bytes() && grant.may_read(key.as_bytes()) == may_read
            })
        })
    }

    pub fn write_on_server(&mut self) {
        let area = AREAS[self.random.usize(..AREAS.len())];
        let taste = self.model.borrow().taste;
        let mut command = || random_command(&mut self.random, &[area, "a", "secret"], taste);
        let (first, second) = (command(), command());
        let line = match self.random.u8(..20) {
            0..3 => {
                let reply = self.network.ask(AUTHORITY, "INCR all:clock");
                if let Value::Integer(clock) = reply {
                    self.model.borrow_mut().clock = clock;
                }
                return;
            }
            3..7 => {
                let key = format!("{}:stamp{}", CHANGING[self.random.usize(..CHANGING.len())], now());
                let mut users = Vec::from_iter(0..USERS.len());
                users.retain(|user| self.model.borrow().right(*user, area_of(&key)) == Right::None);
                users.retain(|user| !self.has_connection(*user, &key, true));
                self.model.borrow_mut().stamps.insert(key.clone(), users);
                format!("MSET {key} x {area}:string1 1 {LOCAL}server x")
            }
            7 => format!("SELECT 1;{first};COPY {area}:string0 a:string1 DB 0 REPLACE"),
            8 | 9 if self.model.borrow().has_large_value => {
                match self.network.ask(AUTHORITY, "STRLEN a:large") {
                    Value::Integer(..40_000) => {
                        format!(
                            "SET a:large {}",
                            String::from_iter((0..40_000).map(|_| self.random.alphanumeric()))
                        )
                    }
                    _ => format!("SETRANGE a:large {} x", self.random.u32(..40_000)),
                }
            }
            13 if matches!(self.network.ask(AUTHORITY, "PTTL all:lease"), Value::Integer(1..)) => {
                "PERSIST all:lease".into()
            }
            13 | 14 => "SET all:lease x PX 900".into(),
            10..13 => format!("MULTI;{first};{second};EXEC"),
            _ => first,
        };
        self.model.borrow().trace(|| format!("the server runs {line}"));
        self.network.ask(AUTHORITY, &line);
    }

    /// For each area, the numbers of the writes that the server has applied, oldest first.
    pub fn logs(&mut self) -> Option<Vec<Vec<usize>>> {
        let read = |area: &&str| match self.network.ask(AUTHORITY, &format!("LRANGE {area}:log 0 -1")) {
            Value::Array(items) => items.iter().rev().map(|it| number_of(it.text())).collect(),
            _ => None,
        };
        AREAS.iter().map(read).collect()
    }
}
