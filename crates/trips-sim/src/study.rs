//! Watches the timing model at work, for a trace and for a report.

use planum_trips_isa::{Executable, MAX_INSTRUCTIONS, Register, Slot, Target};

use crate::clock::{Clock, Exit};
use crate::decoded::{Decoded, Route, Step};
use crate::machine::Machine;
use crate::profile::{Path, Profile, Sender};
use crate::time::{Chain, Cycle, Time};
use crate::timing::Timing;
use crate::trace::{Token, Tracer};

pub struct Study<'a> {
    pub timing: Timing<Chain>,
    pub tracer: Option<Tracer<'a>>,
    pub profile: Option<Profile>,
    /// The latest read or instruction.
    sender: Sender,
    /// For each slot, what it got and from where.
    tokens: Vec<(Token, Sender)>,
    /// For each instruction, the slot that it waited for last.
    waited_for: [Option<Target>; MAX_INSTRUCTIONS],
    /// The latest output so far, as the end of a path, and its cycle.
    last_output: Option<(Sender, Option<Target>)>,
    last_output_cycle: Cycle,
    path: Path,
}

impl<'a> Study<'a> {
    pub fn new(
        program: &Executable,
        machine: &Machine,
        tracer: Option<Tracer<'a>>,
        profiles: bool,
    ) -> Study<'a> {
        let sender = Sender::Instruction(0);
        Study {
            timing: Timing::new(program, machine),
            tracer,
            profile: profiles.then(Profile::default),
            sender,
            tokens: vec![(Token::default(), sender); Target::COUNT],
            waited_for: [None; MAX_INSTRUCTIONS],
            last_output: None,
            last_output_cycle: 0,
            path: Path::new(),
        }
    }

    fn note_output(&mut self, sender: Sender, target: Option<Target>) {
        let cycle = self.timing.present.last_output.cycle();
        if cycle > self.last_output_cycle {
            self.last_output = Some((sender, target));
            self.last_output_cycle = cycle;
        }
    }

    /// What the next block waits for is the branch if that was mispredicted, or else the last output.
    fn find_path(&mut self, exit: Exit) {
        let present = &self.timing.present;
        let mut next = self.last_output;
        if present.counts.mispredictions > 0 || present.resolved.cycle() >= self.last_output_cycle {
            next = Some((Sender::Instruction(exit.number), None));
        }
        self.path.clear();
        while let Some((sender, target)) = next {
            self.path.push((sender, target));
            let Sender::Instruction(number) = sender else {
                break;
            };
            let slot = self.waited_for[usize::from(number)];
            next = slot.map(|slot| (self.tokens[slot.index()].1, Some(slot)));
        }
    }

    fn detailed_tracer(&mut self) -> Option<&mut Tracer<'a>> {
        self.tracer
            .as_mut()
            .filter(|tracer| tracer.shows_instructions())
    }
}

impl Clock for Study<'_> {
    fn fetch(&mut self, block: &Decoded) {
        self.timing.fetch(block);
        self.last_output = None;
        self.last_output_cycle = 0;
        if let Some(tracer) = &mut self.tracer {
            tracer.fetch(self.timing.stats.total.blocks, block, &self.timing.present);
        }
    }

    fn read(&mut self, register: Register) {
        self.timing.read(register);
        self.sender = Sender::Read(register);
        let cycle = self.timing.present.issued;
        if let Some(tracer) = self.detailed_tracer() {
            tracer.read(cycle, register);
        }
    }

    fn issue(&mut self, step: &Step) {
        self.waited_for[usize::from(step.number)] = self.timing.readiness(step).1;
        self.timing.issue(step);
        self.sender = Sender::Instruction(step.number);
        if let Some(tracer) = &mut self.tracer
            && tracer.shows_instructions()
        {
            let operands = [Slot::Left, Slot::Right]
                .into_iter()
                .filter(|&slot| step.waits_for(slot));
            let tokens = operands.map(|slot| {
                self.tokens[Target {
                    slot,
                    number: step.number,
                }
                .index()]
                .0
            });
            tracer.issue(self.timing.present.issued, step.number, tokens);
        }
    }

    fn arrive(&mut self, route: Route, value: u64, state: u8) {
        self.timing.arrive(route, value, state);
        let token = Token { value, state };
        self.tokens[usize::from(route.slot)] = (token, self.sender);
        if let Some(tracer) = self.detailed_tracer() {
            tracer.send(token, Target::from_index(route.slot.into()));
        }
    }

    fn load(&mut self, address: u64) {
        self.timing.load(address);
    }

    fn store(&mut self, address: Option<u64>) {
        self.timing.store(address);
        self.note_output(self.sender, None);
    }

    fn branch(&mut self) {
        self.timing.branch();
    }

    fn write(&mut self, register: Register, slot: usize, is_null: bool) {
        self.timing.write(register, slot, is_null);
        let (token, sender) = self.tokens[slot];
        self.note_output(sender, Some(Target::from_index(slot)));
        let cycle = self.timing.arrivals[slot].cycle();
        if let Some(tracer) = self.detailed_tracer() {
            tracer.write(cycle, register, token);
        }
    }

    fn commit(&mut self, block: &Decoded, exit: Exit, return_address: u64) {
        self.timing.commit(block, exit, return_address);
        self.find_path(exit);
        let Timing {
            present,
            last_commit,
            ..
        } = &self.timing;
        if let Some(profile) = &mut self.profile {
            profile.add(block.address, present.counts, *last_commit, &self.path);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.commit(last_commit.cycle(), exit, present);
        }
    }
}
