-- A plain detach waits for ACCESS EXCLUSIVE on the parent, and all work queues behind it.
ALTER TABLE event DETACH PARTITION event_2024;
