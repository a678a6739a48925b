//! Holds every form to what GNU `as` makes of its text.

use std::process::Command;

use planum_assembler::{Options, assemble};
use planum_target::{Extensions, Settings};

use super::Word;
use super::forms::{FORMS, Form};

const SAMPLES: usize = 6;

/// Words of this form with scattered operands, each with its text.
fn samples(form: &Form, state: &mut u64) -> Vec<(Word, String)> {
    let mut found = Vec::new();
    for _ in 0..100_000 {
        *state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        let word = Word(form.word.0 | (*state >> 32) as u32 & !form.fixed);
        let address = (form.row.name == "ADRP").then_some("elsewhere");
        found.extend(form.print(word, address).map(|text| (word, text)));
        if found.len() == SAMPLES {
            return found;
        }
    }
    panic!("no operands fit {form:?}");
}

fn words(bytes: &[u8]) -> Vec<Word> {
    let (chunks, _) = bytes.as_chunks();
    chunks
        .iter()
        .map(|&own| Word(u32::from_le_bytes(own)))
        .collect()
}

fn by_gnu_as(text: &str) -> Vec<Word> {
    let folder = std::env::temp_dir().join(format!("planum-arm64-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("all.s"), text).unwrap();
    let script = "aarch64-linux-gnu-as -W -march=armv8.1-a+crypto all.s -o all.o \
        && aarch64-linux-gnu-objcopy -O binary -j .text all.o /dev/stdout";
    let output = Command::new("sh")
        .args(["-c", script])
        .current_dir(&folder)
        .output()
        .unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    words(&output.stdout)
}

fn by_own_assembler(text: &str) -> Vec<Word> {
    let settings = Settings {
        extensions: Extensions::all(),
        ..Settings::default()
    };
    let mut dialect = crate::Arm64Dialect::new(&settings);
    let object = assemble(&mut dialect, "all.s", text.as_bytes(), &Options::default());
    words(&object.unwrap().sections.values().next().unwrap().bytes)
}

#[test]
fn every_form_is_assembled_as_gnu_as_does() {
    let mut state = 1;
    let mut cases = Vec::new();
    for form in FORMS.iter() {
        cases.extend(samples(form, &mut state).into_iter().map(|own| (form, own)));
    }
    let text: String = cases
        .iter()
        .map(|(_, (_, line))| format!("{line}\n"))
        .collect();
    let results = by_gnu_as(&text).into_iter().zip(by_own_assembler(&text));
    assert_eq!(results.len(), cases.len());

    let mut faults = String::new();
    let mut exact = Vec::new();
    for ((form, (word, line)), (theirs, ours)) in cases.iter().zip(results) {
        if theirs != ours {
            faults += &format!("{line}: {ours:x?} is not {theirs:x?}\n");
        }
        exact.push(*word == theirs || form.row.name == "ADRP");
    }
    // Another form may be preferred for some operands, but not for all.
    for (group, exact) in cases.chunks(SAMPLES).zip(exact.chunks(SAMPLES)) {
        if !exact.contains(&true) && group[0].0.row.name != "MOV_SP" {
            faults += &format!("{}: {:x?} is never made\n", group[0].1.1, group[0].1.0);
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
