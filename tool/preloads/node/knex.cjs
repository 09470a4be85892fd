// knex sends a query some microtasks after it was built. By then a function that returned it, or
// gave it to Promise.all, has left no frame. So the origin is taken when the builder is made.
'use strict';

const { ownerOf, wrap } = require('./hooks.cjs');
const { Origin } = require('./origin.cjs');

// Fake timers may replace queueMicrotask.
const settled = Promise.resolve();

/** @type {WeakMap<object, Origin>} by builder */
const origins = new WeakMap();

/** @type {Origin | undefined} of the builder whose query is about to reach the driver */
let sending;

/** @param {object} builder under construction */
function watchBuilder(builder) {
  const origin = new Origin();
  if (!origin.isEmpty()) origins.set(builder, origin);

  // knex emits this event, and then calls the driver without yielding.
  wrap(ownerOf(builder, 'toSQL'), 'emit', (emit, self, args) => {
    const result = Reflect.apply(emit, self, args);
    if (args[0] === 'query') {
      sending = origins.get(self);
      settled.then(takeOrigin);
    }
    return result;
  });
}

/** @returns {Origin | undefined} */
function takeOrigin() {
  const origin = sending;
  sending = undefined;
  return origin;
}

module.exports = { takeOrigin, watchBuilder };
