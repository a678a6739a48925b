//! Compiles a formula in x while it runs, and prints a table of it.
//!
//!     cargo run -p planum-library --example embed 'sqrt(x) + offset'

#![allow(unsafe_code)]

static OFFSET: f64 = 100.0;

fn main() -> Result<(), planum::Error> {
    let formula = std::env::args().nth(1).unwrap_or("x * x".into());
    let source = format!(
        "#include <math.h>
        extern const double offset;
        double formula(double x) {{ return {formula}; }}"
    );

    let mut program = planum::Program::new(["-O2", "-lm"])?;
    program.define("offset", (&raw const OFFSET).cast());
    program.add("formula.c", source)?;
    // SAFETY: the user's own formula is trusted, and the function has this type.
    let formula: extern "C" fn(f64) -> f64 = unsafe {
        program.load()?;
        std::mem::transmute(program.lookup("formula").expect("the source defines it"))
    };
    for x in 1..=4 {
        println!("{x} {}", formula(x.into()));
    }
    Ok(())
}
