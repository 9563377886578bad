//! The occupancy calculation that only CUDA has.

use gpubind_support::{LaunchConfig, Result};

use super::Function;

impl Function {
    /// Like [`best_occupancy`](Self::best_occupancy), among the sizes with which global loads can still be cached.
    #[inline]
    #[track_caller]
    pub fn best_occupancy_cached(&self, shared_memory: u32, block_size_limit: u32) -> Result<LaunchConfig> {
        let (blocks, block_size) = self.suggested_cached_launch(shared_memory, block_size_limit)?;
        Ok(LaunchConfig::new(blocks, block_size).with_shared_memory(shared_memory))
    }
}
