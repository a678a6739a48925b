//! The meaning of C. The parser calls the [`Checker`] for each construct that it has read.
//!
//! For an expression, the checker looks at the operands, makes their conversions explicit, folds
//! what is constant, and adds a node to the tree. A declaration goes to the scopes and tables, and
//! a statement adds steps to its function. The methods that are `pub` are all that the parser sees.

// Declarations.
mod attribute;
mod declaration;
mod declarator;
mod enumeration;
mod function;
mod initializer;
mod linkage;
mod machine_mode;
mod pragma;
mod processors;
mod scope;
mod specifiers;
mod tag;
mod target_options;
mod variable;

// Statements.
mod asm;
mod assembled;
mod jump;
mod nested;
mod statement;
mod storage;
mod switch;
mod variable_record;

// Expressions.
mod bit_field;
mod call;
mod conversion;
mod fold;
mod generic;
mod literal;
mod name;
mod node;
mod operator;
mod place;
mod register;
mod vector;

// Builtins and the C library.
mod atomic;
mod builtin;
mod builtin_names;
mod builtin_table;
mod library_call;
mod machine_function;
mod numeric;
mod object_size;
mod registers;
mod x86;

// Warnings, and help with errors.
mod pedantic;
mod suggest;
mod warnings;

use std::cell::Cell;

pub use asm::{WrittenAsm, WrittenOperand};
pub use builtin_names::{Builtin, has_builtin};
pub use builtin_table::{Form, Operands, Syntax};
pub use declaration::Declared;
pub use declarator::{ArraySuffix, Declarator, Derivation, Naming, ParameterStyle};
pub use generic::Selection;
pub use initializer::{Initialization, OpenList, Ranges, Subobject};
pub use nested::Start;
pub use operator::{BinaryOperator, UnaryOperator};
use planum_base::{Diagnostic, Loc, Symbol};
use planum_cpp::{Preprocessor, Standard};
use planum_target::{Probes, Target};
pub use pragma::PackAction;
pub use scope::Binding;
pub use specifiers::{Modifiers, SpecifierFlags, Specifiers, Storage, TypeWords};
pub use statement::LoopLabels;
pub use tag::TagUse;

use self::conversion::Purpose;
use crate::code_options::CodeOptions;
use crate::globals::Globals;
use crate::ids::{EntityId, LocalId};
use crate::input::Input;
use crate::options::Options;
use crate::report::Reported;
use crate::tree::{Body, CaseRange, ExprId, InitItem, Mark, Step, Tree};
use crate::types::{DeclaredMember, Type, Types};
use crate::unit::Unit;

pub struct Checker<'a> {
    pub context: Input<'a>,
    /// The parser sets this as it enters and leaves constructs.
    pub mode: Mode,
    /// Those of the binary operator that is being checked.
    pub operator_flags: planum_cpp::TokenFlags,
    options: &'a Options,
    target: Target,
    types: Types,
    tree: Tree,
    globals: Globals,
    scopes: scope::Scopes,
    /// `None` outside a function's body.
    function: Option<function::FunctionState>,
    /// The function that this external declaration has defined, until it is taken to be lowered.
    finished: Option<(EntityId, Body)>,
    /// Those of the function being read, or else of the latest one.
    code: CodeOptions,
    pragmas: pragma::Pragmas,
    stacks: Stacks,
    /// The tree now holds a body that must outlast this external declaration.
    keeps_tree: bool,
    /// The indices of this external declaration's first local and first expression.
    first_local: usize,
    first_expr: usize,
    /// Where the steps of the function being read start on their stack.
    first_step: usize,
    nesting: nested::Nesting,
    /// The symbols that `ifunc` attributes name.
    resolvers: Vec<(Symbol, Loc)>,
    va_list: Type,
    /// Some expression names a variable that is the stack pointer.
    has_pinned_registers: bool,
    /// A bit for the register of each global register variable.
    fixed_registers: u32,
    clues: warnings::Clues,
    /// How often all names have been searched for one to suggest.
    searches: Cell<u32>,
}

/// Where nested lists are gathered. Each user notes the length, pushes, and takes its part off
/// again.
#[derive(Default)]
struct Stacks {
    steps: Vec<Step>,
    items: Vec<InitItem>,
    cases: Vec<CaseRange>,
    members: Vec<DeclaredMember>,
    derivations: Vec<Derivation>,
    params: Vec<LocalId>,
    /// The finished parameter lists of this external declaration.
    param_lists: Vec<LocalId>,
    cursors: Vec<initializer::Cursor>,
    /// The assignments that compute the sizes of variable-length arrays, until their declaration
    /// takes them.
    sizes: Vec<ExprId>,
}

/// What to go back to after an error.
pub struct Checkpoint {
    scope: scope::Scope,
    mode: Mode,
}

/// What the enclosing constructs mean for an expression.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// It must be a constant, so even `const` variables and operations that raise exceptions are
    /// folded.
    pub in_static_initializer: bool,
    /// It must be an integer constant, so `__builtin_constant_p` cannot wait for the optimizer.
    pub needs_constant: bool,
    /// It never runs, so its value draws no warnings.
    pub unevaluated: bool,
    /// Under `__extension__`.
    pub in_extension: bool,
    pub in_prototype: bool,
    /// Under a unary `&`, where a subscript may be one past the end.
    pub in_address: bool,
}

impl Mode {
    /// For an operand that is only asked about, such as that of `sizeof`.
    #[inline]
    pub fn for_query(self) -> Mode {
        Mode {
            unevaluated: true,
            in_static_initializer: false,
            ..self
        }
    }

    /// For a part that a constant condition may have ruled out.
    #[inline]
    pub fn skipped_if(self, is_skipped: bool) -> Mode {
        Mode {
            unevaluated: self.unevaluated || is_skipped,
            ..self
        }
    }

    #[inline]
    pub fn extended(self) -> Mode {
        Mode {
            in_extension: true,
            ..self
        }
    }
}

impl<'a> Checker<'a> {
    pub fn new(preprocessor: &'a mut Preprocessor, options: &'a Options) -> Checker<'a> {
        let settings = preprocessor.options.settings;
        let code = CodeOptions::new(options, &preprocessor.options);
        let mut checker = Checker {
            types: Types::new(settings.target, &preprocessor.options.language),
            context: Input::new(preprocessor),
            mode: Mode::default(),
            operator_flags: planum_cpp::TokenFlags::empty(),
            options,
            target: settings.target,
            tree: Tree::default(),
            globals: Globals::default(),
            scopes: scope::Scopes::default(),
            function: None,
            finished: None,
            code,
            pragmas: pragma::Pragmas::new(code),
            stacks: Stacks::default(),
            keeps_tree: false,
            first_local: 0,
            first_expr: 0,
            first_step: 0,
            nesting: nested::Nesting::default(),
            resolvers: Vec::new(),
            va_list: Type::VOID_POINTER,
            has_pinned_registers: false,
            fixed_registers: 0,
            clues: warnings::Clues::default(),
            searches: Cell::new(0),
        };
        checker.declare_builtin_types();
        // The checks of object sizes and of addresses rely on what declarations tell.
        checker.globals.are_sizes_wanted = settings
            .instrumentation
            .has(Probes::OBJECT_SIZE | Probes::ADDRESS);
        checker
    }

    #[inline]
    pub fn begin_external_declaration(&mut self) -> Mark {
        self.first_local = self.tree.locals.len();
        self.first_expr = self.tree.exprs.len();
        self.tree.mark()
    }

    /// Frees the declaration's part of the tree, unless that holds a body that waits to be used.
    #[inline]
    pub fn end_external_declaration(&mut self, mark: &Mark) {
        self.stacks.param_lists.clear();
        self.nesting.sizes.clear();
        if !self.clues.enums.is_empty() {
            self.clues.enums = Default::default();
        }
        if !std::mem::take(&mut self.keeps_tree) {
            self.tree.cut_back(mark);
        }
    }

    /// Drops what an error has left unfinished.
    #[cold]
    pub fn abandon_external_declaration(&mut self) {
        self.function = None;
        self.stacks = Stacks::default();
        self.nesting = nested::Nesting::default();
    }

    /// `None` once there has been an error.
    pub fn sound_unit(&mut self) -> Option<Unit<'_>> {
        if self.context.diagnostics.has_errors() {
            return None;
        }
        Some(Unit {
            tree: &self.tree,
            types: &self.types,
            globals: &mut self.globals,
            context: &mut self.context,
        })
    }

    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            scope: self.scopes.current(),
            mode: self.mode,
        }
    }

    #[cold]
    pub fn return_to(&mut self, checkpoint: Checkpoint) {
        self.scopes.return_to(checkpoint.scope);
        self.mode = checkpoint.mode;
    }

    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    #[cold]
    pub fn fail(&mut self, loc: Loc, message: String) -> Reported {
        self.context.error(loc, message);
        Reported
    }

    #[cold]
    fn fail_with_note(&mut self, loc: Loc, message: String, earlier: Loc, note: &str) -> Reported {
        let diagnostic = Diagnostic::error(loc, message);
        self.context.report(if earlier == Loc::NONE {
            diagnostic
        } else {
            diagnostic.note(earlier, note)
        });
        Reported
    }

    #[inline]
    pub fn standard(&self) -> Standard {
        self.context.options().language.dialect.standard
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.context.names.name(symbol)
    }

    fn spell(&self, ty: Type) -> String {
        self.types.spell(ty, &self.context.names)
    }
}
