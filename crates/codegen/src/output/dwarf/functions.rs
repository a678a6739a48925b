//! The entries of functions, and of the blocks, inlined calls, variables and labels in them.

use planum_ir::debug::{ScopeId, SourceVariable, Storage, Subprogram, VariableId};
use planum_ir::{GlobalId, GlobalKind, Linkage, Pos};
use planum_target::DwarfVersion;
use rustc_hash::FxHashMap;

use super::Hole;
use super::entries::{At, Entries, Key, Tag};
use super::expression::CALL_FRAME_CFA;
use super::scopes::{self, Node, Place};
use super::units::Writer;
use crate::code::{Location, PlacedCall, Step};
use crate::{DebugCode, FunctionCode, SlotLocation};

/// The function that is being described.
struct Code<'a> {
    id: GlobalId,
    debug: &'a DebugCode,
    locations: FxHashMap<(Pos, VariableId), &'a Location>,
    /// For it and for each function that is inlined into it, the variables in the order of their
    /// scopes.
    by_scope: FxHashMap<GlobalId, Vec<(ScopeId, VariableId)>>,
}

enum Task {
    Node(usize),
    Close,
}

/// Functions.
impl Writer<'_> {
    /// Without a description from the front end, a function is known by its symbol.
    pub fn begin_subprogram(&mut self, id: GlobalId) -> &mut Entries {
        let entry = self.entries.begin(Tag::Subprogram);
        match self.subprograms.get(&id) {
            Some(Subprogram { name, ty, .. }) => entry
                .name(name)
                .flag(At::Prototyped, ty.has_prototype)
                .ty(ty.result),
            None => entry.name(
                self.module.globals[id]
                    .name
                    .as_deref()
                    .unwrap_or("<unnamed>"),
            ),
        }
    }

    pub fn function(&mut self, function: &FunctionCode) {
        let Some(debug) = &function.debug else { return };
        let id = function.id;
        let size = function.text.len() as u32;
        let is_external = self.module.globals[id].linkage != Linkage::Internal;
        let all_calls = if self.is_recent() {
            At::CallAllCalls
        } else {
            At::GnuAllCallSites
        };
        self.entries.define(Key::Function(id));
        self.begin_subprogram(id)
            .flag(At::External, is_external)
            .declared_at(debug.lines.first().map(|&(_, pos)| debug.positions[pos]))
            .extent(id, size)
            .expression(At::FrameBase, |out, _| out.put(&[CALL_FRAME_CFA]))
            .flag(all_calls, debug.calls.is_some())
            .open();
        let locations = debug
            .variables
            .iter()
            .map(|each| ((each.call, each.variable), &each.location));
        let mut code = Code {
            id,
            debug,
            locations: locations.collect(),
            by_scope: FxHashMap::default(),
        };
        let nodes = scopes::tree(id, debug, size, &self.subprograms);
        let mut tasks = vec![Task::Node(0)];
        while let Some(task) = tasks.pop() {
            let Task::Node(index) = task else {
                self.entries.close();
                continue;
            };
            let variables = self.variables_of(&mut code, nodes[index].place);
            if index > 0 && self.open_scope(&code, &nodes[index], !variables.is_empty()) {
                tasks.push(Task::Close);
            }
            self.declare(&code, nodes[index].place, &variables);
            tasks.extend(
                nodes[index]
                    .children
                    .iter()
                    .rev()
                    .map(|&child| Task::Node(child)),
            );
        }
        self.labels(&code);
        for call in debug.calls.iter().flatten() {
            self.call_site(id, call);
        }
        self.entries.close();
    }

    fn is_recent(&self) -> bool {
        self.entries.version >= DwarfVersion::V5
    }

    /// Says whether it did. A block without variables needs no entry.
    fn open_scope(&mut self, code: &Code<'_>, node: &Node, has_variables: bool) -> bool {
        let Place {
            function,
            call,
            scope,
        } = node.place;
        let entries = &mut self.entries;
        if scope == ScopeId::default() {
            let position = code.debug.positions[call];
            let file = entries.file_number(position.file);
            entries
                .begin(Tag::InlinedSubroutine)
                .reference(At::AbstractOrigin, Key::Origin(function))
                .number(At::CallFile, file)
                .number(At::CallLine, position.line.into())
                .number(At::CallColumn, position.column.into());
        } else if has_variables {
            entries.begin(Tag::LexicalBlock);
        } else {
            return false;
        }
        let list = self
            .ranges
            .add_ranges(&mut entries.addresses, [(code.id, &node.code)]);
        entries.section_offset(At::Ranges, list).open();
        true
    }

    fn labels(&mut self, code: &Code<'_>) {
        let Some(function) = self
            .subprograms
            .get(&code.id)
            .filter(|function| !function.labels.is_empty())
        else {
            return;
        };
        let mut starts = FxHashMap::default();
        for &(offset, pos) in code.debug.lines.iter().skip(1).rev() {
            let position = code.debug.positions[pos];
            starts.insert((position.file, position.line), offset);
        }
        for label in &function.labels {
            let entry = self
                .entries
                .begin(Tag::Label)
                .name(&label.name)
                .declared_at(Some(label.position));
            if let Some(&offset) = starts.get(&(label.position.file, label.code_line)) {
                entry.address(At::LowPc, Hole::CodeAddress(code.id, offset));
            }
            entry.end();
        }
    }

    /// Before version 5 these are GNU's extensions.
    fn call_site(&mut self, caller: GlobalId, call: &PlacedCall) {
        let ([site, parameter], [return_pc, origin, tail_call, value]) = if self.is_recent() {
            (
                [Tag::CallSite, Tag::CallSiteParameter],
                [
                    At::CallReturnPc,
                    At::CallOrigin,
                    At::CallTailCall,
                    At::CallValue,
                ],
            )
        } else {
            (
                [Tag::GnuCallSite, Tag::GnuCallSiteParameter],
                [
                    At::LowPc,
                    At::AbstractOrigin,
                    At::GnuTailCall,
                    At::GnuCallSiteValue,
                ],
            )
        };
        let entry = self.entries.begin(site);
        entry
            .address(return_pc, Hole::CodeAddress(caller, call.return_offset))
            .flag(tail_call, call.is_tail);
        if let Some(callee) = call.callee {
            entry.reference(origin, Key::Function(callee));
        }
        entry.open();
        for (reg, steps) in &call.arguments {
            if self.can_write(steps) {
                let register = [Step::Place(SlotLocation::Register(*reg))];
                self.entries
                    .begin(parameter)
                    .steps(At::Location, &register)
                    .steps(value, steps)
                    .end();
            }
        }
        self.entries.close();
    }

    /// Debug information must not make the link need a symbol that the code does without.
    fn can_write(&self, steps: &[Step]) -> bool {
        let is_missing = |step: &Step| match *step {
            Step::Address(id) => {
                let global = &self.module.globals[id];
                !global.is_defined() || global.kind == GlobalKind::Label
            }
            _ => false,
        };
        !steps.iter().any(is_missing)
    }
}

/// Variables.
impl Writer<'_> {
    fn variables_of(&self, code: &mut Code<'_>, place: Place) -> Vec<VariableId> {
        let Some(function) = self.subprograms.get(&place.function) else {
            return Vec::new();
        };
        let all = code.by_scope.entry(place.function).or_insert_with(|| {
            let named = function
                .variables
                .iter()
                .filter(|(_, variable)| !variable.name.is_empty());
            let mut all: Vec<_> = named.map(|(id, variable)| (variable.scope, id)).collect();
            all.sort_unstable();
            all
        });
        let from_here = &all[all.partition_point(|&(scope, _)| scope < place.scope)..];
        from_here
            .iter()
            .take_while(|&&(scope, _)| scope == place.scope)
            .map(|&(_, id)| id)
            .collect()
    }

    fn declare(&mut self, code: &Code<'_>, place: Place, variables: &[VariableId]) {
        let Some(&function) = self.subprograms.get(&place.function) else {
            return;
        };
        let count =
            variables.partition_point(|&id| function.variables[id].storage == Storage::Parameter);
        for &param in &variables[..count] {
            self.variable(code, function, place.call, param);
        }
        if place.scope == ScopeId::default() {
            self.ellipsis(&function.ty);
        }
        for &local in &variables[count..] {
            self.variable(code, function, place.call, local);
        }
    }

    fn variable(&mut self, code: &Code<'_>, function: &Subprogram, call: Pos, id: VariableId) {
        let variable = &function.variables[id];
        let tag = match variable.storage {
            Storage::Static(_) => return self.static_variable(variable),
            Storage::Parameter => Tag::FormalParameter,
            Storage::Automatic => Tag::Variable,
        };
        let ty = self.local_type(variable.ty, |this, count| {
            let ty = function.variables.get(count)?.ty;
            let key = this.entries.define_other();
            this.entries
                .begin(Tag::Variable)
                .flag(At::Artificial, true)
                .ty(ty);
            this.end_with_location(code, call, count);
            Some(key)
        });
        self.entries
            .begin(tag)
            .name(&variable.name)
            .declared_at(variable.position)
            .type_key(ty);
        self.end_with_location(code, call, id);
    }

    fn end_with_location(&mut self, code: &Code<'_>, call: Pos, id: VariableId) {
        match code.locations.get(&(call, id)) {
            Some(Location::Fixed(steps)) if self.can_write(steps) => {
                _ = self.entries.steps(At::Location, steps)
            }
            Some(Location::Varying(all)) => {
                let entries: Vec<_> = all
                    .iter()
                    .filter(|(_, steps)| self.can_write(steps))
                    .collect();
                if !entries.is_empty() {
                    let addresses = &mut self.entries.addresses;
                    let list =
                        self.locations
                            .add_locations(addresses, code.id, entries.into_iter());
                    self.entries.section_offset(At::Location, list);
                }
            }
            _ => {}
        }
        self.entries.end();
    }

    pub fn static_variable(&mut self, variable: &SourceVariable) {
        let entry = self.entries.begin(Tag::Variable);
        entry
            .name(&variable.name)
            .declared_at(variable.position)
            .ty(variable.ty);
        if let Storage::Static(Some(id)) = variable.storage
            && let global = &self.module.globals[id]
            && global.is_defined()
        {
            entry.flag(At::External, global.linkage != Linkage::Internal);
            let has_thread_offsets = self
                .module
                .target
                .record()
                .convention
                .thread_offset_bias
                .is_some();
            match &global.kind {
                GlobalKind::Variable(variable)
                    if variable.thread_local.is_some() && !has_thread_offsets =>
                {
                    &mut *entry
                }
                GlobalKind::Variable(variable) if variable.thread_local.is_some() => entry
                    .expression(At::Location, |out, addresses| {
                        addresses.write_thread_local(out, id)
                    }),
                _ => entry.steps(At::Location, &[Step::Address(id)]),
            };
        }
        entry.end();
    }
}
