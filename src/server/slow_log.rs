//! The commands that took `slowlog-log-slower-than` or longer.

use std::collections::VecDeque;

use super::Client;
use crate::resp::Args;

const MAX_WORDS: usize = 32;
const MAX_WORD_LEN: usize = 128;

pub struct SlowCommand {
    pub id: u64,
    /// Unix seconds.
    pub at: i64,
    pub microseconds: u64,
    pub words: Vec<Vec<u8>>,
    pub peer: String,
    pub client_name: Vec<u8>,
}

#[derive(Default)]
pub struct SlowLog {
    /// Newest first.
    pub entries: VecDeque<SlowCommand>,
    next_id: u64,
}

fn shortened(word: &[u8]) -> Vec<u8> {
    match word.split_at_checked(MAX_WORD_LEN) {
        Some((kept, rest @ [_, ..])) => {
            [kept, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => word.to_vec(),
    }
}

impl SlowLog {
    #[cold]
    pub(super) fn add(&mut self, args: Args, client: &Client, at: i64, microseconds: u64, max_len: i64) {
        let kept = if args.len() > MAX_WORDS { MAX_WORDS - 1 } else { args.len() };
        let mut words: Vec<_> = args[..kept].iter().map(|word| shortened(word)).collect();
        if kept < args.len() {
            words.push(format!("... ({} more arguments)", args.len() - kept).into());
        }
        let (peer, client_name) = (client.origin.peer().into(), client.name.clone());
        self.entries.push_front(SlowCommand { id: self.next_id, at, microseconds, words, peer, client_name });
        self.entries.truncate(usize::try_from(max_len).unwrap_or(usize::MAX));
        self.next_id += 1;
    }
}
