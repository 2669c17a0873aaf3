//! What a host drives: an engine, or one of the roles that a tab plays in a shared store.

use crate::persist::{Request, Response, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Loading,
    Ready,
    Closing,
    Closed,
}

/// After each event, the host takes all output, then any [`Machine::next_storage`], and then sets a timer
/// for [`Machine::next_delay`], on which it calls [`Machine::tick`]. After an error a machine cannot go on.
pub trait Machine {
    fn phase(&self) -> Phase;

    fn shut_down(&mut self);

    fn next_storage(&mut self) -> Option<Request> {
        None
    }

    fn storage_done(&mut self, _: Response) -> Result<(), StoreError> {
        Ok(())
    }

    /// The host has fetched the parts that were [wanted](crate::parts::take_wanted), or has failed to.
    fn parts_settled(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    fn tick(&mut self);

    /// Milliseconds until the next tick is due, if one is. An early tick does no harm.
    fn next_delay(&mut self) -> Option<i64>;

    /// Whether work would be lost if the process ended before the next tick.
    fn keeps_alive(&self) -> bool;
}
