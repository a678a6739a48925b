//! Inline assembly, from LLVM's notation back to GCC's.

use planum_ir::{Aggregate, AggregateKind, Align, AsmOperand, AsmRole, Field, InlineAsm, Op, Type};

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::types::Ty;

/// `$1` and `${1:w}` become `%1` and `%w1`. Of `$(a$|b$)`, the first dialect is kept.
fn convert_template(template: &str) -> Option<String> {
    let (mut converted, mut rest) = (String::new(), template);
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
                converted += &if modifier == "uid" { "%=".into() } else { format!("%{modifier}{number}") };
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

fn add_constraint(asm: &mut InlineAsm, constraint: &str) {
    if let Some(clobber) = constraint.strip_prefix('~') {
        match clobber.trim_matches(['{', '}']) {
            "memory" => asm.clobbers_memory = true,
            "cc" | "flags" | "dirflag" | "fpsr" => {}
            register => asm.clobbers.push(register.into()),
        }
        return;
    }
    let letters = constraint.trim_start_matches(['=', '&', '*', '%']);
    let has = |mark: char| constraint[..constraint.len() - letters.len()].contains(mark);
    let (role, constraint) = match letters.parse() {
        _ if has('*') => (AsmRole::Memory { written: has('=') }, "m".into()),
        Ok(number) => (
            AsmRole::Tied(number),
            asm.operands.get(usize::from(number)).map_or(String::new(), |to| to.constraint.clone()),
        ),
        Err(_) if has('=') => (AsmRole::Output { early: has('&') }, convert_constraint(letters)),
        Err(_) => (AsmRole::Input, convert_constraint(letters)),
    };
    asm.operands.push(AsmOperand { role, constraint });
}

impl Body<'_, '_> {
    pub fn inline_assembly(&mut self, result: Ty) -> Result<Val> {
        self.m.lexer.advance();
        let volatile = self.m.lexer.eat_word("sideeffect");
        self.m.lexer.eat_word("alignstack");
        if self.m.lexer.eat_word("inteldialect") || self.m.lexer.eat_word("unwind") {
            return self.m.unsupported("assembly in Intel's syntax, or that unwinds,");
        }
        let Some(template) = convert_template(&self.m.lexer.text()?) else {
            return self.fail("the assembly has a stray '$'");
        };
        let mut asm = InlineAsm { template, volatile, ..InlineAsm::default() };
        self.m.lexer.mark(b',')?;
        self.m.lexer.text()?.split(',').filter(|text| !text.is_empty()).for_each(|text| add_constraint(&mut asm, text));
        let mut args = Vec::new();
        for argument in self.arguments()? {
            let [part] = argument.val.parts[..] else {
                return self.m.unsupported("an operand of this type in assembly");
            };
            args.push(self.numeric(part));
        }
        self.m.attributes()?;

        let outputs = self.m.types.part_types(result);
        let ty = match outputs[..] {
            [] => Some(Type::Void),
            [only] => Some(only),
            _ => {
                let fields = (0..).zip(&outputs).map(|(index, &ty)| Field { offset: 16 * index, ty }).collect();
                let size = 16 * outputs.len() as u32;
                self.b.intern_aggregate(&Aggregate { kind: AggregateKind::Struct, size, align: Align::of(8), fields })
            }
        };
        let Some(ty) = ty else { return self.fail("there are too many types") };
        let op = Op::Asm { asm: self.b.asms.push(asm), args: self.b.make_list(&args) };
        let whole = self.b.push(op, ty);
        let parts: Parts = match outputs.len() {
            1 => smallvec::smallvec![whole],
            count => (0..count as u32).map(|index| self.b.extract(whole, index)).collect(),
        };
        Ok(Val { ty: result, parts })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn templates_return_to_gccs_notation() {
        let converted = super::convert_template("mov$(l$|x$) $$1, ${0:k}; add %eax, $12 # ${:uid}");
        assert_eq!(converted.as_deref(), Some("movl $1, %k0; add %%eax, %12 # %="));
    }
}
