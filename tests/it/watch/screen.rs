//! The screen, in a real terminal.

use super::*;

/// A shell in tmux, on a server of its own.
struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// Runs `command`, in which `botlog` is the binary, and then says whether the terminal is as it was.
    fn run(sandbox: &'a Sandbox, command: &str) -> Self {
        let script = format!(
            "export BOTLOG_OFFLINE=1 BOTLOG_CACHE_DIR=cache
            botlog() {{ sh -c 'echo $$ >pid; exec \"$@\"' - '{}' \"$@\"; }}
            before=$(stty -g)
            {command}
            code=$?; [ \"$before\" = \"$(stty -g)\" ] && echo \"restored, exit $code\"
            sleep 120",
            env!("CARGO_BIN_EXE_botlog")
        );
        sandbox.write("run.sh", script);
        let terminal = Self(sandbox);
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh run.sh"]);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.0.path("tmux"));
        let output = tmux.args(args).current_dir(self.0.path("")).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// Waits until the screen has all of these, and returns it.
    #[track_caller]
    fn shows(&self, phrases: &[&str]) -> String {
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p", "-J"]);
            let flat = Vec::from_iter(screen.split_whitespace()).join(" ");
            if phrases.iter().all(|it| flat.contains(it)) {
                return screen;
            }
            assert!(
                start.elapsed() < PATIENCE,
                "{phrases:?} are not in:\n{screen}"
            );
            thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn is_restored(&self, code: i32) -> String {
        let screen = self.shows(&[&format!("restored, exit {code}")]);
        assert_eq!(
            self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]),
            "0 1\n"
        );
        screen
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

fn busy_site() -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    let flood = Line::browser("/search?q=a")
        .agent("python-requests/2.32")
        .address("203.0.113.77");
    let scanner = ["/.env", "/.git/config", "/shell.php"].map(|it| Line::browser(it).status(404));
    let download = Line::googlebot("/big.zip").bytes(900_000_000);
    sandbox.write(
        "access.log",
        flood.times(500) + &log(scanner) + &download.times(2),
    );
    sandbox
}

const WATCH: &str = "botlog watch access.log --ranges ranges --window 15m";

#[test]
#[ignore = "needs tmux"]
fn the_screen_fits_and_its_keys_lead_from_a_flood_to_its_rule() {
    let sandbox = busy_site();
    let terminal = Terminal::run(&sandbox, WATCH);
    terminal.shows(&[
        "last 15 min: 505 requests",
        "! flood: 500 requests in a minute (99%) from 203.0.113.77, python-requests",
        "Who 203.0.113.77 500 99%",
        "verified Googlebot",
        "/search?* 500",
        "scanner 3",
        "q quit",
    ]);
    terminal.press(&["Tab", "Enter"]);
    terminal.shows(&[
        "/search?* · 500 requests",
        "500 100% 203.0.113.77 python-requests",
    ]);
    terminal.press(&["Enter", "BTab", "s"]);
    terminal.shows(&["by bytes", "Who 192.0.2.1 1.8 GB"]);
    terminal.press(&["r"]);
    terminal.shows(&["verified address of Googlebot"]);
    terminal.press(&["Enter", "Down", "Enter"]);
    terminal.shows(&["203.0.113.77 · 500 requests", "python-requests/2.32"]);
    terminal.press(&["r"]);
    terminal.shows(&["This is printed when you quit"]);
    terminal.press(&["q"]);
    assert_says(
        &terminal.is_restored(0),
        &[r#"if ($remote_addr ~ "^(?:::ffff:)?203\.0\.113\.77$") { return 403; }"#],
    );
}

#[test]
#[ignore = "needs tmux"]
fn a_paused_screen_stands_still_and_loses_nothing() {
    let sandbox = busy_site();
    let terminal = Terminal::run(&sandbox, WATCH);
    terminal.shows(&["505 requests"]);
    terminal.press(&["p"]);
    terminal.shows(&["PAUSED"]);
    append(
        &sandbox,
        "access.log",
        Line::gptbot("/late").later(300).times(7),
    );
    thread::sleep(Duration::from_secs(2));
    terminal.press(&["w"]);
    terminal.shows(&["last 1 h: 505 requests"]);
    terminal.press(&["p"]);
    terminal.shows(&["512 requests", "/late"]);
}

#[test]
#[ignore = "needs tmux"]
fn it_follows_a_resize_down_to_one_cell_and_reads_keys_beside_a_pipe() {
    let sandbox = busy_site();
    let terminal = Terminal::run(&sandbox, "cat access.log | botlog watch -");
    terminal.shows(&["ENDED", "505 requests"]);
    for [width, height] in [["1", "1"], ["30", "6"], ["150", "50"]] {
        terminal.tmux(&["resize-window", "-x", width, "-y", height]);
        thread::sleep(Duration::from_millis(300));
    }
    let screen = terminal.shows(&["q quit"]);
    assert!(
        screen.lines().nth(49).unwrap().contains("q quit"),
        "{screen}"
    );
    terminal.press(&["C-c"]);
    terminal.is_restored(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_signal_or_an_error_restores_the_terminal() {
    for signal in ["INT", "TERM", "HUP", "QUIT"] {
        let sandbox = busy_site();
        let terminal = Terminal::run(&sandbox, WATCH);
        terminal.shows(&["505 requests"]);
        let kill = format!("kill -{signal} {}", sandbox.read("pid"));
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        terminal.is_restored(0);
    }
    let sandbox = Sandbox::new();
    let terminal = Terminal::run(&sandbox, "echo no log at all | botlog watch -");
    assert_says(&terminal.is_restored(2), &["error: standard input"]);
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_z_gives_the_terminal_back_until_fg() {
    let sandbox = busy_site();
    let binary = env!("CARGO_BIN_EXE_botlog");
    let terminal = Terminal::run(&sandbox, "sh -i");
    terminal.press(&[&format!("'{binary}' watch access.log"), "Enter"]);
    terminal.shows(&["505 requests"]);
    terminal.press(&["C-z"]);
    terminal.shows(&["Stopped"]);
    terminal.press(&["fg; exit", "Enter"]);
    terminal.shows(&["505 requests", "q quit"]);
    terminal.press(&["q"]);
    terminal.is_restored(0);
}
