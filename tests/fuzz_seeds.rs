//! The fuzzer runs seldom, so this shows that each of its targets can still make its seeds and run them.
#![cfg(not(target_arch = "wasm32"))]

#[path = "../fuzz/src/targets.rs"]
mod targets;

#[test]
fn every_target_has_seeds_and_takes_them() {
    minium::builtins::register();
    for target in targets::TARGETS {
        let seeds = (target.seeds)();
        assert!(seeds.iter().any(|seed| !seed.is_empty()), "{} has no seed", target.name);
        seeds.iter().for_each(|seed| (target.run)(seed));
    }
}
