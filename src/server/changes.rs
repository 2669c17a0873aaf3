//! Passing on changes that no data command reports: flushes, swaps, expiry and eviction.

use super::catalog::Catalog;
use super::{Handle, ProtocolKind, Server};
use crate::data::{Data, Event};
use crate::keyspace::{Fields, Happening, Keyspace};

impl Server {
    #[inline]
    fn alert(&mut self, database: usize, key: &[u8], writer: Option<Handle>) {
        self.watched.break_watches(&mut self.clients, database, key);
        self.blocking.signal(database, key);
        self.tracking.invalidate(&mut self.clients, &mut self.keys.clock, key, writer);
    }

    /// Tells those who have cached a key, although no command has changed it.
    pub fn invalidate_tracked(&mut self, key: &[u8]) {
        self.tracking.invalidate(&mut self.clients, &mut self.keys.clock, key, None);
    }

    /// Deletes a key that goes with no command running.
    pub fn remove_key(&mut self, key: &[u8]) {
        if let Some(mut entry) = self.keys.remove(key) {
            self.keys.garbage.take_from(&mut entry, true);
            self.changes += 1;
            self.saving.unsaved += 1;
            self.report_loss(self.keys.selected, key, Event::Generic("del"));
        }
        self.report_notices();
    }

    pub fn flush(&mut self, databases: std::ops::Range<usize>, lazily: bool) {
        if databases.contains(&0) && !self.catalog.is_empty() {
            self.replace_catalog(Catalog::default());
            self.changes += 1;
        }
        for number in databases {
            self.break_watches_on_contents(number, number);
            self.blocking.signal_all(number);
            let keys = self.keys.flush(number, lazily);
            self.changes += keys as u64;
            self.weigh(keys);
        }
        self.saving.has_flushed = true;
        self.saving.flushes += 1;
        self.protocols.has_output |= self.protocols.has(ProtocolKind::Hub);
        self.tracking.invalidate_all(&mut self.clients, &mut self.keys.clock);
    }

    /// Puts other data in the place of all. The effect stream cannot say that, so storage needs a snapshot.
    pub fn replace_data(&mut self, new: Keyspace, catalog: Catalog) {
        let databases = 0..self.keys.databases().len();
        self.flush(databases.clone(), true);
        self.replace_catalog(catalog);
        self.keys.replace_contents(new);
        databases.for_each(|number| self.break_watches_on_contents(number, number));
        self.changes += 1 + self.keys.total_len() as u64;
        self.saving.void_log();
    }

    pub fn swap_databases(&mut self, first: usize, second: usize) {
        if first != second {
            for database in [first, second] {
                self.break_watches_on_contents(database, first);
                self.break_watches_on_contents(database, second);
                self.blocking.signal_all(database);
            }
            self.keys.swap(first, second);
        }
        self.changes += 1;
    }

    /// Passes on what the keyspace did by itself. It goes before the command's own effect, so that a
    /// replay needs no clock.
    #[inline]
    pub(crate) fn report_notices(&mut self) {
        if !self.keys.notices.is_empty() {
            self.drain_notices();
        }
    }

    #[cold]
    fn drain_notices(&mut self) {
        for notice in std::mem::take(&mut self.keys.notices) {
            let (database, key) = (notice.database, &notice.key);
            match notice.happening {
                Happening::Expired => self.report_loss(database, key, Event::Expired),
                Happening::FieldsExpired { names, emptied } => {
                    self.report_lost_fields(database, key, &names, emptied)
                }
                Happening::Missed => self.notify_in(database, key, Event::Missed),
                Happening::Created => self.notify_in(database, key, Event::Created),
                Happening::Overwritten => self.notify_in(database, key, Event::Overwritten),
                Happening::TypeChanged => self.notify_in(database, key, Event::TypeChanged),
            }
        }
    }

    fn report_lost_fields(&mut self, database: usize, key: &[u8], names: &[Vec<u8>], emptied: bool) {
        let words: Vec<_> = [b"HDEL", key].into_iter().chain(names.iter().map(Vec::as_slice)).collect();
        self.notify_in(database, key, Event::Hash("hexpired"));
        self.notify_fields_in(database, key, "hexpired", Fields::listed(&words[2..]));
        if emptied {
            self.report_loss(database, key, Event::Generic("del"));
        } else {
            self.effects.push(database, &words);
            self.alert(database, key, None);
        }
    }

    /// A key went without a command's asking.
    pub(super) fn report_loss(&mut self, database: usize, key: &[u8], event: Event) {
        self.effects.push(database, &[b"DEL", key]);
        self.notify_in(database, key, event);
        self.alert(database, key, None);
    }
}
