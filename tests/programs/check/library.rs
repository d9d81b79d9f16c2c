//! A library on Rust's own dlmalloc.
use std::hint::black_box;

#[no_mangle]
pub extern "C" fn churn(rounds: u32) -> u32 {
    let mut lists: Vec<Vec<u32>> = Vec::new();
    for i in 0..rounds {
        lists.push((0..i % 50).collect());
        black_box(format!("{i} of {rounds}").repeat(i as usize % 7));
    }
    #[repr(align(64))]
    struct Line([u8; 64]);
    black_box(black_box(Box::new(Line([1; 64]))).0[3]);
    lists.iter().map(|list| list.len() as u32).sum()
}

/// How far from aligned a growing list of aligned items has been.
#[no_mangle]
pub extern "C" fn misaligned(count: u32) -> usize {
    #[repr(align(256))]
    struct Line(u32);
    let mut list = Vec::new();
    (0..count).fold(0, |bits, i| {
        list.push(Line(i));
        bits | black_box(list.as_ptr()) as usize % 256
    })
}

#[no_mangle]
pub extern "C" fn past(by: u32) -> u32 {
    let list = black_box(vec![1u32; 5]);
    unsafe { list.as_ptr().add(by as usize).read_volatile() }
}

#[no_mangle]
pub extern "C" fn stale(_: u32) -> u32 {
    let pointer = black_box(Box::into_raw(Box::new(7u32)));
    unsafe {
        drop(Box::from_raw(pointer));
        black_box(pointer).read_volatile()
    }
}
