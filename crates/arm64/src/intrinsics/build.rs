//! The IR for a call of an intrinsic.
//!
//! A formula is a name with its operands in parentheses, each a formula or the number of a parameter.
//! Without them it takes all the parameters. A name is one of the signs of arithmetic, one of the
//! operations in `lanes`, or a row of the table of instructions. That may leave out its `v_`, and for
//! floats its `f`.

use planum_codegen::IrBuilder;
use planum_ir::{Access, Align, BinaryOp, SlotData, SlotKind, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::lanes::{Lanes, Vectors};
use super::types::{Data, Kind, Sort};
use super::{Intrinsic, Last};
use crate::isa::operand::{Number, Operand};
use crate::isa::{Length, Shape, Size};
use crate::own::{RowOp, row_named};

/// The rest of a sentence that begins with the intrinsic's name.
pub type Outcome<T> = Result<T, String>;

struct Call<'a, 'f> {
    lanes: Lanes<'a, 'f>,
    intrinsic: &'a Intrinsic,
    /// A struct is its vectors, and anything else one value.
    args: SmallVec<[Vectors; 4]>,
}

pub fn intrinsic(
    intrinsic: &Intrinsic,
    builder: &mut IrBuilder<'_>,
    values: &[Value],
) -> Outcome<Value> {
    let mut call = Call {
        lanes: Lanes {
            builder,
            own: intrinsic.own,
        },
        intrinsic,
        args: SmallVec::new(),
    };
    call.receive(values)?;
    let mut outcome = Err("has no instruction".into());
    for formula in intrinsic.formulas {
        outcome = call.evaluate(formula, intrinsic.result.data());
        if outcome.is_ok() {
            break;
        }
    }
    let results = outcome?;
    Ok(match intrinsic.result.data() {
        Some(data) if data.count > 1 => in_struct(call.lanes.builder, &results),
        Some(data) => call.lanes.builder.bitcast(results[0], data.ty()),
        None => results[0],
    })
}

/// A struct is handed over by its address.
fn in_struct(builder: &mut IrBuilder<'_>, vectors: &[Value]) -> Value {
    let bytes = builder.size_of(builder.ty(vectors[0]));
    let align = Align::of(bytes.into());
    let room = builder.new_slot(SlotData {
        size: bytes * vectors.len() as u32,
        align,
        kind: SlotKind::Plain,
    });
    for (&vector, offset) in vectors.iter().zip((0..).step_by(bytes as usize)) {
        builder.store(vector, room, offset, Access::aligned(align));
    }
    room
}

/// Cuts a list at the commas that are in no parentheses.
fn terms(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |sign| {
        depth += i32::from(sign == '(') - i32::from(sign == ')');
        sign == ',' && depth == 0
    })
}

impl Call<'_, '_> {
    fn receive(&mut self, values: &[Value]) -> Outcome<()> {
        for (&kind, &value) in self.intrinsic.parameters.iter().zip(values) {
            self.args.push(match kind {
                Kind::Data(data) if data.count > 1 => self.lanes.load(value, data),
                _ => smallvec![value],
            });
        }
        let mut pop = || self.args.pop().expect("the signature has it")[0];
        let scalar = match self.intrinsic.last {
            Last::Whole => return Ok(()),
            Last::Scalar => pop(),
            Last::Lane(_) => {
                let index = pop();
                let vector = pop();
                self.lanes.lane(vector, index)?
            }
        };
        self.args.push(smallvec![self.lanes.dup(scalar)]);
        Ok(())
    }

    /// `result` is what a row is to give.
    fn evaluate(&mut self, formula: &str, result: Option<Data>) -> Outcome<Vectors> {
        if let Ok(index) = formula.parse::<usize>() {
            return Ok(self.args[index].clone());
        }
        let own = self.intrinsic.own;
        let (name, args) = match formula
            .strip_suffix(')')
            .and_then(|call| call.split_once('('))
        {
            Some((name, list)) => (
                name,
                terms(list)
                    .map(|term| self.evaluate(term, Some(own)))
                    .collect::<Outcome<_>>()?,
            ),
            None => (formula, self.args.clone()),
        };
        let count = result.map_or(1, |data| data.count);
        if let Some(vectors) = self.lanes.operation(name, &args, count)? {
            return Ok(vectors);
        }
        let args: Vectors = args.iter().map(|arg| arg[0]).collect();
        let is_float = own.element.sort == Sort::Float;
        let op = match name {
            "+" if own.element.sort == Sort::Polynomial => BinaryOp::Xor,
            "+" if is_float => BinaryOp::FAdd,
            "-" if is_float => BinaryOp::FSub,
            "*" if is_float => BinaryOp::FMul,
            "+" => BinaryOp::Add,
            "-" => BinaryOp::Sub,
            "*" => BinaryOp::Mul,
            "&" => BinaryOp::And,
            "|" => BinaryOp::Or,
            "^" => BinaryOp::Xor,
            _ => return Ok(smallvec![self.row(name, &args, result.unwrap_or(own))?]),
        };
        Ok(smallvec![self.lanes.builder.binary(op, args[0], args[1])])
    }

    /// The first row of that name which has the intrinsic's shape.
    fn find_row(&self, name: &str, result: Data) -> Option<RowOp> {
        let Data {
            element, length, ..
        } = self.intrinsic.own;
        let is_float = element.sort == Sort::Float;
        let is_unsigned = if is_float {
            result.element.sort
        } else {
            element.sort
        } == Sort::Unsigned;
        let mut shapes: SmallVec<[Shape; 3]> = smallvec![Shape::new(element.size, length)];
        if (element.size, length) == (Size::Double, Length::Short) {
            shapes.push(Shape::new(element.size, Length::Scalar));
        }
        if matches!(name, "bic" | "orn" | "mvn" | "bsl") {
            shapes = smallvec![Shape::new(Size::Byte, length)];
        }
        let prefixes = if is_float {
            &["v_f", "f", "v_", ""][..]
        } else {
            &["v_", ""]
        };
        let named = prefixes
            .iter()
            .filter_map(|prefix| row_named(&format!("{prefix}{name}")));
        // A float never takes the row for integers that has its name without the `f`.
        let has_own_row = is_float && row_named(&format!("v_f{name}")).is_some();
        let rows =
            named.filter(|row| !has_own_row || row.name.trim_start_matches("V_").starts_with('F'));
        let mut candidates = rows.flat_map(|row| {
            shapes.iter().map(move |&shape| RowOp {
                row,
                shape: shape.unsigned_if(is_unsigned),
            })
        });
        candidates.find(|op| op.row.has(op.shape))
    }

    fn row(&mut self, name: &str, args: &[Value], result: Data) -> Outcome<Value> {
        let op = self.find_row(name, result).ok_or("has no instruction")?;
        let builder = &mut *self.lanes.builder;
        let given = self.args.last().and_then(|last| builder.as_int(last[0]));
        if let (Some(Operand::Number { number, .. }), Some(given)) =
            (op.row.operands(op.shape).last(), given)
            && self.intrinsic.parameters.last() == Some(&Kind::Number)
            && !matches!(number, Number::Exactly(0))
            && number.encode(given, op.shape.size, op.row.word()).is_none()
        {
            return Err(format!("cannot take the constant {given}"));
        }
        let ty = match result.ty() {
            Type::I128 => Data::one(self.intrinsic.own.element, Length::Full).ty(),
            ty => ty,
        };
        Ok(op.emit(builder, ty, args))
    }
}
