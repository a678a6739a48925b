//! `invoke`, `landingpad` and `resume`.
//!
//! An `invoke` becomes a call and a branch on `unwound`. The clauses stand at the landing pad, which
//! may come later in the text, so the calls get them at the end.

use planum_ir::{Block, Clause, EntityRef, GlobalId, Intrinsic, Likely, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Body, Val};
use crate::Result;
use crate::constants::Constant;
use crate::lexer::Token;
use crate::types::Ty;

pub struct Exceptions {
    personality: Option<GlobalId>,
    /// Each call of an `invoke`, with its landing pad.
    calls: Vec<(Value, Block)>,
    clauses: FxHashMap<Block, Vec<Clause>>,
}

impl Exceptions {
    pub fn new(personality: Option<GlobalId>) -> Exceptions {
        Exceptions {
            personality,
            calls: Vec::new(),
            clauses: FxHashMap::default(),
        }
    }
}

impl Body<'_, '_> {
    /// `to label %normal unwind label %pad`, after a call whose values start at `first_value`.
    pub(super) fn finish_invoke(&mut self, first_value: usize) -> Result<()> {
        self.m.lexer.skip_newlines();
        self.m.lexer.keyword("to")?;
        let normal = self.label()?;
        self.m.lexer.keyword("unwind")?;
        let pad = self.label()?;
        let mut values = (first_value..self.b.value_count()).map(Value::new);
        let call = values.rfind(|&value| matches!(self.b.op(value), Op::Call { .. }));
        self.exceptions.calls.extend(call.map(|call| (call, pad)));
        let cond = self.b.intrinsic(Type::I1, Intrinsic::Unwound, &[]);
        let edges = self.edges_to([pad, normal]);
        self.b.push(
            Op::Branch {
                cond,
                edges,
                likely: Likely::Otherwise,
            },
            Type::Void,
        );
        Ok(())
    }

    pub fn landing_pad(&mut self) -> Result<Val> {
        let ty = self.m.value_type()?;
        if self.m.types.part_types(ty)[..] != [Type::Ptr, Type::I32] {
            return self
                .m
                .unsupported("a landing pad that gives anything but { ptr, i32 }");
        }
        let mut clauses = Vec::new();
        let mut cleans_up = false;
        while let Some(kind) = self.clause_kind() {
            match kind {
                b"cleanup" => cleans_up = true,
                b"catch" => {
                    let ty = self.m.value_type()?;
                    let constant = self.m.constant(ty)?;
                    clauses.push(self.caught_type(&constant)?);
                }
                _ => self.filter(&mut clauses)?,
            }
        }
        clauses.extend(cleans_up.then_some(Clause::Cleanup));
        self.exceptions.clauses.insert(self.b.block, clauses);
        let exception = self.b.intrinsic(Type::Ptr, Intrinsic::TakeException, &[]);
        let selector = self
            .b
            .intrinsic(Type::I32, Intrinsic::ExceptionSelector, &[]);
        Ok(Val {
            ty,
            parts: smallvec![exception, selector],
        })
    }

    /// Passes the first word of a clause, which may have a line of its own.
    fn clause_kind(&mut self) -> Option<&'static [u8]> {
        let mut ahead = self.m.lexer;
        ahead.skip_newlines();
        let kinds: [&[u8]; 3] = [b"cleanup", b"catch", b"filter"];
        let kind = kinds
            .into_iter()
            .find(|&kind| ahead.token == Token::Word(kind) && !ahead.is_at_label())?;
        ahead.advance();
        self.m.lexer = ahead;
        Some(kind)
    }

    fn caught_type(&self, constant: &Constant) -> Result<Clause> {
        match *constant {
            Constant::Address {
                global,
                offset: 0,
                minus: None,
            } => Ok(Clause::Catch(Some(global))),
            _ if constant.bits() == Some(0) => Ok(Clause::Catch(None)),
            _ => self.fail("a clause must name a global, or be null"),
        }
    }

    fn filter(&mut self, clauses: &mut Vec<Clause>) -> Result<()> {
        let ty = self.m.value_type()?;
        let types = match self.m.constant(ty)? {
            Constant::Elements(types) => types
                .iter()
                .map(|ty| self.caught_type(ty))
                .collect::<Result<_>>()?,
            _ if self.m.types.part_count(ty) == 0 => Vec::new(),
            _ => vec![Clause::Catch(None)],
        };
        clauses.push(Clause::Filter(types.len() as u32));
        clauses.extend(types);
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        let caught = self.typed_value()?;
        let Some(&exception) = caught
            .parts
            .first()
            .filter(|&&first| self.b.ty(first) == Type::Ptr)
        else {
            return self.mismatch();
        };
        self.call_library("_Unwind_Resume", Ty::Void, [Val::one(Ty::Ptr, exception)])?;
        self.b.push(Op::Unreachable, Type::Void);
        Ok(())
    }

    pub(super) fn add_clauses(&mut self) -> Result<()> {
        for (call, pad) in std::mem::take(&mut self.exceptions.calls) {
            let Exceptions {
                personality,
                clauses,
                ..
            } = &self.exceptions;
            let (Some(personality), Some(clauses)) = (personality, clauses.get(&pad)) else {
                return self.fail("an 'invoke' needs a personality and a landing pad");
            };
            let clauses = [&[Clause::Catch(Some(*personality))], &clauses[..]].concat();
            self.m.spend(size_of_val(&clauses[..]) as _)?;
            let Op::Call {
                callee,
                args,
                sig,
                flags,
            } = *self.b.op(call)
            else {
                continue;
            };
            let mut args = self.b.list(args).to_vec();
            let mut signature = self.b.signatures[sig].clone();
            signature.add_clauses(args.len(), clauses.len());
            args.extend(
                clauses
                    .iter()
                    .map(|clause| self.b.intern(clause.to_op(), Type::Ptr)),
            );
            *self.b.op_mut(call) = Op::Call {
                callee,
                args: self.b.make_list(&args),
                sig: self.b.intern_signature(signature),
                flags,
            };
        }
        Ok(())
    }
}
