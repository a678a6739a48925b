use planum_bytecode::{BodyDecoder, Reader, link, read_module, reseal, write_module};
use planum_ir::{Function, Module, parse_module, print_module, verify_module};

const EVERYTHING: &[u8] = include_bytes!("../../ir/tests/everything.pir");

fn parse(text: impl AsRef<[u8]>) -> Module {
    let module = parse_module(text.as_ref()).unwrap();
    verify_module(&module).unwrap();
    module
}

fn read(bytes: &[u8]) -> Result<Module, String> {
    let module = read_module(bytes).map_err(|error| error.to_string())?;
    verify_module(&module).expect("the reader refuses all that the verifier does");
    Ok(module)
}

#[test]
fn a_round_trip_changes_nothing() {
    let module = parse(EVERYTHING);
    let bytes = write_module(&module, 1).unwrap();
    let again = read(&bytes).unwrap();
    assert_eq!(print_module(&again), print_module(&module));
    assert_eq!(write_module(&again, 3).unwrap(), bytes);
}

/// These two files never change.
#[test]
fn version_1_can_be_read() {
    let module = read(include_bytes!("version-1.pbc")).unwrap();
    assert_eq!(
        print_module(&module),
        print_module(&parse(include_bytes!("version-1.pir")))
    );
}

#[test]
fn any_flipped_bit_or_lost_tail_is_noticed() {
    let bytes = write_module(&parse(EVERYTHING), 1).unwrap();
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(
            read_module(&damaged).is_err() && read_module(&bytes[..at]).is_err(),
            "offset {at}"
        );
    }
}

#[test]
fn a_later_version_is_named() {
    assert!(read(b"\x7fPBC\x03").unwrap_err().contains("version 3"));
}

#[test]
fn a_body_is_read_without_the_others() {
    let text = format!(
        "target \"trips\"\n{}\n{}\n",
        returning("f", "external", 1),
        returning("g", "external", 2)
    );
    let mut bytes = write_module(&parse(text), 1).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    let (reader, module) = Reader::open(&bytes).unwrap();
    let mut body = Function::new(reader.bodies().next().unwrap(), module.target);
    let mut read = |index| reader.read_body(&module, index, &mut BodyDecoder::default(), &mut body);
    assert!(read(0).is_ok() && read(1).is_err());
}

#[test]
fn damage_under_valid_checksums_gives_an_error_or_a_sound_module() {
    damage(&parse(EVERYTHING));
}

/// The reader verifies only the first ordinary instance of each shape.
#[test]
fn damage_to_a_repeated_shape_is_noticed_too() {
    let mut module = parse(EVERYTHING);
    for mut copy in module
        .functions
        .clone()
        .into_iter()
        .filter(|func| func.labels.is_empty())
    {
        let mut global = module.globals[copy.id].clone();
        global.name = global.name.map(|name| format!("{name}.again").into());
        copy.id = module.globals.push(global);
        module.functions.push(copy);
    }
    damage(&module);
}

#[test]
fn a_shape_that_has_passed_is_checked_again_where_its_place_matters() {
    let function = |name: &str, result: &str, blocks: &str| {
        format!(
            "function @{name} external defined\ndefine @{name} -> {result} {{\n{}\n}}\n",
            blocks.replace("; ", "\n")
        )
    };
    let sound = "b0:; branch i1 1, b1, b2; b1:; %0: i32 = add i32 1, i32 2; %1: i32 = add %0, i32 2; jump b2; b2:; return i32 0";
    for (result, blocks, fault) in [
        (
            "i32",
            sound.replace(
                "%1: i32 = add %0, i32 2; jump b2; b2:",
                "jump b2; b2:; %1: i32 = add %0, i32 2",
            ),
            "dominate",
        ),
        (
            "i32",
            sound
                .replace("b1, b2", "b1, b0")
                .replace("return i32 0", "jump b0"),
            "leads to the entry",
        ),
        ("i64", sound.into(), "do not fit"),
    ] {
        let earlier: String = ["a", "b", "c"]
            .map(|name| function(name, "i32", sound))
            .concat();
        let text = format!(
            "target \"trips\"\n{earlier}{}",
            function("last", result, &blocks)
        );
        let error =
            read(&write_module(&parse_module(text.as_bytes()).unwrap(), 1).unwrap()).unwrap_err();
        assert!(error.contains("@last") && error.contains(fault), "{error}");
    }
}

/// `FUZZ_ROUNDS` makes it run longer.
fn damage(module: &Module) {
    let bytes = write_module(module, 1).unwrap();
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % below
    };
    let mut accepted = 0;
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap()) {
        let mut damaged = bytes.clone();
        for _ in 0..=random(3) {
            let at = random(bytes.len());
            damaged[at] = [
                random(256) as u8,
                bytes[at].wrapping_add(1),
                bytes[at] ^ 1 << random(8),
                255,
            ][random(4)];
        }
        if let Some(module) = reseal(&mut damaged).and_then(|()| read(&damaged).ok()) {
            accepted += 1;
            let rewritten = read(&write_module(&module, 1).unwrap()).unwrap();
            assert_eq!(print_module(&rewritten), print_module(&module));
        }
    }
    assert!(accepted > 100, "the damage never got past the checksums");
}

fn linked(texts: &[&str]) -> Result<String, String> {
    let module = |(index, text)| {
        (
            format!("m{index}"),
            parse(format!("target \"x86_64-linux-gnu\"\n{text}\n")),
        )
    };
    let merged = link(texts.iter().enumerate().map(module).collect())?;
    verify_module(&merged).unwrap();
    Ok(print_module(&merged))
}

fn returning(name: &str, linkage: &str, value: i32) -> String {
    format!(
        "function @{name} {linkage} defined\ndefine @{name} -> i32 {{\nb0:\nreturn i32 {value}\n}}"
    )
}

#[test]
fn the_strongest_definition_wins() {
    let text = linked(&[
        "function @f weak",
        &returning("f", "weak", 1),
        &returning("f", "external", 2),
        &returning("f", "weak", 3),
    ])
    .unwrap();
    assert!(
        text.contains("@f external")
            && text.contains("i32 2")
            && text.matches("define ").count() == 1,
        "{text}"
    );
    let text = linked(&[
        "variable @v common align 16 size 4",
        "variable @v common align 4 size 8",
    ])
    .unwrap();
    assert!(text.contains("@v common align 16 size 8"), "{text}");
    assert!(
        linked(&["function @f weak", "function @f external"])
            .unwrap()
            .contains("@f external")
    );
}

#[test]
fn internal_names_never_merge() {
    let text = linked(&[
        &returning("f", "internal", 1),
        &returning("f", "external", 2),
    ])
    .unwrap();
    assert!(
        text.contains("@f.0 internal") && text.contains("@f external"),
        "{text}"
    );
}

#[test]
fn an_alias_keeps_a_definition_that_loses_its_name() {
    let weak = returning("f", "weak", 1) + "\nalias @a external of @f";
    let text = linked(&[&weak, &returning("f", "external", 2)]).unwrap();
    assert!(
        text.contains("of @0") && text.contains("i32 1") && text.contains("i32 2"),
        "{text}"
    );
}

#[test]
fn clashes_are_refused() {
    assert_eq!(
        linked(&[
            &returning("f", "external", 1),
            &returning("f", "external", 2)
        ])
        .unwrap_err(),
        "'f' is defined in both m0 and m1"
    );
    let modules = ["mips-linux-gnu", "trips"].map(|target| {
        (
            target.to_uppercase(),
            parse(format!("target \"{target}\"\n")),
        )
    });
    assert_eq!(
        link(modules.into()).unwrap_err(),
        "TRIPS is for trips, but MIPS-LINUX-GNU is for mips-linux-gnu"
    );
}

#[test]
fn names_survive() {
    let text = "target \"trips\"
function @f external defined

define @f -> i64 {
    $room = slot 8 align 8
start(%count: i64):
    %1: i64 = add %count, i64 1
    store align 8 %1, [$room]
    jump done(%1)
done(%total: i64):
    return %total
}
";
    let bytes = write_module(&parse_module(text.as_bytes()).unwrap(), 1).unwrap();
    assert_eq!(
        print_module(&planum_bytecode::read_module(&bytes).unwrap()),
        text
    );
}
