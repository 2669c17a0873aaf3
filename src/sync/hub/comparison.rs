//! Finding the keys in which a device differs from the server.
//!
//! From the start of the scan, a key that changes is owed to the device in any case. So the scan can take its time.

use std::collections::BTreeMap;

use super::directory::{Directory, Key};
use super::session::{Session, Stage, send};
use crate::server::Server;
use crate::sync::buckets::{self, Term};
use crate::sync::message::{Bytes, Down, bytes};

/// What is known of the device's keys.
#[derive(Clone, Copy)]
enum Known {
    /// It was whole at this count.
    WholeAt(u64),
    Empty,
    /// Their number, and the sum of their digests.
    Summary(u64, u64),
}

pub struct Scan {
    known: Known,
    /// Those that are left, the present one last.
    prefixes: Vec<Vec<u8>>,
    last: Option<Key>,
    found: Vec<(Key, Term)>,
}

pub struct Listing {
    buckets: usize,
    found: Vec<(Key, Term)>,
}

impl Session {
    fn start_scan(&mut self, known: Known) {
        let prefixes = self.rights.read.prefixes();
        self.stage = Stage::Scanning(Box::new(Scan { known, prefixes, last: None, found: Vec::new() }));
    }

    /// Begins a round with no comparison, if the directory knows what the device has missed.
    pub fn resume_round(&mut self, s: &mut Server, directory: Option<&Directory>) -> bool {
        let is_whole = self.hello.whole_under.take().is_some_and(|then| then == self.rights);
        let count = self.hello.position.map(|position| position.count).filter(|_| is_whole);
        let Some(count) = count.filter(|count| directory.is_some_and(|it| it.knows_changes_after(*count)))
        else {
            return false;
        };
        self.begin_round(s, None);
        self.start_scan(Known::WholeAt(count));
        true
    }

    pub fn take_summary(&mut self, count: u64, sum: u64) {
        if matches!(self.stage, Stage::AwaitingSummary) {
            self.start_scan(if count == 0 { Known::Empty } else { Known::Summary(count, sum) });
        }
    }

    /// Whether the directory has dropped deletions that the scan has yet to find.
    pub fn has_lost_track(&self, directory: &Directory) -> bool {
        let Stage::Scanning(scan) = &self.stage else { return false };
        matches!(scan.known, Known::WholeAt(count) if !directory.knows_changes_after(count))
    }

    pub fn scan(&mut self, s: &mut Server, directory: &mut Directory, budget: &mut usize) {
        let Stage::Scanning(mut scan) = std::mem::replace(&mut self.stage, Stage::AwaitingSummary) else {
            return;
        };
        while let Some(prefix) = scan.prefixes.last().filter(|_| directory.fill(s, budget) && *budget > 0) {
            let is_done =
                directory.visit(
                    prefix,
                    &mut scan.last,
                    budget,
                    &mut |key, listed, budget| match scan.known {
                        Known::WholeAt(count) if listed.stamp > count && self.has(key) => {
                            self.owe(key.clone())
                        }
                        Known::WholeAt(_) => {}
                        _ if listed.is_deleted || !self.has(key) => {}
                        Known::Empty => self.owe(key.clone()),
                        Known::Summary(..) => {
                            scan.found.push((key.clone(), Term::new(key, listed.digest(s, key, budget))))
                        }
                    },
                );
            if is_done {
                scan.prefixes.pop();
            }
        }
        if !scan.prefixes.is_empty() {
            self.stage = Stage::Scanning(scan);
            return;
        }
        let sums = |count| buckets::sums(&mut scan.found.iter().map(|(_, term)| *term), count);
        let Known::Summary(count, sum) = scan.known else { return self.go_live(s) };
        if count == scan.found.len() as u64 && sums(1) == [sum] {
            return self.go_live(s);
        }
        let count = buckets::count_for(scan.found.len());
        let sums: Vec<u8> = sums(count).into_iter().flat_map(u64::to_le_bytes).collect();
        send(s, self.handle, &Down::Buckets(bytes(&sums)));
        self.stage = Stage::AwaitingListing(Box::new(Listing { buckets: count, found: scan.found }));
    }

    pub fn take_listing(&mut self, s: &Server, buckets: &[u32], keys: &[(Bytes, u64)]) {
        let Stage::AwaitingListing(listing) = &mut self.stage else { return };
        let mut differs = vec![false; listing.buckets];
        for bucket in buckets {
            differs[*bucket as usize % listing.buckets] = true;
        }
        let mut theirs: BTreeMap<&[u8], u64> = keys.iter().map(|(key, digest)| (&key[..], *digest)).collect();
        for (key, term) in std::mem::take(&mut listing.found) {
            if differs[term.bucket(differs.len())] && theirs.remove(&key[..]) != Some(term.digest) {
                self.owe(key);
            }
        }
        theirs.into_keys().for_each(|key| self.owe(key.into()));
        self.go_live(s);
    }
}
