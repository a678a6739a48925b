//! Calls of the C library that plainly overrun an object, or misuse one.

use planum_base::{Loc, Warning};

use crate::check::Checker;
use crate::ids::EntityId;
use crate::tree::{ExprId, ExprKind, LocalFlags};
use crate::types::{Class, Length};

const CHECKED: [&str; 14] = [
    "free",
    "memcpy",
    "memmove",
    "mempcpy",
    "memset",
    "realloc",
    "snprintf",
    "sprintf",
    "stpcpy",
    "stpncpy",
    "strcat",
    "strcpy",
    "strncpy",
    "vsnprintf",
];

impl Checker<'_> {
    pub(in crate::check) fn check_library_call(
        &mut self,
        callee: EntityId,
        args: &[ExprId],
        loc: Loc,
    ) {
        let Some(name) = CHECKED
            .into_iter()
            .find(|&name| name == self.name(self.globals[callee].name))
        else {
            return;
        };
        match (name, args) {
            ("strcpy" | "stpcpy" | "strcat", &[to, from]) => {
                if let Some(length) = self.literal_text(from).map(<[u8]>::len) {
                    self.check_room(name, to, length as i128 + 1, Warning::StringopOverflow, loc);
                }
            }
            ("memset", &[to, byte, size]) => {
                self.check_fill(to, byte, size, loc);
                self.check_written(name, to, size, loc);
            }
            ("memcpy" | "memmove" | "mempcpy", &[to, from, size]) => {
                self.check_written(name, to, size, loc);
                self.check_read(name, from, size, loc);
            }
            ("strncpy" | "stpncpy", &[to, _, size])
            | ("snprintf" | "vsnprintf", &[to, size, ..]) => {
                self.check_written(name, to, size, loc);
            }
            ("sprintf", &[to, format, ref rest @ ..]) => {
                if let Some(length) = self.least_formatted_length(format, rest) {
                    self.check_room(name, to, length + 1, Warning::FormatOverflow, loc);
                }
            }
            ("free", &[pointer]) | ("realloc", &[pointer, _]) => {
                self.check_freed(name, pointer, loc)
            }
            _ => {}
        }
    }

    fn check_written(&mut self, name: &str, to: ExprId, size: ExprId, loc: Loc) {
        if let Some(size) = self.tree.int_value(size) {
            self.check_room(name, to, size, Warning::StringopOverflow, loc);
        }
    }

    fn check_room(&mut self, name: &str, to: ExprId, size: i128, warning: Warning, loc: Loc) {
        if let Some(room) = self.bytes_left_at(to)
            && size > room
        {
            let message =
                format!("'{name}' writes {size} bytes or more where there is room for {room}");
            self.warn_if_reached(warning, loc, message);
        }
    }

    fn check_read(&mut self, name: &str, from: ExprId, size: ExprId, loc: Loc) {
        if let Some(size) = self.tree.int_value(size)
            && let Some(room) = self.bytes_left_at(from)
            && size > room
        {
            let message = format!("'{name}' reads {size} bytes where there are only {room}");
            self.warn_if_reached(Warning::StringopOverread, loc, message);
        }
    }

    fn check_fill(&mut self, to: ExprId, byte: ExprId, size: ExprId, loc: Loc) {
        let Some(count) = self.tree.int_value(size) else {
            return;
        };
        if count == 0 && self.is_literal(size) && self.tree.int_value(byte) != Some(0) {
            warn!(
                self,
                MemsetTransposedArgs,
                loc,
                "'memset' is given a length of zero; are its arguments swapped?"
            );
        }
        if let ExprKind::Address(array) = self.tree[to].kind
            && matches!(
                self.tree[array].kind,
                ExprKind::Local(_) | ExprKind::Global(_)
            )
            && self.types.length(self.ty(array)) == Some(Length::Fixed(count as u64))
            && self.types.size(self.types.base(self.ty(array))) > 1
            && count > 1
        {
            warn!(
                self,
                MemsetEltSize, loc, "'memset' is given the number of elements, not of bytes"
            );
        }
    }

    fn check_freed(&mut self, name: &str, mut pointer: ExprId, loc: Loc) {
        while let ExprKind::Convert(inner) = self.tree[pointer].kind
            && self.class(inner) == Class::Pointer
        {
            pointer = inner;
        }
        match self.tree[pointer].kind {
            ExprKind::Local(local) if self.context.may_warn(Warning::UseAfterFree) => {
                self.tree[local].flags |= LocalFlags::WATCHED;
            }
            ExprKind::Address(place) => {
                let object = self.tree[self.tree.whole_object(place)].kind;
                if matches!(
                    object,
                    ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::String(_)
                ) {
                    let message = format!("'{name}' is given an object that is not from the heap");
                    self.warn_if_reached(Warning::FreeNonheapObject, loc, message);
                }
            }
            _ => {}
        }
    }

    /// How many characters a literal format is sure to give, up to its first unusual conversion.
    fn least_formatted_length(&self, format: ExprId, args: &[ExprId]) -> Option<i128> {
        let mut rest = self.literal_text(format)?;
        let mut args = args.iter();
        let mut length = 0;
        while let Some(text) = rest.iter().position(|&byte| byte == b'%') {
            length += text as i128;
            let conversion = &rest[text + 1..];
            let digits = conversion
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            let width: u16 = String::from_utf8_lossy(&conversion[..digits])
                .parse()
                .unwrap_or(0);
            let letter = digits
                + conversion[digits..]
                    .iter()
                    .take_while(|byte| b"hlzjt".contains(byte))
                    .count();
            let least = match conversion.get(letter) {
                Some(b'%') => 1,
                Some(b's') => self.literal_text(*args.next()?).map_or(0, <[u8]>::len),
                Some(b'd' | b'i' | b'u' | b'x' | b'X' | b'o' | b'c') => args.next().map(|_| 1)?,
                _ => return Some(length),
            };
            length += least.max(width.into()) as i128;
            rest = &conversion[letter + 1..];
        }
        Some(length + rest.len() as i128)
    }
}
