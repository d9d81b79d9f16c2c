// One fault for each argument, marked as in faults.c.
use std::ptr::{read_volatile, write_volatile};

static mut KEPT: usize = 0;

#[inline(never)]
fn hide<T>(pointer: *mut T) -> *mut T {
    unsafe {
        let kept = std::ptr::addr_of_mut!(KEPT);
        write_volatile(kept, pointer as usize);
        let seen = read_volatile(kept);
        write_volatile(kept, 0);
        seen as *mut T
    }
}

#[inline(never)]
fn past_capacity() {
    let mut numbers: Vec<u32> = Vec::with_capacity(5); // @past_capacity allocated
    unsafe { write_volatile(hide(numbers.as_mut_ptr()).add(5), 1) }; // @past_capacity heap-overflow
}

#[inline(never)]
fn dropped() {
    let mut boxed = Box::new([7u64; 3]); // @dropped allocated
    let seen = hide(boxed.as_mut_ptr());
    drop(boxed); // @dropped freed
    unsafe { read_volatile(seen) }; // @dropped use-after-free
    hide(seen);
}

#[inline(never)]
fn dropped_twice() {
    let raw = hide(Box::into_raw(Box::new(1u64)));
    drop(unsafe { Box::from_raw(hide(raw)) }); // @dropped_twice freed
    drop(unsafe { Box::from_raw(hide(raw)) }); // @dropped_twice double-free
    hide(raw);
}

#[inline(never)]
fn forgotten() {
    hide(Box::into_raw(Box::new([1u8; 100]))); // @forgotten leak
}

#[inline(never)]
fn wipe_stack() {
    let mut junk = [0u8; 2048];
    hide(junk.as_mut_ptr());
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("past_capacity") => past_capacity(),
        Some("dropped") => dropped(),
        Some("dropped_twice") => dropped_twice(),
        Some("forgotten") => forgotten(),
        _ => println!("{:?}", (0..500).map(|n| n.to_string()).collect::<std::collections::BTreeSet<_>>().len()),
    }
    wipe_stack();
}
