-- Plain VACUUM frees space for reuse while reads and writes go on.
SET lock_timeout = '1s';
VACUUM purchase;
