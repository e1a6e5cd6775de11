// work SECONDS: a second thread spends its time in leaf, below a frame that needs stack probes.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

static SINK: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn leaf(buffer: &mut [u64]) {
    for word in buffer {
        *word = SINK.fetch_add(*word, Relaxed);
    }
}

#[inline(never)]
fn outer(end: Instant) {
    let mut buffer = [1u64; 10000];
    while Instant::now() < end {
        leaf(&mut buffer);
    }
}

fn main() {
    let seconds = std::env::args().nth(1).unwrap().parse().unwrap();
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    std::thread::spawn(move || outer(end)).join().unwrap();
}
