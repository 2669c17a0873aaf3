//! One run: a time of trouble, a calm in which every device must catch up by itself, more writes, and the checks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use minium::access::Question;

use super::devices::{Device, Host};
use super::model::{self, CHANGING, LONG_TTL, Model, Right, Shared, USERS};
use super::servers::{AUTHORITY, Kind, add_servers, url_of};
use super::trouble::{Backup, Losses};
use crate::ensure;
use crate::network::Network;
use crate::schedule::{Schedule, UNIX_START, now};

/// How long the devices have to catch up.
const PATIENCE_MS: i64 = 300_000;
const SKEWS: [i64; 8] = [0, 0, 0, 0, 900, -900, 3_600_000, -3_600_000];

pub enum Event {
    Act(usize),
    WriteOnServer,
    Trouble,
    Hibernate,
    /// A hook of a node, in one of its lives, returns.
    Answer(usize, u32, Question),
    Heal,
    Start(usize),
    MakeRoom(usize),
    TakeWrites,
    Pause,
}

pub struct World {
    pub kind: Kind,
    pub random: fastrand::Rng,
    pub schedule: Schedule<Event>,
    pub network: Network,
    pub model: Shared,
    pub hubs: Vec<usize>,
    pub devices: Vec<Device>,
    /// For each node, how many engines it has had.
    pub lives: Vec<u32>,
    /// Those that hooks have yet to answer.
    pub questions: usize,
    pub trouble_ends: i64,
    pub losses: Losses,
    pub has_filled_server: bool,
    pub backups: BTreeMap<usize, Backup>,
}

pub fn play(seed: u64, kind: Kind) -> Result<(), String> {
    let mut world = World::new(seed, kind)?;
    world.run_for(world.trouble_ends)?;
    world.calm_down()?;
    // A device that connects again compares its keys, which would mend what the server's effects had got wrong.
    world.work_in_peace()?;
    world.check()
}

impl World {
    fn new(seed: u64, kind: Kind) -> Result<Self, String> {
        let (mut network, model) = (Network::new(seed), Rc::new(RefCell::new(Model::new(seed))));
        let mut random = network.random.fork();
        let hibernates = kind == Kind::Server && random.u8(..3) == 0;
        let has_browser = random.u8(..4) == 0;
        // In a long run, silent connections are given up.
        let trouble_ends = if !has_browser && random.u8(..4) == 0 { 90_000 } else { 6000 };
        let hubs = add_servers(kind, &mut network, &model, hibernates);
        let (mut schedule, mut devices) = (Schedule::start(), Vec::new());
        for number in 0..random.usize(2..4) {
            let (user, skew) = (random.usize(..USERS.len()), SKEWS[random.usize(..SKEWS.len())]);
            let url = url_of(hubs[number % hubs.len()]);
            model.borrow_mut().devices.push(model::Device { user, skew, url, ..Default::default() });
            devices.push(match has_browser && number == 0 {
                true => Device::browser(number, &mut network, &model, trouble_ends)?,
                false => Device::process(number, &mut network, &model),
            });
            model.borrow().trace(|| {
                format!(
                    "device {number} is node {}, of {}, {skew} ms ahead",
                    devices[number].node, USERS[user]
                )
            });
            schedule.after(0, Event::Act(number));
        }
        schedule.after(0, Event::WriteOnServer);
        schedule.after(random.i64(0..trouble_ends / 6), Event::Trouble);
        if hibernates {
            schedule.after(0, Event::Hibernate);
        }
        Ok(Self {
            kind,
            losses: [Losses::None, Losses::None, Losses::OfServer, Losses::OfServer, Losses::OfDevices]
                [random.usize(..5)],
            random,
            schedule,
            lives: vec![0; network.nodes.len()],
            network,
            model,
            hubs,
            devices,
            questions: 0,
            trouble_ends,
            has_filled_server: false,
            backups: BTreeMap::new(),
        })
    }

    pub fn is_calm(&self) -> bool {
        now() >= self.trouble_ends
    }

    /// The event comes about so often during the trouble. Half of the pauses are short, so that events meet.
    fn repeat(&mut self, event: Event, times: i64) {
        let most = if self.random.bool() { 12 } else { 4 * self.trouble_ends / times };
        self.schedule.after(self.random.i64(1..most), event);
    }

    fn run_for(&mut self, milliseconds: i64) -> Result<(), String> {
        self.schedule.after(milliseconds, Event::Pause);
        loop {
            let due = self.schedule.due().min(self.network.due());
            let browser = self.devices.iter_mut().find_map(|device| match &mut device.host {
                Host::Browser(browser, _) if browser.due() < due => Some(browser),
                _ => None,
            });
            match browser {
                Some(browser) => browser.step()?,
                None if self.network.due() == due => self.network.step(),
                None => match self.schedule.next().unwrap() {
                    Event::Pause => return Ok(()),
                    event => self.handle(event),
                },
            }
            self.take_questions();
            for (number, device) in self.devices.iter_mut().enumerate() {
                device.attend(number, &mut self.network, &self.model)?;
            }
            self.look_up_confirmed();
            self.model.borrow_mut().fault.take().map_or(Ok(()), Err)?;
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Act(number) => {
                self.devices[number].act(number, &mut self.network, &self.model);
                if self.is_calm() { self.schedule.after(200, event) } else { self.repeat(event, 14) }
            }
            Event::Answer(node, life, question) => self.answer(node, life, &question),
            _ if self.is_calm() => {}
            Event::WriteOnServer => {
                self.write_on_server();
                self.repeat(event, 24);
            }
            Event::Trouble => {
                self.make_trouble();
                self.repeat(event, 14);
            }
            Event::Hibernate => {
                self.hibernate();
                self.repeat(event, 16);
            }
            Event::Heal => self.network.heal(),
            Event::Start(node) => self.network.start(node),
            Event::MakeRoom(node) => self.make_room(node),
            Event::TakeWrites => _ = self.refuse_writes(false),
            Event::Pause => unreachable!(),
        }
    }

    fn look_up_confirmed(&mut self) {
        let confirmed = std::mem::take(&mut self.model.borrow_mut().confirmed);
        if !confirmed.is_empty() {
            let applied = self.logs().map(|logs| logs.concat());
            for number in confirmed {
                let write = &mut self.model.borrow_mut().writes[number];
                write.is_confirmed = true;
                write.was_absent = applied.as_ref().is_some_and(|applied| !applied.contains(&number));
            }
        }
    }

    fn calm_down(&mut self) -> Result<(), String> {
        self.model.borrow().trace(|| "the trouble ends".into());
        (0..self.network.nodes.len()).for_each(|node| self.make_room(node));
        self.model.borrow_mut().is_working = false;
        self.network.calm_down();
        self.take_writes_again()?;
        let mut has_browser = false;
        for device in &mut self.devices {
            if let Host::Browser(browser, _) = &mut device.host {
                (browser.is_erratic, has_browser) = (false, true);
            }
        }
        // Frozen tabs wake, and their late messages arrive.
        self.run_for(if has_browser { 11_000 } else { 0 })?;
        self.call_roll()
    }

    /// The setting is stored, so a server refuses it until it has noticed that its storage has room again.
    fn take_writes_again(&mut self) -> Result<(), String> {
        while !self.refuse_writes(false) {
            ensure!(now() < self.trouble_ends + PATIENCE_MS, "the server goes on refusing CONFIG SET");
            self.run_for(50)?;
        }
        Ok(())
    }

    fn work_in_peace(&mut self) -> Result<(), String> {
        self.model.borrow_mut().is_working = true;
        for _ in 0..12 {
            self.write_on_server();
            let pause = self.random.i64(0..80);
            self.run_for(pause)?;
        }
        self.model.borrow_mut().is_working = false;
        // One device's last writes may come after another has confirmed.
        let mut changes = None;
        while changes.replace(self.summary()) != Some(self.summary()) || self.is_unsettled() {
            self.call_roll()?;
        }
        self.run_for(50)
    }

    fn summary(&mut self) -> (u64, usize) {
        let s = &self.network.nodes[AUTHORITY].engine.as_ref().unwrap().server;
        let entries = s.keys.databases()[0].table().iter().filter(|it| !it.key().starts_with(b"minium:"));
        let sum = entries.fold(0u64, |sum, it| sum.wrapping_add(minium::sync::values::digest_entry(it)));
        (sum, self.model.borrow().writes.len())
    }

    fn is_unsettled(&mut self) -> bool {
        let s = &self.network.nodes[AUTHORITY].engine.as_ref().unwrap().server;
        let is_expiring = s.keys.next_expiry() < UNIX_START + LONG_TTL / 2;
        let has_old_rights = (0..USERS.len()).any(|user| {
            CHANGING.iter().any(|area| {
                let may_read = self.model.borrow().right(user, area) > Right::None;
                self.has_connection(user, &format!("{area}:"), !may_read)
            })
        });
        is_expiring || has_old_rights
    }

    /// Waits until every device has confirmed that it has caught up.
    fn call_roll(&mut self) -> Result<(), String> {
        self.model.borrow_mut().roll_call += 1;
        loop {
            self.run_for(200)?;
            let model = self.model.borrow();
            let late = model.devices.iter().position(|device| device.roll_call < model.roll_call);
            ensure!(
                now() < self.trouble_ends + PATIENCE_MS,
                "device {late:?} never caught up: {:?}",
                late.map(|late| &model.devices[late].last_status)
            );
            if late.is_none() {
                return Ok(());
            }
        }
    }
}
