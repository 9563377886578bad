//! What the tests of pure logic share: seeded choices, and a count of steps that stands in for a clock.

use std::cell::Cell;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

/// Counts one turn of an inner loop.
pub(crate) fn step() {
    STEPS.set(STEPS.get() + 1);
}

/// Ten times the size may take 25 times the steps, which leaves room for a logarithm. Quadratic work takes 100 times.
pub(crate) fn assert_grows_in_step(name: &str, size: usize, work: impl Fn(usize)) {
    let [few, many] = [size, 10 * size].map(|size| {
        STEPS.set(0);
        work(size);
        STEPS.get()
    });
    assert!(few > 0 && many <= 25 * few, "{name}: {few} steps for {size}, and {many} for ten times that");
}

/// Numbers that follow from a seed.
pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}
