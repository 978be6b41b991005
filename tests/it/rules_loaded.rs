//! Generated rules, loaded into the real programs. `.ci/run` installs those.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use crate::rules::{TRAP_URL, active, rules, trap};
use crate::support::{BROWSER, GOOGLEBOT, IMPOSTOR, Line, Sandbox, log};

const HOST: &str = "shop.example";
const GPTBOT: &str = "Mozilla/5.0 (compatible; GPTBot/1.2)";
/// Syntax of every target, escaped as a log holds it.
const SYNTAX: &str = r"\x22;}{$HOME}${x}%{y}#`'\x0Areturn\x20200;\x5C";

/// Rules for a trap, a blocked purpose and two impostors, from a log that is full of syntax.
fn generated(sandbox: &Sandbox, target: &str) -> String {
    let awkward = format!("{TRAP_URL}&q={SYNTAX}");
    let others = [
        Line::googlebot("/").address(IMPOSTOR),
        Line::googlebot("/").address("2001:db8:2::9"),
        Line::browser(&awkward)
            .address(IMPOSTOR)
            .referrer("https://www.google.com/"),
        Line::browser(&awkward).agent(format!("Odd{SYNTAX}Crawler/1.0")),
    ];
    let log = trap(|url| Line::gptbot(url).host(HOST))
        + &trap(|url| Line::googlebot(url).host(HOST))
        + &log(others.map(|line| line.host(HOST)));
    let file = rules(
        sandbox,
        &log,
        &["--for", target, "--block", "CCBot,seo,scanner"],
    )
    .text();
    sandbox.write("rules.conf", &file);
    file
}

#[test]
fn log_text_stays_in_comments() {
    for target in ["robots", "nginx", "apache", "caddy", "nftables"] {
        let file = generated(&Sandbox::with_ranges(), target);
        assert!(
            file.contains("HOME") && !active(&file).concat().contains("HOME"),
            "{file}"
        );
        assert!(
            !file
                .lines()
                .any(|line| line.starts_with('#') && line.contains(['\\', '{']))
        );
    }
}

/// One process on a loopback port, which ends with the test.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    /// In `config`, `PORT` and `ROOT` stand for the port and the sandbox.
    fn start(sandbox: &Sandbox, config: &str, program: &str, args: &[&str]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let root = sandbox.path("");
        let config = config
            .replace("PORT", &port.to_string())
            .replace("ROOT/", root.to_str().unwrap());
        let process = Command::new(program)
            .args(args)
            .arg(sandbox.write("server.conf", config))
            .current_dir(&root)
            .envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, &root)))
            .stderr(File::create(sandbox.path("stderr")).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        let mut server = Self { process, port };
        for _ in 0..600 {
            if server.process.try_wait().unwrap().is_some() {
                break;
            }
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return server;
            }
            thread::sleep(Duration::from_millis(50));
        }
        panic!("{}\n{}", sandbox.read("stderr"), sandbox.read("rules.conf"));
    }

    fn status(&self, host: &str, agent: &str, url: &str) -> u16 {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        let headers = format!("Host: {host}\r\nUser-Agent: {agent}\r\nConnection: close");
        stream
            .write_all(format!("GET {url} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes())
            .unwrap();
        let mut line = String::new();
        BufReader::new(stream).read_line(&mut line).unwrap();
        line.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn check(target: &str, config: &str, program: &str, args: &[&str]) {
    let sandbox = Sandbox::with_ranges();
    let file = generated(&sandbox, target);
    let server = Server::start(&sandbox, config, program, args);
    let query = &TRAP_URL[TRAP_URL.find('?').unwrap()..];
    for (host, agent, url, status) in [
        (HOST, GPTBOT, TRAP_URL, 403),
        ("Shop.Example:80", GPTBOT, TRAP_URL, 403),
        (HOST, "CCBot/2.0", "/about", 403),
        (
            "other.example",
            "Mozilla/5.0 (compatible; ahrefsbot/7.0)",
            "/about",
            403,
        ),
        (HOST, "CCBot/2.0", "/robots.txt", 200),
        ("other.example", GPTBOT, TRAP_URL, 200),
        (HOST, GPTBOT, "/shop/tents", 200),
        (HOST, GPTBOT, "/shop/tents?bgcolor=c1", 200),
        (HOST, GPTBOT, &format!("/shop/tents.css{query}"), 200),
        (HOST, GPTBOT, &format!("/shop/tents/app.JS{query}"), 200),
        (HOST, BROWSER, TRAP_URL, 200),
        (HOST, BROWSER, "/about", 200),
        (HOST, GOOGLEBOT, TRAP_URL, 200),
        (HOST, GOOGLEBOT, "/about", 200),
    ] {
        assert_eq!(
            server.status(host, agent, url),
            status,
            "{host} {agent} {url}\n{file}"
        );
    }
    drop(server);

    // botlog never blocks a loopback address, and the test has no other.
    sandbox.write("rules.conf", file.replace(IMPOSTOR, "127.0.0.1"));
    let server = Server::start(&sandbox, config, program, args);
    assert_eq!(server.status(HOST, BROWSER, "/about"), 403);
}

#[test]
#[ignore = "needs nginx"]
fn nginx_enforces_its_rules() {
    let config = "daemon off; master_process off; pid ROOT/pid; error_log stderr; events {}
        http {
            access_log off; client_body_temp_path ROOT/t; proxy_temp_path ROOT/t;
            fastcgi_temp_path ROOT/t; uwsgi_temp_path ROOT/t; scgi_temp_path ROOT/t;
            server { listen 127.0.0.1:PORT; include ROOT/rules.conf; location / { return 200; } }
        }";
    check("nginx", config, "/usr/sbin/nginx", &["-e", "stderr", "-c"]);
}

#[test]
#[ignore = "needs Apache"]
fn apache_enforces_its_rules() {
    let config = "ServerRoot ROOT/
        LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        LoadModule alias_module /usr/lib/apache2/modules/mod_alias.so
        ServerName localhost
        Listen 127.0.0.1:PORT
        PidFile ROOT/pid
        ErrorLog ROOT/stderr
        User nobody
        Group nogroup
        <VirtualHost *>
            Include ROOT/rules.conf
            AliasMatch ^/ /usr/share/apache2/default-site/index.html
            <Location />
                Require all granted
            </Location>
        </VirtualHost>
        ";
    check("apache", config, "/usr/sbin/apache2", &["-X", "-f"]);
}

#[test]
#[ignore = "needs Caddy"]
fn caddy_enforces_its_rules() {
    let config = "{
            admin off
            auto_https off
        }
        :PORT {
            bind 127.0.0.1
            import ROOT/rules.conf
            rewrite * /index.php
            handle {
                respond 200
            }
        }
        ";
    check(
        "caddy",
        config,
        "caddy",
        &["run", "--adapter", "caddyfile", "--config"],
    );
}

#[test]
#[ignore = "needs nftables"]
fn nftables_accepts_its_rules() {
    let sandbox = Sandbox::with_ranges();
    let file = generated(&sandbox, "nftables");
    assert!(active(&file).concat().contains(IMPOSTOR));
    let mut nft = Command::new("/usr/sbin/nft");
    let output = nft
        .args(["-c", "-f"])
        .arg(sandbox.path("rules.conf"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}\n{file}",
        String::from_utf8_lossy(&output.stderr)
    );
}
