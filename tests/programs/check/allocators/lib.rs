//! A library on Rust's default allocator, or on the one that a feature names.
use std::alloc::{alloc, alloc_zeroed, dealloc, realloc, Layout};
use std::hint::black_box;

#[cfg(feature = "talc")]
#[global_allocator]
static ALLOCATOR: talc::TalckWasm = unsafe { talc::TalckWasm::new_global() };

#[cfg(feature = "wee_alloc")]
#[global_allocator]
static ALLOCATOR: wee_alloc::WeeAlloc = wee_alloc::WeeAlloc::INIT;

#[cfg(feature = "lol_alloc")]
#[global_allocator]
static ALLOCATOR: lol_alloc::AssumeSingleThreaded<lol_alloc::FreeListAllocator> =
    unsafe { lol_alloc::AssumeSingleThreaded::new(lol_alloc::FreeListAllocator::new()) };

/// Makes `count` vectors, each of which grows 4 times, and frees them.
#[no_mangle]
pub extern "C" fn vectors(count: u32) -> u32 {
    let mut total = 0;
    for _ in 0..count {
        let mut bytes = Vec::new();
        for byte in 0..black_box(100u8) {
            bytes.push(byte);
        }
        total += black_box(bytes).len() as u32;
    }
    total
}

struct Random(u32);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(1664525).wrapping_add(1013904223);
        (self.0 >> 8) as usize % bound
    }

    fn size(&mut self) -> usize {
        let bound = [40, 40, 600, 5000][self.below(4)];
        1 + self.below(bound)
    }
}

#[inline(never)]
unsafe fn poke(at: *mut u8) {
    black_box(at).write_volatile(7)
}

#[inline(never)]
unsafe fn commit(fault: u32, size: usize) {
    let layout = Layout::from_size_align_unchecked(size, 4);
    let block = black_box(alloc(layout));
    match fault {
        1 => poke(block.add(size)),
        2 => return dealloc(block, Layout::from_size_align_unchecked(black_box(size + 999), 4)),
        _ => {}
    }
    dealloc(block, layout);
    if fault == 3 {
        poke(block.add(size - 1));
    }
}

/// Makes random, correct calls of the allocator, and gives a sum of what it read back. One step also
/// commits a fault: 1 is an overflow, 2 a free of the wrong size, and 3 a use after free.
#[no_mangle]
pub unsafe extern "C" fn sequence(seed: u32, fault: u32) -> u32 {
    let mut random = Random(seed);
    let mut slots = [None::<(*mut u8, Layout)>; 32];
    let mut sum = 0u32;
    let faulty_step = random.below(1500);
    for step in 0..1500 {
        let (size, slot) = (random.size(), &mut slots[random.below(32)]);
        if step == faulty_step && fault != 0 {
            commit(fault, 32 + size);
        }
        let fresh = match slot.take() {
            None => {
                let layout = Layout::from_size_align_unchecked(size, 1 << random.below(9));
                let zeroed = random.below(3) == 0;
                let block = if zeroed { alloc_zeroed(layout) } else { alloc(layout) };
                sum += if zeroed { block.add(size - 1).read_volatile() as u32 } else { 0 };
                poke(block);
                (block, layout)
            }
            Some((block, layout)) if random.below(2) == 0 => {
                sum += block.add(layout.size() - 1).read_volatile() as u32;
                dealloc(block, layout);
                continue;
            }
            Some((block, layout)) => (
                realloc(block, layout, size),
                Layout::from_size_align_unchecked(size, layout.align()),
            ),
        };
        sum += fresh.0.read_volatile() as u32 + (black_box(fresh.0) as usize % fresh.1.align()) as u32;
        poke(fresh.0.add(size - 1));
        *slot = Some(fresh);
    }
    for (block, layout) in slots.into_iter().flatten() {
        dealloc(block, layout);
    }
    sum
}
