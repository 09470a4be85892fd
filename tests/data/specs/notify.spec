session radio
step listen { LISTEN news; LISTEN "Sport" }
step idle { SELECT 1 AS one }
step own { NOTIFY news, 'mine' }
teardown { UNLISTEN * }

session studio
step begin { BEGIN }
step send { NOTIFY news, 'a "quoted" word'; NOTIFY "Sport" }
step commit { COMMIT }

permutation listen own
permutation listen begin send idle commit idle
