//! Picks the instruction, and translates those of control flow, aggregates and vectors.

use planum_ir::{Case, CastOp, IntCond, Likely, Op, Type, UnaryOp, Value, Wrap};
use planum_target::Rules;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::body::arithmetic::{binary_op, float_cond, int_cond};
use crate::body::{Body, Local, Parts, Val};
use crate::constants::Constant;
use crate::lexer::{Token, show};
use crate::types::{Composite, Ty};

impl Body<'_, '_> {
    pub fn instruction(&mut self) -> Result<Option<Local>> {
        let start = self.m.lexer;
        let Token::Word(opcode) = self.m.lexer.advance() else {
            return start.expected("an instruction");
        };
        let val = match opcode {
            b"load" => self.load_instruction()?,
            b"store" => return self.store_instruction().map(|()| None),
            b"getelementptr" => return self.element_pointer().map(Some),
            b"alloca" => self.alloca()?,
            b"tail" | b"notail" | b"call" => {
                if opcode == b"notail" {
                    self.b.options.rules |= Rules::NO_TAIL_CALLS;
                }
                self.m.lexer.eat_word("call");
                self.call()?
            }
            b"phi" => self.phi()?,
            b"icmp" | b"fcmp" => self.comparison(opcode == b"icmp")?,
            b"br" | b"ret" | b"switch" | b"indirectbr" | b"unreachable" => {
                return self.terminator(opcode).map(|()| None);
            }
            b"trunc" | b"zext" | b"sext" | b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi"
            | b"uitofp" | b"sitofp" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"bitcast" => {
                let operand = self.flags().and_then(|_| self.typed_value())?;
                self.m.lexer.keyword("to")?;
                let ty = self.m.value_type()?;
                self.cast(opcode, &operand, ty)?
            }
            b"select" => {
                let cond = self.flags().and_then(|_| self.typed_value())?;
                let then = self.next_value()?;
                let otherwise = self.next_value()?;
                self.select(&cond, &then, &otherwise)?
            }
            b"fneg" => {
                let operand = self.flags().and_then(|_| self.typed_value())?;
                self.map_lanes(operand.ty, &[&operand], |this, lane| {
                    Ok(this.b.unary(UnaryOp::FNeg, lane[0]))
                })?
            }
            b"frem" => {
                let (_, lhs, rhs) = self.two_operands()?;
                self.math_function("fmod", lhs.ty, &[lhs, rhs])?
            }
            b"freeze" => self.freeze()?,
            b"extractvalue" | b"insertvalue" => self.member(opcode == b"insertvalue")?,
            b"extractelement" | b"insertelement" => {
                self.lane_instruction(opcode == b"insertelement")?
            }
            b"shufflevector" => self.shuffle()?,
            b"atomicrmw" => self.atomic_update()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"fence" => return self.fence().map(|()| None),
            b"va_arg" => self.variable_argument()?,
            b"invoke" => self.call()?,
            b"landingpad" => self.landing_pad()?,
            b"resume" => return self.resume().map(|()| None),
            _ => {
                let Some(op) = binary_op(opcode) else {
                    return start.fail(format!("'{}' is not supported", show(opcode)));
                };
                let (wrap, lhs, rhs) = self.two_operands()?;
                self.binary(op, wrap, &lhs, &rhs)?
            }
        };
        Ok(Some(val.into()))
    }

    fn flags(&mut self) -> Result<Wrap> {
        let flag = |word: &[u8]| match word {
            b"nsw" => Some(Wrap::NO_SIGNED),
            b"nuw" => Some(Wrap::NO_UNSIGNED),
            b"exact" => Some(Wrap::EXACT),
            b"disjoint" | b"nneg" | b"samesign" => Some(Wrap::empty()),
            b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc" | b"fast" => {
                Some(Wrap::empty())
            }
            _ => None,
        };
        Ok(std::iter::from_fn(|| self.m.lexer.eat_known(flag)).collect())
    }

    fn two_operands(&mut self) -> Result<(Wrap, Val, Val)> {
        let wrap = self.flags()?;
        let lhs = self.typed_value()?;
        self.m.lexer.mark(b',')?;
        let rhs = self.value(lhs.ty)?;
        Ok((wrap, lhs, rhs))
    }

    /// A frozen `undef` must be one value, however often it is used.
    fn freeze(&mut self) -> Result<Val> {
        let ty = self.m.value_type()?;
        if self.m.lexer.eat_word("undef") || self.m.lexer.eat_word("poison") {
            return self.materialize(ty, &Constant::Zero);
        }
        self.value(ty)
    }

    /// `i1`, or a vector of as many as `ty` has lanes.
    pub fn truth_type(&mut self, ty: Ty) -> Result<Ty> {
        self.m
            .types
            .vector(ty)
            .map_or(Ok(Ty::Int(1)), |(_, count)| {
                self.m.intern(Composite::Vector(Ty::Int(1), count))
            })
    }

    fn comparison(&mut self, is_integer: bool) -> Result<Val> {
        self.flags()?;
        let predicate = self.m.lexer.known("a predicate", Some)?;
        let (_, lhs, rhs) = self.two_operands()?;
        let ty = self.truth_type(lhs.ty)?;
        match (int_cond(predicate), float_cond(predicate), predicate) {
            (Some(cond), ..) if is_integer => self.compare(cond, &lhs, &rhs),
            (_, Some(cond), _) => self.map_lanes(ty, &[&lhs, &rhs], |this, lane| {
                Ok(this.b.float_compare(cond, lane[0], lane[1]))
            }),
            (.., b"true" | b"false") => self.map_lanes(ty, &[], |this, _| {
                Ok(this.b.int(Type::I1, (predicate == b"true").into()))
            }),
            _ => self.fail(format!("the predicate '{}' is unknown", show(predicate))),
        }
    }

    fn terminator(&mut self, opcode: &[u8]) -> Result<()> {
        let op = match opcode {
            b"br" if self.m.lexer.token == Token::Word(b"label") => {
                let target = self.label()?;
                Op::Jump(self.edges_to([target]).get(0))
            }
            b"br" => {
                let cond = self
                    .typed_value()
                    .and_then(|cond| self.scalar(&cond, Ty::Int(1)))?;
                let targets = [self.next_label()?, self.next_label()?];
                Op::Branch {
                    cond,
                    edges: self.edges_to(targets),
                    likely: Likely::Unknown,
                }
            }
            b"ret" => {
                let ty = self.m.value_type()?;
                let val = if ty == Ty::Void {
                    Val {
                        ty,
                        parts: Parts::new(),
                    }
                } else {
                    self.value(ty)?
                };
                Op::Return(self.give_result(&val)?)
            }
            b"switch" => self.switch()?,
            b"indirectbr" => {
                let addr = self
                    .typed_value()
                    .and_then(|addr| self.scalar(&addr, Ty::Ptr))?;
                self.m
                    .lexer
                    .mark(b',')
                    .and_then(|()| self.m.lexer.mark(b'['))?;
                let mut targets = Vec::new();
                while !self.m.lexer.eat(b']') {
                    self.m.lexer.eat(b',');
                    targets.push(self.label()?);
                }
                if self
                    .indirect_jump
                    .replace((self.b.block, addr, targets))
                    .is_some()
                {
                    return self.m.unsupported("a second 'indirectbr' in one function");
                }
                Op::Unreachable
            }
            _ => Op::Unreachable,
        };
        self.b.push(op, Type::Void);
        Ok(())
    }

    fn next_label(&mut self) -> Result<planum_ir::Block> {
        self.m.lexer.mark(b',')?;
        self.label()
    }

    fn switch(&mut self) -> Result<Op> {
        let subject = self.typed_value()?;
        let (Ty::Int(_), &[value]) = (subject.ty, &subject.parts[..]) else {
            return self.m.unsupported("a switch on this type");
        };
        let mut targets = vec![self.next_label()?];
        let mut edges = FxHashMap::from_iter([(targets[0], 0)]);
        let mut arms: Vec<(u128, u32)> = Vec::new();
        self.m.lexer.mark(b'[')?;
        self.m.lexer.skip_newlines();
        while !self.m.lexer.eat(b']') {
            let (ty, constant) = self.m.typed_constant()?;
            let bits = match constant.bits() {
                Some(bits) if ty == subject.ty => bits,
                _ => return self.mismatch(),
            };
            let target = self.next_label()?;
            let edge = *edges.entry(target).or_insert_with(|| {
                targets.push(target);
                targets.len() as u32 - 1
            });
            arms.push((bits, edge));
            self.m.lexer.skip_newlines();
        }
        let value = match self.b.ty(value) {
            Type::I1 => self.b.cast(CastOp::ZExt, value, Type::I8),
            Type::I128 => self.number_arms(value, &mut arms),
            _ => value,
        };
        let width = self.b.bits_of(self.b.ty(value));
        let mut singles: Vec<_> = arms
            .into_iter()
            .map(|(bits, edge)| (crate::constants::sign_extend(bits, width) as i64, edge))
            .collect();
        singles.sort_unstable();
        let mut cases: Vec<Case> = Vec::new();
        for (low, edge) in singles {
            match cases.last_mut() {
                Some(last) if last.edge == edge && last.high.checked_add(1) == Some(low) => {
                    last.high = low
                }
                _ => cases.push(Case {
                    low,
                    high: low,
                    edge,
                }),
            }
        }
        Ok(Op::Switch {
            value,
            cases: self.b.cases.push(cases),
            edges: self.edges_to(targets),
        })
    }

    /// The IR cannot switch on 128 bits. This gives the number of the arm that matches, which the
    /// arms then test.
    fn number_arms(&mut self, value: Value, arms: &mut [(u128, u32)]) -> Value {
        let mut chosen = self.b.int(Type::I32, -1);
        for (number, (bits, _)) in (0..).zip(arms) {
            let wanted = self.b.constant(Type::I128, *bits);
            let own = self.b.constant(Type::I32, number);
            let matches = self.b.compare(IntCond::Eq, value, wanted);
            chosen = self.b.select(matches, own, chosen);
            *bits = number;
        }
        chosen
    }

    pub fn select(&mut self, cond: &Val, then: &Val, otherwise: &Val) -> Result<Val> {
        if then.ty != otherwise.ty {
            return self.mismatch();
        }
        if self.m.types.vector(cond.ty).is_some() {
            return self.map_lanes(then.ty, &[cond, then, otherwise], |this, lane| {
                Ok(this.b.select(lane[0], lane[1], lane[2]))
            });
        }
        let cond = self.scalar(cond, Ty::Int(1))?;
        let parts = then
            .parts
            .iter()
            .zip(&otherwise.parts)
            .map(|(&a, &b)| self.b.select(cond, a, b));
        Ok(Val {
            ty: then.ty,
            parts: parts.collect(),
        })
    }

    fn member(&mut self, is_insert: bool) -> Result<Val> {
        let mut whole = self.typed_value()?;
        let new = if is_insert {
            Some(self.next_value()?)
        } else {
            None
        };
        let mut ty = whole.ty;
        let mut first = 0;
        while self.m.lexer.eat_comma() {
            let index = self.m.lexer.number()?;
            let (element, _, skipped) = match self.m.types.element(ty, index) {
                Some(member) if self.m.types.is_aggregate(ty) => member,
                _ => return self.fail("an index names no member"),
            };
            ty = element;
            first += skipped as usize;
        }
        let parts = &mut whole.parts[first..][..self.m.types.part_count(ty) as usize];
        match new {
            None => {
                return Ok(Val {
                    ty,
                    parts: Parts::from_slice(parts),
                });
            }
            Some(new) if new.ty == ty => parts.copy_from_slice(&new.parts),
            Some(_) => return self.mismatch(),
        }
        Ok(whole)
    }

    /// The lanes of a vector, or a scalar alone.
    pub fn lanes(&mut self, val: &Val) -> Parts {
        match (self.m.types.single(val.ty), &val.parts[..]) {
            (Some(Type::Vector(vector)), &[whole]) => match *self.b.op(whole) {
                Op::Build(lanes) => Parts::from_slice(self.b.list(lanes)),
                Op::Splat(lane) => smallvec::smallvec![lane; vector.lanes() as usize],
                _ => (0..vector.lanes())
                    .map(|index| {
                        self.b
                            .push(Op::Extract { from: whole, index }, vector.lane.ty())
                    })
                    .collect(),
            },
            _ => val.parts.clone(),
        }
    }

    pub fn join_lanes(&mut self, ty: Ty, lanes: &[Value]) -> Val {
        let Some(vector @ Type::Vector(_)) = self.m.types.single(ty) else {
            return Val {
                ty,
                parts: Parts::from_slice(lanes),
            };
        };
        let is_first = |&lane: &Value| {
            lane == lanes[0]
                || self
                    .b
                    .as_bits(lane)
                    .is_some_and(|bits| Some(bits) == self.b.as_bits(lanes[0]))
        };
        Val::one(
            ty,
            if lanes.iter().all(is_first) {
                self.b.push(Op::Splat(lanes[0]), vector)
            } else {
                self.b.build(vector, lanes)
            },
        )
    }

    /// Applies `each` to the lanes of vectors, or once to scalars. A scalar among vectors counts
    /// for every lane.
    pub fn map_lanes(
        &mut self,
        ty: Ty,
        operands: &[&Val],
        mut each: impl FnMut(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Val> {
        let types = &self.m.types;
        let count = types.vector(ty).map_or(1, |(_, count)| count);
        let fits = |ty: Ty| {
            types.vector(ty).map_or(
                types.layout(ty).is_none() && types.single(ty).is_some(),
                |(_, own)| own == count,
            )
        };
        if !fits(ty) || !operands.iter().all(|operand| fits(operand.ty)) {
            return self.m.unsupported("this operation on this type");
        }
        let operands: smallvec::SmallVec<[Parts; 3]> =
            operands.iter().map(|operand| self.lanes(operand)).collect();
        let mut results = Parts::new();
        for index in 0..count as usize {
            let lane: smallvec::SmallVec<[Value; 3]> = operands
                .iter()
                .map(|lanes| lanes[index % lanes.len()])
                .collect();
            results.push(each(self, &lane)?);
        }
        Ok(self.join_lanes(ty, &results))
    }

    fn lane_instruction(&mut self, is_insert: bool) -> Result<Val> {
        let vector = self.typed_value()?;
        let Some((lane_type, _)) = self.m.types.vector(vector.ty) else {
            return self.mismatch();
        };
        let new = if is_insert {
            Some(
                self.next_value()
                    .and_then(|new| self.scalar(&new, lane_type))?,
            )
        } else {
            None
        };
        let index = self
            .next_value()
            .and_then(|index| self.cast_integer(&index, Ty::Int(32), false))?
            .parts[0];
        let mut lanes = self.lanes(&vector);
        let known = self.b.as_bits(index);
        let mut chosen = lanes[0];
        for (number, lane) in (0..).zip(&mut lanes) {
            let (place, if_chosen) = match new {
                Some(new) => (lane, new),
                None => (&mut chosen, *lane),
            };
            if known.is_none() {
                let is_chosen = self.b.compare_imm(IntCond::Eq, index, number);
                *place = self.b.select(is_chosen, if_chosen, *place);
            } else if known == Some(number as u128) {
                *place = if_chosen;
            }
        }
        Ok(if is_insert {
            self.join_lanes(vector.ty, &lanes)
        } else {
            Val::one(lane_type, chosen)
        })
    }

    fn shuffle(&mut self) -> Result<Val> {
        let first = self.typed_value()?;
        let second = self.next_value()?;
        self.m.lexer.mark(b',')?;
        let (mask_type, mask) = self.m.typed_constant()?;
        let (Some((lane, _)), Some((_, count)), true) = (
            self.m.types.vector(first.ty),
            self.m.types.vector(mask_type),
            first.ty == second.ty,
        ) else {
            return self.mismatch();
        };
        let picks = (0..count as usize).map(|at| {
            if let Constant::Elements(picks) = &mask {
                picks[at].bits()
            } else {
                mask.bits()
            }
        });
        let mut sources = self.lanes(&first);
        if picks
            .clone()
            .any(|pick| pick >= Some(sources.len() as u128))
        {
            sources.extend(self.lanes(&second));
        }
        let Some(lanes) = picks
            .map(|pick| sources.get(usize::try_from(pick?).ok()?).copied())
            .collect::<Option<Parts>>()
        else {
            return self.fail("a shuffle names no lane");
        };
        let ty = self.m.intern(Composite::Vector(lane, count))?;
        Ok(self.join_lanes(ty, &lanes))
    }
}
