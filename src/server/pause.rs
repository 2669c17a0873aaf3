//! CLIENT PAUSE: putting commands off for a while.

use super::{Block, Handle, Server, ServerEvent, StoredCommand};
use crate::resp::{Args, Reply};
use crate::table::{Command, Flags, Traits};

pub struct Pause {
    /// Unix milliseconds.
    pub until: i64,
    /// Reads wait too.
    pub all: bool,
    /// How many failovers, migrations and imports hold writes, for as long as they take.
    holders: u32,
    /// In the order in which they came.
    pub(super) waiting: Vec<Handle>,
}

impl Pause {
    pub(super) fn end(&self) -> i64 {
        if self.holders > 0 && !self.all { i64::MAX } else { self.until }
    }

    pub(super) fn holds(&self, command: &Command, flags: Flags) -> bool {
        self.all || flags.intersects(Flags::WRITE | Flags::MAY_WRITE) || command.has(Traits::MAY_REPLICATE)
    }
}

impl Server {
    /// A pause that is under way only gets longer and stricter.
    pub fn pause_until(&mut self, until: i64, all: bool) {
        let pause = self.pause.get_or_insert(Pause { until, all, holders: 0, waiting: Vec::new() });
        (pause.until, pause.all) = (pause.until.max(until), pause.all || all);
    }

    pub fn hold_writes(&mut self, holds: bool) {
        self.pause_until(0, false);
        self.pause.iter_mut().for_each(|pause| if holds { pause.holders += 1 } else { pause.holders -= 1 });
    }

    /// Puts the current connection's command off until the pause ends.
    pub(super) fn wait_for_pause(&mut self, command: &'static Command, args: Args) {
        self.pause.as_mut().expect("a pause").waiting.push(self.current);
        self.set_block(self.current, Block::Paused(StoredCommand::new(command, args)));
    }

    pub(crate) fn end_pause_if_due(&mut self) {
        let now = self.keys.now();
        if let Some(pause) = self.pause.take_if(|pause| pause.end() <= now) {
            // Reads go on again, even if writes are still held.
            self.pause = (pause.holders > 0).then(|| Pause { all: false, waiting: Vec::new(), ..pause });
            self.run_paused(pause.waiting);
            self.notify_protocols(ServerEvent::Resumed);
        }
    }

    /// Tries again the commands that these connections have had put off.
    pub(super) fn run_paused(&mut self, waiting: Vec<Handle>) {
        for handle in waiting {
            let paused = |block: &mut Box<Block>| matches!(**block, Block::Paused(_));
            let block = self.clients.get_mut(handle).and_then(|client| client.block.take_if(paused));
            if let Some(Block::Paused(stored)) = block.map(|block| *block) {
                let mut reply = Reply::default();
                self.execute(handle, Some(stored.command), &stored.words(), &mut reply);
                self.send(handle, |out| out.bytes.extend_from_slice(&reply.bytes));
            }
        }
    }
}
