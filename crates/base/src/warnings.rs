//! The named warnings, and the rules by which flags and pragmas turn them on.

macro_rules! warnings {
    ($($variant:ident $name:literal [$($group:literal)*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning { $($variant,)* }

        /// Each warning's name, and the flags that imply it. The group `default` is always on.
        const TABLE: &[(&str, &[&str])] = &[$(($name, &[$($group),*]),)*];
    };
}

warnings! {
    // For what gcc warns of under no name.
    Unnamed "" ["default"],
    Address "address" ["all"],
    ArrayBounds "array-bounds" ["all"],
    AttributeWarning "attribute-warning" ["default"],
    Attributes "attributes" ["default"],
    BoolCompare "bool-compare" ["all"],
    BoolOperation "bool-operation" ["all"],
    BuiltinMacroRedefined "builtin-macro-redefined" ["default"],
    CastQual "cast-qual" [],
    CharSubscripts "char-subscripts" ["all"],
    Conversion "conversion" [],
    Cpp "cpp" ["default"],
    DanglingElse "dangling-else" ["all" "parentheses"],
    DateTime "date-time" [],
    DeclarationAfterStatement "declaration-after-statement" [],
    DeprecatedDeclarations "deprecated-declarations" ["default"],
    DiscardedQualifiers "discarded-qualifiers" ["default"],
    DivByZero "div-by-zero" ["default"],
    EmptyBody "empty-body" ["extra"],
    EndifLabels "endif-labels" ["default"],
    EnumCompare "enum-compare" ["all"],
    EnumConversion "enum-conversion" ["extra"],
    Format "format" ["all" "format=2"],
    FormatExtraArgs "format-extra-args" ["all" "format" "format=2"],
    FormatOverflow "format-overflow" ["all" "format" "format=2"],
    FormatSecurity "format-security" ["format=2"],
    FrameAddress "frame-address" ["all"],
    FreeNonheapObject "free-nonheap-object" ["default"],
    ImplicitFallthrough "implicit-fallthrough" ["extra"],
    ImplicitFunctionDeclaration "implicit-function-declaration" ["default" "implicit"],
    ImplicitInt "implicit-int" ["default" "implicit"],
    IncompatiblePointerTypes "incompatible-pointer-types" ["default"],
    IntConversion "int-conversion" ["default"],
    IntInBoolContext "int-in-bool-context" ["all"],
    IntToPointerCast "int-to-pointer-cast" ["default"],
    LogicalNotParentheses "logical-not-parentheses" ["all"],
    LongLong "long-long" ["pedantic"],
    MaybeUninitialized "maybe-uninitialized" ["all" "extra" "uninitialized"],
    MemsetEltSize "memset-elt-size" ["all"],
    MemsetTransposedArgs "memset-transposed-args" ["all"],
    MisleadingIndentation "misleading-indentation" ["all"],
    MissingFieldInitializers "missing-field-initializers" ["extra"],
    MissingPrototypes "missing-prototypes" [],
    Multichar "multichar" ["default"],
    MultistatementMacros "multistatement-macros" ["all"],
    Nonnull "nonnull" ["all" "format" "format=2"],
    Overflow "overflow" ["default"],
    Parentheses "parentheses" ["all"],
    Pedantic "pedantic" [],
    PointerArith "pointer-arith" ["pedantic"],
    PointerSign "pointer-sign" ["all" "pedantic"],
    PointerToIntCast "pointer-to-int-cast" ["default"],
    Pragmas "pragmas" ["default"],
    ReturnLocalAddr "return-local-addr" ["default"],
    ReturnMismatch "return-mismatch" ["default" "return-type"],
    ReturnType "return-type" ["all"],
    SequencePoint "sequence-point" ["all"],
    Shadow "shadow" [],
    ShiftCountNegative "shift-count-negative" ["default"],
    ShiftCountOverflow "shift-count-overflow" ["default"],
    SignCompare "sign-compare" ["extra"],
    SizeofArrayArgument "sizeof-array-argument" ["default"],
    SizeofPointerDiv "sizeof-pointer-div" ["all"],
    SizeofPointerMemaccess "sizeof-pointer-memaccess" ["all"],
    StrictAliasing "strict-aliasing" ["all"],
    StrictPrototypes "strict-prototypes" [],
    StringopOverflow "stringop-overflow" ["default"],
    StringopOverread "stringop-overread" ["default"],
    Switch "switch" ["all"],
    TautologicalCompare "tautological-compare" ["all"],
    Trampolines "trampolines" ["default"],
    Trigraphs "trigraphs" ["default"],
    TypeLimits "type-limits" ["extra"],
    Undef "undef" [],
    Uninitialized "uninitialized" ["all" "extra"],
    UnknownPragmas "unknown-pragmas" ["all"],
    UnusedButSetVariable "unused-but-set-variable" ["all" "unused"],
    UnusedConstVariable "unused-const-variable" ["all" "unused" "unused-variable"],
    UnusedFunction "unused-function" ["all" "unused"],
    UnusedLabel "unused-label" ["all" "unused"],
    UnusedParameter "unused-parameter" ["extra"],
    UnusedResult "unused-result" ["default"],
    UnusedValue "unused-value" ["all" "unused"],
    UnusedVariable "unused-variable" ["all" "unused"],
    UseAfterFree "use-after-free" ["all"],
    VariadicMacros "variadic-macros" ["pedantic"],
    Vla "vla" [],
    WriteStrings "write-strings" [],
}

pub(crate) const WARNING_COUNT: usize = TABLE.len();

impl Warning {
    /// The name after `-W`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }
}

/// What a flag or a pragma does to a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningChange {
    /// `-WX`
    Enable,
    /// `-Wno-X`
    Disable,
    /// `-Werror=X`
    Error,
    /// `-Wno-error=X`
    NoError,
}

/// How directly a choice was made. Whatever their order, a name beats a small group, which beats
/// `-Wall`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Directness {
    WideGroup,
    SmallGroup,
    Name,
}

#[derive(Clone, Copy)]
struct Level {
    enabled: bool,
    directness: Directness,
    /// `None` follows `-Werror`.
    is_error: Option<bool>,
}

/// Which warnings are on, and which of them are errors.
#[derive(Clone)]
pub struct WarningLevels([Level; WARNING_COUNT]);

impl Default for WarningLevels {
    fn default() -> WarningLevels {
        WarningLevels(std::array::from_fn(|index| Level {
            enabled: TABLE[index].1.contains(&"default"),
            directness: Directness::WideGroup,
            is_error: None,
        }))
    }
}

impl WarningLevels {
    /// Applies a change to the warning or group called `flag`, which may end in `=LEVEL`.
    /// Returns whether planum has any such warning.
    pub fn change(&mut self, flag: &str, mut change: WarningChange) -> bool {
        let (name, level) = flag.split_once('=').unwrap_or((flag, ""));
        if level == "0" {
            change = WarningChange::Disable;
        }
        let mut known = false;
        for (state, &(own_name, groups)) in self.0.iter_mut().zip(TABLE) {
            let directness = match name {
                "" | "default" => continue,
                _ if name == own_name => Directness::Name,
                "unused" if own_name == "unused-parameter" && change == WarningChange::Disable => {
                    Directness::SmallGroup
                }
                _ if !groups.contains(&name) && !groups.contains(&flag) => continue,
                "all" | "extra" | "pedantic" => Directness::WideGroup,
                _ => Directness::SmallGroup,
            };
            known = true;
            if change != WarningChange::NoError && directness >= state.directness {
                (state.enabled, state.directness) = (change != WarningChange::Disable, directness);
            }
            if matches!(change, WarningChange::Error | WarningChange::NoError) {
                state.is_error = Some(change == WarningChange::Error);
            }
        }
        known
    }

    pub(crate) fn enabled(&self) -> [bool; WARNING_COUNT] {
        self.0.map(|level| level.enabled)
    }

    pub fn is_enabled(&self, warning: Warning) -> bool {
        self.0[warning as usize].enabled
    }

    pub(crate) fn is_error(&self, warning: Warning) -> Option<bool> {
        self.0[warning as usize].is_error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_beats_a_later_group() {
        let mut levels = WarningLevels::default();
        levels.change("unused-variable", WarningChange::Disable);
        levels.change("all", WarningChange::Enable);
        assert!(!levels.is_enabled(Warning::UnusedVariable));
        assert!(levels.is_enabled(Warning::UnusedFunction));
        assert!(!levels.is_enabled(Warning::FormatSecurity));
        levels.change("format=2", WarningChange::Enable);
        assert!(levels.is_enabled(Warning::FormatSecurity));
    }
}
