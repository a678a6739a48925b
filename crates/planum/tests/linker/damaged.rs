//! Inputs with a few bytes changed, which may fail a link but never crash it.

use std::io;
use std::path::{Path, PathBuf};

use planum_link::{Argument, Files, Linker, Options};

use crate::common::Scratch;
use crate::common::random::{Random, seeds};

const TRIES_PER_SEED: usize = 500;
const INPUTS: [&str; 3] = ["main.o", "libpart.a", "libshared.so"];

struct InMemory(Vec<Vec<u8>>);

impl Files for InMemory {
    fn open(&self, path: &Path) -> io::Result<&[u8]> {
        let place = INPUTS.iter().position(|name| path == *name);
        Ok(&self.0[place.ok_or(io::ErrorKind::NotFound)?])
    }

    fn paths_in(&self, _: &str) -> Vec<PathBuf> {
        Vec::new()
    }
}

fn links(files: &InMemory, options: &str) -> bool {
    let words = options.split(' ').chain(INPUTS);
    let arguments: Vec<_> = words.map(|word| Argument::Word(word.as_ref())).collect();
    let linker = Linker::new(Options::parse(&arguments).unwrap(), files);
    linker.link(None).is_ok()
}

#[test]
fn damaged_inputs_never_crash_the_linker() {
    let main = "extern int shared; extern __thread int far; static __thread int near; int common;
        int part(const char *), call(void); int (*pointer)(void) = call;
        int _start(void) { return part(\"word\") + shared + far + near++ + common + call(); }";
    let part = "int part(const char *text) { return text[0] * 1.5; }";
    let shared = "int shared = 1; __thread int far; int call(void) { return 2; }";
    let scratch = Scratch::with(&[("main.c", main), ("part.c", part), ("shared.c", shared)]);
    let build = "gcc -O1 -g -fPIC -fcommon -fcf-protection -c main.c && gcc -O1 -c part.c &&
        ar rcs libpart.a part.o && echo 'V { *; };' >map &&
        gcc -shared -fPIC -nostdlib -Wl,--version-script=map,-z,noseparate-code shared.c -o libshared.so";
    scratch.shell(build).ok();
    let whole = INPUTS.map(|name| std::fs::read(scratch.0.join(name)).unwrap());
    let modes = [
        "-pie -dynamic-linker ld.so --eh-frame-hdr",
        "-shared --gc-sections --build-id",
    ];
    assert!(
        modes
            .iter()
            .all(|mode| links(&InMemory(whole.to_vec()), mode))
    );
    for seed in seeds(8) {
        let random = &mut Random::seeded(seed);
        for _ in 0..TRIES_PER_SEED {
            let mut files = InMemory(whole.to_vec());
            let bytes = &mut files.0[random.below(INPUTS.len())];
            for _ in 0..=random.below(4) {
                let at = random.below(bytes.len());
                let run = bytes[at..].iter_mut().take(random.pick(&[1, 1, 8]));
                let any = random.below(256) as u8;
                let value = random.pick(&[0, 1, 0x80, 0xff, any]);
                for byte in run {
                    *byte = value;
                }
            }
            if random.one_in(20) {
                bytes.truncate(random.below(bytes.len()));
            }
            links(&files, random.pick(&modes));
        }
    }
}
