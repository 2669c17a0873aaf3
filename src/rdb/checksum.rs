//! Redis's CRC-64.

use std::sync::LazyLock;

use crc::{CRC_64_REDIS, Crc, Digest, Table};

/// Built on first use, which keeps 32 KB of tables out of the download.
static CRC: LazyLock<Box<Crc<u64, Table<16>>>> =
    LazyLock::new(|| Box::new(Crc::<u64, Table<16>>::new(std::hint::black_box(&CRC_64_REDIS))));

/// The checksum of the bytes so far.
#[derive(Clone)]
pub struct Checksum {
    digest: Digest<'static, u64, Table<16>>,
    len: u64,
}

impl Default for Checksum {
    fn default() -> Self {
        Self { digest: CRC.digest(), len: 0 }
    }
}

/// The product of two polynomials modulo the CRC's, with the constant term in the top bit.
fn multiply(first: u64, mut second: u64) -> u64 {
    let mut product = 0;
    for bit in (0..64).rev() {
        product ^= second * (first >> bit & 1);
        second = (second >> 1) ^ (CRC_64_REDIS.poly.reverse_bits() * (second & 1));
    }
    product
}

impl Checksum {
    pub fn of(bytes: &[u8]) -> u64 {
        CRC.checksum(bytes)
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        self.len += bytes.len() as u64;
    }

    /// The checksum of `prefix` followed by the bytes so far. A CRC is linear, so a header can be chosen last.
    pub fn after(self, prefix: &[u8]) -> u64 {
        let (mut shifted, mut power) = (Self::of(prefix), 1 << (63 - 8));
        for bit in 0..u64::BITS - self.len.leading_zeros() {
            shifted = if self.len >> bit & 1 == 1 { multiply(power, shifted) } else { shifted };
            power = multiply(power, power);
        }
        shifted ^ self.digest.finalize()
    }
}
