// Rust's own calling convention; test_arguments.py has the values.
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Triple {
    a: u32,
    b: u32,
    c: u32,
}

#[inline(never)]
fn scalars(id: u64, ratio: f64, flag: bool) -> u64 {
    black_box(ratio);
    black_box(flag);
    id + 1
}

#[inline(never)]
fn shifted(first: i32, text: &str, triple: Triple, last: i32) -> i32 {
    black_box((first, text, triple.a, triple.b, triple.c));
    last
}

#[inline(never)]
fn returned(first: i32, last: i32) -> Triple {
    Triple { a: first as u32, b: last as u32, c: 3 }
}

fn main() {
    black_box(scalars(black_box(7), black_box(0.25), black_box(true)));
    black_box(shifted(black_box(-1), black_box("four"), black_box(Triple { a: 1, b: 2, c: 3 }), black_box(9)));
    black_box(returned(black_box(5), black_box(6)));
}
