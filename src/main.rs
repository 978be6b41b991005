//! The `botlog` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_INTERVAL: std::time::Duration = std::time::Duration::from_millis(100);

fn main() -> std::process::ExitCode {
    // These ask for a polars engine that is not built in.
    for name in ["POLARS_AUTO_STREAMING", "POLARS_FORCE_STREAMING"] {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::remove_var(name) };
    }
    // mimalloc would keep what one stage has freed for seconds, which adds a third to the peak.
    let _ = std::thread::Builder::new().spawn(|| {
        loop {
            std::thread::sleep(PURGE_INTERVAL);
            mimalloc::collect(true);
        }
    });
    botlog::run_command_line()
}
