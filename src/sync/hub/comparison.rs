//! Finding the keys in which a device differs from the server.
//!
//! From the start of the scan, a key that changes is owed to the device in any case. So the scan can take its time.

use std::collections::BTreeMap;

use super::directory::{Directory, Key};
use super::session::{Session, Stage, send};
use crate::server::Server;
use crate::sync::buckets::{self, Term};
use crate::sync::message::{Bytes, Down, bytes};

pub struct Scan {
    /// The device's summary.
    count: u64,
    sum: u64,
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
    pub fn take_summary(&mut self, count: u64, sum: u64) {
        if matches!(self.stage, Stage::AwaitingSummary) {
            let prefixes = self.rights.read.prefixes();
            self.stage =
                Stage::Scanning(Box::new(Scan { count, sum, prefixes, last: None, found: Vec::new() }));
        }
    }

    pub fn scan(&mut self, s: &mut Server, directory: &mut Directory, budget: &mut usize) {
        let Stage::Scanning(mut scan) = std::mem::replace(&mut self.stage, Stage::AwaitingSummary) else {
            return;
        };
        while let Some(prefix) = scan.prefixes.last().filter(|_| directory.fill(s, budget) && *budget > 0) {
            let is_done = directory.visit(prefix, &mut scan.last, budget, &mut |mut listed, budget| {
                if !self.has(listed.key) {
                } else if scan.count == 0 {
                    self.owe(listed.key.clone());
                } else {
                    scan.found.push((listed.key.clone(), Term::new(listed.key, listed.digest(s, budget))));
                }
            });
            if is_done {
                scan.prefixes.pop();
            }
        }
        if !scan.prefixes.is_empty() {
            self.stage = Stage::Scanning(scan);
            return;
        }
        let sums = |count| buckets::sums(&mut scan.found.iter().map(|(_, term)| *term), count);
        if scan.count == scan.found.len() as u64 && (scan.count == 0 || sums(1) == [scan.sum]) {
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
