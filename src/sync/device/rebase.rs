//! Changing the server's data beneath the pending mutations.
//!
//! Before a key changes, the mutations that have used it are undone, latest first, and with them the later ones that
//! share any of their keys. All others stay as they are. In the end those that are still pending run again.

use std::collections::BinaryHeap;
use std::rc::Rc;

use super::queue::{Echo, Queue};
use crate::resp::Outcome;
use crate::server::{Server, Transcript};
use crate::sync::history::Rejection;
use crate::sync::reading::{Reader, keys_of};
use crate::sync::rules::Rules;
use crate::sync::trace::{repeat, unannounced};
use crate::sync::values;
use crate::table::{Flags, Group};

/// One step, as readers see it. It must be finished.
pub struct Rebase<'a> {
    queue: &'a mut Queue,
    /// Mutations up to this one never run again.
    decided: u64,
    /// For each mutation from `first` on, whether it has been undone.
    is_undone: Vec<bool>,
    first: u64,
    /// The first that may be decided and still in effect.
    oldest: u64,
    reader: Reader,
}

impl<'a> Rebase<'a> {
    pub fn new(queue: &'a mut Queue, decided: u64) -> Self {
        let first = queue.settled() + 1;
        Self { queue, decided, is_undone: Vec::new(), first, oldest: first, reader: Reader::default() }
    }

    fn is_in_effect(&self, number: u64) -> bool {
        self.queue.get(number).is_some() && self.is_undone.get((number - self.first) as usize) != Some(&true)
    }

    /// Undoes these mutations, and all that lie on top of them.
    fn undo(&mut self, s: &mut Server, mut wanted: Vec<u64>) {
        self.is_undone.resize((self.queue.next_number() - self.first) as usize, false);
        let mut order = BinaryHeap::new();
        // From here on, every mutation is wanted already.
        let mut all_from = self.queue.next_number();
        while let Some(number) = wanted.pop() {
            if !self.is_in_effect(number) {
                continue;
            }
            self.is_undone[(number - self.first) as usize] = true;
            order.push(number);
            let Some(pending) = self.queue.get(number) else { continue };
            // A script may use other keys when it runs again.
            if pending.has_script && number < all_from {
                wanted.extend(number + 1..std::mem::replace(&mut all_from, number));
            }
            wanted.extend(pending.trace.keys.iter().filter_map(|key| self.queue.user_after(key, number)));
        }
        while let Some(number) = order.pop() {
            self.queue.unlink(number);
            let Some(pending) = self.queue.get(number) else { continue };
            match number <= self.decided {
                true => pending.trace.undo(s),
                false => unannounced(s, |s| pending.trace.undo(s)),
            }
        }
    }

    /// Leaves the key as the server has it.
    pub fn uncover(&mut self, s: &mut Server, key: &[u8]) {
        let first = self.queue.users_of(key).next();
        if let Some(first) = first {
            self.undo(s, vec![first]);
        }
    }

    pub fn undo_all(&mut self, s: &mut Server) {
        self.undo(s, (self.first..self.queue.next_number()).collect());
    }

    pub fn reject(&mut self, s: &mut Server, rejection: &Rejection) {
        let numbers = rejection.first.max(self.first)..rejection.last.min(self.decided) + 1;
        self.undo(s, numbers.clone().collect());
        for number in numbers {
            if let Some(pending) = self.queue.remove(s, number) {
                self.queue.report(s, &rejection.error, pending.mutation);
            }
        }
    }

    /// If the commands start with the very effects that the oldest mutations have had here, those are simply the
    /// server's data now. That is how a write is usually confirmed.
    fn skip_echoes(&mut self, s: &mut Server, commands: &mut &[u8]) {
        while self.oldest <= self.decided {
            if let Some(pending) = self.queue.get(self.oldest).filter(|_| self.is_in_effect(self.oldest)) {
                let split =
                    usize::try_from(pending.echo.0).ok().and_then(|len| commands.split_at_checked(len));
                let Some((_, rest)) = split.filter(|(effects, _)| Echo::of(effects) == pending.echo) else {
                    return;
                };
                *commands = rest;
                self.queue.unlink(self.oldest);
                self.queue.remove(s, self.oldest);
            }
            self.oldest += 1;
        }
    }

    /// Applies the server's commands.
    pub fn apply(&mut self, s: &mut Server, mut commands: &[u8], rules: &Rules) -> Outcome {
        let mut reader = std::mem::take(&mut self.reader);
        self.skip_echoes(s, &mut commands);
        while !commands.is_empty() {
            reader.next(&mut commands, |command, args| {
                let keys = keys_of(command, args);
                if command.group == Group::Scripting && command.flags.contains(Flags::WRITE) {
                    // A library of the app's own may have a function of the same name. It is kept.
                    _ = repeat(s, command, args);
                    return Ok(());
                }
                if keys.is_empty() || keys.iter().any(|key| rules.local.matches(args[key.index])) {
                    return Err("ERR it does not concern synced keys".into());
                }
                keys.iter().for_each(|key| self.uncover(s, args[key.index]));
                repeat(s, command, args)
            })?;
            self.skip_echoes(s, &mut commands);
        }
        self.reader = reader;
        Ok(())
    }

    pub fn patch(&mut self, s: &mut Server, key: &[u8], patch: &[u8]) -> Outcome {
        self.uncover(s, key);
        let mut commands = Vec::new();
        let old = s.keys.database().table().get(key).ok_or("ERR there is nothing to patch")?;
        values::write_patched(old, patch, &mut commands)?;
        self.reader.each(&commands, &mut |command, args| repeat(s, command, args))
    }

    /// The server's data now shows all that it has decided.
    pub fn drop_decided(&mut self, s: &mut Server) {
        if self.oldest <= self.decided {
            self.undo(s, (self.oldest..=self.decided).collect());
        }
    }

    /// Runs the mutations again that have been undone and are still pending.
    pub fn finish(self, s: &mut Server, rules: &Rc<Rules>) {
        for (number, _) in (self.first..).zip(&self.is_undone).filter(|(_, is_undone)| **is_undone) {
            if number <= self.decided {
                self.queue.remove(s, number);
            } else {
                replay(self.queue, s, number, rules);
            }
        }
    }
}

/// Runs a mutation that is not in effect. If it fails here it stays pending, as the server decides.
pub fn replay(queue: &mut Queue, s: &mut Server, number: u64, rules: &Rc<Rules>) {
    let Some(pending) = queue.get_mut(number) else { return };
    s.effects.replace_transcript(Some(Transcript::default()));
    let (mut trace, outcome) = unannounced(s, |s| pending.mutation.run(s, rules, 0, true));
    let effects = s.effects.replace_transcript(None).map_or_else(Vec::new, |mut it| it.take());
    if outcome.is_err() || !pending.has_script {
        // It may have stopped short of keys that it uses when it next runs.
        let old = std::mem::take(&mut pending.trace.keys);
        trace.keys = if pending.has_script { merged(old, trace.keys) } else { old };
    }
    pending.trace = trace;
    pending.echo = Echo::of(if outcome.is_ok() { &effects } else { &[] });
    queue.link(number);
    queue.store(s, number);
}

fn merged<T: Ord>(mut keys: Vec<T>, more: Vec<T>) -> Vec<T> {
    keys.extend(more);
    let mut keys = BinaryHeap::from(keys).into_sorted_vec();
    keys.dedup();
    keys
}
