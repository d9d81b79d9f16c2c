// Holds the standard library's types while it calls stop().
#![allow(dead_code, unused_variables)]

enum Shape {
    Empty,
    Circle(f32),
    Box { width: u8, height: i64 },
}

#[inline(never)]
fn stop() {
    core::arch::wasm32::unreachable()
}

fn main() {
    let text = "héllo";
    let owned = String::from("owned");
    let numbers = vec![1u16, 2, 3];
    let slice = &numbers[1..];
    let shapes = [Shape::Empty, Shape::Circle(0.5), Shape::Box { width: 2, height: -3 }];
    let some = Some(String::from("in"));
    let none: Option<String> = None;
    let pair = ('é', -1i128 << 100);
    stop();
}
