//! A Rust function that reaches C through LLVM IR and planum:
//!
//!     rustc -O --crate-type=lib -C panic=abort --emit=llvm-ir examples/rust/checksum.rs
//!     planum run -O2 examples/rust/main.c checksum.ll

#![no_std]

/// Adler-32.
///
/// # Safety
/// `bytes` must point to `len` readable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn checksum(bytes: *const u8, len: usize) -> u32 {
    let bytes = unsafe { core::slice::from_raw_parts(bytes, len) };
    let (low, high) = bytes.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65_521;
        (low, (high + low) % 65_521)
    });
    high << 16 | low
}
