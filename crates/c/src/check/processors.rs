//! Asking which x86-64 processor runs the program: `__builtin_cpu_supports`, `__builtin_cpu_is` and
//! `target_clones`. libgcc has the answers in tables.

use planum_base::Loc;

use super::Checker;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::globals::{Definition, EntityFlags};
use crate::ids::EntityId;
use crate::report::Checked;
use crate::tree::{Body, ExprId, ExprKind, Operator};
use crate::types::{Length, Type};

/// libgcc's bits for features, from the lowest. The first 32 are in `__cpu_model`, and the rest in
/// `__cpu_features2`.
const CPU_FEATURES: &str = "\
    cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi \
    bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma \
    avx5124vnniw avx5124fmaps avx512vpopcntdq avx512vbmi2 gfni vpclmulqdq avx512vnni \
    avx512bitalg avx512bf16 avx512vp2intersect 3dnow 3dnowp adx abm cldemote clflushopt clwb \
    clzero cmpxchg16b cmpxchg8b enqcmd f16c fsgsbase fxsave hle ibt lahf_lm lm lwp lzcnt movbe \
    movdir64b movdiri mwaitx osxsave pconfig pku prefetchwt1 prfchw ptwrite rdpid rdrnd rdseed \
    rtm serialize sgx sha shstk tbm tsxldtrk vaes waitpkg wbnoinvd xsave xsavec xsaveopt xsaves \
    amx-tile amx-int8 amx-bf16 uintr hreset kl aeskle widekl avxvnni avx512fp16 x86-64 x86-64-v2 \
    x86-64-v3 x86-64-v4";

/// What the first three words of `__cpu_model` stand for, from 1: a vendor, a type and a subtype.
const MODELS: [&str; 3] = [
    "intel amd",
    "bonnell/atom core2 corei7 amdfam10h amdfam15h silvermont/slm knl btver1 btver2 amdfam17h knm \
     goldmont goldmont-plus tremont amdfam19h",
    "nehalem westmere sandybridge barcelona shanghai istanbul bdver1 bdver2 bdver3 bdver4 znver1 \
     ivybridge haswell broadwell skylake skylake-avx512 cannonlake icelake-client icelake-server \
     znver2 cascadelake tigerlake cooperlake sapphirerapids alderlake znver3 rocketlake",
];

/// Asks whether the bits `mask` of a word in a table are `value`.
struct Question {
    table: &'static str,
    word: usize,
    mask: u32,
    value: u32,
}

impl Question {
    fn supports(name: &str) -> Option<Question> {
        let bit = CPU_FEATURES.split(' ').position(|known| known == name)?;
        let (table, word) = match bit / 32 {
            0 => ("__cpu_model", 3),
            later => ("__cpu_features2", later - 1),
        };
        let mask = 1 << (bit % 32);
        Some(Question {
            table,
            word,
            mask,
            value: mask,
        })
    }

    fn is(name: &str) -> Option<Question> {
        MODELS.iter().enumerate().find_map(|(word, models)| {
            let is_it = |model: &str| model.split('/').any(|known| known == name);
            let value = models.split(' ').position(is_it)? as u32 + 1;
            Some(Question {
                table: "__cpu_model",
                word,
                mask: u32::MAX,
                value,
            })
        })
    }

    fn for_clone(target: &str) -> Option<Question> {
        match target.strip_prefix("arch=") {
            Some(name) => Question::is(name).or_else(|| Question::supports(name)),
            None => Question::supports(target),
        }
    }

    /// Returns `function` if the answer is yes.
    fn text_to_choose(&self, function: &str) -> String {
        let Question {
            table,
            word,
            mask,
            value,
        } = self;
        format!(
            "mov {table}@GOTPCREL(%rip), %rdx\nmov {}(%rdx), %edx\nand ${mask:#x}, %edx\n\
             lea {function}(%rip), %rax\ncmp ${value:#x}, %edx\nje 1f\n",
            4 * word
        )
    }
}

impl Checker<'_> {
    pub(super) fn cpu_supports(&mut self, feature: ExprId, loc: Loc) -> Checked<ExprId> {
        let name = self.word_in(feature);
        match Question::supports(&name) {
            Some(question) => self.ask(&question, loc),
            None => bail!(
                self,
                loc,
                "'__builtin_cpu_supports' does not know the feature \"{name}\""
            ),
        }
    }

    pub(super) fn cpu_is(&mut self, model: ExprId, loc: Loc) -> Checked<ExprId> {
        let name = self.word_in(model);
        match Question::is(&name) {
            Some(question) => self.ask(&question, loc),
            None => bail!(
                self,
                loc,
                "'__builtin_cpu_is' does not know the processor \"{name}\""
            ),
        }
    }

    fn word_in(&mut self, literal: ExprId) -> String {
        let text = self.literal_text(literal).unwrap_or_default();
        text.escape_ascii().to_string()
    }

    fn ask(&mut self, question: &Question, loc: Loc) -> Checked<ExprId> {
        let name = self.context.names.intern(question.table);
        let ty = self.types.array_of(Type::UINT, Length::Unknown);
        let table = self.globals.add(name, ty, loc, EntityFlags::empty());
        let table = self.node(ExprKind::Global(table), ty, loc);
        let index = self.int(question.word as i128, Type::INT, loc);
        let word = self.subscript(table, index, loc)?;
        let bits = self.with_constant(Operator::And, word, question.mask.into(), loc);
        let difference = self.with_constant(Operator::Xor, bits, question.value.into(), loc);
        let differs = self.convert(difference, Type::BOOL);
        let differs = self.convert(differs, Type::INT);
        Ok(self.with_constant(Operator::Xor, differs, 1, loc))
    }

    pub fn clones_value(&mut self, words: &str, loc: Loc) -> Checked<AttributeValue> {
        if !words.split(',').any(|word| word == "default") {
            bail!(
                self,
                loc,
                "'target_clones' needs \"default\" among its targets"
            );
        }
        for word in words.split(',').filter(|&word| word != "default") {
            self.target_value(word, loc);
            if Question::for_clone(word).is_none() {
                bail!(self, loc, "'target_clones' cannot test for '{word}'");
            }
        }
        Ok(AttributeValue::Clones(self.context.names.intern(words)))
    }

    pub(super) fn clone_targets(&self, id: EntityId) -> Option<String> {
        self.globals.values_of(id).find_map(|value| match value {
            AttributeValue::Clones(words) => Some(self.name(words).to_owned()),
            _ => None,
        })
    }

    /// Makes the function an indirect one, which picks the clone with the most instruction sets.
    #[cold]
    pub(super) fn define_clones(&mut self, id: EntityId, body: &Body, targets: &str) {
        let mut labels = body.labels.of(&self.tree.labels).iter();
        if body.nest.is_some() || labels.any(|label| label.entity.is_some()) {
            error!(
                self,
                body.loc,
                "a function with nested functions or addresses of labels cannot be cloned"
            );
            return;
        }
        let with_body = |target| {
            let mut clone = *body;
            // A fault was reported at the attribute.
            _ = clone.options.obey_target(self.target, target);
            (target, clone)
        };
        let mut clones: Vec<(&str, Body)> = targets.split(',').map(with_body).collect();
        clones.sort_by_key(|&(target, clone)| {
            let sets = clone.options.recorded.extensions.unwrap_or_default();
            (target == "default", sets.bits().count_zeros(), target)
        });
        clones.dedup_by_key(|clone| clone.0);
        let symbol = self.name(self.globals[id].symbol).to_owned();
        let mut text = format!(
            ".pushsection .text\n.type {symbol}.resolver, @function\n{symbol}.resolver:\n\
             endbr64\npush %rax\ncall __cpu_indicator_init@PLT\npop %rax\n"
        );
        for (target, clone) in clones {
            let name = format!("{symbol}.{}", target.replace(['=', '-', '.'], "_"));
            self.add_clone(id, &name, clone);
            text += &match Question::for_clone(target) {
                Some(question) => question.text_to_choose(&name),
                None => format!("lea {name}(%rip), %rax\n"),
            };
        }
        text += &format!("1: ret\n.popsection\n.set {symbol}, {symbol}.resolver\n");
        text += &self.symbol_directives(id, "gnu_indirect_function");
        self.define_by_text(id, text);
    }

    fn add_clone(&mut self, original: EntityId, symbol: &str, body: Body) {
        let flags = EntityFlags::FUNCTION | EntityFlags::DEFINED | EntityFlags::INTERNAL;
        let id = self
            .globals
            .add(self.globals[original].name, body.ty, body.loc, flags);
        let rank = self.globals.next_rank();
        let clone = &mut self.globals[id];
        clone.symbol = self.context.names.intern(symbol);
        clone.rank = rank;
        clone.attributes.flags |= AttributeFlags::USED;
        clone.definition = Some(Box::new(Definition::Body(body)));
        self.keeps_tree = true;
    }
}
