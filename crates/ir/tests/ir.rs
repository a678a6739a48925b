use planum_ir::*;

const EVERYTHING: &str = include_str!("everything.pir");

fn read(text: &[u8]) -> Result<Module, String> {
    let module = parse_module(text).map_err(|error| error.to_string())?;
    verify_module(&module).map_err(|error| error.to_string())?;
    Ok(module)
}

fn body(lines: &str) -> String {
    format!(
        "target \"mips-linux-gnu\"\ndefine @f -> void {{\n{}\n}}\n",
        lines.replace(" / ", "\n")
    )
}

#[test]
fn text_prints_back_unchanged() {
    assert_eq!(
        print_module(&read(EVERYTHING.as_bytes()).unwrap()),
        EVERYTHING
    );
}

#[test]
fn damaged_text_is_refused_or_still_prints_back() {
    for at in 0..EVERYTHING.len() {
        for byte in *b"09%\n " {
            let mut text = EVERYTHING.as_bytes().to_vec();
            text[at] = byte;
            if let Ok(printed) = read(&text).map(|module| print_module(&module)) {
                assert_eq!(print_module(&read(printed.as_bytes()).unwrap()), printed);
            }
        }
    }
}

#[test]
fn broken_rules_are_named() {
    for (lines, message) in [
        ("a: / jump b", "4:6: this is never defined"),
        ("a: / jump a", "an edge leads to the entry"),
        (
            "a: / jump b / b(%x: i32): / return",
            "0 arguments for 1 parameters",
        ),
        (
            "a: / %x: i32 = add i32 1, i8 1 / return",
            "instruction 1 of b0: the types do not fit `add`",
        ),
        ("a: / %x: i32 = add %x, %x / return", "does not dominate"),
        (
            "a: / branch i1 0, b, c / b: / %x: i8 = move i8 1 / jump c / c: / store %x, [@f] / return",
            "dominate",
        ),
        (
            "a: / switch i8 0, b {4: 0, 3: 0} / b: / return",
            "out of order",
        ),
        ("a: / call @f(i8 1) / return", "extended"),
        (
            "a: / store seq_cst i64 1, [@f] / return",
            "must fit a register",
        ),
    ] {
        let error = read(body(lines).as_bytes()).unwrap_err();
        assert!(error.contains(message), "{lines}: {error}");
    }
}

#[test]
fn floats_escapes_and_names_are_read_and_printed() {
    let text = r#"target "x86_64-linux-gnu"
variable @text internal size 8 bytes "a\n\"\\\41\09"
define @f -> f64 {
    $room = slot 8
entry(%x: f64):
    %5: f64 = fadd %x, f64 -15e-4
    %sum: f64 = fmul %5, f64 3
    store f32 -inf, [$room]
    store f32 nan, [$room]
    store f80 1.5, [$room]
    jump b9
b9:
    return %sum
}
"#;
    let printed = print_module(&read_module(format!("\u{feff}{text}").as_bytes()).unwrap());
    for part in [
        r#""a\n\"\\A\t""#,
        "entry(%x: f64):",
        "%1: f64 = fadd %x, f64 -0.0015",
        "%sum: f64 = fmul %1, f64 3.0",
        "f32 -inf, [$room]",
        "f32 0x7fc00000",
        "f80 0x3fffc000000000000000",
        "jump b1",
    ] {
        assert!(printed.contains(part), "{part}: {printed}");
    }
}

#[test]
fn faults_are_placed_at_a_line_and_column() {
    for (lines, message) in [
        (
            "a: /   %x: i32 = add i32 1, i8 1 / return",
            "4:3: the types do not fit",
        ),
        (
            "a: / store f32 1e99, [@f] / return",
            "4:11: expected a number that fits",
        ),
        (
            "a: / call @f(i32 1) / return",
            "4:1: the call has 1 arguments, and its callee takes 0",
        ),
        (
            "a: / %x: i32 = call @f() / return",
            "4:1: the call's result differs",
        ),
        (
            "a: / call @g(f64 1) / return / } / define @g -> void { / a(%x: i32): / return",
            "4:1: argument 1 differs",
        ),
        (
            "a: / return / } / variable @v common / define @g -> void { / a: / return",
            "6:10: @v: only a defined",
        ),
        (
            "a: / return / } / function @h external defined / define @g -> void { / a: / return",
            "6:10: the body of @h",
        ),
    ] {
        let error = read_module(body(lines).as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(message), "{lines}: {error}");
    }
    let meant = read_module(body("a: / call unchecked @f(i32 1) / return").as_bytes());
    assert!(print_module(&meant.unwrap()).contains("call unchecked @f"));
}

fn random_graph(mut seed: u64, blocks: u64) -> Function {
    let mut target = || {
        seed = seed
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        1 + (seed >> 33) % (blocks - 1)
    };
    let lines: Vec<_> = (0..blocks)
        .map(|n| format!("b{n}: / branch i1 0, b{}, b{}", target(), target()))
        .collect();
    read(body(&lines.join(" / ")).as_bytes())
        .unwrap()
        .functions
        .remove(0)
}

fn reaches(func: &Function, from: Block, to: Block, avoiding: Block) -> bool {
    let mut seen = vec![avoiding];
    let mut work = vec![from];
    while let Some(block) = work.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            work.extend(func.successors(block));
        }
    }
    seen[1..].contains(&to)
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    for seed in 0..300 {
        let func = random_graph(seed, 3 + seed % 14);
        let cfg = Cfg::of(&func);
        let doms = DomTree::of(&func, &cfg);
        let loops = LoopForest::of(&func, &cfg, &doms);
        for &a in cfg.rpo() {
            let latches: Vec<_> = cfg
                .preds(a)
                .iter()
                .map(|p| p.from)
                .filter(|&p| doms.dominates(a, p))
                .collect();
            assert_eq!(loops.headed_by(a).is_some(), !latches.is_empty());
            assert!(doms.children(a).all(|child| doms.idom(child) == Some(a)));
            for &b in cfg.rpo() {
                assert_eq!(
                    doms.dominates(a, b),
                    !reaches(&func, func.entry(), b, a),
                    "seed {seed}"
                );
                if let Some(headed) = loops.headed_by(a) {
                    let is_inside =
                        a == b || latches.iter().any(|&latch| reaches(&func, b, latch, a));
                    assert_eq!(loops.contains(headed, b), is_inside, "seed {seed}");
                }
            }
        }
    }
}
