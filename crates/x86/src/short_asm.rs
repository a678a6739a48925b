//! Encodes the common short forms of inline assembly, which spares their unit a run of the
//! assembler.
//!
//! Only instructions on registers and small immediates are known: they have no labels, symbols or
//! state, so a statement can be encoded alone.

/// Names, each with its bytes in hexadecimal.
type Table = &'static str;

const WITHOUT_OPERANDS: Table = "nop=90 pause=f390 rep=f3 cpuid=0fa2 rdtsc=0f31 rdtscp=0f01f9 xgetbv=0f01d0 lfence=0faee8 \
    mfence=0faef0 sfence=0faef8 ud2=0f0b int3=cc syscall=0f05 cld=fc";
/// The source is in the `reg` field.
const FROM_REGISTER: Table =
    "add=01 or=09 adc=11 sbb=19 and=21 sub=29 xor=31 cmp=39 test=85 mov=89";
const TO_REGISTER: Table = "bsf=0fbc bsr=0fbd imul=0faf cmovb=0f42 cmovc=0f42 cmovae=0f43 cmovnc=0f43 cmove=0f44 cmovz=0f44 \
    cmovne=0f45 cmovnz=0f45 cmovbe=0f46 cmova=0f47 cmovs=0f48 cmovns=0f49 cmovl=0f4c cmovge=0f4d cmovle=0f4e cmovg=0f4f";
/// These two give the extension of the opcode.
const SHIFTS: Table = "rol=00 ror=01 shl=04 shr=05 sar=07";
const UNARY: Table = "not=02 neg=03 mul=04 imul=05 div=06 idiv=07";

/// Arithmetic that has forms ending in `ps`, `pd`, `ss` and `sd`. The compares give their
/// predicate.
const FLOAT: Table = "sqrt=51 add=58 mul=59 sub=5c min=5d div=5e max=5f";
const FLOAT_COMPARES: Table =
    "cmpeq=00 cmplt=01 cmple=02 cmpunord=03 cmpneq=04 cmpnlt=05 cmpnle=06 cmpord=07";
const VECTOR: Table = "rsqrtps=0f52 rsqrtss=f30f52 rcpps=0f53 rcpss=f30f53 unpcklps=0f14 unpckhps=0f15 unpcklpd=660f14 \
    unpckhpd=660f15 movss=f30f10 movsd=f20f10 movhlps=0f12 movlhps=0f16 movq=f30f7e cvtdq2pd=f30fe6 cvtdq2ps=0f5b \
    cvtpd2dq=f20fe6 cvttpd2dq=660fe6 cvtpd2ps=660f5a cvtps2dq=660f5b cvttps2dq=f30f5b cvtps2pd=0f5a cvtsd2ss=f20f5a \
    cvtss2sd=f30f5a paddsb=660fec paddsw=660fed paddusb=660fdc paddusw=660fdd psubsb=660fe8 psubsw=660fe9 psubusb=660fd8 \
    psubusw=660fd9 pavgb=660fe0 pavgw=660fe3 pmaddwd=660ff5 pmulhw=660fe5 pmulhuw=660fe4 pmuludq=660ff4 psadbw=660ff6 \
    pmaxsw=660fee pmaxub=660fde pminsw=660fea pminub=660fda psllw=660ff1 pslld=660ff2 psllq=660ff3 psrlw=660fd1 \
    psrld=660fd2 psrlq=660fd3 psraw=660fe1 psrad=660fe2 packsswb=660f63 packssdw=660f6b packuswb=660f67 punpckhbw=660f68 \
    punpckhwd=660f69 punpckhdq=660f6a punpckhqdq=660f6d punpcklbw=660f60 punpcklwd=660f61 punpckldq=660f62 punpcklqdq=660f6c";
const SHUFFLES: Table = "shufps=0fc6 shufpd=660fc6 pshufd=660f70 pshufhw=f30f70 pshuflw=f20f70";
const BYTE_SHIFTS: Table = "psrldq=03 pslldq=07";
const MASKS: Table = "pmovmskb=660fd7 movmskps=0f50 movmskpd=660f50";
const TO_INTEGER: Table = "cvtss2si=f30f2d cvttss2si=f30f2c cvtsd2si=f20f2d cvttsd2si=f20f2c";

fn find(table: Table, name: &str) -> Option<Vec<u8>> {
    let hex = table
        .split(' ')
        .find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))?;
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).ok())
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    /// A general register, and whether it is named with 64 bits rather than 32.
    General(u8, bool),
    Vector(u8),
    Cl,
    Immediate(u8),
}

fn operand(text: &str) -> Option<Operand> {
    if let Some(digits) = text.strip_prefix('$') {
        // A leading zero would mean octal.
        return digits
            .parse()
            .ok()
            .filter(|value: &u8| value.to_string() == digits)
            .map(Operand::Immediate);
    }
    let name = text.strip_prefix('%')?;
    let numbered = |digits: &str| (0..16u8).find(|number| number.to_string() == digits);
    if let Some(digits) = name.strip_prefix("xmm") {
        return numbered(digits).map(Operand::Vector);
    }
    let (size, stem) = name.split_at_checked(1)?;
    match (
        size,
        ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
            .iter()
            .position(|&known| known == stem),
    ) {
        ("e" | "r", Some(number)) => Some(Operand::General(number as u8, size == "r")),
        ("r", None) => {
            let number =
                numbered(stem.strip_suffix('d').unwrap_or(stem)).filter(|&number| number >= 8)?;
            Some(Operand::General(number, !stem.ends_with('d')))
        }
        _ => (name == "cl").then_some(Operand::Cl),
    }
}

/// An instruction on two registers, or on one with `reg` extending the opcode.
fn on_registers(opcode: &[u8], is_wide: bool, reg: u8, rm: u8, immediate: Option<u8>) -> Vec<u8> {
    let (prefix, opcode) = opcode.split_at(usize::from(matches!(opcode[0], 0x66 | 0xf2 | 0xf3)));
    let rex = Some(u8::from(is_wide) << 3 | reg >> 3 << 2 | rm >> 3)
        .filter(|&bits| bits != 0)
        .map(|bits| 0x40 | bits);
    [
        prefix,
        rex.as_slice(),
        opcode,
        &[0xc0 | (reg & 7) << 3 | rm & 7],
        immediate.as_slice(),
    ]
    .concat()
}

fn vector_instruction(name: &str, from: u8, to: u8) -> Option<Vec<u8>> {
    if let Some(opcode) = find(VECTOR, name) {
        return Some(on_registers(&opcode, false, to, from, None));
    }
    let (stem, form) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let escape = find("ps=0f pd=660f ss=f30f sd=f20f", form)?;
    let (opcode, predicate) = match find(FLOAT, stem) {
        Some(opcode) => (opcode, None),
        None => (vec![0xc2], Some(find(FLOAT_COMPARES, stem)?[0])),
    };
    Some(on_registers(
        &[escape, opcode].concat(),
        false,
        to,
        from,
        predicate,
    ))
}

/// `name` has no suffix. The last operand is the register `to`.
fn integer_instruction(name: &str, others: &[Operand], to: u8, is_wide: bool) -> Option<Vec<u8>> {
    Some(match *others {
        [] if name == "bswap" => {
            let mut bytes = on_registers(&[0x0f], is_wide, 1, to, None);
            bytes
                .last_mut()
                .into_iter()
                .for_each(|last| *last = 0xc8 | to & 7);
            bytes
        }
        [] => on_registers(&[0xf7], is_wide, find(UNARY, name)?[0], to, None),
        [Operand::Cl] => on_registers(&[0xd3], is_wide, find(SHIFTS, name)?[0], to, None),
        [Operand::Immediate(1)] => on_registers(&[0xd1], is_wide, find(SHIFTS, name)?[0], to, None),
        [Operand::Immediate(count)] => {
            on_registers(&[0xc1], is_wide, find(SHIFTS, name)?[0], to, Some(count))
        }
        [Operand::General(from, wide)] if wide == is_wide => match find(FROM_REGISTER, name) {
            Some(opcode) => on_registers(&opcode, is_wide, from, to, None),
            None => on_registers(&find(TO_REGISTER, name)?, is_wide, to, from, None),
        },
        [Operand::Vector(from)] => on_registers(
            &find(TO_INTEGER, name).or_else(|| find(MASKS, name).filter(|_| !is_wide))?,
            is_wide,
            to,
            from,
            None,
        ),
        _ => return None,
    })
}

fn instruction(line: &str) -> Option<Vec<u8>> {
    use Operand::*;
    let Some((name, rest)) = line.split_once([' ', '\t']) else {
        return find(WITHOUT_OPERANDS, line);
    };
    match rest
        .split(',')
        .map(|text| operand(text.trim()))
        .collect::<Option<Vec<Operand>>>()?[..]
    {
        [Vector(from), Vector(to)] => vector_instruction(name, from, to),
        [Immediate(order), Vector(from), Vector(to)] => Some(on_registers(
            &find(SHUFFLES, name)?,
            false,
            to,
            from,
            Some(order),
        )),
        [Immediate(count), Vector(to)] => Some(on_registers(
            &[0x66, 0x0f, 0x73],
            false,
            find(BYTE_SHIFTS, name)?[0],
            to,
            Some(count),
        )),
        [ref others @ .., General(to, is_wide)] => integer_instruction(name, others, to, is_wide)
            .or_else(|| {
                integer_instruction(
                    name.strip_suffix(if is_wide { 'q' } else { 'l' })?,
                    others,
                    to,
                    is_wide,
                )
            }),
        _ => None,
    }
}

/// The bytes of a statement, if every instruction in it is known.
pub(crate) fn encode(text: &str) -> Option<Vec<u8>> {
    let lines = text
        .split(['\n', ';'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    Some(lines.map(instruction).collect::<Option<Vec<_>>>()?.concat())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_form_has_the_bytes_that_the_assembler_gives() {
        let names = |table: Table| {
            table
                .split(' ')
                .map(|entry| entry.split('=').next().unwrap().to_string())
        };
        let floats = names(FLOAT)
            .chain(names(FLOAT_COMPARES))
            .flat_map(|stem| ["ps", "pd", "ss", "sd"].map(|form| format!("{stem}{form}")));
        let groups: [(Vec<String>, &[&str]); 9] = [
            (
                names(WITHOUT_OPERANDS)
                    .filter(|name| name != "rep")
                    .chain(["rep; nop".into()])
                    .collect(),
                &[""],
            ),
            (
                names(FROM_REGISTER).chain(names(TO_REGISTER)).collect(),
                &[" %eax, %r9d", "q %r15,%rsi", "l %edi, %ebx"],
            ),
            (
                names(SHIFTS).collect(),
                &[" $1, %eax", "q $63, %r8", " %cl, %r10d"],
            ),
            (
                names(UNARY).chain(["bswap".into()]).collect(),
                &[" %edx", "q %r11", "l %r12d"],
            ),
            (
                names(VECTOR).chain(floats).collect(),
                &[" %xmm1, %xmm14", " %xmm9, %xmm0"],
            ),
            (names(SHUFFLES).collect(), &[" $200, %xmm3, %xmm8"]),
            (names(BYTE_SHIFTS).collect(), &[" $5, %xmm12"]),
            (names(MASKS).collect(), &[" %xmm10, %eax"]),
            (
                names(TO_INTEGER).collect(),
                &[" %xmm2, %r9d", " %xmm11, %rcx"],
            ),
        ];
        let lines = groups.iter().flat_map(|(names, tails)| {
            names
                .iter()
                .flat_map(move |name| tails.iter().map(move |tail| format!("{name}{tail}\n")))
        });
        let text: String = lines.collect();
        let object =
            std::env::temp_dir().join(format!("planum-short-asm-{}.o", std::process::id()));
        let script = r#"printf %s "$1" | x86_64-linux-gnu-as -o "$2" && x86_64-linux-gnu-objcopy -O binary -j .text "$2" && cat "$2"; rm "$2""#;
        let output = Command::new("sh")
            .args(["-c", script, "sh", &text])
            .arg(object)
            .output()
            .unwrap();
        let mut expected = &output.stdout[..];
        for line in text.lines() {
            let bytes = encode(line).unwrap_or_else(|| panic!("{line}"));
            expected = expected
                .strip_prefix(&bytes[..])
                .unwrap_or_else(|| panic!("{line}: {}", String::from_utf8_lossy(&output.stderr)));
        }
        assert!(expected.is_empty());
    }

    #[test]
    fn anything_else_is_left_to_the_assembler() {
        for text in [
            "1: nop",
            "mov (%rax), %rbx",
            "movl %rax, %rbx",
            "add %eax, %rbx",
            "rol $010, %eax",
            ".p2align 4",
            "nop # x",
        ] {
            assert_eq!(encode(text), None, "{text}");
        }
    }
}
