//! Rules on what a run's sockets may reach: only its own listeners.
//!
//! The kernel's tables tell which socket would take a connection or a datagram. A socket is the run's own if the run was
//! seen to bind it, to listen on it or to send from it.

use super::caller::{Address, Caller};
use super::files::Files;
use super::paths::real_path;
use super::supervisor::{Objection, Ruling};
use crate::locked;
use invmine_model::Refusal;
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::Mutex;

/// The C library asks these for the names of users and hosts. They change nothing.
const NAME_SERVICES: [&str; 4] =
    ["/run/nscd/socket", "/run/systemd/userdb", "/run/systemd/resolve/io.systemd.Resolve", "/var/lib/sss/pipes/nss"];
/// `TCP_LISTEN`, as the tables print it.
const LISTENING: &str = "0A";

type Inode = u64;

/// The sockets of all our runs.
static OF_ANY_RUN: Mutex<BTreeSet<Inode>> = Mutex::new(BTreeSet::new());

impl Address {
    pub fn is_name_service(&self) -> bool {
        matches!(self, Self::File(named) if real_path(named).is_some_and(|path| super::super::is_in(&path, &NAME_SERVICES)))
    }
}

#[derive(Default)]
pub struct Sockets {
    own: BTreeSet<Inode>,
}

impl Sockets {
    pub fn adopt(&mut self, caller: &Caller, descriptor: i32) {
        if let Ok(socket) = caller.entry(&format!("fd/{descriptor}")).metadata()
            && self.own.insert(socket.ino())
        {
            locked(&OF_ANY_RUN).insert(socket.ino());
        }
    }

    pub fn reach(&mut self, caller: &Caller, descriptor: i32, address: &Address, files: &Files) -> Ruling {
        // It gets a port by this, to which an answer may come.
        self.adopt(caller, descriptor);
        let refusal = |server: String| Objection::Outside(Refusal::Server(server));
        match address {
            Address::Internet(address) => self.reach_host(caller, descriptor, *address),
            Address::File(named) => {
                let is_socket = |path: &Path| path.metadata().is_ok_and(|it| it.file_type().is_socket());
                let Some(path) = real_path(named).filter(|path| is_socket(path)) else { return Ok(()) };
                if files.is_made(&path) || files.is_in_copy(&path) || address.is_name_service() {
                    return Ok(());
                }
                // One that it has bound in a folder which the user allows.
                let holders = named_sockets(caller, &path.to_string_lossy()).unwrap_or_default();
                if self.owns_any(&holders) { Ok(()) } else { Err(refusal(path.display().to_string())) }
            }
            Address::Abstract(name) => {
                let name = format!("@{}", String::from_utf8_lossy(name).replace('\0', "@"));
                match named_sockets(caller, &name) {
                    Ok(holders) if self.owns_any(&holders) => Ok(()),
                    Ok(holders) if holders.is_empty() || is_of_any_run(&holders) => {
                        Err(Objection::Fails(Errno::CONNREFUSED))
                    }
                    _ => Err(refusal(name)),
                }
            }
            Address::Other(family) => Err(refusal(format!("an address of family {family}"))),
        }
    }

    /// Whether one of the run's sockets is at an address, and no other.
    pub fn is_own(&self, caller: &Caller, descriptor: i32, address: SocketAddr) -> bool {
        let table = table_of(caller, descriptor).filter(|_| address.ip().is_loopback());
        let holders =
            table.and_then(|table| port_holders(&caller.entry("net"), table, address).ok()).unwrap_or_default();
        !holders.is_empty() && holders.iter().all(|holder| self.own.contains(holder))
    }

    /// The connections that a listener has accepted go by its name too.
    fn owns_any(&self, holders: &[Inode]) -> bool {
        holders.iter().any(|holder| self.own.contains(holder))
    }

    fn reach_host(&self, caller: &Caller, descriptor: i32, address: SocketAddr) -> Ruling {
        let refused = || Err(Objection::Outside(Refusal::Server(address.to_string())));
        if !is_local(address).map_err(Objection::Fails)? {
            return refused();
        }
        let Some(table) = table_of(caller, descriptor) else { return refused() };
        let holders = match port_holders(&caller.entry("net"), table, address) {
            // Under `cargo test` it would have reached whatever the machine has there.
            Ok(holders) if holders.is_empty() && super::network::is_isolated(caller) => {
                port_holders("/proc/thread-self/net".as_ref(), table, address)
            }
            found => found,
        };
        let Ok(mut holders) = holders else { return refused() };
        let is_held = !holders.is_empty();
        holders.retain(|holder| !self.own.contains(holder));
        match (&holders[..], table) {
            ([], "udp") => Ok(()),
            ([], _) if is_held => Ok(()),
            // It is not let through, since a firewall may forward a port on which nothing listens.
            ([], _) => Err(Objection::Fails(Errno::CONNREFUSED)),
            // Alone, it would have found the port free.
            (others, _) if is_of_any_run(others) => Err(Objection::Fails(Errno::CONNREFUSED)),
            _ => refused(),
        }
    }
}

/// Where the kernel lists such sockets.
fn table_of(caller: &Caller, descriptor: i32) -> Option<&'static str> {
    let mut name = [0; 32];
    let len = rustix::fs::getxattr(caller.entry(&format!("fd/{descriptor}")), "system.sockprotoname", &mut name);
    match &name[..len.unwrap_or(0)] {
        [b'T', b'C', b'P', ..] | [b'M', b'P', b'T', b'C', b'P', ..] => Some("tcp"),
        [b'U', b'D', b'P', 0 | b'v', ..] => Some("udp"),
        _ => None,
    }
}

fn is_of_any_run(sockets: &[Inode]) -> bool {
    let all = locked(&OF_ANY_RUN);
    sockets.iter().any(|socket| all.contains(socket))
}

/// Whether the address is this machine's. It fails if there is no route to it.
fn is_local(address: SocketAddr) -> Result<bool, Errno> {
    if address.ip().is_loopback() || address.ip().is_unspecified() {
        return Ok(true);
    }
    let any = if address.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    // Connecting a datagram socket sends nothing, and only looks up the route.
    let source =
        UdpSocket::bind((any, 0)).and_then(|socket| socket.connect(address).and_then(|()| socket.local_addr()));
    match source {
        Err(error) if error.kind() == io::ErrorKind::NetworkUnreachable => Err(Errno::NETUNREACH),
        source => Ok(source.is_ok_and(|source| source.ip() == address.ip())),
    }
}

/// The sockets that could take what is sent to a local address.
fn port_holders(tables: &Path, table: &str, address: SocketAddr) -> io::Result<Vec<Inode>> {
    let mut holders = Vec::new();
    for version in ["", "6"] {
        let file = match File::open(tables.join(format!("{table}{version}"))) {
            Err(error) if version == "6" && error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        for line in BufReader::new(file).lines().skip(1) {
            let line = line?;
            let row = Row::parse(&line).ok_or(io::ErrorKind::InvalidData)?;
            // The listeners come first, and there may be thousands of connections.
            if table == "tcp" && row.state != LISTENING {
                break;
            } else if row.takes(address) {
                holders.push(row.inode);
            }
        }
    }
    Ok(holders)
}

/// A line of a table such as `/proc/net/tcp`.
struct Row<'a> {
    local: SocketAddr,
    state: &'a str,
    inode: Inode,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let fields = Vec::from_iter(line.split_whitespace());
        let (host, port) = fields.get(1)?.split_once(':')?;
        // Each four bytes of the host are printed as one number of this machine's.
        let words = hex::decode(host).ok()?;
        let bytes = Vec::from_iter(words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()));
        let host = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
        let local = SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?);
        Some(Self { local, state: fields.get(3)?, inode: fields.get(9)?.parse().ok()? })
    }

    fn takes(&self, address: SocketAddr) -> bool {
        let host = match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        let takes_any = self.local.ip().is_unspecified() && (self.local.is_ipv6() || host.is_ipv4());
        self.local.port() == address.port() && (takes_any || self.local.ip() == host)
    }
}

/// The Unix sockets that were bound to this name.
fn named_sockets(caller: &Caller, name: &str) -> io::Result<Vec<Inode>> {
    let table = std::fs::read(caller.entry("net/unix"))?;
    let ending = format!(" {name}");
    let inode = |line: &str| match Vec::from_iter(line.strip_suffix(&ending)?.split_whitespace())[..] {
        [_, _, _, _, _, _, inode] => inode.parse().ok(),
        _ => None,
    };
    Ok(String::from_utf8_lossy(&table).lines().filter_map(inode).collect())
}

#[test]
fn a_row_takes_what_the_kernel_would_give_it() {
    let takes = |local: &str, address: &str| {
        let line = format!("0: {local} 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 77 1");
        Row::parse(&line).unwrap().takes(address.parse().unwrap())
    };
    let (any, loopback) = ("00000000:1538", "0100007F:1538");
    let (any_v6, loopback_v6) = ("00000000000000000000000000000000:1538", "00000000000000000000000001000000:1538");

    assert!(takes(loopback, "127.0.0.1:5432") && takes(loopback, "0.0.0.0:5432") && takes(any, "127.0.0.9:5432"));
    assert!(takes(any_v6, "127.0.0.1:5432") && takes(loopback_v6, "[::1]:5432"));
    assert!(!takes(loopback, "127.0.0.1:5433") && !takes(loopback, "127.0.0.2:5432") && !takes(any, "[::1]:5432"));
}
