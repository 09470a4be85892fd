# Prometheus alert rules for `unknot watch --metrics`. Adjust the thresholds to your load.
groups:
  - name: unknot
    rules:
      - alert: LongLockWait
        expr: unknot_longest_lock_wait_seconds > 30
        labels: {severity: page}
        annotations:
          summary: A session has waited over 30 s for a lock. Run `unknot watch` to find the root.
      - alert: LockPileUp
        expr: unknot_lock_waiters > 20
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} sessions are waiting for locks."
      - alert: IdleTransaction
        expr: unknot_oldest_idle_transaction_seconds > 300
        labels: {severity: ticket}
        annotations:
          summary: A transaction is over 5 minutes old and idle, and keeps its locks.
      - alert: Deadlocks
        expr: increase(unknot_deadlocks_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Deadlocks in {{ $labels.database }}. Run `unknot log` on the server's log."
      - alert: QueueBehind
        expr: unknot_queue_oldest_waiting_seconds > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Jobs in {{ $labels.queue }} wait over 5 minutes for a worker."
      - alert: LockWatchBlind
        expr: unknot_up == 0 or unknot_queue_up == 0 or unknot_hidden_sessions > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: unknot cannot reach the server, or lacks the rights to see all of it.
