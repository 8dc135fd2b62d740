//! An allocation in a method, and a function that never runs.

struct Basket;

impl Basket {
    #[inline(never)]
    fn fill(&self) -> Vec<u8> {
        Vec::with_capacity(4321) // the allocation
    }
}

fn never_called() {
    println!("unreached");
}

fn main() {
    for _ in 0..3 {
        let block = Basket.fill(); // three times
        println!("{:p}", block.as_ptr());
    }
    if std::env::args().count() > 1 {
        never_called();
    }
}
