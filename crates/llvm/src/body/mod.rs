//! A function's names, blocks and edges.
//!
//! Each LLVM block becomes one block, and a phi becomes its parameters. Edges get their arguments
//! at the end, when every value is known; so do the uses of values that the text defines later.

pub mod arithmetic;
mod exceptions;

use planum_ir::{
    Block, Builder, Edge, Edges, EntityRef, Function, GlobalId, GlobalKind, Op, SecondaryMap, Type,
    Value, ValueList,
};
use planum_target::{FunctionOptions, Rules};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::exceptions::Exceptions;
use crate::attributes::Attributes;
use crate::constants::Constant;
use crate::lexer::{Lexer, Token, parse, show, unescape};
use crate::types::{MAX_PARTS, Ty};
use crate::{Importer, Name, Result};

pub struct Parameter<'a> {
    pub ty: Ty,
    pub attributes: Attributes,
    pub name: Option<Name<'a>>,
}

#[derive(Default)]
pub struct Header<'a> {
    pub result: Option<Ty>,
    pub is_result_signed: bool,
    pub parameters: Vec<Parameter<'a>>,
    pub is_variadic: bool,
    pub options: FunctionOptions,
    pub personality: Option<GlobalId>,
}

pub type Parts = SmallVec<[Value; 2]>;

/// An LLVM value.
#[derive(Clone)]
pub struct Val {
    pub ty: Ty,
    pub parts: Parts,
}

impl Val {
    pub fn one(ty: Ty, value: Value) -> Val {
        Val {
            ty,
            parts: smallvec![value],
        }
    }
}

/// A value with a number of bytes that are yet to be added to it, if it is a pointer. Most such
/// offsets end up in a load or a store.
#[derive(Clone)]
pub struct Local {
    pub val: Val,
    pub offset: i32,
}

impl From<Val> for Local {
    fn from(val: Val) -> Local {
        Local { val, offset: 0 }
    }
}

struct Phi<'a> {
    ty: Ty,
    block: Block,
    incoming: Lexer<'a>,
}

pub struct Body<'m, 'a> {
    /// The module's importer, which holds the lexer and the types.
    pub m: &'m mut Importer<'a>,
    /// The builder of this function.
    pub b: Builder<Function>,
    pub result: Ty,
    pub is_result_signed: bool,
    /// Where a result that fits no registers goes.
    pub result_pointer: Option<Value>,
    locals: FxHashMap<Name<'a>, Local>,
    /// Values that have been used but not defined, with their first use.
    forwards: FxHashMap<Name<'a>, (Val, Lexer<'a>)>,
    replacements: FxHashMap<Value, Value>,
    /// With the first use of each, until it is defined.
    blocks: FxHashMap<Name<'a>, (Block, Option<Lexer<'a>>)>,
    phis: Vec<Phi<'a>>,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// The block that ends in `indirectbr`, the address, and where it may lead.
    pub indirect_jump: Option<(Block, Value, Vec<Block>)>,
    pub exceptions: Exceptions,
}

pub fn translate<'a>(m: &mut Importer<'a>, id: GlobalId, header: Header<'a>) -> Result<Function> {
    let mut func = Function::new(id, m.module.target);
    func.options = header.options;
    // LLVM's plain floating-point instructions promise nothing about exceptions.
    func.options.rules |= Rules::NO_TRAPPING_MATH;
    let entry = func.make_block();
    let mut body = Body {
        m,
        b: Builder::at_end(func, entry),
        result: header.result.unwrap_or(Ty::Void),
        is_result_signed: header.is_result_signed,
        result_pointer: None,
        locals: FxHashMap::default(),
        forwards: FxHashMap::default(),
        replacements: FxHashMap::default(),
        blocks: FxHashMap::default(),
        phis: Vec::new(),
        next_number: 0,
        indirect_jump: None,
        exceptions: Exceptions::new(header.personality),
    };
    body.b.start_block(entry);
    body.receive_parameters(header)?;
    body.blocks()?;
    body.add_clauses()?;
    body.finish()?;
    Ok(body.b.func)
}

impl<'a> Body<'_, 'a> {
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        self.m.fail(message)
    }

    pub fn mismatch<T>(&self) -> Result<T> {
        self.fail("the types of the operands do not fit the instruction")
    }

    /// The given name, or else the next number.
    fn numbered(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or_else(|| self.next_number.to_string().into_bytes().into());
        if let Some(number) = name
            .first()
            .filter(|byte| byte.is_ascii_digit())
            .and_then(|_| parse::<u32>(&name))
        {
            self.next_number = u64::from(number) + 1;
        }
        name
    }

    pub fn define(&mut self, name: Option<Name<'a>>, mut local: Local) -> Result<()> {
        let name = self.numbered(name);
        if !self.forwards.is_empty()
            && let Some((stand_in, first_use)) = self.forwards.remove(&name)
        {
            if stand_in.ty != local.val.ty {
                return first_use.fail(format!("%{} has another type", show(&name)));
            }
            local = self.settle(local).into();
            // A copy keeps one stand-in from standing for another.
            for (&stand_in, &part) in stand_in.parts.iter().zip(&local.val.parts) {
                let part = if *self.b.op(part) == Op::Undef {
                    self.b.push(Op::Move(part), self.b.ty(part))
                } else {
                    part
                };
                self.replacements.insert(stand_in, part);
            }
        }
        match self.locals.insert(name.clone(), local) {
            Some(_) => self.fail(format!("%{} is defined twice", show(&name))),
            None => Ok(()),
        }
    }

    pub fn settle(&mut self, mut local: Local) -> Val {
        if local.offset != 0 {
            local.val.parts[0] = self.b.offset(local.val.parts[0], local.offset.into());
        }
        local.val
    }

    pub fn undef(&mut self, ty: Ty) -> Val {
        Val {
            ty,
            parts: self
                .m
                .types
                .part_types(ty)
                .into_iter()
                .map(|part| self.b.undef(part))
                .collect(),
        }
    }

    pub fn local(&mut self, ty: Ty) -> Result<Local> {
        let Token::Local(name) = self.m.lexer.token else {
            let constant = self.m.constant(ty)?;
            return self.materialize(ty, &constant).map(Local::from);
        };
        let name = unescape(name);
        let local = match (self.locals.get(&name), self.forwards.get(&name)) {
            (Some(local), _) => local.clone(),
            (_, Some((stand_in, _))) => stand_in.clone().into(),
            _ => {
                let stand_in = self.undef(ty);
                self.forwards
                    .insert(name.clone(), (stand_in.clone(), self.m.lexer));
                stand_in.into()
            }
        };
        if local.val.ty != ty {
            return self.fail(format!("%{} has another type", show(&name)));
        }
        self.m.lexer.advance();
        Ok(local)
    }

    pub fn value(&mut self, ty: Ty) -> Result<Val> {
        self.local(ty).map(|local| self.settle(local))
    }

    pub fn typed_value(&mut self) -> Result<Val> {
        let ty = self.m.value_type()?;
        self.value(ty)
    }

    /// A comma and an operand.
    pub fn next_value(&mut self) -> Result<Val> {
        self.m.lexer.mark(b',')?;
        self.typed_value()
    }

    /// The only part of a value whose type must be `ty`.
    pub fn scalar(&self, val: &Val, ty: Ty) -> Result<Value> {
        match val.parts[..] {
            [value] if val.ty == ty => Ok(value),
            _ => self.mismatch(),
        }
    }

    pub fn materialize(&mut self, ty: Ty, constant: &Constant) -> Result<Val> {
        let is_composite = self.m.types.layout(ty).is_some();
        match (constant, self.m.types.single(ty)) {
            _ if self.m.types.part_count(ty) > MAX_PARTS => {
                self.m.unsupported("so large a constant")
            }
            (Constant::Undef, _)
                if !matches!(ty, Ty::Int(bits) if !bits.is_power_of_two()) && !is_composite =>
            {
                Ok(self.undef(ty))
            }
            (Constant::Expression(opcode, operands), _) => self.expression(opcode, operands, ty),
            (
                &Constant::Address {
                    global,
                    offset,
                    minus,
                },
                _,
            ) => self.address(ty, global, offset, minus),
            _ if is_composite => self.composite_constant(ty, constant),
            (_, Some(single)) => Ok(Val::one(
                ty,
                self.b.constant(single, constant.bits().unwrap_or(0)),
            )),
            (_, None) => {
                let limbs = 0..self.m.types.part_count(ty) as usize;
                Ok(Val {
                    ty,
                    parts: limbs
                        .map(|index| self.b.constant(Type::I64, constant.limb(index).into()))
                        .collect(),
                })
            }
        }
    }

    fn composite_constant(&mut self, ty: Ty, constant: &Constant) -> Result<Val> {
        let mut parts = Parts::new();
        let count = if self.m.types.part_count(ty) == 0 {
            0
        } else {
            self.m.types.element_count(ty)
        };
        for index in 0..count {
            let (element_type, ..) = self
                .m
                .types
                .element(ty, index)
                .expect("the index is in range");
            let element = match constant {
                Constant::Elements(elements) => &elements[index as usize],
                Constant::Bytes(bytes) => &Constant::Bits(bytes[index as usize].into()),
                uniform => uniform,
            };
            parts.extend(self.materialize(element_type, element)?.parts);
        }
        Ok(if self.m.types.vector(ty).is_some() {
            self.join_lanes(ty, &parts)
        } else {
            Val { ty, parts }
        })
    }

    fn expression(&mut self, opcode: &str, operands: &[(Ty, Constant)], ty: Ty) -> Result<Val> {
        let operands = operands
            .iter()
            .map(|(ty, operand)| self.materialize(*ty, operand))
            .collect::<Result<Vec<Val>>>()?;
        match (&operands[..], arithmetic::binary_op(opcode.as_bytes())) {
            ([operand], None) => self.cast(opcode.as_bytes(), operand, ty),
            ([lhs, rhs], Some(op)) if lhs.ty == ty => self.binary(op, Default::default(), lhs, rhs),
            _ => self.mismatch(),
        }
    }

    fn address(
        &mut self,
        ty: Ty,
        global: GlobalId,
        offset: i64,
        minus: Option<GlobalId>,
    ) -> Result<Val> {
        let base = match &self.m.module.globals[global].kind {
            GlobalKind::Variable(variable) if variable.thread_local.is_some() => {
                self.b.push(Op::ThreadLocal(global), Type::Ptr)
            }
            _ => self.b.global_address(global, 0),
        };
        let pointer = Val::one(Ty::Ptr, self.b.offset(base, offset));
        let Some(minus) = minus else {
            return if ty == Ty::Ptr {
                Ok(pointer)
            } else {
                self.cast(b"ptrtoint", &pointer, ty)
            };
        };
        let whole = self.cast(b"ptrtoint", &pointer, ty)?;
        let part = self.address(ty, minus, 0, None)?;
        self.binary(planum_ir::BinaryOp::Sub, Default::default(), &whole, &part)
    }

    fn block_named(&mut self, name: Name<'a>) -> Block {
        self.blocks
            .entry(name)
            .or_insert_with(|| (self.b.make_block(), Some(self.m.lexer)))
            .0
    }

    /// `label %name`
    pub fn label(&mut self) -> Result<Block> {
        self.m.lexer.keyword("label")?;
        let name = self.m.lexer.local()?;
        Ok(self.block_named(name))
    }

    fn is_terminated(&self) -> bool {
        self.b
            .last(self.b.block)
            .is_some_and(|last| self.b.op(last).is_terminator())
    }

    fn blocks(&mut self) -> Result<()> {
        let mut is_entry = true;
        loop {
            self.m.lexer.skip_newlines();
            if !is_entry && self.m.lexer.eat(b'}') {
                return Ok(());
            }
            let name = match self.m.lexer.token {
                Token::Word(name) | Token::String(name) if self.m.lexer.is_at_label() => {
                    self.m.lexer.advance();
                    self.m.lexer.advance();
                    Some(unescape(name))
                }
                _ => None,
            };
            let name = self.numbered(name);
            if std::mem::take(&mut is_entry) {
                self.blocks.insert(name, (self.b.block, None));
            } else {
                let block = self.block_named(name.clone());
                if self
                    .blocks
                    .insert(name, (block, None))
                    .is_some_and(|(_, first_use)| first_use.is_none())
                {
                    return self.fail("a label is defined twice");
                }
                self.b.start_block(block);
            }
            while !self.is_terminated() {
                self.m.lexer.skip_newlines();
                self.statement()?;
            }
        }
    }

    fn statement(&mut self) -> Result<()> {
        if matches!(self.m.lexer.token, Token::Hash(name) if name.starts_with(b"dbg_")) {
            self.m.lexer.skip_line();
            return Ok(());
        }
        let name = match self.m.lexer.token {
            Token::Local(_) => Some(
                self.m
                    .lexer
                    .local()
                    .and_then(|name| self.m.lexer.mark(b'=').map(|()| name))?,
            ),
            _ => None,
        };
        let is_invoke = self.m.lexer.token == Token::Word(b"invoke");
        let first_value = self.b.value_count();
        match self.instruction()?.filter(|local| local.val.ty != Ty::Void) {
            Some(local) => self.define(name, local)?,
            None if name.is_some() => {
                return self.fail("an instruction without a result has a name");
            }
            None => {}
        }
        if is_invoke {
            self.finish_invoke(first_value)?;
        }
        self.m.end_statement()
    }

    pub fn phi(&mut self) -> Result<Val> {
        self.m.attributes()?;
        let ty = self.m.value_type()?;
        let block = self.b.block;
        if block == self.b.entry() {
            return self.fail("the entry block has a phi");
        }
        self.phis.push(Phi {
            ty,
            block,
            incoming: self.m.lexer,
        });
        self.m.lexer.skip_line();
        Ok(Val {
            ty,
            parts: self
                .m
                .types
                .part_types(ty)
                .into_iter()
                .map(|part| self.b.add_param(block, part))
                .collect(),
        })
    }

    /// Edges whose arguments are yet to be filled in.
    pub fn edges_to(&mut self, targets: impl IntoIterator<Item = Block>) -> Edges {
        self.b.make_edges(targets.into_iter().map(|target| Edge {
            target,
            args: ValueList::new(),
        }))
    }

    fn finish(&mut self) -> Result<()> {
        let end = self.m.lexer;
        self.check_blocks()?;
        let mut args = self.read_phis()?;
        self.m.lexer = end;
        self.check_blocks()?;
        if let Some((name, (_, first_use))) = self
            .forwards
            .iter()
            .min_by_key(|(_, (_, first_use))| first_use.start)
        {
            return first_use.fail(format!("%{} is not defined", show(name)));
        }
        for block in self.b.layout.clone() {
            for edge in self.b.out_edges(block).iter() {
                if let Some(args) = args.get(&(block, self.b.edges[edge].target)) {
                    self.b.edges[edge].args = self.b.make_list(args);
                }
            }
        }
        self.add_labelled_blocks(&mut args)?;
        if !self.replacements.is_empty() {
            for value in (0..self.b.value_count()).map(Value::new) {
                self.b.map_uses(value, |used| {
                    self.replacements.get(&used).copied().unwrap_or(used)
                });
            }
        }
        Ok(())
    }

    fn check_blocks(&self) -> Result<()> {
        let undefined = self
            .blocks
            .iter()
            .filter_map(|(name, (_, first_use))| Some((name, first_use.as_ref()?)));
        match undefined.min_by_key(|(_, first_use)| first_use.start) {
            Some((name, first_use)) => {
                first_use.fail(format!("the label %{} is not defined", show(name)))
            }
            None => Ok(()),
        }
    }

    /// The arguments for each pair of blocks. What they need computed goes at the end of the first.
    fn read_phis(&mut self) -> Result<FxHashMap<(Block, Block), Vec<Value>>> {
        let mut args: FxHashMap<(Block, Block), Vec<Value>> = FxHashMap::default();
        let mut filled: SecondaryMap<Block, usize> = SecondaryMap::new();
        for Phi {
            ty,
            block,
            incoming,
        } in std::mem::take(&mut self.phis)
        {
            self.m.lexer = incoming;
            loop {
                self.m.lexer.mark(b'[')?;
                self.m.spend(64 * self.m.types.part_count(ty))?;
                let value = self.m.lexer;
                if matches!(value.token, Token::Local(_)) {
                    self.m.lexer.local().map(drop)
                } else {
                    self.m.constant(ty).map(drop)
                }?;
                self.m.lexer.mark(b',')?;
                let name = self.m.lexer.local()?;
                let Some(&(from, _)) = self.blocks.get(&name) else {
                    return self.fail("a phi names no block");
                };
                self.m.lexer.mark(b']')?;
                // A block is listed once for each of its edges.
                if args.get(&(from, block)).map_or(0, Vec::len) == filled[block] {
                    let after = std::mem::replace(&mut self.m.lexer, value);
                    self.b.block = from;
                    self.b.before = Some(self.b.terminator(from));
                    let parts = self.value(ty)?.parts;
                    args.entry((from, block)).or_default().extend(parts);
                    self.m.lexer = after;
                }
                if !self.m.lexer.eat_comma() {
                    break;
                }
            }
            filled[block] += self.m.types.part_count(ty) as usize;
        }
        Ok(args)
    }

    /// A labelled block takes no arguments and only the indirect jump leads to it, so each label
    /// gets its own.
    fn add_labelled_blocks(
        &mut self,
        args: &mut FxHashMap<(Block, Block), Vec<Value>>,
    ) -> Result<()> {
        let labels = self.m.labels.get(&self.b.id).cloned().unwrap_or_default();
        let jump = self.indirect_jump.take();
        let mut stubs = Vec::new();
        for (name, label) in labels {
            let Some(&(target, _)) = self.blocks.get(&name) else {
                return self.fail(format!("the label %{} is not defined", show(&name)));
            };
            let stub = self.b.make_block();
            self.b.start_block(stub);
            self.b.labels.push((label, stub));
            match &jump {
                Some((from, _, targets)) if targets.contains(&target) => {
                    self.b
                        .jump(target, &args.remove(&(*from, target)).unwrap_or_default());
                    stubs.push(stub);
                }
                _ => _ = self.b.push(Op::Unreachable, Type::Void),
            }
        }
        if let Some((from, addr, _)) = jump {
            let edges = self.edges_to(stubs);
            let terminator = self.b.terminator(from);
            *self.b.op_mut(terminator) = Op::IndirectJump { addr, edges };
        }
        Ok(())
    }
}
