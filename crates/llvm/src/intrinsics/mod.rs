//! LLVM's intrinsic functions, expanded into instructions or calls of the library.

mod float;
mod integer;

use planum_ir::{Align, BinaryOp, CopyKind, InlineAsm, Intrinsic, Op, Type, Value, Wrap};
use planum_target::{Architecture, VaList};

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::calls::Argument;
use crate::lexer::show;
use crate::memory::Place;
use crate::types::Ty;

/// They say something to an optimizer or a debugger, and do nothing.
const IDLE: [&str; 10] = [
    "lifetime.",
    "dbg.",
    "assume",
    "experimental.noalias.scope.decl",
    "va_end",
    "donothing",
    "sideeffect",
    "fake.use",
    "invariant.end",
    "var.annotation",
];

/// A name without the types at its end: `umul.with.overflow` of `umul.with.overflow.i32`.
fn stem(name: &str) -> &str {
    let is_type = |piece: &str| {
        piece.starts_with(['i', 'f', 'v', 'p'])
            && piece[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let len: usize = name
        .split('.')
        .take_while(|piece| !is_type(piece))
        .map(|piece| piece.len() + 1)
        .sum();
    &name[..len.saturating_sub(1)]
}

impl Body<'_, '_> {
    pub fn intrinsic(&mut self, name: &[u8], result: Ty) -> Result<Val> {
        let start = self.m.lexer;
        let name = show(name);
        if IDLE.iter().any(|idle| name.starts_with(idle)) {
            self.m.lexer.skip_line();
            return Ok(Val {
                ty: Ty::Void,
                parts: Parts::new(),
            });
        }
        self.m.lexer.advance();
        let arguments = self.arguments()?;
        self.m.attributes()?;
        let operands: Vec<Val> = arguments
            .iter()
            .map(|argument| argument.val.clone())
            .collect();
        let stem = stem(&name);
        let expanded = match (
            stem.strip_prefix("vector.reduce."),
            operands.first().map(|first| self.m.types.lane(first.ty)),
        ) {
            (None, Some(Ty::Ptr)) if stem == "eh.typeid.for" => {
                let selector =
                    self.b
                        .intrinsic(Type::I32, Intrinsic::SelectorOf, &operands[0].parts);
                Some(Val::one(Ty::Int(32), selector))
            }
            (Some(operation), _) => self.reduce(operation, &operands)?,
            (_, Some(Ty::Float(_))) => self.float_intrinsic(stem, result, &operands)?,
            _ => match self.machine_intrinsic(stem, &arguments, &operands)? {
                Some(value) if result == Ty::Void || self.b.ty(value) == Type::Void => Some(Val {
                    ty: Ty::Void,
                    parts: Parts::new(),
                }),
                Some(value) => Some(Val::one(result, value)),
                None => self.integer_intrinsic(stem, result, &operands)?,
            },
        };
        let Some(val) = expanded else {
            return start.fail(format!("the intrinsic 'llvm.{name}' is not supported"));
        };
        let fits = val.ty == result
            && val
                .parts
                .iter()
                .map(|&part| self.b.ty(part))
                .eq(self.m.types.part_types(result));
        if fits {
            Ok(val)
        } else {
            start.fail(format!("'llvm.{name}' has another type"))
        }
    }

    fn machine_intrinsic(
        &mut self,
        name: &str,
        arguments: &[Argument],
        operands: &[Val],
    ) -> Result<Option<Value>> {
        let known = |val: &Val| val.parts.first().and_then(|&part| self.b.as_bits(part));
        let pointer = |val: &Val| self.scalar(val, Ty::Ptr);
        let (result, kind, args) = match (name, operands) {
            (
                "threadlocal.address"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "ptr.annotation",
                [address, ..],
            ) => {
                return pointer(address).map(Some);
            }
            ("invariant.start", [_, address]) => return pointer(address).map(Some),
            ("load.relative", [table, offset]) => {
                return pointer(table)
                    .and_then(|table| self.load_relative(table, offset))
                    .map(Some);
            }
            ("ptrmask", [address, keep]) => {
                let address = pointer(address)?;
                let keep = self.index_value(keep, false)?;
                let index_type = self.b.index_type();
                let bits = self.b.bitcast(address, index_type);
                let kept = self.b.binary(BinaryOp::And, bits, keep);
                let step = self.b.binary(BinaryOp::Sub, kept, bits);
                return Ok(Some(self.b.index(address, step, 1)));
            }
            ("clear_cache", [_, _]) => {
                self.call_library("__clear_cache", Ty::Void, operands.to_vec())?;
                return Ok(Some(
                    operands[0]
                        .parts
                        .first()
                        .copied()
                        .map_or_else(|| self.mismatch(), Ok)?,
                ));
            }
            ("is.constant", [_]) => return Ok(Some(self.b.int(Type::I1, 0))),
            ("objectsize", [_, minimum, ..]) => {
                return Ok(Some(self.b.size(if known(minimum) == Some(0) {
                    -1
                } else {
                    0
                })));
            }
            ("va_start", [list]) => (Type::Void, Intrinsic::VaStart, Some(pointer(list)?)),
            ("stacksave", []) => (Type::Ptr, Intrinsic::StackSave, None),
            ("stackrestore", [mark]) => (Type::Void, Intrinsic::StackRestore, Some(pointer(mark)?)),
            ("prefetch", [address, ..]) => {
                (Type::Void, Intrinsic::Prefetch, Some(pointer(address)?))
            }
            ("debugtrap", []) => return Ok(self.breakpoint()),
            ("trap" | "ubsantrap", _) => (Type::Void, Intrinsic::Trap, None),
            ("frameaddress", [level]) if known(level) == Some(0) => {
                (Type::Ptr, Intrinsic::FrameAddress, None)
            }
            ("returnaddress", [level]) if known(level) == Some(0) => {
                (Type::Ptr, Intrinsic::ReturnAddress, None)
            }
            _ => return self.copy_intrinsic(name, arguments, operands),
        };
        Ok(Some(self.b.intrinsic(result, kind, args.as_slice())))
    }

    /// Stops in a debugger, or raises `SIGTRAP`. Either may let the program go on.
    fn breakpoint(&mut self) -> Option<Value> {
        let template = match self.b.target.record().architecture {
            Architecture::X86_64 => "int3",
            Architecture::Mips => "break",
            Architecture::Arm64 => "brk #0xf000",
            Architecture::Trips => return None,
        };
        let asm = self.b.asms.push(InlineAsm {
            template: template.into(),
            clobbers_memory: true,
            volatile: true,
            ..InlineAsm::default()
        });
        let args = self.b.make_list(&[]);
        Some(self.b.push(Op::Asm { asm, args }, Type::Void))
    }

    /// The intrinsics that copy or fill memory.
    fn copy_intrinsic(
        &mut self,
        name: &str,
        arguments: &[Argument],
        operands: &[Val],
    ) -> Result<Option<Value>> {
        let is_set =
            |flag: &Val| flag.parts.first().and_then(|&part| self.b.as_bits(part)) != Some(0);
        let align_of = |count: usize| {
            arguments[..count]
                .iter()
                .map(|argument| argument.attributes.align)
                .min()
                .flatten()
                .unwrap_or_default()
        };
        let pointer = |val: &Val| self.scalar(val, Ty::Ptr);
        Ok(Some(match (name, operands) {
            ("memcpy" | "memcpy.inline" | "memmove", [to, from, size, volatile]) => {
                let to = pointer(to)?;
                let from = pointer(from)?;
                let volatile = is_set(volatile);
                let kind = if name == "memmove" {
                    CopyKind::Overlapping
                } else {
                    CopyKind::Disjoint
                };
                let size = self.index_value(size, false)?;
                self.b.push(
                    Op::Copy {
                        to,
                        from,
                        size,
                        align: align_of(2),
                        kind,
                        volatile,
                    },
                    Type::Void,
                )
            }
            ("memset" | "memset.inline", [to, byte, size, volatile]) => {
                let to = pointer(to)?;
                let byte = self.scalar(byte, Ty::Int(8))?;
                let volatile = is_set(volatile);
                let size = self.index_value(size, false)?;
                self.b.push(
                    Op::Fill {
                        to,
                        byte,
                        size,
                        align: align_of(1),
                        volatile,
                    },
                    Type::Void,
                )
            }
            ("va_copy", [to, from]) => {
                let to = pointer(to)?;
                let from = pointer(from)?;
                let word = u64::from(self.b.target.pointer_bytes());
                let size = match self.b.target.record().convention.va_list {
                    VaList::Pointer => word,
                    VaList::X86_64 => 24,
                    VaList::Arm64 => 32,
                };
                self.b.copy(to, from, size, Align::of(word))
            }
            _ => return Ok(None),
        }))
    }

    fn load_relative(&mut self, table: Value, offset: &Val) -> Result<Value> {
        if !matches!(self.b.op(table), Op::Global { global, offset: 0 } if self.m.relative_tables.contains(global))
        {
            return self
                .m
                .unsupported("'llvm.load.relative' on anything but a table of this module");
        }
        let offset = self.index_value(offset, true)?;
        let scale = self.b.target.pointer_bytes() / 4;
        let entry = self.b.index(table, offset, scale);
        Ok(self
            .load(Ty::Ptr, Place::plain(entry, self.m.types.align(Ty::Ptr)))?
            .parts[0])
    }

    fn reduce(&mut self, operation: &str, operands: &[Val]) -> Result<Option<Val>> {
        let Some(vector) = operands
            .last()
            .filter(|last| self.m.types.vector(last.ty).is_some())
        else {
            return self.mismatch();
        };
        let ty = self.m.types.lane(vector.ty);
        let lanes = self
            .lanes(vector)
            .into_iter()
            .map(|lane| Val::one(ty, lane));
        let mut terms = operands[..operands.len() - 1].iter().cloned().chain(lanes);
        let mut total = terms.next();
        for term in terms {
            let Some(sum) = total else { break };
            total = match (
                crate::body::arithmetic::binary_op(operation.as_bytes()),
                operation,
            ) {
                (Some(op), _) => Some(self.binary(op, Wrap::empty(), &sum, &term)?),
                (_, "fmin" | "fmax") => Some(self.math_function(operation, ty, &[sum, term])?),
                _ => self.integer_intrinsic(operation, ty, &[sum, term])?,
            };
        }
        Ok(total)
    }
}
