//! Which stored records of a key still matter.
//!
//! A record is *dead* if a later one replaces or deletes its key whatever the key held, as SET, DEL and FLUSHDB do.
//! A command such as RENAME, which carries data from key to key, is dead only if it is so for all of its keys. If it
//! is not, it *pins* what precedes it in each of them.

use crate::resp::{Args, is};
use crate::server::admission::resolve;
use crate::server::notes::NOTE;
use crate::table::{self, BeginSearch, Command, Effect, KeyFlags};
use crate::text::element::parse_integer;
use crate::types::table::{Keyed, Table};

/// A key after the number of its database, or a note's name after [`NOTES`].
pub type Name = Box<[u8]>;
const NOTES: usize = u32::MAX as usize;

pub fn name_of(database: usize, key: &[u8]) -> Name {
    [&(database as u32).to_le_bytes()[..], key].concat().into()
}

pub fn name_of_note(name: &[u8]) -> Name {
    name_of(NOTES, name)
}

fn database_of(name: &[u8]) -> usize {
    name.first_chunk().map_or(NOTES, |number| u32::from_le_bytes(*number) as usize)
}

/// What a command of the log does to the keys.
pub enum Action {
    Nothing,
    Deletes(Vec<Name>),
    Replaces(Vec<Name>),
    /// What it does depends on what they hold.
    Changes(Vec<Name>),
    Flushes(usize),
    FlushesAll,
}

/// Follows SELECT and SWAPDB. Names have the number that their database had before any swap.
pub struct Databases {
    originals: Vec<usize>,
    selected: usize,
}

impl Databases {
    pub fn new(count: usize) -> Self {
        Self { originals: (0..count).collect(), selected: 0 }
    }

    /// The database that a key is in by now, and the key. `None` for a note.
    pub fn locate<'a>(&self, name: &'a [u8]) -> Option<(usize, &'a [u8])> {
        Some((self.originals.iter().position(|it| *it == database_of(name))?, &name[4..]))
    }

    fn number(&self, word: &[u8]) -> Option<usize> {
        usize::try_from(parse_integer(word)?).ok().filter(|number| *number < self.originals.len())
    }

    /// `None` for words that Minium does not write.
    pub fn follow(&mut self, words: Args) -> Option<(Action, Option<&'static Command>)> {
        if words[0] == NOTE {
            let names = vec![name_of_note(words.get(1)?)];
            return Some((
                if words.len() == 3 { Action::Replaces(names) } else { Action::Deletes(names) },
                None,
            ));
        }
        let command = resolve(table::find(words[0]), words).ok()?;
        let uses = table::keys::of(command, words)?;
        let mut names: Vec<_> =
            uses.iter().map(|it| name_of(self.originals[self.selected], words[it.index])).collect();
        let action = match (command.effect, words) {
            (Some(Effect::Selects), [_, number]) => {
                self.selected = self.number(number)?;
                Action::Nothing
            }
            (Some(Effect::Swaps), [_, first, second]) => {
                let (first, second) = (self.number(first)?, self.number(second)?);
                self.originals.swap(first, second);
                Action::Nothing
            }
            (Some(Effect::Flushes), _) => Action::Flushes(self.originals[self.selected]),
            (Some(Effect::FlushesAll), _) => Action::FlushesAll,
            (Some(Effect::Moves), [_, key, number]) => {
                names.push(name_of(self.originals[self.number(number)?], key));
                Action::Changes(names)
            }
            (Some(Effect::Copies), [_, _, key, options @ ..]) => {
                for pair in options.windows(2).filter(|pair| is(pair[0], "db")) {
                    names[1] = name_of(self.originals[self.number(pair[1])?], key);
                }
                Action::Changes(names)
            }
            // Its options name keys, and the table finds only the first of each.
            _ if command.key_specs.iter().any(|spec| !matches!(spec.begin, BeginSearch::Index(_))) => {
                Action::Changes(
                    words[1..].iter().map(|word| name_of(self.originals[self.selected], word)).collect(),
                )
            }
            _ if names.is_empty() => Action::Nothing,
            (Some(Effect::Deletes), _) => Action::Deletes(names),
            _ if uses.iter().all(|it| it.flags.contains(KeyFlags::RM)) => Action::Deletes(names),
            (Some(Effect::Replaces), _) | (Some(Effect::Sets), [_, _, _]) => Action::Replaces(names),
            (Some(Effect::Sets), [_, _, _, option, _]) if is(option, "pxat") => Action::Replaces(names),
            (Some(Effect::Restores), _) if words[4..].iter().any(|word| is(word, "replace")) => {
                Action::Replaces(names)
            }
            _ => Action::Changes(names),
        };
        Some((action, Some(command)))
    }
}

/// Positions are those of records, and 0 is none.
#[derive(Default)]
pub struct History {
    name: Name,
    /// The last record that replaces or deletes it.
    pub replaced_at: u64,
    pinned_at: u64,
    /// The last record that depends on what it holds.
    pub changed_at: u64,
    /// The bytes of its records from `replaced_at` on.
    pub bytes: u64,
    pub has_shrunk: bool,
    /// Whether the second reading has met a record of it.
    pub was_met: bool,
}

impl Keyed for History {
    fn key(&self) -> &[u8] {
        &self.name
    }
}

pub struct Histories {
    table: Table<History>,
    /// The last flush of each database, and of all at once.
    flushed_at: Vec<u64>,
    all_flushed_at: u64,
    /// The last record of a key that had no history. One that is begun later may have missed it.
    skipped_at: u64,
    /// The commands of several keys.
    links: Vec<(u64, Vec<Name>)>,
}

impl Histories {
    pub fn new(databases: usize) -> Self {
        Self {
            table: Table::default(),
            flushed_at: vec![0; databases],
            all_flushed_at: 0,
            skipped_at: 0,
            links: Vec::new(),
        }
    }

    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut History> {
        self.table.get_mut(name)
    }

    fn begin(&mut self, name: &[u8]) -> &mut History {
        if self.table.get(name).is_none() {
            self.table.insert(History {
                name: name.into(),
                changed_at: self.skipped_at,
                ..History::default()
            });
        }
        self.table.get_mut(name).expect("it is there")
    }

    /// Takes each record of the logs, in order. A key that is not `worth_following` counts as having no dead record.
    pub fn add(&mut self, position: u64, action: Action, worth_following: &dyn Fn(&[u8]) -> bool) {
        let replaces = !matches!(action, Action::Changes(_));
        match action {
            Action::Nothing => {}
            Action::Flushes(database) => self.flushed_at[database] = position,
            Action::FlushesAll => self.all_flushed_at = position,
            Action::Deletes(names) | Action::Replaces(names) | Action::Changes(names) => {
                for name in &names {
                    if self.table.get(name).is_some() || worth_following(name) {
                        let history = self.begin(name);
                        if replaces {
                            history.replaced_at = position;
                        } else {
                            history.changed_at = position;
                        }
                    } else {
                        self.skipped_at = position;
                    }
                }
                if !replaces && names.len() > 1 {
                    self.links.push((position, names));
                }
            }
        }
    }

    /// Follows the last [`Histories::add`].
    pub fn pin(&mut self) {
        while let Some((position, names)) = self.links.pop() {
            if !names.iter().all(|name| self.is_dead(name, position)) {
                for name in &names {
                    let history = self.begin(name);
                    history.pinned_at = history.pinned_at.max(position);
                }
            }
        }
    }

    pub fn is_dead(&self, name: &[u8], position: u64) -> bool {
        let (replaced_at, pinned_at) =
            self.table.get(name).map_or((0, 0), |it| (it.replaced_at, it.pinned_at));
        let flushed_at = self.flushed_at.get(database_of(name));
        flushed_at.is_some() && position < self.all_flushed_at
            || position < replaced_at.max(flushed_at.copied().unwrap_or(0)) && position > pinned_at
    }
}
