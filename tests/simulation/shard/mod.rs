//! The real movers and stores of `shard()` under writers, while links break, stores restart or fill up, and movers go
//! away.

mod calls;
mod checks;
mod movers;
mod world;
mod writers;

use movers::Sabotage;
use world::play;

use crate::seeds::check_all;

#[test]
fn no_write_is_lost_repeated_or_reordered_while_slots_move() {
    check_all(20, |seed| play(seed, Sabotage::None));
}

/// The simulation is worth something only if it notices these.
#[test]
fn each_safeguard_is_needed() {
    for (sabotage, symptom) in [
        (Sabotage::NoPause, "acknowledged"),
        (Sabotage::NoVersionCheck, "acknowledged"),
        (Sabotage::NoDrop, "does not serve"),
        (Sabotage::NoUserCheck, "users"),
    ] {
        let shows = |seed| play(seed, sabotage).is_err_and(|fault| fault.contains(symptom));
        let seed =
            (0..200).find(|seed| shows(*seed)).unwrap_or_else(|| panic!("{sabotage:?} went unnoticed"));
        assert_eq!(play(seed, Sabotage::None), Ok(()));
    }
}
