//! The commands that took `slowlog-log-slower-than` or longer.

use std::collections::VecDeque;

use super::Client;
use super::config::Config;
use crate::resp::{Args, Reply};

/// It has two blocks in all. Small blocks that stay, one for each word, would split the holes that a cache reuses.
#[derive(Default)]
pub struct SlowLog {
    /// The entries as SLOWLOG GET gives them, which is the same in both protocols. The oldest is first.
    replies: VecDeque<u8>,
    lengths: VecDeque<usize>,
    next_id: u64,
}

fn shortened(word: &[u8], max_len: usize) -> Vec<u8> {
    match word.split_at_checked(max_len) {
        Some((kept, rest @ [_, ..])) => {
            [kept, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => word.to_vec(),
    }
}

impl SlowLog {
    #[cold]
    pub(super) fn add(&mut self, args: Args, client: &Client, at: i64, microseconds: u64, config: &Config) {
        let [max_words, max_word_len, max_len] =
            [config.slowlog_entry_max_argc, config.slowlog_entry_max_string_len, config.slowlog_max_len]
                .map(|limit| usize::try_from(limit).unwrap_or(usize::MAX));
        let kept = if args.len() > max_words { max_words - 1 } else { args.len() };
        let mut out = Reply::default();
        out.array(6);
        for number in [self.next_id as i64, at, microseconds as i64] {
            out.integer(number);
        }
        out.array(args.len().min(max_words));
        args[..kept].iter().for_each(|word| out.bulk(&shortened(word, max_word_len)));
        if kept < args.len() {
            out.text(&format!("... ({} more arguments)", args.len() - kept));
        }
        out.text(client.origin.peer());
        out.bulk(&client.name);
        self.replies.extend(&out.bytes);
        self.lengths.push_back(out.bytes.len());
        self.next_id += 1;
        while self.lengths.len() > max_len
            && let Some(oldest) = self.lengths.pop_front()
        {
            self.replies.drain(..oldest);
        }
    }

    pub fn count(&self) -> usize {
        self.lengths.len()
    }

    pub fn clear(&mut self) {
        *self = Self { next_id: self.next_id, ..Self::default() };
    }

    /// Replies with so many of the newest entries.
    pub fn write(&self, count: usize, out: &mut Reply) {
        out.array(count.min(self.count()));
        let mut end = self.replies.len();
        for length in self.lengths.iter().rev().take(count) {
            out.bytes.extend(self.replies.range(end - length..end));
            end -= length;
        }
    }
}
