//! The CRC-32 of chunks and manifests, which is that of gzip.

use std::sync::LazyLock;

use crc::{CRC_32_ISO_HDLC, Crc, Table};

/// Built on first use, which keeps 16 KB of tables out of the download.
static CRC: LazyLock<Box<Crc<u32, Table<16>>>> =
    LazyLock::new(|| Box::new(Crc::<u32, Table<16>>::new(std::hint::black_box(&CRC_32_ISO_HDLC))));

pub fn checksum(bytes: &[u8]) -> u32 {
    extend_checksum(0, bytes)
}

/// The checksum of what had the checksum `before`, followed by `bytes`.
#[inline(never)]
pub fn extend_checksum(before: u32, bytes: &[u8]) -> u32 {
    // The library takes the register's state before it is reflected.
    let mut digest = CRC.digest_with_initial((!before).reverse_bits());
    digest.update(bytes);
    digest.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_gzips_in_one_piece_or_two() {
        let bytes: Vec<u8> = (0..300).map(|n: u32| (n * n) as u8).collect();
        for cut in [0, 1, 17, 300] {
            assert_eq!(extend_checksum(checksum(&bytes[..cut]), &bytes[cut..]), crc32fast::hash(&bytes));
        }
    }
}
