//! One run: an app in each tab of a browser, and the history of their calls.

use minium::engine::{Machine, Phase};
use minium::server::Server;
use minium::tabs::Member;

use super::app::{App, Habits};
use super::browser::{Browser, Program, Sabotage};
use super::history::History;
use crate::ensure;
use crate::schedule::{now, server};

const TROUBLE_ENDS: i64 = 20_000;
/// Every call must have its reply by then.
const DEADLINE: i64 = 900_000;
/// Compactions follow each other, so that faults meet every step of them.
const CONFIG: [(&str, &str); 2] =
    [("auto-aof-rewrite-min-size", "300"), ("auto-aof-rewrite-percentage", "20")];

struct Apps {
    habits: Habits,
    /// For each tab. It has no app until its store is open.
    tabs: Vec<(Habits, Option<App>)>,
    history: History,
}

impl Program for Apps {
    fn server(&self, entropy: u64) -> Server {
        server(true, &CONFIG, entropy)
    }

    fn open(&mut self, reads_locally: bool) {
        self.tabs.push((Habits { reads_locally, ..self.habits }, None));
    }

    fn act(&mut self, tab: usize, member: &mut Member, random: &mut fastrand::Rng) -> bool {
        if now() >= TROUBLE_ENDS {
            return false;
        }
        if let (habits, Some(app)) = &mut self.tabs[tab]
            && app.pending() < 12
        {
            for _ in 0..random.u32(1..4) {
                app.act(member, &mut self.history, random, *habits);
            }
        }
        true
    }

    fn attend(&mut self, tab: usize, member: &mut Member) {
        let (_, app) = &mut self.tabs[tab];
        if app.is_none() && member.phase() == Phase::Ready {
            *app = Some(App::new(tab, member, &mut self.history));
        }
        if let Some(app) = app {
            app.take_output(member, &mut self.history);
        }
    }
}

fn is_busy(browser: &Browser<Apps>) -> bool {
    let mut tabs = browser.tabs.iter().zip(&browser.program.tabs);
    tabs.any(|(tab, (_, app))| !tab.is_dead && app.as_ref().is_none_or(|app| app.pending() > 0))
}

pub fn play(seed: u64, sabotage: Sabotage) -> Result<(), String> {
    let habits = Habits {
        reads_locally: false,
        mostly_reads: seed.is_multiple_of(3),
        runs_many_scripts: seed % 30 == 1,
    };
    let apps = Apps { habits, tabs: Vec::new(), history: History::default() };
    let mut browser = Browser::open(seed, sabotage, apps, TROUBLE_ENDS)?;
    while now() < TROUBLE_ENDS || is_busy(&browser) {
        ensure!(now() < DEADLINE, "some calls never got a reply");
        browser.step()?;
    }
    browser.program.history.has_faults = browser.has_faults;
    browser.program.history.check(browser.database.load()?)
}
