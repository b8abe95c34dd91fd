//! `hookhaven dev`: its data folder, its paths, and clients that stall.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use hookhaven_vendors::{Options, Sample, Secret, Verifier};

use crate::support::{Project, STRIPE};

/// A running gateway, which ends with this value.
pub struct Dev {
    process: Child,
    printed: Lines<BufReader<ChildStdout>>,
    pub address: String,
}

impl Dev {
    pub fn start(project: &Project, flags: &str) -> Self {
        let line = format!("dev --listen 127.0.0.1:0 {flags}");
        let mut process = project.command(line.trim()).stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut dev = Self { process, printed, address: String::new() };
        let greeting = dev.wait_for("listening on");
        dev.address = greeting.split("http://").nth(1).unwrap().split(',').next().unwrap().into();
        dev
    }

    pub fn wait_for(&mut self, text: &str) -> String {
        self.printed.by_ref().map(Result::unwrap).find(|line| line.contains(text)).expect("the gateway ended")
    }

    /// Sends these bytes and no more, and gives all that comes back before the gateway closes the connection.
    fn exchange(&self, request: &str) -> String {
        reply_on(self.open(request))
    }

    fn open(&self, request: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        connection.write_all(request.as_bytes()).unwrap();
        connection
    }

    fn status(&self, method: &str, path: &str) -> String {
        self.exchange(&format!("{method} {path} HTTP/1.1\r\nhost: h\r\nconnection: close\r\n\r\n"))[9..12].into()
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn reply_on(mut connection: TcpStream) -> String {
    let mut reply = String::new();
    connection.read_to_string(&mut reply).expect("the connection stayed open");
    reply
}

fn project() -> Project {
    let project = Project::with_config(STRIPE);
    project.set_secret("stripe", "whsec_test");
    project
}

fn half_sent(path: &str, more: &str) -> String {
    format!("POST {path} HTTP/1.1\r\nhost: h\r\ncontent-type: application/json\r\ncontent-length: 100\r\n{more}\r\n{{")
}

#[test]
fn client_that_stalls_in_its_headers_or_its_body_is_dropped() {
    let project = project();
    project.set_secret("admin-key", "key");
    let dev = Dev::start(&project, "--request-timeout 300ms");
    assert_eq!(dev.exchange(""), "");
    assert_eq!(dev.exchange("POST /in/stripe HTTP/1.1\r\nhost:"), "");
    assert!(dev.exchange(&half_sent("/in/stripe", "")).starts_with("HTTP/1.1 408"));
    assert!(dev.exchange(&half_sent("/api/v1/replay", "authorization: Bearer key\r\n")).starts_with("HTTP/1.1 4"));
}

#[test]
fn each_of_250_clients_that_stall_is_timed_out_while_others_are_served() {
    let project = project();
    let dev = Dev::start(&project, "--request-timeout 2s");
    let stalled: Vec<_> = (0..250).map(|_| dev.open(&half_sent("/in/stripe", ""))).collect();
    assert_eq!(dev.status("GET", "/healthz"), "200");
    assert!(stalled.into_iter().map(reply_on).all(|reply| reply.starts_with("HTTP/1.1 408")));
}

#[test]
fn client_beyond_the_512th_waits_until_another_leaves() {
    let project = project();
    let dev = Dev::start(&project, "--request-timeout 1h");
    let served = |_| {
        let mut connection = dev.open("GET /healthz HTTP/1.1\r\nhost: h\r\n\r\n");
        connection.read_exact(&mut [0]).unwrap();
        connection
    };
    let mut open: Vec<_> = (0..512).map(served).collect();
    let waiting = dev.open("GET /healthz HTTP/1.1\r\nhost: h\r\nconnection: close\r\n\r\n");
    waiting.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(waiting.peek(&mut [0]).is_err());

    open.pop();
    waiting.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    assert!(reply_on(waiting).starts_with("HTTP/1.1 200"));
}

#[test]
fn signed_body_of_5_mib_is_refused_as_too_large_and_makes_the_source_unhealthy() {
    let project = project();
    let dev = Dev::start(&project, "");
    let body = format!(r#"{{"id":"evt_1","type":"a","text":"{}"}}"#, "x".repeat(5 << 20));
    let sample = Sample { id: "", event_type: None, body: Some(body.as_bytes()), now: jiff::Timestamp::now() };
    let stripe = Verifier::new("stripe", Options::default()).unwrap();
    let signed = stripe.sample(&Secret::new("whsec_test").unwrap(), &sample).unwrap();
    let headers: String = signed.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("POST /in/stripe HTTP/1.1\r\nhost: h\r\nconnection: close\r\ncontent-length: {}", body.len());
    assert!(dev.exchange(&format!("{head}\r\n{headers}\r\n{body}")).starts_with("HTTP/1.1 413"));

    let status = || {
        std::thread::sleep(Duration::from_millis(100));
        project.run(&format!("status --check --url http://{}", dev.address))
    };
    let unhealthy = std::iter::repeat_with(status).take(100).find(|ran| ran.stdout.contains("4 MiB"));
    unhealthy.expect("status never named the refusal").exits(1);
}

#[test]
fn unknown_source_is_refused_and_logged_without_waiting_for_its_body() {
    let project = project();
    let mut dev = Dev::start(&project, "--request-timeout 1h");
    assert!(dev.exchange(&half_sent("/in/strype", "")).starts_with("HTTP/1.1 404"));
    dev.wait_for("strype");
    assert!(dev.exchange(&half_sent("/in/stripe/extra", "")).starts_with("HTTP/1.1 404"));
    dev.wait_for("stripe/...");
}

#[test]
fn stray_slashes_letter_case_and_every_method_reach_the_source() {
    let project = project();
    let dev = Dev::start(&project, "");
    for path in ["/in/stripe", "/in/stripe/", "//in//stripe//", "/IN/Stripe"] {
        assert_eq!(dev.status("POST", path), "401", "{path}");
        for method in ["HEAD", "GET"] {
            assert_eq!(dev.status(method, path), dev.status(method, "/in/stripe"), "{method} {path}");
            assert_ne!(dev.status(method, path), "404", "{method} {path}");
        }
    }
    assert_eq!(dev.status("GET", "/api/v1/tenants/in/endpoints"), "401");
    assert_eq!(dev.status("GET", "/healthz"), "200");
}

#[test]
fn refusal_on_a_tenants_or_a_tokens_path_gets_a_diagnosis() {
    let project = Project::with_config(
        "[sources.shops]\nvendor = 'stripe'\ntenants = true\n\
         [sources.tool]\nvendor = 'token'\ntoken_in = 'path'\nsecrets = ['secret:tool']",
    );
    project.set_secret("tool", "the-right-token");
    project.set_secret("guess", "whsec_guess");
    let mut dev = Dev::start(&project, "");
    dev.wait_for("admin key");
    let url = format!("--url http://{}", dev.address);
    project.run_with_input(&format!("tenants set shops acme {url}"), "whsec_of_the_tenant_acme").exits(0);
    project.run(&format!("trigger shops --tenant acme --secret secret:guess {url}")).exits(1).says("401");
    assert_eq!(dev.status("POST", "/in/tool/a-wrong-token"), "401");

    // The diagnosis is printed before the reply is sent, and the output ends with the process.
    dev.process.kill().unwrap();
    let lines = dev.printed.by_ref().map(Result::unwrap);
    let reasons: Vec<_> = lines.filter(|line| line.split_whitespace().nth(1) == Some("why")).collect();
    assert_eq!(reasons.len(), 2, "{reasons:?}");
    assert!(reasons[0].contains("shops acme: ") && reasons[1].contains("tool: "), "{reasons:?}");
    assert!(!reasons[1].contains("a-wrong-token"));
}

#[cfg(unix)]
mod privacy {
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};

    use super::*;

    fn tree(path: &Path) -> Vec<PathBuf> {
        let inside = fs::read_dir(path).into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
        inside.chain([path.to_owned()]).collect()
    }

    fn open_to_others(path: &Path) -> Vec<PathBuf> {
        tree(path).into_iter().filter(|path| path.metadata().unwrap().permissions().mode() & 0o077 != 0).collect()
    }

    fn open_up(path: &Path) {
        tree(path).iter().for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap());
    }

    #[test]
    fn data_folder_and_all_in_it_are_private_also_if_it_was_made_earlier() {
        let (project, none) = (project(), Vec::<PathBuf>::new());
        let data = project.path(".hookhaven");
        project.write("large.json", format!(r#"{{"id":"evt_1","type":"a","text":"{}"}}"#, "x".repeat(200_000)));
        let dev = Dev::start(&project, "");
        project.run(&format!("trigger stripe a --body large.json --url http://{}", dev.address)).exits(0);
        drop(dev);
        assert!(data.join("table.sqlite").exists() && data.join("bodies").exists());
        assert_eq!(open_to_others(&data), none);

        open_up(&data);
        drop(Dev::start(&project, ""));
        assert_eq!(open_to_others(&data), none);
    }

    #[test]
    fn folder_that_holds_other_things_keeps_their_rights_and_hides_the_data() {
        let project = Project::with_config(STRIPE);
        open_up(&project.path(""));
        drop(Dev::start(&project, "--data ."));
        assert_eq!(open_to_others(&project.path("")), [project.path("hookhaven.toml"), project.path("")]);
    }
}

#[test]
fn erased_content_is_in_no_file_of_the_data_folder() {
    // The table's file holds bytes as base64, in which the address can start at any of three places.
    const FORMS: [&str; 4] = ["ada@example.com", "YWRhQGV4YW1wbGUu", "ZGFAZXhhbXBsZS5j", "YUBleGFtcGxlLmNv"];
    let project = Project::with_config(&format!("{STRIPE}ignore = ['*']"));
    project.set_secret("stripe", "whsec_test");
    // A body this short is stored without compression.
    project.write("event.json", r#"{"id":"evt_1","type":"a","to":"ada@example.com"}"#);
    let dev = Dev::start(&project, "");
    let holders = || {
        let files =
            fs::read_dir(project.path(".hookhaven")).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
        files.filter(|bytes| FORMS.iter().any(|form| String::from_utf8_lossy(bytes).contains(form))).count()
    };
    project.run(&format!("trigger stripe a --body event.json --url http://{}", dev.address)).exits(0);
    assert!(holders() > 0);
    project
        .run(&format!("erase --source stripe --id evt_1 --yes --url http://{}", dev.address))
        .exits(0)
        .says("Erased 1");
    assert_eq!(holders(), 0);
    project.run(&format!("trigger stripe a --url http://{}", dev.address)).exits(0);
}
