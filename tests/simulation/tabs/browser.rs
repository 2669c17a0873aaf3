//! A browser: its tabs, locks and channels, and what `pkg/src/tabs` does with them.

use std::collections::{BTreeMap, VecDeque};

use minium::engine::{Machine, Phase};
use minium::persist::{Census, Request, Response, StoreError};
use minium::server::Server;
use minium::tabs::message::{self, Fault, Message, Request as Sent};
use minium::tabs::{Address, Leader, Member, Post};

use super::database::Database;
use crate::schedule::{Schedule, latency, now};

/// What runs in the tabs.
pub trait Program {
    fn server(&self, entropy: u64) -> Server;

    /// The next tab is opening.
    fn open(&mut self, reads_locally: bool);

    /// Comes now and then for each tab, until it returns `false`.
    fn act(&mut self, tab: usize, member: &mut Member, random: &mut fastrand::Rng) -> bool;

    /// Follows whatever may have given the member output.
    fn attend(&mut self, tab: usize, member: &mut Member);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    None,
    NoFence,
    NoSeal,
    /// Every transaction is committed before its results are known, in a browser that behaves as Firefox does.
    EarlyCommit,
    NoRepeatCheck,
    /// A leader that asks whether it is still the newest is always told so.
    NoLease,
}

/// What happens in one tab, and waits while it is frozen.
enum Task {
    Message {
        to_leader: bool,
        bytes: Vec<u8>,
    },
    MemberTimer(i64),
    Act,
    /// The rest name a candidacy, and are void once it has ended.
    Granted(u32),
    Stolen(u32),
    LeaderTimer(u32, i64),
    Stored(u32, Result<Response, Option<Fault>>),
    Gone(u32, usize),
}

enum Event {
    Task(usize, Task),
    Storage(usize, u32, Request),
    Wake(usize),
    Return(usize),
    Trouble,
}

pub struct Tab {
    member: Member,
    /// Until then it hears nothing of the channel that all tabs share, or of its lock being stolen.
    deaf_until: i64,
    pub leader: Option<Leader>,
    candidacy: u32,
    /// The tabs whose channels its leader has open.
    channels: Vec<usize>,
    /// Holding its own lock, with its channels open.
    is_present: bool,
    pub is_dead: bool,
    frozen: Option<Vec<Task>>,
    member_timer: i64,
    leader_timer: i64,
    first_listing: Option<Vec<(String, u64)>>,
}

pub struct Browser<P> {
    pub program: P,
    random: fastrand::Rng,
    schedule: Schedule<Event>,
    sabotage: Sabotage,
    trouble_ends: i64,
    pub tabs: Vec<Tab>,
    /// The holder of the store's lock, and then those who wait for it.
    lock: VecDeque<usize>,
    pub database: Database,
    /// Writes fail until then.
    broken_until: i64,
    /// The quota is tight until then.
    full_until: i64,
    /// When the last message on each path arrives: a path keeps its order.
    arrivals: BTreeMap<[usize; 5], i64>,
    /// Whether it has made any write fail, or any engine trap.
    pub has_faults: bool,
    /// Whether a message or a commit is now and then very late.
    pub is_erratic: bool,
}

impl Tab {
    pub fn is_frozen(&self) -> bool {
        self.frozen.is_some()
    }
}

impl<P: Program> Browser<P> {
    /// It must be made before the clock has moved.
    pub fn open(seed: u64, sabotage: Sabotage, program: P, trouble_ends: i64) -> Result<Self, String> {
        let mut browser = Self {
            program,
            random: fastrand::Rng::with_seed(seed),
            schedule: Schedule::start(),
            sabotage,
            trouble_ends,
            tabs: Vec::new(),
            lock: VecDeque::new(),
            database: Database::default(),
            broken_until: 0,
            full_until: 0,
            arrivals: BTreeMap::new(),
            has_faults: false,
            is_erratic: true,
        };
        browser.database.ignores_guards = sabotage == Sabotage::NoFence;
        browser.database.ignores_seals = sabotage == Sabotage::NoSeal;
        browser.database.ignores_early_failures = sabotage == Sabotage::EarlyCommit;
        for _ in 0..browser.random.u32(2..5) {
            browser.open_tab()?;
        }
        browser.schedule.after(500, Event::Trouble);
        Ok(browser)
    }

    /// That of the tab which holds the lock. Another tab may not know yet that its own has been deposed.
    pub fn leader(&self) -> Option<&Leader> {
        self.tabs[*self.lock.front()?].leader.as_ref()
    }

    pub fn due(&self) -> i64 {
        self.schedule.due()
    }

    pub fn step(&mut self) -> Result<(), String> {
        match self.schedule.next().ok_or("everything stopped with calls pending")? {
            Event::Task(tab, task) => self.run(tab, task)?,
            Event::Storage(tab, candidacy, request) => self.store(tab, candidacy, request),
            Event::Wake(tab) => self.wake(tab)?,
            Event::Return(tab) => self.arrive(tab)?,
            Event::Trouble => self.make_trouble()?,
        }
        Ok(())
    }

    fn later(&mut self, tab: usize, task: Task) {
        let latency = latency(&mut self.random, self.is_erratic);
        self.schedule.after(latency, Event::Task(tab, task));
    }

    fn open_tab(&mut self) -> Result<(), String> {
        let (tab, reads_locally) = (self.tabs.len(), self.random.u32(..4) == 0);
        self.program.open(reads_locally);
        self.tabs.push(Tab {
            member: Member::new(self.program.server(self.random.u64(..)), tab as u64 + 1, reads_locally),
            deaf_until: 0,
            leader: None,
            candidacy: 0,
            channels: Vec::new(),
            is_present: true,
            is_dead: false,
            frozen: None,
            member_timer: i64::MAX,
            leader_timer: i64::MAX,
            first_listing: None,
        });
        self.later(tab, Task::Act);
        self.stand(tab, false);
        self.pump(tab)
    }

    fn arrive(&mut self, tab: usize) -> Result<(), String> {
        self.tabs[tab].is_present = true;
        self.tabs[tab].member.come_back();
        self.stand(tab, false);
        self.wake(tab)
    }

    fn depart(&mut self, tab: usize) {
        self.tabs[tab].is_present = false;
        self.resign(tab, None);
        for watcher in 0..self.tabs.len() {
            if self.tabs[watcher].channels.contains(&tab) {
                self.later(watcher, Task::Gone(self.tabs[watcher].candidacy, tab));
            }
        }
    }

    fn wake(&mut self, tab: usize) -> Result<(), String> {
        let tasks = self.tabs[tab].frozen.take().unwrap_or_default();
        // Messages keep their order, but a browser may put any of its other queues first.
        let (messages, others): (Vec<_>, Vec<_>) =
            tasks.into_iter().partition(|it| matches!(it, Task::Message { .. }));
        let (first, second) = if self.random.bool() { (messages, others) } else { (others, messages) };
        first.into_iter().chain(second).try_for_each(|task| self.run(tab, task))?;
        self.pump(tab)
    }

    fn grant(&mut self) {
        if let Some(&tab) = self.lock.front() {
            self.later(tab, Task::Granted(self.tabs[tab].candidacy));
        }
    }

    fn stand(&mut self, tab: usize, steal: bool) {
        self.resign(tab, None);
        if let Some(holder) = self.lock.pop_front_if(|_| steal) {
            let time = (now() + latency(&mut self.random, self.is_erratic)).max(self.tabs[holder].deaf_until);
            self.schedule.at(time, Event::Task(holder, Task::Stolen(self.tabs[holder].candidacy)));
        }
        self.lock.insert(if steal { 0 } else { self.lock.len() }, tab);
        if self.lock[0] == tab {
            self.grant();
        }
    }

    fn resign(&mut self, tab: usize, fault: Option<Fault>) {
        let state = &mut self.tabs[tab];
        if let Some(leader) = state.leader.take() {
            state.member.lose_lead(leader.id(), fault);
        }
        state.candidacy += 1;
        (state.channels, state.leader_timer, state.first_listing) = (Vec::new(), i64::MAX, None);
        let held = self.lock.front() == Some(&tab);
        self.lock.retain(|waiting| *waiting != tab);
        if held {
            self.grant();
        }
    }

    fn make_trouble(&mut self) -> Result<(), String> {
        if now() >= self.trouble_ends {
            return Ok(());
        }
        self.schedule.after(self.random.i64(1..2500), Event::Trouble);
        let holder = self.lock.front().copied().filter(|_| self.random.u32(..4) > 0);
        let tab = holder.unwrap_or_else(|| self.random.usize(..self.tabs.len()));
        if !self.tabs[tab].is_present || self.tabs[tab].frozen.is_some() {
            return Ok(());
        }
        match self.random.u32(..14) {
            0..3 => {
                self.depart(tab);
                self.tabs[tab].is_dead = true;
                self.open_tab()?;
            }
            3..8 => {
                self.tabs[tab].frozen = Some(Vec::new());
                let length = self.random.i64(100..7000);
                self.schedule.after(length, Event::Wake(tab));
                if self.random.bool() {
                    self.tabs[tab].deaf_until = now() + length + self.random.i64(0..3000);
                }
            }
            8 | 9 => {
                self.depart(tab);
                self.tabs[tab].frozen = Some(Vec::new());
                self.schedule.after(self.random.i64(1..5000), Event::Return(tab));
            }
            10 => (self.broken_until, self.has_faults) = (now() + self.random.i64(1..1500), true),
            11 | 12 => {
                // Either a little room is left, or less than none: a part of the reserve, or all of it, is missing too.
                let usage = self.database.usage();
                self.database.quota = Some(
                    self.random.usize(..usage + 1).max(usage * self.random.usize(..2))
                        + self.random.usize(..600),
                );
                (self.full_until, self.has_faults) = (now() + self.random.i64(1..6000), true);
            }
            _ if self.tabs[tab].leader.is_some() => {
                self.has_faults = true;
                self.resign(tab, Some(Fault::Trap("unreachable".into())));
                self.stand(tab, false);
                self.pump(tab)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Storage serves a request whether or not its tab still lives.
    fn store(&mut self, tab: usize, candidacy: u32, request: Request) {
        let is_listing = matches!(request, Request::List) && self.tabs[tab].candidacy == candidacy;
        let is_serving = self.tabs[tab].leader.as_ref().is_some_and(|leader| leader.phase() == Phase::Ready);
        if now() >= self.full_until {
            self.database.quota = None;
        }
        let outcome = match request {
            Request::Census => {
                let present = (1..).zip(&self.tabs).filter(|(_, tab)| tab.is_present);
                let alone = self.tabs.iter().filter(|tab| tab.leader.is_some()).count() == 1;
                Ok(Response::Census(Census { tabs: present.map(|(id, _)| id).collect(), alone }))
            }
            Request::Write { .. } if now() < self.broken_until => Err(Some(Fault::Storage("aborted".into()))),
            _ if is_listing && is_serving && self.sabotage == Sabotage::NoLease => {
                Ok(Response::Listing(self.tabs[tab].first_listing.clone().unwrap()))
            }
            request => self.database.answer(request).ok_or(None),
        };
        if is_listing && !is_serving {
            self.tabs[tab].first_listing = Some(self.database.listing());
        }
        self.later(tab, Task::Stored(candidacy, outcome));
    }

    fn run(&mut self, tab: usize, task: Task) -> Result<(), String> {
        let state = &mut self.tabs[tab];
        match (task, &mut state.leader) {
            _ if state.is_dead => return Ok(()),
            (Task::Message { .. }, _) if !state.is_present => {}
            (task, _) if state.frozen.is_some() => state.frozen.get_or_insert_default().push(task),
            (Task::Message { to_leader: true, bytes }, Some(leader)) => leader.receive(&bytes),
            (Task::Message { to_leader: false, bytes }, _) => {
                state.member.receive(&bytes).map_err(|error| format!("a member ended: {error:?}"))?;
            }
            (Task::MemberTimer(time), _) if time == state.member_timer => {
                state.member_timer = i64::MAX;
                state.member.tick();
            }
            (Task::Act, _) if self.program.act(tab, &mut state.member, &mut self.random) => {
                self.schedule.after(self.random.i64(1..700), Event::Task(tab, Task::Act));
            }
            (Task::Granted(candidacy), None) if candidacy == state.candidacy => {
                let (server, succession) =
                    (self.program.server(self.random.u64(..)), state.member.take_lead());
                state.leader = Some(Leader::new(server, tab as u64 + 1, succession));
            }
            (Task::Stolen(candidacy), _) if candidacy == state.candidacy => self.stand(tab, false),
            (Task::LeaderTimer(candidacy, time), Some(leader))
                if (candidacy, time) == (state.candidacy, state.leader_timer) =>
            {
                state.leader_timer = i64::MAX;
                leader.tick();
            }
            (Task::Stored(candidacy, outcome), Some(leader)) if candidacy == state.candidacy => {
                let fault = match outcome.map(|response| leader.storage_done(response)) {
                    Ok(Ok(())) => return self.pump(tab),
                    Ok(Err(StoreError::Full)) => Some(Fault::Full),
                    Ok(Err(error)) => return Err(format!("{error:?}")),
                    Err(fault) => fault,
                };
                self.resign(tab, fault);
                self.stand(tab, false);
            }
            (Task::Gone(candidacy, gone), Some(leader)) if candidacy == state.candidacy => {
                state.channels.retain(|channel| *channel != gone);
                leader.tab_gone(gone as u64 + 1);
            }
            _ => {}
        }
        self.pump(tab)
    }

    pub fn pump(&mut self, tab: usize) -> Result<(), String> {
        if self.tabs[tab].frozen.is_some() {
            return Ok(());
        }
        self.pump_leader(tab);
        self.program.attend(tab, &mut self.tabs[tab].member);
        while let Some(post) = self.tabs[tab].member.next_post() {
            self.carry(tab, false, post);
        }
        let state = &mut self.tabs[tab];
        if let Some(time) =
            state.member.next_delay().map(|delay| now() + delay).filter(|it| *it < state.member_timer)
        {
            state.member_timer = time;
            self.schedule.at(time, Event::Task(tab, Task::MemberTimer(time)));
        }
        if state.member.wants_lock() && state.leader.is_none() {
            self.stand(tab, true);
        }
        Ok(())
    }

    fn pump_leader(&mut self, tab: usize) {
        let state = &mut self.tabs[tab];
        let Some(leader) = &mut state.leader else { return };
        if let Some(request) = leader.next_storage() {
            let latency = latency(&mut self.random, self.is_erratic);
            self.schedule.after(latency, Event::Storage(tab, state.candidacy, request));
        }
        let posts: Vec<_> = std::iter::from_fn(|| leader.next_post()).collect();
        if let Some(time) =
            leader.next_delay().map(|delay| now() + delay.max(1)).filter(|it| *it < state.leader_timer)
        {
            state.leader_timer = time;
            self.schedule.at(time, Event::Task(tab, Task::LeaderTimer(state.candidacy, time)));
        }
        let has_ended = leader.phase() == Phase::Closed;
        posts.into_iter().for_each(|post| self.carry(tab, true, post));
        if has_ended {
            self.stand(tab, false);
        }
    }

    fn carry(&mut self, from: usize, from_leader: bool, Post { to, mut bytes }: Post) {
        let channel = if let Address::Tab(id) = to { Some(id as usize - 1) } else { None };
        if let Some(channel) = channel
            .filter(|channel| from_leader && *channel != from && !self.tabs[from].channels.contains(channel))
        {
            self.tabs[from].channels.push(channel);
            if !self.tabs[channel].is_present {
                self.later(from, Task::Gone(self.tabs[from].candidacy, channel));
            }
        }
        if self.sabotage == Sabotage::NoRepeatCheck {
            bytes = hide_repeats(bytes);
        }
        for (index, to_leader) in (0..self.tabs.len()).flat_map(|index| [(index, false), (index, true)]) {
            let tab = &self.tabs[index];
            let listens = channel
                .is_none_or(|channel| channel == index || to_leader && tab.channels.contains(&channel));
            if listens
                && tab.is_present
                && (!to_leader || tab.leader.is_some())
                && (index, to_leader) != (from, from_leader)
            {
                let path = [
                    from,
                    from_leader.into(),
                    channel.map_or(0, |channel| channel + 1),
                    index,
                    to_leader.into(),
                ];
                let arrival = self.arrivals.entry(path).or_default();
                let earliest = if channel.is_none() && !to_leader { tab.deaf_until } else { 0 };
                *arrival = (*arrival).max(now() + latency(&mut self.random, self.is_erratic)).max(earliest);
                self.schedule
                    .at(*arrival, Event::Task(index, Task::Message { to_leader, bytes: bytes.clone() }));
            }
        }
    }
}

/// A leader looks for a receipt only if a batch says that it is a repeat.
fn hide_repeats(bytes: Vec<u8>) -> Vec<u8> {
    let Some((header @ Message::Up(_), mut requests)) = Message::decode(&bytes) else { return bytes };
    let mut changed = header.encode();
    while let Some(mut request) = message::take::<Sent>(&mut requests) {
        if let Sent::Run(batch) = &mut request {
            batch.is_repeat = false;
        }
        message::append(&mut changed, &request);
    }
    changed
}
