//! The calls of libubsan, and the records that tell it where they come from.

use planum_base::{FileId, Loc};
use planum_ir::{
    self as ir, Access, Align, CallFlags, CastOp, DataWriter, FunctionFlags, Global, GlobalId,
    GlobalKind, Intrinsic, Likely, Linkage, SigRef, Value, Variable,
};
use planum_target::Probes;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lower::Lowering;
use crate::lower::function::FunctionLowering;
use crate::types::Type;

// The kinds of type that libubsan can print values of.
const INTEGER: u64 = 0;
const FLOAT: u64 = 1;
const OTHER: u64 = 0xffff;

/// All records of a unit lie in one variable. The library marks those that it has reported.
pub struct Reports {
    global: GlobalId,
    data: DataWriter,
    /// The offsets of what has been written already.
    files: FxHashMap<FileId, i32>,
    types: FxHashMap<Type, i32>,
}

#[derive(Clone, Copy)]
pub struct Fault {
    probe: Probes,
    /// The name of the library's function, after `__ubsan_handle_`.
    handler: &'static str,
    loc: Loc,
    /// Faults that share their record are reported only once between them.
    record: Option<Value>,
}

impl Fault {
    pub fn new(probe: Probes, handler: &'static str, loc: Loc) -> Fault {
        Fault {
            probe,
            handler,
            loc,
            record: None,
        }
    }

    pub fn with_record(self, record: Option<Value>) -> Fault {
        Fault { record, ..self }
    }
}

/// What follows the position in a record.
#[derive(Clone, Copy)]
pub enum Field {
    Type(Type),
    Position(Loc),
    Byte(u8),
    Int(u32),
}

impl Lowering<'_, '_> {
    /// Gives the variable and the offset of the new record.
    fn add_record(&mut self, loc: Loc, fields: &[Field]) -> (GlobalId, i32) {
        let mut reports = self.output.reports.take().unwrap_or_else(|| {
            let kind = GlobalKind::Variable(Variable {
                data: Some(ir::Data::default()),
                ..Variable::default()
            });
            let align = Align::of(self.types.target.pointer_bytes().into());
            let global = Global {
                align,
                ..Global::new(None, kind, Linkage::Internal)
            };
            Box::new(Reports {
                global: self.output.module.globals.push(global),
                data: DataWriter::new(self.types.target),
                files: FxHashMap::default(),
                types: FxHashMap::default(),
            })
        });
        let fields = || std::iter::once(Field::Position(loc)).chain(fields.iter().copied());
        for field in fields() {
            self.add_referent(&mut reports, field);
        }
        let offset = reports.data.start_struct();
        for field in fields() {
            self.add_field(&mut reports, field);
        }
        let global = reports.global;
        self.output.reports = Some(reports);
        (global, offset)
    }

    /// Writes what a field points to, unless that has been written.
    fn add_referent(&self, reports: &mut Reports, field: Field) {
        let Reports {
            data, files, types, ..
        } = reports;
        match field {
            Field::Position(loc) if let Some(position) = self.context.sources.position(loc) => {
                files
                    .entry(position.file)
                    .or_insert_with(|| data.text(self.context.sources.file_name(position.file)));
            }
            Field::Type(ty) => _ = types.entry(ty).or_insert_with(|| self.add_type(data, ty)),
            _ => {}
        }
    }

    fn add_type(&self, data: &mut DataWriter, ty: Type) -> i32 {
        let class = self.types.class(ty);
        let (kind, details) = match self.types[ty].ir {
            _ if class.is_integer() => (
                INTEGER,
                self.types.bits(ty).ilog2() << 1 | u32::from(self.types.is_signed(ty)),
            ),
            // The library would take 128 bits for a `long double`.
            ir::Type::F32 | ir::Type::F64 | ir::Type::F80 if class.is_float() => {
                (FLOAT, self.types.bits(ty))
            }
            _ => (OTHER, 0),
        };
        let offset = data.start_struct();
        data.integer(2, kind);
        data.integer(2, details.into());
        data.text(format!("'{}'", self.types.spell(ty, &self.context.names)).as_bytes());
        offset
    }

    fn add_field(&self, reports: &mut Reports, field: Field) {
        let Reports {
            global,
            data,
            files,
            types,
        } = reports;
        match field {
            Field::Type(ty) => data.pointer(*global, types[&ty]),
            Field::Byte(byte) => data.integer(1, byte.into()),
            Field::Int(number) => data.integer(4, number.into()),
            Field::Position(loc) => {
                let position = self.context.sources.position(loc);
                match position {
                    Some(position) => data.pointer(*global, files[&position.file]),
                    None => data.word(0),
                }
                data.integer(4, position.map_or(0, |position| position.line).into());
                data.integer(4, position.map_or(0, |position| position.column).into());
            }
        }
    }

    pub(in crate::lower) fn finish_reports(&mut self) {
        if let Some(reports) = self.output.reports.take()
            && let GlobalKind::Variable(variable) =
                &mut self.output.module.globals[reports.global].kind
        {
            variable.data = Some(reports.data.finish());
        }
    }
}

impl FunctionLowering<'_, '_, '_> {
    /// Reports a fault if the `i1` holds.
    pub(super) fn report_if(
        &mut self,
        is_fault: Value,
        fault: Fault,
        fields: &[Field],
        operands: &[Value],
    ) {
        let failure = self.new_block();
        let next = self.new_block();
        self.branch_on(is_fault, failure, next, Likely::Otherwise);
        if self.enter(failure) {
            self.report(fault, fields, operands);
            self.goto(next, &[]);
        }
        self.enter(next);
    }

    pub(super) fn calls_library(&self, probe: Probes) -> bool {
        !self.unit.output.instrumentation.trapping.contains(probe)
    }

    /// Control is dead afterwards, unless the program is to go on.
    pub(super) fn report(&mut self, fault: Fault, fields: &[Field], operands: &[Value]) {
        let wanted = self.unit.output.instrumentation;
        self.at(fault.loc);
        if !self.calls_library(fault.probe) {
            self.b.intrinsic(ir::Type::Void, Intrinsic::Trap, &[]);
            return self.unreachable();
        }
        let has_one_form = fault.probe == Probes::UNREACHABLE;
        let recovers = wanted.recovering.contains(fault.probe);
        let ending = if recovers || has_one_form {
            ""
        } else {
            "_abort"
        };
        let handler = self
            .unit
            .runtime_function(&format!("__ubsan_handle_{}{ending}", fault.handler));
        if let GlobalKind::Function(info) = &mut self.unit.output.module.globals[handler].kind {
            info.flags |= FunctionFlags::COLD;
        }
        let mut args = SmallVec::<[Value; 4]>::new();
        args.push(
            fault
                .record
                .unwrap_or_else(|| self.record_address(fault.loc, fields)),
        );
        for &operand in operands {
            args.push(self.as_word(operand));
        }
        let handler = self.b.global_address(handler, 0);
        self.b.call(
            ir::Type::Void,
            handler,
            &args,
            SigRef::PLAIN,
            CallFlags::empty(),
        );
        if !recovers {
            self.unreachable();
        }
    }

    pub(super) fn record_address(&mut self, loc: Loc, fields: &[Field]) -> Value {
        let (global, offset) = self.unit.add_record(loc, fields);
        self.b.global_address(global, offset)
    }

    /// The library takes the bits of a value that fits a word, and else its address.
    fn as_word(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        let word = self.b.index_type();
        let size = self.b.size_of(ty);
        if size > self.b.size_of(word) {
            let align = self.b.align_of(ty);
            let copy = self.b.new_slot(ir::SlotData::plain(size, align));
            self.b.store(value, copy, 0, Access::aligned(align));
            return copy;
        }
        let bits = ir::Type::int_of_bytes(size).expect("a scalar has an integer's size");
        let bits = self.b.bitcast(value, bits);
        self.b.resize(CastOp::ZExt, bits, word)
    }
}
