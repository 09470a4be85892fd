// The driver postgres.js, versions 3 and 4. Its connections are closures that nothing can reach,
// but a connection that takes a query assigns its backend to `query.state`.
'use strict';

const { attempt, ownerOf, wrap } = require('./hooks.cjs');
const notes = require('./notes.cjs');
const { Origin } = require('./origin.cjs');

/**
 * @typedef {object} Progress
 * @property {Origin} origin
 * @property {number} [pid] of the connection that is about to send the query
 * @property {string} [text] that it is about to send
 */

/** @type {WeakMap<object, Progress>} by query */
const queries = new WeakMap();

/** @type {WeakSet<object>} */
const hooked = new WeakSet();

/**
 * Reports every assignment to a property of the heirs of `prototype`.
 * @param {object} prototype
 * @param {string} name
 * @param {(query: any, value: any) => void} report
 */
function observe(prototype, name, report) {
  /** @type {WeakMap<object, unknown>} */
  const values = new WeakMap();
  Object.defineProperty(prototype, name, {
    configurable: true,
    get() {
      return values.get(this);
    },
    set(value) {
      values.set(this, value);
      if (value !== null) attempt(() => report(this, value));
    },
  });
}

/**
 * Writes the note once both the connection and the text are known: releases differ in which
 * comes first. A query that the driver retries goes through this again.
 * @param {any} query
 * @param {{pid?: number, text?: string}} news
 */
function advance(query, news) {
  const progress = queries.get(query);
  if (!progress) return;
  const { origin, pid, text = query.built?.text } = Object.assign(progress, news);
  if (pid === undefined || text === undefined) return;
  queries.set(query, { origin });
  if (!query.onlyDescribe) notes.write(pid, text, origin);
}

/** @param {object} prototype of Query */
function hook(prototype) {
  observe(prototype, 'state', (query, backend) => advance(query, { pid: backend.pid }));
  observe(prototype, 'string', (query, text) => advance(query, { text }));
  // `then` starts the query in a later microtask than the one that looks for the awaiter.
  wrap(prototype, 'then', (then, query, args) => {
    if (!query.executed && typeof args[0] === 'function') {
      attempt(() => queries.get(query)?.origin.findAwaiterBehind(args[0]));
    }
    return Reflect.apply(then, query, args);
  });
}

/** @param {object} query a Query under construction */
function watchQuery(query) {
  const prototype = ownerOf(query, 'handle');
  if (!hooked.has(prototype)) {
    hooked.add(prototype);
    hook(prototype);
  }
  queries.set(query, { origin: new Origin() });
}

module.exports = { watchQuery };
