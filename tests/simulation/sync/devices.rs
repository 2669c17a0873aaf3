//! The two kinds of device: a process with a directory, and a browser whose tabs share a store.

use std::rc::Rc;

use minium::engine::{Called, Engine, Machine, Phase};
use minium::persist::StorageMode;
use minium::resp::write_command;
use minium::server::{Handle, Server};
use minium::table;
use minium::tabs::{Leader, Member, TabId};

use super::app::{App, CONNECTIONS};
use super::model::{Model, ScopeWatch, Shared};
use crate::disk::Disk;
use crate::network::{Network, node_at};
use crate::reply::Value;
use crate::schedule::{server, skewed_server};
use crate::tabs::browser::{Browser, Program, Sabotage};

/// Compactions come often, so that faults meet them.
pub const CONFIG: [(&str, &str); 3] =
    [("appendfsync", "always"), ("auto-aof-rewrite-min-size", "3000"), ("auto-aof-rewrite-percentage", "50")];

pub struct Device {
    /// Its machine in the network.
    pub node: usize,
    pub host: Host,
}

pub enum Host {
    /// The app with the ends of its connections, while the process runs.
    Process(Option<Box<(App, [usize; CONNECTIONS])>>),
    Browser(Box<Browser<Pages>>, Vec<Link>),
}

/// A connection that a tab's leader has dialled.
pub struct Link {
    tab: usize,
    leader: TabId,
    handle: Handle,
    end: usize,
}

pub struct Pages {
    model: Shared,
    device: usize,
    apps: Vec<Option<(App, [Handle; CONNECTIONS])>>,
}

fn take_outbox(app: &mut App, device: usize, model: &Model) -> Vec<(usize, String)> {
    let lines = std::mem::take(&mut app.outbox);
    lines.iter().for_each(|(_, line)| model.trace(|| format!("device {device} sends {line}")));
    lines
}

fn words(line: &str) -> Vec<&[u8]> {
    line.split(' ').map(str::as_bytes).collect()
}

impl Program for Pages {
    fn server(&self, entropy: u64) -> Server {
        let mut server = skewed_server(true, &CONFIG, entropy, self.model.borrow().devices[self.device].skew);
        server.keys.add_observer(ScopeWatch { model: self.model.clone(), device: self.device });
        server
    }

    fn open(&mut self, _: bool) {
        self.apps.push(None);
    }

    fn act(&mut self, tab: usize, _: &mut Member, random: &mut fastrand::Rng) -> bool {
        if let Some((app, _)) = self.apps[tab].as_mut().filter(|_| random.u8(..3) == 0) {
            app.act(&mut self.model.borrow_mut());
        }
        true
    }

    fn attend(&mut self, tab: usize, member: &mut Member) {
        if self.apps[tab].is_none() && member.phase() == Phase::Ready {
            let app = App::new(self.device, tab == 0, &mut self.model.borrow_mut());
            self.apps[tab] = Some((app, [(); CONNECTIONS].map(|()| member.connect(None))));
        }
        let Some((app, handles)) = &mut self.apps[tab] else { return };
        let deliver = |app: &mut App, connection, mut bytes: &[u8]| {
            while !bytes.is_empty() {
                app.receive(connection, Value::take(&mut bytes), &mut self.model.borrow_mut());
            }
        };
        while let Some(handle) = member.next_output() {
            deliver(app, handles.iter().position(|it| *it == handle).unwrap(), member.output());
        }
        while !app.outbox.is_empty() {
            let lines = take_outbox(app, self.device, &self.model.borrow());
            for (connection, line) in lines {
                let words = words(&line);
                if member.call(handles[connection], table::find(words[0]), &words, false) == Called::Replied {
                    deliver(app, connection, member.output());
                }
            }
        }
    }
}

impl Device {
    pub fn process(device: usize, network: &mut Network, model: &Shared) -> Self {
        let (skew, shared) = (model.borrow().devices[device].skew, model.clone());
        let setup = move |s: &mut Server| s.keys.add_observer(ScopeWatch { model: shared.clone(), device });
        let node = network.add_host(true, &CONFIG, skew, Some(Rc::new(setup)));
        let app = App::new(device, true, &mut model.borrow_mut());
        let ends = [(); CONNECTIONS].map(|()| network.dial(node, node));
        Self { node, host: Host::Process(Some(Box::new((app, ends)))) }
    }

    pub fn browser(
        device: usize,
        network: &mut Network,
        model: &Shared,
        trouble_ends: i64,
    ) -> Result<Self, String> {
        let pages = Pages { model: model.clone(), device, apps: Vec::new() };
        let browser = Browser::open(network.random.u64(..), Sabotage::None, pages, trouble_ends)?;
        Ok(Self { node: network.add(false, &[]), host: Host::Browser(Box::new(browser), Vec::new()) })
    }

    /// Gives a process that has none an app, or else has its app act. A browser has its own timers.
    pub fn act(&mut self, device: usize, network: &mut Network, model: &Shared) {
        match &mut self.host {
            Host::Process(Some(running)) => running.0.act(&mut model.borrow_mut()),
            Host::Process(none) if network.is_up(self.node) => {
                let ends = [(); CONNECTIONS].map(|()| network.dial(self.node, self.node));
                *none = Some(Box::new((App::new(device, false, &mut model.borrow_mut()), ends)));
            }
            _ => {}
        }
    }

    /// Its newest app.
    pub fn app(&mut self) -> Option<&mut App> {
        match &mut self.host {
            Host::Process(running) => running.as_mut().map(|it| &mut it.0),
            Host::Browser(browser, _) => browser.program.apps.last_mut()?.as_mut().map(|it| &mut it.0),
        }
    }

    pub fn close_app(&mut self, network: &mut Network) {
        if let Host::Process(running) = &mut self.host {
            running.take().into_iter().flat_map(|it| it.1).for_each(|end| network.hang_up(end));
            network.pump(self.node);
        }
    }

    /// Moves the bytes that have come, and those that are to go.
    pub fn attend(&mut self, device: usize, network: &mut Network, model: &Shared) -> Result<(), String> {
        match &mut self.host {
            Host::Process(None) => {}
            Host::Process(Some(running)) => {
                let (app, ends) = &mut **running;
                for (connection, end) in ends.iter().enumerate() {
                    let Some(inbox) = network.inbox(*end) else {
                        self.close_app(network);
                        return Ok(());
                    };
                    while let Some(len) = Value::measure(inbox) {
                        let reply = Value::take(&mut inbox.drain(..len).as_slice());
                        app.receive(connection, reply, &mut model.borrow_mut());
                    }
                }
                let mut batches = <[Vec<u8>; CONNECTIONS]>::default();
                for (connection, line) in take_outbox(app, device, &model.borrow()) {
                    write_command(&mut batches[connection], &words(&line));
                }
                for (batch, end) in batches.into_iter().zip(ends).filter(|(batch, _)| !batch.is_empty()) {
                    network.write(*end, batch);
                }
            }
            Host::Browser(browser, links) => while carry_links(browser, links, self.node, network)? {},
        }
        Ok(())
    }

    /// The engine that runs it.
    pub fn server<'a>(&'a self, network: &'a Network) -> Option<&'a Server> {
        match &self.host {
            Host::Process(_) => network.nodes[self.node].engine.as_ref().map(|engine| &engine.server),
            Host::Browser(browser, _) => browser.leader().map(Leader::server),
        }
    }

    /// What it would have after a restart.
    pub fn load(&mut self, network: &Network) -> Result<Engine, String> {
        if let Host::Browser(browser, _) = &mut self.host {
            return browser.database.load();
        }
        let mut disk: Disk = network.nodes[self.node].disk.clone().unwrap();
        let mut engine = Engine::new(server(true, &[], 0), StorageMode::Stored);
        while engine.phase() == Phase::Loading {
            let response = disk.answer(engine.next_storage().unwrap());
            engine.storage_done(response).map_err(|error| format!("{error:?}"))?;
        }
        Ok(engine)
    }
}

/// Returns whether a leader has been told anything.
fn carry_links(
    browser: &mut Browser<Pages>,
    links: &mut Vec<Link>,
    node: usize,
    network: &mut Network,
) -> Result<bool, String> {
    let has_ended =
        |link: &mut Link| browser.tabs[link.tab].leader.as_ref().is_none_or(|it| it.id() != link.leader);
    links.extract_if(.., has_ended).for_each(|link| network.hang_up(link.end));
    let mut has_news = false;
    for tab in 0..browser.tabs.len() {
        let is_frozen = browser.tabs[tab].is_frozen();
        let Some(leader) = browser.tabs[tab].leader.as_mut().filter(|_| !is_frozen) else { continue };
        let (id, mut ended, mut is_told) = (leader.id(), Vec::new(), false);
        while let Some((handle, url)) = leader.next_dial() {
            let end = network.dial(node, node_at(url.rsplit(':').next().unwrap().parse().unwrap()));
            links.push(Link { tab, leader: id, handle, end });
        }
        while let Some((handle, bytes)) = leader.next_link_output() {
            match links.iter().find(|link| link.tab == tab && link.handle == handle) {
                Some(_) if bytes.is_empty() => ended.push(handle),
                Some(link) => network.write(link.end, bytes),
                None => {}
            }
        }
        links.retain(|link| {
            match network.inbox(link.end).filter(|_| !ended.contains(&link.handle)) {
                _ if link.tab != tab => return true,
                Some(inbox) if inbox.is_empty() => return true,
                Some(inbox) => leader.feed(link.handle, &std::mem::take(inbox)),
                None => {
                    network.hang_up(link.end);
                    leader.disconnect(link.handle);
                }
            }
            is_told = true;
            network.inbox(link.end).is_some()
        });
        if is_told {
            has_news = true;
            browser.pump(tab)?;
        }
    }
    Ok(has_news)
}
