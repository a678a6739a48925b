//! Linkage words, calling conventions, and the attributes of functions and parameters.

use planum_ir::{Align, FunctionFlags, Linkage, Visibility};
use planum_target::{Architecture, FunctionOptions, OptLevel, Rules, StackProtector, TlsModel};

use crate::lexer::{Token, parse, show};
use crate::types::Ty;
use crate::{Importer, Result};

/// All that planum keeps of the words that may stand around a global, a parameter or a call.
#[derive(Clone, Default)]
pub struct Attributes {
    pub linkage: Option<Linkage>,
    pub is_private: bool,
    /// `external` or `extern_weak`: a variable has no initializer.
    pub is_declaration: bool,
    pub visibility: Option<Visibility>,
    pub is_dso_local: bool,
    /// Something outside the program sets a variable before it starts.
    pub is_set_outside: bool,
    pub thread_local: Option<TlsModel>,
    pub has_unnamed_address: bool,
    pub align: Option<Align>,
    /// Of an argument that goes on the stack.
    pub stack_align: Option<Align>,
    pub section: Option<String>,
    pub flags: FunctionFlags,
    pub options: FunctionOptions,
    /// Its calling convention differs from C's, as LLVM implements it.
    pub has_own_convention: bool,
    pub will_return: bool,
    pub returns_twice: bool,
    pub is_signed: bool,
    pub in_register: bool,
    pub is_result: bool,
    pub by_value: Option<Ty>,
    /// What a pointer that is an operand of assembly points to.
    pub element: Option<Ty>,
}

impl Attributes {
    /// Whether no definition in another shared object can take this one's place.
    pub fn is_bound_locally(&self) -> bool {
        self.is_dso_local
            || self.linkage == Some(Linkage::Internal)
            || self
                .visibility
                .is_some_and(|visibility| visibility != Visibility::Default)
    }

    /// Takes on the attributes of a function that a numbered group holds.
    fn add_group(&mut self, group: &Attributes) {
        self.flags |= group.flags;
        self.will_return |= group.will_return;
        self.returns_twice |= group.returns_twice;
        self.align = self.align.or(group.align);
        let options = &mut self.options;
        options.rules |= group.options.rules;
        options.level = options.level.or(group.options.level);
        options.stack_protector = options.stack_protector.or(group.options.stack_protector);
    }
}

/// Hints, promises and flags that can be dropped. Each may have an argument in parentheses.
fn is_idle(word: &[u8]) -> bool {
    matches!(
        word,
        b"noundef"
            | b"nonnull"
            | b"local_unnamed_addr"
            | b"captures"
            | b"nocapture"
            | b"readonly"
            | b"readnone"
            | b"writeonly"
            | b"noalias"
            | b"zeroext"
            | b"returned"
            | b"immarg"
            | b"range"
            | b"nofpclass"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"initializes"
            | b"writable"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"allocalign"
            | b"allocptr"
            | b"nofree"
            | b"noext"
            | b"dso_preemptable"
            | b"ccc"
            | b"comdat"
            | b"nnan"
            | b"ninf"
            | b"nsz"
            | b"arcp"
            | b"contract"
            | b"afn"
            | b"reassoc"
            | b"fast"
            | b"nounwind"
            | b"uwtable"
            | b"mustprogress"
            | b"norecurse"
            | b"nosync"
            | b"nocallback"
            | b"speculatable"
            | b"allocsize"
            | b"allockind"
            | b"nobuiltin"
            | b"builtin"
            | b"nonlazybind"
            | b"noredzone"
            | b"nomerge"
            | b"convergent"
            | b"noduplicate"
            | b"nocreateundeforpoison"
            | b"optdebug"
            | b"noprofile"
            | b"nocf_check"
            | b"disable_sanitizer_instrumentation"
            | b"nosanitize_coverage"
            | b"no_sanitize_address"
    )
}

fn is_refused(word: &[u8]) -> bool {
    word.ends_with(b"cc")
        || word.starts_with(b"sanitize_")
        || matches!(
            word,
            b"naked"
                | b"alignstack"
                | b"noimplicitfloat"
                | b"nest"
                | b"inalloca"
                | b"preallocated"
                | b"byref"
                | b"swifterror"
                | b"swiftself"
                | b"gc"
                | b"prefix"
                | b"prologue"
                | b"addrspace"
                | b"strictfp"
                | b"ifunc"
                | b"safestack"
                | b"dllimport"
                | b"dllexport"
                | b"code_model"
        )
}

impl Importer<'_> {
    pub(crate) fn alignment(&mut self) -> Result<Align> {
        let bytes = |word| parse::<u64>(word).filter(|bytes| bytes.is_power_of_two());
        self.lexer.known("an alignment", bytes).map(Align::of)
    }

    pub(crate) fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        self.add_attributes(&mut attributes)?;
        Ok(attributes)
    }

    /// Reads on until a token that is no attribute.
    pub(crate) fn add_attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        loop {
            let token = self.lexer.token;
            match token {
                Token::Word(word) if self.word_attribute(word, attributes)? => {}
                Token::Hash(number) => {
                    let Some(group) = self.attribute_groups.get(number) else {
                        return self.fail(format!(
                            "the attribute group #{} is not defined",
                            show(number)
                        ));
                    };
                    attributes.add_group(group);
                    self.lexer.advance();
                }
                Token::String(_) => self.quoted_attribute(attributes)?,
                _ => return Ok(()),
            }
        }
    }

    fn word_attribute(&mut self, word: &[u8], attributes: &mut Attributes) -> Result<bool> {
        match word {
            b"private" => {
                attributes.linkage = Some(Linkage::Internal);
                attributes.is_private = true;
            }
            b"internal" => attributes.linkage = Some(Linkage::Internal),
            b"external" => attributes.is_declaration = true,
            b"extern_weak" => {
                attributes.linkage = Some(Linkage::Weak);
                attributes.is_declaration = true;
            }
            b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" => {
                attributes.linkage = Some(Linkage::Weak)
            }
            b"common" => attributes.linkage = Some(Linkage::Common),
            b"available_externally" => attributes.linkage = Some(Linkage::InlineOnly),
            b"default" => attributes.visibility = Some(Visibility::Default),
            b"hidden" => attributes.visibility = Some(Visibility::Hidden),
            b"protected" => attributes.visibility = Some(Visibility::Protected),
            b"dso_local" => attributes.is_dso_local = true,
            b"externally_initialized" => attributes.is_set_outside = true,
            b"coldcc" => attributes.has_own_convention = true,
            b"fastcc" => {
                attributes.has_own_convention =
                    self.module.target.record().architecture != Architecture::X86_64
            }
            b"optnone" => attributes.options.level = Some(OptLevel::O0),
            b"optsize" | b"minsize" => _ = attributes.options.level.get_or_insert(OptLevel::Os),
            b"ssp" => attributes.options.stack_protector = Some(StackProtector::Buffers),
            b"sspstrong" => attributes.options.stack_protector = Some(StackProtector::Strong),
            b"sspreq" => attributes.options.stack_protector = Some(StackProtector::All),
            b"null_pointer_is_valid" => attributes.options.rules |= Rules::KEEP_NULL_CHECKS,
            b"unnamed_addr" => attributes.has_unnamed_address = true,
            b"noinline" => attributes.flags |= FunctionFlags::NO_INLINE,
            b"alwaysinline" => attributes.flags |= FunctionFlags::ALWAYS_INLINE,
            b"inlinehint" => attributes.flags |= FunctionFlags::INLINE_HINT,
            b"noreturn" => attributes.flags |= FunctionFlags::NO_RETURN,
            b"cold" => attributes.flags |= FunctionFlags::COLD,
            b"hot" => attributes.flags |= FunctionFlags::HOT,
            b"willreturn" => attributes.will_return = true,
            b"returns_twice" => attributes.returns_twice = true,
            b"signext" => attributes.is_signed = true,
            b"inreg" => attributes.in_register = true,
            b"sret" => attributes.is_result = true,
            b"alignstack" if self.module.target.architecture() == Architecture::Arm64 => {
                self.lexer.advance();
                self.lexer.mark(b'(')?;
                attributes.stack_align = Some(self.alignment()?);
                return self.lexer.mark(b')').map(|()| true);
            }
            b"align" | b"section" | b"byval" | b"elementtype" | b"thread_local" | b"memory" => {
                self.lexer.advance();
                return self.attribute_argument(word, attributes).map(|()| true);
            }
            _ if is_idle(word) => {}
            _ if is_refused(word) => return self.unsupported(format_args!("'{}'", show(word))),
            _ => return Ok(false),
        }
        self.lexer.advance();
        self.lexer.group()?;

        Ok(true)
    }

    fn attribute_argument(&mut self, word: &[u8], attributes: &mut Attributes) -> Result<()> {
        match word {
            b"align" => {
                self.lexer.eat(b'=');
                attributes.align = Some(self.alignment()?);
            }
            b"section" => attributes.section = Some(self.lexer.text()?),
            b"byval" | b"elementtype" => {
                self.lexer.mark(b'(')?;
                let ty = Some(self.ty()?);
                if word == b"byval" {
                    attributes.by_value = ty;
                } else {
                    attributes.element = ty;
                }
                self.lexer.mark(b')')?;
            }
            b"thread_local" => {
                attributes.thread_local = Some(match self.lexer.group()? {
                    b"localdynamic" => TlsModel::LocalDynamic,
                    b"initialexec" => TlsModel::InitialExec,
                    b"localexec" => TlsModel::LocalExec,
                    _ => TlsModel::GlobalDynamic,
                });
            }
            _ => match self.lexer.group()? {
                b"none" => attributes.flags |= FunctionFlags::CONST,
                effects if memchr::memmem::find(effects, b"write").is_none() => {
                    attributes.flags |= FunctionFlags::PURE
                }
                _ => {}
            },
        }
        Ok(())
    }
}
