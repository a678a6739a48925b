//! The services behind `scall`.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use planum_trips_isa::{Executable, MATH_FUNCTIONS, Register, Service};

use crate::files::{self, Files};
use crate::fire::Core;
use crate::memory::Memory;

/// The mode of a new file, before the user's mask.
const USUAL_MODE: u32 = 0o666;
/// What a function may use above its stack pointer on entry: the linkage words and eight arguments.
const CALLER_AREA: u64 = 96;

pub enum Outcome {
    Continue,
    Exit(u8),
}

pub struct Host {
    files: Files,
    heap_end: u64,
}

/// Puts the arguments at the top of the stack, and `argc` and `argv` in their registers.
pub fn pass_arguments(core: &mut Core, arguments: &[Vec<u8>]) -> Result<(), String> {
    let mut top = u64::from(Executable::MEMORY_BYTES);
    let mut push = |bytes: &[u8]| {
        top = top.saturating_sub(bytes.len() as u64 + 8) & !15;
        core.memory
            .bytes_mut(top, bytes.len() as u64)
            .map(|to| to.copy_from_slice(bytes))
            .map(|()| top)
    };
    let pointers: Vec<u64> = arguments
        .iter()
        .map(|argument| push(argument))
        .collect::<Result<_, _>>()?;
    let vector = push(
        &pointers
            .iter()
            .flat_map(|pointer| pointer.to_be_bytes())
            .collect::<Vec<u8>>(),
    )?;
    core.registers[Register::STACK.index()] = vector - CALLER_AREA;
    core.registers[Register::ARGUMENT.index()..][..2]
        .copy_from_slice(&[arguments.len() as u64, vector]);
    Ok(())
}

fn preserved() -> impl Iterator<Item = usize> {
    [Register::STACK.index(), Register::RETURN_ADDRESS.index()]
        .into_iter()
        .chain(Register::CALLEE_SAVED.map(usize::from))
}

/// What a service gives the program. The outer error is a fault, which stops it.
type Answer = Result<io::Result<u64>, String>;

impl Host {
    pub fn new(program: &Executable) -> Host {
        Host {
            files: Files::standard(),
            heap_end: u64::from(program.end).next_multiple_of(16),
        }
    }

    pub fn serve(&mut self, core: &mut Core, blocks: u64) -> Result<Outcome, String> {
        let number = core.registers[Register::SERVICE.index()];
        let service =
            Service::from_number(number).ok_or_else(|| format!("there is no service {number}"))?;
        if service == Service::Exit {
            return Ok(Outcome::Exit(
                core.registers[Register::ARGUMENT.index()] as u8,
            ));
        }
        let negated =
            |error: io::Error| -i64::from(error.raw_os_error().unwrap_or(libc::EINVAL)) as u64;
        core.registers[Register::ARGUMENT.index()] =
            self.answer(service, core, blocks)?.unwrap_or_else(negated);
        Ok(Outcome::Continue)
    }

    fn answer(&mut self, service: Service, core: &mut Core, blocks: u64) -> Answer {
        let [a, b, c, d, e] =
            std::array::from_fn(|at| core.registers[Register::ARGUMENT.index() + at]);
        let number = match service {
            Service::Abort => return Err("the program aborted".into()),
            Service::Time => SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_secs()),
            Service::Clock => blocks,
            Service::GrowHeap => self.grow_heap(a),
            Service::SetJump => {
                let saved: Vec<u64> = preserved()
                    .map(|register| core.registers[register])
                    .collect();
                core.memory.set_words(a, &saved)?;
                0
            }
            Service::LongJump => {
                let saved = core.memory.words(a, preserved().count())?;
                for (register, word) in preserved().zip(saved) {
                    core.registers[register] = word;
                }
                if b as u32 == 0 { 1 } else { b }
            }
            Service::FormatDouble => format_double(
                core.memory.bytes_mut(a, b)?,
                f64::from_bits(c),
                usize::from(d as u16),
                e as u32 != 0,
            ),
            Service::ParseDouble => parse_double(core.memory.bytes(a, b)?, c as u32 != 0).to_bits(),
            Service::Math(at) => {
                compute(MATH_FUNCTIONS[at], [a, b, c].map(f64::from_bits)).to_bits()
            }
            _ => return self.use_files(service, &mut core.memory, [a, b, c]),
        };
        Ok(Ok(number))
    }

    fn use_files(&mut self, service: Service, memory: &mut Memory, [a, b, c]: [u64; 3]) -> Answer {
        let path = |address: u64| memory.string(address).map(OsStr::from_bytes);
        let files = &mut self.files;
        let done = match service {
            Service::Read => {
                let buffer = memory.bytes_mut(b, c)?;
                return Ok(files
                    .get(a)
                    .and_then(|file| file.read(buffer))
                    .map(|count| count as u64));
            }
            Service::Write => {
                let buffer = memory.bytes(b, c)?;
                return Ok(files
                    .get(a)
                    .and_then(|file| file.write(buffer))
                    .map(|count| count as u64));
            }
            Service::Open => return Ok(files.open(path(a)?, b as u32, USUAL_MODE)),
            Service::Create => return Ok(files.open(path(a)?, b as u32, c as u32)),
            Service::Seek => return Ok(files.seek(a, b as i64, c as u32)),
            Service::PathFacts => {
                let path = Path::new(path(a)?);
                let metadata = if c as u32 != 0 {
                    path.metadata()
                } else {
                    path.symlink_metadata()
                };
                return give_words(memory, b, metadata.map(|found| files::facts(&found)));
            }
            Service::FileFacts => {
                let metadata = files.get(a).and_then(|file| file.metadata());
                return give_words(memory, b, metadata.map(|found| files::facts(&found)));
            }
            Service::Lock => {
                let wanted = memory.words(c, 5)?;
                let lock = files.lock(a, (b as u32).into(), std::array::from_fn(|at| wanted[at]));
                return give_words(memory, c, lock);
            }
            Service::WorkingFolder => return give_path(memory, a, b, std::env::current_dir()),
            Service::ReadLink => {
                let target = fs::read_link(path(a)?);
                return give_path(memory, b, c, target);
            }
            Service::Close => files.close(a),
            Service::Remove => fs::remove_file(path(a)?),
            Service::Rename => fs::rename(path(a)?, path(b)?),
            Service::Truncate => files.get(a).and_then(|file| file.set_len(b)),
            Service::Sync => files.get(a).and_then(|file| file.sync_all()),
            Service::SetMode => files
                .get(a)
                .and_then(|file| file.set_permissions(Permissions::from_mode(b as u32))),
            Service::MakeFolder => DirBuilder::new().mode(b as u32).create(path(a)?),
            Service::RemoveFolder => fs::remove_dir(path(a)?),
            Service::Access => files::access(path(a)?, b as i32),
            _ => unreachable!("{service:?} has nothing to do with files"),
        };
        Ok(done.map(|()| 0))
    }

    fn grow_heap(&mut self, size: u64) -> u64 {
        let limit = u64::from(Executable::MEMORY_BYTES - Executable::STACK_BYTES);
        let end = size
            .checked_next_multiple_of(16)
            .and_then(|size| self.heap_end.checked_add(size))
            .filter(|&end| end <= limit);
        end.map_or(0, |end| std::mem::replace(&mut self.heap_end, end))
    }
}

fn give_words<const N: usize>(
    memory: &mut Memory,
    address: u64,
    words: io::Result<[u64; N]>,
) -> Answer {
    if let Ok(words) = &words {
        memory.set_words(address, words)?;
    }
    Ok(words.map(|_| 0))
}

fn give_path(
    memory: &mut Memory,
    address: u64,
    room: u64,
    path: io::Result<std::path::PathBuf>,
) -> Answer {
    if let Ok(path) = &path {
        let bytes = path.as_os_str().as_bytes();
        let length = room.min(bytes.len() as u64);
        memory
            .bytes_mut(address, length)?
            .copy_from_slice(&bytes[..length as usize]);
    }
    Ok(path.map(|path| path.as_os_str().len() as u64))
}

fn format_double(to: &mut [u8], value: f64, precision: usize, scientific: bool) -> u64 {
    let precision = precision.min(to.len());
    let text = if scientific {
        format!("{value:.precision$e}")
    } else {
        format!("{value:.precision$}")
    };
    let length = text.len().min(to.len());
    to[..length].copy_from_slice(&text.as_bytes()[..length]);
    length as u64
}

fn parse_double(text: &[u8], single: bool) -> f64 {
    let text = String::from_utf8_lossy(text);
    if single {
        text.parse::<f32>().map(f64::from)
    } else {
        text.parse()
    }
    .unwrap_or(0.0)
}

/// The host's own C library is preferred where Rust reaches it, so results match a native run's.
fn compute(name: &str, [x, y, z]: [f64; 3]) -> f64 {
    match name {
        "sqrt" => x.sqrt(),
        "cbrt" => x.cbrt(),
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "log1p" => x.ln_1p(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.tan(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "asinh" => libm::asinh(x),
        "acosh" => libm::acosh(x),
        "atanh" => libm::atanh(x),
        "floor" => x.floor(),
        "ceil" => x.ceil(),
        "trunc" => x.trunc(),
        "round" => x.round(),
        "rint" => x.round_ties_even(),
        "erf" => libm::erf(x),
        "erfc" => libm::erfc(x),
        "tgamma" => libm::tgamma(x),
        "lgamma" => libm::lgamma(x),
        "pow" => x.powf(y),
        "atan2" => x.atan2(y),
        "hypot" => x.hypot(y),
        "fmod" => x % y,
        "remainder" => libm::remainder(x, y),
        "nextafter" => libm::nextafter(x, y),
        "fma" => libm::fma(x, y, z),
        _ => unreachable!("{name} is in the table of services"),
    }
}

#[test]
fn every_math_service_is_computed() {
    assert!(
        MATH_FUNCTIONS
            .iter()
            .all(|name| compute(name, [1.0, 2.0, 3.0]) >= 0.0)
    );
}
