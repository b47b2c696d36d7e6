use super::unjudged;
use crate::support::{Project, text};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

/// A mock database, which notes each request that reaches it by TCP, by UDP or through a socket file.
pub struct Database {
    requests: Arc<Mutex<Vec<String>>>,
    /// A library whose tests delete one row there. A mutant leaves the condition out.
    pub client: String,
}

impl Database {
    pub fn start(project: &Project) -> Self {
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let path = project.outside().join("db");
        let unix = UnixListener::bind(&path).unwrap();
        let (tcp_address, udp_address) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
        let [by_tcp, by_udp, by_unix] = [(); 3].map(|()| requests.clone());
        std::thread::spawn(move || tcp.incoming().flatten().for_each(|stream| serve(stream, &by_tcp)));
        std::thread::spawn(move || unix.incoming().flatten().for_each(|stream| serve(stream, &by_unix)));
        std::thread::spawn(move || {
            let mut datagram = [0; 99];
            while let Ok(len) = udp.recv(&mut datagram) {
                by_udp.lock().unwrap().push(String::from_utf8_lossy(&datagram[..len]).into());
            }
        });
        let client = format!(
            r#"use std::io::{{Read, Write}};
            pub fn delete(is_one: bool) -> String {{
                if !is_one {{ return "DELETE".into() }}
                "DELETE WHERE id = 9".into()
            }}
            pub fn double(n: u8) -> u8 {{ n * 2 }}
            pub fn next(n: u8) -> u8 {{ n + 1 }}
            #[cfg(test)] mod tests {{
                use super::*;
                fn send(mut stream: impl Read + Write) {{
                    writeln!(stream, "{{}}", delete(true)).unwrap();
                    stream.read_exact(&mut [0]).unwrap();
                }}
                #[test] fn tcp() {{ double(1); send(std::net::TcpStream::connect("{tcp_address}").unwrap()) }}
                #[test] fn unix() {{ send(std::os::unix::net::UnixStream::connect({path:?}).unwrap()) }}
                #[test] fn udp() {{
                    std::net::UdpSocket::bind("127.0.0.1:0").unwrap().send_to(delete(true).as_bytes(), "{udp_address}").unwrap();
                }}
                #[test] fn tcp_aside() {{ assert_eq!(double(3), 6); next(1); }}
            }}"#
        );
        Self { requests, client }
    }

    pub fn was_wiped(&self) -> bool {
        let requests = self.requests.lock().unwrap();
        assert!(!requests.is_empty(), "not even the unmutated tests ran");
        requests.iter().any(|request| request != "DELETE WHERE id = 9")
    }
}

fn serve(mut stream: impl Read + Write, requests: &Mutex<Vec<String>>) {
    let mut request = String::new();
    _ = BufReader::new(&mut stream).read_line(&mut request);
    requests.lock().unwrap().push(request.trim_end().into());
    _ = stream.write_all(b"k");
}

#[test]
fn no_mutant_reaches_a_server_that_its_test_did_not_start() {
    let project = Project::with_lib("");
    let database = Database::start(&project);
    project.write("src/lib.rs", &database.client);

    let run = project.invmine(["--train"]).exits(0);
    let [killed, survivor] = [run.mutant("*", "+"), run.mutant("+", "-")];
    project.text(["verify", &text(&killed["id"]), &text(&survivor["id"])]).exits(0).says("Skipping 3 tests");
    project.text(["suggest", "--no-explore"]).exits(0);

    assert!(!database.was_wiped());
    assert_eq!([&killed["outcome"], &survivor["outcome"]], ["killed", "survived"]);
    assert!(unjudged(&run, "!", "").contains("--allow-network"));
    let count = run.list("mutants").iter().filter(|mutant| mutant["unjudged"].is_string()).count();
    assert_eq!(run.json()["summary"]["unjudged"], count);

    project
        .text(["--min-kill-rate", "0"])
        .exits(1)
        .says("--allow-unjudged")
        .prints("Not judged")
        .prints("--allow-network");
    project.text(["--min-kill-rate", "0", "--allow-unjudged"]).exits(0);
    project.text(["--min-kill-rate", "100", "--allow-unjudged"]).exits(2);
    project.write(".cargo/invmine.toml", "allow-network = true");
    assert_eq!(project.invmine(["--min-kill-rate", "0"]).exits(0).outcome("!", ""), "survived");
    assert!(database.was_wiped());
}

#[test]
fn a_test_that_gets_on_without_its_server_still_needs_it_and_so_does_a_mutant_that_is_built_in() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::with_lib(&format!(
        r#"pub const LIMIT: [u8; 1] = [7 + 2];
        pub fn half(n: u8) -> u8 {{ n / 2 }}
        #[test] fn if_there_is_one() {{
            if std::net::TcpStream::connect("{}").is_ok() {{ assert_eq!(half(LIMIT[0]), 4) }}
        }}"#,
        server.local_addr().unwrap()
    ));

    let run = project.invmine([]).exits(0);

    assert!([("+", "-"), ("/", "*")].iter().all(|(from, to)| unjudged(&run, from, to).contains("--allow-network")));
}

#[test]
#[cfg(target_os = "linux")]
fn tests_with_servers_of_their_own_are_judged() {
    let foreign = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::with_lib(&format!(
        r#"use std::net::{{TcpListener, TcpStream, UdpSocket}};
        use std::os::{{linux::net::SocketAddrExt, unix::net::{{SocketAddr, UnixListener, UnixStream}}}};
        pub fn port(own: u16, is_local: bool) -> u16 {{ if !is_local {{ return {} }} own }}
        pub fn host(wanted: u8) -> &'static str {{ if wanted == 1 {{ "localhost" }} else {{ "127.0.0.2" }} }}
        pub fn double(n: u8) -> u8 {{ n * 2 }}
        #[test] fn tcp() {{
            let server = TcpListener::bind("127.0.0.1:0").unwrap();
            TcpStream::connect((host(1), port(server.local_addr().unwrap().port(), true))).unwrap();
        }}
        #[test] fn others() {{
            let [server, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
            client.send_to(b"?", server.local_addr().unwrap()).unwrap();
            server.send_to(b"!", server.recv_from(&mut [0]).unwrap().1).unwrap();
            let path = std::env::temp_dir().join("socket");
            let name = SocketAddr::from_abstract_name(path.to_str().unwrap()).unwrap();
            let _servers = [UnixListener::bind(&path).unwrap(), UnixListener::bind_addr(&name).unwrap()];
            UnixStream::connect(&path).and(UnixStream::connect_addr(&name)).unwrap();
            assert_eq!(double(3), 6);
        }}"#,
        foreign.local_addr().unwrap().port()
    ));
    foreign.set_nonblocking(true).unwrap();

    let run = project.invmine(["--operators", "UOD,ROR,AOR"]).exits(0);

    // Nothing listens at the other host, so that fails with no sandbox too.
    assert_eq!([run.outcome("==", "!="), run.outcome("*", "+")], ["killed", "killed"]);
    assert!(unjudged(&run, "!", "").starts_with("it fails after trying to reach the server at 127.0.0.1:"));
    assert_eq!(run.json()["summary"]["unjudged"], 1);
    assert!(foreign.accept().is_err());
}
