//! The calls that tell profilers and fuzzers where the program is.

use planum_ir::*;
use planum_target::{Probes, Rules};

use super::editor::{Editor, Site, add_data};

/// `-finstrument-functions`
pub fn announce_entry_and_exit(editor: &mut Editor<'_>) {
    let announce = |editor: &mut Editor<'_>, hook: &str| {
        let function = editor.own_address();
        let caller = editor.return_address();
        editor.notify(hook, &[function, caller]);
    };
    let entry = editor.b.entry();
    editor.rewrite(|editor, site| match site {
        Site::Start(block) if block == entry => announce(editor, "__cyg_profile_func_enter"),
        Site::Start(_) => {}
        Site::Inst(inst) => {
            if let Op::Return(_) = editor.b.op(inst) {
                announce(editor, "__cyg_profile_func_exit");
            }
            editor.keep_before_exit_code(inst);
        }
    });
}

/// `-pg`
pub fn count_calls(editor: &mut Editor<'_>) {
    editor.b.options.rules |= Rules::FRAME_POINTER;
    editor.b.move_to_start(editor.b.entry());
    editor.b.pos = editor.b.func.pos;
    let Some(profiler) = editor.b.target.record().convention.profiler else {
        return;
    };
    let mut args = Vec::new();
    if profiler.takes_return_address {
        args.push(editor.b.intrinsic(Type::Ptr, Intrinsic::ReturnAddress, &[]));
    }
    editor.notify(profiler.name, &args);
}

/// `-fsanitize-coverage=`
pub fn trace(editor: &mut Editor<'_>, probes: Probes) {
    editor.rewrite(|editor, site| match site {
        Site::Start(_) if probes.contains(Probes::TRACE_BLOCKS) => {
            editor.notify("__sanitizer_cov_trace_pc", &[]);
        }
        Site::Start(_) => {}
        Site::Inst(inst) => {
            if probes.contains(Probes::TRACE_COMPARISONS) {
                trace_comparison(editor, inst);
            }
            editor.keep(inst);
        }
    });
}

fn trace_comparison(editor: &mut Editor<'_>, inst: Value) {
    match *editor.b.op(inst) {
        Op::IntCompare { lhs, rhs, .. } => trace_integers(editor, lhs, rhs),
        Op::FloatCompare { lhs, rhs, .. } => match editor.b.ty(lhs) {
            Type::F32 => editor.notify("__sanitizer_cov_trace_cmpf", &[lhs, rhs]),
            Type::F64 => editor.notify("__sanitizer_cov_trace_cmpd", &[lhs, rhs]),
            _ => {}
        },
        Op::Switch { value, cases, .. } => trace_switch(editor, value, cases),
        _ => {}
    }
}

/// A constant operand goes first.
fn trace_integers(editor: &mut Editor<'_>, lhs: Value, rhs: Value) {
    let ty = editor.b.ty(lhs);
    if !matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) {
        return;
    }
    let (kind, operands) = match (editor.b.as_int(lhs), editor.b.as_int(rhs)) {
        (Some(_), Some(_)) => return,
        (Some(_), None) => ("const_cmp", [lhs, rhs]),
        (None, Some(_)) => ("const_cmp", [rhs, lhs]),
        (None, None) => ("cmp", [lhs, rhs]),
    };
    let operands = operands.map(|operand| editor.widened(operand));
    let hook = format!("__sanitizer_cov_trace_{kind}{}", editor.b.size_of(ty));
    editor.notify(&hook, &operands);
}

/// The table holds the number of cases, the width of the value, and the cases in rising order.
fn trace_switch(editor: &mut Editor<'_>, value: Value, cases: CasesRef) {
    let width = editor.b.bits_of(editor.b.ty(value));
    let mask = u64::MAX >> (u64::BITS - width);
    let ends = editor.b.cases[cases]
        .iter()
        .flat_map(|case| [case.low, case.high]);
    let mut values: Vec<u64> = ends.map(|end| end as u64 & mask).collect();
    values.sort_unstable();
    values.dedup();

    let mut table = DataWriter::new(editor.module.target);
    for number in [values.len() as u64, width.into()]
        .into_iter()
        .chain(values)
    {
        table.integer(size_of::<u64>(), number);
    }
    let table = add_data(editor.module, table.finish());
    let table = editor.b.global_address(table, 0);
    let value = editor.b.resize(CastOp::ZExt, value, Type::I64);
    editor.notify("__sanitizer_cov_trace_switch", &[value, table]);
}
