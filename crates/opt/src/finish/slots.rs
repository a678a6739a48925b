//! Lets slots whose lifetimes never overlap share one piece of the frame, and removes the
//! instructions that mark those lifetimes.
//!
//! If two slots are ever in use at once, one of them started while the other was in use. So a
//! search goes forward from the starts of each slot to its ends, and the starts that it meets are
//! that slot's conflicts. The searches share a budget in proportion to the function; a slot whose
//! search does not finish keeps its own place.

use std::cmp::Reverse;

use planum_ir::*;

use crate::body::Body;
use crate::unit::shape::Shape;

/// Enough for scopes that nest this deep throughout a function.
const STEPS_PER_ITEM: usize = 16;
const FREE_STEPS: usize = 4096;

#[derive(Clone, Copy)]
struct Marker {
    slot: Slot,
    is_start: bool,
}

/// The markers of a function, in the order of each block's code.
#[derive(Default)]
struct Markers {
    in_block: SecondaryMap<Block, Vec<Marker>>,
    /// For each slot, where it starts: a block, and an index among the markers of that.
    starts: SecondaryMap<Slot, Vec<(Block, usize)>>,
    count: usize,
}

type Conflicts = SecondaryMap<Slot, Vec<Slot>>;

pub fn share_slots(body: &mut Body) -> bool {
    // The address sanitizer needs the markers, and gives each slot a place of its own.
    if body
        .settings
        .instrumentation
        .has(planum_target::Probes::ADDRESS)
    {
        return false;
    }
    let markers = take_markers(body);
    if markers.count == 0 {
        return false;
    }
    // A second return of `setjmp` comes back into scopes that seem to have ended.
    if !Shape::of(body).returns_twice {
        let (sharing, conflicts) = find_conflicts(body, &markers);
        let homes = choose_homes(body, sharing, &conflicts);
        move_slots(body, &homes);
    }
    true
}

fn take_markers(body: &mut Body) -> Markers {
    let mut markers = Markers::default();
    if body.slots.is_empty() {
        return markers;
    }
    for index in 0..body.layout.len() {
        let block = body.layout[index];
        body.edit_block(block, |body, inst| {
            let Some(slot) = body.marked_slot(inst) else {
                return;
            };
            let is_start = matches!(
                body.op(inst),
                Op::Intrinsic {
                    kind: Intrinsic::LifetimeStart,
                    ..
                }
            );
            if is_start {
                markers.starts[slot].push((block, markers.in_block[block].len()));
            }
            markers.in_block[block].push(Marker { slot, is_start });
            markers.count += 1;
            body.remove(inst);
        });
    }
    markers
}

/// The slots whose conflicts are all known, and those conflicts.
fn find_conflicts(body: &Body, markers: &Markers) -> (Vec<Slot>, Conflicts) {
    let mut search = Search {
        body,
        markers,
        conflicts: Conflicts::new(),
        entered_by: SecondaryMap::new(),
        steps_left: FREE_STEPS + STEPS_PER_ITEM * (body.edges.len() + markers.count),
    };
    let mut sharing = Vec::new();
    for slot in body.slots.keys() {
        if !markers.starts[slot].is_empty() && search.follow(slot).is_some() {
            sharing.push(slot);
        }
    }
    (sharing, search.conflicts)
}

struct Search<'s> {
    body: &'s Function,
    markers: &'s Markers,
    conflicts: Conflicts,
    /// The slot whose search last came to the start of each block.
    entered_by: SecondaryMap<Block, Option<Slot>>,
    steps_left: usize,
}

impl Search<'_> {
    /// Visits all that runs while `slot` is in use. `None` if the budget runs out.
    fn follow(&mut self, slot: Slot) -> Option<()> {
        let starts = self.markers.starts[slot].iter();
        let mut pending: Vec<(Block, usize)> =
            starts.map(|&(block, index)| (block, index + 1)).collect();
        'paths: while let Some((block, first)) = pending.pop() {
            for marker in &self.markers.in_block[block][first..] {
                self.steps_left = self.steps_left.checked_sub(1)?;
                // Either its end, or a start from which another path goes on.
                if marker.slot == slot {
                    continue 'paths;
                }
                if marker.is_start {
                    self.conflicts[slot].push(marker.slot);
                    self.conflicts[marker.slot].push(slot);
                }
            }
            for next in self.body.successors(block) {
                self.steps_left = self.steps_left.checked_sub(1)?;
                if self.entered_by[next].replace(slot) != Some(slot) {
                    pending.push((next, 0));
                }
            }
        }
        Some(())
    }
}

/// For each slot, the one whose place it takes. The largest come first, so a home is big enough.
fn choose_homes(
    body: &Body,
    mut sharing: Vec<Slot>,
    conflicts: &Conflicts,
) -> SecondaryMap<Slot, Option<Slot>> {
    sharing.sort_by_key(|&slot| Reverse(body.slots[slot].size));
    let mut homes: SecondaryMap<Slot, Option<Slot>> = SecondaryMap::new();
    let mut barred_for: SecondaryMap<Slot, Option<Slot>> = SecondaryMap::new();
    let mut places: Vec<Slot> = Vec::new();
    for slot in sharing {
        for home in conflicts[slot].iter().filter_map(|&other| homes[other]) {
            barred_for[home] = Some(slot);
        }
        let free = places
            .iter()
            .copied()
            .find(|&place| barred_for[place] != Some(slot));
        if free.is_none() {
            places.push(slot);
        }
        homes[slot] = free.or(Some(slot));
    }
    homes
}

fn move_slots(body: &mut Body, homes: &SecondaryMap<Slot, Option<Slot>>) {
    for (slot, &home) in homes.iter() {
        if let Some(home) = home
            && home != slot
        {
            let guest = body.slots[slot];
            body.slots[slot].size = 0;
            let host = &mut body.slots[home];
            host.align = host.align.max(guest.align);
            host.kind = host.kind.max(guest.kind);
        }
    }
    if let Some(tracking) = &mut body.tracking {
        tracking.move_slots(|slot, offset| Some(debug::Formula::Slot(homes[slot]?, offset)));
    }
    for value in (0..body.value_count()).map(Value::new) {
        if let Op::Slot { slot, offset } = *body.op(value)
            && let Some(home) = homes[slot]
            && home != slot
        {
            let address = body.slot_address(home, offset);
            body.replace(value, address);
        }
    }
    body.apply_replacements();
}
