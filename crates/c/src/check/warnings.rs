//! Warnings.
#![allow(unused)]
use super::BinaryOperator;
use crate::globals::*;
use crate::list::List;
use crate::parse::*;
use crate::tree::*;
use crate::types::*;
use planum_base::*;
use planum_cpp::{Token, TokenKind as T};
impl Parser<'_> {
    pub fn warn_deprecated(&mut self, n: Symbol, e: Option<EntityId>, l: Loc) {}
    pub fn suggest_binding(&self, n: Symbol, f: impl Fn(Binding) -> bool) -> String {
        String::new()
    }
    pub fn suggest(&self, n: Symbol, f: impl Iterator<Item = Symbol>) -> String {
        String::new()
    }
    pub fn check_shadowing(&mut self, n: Symbol, l: Loc) {}
    pub fn check_static_use(&mut self, e: EntityId, b: bool) {}
    pub fn check_unused_locals(&mut self, b: &Body, p: &[LocalId]) {}
    pub fn has_fallthrough_comment(&self, a: Loc, b: Loc) -> bool {
        true
    }
    pub fn check_unbraced_body(&mut self, k: T, l: Loc, f: Token) {}
    pub fn check_enum_switch(&mut self, a: Type, b: Type, c: List<CaseRange>, d: bool, l: Loc) {}
    pub fn check_returned_address(&mut self, e: ExprId) {}
    pub fn check_precedence(&mut self, o: BinaryOperator, a: ExprId, b: ExprId) {}
    pub fn check_unused_value(&mut self, e: ExprId) {}
    pub fn check_unused_result(&mut self, e: ExprId, c: bool) {}
    pub fn check_condition(&mut self, e: ExprId) {}
    pub fn check_narrowing(&mut self, e: ExprId, c: ExprId) {}
    pub fn check_shift_count(&mut self, e: ExprId, t: Type, l: Loc) {}
    pub fn check_comparison(&mut self, r: Relation, a: ExprId, b: ExprId, t: Type, l: Loc) {}
    pub fn check_subscript(&mut self, a: ExprId, b: ExprId, l: Loc) {}
    pub fn note_size_operand(&mut self, a: ExprId, b: ExprId, l: Loc) {}
    pub fn check_call_arguments(&mut self, e: EntityId, a: &[ExprId], l: Loc) {}
    pub fn extent(&self, e: ExprId) -> (Loc, Loc) {
        (self.loc(e), self.loc(e))
    }
}
