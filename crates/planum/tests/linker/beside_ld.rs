//! Seeded sets of objects, archives and libraries, which must link as they do with GNU ld.

use crate::common::Scratch;
use crate::common::random::{Random, seeds};

const SYMBOLS: usize = 10;
const FILES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Function,
    Variable,
    ThreadVariable,
}

/// Prints what must agree: the dynamic symbols with their versions, the libraries, the flags, the
/// rights of the segments, and the global symbols of the sources.
const DESCRIBE: &str = r#"describe() {
    readelf --dyn-syms -W $1 | awk 'NR > 4 { print $8, $4, $5, $6, $7 == "UND" }' | sort
    readelf -d $1 | grep -E 'NEEDED|SONAME|PATH|FLAGS' | cut -c20-
    readelf -lW $1 | awk '$1 ~ /LOAD|STACK|RELRO|TLS|INTERP/ { print $1, $7, $8 == "E" }'
    # GNU ld keeps a hidden symbol that nothing uses if a library has one of its name.
    case $2 in *gc-sections*) return; esac
    nm $1 | awk '$NF ~ /^s[0-9]+$/ { print $NF, toupper($(NF - 1)) }' | sort
}"#;

/// A file that defines some of the symbols and uses some. Each value tells whose definition won.
fn source(random: &mut Random, number: usize, kinds: &[Kind], owners: &[usize]) -> String {
    let mut text = String::new();
    let mut sum = String::from("0");
    for (index, &kind) in kinds.iter().enumerate() {
        let name = format!("s{index}");
        let storage = if kind == Kind::ThreadVariable {
            "__thread"
        } else {
            ""
        };
        let suffix = if kind == Kind::Function { "(void)" } else { "" };
        let value = 100 * number + index;
        let body = match kind {
            Kind::Function => format!("{{ return {value}; }}"),
            _ => format!("= {value};"),
        };
        let declarator = format!("{storage} int {name}{suffix}");
        if owners[index] == number {
            let visibility = if random.one_in(12) {
                "hidden"
            } else {
                "default"
            };
            text += &format!("__attribute__((visibility(\"{visibility}\"))) {declarator} {body}\n");
        } else if random.one_in(6) {
            text += &format!("__attribute__((weak)) {declarator} {body}\n");
        } else if kind == Kind::Variable && random.one_in(24) {
            text += &format!("__attribute__((common)) {declarator};\n");
        } else if owners[index] > number && random.one_in(2) {
            text += &format!("extern {declarator};\n");
        } else {
            continue;
        }
        sum += &format!(
            " + {name}{}",
            if kind == Kind::Function { "()" } else { "" }
        );
        if kind != Kind::ThreadVariable && random.one_in(3) {
            text += &format!("void *address{number}_{index} = &{name};\n");
        }
    }
    text += &format!("int sum{number}(void) {{ return {sum}; }}\n");
    if number == 0 {
        text += "#include <stdio.h>\nint main(void) { fprintf(stdout, \"%d\\n\", sum0()); }\n";
    }
    text
}

/// The commands that make the objects, and the links: each with its output and its arguments.
fn plan(random: &mut Random) -> (String, Vec<(String, String)>) {
    let (code, kind) = random.pick(&[("-fPIE", "-pie"), ("-fno-pic", "-no-pie"), ("-fPIC", "")]);
    let mut setup = String::new();
    let mut links = Vec::new();
    let mut inputs = String::new();
    for number in 0..FILES {
        let form = if number == 0 {
            "object"
        } else {
            random.pick(&["object", "archive", "library"])
        };
        let compiler = random.pick(&["gcc -O1", "planum cc", "planum cc -O2"]);
        let code = if form == "library" { "-fPIC" } else { code };
        setup += &format!("{compiler} {code} -ffunction-sections -fdata-sections -c f{number}.c\n");
        match form {
            "object" => inputs += &format!(" ../f{number}.o"),
            "archive" => {
                setup += &format!("ar rcs lib{number}.a f{number}.o\n");
                inputs += &format!(" ../lib{number}.a");
            }
            _ => {
                setup += &format!("echo 'A{number} {{ global: s[0-4]; }};' >map{number}\n");
                setup += &format!("echo 'B{number} {{ global: s*; local: *; }};' >>map{number}\n");
                let versions = format!("-Wl,--version-script=../map{number}");
                let extra = random.pick(&["", &versions, "-Wl,-Bsymbolic-functions,-z,now"]);
                let name = format!("lib{number}.so");
                let arguments = format!("-shared ../f{number}.o {extra} -Wl,-soname,{name}");
                links.push((name, arguments));
                let need = random.pick(&["--as-needed", "--no-as-needed"]);
                inputs += &format!(" -Wl,{need} -l{number}");
            }
        }
    }
    let extra = random.pick(&["", "-rdynamic", "-Wl,--gc-sections", "-Wl,-z,now"]);
    links.push((
        "a.out".into(),
        format!("{kind} {extra} -L. {inputs} -Wl,-rpath,."),
    ));
    (setup, links)
}

#[test]
fn random_links_agree_with_gnu_ld() {
    let mut own_links = 0;
    let mut all_links = 0;
    for seed in seeds(12) {
        let random = &mut Random::seeded(seed);
        let choices = [Kind::Function, Kind::Variable, Kind::ThreadVariable];
        let kinds: Vec<Kind> = (0..SYMBOLS).map(|_| random.pick(&choices)).collect();
        let owners: Vec<usize> = (0..SYMBOLS).map(|_| random.below(FILES)).collect();
        let scratch = Scratch::with(&[]);
        for number in 0..FILES {
            scratch.write(
                &format!("f{number}.c"),
                source(random, number, &kinds, &owners),
            );
        }
        let (setup, links) = plan(random);
        scratch
            .shell(&format!("set -e; mkdir own gnu\n{setup}"))
            .ok();
        let transcript = |folder: &str, flags: &str| {
            let mut script = format!("{DESCRIBE}\ncd {folder}\n");
            for (output, arguments) in &links {
                let link = format!("planum cc {flags} {arguments} -o {output} 2>>log");
                script +=
                    &format!("{link} && describe {output} '{arguments}' || echo {output} fails\n");
            }
            scratch.shell(&(script + "./a.out 2>&1; echo $?")).out
        };
        let own = transcript("own", "-v");
        let gnu = transcript("gnu", "-fuse-ld=bfd");
        let only_in = |text: &str, other: &str| {
            let lines = text
                .lines()
                .filter(|line| !other.lines().any(|same| same == *line));
            lines.collect::<Vec<_>>().join("\n")
        };
        let folder = scratch.0.display();
        let [ours, theirs] = [only_in(&own, &gnu), only_in(&gnu, &own)];
        assert!(
            own == gnu,
            "seed {seed}, in {folder}:\n{ours}\nbut GNU ld has:\n{theirs}"
        );
        own_links += scratch.text("own/log").matches("built-in linker").count();
        all_links += links.len();
    }
    assert!(2 * own_links > all_links, "most links went to GNU ld");
}
