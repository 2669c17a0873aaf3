//! A program on a device: it does what `pkg/src/sync` does, writes at random, and notes what it is told.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::model::{CHANGING, LOCAL, LONG_TTL, Model, Reply, USERS, Write};
use super::writes::random_command;
use crate::reply::Value;
use crate::schedule::now;

pub const CONNECTIONS: usize = 3;
const MAIN: usize = 0;
const WATCHER: usize = 1;
const LISTENER: usize = 2;

/// The key that it uses depends on the data, and it fails halfway if that has another type.
const SCRIPT: &str = "redis.call('lpush',KEYS[1],ARGV[1]);local\tn=redis.call('llen',KEYS[1]);\
    return(redis.call('incr',ARGV[2]..':string'..n%2))";

/// What a reply is awaited for.
enum Call {
    Other,
    OwnKey,
    Start,
    Write(usize),
    LocalWrite(usize),
    /// The first half of adding one to a counter under WATCH.
    Watch(&'static str),
    /// These writes had been acknowledged when the log was asked for.
    Log(Vec<usize>),
    Confirm(Ticket),
    /// The device must have this value of `all:clock`, or a later one.
    Clock(Ticket),
    Reports,
}

#[derive(Default)]
struct Ticket {
    run: String,
    number: i64,
    /// The run of the latest status when the ticket came.
    known_run: String,
    writes: Vec<usize>,
    clock: i64,
    setbacks: u32,
    roll_call: u32,
}

#[derive(Default)]
struct Status {
    run: String,
    pending: i64,
    rejected: i64,
    login: i64,
    confirmed: i64,
    code: String,
}

#[derive(Default)]
pub struct App {
    device: usize,
    number: usize,
    /// Commands for its host to send, each with its connection.
    pub outbox: Vec<(usize, String)>,
    waiting: [VecDeque<Call>; CONNECTIONS],
    has_started: bool,
    is_swapping: bool,
    is_taking_reports: bool,
    status: Status,
    ticket: Option<Ticket>,
    acknowledged: Vec<usize>,
}

impl App {
    pub fn new(device: usize, is_first: bool, model: &mut Model) -> Self {
        model.apps += 1;
        let mut app = Self { device, number: model.apps, ..Self::default() };
        if is_first {
            let home = app.home(model);
            app.send(MAIN, format!("SET {home}:own{device} mine"), Call::OwnKey);
            app.send(MAIN, format!("SET {home}:string0 {device}"), Call::Other);
        }
        app.start(model);
        app
    }

    fn home(&self, model: &Model) -> &'static str {
        USERS[model.devices[self.device].user]
    }

    fn send(&mut self, connection: usize, line: String, call: Call) {
        self.outbox.push((connection, line));
        self.waiting[connection].push_back(call);
    }

    fn start(&mut self, model: &Model) {
        self.send(
            MAIN,
            format!("MINIUM LINK START {} {LOCAL}*", model.devices[self.device].url),
            Call::Start,
        );
    }

    pub fn move_to_its_url(&mut self, model: &Model) {
        if self.has_started {
            self.start(model);
        }
    }

    pub fn act(&mut self, model: &mut Model) {
        if !self.waiting[MAIN].is_empty() {
            return;
        } else if !self.has_started {
            return self.start(model);
        }
        self.take_reports("");
        if self.status.code == "RESET" && model.random.bool() {
            let uploads = model.random.bool();
            model.has_uploaded_again |= uploads;
            let line = format!("MINIUM LINK RECOVER {}", if uploads { "UPLOAD" } else { "DISCARD" });
            self.send(MAIN, line, Call::Other);
        }
        if model.is_working {
            (0..model.random.u8(1..4)).for_each(|_| self.work(model));
        } else if model.devices[self.device].roll_call < model.roll_call {
            self.confirm(model);
        }
    }

    fn work(&mut self, model: &mut Model) {
        let home = self.home(model);
        let areas = [home, home, CHANGING[0], CHANGING[0], CHANGING[1]];
        let area = areas[model.random.usize(..areas.len())];
        let (taste, number) = (model.taste, model.writes.len());
        let command = |model: &mut Model| {
            let other = areas[model.random.usize(..areas.len())];
            random_command(&mut model.random, &[area, area, other], taste)
        };
        let mark = format!("LPUSH {area}:log w{number}");
        let mut is_harmless = false;
        let lines = match model.random.u8(..100) {
            0..20 => {
                is_harmless = area == home;
                vec![mark]
            }
            20..38 => vec![mark, command(model), command(model)],
            38..42 => vec![mark, format!("SET {area}:string0 forbidden")],
            42..46 => vec![mark, format!("SET {area}:ttl:{number} v PX {LONG_TTL}")],
            46..56 if model.has_scripts => vec![format!("EVAL {SCRIPT} 1 {area}:log w{number} {area}")],
            56..64 if !std::mem::replace(&mut self.is_swapping, true) => {
                self.send(WATCHER, format!("WATCH {area}:count"), Call::Other);
                return self.send(WATCHER, format!("GET {area}:count"), Call::Watch(area));
            }
            64..70 => {
                return self.send(
                    MAIN,
                    format!("LRANGE {home}:log 0 -1"),
                    Call::Log(self.acknowledged.clone()),
                );
            }
            70..76 => return self.confirm(model),
            76 => return self.send(MAIN, "SET secret:mine x".into(), Call::Other),
            77 | 78 => {
                let value = now() as usize;
                return self.send(
                    MAIN,
                    format!("SADD {LOCAL}{} {value}", self.device),
                    Call::LocalWrite(value),
                );
            }
            79..90 if model.has_large_value => {
                let line = format!("SETRANGE a:large {} {number}", model.random.u32(..40_000));
                return self.send(MAIN, line, Call::Other);
            }
            _ => {
                let line = command(model);
                return self.send(MAIN, line, Call::Other);
            }
        };
        self.write(MAIN, lines, is_harmless, model);
    }

    /// Several lines are a transaction.
    fn write(&mut self, connection: usize, mut lines: Vec<String>, is_harmless: bool, model: &mut Model) {
        if lines.len() > 1 {
            lines.insert(0, "MULTI".into());
            lines.push("EXEC".into());
        }
        let last = lines.pop().unwrap();
        lines.into_iter().for_each(|line| self.send(connection, line, Call::Other));
        self.send(connection, last, Call::Write(model.writes.len()));
        model.writes.push(Write {
            device: self.device,
            connection: (self.number, connection),
            reply: Reply::Missing,
            times: [now(), i64::MAX],
            reports: BTreeMap::new(),
            is_confirmed: false,
            was_absent: false,
            is_harmless,
            has_vanished: false,
            was_lost_by_server: false,
            was_lost_by_device: false,
        });
    }

    fn confirm(&mut self, model: &Model) {
        if self.ticket.is_none() && !self.waiting[MAIN].iter().any(|call| matches!(call, Call::Confirm(_))) {
            let (clock, setbacks, roll_call) = (model.clock, model.setbacks, model.roll_call);
            let ticket =
                Ticket { writes: self.acknowledged.clone(), clock, setbacks, roll_call, ..Ticket::default() };
            self.send(MAIN, "MINIUM LINK CONFIRM".into(), Call::Confirm(ticket));
        }
    }

    fn take_reports(&mut self, seen: &str) {
        if !self.is_taking_reports && (self.status.rejected > 0 || !seen.is_empty()) {
            self.is_taking_reports = true;
            self.send(LISTENER, format!("MINIUM LINK REJECTED{seen}"), Call::Reports);
        }
    }

    pub fn receive(&mut self, connection: usize, reply: Value, model: &mut Model) {
        model.trace(|| format!("device {} app {} gets {reply:?}", self.device, self.number));
        if let Value::Push(message) = &reply
            && message[0].text() == "message"
        {
            return self.follow(message[2].text(), model);
        }
        let Some(call) = self.waiting[connection].pop_front() else {
            // A handover subscribes again.
            return assert!(matches!(reply, Value::Push(_)), "nobody has asked for {reply:?}");
        };
        let has_failed = matches!(reply, Value::Error(_));
        match call {
            Call::Write(number) => self.end_write(connection, number, &reply, model),
            Call::Watch(_) if has_failed => self.is_swapping = false,
            Call::Reports if has_failed => self.is_taking_reports = false,
            _ if has_failed => {}
            Call::Other => {}
            Call::OwnKey => model.devices[self.device].has_own_key = true,
            Call::LocalWrite(value) => model.devices[self.device].local_value = Some(value),
            Call::Start => {
                if !std::mem::replace(&mut self.has_started, true) {
                    self.send(LISTENER, "HELLO 3".into(), Call::Other);
                    self.send(LISTENER, "SUBSCRIBE __minium__:sync".into(), Call::Other);
                }
            }
            Call::Watch(area) => {
                let number = model.writes.len();
                let lines = vec![
                    format!("LPUSH {area}:log w{number}"),
                    format!("SET {area}:count {}", reply.number() + 1),
                    format!("INCR {area}:swaps"),
                ];
                self.write(WATCHER, lines, false, model);
            }
            Call::Log(acknowledged) => self.read_log(&reply, &acknowledged, model),
            Call::Confirm(ticket) => {
                let [run, number] = [0, 1].map(|index| reply.items()[index].number());
                let known_run = self.status.run.clone();
                self.ticket = Some(Ticket { run: run.to_string(), number, known_run, ..ticket });
                self.look_at_ticket(model);
            }
            Call::Clock(ticket) => {
                if reply.number() < ticket.clock && ticket.setbacks == model.setbacks && !model.has_restored {
                    model.fail(format!("device {} confirmed before it had the server's data", self.device));
                }
            }
            Call::Reports => self.note_reports(&reply, model),
        }
    }

    fn end_write(&mut self, connection: usize, number: usize, reply: &Value, model: &mut Model) {
        let first = if let Value::Array(replies) = reply { &replies[0] } else { reply };
        let write = &mut model.writes[number];
        write.times[1] = now();
        write.reply = if matches!(first, Value::Integer(_)) { Reply::Acknowledged } else { Reply::Refused };
        if write.reply == Reply::Acknowledged {
            self.acknowledged.push(number);
        }
        self.is_swapping &= connection != WATCHER;
    }

    fn read_log(&mut self, log: &Value, acknowledged: &[usize], model: &mut Model) {
        let shown: BTreeSet<_> = log.items().iter().filter_map(|it| number_of(it.text())).collect();
        let may_repeat =
            model.has_restored || model.has_lost_records || model.devices[self.device].has_gone_back;
        if shown.len() < log.items().len() && !may_repeat {
            model.fail(format!("device {} showed a write twice: {log:?}", self.device));
        }
        for number in acknowledged.iter().filter(|number| !shown.contains(number)) {
            model.writes[*number].has_vanished = true;
        }
        if !model.has_restored {
            model.devices[self.device]
                .seen
                .extend(shown.iter().filter(|it| model.writes[**it].device != self.device));
        }
    }

    fn note_reports(&mut self, reports: &Value, model: &mut Model) {
        let mut seen = String::new();
        for report in reports.items() {
            let [id, error, commands] = report.items() else { panic!("{report:?}") };
            for words in commands.items().iter().map(Value::items) {
                // An uploaded log comes as RPUSH.
                if ["LPUSH", "EVAL"].iter().any(|name| words[0].text().eq_ignore_ascii_case(name)) {
                    let number = words.iter().find_map(|word| number_of(word.text())).unwrap();
                    model.writes[number].reports.insert(id.number(), error.text().into());
                }
                model.devices[self.device].has_reported_own_key |= words[1].text().contains(":own");
            }
            seen += &format!(" {}", id.number());
        }
        self.is_taking_reports = false;
        if !seen.is_empty() {
            self.take_reports(&seen);
        }
    }

    fn follow(&mut self, line: &str, model: &mut Model) {
        let words: Vec<_> = line.split(' ').collect();
        let [online, pending, rejected, login, confirmed] =
            [1, 2, 3, 4, 5].map(|index| words[index].parse().unwrap());
        let status =
            Status { run: words[0].into(), pending, rejected, login, confirmed, code: words[6].into() };
        let before = std::mem::replace(&mut self.status, status);
        let device = &mut model.devices[self.device];
        device.has_been_online |= online == 1;
        device.owes_reset &= self.status.code != "RESET";
        device.last_status = line.into();
        // The next connection would mend it, and so hide it from the checks at the end.
        if line.contains("cannot be applied") || line.contains("protocol") {
            model.fail(format!("device {} says {line}", self.device));
        }
        if login != 0 && (login != before.login || self.status.run != before.run) {
            self.log_in(model);
        }
        if rejected != before.rejected {
            self.take_reports("");
        }
        self.look_at_ticket(model);
    }

    fn log_in(&mut self, model: &mut Model) {
        let device = &model.devices[self.device];
        let mistake = if model.roll_call == 0 { model.random.u8(..16) } else { u8::MAX };
        let user = USERS[device.user ^ usize::from(mistake == 0 && device.has_been_online)];
        let credentials = match mistake {
            1 => "FAILED no".into(),
            2 => "TOKEN nobody".into(),
            _ if model.uses_tokens => format!("TOKEN {user}"),
            _ => format!("AUTH {user} password"),
        };
        self.send(LISTENER, format!("MINIUM LINK LOGIN {} {credentials}", self.status.login), Call::Other);
    }

    fn look_at_ticket(&mut self, model: &mut Model) {
        let Status { run, confirmed, pending, rejected, .. } = &self.status;
        // A ticket is good only with the engine that gave it.
        self.ticket.take_if(|ticket| *run != ticket.run && *run != ticket.known_run);
        let Some(ticket) = self.ticket.take_if(|ticket| *run == ticket.run && *confirmed >= ticket.number)
        else {
            return;
        };
        if (*pending, *rejected) == (0, 0) {
            let device = &mut model.devices[self.device];
            device.roll_call = device.roll_call.max(ticket.roll_call);
        }
        model.confirmed.extend(ticket.writes.iter().filter(|number| !model.writes[**number].is_confirmed));
        self.send(MAIN, "GET all:clock".into(), Call::Clock(ticket));
    }
}

pub fn number_of(word: &str) -> Option<usize> {
    word.strip_prefix('w')?.parse().ok()
}
