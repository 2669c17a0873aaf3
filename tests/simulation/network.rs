//! Servers with disks, joined by connections that are slow, break and get cut off.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use minium::engine::{Engine, Machine, Phase};
use minium::persist::{Request, StorageMode};
use minium::resp::Reply;
use minium::server::{Handle, Origin, Server};
use minium::table;

use crate::disk::Disk;
use crate::mirror::Mirror;
use crate::reply::Value;
use crate::schedule::{self, Schedule, now};

pub const HOST: &str = "127.0.0.1";
const FIRST_PORT: usize = 7000;

pub fn port(node: usize) -> String {
    (FIRST_PORT + node).to_string()
}

pub fn node_at(port: i64) -> usize {
    port as usize - FIRST_PORT
}

/// One end of a connection. The other has its number with the lowest bit flipped.
struct End {
    node: usize,
    /// `None` before it is accepted and after it is closed.
    handle: Option<Handle>,
    /// When the last thing that was sent to it arrives.
    busy_until: i64,
    /// What has arrived, while it is the open end of a client that the simulation plays.
    inbox: Option<Vec<u8>>,
}

enum Event {
    Accept(usize),
    /// No bytes means that the other end has closed.
    Arrive(usize, Vec<u8>),
    Drain(usize),
    /// For a node, in one of its lives.
    Stored(usize, u32),
    Tick(usize, u32),
    Pause,
}

/// What a node's host does after each start, before it takes connections.
pub type Setup = Rc<dyn Fn(&mut Server)>;

#[derive(Default)]
pub struct Node {
    pub engine: Option<Engine>,
    settings: Vec<(String, String)>,
    /// How far its clock is ahead.
    skew: i64,
    setup: Option<Setup>,
    /// While it hibernates: each open end, with what the host has kept of its connection.
    asleep: Option<Vec<(usize, Vec<u8>)>>,
    pub disk: Option<Disk>,
    request: Option<Request>,
    life: u32,
    tick_at: i64,
    ends: BTreeMap<u32, usize>,
}

pub struct Network {
    pub random: fastrand::Rng,
    pub nodes: Vec<Node>,
    /// Whether a message is now and then very late.
    pub is_erratic: bool,
    pub bytes_sent: u64,
    schedule: Schedule<Event>,
    ends: Vec<End>,
    /// Pairs between which nothing passes, the lower first.
    cuts: BTreeSet<(usize, usize)>,
    /// What is waiting at a cut, as TCP would keep sending it.
    stuck: Vec<Event>,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            nodes: Vec::new(),
            is_erratic: true,
            bytes_sent: 0,
            schedule: Schedule::start(),
            ends: Vec::new(),
            cuts: BTreeSet::new(),
            stuck: Vec::new(),
        }
    }

    pub fn add(&mut self, persistent: bool, settings: &[(&str, &str)]) -> usize {
        self.add_host(persistent, settings, 0, None)
    }

    pub fn add_host(
        &mut self,
        persistent: bool,
        settings: &[(&str, &str)],
        skew: i64,
        setup: Option<Setup>,
    ) -> usize {
        let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        self.nodes.push(Node {
            settings,
            skew,
            setup,
            disk: persistent.then(Disk::default),
            ..Node::default()
        });
        self.start(self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    pub fn is_up(&self, node: usize) -> bool {
        self.nodes[node].engine.is_some()
    }

    /// Fails unless the node's observer has heard of all its changes.
    pub fn check_observer(&mut self, node: usize) {
        if let Some(engine) = &mut self.nodes[node].engine {
            Mirror::check(&mut engine.server.keys);
        }
    }

    pub fn start(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        if node.engine.is_some() {
            return;
        }
        let settings: Vec<_> = node.settings.iter().map(|(name, value)| (&name[..], &value[..])).collect();
        let mut server =
            schedule::skewed_server(node.disk.is_some(), &settings, self.random.u64(..), node.skew);
        server.config.port = (FIRST_PORT + index) as i64;
        Mirror::attach(&mut server.keys);
        let mut engine =
            Engine::new(server, if node.disk.is_some() { StorageMode::Stored } else { StorageMode::Memory });
        while let (Phase::Loading, Some(disk)) = (engine.phase(), &mut node.disk) {
            let response = disk.answer(engine.next_storage().unwrap());
            engine.storage_done(response).unwrap();
        }
        if let Some(setup) = &node.setup {
            setup(&mut engine.server);
        }
        if let Some(connections) = node.asleep.take() {
            let (ends, states): (Vec<_>, Vec<_>) = connections.into_iter().unzip();
            for (end, handle) in ends.into_iter().zip(engine.server.wake(&states)) {
                node.ends.insert(handle.0, end);
                self.ends[end].handle = Some(handle);
            }
        }
        (node.engine, node.tick_at) = (Some(engine), i64::MAX);
        self.pump(index);
    }

    /// Drops an idle engine and keeps its connections, as a Durable Object does. What comes next starts another.
    pub fn hibernate(&mut self, index: usize) -> bool {
        if !self.nodes[index].engine.as_mut().is_some_and(|engine| engine.server.prepare_to_sleep()) {
            return false;
        }
        self.pump(index);
        let node = &mut self.nodes[index];
        let engine = node.engine.as_mut().unwrap();
        if node.request.is_some() || engine.next_delay() == Some(0) {
            return false;
        }
        let keep = |(handle, end): (&u32, &usize)| Some((*end, engine.server.put_to_sleep(Handle(*handle))?));
        node.asleep = node.ends.iter().map(keep).collect();
        if node.asleep.is_some() {
            (node.engine, node.life) = (None, node.life + 1);
            node.ends.clear();
        }
        node.asleep.is_some()
    }

    pub fn wake(&mut self, node: usize) {
        if self.nodes[node].asleep.is_some() {
            self.start(node);
        }
    }

    pub fn connections(&self, node: usize) -> impl Iterator<Item = Handle> {
        self.nodes[node].ends.keys().copied().map(Handle)
    }

    /// The power goes, in the middle of any write.
    pub fn crash(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        (node.engine, node.life) = (None, node.life + 1);
        if let Some(disk) = &mut node.disk {
            if let Some(Request::Write { steps }) = node.request.take() {
                disk.interrupt(steps, &mut self.random);
            }
            disk.cut_power(&mut self.random);
        }
        let asleep = node.asleep.take().into_iter().flatten().map(|(end, _)| end);
        for end in std::mem::take(&mut node.ends).into_values().chain(asleep) {
            self.ends[end].handle = None;
            self.send(end ^ 1, Vec::new());
        }
    }

    pub fn cut(&mut self, one: usize, other: usize) {
        self.cuts.insert((one.min(other), one.max(other)));
    }

    /// Cuts the nodes into two sides at random, and returns those.
    pub fn partition(&mut self) -> [Vec<usize>; 2] {
        let (one, other): (Vec<_>, Vec<_>) = (0..self.nodes.len()).partition(|_| self.random.bool());
        one.iter().for_each(|a| other.iter().for_each(|b| self.cut(*a, *b)));
        [one, other]
    }

    /// Ends every fault.
    pub fn calm_down(&mut self) {
        self.heal();
        self.is_erratic = false;
        self.start_all();
    }

    pub fn start_all(&mut self) {
        (0..self.nodes.len()).for_each(|node| self.start(node));
    }

    pub fn heal(&mut self) {
        self.cuts.clear();
        // At once, so that nothing that was sent later overtakes them.
        for event in std::mem::take(&mut self.stuck) {
            self.handle(event);
        }
    }

    /// Resets one of a node's connections, losing what is on its way.
    pub fn break_connection(&mut self, node: usize) {
        if let Some(end) = self.random.choice(self.nodes[node].ends.values().copied()) {
            for end in [end, end ^ 1] {
                self.close(end);
                self.pump(self.ends[end].node);
            }
        }
    }

    /// Runs commands, separated by semicolons, on a new connection. Gives the last reply, without waiting for
    /// the log; null if the node is down or the command has to wait.
    pub fn ask(&mut self, node: usize, text: &str) -> Value {
        self.wake(node);
        let Some(engine) = &mut self.nodes[node].engine else { return Value::Null };
        let (handle, mut out) = (engine.server.connect(Origin::Local), Reply::default());
        for command in text.split(';') {
            let words: Vec<_> = command.split_whitespace().map(str::as_bytes).collect();
            out.bytes.clear();
            engine.server.execute(handle, table::find(words[0]), &words, &mut out);
            if engine.server.clients[handle].block.is_some() {
                break;
            }
        }
        engine.server.disconnect(handle);
        // As a host does, so that a missed call for its attention shows.
        if engine.needs_host() {
            self.pump(node);
        }
        if out.bytes.is_empty() { Value::Null } else { Value::take(&mut &out.bytes[..]) }
    }

    /// A field of INFO, or of a reply in its form; empty if there is none.
    pub fn field(&mut self, node: usize, command: &str, name: &str) -> String {
        let Value::Text(text) = self.ask(node, command) else { return String::new() };
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().into()
    }

    /// Opens a connection for a client on the machine of `from`, and gives the client's end.
    pub fn dial(&mut self, from: usize, to: usize) -> usize {
        self.join(End { node: from, handle: None, busy_until: 0, inbox: Some(Vec::new()) }, to)
    }

    pub fn write(&mut self, end: usize, bytes: Vec<u8>) {
        self.send(end ^ 1, bytes);
    }

    /// What has arrived at a client's end. `None` once the connection is lost.
    pub fn inbox(&mut self, end: usize) -> Option<&mut Vec<u8>> {
        self.ends[end].inbox.as_mut()
    }

    /// What the client has written still arrives, however late.
    pub fn hang_up(&mut self, end: usize) {
        self.close(end);
        self.send(end ^ 1, Vec::new());
    }

    fn join(&mut self, caller: End, target: usize) -> usize {
        let end = self.ends.len();
        self.ends.extend([caller, End { node: target, handle: None, busy_until: 0, inbox: None }]);
        self.post(end + 1, Event::Accept(end + 1));
        end
    }

    pub fn run_for(&mut self, milliseconds: i64) {
        self.schedule.after(milliseconds, Event::Pause);
        loop {
            match self.schedule.next().unwrap() {
                Event::Pause => return,
                event => self.handle(event),
            }
        }
    }

    pub fn due(&self) -> i64 {
        self.schedule.due()
    }

    pub fn step(&mut self) {
        let event = self.schedule.next().unwrap();
        self.handle(event);
    }

    fn latency(&mut self) -> i64 {
        schedule::latency(&mut self.random, self.is_erratic)
    }

    fn post(&mut self, to: usize, event: Event) {
        let arrival = (now() + self.latency()).max(self.ends[to].busy_until);
        self.ends[to].busy_until = arrival;
        self.schedule.at(arrival, event);
    }

    fn send(&mut self, to: usize, mut bytes: Vec<u8>) {
        self.bytes_sent += bytes.len() as u64;
        let rest = (bytes.len() > 1 && self.random.u8(..) < 64)
            .then(|| bytes.split_off(self.random.usize(1..bytes.len())));
        for part in [Some(bytes), rest].into_iter().flatten() {
            self.post(to, Event::Arrive(to, part));
        }
    }

    fn close(&mut self, end: usize) {
        self.wake(self.ends[end].node);
        let End { node, handle, inbox, .. } = &mut self.ends[end];
        *inbox = None;
        if let (Some(handle), Node { engine: Some(engine), ends, .. }) =
            (handle.take(), &mut self.nodes[*node])
        {
            ends.remove(&handle.0);
            engine.server.disconnect(handle);
        }
    }

    fn handle(&mut self, event: Event) {
        let node = match event {
            Event::Accept(end) | Event::Arrive(end, _) | Event::Drain(end) => {
                let (node, other) = (self.ends[end].node, self.ends[end ^ 1].node);
                if self.cuts.contains(&(node.min(other), node.max(other))) {
                    return self.stuck.push(event);
                }
                node
            }
            Event::Stored(node, life) | Event::Tick(node, life) if self.nodes[node].life == life => node,
            _ => return,
        };
        self.wake(node);
        let Node { engine, disk, request, ends, tick_at, .. } = &mut self.nodes[node];
        match (event, engine) {
            (Event::Accept(end), None) => self.send(end ^ 1, Vec::new()),
            (Event::Accept(end), Some(engine)) => {
                let (peer, local) = (format!("{HOST}:{}", 20_000 + end), format!("{HOST}:{}", port(node)));
                let handle = engine.server.connect(Origin::Remote { peer, local });
                ends.insert(handle.0, end);
                self.ends[end].handle = Some(handle);
            }
            (Event::Arrive(end, bytes), _) if bytes.is_empty() => self.close(end),
            (Event::Arrive(end, bytes), _) if let Some(inbox) = &mut self.ends[end].inbox => {
                return inbox.extend(bytes);
            }
            (Event::Arrive(end, bytes), Some(engine)) => {
                let Some(handle) = self.ends[end].handle else { return };
                let reply = engine.feed(handle, &bytes).then(|| engine.take_output());
                let needs_host = engine.needs_host();
                reply.into_iter().for_each(|reply| self.send(end ^ 1, reply));
                if !needs_host {
                    return;
                }
            }
            (Event::Drain(end), Some(engine)) => {
                self.ends[end].handle.into_iter().for_each(|handle| engine.set_writable(handle, true));
            }
            (Event::Stored(..), Some(engine)) => {
                engine.storage_done(disk.as_mut().unwrap().answer(request.take().unwrap())).unwrap();
            }
            (Event::Tick(..), Some(engine)) if *tick_at <= now() => {
                *tick_at = i64::MAX;
                engine.tick();
            }
            _ => return,
        }
        self.pump(node);
    }

    fn engine(&mut self, node: usize) -> &mut Engine {
        self.nodes[node].engine.as_mut().unwrap()
    }

    /// Does all that a node's engine asks for.
    pub fn pump(&mut self, node: usize) {
        if !self.is_up(node) {
            return;
        }
        while let Some((handle, url)) = self.engine(node).server.next_dial() {
            let target = node_at(url.rsplit(':').next().unwrap().parse().unwrap());
            let end = self.join(End { node, handle: Some(handle), busy_until: 0, inbox: None }, target);
            self.nodes[node].ends.insert(handle.0, end);
            self.engine(node).server.link_opened(handle, format!("{HOST}:{}", 20_000 + end));
        }
        while let Some(handle) = self.engine(node).next_output() {
            let bytes = self.engine(node).take_output();
            // A link may be given up before it has been dialled.
            let Some(&end) = self.nodes[node].ends.get(&handle.0) else { continue };
            if bytes.is_empty() {
                self.close(end);
            } else if self.random.u8(..) < 16 {
                self.engine(node).set_writable(handle, false);
                self.post(end, Event::Drain(end));
            }
            self.send(end ^ 1, bytes);
        }
        let life = self.nodes[node].life;
        if self.nodes[node].request.is_none()
            && let Some(request) = self.engine(node).next_storage()
        {
            self.nodes[node].request = Some(request);
            let latency = self.latency();
            self.schedule.after(latency, Event::Stored(node, life));
        }
        let due = self.engine(node).next_delay().map_or(i64::MAX, |delay| now() + delay.max(1));
        if due < self.nodes[node].tick_at {
            self.nodes[node].tick_at = due;
            self.schedule.at(due, Event::Tick(node, life));
        }
    }
}
