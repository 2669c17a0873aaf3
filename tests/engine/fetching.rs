//! A host's side of parts: a thread that starts with the core alone, and fetches what the engine asks for.

use std::cell::Cell;

use minium::builtins;
use minium::engine::{Engine, Machine};
use minium::parts::{self, Parts};
use minium::persist::StoreError;

thread_local! {
    static IS_COLD: Cell<bool> = const { Cell::new(false) };
    pub static IS_OFFLINE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `test` in an instance that has only the core, and can fetch the `offered` parts.
pub fn cold<T: Send>(offered: Parts, test: impl FnOnce() -> T + Send) -> T {
    let run = || {
        IS_COLD.set(true);
        offered.offer();
        test()
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn register() {
    if IS_COLD.get() { builtins::CORE.register() } else { builtins::register() }
}

pub fn loaded() -> Parts {
    Parts::all().difference(Parts::all().missing())
}

pub fn with_needs(parts: Parts) -> Parts {
    #[derive(serde::Deserialize)]
    struct Part {
        name: String,
        #[serde(default)]
        needs: Vec<String>,
    }
    #[derive(serde::Deserialize)]
    struct File {
        part: Vec<Part>,
    }
    let named = |name: &String| Parts::from_name(&name.replace('-', "_").to_uppercase()).unwrap();
    let file: File = toml::from_str(include_str!("../../src/parts.toml")).unwrap();
    let mut all = parts;
    for part in file.part.iter().rev() {
        if all.contains(named(&part.name)) {
            all.extend(part.needs.iter().map(named));
        }
    }
    all
}

/// Returns whether the engine wanted any.
pub fn fetch(engine: &mut Engine) -> Result<bool, StoreError> {
    parts::forget_failure();
    let wanted = parts::take_wanted();
    if wanted.is_empty() {
        return Ok(false);
    }
    let arriving = if IS_OFFLINE.get() { Parts::CORE } else { with_needs(wanted).missing() };
    for part in builtins::ALL.iter().filter(|part| arriving.intersects(part.id)) {
        part.register();
    }
    wanted.mark_failed("offline".into());
    engine.parts_settled().map(|()| true)
}
