//! `-fsanitize=thread`: libtsan is told of each access that another thread could share, and does
//! the atomic operations itself.

use planum_ir::*;

use super::editor::{
    Editor, Extent, Moment, Runtime, Site, Touch, add_initializer, exposed_slots, touches,
};

/// Before any constructor of the program's own, whose priorities start at 101.
const PRIORITY: u16 = 99;

pub fn constructor(module: &mut Module, runtime: &mut Runtime) -> Function {
    add_initializer(module, runtime, Moment::Start(PRIORITY), |editor| {
        editor.notify("__tsan_init", &[])
    })
}

pub fn report_accesses(editor: &mut Editor<'_>) {
    let is_exposed = exposed_slots(&editor.b);
    let entry = editor.b.entry();
    editor.rewrite(|editor, site| match site {
        Site::Start(block) if block == entry => {
            let caller = editor.return_address();
            editor.notify("__tsan_func_entry", &[caller]);
        }
        Site::Start(_) => {}
        Site::Inst(inst) => {
            if delegate_atomic(editor, inst) {
                return;
            }
            for touch in touches(&editor.b, inst) {
                if may_be_shared(editor, &is_exposed, touch) {
                    report(editor, touch);
                }
            }
            if let Op::Return(_) = editor.b.op(inst) {
                editor.notify("__tsan_func_exit", &[]);
            }
            editor.keep_before_exit_code(inst);
        }
    });
}

fn may_be_shared(editor: &Editor<'_>, is_exposed: &[bool], touch: Touch) -> bool {
    match *editor.b.op(touch.base) {
        Op::Slot { slot, .. } => is_exposed[slot.index()],
        Op::Global { global, .. } => match &editor.module.globals[global].kind {
            GlobalKind::Variable(variable) => !variable.constant,
            _ => true,
        },
        _ => true,
    }
}

fn report(editor: &mut Editor<'_>, touch: Touch) {
    let verb = if touch.writes { "write" } else { "read" };
    let address = editor.b.offset(touch.base, touch.offset.into());
    let size = match touch.size {
        Extent::Fixed(bytes @ (1 | 2 | 4 | 8 | 16)) if touch.align.bytes() >= bytes => {
            return editor.notify(&format!("__tsan_{verb}{bytes}"), &[address]);
        }
        Extent::Fixed(bytes) => editor.b.size(bytes.into()),
        Extent::Variable(size) => size,
    };
    editor.notify(&format!("__tsan_{verb}_range"), &[address, size]);
}

/// An access that the library does itself.
struct AtomicAccess {
    /// The end of the name of its function.
    name: String,
    address: Value,
    operands: Vec<Value>,
    ordering: Ordering,
}

impl AtomicAccess {
    /// Adds the code for the address, if `inst` is such an access.
    fn prepare(editor: &mut Editor<'_>, inst: Value) -> Option<AtomicAccess> {
        let make = |name: &str, address, operands: &[Value], ordering| AtomicAccess {
            name: name.into(),
            address,
            operands: operands.into(),
            ordering,
        };
        Some(match *editor.b.op(inst) {
            Op::Load {
                addr,
                offset,
                access,
            } if access.ordering != Ordering::NotAtomic => {
                let address = editor.b.offset(addr, offset.into());
                make("load", address, &[], access.ordering)
            }
            Op::Store {
                addr,
                offset,
                value,
                access,
            } if access.ordering != Ordering::NotAtomic => {
                let address = editor.b.offset(addr, offset.into());
                make("store", address, &[value], access.ordering)
            }
            Op::Atomic {
                op,
                addr,
                value,
                ordering,
            } => {
                let name = match op {
                    AtomicOp::Swap => "exchange".into(),
                    _ if op <= AtomicOp::Nand => format!("fetch_{}", op.name()),
                    // The library has no minimum or maximum.
                    _ => return None,
                };
                make(&name, addr, &[value], ordering)
            }
            Op::CompareSwap {
                addr,
                expected,
                new,
                ordering,
            } => make("compare_exchange_val", addr, &[expected, new], ordering),
            _ => return None,
        })
    }
}

/// Replaces an atomic operation by the library's, and says whether it was one.
fn delegate_atomic(editor: &mut Editor<'_>, inst: Value) -> bool {
    if let Op::Fence(ordering) = *editor.b.op(inst) {
        let order = editor.b.int(Type::I32, ordering.c_number());
        editor.notify("__tsan_atomic_thread_fence", &[order]);
        return true;
    }
    let Some(access) = AtomicAccess::prepare(editor, inst) else {
        return false;
    };
    call_atomic(editor, inst, access);
    true
}

fn call_atomic(editor: &mut Editor<'_>, inst: Value, access: AtomicAccess) {
    let AtomicAccess {
        name,
        address,
        operands,
        ordering,
    } = access;
    let result = editor.b.ty(inst);
    let ty = operands
        .first()
        .map_or(result, |&operand| editor.b.ty(operand));
    let bits = Type::int_of_bytes(editor.b.size_of(ty)).expect("an atomic has an integer's size");
    let mut args = vec![address];
    for &operand in &operands {
        let integer = editor.b.bitcast(operand, bits);
        args.push(editor.widened(integer));
    }
    args.push(editor.b.int(Type::I32, ordering.c_number()));
    if let Op::CompareSwap { .. } = editor.b.op(inst) {
        // A comparison that fails stores nothing, and so releases nothing.
        let on_failure = match ordering {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            same => same,
        };
        args.push(editor.b.int(Type::I32, on_failure.c_number()));
    }
    let name = format!("__tsan_atomic{}_{name}", editor.b.bits_of(bits));
    if result == Type::Void {
        return editor.notify(&name, &args);
    }
    let returned = editor.call(bits.max(Type::I32), &name, &args);
    let integer = editor.b.resize(CastOp::ZExt, returned, bits);
    let value = editor.b.bitcast(integer, result);
    *editor.b.op_mut(inst) = Op::Move(value);
    editor.keep(inst);
}
