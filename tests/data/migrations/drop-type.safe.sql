-- The application no longer casts to this type.
SET lock_timeout = '1s';
DROP TYPE old_channel;
