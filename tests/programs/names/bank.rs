// `post` runs both inlined in `work` and on its own, called through a pointer.
use std::ptr::{read_volatile, write_volatile};

mod ledger {
    pub struct Book(pub u64);

    impl Book {
        #[inline(always)]
        pub fn post(&mut self) {
            for i in 0..200_000 {
                unsafe { super::write_volatile(&mut self.0, i) };
            }
        }
    }
}

#[inline(never)]
fn work(book: &mut ledger::Book) {
    let post: fn(&mut ledger::Book) = ledger::Book::post;
    unsafe { read_volatile(&post)(book) };
    book.post();
}

fn main() {
    let mut book = ledger::Book(0);
    for _ in 0..2000 {
        work(&mut book);
    }
}
