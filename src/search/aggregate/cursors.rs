//! The rows that aggregations have yet to give.
//!
//! Documents get new numbers between two commands. So a cursor keeps the key of each row that has more to load, and
//! finds the document again when the row's turn comes.

use std::any::Any;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::allowance::Allowance;
use super::documents::Documents;
use super::pipeline::{Rest, Runner};
use super::replies::write_batch;
use crate::resp::{Outcome, Reply};
use crate::search::arguments::Arguments;
use crate::search::expression::Value;
use crate::search::index::Index;
use crate::search::indexes::{Indexes, MAX_CURSORS_PER_INDEX, OpenCursors, Shared};
use crate::search::open_index::OpenIndex;
use crate::server::Server;
use crate::server::acl::User;
use crate::types::value::Pieces;

const MAX_IN_ALL: usize = 1024;
const MAX_IDLE: usize = 300_000;
const DEFAULT_COUNT: usize = 1000;
/// JavaScript holds each ID exactly.
const MAX_ID: i64 = 1 << 53;
/// What a text takes beside its bytes.
const BYTES_PER_VALUE: usize = 16;

/// What follows WITHCURSOR.
pub struct Pace {
    pub count: usize,
    /// In milliseconds.
    max_idle: usize,
}

impl Pace {
    /// As in Redis, 0 stands for the default.
    pub fn parse(args: &mut Arguments) -> Outcome<Self> {
        let (mut count, mut max_idle) = (0, 0);
        loop {
            if args.accept("count") {
                count = args.whole_number(b"COUNT")?;
            } else if args.accept("maxidle") {
                max_idle = args.whole_number(b"MAXIDLE")?;
            } else {
                let or = |given, default| if given == 0 { default } else { given };
                return Ok(Self {
                    count: or(count, DEFAULT_COUNT),
                    max_idle: or(max_idle, MAX_IDLE).min(MAX_IDLE),
                });
            }
        }
    }
}

pub struct Cursor {
    id: i64,
    /// A change of a user's rules makes another object. So no cursor outlives the rights under which it was made.
    owner: Option<Rc<User>>,
    index: Weak<RefCell<OpenIndex>>,
    dialect: usize,
    rest: Rest,
    pub pace: Pace,
    deadline: i64,
    bytes: usize,
}

impl Cursor {
    pub fn new(
        s: &Server,
        index: Weak<RefCell<OpenIndex>>,
        documents: &Documents,
        mut rest: Rest,
        pace: Pace,
    ) -> Self {
        rest.rows.shrink_to_fit();
        if !rest.plan.is_grouped {
            rest.keys =
                rest.rows.iter().map(|row| documents.index.documents.key(row.document).into()).collect();
        }
        let values = rest.rows.iter().map(|row| {
            let texts: usize = row.values.iter().map(|value| BYTES_PER_VALUE + value.size()).sum();
            size_of_val(row) + size_of::<Value>() * row.values.capacity() + texts
        });
        let keys = rest.keys.iter().map(|key| size_of_val(key) + BYTES_PER_VALUE + key.len());
        let bytes = values.chain(keys).fold(rest.plan.bytes, usize::saturating_add);
        let owner = s.clients[s.current].user.clone();
        Self { id: 0, owner, index, dialect: documents.dialect, rest, pace, deadline: 0, bytes }
    }

    /// Writes the next batch, and returns whether it was full.
    pub fn read(&mut self, s: &Server, index: &Index, out: &mut Reply) -> Outcome<bool> {
        let documents = Documents::new(s, index, self.dialect, None);
        let mut runner = Runner::new(&documents, Allowance::new(s, self.rest.rows.len()), 0);
        Ok(write_batch(out, &mut self.rest, &mut runner, self.pace.count)? == self.pace.count)
    }

    pub fn discard(self, s: &mut Server) {
        let Rest { rows, keys, .. } = self.rest;
        s.keys.garbage.add(0, Pieces::of(rows.into_iter().map(drop).chain(keys.into_iter().map(drop))));
    }
}

#[derive(Default)]
pub struct Cursors(RefCell<Vec<Cursor>>);

impl Cursors {
    pub fn of(s: &mut Server) -> Rc<Self> {
        let cursors = Indexes::of(s).cursors.get_or_init(|| Rc::new(Self::default())).clone();
        (cursors as Rc<dyn Any>).downcast().expect("there is one kind of cursors")
    }

    /// Gives its ID.
    pub fn add(&self, s: &mut Server, mut cursor: Cursor) -> Outcome<i64> {
        self.sweep(s);
        let all = self.0.borrow();
        let of_index = all.iter().filter(|other| other.index.ptr_eq(&cursor.index)).count();
        if of_index >= MAX_CURSORS_PER_INDEX || all.len() >= MAX_IN_ALL {
            return Err("SEARCH_LIMIT_OVER There can be 128 cursors for an index, and 1024 in all".into());
        }
        let bytes = all.iter().fold(cursor.bytes, |sum, other| sum.saturating_add(other.bytes));
        if bytes as u64 > s.command_allowance() as u64 {
            return Err("OOM the cursors would take too much memory".into());
        }
        drop(all);
        let id = s.random.i64(1..MAX_ID);
        cursor.id = id;
        self.put_back(s, cursor);
        Ok(id)
    }

    pub fn put_back(&self, s: &mut Server, mut cursor: Cursor) {
        cursor.deadline = s.keys.now() + cursor.pace.max_idle as i64;
        self.0.borrow_mut().push(cursor);
        self.sweep(s);
    }

    /// Another user's cursor, and one of another index, are as if they were not there.
    pub fn take(&self, s: &mut Server, id: i64, index: &Shared) -> Option<Cursor> {
        self.sweep(s);
        let user = s.clients[s.current].user.as_ref().map(Rc::as_ptr);
        let is_wanted = |cursor: &Cursor| {
            cursor.id == id
                && cursor.owner.as_ref().map(Rc::as_ptr) == user
                && cursor.index.as_ptr() == Rc::as_ptr(index)
        };
        let all = &mut *self.0.borrow_mut();
        all.iter().position(is_wanted).map(|place| all.swap_remove(place))
    }
}

impl OpenCursors for Cursors {
    fn sweep(&self, s: &mut Server) {
        let (all, now) = (&mut *self.0.borrow_mut(), s.keys.now());
        for cursor in all.extract_if(.., |cursor| cursor.deadline <= now || cursor.index.strong_count() == 0)
        {
            cursor.discard(s);
        }
        s.indexing.cursor_deadline = all.iter().map(|cursor| cursor.deadline).min();
    }

    fn counts(&self, index: &Shared) -> [usize; 2] {
        let all = self.0.borrow();
        [all.len(), all.iter().filter(|cursor| cursor.index.as_ptr() == Rc::as_ptr(index)).count()]
    }
}
