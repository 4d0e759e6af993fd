//! Stopping long work from another thread, by unwinding, so that no solver needs an error for it.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static WATCHED: OnceCell<Interrupt> = const { OnceCell::new() };
}

/// A request to stop, shared by all its clones. It is also the payload with which a thread then unwinds.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Makes the current thread heed this request for the rest of its life.
    pub fn watch(&self) {
        WATCHED.with(|watched| drop(watched.set(self.clone())));
    }

    /// Asks every watching thread to stop.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Unwinds if the current thread has been asked to stop.
    pub fn check() {
        let raised =
            WATCHED.with(|watched| watched.get().filter(|stop| stop.0.load(Ordering::Relaxed)).cloned());
        if let Some(interrupt) = raised {
            std::panic::resume_unwind(Box::new(interrupt));
        }
    }
}
