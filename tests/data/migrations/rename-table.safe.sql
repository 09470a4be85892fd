-- An updatable view supplies the new name while the old one stays.
SET lock_timeout = '1s';
CREATE VIEW reservation AS SELECT id, days FROM booking;
