//! Reads text and verifies it, so that a broken rule is reported at its line and column.

use super::callees::Callees;
use super::lexer::{Lexer, Parsed};
use super::parse::{Places, parse_with_places};
use crate::{Definitions, Function, Module, Verifier, VerifyError, verify_globals};

/// Why a module is refused, and the offset in the text of what is at fault.
type Refusal = (usize, String);

/// A module that follows every rule.
pub fn read_module(source: &[u8]) -> Parsed<Module> {
    let (module, places) = parse_with_places(source)?;
    match verify(&module, &places).and_then(|()| check_calls(&module, &places)) {
        Ok(()) => Ok(module),
        Err((offset, message)) => Lexer::new(source).error_at(offset, message),
    }
}

fn verify(module: &Module, places: &Places) -> Result<(), Refusal> {
    let at_global = |error: VerifyError| {
        let offset = error.global.map_or(0, |global| places.globals[global]);
        (offset, error.message)
    };
    verify_globals(module).map_err(at_global)?;
    let mut verifier = Verifier::default();
    let mut definitions = Definitions::new(module);
    for (func, own) in module.functions.iter().zip(&places.bodies) {
        let in_body = |error: VerifyError| {
            let offset = error.inst.map_or(0, |inst| own.values[inst]);
            (offset.max(own.start), error.message)
        };
        verifier.without_context(module, func).map_err(in_body)?;
        definitions.add(module, func).map_err(in_body)?;
    }
    definitions.finish(module).map_err(at_global)
}

fn check_calls(module: &Module, places: &Places) -> Result<(), Refusal> {
    let is_c = |path: &Vec<u8>| path.ends_with(b".c") || path.ends_with(b".i");
    if module.files.values().any(is_c) {
        return Ok(());
    }
    let callees = Callees::of(module);
    for (func, own) in module.functions.iter().zip(&places.bodies) {
        for inst in instructions(func).filter(|inst| !own.unchecked_calls.contains(inst)) {
            if let Some(difference) = callees.mismatch(func, inst) {
                let advice = "write `call unchecked` if that is meant";
                return Err((own.values[inst], format!("{difference}; {advice}")));
            }
        }
    }
    Ok(())
}

fn instructions(func: &Function) -> impl Iterator<Item = crate::Value> {
    func.layout.iter().flat_map(|&block| func.insts(block))
}
