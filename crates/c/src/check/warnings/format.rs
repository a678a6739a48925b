//! The arguments of calls to known functions: formats, null pointers, and sizes of the wrong thing.

use planum_base::{Loc, Warning};

use crate::attributes::{AttributeValue, FormatStyle};
use crate::check::Checker;
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Class, Quals, Type};

/// The type that a conversion takes. Signs may differ, as gcc allows.
#[derive(Clone, Copy)]
enum Wanted {
    Value(Type),
    /// A pointer to this type, through which the function may `write`.
    Pointer {
        target: Type,
        writes: bool,
    },
    AnyPointer,
}

/// What remains to be matched of a call.
struct Matching<'a> {
    format: &'a [u8],
    /// `None` if the arguments come as a `va_list`.
    args: Option<&'a [ExprId]>,
    /// The number of the next argument, from 1.
    number: usize,
    loc: Loc,
}

impl<'a> Matching<'a> {
    fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) -> &'a [u8] {
        let skipped;
        (skipped, self.format) = self.format.split_at(
            self.format
                .iter()
                .take_while(|&&byte| is_skipped(byte))
                .count(),
        );
        skipped
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.format
            .strip_prefix(&[byte])
            .map(|rest| self.format = rest)
            .is_some()
    }
}

impl Checker<'_> {
    pub(in crate::check) fn check_call_arguments(
        &mut self,
        callee: EntityId,
        args: &[ExprId],
        loc: Loc,
    ) {
        let attributes = self.globals[callee].attributes;
        for (index, &arg) in args
            .iter()
            .enumerate()
            .take(u16::BITS as usize)
            .filter(|(index, _)| attributes.nonnull >> index & 1 != 0)
        {
            let is_named = index < self.types.prototype(self.globals[callee].ty).params.len();
            if is_named
                && self.class(arg) == Class::Pointer
                && self.tree.int_value(arg) == Some(0)
                && !self.mode.unevaluated
            {
                warn!(
                    self,
                    Nonnull,
                    self.loc(arg),
                    "argument {} is null, which '{}' does not allow",
                    index + 1,
                    self.name(self.globals[callee].name)
                );
            }
        }
        if self.globals[callee].is(EntityFlags::LIBRARY) {
            self.check_size_argument(callee, args);
            self.check_library_call(callee, args, loc);
        }
        let format = self
            .globals
            .values_of(callee)
            .find(|value| matches!(value, AttributeValue::Format { .. }));
        if let Some(AttributeValue::Format {
            style,
            format,
            first,
        }) = format
            && let Some(&format) = args.get(format as usize - 1)
        {
            let rest = (first as usize)
                .checked_sub(1)
                .and_then(|index| args.get(index..));
            self.check_format(style, format, rest, first as usize, loc);
        }
    }

    /// `memset(p, 0, sizeof p)`
    fn check_size_argument(&mut self, callee: EntityId, args: &[ExprId]) {
        let Some((size, local)) = self.clues.pointer_size else {
            return;
        };
        let &[first, second, last] = args else {
            return;
        };
        let name = self.name(self.globals[callee].name);
        let is_measured =
            |arg: ExprId| matches!(self.tree[arg].kind, ExprKind::Local(named) if named == local);
        let takes_size = matches!(
            name,
            "memset" | "memcpy" | "memmove" | "memcmp" | "strncpy" | "strncat" | "strncmp"
        );
        if takes_size && self.loc(last) == size && (is_measured(first) || is_measured(second)) {
            warn!(
                self,
                SizeofPointerMemaccess,
                size,
                "'{name}' is given the size of a pointer, not of what it points to"
            );
        }
    }

    fn check_format(
        &mut self,
        style: FormatStyle,
        mut format: ExprId,
        args: Option<&[ExprId]>,
        number: usize,
        loc: Loc,
    ) {
        while let Some(inner) = self.translated_format(format) {
            format = inner;
        }
        let Some(text) = self.literal_text(format).map(<[u8]>::to_vec) else {
            let is_opaque = !matches!(
                self.tree[format].kind,
                ExprKind::Conditional(..) | ExprKind::Int(_)
            );
            let is_constant = self.constants().address(format).is_some()
                && self.types.base(self.ty(format)).is(Quals::CONST)
                || self.ty(format).is(Quals::CONST)
                    && matches!(self.tree[format].kind, ExprKind::Global(_));
            if args.is_some_and(<[ExprId]>::is_empty) && is_opaque && !is_constant {
                warn!(
                    self,
                    FormatSecurity, loc, "the format is not a string literal, and has no arguments"
                );
            }
            return;
        };
        let mut call = Matching {
            format: &text,
            args,
            number,
            loc: self.loc(format),
        };
        loop {
            call.skip_while(|byte| byte != b'%');
            if !call.eat(b'%') {
                break;
            }
            if !call.eat(b'%') && self.check_conversion(style, &mut call).is_none() {
                return;
            }
        }
        if let Some(&[extra, ..]) = call.args {
            warn!(
                self,
                FormatExtraArgs,
                self.loc(extra),
                "too many arguments for the format"
            );
        }
    }

    /// The argument of `gettext` and its like, or of a cast.
    fn translated_format(&self, format: ExprId) -> Option<ExprId> {
        match self.tree[format].kind {
            ExprKind::Convert(inner) if self.class(inner) == Class::Pointer => Some(inner),
            ExprKind::Call(callee, args)
                if let ExprKind::Global(function) = self.tree[callee].kind =>
            {
                let argument = |value| {
                    if let AttributeValue::FormatArg(number) = value {
                        args.of(&self.tree.args).get(number as usize - 1)
                    } else {
                        None
                    }
                };
                self.globals.values_of(function).find_map(argument).copied()
            }
            _ => None,
        }
    }

    /// One conversion, after its `%`. `None` ends the check.
    fn check_conversion(&mut self, style: FormatStyle, call: &mut Matching<'_>) -> Option<()> {
        let start = call.format;
        let is_scan = style == FormatStyle::Scanf;
        let is_suppressed = is_scan && call.eat(b'*');
        call.skip_while(|byte| b"-+ #0'I".contains(&byte));
        for is_precision in [false, true] {
            if !is_scan
                && (!is_precision || call.eat(b'.'))
                && call.eat(b'*')
                && !call.format.first()?.is_ascii_digit()
            {
                self.match_argument(call, Wanted::Value(Type::INT), b"*")?;
            }
            call.skip_while(|byte| byte.is_ascii_digit());
        }
        // Numbered arguments, and `scanf`'s own allocation, are not checked.
        if call.eat(b'$')
            || is_scan && (call.eat(b'm') || matches!(call.format, [b'a', b's' | b'S' | b'[', ..]))
        {
            return None;
        }
        let length = call.skip_while(|byte| b"hlLqjzZt".contains(&byte));
        let Some((&letter, rest)) = call.format.split_first() else {
            warn!(
                self,
                Format, call.loc, "the format ends inside a conversion"
            );
            return None;
        };
        call.format = rest;
        if letter == b'[' && is_scan {
            call.eat(b'^');
            call.eat(b']');
            call.skip_while(|byte| byte != b']');
        }
        let written = &start[..start.len() - call.format.len()];
        match self.wanted_type(is_scan, length, letter) {
            _ if letter == b'm' && !is_scan || is_suppressed => Some(()),
            Some(wanted) => self.match_argument(call, wanted, written),
            None => {
                warn!(
                    self,
                    Format,
                    call.loc,
                    "unknown conversion '%{}' in the format",
                    written.escape_ascii()
                );
                None
            }
        }
    }

    fn wanted_type(&self, is_scan: bool, length: &[u8], letter: u8) -> Option<Wanted> {
        let ty = match (letter, length) {
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B' | b'n', _) => {
                let signed = match length {
                    b"" => Type::INT,
                    b"hh" => Type::SCHAR,
                    b"h" => Type::SHORT,
                    b"l" => Type::LONG,
                    b"ll" | b"L" | b"q" => Type::LONG_LONG,
                    b"j" => self.types.integer(8, true)?,
                    b"z" | b"Z" | b"t" => self.types.ptrdiff_t,
                    _ => return None,
                };
                if b"din".contains(&letter) {
                    signed
                } else {
                    self.types.unsigned(signed)
                }
            }
            (b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G', b"" | b"l" | b"L") => {
                match length {
                    b"" => Type::FLOAT,
                    b"l" => Type::DOUBLE,
                    _ => Type::LONG_DOUBLE,
                }
            }
            (b'c' | b's' | b'[', b"") => Type::CHAR,
            (b'c' | b's' | b'[', b"l") | (b'C' | b'S', b"") => self.types.wchar_t,
            (b'p', b"") => return Some(Wanted::AnyPointer),
            _ => return None,
        };
        Some(match letter {
            _ if is_scan || letter == b'n' => Wanted::Pointer {
                target: ty,
                writes: true,
            },
            b's' | b'S' => Wanted::Pointer {
                target: ty,
                writes: false,
            },
            b'[' => return None,
            _ => Wanted::Value(self.types.argument_type(ty)),
        })
    }

    fn match_argument(
        &mut self,
        call: &mut Matching<'_>,
        wanted: Wanted,
        conversion: &[u8],
    ) -> Option<()> {
        let Some(args) = call.args else {
            return Some(());
        };
        let conversion = conversion.escape_ascii();
        let number = call.number;
        let Some((&arg, rest)) = args.split_first() else {
            warn!(
                self,
                Format, call.loc, "'%{conversion}' has no matching argument"
            );
            return None;
        };
        call.args = Some(rest);
        call.number = number + 1;
        let ty = self.ty(arg).unqualified();
        let is_pointer = self.class(arg) == Class::Pointer;
        let is_like = |given: Type, wanted: Type| match self.types.class(given) {
            class if class.is_integer() => {
                self.types.unsigned(given) == self.types.unsigned(wanted)
            }
            class => class.is_float() && self.types[given].ir == self.types[wanted].ir,
        };
        let expected = match wanted {
            Wanted::Value(value) if !is_like(ty, value) => self.spell(value),
            Wanted::Pointer { target, writes }
                if !is_pointer
                    || !is_like(self.types.base(ty), target)
                    || writes && self.types.base(ty).is(Quals::CONST) =>
            {
                format!("{} *", self.spell(target))
            }
            Wanted::AnyPointer if !is_pointer => "void *".into(),
            _ => return Some(()),
        };
        if self.context.warns_at(Warning::Format, call.loc) {
            let loc = self.context.sources.file_loc(self.loc(arg));
            warn!(
                self,
                Format,
                loc,
                "'%{conversion}' takes '{expected}', but argument {number} has type '{}'",
                self.spell(ty)
            );
        }
        Some(())
    }
}
