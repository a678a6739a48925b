//! What makes an error easier to act on: the extent of an expression, and names that may have been
//! meant.

use planum_base::{Loc, Symbol};

use super::{Binding, Checker};
use crate::tree::{ExprFlags, ExprId, ExprKind};

/// Longer names are not compared, since that takes quadratic time.
const MAX_COMPARED_BYTES: usize = 64;

/// Each search reads every name, so a flood of diagnostics stops getting suggestions.
const MAX_SEARCHES: u32 = 50;

/// The edits from one name to the other, in halves: a change of case is half of one, and a swap is
/// one.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let mut rows = [
        vec![0; b.len() + 1],
        (0..=b.len()).map(|j| 2 * j).collect(),
        vec![0; b.len() + 1],
    ];
    for i in 1..=a.len() {
        let [before, previous, row] = &mut rows;
        row[0] = 2 * i;
        for j in 1..=b.len() {
            let change = usize::from(a[i - 1] != b[j - 1])
                + usize::from(!a[i - 1].eq_ignore_ascii_case(&b[j - 1]));
            row[j] = (previous[j - 1] + change)
                .min(previous[j] + 2)
                .min(row[j - 1] + 2);
            if i > 1 && j > 1 && (a[i - 1], a[i - 2]) == (b[j - 2], b[j - 1]) {
                row[j] = row[j].min(before[j - 2] + 2);
            }
        }
        rows.rotate_left(1);
    }
    rows[1][b.len()]
}

/// The standard header that declares a name which programs often use without it.
fn header_for(name: &str) -> Option<&'static str> {
    Some(match name {
        "NULL" | "size_t" | "ptrdiff_t" | "wchar_t" | "offsetof" => "stddef.h",
        "bool" | "true" | "false" => "stdbool.h",
        "va_list" | "va_start" | "va_arg" | "va_end" => "stdarg.h",
        "FILE" | "EOF" | "stdin" | "stdout" | "stderr" | "printf" | "fprintf" | "sprintf"
        | "snprintf" | "scanf" | "puts" | "putchar" | "getchar" | "fopen" | "fclose" | "fgets" => {
            "stdio.h"
        }
        "malloc" | "calloc" | "realloc" | "free" | "exit" | "abort" | "atoi" | "qsort"
        | "getenv" => "stdlib.h",
        "memcpy" | "memmove" | "memset" | "memcmp" | "strlen" | "strcmp" | "strncmp" | "strcpy"
        | "strchr" => "string.h",
        "int8_t" | "int16_t" | "int32_t" | "int64_t" | "uint8_t" | "uint16_t" | "uint32_t"
        | "uint64_t" | "intptr_t" | "uintptr_t" | "SIZE_MAX" => "stdint.h",
        "INT_MAX" | "INT_MIN" | "UINT_MAX" | "LONG_MAX" | "LONG_MIN" | "CHAR_BIT" => "limits.h",
        "sqrt" | "pow" | "sin" | "cos" | "fabs" | "floor" | "ceil" => "math.h",
        "errno" => "errno.h",
        "assert" => "assert.h",
        _ => return None,
    })
}

impl Checker<'_> {
    /// The end of a message, such as "; did you mean 'count'?", or nothing.
    pub(super) fn suggest(
        &self,
        wrong: Symbol,
        candidates: impl Iterator<Item = Symbol>,
    ) -> String {
        let wrong = self.name(wrong);
        self.searches.set(self.searches.get() + 1);
        if wrong.len() > MAX_COMPARED_BYTES || self.searches.get() > MAX_SEARCHES {
            return String::new();
        }
        let limit = (2 * wrong.len()).div_ceil(3).min(2 * wrong.len() - 1);
        let scored = candidates
            .map(|candidate| self.name(candidate))
            .filter(|name| !name.is_empty() && 2 * name.len().abs_diff(wrong.len()) <= limit)
            .filter(|name| wrong.starts_with('_') || !name.starts_with("__"))
            .map(|name| (distance(wrong.as_bytes(), name.as_bytes()), name));
        scored
            .filter(|&(edits, _)| edits <= limit)
            .min()
            .map_or(String::new(), |(_, name)| {
                format!("; did you mean '{name}'?")
            })
    }

    pub(super) fn suggest_binding(
        &self,
        wrong: Symbol,
        is_suitable: impl Fn(Binding) -> bool,
    ) -> String {
        match header_for(self.name(wrong)) {
            Some(header) => format!("; did you forget '#include <{header}>'?"),
            None => self.suggest(
                wrong,
                self.scopes
                    .bound_names()
                    .filter(|&(_, binding)| is_suitable(binding))
                    .map(|(name, _)| name),
            ),
        }
    }

    /// The first and last tokens of an expression, as far as the tree has kept them.
    pub(super) fn extent(&self, expr: ExprId) -> (Loc, Loc) {
        (self.edge_of(expr, true), self.edge_of(expr, false))
    }

    fn edge_of(&self, mut expr: ExprId, is_start: bool) -> Loc {
        use ExprKind::*;
        loop {
            let node = &self.tree[expr];
            let is_subscript = |pointer| self.loc(pointer) == self.loc(expr);
            expr = match node.kind {
                Binary(_, a, b)
                | Compare(_, a, b)
                | And(a, b)
                | Or(a, b)
                | Comma(a, b)
                | Assign(a, b)
                | Conditional(a, _, b) => {
                    if is_start {
                        a
                    } else {
                        b
                    }
                }
                Offset { pointer, index, .. } => {
                    if is_start {
                        pointer
                    } else {
                        index
                    }
                }
                Convert(inner) if !(is_start && node.flags.contains(ExprFlags::CAST)) => inner,
                Member(inner, _) | Call(inner, _) if is_start => inner,
                Deref(inner) | Address(inner) if is_subscript(inner) => inner,
                Deref(inner) if is_start && self.is_arrow(expr) => inner,
                Deref(inner) | Address(inner) | Negate(inner) | Complement(inner) | Not(inner)
                    if !is_start =>
                {
                    inner
                }
                _ => return node.loc,
            };
        }
    }

    /// The dereference in `p->m` has the position of the member, which is the next node.
    fn is_arrow(&self, dereference: ExprId) -> bool {
        self.tree
            .exprs
            .get(dereference.as_u32() as usize + 1)
            .is_some_and(|next| next.loc == self.loc(dereference))
    }
}
