mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(never)]
        pub fn total(&self) -> u64 {
            größe() + self.0
        }
    }

    #[inline(never)]
    pub fn größe() -> u64 {
        1
    }
}

fn main() {
    println!("{}", shop::Cart(1).total() + shop::Cart(2).total());
}
