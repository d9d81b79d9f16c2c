//! A global allocator of its own, beside libc's. With an argument, it writes past the end.
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

/// A free list for each power of two. Blocks have no header.
struct Classes;
static mut FREE: [*mut u8; 32] = [null_mut(); 32];
static mut ARENA: [u128; 1 << 18] = [0; 1 << 18];
static mut USED: usize = 0;

fn class_of(layout: Layout) -> usize {
    layout.size().max(16).next_power_of_two().trailing_zeros() as usize & 31
}

unsafe impl GlobalAlloc for Classes {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = class_of(layout);
        let block = FREE[class];
        if !block.is_null() {
            FREE[class] = block.cast::<*mut u8>().read();
            return block;
        }
        USED += 1 << class;
        ARENA[USED / 16 - (1 << class) / 16..].as_mut_ptr().cast()
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        block.cast::<*mut u8>().write(FREE[class_of(layout)]);
        FREE[class_of(layout)] = block;
    }
}

#[global_allocator]
static ALLOCATOR: Classes = Classes;

extern "C" {
    fn malloc(bytes: usize) -> *mut u8;
    fn free(block: *mut u8);
}

fn main() {
    let mut lists: Vec<Vec<u32>> = Vec::new();
    for i in 0..2000 {
        let mut list = Vec::new();
        for item in 0..i % 50 {
            list.push(item);
        }
        lists.push(list);
        unsafe { free((&malloc(i as usize) as *const *mut u8).read_volatile()) };
    }
    if std::env::args().len() > 1 {
        unsafe { lists[4].as_mut_ptr().add(4).write_volatile(1) };
    }
    println!("{}", lists.iter().flatten().sum::<u32>());
}
