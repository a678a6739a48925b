//! What all kinds of instrumentation do: call a library, add data, and put tests into a body.

use planum_ir::*;
use rustc_hash::FxHashMap;

/// The symbols of run-time libraries that have been named so far.
#[derive(Default)]
pub struct Runtime {
    symbols: FxHashMap<String, GlobalId>,
    /// Where the debug information describes each function, for those that it had when last asked.
    subprograms: FxHashMap<GlobalId, usize>,
}

impl Runtime {
    pub fn function(&mut self, module: &mut Module, name: &str) -> GlobalId {
        self.symbol(module, name, || {
            GlobalKind::Function(FunctionInfo::default())
        })
    }

    pub fn variable(&mut self, module: &mut Module, name: &str) -> GlobalId {
        self.symbol(module, name, || GlobalKind::Variable(Variable::default()))
    }

    /// The program may have declared the symbol itself, as one that defines a hook does.
    fn symbol(&mut self, module: &mut Module, name: &str, kind: fn() -> GlobalKind) -> GlobalId {
        if let Some(&known) = self.symbols.get(name) {
            return known;
        }
        let has_name = |&id: &GlobalId| module.globals[id].name.as_deref() == Some(name);
        let declared = module.globals.keys().find(has_name);
        let id = declared.unwrap_or_else(|| {
            module
                .globals
                .push(Global::new(Some(name.into()), kind(), Linkage::External))
        });
        self.symbols.insert(name.into(), id);
        id
    }
}

/// A private variable, aligned for any field. Its contents may be replaced later.
pub fn add_data(module: &mut Module, data: Data) -> GlobalId {
    let kind = GlobalKind::Variable(Variable {
        data: Some(data),
        ..Variable::default()
    });
    let align = Align::of(size_of::<u64>() as u64);
    module.globals.push(Global {
        align,
        ..Global::new(None, kind, Linkage::Internal)
    })
}

pub fn set_data(module: &mut Module, id: GlobalId, data: Data) {
    if let GlobalKind::Variable(variable) = &mut module.globals[id].kind {
        variable.data = Some(data);
    }
}

/// When a function of the compiler's own runs, and at which priority.
#[derive(Clone, Copy)]
pub enum Moment {
    Start(u16),
    End(u16),
}

/// Makes a constructor or destructor, whose code `write` gives.
pub fn add_initializer(
    module: &mut Module,
    runtime: &mut Runtime,
    moment: Moment,
    write: impl FnOnce(&mut Editor<'_>),
) -> Function {
    let mut info = FunctionInfo {
        has_body: true,
        ..FunctionInfo::default()
    };
    for (exemption, _) in FunctionFlags::EXEMPTIONS {
        info.flags |= exemption;
    }
    match moment {
        Moment::Start(priority) => info.constructor = Some(priority),
        Moment::End(priority) => info.destructor = Some(priority),
    }
    let name = format!("instrumentation.{}", module.globals.len());
    let global = Global::new(
        Some(name.into()),
        GlobalKind::Function(info),
        Linkage::Internal,
    );
    let mut func = Function::new(module.globals.push(global), module.target);
    func.new_block();
    let mut editor = Editor::new(module, &mut func, runtime);
    write(&mut editor);
    editor.b.ret(None);
    func
}

/// A place that [`Editor::rewrite`] has come to.
#[derive(Clone, Copy)]
pub enum Site {
    Start(Block),
    /// It is in no block, until the visitor keeps it.
    Inst(Value),
}

pub struct Editor<'a> {
    pub b: Builder<&'a mut Function>,
    pub module: &'a mut Module,
    pub runtime: &'a mut Runtime,
    /// Whether the order and frequencies of blocks matter to the back end.
    pub is_optimized: bool,
    /// The blocks that seldom run, which are to come after all others.
    cold: Vec<Block>,
}

impl<'a> Editor<'a> {
    pub fn new(module: &'a mut Module, func: &'a mut Function, runtime: &'a mut Runtime) -> Self {
        let entry = func.entry();
        Editor {
            b: Builder::at_end(func, entry),
            module,
            runtime,
            is_optimized: false,
            cold: Vec::new(),
        }
    }

    /// Builds the body again in its order. The visitor may add code and blocks at each site, at a
    /// cost that does not depend on how much of the block is still to come.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Self, Site)) {
        let mut insts = Vec::new();
        for block in std::mem::take(&mut self.b.layout) {
            insts.clear();
            insts.extend(self.b.insts(block));
            for &inst in &insts {
                self.b.remove(inst);
            }
            let is_entry = self.b.layout.is_empty();
            self.b.start_block(block);
            self.b.pos = if is_entry {
                self.b.func.pos
            } else {
                self.b.pos_of(insts[0])
            };
            // Nothing may be added to the block of an indirect jump.
            if !matches!(self.b.op(insts[0]), Op::IndirectJump { .. }) {
                visit(self, Site::Start(block));
            }
            for &inst in &insts {
                self.b.pos = self.b.pos_of(inst);
                visit(self, Site::Inst(inst));
            }
        }
        self.b.layout.append(&mut self.cold);
    }

    pub fn keep(&mut self, inst: Value) {
        let block = self.b.block;
        self.b.insert(inst, block, None);
    }

    /// Keeps an instruction. If it is a tail call, code may now follow it.
    pub fn keep_before_exit_code(&mut self, inst: Value) {
        if let Op::Call { flags, .. } = self.b.op_mut(inst) {
            flags.remove(CallFlags::TAIL);
        }
        self.keep(inst);
    }

    /// A block that runs as often as the present one.
    pub fn new_block(&mut self) -> Block {
        let frequency = self.b.blocks[self.b.block].frequency;
        let block = self.b.make_block();
        self.b.blocks[block].frequency = frequency;
        block
    }

    /// Goes on in a block that almost never runs, if `cond` holds, and else leads to `otherwise`.
    pub fn enter_rarely_if(&mut self, cond: Value, otherwise: Block) {
        const RARE: Frequency = Frequency(1e-4);
        let rare = self.b.make_block();
        self.b.blocks[rare].frequency = RARE;
        self.b.branch(cond, rare, otherwise, Likely::Otherwise);
        if self.is_optimized {
            self.cold.push(rare);
            self.b.move_into(rare);
        } else {
            self.b.start_block(rare);
        }
    }

    pub fn call(&mut self, result: Type, name: &str, args: &[Value]) -> Value {
        let function = self.runtime.function(self.module, name);
        let callee = self.b.global_address(function, 0);
        self.b
            .call(result, callee, args, SigRef::PLAIN, CallFlags::empty())
    }

    /// Calls a function that returns nothing.
    pub fn notify(&mut self, name: &str, args: &[Value]) {
        self.call(Type::Void, name, args);
    }

    /// An integer in a type that a call can take.
    pub fn widened(&mut self, value: Value) -> Value {
        match self.b.ty(value) {
            Type::I1 | Type::I8 | Type::I16 => self.b.cast(CastOp::ZExt, value, Type::I32),
            _ => value,
        }
    }

    /// Each is `name:line`. Only debug information tells them.
    pub fn names_of_slots(&mut self) -> FxHashMap<Slot, String> {
        let (Some(debug), Some(tracking)) = (&self.module.debug, &self.b.tracking) else {
            return FxHashMap::default();
        };
        let subprograms = &mut self.runtime.subprograms;
        let new = debug.functions.iter().enumerate().skip(subprograms.len());
        subprograms.extend(new.map(|(index, function)| (function.global, index)));
        let inlined = self
            .b
            .positions
            .values()
            .filter_map(|position| position.inlined);
        let mut callees: FxHashMap<Pos, GlobalId> =
            inlined.map(|(callee, call)| (call, callee)).collect();
        callees.insert(Pos::NONE, self.b.id);
        let named = tracking.locals.iter().filter_map(|(id, local)| {
            let function = &debug.functions[*subprograms.get(callees.get(&local.call)?)?];
            let variable = function.variables.get(local.variable)?;
            let name = format!("{}:{}", variable.name, variable.position?.line);
            Some((tracking.slot_of(id)?, name))
        });
        named.collect()
    }

    pub fn own_address(&mut self) -> Value {
        let id = self.b.id;
        self.b.global_address(id, 0)
    }

    pub fn return_address(&mut self) -> Value {
        self.b.intrinsic(Type::Ptr, Intrinsic::ReturnAddress, &[])
    }
}

/// Some memory that an instruction reads or writes.
#[derive(Clone, Copy)]
pub struct Touch {
    pub base: Value,
    pub offset: i32,
    pub size: Extent,
    pub align: Align,
    pub writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Fixed(u32),
    Variable(Value),
}

/// What an instruction touches through its operands, with reads first.
pub fn touches(func: &Function, inst: Value) -> smallvec::SmallVec<[Touch; 2]> {
    let extent = |size: Value| match func.as_int(size).map(u32::try_from) {
        Some(Ok(bytes)) => Extent::Fixed(bytes),
        _ => Extent::Variable(size),
    };
    let size_of = |value: Value| Extent::Fixed(func.size_of(func.ty(value)));
    let mut touches = smallvec::SmallVec::new();
    let mut add = |base, offset, size, align, writes| {
        touches.push(Touch {
            base,
            offset,
            size,
            align,
            writes,
        });
    };
    match *func.op(inst) {
        Op::Load {
            addr,
            offset,
            access,
        } => add(addr, offset, size_of(inst), access.align, false),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => add(addr, offset, size_of(value), access.align, true),
        Op::Atomic { addr, .. } | Op::CompareSwap { addr, .. } => {
            add(addr, 0, size_of(inst), func.align_of(func.ty(inst)), true);
        }
        Op::Copy {
            to,
            from,
            size,
            align,
            ..
        } => {
            add(from, 0, extent(size), align, false);
            add(to, 0, extent(size), align, true);
        }
        Op::Fill {
            to, size, align, ..
        } => add(to, 0, extent(size), align, true),
        Op::Call { args, sig, .. } => {
            for (&arg, passing) in func.list(args).iter().zip(&func.signatures[sig].passing) {
                if let Passing::ByValue { size, align } = *passing {
                    add(arg, 0, Extent::Fixed(size), align, false);
                }
            }
        }
        _ => {}
    }
    touches
}

impl Touch {
    /// Whether it lies in an object of `bytes` that starts `start` bytes before its base.
    pub fn lies_within(&self, start: i32, bytes: u64) -> bool {
        let Extent::Fixed(size) = self.size else {
            return false;
        };
        let first = u64::try_from(i64::from(start) + i64::from(self.offset));
        first.is_ok_and(|first| first + u64::from(size) <= bytes)
    }

    /// The slot that it is sure to stay in.
    pub fn slot(&self, func: &Function) -> Option<Slot> {
        let Op::Slot { slot, offset } = *func.op(self.base) else {
            return None;
        };
        self.lies_within(offset, func.slots[slot].size.into())
            .then_some(slot)
    }
}

/// The slot whose lifetime an instruction starts or ends.
pub fn marked_slot(func: &Function, inst: Value) -> Option<Slot> {
    let Op::Intrinsic {
        kind: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd,
        args,
    } = *func.op(inst)
    else {
        return None;
    };
    match *func.op(func.list(args)[0]) {
        Op::Slot { slot, .. } => Some(slot),
        _ => None,
    }
}

/// For each slot, whether its address serves for more than accesses that are sure to stay in it.
pub fn exposed_slots(func: &Function) -> Vec<bool> {
    let mut uses = vec![0u32; func.slots.len()];
    for inst in func.all_insts() {
        if marked_slot(func, inst).is_some() {
            continue;
        }
        func.for_each_use(inst, |value| {
            if let Op::Slot { slot, .. } = *func.op(value) {
                uses[slot.index()] += 1;
            }
        });
        for touch in touches(func, inst) {
            if let Some(slot) = touch.slot(func) {
                uses[slot.index()] -= 1;
            }
        }
    }
    uses.iter().map(|&others| others > 0).collect()
}
