//! One call to realloc, which an optimiser therefore inlines. Most steps fit the block's chunk as it
//! is, and a neighbour makes some of the others move. Ends by writing at `last`.
use std::alloc::{alloc, dealloc, realloc, Layout};
use std::hint::black_box;

#[no_mangle]
pub unsafe extern "C" fn grow(last: usize) {
    let layout = |size| Layout::from_size_align(size, black_box(1)).unwrap();
    let mut text = alloc(layout(1));
    for size in 2..=black_box(100) {
        text = realloc(text, layout(size - 1), size);
        text.add(size - 1).write_volatile(1);
        if size % 30 == 0 {
            black_box(alloc(layout(200)));
        }
    }
    text.add(last).write_volatile(1);
    dealloc(text, layout(100));
}
