use std::collections::BTreeMap;

#[inline(never)]
#[no_mangle]
pub fn distinct(text: &str, limit: u32) -> usize {
    let mut counts = BTreeMap::new();
    for word in text.split(' ').take(limit as usize) {
        *counts.entry(word).or_insert(0u32) += 1;
    }
    assert!(counts.len() < 1000, "too many distinct words");
    counts.len()
}

#[allow(dead_code)]
fn main() {
    println!("{}", distinct("a b a", std::env::args().count() as u32));
}
