//! Reads what a stopped call is about to do, from its process's memory and descriptors.

use super::calls::{CALLS, Call, Change, Name, TIME_LIMITS, WRITING};
use super::filter;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::{ffi::OsStrExt, fs::FileExt};
use std::path::{Path, PathBuf};

/// `UIO_MAXIOV`: the kernel sends no more in one call.
const MOST_MESSAGES: u64 = 1024;

/// Each path is absolute, but may hold links.
pub enum Attempt {
    Read(PathBuf),
    Change(Change, PathBuf),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Execute(PathBuf),
    /// It takes a lock or a name, through which processes can get in each other's way.
    Meet,
    MakeSocket,
    /// It lets others reach the socket with this descriptor.
    Listen(i32),
    /// It asks for this address.
    Bind(SocketAddr),
    Reach(i32, Address),
    /// It gives a socket a time limit.
    LimitTime,
    /// As `kill` takes its target.
    Signal(i32),
    /// It asks whether a process exists.
    Probe,
    SetGroup {
        process: i32,
        group: i32,
    },
    /// Also any call that cannot be read.
    System,
}

pub enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    Abstract(Vec<u8>),
    /// Of a family such as Bluetooth's.
    Other(u16),
}

pub struct Caller<'a>(pub &'a libc::seccomp_notif);

impl Caller<'_> {
    /// Its thread's.
    pub fn id(&self) -> i32 {
        self.0.pid as i32
    }

    /// An entry of its folder in `/proc`.
    pub fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.id()).into()
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        let known = CALLS.iter().find(|(number, _)| *number == libc::c_long::from(self.0.data.nr));
        match known.filter(|_| filter::is_native(&self.0.data)).map(|&(_, call)| self.decode(call)) {
            Some(Ok(attempts)) => attempts,
            // The descriptor is closed, or stands for no file.
            Some(Err(error)) if error.kind() == ErrorKind::NotFound && self.entry("fd").read_dir().is_ok() => {
                Vec::new()
            }
            _ => vec![Attempt::System],
        }
    }

    fn argument(&self, index: usize) -> u64 {
        self.0.data.args[index]
    }

    fn integer(&self, index: usize) -> i32 {
        self.argument(index) as i32
    }

    fn decode(&self, call: Call) -> io::Result<Vec<Attempt>> {
        let own_id = |id: i32| if id == 0 { self.id() } else { id };
        let attempt = match call {
            Call::Open(name, flags) => return self.open(name, self.integer(flags)),
            Call::OpenHow => return self.open(Name::At(0), i32::from_ne_bytes(self.bytes(self.argument(2))?)),
            Call::Bind => return self.bind(),
            Call::Connect => return self.reach(self.argument(1), self.integer(2)),
            Call::SendTo => return self.reach(self.argument(4), self.integer(5)),
            Call::SendMessage => return self.messages(1),
            Call::SendMessages => return self.messages(self.argument(2).min(MOST_MESSAGES)),
            Call::Change(change, name) => Attempt::Change(change, self.path(name)?),
            Call::AlterAt(flags) => {
                let follows = self.integer(flags) & libc::AT_SYMLINK_NOFOLLOW == 0;
                Attempt::Change(if follows { Change::Alter } else { Change::AlterEntry }, self.path(Name::At(0))?)
            }
            Call::Move(from, to) => Attempt::Move { from: self.path(from)?, to: self.path(to)? },
            Call::Link(from, to) => Attempt::Link { from: self.path(from)?, to: self.path(to)? },
            Call::Execute(name) => Attempt::Execute(self.path(name)?),
            Call::SetOption if self.integer(1) == libc::SOL_SOCKET && TIME_LIMITS.contains(&self.integer(2)) => {
                Attempt::LimitTime
            }
            Call::SetOption => return Ok(Vec::new()),
            Call::Socket => Attempt::MakeSocket,
            Call::Lock => Attempt::Meet,
            Call::Listen => Attempt::Listen(self.integer(0)),
            Call::Kill if self.integer(1) == 0 => Attempt::Probe,
            Call::Kill | Call::Signal => Attempt::Signal(self.integer(0)),
            Call::SignalByDescriptor => Attempt::Signal(self.process_behind(self.integer(0))?),
            Call::Steer(process) => Attempt::Signal(self.integer(process)),
            Call::SetGroup => {
                let process = own_id(self.integer(0));
                Attempt::SetGroup { process, group: if self.integer(1) == 0 { process } else { self.integer(1) } }
            }
            Call::NewSession => Attempt::SetGroup { process: self.id(), group: self.id() },
            Call::System => Attempt::System,
        };
        Ok(vec![attempt])
    }

    /// As much as is there.
    fn memory(&self, address: u64, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; limit];
        let len = File::open(self.entry("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(len);
        Ok(bytes)
    }

    fn bytes<const LEN: usize>(&self, address: u64) -> io::Result<[u8; LEN]> {
        self.memory(address, LEN)?.try_into().map_err(|_| ErrorKind::UnexpectedEof.into())
    }

    fn path(&self, name: Name) -> io::Result<PathBuf> {
        let text = |index| self.memory(self.argument(index), libc::PATH_MAX as usize);
        match name {
            Name::Path(index) => self.resolve(libc::AT_FDCWD, &text(index)?),
            Name::At(index) if self.argument(index + 1) != 0 => self.resolve(self.integer(index), &text(index + 1)?),
            Name::At(index) => self.resolve(self.integer(index), &[]),
            Name::Descriptor => self.resolve(self.integer(0), &[]),
        }
    }

    /// From a descriptor, and a path that ends at its first zero.
    fn resolve(&self, base: i32, text: &[u8]) -> io::Result<PathBuf> {
        let path = Path::new(OsStr::from_bytes(text.split(|&byte| byte == 0).next().unwrap_or_default()));
        if path.is_absolute() {
            return Ok(self.as_it_means(path));
        }
        let base =
            fs::read_link(if base == libc::AT_FDCWD { self.entry("cwd") } else { self.entry(&format!("fd/{base}")) })?;
        if !base.is_absolute() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(base.components().chain(path.components()).collect())
    }

    /// Some paths mean something else in each process.
    fn as_it_means(&self, path: &Path) -> PathBuf {
        const OWN: [(&str, &str); 6] = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        let own = |(start, entry): &(&str, &str)| {
            Some(self.entry(entry).components().chain(path.strip_prefix(start).ok()?.components()).collect())
        };
        OWN.iter().find_map(own).unwrap_or_else(|| path.into())
    }

    fn open(&self, name: Name, flags: i32) -> io::Result<Vec<Attempt>> {
        let has = |wanted: i32| flags & wanted == wanted;
        if has(libc::O_PATH) || (has(libc::O_DIRECTORY) && flags & WRITING == 0) {
            return Ok(Vec::new());
        }
        let path = self.path(name)?;
        let mut attempts = Vec::new();
        if !has(libc::O_WRONLY) && !has(libc::O_TRUNC) {
            attempts.push(Attempt::Read(path.clone()));
        }
        if has(libc::O_TMPFILE) {
            attempts.push(Attempt::Change(Change::Make, path.join(".unnamed")));
        } else if has(libc::O_CREAT | libc::O_EXCL) {
            attempts.push(Attempt::Change(Change::Make, path));
        } else if flags & WRITING != 0 {
            attempts.push(Attempt::Change(Change::Write { may_make: has(libc::O_CREAT) }, path));
        }
        Ok(attempts)
    }

    /// `None` if it names nothing, or the kernel.
    fn address(&self, pointer: u64, len: i32) -> io::Result<Option<Address>> {
        if pointer == 0 || len <= 0 {
            return Ok(None);
        }
        let bytes = self.memory(pointer, (len as usize).min(size_of::<libc::sockaddr_storage>()))?;
        let (family, rest) = bytes.split_first_chunk().ok_or(ErrorKind::UnexpectedEof)?;
        let family = u16::from_ne_bytes(*family);
        let internet = |host: Option<IpAddr>| {
            let (host, port) = host.zip(rest.first_chunk()).ok_or(ErrorKind::UnexpectedEof)?;
            Ok(Some(Address::Internet(SocketAddr::new(host.to_canonical(), u16::from_be_bytes(*port)))))
        };
        match (i32::from(family), rest) {
            (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => Ok(None),
            (libc::AF_UNIX, [0, name @ ..]) => Ok(Some(Address::Abstract(name.into()))),
            (libc::AF_UNIX, path) => Ok(Some(Address::File(self.resolve(libc::AT_FDCWD, path)?))),
            (libc::AF_INET, _) => internet(field::<4>(&bytes, offset_of!(libc::sockaddr_in, sin_addr)).map(Into::into)),
            (libc::AF_INET6, _) => {
                internet(field::<16>(&bytes, offset_of!(libc::sockaddr_in6, sin6_addr)).map(Into::into))
            }
            _ => Ok(Some(Address::Other(family))),
        }
    }

    fn bind(&self) -> io::Result<Vec<Attempt>> {
        let mut attempts = vec![Attempt::Listen(self.integer(0))];
        match self.address(self.argument(1), self.integer(2))? {
            Some(Address::File(path)) => attempts.push(Attempt::Change(Change::Make, path)),
            Some(Address::Internet(address)) => attempts.push(Attempt::Bind(address)),
            _ => attempts.push(Attempt::Meet),
        }
        Ok(attempts)
    }

    fn reach(&self, pointer: u64, len: i32) -> io::Result<Vec<Attempt>> {
        Ok(Vec::from_iter(self.address(pointer, len)?.map(|address| Attempt::Reach(self.integer(0), address))))
    }

    fn messages(&self, count: u64) -> io::Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for index in 0..count {
            let header = self.argument(1) + index * size_of::<libc::mmsghdr>() as u64;
            let pointer = u64::from_ne_bytes(self.bytes(header + offset_of!(libc::msghdr, msg_name) as u64)?);
            let len = i32::from_ne_bytes(self.bytes(header + offset_of!(libc::msghdr, msg_namelen) as u64)?);
            attempts.extend(self.reach(pointer, len)?);
        }
        Ok(attempts)
    }

    fn process_behind(&self, descriptor: i32) -> io::Result<i32> {
        let facts = fs::read_to_string(self.entry(&format!("fdinfo/{descriptor}")))?;
        match facts.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok()) {
            Some(id @ 1..) => Ok(id),
            // It has ended.
            Some(_) => Err(ErrorKind::NotFound.into()),
            None => Err(ErrorKind::InvalidData.into()),
        }
    }
}

fn field<const LEN: usize>(bytes: &[u8], offset: usize) -> Option<[u8; LEN]> {
    bytes.get(offset..)?.first_chunk().copied()
}
