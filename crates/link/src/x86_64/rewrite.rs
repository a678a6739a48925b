//! The sequences of code that the ABI lets a linker replace by quicker ones.

const MOV_FROM_MEMORY: u8 = 0x8b;
const ADD_FROM_MEMORY: u8 = 0x03;
const MOV_NUMBER: u8 = 0xc7;
const ADD_NUMBER: u8 = 0x81;
const LEA: u8 = 0x8d;
const CALL_MEMORY: [u8; 2] = [0xff, 0x15];
const JUMP_MEMORY: [u8; 2] = [0xff, 0x25];
/// Each has a byte before it that does nothing, to keep the length.
const CALL: [u8; 2] = [0x67, 0xe8];
const JUMP: [u8; 2] = [0x90, 0xe9];
const REX_W: u8 = 0x48;
const REX_WR: u8 = 0x4c;
const REX_WB: u8 = 0x49;
const IDLE_PREFIX: u8 = 0x66;

/// `lea FIELD(%rip), %rdi`
const LEA_ARGUMENT: [u8; 3] = [REX_W, LEA, 0x3d];
/// `mov %fs:0, %rax`
const LOAD_THREAD_POINTER: [u8; 9] = [0x64, REX_W, MOV_FROM_MEMORY, 0x04, 0x25, 0, 0, 0, 0];
/// `lea FIELD(%rax), %rax`
const ADD_OFFSET: [u8; 3] = [REX_W, LEA, 0x80];
/// `add FIELD(%rip), %rax`
const ADD_SLOT: [u8; 3] = [REX_W, ADD_FROM_MEMORY, 0x05];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    /// A load, call or jump through the GOT reaches the symbol itself.
    SkipGot,
    /// A load or an addition of a thread offset from the GOT takes a number.
    SkipThreadSlot,
    /// A call of `__tls_get_addr` for a variable becomes a sum with a number.
    GeneralToOffset,
    /// Or with an offset from the GOT.
    GeneralToSlot,
    /// A call of `__tls_get_addr` for the module, of this length, loads the thread pointer.
    ModuleToThreadPointer(u8),
}

fn is_rip_relative(modrm: u8) -> bool {
    modrm & 0xc7 == 0x05
}

/// In each of these, `at` is the offset of the relocation's field in `code`.
impl Rewrite {
    pub fn of_got_access(code: &[u8], at: usize) -> Option<Rewrite> {
        match *code.get(..at)?.last_chunk()? {
            [MOV_FROM_MEMORY, modrm] if is_rip_relative(modrm) => Some(Rewrite::SkipGot),
            CALL_MEMORY | JUMP_MEMORY => Some(Rewrite::SkipGot),
            _ => None,
        }
    }

    pub fn of_thread_slot_access(code: &[u8], at: usize) -> Option<Rewrite> {
        let [REX_W | REX_WR, MOV_FROM_MEMORY | ADD_FROM_MEMORY, modrm] =
            *code.get(..at)?.last_chunk()?
        else {
            return None;
        };
        is_rip_relative(modrm).then_some(Rewrite::SkipThreadSlot)
    }

    /// The sequence is padded with prefixes to 16 bytes.
    pub fn is_general_call(code: &[u8], at: usize) -> bool {
        let sequence = code.get(at.wrapping_sub(4)..at.wrapping_add(12));
        sequence.is_some_and(|sequence| {
            sequence[..4] == [IDLE_PREFIX, REX_W, LEA, LEA_ARGUMENT[2]]
                && matches!(
                    sequence[8..12],
                    [IDLE_PREFIX, IDLE_PREFIX, REX_W, 0xe8] | [IDLE_PREFIX, REX_W, 0xff, 0x15]
                )
        })
    }

    pub fn of_module_call(code: &[u8], at: usize) -> Option<Rewrite> {
        let sequence = code.get(at.checked_sub(LEA_ARGUMENT.len())?..)?;
        let length = match sequence.strip_prefix(&LEA_ARGUMENT)?.get(4..)? {
            [0xe8, _, _, _, _, ..] => 12,
            [0xff, 0x15, _, _, _, _, ..] => 13,
            _ => return None,
        };
        Some(Rewrite::ModuleToThreadPointer(length))
    }

    /// Whether the next relocation belongs to a call that goes away.
    pub fn drops_call(self) -> bool {
        !matches!(self, Rewrite::SkipGot | Rewrite::SkipThreadSlot)
    }

    /// Replaces the code, and returns where the field is now.
    pub fn apply(self, code: &mut [u8], at: usize) -> usize {
        match self {
            Rewrite::SkipGot => {
                let new = match [code[at - 2], code[at - 1]] {
                    CALL_MEMORY => CALL,
                    JUMP_MEMORY => JUMP,
                    [_, modrm] => [LEA, modrm],
                };
                code[at - 2..at].copy_from_slice(&new);
                at
            }
            Rewrite::SkipThreadSlot => {
                // The register moves from the ModRM byte's middle field to its last.
                let register = code[at - 1] >> 3 & 7;
                let is_high_register = code[at - 3] == REX_WR;
                let is_load = code[at - 2] == MOV_FROM_MEMORY;
                code[at - 3] = if is_high_register { REX_WB } else { REX_W };
                code[at - 2] = if is_load { MOV_NUMBER } else { ADD_NUMBER };
                code[at - 1] = 0xc0 | register;
                at
            }
            Rewrite::GeneralToOffset | Rewrite::GeneralToSlot => {
                let is_known = self == Rewrite::GeneralToOffset;
                let addition = if is_known { ADD_OFFSET } else { ADD_SLOT };
                code[at - 4..at + 5].copy_from_slice(&LOAD_THREAD_POINTER);
                code[at + 5..at + 8].copy_from_slice(&addition);
                at + 8
            }
            Rewrite::ModuleToThreadPointer(length) => {
                let sequence = &mut code[at - LEA_ARGUMENT.len()..][..length.into()];
                let padding = sequence.len() - LOAD_THREAD_POINTER.len();
                sequence[..padding].fill(IDLE_PREFIX);
                sequence[padding..].copy_from_slice(&LOAD_THREAD_POINTER);
                at
            }
        }
    }
}
