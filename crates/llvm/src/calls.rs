//! Calls, parameters and results. LLVM IR has had the C calling convention applied, so what is left
//! is how LLVM's own back ends treat narrow integers, short vectors and first-class aggregates.

use planum_ir::{
    Aggregate, AggregateKind, Align, BinaryOp, CallFlags, CastOp, Field, GlobalId, Linkage, Op,
    Passing, Signature, SlotData, SlotKind, Type, Value,
};
use planum_target::{Architecture, Endian};

use crate::Result;
use crate::attributes::Attributes;
use crate::body::{Body, Header, Parts, Val};
use crate::lexer::Token;
use crate::memory::Place;
use crate::types::Ty;

pub struct Argument {
    pub val: Val,
    pub attributes: Attributes,
}

enum ResultForm {
    Nothing,
    Scalar(Type),
    /// Several registers, as an aggregate that the convention returns in them.
    Registers(Type),
    Memory,
}

impl<'a> Body<'_, 'a> {
    /// The type in which a part crosses a call.
    fn passed_type(&self, part: Type) -> Type {
        match part {
            Type::I1 | Type::I8 | Type::I16 => Type::I32,
            Type::Vector(vector) if vector.bytes() == 8 => Type::F64,
            _ => part,
        }
    }

    /// On big-endian MIPS a short piece of a struct lies at the top of its register.
    fn justification(&self, ty: Ty, attributes: &Attributes) -> i64 {
        match ty {
            Ty::Int(bits @ ..32)
                if attributes.in_register && self.b.target.endian() == Endian::Big =>
            {
                (32 - bits).into()
            }
            _ => 0,
        }
    }

    fn passed_parts(&mut self, val: &Val, is_signed: bool) -> Result<Parts> {
        if matches!(val.ty, Ty::Int(..32)) {
            return Ok(self.cast_integer(val, Ty::Int(32), is_signed)?.parts);
        }
        self.check_passable(val.ty)?;
        let pass = |&part: &Value| match (self.b.ty(part), self.passed_type(self.b.ty(part))) {
            (Type::I1 | Type::I8 | Type::I16, wider) => self.b.cast(CastOp::ZExt, part, wider),
            (_, passed) => self.b.bitcast(part, passed),
        };
        Ok(val.parts.iter().map(pass).collect())
    }

    fn received(&mut self, ty: Ty, passed: &[Value]) -> Result<Val> {
        if let Ty::Int(bits) = ty
            && let &[whole] = passed
        {
            return self.cast_integer(
                &Val::one(Ty::Int(self.width(whole)), whole),
                Ty::Int(bits),
                false,
            );
        }
        self.check_passable(ty)?;
        let receive = |(own, &part): (Type, &Value)| {
            if own.is_int() {
                self.b.resize(CastOp::ZExt, part, own)
            } else {
                self.b.bitcast(part, own)
            }
        };
        Ok(Val {
            ty,
            parts: self
                .m
                .types
                .part_types(ty)
                .into_iter()
                .zip(passed)
                .map(receive)
                .collect(),
        })
    }

    /// LLVM would pass such a vector in other registers than its lanes go in.
    fn check_passable(&self, ty: Ty) -> Result<()> {
        let is_split = self.m.types.vector(ty).is_some_and(|(_, count)| count > 1)
            && self.m.types.single(ty).is_none();
        if is_split {
            self.m.unsupported("passing a vector that fits no register")
        } else {
            Ok(())
        }
    }

    /// On AArch64, the aggregate for parts that travel in a row of registers or else all on the stack:
    /// two words, or up to four floats or vectors of one size.
    fn register_block(&mut self, parts: &[Type], align: Option<Align>) -> Result<Option<Type>> {
        if self.b.target.architecture() != Architecture::Arm64 || !(2..=4).contains(&parts.len()) {
            return Ok(None);
        }
        let is_word = |part: &Type| matches!(part, Type::I32 | Type::I64 | Type::Ptr);
        let stride = match parts {
            [first, second] if is_word(first) && is_word(second) => 8,
            [first, ..]
                if !first.is_int()
                    && *first != Type::Ptr
                    && parts.iter().all(|part| part == first) =>
            {
                self.b.size_of(*first)
            }
            _ => return Ok(None),
        };
        let offsets = (0..).step_by(stride as usize);
        let block = self.b.intern_aggregate(&Aggregate {
            kind: AggregateKind::Struct,
            size: stride * parts.len() as u32,
            align: align.unwrap_or(Align::of(stride.into())),
            fields: offsets
                .zip(parts)
                .map(|(offset, &ty)| Field { offset, ty })
                .collect(),
        });
        block.map_or_else(
            || self.fail("there are too many types"),
            |block| Ok(Some(block)),
        )
    }

    /// The same for an argument.
    fn argument_block(&mut self, ty: Ty, attributes: &Attributes) -> Result<Option<Type>> {
        if self.b.target.architecture() != Architecture::Arm64
            || self.m.types.vector(ty).is_some()
            || matches!(ty, Ty::Int(_))
        {
            return Ok(None);
        }
        let parts = self.m.types.part_types(ty).into_iter();
        let parts: Vec<Type> = parts.map(|part| self.passed_type(part)).collect();
        self.register_block(&parts, attributes.stack_align)
    }

    fn block_parts(&mut self, block: Value, ty: Ty) -> Parts {
        let count = self.m.types.part_types(ty).len() as u32;
        (0..count)
            .map(|index| self.b.extract(block, index))
            .collect()
    }

    fn result_form(&mut self, ty: Ty) -> Result<ResultForm> {
        let parts: Vec<Type> = self
            .m
            .types
            .part_types(ty)
            .into_iter()
            .map(|part| self.passed_type(part))
            .collect();
        if let Some(block) = self.register_block(&parts, None)? {
            return Ok(ResultForm::Registers(block));
        }
        let (first, second) = match parts[..] {
            [] => return Ok(ResultForm::Nothing),
            [only] => return Ok(ResultForm::Scalar(only)),
            [first, second] => (first, second),
            _ => return Ok(ResultForm::Memory),
        };
        let sizes = (self.b.size_of(first), self.b.size_of(second));
        let (kind, stride) = match self.b.target.record().architecture {
            Architecture::X86_64 if sizes.0 <= 8 && sizes.1 <= 8 => (AggregateKind::Struct, 8),
            Architecture::X86_64 if (first, second) == (Type::F80, Type::F80) => {
                (AggregateKind::Complex, 16)
            }
            Architecture::Mips
                if first == second
                    && (first.is_float() || matches!(first, Type::I32 | Type::I64)) =>
            {
                (AggregateKind::Complex, sizes.0)
            }
            Architecture::X86_64
            | Architecture::Arm64
            | Architecture::Mips
            | Architecture::Trips => {
                return Ok(ResultForm::Memory);
            }
        };
        let fields = [
            Field {
                offset: 0,
                ty: first,
            },
            Field {
                offset: stride,
                ty: second,
            },
        ]
        .into_iter()
        .collect();
        let pair = self.b.intern_aggregate(&Aggregate {
            kind,
            size: 2 * stride,
            align: Align::of(stride.into()),
            fields,
        });
        pair.map_or_else(
            || self.fail("there are too many types"),
            |pair| Ok(ResultForm::Registers(pair)),
        )
    }

    /// Refuses a result that planum returns in memory and LLVM in registers, if code that LLVM has
    /// compiled could meet it. `callee` is `None` for an indirect call.
    fn check_result_in_memory(&mut self, ty: Ty, callee: Option<GlobalId>) -> Result<()> {
        if callee.is_some_and(|callee| self.m.module.globals[callee].linkage == Linkage::Internal) {
            return Ok(());
        }
        let (integer_registers, other_registers) = match self.b.target.record().architecture {
            Architecture::X86_64 => (3, 6),
            Architecture::Arm64 => (8, 8),
            Architecture::Mips => (4, 4),
            Architecture::Trips => return Ok(()),
        };
        let mut words = 0;
        let mut others = 0;
        for part in self.m.types.part_types(ty) {
            if part.is_int() || part == Type::Ptr {
                words += self.b.size_of(part).div_ceil(self.b.target.pointer_bytes());
            } else {
                others += 1;
            }
        }
        if words <= integer_registers && others <= other_registers {
            return self
                .m
                .unsupported("between modules, a result in more than two registers");
        }
        Ok(())
    }

    fn passing(&self, attributes: &Attributes, index: usize, result: Ty) -> Result<Passing> {
        Ok(match attributes.by_value {
            Some(ty) => {
                let Ok(size) = u32::try_from(self.m.types.size(ty)) else {
                    return self.fail("an argument is too large");
                };
                Passing::ByValue {
                    size,
                    align: attributes.align.unwrap_or_else(|| self.m.types.align(ty)),
                }
            }
            None if attributes.is_result && index == 0 && result == Ty::Void => Passing::Result,
            None => Passing::Direct,
        })
    }

    fn signature(&mut self, mut passing: Vec<Passing>, fixed: Option<usize>) -> planum_ir::SigRef {
        while passing.pop_if(|last| *last == Passing::Direct).is_some() {}
        self.b.intern_signature(Signature {
            fixed: fixed.map(|fixed| fixed as u32),
            passing,
            is_microsoft: false,
        })
    }

    pub fn receive_parameters(&mut self, header: Header<'a>) -> Result<()> {
        let entry = self.b.block;
        let mut passing = Vec::new();
        match self.result_form(self.result)? {
            ResultForm::Nothing => {}
            ResultForm::Scalar(ty) | ResultForm::Registers(ty) => self.b.result = ty,
            ResultForm::Memory => {
                self.check_result_in_memory(self.result, Some(self.b.id))?;
                self.result_pointer = Some(self.b.add_param(entry, Type::Ptr));
                passing.push(Passing::Result);
            }
        }
        for parameter in header.parameters {
            let mut passed = Parts::new();
            if let Some(block) = self.argument_block(parameter.ty, &parameter.attributes)? {
                passing.push(Passing::Direct);
                let block = self.b.add_param(entry, block);
                passed = self.block_parts(block, parameter.ty);
            } else {
                for part in self.m.types.part_types(parameter.ty) {
                    passing.push(self.passing(
                        &parameter.attributes,
                        passing.len(),
                        self.result,
                    )?);
                    let ty = self.passed_type(part);
                    passed.push(self.b.add_param(entry, ty));
                }
            }
            if let shift @ 1.. = self.justification(parameter.ty, &parameter.attributes) {
                passed[0] = self.b.binary_imm(BinaryOp::LShr, passed[0], shift);
            }
            let val = self.received(parameter.ty, &passed)?;
            self.define(parameter.name, val.into())?;
        }
        let fixed = header.is_variadic.then_some(passing.len());
        self.b.sig = self.signature(passing, fixed);
        Ok(())
    }

    /// The operand of the `return` that gives `val`.
    pub fn give_result(&mut self, val: &Val) -> Result<Option<Value>> {
        if val.ty != self.result {
            return self.mismatch();
        }
        if let Some(pointer) = self.result_pointer {
            return self
                .store(val, Place::plain(pointer, self.m.types.align(val.ty)))
                .map(|()| None);
        }
        let parts = self.passed_parts(val, self.is_result_signed)?;
        let pair = self.b.result;
        Ok(if parts.len() >= 2 {
            Some(self.b.build(pair, &parts))
        } else {
            parts.first().copied()
        })
    }

    pub fn call(&mut self) -> Result<Val> {
        let mut attributes = self.m.attributes()?;
        let result = self.m.value_type()?;
        let mut fixed = None;
        if self.m.lexer.eat(b'(') {
            let is_type = self.m.list(b')', |m| {
                if m.lexer.eat_word("...") {
                    Ok(false)
                } else {
                    m.ty().map(|_| true)
                }
            })?;
            fixed = is_type.iter().position(|is_type| !is_type);
        }
        match self.m.lexer.token {
            Token::Word(b"asm") => return self.inline_assembly(result),
            Token::Global(name) if name.starts_with(b"llvm.") => {
                return self.intrinsic(&name[b"llvm.".len()..], result);
            }
            _ => {}
        }
        let callee = self.value(Ty::Ptr)?.parts[0];
        let arguments = self.arguments()?;
        self.m.add_attributes(&mut attributes)?;
        if self.m.lexer.token == Token::Mark(b'[') {
            return self.m.unsupported("an operand bundle");
        }
        let is_declared_so = match self.b.op(callee) {
            Op::Global { global, .. } => self.m.returns_twice.contains(global),
            _ => false,
        };
        let flags = if attributes.returns_twice || is_declared_so {
            CallFlags::RETURNS_TWICE
        } else {
            CallFlags::empty()
        };
        self.emit_call(callee, result, &arguments, fixed, flags)
    }

    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.m.lexer.mark(b'(')?;
        let mut arguments = Vec::new();
        while !self.m.lexer.eat(b')') {
            if !arguments.is_empty() {
                self.m.lexer.mark(b',')?;
            }
            let ty = self.m.value_type()?;
            let attributes = self.m.attributes()?;
            arguments.push(Argument {
                val: self.value(ty)?,
                attributes,
            });
        }
        Ok(arguments)
    }

    /// `fixed` counts the arguments before the `...` of a variadic callee.
    pub fn emit_call(
        &mut self,
        callee: Value,
        result: Ty,
        arguments: &[Argument],
        fixed: Option<usize>,
        flags: CallFlags,
    ) -> Result<Val> {
        let form = self.result_form(result)?;
        let align = self.m.types.align(result);
        let mut args = Vec::new();
        let mut passing = Vec::new();
        if let ResultForm::Memory = form {
            let direct = match *self.b.op(callee) {
                Op::Global { global, .. } => Some(global),
                _ => None,
            };
            self.check_result_in_memory(result, direct)?;
            args.push(self.b.new_slot(SlotData {
                size: self.m.types.size(result) as u32,
                align,
                kind: SlotKind::Plain,
            }));
            passing.push(Passing::Result);
        }
        let mut fixed_parts = args.len();
        for (index, Argument { val, attributes }) in arguments.iter().enumerate() {
            let mut parts = self.passed_parts(val, attributes.is_signed)?;
            if let Some(block) = self.argument_block(val.ty, attributes)? {
                parts = [self.b.build(block, &parts)].into_iter().collect();
            }
            for part in parts {
                passing.push(self.passing(attributes, args.len(), result)?);
                let shift = self.justification(val.ty, attributes);
                args.push(if shift == 0 {
                    part
                } else {
                    self.b.binary_imm(BinaryOp::Shl, part, shift)
                });
            }
            if fixed.is_some_and(|fixed| index < fixed) {
                fixed_parts = args.len();
            }
        }
        let sig = self.signature(passing, fixed.map(|_| fixed_parts));
        let ty = if let ResultForm::Scalar(ty) | ResultForm::Registers(ty) = form {
            ty
        } else {
            Type::Void
        };
        let call = self.b.call(ty, callee, &args, sig, flags);
        match form {
            ResultForm::Nothing => Ok(Val {
                ty: result,
                parts: Parts::new(),
            }),
            ResultForm::Scalar(_) => self.received(result, &[call]),
            ResultForm::Registers(_) => {
                let parts = self.block_parts(call, result);
                self.received(result, &parts)
            }
            ResultForm::Memory => self.load(result, Place::plain(args[0], align)),
        }
    }

    pub fn call_library(
        &mut self,
        name: &str,
        result: Ty,
        operands: impl IntoIterator<Item = Val>,
    ) -> Result<Val> {
        let function = self.m.library_function(name)?;
        let callee = self.b.global_address(function, 0);
        let arguments: Vec<_> = operands
            .into_iter()
            .map(|val| Argument {
                val,
                attributes: Attributes::default(),
            })
            .collect();
        self.emit_call(callee, result, &arguments, None, CallFlags::empty())
    }
}
