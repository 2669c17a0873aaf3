//! The first chunk of BF.SCANDUMP: Redis's packed, little-endian description of a filter and its layers.

use super::{Bloom, MAX_LAYERS};
use crate::datatypes::sketches::support::take_number;

const OF_FILTER: [usize; 4] = [8, 4, 4, 4];
const OF_LAYER: [usize; 8] = [8, 8, 8, 8, 8, 4, 8, 1];

fn put(out: &mut Vec<u8>, numbers: &[u64], widths: &[usize]) {
    for (number, width) in numbers.iter().zip(widths) {
        out.extend_from_slice(&number.to_le_bytes()[..*width]);
    }
}

fn take<const N: usize>(bytes: &mut &[u8], widths: [usize; N]) -> Option<[u64; N]> {
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number = take_number(bytes, width)?;
    }
    Some(numbers)
}

pub fn write(filter: &Bloom) -> Vec<u8> {
    let mut out = Vec::new();
    put(&mut out, &[filter.items, filter.layers.len() as u64, filter.flags(), filter.expansion], &OF_FILTER);
    for it in &filter.layers {
        let (error, bits_per_item) = (it.plan.error.to_bits(), it.bits_per_item.to_bits());
        let numbers = [
            it.bits.get() / 8,
            it.bits.get(),
            it.items,
            error,
            bits_per_item,
            it.hashes.into(),
            it.plan.capacity,
            0,
        ];
        put(&mut out, &numbers, &OF_LAYER);
    }
    out
}

/// The numbers in the order of RDB, and the bytes of each layer.
pub fn read(mut header: &[u8]) -> Option<(Vec<u64>, Vec<u64>)> {
    let (mut numbers, mut lengths) = (take(&mut header, OF_FILTER)?.to_vec(), Vec::new());
    while !header.is_empty() && lengths.len() < MAX_LAYERS {
        let [bytes, bits, items, error, bits_per_item, hashes, capacity, power_of_two] =
            take(&mut header, OF_LAYER)?;
        numbers.extend([capacity, error, hashes, bits_per_item, bits, power_of_two, items]);
        lengths.push(bytes.checked_mul(8).filter(|it| *it == bits).and(Some(bytes))?);
    }
    header.is_empty().then_some((numbers, lengths))
}
