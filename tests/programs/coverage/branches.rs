// A comment "takes" lists a line's outcomes, in any order. Every other line has none.
#[allow(dead_code)]
#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind { A, B, C(u8), D, E }

fn work<'a>(kind: Kind, values: &'a [u32], i: usize) -> Option<u32> {
    let mut text = String::new();
    let number = match kind { // takes 1 2 2 0
        Kind::A => 1,
        Kind::B | Kind::D => 2,
        Kind::C(x) if x > 3 => 3, // takes 1 1
        Kind::C(_) => 4,
        Kind::E => 5,
    };
    if i > 2 && values[i] + number > 3 { // takes 3 2 0 2
        text = String::from("x");
    }
    let maybe_moved = String::from("y");
    if i == 1 { // takes 4 1
        drop(maybe_moved);
    }
    for j in 0..i { // takes 10 5
        text.push('"');
        let share = values[j] / number;
        if let Some(rest) = share.checked_sub(2) { // takes 9 1
            std::hint::black_box(rest);
        }
    }
    let later = values.get(i + 2)?; // takes 1 4
    let mut count = 0;
    while count < 3 { // takes 4 12
        count += 1;
    }
    assert!(count == 3); // takes 0 4
    Some(*later)
}

fn main() {
    let values = [1, 2, 3, 4, 5, 6];
    let kinds = [Kind::A, Kind::B, Kind::C(1), Kind::C(9), Kind::D];
    for i in 0..5 { // takes 5 1
        println!("{:?} {}", work(kinds[i], &values, i), kinds[i] == Kind::C(1));
    }
}
