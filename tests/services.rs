//! Tests that wait. Each time limit here is far more than a run needs, and far less than waiting in turn would take.

use crate::support::{Project, Run, text};
use std::net::TcpListener;

/// `client` has set itself up, and the server has written its reply to it.
fn service(address: &str, reply: &str, client: &str) -> Project {
    Project::with_lib(&format!(
        r#"use std::io::{{Read, Write}};
        pub fn reply(out: &mut std::net::TcpStream) {{ {reply} }}
        #[test] fn replies() {{
            let listener = std::net::TcpListener::bind("{address}").unwrap();
            let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let mut server = listener.accept().unwrap().0;
            reply(&mut server);
            {client}
        }}"#
    ))
}

/// The outcomes of the mutants, in a run that ends within a limit.
fn outcomes(project: &Project, limit: &str, operators: &str) -> Vec<String> {
    let run = project.invmine(["-j1", "--time-limit", limit, "--operators", operators]).exits(0);
    run.list("mutants").iter().map(|mutant| text(&mutant["outcome"])).collect()
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
fn a_deadlock_is_seen_when_it_happens() {
    let reply = r#"out.write_all(b"a").unwrap(); out.write_all(b"b").unwrap();"#;
    let project = service("127.0.0.1:0", reply, "client.read_exact(&mut [0; 2]).unwrap();");

    assert_eq!(outcomes(&project, "40", "STMT"), ["hung", "hung"]);
}

#[test]
fn a_test_that_a_timer_or_its_own_child_will_wake_is_not_deadlocked() {
    let waits = [
        "client.set_read_timeout(Some(std::time::Duration::from_secs(1))).unwrap(); _ = client.read(&mut [0]);",
        "let (done, waited) = std::sync::mpsc::channel();
         std::thread::spawn(move || done.send(client.read(&mut [0]).is_ok()));
         _ = waited.recv_timeout(std::time::Duration::from_secs(1));",
        "let late = std::os::fd::OwnedFd::from(server);
         std::process::Command::new(\"sh\").args([\"-c\", \"(sleep 1; echo) &\"]).stdout(late).status().unwrap();
         client.read_exact(&mut [0]).unwrap();",
    ];
    for wait in waits {
        let project = service("127.0.0.1:0", r#"out.write_all(b"a").unwrap();"#, wait);

        assert_eq!(outcomes(&project, "200", "STMT"), ["survived"], "{wait}");
    }
}

/// Its mutants take over a hundred runs of a second each.
fn sleeper(address: &str) -> Project {
    let reply = format!("let n = 3u64; out.write_all(&[({}) as u8]).unwrap();", ["n * 5"; 6].join(" + "));
    let client = "let mut got = [0]; client.read_exact(&mut got).unwrap();
        std::thread::sleep(std::time::Duration::from_secs(1)); assert_eq!(got, [90]);";
    service(address, &reply, client)
}

#[test]
fn idle_runs_overlap_even_on_one_worker() {
    let found = outcomes(&sleeper("127.0.0.1:0"), "70", "AOR");

    assert!(found.len() >= 40 && found.iter().all(|outcome| outcome == "killed"), "{found:?}");
}

#[test]
#[ignore = "it needs user namespaces"]
fn tests_that_bind_one_port_overlap_too() {
    let found = outcomes(&sleeper(&free_address()), "70", "AOR");

    assert!(found.len() >= 40 && found.iter().all(|outcome| outcome == "killed"), "{found:?}");
}

#[test]
#[ignore = "it needs user namespaces"]
fn a_run_on_its_own_network_cannot_give_capabilities_to_files() {
    let client = r#"let mut got = [0]; client.read_exact(&mut got).unwrap();
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let held = status.lines().find_map(|line| line.strip_prefix("CapPrm:\t")).unwrap();
        let may_set_file_capabilities = u64::from_str_radix(held, 16).unwrap() >> 31 & 1 == 1;
        assert!(got == [9] || !may_set_file_capabilities);"#;
    let project = service(&free_address(), "let n = 7u8; out.write_all(&[n + 2]).unwrap();", client);

    let found = outcomes(&project, "70", "AOR");

    assert!(!found.is_empty() && found.iter().all(|outcome| outcome == "survived"), "{found:?}");
}

/// A test binds a fixed port, and a mutant goes for a server of the user's. `run` is given the flags.
pub fn check_fixed_port(run: impl Fn(&Project, &[&str]) -> Run) {
    let users = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = users.local_addr().unwrap();
    let reply = format!(
        r#"let n = 3u8; if n == 9 {{ std::net::TcpStream::connect("{address}").unwrap(); }} out.write_all(&[n + 1]).unwrap();"#
    );
    let client = "let mut got = [0]; client.read_exact(&mut got).unwrap(); assert_eq!(got, [4]);";

    let run = run(&service(&free_address(), &reply, client), &["--format", "json"]).exits(0);

    assert_eq!(run.outcome("+", "-"), "killed");
    assert!(text(&run.mutant("==", "!=")["unjudged"]).contains(&address.to_string()));
    users.set_nonblocking(true).unwrap();
    assert!(users.accept().is_err());
}

#[test]
fn a_test_that_binds_a_port_gets_true_verdicts_and_reaches_no_other_server() {
    check_fixed_port(Project::run);
}
