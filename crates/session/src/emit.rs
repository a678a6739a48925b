//! Turns the code of a module's functions into an object, or into assembly text.

use std::path::Path;

use planum_base::{Warning, activity};
use planum_codegen::{Backend, FunctionCode, Refusal, RelocTarget};
use planum_ir::{Global, GlobalKind, Module};

use crate::error::{Error, Result};
use crate::flags::Stage;
use crate::generate::Code;
use crate::modules::place;
use crate::session::{Product, Session};

/// What the attribute `error` or `warning` says of a call that is left in the code.
struct Complaint<'a> {
    attribute: &'static str,
    text: &'a str,
    is_error: bool,
}

impl Session<'_> {
    pub(crate) fn emit(
        &mut self,
        path: &Path,
        backend: &dyn Backend,
        mut module: Module,
        code: Code,
    ) -> Result<Product> {
        activity::set_function("");
        activity::set_pass("output");
        let code = code.map_err(|refusal| refuse(path, &module, &refusal))?;
        self.check_forbidden_calls(path, &module, &code)?;
        self.check_stack_limits(path, &module, &code)?;
        if self.flags.writes_stack_usage {
            self.list_stack_usage(path, &module, &code);
        }
        self.show_splits(&module, &code);
        self.settle_debug_info(path, &mut module);
        let assembly = || planum_codegen::write_assembly(backend, &module, &code).into_bytes();
        if self.flags.stage != Stage::Assembly {
            self.keep_stage(path, "s", |_| Some(assembly()));
        }
        let product = if self.flags.stage == Stage::Assembly {
            Product::Bytes(assembly())
        } else if self.needs_system_assembler(backend.settings())
            || planum_codegen::needs_assembler(&module, &code)
        {
            self.assemble_generated(path, assembly(), backend.settings())?
        } else {
            let object = planum_codegen::write_object(backend, &module, &code);
            Product::Bytes(object.map_err(|refusal| refuse(path, &module, &refusal))?)
        };
        self.release((module, code));
        self.timer.lap("laying out the output");
        Ok(product)
    }

    fn complaint_about<'m>(&self, callee: &'m Global) -> Option<Complaint<'m>> {
        let GlobalKind::Function(info) = &callee.kind else {
            return None;
        };
        let diagnostics = &self.flags.diagnostics;
        match (&info.call_error, &info.call_warning) {
            (Some(text), _) => Some(Complaint {
                attribute: "error",
                text,
                is_error: true,
            }),
            (None, Some(text)) if diagnostics.shows(Warning::AttributeWarning) => Some(Complaint {
                attribute: "warning",
                text,
                is_error: diagnostics.warnings_are_errors,
            }),
            (None, _) => None,
        }
    }

    /// Reports the calls that are left to functions with the attribute `error` or `warning`.
    fn check_forbidden_calls(
        &mut self,
        path: &Path,
        module: &Module,
        code: &[FunctionCode],
    ) -> Result<()> {
        let is_allowed = |global| self.complaint_about(global).is_none();
        if module.globals.values().all(is_allowed) {
            return Ok(());
        }
        let name = |id| module.globals[id].name.as_deref().unwrap_or_default();
        let mut outcome = Ok(());
        for function in code {
            for reloc in &function.relocs {
                let RelocTarget::Global(callee) = reloc.target else {
                    continue;
                };
                let Some(complaint) = self.complaint_about(&module.globals[callee]) else {
                    continue;
                };
                let mut severity = "warning";
                if complaint.is_error {
                    severity = "error";
                    outcome = Err(Error::Reported);
                }
                self.messages += &format!(
                    "{}: {severity}: '{}' calls '{}', declared with attribute {}: {}\n",
                    path.display(),
                    name(function.id),
                    name(callee),
                    complaint.attribute,
                    complaint.text
                );
            }
        }
        outcome
    }
}

fn refuse(path: &Path, module: &Module, refusal: &Refusal) -> Error {
    let place = refusal
        .position
        .and_then(|position| place(module, position))
        .unwrap_or_else(|| path.display().to_string());
    Error::Lines(format!("{place}: error: {}\n", refusal.message))
}
