-- CASCADE also waits for ACCESS EXCLUSIVE on redemption, which the statement does not name.
TRUNCATE coupon CASCADE;
