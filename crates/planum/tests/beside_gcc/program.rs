//! Random functions with many live variables, which call the earlier ones through random
//! signatures.

use crate::Random;
use crate::expression::Expressions;
use crate::types::{Place, Scalar, Type, Types};

const FUNCTIONS: usize = 8;
const UNSIGNED: Scalar = Scalar::Int {
    bits: 32,
    signed: false,
};

const PRELUDE: &str = r#"
#include <stdarg.h>
int printf(const char *, ...);
typedef signed char s8; typedef short s16; typedef int s32; typedef long long s64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
#ifdef __SIZEOF_INT128__
typedef __int128 s128; typedef unsigned __int128 u128;
#endif
#define QUOTIENT(T, a, b) ({ T both[] = {a, b}; both[1] && both[1] != (T)-1 ? both[0] / both[1] : both[0]; })
#define REMAINDER(T, a, b) ({ T both[] = {a, b}; both[1] && both[1] != (T)-1 ? both[0] % both[1] : both[1]; })
#define RATIO(T, a, b) ({ T both[] = {a, b}; both[1] ? both[0] / both[1] : both[0]; })
#define ROTATE(T, a, b) ({ T x = a; int n = b & (8 * sizeof x - 1); (T)(x * 1u << n | x >> (-n & (8 * sizeof x - 1))); })
#define OVERFLOWS(op, T, a, b) ({ T result; __builtin_##op##_overflow(a, b, &result) ? ~result : result; })
#define TRUNCATED(F, T, low, high, a) ({ F real = a; real > low && real < high ? (T)real : 5; })
extern u64 sum; extern int fuel;
void see(u64), see_real(long double);
"#;

/// Every variable is seen at the end of its function, so that all stay alive.
const RUNTIME: &str = r#"
u64 sum; int fuel;
void see(u64 bits) { sum = (sum ^ bits) * 0x100000001b3 + (sum >> 40); }
void see_real(long double real) {
    union { double real; u64 bits; } high = {real + 0.0}, low = {real - high.real + 0.0};
    see(real != real ? 1 : high.bits);
    see(low.real != low.real ? 1 : low.bits);
}
"#;

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
}

#[derive(Clone)]
struct Signature {
    name: String,
    result: Type,
    params: Vec<Variable>,
    /// How many parameters come before the `...`, if that is not all.
    fixed: usize,
}

impl Signature {
    fn declaration(&self) -> String {
        let mut params: Vec<_> = self.params[..self.fixed]
            .iter()
            .map(|p| format!("{} {}", p.ty.name, p.name))
            .collect();
        params.extend((self.fixed < self.params.len()).then(|| "...".into()));
        format!("{} {}({})", self.result.name, self.name, params.join(", "))
    }
}

struct Generator {
    random: Random,
    types: Types,
    callees: Vec<Signature>,
    variables: Vec<Variable>,
    places: Vec<Place>,
    /// For the names of loop counters and labels.
    names: usize,
}

/// `ONLY_EVEN` or `ONLY_ODD` leaves out half of the functions.
pub fn generate(mut random: Random, has_int128: bool) -> String {
    let types = Types::new(&mut random, has_int128);
    let mut text = format!("{PRELUDE}{}", types.definitions);
    let mut generator = Generator {
        random,
        types,
        callees: Vec::new(),
        variables: Vec::new(),
        places: Vec::new(),
        names: 0,
    };
    for number in 0..FUNCTIONS {
        let signature = generator.signature(number);
        let (head, body, other) = (
            signature.declaration(),
            generator.body(&signature),
            ["ODD", "EVEN"][number % 2],
        );
        text += &format!("{head};\n#ifndef ONLY_{other}\n{head} {{\n{body}}}\n#endif\n");
        generator.callees.push(signature);
    }
    text + &format!(
        "#ifndef ONLY_ODD\n{RUNTIME}int main(void) {{\n{}}}\n#endif\n",
        generator.main()
    )
}

impl Generator {
    fn expressions(&mut self) -> Expressions<'_> {
        Expressions {
            random: &mut self.random,
            types: &self.types,
            places: &self.places,
        }
    }

    fn signature(&mut self, number: usize) -> Signature {
        let count = 1 + self.random.below(14);
        let fixed = if self.random.one_in(4) {
            1 + self.random.below(count)
        } else {
            count
        };
        let mut param = |at: usize| {
            let ty = self.types.any(&mut self.random);
            let is_promoted = fixed < count && at + 1 >= fixed;
            let promoted = ty
                .as_scalar()
                .filter(|_| is_promoted)
                .map(|scalar| Type::of(scalar.promoted()));
            Variable {
                name: format!("p{at}"),
                ty: promoted.unwrap_or(ty),
            }
        };
        let params = (0..count).map(&mut param).collect();
        Signature {
            name: format!("f{number}"),
            result: self.types.any(&mut self.random),
            params,
            fixed,
        }
    }

    fn add(&mut self, variable: &Variable) {
        self.places.extend(variable.ty.places(&variable.name));
        self.variables.push(variable.clone());
    }

    /// Statements that define a variable and give a value to all its places.
    fn define(&mut self, name: &str, ty: &Type) -> String {
        let assign =
            |place: Place| format!(" {} = {};", place.text, self.expressions().of(place.ty, 1));
        format!(
            "{} {name};{}\n",
            ty.name,
            ty.places(name).into_iter().map(assign).collect::<String>()
        )
    }

    fn body(&mut self, signature: &Signature) -> String {
        (self.variables, self.places) = Default::default();
        let mut text = String::new();
        if let unnamed @ [_, ..] = &signature.params[signature.fixed..] {
            text += &format!("va_list list; va_start(list, p{});\n", signature.fixed - 1);
            text.extend(unnamed.iter().map(|Variable { name, ty }| {
                format!("{0} {name} = va_arg(list, {0});\n", ty.name)
            }));
        }
        signature.params.iter().for_each(|param| self.add(param));
        for number in 0..1 + self.random.below(16) {
            let ty = if number == 0 {
                signature.result.clone()
            } else {
                self.types.any(&mut self.random)
            };
            let variable = Variable {
                name: format!("v{number}"),
                ty,
            };
            text += &self.define(&variable.name, &variable.ty);
            self.add(&variable);
        }
        text.extend((0..3).map(|_| self.statements(2)));
        text.extend(self.places.iter().map(seen));
        text + "return v0;\n"
    }

    fn main(&mut self) -> String {
        let counter = Variable {
            name: "round".into(),
            ty: Type::of(UNSIGNED),
        };
        (self.variables, self.places) = (Vec::new(), counter.ty.places(&counter.name));
        let calls = self.callees.clone().into_iter().map(|callee| {
            format!(
                "fuel = 30; {} printf(\"{} %llx\\n\", sum);\n",
                self.call(&callee),
                callee.name
            )
        });
        format!(
            "for (u32 round = 0; round < 4; round++) {{\n{}}}\n",
            calls.collect::<String>()
        )
    }

    fn variable_of(&mut self, ty: &Type) -> Option<String> {
        let fitting: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| variable.ty.name == ty.name)
            .collect();
        (!fitting.is_empty()).then(|| self.random.pick(&fitting).name.clone())
    }

    fn call(&mut self, callee: &Signature) -> String {
        let (mut text, mut args) = ("{ ".to_string(), Vec::new());
        for Variable { name, ty } in &callee.params {
            args.push(match ty.as_scalar() {
                Some(scalar) => self.expressions().of(scalar, 0),
                None => self.variable_of(ty).unwrap_or_else(|| {
                    text += &self.define(&format!("for_{name}"), ty);
                    format!("for_{name}")
                }),
            });
        }
        let call = format!("{}({})", callee.name, args.join(", "));
        text + &match self.variable_of(&callee.result) {
            Some(variable) => format!("{variable} = {call}; }}\n"),
            None => {
                let sights: String = callee.result.places("got").iter().map(seen).collect();
                format!("{} got = {call}; {sights}}}\n", callee.result.name)
            }
        }
    }

    fn statements(&mut self, depth: usize) -> String {
        (0..1 + self.random.below(3))
            .map(|_| self.statement(depth))
            .collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.random.below(10) {
            0..=3 if depth > 0 => self.control(depth - 1),
            4 if !self.callees.is_empty() => {
                let callee = self.random.pick(&self.callees);
                format!("if (fuel-- > 0) {}", self.call(&callee))
            }
            5 | 6 => self.whole_assignment(),
            _ => {
                let place = self.random.pick(&self.places);
                format!("{} = {};\n", place.text, self.expressions().of(place.ty, 2))
            }
        }
    }

    /// Exchanges make cycles of moves on edges.
    fn whole_assignment(&mut self) -> String {
        let Variable { name, ty } = self.random.pick(&self.variables);
        let other = self.variable_of(&ty).expect("there is at least that one");
        if !ty.is_vector {
            return format!(
                "{{ {} kept = {name}; {name} = {other}; {other} = kept; }}\n",
                ty.name
            );
        }
        let operators: &[&str] = if matches!(ty.lane(), Scalar::Float(_)) {
            &["+", "-", "*"]
        } else {
            &["+", "-", "*", "^", "&"]
        };
        let operand = if self.random.one_in(3) {
            self.expressions().of(ty.lane(), 0)
        } else {
            other
        };
        format!(
            "{name} = {name} {} {operand};\n",
            self.random.pick(operators)
        )
    }

    fn control(&mut self, depth: usize) -> String {
        self.names += 1;
        let (n, condition, selector) = (
            self.names,
            self.expressions().condition(1),
            self.expressions().of(UNSIGNED, 0),
        );
        let (first, second) = (self.statements(depth), self.statements(depth));
        match self.random.below(7) {
            0 | 1 => format!("if ({condition}) {{\n{first}}} else {{\n{second}}}\n"),
            2 | 3 => {
                let exit = self.random.pick(&["break", "continue"]);
                format!(
                    "for (u32 i{n} = {selector} % 6; i{n}; i{n}--) {{\n{first}if ({condition}) {exit};\n{second}}}\n"
                )
            }
            // A loop with two ways in.
            4 => format!(
                "{{ int i{n} = 3; if ({condition}) goto in{n}; do {{\n{first}in{n}:\n{second}}} while (--i{n}); }}\n"
            ),
            5 => format!(
                "{{ void *to[] = {{&&a{n}, &&b{n}}}; goto *to[{selector} & 1]; }} a{n}:\n{first}b{n}:\n{second}"
            ),
            _ => {
                let step = self.random.pick(&[1, 1, 3, 1000]);
                let cases: String = (0..2 + self.random.below(7))
                    .map(|case| {
                        format!(
                            "case {}: {}{}",
                            case * step,
                            self.statement(0),
                            self.random.pick(&["break;", ""])
                        )
                    })
                    .collect();
                format!(
                    "switch ({selector} % 10 * {step}) {{\n{cases}{first}default:\n{second}}}\n"
                )
            }
        }
    }
}

fn seen(Place { text, ty }: &Place) -> String {
    match ty {
        Scalar::Float(_) => format!("see_real({text});\n"),
        Scalar::Int { bits: 128, .. } => format!("see({text}); see({text} >> 64);\n"),
        Scalar::Int { .. } => format!("see({text});\n"),
    }
}
