//! The state that pragmas set for the declarations after them.

use planum_base::{Loc, Symbol, Warning};
use planum_ir::{Align, Visibility};
use rustc_hash::FxHashMap;

use super::Checker;
use crate::code_options::CodeOptions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackAction {
    Set,
    Push,
    Pop,
}

pub struct Pragmas {
    pub pack: Option<Align>,
    pushed_packs: Vec<(Symbol, Option<Align>)>,
    pub visibility: Vec<Visibility>,
    /// Each name, with the name that it is to be an alias of.
    pub weak: Vec<(Symbol, Option<Symbol>, Loc)>,
    pub renamed: FxHashMap<Symbol, Symbol>,
    /// What the command line and `GCC optimize` ask of the functions that follow.
    pub code: CodeOptions,
    pushed_options: Vec<CodeOptions>,
}

impl Pragmas {
    pub fn new(code: CodeOptions) -> Pragmas {
        Pragmas {
            pack: None,
            pushed_packs: Vec::new(),
            visibility: Vec::new(),
            weak: Vec::new(),
            renamed: FxHashMap::default(),
            code,
            pushed_options: Vec::new(),
        }
    }
}

/// Those that pop give `None` if nothing has been pushed.
impl Checker<'_> {
    /// `label` may be empty. A size of zero lifts the limit.
    pub fn change_packing(
        &mut self,
        action: PackAction,
        label: Symbol,
        size: Option<u64>,
    ) -> Option<()> {
        let Pragmas {
            pack, pushed_packs, ..
        } = &mut self.pragmas;
        match action {
            PackAction::Set => *pack = None,
            PackAction::Push => pushed_packs.push((label, *pack)),
            PackAction::Pop => {
                if label != Symbol::EMPTY
                    && let Some(index) = pushed_packs.iter().rposition(|&(name, _)| name == label)
                {
                    pushed_packs.truncate(index + 1);
                }
                (_, *pack) = pushed_packs.pop()?;
            }
        }
        if let Some(size) = size {
            *pack = (size != 0).then(|| Align::of(size));
        }
        Some(())
    }

    /// It takes effect at the end of the unit, since the name may not be declared yet.
    pub fn weaken(&mut self, name: Symbol, target: Option<Symbol>, loc: Loc) {
        self.pragmas.weak.push((name, target, loc));
    }

    pub fn redefine_external_name(&mut self, name: Symbol, symbol: Symbol, loc: Loc) {
        self.pragmas.renamed.insert(name, symbol);
        if let Some(entity) = self.scopes.info(name).linked.expand() {
            self.rename(entity, symbol, loc);
        }
    }

    pub fn push_visibility(&mut self, visibility: Visibility) {
        self.pragmas.visibility.push(visibility);
    }

    pub fn pop_visibility(&mut self) -> Option<()> {
        self.pragmas.visibility.pop().map(drop)
    }

    pub fn add_options(&mut self, words: &str, loc: Loc) {
        self.pragmas.code = self.with_options(self.pragmas.code, words, Warning::Pragmas, loc);
    }

    pub fn push_options(&mut self) {
        self.pragmas.pushed_options.push(self.pragmas.code);
    }

    pub fn pop_options(&mut self) -> Option<()> {
        self.pragmas.code = self.pragmas.pushed_options.pop()?;
        Some(())
    }

    pub fn reset_options(&mut self) {
        self.pragmas.code = CodeOptions::new(self.options, self.context.options());
    }
}
