// A match, a trait object, and a panic that is caught.

// std::hint has this only from Rust 1.66, which is newer than Debian 12's.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        black_box(0);
    }
}

#[no_mangle]
#[inline(never)]
fn classify(value: u64) -> u64 { /* called 60 */
    let _guard = Guard;
    match value % 6 {
        0 => black_box(value + 3),
        1 => black_box(value * 5),
        2 => black_box(value ^ 9),
        3 => black_box(value / 7),
        4 => black_box(value << 2),
        _ => std::panic::resume_unwind(Box::new(value)), /* runs 10 */
    }
}

fn main() {
    let action: &dyn Fn(u64) -> u64 = &|value| std::panic::catch_unwind(|| classify(value)).unwrap_or(1);
    println!("{}", (0..60).map(black_box(action)).sum::<u64>());
}
