//! Ordering functions so that like ones lie within gzip's window of each other.
//!
//! It is greedy: the next function is the one that has most in common, for its size, with the last few. What they have
//! in common is counted in short runs of bytes, and a rare run counts for more.

use std::collections::{HashMap, VecDeque};

const RUN: usize = 8;
/// Somewhat less than gzip's 32 KB, since a near match is cheaper.
const WINDOW: usize = 20_000;
/// A run that more functions have is at hand anywhere.
const COMMON: usize = 60;

/// The indexes of `bodies`, in a good order.
pub fn by_likeness(bodies: &[&[u8]]) -> Vec<usize> {
    let mut owners: HashMap<&[u8], Vec<usize>> = HashMap::new();
    let mut runs: Vec<Vec<&[u8]>> = vec![Vec::new(); bodies.len()];
    for (index, body) in bodies.iter().enumerate() {
        for run in body.windows(RUN) {
            let owners = owners.entry(run).or_default();
            if owners.last() != Some(&index) {
                owners.push(index);
                runs[index].push(run);
            }
        }
    }

    let mut scores = vec![0i64; bodies.len()];
    let mut in_window: HashMap<&[u8], i64> = HashMap::new();
    let mut count = |scores: &mut [i64], index: usize, change: i64| {
        for run in &runs[index] {
            let (times, owners) = (in_window.entry(run).or_default(), &owners[run]);
            if (*times == 0 || *times + change == 0) && owners.len() < COMMON {
                let weight = change * (1_000_000 / owners.len() as i64).isqrt();
                owners.iter().for_each(|owner| scores[*owner] += weight);
            }
            *times += change;
        }
    };

    let mut left: Vec<usize> = (0..bodies.len()).collect();
    let mut order = Vec::new();
    let mut window = VecDeque::new();
    let likeness = |scores: &[i64], index: usize| scores[index] * 1000 / (runs[index].len() as i64 + 20);
    while let Some(best) = (0..left.len()).max_by_key(|place| likeness(&scores, left[*place])) {
        let index = left.remove(best);
        order.push(index);
        window.push_back(index);
        count(&mut scores, index, 1);
        while window.iter().skip(1).map(|it| bodies[*it].len()).sum::<usize>() > WINDOW {
            count(&mut scores, window.pop_front().expect("it is not empty"), -1);
        }
    }
    order
}
