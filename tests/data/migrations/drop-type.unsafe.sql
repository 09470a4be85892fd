-- The application still casts to this type.
SET lock_timeout = '1s';
DROP TYPE channel;
