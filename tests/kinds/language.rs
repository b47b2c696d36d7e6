//! Rust that a probe or a switch could break.

use super::{check, check_all_traced, check_and_count_builds, with_edition};
use crate::support::{HEAVY_TEST, Project};

#[test]
fn borrowed_and_opaque_returns() {
    let source = r#"use std::{borrow::Cow, collections::HashMap, sync::{Mutex, MutexGuard}};
    macro_rules! byte { () => { u8 } }
    pub struct Grid { cells: Vec<u8>, names: HashMap<u8, String>, lock: Mutex<u8> }
    pub struct Row<'a>(&'a mut [u8]);
    pub trait Lend { type Item<'a> where Self: 'a; fn lend(&mut self, n: usize) -> Self::Item<'_>; }
    impl Lend for Grid {
        type Item<'a> = &'a mut u8;
        fn lend(&mut self, n: usize) -> Self::Item<'_> { &mut self.cells[n + 1] } //~ + - killed
    }
    impl<'a> IntoIterator for &'a mut Grid {
        type Item = &'a mut u8;
        type IntoIter = std::slice::IterMut<'a, u8>;
        fn into_iter(self) -> Self::IntoIter { self.cells.iter_mut() }
    }
    impl Grid {
        fn row(&mut self, n: usize) -> Row { Row(&mut self.cells[n * 3..]) } //~ * / killed
        fn name(&mut self, key: u8) -> &mut String {
            if self.names.len() > 9 { self.names.clear(); } //~ > >= missed
            self.names.entry(key).or_default()
        }
        fn guard(&self) -> MutexGuard<u8> { self.lock.lock().unwrap() }
        fn odd(&self) -> Option<impl Iterator<Item = &u8>> { Some(self.cells.iter().filter(|c| *c % 2 == 1)) } //~ == != killed
        fn bump(&mut self) -> byte!() { let last = self.cells.len() - 1; self.cells[last] += self.cells[0]; self.cells[last] } //~ += -= killed
    }
    fn promoted() -> &'static [u8] { &[1 + 2, 4] } //~ + - unviable
    fn pointer(n: u8) -> fn(u8) -> u8 { if n > 1 { |x| x * 3 } else { |x| x } } //~ * + killed
    fn cow(text: &str) -> Cow<str> { if text.len() < 2 { text.into() } else { text.to_uppercase().into() } } //~ < >= killed
    #[test] fn works() {
        let mut grid = Grid { cells: vec![1, 2, 4, 6], names: HashMap::new(), lock: Mutex::new(0) };
        assert_eq!((*grid.lend(1), grid.row(1).0.len()), (4, 1));
        grid.name(1).push('a');
        assert_eq!((grid.odd().unwrap().count(), (&mut grid).into_iter().count()), (1, 4));
        assert_eq!((grid.bump(), *grid.guard(), promoted()[0], pointer(2)(4), &*cow("abc")), (7, 0, 3, 12, "ABC"));
    }"#;

    let run = check_all_traced(&with_edition("2018", source));

    assert_eq!(run.function("Grid::name").get("stepped_down"), None);
    assert_eq!(run.function("Grid::into_iter").get("stepped_down"), None);
}

#[test]
fn async_code() {
    check_all_traced(&Project::with_lib(
        r#"use std::{future::Future, pin::{Pin, pin}, rc::Rc, sync::Mutex, task::*};
        static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
        pub struct Noisy(u8);
        impl Drop for Noisy { fn drop(&mut self) { LOG.lock().unwrap().push(self.0) } }
        pub trait Source { async fn next(&mut self) -> u8; }
        pub struct Counter(u8);
        impl Source for Counter { async fn next(&mut self) -> u8 { self.0 += 2; self.0 } } //~ += *= killed
        async fn sum(mut source: impl Source) -> Result<u8, ()> {
            let first = async { Ok::<_, ()>(source.next().await) }.await?;
            Ok(first + source.next().await) //~ + - killed
        }
        fn down(n: u8) -> Pin<Box<dyn Future<Output = u8> + Send>> {
            Box::pin(async move { if n == 0 { 0 } else { down(n - 1).await + 1 } }) //~ + - killed
        }
        async fn sendable(n: u8) -> bool { let small = *Rc::new(n) < 3; down(1).await; small } //~ < <= missed
        async fn apply(f: impl AsyncFn(u8) -> u8) -> u8 { f(4).await / 2 } //~ / * killed
        async fn drops(_: Noisy, _b: Noisy, (c, _): (Noisy, Noisy)) -> u8 { let _local = Noisy(5); c.0 }
        async fn tiny(n: u8) -> u8 { n | 1 } //~ | & killed
        #[cfg(test)] fn run<T>(future: impl Future<Output = T>) -> T {
            match pin!(future).poll(&mut Context::from_waker(Waker::noop())) { Poll::Ready(value) => value, _ => panic!() }
        }
        #[test] fn values() {
            fn send<T: Send>(value: T) -> T { value }
            assert_eq!((run(sum(Counter(1))), run(down(3)), run(send(sendable(1)))), (Ok(8), 3, true));
            assert_eq!(run(apply(async |x| x)), 2);
        }
        #[test] fn order() {
            run(drops(Noisy(1), Noisy(2), (Noisy(3), Noisy(4))));
            assert_eq!(*LOG.lock().unwrap(), [5, 3, 4, 2, 1]);
        }
        #[test] fn size() { assert_eq!((size_of_val(&tiny(2)), run(tiny(2))), (2, 3)); }"#,
    ));
}

#[test]
fn constant_contexts() {
    let project = Project::with_lib(
        "pub const fn words(bits: usize) -> usize { bits / 8 } //~ / * killed
        pub const fn twice(n: u8) -> u8 { n * 2 } //~ * + killed
        pub const fn half(n: u8) -> u8 { n >> 1 } //~ >> << killed
        pub static LIMIT: u8 = 9 - 2; //~ - + missed
        pub struct Ring<const N: usize>(pub [u8; N]);
        impl<const N: usize> Ring<N> {
            pub const MASK: usize = N - 1; //~ - + killed
            pub fn at(&self, i: usize) -> u8 { const { assert!(N > 0) }; self.0[i & Self::MASK] } //~ & | killed
        }
        pub fn inline() -> u8 { const { 2 + 5 } } //~ + - unviable
        pub fn buffer() -> usize { [0u8; words(32)].len() }
        #[test] fn works() { assert_eq!((Ring([1, 2]).at(2), inline(), buffer(), half(8)), (1, 7, 4, 4)); assert!(LIMIT > 1); }",
    )
    .file("tests/outer.rs", "const SIX: u8 = subject::twice(3); #[test] fn six() { assert_eq!(SIX, 6); }");

    check(&project, &[]);
}

#[test]
fn temporaries_and_drop_order() {
    let source = r#"use std::{cell::RefCell, sync::Mutex};
    thread_local!(static LOG: RefCell<String> = RefCell::new(String::new()));
    pub struct Noisy(char, u8);
    impl Drop for Noisy { fn drop(&mut self) { LOG.with(|log| log.borrow_mut().push(self.0)) } }
    impl Noisy {
        fn get(&self) -> u8 { self.1 }
        fn consume(self, other: Noisy) -> u8 { let _local = Noisy('l', 0); other.1 }
    }
    fn tail() -> u8 { let local = Noisy('l', 1); Noisy('t', 2).get() + local.get() } //~ + - killed
    fn operands() -> bool { let big = Noisy('a', 1).get() + 1 > Noisy('b', 3).get(); Noisy('c', 0); big } //~ > <= killed
    fn regroup() -> u8 { let n = Noisy('a', 9).get() - 2 * 3 + Noisy('b', 0).consume(Noisy('c', 1)); n } //~ * + killed
    fn extended() -> u8 { let kept = &Noisy('k', 2 + 1); Noisy('x', 0); kept.1 } //~ + - killed
    fn locks(m: &Mutex<u8>) -> u8 {
        while *m.lock().unwrap() < 3 { *m.lock().unwrap() += 1; } //~ < <= killed
        if *m.lock().unwrap() > 1 && *m.lock().unwrap() != 9 { return *m.lock().unwrap(); } //~ && || missed
        0
    }
    #[cfg(test)] fn log() -> String { LOG.with(|log| log.take()) }
    #[test] fn order() {
        assert_eq!((tail(), &*log()), (3, TAIL));
        assert_eq!((operands(), &*log()), (false, "bac"));
        assert_eq!((regroup(), &*log()), (4, "lcba"));
        assert_eq!((extended(), &*log()), (3, "xk"));
        assert_eq!(locks(&Mutex::new(0)), 3);
    }"#;

    check_all_traced(&with_edition("2024", &source.replace("TAIL", "\"tl\"")));
    check_all_traced(&with_edition("2018", &source.replace("TAIL", "\"lt\"")));
}

#[test]
fn unsafe_code() {
    check_all_traced(&with_edition(
        "2021",
        r#"use std::mem::{ManuallyDrop, MaybeUninit};
        static mut TICKS: u32 = 0;
        #[repr(C, packed)] pub struct Packet { kind: u8, len: u32 }
        pub union Bits { whole: u16, bytes: [u8; 2] }
        pub struct Inline { len: usize, items: [MaybeUninit<String>; 2], gone: ManuallyDrop<Box<u8>>, far: &'static u8 }
        fn tick() -> u32 { unsafe { TICKS += 2; TICKS } } //~ += *= killed
        fn grow(packet: &mut Packet) -> bool { packet.len += 4; packet.len > 9 } //~ += -= killed //~ > >= missed
        fn flip(bits: &mut Bits) -> u8 { unsafe { bits.whole ^= 0x0101; bits.bytes[0] } } //~ ^= |= killed
        unsafe fn poke(at: *mut u8, n: usize) { *at.add(n - 1) |= 1 } //~ |= &= killed
        #[no_mangle] pub extern "C" fn exported(a: i32) -> i32 { -a }
        impl Inline { fn room(&self) -> usize { self.items.len() - self.len } } //~ - + killed
        fn len(bytes: &str) -> usize { bytes.len() }
        #[test] fn works() {
            let (mut bytes, mut packet) = ([2u8; 2], Packet { kind: 0, len: 8 });
            unsafe { poke(bytes.as_mut_ptr(), 1) };
            assert_eq!((tick(), grow(&mut packet), flip(&mut Bits { whole: 0x0303 }), bytes[0]), (2, true, 2, 3));
            let mut inline = Inline { len: 1, items: [const { MaybeUninit::uninit() }; 2], gone: ManuallyDrop::new(Box::new(1)), far: &1 };
            unsafe { ManuallyDrop::drop(&mut inline.gone); (&raw mut inline.far).cast::<usize>().write(8) };
            assert_eq!((inline.room(), exported(2), len(unsafe { std::str::from_utf8_unchecked(&[0xff][..]) })), (1, -2, 1));
        }"#,
    ));
}

#[test]
fn a_mutant_that_makes_an_invalid_value_does_not_stop_the_run() {
    let project = Project::with_lib(
        "fn width(letters: &[char]) -> usize { letters.len() }
        fn first(codes: &[u32; 2], at: usize) -> usize {
            width(unsafe { std::slice::from_raw_parts(codes.as_ptr().add(at * 1).cast(), 1) })
        }
        #[test] fn works() { assert_eq!(first(&[65, 0xd800], 0), 1); }",
    );

    assert_eq!(project.invmine(["--operators", "AOR"]).exits(0).outcome("*", "+"), "survived");
}

#[test]
fn code_in_allocators_destructors_and_panic_hooks() {
    check_all_traced(&Project::with_lib(
        r#"use std::{alloc::*, cell::Cell};
        thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });
        thread_local!(static LAST: Last = const { Last(2) });
        pub struct Metered;
        fn charge(size: usize) { let _ = BYTES.try_with(|bytes| bytes.set(bytes.get().wrapping_add(size | 1))); } //~ | & killed
        unsafe impl GlobalAlloc for Metered {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { charge(layout.size()); unsafe { System.alloc(layout) } }
            unsafe fn dealloc(&self, at: *mut u8, layout: Layout) { unsafe { System.dealloc(at, layout) } }
        }
        #[global_allocator] static ALLOCATOR: Metered = Metered;
        pub struct Last(u8);
        impl Drop for Last { fn drop(&mut self) { if self.0 != 2 { std::process::abort() } } } //~ != == killed
        fn boxed(text: &str, n: u64) -> Box<u64> { Box::new(n + text.len() as u64) } //~ + - killed
        fn checked(n: u8) -> u8 { assert!(n != 0); n }
        #[test] fn counts_bytes() { let before = BYTES.get(); assert_eq!(*boxed("ab", 5), 7); assert_eq!(BYTES.get() - before, 9); }
        #[test] fn thread_ends() { std::thread::spawn(|| LAST.with(|_| ())).join().unwrap(); }
        #[test] fn hook() {
            std::panic::set_hook(Box::new(|_| drop(checked(1))));
            assert!(std::panic::catch_unwind(|| checked(0)).is_err());
        }"#,
    ));
}

#[test]
fn every_edition_and_its_own_names() {
    let source = |old: &str| {
        format!(
            "#![forbid(unsafe_code, unused, missing_copy_implementations)]
            #![no_implicit_prelude]
            #[derive(Clone, Copy)] pub struct Ok {{ pub r#type: u8 }}
            pub mod core {{ pub fn result(result: u8, old: u8) -> u8 {{ result - old }} }} //~ - + killed
            pub fn r#match(r#in: Ok) -> u8 {{ r#in.r#type / 2 }} //~ / * killed
            {old}
            #[test] fn works() {{ if core::result(5, 2) + r#match(Ok {{ r#type: 4 }}) + old(3) != 11 {{ let _ = [0][::std::hint::black_box(1)]; }} }}"
        )
    };
    let old_syntax = [
        (
            "2015",
            "pub trait T { fn f(u8); } pub fn old(async: u8) -> u8 { match async { 0...9 => async * 2, _ => 0 } }",
        ),
        ("2018", "pub fn old(gen: u8) -> u8 { gen * 2 }"),
        ("2021", "pub fn old(gen: u8) -> u8 { let raw = &gen; *raw * 2 }"),
        ("2024", "pub fn old(n: u8) -> u8 { if let 3 = n && n > 0 { n * 2 } else { 0 } }"),
    ];
    for (edition, old) in old_syntax {
        check_all_traced(&with_edition(edition, &source(&format!("{old} //~ * + killed"))));
    }
}

#[test]
fn no_std_with_alloc_and_a_gated_panic_handler() {
    let source = r#"#![no_std]
    extern crate alloc;
    #[cfg(all(not(test), target_os = "none"))] #[panic_handler] fn halt(_: &core::panic::PanicInfo) -> ! { loop {} }
    pub fn zeros(n: usize) -> alloc::vec::Vec<u8> { alloc::vec![0; n + 1] } //~ + - killed
    pub fn small(n: usize) -> bool { n < 9 } //~ < <= missed
    pub fn unused(n: usize) -> usize { n << 1 } //~ << >> unreached
    #[test] fn works() { assert!(zeros(2).len() == 3 && small(1)); }"#;

    assert_eq!(check_all_traced(&Project::with_lib(source)).function("zeros")["calls"], 1);
}

#[test]
fn cfg_in_every_position() {
    check_all_traced(&with_edition(
        "2024",
        r#"pub struct Point { pub x: u8, #[cfg(any())] pub y: u8 }
        pub enum Kind { A, #[cfg(any())] B(u8) }
        pub fn f(p: Point, kind: Kind) -> u8 {
            let mut n = p.x;
            #[cfg(any())] { n *= 3; } //~ *= += skipped
            #[cfg(all())] { n += 3; } //~ += -= killed
            #[cfg(not(test))] let n = n - 1; //~ - + unreached
            if cfg!(any()) { return n / 2; } //~ / * unreached
            let all = [n, #[cfg(any())] (n + 7)]; //~ + - skipped
            g(#[cfg(any())] (n % 7), all[0]); //~ % / skipped
            match kind {
                #[cfg(any())] Kind::B(b) => b & n, //~ & | skipped
                Kind::A => Point { x: n, #[cfg(any())] y: n ^ 1 }.x, //~ ^ | skipped
            }
        }
        fn g(#[cfg(any())] absent: u8, present: u8) -> bool { present > 1 } //~ > <= missed
        #[cfg(debug_assertions)] pub fn mode() -> u8 { 4 >> 1 } //~ >> << killed
        #[cfg(not(debug_assertions))] pub fn mode() -> u8 { 4 << 1 } //~ << >> skipped
        #[test] fn works() { assert_eq!((f(Point { x: 4 }, Kind::A), mode()), (7, 2)); }"#,
    ));
}

#[test]
fn inference_that_leans_on_an_operator() {
    check_all_traced(&Project::with_lib(
        r#"use std::{ops::{Add, Mul}, time::Duration};
        fn wide(x: u8) -> u64 { u64::from(x) + (1 << 40) } //~ << >> killed
        fn parsed(text: &str) -> bool { 7u8 == text.parse().unwrap() } //~ == != killed
        fn empty(items: &[u8]) -> bool { items == [] || items.to_vec() == Vec::<u8>::default() } //~ || && missed
        fn method(x: f32) -> f32 { (x * 2.0).sqrt() } //~ * + killed
        fn dot<T: Add<Output = T> + Mul<Output = T> + Copy>(a: T, b: T) -> T { a * b + a } //~ + - unviable //~ * + killed
        fn later(a: Duration) -> Duration { a * 2 } //~ * / killed //~ * + unviable
        fn least() -> i8 { -128 + 1 } //~ + - unviable
        fn cast(x: u8) -> char { (x + 1) as char } //~ + - killed
        fn shadow(x: u8) -> u8 { let x = x + 1; let x = |y: u8| x * y; x(3) } //~ * / killed
        #[test] fn works() {
            assert_eq!((wide(1), parsed("7"), empty(&[]), method(8.0), dot(2, 3)), ((1 << 40) + 1, true, true, 4.0, 8));
            assert_eq!((later(Duration::from_secs(2)).as_secs(), least(), cast(b'a'), shadow(1)), (4, -127, 'b', 6));
        }"#,
    ));
}

#[test]
fn a_probe_that_a_test_can_see_steps_down_and_says_so() {
    let project = Project::with_lib(
        r#"fn name_of<T>(_: T) -> &'static str { std::any::type_name::<T>() }
        pub fn here(n: u8) -> (&'static str, u8) { fn marker() {} (name_of(marker), n + 1) } //~ + - killed
        #[test] fn works() { assert_eq!(here(1), ("subject::here::marker", 2)); }"#,
    );

    let run = check(&project, &["-v"])
        .says("src/lib.rs:2: `here` is traced at entry only, because tracing makes `works` fail");

    assert_eq!(run.json()["summary"]["stepped_down"], 1);
}

/// Each function then has a fast path, and a site that is often evaluated is no longer watched.
#[test]
fn optimised_code_behaves_as_written() {
    let source = r#"use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        pub fn tick() -> u32 {
            static CALLS: AtomicU32 = AtomicU32::new(0);
            CALLS.fetch_add(1, Relaxed) ^ 1
        }
        pub fn pointer() -> fn(u32) -> u32 {
            |n| n * 3
        }
        pub fn adder(k: u32) -> Box<dyn Fn(u32) -> u32> {
            let k = k / 2;
            Box::new(move |n| n + k)
        }
        macro_rules! later { ($value:expr) => { (|| $value) as fn() -> u32 } }
        pub fn five() -> u32 {
            later!(7 - 2)()
        }
        pub fn spin(mut n: u32) {
            while n != 0 { n = n.wrapping_sub(2) }
        }
        pub fn even(n: u32) -> u32 {
            n & 6
        }
        pub fn late(n: u32) -> u32 {
            if n > 90_000 {
                n % 1
            } else {
                n.min(1 << 20)
            }
        }
        #[test] fn all() {
            for n in 0..100_000 {
                assert_eq!(tick(), n ^ 1);
                assert_eq!(late(n), if n <= 90_000 { n } else { 0 });
            }
            assert_eq!([pointer()(2), adder(4)(1), five()], [6, 3, 5]);
            spin(even(3));
        }"#;

    let project = Project::with_lib(source).file("src/main.rs", format!("fn main() {{}} {HEAVY_TEST}"));

    let run = project.invmine(["--operators", "AOR,ROR,LOR,SOR"]).exits(0).says("Optimising the build");

    for (from, to) in
        [("^", "|"), ("*", "+"), ("/", "%"), ("+", "-"), ("-", "+"), (">", ">="), ("%", "/"), ("<<", ">>")]
    {
        assert_eq!(run.outcome(from, to), "killed", "{from} {to}");
    }
    assert_eq!(run.outcome("&", "|"), "hung");
    assert!(run.list("functions").iter().all(|it| it.get("stepped_down").is_none()));
    assert!(!run.stderr.contains("Rebuilding"), "{}", run.stderr);
}

#[test]
fn an_order_that_a_type_lacks_takes_no_second_build_and_one_that_it_has_is_judged() {
    let project = Project::with_lib(
        r#"
use std::cmp::Ordering;
#[derive(PartialEq)] pub enum Mode { On, Off }
#[derive(PartialEq, PartialOrd)] pub enum Level { Low, High }
pub struct Name(pub &'static str);
impl PartialEq<&str> for Name { fn eq(&self, other: &&str) -> bool { self.0.eq(*other) } }
impl PartialOrd<&str> for Name { fn partial_cmp(&self, other: &&str) -> Option<Ordering> { Some(self.0.cmp(other)) } }

pub fn is_on(mode: Mode) -> bool { mode == Mode::On } //~ == < unviable //~ == != killed
pub fn is_low(level: Level) -> bool { level == Level::Low } //~ == < killed //~ == <= missed
pub fn differ<T: PartialEq + ?Sized>(a: &T, b: &T) -> bool { *a != *b } //~ != > unviable
#[allow(deprecated)]
pub fn asserts(a: &Mode, b: &Mode) { assert!(a == b) } //~ == >= unviable
pub fn is_named(name: Name, text: &'static String) -> bool { name == text } //~ == > killed //~ == >= missed
pub fn is_root(path: &std::path::Path, root: &std::path::PathBuf) -> bool { path == root } //~ == <= missed
pub fn is_all(glob: String) -> bool { glob == "**" } //~ == <= unviable
pub fn is_dot(name: &str) -> bool { name == "." } //~ == < killed
#[test] fn compares() {
    assert!(is_all("**".into()) && is_dot("."));
    asserts(&Mode::Off, &Mode::Off);
    assert!(is_on(Mode::On) && is_low(Level::Low) && !is_low(Level::High) && differ("a", "b"));
    assert!(is_named(Name("a"), Box::leak(Box::new("a".into()))) && is_root("/".as_ref(), &"/".into()));
}
"#,
    );

    let builds = check_and_count_builds(project, &["--operators", "ROR"]);

    assert_eq!(builds, 1);
}

#[test]
fn a_statement_that_alone_gives_a_variable_its_type_cannot_be_deleted() {
    let project = Project::with_lib(
        "pub fn count(n: u8) -> usize {
            let mut all = Vec::new();
            all.push(n); //~ all.push(n); _ unviable
            let mut last = None;
            last=Some(n); //~ last=Some(n); _ unviable
            all.len() + usize::from(last.is_some())
        }
        pub fn hidden(n: u8) -> Vec<impl Copy> {
            let mut all = vec![];
            all.push(n); //~ all.push(n); _ unviable
            all
        }
        pub fn named(n: u8) -> Vec<u8> {
            let mut all = vec![];
            all.push(n); //~ all.push(n); _ killed
            all
        }
        pub fn parsed(text: &str, out: &mut Vec<u8>) {
            let (number, mut seen) = (text.parse().unwrap(), Vec::new());
            out.push(number); //~ out.push(number); _ unviable
            seen.push(1u8); //~ seen.push(1u8); _ killed
            seen.push(2u8); //~ seen.push(2u8); _ killed
            out.reserve(seen.len());
            assert_eq!(seen.len(), 2);
        }
        pub fn lazy(mut all: Vec<u8>) -> impl Iterator<Item = u8> {
            all.sort(); //~ all.sort(); _ killed
            all.into_iter().map(|it| it / 2)
        }
        #[test] fn fills() {
            assert_eq!((count(1), hidden(1).len(), named(1).len()), (2, 1, 1));
            parsed(\"1\", &mut Vec::new());
            assert!(lazy(vec![4, 2]).eq([1, 2]));
        }",
    );

    check(&project, &["--operators", "STMT"]).says("Rebuilding 4 mutants");
}
