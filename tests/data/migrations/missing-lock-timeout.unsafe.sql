-- The change is instant, but all work on the table queues behind it while it waits for its lock.
ALTER TABLE customer ADD COLUMN note text;
