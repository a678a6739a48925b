//! Reads a function's body from text.

use std::collections::HashMap;

use super::floats;
use planum_target::Extensions;

use super::lexer::{Lexer, Parsed, Token};
use super::names::{
    CALL_FLAGS, EFFECTS, INTRINSICS, LEVELS, SCALARS, SIZE_QUERIES, STACK_PROTECTORS, WRAPS,
    find_in, rule_named,
};
use super::parse::{BodyPlaces, Parser};
use crate::*;

pub(super) fn parse_body(parser: &mut Parser) -> Parsed<(Function, BodyPlaces)> {
    let places = BodyPlaces {
        start: parser.lexer.start,
        ..BodyPlaces::default()
    };
    let func = Function::new(parser.global()?, parser.module.target);
    let mut body = BodyParser {
        parser,
        func,
        values: HashMap::new(),
        blocks: HashMap::new(),
        slots: HashMap::new(),
        positions: HashMap::new(),
        places,
    };
    body.function()?;
    body.keep_names();
    Ok((body.func, body.places))
}

struct BodyParser<'p, 'a> {
    parser: &'p mut Parser<'a>,
    func: Function,
    values: HashMap<&'a str, Named<Value>>,
    blocks: HashMap<&'a str, Named<Block>>,
    slots: HashMap<&'a str, Slot>,
    positions: HashMap<&'a str, Pos>,
    places: BodyPlaces,
}

/// Something that may be used before it is defined.
struct Named<T> {
    entity: T,
    /// Where it was first used, until it is defined.
    wanted_at: Option<usize>,
}

impl<'a> BodyParser<'_, 'a> {
    fn lexer(&mut self) -> &mut Lexer<'a> {
        &mut self.parser.lexer
    }

    fn name(&mut self) -> Parsed<&'a str> {
        self.lexer().known("a name", Some)
    }

    /// `-> TYPE SIGNATURE OPTIONS POSITION { LINES }`
    fn function(&mut self) -> Parsed<()> {
        self.lexer().mark(b'-')?;
        self.lexer().mark(b'>')?;
        self.func.result = self.ty()?;
        self.func.sig = self.signature()?;
        self.options()?;
        // The function's own position is defined further down.
        let mut own_position = self.lexer().clone();
        if self.lexer().eat_mark(b'!') {
            self.name()?;
        }
        self.lexer().mark(b'{')?;
        self.lexer().line_end()?;
        while !self.lexer().eat_mark(b'}') {
            self.line()?;
            self.lexer().line_end()?;
        }
        std::mem::swap(self.lexer(), &mut own_position);
        self.func.pos = self.pos()?;
        *self.lexer() = own_position;
        let wanted = self
            .values
            .values()
            .map(|value| value.wanted_at)
            .chain(self.blocks.values().map(|b| b.wanted_at));
        wanted.flatten().min().map_or(Ok(()), |offset| {
            self.lexer().error_at(offset, "this is never defined")
        })
    }

    fn keep_names(&mut self) {
        let values = self
            .values
            .iter()
            .map(|(name, named)| (Local::Value(named.entity), name));
        let blocks = self
            .blocks
            .iter()
            .map(|(name, named)| (Local::Block(named.entity), name));
        let slots = self
            .slots
            .iter()
            .map(|(name, &slot)| (Local::Slot(slot), name));
        for (local, name) in values.chain(blocks).chain(slots) {
            if local.can_be_named(name) {
                self.func.names.set(local, name);
            }
        }
    }

    /// `[LEVEL] [PROTECTOR] RULE... [fixed_registers BITS] [extensions SET...]`
    fn options(&mut self) -> Parsed<()> {
        let lexer = &mut self.parser.lexer;
        let options = &mut self.func.options;
        options.level = lexer.eat_known(|word| find_in(LEVELS, word));
        options.stack_protector = lexer.eat_known(|word| find_in(STACK_PROTECTORS, word));
        while let Some(rule) = lexer.eat_known(rule_named) {
            options.rules |= rule;
        }
        if lexer.eat_word("fixed_registers") {
            options.fixed_registers = lexer.number()?;
        }
        if lexer.eat_word("extensions") {
            let named = |word: &str| Extensions::from_name(&word.to_ascii_uppercase());
            let sets = std::iter::from_fn(|| lexer.eat_known(named));
            options.extensions = Some(sets.collect());
        }
        Ok(())
    }

    fn line(&mut self) -> Parsed<()> {
        if self.lexer().eat_mark(b'$') {
            let name = self.name()?;
            let lexer = self.lexer();
            lexer.mark(b'=')?;
            lexer.keyword("slot")?;
            let size = lexer.number()?;
            let align = lexer.align()?;
            let kind = lexer
                .eat_known(SlotKind::from_name)
                .unwrap_or(SlotKind::Plain);
            let is_new = self
                .slots
                .insert(name, self.func.slots.push(SlotData { size, align, kind }))
                .is_none();
            self.require_new(is_new)
        } else if self.lexer().eat_mark(b'!') {
            self.position_definition()
        } else if self.lexer().token == Token::Mark(b'@') {
            let label = self.parser.global()?;
            self.lexer().mark(b'=')?;
            let block = self.block()?.entity;
            self.func.labels.push((label, block));
            Ok(())
        } else if self.starts_block() {
            self.block_header()
        } else {
            self.inst()
        }
    }

    fn require_new(&mut self, is_new: bool) -> Parsed<()> {
        let lexer = self.lexer();
        if is_new {
            Ok(())
        } else {
            lexer.error_at(lexer.start, "this name is already defined")
        }
    }

    /// A block starts wherever the one before it has ended.
    fn starts_block(&self) -> bool {
        let is_open = |&block: &Block| {
            self.func
                .last(block)
                .is_none_or(|last| !self.func.op(last).is_terminator())
        };
        !self.func.layout.last().is_some_and(is_open)
    }

    /// `NAME = FILE:LINE:COLUMN [in GLOBAL POSITION]`
    fn position_definition(&mut self) -> Parsed<()> {
        let name = self.name()?;
        let lexer = self.lexer();
        lexer.mark(b'=')?;
        let file = FileId::new(lexer.number::<u32>()?.min(u32::MAX - 1) as usize);
        let line = lexer.mark(b':').and_then(|()| lexer.number())?;
        let column = lexer.mark(b':').and_then(|()| lexer.number())?;
        let inlined = if lexer.eat_word("in") {
            Some((self.parser.global()?, self.pos()?))
        } else {
            None
        };
        let pos = self.func.positions.push(Position {
            file,
            line,
            column,
            inlined,
        });
        let is_new = self.positions.insert(name, pos).is_none();
        self.require_new(is_new)
    }

    fn pos(&mut self) -> Parsed<Pos> {
        if !self.lexer().eat_mark(b'!') {
            return Ok(Pos::NONE);
        }
        self.parser
            .lexer
            .known("a position that is defined above", |name| {
                self.positions.get(name).copied()
            })
    }

    fn block(&mut self) -> Parsed<&mut Named<Block>> {
        let wanted_at = Some(self.lexer().start);
        let name = self.lexer().known("a block", Some)?;
        Ok(self.blocks.entry(name).or_insert_with(|| Named {
            entity: self.func.make_block(),
            wanted_at,
        }))
    }

    fn block_header(&mut self) -> Parsed<()> {
        let named = self.block()?;
        let block = named.entity;
        let is_new = named.wanted_at.take().is_some();
        self.require_new(is_new)?;
        self.func.layout.push(block);
        if self.lexer().eat_mark(b'(') {
            for param in self.list(b')', Self::definition)? {
                self.func.attach_param(block, param);
            }
        }
        self.lexer().mark(b':')
    }

    fn named_value(&mut self) -> Parsed<&mut Named<Value>> {
        let wanted_at = Some(self.lexer().start);
        self.lexer().mark(b'%')?;
        let name = self.name()?;
        let make = || Named {
            entity: self.func.make(Op::Param, Type::Void, Pos::NONE),
            wanted_at,
        };
        Ok(self.values.entry(name).or_insert_with(make))
    }

    /// `%NAME: TYPE`
    fn definition(&mut self) -> Parsed<Value> {
        let named = self.named_value()?;
        let value = named.entity;
        let is_new = named.wanted_at.take().is_some();
        self.require_new(is_new)?;
        self.lexer().mark(b':')?;
        let ty = self.ty()?;
        self.func.set_ty(value, ty);
        Ok(value)
    }

    /// Items with commas between them, and the mark that closes them.
    fn list<T>(&mut self, close: u8, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.lexer().eat_mark(close) {
            if !items.is_empty() {
                self.lexer().mark(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn ty(&mut self) -> Parsed<Type> {
        let lexer = self.lexer();
        let start = lexer.start;
        let Some(kind) = lexer.eat_known(AggregateKind::from_name) else {
            return self.flat_type();
        };
        let size = lexer.number()?;
        let align = lexer.align()?;
        lexer.mark(b'{')?;
        let fields = self.list(b'}', |this| {
            let offset = this.lexer().number()?;
            this.lexer().mark(b':')?;
            Ok(Field {
                offset,
                ty: this.flat_type()?,
            })
        })?;
        let ty = self.func.intern_aggregate(&Aggregate {
            kind,
            size,
            align,
            fields: fields.into(),
        });
        ty.map_or_else(
            || {
                self.lexer()
                    .error_at(start, "the function has too many aggregate types")
            },
            Ok,
        )
    }

    fn flat_type(&mut self) -> Parsed<Type> {
        let lexer = self.lexer();
        let start = lexer.start;
        if !lexer.eat_mark(b'<') {
            return lexer.known("a type", |word| find_in(SCALARS, word));
        }
        let lanes = lexer.number()?;
        lexer.keyword("x")?;
        let lane = lexer.known("the type of a lane", |word| {
            Lane::of(find_in(SCALARS, word)?)
        })?;
        lexer.mark(b'>')?;
        VectorType::new(lane, lanes).map_or_else(
            || lexer.error_at(start, "wrong number of lanes"),
            |v| Ok(Type::Vector(v)),
        )
    }

    fn signature(&mut self) -> Parsed<SigRef> {
        let lexer = self.lexer();
        let is_microsoft = lexer.eat_word("ms_abi");
        let fixed = lexer
            .eat_word("variadic")
            .then(|| lexer.number())
            .transpose()?;
        let mut passing = Vec::new();
        if lexer.eat_word("passing") {
            lexer.mark(b'(')?;
            passing = self.list(b')', |this| match this.lexer() {
                lexer if lexer.token == Token::Word("by_value") => {
                    lexer.advance();
                    Ok(Passing::ByValue {
                        size: lexer.number()?,
                        align: lexer.align()?,
                    })
                }
                lexer => lexer.known("a way of passing", |word| {
                    find_in(
                        &[
                            (Passing::Direct, "direct"),
                            (Passing::Result, "result"),
                            (Passing::Chain, "chain"),
                            (Passing::Clause, "clause"),
                        ],
                        word,
                    )
                }),
            })?;
        }
        Ok(self.func.intern_signature(Signature {
            fixed,
            passing,
            is_microsoft,
        }))
    }

    fn value(&mut self) -> Parsed<Value> {
        let token = self.lexer().token;
        let (op, ty) = match token {
            Token::Mark(b'%') => return Ok(self.named_value()?.entity),
            Token::Mark(b'@') => (
                Op::Global {
                    global: self.parser.global()?,
                    offset: self.lexer().offset()?,
                },
                Type::Ptr,
            ),
            Token::Mark(b'$') => {
                self.lexer().advance();
                let slot = self
                    .parser
                    .lexer
                    .known("a slot that is defined above", |name| {
                        self.slots.get(name).copied()
                    })?;
                (
                    Op::Slot {
                        slot,
                        offset: self.lexer().offset()?,
                    },
                    Type::Ptr,
                )
            }
            _ if self.lexer().eat_word("undef") => (Op::Undef, self.ty()?),
            _ if self.lexer().eat_word("routine") => (
                Op::Routine(self.lexer().known("a routine", Routine::from_name)?),
                Type::Ptr,
            ),
            _ => return self.constant(),
        };
        Ok(self.func.make(op, ty, Pos::NONE))
    }

    fn constant(&mut self) -> Parsed<Value> {
        let ty = self.lexer().known("a value", |word| {
            find_in(SCALARS, word).filter(|ty| ty.is_scalar())
        })?;
        let start = self.lexer().start;
        if ty.is_float()
            && let Some(text) = self.lexer().eat_decimal()
        {
            let Some(bits) = floats::parse(text, ty) else {
                return self
                    .lexer()
                    .error_at(start, "expected a number that fits its type");
            };
            return Ok(self.func.constant(ty, bits));
        }
        let (is_negative, magnitude) = self.lexer().signed()?;
        let bits = self.func.bits_of(ty);
        if magnitude
            > if is_negative {
                1 << (bits - 1)
            } else {
                u128::MAX >> (128 - bits)
            }
        {
            return self
                .lexer()
                .error_at(start, "the number does not fit its type");
        }
        Ok(self.func.constant(
            ty,
            if is_negative {
                magnitude.wrapping_neg()
            } else {
                magnitude
            },
        ))
    }

    /// A comma and a value.
    fn next_value(&mut self) -> Parsed<Value> {
        self.lexer().mark(b',')?;
        self.value()
    }

    fn next_number(&mut self) -> Parsed<u32> {
        self.lexer().mark(b',')?;
        self.lexer().number()
    }

    fn args(&mut self) -> Parsed<ValueList> {
        self.lexer().mark(b'(')?;
        let values = self.list(b')', Self::value)?;
        Ok(self.func.make_list(&values))
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let target = self.block()?.entity;
        Ok(Edge {
            target,
            args: if self.lexer().token == Token::Mark(b'(') {
                self.args()?
            } else {
                ValueList::new()
            },
        })
    }

    /// Edges that each follow a comma.
    fn edges(&mut self) -> Parsed<Edges> {
        let mut edges = Vec::new();
        while self.lexer().eat_mark(b',') {
            edges.push(self.edge()?);
        }
        Ok(self.func.make_edges(edges))
    }

    fn inst(&mut self) -> Parsed<()> {
        let start = self.lexer().start;
        let inst = if self.lexer().token == Token::Mark(b'%') {
            let value = self.definition()?;
            self.lexer().mark(b'=')?;
            value
        } else {
            self.func.make(Op::Unreachable, Type::Void, Pos::NONE)
        };
        self.places.values[inst] = start;
        *self.func.op_mut(inst) = self.op(inst)?;
        let pos = self.pos()?;
        self.func.set_pos(inst, pos);
        self.func
            .insert(inst, self.func.layout[self.func.layout.len() - 1], None);
        Ok(())
    }

    fn op(&mut self, inst: Value) -> Parsed<Op> {
        let start = self.lexer().start;
        let name = self.lexer().known("an instruction", Some)?;
        Ok(match name {
            "icmp" => {
                let cond = self.lexer().known("a condition", IntCond::from_name)?;
                Op::IntCompare {
                    cond,
                    lhs: self.value()?,
                    rhs: self.next_value()?,
                }
            }
            "fcmp" => {
                let signals = self.lexer().eat_word("signals");
                let cond = self.lexer().known("a condition", FloatCond::from_name)?;
                Op::FloatCompare {
                    cond,
                    signals,
                    lhs: self.value()?,
                    rhs: self.next_value()?,
                }
            }
            "select" => Op::Select {
                cond: self.value()?,
                then: self.next_value()?,
                otherwise: self.next_value()?,
            },
            "index" => Op::Index {
                base: self.value()?,
                index: self.next_value()?,
                stride: self.next_number()?,
            },
            "move" => Op::Move(self.value()?),
            "restrict" => Op::Restrict(self.value()?),
            "thread_local" => Op::ThreadLocal(self.parser.global()?),
            "build" => Op::Build(self.args()?),
            "splat" => Op::Splat(self.value()?),
            "extract" => Op::Extract {
                from: self.value()?,
                index: self.next_number()?,
            },
            "load" | "store" | "copy" | "fill" | "atomic" | "compare_swap" | "fence" => {
                self.memory_op(name)?
            }
            "call" => {
                if self.lexer().eat_word("unchecked") {
                    self.places.unchecked_calls.insert(inst);
                }
                let flags = self.flags(CALL_FLAGS);
                Op::Call {
                    flags,
                    sig: self.signature()?,
                    callee: self.value()?,
                    args: self.args()?,
                }
            }
            "asm" => Op::Asm {
                asm: self.asm()?,
                args: self.args()?,
            },
            "jump" | "branch" | "switch" | "indirect_jump" | "return" => self.terminator(name)?,
            "unreachable" => Op::Unreachable,
            _ if let Some(op) = BinaryOp::from_name(name) => Op::Binary {
                op,
                wrap: self.flags(WRAPS),
                lhs: self.value()?,
                rhs: self.next_value()?,
            },
            _ if let Some(op) = CastOp::from_name(name) => Op::Cast {
                op,
                arg: self.value()?,
            },
            _ if let Some(op) = UnaryOp::from_name(name) => Op::Unary {
                op,
                arg: self.value()?,
            },
            "machine" => Op::Intrinsic {
                kind: Intrinsic::Machine(self.machine_op()?),
                args: self.args()?,
            },
            _ if let Some(op) = VectorOp::from_name(name) => Op::Intrinsic {
                kind: Intrinsic::Vector(op),
                args: self.args()?,
            },
            _ if let Some(kind) = find_in(INTRINSICS, name) => Op::Intrinsic {
                kind: self.intrinsic(kind)?,
                args: self.args()?,
            },
            _ => {
                return self
                    .lexer()
                    .error_at(start, format!("`{name}` is not an instruction"));
            }
        })
    }

    /// `ROW VARIANT [EFFECT]`
    fn machine_op(&mut self) -> Parsed<MachineOp> {
        let lexer = self.lexer();
        let row = lexer.known("the name of an instruction", RowName::new)?;
        let variant = lexer.number()?;
        let effect = lexer.eat_known(|word| find_in(EFFECTS, word));
        Ok(MachineOp::new(row, variant, effect.unwrap_or(Effect::None)))
    }

    /// The words that follow the name of an intrinsic.
    fn intrinsic(&mut self, bare: Intrinsic) -> Parsed<Intrinsic> {
        let align = self.lexer().align()?;
        Ok(match bare {
            Intrinsic::VaArgByValue(_) => Intrinsic::VaArgByValue(align),
            Intrinsic::Alloca(_) => Intrinsic::Alloca(align),
            Intrinsic::ObjectSize(query) => Intrinsic::ObjectSize(query | self.flags(SIZE_QUERIES)),
            other => other,
        })
    }

    fn flags<T: Copy + FromIterator<T>>(&mut self, table: &[(T, &str)]) -> T {
        std::iter::from_fn(|| self.lexer().eat_known(|word| find_in(table, word))).collect()
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        self.lexer().known("a memory order", Ordering::from_name)
    }

    fn memory_op(&mut self, name: &str) -> Parsed<Op> {
        let lexer = self.lexer();
        Ok(match name {
            "load" => {
                let access = self.access()?;
                let (addr, offset) = self.address()?;
                Op::Load {
                    addr,
                    offset,
                    access,
                }
            }
            "store" => {
                let access = self.access()?;
                let value = self.value()?;
                self.lexer().mark(b',')?;
                let (addr, offset) = self.address()?;
                Op::Store {
                    addr,
                    offset,
                    value,
                    access,
                }
            }
            "copy" => {
                let kind = lexer
                    .eat_known(CopyKind::from_name)
                    .unwrap_or(CopyKind::Disjoint);
                let volatile = lexer.eat_word("volatile");
                let align = lexer.align()?;
                Op::Copy {
                    kind,
                    volatile,
                    align,
                    to: self.value()?,
                    from: self.next_value()?,
                    size: self.next_value()?,
                }
            }
            "fill" => {
                let volatile = lexer.eat_word("volatile");
                let align = lexer.align()?;
                Op::Fill {
                    volatile,
                    align,
                    to: self.value()?,
                    byte: self.next_value()?,
                    size: self.next_value()?,
                }
            }
            "atomic" => {
                let op = lexer.known("an atomic operation", AtomicOp::from_name)?;
                Op::Atomic {
                    op,
                    ordering: self.ordering()?,
                    addr: self.value()?,
                    value: self.next_value()?,
                }
            }
            "compare_swap" => {
                let ordering = self.ordering()?;
                let addr = self.value()?;
                Op::CompareSwap {
                    ordering,
                    addr,
                    expected: self.next_value()?,
                    new: self.next_value()?,
                }
            }
            _ => Op::Fence(self.ordering()?),
        })
    }

    fn access(&mut self) -> Parsed<Access> {
        let lexer = self.lexer();
        Ok(Access {
            volatile: lexer.eat_word("volatile"),
            ordering: lexer.eat_known(Ordering::from_name).unwrap_or_default(),
            tag: alias_tag(lexer)?,
            align: lexer.align()?,
        })
    }

    /// `[VALUE]` or `[VALUE, OFFSET]`
    fn address(&mut self) -> Parsed<(Value, i32)> {
        self.lexer().mark(b'[')?;
        let addr = self.value()?;
        let offset = if self.lexer().eat_mark(b',') {
            self.lexer().number()?
        } else {
            0
        };
        self.lexer().mark(b']')?;
        Ok((addr, offset))
    }

    fn terminator(&mut self, name: &str) -> Parsed<Op> {
        Ok(match name {
            "jump" => {
                let edge = self.edge()?;
                Op::Jump(self.func.edges.push(edge))
            }
            "branch" => {
                let likely = self
                    .lexer()
                    .eat_known(Likely::from_name)
                    .unwrap_or_default();
                Op::Branch {
                    likely,
                    cond: self.value()?,
                    edges: self.edges()?,
                }
            }
            "switch" => {
                let value = self.value()?;
                let edges = self.edges()?;
                self.lexer().mark(b'{')?;
                let cases = self.list(b'}', |this| {
                    let lexer = this.lexer();
                    let low = lexer.number()?;
                    let high = if lexer.eat_word("to") {
                        lexer.number()?
                    } else {
                        low
                    };
                    lexer.mark(b':')?;
                    Ok(Case {
                        low,
                        high,
                        edge: lexer.number()?,
                    })
                })?;
                Op::Switch {
                    value,
                    cases: self.func.cases.push(cases),
                    edges,
                }
            }
            "indirect_jump" => Op::IndirectJump {
                addr: self.value()?,
                edges: self.edges()?,
            },
            _ if matches!(self.lexer().token, Token::LineEnd | Token::Mark(b'!')) => {
                Op::Return(None)
            }
            _ => Op::Return(Some(self.value()?)),
        })
    }

    fn asm(&mut self) -> Parsed<AsmRef> {
        const ROLES: &[(AsmRole, &str)] = &[
            (AsmRole::Output { early: false }, "out"),
            (AsmRole::Output { early: true }, "early_out"),
            (AsmRole::Input, "in"),
            (AsmRole::Memory { written: false }, "reads"),
            (AsmRole::Memory { written: true }, "writes"),
        ];
        let lexer = self.lexer();
        let volatile = lexer.eat_word("volatile");
        let clobbers_memory = lexer.eat_word("memory");
        let template = lexer.string()?;
        lexer.mark(b'[')?;
        let operands = self.list(b']', |this| {
            let lexer = this.lexer();
            let role = match lexer.eat_word("tied") {
                true => AsmRole::Tied(lexer.number()?),
                false => lexer.known("the role of an operand", |word| find_in(ROLES, word))?,
            };
            Ok(AsmOperand {
                role,
                constraint: lexer.string()?,
            })
        })?;
        let mut clobbers = Vec::new();
        while self.lexer().eat_word("clobber") {
            clobbers.push(self.lexer().string()?);
        }
        Ok(self.func.asms.push(InlineAsm {
            template,
            operands,
            clobbers,
            clobbers_memory,
            volatile,
        }))
    }
}

fn alias_tag(lexer: &mut Lexer<'_>) -> Parsed<AliasTag> {
    let Some(class) = lexer.eat_known(AliasClass::from_name) else {
        return Ok(AliasTag::ANY);
    };
    let mut marks = AliasPath::UNKNOWN.marks();
    for (mark, name) in marks.iter_mut().zip(AliasPath::NAMES) {
        if class != AliasClass::Any && lexer.eat_word(name) {
            *mark = Mark(lexer.number()?);
        }
    }
    Ok(AliasTag {
        class,
        path: AliasPath::from_marks(marks),
    })
}
