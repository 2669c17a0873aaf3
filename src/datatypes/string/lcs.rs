//! The longest common subsequence of two strings.

use crate::datatypes::prelude::*;
use crate::text::element::Element;
use crate::work;

/// A stretch that the strings share, by where it starts in each.
struct Run {
    first: usize,
    second: usize,
    len: usize,
}

/// The runs of the subsequence, last first. Of the usual table it keeps one row of lengths, and for
/// each cell one bit: whether the way back leads up the first string.
fn common_runs(first: &[u8], second: &[u8]) -> Outcome<Vec<Run>> {
    let words_per_row = second.len().div_ceil(32);
    let (mut leads_up, mut lengths) = (Vec::<u32>::new(), Vec::new());
    leads_up.try_reserve_exact(first.len().saturating_mul(words_per_row))?;
    lengths.try_reserve_exact(second.len())?;
    lengths.resize(second.len(), 0u32);
    for a in first {
        work::count(1 + second.len() / 2);
        let (mut diagonal, mut left) = (0, 0);
        for (lengths, bytes) in lengths.chunks_mut(32).zip(second.chunks(32)) {
            let mut word = 0;
            for (bit, (length, b)) in lengths.iter_mut().zip(bytes).enumerate() {
                let up = *length;
                word |= u32::from(up > left) << bit;
                left = if a == b { diagonal + 1 } else { up.max(left) };
                (*length, diagonal) = (left, up);
            }
            leads_up.push(word);
        }
    }

    let mut runs = Vec::<Run>::new();
    let (mut i, mut j) = (first.len(), second.len());
    while i > 0 && j > 0 {
        if first[i - 1] == second[j - 1] {
            let continued = runs.pop_if(|run| (run.first, run.second) == (i, j));
            (i, j) = (i - 1, j - 1);
            runs.push(Run { first: i, second: j, len: continued.map_or(1, |run| run.len + 1) });
        } else if leads_up[(i - 1) * words_per_row + (j - 1) / 32] >> ((j - 1) % 32) & 1 == 1 {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    Ok(runs)
}

fn write_runs(out: &mut Reply, runs: &[Run], with_len: bool) {
    out.array(runs.len());
    for run in runs {
        out.array(2 + usize::from(with_len));
        for start in [run.first, run.second] {
            out.array(2);
            out.count(start);
            out.count(start + run.len - 1);
        }
        if with_len {
            out.count(run.len);
        }
    }
}

pub fn lcs(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let max_table_bytes = s.max_string_len();
    let values = s.keys().read_all(&args[1..3], |_| true);
    let text = |index: usize| {
        let string = values[index].map_or(Some(Element::Bytes(b"")), |value| value.string());
        string.map(Element::text).ok_or("ERR The specified keys must contain string values")
    };
    let (first, second) = (text(0)?, text(1)?);

    let (mut only_len, mut indexes, mut with_len, mut min_len) = (false, false, false, 0);
    let mut options = Options(&args[3..]);
    while let Some(option) = options.keyword() {
        match &*option {
            b"len" => only_len = true,
            b"idx" => indexes = true,
            b"withmatchlen" => with_len = true,
            b"minmatchlen" => min_len = saturated(integer(options.value()?)?),
            _ => return Err(Error::SYNTAX),
        }
    }
    if only_len && indexes {
        return Err("ERR If you want both the length and indexes, please just use IDX.".into());
    }
    // Redis's table is 32 times the size of ours, but its limit also bounds the time.
    if (first.len() as u64 + 1) * (second.len() as u64 + 1) > max_table_bytes / 4 {
        return Err("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len".into());
    }

    let mut runs = common_runs(&first, &second)?;
    let len = runs.iter().map(|run| run.len).sum();
    if indexes {
        runs.retain(|run| run.len >= min_len);
        out.map(2);
        out.text("matches");
        write_runs(out, &runs, with_len);
        out.text("len");
        out.count(len);
    } else if only_len {
        out.count(len);
    } else {
        let pieces: Vec<_> = runs.iter().rev().map(|run| &first[run.first..][..run.len]).collect();
        out.bulk(&pieces.concat());
    }
    Ok(())
}
