//! Constants and constant expressions, folded as they are read, and their bytes.

use planum_ir::{Data, DataReloc, Global, GlobalId, GlobalKind, Linkage, Type};
use planum_target::Endian;

use crate::lexer::{Token, parse, show, unescape};
use crate::types::{Composite, Ty};
use crate::{Importer, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Undef,
    Zero,
    /// The bits of a scalar.
    Bits(u128),
    /// The 64-bit limbs of an integer of more than 128 bits, lowest first.
    Limbs(Vec<u64>),
    /// `global + offset - minus`, as a pointer or an integer.
    Address {
        global: GlobalId,
        offset: i64,
        minus: Option<GlobalId>,
    },
    Bytes(Vec<u8>),
    Elements(Vec<Constant>),
    /// An expression that only instructions can work out: an opcode and its operands.
    Expression(&'static str, Vec<(Ty, Constant)>),
}

impl Constant {
    pub fn bits(&self) -> Option<u128> {
        match *self {
            Constant::Zero | Constant::Undef => Some(0),
            Constant::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn limb(&self, index: usize) -> u64 {
        match self {
            Constant::Limbs(limbs) => limbs.get(index).copied().unwrap_or(0),
            _ => self
                .bits()
                .and_then(|bits| bits.checked_shr(64 * index as u32))
                .unwrap_or(0) as u64,
        }
    }
}

pub fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits.clamp(1, 128))
}

pub fn sign_extend(value: u128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    (value << unused) as i128 >> unused
}

fn integer(word: &[u8], bits: u32) -> Option<Constant> {
    if bits <= 128 {
        let value = parse::<i64>(word).map(|value| value as u128);
        let value = value
            .or_else(|| parse::<i128>(word).map(|value| value as u128))
            .or_else(|| parse(word))?;
        return Some(Constant::Bits(value & mask(bits)));
    }
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    let mut limbs = vec![0u64; bits.div_ceil(64) as usize];
    let mut multiply_add = |factor: u128, flip: u64, mut carry: u128| {
        for limb in &mut limbs {
            carry += u128::from(*limb ^ flip) * factor;
            *limb = carry as u64;
            carry >>= 64;
        }
    };
    for &digit in Some(digits).filter(|digits| digits.len() <= bits as usize)? {
        multiply_add(10, 0, char::from(digit).to_digit(10)?.into());
    }
    if digits.len() < word.len() {
        multiply_add(1, u64::MAX, 1);
    }
    *limbs.last_mut()? &= mask((bits - 1) % 64 + 1) as u64;
    Some(Constant::Limbs(limbs))
}

/// A `float` is written as the `double` of the same value.
fn floating(word: &[u8], ty: Type) -> Option<Constant> {
    let hex = |digits: &[u8]| u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let double = match (word, ty) {
        ([b'0', b'x', b'K', digits @ ..], Type::F80) => {
            return Some(Constant::Bits(hex(digits)? & mask(80)));
        }
        ([b'0', b'x', b'L', digits @ ..], Type::F128) => {
            return Some(Constant::Bits(hex(digits)?.rotate_left(64)));
        }
        (_, Type::F80 | Type::F128) => return None,
        ([b'0', b'x', digits @ ..], _) => u64::try_from(hex(digits)?).ok()?,
        _ => parse::<f64>(word)?.to_bits(),
    };
    Some(Constant::Bits(match (ty, f64::from_bits(double)) {
        (Type::F64, _) => double.into(),
        // A conversion would make a signalling NaN quiet.
        (_, value) if value.is_nan() => {
            ((double >> 63) << 31 | 0x7f80_0000 | (double >> 29) & 0x7f_ffff).into()
        }
        (_, value) => (value as f32).to_bits().into(),
    }))
}

impl Importer<'_> {
    pub(crate) fn global(&mut self) -> Result<GlobalId> {
        let Token::Global(name) = self.lexer.token else {
            return self.lexer.expected("a global");
        };
        let Some(&id) = self.globals.get(&unescape(name)) else {
            return self.fail(format!("@{} is not defined", show(name)));
        };
        self.lexer.advance();
        Ok(id)
    }

    pub(crate) fn typed_constant(&mut self) -> Result<(Ty, Constant)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    pub(crate) fn constant(&mut self, ty: Ty) -> Result<Constant> {
        let simple = self.lexer.eat_known(|word| match (word, ty) {
            ([b'0'..=b'9' | b'-', ..], Ty::Int(bits)) => integer(word, bits),
            ([b'0'..=b'9' | b'-' | b'+', ..], Ty::Float(ty)) => floating(word, ty),
            (b"null", Ty::Ptr) | (b"false", Ty::Int(1)) | (b"zeroinitializer", _) => {
                Some(Constant::Zero)
            }
            (b"true", Ty::Int(1)) => Some(Constant::Bits(1)),
            (b"undef" | b"poison", _) => Some(Constant::Undef),
            _ => None,
        });
        match (simple, self.lexer.token) {
            (Some(constant), _) => Ok(constant),
            (_, Token::Global(_)) if ty == Ty::Ptr => Ok(Constant::Address {
                global: self.global()?,
                offset: 0,
                minus: None,
            }),
            (_, Token::Mark(b'[' | b'<' | b'{')) => self.nested(|this| this.elements(ty)),
            (_, Token::Word(word)) => self.nested(|this| this.expression(word, ty)),
            _ => self.lexer.expected("a value"),
        }
    }

    fn elements(&mut self, ty: Ty) -> Result<Constant> {
        let is_angled = self.lexer.eat(b'<');
        let close = match self.lexer.token {
            Token::Mark(b'{') => b'}',
            Token::Mark(b'[') if !is_angled => b']',
            _ => b'>',
        };
        if close != b'>' {
            self.lexer.advance();
        }
        let mut index = 0;
        let elements = self.list(close, |this| {
            let (found, element) = this.typed_constant()?;
            index += 1;
            let fits = this
                .types
                .element(ty, index - 1)
                .is_some_and(|(wanted, ..)| wanted == found);
            if fits {
                Ok(element)
            } else {
                this.fail("an element does not fit its aggregate")
            }
        })?;
        if is_angled && close != b'>' {
            self.lexer.mark(b'>')?;
        }
        if self.types.layout(ty).is_none() || index != self.types.element_count(ty) {
            return self.fail("a constant has the wrong number of elements");
        }
        Ok(Constant::Elements(elements))
    }

    fn expression(&mut self, word: &[u8], ty: Ty) -> Result<Constant> {
        const OPCODES: [&str; 8] = [
            "ptrtoint",
            "ptrtoaddr",
            "inttoptr",
            "trunc",
            "bitcast",
            "add",
            "sub",
            "xor",
        ];
        let start = self.lexer;
        self.lexer.advance();
        match word {
            b"c" => {
                let bytes = self.lexer.string()?.into_owned();
                let fits = self.intern(Composite::Array(Ty::Int(8), bytes.len() as u64))? == ty;
                if fits {
                    Ok(Constant::Bytes(bytes))
                } else {
                    start.fail("a string does not fit its type")
                }
            }
            b"dso_local_equivalent" | b"no_cfi" => self.constant(ty),
            b"blockaddress" if ty == Ty::Ptr => self.block_address(),
            b"getelementptr" if self.types.lane(ty) == Ty::Ptr => self.constant_address(ty),
            b"splat" => match (&self.operands()?[..], self.types.vector(ty)) {
                ([(found, element)], Some((lane, count))) if *found == lane => {
                    self.spend(64 * u64::from(count))?;
                    Ok(Constant::Elements(vec![element.clone(); count as usize]))
                }
                _ => start.fail("a splat does not fit its type"),
            },
            _ => match OPCODES.into_iter().find(|opcode| opcode.as_bytes() == word) {
                Some(opcode) => self
                    .operands()
                    .map(|operands| self.fold(opcode, operands, ty)),
                None => start.expected("a value of this type"),
            },
        }
    }

    /// The parenthesized operands of an expression, with the flags before them and any `to TYPE`
    /// after.
    fn operands(&mut self) -> Result<Vec<(Ty, Constant)>> {
        while self.lexer.eat_word("nuw") || self.lexer.eat_word("nsw") {}
        self.lexer.mark(b'(')?;
        self.list(b')', |this| {
            let operand = this.typed_constant()?;
            if this.lexer.eat_word("to") {
                this.ty()?;
            }
            Ok(operand)
        })
    }

    fn fold(&self, opcode: &'static str, operands: Vec<(Ty, Constant)>, ty: Ty) -> Constant {
        use Constant::Address;
        let bits = self.types.bits(ty);
        let pointer_bits = self.types.bits(Ty::Ptr);
        let is_scalar = |ty: Ty| self.types.layout(ty).is_none() && self.types.single(ty).is_some();
        let signed =
            |constant: &Constant| constant.bits().map(|value| sign_extend(value, bits) as i64);
        let folded = match (opcode, &operands[..]) {
            _ if !is_scalar(ty) || !operands.iter().all(|&(ty, _)| is_scalar(ty)) => None,
            (_, [(_, address @ Address { minus, .. })]) => {
                (bits >= pointer_bits || minus.is_some()).then(|| address.clone())
            }
            (_, [(_, operand)]) => operand
                .bits()
                .map(|value| Constant::Bits(value & mask(bits))),
            (
                "sub",
                [
                    (
                        _,
                        Address {
                            global,
                            offset,
                            minus: None,
                        },
                    ),
                    (
                        _,
                        Address {
                            global: other,
                            offset: less,
                            minus: None,
                        },
                    ),
                ],
            ) => {
                let offset = offset.wrapping_sub(*less);
                let difference = Address {
                    global: *global,
                    offset,
                    minus: Some(*other),
                };
                Some(if global == other {
                    Constant::Bits(offset as u128 & mask(bits))
                } else {
                    difference
                })
            }
            (
                "add" | "sub",
                &[
                    (
                        _,
                        Address {
                            global,
                            offset,
                            minus,
                        },
                    ),
                    (_, ref step),
                ],
            ) => signed(step).map(|step| Address {
                global,
                offset: if opcode == "add" {
                    offset.wrapping_add(step)
                } else {
                    offset.wrapping_sub(step)
                },
                minus,
            }),
            _ => None,
        };
        folded.unwrap_or(Constant::Expression(opcode, operands))
    }

    pub(crate) fn address_flags(&mut self) -> Result<AddressFlags> {
        let mut flags = AddressFlags { may_wrap: true };
        loop {
            match self.lexer.token {
                Token::Word(b"inbounds" | b"nuw" | b"nusw") => {
                    flags.may_wrap = false;
                    self.lexer.advance();
                }
                Token::Word(b"inrange") => {
                    self.lexer.advance();
                    self.lexer.group()?;
                }
                _ => return Ok(flags),
            }
        }
    }

    /// The type that an index of `getelementptr` selects in `ty`, the field's offset, and the
    /// index's stride.
    pub(crate) fn step_into(
        &self,
        ty: Ty,
        is_first: bool,
        index: Option<i64>,
    ) -> Result<(Ty, u64, u64)> {
        let layout = self.types.layout(ty);
        match layout.map(|layout| (&layout.shape, &layout.offsets)) {
            _ if is_first => Ok((ty, 0, self.types.size(ty))),
            Some((&Composite::Array(element, _) | &Composite::Vector(element, _), _)) => {
                Ok((element, 0, self.types.size(element)))
            }
            Some((Composite::Struct { fields, .. }, offsets)) => {
                match index.map(|index| index as usize) {
                    Some(index) if index < fields.len() => Ok((fields[index], offsets[index], 0)),
                    _ => self.fail("an index names no field"),
                }
            }
            None => self.fail("there are too many indices"),
        }
    }

    fn constant_address(&mut self, result: Ty) -> Result<Constant> {
        self.address_flags()?;
        self.lexer.mark(b'(')?;
        let ty = self.ty()?;
        self.lexer.mark(b',')?;
        let operands = self.list(b')', Self::typed_constant)?;
        let Some((_, count)) = self.types.vector(result) else {
            return self.lane_address(ty, &operands, 0);
        };
        self.spend(64 * u64::from(count) * operands.len() as u64)?;
        (0..count as usize)
            .map(|lane| self.lane_address(ty, &operands, lane))
            .collect::<Result<_>>()
            .map(Constant::Elements)
    }

    /// One lane of a constant `getelementptr`, whose operands may be vectors.
    fn lane_address(
        &self,
        mut ty: Ty,
        operands: &[(Ty, Constant)],
        lane: usize,
    ) -> Result<Constant> {
        let mut operands = operands.iter().map(|(ty, operand)| match operand {
            Constant::Elements(lanes) => (self.types.lane(*ty), lanes.get(lane).unwrap_or(operand)),
            _ => (self.types.lane(*ty), operand),
        });
        let Some((_, base)) = operands.next() else {
            return self.fail("an address has no base");
        };
        let mut total = 0i64;
        for (number, (index_type, index)) in operands.enumerate() {
            let Some(index) = index
                .bits()
                .map(|index| sign_extend(index, self.types.bits(index_type)) as i64)
            else {
                return self.unsupported("an index that is an address");
            };
            let (offset, stride);
            (ty, offset, stride) = self.step_into(ty, number == 0, Some(index))?;
            total = total
                .wrapping_add_unsigned(offset)
                .wrapping_add(index.wrapping_mul(stride as i64));
        }
        match (base, base.bits()) {
            (
                &Constant::Address {
                    global,
                    offset,
                    minus,
                },
                _,
            ) => Ok(Constant::Address {
                global,
                offset: offset.wrapping_add(total),
                minus,
            }),
            (_, Some(bits)) => Ok(Constant::Bits(
                bits.wrapping_add(total as u128) & mask(self.types.bits(Ty::Ptr)),
            )),
            _ => self.unsupported("an offset from this constant"),
        }
    }

    fn block_address(&mut self) -> Result<Constant> {
        self.lexer.mark(b'(')?;
        let function = self.global()?;
        self.lexer.mark(b',')?;
        let block = self.lexer.local()?;
        self.lexer.mark(b')')?;
        self.spend(self.labels.get(&function).map_or(0, Vec::len) as u64)?;
        let labels = self.labels.entry(function).or_default();
        let global = labels
            .iter()
            .find(|(name, _)| *name == block)
            .map(|&(_, label)| label)
            .unwrap_or_else(|| {
                let label = self.module.globals.push(Global::new(
                    None,
                    GlobalKind::Label,
                    Linkage::Internal,
                ));
                labels.push((block, label));
                label
            });
        Ok(Constant::Address {
            global,
            offset: 0,
            minus: None,
        })
    }

    /// Adds a constant to a variable's contents. Constants come in the order of their offsets.
    pub(crate) fn place(
        &mut self,
        data: &mut Data,
        offset: u64,
        ty: Ty,
        constant: &Constant,
    ) -> Result<()> {
        let len = self.types.bits(ty).div_ceil(8) as usize;
        let mut bytes: Vec<u8> = match constant {
            Constant::Undef | Constant::Zero | Constant::Bits(0) => return Ok(()),
            Constant::Expression(opcode, _) => {
                return self.unsupported(format_args!("this '{opcode}' in an initializer"));
            }
            Constant::Address { minus: None, .. }
                if self.types.bits(ty) != self.types.bits(Ty::Ptr) =>
            {
                return self.unsupported("an address of another width in an initializer");
            }
            &Constant::Address {
                global,
                offset: addend,
                minus,
            } => {
                data.relocs.push(DataReloc {
                    offset,
                    size: len as u8,
                    target: global,
                    addend,
                    minus,
                });
                return Ok(());
            }
            Constant::Elements(_) if !self.types.bits(self.types.lane(ty)).is_multiple_of(8) => {
                return self.unsupported("a vector of bits in an initializer");
            }
            Constant::Elements(elements) => {
                for (index, element) in (0..).zip(elements) {
                    let (ty, inner, _) = self
                        .types
                        .element(ty, index)
                        .expect("the elements were checked");
                    self.place(data, offset + inner, ty, element)?;
                }
                return Ok(());
            }
            Constant::Bytes(bytes) => bytes.clone(),
            Constant::Bits(_) | Constant::Limbs(_) => (0..len)
                .map(|at| (constant.limb(at / 8) >> (at % 8 * 8)) as u8)
                .collect(),
        };
        if self.module.target.endian() == Endian::Big && !matches!(constant, Constant::Bytes(_)) {
            bytes.reverse();
        }
        self.spend(offset.saturating_sub(data.bytes.len() as u64))?;
        data.bytes.resize(offset as usize, 0);
        data.bytes.extend(bytes);
        Ok(())
    }
}

/// What the words after `getelementptr` promise.
pub struct AddressFlags {
    pub may_wrap: bool,
}
