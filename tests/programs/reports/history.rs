// A Rust service: a bounded cache, and a history that is never trimmed if asked.
use std::collections::{HashMap, VecDeque};

fn render(request: usize) -> String {
    format!("{}{}", request, "x".repeat(900 + request % 100))
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let requests: usize = arguments[1].parse().unwrap();
    let mut cache = HashMap::new();
    let mut history = VecDeque::with_capacity(requests);
    let mut index = HashMap::new();
    for request in 0..requests {
        cache.insert(request % (requests / 4), render(request));
        if arguments.last().unwrap() == "index" {
            index.insert(request, request); // the index
        } else if request % 30 == 0 {
            history.push_back(vec![1u8; 100]); // the leak
            if arguments.len() == 2 && history.len() > 10 {
                history.pop_front();
            }
        }
    }
    println!("{} {} {}", cache.len(), index.len(), history.len());
}
