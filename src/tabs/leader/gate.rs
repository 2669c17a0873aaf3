//! A leader's output, in one order for all tabs, until the log and the lease let it go.

use std::collections::VecDeque;

use super::term::Term;
use crate::tabs::message::{self, Event, Membership, Message};
use crate::tabs::{Address, Post};

struct Held {
    post: Post,
    /// How many commits must have finished.
    barrier: u64,
    /// When it was written.
    time: i64,
}

#[derive(Default)]
pub struct Gate {
    /// What the present round has written, one post for each membership.
    open: Vec<(Membership, Vec<u8>)>,
    held: VecDeque<Held>,
    unheld: VecDeque<Post>,
}

impl Gate {
    pub fn send(&mut self, membership: Membership, event: &Event) {
        let index = self.open.iter().rposition(|(known, _)| *known == membership).unwrap_or_else(|| {
            self.open.push((membership, Message::Down(membership).encode()));
            self.open.len() - 1
        });
        message::append(&mut self.open[index].1, event);
    }

    /// For an event that shows nothing of the data.
    pub fn send_ahead(&mut self, membership: Membership, event: &Event) {
        let mut bytes = Message::Down(membership).encode();
        message::append(&mut bytes, event);
        self.unheld.push_back(Post { to: Address::Tab(membership.tab), bytes });
    }

    pub fn has_open_posts(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes back what the present round has written.
    pub fn drop_round(&mut self) {
        self.open.clear();
    }

    pub fn end_round(&mut self, barrier: u64, time: i64) {
        for (membership, bytes) in self.open.drain(..) {
            self.held.push_back(Held {
                post: Post { to: Address::Tab(membership.tab), bytes },
                barrier,
                time,
            });
        }
    }

    pub fn release(&mut self, commits: u64, term: &Term) -> Option<Post> {
        let is_free = |first: &mut Held| first.barrier <= commits && term.covers(first.time);
        self.unheld.pop_front().or_else(|| Some(self.held.pop_front_if(is_free)?.post))
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }
}
