//! The `__atomic` and `__sync` builtins. Each becomes a primitive on an unsigned integer, or a call
//! to libatomic.

use std::ops::RangeInclusive;

use planum_base::Loc;
use planum_ir::{AtomicOp, Ordering};
use smallvec::SmallVec;

use super::Checker;
use super::builtin_names::AtomicBuiltin;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, Primitive, Relation};
use crate::types::{Class, Quals, Type, TypeFlags};

impl AtomicBuiltin {
    pub(super) fn arity(self) -> RangeInclusive<usize> {
        use AtomicBuiltin::*;
        let count = match self {
            ThreadFence | SignalFence => 1,
            Load { indirect: false } | TestAndSet | Clear | LockFree { .. } => 2,
            Load { .. }
            | Store { .. }
            | Exchange { indirect: false }
            | Update { is_sync: false, .. } => 3,
            Exchange { .. } => 4,
            CompareExchange { .. } => 6,
            // These may end in a list of variables to protect, which is ignored.
            SyncFence => return 0..=usize::MAX,
            SyncUnlock => return 1..=usize::MAX,
            Update { .. } | SyncLock => return 2..=usize::MAX,
            SyncCompareSwap { .. } => return 3..=usize::MAX,
        };
        count..=count
    }

    /// The positions of the arguments that are memory orders.
    fn orders(self, count: usize) -> std::ops::Range<usize> {
        use AtomicBuiltin::*;
        match self {
            CompareExchange { .. } => 4..6,
            Update { is_sync: true, .. }
            | SyncCompareSwap { .. }
            | SyncLock
            | SyncUnlock
            | SyncFence
            | LockFree { .. } => 0..0,
            _ => count - 1..count,
        }
    }
}

/// The object that a builtin works on.
#[derive(Clone, Copy)]
struct Atom {
    address: ExprId,
    ty: Type,
    /// The unsigned integer type of its size.
    bits: Type,
    ordering: Ordering,
    loc: Loc,
}

impl Checker<'_> {
    pub(super) fn atomic_builtin(
        &mut self,
        builtin: AtomicBuiltin,
        args: &mut [ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        let orders = builtin.orders(args.len());
        for index in orders.clone() {
            args[index] = self.argument(args, index, Type::INT)?;
        }
        let ordering = match args[orders.clone()]
            .iter()
            .map(|&order| self.ordering(order))
            .collect::<SmallVec<[_; 2]>>()[..]
        {
            [Ordering::Release, Ordering::Acquire] => Ordering::AcquireRelease,
            [success, failure] => success.max(failure),
            [only] => only,
            _ => Ordering::Sequential,
        };
        let result = match builtin {
            AtomicBuiltin::SignalFence => {
                self.primitive(Primitive::Fence(Ordering::Relaxed), &[], Type::VOID, loc)
            }
            AtomicBuiltin::ThreadFence | AtomicBuiltin::SyncFence => {
                self.primitive(Primitive::Fence(ordering), &[], Type::VOID, loc)
            }
            AtomicBuiltin::LockFree { always } => return self.lock_free(always, args, loc),
            _ => match self.atom(builtin, args[0], ordering, loc)? {
                Some(atom) => {
                    let result = self.atomic_operation(builtin, atom, args)?;
                    self.fenced_if_sync(builtin, result, loc)
                }
                None => return self.generic_atomic_call(builtin, args, loc),
            },
        };
        Ok(orders.fold(result, |result, index| self.sequence(args[index], result)))
    }

    /// No access at all may pass a `__sync` builtin, which on some machines takes a fence.
    fn fenced_if_sync(&mut self, builtin: AtomicBuiltin, result: ExprId, loc: Loc) -> ExprId {
        use AtomicBuiltin::*;
        let is_sync = matches!(
            builtin,
            Update { is_sync: true, .. } | SyncCompareSwap { .. } | SyncLock
        );
        if !is_sync || !self.target.record().convention.sync_needs_fence {
            return result;
        }
        self.with_value(result, |checker, result| {
            let fence =
                checker.primitive(Primitive::Fence(Ordering::Sequential), &[], Type::VOID, loc);
            checker.comma(fence, result, loc)
        })
    }

    /// An order that is not constant is taken to be the strongest.
    fn ordering(&self, order: ExprId) -> Ordering {
        match self.tree.int_value(order).map(|value| value & 0xffff) {
            Some(0) => Ordering::Relaxed,
            Some(1 | 2) => Ordering::Acquire,
            Some(3) => Ordering::Release,
            Some(4) => Ordering::AcquireRelease,
            _ => Ordering::Sequential,
        }
    }

    /// `None` for an object that no integer type matches.
    fn atom(
        &mut self,
        builtin: AtomicBuiltin,
        address: ExprId,
        ordering: Ordering,
        loc: Loc,
    ) -> Checked<Option<Atom>> {
        use AtomicBuiltin::*;
        let pointer = self.ty(address);
        let target = if matches!(builtin, TestAndSet | Clear) {
            Type::UCHAR
        } else {
            self.types.base(pointer)
        };
        let class = self.types.class(target);
        let is_valid = match builtin {
            _ if self.types.class(pointer) != Class::Pointer
                || target.is(Quals::CONST) && !matches!(builtin, Load { .. }) =>
            {
                false
            }
            Load { indirect: true }
            | Store { indirect: true }
            | Exchange { indirect: true }
            | CompareExchange { indirect: true } => {
                self.types.is_complete(target) && self.types.size(target) > 0
            }
            Update { .. } if class == Class::Bool => false,
            _ => class.is_integer() || class == Class::Pointer,
        };
        if !is_valid {
            bail!(
                self,
                loc,
                "this atomic operation cannot work through '{}'",
                self.spell(pointer)
            );
        }
        // As in gcc, the size alone decides: the program must have aligned the object to it.
        let bits = self.types.integer(self.types.size(target), false);
        Ok(bits.map(|bits| Atom {
            address,
            ty: self.types.plain(target),
            bits,
            ordering,
            loc,
        }))
    }

    fn atomic_operation(
        &mut self,
        builtin: AtomicBuiltin,
        atom: Atom,
        args: &[ExprId],
    ) -> Checked<ExprId> {
        use AtomicBuiltin::*;
        let Atom {
            address,
            bits,
            ordering,
            loc,
            ..
        } = atom;
        let update = |op, gives_new, ordering| Primitive::AtomicUpdate {
            op,
            gives_new,
            ordering,
        };
        Ok(match builtin {
            Load { indirect } => {
                let ordering = if ordering.releases() {
                    Ordering::Sequential
                } else {
                    ordering
                };
                let value = self.primitive(Primitive::AtomicLoad(ordering), &[address], bits, loc);
                self.atomic_result(atom, value, indirect.then(|| args[1]))?
            }
            Store { .. } | Clear | SyncUnlock => {
                let value = if let Store { indirect } = builtin {
                    self.atomic_operand(atom, args, 1, indirect)?
                } else {
                    self.int(0, bits, loc)
                };
                let ordering = if ordering.acquires() {
                    Ordering::Sequential
                } else {
                    ordering
                };
                let ordering = if builtin == SyncUnlock {
                    Ordering::Release
                } else {
                    ordering
                };
                self.primitive(
                    Primitive::AtomicStore(ordering),
                    &[address, value],
                    Type::VOID,
                    loc,
                )
            }
            Exchange { .. } | SyncLock => {
                let indirect = builtin == Exchange { indirect: true };
                let value = self.atomic_operand(atom, args, 1, indirect)?;
                let old = self.primitive(
                    update(AtomicOp::Swap, false, ordering),
                    &[address, value],
                    bits,
                    loc,
                );
                self.atomic_result(atom, old, indirect.then(|| args[2]))?
            }
            Update { op, gives_new, .. } => {
                let value = if self.class(args[1]) == Class::Pointer {
                    self.convert(args[1], bits)
                } else {
                    self.argument(args, 1, bits)?
                };
                let result = self.primitive(
                    update(op, gives_new, ordering),
                    &[address, value],
                    bits,
                    loc,
                );
                self.convert(result, atom.ty)
            }
            TestAndSet => {
                let one = self.int(1, bits, loc);
                let old = self.primitive(
                    update(AtomicOp::Swap, false, ordering),
                    &[address, one],
                    bits,
                    loc,
                );
                self.convert(old, Type::BOOL)
            }
            SyncCompareSwap { gives_old } => {
                let expected = self.atomic_operand(atom, args, 1, false)?;
                let new = self.atomic_operand(atom, args, 2, false)?;
                let result = self.with_value(expected, |checker, expected| {
                    let old = checker.primitive(
                        Primitive::CompareSwap(ordering),
                        &[address, expected, new],
                        bits,
                        loc,
                    );
                    if gives_old {
                        old
                    } else {
                        checker.comparison(Relation::Eq, old, expected, loc)
                    }
                });
                self.convert(result, if gives_old { atom.ty } else { Type::BOOL })
            }
            CompareExchange { indirect } => {
                let expected = self.bits_pointer(atom, args[1])?;
                let new = self.atomic_operand(atom, args, 2, indirect)?;
                let result = self.with_value(expected, |checker, expected| {
                    checker.compare_exchange(atom, expected, new)
                });
                self.sequence(args[3], result)
            }
            ThreadFence | SignalFence | SyncFence | LockFree { .. } => {
                unreachable!("these have no object")
            }
        })
    }

    /// Swaps if the object holds `*expected`, and else stores there what it holds.
    fn compare_exchange(&mut self, atom: Atom, expected: ExprId, new: ExprId) -> ExprId {
        let Atom {
            address,
            bits,
            ordering,
            loc,
            ..
        } = atom;
        let place = self.node(
            ExprKind::Deref(expected),
            self.types.base(self.ty(expected)),
            loc,
        );
        self.with_value(place, |checker, wanted| {
            let old = checker.primitive(
                Primitive::CompareSwap(ordering),
                &[address, wanted, new],
                bits,
                loc,
            );
            checker.with_value(old, |checker, old| {
                let yes = checker.int(1, Type::BOOL, loc);
                let no = checker.int(0, Type::BOOL, loc);
                let swapped = checker.comparison(Relation::Eq, old, wanted, loc);
                let report = checker.node(ExprKind::Assign(place, old), bits, loc);
                let failure = checker.sequence(report, no);
                checker.selection(swapped, yes, failure, loc)
            })
        })
    }

    /// A pointer to an ordinary object of the atom's type, as a pointer to its bits.
    fn bits_pointer(&mut self, atom: Atom, pointer: ExprId) -> Checked<ExprId> {
        let target = self.types.base(self.ty(pointer));
        let matches = self.types.size(target) == self.types.size(atom.ty)
            || self.types.class(target) == Class::Void;
        if self.class(pointer) != Class::Pointer || !matches {
            bail!(
                self,
                self.loc(pointer),
                "expected a pointer to an object of the size of '{}'",
                self.spell(atom.ty)
            );
        }
        let bits = self.types.variant(
            atom.bits,
            TypeFlags::MAY_ALIAS,
            Some(self.types.align(atom.ty)),
        );
        let ty = self.types.pointer_to(bits);
        Ok(self.convert(pointer, ty))
    }

    fn atomic_operand(
        &mut self,
        atom: Atom,
        args: &[ExprId],
        index: usize,
        indirect: bool,
    ) -> Checked<ExprId> {
        if indirect {
            let pointer = self.bits_pointer(atom, args[index])?;
            return self.dereference(pointer, atom.loc);
        }
        let mixes_pointers = self.class(args[index]) == Class::Pointer
            || self.types.class(atom.ty) == Class::Pointer && self.class(args[index]).is_integer();
        let value = if mixes_pointers {
            self.convert(args[index], atom.ty)
        } else {
            self.argument(args, index, atom.ty)?
        };
        Ok(self.convert(value, atom.bits))
    }

    fn atomic_result(
        &mut self,
        atom: Atom,
        value: ExprId,
        destination: Option<ExprId>,
    ) -> Checked<ExprId> {
        let Some(destination) = destination else {
            return Ok(self.convert(value, atom.ty));
        };
        let pointer = self.bits_pointer(atom, destination)?;
        let place = self.dereference(pointer, atom.loc)?;
        let store = self.node(ExprKind::Assign(place, value), atom.bits, atom.loc);
        Ok(self.convert(store, Type::VOID))
    }

    fn generic_atomic_call(
        &mut self,
        builtin: AtomicBuiltin,
        args: &[ExprId],
        loc: Loc,
    ) -> Checked<ExprId> {
        let (name, pointers, result) = match builtin {
            AtomicBuiltin::Load { .. } => ("__atomic_load", 2, Type::VOID),
            AtomicBuiltin::Store { .. } => ("__atomic_store", 2, Type::VOID),
            AtomicBuiltin::Exchange { .. } => ("__atomic_exchange", 3, Type::VOID),
            _ => ("__atomic_compare_exchange", 3, Type::BOOL),
        };
        let mut passed = vec![self.size_of(self.types.base(self.ty(args[0])), loc)];
        for index in 0..pointers {
            passed.push(self.pointer_argument(args, index)?);
        }
        passed.extend(&args[builtin.orders(args.len())]);
        Ok(self.runtime_call(name, &passed, result, loc))
    }

    fn lock_free(&mut self, always: bool, args: &[ExprId], loc: Loc) -> Checked<ExprId> {
        let size = self.argument(args, 0, self.types.size_t)?;
        let pointer = self.pointer_argument(args, 1)?;
        let fits =
            |size: i128| size.count_ones() == 1 && size <= self.target.max_atomic_bytes().into();
        let is_lock_free = self.tree.int_value(size).is_some_and(fits);
        if always || is_lock_free {
            return Ok(self.int(is_lock_free.into(), Type::BOOL, loc));
        }
        Ok(self.runtime_call("__atomic_is_lock_free", &[size, pointer], Type::BOOL, loc))
    }
}
