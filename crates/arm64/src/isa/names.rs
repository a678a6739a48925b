//! The operands that are words.

/// By their codes. The two at the end are other names for 2 and 3.
#[rustfmt::skip]
pub const CONDITIONS: [(&str, u32); 18] = [
    ("eq", 0), ("ne", 1), ("hs", 2), ("lo", 3), ("mi", 4), ("pl", 5), ("vs", 6), ("vc", 7),
    ("hi", 8), ("ls", 9), ("ge", 10), ("lt", 11), ("gt", 12), ("le", 13), ("al", 14), ("nv", 15),
    ("cs", 2), ("cc", 3),
];

#[rustfmt::skip]
pub const BARRIERS: [(&str, u32); 12] = [
    ("oshld", 1), ("oshst", 2), ("osh", 3), ("nshld", 5), ("nshst", 6), ("nsh", 7),
    ("ishld", 9), ("ishst", 10), ("ish", 11), ("ld", 13), ("st", 14), ("sy", 15),
];

#[rustfmt::skip]
pub const PREFETCHES: [(&str, u32); 18] = [
    ("pldl1keep", 0), ("pldl1strm", 1), ("pldl2keep", 2), ("pldl2strm", 3), ("pldl3keep", 4),
    ("pldl3strm", 5), ("plil1keep", 8), ("plil1strm", 9), ("plil2keep", 10), ("plil2strm", 11),
    ("plil3keep", 12), ("plil3strm", 13), ("pstl1keep", 16), ("pstl1strm", 17), ("pstl2keep", 18),
    ("pstl2strm", 19), ("pstl3keep", 20), ("pstl3strm", 21),
];

/// Those that a program outside the kernel can reach.
#[rustfmt::skip]
pub const SYSTEM_REGISTERS: [(&str, u32); 17] = [
    ("midr_el1", 0x4000), ("mpidr_el1", 0x4005), ("id_aa64pfr0_el1", 0x4020),
    ("id_aa64pfr1_el1", 0x4021), ("id_aa64isar0_el1", 0x4030), ("id_aa64isar1_el1", 0x4031),
    ("ctr_el0", 0x5801), ("dczid_el0", 0x5807), ("nzcv", 0x5a10), ("daif", 0x5a11),
    ("fpcr", 0x5a20), ("fpsr", 0x5a21), ("tpidr_el0", 0x5e82), ("tpidrro_el0", 0x5e83),
    ("cntfrq_el0", 0x5f00), ("cntpct_el0", 0x5f01), ("cntvct_el0", 0x5f02),
];

pub const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
pub const EXTENSIONS: [&str; 8] = [
    "uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx",
];
