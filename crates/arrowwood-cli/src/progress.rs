//! A progress bar for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use arrowwood::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner than this never shows a bar.
const PATIENCE: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

/// Runs `work`, showing its progress if standard error is a terminal.
pub fn watch<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    thread::scope(|scope| {
        // Dropping the sender wakes the other thread at once, so a short job doesn't wait for a tick.
        let (_working, ended) = mpsc::channel();
        // Without a thread there is no bar, which is no reason to stop.
        _ = thread::Builder::new().spawn_scoped(scope, move || draw(progress, &ended));
        work(progress)
    })
}

fn draw(progress: &Progress, ended: &Receiver<()>) {
    let is_working_after = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !is_working_after(PATIENCE) {
        return;
    }
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let (measured, open_ended) =
        (style("{msg:8} {bar:30} {percent:>3}% {elapsed}"), style("{msg:8} {spinner} {elapsed}"));
    let bar = ProgressBar::no_length().with_elapsed(PATIENCE);
    while is_working_after(REDRAW) {
        let (phase, done, total) = progress.snapshot();
        bar.set_style(if total > 0 { measured.clone() } else { open_ended.clone() });
        bar.set_message(phase);
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }
    bar.finish_and_clear();
}
