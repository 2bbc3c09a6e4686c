"""From pictures to features: devices, batches, the cache and Ray."""
