//! An allocation in a method, and a function that never runs.
use std::hint::black_box;

struct Basket;

impl Basket {
    #[inline(never)]
    fn fill(&self) -> Vec<u8> {
        black_box(Vec::with_capacity(4321)) // the allocation
    }
}

fn never_called() {
    println!("unreached");
}

fn main() {
    for _ in 0..3 {
        black_box(Basket.fill()); // three times
    }
    if black_box(false) {
        never_called();
    }
}
