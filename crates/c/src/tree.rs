//! The checked form of a function, between the parser and the lowering.
//!
//! Expressions are typed trees in which every conversion is explicit and constants are already
//! folded. An lvalue that stands where a value is needed is read; there is no node for that.
//! Statements are not a tree but a flat list of [`Step`]s with labels and jumps, so long `else if`
//! chains need no recursion.
//!
//! All of it lives in arenas that are cut back after each external declaration, except for the
//! bodies of inline functions, which wait there until something uses them.

use cranelift_entity::{EntityRef, entity_impl};
use planum_base::{Loc, Symbol};
use planum_ir::{
    Align, AsmOperand, AsmRole, AtomicOp, Bits, FloatCond, InlineAsm, Intrinsic, Ordering, UnaryOp,
};

use crate::code_options::CodeOptions;
use crate::ids::{EntityId, LocalId, MachineFunctionId, StringId};
use crate::list::List;
use crate::types::{BitField, MemberId, Type};

macro_rules! indices {
    ($($id:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);
        entity_impl!($id, stringify!($id));
    )*};
}

indices!(
    ExprId,
    LabelId,
    GuardId,
    AsmId,
    IntrinsicId,
    StorageId,
    WarningId,
    NestId
);

/// Defines [`Tree`], with a vector for each kind of item and for each kind of list.
macro_rules! arenas {
    (
        $($id:ident indexes $arena:ident: $item:ty, added by $add:ident;)*
        @lists { $($pool:ident: $listed:ty,)* }
    ) => {
        #[derive(Default)]
        pub struct Tree { $(pub $arena: Vec<$item>,)* $(pub $pool: Vec<$listed>,)* }

        /// The length of each arena at some moment.
        #[derive(Clone, Copy)]
        pub struct Mark { $(pub $arena: usize,)* $(pub $pool: usize,)* }

        impl Tree {
            #[inline]
            pub fn mark(&self) -> Mark {
                Mark { $($arena: self.$arena.len(),)* $($pool: self.$pool.len(),)* }
            }

            #[inline]
            pub fn cut_back(&mut self, mark: &Mark) {
                $(self.$arena.truncate(mark.$arena);)* $(self.$pool.truncate(mark.$pool);)*
            }

            $(#[inline]
            pub fn $add(&mut self, item: $item) -> $id {
                let id = $id::new(self.$arena.len());
                self.$arena.push(item);
                id
            })*
        }

        $(impl std::ops::Index<$id> for Tree {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$arena[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Tree {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id.index()]
            }
        })*
    };
}

arenas! {
    ExprId indexes exprs: Expr, added by add_expr;
    LocalId indexes locals: Local, added by add_local;
    LabelId indexes labels: Label, added by add_label;
    GuardId indexes guards: Guard, added by add_guard;
    AsmId indexes asms: Asm, added by add_asm;
    IntrinsicId indexes intrinsics: Intrinsic, added by add_intrinsic;
    StorageId indexes storages: Storage, added by add_storage;
    NestId indexes nests: Nest, added by add_nest;
    WarningId indexes warnings: PendingWarning, added by add_warning;
    @lists {
        args: ExprId,
        steps: Step,
        items: InitItem,
        cases: CaseRange,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// Only an lvalue's has qualifiers.
    pub ty: Type,
    /// Of the operator, or of the only token.
    pub loc: Loc,
    pub flags: ExprFlags,
}
const _: () = assert!(size_of::<Expr>() == 32);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ExprFlags: u8 {
        const PARENTHESIZED = 1;
        /// The source has a cast here.
        const CAST = 2;
        /// It looks like a place, but is not an lvalue: a lane of a vector value, or a constant
        /// cast to a union.
        const RVALUE = 4;
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// An integer or a pointer, extended to 128 bits as its type says.
    Int(Bits),
    Float(Bits),

    // Places.
    Local(LocalId),
    Global(EntityId),
    String(StringId),
    Deref(ExprId),
    Member(ExprId, MemberId),
    /// The real or imaginary part of a complex number.
    Part {
        of: ExprId,
        imaginary: bool,
    },
    /// A compound literal with automatic storage.
    Literal(LocalId, List<InitItem>),

    /// Also the decay of an array or function.
    Address(ExprId),
    /// To the node's type. To the same type, it only makes an rvalue.
    Convert(ExprId),
    Negate(ExprId),
    /// `~`, which for a complex number is the conjugate.
    Complement(ExprId),
    Not(ExprId),
    /// Both operands have the node's type, but for the real operand of a complex operation.
    Binary(Operator, ExprId, ExprId),
    Compare(Relation, ExprId, ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// A pointer plus a `ptrdiff_t` times a stride.
    Offset {
        pointer: ExprId,
        index: ExprId,
        stride: u32,
    },
    Conditional(ExprId, ExprId, ExprId),
    /// `tested ?: otherwise`, where `then` is made of [`ExprKind::Current`].
    OrElse {
        tested: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Comma(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// A compound assignment, `++` or `--`. `new` is made of constants, `Current` and `Operand`.
    Update {
        target: ExprId,
        operand: ExprId,
        new: ExprId,
        gives: Gives,
    },
    /// The value that the enclosing `Update` or `OrElse` has read.
    Current,
    /// The right operand of the enclosing `Update`.
    Operand,
    Complex(ExprId, ExprId),
    Call(ExprId, List<ExprId>),
    Builtin(Primitive, List<ExprId>),
    /// A statement expression. Its value is the last expression's, taken after the steps.
    Statements(List<Step>, Option<ExprId>),
}

/// Which value of the object an update is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    Old,
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    /// The division in a difference of pointers.
    ExactDiv,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The builtins that are left for the lowering. Their arguments have the types that the operation
/// needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// `(value, expected)`
    Expect,
    /// `(length)`: that of a variable-length array, which a sanitizer is to check.
    ArrayLength,
    Unreachable,
    Trap,
    /// `(buffer)`
    SetJump,
    /// `(buffer)`
    LongJump,
    /// An instruction of the IR, whose result is converted to the node's type.
    Unary(UnaryOp),
    Intrinsic(IntrinsicId),
    Machine(MachineFunctionId),
    /// `(a, b)`
    FloatCompare(FloatCond),
    /// `(value)`: its bytes as the node's type.
    Bitcast,
    /// `(value)`: a vector with it in every lane.
    Splat,
    /// `(list)`
    VaArg,
    /// `(to, from, size)`
    Copy {
        may_overlap: bool,
    },
    /// `(to, byte, size)`
    Fill,
    /// `(a, b, result)`, where the last is a pointer if it `stores` and else only gives a type.
    Overflow {
        op: Operator,
        stores: bool,
    },
    /// `(vector)`: each lane converted.
    ConvertLanes,
    /// `(a, b, indices...)`, with constant indices.
    ShuffleConstant,
    /// `(a, b, mask)` or `(a, mask)`
    Shuffle,
    /// `(pointer)`
    AtomicLoad(Ordering),
    /// `(pointer, value)`
    AtomicStore(Ordering),
    /// `(pointer, value)`
    AtomicUpdate {
        op: AtomicOp,
        gives_new: bool,
        ordering: Ordering,
    },
    /// `(pointer, expected, new)`: the old value.
    CompareSwap(Ordering),
    Fence(Ordering),
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// Empty for a temporary.
    pub name: Symbol,
    pub ty: Type,
    pub loc: Loc,
    pub flags: LocalFlags,
    /// What its declaration asks for, beyond its type.
    pub align: Align,
    /// The machine register from `register int x asm("name")`.
    pub register: Symbol,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct LocalFlags: u16 {
        const PARAMETER = 1 << 0;
        const REGISTER = 1 << 1;
        /// It is named somewhere, other than as the target of a plain assignment.
        const READ = 1 << 2;
        /// It is the target of a plain assignment.
        const ASSIGNED = 1 << 3;
        /// It has an initializer, is updated, or may be written through its address.
        const WRITTEN = 1 << 4;
        const MAYBE_UNUSED = 1 << 5;
        /// A parameter that was declared as an array.
        const WAS_ARRAY = 1 << 6;
        /// A name from an old-style list that no declaration has given a type yet.
        const UNTYPED = 1 << 7;
        const DEPRECATED = 1 << 8;
        /// A parameter whose type has `[*]`.
        const UNSPECIFIED_LENGTH = 1 << 9;
        const UNAVAILABLE = 1 << 10;
        /// Its address is taken, so a call may change it.
        const ADDRESSED = 1 << 11;
        /// It stands for one mention of the stack pointer, and starts with that register's value.
        const PINNED = 1 << 12;
        /// It is a scalar whose declaration gives it no value, and warnings are to follow it.
        const UNSET = 1 << 13;
        /// Warnings need to know where it is read.
        const WATCHED = 1 << 14;
        /// A nested function may use it, so it lies in its own function's shared frame.
        const CAPTURED = 1 << 15;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Empty for the labels that loops, `if` and `switch` make.
    pub name: Symbol,
    /// Where it is defined, or until then first named.
    pub loc: Loc,
    pub guard: Option<GuardId>,
    pub flags: LabelFlags,
    /// How many functions lie around the one that it is in.
    pub depth: u8,
    /// Set if its address is taken.
    pub entity: Option<EntityId>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct LabelFlags: u8 {
        const DEFINED = 1;
        const USED = 2;
        /// Code further on may jump here, so it lives even if nothing before it leads to it.
        const ENTERED_LATER = 4;
        /// A case label that control should not fall into without a warning.
        const WARN_FALLTHROUGH = 8;
        /// The end of a loop jumps back here.
        const LOOP = 16;
        const CASE = 32;
        /// `__label__` has declared it, so nested functions see it.
        const LOCAL = 64;
    }
}

/// A scope that jumps cannot freely enter or leave. Guards form a tree, in which a parent has the
/// lower index.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub parent: Option<GuardId>,
    /// The newest guard inside this one, or itself; `None` while its scope is still open.
    pub last: Option<GuardId>,
    pub kind: GuardKind,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug)]
pub enum GuardKind {
    /// This call runs on the way out.
    Cleanup(ExprId),
    /// The stack goes back to the mark in this local on the way out.
    VariableArray(LocalId),
    VariablyModified,
    StatementExpression,
    /// The stack of these locals is free for others outside it.
    Storage(StorageId),
}

/// The large locals of one inner block.
#[derive(Default)]
pub struct Storage {
    pub locals: Vec<LocalId>,
    /// Some jump enters their scope from outside, and so passes their declarations.
    pub is_bypassed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug)]
pub enum StepKind {
    Evaluate(ExprId),
    /// Gives a local its first value.
    Set(LocalId, ExprId),
    /// Gives an aggregate its first value; what the items leave out is zero.
    Initialize(LocalId, List<InitItem>),
    /// Opens a guard of the kind `Storage`.
    Reserve(GuardId),
    /// Gives a register variable that has no initializer what its register holds.
    ReadRegister(LocalId),
    /// `-ftrivial-auto-var-init`
    Scrub(LocalId),
    /// Makes room for a variable-length array, and keeps the stack's old extent in `mark`.
    Allocate {
        array: LocalId,
        size: ExprId,
        mark: LocalId,
    },
    Label(LabelId),
    /// Leaves the guards from `from` up to the label's.
    Jump {
        to: LabelId,
        from: Option<GuardId>,
        /// It is a statement of its own.
        is_written: bool,
    },
    /// Jumps, within one guard, if the truth of `condition` is `when`.
    JumpIf {
        condition: ExprId,
        when: bool,
        to: LabelId,
    },
    /// Jumps to a label of a function around this one.
    Escape(LabelId),
    /// From here on, an exception runs the cleanup of this guard.
    Protect(GuardId),
    ComputedJump(ExprId),
    /// The cases are sorted.
    Switch {
        value: ExprId,
        cases: List<CaseRange>,
        default: LabelId,
    },
    Return {
        value: Option<ExprId>,
        from: Option<GuardId>,
    },
    /// The end of a scope that has guards.
    Leave {
        from: Option<GuardId>,
        to: Option<GuardId>,
    },
    Asm(AsmId),
    Warn(WarningId),
    /// For debug information: a block opens, a variable comes into scope, and the block closes.
    OpenScope,
    Declare(LocalId),
    DeclareStatic(EntityId),
    CloseScope,
}

#[derive(Clone, Copy, Debug)]
pub struct CaseRange {
    pub low: Bits,
    pub high: Bits,
    pub label: LabelId,
    pub loc: Loc,
}

/// One write of an initializer. Later ones override earlier ones.
///
/// An item of type `void` writes nothing. It computes a value that several others share.
#[derive(Clone, Copy, Debug)]
pub struct InitItem {
    pub offset: u64,
    pub ty: Type,
    pub bits: Option<BitField>,
    /// Of the type `ty`, or a string for an array; `None` is all zeros.
    pub value: Option<ExprId>,
}

/// A warning that is given only if control can reach its step.
pub struct PendingWarning {
    pub warning: planum_base::Warning,
    pub message: String,
}

pub struct Asm {
    pub asm: InlineAsm,
    /// One for each of the assembly's operands. The input half of a `+` operand repeats the
    /// output's expression.
    pub operands: Vec<ExprId>,
}

/// An operand of assembly that must be in the register which a variable's `asm` label names.
pub fn operand_in_register(role: AsmRole, label: &str) -> AsmOperand {
    let name = label.trim_start_matches(['%', '#']);
    AsmOperand {
        role,
        constraint: format!("{{{name}}}"),
    }
}

/// A function that is nested, or has nested functions.
///
/// What the functions inside it need lies in its *frame*, to which their static chain points. The
/// first word of a frame is its function's own chain.
#[derive(Default)]
pub struct Nest {
    pub outer: Option<NestId>,
    pub depth: u8,
    /// Whether it gets a static chain.
    pub has_chain: bool,
    /// The size and alignment of its frame, which it has only if there is a function inside it.
    pub frame: Option<(u64, Align)>,
    /// Its locals that are in the frame, at these offsets.
    pub captured: Vec<(LocalId, u32)>,
    /// The locals of outer functions that it uses: whose they are, and their offsets there.
    pub borrowed: Vec<(LocalId, NestId, u32)>,
    /// The functions directly inside it whose address is taken, with the offsets of their trampolines.
    pub trampolines: Vec<(EntityId, u32)>,
    /// Its labels that inner functions jump to, and the offset of what `setjmp` saves for them.
    pub escapes: Vec<LabelId>,
    pub context: u32,
}

impl Nest {
    /// No target's `jmp_buf` is larger, or more aligned.
    pub const CONTEXT_BYTES: u32 = 512;
    pub const CONTEXT_ALIGN: Align = Align::of(8);
}

/// A function's definition.
#[derive(Clone, Copy)]
pub struct Body {
    pub ty: Type,
    pub options: CodeOptions,
    /// The locals that are the parameters, each with the type in which it is passed.
    pub params: List<ExprId>,
    pub steps: List<Step>,
    pub locals: List<Local>,
    /// Like the locals, they include those of nested functions.
    pub labels: List<Label>,
    pub nest: Option<NestId>,
    pub loc: Loc,
    /// The closing brace.
    pub end: Loc,
}

impl Tree {
    #[inline]
    pub fn int_value(&self, expr: ExprId) -> Option<i128> {
        if let ExprKind::Int(bits) = self[expr].kind {
            Some(bits.get() as i128)
        } else {
            None
        }
    }

    #[inline]
    pub fn is_number(&self, expr: ExprId) -> bool {
        matches!(self[expr].kind, ExprKind::Int(_) | ExprKind::Float(_))
    }

    /// Whether the expression names an object, though perhaps a temporary one.
    #[inline]
    pub fn is_place(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        matches!(
            self[expr].kind,
            Local(_) | Global(_) | String(_) | Deref(_) | Member(..) | Part { .. } | Literal(..)
        )
    }

    /// The object of which `expr` is a member or part, at any depth.
    #[inline]
    pub fn whole_object(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Member(outer, _) | ExprKind::Part { of: outer, .. } = self[expr].kind {
            expr = outer;
        }
        expr
    }

    #[inline]
    pub fn is_lvalue(&self, expr: ExprId) -> bool {
        let whole = self.whole_object(expr);
        self.is_place(whole) && !self[whole].flags.contains(ExprFlags::RVALUE)
    }

    /// The locals of a block that no nested function sees, so that they have slots of their own.
    pub fn unshared_locals(&self, storage: StorageId) -> impl Iterator<Item = LocalId> {
        let locals = self[storage].locals.iter().copied();
        locals.filter(|&local| !self[local].flags.contains(LocalFlags::CAPTURED))
    }

    /// Whether `inner` is `outer` or lies inside it.
    #[inline]
    pub fn encloses(&self, outer: GuardId, inner: Option<GuardId>) -> bool {
        let last = self[outer].last;
        inner >= Some(outer) && (last.is_none() || inner <= last)
    }

    /// The guards that lie around `inner` but not around `other`, from the innermost on.
    pub fn guards_between(
        &self,
        inner: Option<GuardId>,
        other: Option<GuardId>,
    ) -> impl Iterator<Item = GuardId> {
        std::iter::successors(inner, |&guard| self[guard].parent)
            .take_while(move |&guard| !self.encloses(guard, other))
    }
}
