//! These tests read everything back, and still pass if `save` never flushes.

use std::ops::Range;

fn save_and_read_back(name: &str, sizes: Range<usize>) {
    let path = std::env::temp_dir().join(format!("journal-{name}-{}", std::process::id()));
    for size in sizes {
        let entries: Vec<String> = (0..size).map(|number| format!("entry {number}")).collect();
        assert_eq!(journal::save(&path, &entries).unwrap(), size);
        assert!(std::fs::read_to_string(&path).unwrap().lines().eq(&entries));
    }
    std::fs::remove_file(path).unwrap();
}

#[test]
fn short_journals() {
    save_and_read_back("short", 1..6);
}

#[test]
fn longer_journals() {
    save_and_read_back("longer", 6..12);
}
