// node peers.js TASK URL AMOUNT prints one figure. It mirrors ../measure.cpp.
const { EventEmitter, once } = require('node:events');
const { setTimeout: pause } = require('node:timers/promises');
const graphile = require('graphile-worker');
const { PgBoss } = require('pg-boss');
const { Pool } = require('pg');

const [task, connectionString, text] = process.argv.slice(2);
const amount = Number(text);
const concurrency = 16;
const pgPool = new Pool({ connectionString, max: concurrency });
const logger = new graphile.Logger(() => () => {});
const seconds = () => performance.now() / 1000;
const preset = (size) => ({
  worker: { localQueue: { size }, completeJobBatchDelay: 0, failJobBatchDelay: 0 },
});

async function graphileDrain() {
  await graphile.runMigrations({ pgPool, logger });
  await pgPool.query(
    `SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
       SELECT ('noop', '{}', NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
       FROM generate_series(1, $1)))`,
    [amount],
  );
  await pgPool.query('VACUUM ANALYZE');
  const events = new EventEmitter();
  let done = 0;
  let start;
  const noop = () => {
    start ??= seconds();
    if (++done === amount) events.emit('drained');
  };
  const drained = once(events, 'drained');
  const runner = await graphile.run({ pgPool, logger, concurrency, taskList: { noop }, preset: preset(500) });
  await drained;
  const speed = amount / (seconds() - start);
  await runner.stop();
  return speed;
}

async function graphileEnqueue() {
  const utils = await graphile.makeWorkerUtils({ pgPool, logger });
  await utils.migrate();
  const addFor = async (duration) => {
    const end = seconds() + duration;
    let added = 0;
    const caller = async () => {
      for (; seconds() < end; added++) await utils.addJob('noop', {});
    };
    await Promise.all(Array.from({ length: concurrency }, caller));
    return added / duration;
  };
  await addFor(0.3);
  return addFor(amount / 1000);
}

async function graphileLatency() {
  const events = new EventEmitter();
  const noop = () => void events.emit('started', seconds());
  const runner = await graphile.run({ pgPool, logger, concurrency, taskList: { noop }, preset: preset(500) });
  const delays = [];
  for (let sample = -50; sample < amount; sample++) {
    await pause(5);
    const started = once(events, 'started');
    const start = seconds();
    await runner.addJob('noop', {});
    const [end] = await started;
    if (sample >= 0) delays.push((end - start) * 1000);
  }
  await runner.stop();
  return delays.sort((left, right) => left - right)[Math.floor(amount * 0.99)];
}

async function bossDrain() {
  const boss = new PgBoss({ connectionString, supervise: false, schedule: false });
  await boss.start();
  await boss.createQueue('noop');
  await boss.insert('noop', Array.from({ length: amount }, () => ({ data: {} })));
  await pgPool.query('VACUUM ANALYZE');
  const start = seconds();
  const fetcher = async () => {
    for (let jobs; (jobs = await boss.fetch('noop', { batchSize: 2000 })).length > 0; ) {
      await boss.complete('noop', jobs.map(({ id }) => id));
    }
  };
  await Promise.all([fetcher(), fetcher()]);
  return amount / (seconds() - start);
}

pgPool.on('error', () => {});
pgPool.on('connect', (client) => client.on('error', () => {}));
({ graphileDrain, graphileEnqueue, graphileLatency, bossDrain })[task]().then((figure) => {
  process.stdout.write(`figure ${figure}\n`, () => process.exit(0));
});
