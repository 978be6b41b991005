//! Ends a run in good order, whatever stops it.

use std::sync::Mutex;

#[cfg(unix)]
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::util::atomic_file;
use crate::util::threads::lock;

type StopRequest = Box<dyn FnOnce() -> bool + Send>;

static ON_FIRST_SIGNAL: Mutex<Option<StopRequest>> = Mutex::new(None);

/// Removes unfinished files on Ctrl-C or SIGTERM. It also does so when dropped, since a download
/// may still be saving its list when the run ends.
pub(super) struct CleanupGuard;

impl CleanupGuard {
    pub fn start() -> Self {
        #[cfg(unix)]
        watch_signals([SIGINT, SIGTERM]);
        Self
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        drop(atomic_file::discard_all());
    }
}

/// For a command that runs until it is stopped. The first signal calls `ask_to_stop`, which says
/// whether it was heard. Any other ends the process.
pub(super) fn on_first_signal(ask_to_stop: impl FnOnce() -> bool + Send + 'static) {
    *lock(&ON_FIRST_SIGNAL) = Some(Box::new(ask_to_stop));
}

/// Treats a hang-up and a quit like Ctrl-C. Only a screen does, since `nohup` must work for the rest.
pub(super) fn catch_terminal_signals() {
    #[cfg(unix)]
    watch_signals([SIGHUP, SIGQUIT]);
}

#[cfg(unix)]
fn watch_signals(wanted: [i32; 2]) {
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    // The thread itself registers the signals, so Ctrl-C still works if it cannot be spawned.
    let _ = std::thread::Builder::new().spawn(move || {
        let is_fatal = |_: &i32| !lock(&ON_FIRST_SIGNAL).take().is_some_and(|ask| ask());
        if let Ok(mut signals) = Signals::new(wanted)
            && let Some(signal) = signals.forever().find(is_fatal)
        {
            let _blocks_new_files = atomic_file::discard_all();
            // Dying of the signal tells a shell to stop its loop too.
            let _ = emulate_default_handler(signal);
        }
    });
}
