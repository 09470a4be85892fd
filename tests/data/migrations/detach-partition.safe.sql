-- A concurrent detach leaves the parent open, so it needs no timeout.
ALTER TABLE event DETACH PARTITION event_2024 CONCURRENTLY;
