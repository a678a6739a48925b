//! The directives that define and describe symbols.

use planum_object::{Binding, SectionName, SymbolKind, Visibility};

use crate::cursor::Cursor;
use crate::data::{self, each};
use crate::expression::Expr;
use crate::ids::SymbolId;
use crate::program::{Program, Tail};
use crate::sections::Sections;
use crate::source::Outcome;
use crate::symbols::{Definition, Symbol};

/// What is said of symbols, and matters only when the object is made.
#[derive(Default)]
pub struct SymbolNotes {
    /// From `.file`.
    pub file: Option<String>,
    /// Each symbol with a versioned name for it.
    pub versions: Vec<(SymbolId, String)>,
}

impl SymbolNotes {
    /// Gives whether the directive was one of these.
    pub fn directive(
        &mut self,
        program: &mut Program,
        sections: &mut Sections,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        let mut for_each = |change: fn(&mut Symbol)| {
            each(cursor, |cursor| {
                let symbol = program.symbol(&cursor.name()?);
                change(&mut program.symbols[symbol]);
                Ok(())
            })
        };
        match name {
            "globl" | "global" => for_each(|symbol| {
                if !symbol.is_global() {
                    symbol.binding = Some(Binding::Global);
                }
            })?,
            "local" => for_each(|symbol| symbol.binding = Some(Binding::Local))?,
            "weak" => for_each(|symbol| symbol.binding = Some(Binding::Weak))?,
            "hidden" => for_each(|symbol| symbol.visibility = Visibility::Hidden)?,
            "internal" => for_each(|symbol| symbol.visibility = Visibility::Internal)?,
            "protected" => for_each(|symbol| symbol.visibility = Visibility::Protected)?,
            "type" => set_type(program, cursor)?,
            "size" => {
                let symbol = first_symbol(program, cursor)?;
                program.symbols[symbol].size = Some(program.expression(cursor)?);
            }
            "set" | "equ" => {
                let name = cursor.name()?;
                cursor.expect(",")?;
                self.assign(program, &name, cursor)?;
            }
            "equiv" => {
                let symbol = first_symbol(program, cursor)?;
                let value = Definition::Equal(program.expression(cursor)?);
                program.symbols.define(symbol, value)?;
            }
            "weakref" => weak_reference(program, cursor)?,
            "comm" | "lcomm" => common(program, sections, name == "lcomm", cursor)?,
            "symver" => {
                let symbol = first_symbol(program, cursor)?;
                let versioned = cursor.take_while(|byte| byte != b',').trim_matches('"');
                self.versions.push((symbol, versioned.replace(' ', "")));
            }
            "file" => self.file = Some(cursor.text()?),
            "ident" => {
                let part = program.part;
                sections.enter(program, SectionName::strings(".comment"));
                program.put(&cursor.string()?);
                program.put(&[0]);
                program.enter(part);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads the value in `name = value`.
    pub fn assign(
        &self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<()> {
        let value = program.expression(cursor)?;
        if name == "." {
            program.end_fragment(Tail::Origin(value, 0));
            return Ok(());
        }
        program.symbols.assign(name, value)
    }
}

/// Reads a name and a comma.
fn first_symbol(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<SymbolId> {
    let symbol = program.symbol(&cursor.name()?);
    cursor.expect(",")?;
    Ok(symbol)
}

fn set_type(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let symbol = program.symbol(&cursor.name()?);
    let symbol = &mut program.symbols[symbol];
    cursor.eat(",");
    cursor.take_while(|byte| b"@%".contains(&byte));
    symbol.kind = match &*cursor.name()? {
        "function" | "STT_FUNC" if symbol.kind == SymbolKind::IndirectFunction => symbol.kind,
        "function" | "STT_FUNC" => SymbolKind::Function,
        "object" | "STT_OBJECT" => SymbolKind::Object,
        "tls_object" | "STT_TLS" => SymbolKind::ThreadLocal,
        "notype" | "STT_NOTYPE" => SymbolKind::None,
        "gnu_indirect_function" | "STT_GNU_IFUNC" => SymbolKind::IndirectFunction,
        "gnu_unique_object" => {
            symbol.binding = Some(Binding::Unique);
            SymbolKind::Object
        }
        other => return Err(format!("unknown type '{other}' of a symbol")),
    };
    Ok(())
}

/// `alias, target`
fn weak_reference(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
    let alias = first_symbol(program, cursor)?;
    let name = cursor.name()?;
    let symbols = &mut program.symbols;
    let target = symbols.find(&name).unwrap_or_else(|| {
        let target = symbols.named(&name);
        symbols[target].is_only_weakly_named = true;
        target
    });
    symbols[alias].name = None;
    symbols.define(alias, Definition::Equal(Expr::Symbol(target)))
}

/// `name, size [, alignment]`
fn common(
    program: &mut Program,
    sections: &mut Sections,
    is_local: bool,
    cursor: &mut Cursor<'_>,
) -> Outcome<()> {
    const MOST_NATURAL_ALIGNMENT: u64 = 16;
    let symbol = first_symbol(program, cursor)?;
    let size: u64 = program.small(cursor)?;
    let align = match cursor.eat(",") {
        true => data::alignment(program.constant(cursor)?, false)?,
        false => size.min(MOST_NATURAL_ALIGNMENT).next_power_of_two() as u32,
    };
    program.symbols[symbol].kind = SymbolKind::Object;
    program.symbols[symbol].size = Some(Expr::Number(size as i64));
    if !is_local && program.symbols[symbol].binding != Some(Binding::Local) {
        program.symbols[symbol].binding = Some(Binding::Global);
        return program
            .symbols
            .define(symbol, Definition::Common { size, align });
    }
    let part = program.part;
    sections.enter_named(program, ".bss");
    // A subsection of its own keeps it out of whatever is being put together there.
    program.enter((program.part.0, 1));
    program.align(align, None, u64::MAX);
    program.define_label(symbol)?;
    data::repeat(program, Expr::Number(size as i64), &[0]);
    program.enter(part);
    Ok(())
}
