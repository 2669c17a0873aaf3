use std::panic::{UnwindSafe, catch_unwind};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a whole number"))
}

/// Plays `run` for each seed, and fails with the first that it fails for.
pub fn check_all(default_runs: u64, run: impl Fn(u64) -> Result<(), String> + UnwindSafe + Copy) {
    let first = setting("SEED", 0);
    for seed in first..first + setting("RUNS", default_runs) {
        let outcome = catch_unwind(move || run(seed)).unwrap_or_else(|_| Err("it panicked".into()));
        if let Err(fault) = outcome {
            panic!("SEED={seed} RUNS=1: {fault}");
        }
    }
}

#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
