//! Real web servers on loopback, which answer every request with 200. `.ci/run` installs them.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use super::Sandbox;

/// A server process in the time zone +05:30, which is killed when this is dropped.
/// In its configuration, `ROOT/` stands for the sandbox.
pub struct WebServer {
    process: Child,
    port: u16,
}

impl WebServer {
    pub fn nginx(sandbox: &Sandbox, http: &str, server: &str) -> Self {
        let config = format!(
            "daemon off; master_process off; pid ROOT/pid; error_log stderr; events {{}}
            http {{
                access_log off; client_body_temp_path ROOT/t; proxy_temp_path ROOT/t;
                fastcgi_temp_path ROOT/t; uwsgi_temp_path ROOT/t; scgi_temp_path ROOT/t;
                {http}
                server {{ listen 127.0.0.1:PORT; {server} location / {{ return 200; }} }}
            }}"
        );
        Self::start(sandbox, &config, "/usr/sbin/nginx", &["-e", "stderr", "-c"])
    }

    pub fn apache(sandbox: &Sandbox, virtual_host: &str) -> Self {
        let config = format!(
            "ServerRoot ROOT/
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
                {virtual_host}
                AliasMatch ^/ /usr/share/apache2/default-site/index.html
                <Location />
                    Require all granted
                </Location>
            </VirtualHost>
            "
        );
        Self::start(sandbox, &config, "/usr/sbin/apache2", &["-X", "-f"])
    }

    pub fn caddy(sandbox: &Sandbox, site: &str) -> Self {
        let config = format!(
            "{{
                admin off
                auto_https off
            }}
            :PORT {{
                bind 127.0.0.1
                {site}
                rewrite * /index.php
                handle {{
                    respond 200
                }}
            }}
            "
        );
        let args = ["run", "--adapter", "caddyfile", "--config"];
        Self::start(sandbox, &config, "caddy", &args)
    }

    pub fn haproxy(sandbox: &Sandbox, frontend: &str) -> Self {
        let config = format!(
            "global
                maxconn 20
                tune.http.logurilen 8192
            frontend web
                mode http
                timeout client 30s
                bind 127.0.0.1:PORT
                {frontend}
                http-request return status 200\n"
        );
        Self::start(sandbox, &config, "/usr/sbin/haproxy", &["-db", "-f"])
    }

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
            .arg(sandbox.write("server.conf", &config))
            .current_dir(&root)
            .envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, &root)))
            .env("TZ", "IST-5:30")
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
        panic!("{}\n{config}", sandbox.read("stderr"));
    }

    pub fn status(&self, host: &str, agent: impl AsRef<[u8]>, url: &str) -> u16 {
        let headers = [b"User-Agent: ", agent.as_ref(), b"\r\n"].concat();
        let response = self.response(host, &format!("GET {url}"), headers);
        response.split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// `request` is a method and a URL. Each of the `headers` ends its line.
    pub fn response(&self, host: &str, request: &str, headers: impl AsRef<[u8]>) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        let start = format!("{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n");
        let request = [start.as_bytes(), headers.as_ref(), b"\r\n"];
        stream.write_all(&request.concat()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
