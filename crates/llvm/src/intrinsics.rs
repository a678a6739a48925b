//! LLVM's intrinsic functions, expanded into instructions or calls of the library.

use planum_ir::{
    Align, BinaryOp, CastOp, CopyKind, FloatCond, IntCond, Intrinsic, Op, SlotData, SlotKind, Type, UnaryOp, Value,
    Wrap,
};
use planum_target::Target;

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::calls::Argument;
use crate::constants::{Constant, mask};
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

/// They are the C library's functions of the same names.
const MATH: &str = "floor ceil trunc round roundeven rint nearbyint lround llround lrint llrint pow exp exp2 exp10 log log2 \
    log10 sin cos tan asin acos atan atan2 sinh cosh tanh fma ldexp sqrt";

/// A name without the types at its end: `umul.with.overflow` of `umul.with.overflow.i32`.
fn stem(name: &str) -> &str {
    let is_type =
        |piece: &str| piece.starts_with(['i', 'f', 'v', 'p']) && piece[1..].starts_with(|c: char| c.is_ascii_digit());
    let len: usize = name.split('.').take_while(|piece| !is_type(piece)).map(|piece| piece.len() + 1).sum();
    &name[..len.saturating_sub(1)]
}

impl Body<'_, '_> {
    pub fn intrinsic(&mut self, name: &[u8], result: Ty) -> Result<Val> {
        let (start, name) = (self.m.lexer, show(name));
        if IDLE.iter().any(|idle| name.starts_with(idle)) {
            self.m.lexer.skip_line();
            return Ok(Val { ty: Ty::Void, parts: Parts::new() });
        }
        self.m.lexer.advance();
        let arguments = self.arguments()?;
        self.m.attributes()?;
        let operands: Vec<Val> = arguments.iter().map(|argument| argument.val.clone()).collect();
        let stem = stem(&name);
        let expanded =
            match (stem.strip_prefix("vector.reduce."), operands.first().map(|first| self.m.types.lane(first.ty))) {
                (Some(operation), _) => self.reduce(operation, &operands)?,
                (_, Some(Ty::Float(_))) => self.float_intrinsic(stem, result, &operands)?,
                _ => match self.machine_intrinsic(stem, &arguments, &operands)? {
                    Some(value) if result == Ty::Void || self.b.ty(value) == Type::Void => {
                        Some(Val { ty: Ty::Void, parts: Parts::new() })
                    }
                    Some(value) => Some(Val::one(result, value)),
                    None => self.integer_intrinsic(stem, result, &operands)?,
                },
            };
        let Some(val) = expanded else { return start.fail(format!("the intrinsic 'llvm.{name}' is not supported")) };
        let fits =
            val.ty == result && val.parts.iter().map(|&part| self.b.ty(part)).eq(self.m.types.part_types(result));
        if fits { Ok(val) } else { start.fail(format!("'llvm.{name}' has another type")) }
    }

    fn machine_intrinsic(&mut self, name: &str, arguments: &[Argument], operands: &[Val]) -> Result<Option<Value>> {
        let known = |val: &Val| val.parts.first().and_then(|&part| self.b.as_bits(part));
        let align_of = |count: usize| {
            arguments[..count].iter().map(|argument| argument.attributes.align).min().flatten().unwrap_or_default()
        };
        let pointer = |val: &Val| self.scalar(val, Ty::Ptr);
        let (result, kind, args) = match (name, operands) {
            ("memcpy" | "memcpy.inline" | "memmove", [to, from, size, volatile]) => {
                let (to, from, volatile) = (pointer(to)?, pointer(from)?, known(volatile) != Some(0));
                let kind = if name == "memmove" { CopyKind::Overlapping } else { CopyKind::Disjoint };
                let size = self.index_value(size, false)?;
                return Ok(Some(
                    self.b.push(Op::Copy { to, from, size, align: align_of(2), kind, volatile }, Type::Void),
                ));
            }
            ("memset" | "memset.inline", [to, byte, size, volatile]) => {
                let (to, byte, volatile) = (pointer(to)?, self.scalar(byte, Ty::Int(8))?, known(volatile) != Some(0));
                let size = self.index_value(size, false)?;
                return Ok(Some(self.b.push(Op::Fill { to, byte, size, align: align_of(1), volatile }, Type::Void)));
            }
            ("va_copy", [to, from]) => {
                let (to, from, word) = (pointer(to)?, pointer(from)?, u64::from(self.b.target.pointer_bytes()));
                let size = if self.b.target == Target::X86_64 { 24 } else { word };
                return Ok(Some(self.b.copy(to, from, size, Align::of(word))));
            }
            (
                "threadlocal.address" | "launder.invariant.group" | "strip.invariant.group" | "ptr.annotation",
                [address, ..],
            ) => {
                return pointer(address).map(Some);
            }
            ("invariant.start", [_, address]) => return pointer(address).map(Some),
            ("load.relative", [table, offset]) => {
                return pointer(table).and_then(|table| self.load_relative(table, offset)).map(Some);
            }
            ("ptrmask", [address, keep]) => {
                let (address, keep, index_type) =
                    (pointer(address)?, self.index_value(keep, false)?, self.b.index_type());
                let bits = self.b.bitcast(address, index_type);
                let kept = self.b.binary(BinaryOp::And, bits, keep);
                let step = self.b.binary(BinaryOp::Sub, kept, bits);
                return Ok(Some(self.b.index(address, step, 1)));
            }
            ("clear_cache", [_, _]) => {
                self.call_library("__clear_cache", Ty::Void, operands.to_vec())?;
                return Ok(Some(operands[0].parts.first().copied().map_or_else(|| self.mismatch(), Ok)?));
            }
            ("is.constant", [_]) => return Ok(Some(self.b.int(Type::I1, 0))),
            ("objectsize", [_, minimum, ..]) => {
                return Ok(Some(self.b.size(if known(minimum) == Some(0) { -1 } else { 0 })));
            }
            ("va_start", [list]) => (Type::Void, Intrinsic::VaStart, Some(pointer(list)?)),
            ("stacksave", []) => (Type::Ptr, Intrinsic::StackSave, None),
            ("stackrestore", [mark]) => (Type::Void, Intrinsic::StackRestore, Some(pointer(mark)?)),
            ("prefetch", [address, ..]) => (Type::Void, Intrinsic::Prefetch, Some(pointer(address)?)),
            ("trap" | "debugtrap" | "ubsantrap", _) => (Type::Void, Intrinsic::Trap, None),
            ("frameaddress", [level]) if known(level) == Some(0) => (Type::Ptr, Intrinsic::FrameAddress, None),
            ("returnaddress", [level]) if known(level) == Some(0) => (Type::Ptr, Intrinsic::ReturnAddress, None),
            _ => return Ok(None),
        };
        Ok(Some(self.b.intrinsic(result, kind, args.as_slice())))
    }

    fn load_relative(&mut self, table: Value, offset: &Val) -> Result<Value> {
        if !matches!(self.b.op(table), Op::Global { global, offset: 0 } if self.m.relative_tables.contains(global)) {
            return self.m.unsupported("'llvm.load.relative' on anything but a table of this module");
        }
        let (offset, scale) = (self.index_value(offset, true)?, self.b.target.pointer_bytes() / 4);
        let entry = self.b.index(table, offset, scale);
        Ok(self.load(Ty::Ptr, Place::plain(entry, self.m.types.align(Ty::Ptr)))?.parts[0])
    }

    fn reduce(&mut self, operation: &str, operands: &[Val]) -> Result<Option<Val>> {
        let Some(vector) = operands.last().filter(|last| self.m.types.vector(last.ty).is_some()) else {
            return self.mismatch();
        };
        let ty = self.m.types.lane(vector.ty);
        let lanes = self.lanes(vector).into_iter().map(|lane| Val::one(ty, lane));
        let mut terms = operands[..operands.len() - 1].iter().cloned().chain(lanes);
        let mut total = terms.next();
        for term in terms {
            let Some(sum) = total else { break };
            total = match (crate::arithmetic::binary_op(operation.as_bytes()), operation) {
                (Some(op), _) => Some(self.binary(op, Wrap::empty(), &sum, &term)?),
                (_, "fmin" | "fmax") => Some(self.math_function(operation, ty, &[sum, term])?),
                _ => self.integer_intrinsic(operation, ty, &[sum, term])?,
            };
        }
        Ok(total)
    }

    fn integer_intrinsic(&mut self, name: &str, result: Ty, operands: &[Val]) -> Result<Option<Val>> {
        let Some(ty @ Ty::Int(bits)) = operands.first().map(|first| self.m.types.lane(first.ty)) else {
            return Ok(None);
        };
        let op = |name: &str| {
            crate::arithmetic::binary_op(name.as_bytes())
                .filter(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))
        };
        let is_signed = name.starts_with('s');
        if let (Some(op), [lhs, rhs]) =
            (name.strip_suffix(".with.overflow").and_then(|name| op(name.get(1..)?)), operands)
        {
            let (mut wrapped, overflowed) = self.checked(op, is_signed, lhs, rhs)?;
            wrapped.parts.push(overflowed);
            return Ok(Some(Val { ty: result, ..wrapped }));
        }
        if let ("experimental.cttz.elts", [mask, _]) = (name, operands) {
            let lanes = self.lanes(mask);
            let mut first = self.materialize(result, &Constant::Bits(lanes.len() as u128))?;
            for (index, lane) in lanes.into_iter().enumerate().rev() {
                let is_set = Val::one(Ty::Int(1), self.b.compare_imm(IntCond::Ne, lane, 0));
                let here = self.materialize(result, &Constant::Bits(index as u128))?;
                first = self.select(&is_set, &here, &first)?;
            }
            return Ok(Some(first));
        }
        let arity = match name {
            "expect" | "expect.with.probability" | "annotation" => return Ok(operands.first().cloned()),
            "ctpop" | "bswap" | "bitreverse" | "abs" | "ctlz" | "cttz" => 1,
            "smin" | "smax" | "umin" | "umax" | "scmp" | "ucmp" | "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" => {
                2
            }
            "fshl" | "fshr" => 3,
            _ => return Ok(None),
        };
        let Some(inputs) = operands.get(..arity).filter(|inputs| inputs.iter().all(|input| input.ty == inputs[0].ty))
        else {
            return self.mismatch();
        };
        let is_zero_excluded = operands.get(1).and_then(|flag| self.b.as_bits(*flag.parts.first()?)) == Some(1);
        let (inputs, result_lane) = (Vec::from_iter(inputs), self.m.types.lane(result));
        let expand = |this: &mut Self, lane: &[Value]| match (name, lane) {
            ("ctpop" | "ctlz" | "cttz", &[value]) => Ok(this.count_bits(name, bits, value, is_zero_excluded)),
            ("bswap" | "bitreverse", &[value]) => Ok(this.reverse(name == "bitreverse", bits, value)),
            ("abs", &[value]) => {
                let zero = this.b.func.int(this.b.func.ty(value), 0);
                let negated = this.int_binary(BinaryOp::Sub, Wrap::empty(), bits, zero, value);
                let is_negative = this.int_compare(IntCond::SLt, bits, value, zero);
                Ok(this.b.select(is_negative, negated, value))
            }
            ("smin" | "smax" | "umin" | "umax" | "scmp" | "ucmp", &[a, b]) => this.order(name, bits, a, b, result_lane),
            (_, &[a, b]) => {
                let op = if name.ends_with("add.sat") { BinaryOp::Add } else { BinaryOp::Sub };
                this.saturated(op, is_signed, &Val::one(ty, a), &Val::one(ty, b))
            }
            _ => Ok(this.funnel_shift(name == "fshl", bits, lane[0], lane[1], lane[2])),
        };
        self.map_lanes(result, &inputs, expand).map(Some)
    }

    /// The wrapped result, and whether it differs from the true one.
    fn checked(&mut self, op: BinaryOp, is_signed: bool, lhs: &Val, rhs: &Val) -> Result<(Val, Value)> {
        let (Ty::Int(bits), wrapped) = (lhs.ty, self.binary(op, Wrap::empty(), lhs, rhs)?) else {
            return self.mismatch();
        };
        if matches!(bits, 32 | 64) {
            let overflowed = self.b.overflowed(op, is_signed, lhs.parts[0], rhs.parts[0], wrapped.parts[0]);
            return Ok((wrapped, overflowed));
        }
        let roomy = Ty::Int(if op == BinaryOp::Mul { 2 * bits } else { bits + 1 }.max(32));
        let (lhs, rhs) = (self.cast_integer(lhs, roomy, is_signed)?, self.cast_integer(rhs, roomy, is_signed)?);
        let (exact, extended) =
            (self.binary(op, Wrap::empty(), &lhs, &rhs)?, self.cast_integer(&wrapped, roomy, is_signed)?);
        Ok((wrapped, self.compare(IntCond::Ne, &exact, &extended)?.parts[0]))
    }

    fn saturated(&mut self, op: BinaryOp, is_signed: bool, lhs: &Val, rhs: &Val) -> Result<Value> {
        let bits = self.m.types.bits(lhs.ty);
        let (wrapped, overflowed) = self.checked(op, is_signed, lhs, rhs)?;
        let limit = if is_signed {
            let sign = self.with_constant(BinaryOp::AShr, lhs, (bits - 1).into())?;
            self.with_constant(BinaryOp::Xor, &sign, mask(bits) >> 1)?
        } else {
            self.materialize(lhs.ty, &Constant::Bits(if op == BinaryOp::Add { mask(bits) } else { 0 }))?
        };
        Ok(self.b.select(overflowed, limit.parts[0], wrapped.parts[0]))
    }

    fn order(&mut self, name: &str, bits: u32, a: Value, b: Value, result: Ty) -> Result<Value> {
        let less = if name.starts_with('s') { IntCond::SLt } else { IntCond::ULt };
        let is_less = self.int_compare(less, bits, a, b);
        if !name.ends_with("cmp") {
            return Ok(if name.ends_with("min") { self.b.select(is_less, a, b) } else { self.b.select(is_less, b, a) });
        }
        let is_greater = self.int_compare(less, bits, b, a);
        let greater = self.cast_integer(&Val::one(Ty::Int(1), is_greater), result, false)?;
        let less = self.cast_integer(&Val::one(Ty::Int(1), is_less), result, false)?;
        Ok(self.binary(BinaryOp::Sub, Wrap::empty(), &greater, &less)?.parts[0])
    }

    fn count_bits(&mut self, name: &str, bits: u32, value: Value, is_zero_excluded: bool) -> Value {
        let (ty, value) = (self.b.ty(value), self.numeric(value));
        let (op, unused) = match name {
            "ctpop" => (UnaryOp::Popcount, 0),
            "cttz" => (UnaryOp::Ctz, 0),
            _ => (UnaryOp::Clz, self.width(value) - bits),
        };
        let mut count = self.b.unary(op, value);
        if unused > 0 {
            count = self.b.binary_imm(BinaryOp::Sub, count, unused.into());
        }
        if op != UnaryOp::Popcount && !is_zero_excluded {
            let (is_zero, all) =
                (self.b.compare_imm(IntCond::Eq, value, 0), self.b.func.int(self.b.func.ty(value), bits.into()));
            count = self.b.select(is_zero, all, count);
        }
        self.b.resize(CastOp::ZExt, count, ty)
    }

    /// Reverses the bytes, and if `bits_too` the bits in each.
    fn reverse(&mut self, bits_too: bool, bits: u32, value: Value) -> Value {
        let (ty, width) = (self.b.ty(value), self.width(value));
        let mut reversed = if width > 8 { self.b.unary(UnaryOp::ByteSwap, value) } else { value };
        for (distance, pattern) in [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().filter(|_| bits_too && bits > 1) {
            let keep = self.b.constant(ty, u128::from_le_bytes([pattern; 16]));
            let (low, high) =
                (self.b.binary(BinaryOp::And, reversed, keep), self.b.binary_imm(BinaryOp::LShr, reversed, distance));
            let (up, down) =
                (self.b.binary_imm(BinaryOp::Shl, low, distance), self.b.binary(BinaryOp::And, high, keep));
            reversed = self.b.binary(BinaryOp::Or, up, down);
        }
        if width > bits { self.b.binary_imm(BinaryOp::LShr, reversed, (width - bits).into()) } else { reversed }
    }

    fn funnel_shift(&mut self, is_left: bool, bits: u32, high: Value, low: Value, count: Value) -> Value {
        let ty = self.b.ty(high);
        if bits == 1 {
            return if is_left { high } else { low };
        }
        if high == low && bits == self.width(high) {
            let zero = self.b.int(ty, 0);
            let count = match self.b.as_bits(count) {
                _ if is_left => count,
                Some(known) => self.b.constant(ty, known.wrapping_neg() % u128::from(bits)),
                None => self.b.binary(BinaryOp::Sub, zero, count),
            };
            return self.b.binary(BinaryOp::RotateLeft, high, count);
        }
        let (kept, toward, other, back) = if is_left {
            (high, BinaryOp::Shl, low, BinaryOp::LShr)
        } else {
            (low, BinaryOp::LShr, high, BinaryOp::Shl)
        };
        let (near, far) = match self.b.as_bits(count).map(|count| (count % u128::from(bits)) as i64) {
            Some(0) => return kept,
            Some(count) => {
                (self.b.binary_imm(toward, kept, count), self.b.binary_imm(back, other, i64::from(bits) - count))
            }
            None => {
                // Two steps, since the whole width is no valid count.
                let (count, most) =
                    (self.b.binary_imm(BinaryOp::URem, count, bits.into()), self.b.int(ty, (bits - 1).into()));
                let (other, rest) = (self.b.binary_imm(back, other, 1), self.b.binary(BinaryOp::Sub, most, count));
                (self.b.binary(toward, kept, count), self.b.binary(back, other, rest))
            }
        };
        let joined = self.b.binary(BinaryOp::Or, near, far);
        self.masked(joined, bits)
    }

    /// Calls the variant of a mathematical function that suits the first operand, for each lane.
    pub fn math_function(&mut self, name: &str, result: Ty, operands: &[Val]) -> Result<Val> {
        let lane_types: Vec<Ty> = operands.iter().map(|operand| self.m.types.lane(operand.ty)).collect();
        let (name, result_lane) = (math_name(name, lane_types[0]), self.m.types.lane(result));
        self.map_lanes(result, &Vec::from_iter(operands), |this, lane| {
            let arguments = lane_types.iter().zip(lane).map(|(&ty, &value)| Val::one(ty, value));
            Ok(this.call_library(&name, result_lane, arguments)?.parts[0])
        })
    }

    fn float_intrinsic(&mut self, name: &str, result: Ty, operands: &[Val]) -> Result<Option<Val>> {
        let (ty, inputs) = (self.m.types.lane(operands[0].ty), Vec::from_iter(operands));
        let is_hardware = matches!(ty, Ty::Float(Type::F32 | Type::F64));
        let mut each =
            |expand: &dyn Fn(&mut Self, &[Value]) -> Result<Value>| self.map_lanes(result, &inputs, expand).map(Some);
        match (name, operands) {
            ("fabs", [_]) => each(&|this, lane| Ok(this.b.unary(UnaryOp::FAbs, lane[0]))),
            ("sqrt", [_]) if is_hardware => each(&|this, lane| Ok(this.b.unary(UnaryOp::FSqrt, lane[0]))),
            ("copysign", [a, b]) if a.ty == b.ty => each(&|this, lane| {
                let (magnitude, is_negative) =
                    (this.b.unary(UnaryOp::FAbs, lane[0]), this.float_fields(ty, lane[1])?.0);
                let negated = this.b.unary(UnaryOp::FNeg, magnitude);
                Ok(this.b.select(is_negative, negated, magnitude))
            }),
            ("is.fpclass", [_, _]) => each(&|this, lane| this.is_in_classes(ty, lane[0], lane[1])),
            ("fptosi.sat" | "fptoui.sat", [_]) => {
                each(&|this, lane| this.saturating_cast(name == "fptosi.sat", ty, lane[0], this.m.types.lane(result)))
            }
            ("fmuladd", [a, b, c]) => {
                let product = self.binary(BinaryOp::FMul, Wrap::empty(), a, b)?;
                self.binary(BinaryOp::FAdd, Wrap::empty(), &product, c).map(Some)
            }
            ("canonicalize" | "arithmetic.fence", [value]) => Ok(Some(value.clone())),
            ("is.constant", [_]) => Ok(Some(Val::one(Ty::Int(1), self.b.int(Type::I1, 0)))),
            ("minnum" | "minimumnum", _) => self.math_function("fmin", result, operands).map(Some),
            ("maxnum" | "maximumnum", _) => self.math_function("fmax", result, operands).map(Some),
            ("powi", [_, _]) => self.math_function("__powi", result, operands).map(Some),
            ("frexp" | "modf" | "sincos", [value]) if value.ty == ty => {
                self.with_outputs(name, result, value).map(Some)
            }
            _ if MATH.split(' ').any(|known| known == name) => self.math_function(name, result, operands).map(Some),
            _ => Ok(None),
        }
    }

    /// Calls a function that gives a second result, or both, through pointers.
    fn with_outputs(&mut self, name: &str, result: Ty, value: &Val) -> Result<Val> {
        let stored = match name {
            "frexp" => vec![Ty::Int(32)],
            "modf" => vec![value.ty],
            _ => vec![value.ty; 2],
        };
        let align = self.m.types.align(value.ty);
        let slots: Vec<Value> =
            stored.iter().map(|_| self.b.new_slot(SlotData { size: 16, align, kind: SlotKind::Plain })).collect();
        let arguments = std::iter::once(value.clone()).chain(slots.iter().map(|&slot| Val::one(Ty::Ptr, slot)));
        let direct = if name == "sincos" { Ty::Void } else { value.ty };
        let mut parts = self.call_library(&math_name(name, value.ty), direct, arguments)?.parts;
        for (ty, slot) in stored.into_iter().zip(slots) {
            parts.extend(self.load(ty, Place::plain(slot, align))?.parts);
        }
        Ok(Val { ty: result, parts })
    }

    /// Whether the sign bit is set, and the other bits as an integer.
    fn float_fields(&mut self, ty: Ty, value: Value) -> Result<(Value, Value)> {
        let bits = self.m.types.bits(ty);
        let [integer] = self.bitcast(&Val::one(ty, value), Ty::Int(bits))?.parts[..] else { return self.mismatch() };
        let zero = self.b.func.int(self.b.func.ty(integer), 0);
        Ok((self.int_compare(IntCond::SLt, bits, integer, zero), self.masked(integer, bits - 1)))
    }

    /// Each class is a range of magnitudes. The mask's bits run: two of NaN, then from minus to plus infinity.
    fn is_in_classes(&mut self, ty: Ty, value: Value, classes: Value) -> Result<Value> {
        let Some(classes) = self.b.as_bits(classes) else { return self.mismatch() };
        let (bits, (is_negative, magnitude)) = (self.m.types.bits(ty), self.float_fields(ty, value)?);
        let (fraction, leading_one) = match bits {
            32 => (23, 0),
            64 => (52, 0),
            80 => (64, 1 << 63),
            _ => (112, 0),
        };
        let infinity = mask(bits - 1) >> fraction << fraction | leading_one;
        let quiet = infinity | 1 << (fraction - 1 - u32::from(leading_one != 0));
        let by_sign = [(infinity, infinity), (1 << fraction, infinity - 1), (1, mask(fraction)), (0, 0)];
        let ranges = [(infinity + 1, quiet - 1), (quiet, mask(bits - 1))]
            .into_iter()
            .chain(by_sign)
            .chain(by_sign.into_iter().rev());
        let (integer, is_positive) = (self.b.ty(magnitude), self.b.binary_imm(BinaryOp::Xor, is_negative, 1));
        let mut holds = self.b.int(Type::I1, 0);
        for (bit, (least, most)) in ranges.enumerate().filter(|(bit, _)| classes >> bit & 1 != 0) {
            let (start, span) = (self.b.constant(integer, least), self.b.constant(integer, most - least));
            let distance = self.b.binary(BinaryOp::Sub, magnitude, start);
            let mut is_member = self.b.compare(IntCond::ULe, distance, span);
            if bit >= 2 {
                is_member = self.b.binary(BinaryOp::And, is_member, if bit < 6 { is_negative } else { is_positive });
            }
            holds = self.b.binary(BinaryOp::Or, holds, is_member);
        }
        Ok(holds)
    }

    fn saturating_cast(&mut self, is_signed: bool, from: Ty, value: Value, to: Ty) -> Result<Value> {
        let (Ty::Float(float @ (Type::F32 | Type::F64)), Ty::Int(bits)) = (from, to) else { return self.mismatch() };
        let mut result = self.cast(if is_signed { b"fptosi" } else { b"fptoui" }, &Val::one(from, value), to)?.parts[0];
        let (integer, above) = (self.b.ty(result), 2f64.powi((bits - u32::from(is_signed)) as i32));
        let (largest, below) = if is_signed { (mask(bits) >> 1, -above) } else { (mask(bits), 0.0) };
        for (cond, bound, limit) in [
            (FloatCond::OGe, above, largest),
            (FloatCond::OLe, below, mask(bits) ^ largest),
            (FloatCond::Unordered, 0.0, 0),
        ] {
            let bound = self.b.constant(
                float,
                if float == Type::F32 { (bound as f32).to_bits().into() } else { bound.to_bits().into() },
            );
            let (is_out, limit) = (self.b.float_compare(cond, value, bound), self.b.constant(integer, limit));
            result = self.b.select(is_out, limit, result);
        }
        Ok(result)
    }
}

fn math_name(name: &str, ty: Ty) -> String {
    let (suffix, mode) = match ty {
        Ty::Float(Type::F32) => ("f", "sf2"),
        Ty::Float(Type::F80) => ("l", "xf2"),
        Ty::Float(Type::F128) => ("f128", "tf2"),
        _ => ("", "df2"),
    };
    [name, if name == "__powi" { mode } else { suffix }].concat()
}
