//! Measures what planes and compaction tables save: `cargo run --release --example savings
//! FILE.pbc...`

use std::io::Write;
use std::process::{Command, Stdio};

use planum_bytecode::{Omit, read_module, write_without};

fn compressed_len(bytes: &[u8]) -> std::io::Result<usize> {
    let mut zstd = Command::new("zstd")
        .args(["-19", "-c"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut input = zstd.stdin.take().expect("it was piped");
    std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(bytes));
        Ok(zstd.wait_with_output()?.stdout.len())
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!(
        "| Module | Bytes | zstd | No planes | zstd | No compaction | zstd |\n|---|---:|---:|---:|---:|---:|---:|"
    );
    for path in std::env::args().skip(1) {
        let module = read_module(&std::fs::read(&path)?)?;
        planum_ir::verify_module(&module)?;
        let sizes = |omit: Omit| -> Result<[usize; 2], Box<dyn std::error::Error>> {
            let bytes = write_without(&module, 1, omit)?;
            Ok([bytes.len(), compressed_len(&bytes)?])
        };
        let whole = sizes(Omit::Nothing)?;
        print!("| {path} | {} | {} |", whole[0], whole[1]);
        for omit in [Omit::Planes, Omit::Compaction] {
            for (size, whole) in sizes(omit)?.into_iter().zip(whole) {
                print!(" {:+.1}% |", 100.0 * (size as f64 / whole as f64 - 1.0));
            }
        }
        println!();
    }
    Ok(())
}
