// The first argument chooses a case. The comments are as in faults.h.
#![allow(invalid_value, static_mut_refs, unknown_lints)]
use std::alloc::{alloc, dealloc, Layout};
use std::mem::MaybeUninit;
use std::ptr::{read_volatile, write_volatile};

#[inline(never)]
fn opaque<T: Copy>(value: T) -> T {
    unsafe { read_volatile(&value) }
}

macro_rules! cases {
    ($(fn $name:ident() $body:block)*) => {
        $(#[inline(never)] unsafe fn $name() $body)*
        fn main() {
            let chosen = std::env::args().nth(1).unwrap();
            $(if chosen == stringify!($name) { unsafe { $name() } })*
        }
    };
}

static mut COUNTS: [u32; 4] = [1; 4];

#[inline(never)]
fn dangling() -> *const u64 {
    let local = [opaque(1u64); 4];
    opaque(local.as_ptr())
}

cases! {
    fn unchecked_index() {
        let values = vec![1u32; opaque(4)];
        opaque(*values.as_ptr().add(opaque(4))); // fault: heap-overflow
    }

    fn set_len_beyond_capacity() {
        let mut bytes = Vec::<u8>::with_capacity(opaque(8));
        bytes.set_len(opaque(12));
        write_volatile(&mut bytes[opaque(10)], 1); // fault: heap-overflow
    }

    fn box_after_drop() {
        let boxed = Box::new(opaque(5u64));
        let pointer = opaque(&*boxed as *const u64);
        drop(boxed);
        opaque(*pointer); // fault: use-after-free
    }

    fn pointer_across_push() {
        let mut values = vec![opaque(1u32)];
        let first = opaque(values.as_ptr());
        values.extend(0..opaque(1000));
        opaque(*first); // fault: use-after-free
    }

    fn wrong_layout() {
        let block = opaque(alloc(Layout::from_size_align(64, 8).unwrap()));
        dealloc(block, Layout::from_size_align(opaque(60), 8).unwrap()); // fault: mismatched-free
    }

    fn array_on_stack() {
        let mut buffer = [0u8; 24];
        write_volatile(opaque(buffer.as_mut_ptr()).add(opaque(24)), 1); // fault: stack-buffer-overflow buffer
    }

    fn copy_into_array() {
        let source = vec![1u8; opaque(20)];
        let mut target = [0u8; 16];
        std::ptr::copy_nonoverlapping(source.as_ptr(), opaque(target.as_mut_ptr()), source.len()); // fault: stack-buffer-overflow target
    }

    fn static_array() {
        opaque(*opaque(COUNTS.as_ptr()).add(opaque(4))); // fault: global-buffer-overflow COUNTS
    }

    fn pointer_to_local() {
        let pointer = dangling();
        opaque(*pointer); // fault: use-after-return local
    }

    fn assume_init() {
        let mut slot = MaybeUninit::<u32>::uninit();
        if *opaque(slot.as_mut_ptr()) == 3 { // fault: uninitialised
            println!("three");
        }
    }

    fn set_len_without_writing() {
        let mut values = Vec::<u32>::with_capacity(opaque(8));
        values.set_len(opaque(8));
        if *opaque(values.as_ptr()).add(2) > 9 { // fault: uninitialised
            println!("large");
        }
    }

    fn raw_allocation() {
        let layout = Layout::new::<[u8; 16]>();
        let block = opaque(alloc(layout));
        *block = 1;
        if *block.add(opaque(1)) == 1 { // fault: uninitialised
            println!("one");
        }
        dealloc(block, layout);
    }
}
