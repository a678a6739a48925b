//! Hosts in C, built against the header and the libraries.

use std::process::Command;

/// Runs a script in a folder of its own. `$ROOT` is the repository, and `$LIB` holds the libraries.
fn shell(name: &str, script: &str) -> String {
    // Cargo builds for a test only the libraries that Rust can link with.
    let build = ["build", "--quiet", "--workspace", "--lib"];
    assert!(
        Command::new(env!("CARGO"))
            .args(build)
            .status()
            .unwrap()
            .success()
    );
    let folder = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::create_dir_all(&folder).unwrap();
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(folder)
        .env("ROOT", concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
        .env("LIB", concat!(env!("CARGO_TARGET_TMPDIR"), "/../debug"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_example_runs_with_the_static_library() {
    let script = "gcc -I$ROOT/include $ROOT/examples/embed.c $LIB/libplanum.a -lm
        ./a.out 'sqrt(x * x) + offset'; ! ./a.out 'y' 2>&1";
    let output = shell("static", script);
    assert!(
        output.starts_with("1 101\n2 102\n3 103\n4 104\nformula.c:"),
        "{output}"
    );
}

#[test]
fn gdb_shows_the_lines_of_loaded_code() {
    let script = "sed 's/\"-O2\"/\"-g\"/' $ROOT/examples/embed.c >host.c
        gcc -I$ROOT/include host.c -L$LIB -Wl,-rpath,$LIB -lplanum
        gdb -nx -batch -ex 'set breakpoint pending on' -ex 'break formula' -ex run -ex bt a.out";
    let output = shell("debugged", script);
    assert!(output.contains("formula (x=1) at formula.c:3"), "{output}");
    assert!(output.contains("in main ()"), "{output}");
}
