//! The services behind `scall`.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::time::{SystemTime, UNIX_EPOCH};

use planum_trips_isa::{Executable, MATH_FUNCTIONS, Register, Service};

use crate::fire::Core;

const BAD_FILE: i32 = 9;
const INVALID: i32 = 22;
/// What a function may use above its stack pointer on entry: the linkage words and eight arguments.
const CALLER_AREA: u64 = 96;

pub enum Outcome {
    Continue,
    Exit(u8),
}

pub struct Host {
    /// The program's own table, so that it can name no other file of the simulator's.
    files: Vec<Option<File>>,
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

impl Host {
    pub fn new(program: &Executable) -> Host {
        let copy = |file: BorrowedFd<'_>| file.try_clone_to_owned().ok().map(File::from);
        let files = vec![
            copy(io::stdin().as_fd()),
            copy(io::stdout().as_fd()),
            copy(io::stderr().as_fd()),
        ];
        Host {
            files,
            heap_end: u64::from(program.end).next_multiple_of(16),
        }
    }

    pub fn serve(&mut self, core: &mut Core, blocks: u64) -> Result<Outcome, String> {
        let number = core.registers[Register::SERVICE.index()];
        let [a, b, c, d, e] =
            std::array::from_fn(|at| core.registers[Register::ARGUMENT.index() + at]);
        let path = |address: u64| core.memory.string(address).map(OsStr::from_bytes);
        let result = match Service::from_number(number)
            .ok_or_else(|| format!("there is no service {number}"))?
        {
            Service::Exit => return Ok(Outcome::Exit(a as u8)),
            Service::Abort => return Err("the program aborted".into()),
            Service::Read => self.transfer(a, core.memory.bytes_mut(b, c)?, File::read),
            Service::Write => self.transfer(a, core.memory.bytes(b, c)?, File::write),
            Service::Open => self.open(path(a)?, b as u32),
            Service::Close => self
                .files
                .get_mut(a as u32 as usize)
                .and_then(Option::take)
                .map(|_| 0)
                .ok_or(io::Error::from_raw_os_error(BAD_FILE)),
            Service::Seek => self.seek(a, b as i64, c as u32),
            Service::Remove => std::fs::remove_file(path(a)?).map(|()| 0),
            Service::Rename => std::fs::rename(path(a)?, path(b)?).map(|()| 0),
            Service::Time => Ok(SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_secs())),
            Service::Clock => Ok(blocks),
            Service::GrowHeap => Ok(self.grow_heap(a)),
            Service::SetJump => {
                let saved: Vec<u8> = preserved()
                    .flat_map(|register| core.registers[register].to_be_bytes())
                    .collect();
                core.memory
                    .bytes_mut(a, saved.len() as u64)?
                    .copy_from_slice(&saved);
                Ok(0)
            }
            Service::LongJump => {
                let (saved, _) = core
                    .memory
                    .bytes(a, 8 * preserved().count() as u64)?
                    .as_chunks();
                preserved().zip(saved).for_each(|(register, &word)| {
                    core.registers[register] = u64::from_be_bytes(word)
                });
                Ok(if b as u32 == 0 { 1 } else { b })
            }
            Service::FormatDouble => Ok(format_double(
                core.memory.bytes_mut(a, b)?,
                f64::from_bits(c),
                usize::from(d as u16),
                e as u32 != 0,
            )),
            Service::ParseDouble => {
                Ok(parse_double(core.memory.bytes(a, b)?, c as u32 != 0).to_bits())
            }
            Service::Math(at) => {
                Ok(compute(MATH_FUNCTIONS[at], [a, b, c].map(f64::from_bits)).to_bits())
            }
        };
        core.registers[Register::ARGUMENT.index()] = result
            .unwrap_or_else(|error| -i64::from(error.raw_os_error().unwrap_or(INVALID)) as u64);
        Ok(Outcome::Continue)
    }

    fn file(&mut self, number: u64) -> io::Result<&mut File> {
        self.files
            .get_mut(number as u32 as usize)
            .and_then(Option::as_mut)
            .ok_or(io::Error::from_raw_os_error(BAD_FILE))
    }

    fn transfer<B>(
        &mut self,
        file: u64,
        buffer: B,
        transfer: impl FnOnce(&mut File, B) -> io::Result<usize>,
    ) -> io::Result<u64> {
        transfer(self.file(file)?, buffer).map(|count| count as u64)
    }

    fn open(&mut self, path: &OsStr, flags: u32) -> io::Result<u64> {
        let has = |flag: u32| flags & flag != 0;
        let (create, exclusive, truncate, append) =
            (has(0o100), has(0o200), has(0o1000), has(0o2000));
        let mut options = OpenOptions::new();
        options
            .read(flags & 3 != 1)
            .write(has(3))
            .create(create)
            .create_new(create && exclusive)
            .truncate(truncate)
            .append(append);
        let file = options.open(path)?;
        let number = self
            .files
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.files.len());
        self.files
            .resize_with(self.files.len().max(number + 1), || None);
        self.files[number] = Some(file);
        Ok(number as u64)
    }

    fn seek(&mut self, file: u64, offset: i64, whence: u32) -> io::Result<u64> {
        self.file(file)?.seek(match whence {
            0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            _ => SeekFrom::End(offset),
        })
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
