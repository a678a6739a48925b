//! One row for each operation.

/// The shape of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Nop,
    /// Two inputs and two targets; or one input, an immediate and one target.
    Integer,
    Float,
    Unary,
    /// No input, an immediate and one target.
    Source,
    Load,
    Store,
    /// To a place given by an offset, or to the host.
    DirectBranch,
    /// To the address in its input.
    IndirectBranch,
    /// Sixteen bits of constant, and no guard.
    Constant,
    /// Three targets of one kind, and no guard.
    Move3,
}

macro_rules! opcodes {
    ($($variant:ident $number:literal $name:literal $form:ident $latency:literal,)*) => {
        /// Its number is part of the file format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode { $($variant = $number,)* }

        impl Opcode {
            pub fn from_number(number: u32) -> Option<Opcode> {
                match number { $($number => Some(Opcode::$variant),)* _ => None }
            }

            pub fn from_name(name: &str) -> Option<Opcode> {
                match name { $($name => Some(Opcode::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Opcode::$variant => $name,)* }
            }

            #[inline]
            pub fn form(self) -> Form {
                match self { $(Opcode::$variant => Form::$form,)* }
            }

            /// Cycles in its tile. These are recalled from accounts of the prototype, and
            /// unverified.
            #[inline]
            pub fn latency(self) -> u32 {
                match self { $(Opcode::$variant => $latency,)* }
            }
        }
    };
}

opcodes! {
    Nop 0 "nop" Nop 0,
    Add 1 "add" Integer 1,
    Sub 2 "sub" Integer 1,
    Mul 3 "mul" Integer 3,
    Divs 4 "divs" Integer 24,
    Divu 5 "divu" Integer 24,
    And 6 "and" Integer 1,
    Or 7 "or" Integer 1,
    Xor 8 "xor" Integer 1,
    Sll 9 "sll" Integer 1,
    Srl 10 "srl" Integer 1,
    Sra 11 "sra" Integer 1,
    Teq 12 "teq" Integer 1,
    Tne 13 "tne" Integer 1,
    Tlt 14 "tlt" Integer 1,
    Tle 15 "tle" Integer 1,
    Tgt 16 "tgt" Integer 1,
    Tge 17 "tge" Integer 1,
    Tltu 18 "tltu" Integer 1,
    Tleu 19 "tleu" Integer 1,
    Tgtu 20 "tgtu" Integer 1,
    Tgeu 21 "tgeu" Integer 1,
    Feq 22 "feq" Float 2,
    Fne 23 "fne" Float 2,
    Flt 24 "flt" Float 2,
    Fle 25 "fle" Float 2,
    Fgt 26 "fgt" Float 2,
    Fge 27 "fge" Float 2,
    Fadd 28 "fadd" Float 4,
    Fsub 29 "fsub" Float 4,
    Fmul 30 "fmul" Float 4,
    Fdiv 31 "fdiv" Float 24,
    Mov 32 "mov" Unary 1,
    Extsb 33 "extsb" Unary 1,
    Extsh 34 "extsh" Unary 1,
    Extsw 35 "extsw" Unary 1,
    Extub 36 "extub" Unary 1,
    Extuh 37 "extuh" Unary 1,
    Extuw 38 "extuw" Unary 1,
    Fitod 39 "fitod" Unary 3,
    Fdtoi 40 "fdtoi" Unary 3,
    Fstod 41 "fstod" Unary 3,
    Fdtos 42 "fdtos" Unary 3,
    Mov3 43 "mov3" Move3 1,
    Null 44 "null" Source 1,
    Movi 45 "movi" Source 1,
    Mfpc 46 "mfpc" Source 1,
    Lb 48 "lb" Load 1,
    Lh 49 "lh" Load 1,
    Lw 50 "lw" Load 1,
    Ld 51 "ld" Load 1,
    Lbs 52 "lbs" Load 1,
    Lhs 53 "lhs" Load 1,
    Lws 54 "lws" Load 1,
    Sb 56 "sb" Store 1,
    Sh 57 "sh" Store 1,
    Sw 58 "sw" Store 1,
    Sd 59 "sd" Store 1,
    Bro 60 "bro" DirectBranch 1,
    Callo 61 "callo" DirectBranch 1,
    Scall 62 "scall" DirectBranch 1,
    Br 63 "br" IndirectBranch 1,
    Call 64 "call" IndirectBranch 1,
    Ret 65 "ret" IndirectBranch 1,
    Gens 66 "gens" Constant 1,
    Genu 67 "genu" Constant 1,
    App 68 "app" Constant 1,
}

impl Opcode {
    /// The bytes that a load or store moves.
    #[inline]
    pub fn access_bytes(self) -> u64 {
        1 << (self as u8 & 3)
    }

    /// Whether it gives 0 or 1.
    pub fn is_test(self) -> bool {
        (Opcode::Teq as u8..=Opcode::Fge as u8).contains(&(self as u8))
    }

    pub fn is_branch(self) -> bool {
        matches!(self.form(), Form::DirectBranch | Form::IndirectBranch)
    }

    pub fn can_be_guarded(self) -> bool {
        !matches!(self.form(), Form::Nop | Form::Constant | Form::Move3)
    }

    /// The result of an operation that depends on nothing but its operands, with any immediate as
    /// `b`. `None` for a division by zero, and for every other kind of instruction.
    #[inline(always)]
    pub fn evaluate(self, a: u64, b: u64) -> Option<u64> {
        use Opcode::*;
        let (x, y) = (|| f64::from_bits(a), || f64::from_bits(b));
        Some(match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            Divs if b != 0 => (a as i64).wrapping_div(b as i64) as u64,
            Divu => a.checked_div(b)?,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Sll => a << (b & 63),
            Srl => a >> (b & 63),
            Sra => (a as i64 >> (b & 63)) as u64,
            Teq => (a == b).into(),
            Tne => (a != b).into(),
            Tlt => ((a as i64) < b as i64).into(),
            Tle => (a as i64 <= b as i64).into(),
            Tgt => (a as i64 > b as i64).into(),
            Tge => (a as i64 >= b as i64).into(),
            Tltu => (a < b).into(),
            Tleu => (a <= b).into(),
            Tgtu => (a > b).into(),
            Tgeu => (a >= b).into(),
            Feq => (x() == y()).into(),
            Fne => (x() != y()).into(),
            Flt => (x() < y()).into(),
            Fle => (x() <= y()).into(),
            Fgt => (x() > y()).into(),
            Fge => (x() >= y()).into(),
            Fadd => (x() + y()).to_bits(),
            Fsub => (x() - y()).to_bits(),
            Fmul => (x() * y()).to_bits(),
            Fdiv => (x() / y()).to_bits(),
            Mov | Mov3 => a,
            Extsb => a as i8 as u64,
            Extsh => a as i16 as u64,
            Extsw => a as i32 as u64,
            Extub => a & 0xff,
            Extuh => a & 0xffff,
            Extuw => a & 0xffff_ffff,
            Fitod => (a as i64 as f64).to_bits(),
            Fdtoi => x() as i64 as u64,
            Fstod => f64::from(f32::from_bits(a as u32)).to_bits(),
            Fdtos => (x() as f32).to_bits().into(),
            Movi | Gens | Genu => b,
            App => a << 16 | b,
            _ => return None,
        })
    }
}
