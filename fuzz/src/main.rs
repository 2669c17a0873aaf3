//! Feeds one of the parsers, named by `PARSER`, whatever libFuzzer makes. A finding is a panic, a hang or
//! unbounded memory. `npm run fuzz` runs it.
#![no_main]

mod targets;

use std::sync::OnceLock;

use targets::{TARGETS, Target};

static CHOSEN: OnceLock<&Target> = OnceLock::new();

/// Registers every part, picks the target, and puts its seeds in the directory that `CORPUS` names.
fn choose() {
    minium::builtins::register();
    let setting = |name| std::env::var(name).expect("run it through `npm run fuzz`");
    let target = TARGETS.iter().find(|target| target.name == setting("PARSER")).expect("no such parser");
    for (index, seed) in (target.seeds)().iter().enumerate() {
        std::fs::write(format!("{}/seed-{index}", setting("CORPUS")), seed).expect("a writable corpus");
    }
    CHOSEN.get_or_init(|| target);
}

libfuzzer_sys::fuzz_target!(init: choose(), |input: &[u8]| (CHOSEN.get().expect("a target").run)(input));
