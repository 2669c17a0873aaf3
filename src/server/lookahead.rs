//! Warming the keys of the commands that wait in a stream.

use super::Server;
use crate::resp::skim_command;
use crate::types::table::WARM_BATCH;

/// One for each run of commands.
#[derive(Default)]
pub struct Lookahead {
    warmed: usize,
}

impl Lookahead {
    /// Call before each command, with the bytes that follow it.
    #[inline]
    pub fn step(&mut self, server: &Server, database: usize, rest: &[u8]) {
        if self.warmed > 0 {
            self.warmed -= 1;
        } else if !rest.is_empty() && server.keys.is_cold(database) {
            self.warm(server, database, rest);
        }
    }

    fn warm(&mut self, server: &Server, database: usize, mut rest: &[u8]) {
        // Most commands have their key first, and a wrong guess costs only time.
        server.keys.warm(database, &mut std::iter::from_fn(|| skim_command(&mut rest)).take(WARM_BATCH));
        self.warmed = WARM_BATCH - 1;
    }
}
