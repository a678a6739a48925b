//! Tokens, and the tables of punctuators and keywords.

use planum_base::{Loc, Symbol};

use crate::{Dialect, Standard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Token {
    pub kind: TokenKind,
    pub flags: TokenFlags,
    /// The length of a literal's spelling. With `u16::MAX`, the true length is in a side table.
    pub(crate) len: u16,
    /// A name's symbol, the offset of a literal's spelling in the source text, or a pragma's
    /// number.
    pub(crate) data: u32,
    pub loc: Loc,
}
const _: () = assert!(size_of::<Token>() == 12);

impl Token {
    pub const EOF: Token = Token::new(TokenKind::Eof, Loc::NONE);

    /// Stands in for `None` on hot paths. An `Option<Token>` is copied in pieces that defeat store
    /// forwarding.
    pub(crate) const NOTHING: Token = Token::new(TokenKind::Placemarker, Loc::NONE);

    #[inline]
    pub const fn new(kind: TokenKind, loc: Loc) -> Token {
        Token {
            kind,
            flags: TokenFlags::empty(),
            len: 0,
            data: 0,
            loc,
        }
    }

    /// The name of an identifier, or of a keyword as it was spelled.
    #[inline]
    pub fn symbol(self) -> Symbol {
        Symbol::from_u32(self.data)
    }

    #[inline]
    pub(crate) fn with_spacing_of(mut self, flags: TokenFlags) -> Token {
        self.flags = self.flags.difference(TokenFlags::SPACING) | (flags & TokenFlags::SPACING);
        self
    }

    #[inline]
    pub(crate) fn ends_line(self) -> bool {
        matches!(self.kind, TokenKind::EndOfLine | TokenKind::Eof)
    }

    #[inline]
    pub(crate) fn is_name(self, name: Symbol) -> bool {
        self.kind == TokenKind::Identifier && self.symbol() == name
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct TokenFlags: u8 {
        const SPACE_BEFORE = 1;
        const LINE_START = 2;
        /// The token came out of a macro, as part of its body or of an argument.
        const FROM_MACRO = 4;
        /// A macro's name that was met inside its own expansion, and may never be expanded.
        const NO_EXPAND = 8;
        const DIGRAPH = 16;
        /// In a macro's body: `##` follows.
        const PASTE_NEXT = 32;
        /// Only under `-E`: the token was written in the body of a system header's macro.
        const FROM_SYSTEM_MACRO = 64;
    }
}

impl TokenFlags {
    pub(crate) const SPACING: TokenFlags = TokenFlags::SPACE_BEFORE.union(TokenFlags::LINE_START);
}

/// The dialects in which a spelling is a keyword.
#[derive(Clone, Copy)]
pub(crate) enum Since {
    Always,
    C99,
    C99OrGnu,
    Gnu,
    C23,
    C23OrGnu,
}

impl Since {
    pub(crate) fn holds_in(self, dialect: Dialect) -> bool {
        match self {
            Since::Always => true,
            Since::C99 => dialect.standard >= Standard::C99,
            Since::C99OrGnu => dialect.standard >= Standard::C99 || dialect.gnu,
            Since::Gnu => dialect.gnu,
            Since::C23 => dialect.standard >= Standard::C23,
            Since::C23OrGnu => dialect.standard >= Standard::C23 || dialect.gnu,
        }
    }
}

macro_rules! token_kinds {
    (
        other { $($(#[$doc:meta])* $other:ident $description:literal,)* }
        punctuators { $($punctuator:ident $text:literal,)* }
        keywords {
            $($keyword:ident $first:literal $since:ident $(| $alias:literal $alias_since:ident)*,)*
        }
    ) => {
        /// Keywords have kinds of their own, shared by all their spellings, once they leave the
        /// preprocessor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum TokenKind { $($(#[$doc])* $other,)* $($punctuator,)* $($keyword,)* }

        impl TokenKind {
            /// The usual spelling of a punctuator or keyword; for other kinds, a description.
            pub fn text(self) -> &'static str {
                match self {
                    $(TokenKind::$other => $description,)*
                    $(TokenKind::$punctuator => $text,)*
                    $(TokenKind::$keyword => $first,)*
                }
            }
        }

        pub(crate) const KEYWORDS: &[(&str, TokenKind, Since)] =
            &[$(
                ($first, TokenKind::$keyword, Since::$since),
                $(($alias, TokenKind::$keyword, Since::$alias_since),)*
            )*];
    };
}

token_kinds! {
    other {
        Eof "end of input",
        Identifier "identifier",
        /// An integer or floating constant, not yet checked.
        Number "number",
        CharLiteral "character constant",
        StringLiteral "string literal",
        /// A pragma that the parser must obey. It can stand between any two tokens.
        Pragma "#pragma",
        /// A byte that starts no token, or an unclosed quotation. This kind and those up to the
        /// punctuators never reach the parser.
        Stray "stray character",
        Comment "comment",
        EndOfLine "end of line",
        Parameter "macro parameter",
        StringizedParameter "macro parameter",
        /// `__VA_OPT__`; its data is the number of tokens that it holds, which follow it.
        Optional "__VA_OPT__",
        StringizedOptional "__VA_OPT__",
        Placemarker "placemarker",
        EndOfMacro "end of macro",
        /// Something that the quick scanner leaves to the full lexer.
        Unusual "unusual token",
    }
    punctuators {
        LParen "(", RParen ")", LBracket "[", RBracket "]", LBrace "{", RBrace "}",
        Semicolon ";", Comma ",", Colon ":", Question "?", Dot ".", Arrow "->", Ellipsis "...",
        Plus "+", Minus "-", Star "*", Slash "/", Percent "%",
        Amp "&", Pipe "|", Caret "^", Tilde "~", Bang "!", Shl "<<", Shr ">>",
        Less "<", Greater ">", LessEq "<=", GreaterEq ">=", EqEq "==", BangEq "!=",
        AmpAmp "&&", PipePipe "||", PlusPlus "++", MinusMinus "--",
        Eq "=", PlusEq "+=", MinusEq "-=", StarEq "*=", SlashEq "/=", PercentEq "%=",
        AmpEq "&=", PipeEq "|=", CaretEq "^=", ShlEq "<<=", ShrEq ">>=",
        Hash "#", HashHash "##",
    }
    keywords {
        Alignas "_Alignas" Always | "alignas" C23,
        Alignof "_Alignof" Always | "alignof" C23 | "__alignof" Always | "__alignof__" Always,
        Asm "asm" Gnu | "__asm" Always | "__asm__" Always,
        Atomic "_Atomic" Always,
        Attribute "__attribute__" Always | "__attribute" Always,
        Auto "auto" Always,
        AutoType "__auto_type" Always,
        BitInt "_BitInt" Always,
        Bool "_Bool" Always | "bool" C23,
        Break "break" Always,
        Case "case" Always,
        Char "char" Always,
        Complex "_Complex" Always | "__complex" Always | "__complex__" Always,
        Const "const" Always | "__const" Always | "__const__" Always,
        Constexpr "constexpr" C23,
        Continue "continue" Always,
        Default "default" Always,
        Do "do" Always,
        Double "double" Always,
        Else "else" Always,
        Enum "enum" Always,
        Extension "__extension__" Always,
        Extern "extern" Always,
        False "false" C23,
        Float "float" Always,
        Float16 "_Float16" Always,
        Float32 "_Float32" Always,
        Float32x "_Float32x" Always,
        Float64 "_Float64" Always,
        Float64x "_Float64x" Always,
        Float128 "_Float128" Always,
        For "for" Always,
        Generic "_Generic" Always,
        Goto "goto" Always,
        If "if" Always,
        Imag "__imag__" Always | "__imag" Always,
        Inline "inline" C99OrGnu | "__inline" Always | "__inline__" Always,
        Int "int" Always,
        Int128 "__int128" Always | "__int128__" Always,
        Label "__label__" Always,
        Long "long" Always,
        Noreturn "_Noreturn" Always,
        Nullptr "nullptr" C23,
        Real "__real__" Always | "__real" Always,
        Register "register" Always,
        Restrict "restrict" C99 | "__restrict" Always | "__restrict__" Always,
        Return "return" Always,
        Short "short" Always,
        Signed "signed" Always | "__signed" Always | "__signed__" Always,
        Sizeof "sizeof" Always,
        Static "static" Always,
        StaticAssert "_Static_assert" Always | "static_assert" C23,
        Struct "struct" Always,
        Switch "switch" Always,
        ThreadLocal "_Thread_local" Always | "thread_local" C23 | "__thread" Always,
        True "true" C23,
        Typedef "typedef" Always,
        Typeof "typeof" C23OrGnu | "__typeof" Always | "__typeof__" Always,
        TypeofUnqual "typeof_unqual" C23 | "__typeof_unqual" Always | "__typeof_unqual__" Always,
        Union "union" Always,
        Unsigned "unsigned" Always,
        Void "void" Always,
        Volatile "volatile" Always | "__volatile" Always | "__volatile__" Always,
        While "while" Always,
    }
}

impl TokenKind {
    #[inline]
    pub fn is_keyword(self) -> bool {
        self > TokenKind::HashHash
    }

    /// Whether [`Token::symbol`] has a meaning.
    #[inline]
    pub fn is_name(self) -> bool {
        self == TokenKind::Identifier || self.is_keyword()
    }
}
