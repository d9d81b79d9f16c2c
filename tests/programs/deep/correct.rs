// Correct Rust that looks like a fault to a careless checker.
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::mem::MaybeUninit;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Shape {
    Empty,
    Flag(bool),
    Pair(u8, u64),
    Named(String, Option<char>),
    Nested(Option<Box<Shape>>),
}

#[inline(never)]
fn opaque<T>(value: T) -> T {
    let moved = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    moved
}

#[inline(never)]
fn maybe(number: u32) -> Option<(u8, u32)> {
    (number % 3 != 0).then(|| (number as u8, number))
}

fn shape(number: u32) -> Shape {
    match number % 5 {
        0 => Shape::Empty,
        1 => Shape::Flag(number > 9),
        2 => Shape::Pair(1, number.into()),
        3 => Shape::Named(number.to_string(), char::from_digit(number, 36)),
        _ => Shape::Nested(maybe(number).map(|_| Box::new(shape(number / 2)))),
    }
}

fn main() {
    let mut shapes: Vec<Shape> = (0..opaque(60)).map(|n| opaque(shape(n))).collect();
    shapes.sort_by(|a, b| a.partial_cmp(b).unwrap());
    shapes.dedup();
    let mut text = format!("{shapes:#?} {:.3e} {}", opaque(1234.5678f64), opaque(u128::MAX));

    let mut slots = [MaybeUninit::<u16>::uninit(); 32];
    let mut hashed = HashMap::new();
    let mut ordered = BTreeMap::new();
    let (mut queue, mut heap) = (VecDeque::new(), BinaryHeap::new());
    for n in 0..opaque(200u32) {
        slots[n as usize % 8].write(n as u16);
        if maybe(n) == maybe(n + 3) || maybe(n).map_or(false, |(_, m)| m > 150) {
            text.push('é');
        }
        hashed.entry(n % 23).or_insert_with(Vec::new).push(Rc::new(n));
        ordered.insert(n * 7 % 101, maybe(n));
        queue.push_front(n.checked_sub(100));
        heap.push(maybe(n));
    }
    let copy = opaque(slots);
    let total: u16 = copy[..8].iter().map(|slot| unsafe { slot.assume_init() }).sum();
    ordered.retain(|key, _| key % 2 == 0);
    let (array, count) = opaque(([1u8; 12], 3usize));
    let words = text.split_whitespace().filter(|word| word.contains("Pair")).count();
    println!("{total} {words} {} {:?}", text.chars().count(), heap.pop());
    println!("{} {} {}", hashed.len() + ordered.len(), queue.len(), array[count]);
}
