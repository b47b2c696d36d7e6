const DOZEN: u32 = 2 * 2 + 8;

pub struct Till {
    items: u32,
    rung: u32,
}

impl Till {
    pub fn open() -> Self {
        Self { items: 0, rung: 0 }
    }

    pub fn add(&mut self, count: u32) {
        self.items += count;
        self.rung += 1;
    }

    pub fn print(&self) {}

    pub fn close(self) -> u32 {
        self.items
    }
}

pub fn sell(counts: &[u32]) -> u32 {
    let mut till = Till::open();
    for count in counts {
        till.add(*count);
    }
    till.print();
    till.close()
}

pub enum Pack {
    Loose,
    Boxed(u32),
}

pub fn label(name: &str, packs: Vec<Pack>, discount: Option<i8>) -> String {
    format!("{name}: {}", packs.len() as i8 - discount.unwrap_or(0))
}

/// ```
/// assert!(shop::is_bulk(20) && !shop::is_bulk(1));
/// ```
pub fn is_bulk(count: u32) -> bool {
    count >= DOZEN
}

pub fn fee(total: u32) -> u32 {
    if total > 1000 {
        return total / 100;
    }
    (total + 1).min(1)
}

pub fn refund(total: u32) -> u32 {
    total << 1 // invmine: skip SOR: the rate is not settled
}

pub fn boxes(mut count: u32) -> u32 {
    let mut boxes = 0;
    while count != 0 {
        count /= 2;
        boxes |= 1;
    }
    boxes
}

pub fn unwanted(a: u8) -> u8 {
    a % 2
}

#[cfg(any())]
pub fn absent(a: bool, b: bool) -> bool {
    a && b
}
