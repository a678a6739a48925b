//! Inline assembly, from LLVM's notation back to GCC's.

use planum_ir::{
    Aggregate, AggregateKind, Align, AsmOperand, AsmRole, Field, InlineAsm, Op, Type, Value,
};

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::calls::Argument;
use crate::memory::Place;
use crate::types::Ty;

/// `$1` and `${1:w}` become `%1` and `%w1`. Of `$(a$|b$)`, the first dialect is kept.
fn convert_template(template: &str) -> Option<String> {
    let mut converted = String::new();
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('$') {
        converted += &text.replace('%', "%%");
        rest = after.get(1..)?;
        match after.as_bytes()[0] {
            b'$' => converted.push('$'),
            b'(' | b')' => {}
            b'|' => rest = rest.split_once("$)")?.1,
            b'{' => {
                let inner;
                (inner, rest) = rest.split_once('}')?;
                let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                converted += &if modifier == "uid" {
                    "%=".into()
                } else {
                    format!("%{modifier}{number}")
                };
            }
            digit @ b'0'..=b'9' => converted.extend(['%', digit.into()]),
            _ => return None,
        }
    }
    Some(converted + &rest.replace('%', "%%"))
}

/// clang writes x86's single-register letters as registers.
fn convert_constraint(letters: &str) -> String {
    match letters {
        "{ax}" => "a".into(),
        "{bx}" => "b".into(),
        "{cx}" => "c".into(),
        "{dx}" => "d".into(),
        "{si}" => "S".into(),
        "{di}" => "D".into(),
        _ => letters.replace(['^', '*', '|'], ""),
    }
}

/// Returns whether it is an operand that is given by its address.
fn add_constraint(asm: &mut InlineAsm, constraint: &str) -> bool {
    if let Some(clobber) = constraint.strip_prefix('~') {
        match clobber.trim_matches(['{', '}']) {
            "memory" => asm.clobbers_memory = true,
            "cc" | "flags" | "dirflag" | "fpsr" => {}
            register => asm.clobbers.push(register.into()),
        }
        return false;
    }
    let letters = constraint.trim_start_matches(['=', '&', '*', '%']);
    let has = |mark: char| constraint[..constraint.len() - letters.len()].contains(mark);
    let is_indirect = has('*');
    let (role, constraint) = match letters.parse() {
        _ if has('*') && !letters.contains(['r', 'g', 'x', 'q', '{']) => {
            (AsmRole::Memory { written: has('=') }, "m".into())
        }
        Ok(number) => (
            AsmRole::Tied(number),
            asm.operands
                .get(usize::from(number))
                .map_or(String::new(), |to| to.constraint.clone()),
        ),
        Err(_) if has('=') => (
            AsmRole::Output { early: has('&') },
            convert_constraint(letters),
        ),
        Err(_) => (AsmRole::Input, convert_constraint(letters)),
    };
    asm.operands.push(AsmOperand { role, constraint });
    is_indirect
}

/// A value that a statement leaves in a register.
struct Output {
    ty: Type,
    /// Where it is to be stored, and as what, if it is not part of the call's result.
    home: Option<(Ty, Place)>,
}

impl Body<'_, '_> {
    pub fn inline_assembly(&mut self, result: Ty) -> Result<Val> {
        let (asm, is_indirect) = self.assembly_statement()?;
        let arguments = self.arguments()?;
        self.m.attributes()?;
        let (args, outputs) = self.assembly_operands(&asm, &is_indirect, arguments, result)?;
        let Some(ty) = self.output_type(&outputs) else {
            return self.fail("there are too many types");
        };
        let op = Op::Asm {
            asm: self.b.asms.push(asm),
            args: self.b.make_list(&args),
        };
        let whole = self.b.push(op, ty);
        let mut parts = Parts::new();
        for (index, output) in (0..).zip(&outputs) {
            let value = if outputs.len() == 1 {
                whole
            } else {
                self.b.extract(whole, index)
            };
            match output.home {
                Some((held, place)) => self.store(&Val::one(held, value), place)?,
                None => parts.push(value),
            }
        }
        Ok(Val { ty: result, parts })
    }

    /// Reads from `asm` to the constraints. Also gives, for each operand, whether it is passed by
    /// its address.
    fn assembly_statement(&mut self) -> Result<(InlineAsm, Vec<bool>)> {
        self.m.lexer.advance();
        let volatile = self.m.lexer.eat_word("sideeffect");
        self.m.lexer.eat_word("alignstack");
        if self.m.lexer.eat_word("inteldialect") || self.m.lexer.eat_word("unwind") {
            return self
                .m
                .unsupported("assembly in Intel's syntax, or that unwinds,");
        }
        let Some(template) = convert_template(&self.m.lexer.text()?) else {
            return self.fail("the assembly has a stray '$'");
        };
        let mut asm = InlineAsm {
            template,
            volatile,
            ..InlineAsm::default()
        };
        self.m.lexer.mark(b',')?;
        let constraints = self.m.lexer.text()?;
        let is_indirect: Vec<bool> = constraints
            .split(',')
            .filter(|text| !text.is_empty())
            .map(|text| add_constraint(&mut asm, text))
            .collect();
        Ok((asm, is_indirect))
    }

    /// An indirect operand that may be a register is one here, and is loaded or stored around the
    /// statement.
    fn assembly_operands(
        &mut self,
        asm: &InlineAsm,
        is_indirect: &[bool],
        arguments: Vec<Argument>,
        result: Ty,
    ) -> Result<(Vec<Value>, Vec<Output>)> {
        let mut arguments = arguments.into_iter();
        let mut results = self.m.types.part_types(result).into_iter();
        let mut args = Vec::new();
        let mut outputs = Vec::new();
        for (operand, &is_indirect) in asm.operands.iter().zip(is_indirect) {
            let is_output = matches!(operand.role, AsmRole::Output { .. });
            if is_output && !is_indirect {
                let Some(ty) = results.next() else {
                    return self.mismatch();
                };
                outputs.push(Output { ty, home: None });
                continue;
            }
            let Some(Argument {
                mut val,
                attributes,
            }) = arguments.next()
            else {
                return self.mismatch();
            };
            if is_indirect && !matches!(operand.role, AsmRole::Memory { .. }) {
                let held = attributes
                    .element
                    .map(|element| self.register_type(element));
                let Some((held, single)) =
                    held.and_then(|held| Some((held, self.m.types.single(held)?)))
                else {
                    return self.m.unsupported("an operand of this type in assembly");
                };
                let place = Place::plain(self.scalar(&val, Ty::Ptr)?, Align::BYTE);
                if is_output {
                    outputs.push(Output {
                        ty: single,
                        home: Some((held, place)),
                    });
                    continue;
                }
                val = self.load(held, place)?;
            }
            let [part] = val.parts[..] else {
                return self.m.unsupported("an operand of this type in assembly");
            };
            args.push(self.numeric(part));
        }
        if results.next().is_some() || arguments.next().is_some() {
            return self.mismatch();
        }
        Ok((args, outputs))
    }

    /// Several outputs are the fields of an aggregate.
    fn output_type(&mut self, outputs: &[Output]) -> Option<Type> {
        match outputs {
            [] => Some(Type::Void),
            [only] => Some(only.ty),
            _ => {
                let fields = (0..)
                    .zip(outputs)
                    .map(|(index, output)| Field {
                        offset: 16 * index,
                        ty: output.ty,
                    })
                    .collect();
                let size = 16 * outputs.len() as u32;
                self.b.intern_aggregate(&Aggregate {
                    kind: AggregateKind::Struct,
                    size,
                    align: Align::of(8),
                    fields,
                })
            }
        }
    }

    /// A small aggregate lies in a register as an integer.
    fn register_type(&self, ty: Ty) -> Ty {
        match self.m.types.size(ty) {
            size @ (1 | 2 | 4 | 8) if self.m.types.is_aggregate(ty) => Ty::Int(8 * size as u32),
            _ => ty,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn templates_return_to_gccs_notation() {
        let converted = super::convert_template("mov$(l$|x$) $$1, ${0:k}; add %eax, $12 # ${:uid}");
        assert_eq!(
            converted.as_deref(),
            Some("movl $1, %k0; add %%eax, %12 # %=")
        );
    }
}
