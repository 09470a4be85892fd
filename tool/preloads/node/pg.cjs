// The driver `pg`. A query may wait in the pool's queue and then in the client's, so its origin
// is taken at query(), and its note is written when the connection sends it.
'use strict';

const { attempt, ownerOf, wrap } = require('./hooks.cjs');
const knex = require('./knex.cjs');
const notes = require('./notes.cjs');
const { Origin, afterSecondLooks } = require('./origin.cjs');
const prisma = require('./prisma.cjs');

/** @typedef {{client: any, origin: Origin}} Call one call of Client.query */

/** @type {WeakMap<object, Call>} by query */
const calls = new WeakMap();

/** @type {WeakMap<object, any>} the query that each connection was given last */
const submitted = new WeakMap();

/** @type {WeakMap<object, number>} how many notes of each connection are put off */
const postponed = new WeakMap();

/** @type {WeakSet<object>} prototypes that are hooked; others may wrap our wrappers later */
const hooked = new WeakSet();

/** @type {Call | undefined} the call that is about to construct its Query */
let starting;

/**
 * @param {object} object
 * @param {string} method
 * @param {(owner: object) => void} hook gets the prototype that defines the method
 */
function hookOnce(object, method, hook) {
  const owner = ownerOf(object, method);
  if (hooked.has(owner)) return;
  hooked.add(owner);
  hook(owner);
}

/**
 * Writes the note for a request that `connection` is about to send.
 * @param {any} connection
 * @param {unknown} [simpleText] the text, if the request is a simple query
 */
function announce(connection, simpleText) {
  const query = submitted.get(connection);
  const call = calls.get(query);
  if (!call) return;
  // pg-query-stream keeps its text in a cursor, and a prepared statement needs only its name.
  const text =
    simpleText ?? query.text ?? query.cursor?.text ?? connection.parsedStatements?.[query.name];
  const write = () => notes.write(call.client.processID, String(text ?? ''), call.origin);

  const waiting = postponed.get(connection) ?? 0;
  if (waiting === 0 && !call.origin.isEmpty()) {
    write();
    return;
  }
  // The stack may yet turn up. The bytes wait those few microtasks, so that the note is first.
  const { stream } = connection;
  stream.cork();
  postponed.set(connection, waiting + 1);
  afterSecondLooks().then(() => {
    attempt(write);
    postponed.set(connection, (postponed.get(connection) ?? 1) - 1);
    stream.uncork();
  });
}

/** @param {object} prototype of a Connection */
function hookConnection(prototype) {
  wrap(prototype, 'query', (query, connection, args) => {
    attempt(() => announce(connection, args[0]));
    return Reflect.apply(query, connection, args);
  });
  wrap(prototype, 'execute', (execute, connection, args) => {
    attempt(() => announce(connection));
    return Reflect.apply(execute, connection, args);
  });
}

/**
 * @param {object} query a Query, or any other Submittable
 * @param {Call} call
 */
function follow(query, call) {
  calls.set(query, call);
  hookOnce(call.client.connection, 'execute', hookConnection);
  hookOnce(query, 'submit', (owner) => {
    wrap(owner, 'submit', (submit, self, args) => {
      // A Submittable may hand over to an inner one, which nobody passed to query().
      if (calls.has(self)) attempt(() => submitted.set(args[0], self));
      return Reflect.apply(submit, self, args);
    });
  });
}

/** @param {object} query a Query under construction */
function watchQuery(query) {
  const call = starting;
  starting = undefined;
  if (call) follow(query, call);
}

/** @returns {Origin | undefined} */
function currentOrigin() {
  return attempt(() => knex.takeOrigin() ?? new Origin(prisma.currentRequest()));
}

/** @param {object} client a Client under construction */
function watchClient(client) {
  hookOnce(client, '_pulseQueryQueue', (prototype) => {
    wrap(prototype, 'query', (query, self, args) => {
      const origin = currentOrigin();
      if (!origin) return Reflect.apply(query, self, args);
      const call = { client: self, origin };
      if (typeof args[0]?.submit === 'function') {
        attempt(() => follow(args[0], call));
        return Reflect.apply(query, self, args);
      }
      starting = call;
      try {
        return origin.findAwaiterOf(Reflect.apply(query, self, args));
      } finally {
        starting = undefined;
      }
    });
  });
}

/** @param {object} pool a Pool under construction */
function watchPool(pool) {
  hookOnce(pool, '_pulseQueue', (prototype) => {
    wrap(prototype, 'query', (query, self, args) => {
      const origin = currentOrigin();
      if (!origin) return Reflect.apply(query, self, args);
      return origin.findAwaiterOf(origin.resume(query, self, args));
    });
    // Pool.query waits for its client through this callback too.
    wrap(prototype, 'connect', (connect, self, args) => {
      const origin = typeof args[0] === 'function' ? currentOrigin() : undefined;
      if (!origin) return Reflect.apply(connect, self, args);
      const callback = new Proxy(args[0], { apply: origin.resume.bind(origin) });
      return Reflect.apply(connect, self, [callback, ...args.slice(1)]);
    });
  });
}

module.exports = { watchClient, watchPool, watchQuery };
