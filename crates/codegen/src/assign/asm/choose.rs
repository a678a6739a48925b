//! Registers for the operands of inline assembly.
//!
//! A statement reads its inputs and then writes its outputs, so one of each may share a register.
//! An output that is early or tied, and an address, need theirs at both times.

use planum_ir::AsmRole;
use planum_target::Endian;

use super::{AsmBase, AsmDialect, AsmPlace, Request};
use crate::assign::Emitter;
use crate::regs::{Reg, RegSet};

/// The registers that are in use as the statement begins, and as it ends.
#[derive(Clone, Copy)]
struct InUse {
    read: RegSet,
    written: RegSet,
}

/// When an operand needs its register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Read,
    Written,
    Throughout,
}

impl InUse {
    fn any(self) -> RegSet {
        self.read | self.written
    }

    fn in_the_way_of(self, need: Need) -> RegSet {
        match need {
            Need::Read => self.read,
            Need::Written => self.written,
            Need::Throughout => self.any(),
        }
    }

    fn add(&mut self, reg: Reg, need: Need) {
        if need != Need::Written {
            self.read |= reg;
        }
        if need != Need::Read {
            self.written |= reg;
        }
    }
}

fn need_of(requests: &[Request<'_>], at: usize) -> Need {
    let is_tied = |other: &Request<'_>| other.tied_to(requests) == Some(at);
    match requests[at].part.role {
        AsmRole::Input | AsmRole::Tied(_) => Need::Read,
        AsmRole::Output { early: false } if !requests.iter().any(is_tied) => Need::Written,
        AsmRole::Output { .. } | AsmRole::Memory { .. } => Need::Throughout,
    }
}

/// Whether an operand has exactly two parts in one bank, of which this is the first.
fn starts_pair(requests: &[Request<'_>], at: usize) -> bool {
    let operand = requests[at].part.operand;
    let parts = requests
        .iter()
        .filter(|other| other.part.operand == operand);
    requests[at].part.index == 0 && parts.count() == 2
}

/// The only register that an input allows, if another input puts the same value there.
fn register_of_twin(requests: &[Request<'_>], at: usize) -> Option<Reg> {
    let own = &requests[at];
    if own.allowed.len() != 1 {
        return None;
    }
    let only = own.allowed.first()?;
    let mut twins = requests.iter().filter(|other| other.value == own.value);
    let is_there = |twin: &Request<'_>| {
        let holder = twin
            .tied_to(requests)
            .map_or(twin, |output| &requests[output]);
        holder.reg() == Some(only)
    };
    (!own.is_output() && twins.any(is_there)).then_some(only)
}

fn may_stay_in_memory(request: &Request<'_>) -> bool {
    request.part.role == AsmRole::Input
        && !request.constraint.starts_with('{')
        && request.constraint.contains(['m', 'g', 'X'])
}

fn impossible(request: &Request<'_>) -> String {
    format!("impossible constraint '{}' in 'asm'", request.constraint)
}

impl<M: AsmDialect> Emitter<'_, M> {
    /// Gives a register to each operand that has no place yet, those with the least choice first.
    /// Returns all that are taken.
    pub(super) fn choose_registers(
        &mut self,
        requests: &mut [Request<'_>],
        clobbered: RegSet,
    ) -> Result<RegSet, String> {
        let mut order: Vec<usize> = (0..requests.len()).collect();
        order.sort_by_key(|&at| {
            let request = &requests[at];
            let is_tied = matches!(request.part.role, AsmRole::Tied(_));
            let is_single = !starts_pair(requests, at);
            let choices = request.allowed.len();
            (is_tied, may_stay_in_memory(request), choices, is_single)
        });
        let mut in_use = InUse {
            read: clobbered,
            written: clobbered,
        };
        for at in order {
            if requests[at].place.is_some() {
                continue;
            }
            match requests[at].part.role {
                AsmRole::Tied(_) => tie(requests, at)?,
                AsmRole::Memory { .. } => self.choose_base(requests, at, &mut in_use)?,
                _ if starts_pair(requests, at) => self.choose_pair(requests, at, &mut in_use)?,
                _ => self.choose_single(requests, at, &mut in_use)?,
            }
        }
        Ok(in_use.any())
    }

    /// The registers that a request could have now. A name is obeyed, whatever register it is.
    fn candidates(&self, request: &Request<'_>, need: Need, in_use: InUse) -> RegSet {
        let allowed = match request.allowed.len() {
            1 => request.allowed,
            _ => request.allowed & (self.usable | RegSet::of(&M::SCRATCH)),
        };
        allowed - in_use.in_the_way_of(need)
    }

    /// The one that costs the fewest moves and saves.
    fn cheapest(&self, candidates: RegSet, in_use: InUse) -> Option<Reg> {
        let unshared = (candidates - in_use.any()) & self.ready;
        let by_cost = [
            unshared - self.held,
            unshared,
            candidates & self.ready,
            candidates & self.usable,
            candidates,
        ];
        by_cost.iter().find_map(|set| set.first())
    }

    fn choose_single(
        &mut self,
        requests: &mut [Request<'_>],
        at: usize,
        in_use: &mut InUse,
    ) -> Result<(), String> {
        let need = need_of(requests, at);
        if let Some(reg) = register_of_twin(requests, at) {
            in_use.add(reg, need);
            requests[at].place = Some(AsmPlace::Reg(reg, requests[at].ty));
            return Ok(());
        }
        let request = &mut requests[at];
        let mut candidates = self.candidates(request, need, *in_use);
        if may_stay_in_memory(request) {
            // Getting it to memory may take the scratch register.
            candidates = candidates & self.usable;
        }
        request.place = Some(match self.cheapest(candidates, *in_use) {
            Some(reg) => {
                in_use.add(reg, need);
                AsmPlace::Reg(reg, request.ty)
            }
            None if may_stay_in_memory(request) => self.spilled(request),
            None => return Err(impossible(request)),
        });
        Ok(())
    }

    /// An input in its spill slot, where an integer fills a whole word.
    fn spilled(&mut self, request: &Request<'_>) -> AsmPlace {
        let slot = self.in_memory_alone(request.value);
        let target = self.func.target;
        let offset = match target.endian() {
            Endian::Big => target
                .pointer_bytes()
                .saturating_sub(self.func.size_of(request.ty)),
            Endian::Little => 0,
        };
        AsmPlace::Memory(AsmBase::Frame(slot), offset as i32)
    }

    fn choose_pair(
        &self,
        requests: &mut [Request<'_>],
        at: usize,
        in_use: &mut InUse,
    ) -> Result<(), String> {
        let need = need_of(requests, at);
        let is_named = requests[at].allowed.len() == 1;
        let candidates = self.candidates(&requests[at], need, *in_use);
        let seconds = match is_named {
            true => self.usable - in_use.in_the_way_of(need),
            false => candidates,
        };
        let has_partner = |&first: &Reg| M::partner(first).is_some_and(|reg| seconds.contains(reg));
        let firsts = candidates.iter().filter(has_partner).collect();
        let first = self.cheapest(firsts, *in_use);
        let first = first.ok_or_else(|| impossible(&requests[at]))?;
        let pair = std::iter::once(first).chain(M::partner(first));
        for (request, reg) in requests[at..].iter_mut().zip(pair) {
            in_use.add(reg, need);
            request.place = Some(AsmPlace::Reg(reg, request.ty));
        }
        Ok(())
    }

    /// Operands that count from one address share its register.
    fn choose_base(
        &self,
        requests: &mut [Request<'_>],
        at: usize,
        in_use: &mut InUse,
    ) -> Result<(), String> {
        let request = requests[at];
        let has_same_base = |other: &&Request<'_>| {
            matches!(other.part.role, AsmRole::Memory { .. }) && other.value == request.value
        };
        let shared = requests.iter().filter(has_same_base).find_map(Request::reg);
        let candidates = self.candidates(&request, Need::Throughout, *in_use);
        let reg = shared.or_else(|| self.cheapest(candidates, *in_use));
        let reg = reg.ok_or_else(|| impossible(&request))?;
        in_use.add(reg, Need::Throughout);
        requests[at].place = Some(AsmPlace::Memory(AsmBase::Reg(reg), request.part.offset));
        Ok(())
    }
}

fn tie(requests: &mut [Request<'_>], at: usize) -> Result<(), String> {
    let output = requests[at].tied_to(requests);
    match output.and_then(|output| requests[output].place) {
        Some(AsmPlace::Reg(reg, _))
            if requests[at].allowed.contains(reg) || is_second(&requests[at]) =>
        {
            requests[at].place = Some(AsmPlace::Reg(reg, requests[at].ty));
            Ok(())
        }
        _ => Err("a matching constraint in 'asm' names no register output that fits it".into()),
    }
}

/// A constraint that names a register speaks only of the first of a pair.
fn is_second(request: &Request<'_>) -> bool {
    request.part.index == 1
}
