//! Nodes that elect their primaries, as a cluster's and sentinels do.

use crate::network::Network;
use crate::schedule::now;

const CHECK_MS: i64 = 50;

pub trait Electorate {
    /// What the nodes agree on.
    type Agreement;

    fn net(&mut self) -> &mut Network;

    /// Checks what must hold at every moment.
    fn check(&mut self) -> Result<(), String>;

    /// The error says who dissents.
    fn agreement(&mut self) -> Result<Self::Agreement, String>;

    /// What helps to see why they do not agree.
    fn describe(&mut self) -> String {
        String::new()
    }

    fn run_for(&mut self, milliseconds: i64) -> Result<(), String> {
        (0..milliseconds / CHECK_MS).try_for_each(|_| {
            self.net().run_for(CHECK_MS);
            self.check()
        })
    }

    fn wait_for_agreement(&mut self, limit: i64) -> Result<Self::Agreement, String> {
        let end = now() + limit;
        loop {
            match self.agreement() {
                Err(_) if now() < end => self.run_for(5 * CHECK_MS)?,
                outcome => {
                    return outcome.map_err(|fault| format!("{fault} at {} ms {}", now(), self.describe()));
                }
            }
        }
    }
}
