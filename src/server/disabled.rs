//! The commands that `rename-command` has taken away.
//!
//! Only those who come from outside lose them. The store's own log and the program that opened it keep them all, and
//! so does a primary's stream.

use super::{Handle, Server};
use crate::table::{self, Command};

impl Server {
    #[inline]
    pub fn has_disabled_commands(&self) -> bool {
        !self.config.extras.disabled_commands.is_empty()
    }

    /// Whether a connection must be told that there is no such command.
    #[inline]
    pub fn is_disabled_for(&self, handle: Handle, command: &Command) -> bool {
        self.has_disabled_commands() && self.has_lost(handle, command)
    }

    /// Those of the commands that the current connection has.
    pub fn offered(&self, commands: &'static [Command]) -> Vec<&'static Command> {
        commands.iter().filter(|command| !self.is_disabled_for(self.current, command)).collect()
    }

    /// As [`table::find_by_full_name`], among those that the current connection has.
    pub fn find_offered(&self, name: &[u8]) -> Option<&'static Command> {
        table::find_by_full_name(name).filter(|command| !self.is_disabled_for(self.current, command))
    }

    #[cold]
    fn has_lost(&self, handle: Handle, command: &Command) -> bool {
        self.clients[handle].is_outsider
            && self.config.extras.disabled_commands.contains(&command.container().id)
    }
}
