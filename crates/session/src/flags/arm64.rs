//! The flags that belong to AArch64.

use planum_target::{ExtensionFault, Rules};

use super::parse::{Parser, unrecognized};
use crate::error::Result;

/// These name what planum does anyway, or what no correct program can tell from that. Code for the
/// small model is right wherever code for the tiny one is.
const IDLE: &str = "\
    -mabi=lp64 -mlittle-endian -EL -mcmodel=small -mcmodel=tiny -mtls-dialect=desc -mtls-size=24 \
    -mno-strict-align -moutline-atomics -mno-outline-atomics -momit-leaf-frame-pointer \
    -mno-omit-leaf-frame-pointer -mfix-cortex-a53-843419 -mno-fix-cortex-a53-843419 \
    -mno-fix-cortex-a53-835769 -mpc-relative-literal-loads -mno-pc-relative-literal-loads \
    -mstack-protector-guard=global -mharden-sls=none -mglibc";

const BRANCH_PROTECTION: Rules = Rules::MARK_BRANCH_TARGETS.union(SIGNING);
const SIGNING: Rules = Rules::SIGN_RETURNS.union(Rules::SIGN_LEAF_RETURNS);

/// From what follows `-mbranch-protection=`.
fn branch_protection(kinds: &str) -> Option<Rules> {
    let mut rules = Rules::empty();
    for kind in kinds.split('+') {
        rules |= match kind {
            "none" if kind == kinds => Rules::empty(),
            "standard" if kind == kinds => Rules::MARK_BRANCH_TARGETS | Rules::SIGN_RETURNS,
            "bti" => Rules::MARK_BRANCH_TARGETS,
            "pac-ret" => Rules::SIGN_RETURNS,
            "leaf" if rules.contains(Rules::SIGN_RETURNS) => Rules::SIGN_LEAF_RETURNS,
            _ => return None,
        };
    }
    Some(rules)
}

impl Parser {
    pub(super) fn arm64_flag(&mut self, flag: &str) -> Result<()> {
        let settings = self.flags.settings_mut();
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        match name {
            "-march" | "-mcpu" => return self.choose_arm64_sets(flag),
            "-mtune" => {}
            "-mgeneral-regs-only" => {
                settings.rules |= Rules::GENERAL_REGISTERS_ONLY | Rules::NO_IMPLICIT_FLOAT
            }
            "-mbranch-protection" => {
                let wanted = branch_protection(value).ok_or_else(|| unrecognized(flag))?;
                settings.rules = (settings.rules - BRANCH_PROTECTION) | wanted;
            }
            "-msign-return-address" => {
                let wanted = match value {
                    "none" => Rules::empty(),
                    "non-leaf" => Rules::SIGN_RETURNS,
                    "all" => SIGNING,
                    _ => return Err(unrecognized(flag)),
                };
                settings.rules = (settings.rules - SIGNING) | wanted;
            }
            _ if IDLE.split_whitespace().any(|idle| idle == flag) => {}
            _ => return Err(unrecognized(flag)),
        }
        Ok(())
    }

    /// `-march=` wins over `-mcpu=` wherever it stands.
    fn choose_arm64_sets(&mut self, flag: &str) -> Result<()> {
        let sets = match self.flags.settings().extensions.with_arm_choice(&flag[2..]) {
            Ok(sets) => sets,
            Err(ExtensionFault::Unknown) => return Err(unrecognized(flag)),
            Err(ExtensionFault::Lacking) => {
                let reason = "planum lacks one of those instruction sets";
                return Err(format!("'{flag}' is not supported: {reason}").into());
            }
        };
        let arguments = &mut self.flags.assembler_arguments;
        let has_architecture = arguments
            .iter()
            .any(|word| word.as_encoded_bytes().starts_with(b"-march="));
        if flag.starts_with("-march=armv") {
            // Inline assembly may use all that the architecture has.
            arguments.push(flag.into());
        } else if has_architecture {
            return Ok(());
        }
        self.flags.settings_mut().extensions = sets;
        Ok(())
    }
}
