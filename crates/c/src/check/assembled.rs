//! Functions that text for the assembler defines: those with `naked` or `ifunc`.

use planum_base::Loc;
use planum_ir::{Assembly, Visibility};

use super::Checker;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::report::Checked;
use crate::tree::{Body, StepKind};

/// The text of a template in which each `%` makes the next character an ordinary one.
fn unescaped(template: &str) -> String {
    let mut chars = template.chars();
    let next = || match chars.next()? {
        '%' => chars.next(),
        other => Some(other),
    };
    std::iter::from_fn(next).collect()
}

impl Checker<'_> {
    /// The directives that give a function's symbol its binding, visibility and type.
    pub(super) fn symbol_directives(&self, id: EntityId, kind: &str) -> String {
        let entity = &self.globals[id];
        let symbol = self.name(entity.symbol);
        let mut text = format!(".type {symbol}, @{kind}\n");
        if entity.is(EntityFlags::INTERNAL) {
            return text;
        }
        let binding = if entity.attributes.has(AttributeFlags::WEAK) {
            "weak"
        } else {
            "globl"
        };
        text += &format!(".{binding} {symbol}\n");
        let own = self.globals.values_of(id).find_map(|value| match value {
            AttributeValue::Visibility(visibility) => Some(visibility),
            _ => None,
        });
        match own.unwrap_or(self.options.visibility) {
            Visibility::Default => text,
            other => text + &format!(".{} {symbol}\n", other.name()),
        }
    }

    pub(super) fn define_by_text(&mut self, id: EntityId, text: String) {
        let entity = &mut self.globals[id];
        entity.flags -= EntityFlags::DEFINED;
        entity.flags |= EntityFlags::IN_ASSEMBLY;
        let rank = self.globals.next_rank();
        self.globals.assembly.push(Assembly { text, rank });
    }

    pub(super) fn define_indirect(&mut self, id: EntityId, loc: Loc) -> Checked<()> {
        let entity = &self.globals[id];
        let system = self.target.record().system.as_ref();
        if !entity.is(EntityFlags::FUNCTION)
            || !system.is_some_and(|system| system.has_indirect_functions)
        {
            bail!(
                self,
                loc,
                "attribute 'ifunc' is supported only for functions on x86-64 and AArch64"
            );
        }
        let resolver = self.globals.values_of(id).find_map(|value| match value {
            AttributeValue::Resolver(name) => Some(name),
            _ => None,
        });
        if let Some(resolver) = resolver
            && !entity.is(EntityFlags::IN_ASSEMBLY)
        {
            let set = format!(".set {}, {}", self.name(entity.symbol), self.name(resolver));
            let text = self.symbol_directives(id, "gnu_indirect_function") + &set;
            self.define_by_text(id, text);
            self.resolvers.push((resolver, loc));
        }
        Ok(())
    }

    /// Keeps each resolver, which only text names. Runs at the end of the unit.
    pub(super) fn keep_resolvers(&mut self) {
        for (symbol, loc) in std::mem::take(&mut self.resolvers) {
            let is_it = |entity: &&mut crate::globals::Entity| {
                entity.symbol == symbol
                    && entity
                        .flags
                        .contains(EntityFlags::FUNCTION | EntityFlags::DEFINED)
            };
            match self.globals.entities.values_mut().find(is_it) {
                Some(resolver) => resolver.attributes.flags |= AttributeFlags::USED,
                None => {
                    error!(
                        self,
                        loc,
                        "the resolver '{}' is not defined in this file",
                        self.name(symbol)
                    );
                }
            }
        }
    }

    /// As in gcc, only `asm` without operands is sure to work where there is no frame.
    #[cold]
    pub(super) fn define_naked(&mut self, id: EntityId, body: &Body) {
        let chosen = self.globals.values_of(id).find_map(|value| match value {
            AttributeValue::Section(name) => Some(self.globals.string_text(name)),
            _ => None,
        });
        let section = chosen.unwrap_or(".text".into());
        let symbol = self.name(self.globals[id].symbol).to_owned();
        let align = self.globals[id]
            .attributes
            .align
            .map_or(1, planum_ir::Align::bytes);
        let mut text = format!(".pushsection {section}, \"ax\", @progbits\n.balign {align}\n");
        text += &format!("{}{symbol}:\n", self.symbol_directives(id, "function"));
        for index in body.steps.indices() {
            let step = self.tree.steps[index];
            match step.kind {
                StepKind::Asm(asm) if self.tree[asm].operands.is_empty() => {
                    text += &unescaped(&self.tree[asm].asm.template);
                    text.push('\n');
                }
                _ if !Self::does_work(&step) => {}
                _ => {
                    error!(
                        self,
                        step.loc, "a naked function may hold only 'asm' without operands"
                    );
                    return;
                }
            }
        }
        text += &format!("ud2\n.size {symbol}, .-{symbol}\n.popsection");
        self.define_by_text(id, text);
    }
}
