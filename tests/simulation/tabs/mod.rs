//! Tabs that share a store while they close, freeze and wake, commits abort and messages are late.

mod app;
pub mod browser;
mod database;
mod history;
mod program;

use browser::Sabotage;
use program::play;

use crate::seeds::check_all;

#[test]
fn every_call_takes_effect_once_and_in_order() {
    check_all(300, |seed| play(seed, Sabotage::None));
}

/// The simulation is worth something only if it notices these.
#[test]
fn each_safeguard_is_needed() {
    for sabotage in [Sabotage::NoFence, Sabotage::NoSeal, Sabotage::NoRepeatCheck, Sabotage::NoLease] {
        assert!((0..1000).any(|seed| play(seed, sabotage).is_err()), "{sabotage:?} went unnoticed");
    }
}

/// A deposed leader's write goes through and removes its successor's epoch, so it takes itself for the newest.
#[test]
fn a_commit_that_does_not_wait_for_results_damages_a_store_in_firefox() {
    assert!(
        (0..1000).any(|seed| play(seed, Sabotage::EarlyCommit).is_err_and(|fault| fault.contains("Corrupt")))
    );
}
