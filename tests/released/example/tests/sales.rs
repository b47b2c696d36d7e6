use shop::*;

#[test]
fn sells() {
    for day in 1..12 {
        let counts: Vec<u32> = (0..1 + day % 4).map(|n| 1 + (day * 7 + n * 3) % 11).collect();
        assert_eq!(sell(&counts), counts.iter().sum());
    }
}

#[test]
fn labels() {
    label("tea", vec![Pack::Loose, Pack::Boxed(6)], Some(-1));
}

#[test]
fn small_fees() {
    assert_eq!(fee(5), 1);
}

#[test]
fn packs() {
    assert_eq!(boxes(1), 1);
}
