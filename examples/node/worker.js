// A worker for the queue "receipts". It can run beside any number of others, in any language.
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const db = new pg.Pool();
const send = async (payload) => console.log('sending', payload);

while (true) {
  const { rows: [job] } = await db.query(`SELECT * FROM unknot.claim(queue => 'receipts')`);
  if (!job) {
    await sleep(500);
    continue;
  }
  try {
    await send(job.payload);
    await db.query('SELECT unknot.complete($1, $2)', [job.id, job.claim]);
  } catch (error) {
    await db.query('SELECT unknot.fail_job($1, $2, $3)', [job.id, job.claim, String(error)]);
  }
}
