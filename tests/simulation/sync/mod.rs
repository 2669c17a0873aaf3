//! Devices that write offline and sync, with a server or with gateways, while everything around them fails.
//!
//! `TRACE=1` prints what happens in a run.

mod app;
mod checks;
mod devices;
mod model;
mod servers;
mod trouble;
mod world;
mod writes;

use servers::Kind;
use world::play;

use crate::seeds::check_all;

#[test]
fn devices_end_equal_to_their_server() {
    check_all(150, |seed| play(seed, Kind::Server));
}

#[test]
fn devices_end_equal_to_the_upstream_of_their_gateways() {
    check_all(75, |seed| play(seed, Kind::Gateways));
}
